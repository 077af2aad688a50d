#include "cache/slice_arg.h"

#include "cache/args.h"

/* The last slice whose first argument is not after `row`. */
static uint32_t slice_of(const tl_cache *cache, uint32_t row) {
    const uint32_t *first = TL_U32S(cache, SLICE, FIRST_ARG);
    uint32_t slice = 0;
    for (uint32_t size = TL_ROWS(cache, SLICE); size > 1; size -= size / 2) {
        slice += first[slice + size / 2] <= row ? size / 2 : 0;
    }
    return slice;
}

static tl_arg arg_of(const tl_cache *cache, uint32_t row) {
    uint32_t slice = slice_of(cache, row);
    tl_arg_reader reader = tl_arg_read(cache->pools, tl_slice_record(cache, slice));
    tl_arg arg = {0};
    for (uint32_t at = TL_U32S(cache, SLICE, FIRST_ARG)[slice]; at <= row; at++) {
        tl_arg_next(&reader, &arg);
    }
    return arg;
}

static void read_slices(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    for (size_t i = 0; i < count; i++) {
        values[i] = (tl_value){TL_INTEGER, .integer = slice_of(cache, rows[i])};
    }
}

static uint32_t first_row_of(const tl_cache *cache, int64_t slice) {
    if (slice >= TL_ROWS(cache, SLICE)) {
        return TL_ROWS(cache, SLICE_ARG);
    }
    return slice < 0 ? 0 : TL_U32S(cache, SLICE, FIRST_ARG)[slice];
}

static void read_keys(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    for (size_t i = 0; i < count; i++) {
        values[i] = tl_arg_value(cache->pools, (tl_arg){.type = TL_ARG_TEXT, .bits = arg_of(cache, rows[i]).key});
    }
}

static void read_values(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    for (size_t i = 0; i < count; i++) {
        values[i] = tl_arg_value(cache->pools, arg_of(cache, rows[i]));
    }
}

const tl_computed_def tl_slice_arg_slice = {TL_INTEGER, read_slices, first_row_of};
const tl_computed_def tl_slice_arg_key = {TL_TEXT, read_keys, NULL};
const tl_computed_def tl_slice_arg_value = {TL_NULL, read_values, NULL};
