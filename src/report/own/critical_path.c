/*
 * The critical path of each step. It is walked backwards from the step's finish, and at each point goes to whichever
 * thing that was waited for came last. The links cover the step's time without a hole, so their times add up to it.
 *
 * Few traces record which event a stream or a host call waited on, so waits are told from what ended just before.
 * Every move goes back in time or to earlier GPU work, so a walk ends.
 */
#include "report/own/host_timeline.h"

typedef enum link_cause { COMPUTE, COMM, MEMCPY, HOST, API, LAUNCH, STREAM_GAP, SYNC, CAUSE_COUNT } link_cause;
static const char *const cause_names[CAUSE_COUNT] = {"compute", "comm",   "memcpy",     "host",
                                                     "api",     "launch", "stream_gap", "sync"};
_Static_assert((int)COMPUTE == TL_CLASS_COMPUTE && (int)COMM == TL_CLASS_COMM && (int)MEMCPY == TL_CLASS_MEMCPY,
               "the class of GPU work is its cause");

enum {
    STREAM_WAIT_NS = 10000, /* work that starts this long after it was ready waited for something else */
    HAND_OVER_NS = 50000,   /* a thread that pauses this long may be waiting for another */
};

/* A step, a range of --range, or all of a process. */
typedef struct path_window {
    bool exists;
    uint32_t slice; /* TL_NONE for a process */
    uint32_t process;
    uint32_t thread;    /* whose time ends at host_end */
    uint32_t last_work; /* in the analysis's work, or TL_NONE */
    int64_t start;
    int64_t host_end;
} path_window;

typedef struct walk {
    tl_analysis *analysis;
    bool lists_links;
    tl_host_timeline host;
    tl_timetable ends;   /* GPU work, by process and end */
    uint32_t *on_stream; /* per work: that of its stream which ended last before it, or TL_NONE */
    uint32_t *launched;  /* per slice: 1 + the last work that it launched */
    uint8_t *call_classes;

    const path_window *window;
    int64_t start;
    int64_t now;
    uint32_t work;   /* where the walk is, or TL_NONE on the host */
    uint32_t thread; /* where it is on the host */
    uint32_t later;  /* there, the first stretch that does not begin before `now`; TL_NONE until looked up */
    uint32_t earliest_work;
    int64_t times[CAUSE_COUNT];
} walk;

/* Goes back to `time`, and puts what lies between down to `slice`. */
static tl_status go_back(walk *self, int64_t time, link_cause cause, uint32_t slice) {
    const tl_analysis *analysis = self->analysis;
    int64_t start = TL_MAX(time, self->start);
    int64_t length = tl_time_between(start, TL_MIN(self->now, analysis->selected->to));
    self->now = TL_MIN(self->now, start);
    tl_add_time(&self->times[cause], length);
    if (!length || !self->lists_links) {
        return TL_OK;
    }
    tl_value row[] = {tl_id_value(self->window->slice, TL_NONE),
                      tl_id_value(self->window->process, TL_ROWS(analysis->cache, PROCESS)),
                      tl_integer_value(start),
                      tl_integer_value(length),
                      tl_text_value(tl_text_of(cause_names[cause])),
                      tl_id_value(slice, TL_NONE)};
    return tl_call_add_row(analysis->call, row);
}

static void move_to_thread(walk *self, uint32_t thread) {
    self->work = self->later = TL_NONE;
    self->thread = thread;
}

/* The process's work that ended last by `time`, if that is after `after` and the walk has not been past it. */
static uint32_t last_to_end(const walk *self, int64_t after, int64_t time) {
    uint32_t work = tl_timetable_latest(&self->ends, self->window->process, time);
    return work < self->earliest_work && self->analysis->work[work].end > after ? work : TL_NONE;
}

