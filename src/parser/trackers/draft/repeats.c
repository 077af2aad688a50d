#include "parser/trackers/draft/repeats.h"

static const tl_table_id table_ids[TL_REPEAT_TABLES] = {
    [TL_REPEAT_SLICE] = TL_TABLE_SLICE,           [TL_REPEAT_API_CALL] = TL_TABLE_API_CALL,
    [TL_REPEAT_ANNOTATION] = TL_TABLE_ANNOTATION, [TL_REPEAT_GPU_SLICE] = TL_TABLE_GPU_SLICE,
    [TL_REPEAT_KERNEL] = TL_TABLE_GPU_KERNEL,     [TL_REPEAT_MEMCPY] = TL_TABLE_GPU_MEMCPY,
    [TL_REPEAT_MEMSET] = TL_TABLE_GPU_MEMSET,
};

tl_status tl_models_new(tl_memory *memory, tl_models **models) {
    *models = tl_alloc_zero(memory, 1, sizeof **models);
    if (!*models) {
        return TL_ERROR_MEMORY;
    }
    (*models)->seed = tl_random_seed();
    return TL_OK;
}

void tl_models_free(tl_models *models) {
    if (models) {
        tl_arena_free(&models->arena);
        tl_free(models);
    }
}

void tl_repeats_free(tl_repeats *self) {
    TL_VECTOR_FREE(&self->list);
    TL_VECTOR_FREE(&self->runs);
    TL_VECTOR_FREE(&self->offers);
}

tl_status tl_add_repeats(tl_repeats *self, size_t others, size_t count) {
    if (!count) {
        return TL_OK;
    }
    if (!self->runs.count || self->runs.items[self->runs.count - 1].others_before != others) {
        TL_TRY(TL_PUSH(self->builder->memory, &self->runs, (tl_repeat_run){others, self->list.count}));
    }
    uint32_t *counts = self->runs.items[self->runs.count - 1].counts;
    const tl_repeat *end = self->list.items + self->list.count + count;
    for (const tl_repeat *first = end - count, *next = first; first < end; first = next) {
        while (next < end && next->model->table == first->model->table) {
            next++;
        }
        counts[first->model->table] += (uint32_t)(next - first);
    }
    self->list.count += count;
    return TL_OK;
}

/* ---- Learning models ---- */

tl_status tl_offer_model(tl_repeats *self, size_t item, tl_model_key key) {
    if (atomic_load_explicit(&self->models->is_full, memory_order_relaxed)) {
        return TL_OK;
    }
    TL_TRY(TL_RESERVE(self->builder->memory, &self->offers, 2 + key.size));
    uint64_t *offer = self->offers.items + self->offers.count;
    offer[0] = item;
    offer[1] = key.size;
    memcpy(offer + 2, key.words, key.size * sizeof *key.words);
    self->offers.count += 2 + key.size;
    return TL_OK;
}

/* Of the slice that was added last, and of the row that its kind has in a further table. */
static void describe_last_slice(const tl_cache *cache, tl_model *model) {
    uint32_t slice = TL_ROWS(cache, SLICE) - 1;
    *model = (tl_model){TL_U32S(cache, SLICE, NAME)[slice],
                        TL_U32S(cache, SLICE, CATEGORY)[slice],
                        TL_U32S(cache, SLICE, TRACK_ID)[slice],
                        {.place = TL_U32S(cache, SLICE, ARGS)[slice], .count = TL_U32S(cache, SLICE, ARG_COUNT)[slice]},
                        .kind = TL_LABELS(cache, SLICE, KIND)[slice]};
    if (model->kind == TL_KIND_API) {
        model->table = TL_REPEAT_API_CALL;
        model->value = TL_I64S(cache, API_CALL, RESULT)[TL_ROWS(cache, API_CALL) - 1];
    } else if (model->kind == TL_KIND_ANNOTATION) {
        model->table = TL_REPEAT_ANNOTATION;
    } else if (model->kind == TL_KIND_GPU) {
        uint32_t work = TL_ROWS(cache, GPU_SLICE) - 1;
        model->context = TL_U32S(cache, GPU_SLICE, CONTEXT)[work];
        model->green_context = TL_U32S(cache, GPU_SLICE, GREEN_CONTEXT)[work];
        model->work_kind = TL_LABELS(cache, GPU_SLICE, KIND)[work];
        model->table = model->work_kind == TL_WORK_KERNEL   ? TL_REPEAT_KERNEL
                       : model->work_kind == TL_WORK_MEMCPY ? TL_REPEAT_MEMCPY
                       : model->work_kind == TL_WORK_MEMSET ? TL_REPEAT_MEMSET
                                                            : TL_REPEAT_GPU_SLICE;
    }
    model->row = cache->tables[table_ids[model->table]].rows - 1;
    model->value = model->table == TL_REPEAT_KERNEL ? TL_U32S(cache, GPU_KERNEL, CONFIG)[model->row] : model->value;
}

