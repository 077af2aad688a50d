/* The operator, annotation and step around each launch. A sweep through each period keeps a stack of each per thread or
 * process. Parents would not do: ranges overlap in part, and may lie on other tracks than the call. */
#include "parser/finish/finish.h"

typedef struct open_range {
    int64_t end;
    uint32_t id;
} open_range;

/* A range that ends before a later one can never be the innermost again, so ends fall towards the top. */
typedef TL_VECTOR(open_range) range_stack;

typedef struct sweep {
    tl_cache *cache;
    /* The columns that are read for every launch. */
    const int64_t *ts, *dur;
    const uint32_t *track, *itid, *ipid;
    range_stack *operators; /* per thread, per thread, per process */
    range_stack *annotations;
    range_stack *steps;
    uint32_t next_range; /* the slice of the next operator or annotation, or the number of slices */
    uint32_t next_step;
    int64_t next_begin; /* the earlier of those two's times */
} sweep;

TL_INLINE void pop_ended(range_stack *stack, int64_t before) {
    while (stack->count && stack->items[stack->count - 1].end < before) {
        stack->count--;
    }
}

TL_INLINE tl_status push(const sweep *self, range_stack *stack, uint32_t id, int64_t end) {
    pop_ended(stack, end);
    return TL_PUSH(self->cache->memory, stack, ((open_range){end, id}));
}

TL_INLINE uint32_t innermost(range_stack *stack, int64_t begin, int64_t end) {
    pop_ended(stack, begin);
    size_t around = stack->count;
    if (TL_UNLIKELY(around && stack->items[around - 1].end < end)) {
        for (size_t low = 0; low < around;) {
            size_t middle = (low + around) / 2;
            if (stack->items[middle].end < end) {
                around = middle;
            } else {
                low = middle + 1;
            }
        }
    }
    return around ? stack->items[around - 1].id : TL_NONE;
}

TL_INLINE bool is_range(uint8_t kind) {
    return kind == TL_KIND_OPERATOR || kind == TL_KIND_ANNOTATION;
}

TL_INLINE tl_status push_range(const sweep *self, uint32_t slice, uint8_t kind) {
    uint32_t itid = self->itid[self->track[slice]];
    if (!self->dur[slice] || itid == TL_NONE) {
        return TL_OK;
    }
    range_stack *stacks = kind == TL_KIND_OPERATOR ? self->operators : self->annotations;
    return push(self, &stacks[itid], slice, tl_end_of(self->ts[slice], self->dur[slice]));
}

TL_INLINE tl_status push_ranges(sweep *self, int64_t until) {
    const uint8_t *kind = TL_LABELS(self->cache, SLICE, KIND);
    uint32_t slice = self->next_range;
    for (uint32_t count = TL_ROWS(self->cache, SLICE); slice < count; slice++) {
        if (!is_range(kind[slice])) {
            continue;
        }
        if (self->ts[slice] > until) {
            self->next_begin = self->ts[slice];
            break;
        }
        TL_TRY(push_range(self, slice, kind[slice]));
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

static tl_status place_launches(sweep *self, const uint32_t *launches, size_t count) {
    tl_cache *cache = self->cache;
    const uint32_t *launch_of = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    uint32_t *operator_of = TL_U32S(cache, GPU_SLICE, OP_ID);
    uint32_t *annotation_of = TL_U32S(cache, GPU_SLICE, ANNOTATION_ID);
    uint32_t *step_of = TL_U32S(cache, GPU_SLICE, STEP_ID);
    for (size_t i = 0; i < count; i++) {
        uint32_t work = TL_READ_AHEAD(launches, i);
        uint32_t launch = TL_READ_AHEAD(launch_of, work);
        uint32_t track = TL_READ_AHEAD(self->track, launch);
        int64_t begin = TL_READ_AHEAD(self->ts, launch);
        int64_t end = tl_end_of(begin, TL_MAX(TL_READ_AHEAD(self->dur, launch), 0));
        if (begin >= self->next_begin) {
            self->next_begin = INT64_MAX;
            TL_TRY(push_ranges(self, begin));
            TL_TRY(push_steps(self, begin));
        }
        uint32_t itid = self->itid[track];
        uint32_t ipid = self->ipid[track];
        if (itid != TL_NONE) {
            operator_of[work] = innermost(&self->operators[itid], begin, end);
            annotation_of[work] = innermost(&self->annotations[itid], begin, end);
        }
        if (ipid != TL_NONE) { /* a call belongs to the step in which it begins */
            step_of[work] = innermost(&self->steps[ipid], begin, tl_end_of(begin, 1));
        }
    }
    return TL_OK;
}

static tl_status sweep_period(void *context, size_t task, unsigned worker) {
    (void)worker;
    const tl_finisher *finisher = context;
    const tl_period *period = &finisher->periods.items[task];
    size_t first = tl_first_launch_from(finisher, period->begin);
    size_t end = tl_first_launch_from(finisher, period->end);
    if (first == end) {
        return TL_OK;
    }
    tl_cache *cache = finisher->cache;
    size_t threads = TL_ROWS(cache, THREAD);
    size_t count = 2 * threads + TL_ROWS(cache, PROCESS);
    range_stack *stacks = tl_alloc_zero(cache->memory, count, sizeof *stacks);
    if (!stacks) {
        return TL_ERROR_MEMORY;
    }
    sweep self = {
        .cache = cache,
        .ts = TL_I64S(cache, SLICE, TS),
        .dur = TL_I64S(cache, SLICE, DUR),
        .track = TL_U32S(cache, SLICE, TRACK_ID),
        .itid = TL_U32S(cache, TRACK, ITID),
        .ipid = TL_U32S(cache, TRACK, IPID),
        .operators = stacks,
        .annotations = stacks + threads,
        .steps = stacks + 2 * threads,
        .next_range = period->begin,
        .next_begin = INT64_MIN,
    };
    tl_status status = TL_OK;
    for (size_t i = 0; i < period->open.count && status == TL_OK; i++) {
        uint8_t kind = TL_LABELS(cache, SLICE, KIND)[period->open.items[i]];
        status = is_range(kind) ? push_range(&self, period->open.items[i], kind) : TL_OK;
    }
    status = status == TL_OK ? place_launches(&self, finisher->launches.items + first, end - first) : status;
    for (size_t i = 0; i < count; i++) {
        tl_free(stacks[i].items);
    }
    tl_free(stacks);
    return status;
}

tl_status tl_find_launch_contexts(tl_finisher *finisher) {
    return tl_parallel_for(finisher->threads, finisher->periods.count, sweep_period, finisher);
}