static tl_status leave_work(walk *self) {
    const tl_analysis *analysis = self->analysis;
    const tl_work *work = &analysis->work[self->work];
    self->earliest_work = self->work;
    TL_TRY(go_back(self, work->start, (link_cause)work->class, work->slice));

    uint32_t before = self->on_stream[self->work];
    int64_t freed = before == TL_NONE ? INT64_MIN : analysis->work[before].end;
    int64_t launched = INT64_MIN;
    if (work->launch != TL_NONE) { /* a call that outlasts the start, as a blocking copy does, counts from its own */
        int64_t returned = tl_slice_end(analysis, work->launch);
        launched = returned <= work->start ? returned : analysis->ts[work->launch];
    }
    int64_t ready = TL_MAX(freed, launched);
    uint32_t other =
        tl_time_between(ready, work->start) > STREAM_WAIT_NS ? last_to_end(self, ready, work->start) : TL_NONE;
    if (other != TL_NONE && tl_time_between(analysis->work[other].end, work->start) < TL_LAUNCH_GAP_NS) {
        self->work = other;
        return go_back(self, analysis->work[other].end, SYNC, work->slice);
    }
    if (work->launch != TL_NONE && launched > freed) {
        move_to_thread(self, tl_slice_thread(analysis, work->launch));
        return go_back(self, launched, LAUNCH, work->slice);
    }
    if (before == TL_NONE) {
        move_to_thread(self, self->window->thread);
        return TL_OK;
    }
    self->work = before;
    return go_back(self, freed, STREAM_GAP, work->slice);
}

/* The GPU work that kept a call from returning, or TL_NONE. */
static uint32_t awaited_by(const walk *self, uint32_t call, int64_t since) {
    const tl_analysis *analysis = self->analysis;
    tl_call_class class = tl_classify_call(analysis, self->call_classes, call);
    uint32_t own = self->launched[call] - 1;
    if ((class == TL_CALL_COPY || class == TL_CALL_ASYNC_COPY) && own < self->earliest_work) {
        const tl_work *copy = &analysis->work[own];
        /* A copy from pageable memory returns once the last piece is staged, a little before it ends. */
        return tl_time_between(copy->start, self->now) > tl_time_between(self->now, copy->end) && copy->end > since
                   ? own
                   : TL_NONE;
    }
    return class == TL_CALL_SYNC || class == TL_CALL_FREE ? last_to_end(self, since, self->now) : TL_NONE;
}

static tl_status leave_stretch(walk *self) {
    const tl_analysis *analysis = self->analysis;
    const tl_host_timeline *host = &self->host;
    uint32_t first = host->stretches.first[self->thread];
    if (self->later == TL_NONE) {
        self->later =
            tl_timetable_bisect(&host->stretches, first, host->stretches.first[self->thread + 1], self->now - 1);
    }
    bool exists = self->later > first;
    self->later -= exists;
    int64_t start = exists ? host->stretches.times[self->later] : INT64_MIN;
    uint32_t slice = exists ? host->stretches.items[self->later] : TL_NONE;
    uint8_t kind = slice == TL_NONE ? 0 : TL_LABELS(analysis->cache, SLICE, KIND)[slice];
    if (kind == TL_KIND_API) {
        self->work = awaited_by(self, slice, start);
        return self->work == TL_NONE ? go_back(self, start, API, slice)
                                     : go_back(self, analysis->work[self->work].end, SYNC, slice);
    }
    if (!(exists && host->is_active[self->later]) && tl_time_between(start, self->now) >= HAND_OVER_NS) {
        uint32_t pause = tl_timetable_latest(&host->pauses, self->window->process, self->now);
        if (pause != TL_NONE && host->pause_threads[pause] != self->thread && host->pause_times[pause] > start) {
            move_to_thread(self, host->pause_threads[pause]);
            start = host->pause_times[pause];
        }
    }
    return go_back(self, start, kind == TL_KIND_MPI ? COMM : HOST, slice);
}

