/*
 * The committed events, and their order of time; those that share a time keep the order in which they came.
 *
 * Most traces are in order but for some lines, so only the events that come late are set aside and sorted, and the two
 * runs are merged as they are read. A run lies in blocks, each of which is freed once its events have been read: the
 * tables grow into the memory that the events leave. All zero is an empty log.
 */
#ifndef TL_TRACKERS_SYSTEM_EVENT_LOG_H
#define TL_TRACKERS_SYSTEM_EVENT_LOG_H

#include "base/parallel.h"
#include "parser/trackers/system/event.h"

typedef struct tl_event_block {
    tl_event *events;
    uint32_t capacity;
    uint32_t left; /* how many have not been read */
} tl_event_block;

typedef struct tl_event_run {
    TL_VECTOR(tl_event_block) blocks;
    uint32_t count;
    uint32_t read;
} tl_event_run;

typedef struct tl_event_log {
    bool plain; /* sort every event */
    tl_event_run in_order;
    tl_event_run late;
    uint32_t *late_order;
    int64_t last_ts; /* of the events in order */
    uint64_t met;    /* late events that tl_event_log_merge has come across */
    size_t kind_counts[TL_EVENT_KINDS];
} tl_event_log;

/* The log must stay below 2^32 events. */
tl_status tl_event_log_append(tl_memory *memory, tl_event_log *log, const tl_event *events, size_t count);

/* After the last append, and before it is drained. */
tl_status tl_event_log_sort(tl_memory *memory, tl_threads threads, tl_event_log *log);

/* Visits all events in order of time, some at a time, and frees them. The visitor may change them. */
typedef tl_status (*tl_event_visitor)(void *context, tl_event *events, size_t count);
tl_status tl_event_log_drain(tl_event_log *log, tl_event_visitor visit, void *context);

/* Instead of all that, where the late events are known before the others: they are foreseen and sorted, and the others
 * are never kept. A merge visits those of `events` that are in order, with the late ones that belong between them. */
tl_status tl_event_log_foresee(tl_memory *memory, tl_event_log *log, const tl_event *events, size_t count);
tl_status tl_event_log_merge(tl_event_log *log, tl_event *events, size_t count, tl_event_visitor visit, void *context);

void tl_event_log_free(tl_event_log *log);

#endif
