#include "cache/args.h"

tl_status tl_arg_writer_init(tl_arg_writer *writer, tl_memory *memory, tl_pools *pools) {
    *writer = (tl_arg_writer){.memory = memory, .pools = pools};
    TL_TRY(tl_interner_init(&writer->shapes, &pools->arg_shapes, false));
    TL_TRY(tl_interner_init(&writer->groups, &pools->arg_groups, false));
    return TL_PUSH(memory, &writer->words, 0);
}

void tl_arg_writer_free(tl_arg_writer *writer) {
    tl_interner_free(&writer->shapes);
    tl_interner_free(&writer->groups);
    TL_VECTOR_FREE(&writer->fields);
    TL_VECTOR_FREE(&writer->words);
}

tl_status tl_arg_writer_grow(tl_arg_writer *writer, tl_string key) {
    if (key >> (32 - TL_ARG_TYPE_BITS)) {
        return TL_ERROR_LIMIT;
    }
    TL_TRY(TL_RESERVE(writer->memory, &writer->fields, 1));
    tl_status status = TL_RESERVE(writer->memory, &writer->words, 2 * writer->fields.capacity);
    /* A pipeline's worker goes on after a failure, and must not find room for fields whose words have none. */
    writer->fields.capacity = status == TL_OK ? writer->fields.capacity : writer->fields.count;
    return status;
}

static tl_text bytes_of(const tl_u32_vector *words) {
    return (tl_text){(const char *)words->items, words->count * sizeof *words->items};
}

/* A word at a time, as the fields have just been stored so: wider loads would wait for all those stores. */
static bool has_shape(const tl_arg_writer *writer, tl_string shape) {
    tl_text bytes = tl_pool_text(&writer->pools->arg_shapes, shape);
    size_t count = writer->fields.count;
    if (bytes.length != count * sizeof(uint32_t)) {
        return false;
    }
    size_t same = 0;
    while (same < count && tl_arg_words_of(bytes)[same] == writer->fields.items[same]) {
        same++;
    }
    return same == count;
}

tl_status tl_arg_finish(tl_arg_writer *writer, tl_u32_vector *words, tl_args *args) {
    return tl_arg_finish_like(writer, &(tl_string){TL_NO_STRING}, words, args);
}

tl_status tl_arg_finish_like(tl_arg_writer *writer, tl_string *shape, tl_u32_vector *words, tl_args *args) {
    *args = (tl_args){0};
    if (!writer->count) {
        return TL_OK;
    }
    if (words->count + writer->words.count >= TL_NONE) {
        return TL_ERROR_LIMIT;
    }
    TL_TRY(TL_RESERVE(writer->memory, words, writer->words.count));
    TL_TRY(has_shape(writer, *shape) ? TL_OK : tl_intern(&writer->shapes, bytes_of(&writer->fields), shape));
    uint32_t *record = words->items + words->count;
    memcpy(record, writer->words.items, writer->words.count * sizeof *record);
    record[0] = *shape;
    *args = (tl_args){(uint32_t)words->count, writer->count};
    words->count += writer->words.count;
    tl_arg_reset(writer);
    return TL_OK;
}

tl_status tl_arg_finish_group(tl_arg_writer *writer, tl_args *group) {
    *group = (tl_args){.count = writer->count};
    if (writer->count) {
        TL_TRY(tl_intern(&writer->shapes, bytes_of(&writer->fields), &writer->words.items[0]));
        TL_TRY(tl_intern(&writer->groups, bytes_of(&writer->words), &group->place));
    }
    tl_arg_reset(writer);
    return TL_OK;
}

tl_status tl_arg_add_record(tl_arg_writer *writer, const uint32_t *record) {
    tl_arg_reader reader = tl_arg_read(writer->pools, record);
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        TL_TRY(tl_arg_add(writer, arg.key, arg.type, arg.bits));
    }
    return TL_OK;
}

const uint32_t *tl_slice_record(const tl_cache *cache, uint32_t slice) {
    uint32_t place = TL_U32S(cache, SLICE, ARGS)[slice];
    return place == TL_NONE ? NULL : cache->arg_words.items + place;
}

tl_value tl_arg_value(const tl_pools *pools, tl_arg arg) {
    tl_value value = {TL_NULL};
    if (arg.type == TL_ARG_TEXT) {
        tl_text text = tl_pool_get(&pools->strings, (tl_string)arg.bits);
        value = (tl_value){TL_TEXT, (uint32_t)text.length, .text = text.data};
    } else if (arg.type == TL_ARG_REAL) {
        value.type = TL_REAL;
        memcpy(&value.real, &arg.bits, sizeof value.real);
    } else if (arg.type != TL_ARG_NULL) {
        value = (tl_value){TL_INTEGER, .integer = (int64_t)arg.bits};
    }
    return value;
}

tl_value tl_arg_find(const tl_pools *pools, const uint32_t *record, tl_string key) {
    tl_arg_reader reader = tl_arg_read(pools, key ? record : NULL);
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        if (arg.key == key) {
            return tl_arg_value(pools, arg);
        }
    }
    return (tl_value){TL_NULL};
}