/* `finished` is when the process's earlier windows did. What they still had running is theirs. */
static tl_status walk_window(walk *self, const path_window *window, int64_t *finished) {
    const tl_analysis *analysis = self->analysis;
    bool ends_on_gpu = window->last_work != TL_NONE && analysis->work[window->last_work].end > window->host_end;
    move_to_thread(self, window->thread);
    self->window = window;
    self->work = ends_on_gpu ? window->last_work : TL_NONE;
    self->now = ends_on_gpu ? analysis->work[window->last_work].end : window->host_end;
    self->start = TL_MAX(TL_MAX(window->start, *finished), analysis->selected->from);
    self->earliest_work = analysis->work_count;
    memset(self->times, 0, sizeof self->times);
    *finished = TL_MAX(*finished, self->now);
    int64_t length = tl_time_between(self->start, TL_MIN(self->now, analysis->selected->to));
    while (length && self->now > self->start) {
        TL_TRY(self->work == TL_NONE ? leave_stretch(self) : leave_work(self));
    }
    tl_value row[4 + CAUSE_COUNT] = {tl_id_value(window->slice, TL_NONE),
                                     tl_id_value(window->process, TL_ROWS(analysis->cache, PROCESS)),
                                     tl_integer_value(self->start), tl_integer_value(length)};
    for (size_t cause = 0; cause < CAUSE_COUNT; cause++) {
        row[4 + cause] = tl_integer_value(self->times[cause]);
    }
    return self->lists_links || !length ? tl_sql_check(analysis->call->sql) : tl_call_add_row(analysis->call, row);
}

static path_window window_of_slice(const tl_analysis *self, uint32_t slice) {
    return (path_window){true,    slice,           tl_slice_process(self, slice), tl_slice_thread(self, slice),
                         TL_NONE, self->ts[slice], tl_slice_end(self, slice)};
}

/* Stretches a process's window over the time of its threads. */
static void cover_threads(const walk *self, path_window *windows) {
    const tl_cache *cache = self->analysis->cache;
    const tl_timetable *table = &self->host.stretches;
    for (uint32_t thread = 0; thread < TL_ROWS(cache, THREAD); thread++) {
        path_window *own = &windows[TL_MIN(TL_U32S(cache, THREAD, IPID)[thread], TL_ROWS(cache, PROCESS))];
        if (table->first[thread] < table->first[thread + 1]) {
            int64_t end = table->times[table->first[thread + 1] - 1];
            own->start = TL_MIN(own->start, table->times[table->first[thread]]);
            own->thread = end > own->host_end ? thread : own->thread;
            own->host_end = TL_MAX(own->host_end, end);
        }
    }
}

/* The row of `annotation` that has this slice. */
static uint32_t annotation_of(const tl_cache *cache, uint32_t slice) {
    uint32_t low = 0;
    for (uint32_t high = TL_ROWS(cache, ANNOTATION); high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(TL_U32S(cache, ANNOTATION, SLICE_ID)[middle] <= slice ? &low : &high) = middle;
    }
    return low;
}

/* Windows have the numbers of their annotations with --range, else of the steps, else of the processes. */
static tl_status find_windows(const walk *self, path_window **found, size_t *count) {
    tl_analysis *analysis = self->analysis;
    const tl_cache *cache = analysis->cache;
    const uint32_t *range_of = analysis->selected->range_of;
    bool by_process = !range_of && !TL_ROWS(cache, STEP);
    const uint32_t *slices = range_of ? TL_U32S(cache, ANNOTATION, SLICE_ID) : TL_U32S(cache, STEP, SLICE_ID);
    *count = by_process ? (size_t)TL_ROWS(cache, PROCESS) + 1
             : range_of ? TL_ROWS(cache, ANNOTATION)
                        : TL_ROWS(cache, STEP);
    TL_TRY(TL_SCRATCH(analysis, *found, *count));
    path_window *windows = *found;
    for (uint32_t i = 0; i < *count; i++) {
        windows[i] = by_process
                         ? (path_window){false, TL_NONE, i, TL_ROWS(cache, THREAD), TL_NONE, INT64_MAX, INT64_MIN}
                         : window_of_slice(analysis, slices[i]);
        windows[i].exists = !by_process && tl_slice_is_selected(analysis->selected, slices[i]) &&
                            tl_slice_has_timestamp(analysis, slices[i]) &&
                            (!range_of || range_of[slices[i]] == slices[i]);
    }
    for (uint32_t i = 0; i < analysis->work_count; i++) {
        const tl_work *work = &analysis->work[i];
        if (!tl_slice_is_selected(analysis->selected, work->slice)) {
            continue;
        }
        uint32_t place = by_process ? tl_slice_process(analysis, work->slice)
                         : range_of ? annotation_of(cache, range_of[work->slice])
                                    : TL_U32S(cache, GPU_SLICE, STEP_ID)[work->id];
        if (place != TL_NONE) {
            path_window *own = &windows[place];
            own->exists = true;
            own->start = by_process ? TL_MIN(own->start, work->start) : own->start;
            own->last_work =
                own->last_work != TL_NONE && analysis->work[own->last_work].end > work->end ? own->last_work : i;
        }
    }
    if (by_process) {
        cover_threads(self, windows);
    }
    return TL_OK;
}

