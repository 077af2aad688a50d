#include "cache/keys.h"

#include "base/dispatch.h"

tl_key_kind tl_column_key_kind(const tl_column *column) {
    if (column->is_loose) {
        return TL_KEYS_LOOSE;
    }
    switch (column->origin->storage) {
    case TL_F64:
        return TL_KEYS_REAL;
    case TL_STRING:
        return TL_KEYS_STRING;
    case TL_LABEL:
        return TL_KEYS_LABEL;
    case TL_COMPUTED: {
        const tl_computed_def *computed = column->origin->computed;
        return computed == &tl_slice_arg_key  ? TL_KEYS_STRING
               : computed->type == TL_INTEGER ? TL_KEYS_INTEGER
               : computed->type == TL_REAL    ? TL_KEYS_REAL
                                              : TL_KEYS_LOOSE;
    }
    default:
        return TL_KEYS_INTEGER;
    }
}

static int64_t loose_key_of_real(double real) {
    return real >= -0x1p63 && real < 0x1p63 && real == (double)(int64_t)real ? (int64_t)real : tl_key_of_real(real);
}

/* Setting one bit of each byte makes the cases of a letter the same. NOCASE also stops at a NUL. */
static uint64_t hash_any_case(tl_text text) {
    size_t length = strnlen(text.data, text.length);
    for (; length && text.data[length - 1] == ' '; length--) {
    }
    uint64_t hash = length;
    for (size_t at = 0; at < length; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, text.data + at, TL_MIN(length - at, sizeof word));
        hash = tl_fold_multiply(hash ^ (word | 0x2020202020202020U), 0x9e3779b97f4a7c15U);
    }
    return hash;
}

static int64_t loose_key_of_text(tl_text text) {
    tl_text bare = text;
    for (; bare.length && (tl_is_space(bare.data[0]) || bare.data[0] == '+'); bare = tl_text_after(bare, 1)) {
    }
    int64_t integer;
    double real;
    if (bare.length && (tl_is_digit(bare.data[0]) || bare.data[0] == '-' || bare.data[0] == '.')) {
        if (tl_parse_integer(tl_text_trim(bare), &integer)) {
            return integer;
        }
        if (tl_parse_real(tl_text_trim(bare), &real)) {
            return loose_key_of_real(real);
        }
    }
    return (int64_t)hash_any_case(text);
}

int64_t tl_loose_key(tl_value value) {
    if (value.type == TL_NULL) {
        return TL_NULL_I64;
    }
    int64_t key = value.type == TL_INTEGER ? value.integer
                  : value.type == TL_REAL  ? loose_key_of_real(value.real)
                                           : loose_key_of_text((tl_text){value.text, value.length});
    return key == TL_NULL_I64 ? 0 : key;
}

/* Without a branch, since NULLs may come in any pattern. */
TL_INLINE int64_t key_unless(uint64_t cell, uint64_t null_cell) {
    return (int64_t)(cell ^ ((0 - (uint64_t)(cell == null_cell)) & (null_cell ^ (uint64_t)TL_NULL_I64)));
}

TL_INLINE int64_t key_at(tl_storage storage, const void *cells, size_t place) {
    switch (storage) {
    case TL_I64:
        return ((const int64_t *)cells)[place];
    case TL_U32:
        return key_unless(((const uint32_t *)cells)[place], TL_NONE);
    case TL_F64:
        return tl_key_of_real(((const double *)cells)[place]);
    case TL_STRING:
        return key_unless(((const uint32_t *)cells)[place], TL_NO_STRING);
    case TL_LABEL:
        return key_unless(((const uint8_t *)cells)[place], 0);
    default:
        return (int64_t)place;
    }
}

/* `storage` is a constant, so each loop is compiled for one. A place may be TL_NONE. */
TL_INLINE void read_as(tl_storage storage, const void *restrict cells, tl_rows places, int64_t *restrict keys) {
    if (places.list) {
        for (size_t i = 0; i < places.count; i++) {
            keys[i] = TL_UNLIKELY(places.list[i] == TL_NONE) ? TL_NULL_I64 : key_at(storage, cells, places.list[i]);
        }
    } else {
        for (size_t i = 0; i < places.count; i++) {
            keys[i] = key_at(storage, cells, places.first + i);
        }
    }
}

