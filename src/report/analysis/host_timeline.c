#include "report/analysis/host_timeline.h"

typedef struct thread_state {
    bool matters;
    uint32_t top;   /* the innermost open slice */
    uint32_t first; /* its stretches are at [first, end) */
    uint32_t end;
    int64_t active_until;
} thread_state;

typedef struct flattener {
    tl_analysis *analysis;
    tl_host_timeline *timeline;
    thread_state *threads;
    uint32_t *below; /* per slice: what was innermost when it began */
} flattener;

TL_INLINE bool is_host_work(uint8_t kind) {
    return (1U << TL_KIND_OPERATOR | 1U << TL_KIND_API | 1U << TL_KIND_MPI | 1U << TL_KIND_ANNOTATION) >> kind & 1;
}

TL_INLINE bool takes_part(const flattener *self, uint32_t slice) {
    const tl_analysis *analysis = self->analysis;
    return is_host_work(TL_LABELS(analysis->cache, SLICE, KIND)[slice]) && analysis->dur[slice] > 0 &&
           self->threads[tl_slice_thread(analysis, slice)].matters && tl_slice_has_timestamp(analysis, slice);
}

static void begin_stretch(const flattener *self, uint32_t thread, int64_t start) {
    tl_timetable *stretches = &self->timeline->stretches;
    thread_state *state = &self->threads[thread];
    state->end += state->end == state->first || stretches->times[state->end - 1] < start;
    stretches->times[state->end - 1] = start;
    stretches->items[state->end - 1] = state->top;
    self->timeline->is_active[state->end - 1] = start < state->active_until;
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

/* Gives each thread room for two stretches per slice that may take part. Meanwhile `end` counts those. */
static tl_status make_room(const flattener *self) {
    tl_analysis *analysis = self->analysis;
    const uint8_t *kinds = TL_LABELS(analysis->cache, SLICE, KIND);
    for (uint32_t slice = 0, count = TL_ROWS(analysis->cache, SLICE); slice < count; slice++) {
        self->threads[tl_slice_thread(analysis, slice)].end += is_host_work(kinds[slice]);
    }
    size_t room = 0;
    for (thread_state *state = self->threads; state <= self->threads + TL_ROWS(analysis->cache, THREAD); state++) {
        size_t slices = state->matters ? state->end : 0;
        state->first = state->end = (uint32_t)room;
        room += 2 * slices;
    }
    tl_timetable *stretches = &self->timeline->stretches;
    TL_TRY(room < TL_NONE ? TL_SCRATCH(analysis, stretches->times, room) : TL_ERROR_LIMIT);
    TL_TRY(TL_SCRATCH(analysis, stretches->items, room));
    TL_TRY(TL_SCRATCH(analysis, stretches->first, (size_t)TL_ROWS(analysis->cache, THREAD) + 2));
    return TL_SCRATCH(analysis, self->timeline->is_active, room);
}

static void close_up(const flattener *self) {
    tl_timetable *stretches = &self->timeline->stretches;
    bool *is_active = self->timeline->is_active;
    for (uint32_t thread = 0; thread <= TL_ROWS(self->analysis->cache, THREAD); thread++) {
        uint32_t from = self->threads[thread].first;
        uint32_t to = stretches->first[thread];
        uint32_t count = self->threads[thread].end - from;
        memmove(stretches->times + to, stretches->times + from, count * sizeof *stretches->times);
        memmove(stretches->items + to, stretches->items + from, count * sizeof *stretches->items);
        memmove(is_active + to, is_active + from, count * sizeof *is_active);
        stretches->first[thread + 1] = to + count;
    }
}

/* A thread's last stretch is never active, so no pause spans two threads. */
static tl_status index_pauses(tl_analysis *analysis, tl_host_timeline *timeline) {
    const tl_cache *cache = analysis->cache;
    const uint32_t *first = timeline->stretches.first;
    size_t count = 0;
    for (uint32_t place = 1; place < first[TL_ROWS(cache, THREAD)]; place++) {
        count += timeline->is_active[place - 1] > timeline->is_active[place];
    }
    uint32_t *processes;
    TL_TRY(TL_SCRATCH(analysis, processes, count));
    TL_TRY(TL_SCRATCH(analysis, timeline->pause_threads, count));
    TL_TRY(TL_SCRATCH(analysis, timeline->pause_times, count));
    for (uint32_t thread = 0, pause = 0; thread < TL_ROWS(cache, THREAD); thread++) {
        for (uint32_t place = first[thread] + 1; place < first[thread + 1]; place++) {
            if (timeline->is_active[place - 1] > timeline->is_active[place]) {
                processes[pause] = TL_U32S(cache, THREAD, IPID)[thread];
                timeline->pause_threads[pause] = thread;
                timeline->pause_times[pause++] = timeline->stretches.times[place];
            }
        }
    }
    return tl_timetable_build(analysis, processes, timeline->pause_times, count, (size_t)TL_ROWS(cache, PROCESS) + 1,
                              &timeline->pauses);
}

tl_status tl_host_timeline_build(tl_analysis *analysis, tl_host_timeline *timeline) {
    const tl_cache *cache = analysis->cache;
    flattener self = {analysis, timeline};
    TL_TRY(TL_SCRATCH(analysis, self.threads, (size_t)TL_ROWS(cache, THREAD) + 1));
    TL_TRY(TL_SCRATCH(analysis, self.below, TL_ROWS(cache, SLICE)));
    for (uint32_t thread = 0; thread < TL_ROWS(cache, THREAD); thread++) {
        self.threads[thread] = (thread_state){.top = TL_NONE, .active_until = INT64_MIN};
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
    TL_TRY(make_room(&self));
    flatten(&self);
    close_up(&self);
    return index_pauses(analysis, timeline);
}
