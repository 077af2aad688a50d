#include "query/operators/arguments.h"

enum { ROWS_PER_SHAPE = 4 };

/* The word of a record at which the key's value lies, unless a group before it may have the key too. */
struct tl_arg_places {
    uint32_t word;
    uint8_t type; /* TL_ARG_NULL if it is absent; TL_ARG_GROUP if the record must be searched */
};

static tl_arg_places place_in_shape(const tl_pools *pools, tl_string shape, tl_string key, bool may_be_in_group) {
    tl_text fields = tl_pool_get(&pools->arg_shapes, shape);
    uint32_t word = 1;
    for (size_t at = 0; at < fields.length; at += sizeof(uint32_t)) {
        uint32_t field = tl_load_u32(fields.data + at);
        tl_arg_type type = field & TL_ARG_TYPE_MASK;
        if (type == TL_ARG_GROUP ? may_be_in_group : field >> TL_ARG_TYPE_BITS == key) {
            return (tl_arg_places){word, (uint8_t)type};
        }
        word += tl_arg_words(type);
    }
    return (tl_arg_places){0, TL_ARG_NULL};
}

tl_status tl_arg_places_if_worth_it(const tl_engine *engine, tl_arena *arena, tl_string key, size_t rows,
                                    const tl_arg_places **places) {
    const tl_pools *pools = engine->cache->pools;
    *places = NULL;
    if (rows < (size_t)pools->arg_shapes.count * ROWS_PER_SHAPE + pools->arg_groups.count) {
        return TL_OK;
    }
    tl_arg_places *found = tl_arena_alloc(engine->memory, arena, pools->arg_shapes.count * sizeof *found);
    if (!found) {
        return TL_ERROR_MEMORY;
    }
    for (tl_string shape = 1; shape < pools->arg_shapes.count; shape++) {
        found[shape] = place_in_shape(pools, shape, key, false);
    }
    bool is_in_group = false;
    for (tl_string group = 1; group < pools->arg_groups.count && !is_in_group; group++) {
        is_in_group = found[tl_load_u32(tl_pool_get(&pools->arg_groups, group).data)].word > 0;
    }
    for (tl_string shape = 1; is_in_group && shape < pools->arg_shapes.count; shape++) {
        found[shape] = place_in_shape(pools, shape, key, true);
    }
    *places = found;
    return TL_OK;
}

TL_INLINE bool key_of_arg(tl_arg arg, bool is_mixed, int64_t *key) {
    if (is_mixed) {
        return tl_mixed_of_arg(arg, key);
    }
    *key = arg.type == TL_ARG_NULL ? TL_NULL_I64 : (int64_t)arg.bits;
    return arg.type <= TL_ARG_U32 || (arg.type == TL_ARG_I64 && *key != TL_NULL_I64);
}

TL_INLINE tl_arg find_arg(const tl_pools *pools, const uint32_t *record, tl_string key, const tl_arg_places *places) {
    tl_arg_places place = places ? places[record[0]] : (tl_arg_places){0, TL_ARG_GROUP};
    if (place.type != TL_ARG_GROUP) {
        uint64_t high = place.type >= TL_ARG_I64 ? record[place.word + 1] : 0;
        return (tl_arg){key, place.type, place.type == TL_ARG_NULL ? 0 : record[place.word] | high << 32};
    }
    tl_arg_reader reader = tl_arg_read(pools, record);
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        if (arg.key == key) {
            return arg;
        }
    }
    return (tl_arg){key, TL_ARG_NULL};
}

bool tl_read_args(const tl_cache *cache, tl_string key, const tl_arg_places *places, const int64_t *slices,
                  size_t count, bool are_mixed, int64_t *keys) {
    bool fits = true;
    for (size_t i = 0, limit = key ? TL_ROWS(cache, SLICE) : 0; i < count; i++) {
        const uint32_t *record = (uint64_t)slices[i] < limit ? tl_slice_record(cache, (uint32_t)slices[i]) : NULL;
        fits &= key_of_arg(record ? find_arg(cache->pools, record, key, places) : (tl_arg){0}, are_mixed, &keys[i]);
    }
    return fits;
}

bool tl_read_arg_values(const tl_cache *cache, tl_rows rows, tl_arg_walker *walker, bool are_mixed, int64_t *keys) {
    bool fits = true;
    tl_arg args[TL_BLOCK];
    tl_arg_walker_read(walker, cache, rows, args);
    for (size_t i = 0; i < rows.count; i++) {
        fits &= key_of_arg(args[i], are_mixed, &keys[i]);
    }
    return fits;
}
