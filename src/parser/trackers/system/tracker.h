/* The state that follows the sorted events, and the calls of the files that share it. Each file has one job; dispatch.c
 * hands every event to the right one. */
#ifndef TL_TRACKERS_SYSTEM_TRACKER_H
#define TL_TRACKERS_SYSTEM_TRACKER_H

#include "parser/trackers/system/event_log.h"
#include "parser/trackers/system/writer.h"

/* Texts that the tracker writes again and again, interned once. */
#define TL_SYSTEM_WORDS(X)                        \
    X(EMPTY, "")                                  \
    X(ONE, "1")                                   \
    X(SWAPPER, "swapper")                         \
    X(WORKQUEUE, "workqueue")                     \
    X(IRQ, "irq")                                 \
    X(SOFTIRQ, "softirq")                         \
    X(IPI, "ipi")                                 \
    X(IRQ_RET, "irq_ret")                         \
    X(VEC, "vec")                                 \
    X(NEXT_INFO, "next_info")                     \
    X(IOWAIT, "iowait")                           \
    X(CALLER, "caller")                           \
    X(DELAY, "delay")                             \
    X(CPU_IDLE, "cpu_idle")                       \
    X(CPU_FREQUENCY, "cpu_frequency")             \
    X(CPU_MAX, "cpu_frequency_limits_max")        \
    X(CPU_MIN, "cpu_frequency_limits_min")        \
    X(GPU_FREQUENCY, "gpu_frequency")             \
    X(GPU_MEMORY, "gpu_mem_total")                \
    X(COOKIE, "cookie")                           \
    X(BINDER, "binder")                           \
    X(BINDER_CALL, "binder transaction")          \
    X(BINDER_REPLY, "binder reply")               \
    X(BINDER_POST, "binder transaction async")    \
    X(BINDER_DELIVERY, "binder async rcv")        \
    X(TRANSACTION_ID, "transaction id")           \
    X(DESTINATION_NODE, "destination node")       \
    X(DESTINATION_PROCESS, "destination process") \
    X(DESTINATION_THREAD, "destination thread")   \
    X(DESTINATION_NAME, "destination name")       \
    X(DESTINATION_SLICE, "destination slice id")  \
    X(IS_REPLY, "reply transaction?")             \
    X(FLAGS, "flags")                             \
    X(CODE, "code")                               \
    X(CALLING_TID, "calling tid")                 \
    X(DATA_SIZE, "data size")                     \
    X(OFFSETS_SIZE, "offsets size")

#define TL_WORD_ID(upper, text) TL_WORD_##upper,
typedef enum tl_system_word { TL_SYSTEM_WORDS(TL_WORD_ID) TL_WORD_COUNT } tl_system_word;
#undef TL_WORD_ID

/* A name and when it was given: the latest counts. */
typedef struct tl_naming {
    tl_string name;
    uint64_t order;
} tl_naming;

/* A tid. It has several threads if markers, as those of containers do, give it another pid than the kernel does. The
 * kernel's events go to the newest. */
typedef struct tl_tid {
    int32_t number;
    uint32_t newest;
    tl_naming naming;
    tl_string hearsay; /* a name to use if it gets no other */
} tl_tid;

/* By tl_task_id. */
typedef struct tl_known_task {
    uint32_t tid;  /* a place in `tids`; TL_NONE until the task is met */
    uint32_t itid; /* its thread in the process that it names, if it names one */
    tl_string comm;
} tl_known_task;

/* By itid. Rows are TL_NONE where there is none. */
typedef struct tl_thread {
    uint32_t tid; /* a place in `tids` */
    int32_t pid;
    tl_naming naming;
    uint32_t state_row;   /* of thread_state: the state that it is in */
    uint32_t woken_row;   /* kept for the time from its wakeup to its next switch */
    uint32_t blocked_row; /* the state that a sched_blocked_reason would explain */
    uint32_t track;
    uint32_t innermost; /* a place in `open_slices` */
    uint32_t frames;    /* a place in the frames' threads */
    uint32_t open_work; /* how many of its open slices are work items */
    int32_t alias_pid;  /* the last other pid that a marker gave it, ... */
    uint32_t alias;     /* ... and its tid's thread there */
    bool was_switched;
    bool has_slices;
} tl_thread;

