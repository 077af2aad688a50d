/*
 * In each process, the candidates are the annotations that repeat and lie in no other that does. Each pattern weighs
 * the launches that its candidates hold, or their time if the process launches nothing. It is the step if it has nine
 * tenths of all candidates' weight, and half of the launches, or of the time from its first to its last. So `forward`
 * and `backward` side by side give no steps: neither is a whole turn of the loop.
 */
#include "parser/finish/repetition.h"

/* Shares are taken from about this many launches, so that a large trace loads no slower. */
enum { SAMPLED_LAUNCHES = 1 << 14 };

enum { GRAIN = 1 << 14 };

/* Of an annotation's slice. Those lie far apart, so they are fetched once, and on all threads. */
typedef struct range {
    int64_t ts;
    int64_t dur;
    uint32_t process;
} range;

/* Likewise, of a sampled launch. */
typedef struct launch {
    int64_t ts;
    uint32_t slice;
    uint32_t process;
} launch;

typedef struct pattern {
    uint32_t process;
    uint32_t count; /* without those inside another of its own */
    uint32_t candidates;
    int64_t start;
    int64_t end;
    double weight;
    bool is_step;
} pattern;

typedef struct process {
    double launches;
    double weight;
    uint32_t open; /* the pattern of the last candidate, plus one ... */
    int64_t end;   /* ... which ends then */
} process;

typedef struct finder {
    const tl_finisher *finisher;
    const tl_cache *cache;
    uint32_t *patterns; /* per annotation: first its pattern's number, then its place in `list` plus one */
    range *ranges;
    TL_VECTOR(pattern) list;
    tl_map places;
    process *processes;
    size_t stride; /* from one sampled launch to the next */
    launch *launches;
    size_t launch_count;
    size_t next_launch;
} finder;

static uint32_t process_of(const tl_cache *cache, uint32_t slice) {
    return TL_MIN(TL_U32S(cache, TRACK, IPID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]], TL_ROWS(cache, PROCESS));
}

static tl_status fetch_launches(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const finder *self = context;
    const tl_cache *cache = self->cache;
    for (size_t i = begin; i < end; i++) {
        uint32_t slice = TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[self->finisher->launches.items[i * self->stride]];
        self->launches[i] = (launch){TL_I64S(cache, SLICE, TS)[slice], slice, process_of(cache, slice)};
    }
    return TL_OK;
}

static tl_status fetch_ranges(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const finder *self = context;
    const tl_cache *cache = self->cache;
    for (size_t row = begin; row < end; row++) {
        uint32_t slice = TL_U32S(cache, ANNOTATION, SLICE_ID)[row];
        self->ranges[row] =
            (range){TL_I64S(cache, SLICE, TS)[slice], TL_I64S(cache, SLICE, DUR)[slice], process_of(cache, slice)};
    }
    return TL_OK;
}

static tl_status count_patterns(finder *self) {
    const tl_cache *cache = self->cache;
    for (uint32_t row = 0; row < TL_ROWS(cache, ANNOTATION); row++) {
        range one = self->ranges[row];
        if (!self->patterns[row] || one.dur <= 0) {
            self->patterns[row] = 0;
            continue;
        }
        uint32_t place = tl_map_get(&self->places, one.process, self->patterns[row]);
        if (TL_UNLIKELY(place == TL_NONE)) {
            place = (uint32_t)self->list.count;
            TL_TRY(TL_PUSH(cache->memory, &self->list, ((pattern){one.process, .end = INT64_MIN})));
            TL_TRY(tl_map_put(cache->memory, &self->places, one.process, self->patterns[row], place));
        }
        pattern *own = &self->list.items[place];
        own->start = own->count ? own->start : one.ts;
        own->count += one.ts >= own->end;
        own->end = TL_MAX(own->end, tl_end_of(one.ts, one.dur));
        self->patterns[row] = place + 1;
    }
    return TL_OK;
}

