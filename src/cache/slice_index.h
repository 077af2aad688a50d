/* Questions about how slices lie in time and in each other. Rows are appended in no particular order. */
#ifndef TL_CACHE_SLICE_INDEX_H
#define TL_CACHE_SLICE_INDEX_H

#include "cache/index.h"

/* Per slice, its duration less the time that its children cover; NULL if it never ended. */
tl_status tl_index_self_durations(tl_index_user user, const int64_t **durations);

typedef struct tl_slice_query {
    const tl_cache *cache;
    tl_index_user user;
    tl_memory *memory;
    tl_u32_vector *rows;
} tl_slice_query;

tl_status tl_find_ancestors(const tl_slice_query *query, uint32_t slice);
tl_status tl_find_descendants(const tl_slice_query *query, uint32_t slice);

/* The slices that begin in [start, end), or began before and last past `start`. With `end == start`, the slices that
 * are under way at that instant. */
tl_status tl_find_overlapping(const tl_slice_query *query, int64_t start, int64_t end);

/* The rows of gpu_slice whose launch is this slice, or lies within it on its thread. */
tl_status tl_find_launched(const tl_slice_query *query, uint32_t slice);

#endif
