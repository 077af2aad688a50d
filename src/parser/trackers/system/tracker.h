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
    bool was_switched;
    bool has_slices;
} tl_thread;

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
    uint32_t last_row; /* of measure or process_measure */
    int64_t last_ts;
} tl_counter_state;

struct tl_system {
    tl_builder *builder;
    tl_cache *cache;
    tl_memory *memory;

    /* Gathered before tl_system_finish. */
    tl_pool task_pool;
    tl_event_log events;
    size_t event_count;
    TL_VECTOR(tl_task_key) declared;
    bool has_old_states;
    bool has_wakeups; /* without any sched_wakeup, as Perfetto records, sched_waking stands in for it */
    int64_t monotonic_offset;
    int64_t clock_offset;

    /* After tl_system_expect_order, the log has only what was foreseen. */
    bool expects_order;
    bool must_start_over;
    bool took_for_parked; /* a state that `has_old_states` would have made dead */
    tl_event_vector held;
    int64_t tracked_until;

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
    tl_map lane_groups, open_lanes;

    /* counters.c */
    TL_VECTOR(tl_counter_state) counters;
    tl_map counter_places;

    /* arg_sets.c */
    tl_u32_vector dictionary; /* by tl_string: its row of data_dict */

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

/* ---- Events. `itid` is the thread that was running, or TL_NONE. ---- */

tl_status tl_track_switch(tl_system *system, const tl_event *event);
tl_status tl_track_wakeup(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_track_blocked_reason(tl_system *system, const tl_event *event);
void tl_scheduler_end(tl_system *system);

tl_status tl_track_interrupt_entry(tl_system *system, const tl_event *event, tl_interrupt_kind kind);
tl_status tl_track_interrupt_exit(tl_system *system, const tl_event *event, tl_interrupt_kind kind);

tl_status tl_track_kernel_counter(tl_system *system, const tl_event *event);
tl_status tl_track_process_counter(tl_system *system, const tl_event *event, uint32_t ipid);

tl_status tl_track_marker(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_track_work_start(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_track_work_end(tl_system *system, const tl_event *event, uint32_t itid);

/* S, F, G, H and N. `owner` is the main thread of the marker's process. */
tl_status tl_track_async(tl_system *system, const tl_event *event, uint32_t itid, uint32_t owner);

tl_status tl_track_binder(tl_system *system, const tl_event *event, uint32_t itid);
tl_status tl_binder_end(tl_system *system);
void tl_binder_free(struct tl_binder *binder);

/* ---- slices.c: the stacks of threads, and callstack ---- */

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

/* Gives a slice that has none the arguments that were added to builder->args. */
tl_status tl_attach_args(tl_system *system, uint32_t slice);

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

tl_status tl_arg_set_add(tl_system *system, uint32_t set, tl_system_word key, tl_datatype type, int64_t value);
tl_status tl_arg_set_add_slice(tl_system *system, uint32_t set, tl_system_word key, uint32_t slice);

/* Adds to the set and to builder->args alike. For TL_DATATYPE_TEXT, `value` is a tl_string. */
tl_status tl_arg_set_share(tl_system *system, uint32_t set, tl_system_word key, tl_datatype type, int64_t value);

/* ---- summary.c ---- */

/* Adds the rows of trace_range and stat, and the issues that the counts amount to. */
tl_status tl_summarise(tl_system *system);

#endif