static void add_weight(finder *self, process *owner, double weight) {
    self->list.items[owner->open - 1].weight += weight;
    owner->weight += weight;
}

static void weigh_launches_before(finder *self, uint32_t slice) {
    for (; self->next_launch < self->launch_count && self->launches[self->next_launch].slice < slice;
         self->next_launch++) {
        launch next = self->launches[self->next_launch];
        process *owner = &self->processes[next.process];
        if (owner->open && next.ts < owner->end) {
            add_weight(self, owner, 1);
        }
    }
}

static void weigh_candidates(finder *self) {
    const tl_cache *cache = self->cache;
    for (size_t i = 0; i < self->launch_count; i++) {
        self->processes[self->launches[i].process].launches++;
    }
    for (uint32_t row = 0; row < TL_ROWS(cache, ANNOTATION); row++) {
        pattern *own = self->patterns[row] ? &self->list.items[self->patterns[row] - 1] : NULL;
        range one = self->ranges[row];
        process *owner = own && own->count > 1 ? &self->processes[own->process] : NULL;
        if (!owner || (owner->open && one.ts < owner->end)) {
            self->patterns[row] = 0;
            continue;
        }
        weigh_launches_before(self, TL_U32S(cache, ANNOTATION, SLICE_ID)[row]);
        owner->open = self->patterns[row];
        owner->end = tl_end_of(one.ts, one.dur);
        own->candidates++;
        add_weight(self, owner, owner->launches ? 0 : (double)one.dur);
    }
    weigh_launches_before(self, TL_NONE);
}

/* Beside processes that use a GPU, one that does not has no steps: it is a loader or a front end. */
static bool is_step(const finder *self, const pattern *own) {
    const process *owner = &self->processes[own->process];
    double whole = owner->launches ? owner->launches : (double)own->end - (double)own->start;
    return own->candidates > 1 && 10 * own->weight >= 9 * owner->weight && 2 * own->weight >= whole &&
           (owner->launches || !self->finisher->launches.count);
}

static tl_status find(finder *self) {
    tl_threads threads = self->finisher->threads;
    uint32_t count = TL_ROWS(self->cache, ANNOTATION);
    TL_TRY(tl_parallel_ranges(threads, count, GRAIN, fetch_ranges, self));
    TL_TRY(count_patterns(self));
    if (!self->list.count) {
        return TL_OK;
    }
    TL_TRY(tl_parallel_ranges(threads, self->launch_count, GRAIN / 8, fetch_launches, self));
    weigh_candidates(self);
    for (pattern *own = self->list.items; own < self->list.items + self->list.count; own++) {
        own->is_step = is_step(self, own);
    }
    for (uint32_t *own = self->patterns; own < self->patterns + count; own++) {
        *own = *own && self->list.items[*own - 1].is_step ? TL_NONE : 0;
    }
    return TL_OK;
}

tl_status tl_find_repetition(const tl_finisher *finisher, uint32_t *patterns) {
    const tl_cache *cache = finisher->cache;
    finder self = {finisher, cache, patterns, .stride = finisher->launches.count / SAMPLED_LAUNCHES | 1};
    self.processes = tl_alloc_zero(cache->memory, (size_t)TL_ROWS(cache, PROCESS) + 1, sizeof *self.processes);
    self.ranges = tl_alloc(cache->memory, TL_ROWS(cache, ANNOTATION), sizeof *self.ranges);
    self.launch_count = (finisher->launches.count + self.stride - 1) / self.stride;
    self.launches = tl_alloc(cache->memory, self.launch_count, sizeof *self.launches);
    tl_status status = self.processes && self.ranges && self.launches ? find(&self) : TL_ERROR_MEMORY;
    tl_free(self.ranges);
    tl_free(self.launches);
    tl_free(self.processes);
    TL_VECTOR_FREE(&self.list);
    tl_map_free(&self.places);
    return status;
}