TL_INLINE void read_stored_loop(const tl_column *column, tl_rows places, int64_t *keys) {
    switch (column->origin->storage) {
    case TL_I64:
        read_as(TL_I64, column->cells, places, keys);
        break;
    case TL_U32:
        read_as(TL_U32, column->cells, places, keys);
        break;
    case TL_F64:
        read_as(TL_F64, column->cells, places, keys);
        break;
    case TL_STRING:
        read_as(TL_STRING, column->cells, places, keys);
        break;
    case TL_LABEL:
        read_as(TL_LABEL, column->cells, places, keys);
        break;
    default:
        read_as(TL_ROW_ID, NULL, places, keys);
    }
}
TL_VECTORISED(read_stored, (const tl_column *column, tl_rows places, int64_t *keys), (column, places, keys))

/* Many rows that follow into a small table, as slices do into their tracks: its keys are read once, and looked up. */
static void read_through(const tl_column *column, unsigned hop, tl_rows places, int64_t *restrict keys) {
    tl_column rest = tl_column_after(column, hop);
    int64_t known[TL_BLOCK];
    known[0] = TL_NULL_I64; /* TL_NONE wraps around to here */
    tl_column_copy_keys(&rest, (tl_rows){.count = column->hop_rows[hop - 1]}, known + 1);
    for (size_t i = 0; i < places.count; i++) {
        keys[i] = known[(uint32_t)(places.list[i] + 1)];
    }
}

static void read_arguments(const tl_column *column, tl_rows rows, tl_arg_walker *walker, int64_t *keys) {
    const tl_cache *cache = column->cache;
    if (column->number == TL_SLICE_ARG_SLICE_ID) {
        for (size_t i = 0; i < rows.count; i++) {
            uint32_t row = tl_row_at(rows, i);
            keys[i] = TL_UNLIKELY(row == TL_NONE) ? TL_NULL_I64 : tl_arg_walker_slice(walker, cache, row);
        }
        return;
    }
    tl_arg args[TL_BLOCK];
    tl_arg_walker_read(walker, cache, rows, args);
    for (size_t i = 0; i < rows.count; i++) {
        keys[i] = column->number == TL_SLICE_ARG_KEY ? key_unless(args[i].key, TL_NO_STRING)
                                                     : tl_loose_key(tl_arg_value(cache->pools, args[i]));
    }
}

static int64_t computed_key(const tl_column *column, uint32_t row) {
    tl_value value = tl_column_value(column, row);
    return value.type == TL_REAL && column->origin->computed->type == TL_REAL ? tl_key_of_real(value.real)
                                                                              : tl_loose_key(value);
}

/* cells[row] for each of at least one row, and `absent` for TL_NONE. `buffer` may be the rows' own list. */
static const uint32_t *read_words(const uint32_t *cells, tl_rows rows, uint32_t absent, uint32_t *buffer) {
    if (!rows.list) {
        return cells + rows.first;
    }
    for (size_t i = 0; i < rows.count; i++) {
        buffer[i] = TL_UNLIKELY(rows.list[i] == TL_NONE) ? absent : cells[rows.list[i]];
    }
    return buffer;
}

TL_INLINE void read_labels_loop(const uint8_t *restrict cells, tl_rows rows, uint32_t *codes) {
    if (rows.list) {
        for (size_t i = 0; i < rows.count; i++) {
            codes[i] = TL_UNLIKELY(rows.list[i] == TL_NONE) ? 0 : cells[rows.list[i]];
        }
    } else {
        for (size_t i = 0; i < rows.count; i++) {
            codes[i] = cells[rows.first + i];
        }
    }
}
TL_VECTORISED(read_labels, (const uint8_t *cells, tl_rows rows, uint32_t *codes), (cells, rows, codes))