/* A step in learning who is who. It can be undone and done again: see blocks.h. */
typedef struct tl_identity_change {
    uint64_t moment;
    enum { TL_NEWEST_OF_TID, TL_HEARSAY_OF_TID, TL_PID_OF_THREAD } field;
    uint32_t place;
    uint32_t before, after;
} tl_identity_change;

typedef enum tl_interrupt_kind { TL_HARD_IRQ, TL_SOFT_IRQ, TL_IPI, TL_INTERRUPT_KINDS } tl_interrupt_kind;

/* By its number. All TL_NONE at first. */
typedef struct tl_cpu {
    uint32_t track;
    uint32_t itid;        /* what runs there */
    uint32_t sched_row;   /* of sched_slice */
    uint32_t running_row; /* of thread_state: the last thread but the idle one that got it */
    uint32_t interrupt_tracks[TL_INTERRUPT_KINDS];
    uint32_t interrupts[TL_INTERRUPT_KINDS]; /* rows of irq that have not ended */
    uint32_t inner_ipi;                      /* one that ended within the open hardware interrupt */
} tl_cpu;

/* An entry of a thread's stack. */
typedef struct tl_open_slice {
    uint32_t slice;
    uint32_t below; /* or the next free entry */
    uint32_t note;  /* for its role; for a binder slice, its call */
    uint8_t role;   /* tl_marker_role */
    bool is_binder;
    bool is_work;
} tl_open_slice;

/* A track for asynchronous slices, which holds one at a time. */
typedef struct tl_async_lane {
    uint32_t track;
    uint32_t group; /* lanes of one process and name */
    uint32_t next;  /* while free, the group's next free lane; else the earlier open slice with the same cookie */
    uint32_t slice;
    uint32_t frame; /* the frame whose GPU time the slice is */
} tl_async_lane;

typedef struct tl_marker_detail {
    tl_args args;
    uint32_t row;
} tl_marker_detail;

typedef struct tl_counter_state {
    uint32_t track;
    tl_table_id measures; /* measure, process_measure, or else TL_TABLE_COUNT */
    uint32_t last_row;    /* of that table */
    int64_t last_ts;
} tl_counter_state;

/* What an event adds to counters. `real` is for `counter`, and `integer` for the measure tables. */
typedef struct tl_samples {
    unsigned count;
    struct tl_sample {
        uint32_t counter; /* a place in `counters` */
        double real;
        int64_t integer;
    } items[2];
} tl_samples;

struct tl_system {
    tl_builder *builder;
    tl_cache *cache;
    tl_memory *memory;

    /* Gathered before tl_system_finish. */
    tl_pool task_pool;
    tl_event_log events;
    tl_event_store store; /* for batches that come unpacked */
    TL_VECTOR(tl_task_key) declared;
    bool has_old_states;
    bool has_named_tasks;
    bool has_wakeups; /* without any sched_wakeup, as Perfetto records, sched_waking stands in for it */
    int64_t monotonic_offset;
    int64_t clock_offset;

    tl_string words[TL_WORD_COUNT];
    uint64_t fates[TL_EVENT_KINDS][TL_FATE_INVALID_DATA + 1];
    int64_t first_ts, last_ts; /* of the events that trace_streamer's tables hold */

    /* threads.c */
    TL_VECTOR(tl_known_task) tasks;
    TL_VECTOR(tl_tid) tids;
    TL_VECTOR(tl_thread) threads;
    TL_VECTOR(tl_cpu) cpus;
    tl_map tid_places, thread_ids, process_ids;
    uint64_t namings;
    TL_VECTOR(tl_identity_change) identity_changes;
    uint64_t moment; /* that of the changes being made; while it is 0, they are not noted */

    /* scheduler.c */
    uint32_t first_state_row;

    /* slices.c */
    TL_VECTOR(tl_open_slice) open_slices;
    uint32_t free_open_slice;
    TL_VECTOR(tl_marker_detail) details;
    tl_map detail_places;

    /* async.c */
    TL_VECTOR(tl_async_lane) lanes;
    tl_u32_vector free_lanes; /* by group */
    tl_map lane_groups, open_lanes, open_cookies;

    /* counters.c */
    TL_VECTOR(tl_counter_state) counters;
    tl_map counter_places;
    uint32_t first_counter_row;

    /* arg_sets.c */
    uint32_t first_arg_row;

    struct tl_binder *binder;
    struct tl_frames *frames;
};

