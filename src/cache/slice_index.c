#include "cache/slice_index.h"

#include "base/sort.h"
#include "cache/end_index.h"

static int64_t end_of_slice(const tl_cache *cache, size_t slice) {
    return tl_end_of(TL_I64S(cache, SLICE, TS)[slice], TL_I64S(cache, SLICE, DUR)[slice]);
}

/* ---- Nesting ---- */

/* Children come in order of time, and may overlap each other. */
static tl_status build_self_durations(const tl_index_job *job, void **index) {
    const tl_cache *cache = job->cache;
    size_t count = TL_ROWS(cache, SLICE);
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    const uint32_t *parents = TL_U32S(cache, SLICE, PARENT_ID);
    int64_t *own = *index = tl_alloc(cache->memory, count, sizeof *own);
    int64_t *covered_until = tl_alloc(cache->memory, count, sizeof *covered_until);
    tl_status status = own && covered_until ? TL_OK : TL_ERROR_MEMORY;
    if (status == TL_OK && count) {
        memcpy(own, TL_I64S(cache, SLICE, DUR), count * sizeof *own);
        memcpy(covered_until, ts, count * sizeof *ts);
    }
    for (size_t child = 0; status == TL_OK && child < count; child++) {
        uint32_t parent = parents[child];
        if (parent != TL_NONE && own[parent] != TL_NULL_I64) {
            int64_t begin = TL_MAX(ts[child], covered_until[parent]);
            int64_t end = TL_MIN(end_of_slice(cache, child), end_of_slice(cache, parent));
            if (begin < end) {
                own[parent] -= end - begin;
                covered_until[parent] = end;
            }
        }
        status = tl_index_check(job);
    }
    tl_free(covered_until);
    return status;
}

tl_status tl_index_self_durations(tl_index_user user, const int64_t **durations) {
    const void *index = NULL;
    tl_status status = tl_index_of_slices(user, TL_INDEX_SELF_DUR, build_self_durations, &index);
    *durations = index;
    return status;
}

tl_status tl_find_ancestors(const tl_slice_query *query, uint32_t slice) {
    const uint32_t *parents = TL_U32S(query->cache, SLICE, PARENT_ID);
    for (uint32_t parent = parents[slice]; parent != TL_NONE; parent = parents[parent]) {
        TL_TRY(TL_PUSH(query->memory, query->rows, parent));
    }
    return TL_OK;
}

tl_status tl_find_descendants(const tl_slice_query *query, uint32_t slice) {
    tl_column parents = tl_column_of(query->cache, TL_TABLE_SLICE, TL_SLICE_PARENT_ID);
    const tl_key_index *index = NULL;
    TL_TRY(tl_index_of_column(query->user, &parents, &index));
    tl_u32_vector *rows = query->rows;
    for (size_t next = rows->count;; slice = rows->items[next++]) {
        tl_rows children = tl_key_index_find(index, slice);
        TL_TRY(TL_RESERVE(query->memory, rows, children.count));
        for (size_t i = 0; i < children.count; i++) {
            rows->items[rows->count++] = children.list[i];
        }
        if (next == rows->count) {
            return TL_OK;
        }
    }
}

/* ---- Overlaps ---- */

tl_status tl_find_overlapping(const tl_slice_query *query, int64_t start, int64_t end) {
    if (end < start) {
        return TL_OK;
    }
    tl_column ts = tl_column_of(query->cache, TL_TABLE_SLICE, TL_SLICE_TS);
    const tl_end_index *ends = NULL;
    TL_TRY(tl_index_ends_if_earned(query->user, &ts, SIZE_MAX, &ends));
    uint32_t first = tl_column_lower_bound(&ts, start, 0);
    uint32_t last = tl_column_lower_bound(&ts, end == start && end < INT64_MAX ? end + 1 : end, first);
    tl_rows earlier = {.count = first};
    TL_TRY(start < INT64_MAX ? tl_list_lasting(ends, start + 1, &earlier, SIZE_MAX, query->memory, query->rows)
                             : TL_OK);
    TL_TRY(TL_RESERVE(query->memory, query->rows, last - first));
    for (uint32_t slice = first; slice < last; slice++) {
        query->rows->items[query->rows->count++] = slice;
    }
    return TL_OK;
}

/* ---- Launches: GPU work in the order of its launches' threads, then of their times ---- */

/* A track without a thread counts as a thread of its own. */
static uint32_t thread_of(const tl_cache *cache, uint32_t slice) {
    uint32_t track = TL_U32S(cache, SLICE, TRACK_ID)[slice];
    uint32_t thread = TL_U32S(cache, TRACK, ITID)[track];
    return thread == TL_NONE ? TL_ROWS(cache, THREAD) + track : thread;
}

static tl_status build_launches(const tl_index_job *job, void **index) {
    const tl_cache *cache = job->cache;
    size_t count = TL_ROWS(cache, GPU_SLICE);
    const uint32_t *launches = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    *index = tl_alloc(cache->memory, count, sizeof(uint32_t));
    int64_t *keys = tl_alloc(cache->memory, count, sizeof *keys);
    tl_status status = TL_ERROR_MEMORY;
    if (*index && keys) {
        for (size_t work = 0; work < count; work++) {
            uint64_t thread = launches[work] == TL_NONE ? TL_NONE : thread_of(cache, launches[work]);
            keys[work] = (int64_t)((thread << 32 | launches[work]) ^ (uint64_t)1 << 63);
        }
        status = tl_sort_by_i64(cache->memory, job->threads, keys, count, *index);
    }
    tl_free(keys);
    return status;
}

tl_status tl_find_launched(const tl_slice_query *query, uint32_t slice) {
    const void *index = NULL;
    TL_TRY(tl_index_of_slices(query->user, TL_INDEX_LAUNCHES, build_launches, &index));
    const uint32_t *order = index;
    const tl_cache *cache = query->cache;
    const uint32_t *launches = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    uint32_t thread = thread_of(cache, slice);
    size_t at = 0;
    for (size_t above = TL_ROWS(cache, GPU_SLICE); at < above;) {
        size_t middle = at + (above - at) / 2;
        uint32_t launch = launches[order[middle]];
        uint32_t its_thread = launch == TL_NONE ? TL_NONE : thread_of(cache, launch);
        if (its_thread < thread || (its_thread == thread && ts[launch] < ts[slice])) {
            at = middle + 1;
        } else {
            above = middle;
        }
    }
    int64_t end = end_of_slice(cache, slice);
    for (; at < TL_ROWS(cache, GPU_SLICE); at++) {
        uint32_t launch = launches[order[at]];
        if (launch == TL_NONE || thread_of(cache, launch) != thread || ts[launch] > end) {
            break;
        }
        if (launch == slice || (ts[launch] < end && end_of_slice(cache, launch) <= end)) {
            TL_TRY(TL_PUSH(query->memory, query->rows, order[at]));
        }
    }
    return TL_OK;
}
