#include "report/nsys/launches.h"

#include "base/parallel.h"
#include "base/sort.h"

enum { ROWS_PER_TASK = 1 << 16 };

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

typedef struct finder {
    tl_call *call;
    tl_ranges *ranges;
    bool with_memory;
    uint32_t *threads; /* per row of gpu_slice; the number of threads for one that is left out */
} finder;

/* Task 0 finds the ranges; each of the others, the threads of some rows. */
static tl_status find_part(void *context, size_t task, unsigned worker) {
    (void)worker;
    const finder *self = context;
    if (task == 0) {
        return tl_ranges_find(self->ranges, self->call, TL_RANGES_OF_ONE_THREAD);
    }
    const tl_cache *cache = self->call->sql->cache;
    const tl_selected *selected = tl_sql_selected(self->call->sql);
    uint32_t *restrict threads = self->threads;
    uint32_t none = TL_ROWS(cache, THREAD);
    size_t end = TL_MIN(task * ROWS_PER_TASK, TL_ROWS(cache, GPU_SLICE));
    for (uint32_t row = (uint32_t)(task - 1) * ROWS_PER_TASK; row < end; row++) {
        bool counts = tl_nsys_counts_work(cache, selected, row, self->with_memory);
        threads[row] = counts ? TL_MIN(tl_nsys_launching_thread(cache, row), none) : none;
    }
    return tl_sql_check(self->call->sql);
}

/* A thread's launches come in long runs. */
static uint32_t run_end(const uint32_t *threads, uint32_t row, uint32_t rows) {
    uint32_t thread = threads[row];
    while (row < rows && threads[row] == thread) {
        row++;
    }
    return row;
}

/* `first` has two places to spare, so that it can hold the counts and then the places to fill, each one further on. */
static tl_status deal(tl_launches *launches, const tl_sql *sql, const uint32_t *threads) {
    uint32_t rows = TL_ROWS(sql->cache, GPU_SLICE);
    uint32_t thread_count = TL_ROWS(sql->cache, THREAD);
    uint32_t *first = launches->first;
    for (uint32_t row = 0, end; row < rows; row = end) {
        end = run_end(threads, row, rows);
        first[threads[row] + 2] += end - row;
    }
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        first[thread + 2] += first[thread + 1];
    }
    launches->count = first[thread_count + 1];
    launches->items = tl_alloc(sql->memory, launches->count, sizeof(tl_launch));
    if (!launches->items) {
        return TL_ERROR_MEMORY;
    }
    tl_prefault_block(sql->threads, launches->items, launches->count * sizeof(tl_launch));
    const uint32_t *calls = TL_U32S(sql->cache, GPU_SLICE, LAUNCH_ID);
    const uint32_t *works = TL_U32S(sql->cache, GPU_SLICE, SLICE_ID);
    for (uint32_t row = 0, end; row < rows; row = end) {
        end = run_end(threads, row, rows);
        if (threads[row] < thread_count) {
            tl_launch *restrict items = launches->items + first[threads[row] + 1];
            first[threads[row] + 1] += end - row;
            for (size_t i = 0; i < end - row; i++) {
                items[i] = (tl_launch){calls[row + i], works[row + i]};
            }
        }
    }
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        TL_TRY(sort_by_call(sql, launches->items + first[thread], first[thread + 1] - first[thread]));
    }
    return TL_OK;
}

tl_status tl_launches_find(tl_launches *launches, tl_ranges *ranges, tl_call *call, bool with_memory) {
    const tl_sql *sql = call->sql;
    size_t rows = TL_ROWS(sql->cache, GPU_SLICE);
    *launches = (tl_launches){
        TL_I64S(sql->cache, SLICE, TS),
        TL_I64S(sql->cache, SLICE, DUR),
        .first = tl_alloc_zero(sql->memory, (size_t)TL_ROWS(sql->cache, THREAD) + 3, sizeof(uint32_t)),
    };
    finder self = {call, ranges, with_memory, tl_alloc(sql->memory, rows, sizeof(uint32_t))};
    tl_status status = launches->first && self.threads ? TL_OK : TL_ERROR_MEMORY;
    tl_threads threads = rows > ROWS_PER_TASK ? sql->threads : TL_ONE_THREAD;
    size_t tasks = 1 + (rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK;
    status = status == TL_OK ? tl_parallel_for(threads, tasks, find_part, &self) : status;
    status = status == TL_OK ? deal(launches, sql, self.threads) : status;
    tl_free(self.threads);
    return status;
}

void tl_launches_free(tl_launches *launches) {
    tl_free(launches->items);
    tl_free(launches->first);
}

size_t tl_launches_first_in(const tl_launches *launches, tl_launch_hints *hints, const tl_range *range) {
    size_t slot = range->itid % TL_COUNT(hints->itid);
    size_t low = TL_MAX(launches->first[range->itid], hints->itid[slot] == range->itid ? hints->place[slot] : 0);
    size_t high = launches->first[range->itid + 1];
    /* It is most often a few places on, so the strides start short. */
    size_t stride = 1;
    for (; stride <= high - low && launches->ts[launches->items[low + stride - 1].call] < range->ts; stride *= 2) {
        low += stride;
    }
    for (high = TL_MIN(high, low + stride - 1); low < high;) {
        size_t middle = low + (high - low) / 2;
        bool is_before = launches->ts[launches->items[middle].call] < range->ts;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    hints->itid[slot] = range->itid;
    hints->place[slot] = (uint32_t)low;
    return low;
}
