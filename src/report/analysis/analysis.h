/* What the table functions behind Tracelith's own reports share. */
#ifndef TL_REPORT_ANALYSIS_ANALYSIS_H
#define TL_REPORT_ANALYSIS_ANALYSIS_H

#include "cache/doubts.h"
#include "report/cells.h"

/* A GPU that is fed in time starts its next work sooner than this. It is Holistic Trace Analysis's threshold. */
#define TL_LAUNCH_GAP_NS 30000

typedef enum tl_work_class { TL_CLASS_COMPUTE, TL_CLASS_COMM, TL_CLASS_MEMCPY } tl_work_class;

typedef struct tl_work {
    int64_t start; /* these two are cut to --from and --to; an overlong kernel has its believed end */
    int64_t end;
    uint32_t id; /* in gpu_slice */
    uint32_t slice;
    uint32_t launch;
    uint32_t stream; /* its track */
    uint32_t gpu;    /* the number of GPUs where it has none */
    tl_work_class class;
} tl_work;

/* One run of a table function. */
typedef struct tl_analysis {
    tl_call *call;
    const tl_cache *cache;
    tl_memory *memory;
    const tl_selected *selected;
    const int64_t *ts; /* these three are the columns of slice */
    const int64_t *dur;
    const uint32_t *track;
    tl_work *work; /* in order of start; without what has no timestamp */
    uint32_t work_count;
    uint32_t *range_ends; /* with --range, per id of work: the id of its range's last work on its GPU */
    tl_doubts doubts;     /* ask with tl_doubts_of(&doubts, work->id) */
    TL_VECTOR(void *) blocks;
    tl_slabs slabs;
} tl_analysis;

typedef struct tl_analysis_def {
    tl_table_function function; /* whose `run` is tl_run_analysis */
    tl_status (*run)(tl_analysis *analysis);
    bool sees_all_work; /* `work` ignores the selection */
} tl_analysis_def;

tl_status tl_run_analysis(tl_call *call);

extern const tl_analysis_def tl_gpu_time_analysis, tl_step_time_analysis, tl_step_parts_analysis,
    tl_stream_idle_analysis, tl_longest_gaps_analysis, tl_operator_analysis, tl_launch_analysis, tl_queue_analysis,
    tl_critical_path_analysis;
extern const tl_table_function tl_shape_time_function;

/* Zeroed memory that lives until the run ends, or NULL. */
void *tl_analysis_alloc(tl_analysis *analysis, size_t count, size_t size);

/* Points `array` at such memory, or gives TL_ERROR_MEMORY. */
#define TL_SCRATCH(analysis, array, count) \
    (((array) = tl_analysis_alloc(analysis, count, sizeof *(array))) ? TL_OK : TL_ERROR_MEMORY)

/* The ascending order of `keys`, stable, in such memory. */
tl_status tl_analysis_sort(tl_analysis *analysis, const int64_t *keys, size_t count, uint32_t **order);

/* Keeps only the work whose launch is known. */
void tl_analysis_drop_unlaunched(tl_analysis *analysis);

/* What a call to a GPU runtime does, by its name. */
typedef enum tl_call_class {
    TL_CALL_OTHER = 1,
    TL_CALL_SYNC,
    TL_CALL_COPY, /* returns when the copy is done */
    TL_CALL_ASYNC_COPY,
    TL_CALL_ALLOCATE,
    TL_CALL_FREE,
} tl_call_class;

/* `known` has a zeroed byte for each string of the cache. */
tl_call_class tl_classify_call(const tl_analysis *analysis, uint8_t *known, uint32_t slice);

/* A slice that never ended takes no time. */
TL_INLINE int64_t tl_slice_time(const tl_analysis *self, uint32_t slice) {
    return TL_MAX(self->dur[slice], 0);
}

TL_INLINE int64_t tl_slice_end(const tl_analysis *self, uint32_t slice) {
    return tl_end_of(self->ts[slice], tl_slice_time(self, slice));
}

TL_INLINE bool tl_slice_has_timestamp(const tl_analysis *self, uint32_t slice) {
    uint32_t trace = TL_U32S(self->cache, TRACK, TRACE_ID)[self->track[slice]];
    return trace == TL_NONE || self->ts[slice] >= TL_I64S(self->cache, TRACE, START_TS)[trace];
}

/* These two give the number of threads or processes for a slice that has none. */
TL_INLINE uint32_t tl_slice_thread(const tl_analysis *self, uint32_t slice) {
    return TL_MIN(TL_U32S(self->cache, TRACK, ITID)[self->track[slice]], TL_ROWS(self->cache, THREAD));
}

TL_INLINE uint32_t tl_slice_process(const tl_analysis *self, uint32_t slice) {
    return TL_MIN(TL_U32S(self->cache, TRACK, IPID)[self->track[slice]], TL_ROWS(self->cache, PROCESS));
}

/* The time that some work covers, which is added in order of start. */
typedef struct tl_time_union {
    int64_t until;
    int64_t total;
} tl_time_union;

#define TL_EMPTY_UNION ((tl_time_union){INT64_MIN, 0})

TL_INLINE void tl_union_add(tl_time_union *self, const tl_work *work) {
    tl_add_time(&self->total, tl_time_between(TL_MAX(self->until, work->start), work->end));
    self->until = TL_MAX(self->until, work->end);
}

/* Follows one GPU or stream through its work, in order of start. All zero is one that has had none. */
typedef struct tl_activity {
    const tl_work *last; /* of the work so far, that which ends last */
    uint32_t range_end;  /* the latest of their range_ends */
} tl_activity;

/* Adds work, and gives the idle time before it. With --range, time is idle only while some range has begun its work on
 * the GPU and has more to come. Ranges interleave there: those of two processes, or of one on two streams. */
TL_INLINE int64_t tl_activity_add(const tl_analysis *self, tl_activity *activity, const tl_work *work) {
    const tl_work *last = activity->last;
    bool follows = last && (!self->range_ends || work->id <= activity->range_end);
    activity->last = last && last->end > work->end ? last : work;
    activity->range_end = self->range_ends ? TL_MAX(activity->range_end, self->range_ends[work->id]) : 0;
    return follows ? tl_time_between(last->end, work->start) : 0;
}

#endif
