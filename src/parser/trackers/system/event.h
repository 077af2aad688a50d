/* Events as they wait to be sorted: 40 bytes each, with all that recurs interned. */
#ifndef TL_TRACKERS_SYSTEM_EVENT_H
#define TL_TRACKERS_SYSTEM_EVENT_H

#include "cache/pool.h"

/* An interned (tid, tgid, comm). */
typedef uint32_t tl_task_id;
enum { TL_UNKNOWN_TASK = 0, TL_NO_PID = -1, TL_MAX_CPU = 0xffff };

/* When and where an event happened, and who was running. `cpu` is at most TL_MAX_CPU. */
typedef struct tl_origin {
    int64_t ts;
    tl_task_id task;
    uint32_t cpu;
} tl_origin;

typedef enum tl_event_kind {
    TL_EVENT_WAKEUP,
    TL_EVENT_WAKEUP_NEW,
    TL_EVENT_WAKING,
    TL_EVENT_SWITCH,
    TL_EVENT_MARKER,
    TL_EVENT_BINDER_SEND,
    /* These have `values`: see the table in kernel_event.c. */
    TL_EVENT_BINDER_RECEIVE,
    TL_EVENT_BINDER_BUFFER,
    TL_EVENT_BLOCKED_REASON,
    TL_EVENT_EXIT,
    TL_EVENT_RENAME,
    TL_EVENT_CPU_IDLE,
    TL_EVENT_CPU_FREQUENCY,
    TL_EVENT_CPU_LIMITS,
    TL_EVENT_CLOCK_RATE,
    TL_EVENT_CLOCK_ENABLE,
    TL_EVENT_CLOCK_DISABLE,
    TL_EVENT_CLK_RATE,
    TL_EVENT_CLK_ENABLE,
    TL_EVENT_CLK_DISABLE,
    TL_EVENT_GPU_FREQUENCY,
    TL_EVENT_GPU_MEMORY,
    TL_EVENT_IRQ_ENTRY,
    TL_EVENT_IRQ_EXIT,
    TL_EVENT_SOFTIRQ_ENTRY,
    TL_EVENT_SOFTIRQ_EXIT,
    TL_EVENT_IPI_ENTRY,
    TL_EVENT_IPI_EXIT,
    TL_EVENT_WORK_START,
    TL_EVENT_WORK_END,
    TL_EVENT_OTHER,
    /* No events, but rows of `stat`. */
    TL_EVENT_VSYNC,
    TL_EVENT_COMPOSITION,
    TL_EVENT_FRAME_QUEUE,
    TL_EVENT_KINDS
} tl_event_kind;

/* What a marker's name means beyond itself. */
typedef enum tl_marker_role {
    TL_ROLE_NONE,
    TL_ROLE_DISTRIBUTED,
    TL_ROLE_RECEIVE_VSYNC,
    TL_ROLE_ON_VSYNC,
    TL_ROLE_UI_VSYNC,
    TL_ROLE_TRANSACTION,
    TL_ROLE_COMPOSITION,
    TL_ROLE_COMMANDS,
    TL_ROLE_FRAME_QUEUED,
    TL_ROLE_GPU_WAIT,
    TL_ROLE_ACQUIRE_WAIT,
    TL_ROLE_ACQUIRE_SIGNALED
} tl_marker_role;

/* The phase of a C marker whose value is a real. */
enum { TL_PHASE_REAL_COUNTER = 1 };

typedef struct tl_marker {
    int64_t value; /* a cookie, or a counter's */
    int32_t pid;   /* 0 if it gives none */
    tl_string name;
    tl_string extra; /* the track of G, H and N; else hitrace's level and all after it */
    char phase;
    uint8_t role; /* tl_marker_role */
} tl_marker;

typedef struct tl_binder_send {
    int32_t transaction, node, process, thread;
    uint32_t flags, code;
} tl_binder_send;

typedef struct tl_event {
    int64_t ts;
    tl_task_id task;
    uint16_t cpu;
    /* From here on, an event does not depend on when and where it happened. */
    uint8_t kind; /* tl_event_kind */
    uint8_t
        flag; /* a switch's state; whether a binder transaction is a reply; see also tl_binder_match, tl_async_match */
    union {
        struct {
            tl_task_id previous, next;
            int32_t priority;
            tl_string info;
        } change;
        tl_task_id woken;
        tl_marker marker;
        tl_binder_send binder;
        struct {
            int64_t first, second; /* TL_NULL_I64 if optional and missing */
            int32_t id;
            tl_string text;
        } values;
        struct {
            tl_string name, fields;
            uint8_t meant; /* the kind that it failed to be, or TL_EVENT_OTHER */
        } other;
    };
} tl_event;

/* How often something went wrong, and where it first did. */
typedef struct tl_tally {
    uint64_t count;
    int64_t offset;
} tl_tally;

static inline void tl_tally_add(tl_tally *tally, uint64_t count, int64_t offset) {
    if (!tally->count) {
        tally->offset = offset;
    }
    tally->count += count;
}

typedef TL_VECTOR(tl_event) tl_event_vector;

/* Where one thread keeps events until they are tracked. All zero is an empty one. */
typedef struct tl_event_store {
    tl_slabs slabs;
    size_t count;
} tl_event_store;

/* Events in a store: first those in order, then those that came after a later one of the same batch. */
typedef struct tl_packed_events {
    tl_event *events;
    size_t in_order;
    size_t count;
    size_t kind_counts[TL_EVENT_KINDS];
} tl_packed_events;

typedef struct tl_system_batch {
    tl_event_vector events;
    tl_packed_events packed;
    tl_tally bad_events;
    tl_tally bad_markers;
    uint64_t repaired_texts;
    bool has_old_states; /* see TL_STATE_PARKED_OR_DEAD */
} tl_system_batch;

#endif
