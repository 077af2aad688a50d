/* Cuts the slices into periods of time that threads can sweep at once. All that a sweep needs from before its period is
 * the slices that are still open: about one stack per thread. */
#include "parser/finish/finish.h"

enum { FEWEST_SLICES = 1 << 12, PERIODS_PER_THREAD = 32, BLOCK = 256 };

TL_INLINE bool is_open_at(const int64_t *ts, const int64_t *dur, uint32_t slice, int64_t time) {
    return (uint64_t)dur[slice] >= (uint64_t)time - (uint64_t)ts[slice] || dur[slice] == TL_NULL_I64;
}

static tl_status find_lasting(void *context, size_t task, unsigned worker) {
    (void)worker;
    const tl_finisher *finisher = context;
    tl_period *period = &finisher->periods.items[task];
    const int64_t *ts = TL_I64S(finisher->cache, SLICE, TS);
    const int64_t *dur = TL_I64S(finisher->cache, SLICE, DUR);
    int64_t next_begins = ts[period->end];
    for (uint32_t first = period->begin, end; first < period->end; first = end) {
        end = first + TL_MIN(period->end - first, (uint32_t)BLOCK);
        uint64_t longest = 0; /* or a little more; NULL sets the sign */
        for (uint32_t slice = first; slice < end; slice++) {
            longest |= (uint64_t)dur[slice];
        }
        bool may_last = longest >> 63 || longest >= (uint64_t)next_begins - (uint64_t)ts[end - 1];
        for (uint32_t slice = first; may_last && slice < end; slice++) {
            TL_TRY(is_open_at(ts, dur, slice, next_begins) ? TL_PUSH(finisher->cache->memory, &period->lasting, slice)
                                                           : TL_OK);
        }
    }
    return TL_OK;
}

static tl_status carry_over(const tl_cache *cache, const tl_u32_vector *slices, tl_period *next) {
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    for (size_t i = 0; i < slices->count; i++) {
        if (is_open_at(ts, TL_I64S(cache, SLICE, DUR), slices->items[i], ts[next->begin])) {
            TL_TRY(TL_PUSH(cache->memory, &next->open, slices->items[i]));
        }
    }
    return TL_OK;
}

/* Has a period take over all later ones. */
static void make_last(tl_finisher *finisher, tl_period *last) {
    TL_VECTOR_FREE(&last->lasting);
    last->end = TL_ROWS(finisher->cache, SLICE);
    for (tl_period *later = last + 1; later < finisher->periods.items + finisher->periods.count; later++) {
        TL_VECTOR_FREE(&later->lasting);
    }
    finisher->periods.count = (size_t)(last - finisher->periods.items) + 1;
}

tl_status tl_cut_periods(tl_finisher *finisher) {
    const tl_cache *cache = finisher->cache;
    uint64_t slices = TL_ROWS(cache, SLICE);
    /* A sweep has some state for each track, thread and process, which must not outweigh its slices. */
    uint64_t state = (uint64_t)TL_ROWS(cache, TRACK) + TL_ROWS(cache, THREAD) + TL_ROWS(cache, PROCESS);
    uint64_t wanted = finisher->threads.count > 1 ? finisher->threads.count * PERIODS_PER_THREAD : 1;
    uint64_t count = TL_MAX(TL_MIN(wanted, slices / (FEWEST_SLICES + state)), 1U);
    for (uint64_t i = 0; i < count; i++) {
        tl_period period = {(uint32_t)(slices * i / count), (uint32_t)(slices * (i + 1) / count)};
        TL_TRY(TL_PUSH(cache->memory, &finisher->periods, period));
    }
    TL_TRY(tl_parallel_for(finisher->threads, count - 1, find_lasting, finisher));
    uint64_t carried = 0;
    for (tl_period *period = finisher->periods.items; period + 1 < finisher->periods.items + count; period++) {
        if (carried > slices) { /* where most slices stay open, further periods would cost more than they share */
            make_last(finisher, period);
            break;
        }
        TL_TRY(carry_over(cache, &period->open, period + 1));
        TL_TRY(carry_over(cache, &period->lasting, period + 1));
        carried += period[1].open.count;
    }
    return TL_OK;
}
