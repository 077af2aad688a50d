/* The selected GPU work, by the thread that launched it and then in the order of the launching calls. */
#ifndef TL_REPORT_NSYS_LAUNCHES_H
#define TL_REPORT_NSYS_LAUNCHES_H

#include "report/nsys/ranges.h"

typedef struct tl_launch {
    uint32_t call; /* slices, both */
    uint32_t work;
} tl_launch;

typedef struct tl_launches {
    const int64_t *ts; /* of slices */
    const int64_t *dur;
    tl_launch *items;
    size_t count;
    uint32_t *first; /* a thread's launches are [first[itid], first[itid + 1]) */
} tl_launches;

/* Kernels and, with `with_memory`, copies and memsets; and beside them the ranges that they can lie in. Both start as
 * all zero, and are to be freed whatever the outcome. */
tl_status tl_launches_find(tl_launches *launches, tl_ranges *ranges, tl_call *call, bool with_memory);
void tl_launches_free(tl_launches *launches);

/* Where the latest searches ended, for one worker that asks about ranges in order of time. All zero is a new one. */
typedef struct tl_launch_hints {
    uint32_t itid[256];
    uint32_t place[256];
} tl_launch_hints;

/* The first launch of the range's thread that does not begin before it. */
size_t tl_launches_first_in(const tl_launches *launches, tl_launch_hints *hints, const tl_range *range);

/* Whether `place`, which is not before tl_launches_first_in, begins within the range. It may still end after it. */
TL_INLINE bool tl_launch_begins_in(const tl_launches *launches, size_t place, const tl_range *range) {
    return place < launches->first[range->itid + 1] && launches->ts[launches->items[place].call] <= range->end;
}

TL_INLINE int64_t tl_launch_call_end(const tl_launches *launches, size_t place) {
    uint32_t call = launches->items[place].call;
    return tl_end_of(TL_READ_AHEAD(launches->ts, call), TL_READ_AHEAD(launches->dur, call));
}

/* Whether a row of gpu_slice is work that these reports count. */
TL_INLINE bool tl_nsys_counts_work(const tl_cache *cache, const tl_selected *selected, uint32_t row, bool with_memory) {
    uint8_t kind = TL_LABELS(cache, GPU_SLICE, KIND)[row];
    uint32_t slice = TL_U32S(cache, GPU_SLICE, SLICE_ID)[row];
    return (kind == TL_WORK_KERNEL || (with_memory && (kind == TL_WORK_MEMCPY || kind == TL_WORK_MEMSET))) &&
           tl_slice_is_selected(selected, slice) && TL_READ_AHEAD(TL_I64S(cache, SLICE, DUR), slice) != TL_NULL_I64;
}

/* The thread that launched it, or TL_NONE. */
TL_INLINE uint32_t tl_nsys_launching_thread(const tl_cache *cache, uint32_t row) {
    uint32_t call = TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[row];
    return call == TL_NONE ? TL_NONE : tl_nsys_thread_of(cache, call);
}

#endif
