#include "report/own/shapes.h"

#include <inttypes.h>

#include "cache/args.h"

enum { UNJUDGED, SHAPE, NO_SHAPE };

static const char prefix[] = "Input Dims";

/* Traces of 2021 spell it `Input dims`. */
static bool is_shape_key(tl_text key) {
    return (tl_text_starts_with(key, prefix) || tl_text_starts_with(key, "Input dims")) &&
           (key.length == sizeof prefix - 1 || key.data[sizeof prefix - 1] == '[');
}

uint64_t tl_shapes_hash(const tl_cache *cache, uint8_t *known, uint32_t slice) {
    uint64_t hash = 0;
    tl_arg_reader reader = tl_arg_read(cache->pools, tl_slice_record(cache, slice));
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        if (known[arg.key] == UNJUDGED) {
            known[arg.key] = is_shape_key(tl_cache_text(cache, arg.key)) ? SHAPE : NO_SHAPE;
        }
        if (known[arg.key] == SHAPE) {
            hash = tl_hash_pair(hash + ((uint64_t)arg.key << TL_ARG_TYPE_BITS | arg.type), arg.bits,
                                cache->pools->strings.seed);
        }
    }
    return hash;
}

static size_t count_brackets(tl_text path) {
    size_t count = 0;
    for (size_t i = 0; i < path.length; i++) {
        count += path.data[i] == '[';
    }
    return count;
}

static tl_status repeat(tl_memory *memory, tl_buffer *text, char c, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TL_TRY(tl_buffer_append(memory, text, &c, 1));
    }
    return TL_OK;
}

/* Closes and opens the lists that lie between two neighbouring values, at paths such as [0][2] and [1][0]. */
static tl_status write_between(tl_memory *memory, tl_buffer *text, tl_text from, tl_text to) {
    size_t shared = 0;
    while (shared < from.length && shared < to.length && from.data[shared] == to.data[shared]) {
        shared++;
    }
    TL_TRY(repeat(memory, text, ']', count_brackets(tl_text_after(from, shared))));
    TL_TRY(from.length && to.length ? tl_buffer_append(memory, text, ", ", 2) : TL_OK);
    return repeat(memory, text, '[', count_brackets(tl_text_after(to, shared)));
}

tl_status tl_shapes_text(const tl_cache *cache, tl_memory *memory, uint32_t slice, tl_buffer *text) {
    text->count = 0;
    tl_text last = TL_LITERAL("");
    tl_arg_reader reader = tl_arg_read(cache->pools, tl_slice_record(cache, slice));
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        tl_text key = tl_cache_text(cache, arg.key);
        if (!is_shape_key(key)) {
            continue;
        }
        tl_text path = tl_text_after(key, sizeof prefix - 1);
        tl_value value = tl_arg_value(cache->pools, arg);
        TL_TRY(write_between(memory, text, last, path));
        TL_TRY(value.type == TL_INTEGER
                   ? tl_buffer_printf(memory, text, "%" PRId64, value.integer)
                   : tl_buffer_printf(memory, text, "%s", value.type == TL_TEXT ? value.text : "[]"));
        last = path;
    }
    return write_between(memory, text, last, TL_LITERAL(""));
}