/* `end - start` for times in order, at most INT64_MAX. */
TL_INLINE int64_t tl_time_between(int64_t start, int64_t end) {
    int64_t span;
    return __builtin_sub_overflow(end, start, &span) ? INT64_MAX : TL_MAX(span, 0);
}

/* ---- threads.c: who is who ---- */

tl_status tl_threads_begin(tl_system *system);
tl_status tl_threads_end(tl_system *system);
tl_status tl_meet_task(tl_system *system, tl_task_id task);
tl_status tl_meet_cpu(tl_system *system, uint32_t cpu);

/* The newest thread with that tid; it is added if there is none. */
tl_status tl_thread_of_tid(tl_system *system, int32_t tid, uint32_t *itid);

/* The same without adding it: TL_NONE. */
uint32_t tl_find_thread(const tl_system *system, int32_t tid);

/* The thread that has the tid of `itid` in process `pid`, which is above 0. */
tl_status tl_thread_in_process(tl_system *system, uint32_t itid, int32_t pid, uint32_t *result);

/* Adds the process with its main thread if it is new, and then `ts` is its start. */
tl_status tl_process_of_pid(tl_system *system, int32_t pid, int64_t ts, uint32_t *ipid);

/* Gives the change's field that value. */
void tl_set_identity(tl_system *system, const tl_identity_change *change, uint32_t value);

tl_string tl_thread_name(const tl_system *system, uint32_t itid);
tl_status tl_cpu_track(tl_system *system, uint32_t cpu, uint32_t *track);

TL_INLINE tl_tid *tl_tid_of(const tl_system *system, uint32_t itid) {
    return &system->tids.items[system->threads.items[itid].tid];
}

TL_INLINE void tl_give_name(tl_system *system, tl_naming *naming, tl_string name) {
    if (name) {
        *naming = (tl_naming){name, ++system->namings};
    }
}

/* The newest thread with the task's tid. */
TL_INLINE tl_status tl_thread_of_task(tl_system *system, tl_task_id task, uint32_t *itid) {
    if (TL_UNLIKELY(task >= system->tasks.count || system->tasks.items[task].tid == TL_NONE)) {
        TL_TRY(tl_meet_task(system, task));
    }
    *itid = system->tids.items[system->tasks.items[task].tid].newest;
    return TL_OK;
}

/* ---- dispatch.c ---- */

/* They are in order of time, and come after all that were tracked before. */
tl_status tl_track_events(tl_system *system, tl_event *events, size_t count);

/* Finds the thread that was running, or TL_NONE. */
TL_INLINE tl_status tl_origin_of(tl_system *system, const tl_event *event, uint32_t *itid) {
    if (TL_UNLIKELY(event->cpu >= system->cpus.count)) {
        TL_TRY(tl_meet_cpu(system, event->cpu));
    }
    if (event->task == TL_UNKNOWN_TASK) {
        *itid = system->cpus.items[event->cpu].itid;
        return TL_OK;
    }
    return tl_thread_of_task(system, event->task, itid);
}

/* Counts an event that has a table as received. */
TL_INLINE void tl_receive(tl_system *system, const tl_event *event) {
    system->fates[event->kind][TL_FATE_RECEIVED]++;
    system->first_ts = TL_MIN(system->first_ts, event->ts);
    system->last_ts = event->ts;
}

/* Hands a received event to the file that knows its kind. */
tl_status tl_dispatch(tl_system *system, const tl_event *event, uint32_t itid);

/* ---- Events. `itid` is the thread that was running, or TL_NONE. ---- */

tl_status tl_track_other(tl_system *system, const tl_event *event, uint32_t itid);

/* The thread that an exit or a renaming is about. It is added if need be. */
tl_status tl_subject_of(tl_system *system, const tl_event *event, uint32_t *itid);

tl_status tl_track_interrupt_entry(tl_system *system, const tl_event *event, tl_interrupt_kind kind);
tl_status tl_track_interrupt_exit(tl_system *system, const tl_event *event, tl_interrupt_kind kind);

