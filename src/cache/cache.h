/* The TraceDataCache: every table of the loaded traces, column by column. Once it is sealed, all its users hold it as
 * `const`, and so get read-only cells. */
#ifndef TL_CACHE_CACHE_H
#define TL_CACHE_CACHE_H

#include "base/parallel.h"
#include "cache/pool.h"
#include "cache/table.h"

/* What the caches of files that load together share, so that merging them rewrites no string or argument. */
typedef struct tl_pools {
    tl_pool strings;
    tl_pool arg_shapes; /* see args.h */
    tl_pool arg_groups;
} tl_pools;

void tl_pools_init(tl_pools *pools, tl_memory *memory);
void tl_pools_free(tl_pools *pools);

typedef struct tl_file_id {
    uint64_t device;
    uint64_t inode;
} tl_file_id;

typedef struct tl_derived tl_derived;

struct tl_cache {
    tl_memory *memory;
    tl_pools *pools;
    tl_table tables[TL_TABLE_COUNT];
    tl_u32_vector arg_words;        /* see args.h; borrowed if it has no capacity */
    pthread_rwlock_t *list_writers; /* to those and to a format's own list, as a table's `writers` */
    TL_VECTOR(tl_file_id) inputs;   /* what was read, so that it is never written */
    tl_derived *derived;            /* see derived.h; only in a sealed cache */
};

/* `pools` must outlive the cache. */
void tl_cache_init(tl_cache *cache, tl_memory *memory, tl_pools *pools);
void tl_cache_free(tl_cache *cache);

/* The last step in making a cache, once every row has its place: numbers the rows of slice_arg, and writes the cells
 * that spell out the ids of other rows. */
tl_status tl_cache_seal(tl_cache *cache, tl_threads threads);

/* A stored column's array, by the names of table and column: TL_I64S(cache, SLICE, TS)[row]. */
#define TL_ROWS(cache, table) ((cache)->tables[TL_TABLE_##table].rows)
#define TL_I64S(cache, table, column) tl_i64s(&(cache)->tables[TL_TABLE_##table], TL_##table##_##column)
#define TL_U32S(cache, table, column) tl_u32s(&(cache)->tables[TL_TABLE_##table], TL_##table##_##column)
#define TL_F64S(cache, table, column) tl_f64s(&(cache)->tables[TL_TABLE_##table], TL_##table##_##column)
#define TL_LABELS(cache, table, column) tl_labels(&(cache)->tables[TL_TABLE_##table], TL_##table##_##column)
#define TL_ADD_ROW(cache, table, row) tl_table_add(&(cache)->tables[TL_TABLE_##table], row)

/* "" for TL_NO_STRING. */
TL_INLINE tl_text tl_cache_text(const tl_cache *cache, tl_string id) {
    return tl_pool_text(&cache->pools->strings, id);
}

/* A sum of times that stops at the ends of their range, and so is never NULL. */
TL_INLINE int64_t tl_time_plus(int64_t ts, int64_t offset) {
    int64_t sum;
    if (__builtin_add_overflow(ts, offset, &sum)) {
        return offset > 0 ? INT64_MAX : -INT64_MAX;
    }
    return TL_MAX(sum, -INT64_MAX);
}

/* When a slice ended; INT64_MAX if it never did. */
TL_INLINE int64_t tl_end_of(int64_t ts, int64_t dur) {
    int64_t end;
    return dur == TL_NULL_I64 || __builtin_add_overflow(ts, dur, &end) ? INT64_MAX : end;
}

#endif
