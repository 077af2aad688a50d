/* Indexes over a loaded cache. Each is built when it is first asked for, by whichever thread asks, and never changes
 * afterwards; so all connections share them, and reading one takes no lock. They live until tl_indexes_free. */
#ifndef TL_CACHE_INDEX_H
#define TL_CACHE_INDEX_H

#include "base/parallel.h"
#include "cache/keys.h"

typedef struct tl_indexes tl_indexes;

tl_status tl_indexes_create(const tl_cache *cache, tl_threads threads, tl_indexes **indexes);
void tl_indexes_free(tl_indexes *indexes);

/* Who asks for an index. Building fails with TL_ERROR_CANCELLED once `stop` is set. */
typedef struct tl_index_user {
    tl_indexes *indexes;
    const atomic_bool *stop;
} tl_index_user;

/* ---- Rows by key ---- */

typedef struct tl_key_index tl_key_index;

/* The ascending rows that have this key, which may be NULL. */
tl_rows tl_key_index_find(const tl_key_index *index, int64_t key);

/* An index of `rows`, each of which has its key in `keys`. The caller frees it with tl_free. */
tl_status tl_key_index_build(tl_memory *memory, tl_threads threads, const int64_t *keys, tl_rows rows,
                             tl_key_index **index);

tl_status tl_index_of_column(tl_index_user user, const tl_column *column, const tl_key_index **index);

/* For one who is about to scan `rows` rows of the column for a key: the index, if it exists or if such scans have by
 * now cost as much as building it. Otherwise NULL. */
tl_status tl_index_if_earned(tl_index_user user, const tl_column *column, size_t rows, const tl_key_index **index);

/* The rows of slice_arg that have this key. */
tl_status tl_index_arg_rows(tl_index_user user, tl_string key, tl_rows *rows);

/* As tl_index_if_earned, for slice_arg's values among those rows. */
tl_status tl_index_arg_values(tl_index_user user, tl_string key, size_t rows, const tl_key_index **index);

/* ---- Zones: bounds on a column's keys, by which scans skip rows ---- */

/* Zone z is the TL_BLOCK rows from z * TL_BLOCK on. Where all are NULL, `least` is above `greatest`. */
typedef struct tl_zone {
    int64_t least;
    int64_t greatest;
    bool has_null;
} tl_zone;

/* For one who is about to scan `rows` rows of a column of numbers. Building costs one scan, so the first gets NULL. */
tl_status tl_index_zones_if_earned(tl_index_user user, const tl_column *column, size_t rows, const tl_zone **zones);

/* Bounds for a block of ascending rows, which is not empty. They say nothing if it spreads over many zones. */
tl_zone tl_zone_of_rows(const tl_zone *zones, tl_rows rows);

/* ---- Rows by their ends (end_index.h) ---- */

typedef struct tl_end_index tl_end_index;

/* `ts` is that of tl_interval_columns. For one who would otherwise hand `rows` rows to SQLite; with SIZE_MAX, for one
 * who must have it. */
tl_status tl_index_ends_if_earned(tl_index_user user, const tl_column *ts, size_t rows, const tl_end_index **index);

/* ---- The order of text ---- */

/* The distinct texts of a column in byte order, counted from 1. */
typedef struct tl_ranks {
    const uint32_t *rank_of_key;
    const uint32_t *key_of_rank;
    uint32_t count;
} tl_ranks;

tl_status tl_index_ranks(tl_index_user user, const tl_column *column, const tl_ranks **ranks);

/* ---- For the builders of indexes ---- */

typedef enum tl_slice_index_kind { TL_INDEX_SELF_DUR, TL_INDEX_LAUNCHES, TL_SLICE_INDEXES } tl_slice_index_kind;

typedef struct tl_index_job {
    const tl_cache *cache;
    tl_threads threads;
    const atomic_bool *stop;
    const tl_column *column;
    tl_rows rows;
    tl_string key;
} tl_index_job;

/* Gives one block from tl_alloc, also on failure if it has one. It must not ask for another index. */
typedef tl_status (*tl_index_builder)(const tl_index_job *job, void **index);

tl_status tl_zones_build(const tl_index_job *job, void **index);

tl_status tl_index_of_slices(tl_index_user user, tl_slice_index_kind kind, tl_index_builder build, const void **index);

static inline tl_status tl_index_check(const tl_index_job *job) {
    return atomic_load_explicit(job->stop, memory_order_relaxed) ? TL_ERROR_CANCELLED : TL_OK;
}

#endif
