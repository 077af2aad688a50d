/*
 * The fast path that tracks events on many threads. Its plain twin is tl_track_events, whose parts it runs.
 *
 * The log is cut into blocks of time, and goes through two pipelines. Each works on blocks side by side, and then takes
 * what is left of them in turn.
 *
 * The survey (survey.c) counts each block's rows, and picks out the events that may be the first to name a thread,
 * process, CPU or counter. In turn, those are met, which gives everything its id, and each block gets its rows.
 *
 * Then a worker tracks a block (block_tracker.c) on a replica of the tracker, which writes to those rows. The replica
 * starts a block knowing no thread's state or stack. What depends on them is an edge: the end of a slice that began
 * earlier, a thread's first switch, and so on. So are the events that tie threads together, such as binder calls. In
 * turn, the real tracker follows the edges (blocks.c). The last of them hand over what the block leaves open.
 *
 * Who is who changes as a trace goes on: a tid may get a newer thread, and a thread learns its process. The survey
 * notes these changes and undoes them. The real tracker and each replica then redo them as their moments come.
 */
#ifndef TL_TRACKERS_SYSTEM_BLOCKS_H
#define TL_TRACKERS_SYSTEM_BLOCKS_H

#include "parser/trackers/system/tracker.h"

/* The tables in which a block has rows of its own. Rows that it may not need are in thread_state and args, and are
 * dropped at the end. */
#define TL_BLOCK_TABLES(X) \
    X(SLICE)               \
    X(CALLSTACK)           \
    X(ARG_SET)             \
    X(ARGS)                \
    X(SCHED_SLICE)         \
    X(THREAD_STATE)        \
    X(INSTANT)             \
    X(FTRACE_EVENT)        \
    X(COUNTER)             \
    X(MEASURE)             \
    X(PROCESS_MEASURE)

#define TL_BLOCK_TABLE_ID(table) TL_IN_##table,
enum { TL_BLOCK_TABLES(TL_BLOCK_TABLE_ID) TL_BLOCK_TABLE_COUNT };
#undef TL_BLOCK_TABLE_ID

/* Only to the first few does an edge add rows. */
enum { TL_EDGE_TABLE_COUNT = TL_IN_ARGS + 1 };

static inline tl_table *tl_block_table(tl_cache *cache, unsigned table) {
#define TL_BLOCK_TABLE_ID(table) TL_TABLE_##table,
    static const tl_table_id ids[] = {TL_BLOCK_TABLES(TL_BLOCK_TABLE_ID)};
#undef TL_BLOCK_TABLE_ID
    return &cache->tables[ids[table]];
}

typedef struct tl_block {
    tl_event_block events;
    /* Each event has two moments: one to find the thread that was running, and one for all else. */
    uint64_t first_moment;
    size_t first_rows[TL_BLOCK_TABLE_COUNT];
    size_t row_counts[TL_BLOCK_TABLE_COUNT];
} tl_block;

typedef struct tl_block_plan {
    TL_VECTOR(tl_block) blocks;
    size_t end_rows[TL_BLOCK_TABLE_COUNT];
} tl_block_plan;

/* A row of an earlier block, or none: a replica cannot tell. */
#define TL_EARLIER_ROW (TL_NONE - 1)

typedef enum tl_edge_kind {
    TL_EDGE_EVENT, /* the next of `events` */
    /* `id` is a thread. */
    TL_EDGE_CHILD,  /* slice `value` began within whatever was open */
    TL_EDGE_OPEN,   /* slice `value` is open */
    TL_EDGE_END,    /* an E marker */
    TL_EDGE_WAKEUP, /* `value` is its row of thread_state */
    TL_EDGE_END_WAIT,
    TL_EDGE_LEAVE_CPU,
    TL_EDGE_THREAD, /* `value` is its state_row; `rows` are its woken_row and blocked_row */
    /* `id` is a CPU. */
    TL_EDGE_END_RUN, /* `value` is the state */
    TL_EDGE_HOLDER,  /* `value` is the thread that leaves */
    TL_EDGE_CPU,     /* `rows` are its sched_row and running_row */
    /* `id` is a counter. */
    TL_EDGE_END_SAMPLE,
    TL_EDGE_COUNTER /* `value` and `ts` are its last_row and last_ts */
} tl_edge_kind;

typedef struct tl_edge {
    uint8_t kind; /* tl_edge_kind */
    bool was_switched, has_slices;
    uint32_t id;
    uint32_t value;
    union {
        int64_t ts;
        uint32_t rows[2];
    };
} tl_edge;

/* An event that is left to the real tracker, with the rows that it may fill. Of a B marker, only its role is left. */
typedef struct tl_edge_event {
    tl_event event;
    uint64_t moment;
    uint32_t itid;
    uint32_t first_rows[TL_EDGE_TABLE_COUNT];
    uint32_t names_before;
} tl_edge_event;

/* Names are many, and only those events look at them. So they have a list of their own. */
typedef struct tl_edge_name {
    uint32_t place; /* in `tids`, or else in `threads` */
    tl_string name;
    bool is_for_tid;
} tl_edge_name;

/* What a block leaves to be done in turn. */
typedef struct tl_edges {
    TL_VECTOR(tl_edge) edges;
    TL_VECTOR(tl_edge_event) events;
    TL_VECTOR(tl_edge_name) names;
    tl_u32_vector parents; /* as in tl_pending_links */
} tl_edges;

/* ---- blocks.c ---- */

/* Before the tracker has added anything to the builder. */
bool tl_can_track_in_blocks(const tl_system *system);
tl_status tl_track_in_blocks(tl_system *system);

/* Redoes the changes up to that moment. `done` counts them. */
TL_INLINE void tl_advance_to(tl_system *system, uint64_t moment, size_t *done) {
    const tl_identity_change *changes = system->identity_changes.items;
    for (; TL_UNLIKELY(*done < system->identity_changes.count && changes[*done].moment <= moment); ++*done) {
        tl_set_identity(system, &changes[*done], changes[*done].after);
    }
}

/* ---- survey.c ---- */

tl_status tl_survey(tl_system *system, tl_threads threads, size_t block_events, tl_block_plan *plan);

/* Adds the most rows that an event needs which is left to the real tracker. It has been matched. */
void tl_count_edge_rows(const tl_event *event, size_t *counts);

/* ---- block_tracker.c ---- */

typedef struct tl_replica tl_replica;

/* After the survey, and once the tables have room. Whatever the outcome, tl_replica_close may follow. */
tl_status tl_replica_open(const tl_system *system, tl_replica **replica);

/* A replica's blocks must come in order of time. */
tl_status tl_track_block(tl_replica *replica, const tl_block *block, tl_edges *edges);

/* Adds what it has counted to `system`. `replica` may be NULL. */
void tl_replica_close(tl_replica *replica, tl_system *system);

#endif
