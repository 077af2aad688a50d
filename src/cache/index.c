#include "cache/index.h"

#include "base/map.h"
#include "base/sort.h"
#include "cache/end_index.h"

/* Building an index costs about as much as this many scans of its column. */
enum { SCANS_PER_BUILD = 8, ROWS_BETWEEN_CHECKS = 1 << 18 };

typedef _Atomic(void *) index_slot;

typedef struct column_slots {
    index_slot by_key;
    index_slot other; /* the ranks of a column; the rows of an argument's key */
    index_slot zones;
    index_slot ends;
    _Atomic uint64_t scanned; /* rows, for want of by_key */
    _Atomic uint64_t scanned_without_zones;
    _Atomic uint64_t scanned_without_ends;
} column_slots;

struct tl_indexes {
    const tl_cache *cache;
    tl_threads threads;
    pthread_mutex_t building;
    index_slot of_slices[TL_SLICE_INDEXES];
    index_slot of_tables[TL_TABLE_COUNT]; /* each has the column_slots of its columns, as they are and loose */

    pthread_mutex_t args_lock;
    tl_map arg_places;
    TL_VECTOR(column_slots *) args;
};

tl_status tl_indexes_create(const tl_cache *cache, tl_threads threads, tl_indexes **indexes) {
    tl_indexes *self = tl_alloc_zero(cache->memory, 1, sizeof *self);
    if (!self) {
        return TL_ERROR_MEMORY;
    }
    self->cache = cache;
    self->threads = threads;
    pthread_mutex_init(&self->building, NULL);
    pthread_mutex_init(&self->args_lock, NULL);
    *indexes = self;
    return TL_OK;
}

static void free_slots(column_slots *slots, size_t count) {
    for (size_t i = 0; slots && i < count; i++) {
        tl_free(slots[i].by_key);
        tl_free(slots[i].other);
        tl_free(slots[i].zones);
        tl_free(slots[i].ends);
    }
    tl_free(slots);
}

void tl_indexes_free(tl_indexes *indexes) {
    if (!indexes) {
        return;
    }
    for (size_t kind = 0; kind < TL_SLICE_INDEXES; kind++) {
        tl_free(indexes->of_slices[kind]);
    }
    for (size_t table = 0; table < TL_TABLE_COUNT; table++) {
        free_slots(indexes->of_tables[table], 2 * TL_MAX_COLUMNS);
    }
    for (size_t i = 0; i < indexes->args.count; i++) {
        free_slots(indexes->args.items[i], 1);
    }
    TL_VECTOR_FREE(&indexes->args);
    tl_map_free(&indexes->arg_places);
    pthread_mutex_destroy(&indexes->building);
    pthread_mutex_destroy(&indexes->args_lock);
    tl_free(indexes);
}

static tl_status obtain(tl_index_user user, index_slot *slot, tl_index_builder build, tl_index_job job, void **index) {
    *index = atomic_load_explicit(slot, memory_order_acquire);
    if (*index) {
        return TL_OK;
    }
    job.cache = user.indexes->cache;
    job.threads = user.indexes->threads;
    job.stop = user.stop;
    pthread_mutex_lock(&user.indexes->building);
    *index = atomic_load_explicit(slot, memory_order_acquire);
    tl_status status = *index ? TL_OK : build(&job, index);
    if (status == TL_OK) {
        atomic_store_explicit(slot, *index, memory_order_release);
    } else {
        tl_free(*index);
        *index = NULL;
    }
    pthread_mutex_unlock(&user.indexes->building);
    return status;
}

/* Adds `scanning` rows to those that were scanned for want of the index, and builds it once they come to `price`. Until
 * then it is NULL. */
static tl_status obtain_if_earned(tl_index_user user, index_slot *slot, tl_index_builder build, tl_index_job job,
                                  _Atomic uint64_t *scanned, size_t scanning, uint64_t price, void **index) {
    *index = atomic_load_explicit(slot, memory_order_acquire);
    return !*index && atomic_fetch_add(scanned, scanning) + scanning >= price ? obtain(user, slot, build, job, index)
                                                                              : TL_OK;
}

tl_status tl_index_of_slices(tl_index_user user, tl_slice_index_kind kind, tl_index_builder build, const void **index) {
    void *found = NULL;
    tl_status status = obtain(user, &user.indexes->of_slices[kind], build, (tl_index_job){0}, &found);
    *index = found;
    return status;
}

