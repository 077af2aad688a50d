#include <stdlib.h>

#include "api/handles.h"
#include "base/parallel.h"

const char *tl_version(void) {
    return TL_VERSION;
}

tl_status tl_copy_options(void *copy, size_t size, const void *options, tl_error *error) {
    memset(copy, 0, size);
    if (options) {
        size_t given = *(const size_t *)options;
        if (given < sizeof given) {
            return tl_fail(error, TL_ERROR_USAGE, "the options have no size; set `.size = sizeof options`");
        }
        for (size_t at = size; at < given; at++) {
            if (((const char *)options)[at]) {
                return tl_fail(error, TL_ERROR_USAGE, "an option is set that is newer than this library, which is %s",
                               TL_VERSION);
            }
        }
        memcpy(copy, options, TL_MIN(given, size));
    }
    memcpy(copy, &size, sizeof size);
    return TL_OK;
}

tl_status tl_open(const char *const *paths, size_t path_count, const tl_open_options *options, tl_dataset **dataset,
                  tl_error *error) {
    tl_error_clear(error);
    if (!dataset) {
        return tl_fail(error, TL_ERROR_USAGE, "tl_open: `dataset` is NULL");
    }
    *dataset = NULL;
    for (size_t i = 0; i < path_count; i++) {
        if (!paths || !paths[i]) {
            return tl_fail(error, TL_ERROR_USAGE, "tl_open: path %zu is NULL", i);
        }
    }
    tl_open_options full;
    TL_TRY(tl_copy_options(&full, sizeof full, options, error));
    full.max_memory = full.max_memory ? full.max_memory : tl_memory_default_limit();

    /* It holds the budget, so it cannot come from it. */
    tl_dataset *self = calloc(1, sizeof *self);
    if (!self) {
        return tl_error_complete(error, TL_ERROR_MEMORY);
    }
    self->memory.limit = full.max_memory;
    self->threads = tl_thread_pool_init(&self->thread_pool, full.threads);
    tl_pools_init(&self->pools, &self->memory);
    tl_cache_init(&self->cache, &self->memory, &self->pools);
    int64_t began = tl_serial_clock();
    tl_status status = tl_load_or_map(self, paths, path_count, &full, error);
    self->thread_pool.serial_time_of_load = tl_serial_clock() - began;
    status = status == TL_OK ? tl_indexes_create(&self->cache, self->threads, &self->indexes) : status;
    if (status != TL_OK) {
        tl_close(self);
        return tl_error_complete(error, status);
    }
    self->cache.derived->peak_flops = full.peak_flops;
    self->cache.derived->peak_bandwidth = full.peak_bandwidth;
    *dataset = self;
    return TL_OK;
}

enum { FREED_BLOCKS, ARG_WORDS, FIRST_COLUMN, PARTS = FIRST_COLUMN + TL_TABLE_COUNT * TL_MAX_COLUMNS };

/* The system takes milliseconds for each hundred megabytes in huge pages, and for each ten in small ones. */
static tl_status give_back(void *context, size_t part, unsigned worker) {
    (void)worker;
    const tl_cache *cache = context;
    if (part == FREED_BLOCKS) {
        tl_memory_release_freed();
    } else if (part == ARG_WORDS) {
        tl_discard(cache->arg_words.capacity ? cache->arg_words.items : NULL);
    } else {
        const tl_table *table = &cache->tables[(part - FIRST_COLUMN) / TL_MAX_COLUMNS];
        unsigned column = (part - FIRST_COLUMN) % TL_MAX_COLUMNS;
        tl_discard(table->borrowed & TL_COLUMN_BIT(column) ? NULL : table->cells[column]);
    }
    return TL_OK;
}

void tl_close(tl_dataset *dataset) {
    if (dataset) {
        tl_indexes_free(dataset->indexes);
        tl_threads threads = {&dataset->thread_pool, dataset->thread_pool.started + 1};
        threads = tl_threads_at_most(threads, dataset->memory.used >> 24);
        if (threads.count > 1) {
            tl_parallel_for(threads, PARTS, give_back, &dataset->cache);
        }
        tl_thread_pool_free(&dataset->thread_pool); /* or each block that is unmapped interrupts their cores */
        tl_cache_free(&dataset->cache);
        tl_pools_free(&dataset->pools);
        tl_image_unmap(&dataset->image);
        if (dataset->cache_folder) {
            tl_spill_free(&dataset->spill);
            tl_free(dataset->cache_folder);
        }
        free(dataset);
    }
}
