/* Finds the slice that each end of an arrow holds on to, and joins the ends of a chain. */
#include "base/sort.h"
#include "cache/keys.h"
#include "parser/finish/finish.h"

static void bind_to(tl_flow_point *point, uint32_t slice) {
    point->binding = TL_BIND_SLICE;
    point->slice = slice;
}

/* Each thread takes a share of the points, in order of time. */
typedef struct binding {
    const tl_cache *cache;
    tl_flow_point *points;
    const uint32_t *order;
} binding;

/* The first slice that begins no sooner than the point at that place of the order. */
static uint32_t first_slice_from(const binding *self, size_t place) {
    tl_column ts = tl_column_of(self->cache, TL_TABLE_SLICE, TL_SLICE_TS);
    return tl_column_lower_bound(&ts, self->points[self->order[place]].ts, 0);
}

/* A track whose slice is still to be looked for. */
#define UNSEEN (TL_NONE - 1)

/* The sweep starts at its first point, and goes back from there only as far as a track needs it to. */
static void bind_enclosing(const binding *self, size_t begin, size_t end, uint32_t *latest) {
    const tl_cache *cache = self->cache;
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    const int64_t *dur = TL_I64S(cache, SLICE, DUR);
    const uint32_t *track = TL_U32S(cache, SLICE, TRACK_ID);
    uint32_t count = TL_ROWS(cache, SLICE);
    uint32_t slice = first_slice_from(self, begin);
    uint32_t back = slice;
    for (size_t i = begin; i < end; i++) {
        tl_flow_point *point = &TL_READ_AHEAD(self->points, self->order[i]);
        if (point->binding != TL_BIND_ENCLOSING) {
            continue;
        }
        for (int64_t until = point->ts; slice < count && TL_READ_AHEAD(ts, slice) <= until; slice++) {
            latest[TL_READ_AHEAD(track, slice)] = slice;
        }
        uint32_t *around = &latest[point->track];
        for (; *around == UNSEEN && back; back--) {
            latest[track[back - 1]] = latest[track[back - 1]] == UNSEEN ? back - 1 : latest[track[back - 1]];
        }
        while (*around < UNSEEN && tl_end_of(ts[*around], TL_READ_AHEAD(dur, *around)) < point->ts) {
            *around = TL_U32S(cache, SLICE, PARENT_ID)[*around];
        }
        bind_to(point, *around == UNSEEN ? TL_NONE : *around);
    }
}

/* The same from its last point. */
static void bind_next(const binding *self, size_t begin, size_t end, uint32_t *earliest) {
    const tl_cache *cache = self->cache;
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    const uint32_t *track = TL_U32S(cache, SLICE, TRACK_ID);
    uint32_t slice = first_slice_from(self, end - 1);
    uint32_t ahead = slice;
    for (size_t i = end; i-- > begin;) {
        tl_flow_point *point = &self->points[self->order[i]];
        if (point->binding != TL_BIND_NEXT) {
            continue;
        }
        for (; slice > 0 && ts[slice - 1] >= point->ts; slice--) {
            earliest[track[slice - 1]] = slice - 1;
        }
        const uint32_t *next = &earliest[point->track];
        for (; *next == UNSEEN && ahead < TL_ROWS(cache, SLICE); ahead++) {
            earliest[track[ahead]] = TL_MIN(earliest[track[ahead]], ahead);
        }
        bind_to(point, *next == UNSEEN ? TL_NONE : *next);
    }
}

static tl_status bind_share(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const binding *self = context;
    uint32_t tracks = TL_ROWS(self->cache, TRACK);
    uint32_t *nearest = tl_alloc(self->cache->memory, tracks, 2 * sizeof *nearest);
    if (!nearest) {
        return TL_ERROR_MEMORY;
    }
    for (size_t i = 0; i < 2 * (size_t)tracks; i++) {
        nearest[i] = UNSEEN;
    }
    bind_enclosing(self, begin, end, nearest);
    bind_next(self, begin, end, nearest + tracks);
    tl_free(nearest);
    return TL_OK;
}