static tl_status build_slots(const tl_index_job *job, void **slots) {
    *slots = tl_alloc_zero(job->cache->memory, 2 * TL_MAX_COLUMNS, sizeof(column_slots));
    return *slots ? TL_OK : TL_ERROR_MEMORY;
}

static tl_status slots_of(tl_index_user user, const tl_column *column, column_slots **slots) {
    void *all = NULL;
    TL_TRY(obtain(user, &user.indexes->of_tables[column->table], build_slots, (tl_index_job){0}, &all));
    *slots = (column_slots *)all + 2 * column->number + column->is_loose;
    return TL_OK;
}

/* ---- Rows by key ---- */

static tl_status build_by_key(const tl_index_job *job, void **index) {
    int64_t *keys = tl_alloc(job->cache->memory, job->rows.count, sizeof *keys);
    tl_status status = keys ? TL_OK : TL_ERROR_MEMORY;
    for (size_t at = 0; status == TL_OK && at < job->rows.count; at += ROWS_BETWEEN_CHECKS) {
        tl_column_copy_keys(job->column, tl_rows_part(job->rows, at, ROWS_BETWEEN_CHECKS), keys + at);
        status = tl_index_check(job);
    }
    tl_key_index *built = NULL;
    status = status == TL_OK ? tl_key_index_build(job->cache->memory, job->threads, keys, job->rows, &built) : status;
    tl_free(keys);
    *index = built;
    return status;
}

static tl_status by_key_if_earned(tl_index_user user, column_slots *slots, tl_index_job job, size_t scanning,
                                  const tl_key_index **index) {
    void *found = NULL;
    uint64_t price = (uint64_t)job.rows.count * SCANS_PER_BUILD + 1;
    TL_TRY(obtain_if_earned(user, &slots->by_key, build_by_key, job, &slots->scanned, scanning, price, &found));
    *index = found;
    return TL_OK;
}

static tl_index_job job_for(const tl_column *column) {
    return (tl_index_job){.column = column, .rows = {.count = column->cache->tables[column->table].rows}};
}

tl_status tl_index_if_earned(tl_index_user user, const tl_column *column, size_t rows, const tl_key_index **index) {
    column_slots *slots = NULL;
    TL_TRY(slots_of(user, column, &slots));
    return by_key_if_earned(user, slots, job_for(column), rows, index);
}

tl_status tl_index_of_column(tl_index_user user, const tl_column *column, const tl_key_index **index) {
    return tl_index_if_earned(user, column, (size_t)job_for(column).rows.count * SCANS_PER_BUILD + 1, index);
}

/* ---- Zones ---- */

tl_status tl_index_zones_if_earned(tl_index_user user, const tl_column *column, size_t rows, const tl_zone **zones) {
    column_slots *slots = NULL;
    TL_TRY(slots_of(user, column, &slots));
    tl_index_job job = job_for(column);
    void *found = NULL;
    uint64_t price = (uint64_t)job.rows.count + 1;
    TL_TRY(
        obtain_if_earned(user, &slots->zones, tl_zones_build, job, &slots->scanned_without_zones, rows, price, &found));
    *zones = found;
    return TL_OK;
}

/* ---- Ends ---- */

tl_status tl_index_ends_if_earned(tl_index_user user, const tl_column *ts, size_t rows, const tl_end_index **index) {
    enum { INDEXED_PER_SQLITE_ROW = 32 }; /* in the same time */
    column_slots *slots = NULL;
    TL_TRY(slots_of(user, ts, &slots));
    tl_index_job job = job_for(ts);
    rows = TL_MIN(rows, (size_t)job.rows.count);
    void *found = NULL;
    uint64_t price = job.rows.count / INDEXED_PER_SQLITE_ROW;
    TL_TRY(obtain_if_earned(user, &slots->ends, tl_end_index_build, job, &slots->scanned_without_ends, rows, price,
                            &found));
    *index = found;
    return TL_OK;
}

/* ---- Arguments by key ---- */

static tl_status arg_slots_locked(tl_indexes *self, tl_string key, column_slots **slots) {
    tl_memory *memory = self->cache->memory;
    uint32_t *place = NULL;
    TL_TRY(tl_map_entry(memory, &self->arg_places, key, 0, &place));
    if (*place == TL_NONE) {
        TL_TRY(TL_RESERVE(memory, &self->args, 1));
        self->args.items[self->args.count] = tl_alloc_zero(memory, 1, sizeof(column_slots));
        if (!self->args.items[self->args.count]) {
            return TL_ERROR_MEMORY;
        }
        *place = (uint32_t)self->args.count++;
    }
    *slots = self->args.items[*place];
    return TL_OK;
}

