/*
 * One plane of an XSpace (tsl/profiler/protobuf/xplane.proto). Its events and stats give their names as ids, which
 * two maps resolve. These come after the lines, so a plane is read twice: for the maps, and for the events.
 */
#ifndef TL_FORMATS_XPLANE_PLANE_H
#define TL_FORMATS_XPLANE_PLANE_H

#include "parser/formats/xplane/hlo.h"
#include "parser/readers/protobuf/wire.h"
#include "parser/trackers/xla/xla.h"

enum { TL_PLANE_ID = 1, TL_PLANE_NAME, TL_PLANE_LINE, TL_PLANE_EVENT_TYPE, TL_PLANE_STAT_TYPE, TL_PLANE_STAT };
enum { TL_EVENT_TYPE_ID = 1, TL_EVENT_TYPE_NAME, TL_EVENT_TYPE_DISPLAY_NAME = 4, TL_EVENT_TYPE_STAT };

/* XStatMetadata. Its name is a stat's key, or a text that stats refer to. */
typedef struct tl_xstat_type {
    tl_string name;
    tl_xla_stat meaning;
} tl_xstat_type;

typedef struct tl_known_stat {
    tl_xla_stat meaning;
    tl_arg value;
} tl_known_stat;

/* XEventMetadata. All but `message` is read when an event first has the type. */
typedef struct tl_event_type {
    tl_text message;
    bool is_read;
    tl_string name;
    tl_args stats; /* a group */
    size_t first_known;
    size_t known_count;
} tl_event_type;

/* Places by id. Producers count their ids from 1, and those few need no hashing. */
typedef struct tl_id_index {
    tl_u32_vector small;
    tl_map others;
} tl_id_index;

/* XEvent. Its times are picoseconds from its line's start. */
typedef struct tl_xevent {
    const char *field; /* where it begins in the file */
    uint32_t type;     /* a place in the plane's `event_types`; TL_NONE if the plane does not say what it is */
    bool is_total;     /* of many events, with no time of its own */
    int64_t offset;
    int64_t duration;
    size_t first_stat;
    size_t stat_count;
} tl_xevent;

/* A piece of a line, decoded. All zero is one that has not been used. */
typedef struct tl_xevent_batch {
    tl_text bytes;
    tl_interner strings;
    TL_VECTOR(tl_xevent) events;
    TL_VECTOR(tl_known_stat) stats;
    bool is_damaged;
    char apart[128]; /* so that no two threads write to one cache line */
} tl_xevent_batch;

/* What the planes of a file share. */
typedef struct tl_space {
    tl_builder *builder;
    tl_xla xla;
    tl_hlo hlo;
    const char *start; /* of the file */
    bool is_damaged;
    uint64_t unnamed_events;
    int64_t earliest_line;
    tl_map graphs; /* how often each was offered to `hlo` */
    TL_VECTOR(tl_graph_kernel) graph_kernels;
    TL_VECTOR(const char *) cuts; /* of the line at hand into pieces */
    tl_xevent_batch *batches;     /* per slot of a pipeline, and one to look ahead with */
} tl_space;

typedef struct tl_plane {
    tl_space *space;
    tl_proto message;
    tl_text name;
    TL_VECTOR(tl_xstat_type) stat_types;
    TL_VECTOR(tl_event_type) event_types;
    TL_VECTOR(tl_known_stat) known_stats; /* of the event types */
    tl_id_index stat_places, event_places;
} tl_plane;

/* Whatever the outcome, tl_plane_close may follow. */
tl_status tl_plane_open(tl_plane *plane, tl_space *space, tl_text message);
void tl_plane_close(tl_plane *plane);

/* The value of the stat called `key` among the fields `number` of a message. A text that it refers to is in `bytes`.
 * If there is none, its `number` is 0. */
tl_proto_field tl_plane_find_stat(const tl_plane *plane, tl_proto message, uint32_t number, const char *key);

/* Adds an event to the batch. Any thread may call it. `field` is where the event begins. */
tl_status tl_plane_decode_event(const tl_plane *plane, const char *field, tl_proto message, tl_xevent_batch *batch);

/* Notes the stats of an event that has a type in the tracker, and adds them to the builder's arguments. */
tl_status tl_plane_take_stats(tl_plane *plane, const tl_xevent_batch *batch, const tl_xevent *event);

/* lines.c. `ipid` is the process of a host's plane. */
tl_status tl_plane_load_line(tl_plane *plane, tl_proto line, uint32_t ipid);
void tl_space_free_batches(tl_space *space);

#endif
