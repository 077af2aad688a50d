#include "parser/trackers/draft/builder.h"

tl_status tl_builder_init(tl_builder *builder, tl_memory *memory, tl_pools *pools, tl_error *error) {
    *builder = (tl_builder){
        .cache = &builder->draft.cache,
        .memory = memory,
        .error = error,
        .threads = TL_ONE_THREAD,
        .chunk_size = 256 * 1024,
    };
    tl_pool_init(&builder->keys, memory);
    tl_cache_init(&builder->restored, memory, pools);
    TL_TRY(tl_draft_init(&builder->draft, memory, pools));
    TL_TRY(tl_interner_init(&builder->recent_keys, &builder->keys, false));
    TL_TRY(tl_interner_init(&builder->strings, &pools->strings, true));
    return tl_arg_writer_init(&builder->args, memory, pools);
}

static void free_lookups(tl_builder *builder) {
    if (!builder->cache) {
        return;
    }
    if (builder->parts.state) {
        builder->parts.free(builder->parts.state);
    }
    tl_interner_free(&builder->strings);
    tl_interner_free(&builder->recent_keys);
    tl_pool_free(&builder->keys);
    tl_arg_writer_free(&builder->args);
    TL_VECTOR_FREE(&builder->row_of_key);
    tl_map *maps[] = {&builder->processes, &builder->threads_by_id, &builder->gpus,
                      &builder->chains,    &builder->issues,        &builder->kernel_names};
    for (size_t i = 0; i < TL_COUNT(maps); i++) {
        tl_map_free(maps[i]);
    }
    builder->cache = NULL;
}

tl_status tl_builder_close(tl_builder *builder) {
    TL_TRY(builder->parts.state ? builder->parts.close(builder) : TL_OK);
    tl_status status = tl_build_issue(builder, TL_SEVERITY_WARNING, "invalid_utf8", builder->strings.repairs,
                                      TL_NULL_I64, "a text is not valid UTF-8; its bad bytes became U+FFFD");
    free_lookups(builder);
    return status;
}

void tl_builder_free(tl_builder *builder) {
    free_lookups(builder);
    tl_draft_free(&builder->draft);
    tl_cache_free(&builder->restored);
}

tl_status tl_build_row_of_key(tl_builder *builder, const void *key, size_t size, uint32_t **row) {
    tl_string id;
    TL_TRY(tl_intern(&builder->recent_keys, (tl_text){key, size}, &id));
    while (builder->row_of_key.count <= id) {
        TL_TRY(TL_PUSH(builder->memory, &builder->row_of_key, TL_NONE));
    }
    *row = &builder->row_of_key.items[id];
    return TL_OK;
}

/* ---- Text and issues ---- */

tl_status tl_build_printf(tl_builder *builder, tl_string *id, const char *format, ...) {
    tl_buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    tl_status status = tl_buffer_vprintf(builder->memory, &text, format, arguments);
    va_end(arguments);
    if (status == TL_OK) {
        status = tl_build_string(builder, (tl_text){text.items, text.count}, id);
    }
    TL_VECTOR_FREE(&text);
    return status;
}

tl_status tl_build_issue(tl_builder *builder, tl_severity severity, const char *kind, uint64_t count, int64_t offset,
                         const char *format, ...) {
    if (!count) {
        return TL_OK;
    }
    builder->is_repeatable = false;
    tl_cache *cache = builder->cache;
    tl_string key;
    uint32_t *row;
    TL_TRY(tl_intern(&builder->recent_keys, tl_text_of(kind), &key));
    TL_TRY(tl_map_entry(builder->memory, &builder->issues, key, 0, &row));
    if (*row != TL_NONE) {
        TL_I64S(cache, LOAD_ISSUE, COUNT)[*row] += (int64_t)count;
        return TL_OK;
    }
    va_list arguments;
    va_start(arguments, format);
    tl_status status = tl_add_issue_with(cache, 0, severity, kind, count, format, arguments);
    va_end(arguments);
    TL_TRY(status);
    *row = TL_ROWS(cache, LOAD_ISSUE) - 1;
    TL_I64S(cache, LOAD_ISSUE, FIRST_OFFSET)[*row] = offset;
    return TL_OK;
}

/* ---- Slices ---- */

tl_status tl_build_grow_list(tl_builder *builder, tl_any_vector list, size_t extra) {
    if (extra <= *list.capacity - *list.count) {
        return TL_OK;
    }
    tl_hold_writers(builder->cache->list_writers);
    tl_status status = tl_vector_grow(builder->memory, list.items, list.capacity, *list.count + extra, list.item_size);
    tl_release_writers(builder->cache->list_writers);
    return status;
}