/* The first word is the number of rows. */
static tl_status build_arg_rows(const tl_index_job *job, void **index) {
    tl_u32_vector rows = {0};
    TL_TRY(TL_PUSH(job->cache->memory, &rows, 0));
    tl_status status = tl_slice_arg_rows_with(job->cache, job->threads, job->key, &rows);
    rows.items[0] = (uint32_t)rows.count - 1;
    *index = rows.items;
    return status;
}

static tl_status arg_rows(tl_index_user user, tl_string key, column_slots **slots, tl_rows *rows) {
    pthread_mutex_lock(&user.indexes->args_lock);
    tl_status status = arg_slots_locked(user.indexes, key, slots);
    pthread_mutex_unlock(&user.indexes->args_lock);
    TL_TRY(status);
    void *words = NULL;
    TL_TRY(obtain(user, &(*slots)->other, build_arg_rows, (tl_index_job){.key = key}, &words));
    *rows = (tl_rows){(const uint32_t *)words + 1, 0, *(const uint32_t *)words};
    return TL_OK;
}

tl_status tl_index_arg_rows(tl_index_user user, tl_string key, tl_rows *rows) {
    column_slots *slots = NULL;
    return arg_rows(user, key, &slots, rows);
}

tl_status tl_index_arg_values(tl_index_user user, tl_string key, size_t rows, const tl_key_index **index) {
    tl_column values = tl_column_of(user.indexes->cache, TL_TABLE_SLICE_ARG, TL_SLICE_ARG_VALUE);
    tl_index_job job = {.column = &values};
    column_slots *slots = NULL;
    TL_TRY(arg_rows(user, key, &slots, &job.rows));
    /* Decoding is most of the cost of both a scan and a build, so two scans earn it. */
    return by_key_if_earned(user, slots, job, rows * SCANS_PER_BUILD, index);
}

/* ---- The order of text ---- */

static int compare_texts(const void *column, uint32_t a, uint32_t b) {
    return tl_text_compare(tl_text_of_key(column, a), tl_text_of_key(column, b));
}

static tl_status build_ranks(const tl_index_job *job, void **index) {
    size_t limit = tl_text_key_limit(job->column);
    size_t most = TL_MIN(limit, (size_t)job->rows.count) + 1;
    tl_ranks *ranks = *index = tl_alloc_zero(job->cache->memory, 1, sizeof *ranks + (limit + most) * sizeof(uint32_t));
    if (!ranks) {
        return TL_ERROR_MEMORY;
    }
    uint32_t *rank_of_key = (uint32_t *)(ranks + 1);
    uint32_t *key_of_rank = rank_of_key + limit;
    uint32_t count = 0;
    tl_arg_walker walker = {0};
    int64_t buffer[TL_BLOCK];
    for (size_t at = 0; at < job->rows.count; at += TL_BLOCK) {
        tl_rows block = tl_rows_part(job->rows, at, TL_BLOCK);
        const int64_t *keys = tl_column_keys(job->column, block, &walker, buffer);
        for (size_t i = 0; i < block.count; i++) {
            if (keys[i] != TL_NULL_I64 && !rank_of_key[keys[i]]) {
                rank_of_key[keys[i]] = 1;
                key_of_rank[++count] = (uint32_t)keys[i];
            }
        }
        TL_TRY(tl_index_check(job));
    }
    *ranks = (tl_ranks){rank_of_key, key_of_rank, count};
    TL_TRY(tl_sort_with(job->cache->memory, key_of_rank + 1, count, compare_texts, job->column));
    for (uint32_t rank = 1; rank <= count; rank++) {
        rank_of_key[key_of_rank[rank]] = rank;
    }
    return TL_OK;
}

tl_status tl_index_ranks(tl_index_user user, const tl_column *column, const tl_ranks **ranks) {
    column_slots *slots = NULL;
    TL_TRY(slots_of(user, column, &slots));
    void *found = NULL;
    TL_TRY(obtain(user, &slots->other, build_ranks, job_for(column), &found));
    *ranks = found;
    return TL_OK;
}
