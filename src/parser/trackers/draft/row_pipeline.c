#include "parser/trackers/draft/row_pipeline.h"

/* What is not noted is fetched when it is written. */
enum { MOST_NOTED_PAGES = 256 };

/* Plans come after 1, 2, 4 and so on pieces, and then this far apart. */
enum { PIECES_PER_PLAN = 16 };

/* From here on, a huge page for each column of its larger tables is little beside what a load takes anyway. */
enum { LARGE_INPUT = 128 << 20 };

typedef struct tl_row_slot {
    tl_repeats repeats;
    char apart[128]; /* so that no two threads write to one cache line */
} row_slot;

typedef struct growth {
    size_t count;   /* at the last plan */
    size_t planned; /* what the pages noted so far hold */
} growth;

/* A huge page of a block, which may move before it is fetched. */
typedef struct page {
    _Atomic(const void *) block; /* the address of its pointer */
    atomic_size_t offset;
} page;

/* The words of arguments, and the format's own. */
enum { LISTS = 2 };

typedef struct run {
    const tl_pipeline *stages;
    row_slot *slots;
    tl_builder *builder;
    tl_cache *cache;
    size_t pieces_ahead; /* that a plan provides for */
    bool is_large;
    tl_any_vector lists[LISTS];
    size_t pieces;
    size_t planned_at; /* a count of pieces */
    pthread_rwlock_t writers;
    /* A ring, which the committer fills and the workers empty. */
    atomic_size_t noted, fetched;
    page pages[MOST_NOTED_PAGES];
    growth growth[TL_TABLE_COUNT + LISTS];
} run;

/* ---- Room for the rows to come ---- */

/* How many more items to expect soon, at the pace since the last plan; 0 if their pages have been noted. */
static size_t expect_soon(const run *self, growth *of, size_t count) {
    size_t more = count > of->count ? (count - of->count) * self->pieces_ahead / (self->pieces - self->planned_at) : 0;
    more = TL_MIN(more, TL_MIN(count + (self->is_large ? 1 << 15 : 0), UINT32_MAX - count));
    of->count = count;
    of->planned = TL_MAX(of->planned, count);
    return count + more > of->planned ? more : 0;
}

static char *block_at(const void *pointer) {
    char *block;
    memcpy(&block, pointer, sizeof block);
    return block;
}

static void note_pages(run *self, const void *pointer, size_t from, size_t to) {
    const char *block = block_at(pointer);
    /* Mostly no page begins there, and asking would fetch the block's header. */
    if (((uintptr_t)block + from - 1) / TL_LARGE_BLOCK == ((uintptr_t)block + to - 1) / TL_LARGE_BLOCK) {
        return;
    }
    for (size_t offset = tl_huge_page_from(block, from); offset < to && self->noted - self->fetched < MOST_NOTED_PAGES;
         offset += TL_LARGE_BLOCK) {
        self->pages[self->noted % MOST_NOTED_PAGES].block = pointer;
        self->pages[self->noted % MOST_NOTED_PAGES].offset = offset;
        self->noted++;
    }
}

static tl_status plan_table(run *self, tl_table *table, growth *of) {
    size_t more = expect_soon(self, of, table->rows);
    if (more) {
        TL_TRY(tl_table_reserve(table, more));
        for (unsigned column = 0; column < table->def->column_count; column++) {
            size_t width = tl_table_width(table, column);
            note_pages(self, &table->cells[column], of->planned * width, (table->rows + more) * width);
        }
        of->planned = table->rows + more;
    }
    return TL_OK;
}

static tl_status plan_list(run *self, tl_any_vector list, growth *of) {
    size_t count = *list.count;
    size_t more = expect_soon(self, of, count);
    size_t wanted = count + more;
    if (self->is_large && wanted > *list.capacity) {
        wanted = tl_ample_capacity(self->builder->memory, wanted, list.item_size);
    }
    TL_TRY(tl_build_grow_list(self->builder, list, wanted - count));
    if (more) {
        note_pages(self, list.items, of->planned * list.item_size, (count + more) * list.item_size);
        of->planned = count + more;
    }
    return TL_OK;
}

static tl_status plan_room(run *self) {
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        tl_table *table = &self->cache->tables[id];
        TL_TRY(table->rows == self->growth[id].count ? TL_OK : plan_table(self, table, &self->growth[id]));
    }
    for (size_t i = 0; i < LISTS && self->lists[i].items; i++) {
        TL_TRY(plan_list(self, self->lists[i], &self->growth[TL_TABLE_COUNT + i]));
    }
    self->planned_at = self->pieces;
    return TL_OK;
}

