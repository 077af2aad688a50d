#include "parser/readers/sqlite/record.h"

#include <math.h>

tl_status tl_record_plan_init(tl_record_plan *plan, const tl_scan *scan) {
    static const size_t own_cells[] = {
        [TL_REPEATS_BY_ROWID] = TL_END_CELL + 1, [TL_REPEATS_BY_ID_CELL] = TL_ID_CELL + 1};
    *plan = (tl_record_plan){scan->column_count, .own_cells = own_cells[scan->shortcuts.repeats]};
    for (size_t column = 0; column < scan->column_count; column++) {
        if (scan->columns[column]) {
            plan->field_count = TL_MAX(plan->field_count, scan->columns[column]->field + 1);
        }
    }
    plan->targets = tl_alloc(scan->database->memory, plan->field_count + 1, 1);
    if (!plan->targets) {
        return TL_ERROR_MEMORY;
    }
    uint8_t spare = (uint8_t)scan->column_count;
    memset(plan->targets, spare, plan->field_count);
    for (uint8_t column = 0; column < spare; column++) {
        const tl_source_column *source = scan->columns[column];
        if (!source) {
            continue;
        }
        uint8_t *target = &plan->targets[source->field];
        *target = *target == spare ? column : *target;
        if (*target != column || source->is_rowid || source->is_real) {
            plan->fixes[plan->fix_count++] = (struct tl_cell_fix){column, *target, source->is_rowid, source->is_real};
            plan->own_cells = source->is_rowid || *target < plan->own_cells ? 0 : plan->own_cells;
        }
    }
    return TL_OK;
}

void tl_record_plan_free(tl_record_plan *plan) {
    tl_free(plan->targets);
}

void tl_record_reader_free(tl_record_reader *reader) {
    for (size_t place = 0; place < TL_COUNT(reader->shapes); place++) {
        tl_free(reader->shapes[place]);
    }
}

/* The serial types. Those between NULL and REAL are integers; from FIRST_BLOB on, blobs and texts alternate. */
enum { SERIAL_NULL = 0, SERIAL_REAL = 7, SERIAL_ZERO, SERIAL_ONE, SERIAL_FIRST_BLOB = 12 };

/* More than any record has, for the types that are reserved. */
static uint64_t field_size(uint64_t serial) {
    static const uint32_t sizes[SERIAL_FIRST_BLOB] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0, UINT32_MAX, UINT32_MAX};
    return serial < SERIAL_FIRST_BLOB ? sizes[serial] : (serial - SERIAL_FIRST_BLOB) / 2;
}

static void add_field(tl_record_shape *shape, uint8_t column, uint64_t serial, uint32_t offset) {
    if (serial >= SERIAL_FIRST_BLOB || serial == SERIAL_REAL) {
        shape->types[column] = serial == SERIAL_REAL ? TL_REAL : serial & 1 ? TL_TEXT : TL_BLOB;
        shape->cells[column] = (int64_t)(field_size(serial) << 32 | offset);
        shape->has_others = true;
    } else if (serial != SERIAL_NULL) {
        shape->types[column] = TL_INTEGER;
        shape->cells[column] = serial == SERIAL_ONE;
        if (serial < SERIAL_REAL) {
            shape->integers[shape->integer_count++] =
                (tl_integer_field){offset, (uint16_t)(64 - 8 * field_size(serial)), column};
        }
    }
}

