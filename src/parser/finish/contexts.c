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
    /* The columns that are read for every launch. */
    const int64_t *ts, *dur;
    const uint32_t *track, *itid, *ipid;
    TL_VECTOR(open_range) ranges; /* all stacks' entries */
    uint32_t unused;              /* a list of entries to use again */
    uint32_t *operators;          /* the top of each stack: per thread, per thread, per process */
    uint32_t *annotations;
    uint32_t *steps;
    uint32_t next_range; /* the slice of the next operator or annotation, or the number of slices */
    uint32_t next_step;
    int64_t next_begin; /* the earlier of those two's times */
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

TL_INLINE tl_status push_ranges(sweep *self, int64_t until) {
    const uint8_t *kind = TL_LABELS(self->cache, SLICE, KIND);
    uint32_t slice = self->next_range;
    for (uint32_t count = TL_ROWS(self->cache, SLICE); slice < count; slice++) {
        if (kind[slice] != TL_KIND_OPERATOR && kind[slice] != TL_KIND_ANNOTATION) {
            continue;
        }
        if (self->ts[slice] > until) {
            self->next_begin = self->ts[slice];
            break;
        }
        uint32_t itid = self->itid[self->track[slice]];
        if (self->dur[slice] && itid != TL_NONE) {
            uint32_t *tops = kind[slice] == TL_KIND_OPERATOR ? self->operators : self->annotations;
            TL_TRY(push(self, &tops[itid], slice, tl_end_of(self->ts[slice], self->dur[slice])));
        }
    }
    self->next_range = slice;
    return TL_OK;
}

TL_INLINE tl_status push_steps(sweep *self, int64_t until) {
    for (; self->next_step < TL_ROWS(self->cache, STEP); self->next_step++) {
        uint32_t slice = TL_U32S(self->cache, STEP, SLICE_ID)[self->next_step];
        if (self->ts[slice] > until) {
            self->next_begin = TL_MIN(self->next_begin, self->ts[slice]);
            break;
        }
        uint32_t ipid = self->ipid[self->track[slice]];
        if (ipid != TL_NONE && self->dur[slice]) {
            TL_TRY(push(self, &self->steps[ipid], self->next_step, tl_end_of(self->ts[slice], self->dur[slice])));
        }
    }
    return TL_OK;
}

static tl_status place_launches(sweep *self, const tl_u32_vector *launches) {
    const tl_cache *cache = self->cache;
    const uint32_t *launch_of = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    const uint32_t *flags = TL_U32S(cache, TRACK, FLAGS);
    uint32_t *operator_of = TL_U32S(cache, GPU_SLICE, OP_ID);
    uint32_t *annotation_of = TL_U32S(cache, GPU_SLICE, ANNOTATION_ID);
    uint32_t *step_of = TL_U32S(cache, GPU_SLICE, STEP_ID);
    for (size_t i = 0; i < launches->count; i++) {
        uint32_t work = launches->items[i];
        uint32_t launch = launch_of[work];
        uint32_t track = self->track[launch];
        if (flags[track] & TL_TRACK_IS_FINAL) {
            continue;
        }
        int64_t begin = self->ts[launch];
        int64_t end = tl_end_of(begin, TL_MAX(self->dur[launch], 0));
        if (begin >= self->next_begin) {
            self->next_begin = INT64_MAX;
            TL_TRY(push_ranges(self, begin));
            TL_TRY(push_steps(self, begin));
        }
        uint32_t itid = self->itid[track];
        uint32_t ipid = self->ipid[track];
        if (itid != TL_NONE) {
            operator_of[work] = innermost(self, &self->operators[itid], begin, end);
            annotation_of[work] = innermost(self, &self->annotations[itid], begin, end);
        }
        if (ipid != TL_NONE) { /* a call belongs to the step in which it begins */
            step_of[work] = innermost(self, &self->steps[ipid], begin, tl_end_of(begin, 1));
        }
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
    sweep self = {
        .cache = cache,
        .ts = TL_I64S(cache, SLICE, TS),
        .dur = TL_I64S(cache, SLICE, DUR),
        .track = TL_U32S(cache, SLICE, TRACK_ID),
        .itid = TL_U32S(cache, TRACK, ITID),
        .ipid = TL_U32S(cache, TRACK, IPID),
        .unused = TL_NONE,
        .operators = tops,
        .annotations = tops + threads,
        .steps = tops + 2 * threads,
        .next_begin = INT64_MIN,
    };
    tl_status status = tl_vector_grow(cache->memory, &self.ranges.items, &self.ranges.capacity, 64, sizeof(open_range));
    if (status == TL_OK) {
        status = place_launches(&self, &finisher->launches);
    }
    tl_free(tops);
    TL_VECTOR_FREE(&self.ranges);
    return status;
}
