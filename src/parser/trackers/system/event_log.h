/*
 * The committed events, and their order of time; those that share a time keep the order in which they came.
 *
 * Most traces are in order but for some lines, so only the events that come late are sorted, and merged with the others
 * as they are read. Events stay in the batches that brought them, each of which is freed once its time has passed: the
 * tables grow into the memory that the events leave. All zero is an empty log.
 */
#ifndef TL_TRACKERS_SYSTEM_EVENT_LOG_H
#define TL_TRACKERS_SYSTEM_EVENT_LOG_H

#include "base/parallel.h"
#include "parser/trackers/system/event.h"

/* A batch's events that are not late. */
typedef struct tl_event_run {
    tl_event *allocation;
    tl_event *events;
    size_t count;
    int64_t latest; /* of this batch and all before it */
} tl_event_run;

typedef struct tl_log_place {
    size_t run;
    size_t in_run;
    size_t late;
} tl_log_place;

/* All events of a stretch of time. */
typedef struct tl_event_block {
    tl_log_place next;
    tl_log_place end;
} tl_event_block;

typedef struct tl_event_log {
    bool plain; /* sort every event */
    TL_VECTOR(tl_event_run) runs;
    TL_VECTOR(tl_event *) late;
    atomic_size_t freed_runs;
    size_t count;
    size_t kind_counts[TL_EVENT_KINDS];
} tl_event_log;

/* Moves the events to where they can stay. Runs on any thread. */
tl_status tl_pack_events(tl_memory *memory, tl_event_store *store, tl_event_vector *events, tl_packed_events *packed);

/* Takes the events, unless it fails. The log must stay below 2^32 of them. */
tl_status tl_event_log_append(tl_memory *memory, tl_event_log *log, tl_packed_events *packed);

/* After the last append, and before the calls below. */
tl_status tl_event_log_sort(tl_memory *memory, tl_threads threads, tl_event_log *log);

/* Moves `block`, at first all zero, on to the next one, of about `wanted` events. False after the last. */
bool tl_event_log_cut(const tl_event_log *log, size_t wanted, tl_event_block *block);

/* Takes some events from the front of the block, and gives how many. */
size_t tl_event_log_take(const tl_event_log *log, tl_event_block *block, tl_event **events);

/* For a loop over such events, which have long left the CPU's cache. */
TL_INLINE void tl_prefetch_events(const tl_event *event, const tl_event *end) {
    enum { AHEAD = 24 };
    __builtin_prefetch(event + TL_MIN((size_t)AHEAD, (size_t)(end - event)), 0, 0);
}

/* Frees the runs before a block's `end.run`, once it and all blocks before it have been read. Runs on any thread. */
void tl_event_log_release(tl_event_log *log, size_t runs);

void tl_event_log_free(tl_event_log *log);

#endif
