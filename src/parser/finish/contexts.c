/* The operator, annotation and step around each launch. One sweep in order of time keeps a stack of each per thread or
 * process. Parents would not do: ranges overlap in part, and may lie on other tracks than the call. */
#include "parser/finish/finish.h"

typedef struct open_range {
    int64_t end;
    uint32_t id;
    uint32_t below;
} open_range;

typedef struct sweep {
    const tl_cache *cache;
    TL_VECTOR(open_range) ranges; /* all stacks' entries */
    uint32_t unused;              /* a list of entries to use again */
    uint32_t *operators;          /* the top of each stack: per thread, per thread, per process */
    uint32_t *annotations;
    uint32_t *steps;
    uint32_t next_slice;
    uint32_t next_step;
} sweep;

TL_INLINE void pop_ended(sweep *self, uint32_t *top, int64_t before) {
    open_range *ranges = self->ranges.items;
    while (*top != TL_NONE && ranges[*top].end < before) {
        uint32_t ended = *top;
        *top = ranges[ended].below;
        ranges[ended].below = self->unused;
        self->unused = ended;
    }
}

/* A range that ends no later than the new one can never be the innermost again, so ends rise down a stack. */
TL_INLINE tl_status push(sweep *self, uint32_t *top, uint32_t id, int64_t end) {
    pop_ended(self, top, end);
    uint32_t entry = self->unused;
    if (entry == TL_NONE) {
        entry = (uint32_t)self->ranges.count;
        TL_TRY(TL_PUSH(self->cache->memory, &self->ranges, (open_range){0}));
    } else {
        self->unused = self->ranges.items[entry].below;
    }
    self->ranges.items[entry] = (open_range){end, id, *top};
    *top = entry;
    return TL_OK;
}

TL_INLINE uint32_t innermost(sweep *self, uint32_t *top, int64_t begin, int64_t end) {
    pop_ended(self, top, begin);
    uint32_t entry = *top;
    while (entry != TL_NONE && self->ranges.items[entry].end < end) {
        entry = self->ranges.items[entry].below;
    }
    return entry == TL_NONE ? TL_NONE : self->ranges.items[entry].id;
}

/* Pushes all that begins no later than `until`. */
static tl_status advance(sweep *self, int64_t until) {
    const tl_cache *cache = self->cache;
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    const int64_t *dur = TL_I64S(cache, SLICE, DUR);
    const uint8_t *kind = TL_LABELS(cache, SLICE, KIND);
    const uint32_t *track = TL_U32S(cache, SLICE, TRACK_ID);
    const uint32_t *thread = TL_U32S(cache, TRACK, ITID);
    uint32_t slice = self->next_slice;
    for (uint32_t count = TL_ROWS(cache, SLICE); slice < count && ts[slice] <= until; slice++) {
        if ((kind[slice] == TL_KIND_OPERATOR || kind[slice] == TL_KIND_ANNOTATION) && dur[slice] &&
            thread[track[slice]] != TL_NONE) {
            uint32_t *tops = kind[slice] == TL_KIND_OPERATOR ? self->operators : self->annotations;
            TL_TRY(push(self, &tops[thread[track[slice]]], slice, tl_end_of(ts[slice], dur[slice])));
        }
    }
    self->next_slice = slice;
    const uint32_t *step_slice = TL_U32S(cache, STEP, SLICE_ID);
    for (; self->next_step < TL_ROWS(cache, STEP) && step_slice[self->next_step] < slice; self->next_step++) {
        uint32_t step = step_slice[self->next_step];
        uint32_t ipid = TL_U32S(cache, TRACK, IPID)[track[step]];
        if (ipid != TL_NONE && dur[step]) {
            TL_TRY(push(self, &self->steps[ipid], self->next_step, tl_end_of(ts[step], dur[step])));
        }
    }
    return TL_OK;
}

static tl_status place_launch(sweep *self, uint32_t work) {
    const tl_cache *cache = self->cache;
    uint32_t launch = TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[work];
    uint32_t track = TL_U32S(cache, SLICE, TRACK_ID)[launch];
    uint32_t itid = TL_U32S(cache, TRACK, ITID)[track];
    uint32_t ipid = TL_U32S(cache, TRACK, IPID)[track];
    int64_t begin = TL_I64S(cache, SLICE, TS)[launch];
    int64_t end = tl_end_of(begin, TL_MAX(TL_I64S(cache, SLICE, DUR)[launch], 0));
    TL_TRY(advance(self, begin));
    if (itid != TL_NONE) {
        TL_U32S(cache, GPU_SLICE, OP_ID)[work] = innermost(self, &self->operators[itid], begin, end);
        TL_U32S(cache, GPU_SLICE, ANNOTATION_ID)[work] = innermost(self, &self->annotations[itid], begin, end);
    }
    if (ipid != TL_NONE) { /* a call belongs to the step in which it begins */
        TL_U32S(cache, GPU_SLICE, STEP_ID)[work] = innermost(self, &self->steps[ipid], begin, tl_end_of(begin, 1));
    }
    return TL_OK;
}

tl_status tl_find_launch_contexts(tl_finisher *finisher) {
    const tl_cache *cache = finisher->cache;
    size_t threads = TL_ROWS(cache, THREAD);
    uint32_t *tops = tl_alloc_none(cache->memory, 2 * threads + TL_ROWS(cache, PROCESS));
    if (!tops) {
        return TL_ERROR_MEMORY;
    }
    sweep self = {cache, .unused = TL_NONE, .operators = tops, .annotations = tops + threads,
                  .steps = tops + 2 * threads};
    tl_status status = tl_vector_grow(cache->memory, &self.ranges.items, &self.ranges.capacity, 64, sizeof(open_range));
    for (size_t i = 0; status == TL_OK && i < finisher->launches.count; i++) {
        uint32_t work = finisher->launches.items[i];
        if (!tl_slice_is_final(cache, TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[work])) {
            status = place_launch(&self, work);
        }
    }
    tl_free(tops);
    TL_VECTOR_FREE(&self.ranges);
    return status;
}