static tl_status index_work(walk *self) {
    tl_analysis *analysis = self->analysis;
    const tl_cache *cache = analysis->cache;
    tl_activity *streams;
    uint32_t *processes;
    int64_t *ends;
    TL_TRY(TL_SCRATCH(analysis, streams, TL_ROWS(cache, TRACK)));
    TL_TRY(TL_SCRATCH(analysis, processes, analysis->work_count));
    TL_TRY(TL_SCRATCH(analysis, ends, analysis->work_count));
    TL_TRY(TL_SCRATCH(analysis, self->on_stream, analysis->work_count));
    TL_TRY(TL_SCRATCH(analysis, self->launched, TL_ROWS(cache, SLICE)));
    TL_TRY(TL_SCRATCH(analysis, self->call_classes, (size_t)cache->pools->strings.count + 1));
    for (uint32_t i = 0; i < analysis->work_count; i++) {
        const tl_work *work = &analysis->work[i];
        const tl_work *last = streams[work->stream].last;
        self->on_stream[i] = last ? (uint32_t)(last - analysis->work) : TL_NONE;
        streams[work->stream].last = last && last->end > work->end ? last : work;
        processes[i] = tl_slice_process(analysis, work->slice);
        ends[i] = work->end;
        if (work->launch != TL_NONE) {
            self->launched[work->launch] = i + 1;
        }
    }
    return tl_timetable_build(analysis, processes, ends, analysis->work_count, (size_t)TL_ROWS(cache, PROCESS) + 1,
                              &self->ends);
}

static tl_status walk_windows(tl_analysis *analysis, bool lists_links) {
    walk self = {analysis, lists_links};
    path_window *windows;
    size_t count;
    int64_t *finished;
    TL_TRY(index_work(&self));
    TL_TRY(tl_host_timeline_build(analysis, &self.host));
    TL_TRY(find_windows(&self, &windows, &count));
    TL_TRY(TL_SCRATCH(analysis, finished, (size_t)TL_ROWS(analysis->cache, PROCESS) + 1));
    for (uint32_t process = 0; process <= TL_ROWS(analysis->cache, PROCESS); process++) {
        finished[process] = INT64_MIN;
    }
    for (const path_window *window = windows; window < windows + count; window++) {
        TL_TRY(window->exists ? walk_window(&self, window, &finished[window->process]) : TL_OK);
    }
    return TL_OK;
}

static tl_status sum_causes(tl_analysis *analysis) {
    return walk_windows(analysis, false);
}

static tl_status list_links(tl_analysis *analysis) {
    return walk_windows(analysis, true);
}

const tl_analysis_def tl_critical_path_analysis = {
    {"tl_critical_causes",
     "window_id INTEGER, ipid INTEGER, ts INTEGER, length INTEGER, compute INTEGER, comm INTEGER, memcpy INTEGER, "
     "host INTEGER, api INTEGER, launch INTEGER, stream_gap INTEGER, sync INTEGER",
     .run = tl_run_analysis},
    sum_causes,
    true};

const tl_analysis_def tl_critical_chain_analysis = {
    {"tl_critical_links", "window_id INTEGER, ipid INTEGER, ts INTEGER, dur INTEGER, cause TEXT, slice_id INTEGER",
     .run = tl_run_analysis},
    list_links,
    true};
