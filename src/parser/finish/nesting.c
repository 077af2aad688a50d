/*
 * Parents and depths. A slice's parent is the latest earlier slice of its track that ends no sooner.
 *
 * What lasts beyond its period has a parent that does too. So those few slices are nested first, among themselves. Then
 * every period is nested at once, each starting from the slices that are open at its beginning.
 */
#include "cache/subset.h"
#include "parser/finish/finish.h"

/* A track's latest slice, and what the next will most likely be a sibling in. */
typedef struct track_state {
    int64_t end;        /* INT64_MIN if it can hold nothing */
    int64_t parent_end; /* INT64_MAX without a parent */
    uint32_t slice;
    uint32_t parent;
    uint32_t depth;
    bool is_flat; /* its slices get their parents from the format */
} track_state;

typedef struct nester {
    const int64_t *ts, *dur;
    const uint32_t *track;
    uint32_t *parent, *depth;
    track_state *tracks;
} nester;

static tl_status begin_nesting(nester *self, tl_cache *cache) {
    *self = (nester){
        TL_I64S(cache, SLICE, TS),       TL_I64S(cache, SLICE, DUR),
        TL_U32S(cache, SLICE, TRACK_ID), TL_U32S(cache, SLICE, PARENT_ID),
        TL_U32S(cache, SLICE, DEPTH),    tl_alloc(cache->memory, TL_ROWS(cache, TRACK), sizeof(track_state)),
    };
    for (uint32_t track = 0; self->tracks && track < TL_ROWS(cache, TRACK); track++) {
        self->tracks[track] = (track_state){
            INT64_MIN, INT64_MAX, TL_NONE, TL_NONE, 0, TL_U32S(cache, TRACK, FLAGS)[track] & TL_TRACK_OWN_NESTING};
    }
    return self->tracks ? TL_OK : TL_ERROR_MEMORY;
}

TL_INLINE int64_t end_as_parent(const nester *self, uint32_t slice) {
    return slice == TL_NONE ? INT64_MAX : self->dur[slice] ? tl_end_of(self->ts[slice], self->dur[slice]) : INT64_MIN;
}

/* For a slice that has been nested already. */
static void make_latest(const nester *self, uint32_t slice) {
    track_state *state = &self->tracks[self->track[slice]];
    uint32_t parent = self->parent[slice];
    *state = (track_state){state->is_flat ? INT64_MIN : end_as_parent(self, slice),
                           end_as_parent(self, parent),
                           slice,
                           parent,
                           self->depth[slice],
                           state->is_flat};
}

TL_INLINE void nest(const nester *self, uint32_t slice) {
    track_state *state = &self->tracks[self->track[slice]];
    int64_t dur = self->dur[slice];
    int64_t reach = tl_end_of(self->ts[slice], dur ? dur : 1);
    if (state->end >= reach) {
        state->parent = state->slice;
        state->parent_end = state->end;
        state->depth++;
    }
    /* A slice that is passed over here is never looked at again: whatever it could still hold, this one holds too. So
     * the climbing takes constant time on average. */
    for (; state->parent_end < reach; state->depth--) {
        state->parent = self->parent[state->parent];
        state->parent_end = end_as_parent(self, state->parent);
    }
    state->slice = slice;
    state->end = dur && !state->is_flat ? reach : INT64_MIN;
    self->parent[slice] = state->parent;
    self->depth[slice] = state->depth;
}

static tl_status nest_lasting(const tl_finisher *finisher) {
    nester self;
    TL_TRY(begin_nesting(&self, finisher->cache));
    for (size_t period = 0; period < finisher->periods.count; period++) {
        const tl_u32_vector *lasting = &finisher->periods.items[period].lasting;
        for (size_t i = 0; i < lasting->count; i++) {
            nest(&self, lasting->items[i]);
        }
    }
    tl_free(self.tracks);
    return TL_OK;
}

static tl_status nest_period(void *context, size_t task, unsigned worker) {
    (void)worker;
    const tl_finisher *finisher = context;
    const tl_period *period = &finisher->periods.items[task];
    nester self;
    TL_TRY(begin_nesting(&self, finisher->cache));
    for (size_t i = 0; i < period->open.count; i++) {
        make_latest(&self, period->open.items[i]);
    }
    uint32_t slice = period->begin;
    for (size_t i = 0; i <= period->lasting.count; i++, slice++) {
        for (uint32_t end = i < period->lasting.count ? period->lasting.items[i] : period->end; slice < end; slice++) {
            nest(&self, slice);
        }
        if (slice < period->end) {
            make_latest(&self, slice);
        }
    }
    tl_free(self.tracks);
    return TL_OK;
}

/* A slice is given one parent at most. */
static tl_status take_given_parents(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const tl_finisher *finisher = context;
    tl_cache *cache = finisher->cache;
    const uint32_t *pairs = finisher->draft->links.parents.items;
    const uint32_t *track = TL_U32S(cache, SLICE, TRACK_ID);
    for (size_t i = 2 * begin; i < 2 * end; i += 2) {
        uint32_t slice = pairs[i];
        if (TL_U32S(cache, TRACK, FLAGS)[track[slice]] & TL_TRACK_OWN_NESTING) {
            TL_U32S(cache, SLICE, PARENT_ID)[slice] = pairs[i + 1] < slice ? pairs[i + 1] : TL_NONE;
        }
    }
    return TL_OK;
}

tl_status tl_nest_slices(tl_finisher *finisher) {
    tl_table *slices = &finisher->cache->tables[TL_TABLE_SLICE];
    TL_TRY(tl_table_add_column(slices, TL_SLICE_PARENT_ID, finisher->spare_column));
    finisher->spare_column = NULL;
    TL_TRY(tl_table_add_column(slices, TL_SLICE_DEPTH, finisher->slice_order));
    finisher->slice_order = NULL;
    tl_prefault_block(finisher->threads, slices->cells[TL_SLICE_PARENT_ID], slices->rows * sizeof(uint32_t));
    tl_prefault_block(finisher->threads, slices->cells[TL_SLICE_DEPTH], slices->rows * sizeof(uint32_t));
    TL_TRY(nest_lasting(finisher));
    TL_TRY(tl_parallel_for(finisher->threads, finisher->periods.count, nest_period, finisher));
    if (finisher->draft->links.parents.count) {
        enum { GRAIN = 1 << 15 };
        tl_parallel_ranges(finisher->threads, finisher->draft->links.parents.count / 2, GRAIN, take_given_parents,
                           finisher);
        tl_derive_depths(finisher->cache);
    }
    return TL_OK;
}