static tl_status learn(const tl_repeats *self, tl_model_key key) {
    tl_models *models = self->models;
    size_t place;
    if (models->count == TL_MOST_MODELS || tl_find_model(models, key, &place)) {
        return TL_OK;
    }
    size_t key_bytes = key.size * sizeof *key.words;
    tl_model *model = tl_arena_alloc(self->builder->memory, &models->arena, sizeof *model + key_bytes);
    if (!model) {
        return TL_ERROR_MEMORY;
    }
    describe_last_slice(self->builder->cache, model);
    model->key_size = (uint32_t)key.size;
    memcpy(model->key, key.words, key_bytes);
    atomic_store_explicit(&models->places[place], model, memory_order_release);
    if (++models->count == TL_MOST_MODELS) {
        atomic_store_explicit(&models->is_full, true, memory_order_relaxed);
    }
    return TL_OK;
}

/* ---- Committing ---- */

typedef struct progress {
    tl_item_adder add;
    void *context;
    size_t item;
    size_t offer; /* a place in `offers` */
} progress;

static tl_status add_offered_item(const tl_repeats *self, progress *next) {
    tl_builder *builder = self->builder;
    const uint64_t *offer = self->offers.items + next->offer;
    uint32_t slices = TL_ROWS(builder->cache, SLICE);
    uint64_t repairs = builder->strings.repairs;
    builder->is_repeatable = true;
    TL_TRY(next->add(next->context, next->item, next->item + 1));
    next->item++;
    next->offer += 2 + offer[1];
    bool is_model =
        builder->is_repeatable && TL_ROWS(builder->cache, SLICE) == slices + 1 && builder->strings.repairs == repairs;
    return is_model ? learn(self, (tl_model_key){offer + 2, offer[1]}) : TL_OK;
}

static tl_status add_items_before(const tl_repeats *self, progress *next, size_t end) {
    while (next->item < end) {
        size_t offered = next->offer < self->offers.count ? TL_MIN(self->offers.items[next->offer], end) : end;
        if (offered == next->item) {
            TL_TRY(add_offered_item(self, next));
        } else {
            TL_TRY(next->add(next->context, next->item, offered));
            next->item = offered;
        }
    }
    return TL_OK;
}

static tl_status reserve_rows(tl_cache *cache, tl_repeat_run *run) {
    uint32_t *counts = run->counts;
    counts[TL_REPEAT_GPU_SLICE] += counts[TL_REPEAT_KERNEL] + counts[TL_REPEAT_MEMCPY] + counts[TL_REPEAT_MEMSET];
    counts[TL_REPEAT_SLICE] += counts[TL_REPEAT_API_CALL] + counts[TL_REPEAT_ANNOTATION] + counts[TL_REPEAT_GPU_SLICE];
    for (size_t i = 0; i < TL_REPEAT_TABLES; i++) {
        tl_table *table = &cache->tables[table_ids[i]];
        TL_TRY(TL_UNLIKELY(counts[i] > table->capacity - table->rows) ? tl_table_reserve(table, counts[i]) : TL_OK);
        run->rows[i] = table->rows;
        table->rows += counts[i];
    }
    return TL_OK;
}

tl_status tl_commit_args(tl_repeats *self, const tl_u32_vector *words) {
    TL_TRY(tl_build_extend_args(self->builder, words->count, &self->args_base));
    self->args = words->count ? words : NULL;
    return TL_OK;
}

tl_status tl_commit_repeats(tl_repeats *self, size_t others, tl_item_adder add, void *context) {
    progress next = {add, context};
    for (size_t run = 0; run < self->runs.count; run++) {
        TL_TRY(add_items_before(self, &next, self->runs.items[run].others_before));
        TL_TRY(reserve_rows(self->builder->cache, &self->runs.items[run]));
    }
    self->is_committed = true;
    return add_items_before(self, &next, others);
}

/* ---- Writing ---- */

static void write_slices(tl_cache *cache, uint32_t first, const tl_repeat *repeats, size_t count, uint32_t args_base) {
    int64_t *restrict ts = TL_I64S(cache, SLICE, TS) + first;
    int64_t *restrict dur = TL_I64S(cache, SLICE, DUR) + first;
    uint32_t *restrict name = TL_U32S(cache, SLICE, NAME) + first;
    uint32_t *restrict category = TL_U32S(cache, SLICE, CATEGORY) + first;
    uint32_t *restrict track = TL_U32S(cache, SLICE, TRACK_ID) + first;
    uint32_t *restrict args = TL_U32S(cache, SLICE, ARGS) + first;
    uint32_t *restrict arg_count = TL_U32S(cache, SLICE, ARG_COUNT) + first;
    uint8_t *restrict kind = TL_LABELS(cache, SLICE, KIND) + first;
    for (size_t i = 0; i < count; i++) {
        const tl_repeat repeat = repeats[i];
        ts[i] = repeat.ts;
        dur[i] = repeat.dur;
        name[i] = repeat.name;
        category[i] = repeat.model->category;
        track[i] = repeat.model->track;
        args[i] = repeat.args.count ? repeat.args.place + args_base : TL_NONE;
        arg_count[i] = repeat.args.count;
        kind[i] = repeat.model->kind;
    }
}

