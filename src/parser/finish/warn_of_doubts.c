/* Warns of GPU events that cannot be what happened (cache/doubts.h). The search for them runs on one thread, so all
 * threads first look for any sign of one, and most traces end there. The plain way always searches. */
#include <stdatomic.h>

#include "cache/doubts.h"
#include "parser/finish/finish.h"

enum { GRAIN = 1 << 15 };

typedef struct screen {
    const tl_finisher *finisher;
    size_t work_grain; /* at least the number of tracks, since each range has a cell per track */
    atomic_bool has_sign;
} screen;

/* A sign is a launching call without work. */
static tl_status screen_calls(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    screen *self = context;
    const tl_cache *cache = self->finisher->cache;
    const uint32_t *slices = TL_U32S(cache, API_CALL, SLICE_ID);
    const uint32_t *launch_of = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    const tl_u32_vector launches = self->finisher->launches;
    tl_role_memo memo = {0};
    size_t next = tl_first_launch_from(self->finisher, slices[begin]);
    for (size_t call = begin; call < end; call++) {
        while (next < launches.count && launch_of[launches.items[next]] < slices[call]) {
            next++;
        }
        bool has_work = next < launches.count && launch_of[launches.items[next]] == slices[call];
        if (!has_work && tl_role_of_call(cache, &memo, slices[call]) == TL_ROLE_LAUNCH) {
            self->has_sign = true;
            break;
        }
    }
    return TL_OK;
}

/* A sign is work before its launch, or work that ends before earlier work of its track does. A range is followed until
 * its work has ended; work that lasts through a whole further range counts as a sign. */
static bool work_has_sign(const screen *self, size_t begin, size_t end, int64_t *track_ends) {
    const tl_cache *cache = self->finisher->cache;
    const uint32_t *slices = TL_U32S(cache, GPU_SLICE, SLICE_ID);
    const uint32_t *launches = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    const uint32_t *tracks = TL_U32S(cache, SLICE, TRACK_ID);
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    const int64_t *dur = TL_I64S(cache, SLICE, DUR);
    int64_t last_end = INT64_MIN;
    for (size_t work = begin; work < TL_ROWS(cache, GPU_SLICE) && (work < end || ts[slices[work]] < last_end); work++) {
        uint32_t slice = TL_READ_AHEAD(slices, work);
        int64_t own_end = tl_end_of(TL_READ_AHEAD(ts, slice), TL_MAX(TL_READ_AHEAD(dur, slice), 0));
        if (own_end < track_ends[TL_READ_AHEAD(tracks, slice)] || work >= end + self->work_grain ||
            (TL_READ_AHEAD(launches, work) != TL_NONE && launches[work] > slice)) {
            return true;
        }
        track_ends[tracks[slice]] = own_end;
        last_end = work < end ? TL_MAX(last_end, own_end) : last_end;
    }
    return false;
}

static tl_status screen_work(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    screen *self = context;
    const tl_cache *cache = self->finisher->cache;
    int64_t *track_ends = tl_alloc(cache->memory, TL_ROWS(cache, TRACK), sizeof *track_ends);
    if (!track_ends) {
        return TL_ERROR_MEMORY;
    }
    for (uint32_t track = 0; track < TL_ROWS(cache, TRACK); track++) {
        track_ends[track] = INT64_MIN;
    }
    if (work_has_sign(self, begin, end, track_ends)) {
        self->has_sign = true;
    }
    tl_free(track_ends);
    return TL_OK;
}

static tl_status add_warnings(tl_cache *cache, const tl_doubts *doubts) {
    uint64_t early = 0;
    uint64_t overlong = 0;
    uint64_t most_early = 0;
    tl_string first_overlong = TL_NO_STRING;
    for (uint32_t work = 0; work < TL_ROWS(cache, GPU_SLICE); work++) {
        uint32_t slice = TL_U32S(cache, GPU_SLICE, SLICE_ID)[work];
        if (doubts->of_work[work] & TL_DOUBT_EARLY) {
            const int64_t *ts = TL_I64S(cache, SLICE, TS);
            uint64_t lead = (uint64_t)ts[TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[work]] - (uint64_t)ts[slice];
            most_early = TL_MAX(most_early, lead);
            early++;
        }
        if ((doubts->of_work[work] & TL_DOUBT_OVERLONG) && !overlong++) {
            first_overlong = TL_U32S(cache, SLICE, NAME)[slice];
        }
    }
    TL_TRY(tl_add_issue(cache, 0, TL_SEVERITY_WARNING, TL_ISSUE_MISSING_WORK, doubts->lost_count,
                        "a launch has no kernel: the profiler lost GPU records, so the GPU seems more idle than it "
                        "was; record fewer steps"));
    TL_TRY(tl_add_issue(cache, 0, TL_SEVERITY_WARNING, TL_ISSUE_EARLY_WORK, early,
                        "GPU work starts before its launch, by up to %s ns: the GPU's clock and the host's disagree",
                        TL_GROUPED(most_early)));
    return tl_add_issue(cache, 0, TL_SEVERITY_WARNING, TL_ISSUE_OVERLONG_KERNEL, overlong,
                        "a kernel covers several later ones of its stream, so its duration is wrong; the first is %s",
                        tl_cache_text(cache, first_overlong).data);
}

tl_status tl_screen_for_doubts(tl_finisher *finisher) {
    const tl_cache *cache = finisher->cache;
    screen self = {finisher, TL_MAX((size_t)GRAIN, (size_t)TL_ROWS(cache, TRACK)), finisher->options->open->plain};
    if (TL_ROWS(cache, GPU_SLICE) && !self.has_sign) {
        TL_TRY(tl_parallel_ranges(finisher->threads, TL_ROWS(cache, API_CALL), GRAIN, screen_calls, &self));
        TL_TRY(tl_parallel_ranges(finisher->threads, TL_ROWS(cache, GPU_SLICE), self.work_grain, screen_work, &self));
    }
    finisher->has_sign_of_doubt = self.has_sign;
    return TL_OK;
}

tl_status tl_warn_of_doubts(tl_finisher *finisher) {
    tl_cache *cache = finisher->cache;
    if (!TL_ROWS(cache, GPU_SLICE) || !finisher->has_sign_of_doubt) {
        return TL_OK;
    }
    tl_doubts doubts;
    tl_status status = tl_find_doubts(cache, cache->memory, &doubts);
    status = status == TL_OK ? add_warnings(cache, &doubts) : status;
    tl_doubts_free(&doubts);
    return status;
}