static void fetch_pages(run *self) {
    for (size_t next = self->fetched; next < self->noted; next = self->fetched) {
        const void *block = self->pages[next % MOST_NOTED_PAGES].block;
        size_t offset = self->pages[next % MOST_NOTED_PAGES].offset;
        if (atomic_compare_exchange_strong(&self->fetched, &next, next + 1)) {
            pthread_rwlock_rdlock(&self->writers);
            tl_prefault(block_at(block) + offset);
            pthread_rwlock_unlock(&self->writers);
        }
    }
}

/* ---- The stages ---- */

static tl_status write_slot(void *context, size_t slot, unsigned worker) {
    (void)worker;
    run *self = context;
    pthread_rwlock_rdlock(&self->writers);
    tl_write_repeats(&self->slots[slot].repeats);
    pthread_rwlock_unlock(&self->writers);
    return TL_OK;
}

static tl_status fill(void *context, size_t slot, bool *filled) {
    const run *self = context;
    return self->stages->fill(self->stages->context, slot, filled);
}

static tl_status work(void *context, size_t slot, unsigned worker) {
    const run *self = context;
    write_slot(context, slot, worker);
    return self->stages->work(self->stages->context, slot, worker);
}

static void aside(void *context) {
    run *self = context;
    fetch_pages(self);
    if (self->stages->aside) {
        self->stages->aside(self->stages->context);
    }
}

static tl_status commit(void *context, size_t slot) {
    run *self = context;
    TL_TRY(self->stages->commit(self->stages->context, slot));
    self->pieces++;
    return self->pieces - self->planned_at < TL_MIN(self->planned_at, (size_t)PIECES_PER_PLAN) ? TL_OK
                                                                                               : plan_room(self);
}

static tl_status run_stages(const tl_row_pipeline *pipeline) {
    tl_threads threads = pipeline->stages.threads;
    tl_cache *cache = pipeline->builder->cache;
    /* Pieces go on being committed while a page is fetched. */
    run self = {&pipeline->stages,
                pipeline->slots,
                pipeline->builder,
                cache,
                threads.count > 1 ? 2 * tl_pipeline_slots(threads) + PIECES_PER_PLAN : 0,
                pipeline->input_size != UINT64_MAX && pipeline->input_size >= LARGE_INPUT,
                {TL_ANY_VECTOR(&cache->arg_words), pipeline->list}};
    pthread_rwlock_init(&self.writers, NULL);
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        self.growth[table].count = cache->tables[table].rows;
        cache->tables[table].writers = &self.writers;
        cache->tables[table].expects_many = self.is_large;
    }
    cache->list_writers = &self.writers;
    self.growth[TL_TABLE_COUNT].count = cache->arg_words.count;
    tl_status status = tl_pipeline_run(&(tl_pipeline){&self, threads, pipeline->stages.own_fill_thread, fill, work,
                                                      commit, aside, pipeline->stages.spare_slots});
    tl_parallel_for(pipeline->finds_repeats ? threads : TL_ONE_THREAD, tl_pipeline_slot_count(&pipeline->stages),
                    write_slot, &self);
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        cache->tables[table].writers = NULL;
        cache->tables[table].expects_many = false;
    }
    cache->list_writers = NULL;
    pthread_rwlock_destroy(&self.writers);
    return status;
}

tl_status tl_row_pipeline_run(tl_row_pipeline *pipeline) {
    tl_builder *builder = pipeline->builder;
    size_t slot_count = tl_pipeline_slot_count(&pipeline->stages);
    pipeline->slots = tl_alloc_zero(builder->memory, slot_count, sizeof(row_slot));
    if (!pipeline->slots) {
        return TL_ERROR_MEMORY;
    }
    tl_models *models = NULL;
    tl_status status = pipeline->finds_repeats && !builder->plain ? tl_models_new(builder->memory, &models) : TL_OK;
    for (size_t slot = 0; slot < slot_count; slot++) {
        pipeline->slots[slot].repeats = (tl_repeats){builder, models};
    }
    status = status == TL_OK ? run_stages(pipeline) : status;
    for (size_t slot = 0; slot < slot_count; slot++) {
        tl_repeats_free(&pipeline->slots[slot].repeats);
    }
    tl_models_free(models);
    tl_free(pipeline->slots);
    return status;
}

tl_repeats *tl_repeats_of_slot(const tl_row_pipeline *pipeline, size_t slot) {
    return &pipeline->slots[slot].repeats;
}