static void write_calls(tl_cache *cache, const tl_repeat_run *run, const tl_repeat *repeats, size_t count) {
    uint32_t *slice = TL_U32S(cache, API_CALL, SLICE_ID);
    int64_t *correlation = TL_I64S(cache, API_CALL, CORRELATION_ID);
    int64_t *result = TL_I64S(cache, API_CALL, RESULT);
    for (uint32_t i = 0, row = run->rows[TL_REPEAT_API_CALL], first = run->rows[TL_REPEAT_SLICE]; i < count; i++) {
        if (repeats[i].model->table == TL_REPEAT_API_CALL) {
            slice[row] = first + i;
            correlation[row] = repeats[i].id;
            result[row++] = repeats[i].model->value;
        }
    }
}

static void write_annotations(tl_cache *cache, const tl_repeat_run *run, const tl_repeat *repeats, size_t count) {
    for (uint32_t i = 0, row = run->rows[TL_REPEAT_ANNOTATION]; i < count; i++) {
        const tl_model *model = repeats[i].model;
        if (model->table == TL_REPEAT_ANNOTATION) {
            TL_U32S(cache, ANNOTATION, SLICE_ID)[row] = run->rows[TL_REPEAT_SLICE] + i;
            TL_U32S(cache, ANNOTATION, RANGE_ID)[row] = (uint32_t)TL_MIN((uint64_t)repeats[i].id, TL_NONE);
            TL_U32S(cache, ANNOTATION, DOMAIN)[row] = TL_U32S(cache, ANNOTATION, DOMAIN)[model->row];
            TL_U32S(cache, ANNOTATION, END_ITID)[row] = TL_U32S(cache, ANNOTATION, END_ITID)[model->row];
            TL_LABELS(cache, ANNOTATION, STYLE)[row++] = TL_LABELS(cache, ANNOTATION, STYLE)[model->row];
        }
    }
}

static void write_work(tl_cache *cache, tl_repeat_run run, const tl_repeat *repeats, size_t count) {
    uint32_t *slice = TL_U32S(cache, GPU_SLICE, SLICE_ID);
    uint32_t *context = TL_U32S(cache, GPU_SLICE, CONTEXT);
    uint32_t *green_context = TL_U32S(cache, GPU_SLICE, GREEN_CONTEXT);
    int64_t *correlation = TL_I64S(cache, GPU_SLICE, CORRELATION_ID);
    uint8_t *kind = TL_LABELS(cache, GPU_SLICE, KIND);
    uint32_t *kernel_work = tl_u32s(&cache->tables[TL_TABLE_GPU_KERNEL], TL_GPU_WORK_ID);
    uint32_t *config = TL_U32S(cache, GPU_KERNEL, CONFIG);
    uint32_t work = run.rows[TL_REPEAT_GPU_SLICE];
    uint32_t kernel = run.rows[TL_REPEAT_KERNEL];
    for (uint32_t i = 0; i < count; i++) {
        const tl_model *model = repeats[i].model;
        if (model->table < TL_REPEAT_GPU_SLICE) {
            continue;
        }
        slice[work] = run.rows[TL_REPEAT_SLICE] + i;
        context[work] = model->context;
        green_context[work] = model->green_context;
        correlation[work] = repeats[i].id;
        kind[work] = model->work_kind;
        if (TL_LIKELY(model->table == TL_REPEAT_KERNEL)) {
            kernel_work[kernel] = work;
            config[kernel++] = (uint32_t)model->value;
        } else if (model->table != TL_REPEAT_GPU_SLICE) {
            tl_table *table = &cache->tables[table_ids[model->table]];
            tl_table_copy_row(table, model->row, run.rows[model->table]);
            tl_u32s(table, TL_GPU_WORK_ID)[run.rows[model->table]++] = work;
        }
        work++;
    }
}

static void write_run(const tl_repeats *self, const tl_repeat_run *run) {
    tl_cache *cache = self->builder->cache;
    const tl_repeat *repeats = self->list.items + run->first;
    size_t count = run->counts[TL_REPEAT_SLICE];
    write_slices(cache, run->rows[TL_REPEAT_SLICE], repeats, count, self->args_base);
    if (run->counts[TL_REPEAT_API_CALL]) {
        write_calls(cache, run, repeats, count);
    }
    if (run->counts[TL_REPEAT_ANNOTATION]) {
        write_annotations(cache, run, repeats, count);
    }
    if (run->counts[TL_REPEAT_GPU_SLICE]) {
        tl_table_clear_rows(&cache->tables[TL_TABLE_GPU_SLICE], run->rows[TL_REPEAT_GPU_SLICE],
                            run->counts[TL_REPEAT_GPU_SLICE]);
        write_work(cache, *run, repeats, count);
    }
}

void tl_write_repeats(tl_repeats *self) {
    if (self->args) {
        memcpy(tl_build_arg_words(self->builder)->items + self->args_base, self->args->items,
               self->args->count * sizeof *self->args->items);
        self->args = NULL;
    }
    for (size_t run = 0; self->is_committed && run < self->runs.count; run++) {
        write_run(self, &self->runs.items[run]);
    }
    self->list.count = self->runs.count = self->offers.count = 0;
    self->is_committed = false;
}