const uint32_t *tl_column_codes(const tl_column *column, tl_rows rows, uint32_t *buffer) {
    for (unsigned hop = 0; hop < column->hop_count; hop++) {
        rows.list = read_words(column->hops[hop], rows, TL_NONE, buffer);
    }
    if (column->origin->storage == TL_LABEL) {
        read_labels(column->cells, rows, buffer);
        return buffer;
    }
    return read_words(column->cells, rows, tl_null_code(column), buffer);
}

const int64_t *tl_column_keys(const tl_column *column, tl_rows rows, tl_arg_walker *walker, int64_t *buffer) {
    if (column->table == TL_TABLE_SLICE_ARG) {
        read_arguments(column, rows, walker, buffer);
        return buffer;
    }
    if (column->origin->storage == TL_COMPUTED || column->is_loose) {
        for (size_t i = 0; i < rows.count; i++) {
            buffer[i] = computed_key(column, tl_row_at(rows, i));
        }
        return buffer;
    }
    uint32_t places[TL_BLOCK];
    for (unsigned hop = 0; hop < column->hop_count && rows.count; hop++) {
        rows.list = read_words(column->hops[hop], rows, TL_NONE, places);
        if (column->hop_rows[hop] < rows.count / 2) {
            read_through(column, hop + 1, rows, buffer);
            return buffer;
        }
    }
    if (!rows.list && rows.count && column->origin->storage == TL_I64) {
        return (const int64_t *)column->cells + rows.first;
    }
    read_stored(column, rows, buffer);
    return buffer;
}

void tl_column_copy_keys(const tl_column *column, tl_rows rows, int64_t *keys) {
    tl_arg_walker walker = {0};
    for (size_t at = 0; at < rows.count; at += TL_BLOCK) {
        tl_rows block = tl_rows_part(rows, at, TL_BLOCK);
        const int64_t *read = tl_column_keys(column, block, &walker, keys + at);
        if (read != keys + at) {
            memcpy(keys + at, read, block.count * sizeof *keys);
        }
    }
}

TL_INLINE int64_t sorted_key(const tl_column *column, size_t row) {
    tl_storage storage = column->origin->storage;
    return storage == TL_COMPUTED ? computed_key(column, (uint32_t)row)
                                  : key_at(storage, column->cells, tl_column_place(column, (uint32_t)row));
}

uint32_t tl_column_lower_bound(const tl_column *column, int64_t key, uint32_t near) {
    size_t rows = column->cache->tables[column->table].rows;
    if (column->def->storage == TL_ROW_ID) {
        return key < 0 ? 0 : (uint32_t)TL_MIN((uint64_t)key, (uint64_t)rows);
    }
    if (column->def->storage == TL_COMPUTED && column->def->computed->lower_bound) {
        return column->def->computed->lower_bound(column->cache, key);
    }
    /* Joins probe in ascending order more often than not, so gallop. All rows before `below` are less than the key. */
    size_t below = TL_MIN((size_t)near, rows);
    size_t step = 1;
    for (; below && sorted_key(column, below - 1) >= key; step *= 2) {
        below -= TL_MIN(step, below);
    }
    for (; below + step <= rows && sorted_key(column, below + step - 1) < key; step *= 2) {
        below += step;
    }
    for (step /= 2; step; step /= 2) {
        below += below + step <= rows && sorted_key(column, below + step - 1) < key ? step : 0;
    }
    return (uint32_t)below;
}

void tl_column_find_rows(const tl_column *column, const int64_t *keys, size_t count, uint32_t *near, uint32_t *rows) {
    uint32_t limit = column->cache->tables[column->table].rows;
    for (size_t i = 0; column->def->storage == TL_ROW_ID && i < count; i++) {
        rows[i] = (uint64_t)keys[i] < limit ? (uint32_t)keys[i] : TL_NONE;
    }
    for (size_t i = 0; column->def->storage != TL_ROW_ID && i < count; i++) {
        *near = keys[i] == TL_NULL_I64 ? *near : tl_column_lower_bound(column, keys[i], *near);
        rows[i] = *near < limit && sorted_key(column, *near) == keys[i] ? *near : TL_NONE;
    }
}
