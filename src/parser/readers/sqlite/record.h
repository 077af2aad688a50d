/*
 * Decodes records of a table into the cells of a tl_row. Every size in them is checked before use.
 *
 * A record's header gives the type and width of each field. A table's records repeat a few headers, so each is turned
 * once into a shape: the cells that the header alone settles (NULL, 0 and 1), and where the others lie.
 */
#ifndef TL_READERS_SQLITE_RECORD_H
#define TL_READERS_SQLITE_RECORD_H

#include "parser/readers/sqlite/source.h"

/* A record is followed by this many readable bytes, so that it can be loaded as whole words and registers. */
enum { TL_RECORD_PADDING = 144 };

/* Where the fields of a table's records go. */
typedef struct tl_record_plan {
    size_t column_count;
    uint8_t *targets;     /* per field: its column, or column_count if nobody wants it */
    uint32_t field_count; /* up to the last one that is wanted */
    /* The columns whose cells are not simply their fields. */
    struct tl_cell_fix {
        uint8_t column;
        uint8_t source; /* the cell that has the field; another where a column is wanted twice */
        bool is_rowid;
        bool is_real;
    } fixes[TL_MAX_SCAN_COLUMNS];
    size_t fix_count;
    size_t own_cells; /* how many of the first a repeat does not share with its model; 0 if there are no repeats */
} tl_record_plan;

tl_status tl_record_plan_init(tl_record_plan *plan, const tl_scan *scan);
void tl_record_plan_free(tl_record_plan *plan);

/* Cells are copied in blocks, so a row's arrays must have room for this many more than it has columns. */
enum { TL_RECORD_BLOCK = 8 };

enum { TL_SHAPE_KEY_WORDS = 8, TL_SHAPE_BITS = 8, TL_MODEL_KEY_WORDS = 32 };

typedef struct tl_integer_field {
    uint32_t offset;
    uint16_t shift;
    uint16_t column;
} tl_integer_field;

typedef struct tl_record_shape {
    uint64_t header[TL_SHAPE_KEY_WORDS]; /* its last word, then the others */
    uint32_t header_size;                /* 0 if it is not to be found again */
    uint32_t size;                       /* the least that a record with this header has */
    uint32_t integer_count;
    bool has_others;
    /* A model's key is the record's first `key_size` words, without the bytes that `shared` clears: those of `own` and
     * of the fields that nobody wants. The size is 0 if records of this shape are never repeats. */
    uint32_t key_size;
    tl_integer_field own[TL_ID_CELL + 1];
    uint64_t shared[TL_MODEL_KEY_WORDS];
    uint8_t types[TL_MAX_SCAN_COLUMNS];
    tl_integer_field integers[TL_MAX_SCAN_COLUMNS];
    int64_t cells[TL_MAX_SCAN_COLUMNS]; /* for a real, its offset; a text's offset counts from the record */
} tl_record_shape;

/* One thread's recent shapes, by the hash of their headers. All zero but `plan` and `memory` is empty. */
typedef struct tl_record_reader {
    const tl_record_plan *plan;
    tl_memory *memory;
    tl_record_shape *shapes[1 << TL_SHAPE_BITS];
} tl_record_reader;

void tl_record_reader_free(tl_record_reader *reader);

/* Reads a variable-length integer of up to nine bytes, and returns what follows it. */
TL_INLINE const uint8_t *tl_record_varint(const uint8_t *at, uint64_t *value) {
    uint64_t result = 0;
#pragma GCC unroll 4
    for (unsigned length = 0; length < 8; length++) {
        uint8_t byte = *at++;
        result = result << 7 | (byte & 0x7f);
        if (byte < 0x80) {
            *value = result;
            return at;
        }
    }
    *value = result << 8 | *at;
    return at + 1;
}

TL_INLINE uint64_t tl_big_endian_64(const uint8_t *at) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    return __builtin_bswap64(tl_load_u64(at));
#else
    return tl_load_u64(at);
#endif
}

TL_INLINE int64_t tl_record_integer(const uint8_t *record, tl_integer_field field) {
    return (int64_t)tl_big_endian_64(record + field.offset) >> field.shift;
}

typedef struct tl_record {
    const uint8_t *bytes; /* what the offsets of a row's texts count from */
    size_t offset;
    size_t size;
    int64_t rowid;
} tl_record;

