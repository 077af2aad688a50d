#include "base/dispatch.h"
#include "base/parallel.h"
#include "cache/index.h"

enum { ROWS_PER_TASK = 64 * TL_BLOCK, MOST_ZONES_PER_BLOCK = 8 };

typedef struct builder {
    const tl_index_job *job;
    tl_zone *zones;
} builder;

/* One less than each key makes NULL the greatest, and so leaves it out of the least. */
TL_INLINE void bound_loop(const int64_t *keys, size_t count, tl_zone *zone) {
    int64_t below_least = INT64_MAX;
    int64_t greatest = TL_NULL_I64;
    int64_t nulls = 0;
    for (size_t i = 0; i < count; i++) {
        below_least = TL_MIN(below_least, (int64_t)((uint64_t)keys[i] - 1));
        greatest = TL_MAX(greatest, keys[i]);
        nulls += keys[i] == TL_NULL_I64;
    }
    *zone = (tl_zone){below_least == INT64_MAX ? INT64_MAX : below_least + 1, greatest, nulls > 0};
}
TL_VECTORISED(bound, (const int64_t *keys, size_t count, tl_zone *zone), (keys, count, zone))

static tl_status bound_rows(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const builder *self = context;
    tl_arg_walker walker = {0};
    int64_t buffer[TL_BLOCK];
    for (size_t at = begin; at < end; at += TL_BLOCK) {
        tl_rows block = tl_rows_part(self->job->rows, at, TL_BLOCK);
        bound(tl_column_keys(self->job->column, block, &walker, buffer), block.count, &self->zones[at / TL_BLOCK]);
    }
    return tl_index_check(self->job);
}

tl_status tl_zones_build(const tl_index_job *job, void **index) {
    builder self = {job, tl_alloc(job->cache->memory, job->rows.count / TL_BLOCK + 1, sizeof(tl_zone))};
    *index = self.zones;
    return self.zones ? tl_parallel_ranges(job->threads, job->rows.count, ROWS_PER_TASK, bound_rows, &self)
                      : TL_ERROR_MEMORY;
}

tl_zone tl_zone_of_rows(const tl_zone *zones, tl_rows rows) {
    size_t first = tl_row_at(rows, 0) / TL_BLOCK;
    size_t last = tl_row_at(rows, rows.count - 1) / TL_BLOCK;
    if (last - first >= MOST_ZONES_PER_BLOCK) {
        return (tl_zone){TL_NULL_I64 + 1, INT64_MAX, true};
    }
    tl_zone all = zones[first];
    for (const tl_zone *zone = zones + first + 1; zone <= zones + last; zone++) {
        all = (tl_zone){TL_MIN(all.least, zone->least), TL_MAX(all.greatest, zone->greatest),
                        all.has_null || zone->has_null};
    }
    return all;
}