tl_status tl_track_marker(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_track_work_start(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_track_work_end(tl_system *system, const tl_event *event, uint32_t itid);

/* S, F, G, H and N. `owner` is the main thread of the marker's process. */
tl_status tl_track_async(tl_system *system, const tl_event *event, uint32_t itid, uint32_t owner);

/* Optional, for each such marker in order: notes in an S marker's `flag` whether its slice is open already, so that
 * tracking it will add none. */
tl_status tl_async_match(tl_system *system, tl_event *event, uint32_t owner);

TL_INLINE bool tl_is_binder(const tl_event *event) {
    return event->kind >= TL_EVENT_BINDER_SEND && event->kind <= TL_EVENT_BINDER_BUFFER;
}

/* Comes first for each binder event, and depends on no other kind. It notes in a receipt what that receives, and so
 * whether tracking it will add a slice. */
tl_status tl_binder_match(tl_system *system, tl_event *event);
bool tl_binder_adds_slice(const tl_event *event);
tl_status tl_track_binder(tl_system *system, const tl_event *event, uint32_t itid);

/* Optional, once all events are matched: provides the memory for tracking them, with the help of all threads. Other
 * events will add `other_args` rows of args first. */
tl_status tl_binder_reserve(tl_system *system, size_t other_args);
tl_status tl_binder_end(tl_system *system);
void tl_binder_free(struct tl_binder *binder);

/* ---- scheduler.c ---- */

tl_status tl_track_switch(tl_system *system, const tl_event *event);
tl_status tl_track_wakeup(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_track_blocked_reason(tl_system *system, const tl_event *event);
tl_status tl_scheduler_end(tl_system *system);

/* tl_track_switch, once its threads have been found and named. */
tl_status tl_switch_threads(tl_system *system, const tl_event *event, uint32_t previous, uint32_t next);

/* The state in which the previous thread leaves. */
TL_INLINE unsigned tl_state_of_switch(const tl_system *system, const tl_event *event) {
    return event->flag != TL_STATE_PARKED_OR_DEAD ? event->flag
           : system->has_old_states               ? TL_STATE_DEAD
                                                  : TL_STATE_PARKED;
}

/* The steps of a switch that end what came before it, in their order. */
void tl_end_run(tl_system *system, uint32_t cpu, int64_t ts, unsigned state);
void tl_end_wait(tl_system *system, uint32_t next, int64_t ts);
void tl_check_holder(tl_system *system, uint32_t cpu, uint32_t previous);
void tl_leave_cpu(tl_system *system, uint32_t previous, int64_t ts);

/* ---- counters.c ---- */

TL_INLINE bool tl_is_kernel_counter(const tl_event *event) {
    return event->kind >= TL_EVENT_CPU_IDLE && event->kind <= TL_EVENT_GPU_MEMORY;
}

/* 0 stands for the whole GPU. */
TL_INLINE int32_t tl_pid_of_gpu_memory(const tl_event *event) {
    return event->values.second > 0 && event->values.second <= INT32_MAX ? (int32_t)event->values.second : 0;
}

/* Each finds an event's counters, and adds those that are new. */
tl_status tl_kernel_samples(tl_system *system, const tl_event *event, tl_samples *samples);
tl_status tl_marker_samples(tl_system *system, const tl_event *event, uint32_t itid, tl_samples *samples);

/* Gives the counter's last sample its duration. */
void tl_end_sample(tl_system *system, uint32_t counter, int64_t ts);
tl_status tl_add_samples(tl_system *system, const tl_samples *samples, int64_t ts);
tl_status tl_counters_end(tl_system *system);

/* ---- slices.c: the stacks of threads, and callstack ---- */

TL_INLINE bool tl_is_on_stack(const tl_marker *marker) {
    return marker->phase == 'B' || marker->phase == 'E' || marker->phase == 'I';
}

TL_INLINE bool tl_is_sample(const tl_marker *marker) {
    return marker->phase == 'C' || marker->phase == TL_PHASE_REAL_COUNTER;
}

tl_status tl_find_thread_alias(tl_system *system, const tl_event *event, uint32_t itid);

/* Changes `itid` to the thread on whose stack the marker is: its tid's, in the process that the marker names. */
TL_INLINE tl_status tl_thread_of_marker(tl_system *system, const tl_event *event, uint32_t *itid) {
    const tl_thread *thread = &system->threads.items[*itid];
    if (event->marker.pid && event->marker.pid != thread->pid) {
        TL_TRY(event->marker.pid == thread->alias_pid ? TL_OK : tl_find_thread_alias(system, event, *itid));
        *itid = system->threads.items[*itid].alias;
    }
    return TL_OK;
}

/* For the other markers. `owner` is the process's main thread. */
tl_status tl_process_of_marker(tl_system *system, const tl_event *event, uint32_t itid, uint32_t *ipid);
tl_status tl_owner_of_marker(tl_system *system, const tl_event *event, uint32_t itid, uint32_t *owner);

/* Gives the thread a track for its stack, unless it has one. */
tl_status tl_add_thread_track(tl_system *system, uint32_t itid);

/* Whether it begins a slice that tells of a frame. */
TL_INLINE bool tl_has_role(const tl_marker *marker) {
    return marker->phase == 'B' && marker->role > TL_ROLE_DISTRIBUTED;
}

/* B and I; then that role; and E. */
tl_status tl_begin_marker(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_begin_role(tl_system *system, uint32_t itid, tl_marker_role role);
void tl_end_marker(tl_system *system, uint32_t itid, int64_t ts);

/* These two change nothing but the stack. */
tl_status tl_push_slice(tl_system *system, uint32_t itid, uint32_t slice);
tl_open_slice tl_pop_slice(tl_system *system, uint32_t itid);

/* Adds a slice within the thread's innermost one, with a row of callstack. Unless it has a duration, it is then the
 * innermost. */
tl_status tl_begin_slice(tl_system *system, uint32_t itid, tl_slice *slice, uint32_t *id, uint32_t *row);

/* Ends the thread's innermost slice, which it must have. */
void tl_end_slice(tl_system *system, uint32_t itid, int64_t ts);

/* NULL if the thread has no open slice. Valid until a slice begins. */
TL_INLINE tl_open_slice *tl_innermost_slice(const tl_system *system, uint32_t itid) {
    uint32_t place = system->threads.items[itid].innermost;
    return place == TL_NONE ? NULL : &system->open_slices.items[place];
}

/* What a B or S marker says besides its name. Its row is TL_NONE if that is nothing. */
tl_status tl_detail_of_marker(tl_system *system, const tl_marker *marker, tl_marker_detail *detail);

/* ---- frames.c, frame_gpu.c and frame_lanes.c ---- */

/* A slice with a role began or ended on the thread. */
tl_status tl_frames_slice_began(tl_system *system, uint32_t itid, tl_open_slice *open);
void tl_frames_slice_ended(tl_system *system, const tl_open_slice *open, int64_t ts);

/* `Frame queued` began. `frame` is what the GPU draws, and `track` the GPU's; or both are TL_NONE. */
tl_status tl_frames_gpu_began(tl_system *system, uint32_t owner, uint32_t *frame, uint32_t *track);
tl_status tl_frames_gpu_ended(tl_system *system, uint32_t frame, uint32_t slice, int64_t ts);

/* After tl_threads_end. */
tl_status tl_frames_end(tl_system *system);
void tl_frames_free(struct tl_frames *frames);

/* ---- arg_sets.c: trace_streamer's `args` ---- */

TL_INLINE tl_status tl_arg_set_new(tl_system *system, uint32_t *set) {
    return TL_ADD_ROW(system->cache, ARG_SET, set);
}

/* For TL_DATATYPE_TEXT, `value` is a tl_string; for TL_DATATYPE_SLICE, which is an integer to users, a slice. */
typedef struct tl_set_arg {
    tl_system_word key;
    unsigned type; /* tl_datatype */
    int64_t value;
} tl_set_arg;

enum { TL_DATATYPE_SLICE = TL_DATATYPE_BOOLEAN + 1 };

/* Writes every cell of a row of args. Runs on any thread. */
void tl_write_set_arg(const tl_system *system, uint32_t row, uint32_t set, tl_set_arg arg);
tl_status tl_arg_set_add(tl_system *system, uint32_t set, tl_system_word key, tl_datatype type, int64_t value);

/* Adds it to a slice's arguments. */
TL_INLINE tl_status tl_record_set_arg(const tl_system *system, tl_arg_writer *record, tl_set_arg arg) {
    return arg.type == TL_DATATYPE_TEXT ? tl_arg_add_text(record, system->words[arg.key], (tl_string)arg.value)
                                        : tl_arg_add_integer(record, system->words[arg.key], arg.value);
}

/* Until then, keys and texts are tl_strings, and data_dict has no rows. */
tl_status tl_arg_sets_end(tl_system *system);

/* Drops the sets from `first_set` on that were reserved and not used, with their rows. None is a slice's yet. */
tl_status tl_drop_unused_arg_sets(tl_system *system, uint32_t first_set);

/* ---- summary.c ---- */

/* Adds the rows of trace_range and stat, and the issues that the counts amount to. */
tl_status tl_summarise(tl_system *system);

#endif