/* What is left of a leaf page. All places but `start` count from the page's first byte. */
typedef struct tl_leaf {
    const uint8_t *bytes;  /* what the offsets of a row's texts count from */
    size_t start;          /* of the page in `bytes` */
    uint32_t pointer;      /* to the next cell */
    uint32_t pointers_end; /* where the cells may begin */
    uint32_t usable;       /* where they end */
} tl_leaf;

/* The record of the cell at `offset`. Of a long one, only the start is there. */
TL_INLINE tl_record tl_record_of_cell(const uint8_t *bytes, size_t offset) {
    uint64_t size;
    uint64_t rowid;
    const uint8_t *start = tl_record_varint(tl_record_varint(bytes + offset, &size), &rowid);
    return (tl_record){bytes, (size_t)(start - bytes), TL_MIN(size, SIZE_MAX), (int64_t)rowid};
}

/* The longest record that a leaf holds whole, as SQLite's format has it. */
TL_INLINE uint32_t tl_max_local_size(uint32_t usable) {
    return usable - 35;
}

/* Makes the shape at `place` that of the record. TL_ERROR_FORMAT if its header is corrupt. */
tl_status tl_record_learn_shape(tl_record_reader *reader, size_t place, const uint8_t *record, size_t size);

/* Completes the cells that are no integers, and those of the plan's fixes. */
void tl_record_finish(const tl_record_plan *plan, tl_record record, uint8_t *types, int64_t *cells);

/* The last word of a header of `size` bytes, without what follows the header. */
TL_INLINE uint64_t tl_record_last_word(const uint8_t *header, size_t size) {
    return tl_big_endian_64(header + (size - 1) / 8 * 8) >> (-size % 8 * 8);
}

TL_INLINE tl_status tl_record_shape_of(tl_record_reader *reader, const uint8_t *record, size_t size,
                                       const tl_record_shape **shape) {
    size_t header_size = record[0];
    size_t place = 0;
    if (TL_LIKELY(header_size - 1 < TL_MIN(size, sizeof(*shape)->header))) {
        size_t last = (header_size - 1) / 8;
        uint64_t last_word = tl_record_last_word(record, header_size);
        uint64_t hash = last_word;
        for (size_t word = 0; word < last; word++) {
            hash = hash * 37 + tl_load_u64(record + word * 8);
        }
        place = hash * 0x9e3779b97f4a7c15U >> (64 - TL_SHAPE_BITS);
        *shape = reader->shapes[place];
        if (TL_LIKELY(*shape)) {
            uint64_t difference = (*shape)->header[0] ^ last_word;
            for (size_t word = 0; word < last; word++) {
                difference |= (*shape)->header[word + 1] ^ tl_load_u64(record + word * 8);
            }
            if (TL_LIKELY(!difference && (*shape)->header_size == header_size)) {
                return TL_OK;
            }
        }
    }
    tl_status status = tl_record_learn_shape(reader, place, record, size);
    *shape = reader->shapes[place];
    return status;
}

/* TL_ERROR_FORMAT if the record is corrupt. */
TL_INLINE tl_status tl_record_decode(tl_record_reader *reader, tl_record record, uint8_t *restrict types,
                                     int64_t *restrict cells) {
    const uint8_t *start = record.bytes + record.offset;
    const tl_record_shape *shape;
    TL_TRY(tl_record_shape_of(reader, start, record.size, &shape));
    if (TL_UNLIKELY(shape->size > record.size)) {
        return TL_ERROR_FORMAT;
    }
    for (size_t column = 0, count = reader->plan->column_count; column < count; column += TL_RECORD_BLOCK) {
        memcpy(types + column, shape->types + column, TL_RECORD_BLOCK);
        memcpy(cells + column, shape->cells + column, TL_RECORD_BLOCK * sizeof *cells);
        __asm__(""); /* or the compiler makes one call of the loop, which costs more than the copying */
    }
    const tl_integer_field *end = shape->integers + shape->integer_count;
    for (const tl_integer_field *field = shape->integers; field < end; field++) {
        cells[field->column] = tl_record_integer(start, *field);
    }
    if (shape->has_others) {
        tl_record_finish(reader->plan, record, types, cells);
    }
    return TL_OK;
}

#endif