/* Absent columns stay NULL, and so do those that were added to the table after the record. */
static bool read_header(const tl_record_plan *plan, const uint8_t *record, size_t size, tl_record_shape *shape) {
    shape->integer_count = 0;
    shape->has_others = false;
    for (size_t column = 0; column < plan->column_count; column++) {
        shape->types[column] = TL_NULL;
        shape->cells[column] = TL_NULL_I64;
    }
    uint64_t offset;
    const uint8_t *at = tl_record_varint(record, &offset);
    if (offset > size) {
        return false;
    }
    const uint8_t *header_end = record + offset;
    for (uint32_t field = 0; field < plan->field_count && at < header_end; field++) {
        uint64_t serial;
        at = tl_record_varint(at, &serial);
        if (field_size(serial) > size - offset) {
            return false;
        }
        if (plan->targets[field] < plan->column_count) {
            add_field(shape, plan->targets[field], serial, (uint32_t)offset);
        }
        offset += field_size(serial);
    }
    for (const struct tl_cell_fix *fix = plan->fixes; fix < plan->fixes + plan->fix_count; fix++) {
        shape->has_others |= fix->is_rowid || shape->types[fix->source] != TL_NULL;
    }
    shape->size = (uint32_t)offset;
    return at <= header_end;
}

static void find_shared_bytes(const tl_record_plan *plan, const uint8_t *record, tl_record_shape *shape) {
    shape->key_size = 0;
    if (!plan->own_cells || shape->size > sizeof shape->shared) {
        return;
    }
    uint8_t *shared = memset(shape->shared, 0, sizeof shape->shared);
    uint64_t header_size;
    tl_record_varint(record, &header_size);
    memset(shared, 0xff, header_size);
    size_t own = 0;
    for (const tl_integer_field *field = shape->integers; field < shape->integers + shape->integer_count; field++) {
        if (field->column < plan->own_cells) {
            shape->own[field->column] = *field;
            own++;
        } else {
            memset(shared + field->offset, 0xff, (64U - field->shift) / 8);
        }
    }
    for (size_t column = 0; column < plan->column_count; column++) {
        if (shape->types[column] > TL_INTEGER) {
            memset(shared + (uint32_t)shape->cells[column], 0xff, (uint64_t)shape->cells[column] >> 32);
        }
    }
    shape->key_size = own == plan->own_cells ? (shape->size + 15) / 16 * 2 : 0;
}

tl_status tl_record_learn_shape(tl_record_reader *reader, size_t place, const uint8_t *record, size_t size) {
    if (!reader->shapes[place]) {
        reader->shapes[place] = tl_alloc_zero(reader->memory, 1, sizeof(tl_record_shape));
    }
    tl_record_shape *shape = reader->shapes[place];
    if (!shape) {
        return TL_ERROR_MEMORY;
    }
    shape->header_size = 0;
    if (!read_header(reader->plan, record, size, shape)) {
        return TL_ERROR_FORMAT;
    }
    find_shared_bytes(reader->plan, record, shape);
    if (record[0] <= sizeof shape->header) {
        shape->header_size = record[0];
        shape->header[0] = tl_record_last_word(record, record[0]);
        memcpy(shape->header + 1, record, (record[0] - (size_t)1) / 8 * 8);
    }
    return TL_OK;
}

static bool is_nan(int64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return isnan(real);
}

void tl_record_finish(const tl_record_plan *plan, tl_record record, uint8_t *types, int64_t *cells) {
    for (size_t column = 0; column < plan->column_count; column++) {
        if (types[column] >= TL_TEXT) {
            cells[column] += (int64_t)record.offset;
        } else if (types[column] == TL_REAL) {
            int64_t bits = (int64_t)tl_big_endian_64(record.bytes + record.offset + (uint32_t)cells[column]);
            types[column] = is_nan(bits) ? TL_NULL : TL_REAL;
            cells[column] = is_nan(bits) ? TL_NULL_I64 : bits;
        }
    }
    for (size_t place = 0; place < plan->fix_count; place++) {
        struct tl_cell_fix fix = plan->fixes[place];
        types[fix.column] = fix.is_rowid ? TL_INTEGER : types[fix.source];
        cells[fix.column] = fix.is_rowid ? record.rowid : cells[fix.source];
        if (fix.is_real && types[fix.column] == TL_INTEGER) {
            double real = (double)cells[fix.column];
            types[fix.column] = TL_REAL;
            cells[fix.column] = (int64_t)tl_load_u64(&real);
        }
    }
}
