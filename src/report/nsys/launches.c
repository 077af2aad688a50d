#include "report/nsys/launches.h"

#include "base/sort.h"

/* Work on one stream runs in the order of its launches, so a thread that uses one stream needs no sort. */
static tl_status sort_by_call(const tl_sql *sql, tl_launch *items, size_t count) {
    size_t sorted = 1;
    while (sorted < count && items[sorted - 1].call <= items[sorted].call) {
        sorted++;
    }
    if (sorted >= count) {
        return TL_OK;
    }
    uint32_t *calls = tl_alloc(sql->memory, count, 3 * sizeof *calls);
    if (!calls) {
        return TL_ERROR_MEMORY;
    }
    uint32_t *works = calls + count;
    uint32_t *order = works + count;
    for (size_t place = 0; place < count; place++) {
        calls[place] = items[place].call;
        works[place] = items[place].work;
    }
    tl_status status = tl_sort_by_u32(sql->memory, sql->threads, calls, count, order);
    for (size_t place = 0; place < count && status == TL_OK; place++) {
        items[place] = (tl_launch){calls[order[place]], works[order[place]]};
    }
    tl_free(calls);
    return status;
}

/* `threads` has each row's thread, or TL_NONE for one that is left out. */
static tl_status deal(tl_launches *launches, const tl_ranges *ranges, bool with_memory, uint32_t *threads) {
    const tl_cache *cache = ranges->cache;
    const tl_sql *sql = ranges->call->sql;
    for (uint32_t row = 0; row < TL_ROWS(cache, GPU_SLICE); row++) {
        bool counts = tl_nsys_counts_work(cache, ranges->selected, row, with_memory);
        threads[row] = counts ? tl_nsys_launching_thread(cache, row) : TL_NONE;
        if (threads[row] != TL_NONE) {
            launches->ends[threads[row]]++;
        }
    }
    for (uint32_t thread = 0; thread < TL_ROWS(cache, THREAD); thread++) {
        launches->cursors[thread] = (uint32_t)launches->count;
        launches->count += launches->ends[thread];
        launches->ends[thread] = launches->cursors[thread];
    }
    launches->items = tl_alloc(sql->memory, launches->count + 1, sizeof(tl_launch));
    if (!launches->items) {
        return TL_ERROR_MEMORY;
    }
    for (uint32_t row = 0; row < TL_ROWS(cache, GPU_SLICE); row++) {
        if (threads[row] != TL_NONE) {
            launches->items[launches->ends[threads[row]]++] =
                (tl_launch){TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[row], TL_U32S(cache, GPU_SLICE, SLICE_ID)[row]};
        }
    }
    for (uint32_t thread = 0; thread < TL_ROWS(cache, THREAD); thread++) {
        uint32_t first = launches->cursors[thread];
        TL_TRY(sort_by_call(sql, launches->items + first, launches->ends[thread] - first));
    }
    return TL_OK;
}

tl_status tl_launches_find(tl_launches *launches, const tl_ranges *ranges, bool with_memory) {
    const tl_cache *cache = ranges->cache;
    tl_memory *memory = ranges->call->sql->memory;
    *launches = (tl_launches){
        TL_I64S(cache, SLICE, TS),
        TL_I64S(cache, SLICE, DUR),
        .ends = tl_alloc_zero(memory, (size_t)TL_ROWS(cache, THREAD) + 1, sizeof(uint32_t)),
        .cursors = tl_alloc(memory, (size_t)TL_ROWS(cache, THREAD) + 1, sizeof(uint32_t)),
    };
    uint32_t *threads = tl_alloc(memory, (size_t)TL_ROWS(cache, GPU_SLICE) + 1, sizeof *threads);
    tl_status status =
        launches->ends && launches->cursors && threads ? deal(launches, ranges, with_memory, threads) : TL_ERROR_MEMORY;
    tl_free(threads);
    return status;
}

void tl_launches_free(tl_launches *launches) {
    tl_free(launches->items);
    tl_free(launches->ends);
    tl_free(launches->cursors);
}