/* A share may have to look at every slice, so there are no more of them than threads. */
static tl_status bind_points(const tl_finisher *finisher, const uint32_t *order) {
    enum { FEWEST_POINTS = 256 };
    const tl_pending_links *links = &finisher->draft->links;
    size_t share = TL_MAX(links->points.count / finisher->threads.count + 1, (size_t)FEWEST_POINTS);
    return tl_parallel_ranges(finisher->threads, links->points.count, share, bind_share,
                              &(binding){finisher->cache, links->points.items, order});
}

/* Per chain, how many starts and ends it has, up to two. */
typedef struct chain_ends {
    uint8_t starts;
    uint8_t ends;
} chain_ends;

/* An id that was used once begins at its start, whenever that is stamped: the clocks of its two ends may differ. */
static bool is_used_once(chain_ends chain) {
    return chain.starts == 1 && chain.ends <= 1;
}

static void begin_chains(const tl_pending_links *links, chain_ends *chains, uint32_t *last) {
    const tl_flow_point *end = links->points.items + links->points.count;
    for (const tl_flow_point *point = links->points.items; point < end; point++) {
        chain_ends *chain = &chains[point->chain];
        chain->starts += point->role == TL_FLOW_START && chain->starts < 2;
        chain->ends += point->role == TL_FLOW_END && chain->ends < 2;
    }
    for (const tl_flow_point *point = links->points.items; point < end; point++) {
        if (point->role == TL_FLOW_START && is_used_once(chains[point->chain])) {
            last[point->chain] = point->slice;
        }
    }
}

/* `chains` is all zero, and `last` is TL_NONE per chain. */
static tl_status join_points(tl_finisher *finisher, const uint32_t *order, chain_ends *chains, uint32_t *last) {
    begin_chains(&finisher->draft->links, chains, last);
    for (size_t i = 0; i < finisher->draft->links.points.count; i++) {
        const tl_flow_point *point = &TL_READ_AHEAD(finisher->draft->links.points.items, order[i]);
        if (point->role == TL_FLOW_START && is_used_once(chains[point->chain])) {
            continue;
        }
        uint32_t *from = &last[point->chain];
        if (point->role != TL_FLOW_START && *from != TL_NONE && point->slice != TL_NONE && *from != point->slice) {
            TL_TRY(tl_add_flow(finisher->cache, *from, point->slice));
        }
        if (point->role != TL_FLOW_STEP || point->slice != TL_NONE) {
            *from = point->role == TL_FLOW_END ? TL_NONE : point->slice;
        }
    }
    return TL_OK;
}

static size_t count_without_slice(const tl_pending_links *links) {
    size_t count = 0;
    for (const tl_flow_point *point = links->points.items; point < links->points.items + links->points.count; point++) {
        count += point->binding == TL_BIND_SLICE && point->slice == TL_NONE;
    }
    return count;
}

tl_status tl_bind_flow_points(tl_finisher *finisher) {
    tl_cache *cache = finisher->cache;
    const tl_pending_links *links = &finisher->draft->links;
    size_t count = links->points.count;
    if (!count) {
        return TL_OK;
    }
    size_t given_none = count_without_slice(links);
    int64_t *times = tl_alloc(cache->memory, count, sizeof *times);
    uint32_t *order = tl_alloc(cache->memory, count, sizeof *order);
    uint32_t *last = tl_alloc_none(cache->memory, links->chain_count);
    chain_ends *chains = tl_alloc_zero(cache->memory, links->chain_count, sizeof *chains);
    tl_status status = times && order && last && chains ? TL_OK : TL_ERROR_MEMORY;
    if (status == TL_OK) {
        for (size_t i = 0; i < count; i++) {
            times[i] = links->points.items[i].ts;
        }
        status = tl_sort_by_i64(cache->memory, finisher->threads, times, count, order);
    }
    status = status == TL_OK ? bind_points(finisher, order) : status;
    status = status == TL_OK ? join_points(finisher, order, chains, last) : status;
    tl_free(times);
    tl_free(order);
    tl_free(last);
    tl_free(chains);
    TL_TRY(status);
    return tl_add_issue(cache, 0, TL_SEVERITY_INFO, "unbound_flow", count_without_slice(links) - given_none,
                        "an end of an arrow has no slice to hold on to");
}
