#include "report/own/host_timeline.h"

typedef struct thread_state {
    bool matters;
    uint32_t top; /* the innermost open slice */
    uint32_t last_stretch;
    int64_t active_until;
} thread_state;

typedef struct flattener {
    tl_analysis *analysis;
    tl_host_timeline *timeline;
    thread_state *threads;
    uint32_t *below; /* per slice: what was innermost when it began */
} flattener;

static bool takes_part(const flattener *self, uint32_t slice) {
    const tl_analysis *analysis = self->analysis;
    uint8_t kind = TL_LABELS(analysis->cache, SLICE, KIND)[slice];
    return (kind == TL_KIND_OPERATOR || kind == TL_KIND_API || kind == TL_KIND_MPI || kind == TL_KIND_ANNOTATION) &&
           analysis->dur[slice] > 0 && self->threads[tl_slice_thread(analysis, slice)].matters &&
           tl_slice_has_timestamp(analysis, slice);
}

static void begin_stretch(const flattener *self, uint32_t thread, int64_t start) {
    tl_host_timeline *timeline = self->timeline;
    thread_state *state = &self->threads[thread];
    if (state->last_stretch == TL_NONE || timeline->stretches[state->last_stretch].start < start) {
        timeline->stretches[timeline->count] = (tl_stretch){start, .previous = state->last_stretch};
        timeline->threads[timeline->count] = thread;
        state->last_stretch = timeline->count++;
    }
    timeline->stretches[state->last_stretch].slice = state->top;
    timeline->is_active[state->last_stretch] = start < state->active_until;
}

/* A slice that outlasts those under it hides their ends. */
static void close_until(const flattener *self, uint32_t thread, int64_t until) {
    thread_state *state = &self->threads[thread];
    while (state->top != TL_NONE && tl_slice_end(self->analysis, state->top) <= until) {
        int64_t end = tl_slice_end(self->analysis, state->top);
        while (state->top != TL_NONE && tl_slice_end(self->analysis, state->top) <= end) {
            state->top = self->below[state->top];
        }
        begin_stretch(self, thread, end);
    }
}

static void flatten(const flattener *self) {
    const tl_analysis *analysis = self->analysis;
    for (uint32_t slice = 0; slice < TL_ROWS(analysis->cache, SLICE); slice++) {
        if (takes_part(self, slice)) {
            uint32_t thread = tl_slice_thread(analysis, slice);
            thread_state *state = &self->threads[thread];
            close_until(self, thread, analysis->ts[slice]);
            self->below[slice] = state->top;
            state->top = slice;
            if (TL_LABELS(analysis->cache, SLICE, KIND)[slice] != TL_KIND_ANNOTATION) {
                state->active_until = TL_MAX(state->active_until, tl_slice_end(analysis, slice));
            }
            begin_stretch(self, thread, analysis->ts[slice]);
        }
    }
    for (uint32_t thread = 0; thread < TL_ROWS(analysis->cache, THREAD); thread++) {
        close_until(self, thread, INT64_MAX);
    }
}

static tl_status index_stretches(tl_analysis *analysis, tl_host_timeline *timeline) {
    const tl_cache *cache = analysis->cache;
    int64_t *starts;
    uint32_t *processes;
    TL_TRY(TL_SCRATCH(analysis, starts, timeline->count));
    TL_TRY(TL_SCRATCH(analysis, processes, timeline->count));
    for (uint32_t i = 0; i < timeline->count; i++) {
        uint32_t previous = timeline->stretches[i].previous;
        bool pauses = !timeline->is_active[i] && previous != TL_NONE && timeline->is_active[previous];
        starts[i] = timeline->stretches[i].start;
        processes[i] = pauses ? TL_U32S(cache, THREAD, IPID)[timeline->threads[i]] : TL_NONE;
    }
    TL_TRY(tl_timetable_build(analysis, timeline->threads, starts, timeline->count, (size_t)TL_ROWS(cache, THREAD) + 1,
                              &timeline->by_thread));
    return tl_timetable_build(analysis, processes, starts, timeline->count, (size_t)TL_ROWS(cache, PROCESS) + 1,
                              &timeline->by_process);
}

tl_status tl_host_timeline_build(tl_analysis *analysis, tl_host_timeline *timeline) {
    const tl_cache *cache = analysis->cache;
    flattener self = {analysis, timeline};
    TL_TRY(TL_SCRATCH(analysis, self.threads, (size_t)TL_ROWS(cache, THREAD) + 1));
    TL_TRY(TL_SCRATCH(analysis, self.below, TL_ROWS(cache, SLICE)));
    for (uint32_t thread = 0; thread < TL_ROWS(cache, THREAD); thread++) {
        self.threads[thread] = (thread_state){false, TL_NONE, TL_NONE, INT64_MIN};
    }
    for (const tl_work *work = analysis->work; work < analysis->work + analysis->work_count; work++) {
        if (work->launch != TL_NONE) {
            self.threads[tl_slice_thread(analysis, work->launch)].matters = true;
        }
    }
    for (uint32_t step = 0; step < TL_ROWS(cache, STEP); step++) {
        self.threads[tl_slice_thread(analysis, TL_U32S(cache, STEP, SLICE_ID)[step])].matters = true;
    }
    self.threads[TL_ROWS(cache, THREAD)].matters = false;
    size_t most = 0;
    for (uint32_t slice = 0; slice < TL_ROWS(cache, SLICE); slice++) {
        most += takes_part(&self, slice) ? 2 : 0;
    }
    *timeline = (tl_host_timeline){0};
    TL_TRY(most < TL_NONE ? TL_SCRATCH(analysis, timeline->stretches, most) : TL_ERROR_LIMIT);
    TL_TRY(TL_SCRATCH(analysis, timeline->threads, most));
    TL_TRY(TL_SCRATCH(analysis, timeline->is_active, most));
    flatten(&self);
    return index_stretches(analysis, timeline);
}