tl_status tl_build_extend_args(tl_builder *builder, size_t count, uint32_t *base) {
    tl_u32_vector *all = tl_build_arg_words(builder);
    *base = (uint32_t)all->count;
    if (all->count + count >= TL_NONE) {
        return tl_fail(builder->error, TL_ERROR_LIMIT, "its arguments pass the limit of 16 GiB");
    }
    TL_TRY(tl_build_reserve_args(builder, count));
    all->count += count;
    return TL_OK;
}

tl_status tl_build_append_args(tl_builder *builder, const tl_u32_vector *words, uint32_t *base) {
    TL_TRY(tl_build_extend_args(builder, words->count, base));
    if (words->count) {
        memcpy(tl_build_arg_words(builder)->items + *base, words->items, words->count * sizeof *words->items);
    }
    return TL_OK;
}

static tl_status add_args(tl_builder *builder, uint32_t slice, tl_args args) {
    tl_cache *cache = builder->cache;
    uint32_t place = TL_U32S(cache, SLICE, ARGS)[slice];
    if (place != TL_NONE) {
        TL_TRY(tl_arg_add_record(&builder->args, tl_build_arg_words(builder)->items + place));
        TL_TRY(tl_arg_add_record(&builder->args, tl_build_arg_words(builder)->items + args.place));
        TL_TRY(tl_build_args(builder, &args));
    }
    TL_U32S(cache, SLICE, ARGS)[slice] = args.place;
    TL_U32S(cache, SLICE, ARG_COUNT)[slice] = args.count;
    return TL_OK;
}

tl_status tl_build_slice_end(tl_builder *builder, uint32_t slice, int64_t end, tl_args args) {
    int64_t *dur = &TL_I64S(builder->cache, SLICE, DUR)[slice];
    if (__builtin_sub_overflow(end, TL_I64S(builder->cache, SLICE, TS)[slice], dur) || *dur < 0) {
        *dur = 0;
        TL_TRY(tl_build_issue(builder, TL_SEVERITY_WARNING, "negative_duration", 1, TL_NULL_I64,
                              "a slice ends before it begins; kept with no length"));
    }
    return args.count ? add_args(builder, slice, args) : TL_OK;
}

tl_status tl_build_parent(tl_builder *builder, uint32_t slice, uint32_t parent) {
    TL_TRY(TL_PUSH(builder->memory, &builder->draft.links.parents, slice));
    return TL_PUSH(builder->memory, &builder->draft.links.parents, parent);
}

tl_status tl_build_annotation(tl_builder *builder, uint32_t slice, tl_string domain, tl_annotation_style style,
                              uint32_t *row) {
    TL_TRY(TL_ADD_ROW(builder->cache, ANNOTATION, row));
    TL_U32S(builder->cache, ANNOTATION, SLICE_ID)[*row] = slice;
    TL_U32S(builder->cache, ANNOTATION, DOMAIN)[*row] = domain;
    TL_LABELS(builder->cache, ANNOTATION, STYLE)[*row] = (uint8_t)style;
    return TL_OK;
}

/* ---- Arrows and counters ---- */

tl_status tl_build_flow(tl_builder *builder, uint32_t slice_out, uint32_t slice_in) {
    return tl_add_flow(builder->cache, slice_out, slice_in);
}

tl_status tl_build_flow_chain(tl_builder *builder, uint64_t scope, uint64_t id, uint32_t *chain) {
    uint32_t *known;
    TL_TRY(tl_map_entry(builder->memory, &builder->chains, scope, id, &known));
    if (*known == TL_NONE) {
        *known = builder->draft.links.chain_count++;
    }
    *chain = *known;
    return TL_OK;
}

tl_status tl_build_flow_point(tl_builder *builder, tl_flow_point point) {
    return TL_PUSH(builder->memory, &builder->draft.links.points, point);
}

tl_status tl_build_wait(tl_builder *builder, uint32_t slice, int64_t correlation) {
    return TL_PUSH(builder->memory, &builder->draft.links.waits, (tl_correlated_slice){correlation, slice});
}

tl_status tl_build_counter(tl_builder *builder, uint32_t track, int64_t ts, double value, uint32_t slice) {
    tl_cache *cache = builder->cache;
    uint32_t sample;
    TL_TRY(TL_ADD_ROW(cache, COUNTER, &sample));
    TL_I64S(cache, COUNTER, TS)[sample] = ts;
    TL_U32S(cache, COUNTER, TRACK_ID)[sample] = track;
    TL_F64S(cache, COUNTER, VALUE)[sample] = value;
    if (TL_U32S(cache, TRACK, FLAGS)[track] & TL_TRACK_GPU_COUNTER) {
        uint32_t row;
        TL_TRY(TL_ADD_ROW(cache, GPU_COUNTER, &row));
        TL_U32S(cache, GPU_COUNTER, ROW)[row] = sample;
        TL_U32S(cache, GPU_COUNTER, SLICE_ID)[row] = slice;
    }
    return TL_OK;
}
