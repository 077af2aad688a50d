#include "parser/database/record.h"

#include <math.h>

tl_status tl_record_plan_init(tl_record_plan *plan, const tl_scan *scan) {
    *plan = (tl_record_plan){0};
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
        }
    }
    return TL_OK;
}

void tl_record_plan_free(tl_record_plan *plan) {
    tl_free(plan->targets);
}

enum { SERIAL_REAL = 7, SERIAL_FIRST_RESERVED = 10, SERIAL_FIRST_BLOB = 12 };

/* NULL and the integers, by serial type: a cell is `(word >> shift & keep) | constant`, whatever the type. */
static const struct {
    int64_t keep[SERIAL_FIRST_RESERVED];
    int64_t constant[SERIAL_FIRST_RESERVED];
    uint8_t size[SERIAL_FIRST_RESERVED];
    uint8_t shift[SERIAL_FIRST_RESERVED];
    uint8_t type[SERIAL_FIRST_RESERVED];
} serials = {
    .keep = {0, -1, -1, -1, -1, -1, -1, -1, 0, 0},
    .constant = {TL_NULL_I64, 0, 0, 0, 0, 0, 0, 0, 0, 1},
    .size = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0},
    .shift = {0, 56, 48, 40, 32, 16, 0, 0, 0, 0},
    .type = {TL_NULL, TL_INTEGER, TL_INTEGER, TL_INTEGER, TL_INTEGER, TL_INTEGER, TL_INTEGER, TL_REAL, TL_INTEGER,
             TL_INTEGER},
};

TL_INLINE int64_t big_endian_word(const uint8_t *at) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    return (int64_t)__builtin_bswap64(tl_load_u64(at));
#else
    return (int64_t)tl_load_u64(at);
#endif
}

static bool is_nan(int64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return isnan(real);
}

TL_INLINE void apply_fixes(const tl_record_plan *plan, int64_t rowid, uint8_t *types, int64_t *cells) {
    for (size_t place = 0; place < plan->fix_count; place++) {
        struct tl_cell_fix fix = plan->fixes[place];
        types[fix.column] = fix.is_rowid ? TL_INTEGER : types[fix.source];
        cells[fix.column] = fix.is_rowid ? rowid : cells[fix.source];
        if (fix.is_real && types[fix.column] == TL_INTEGER) {
            double real = (double)cells[fix.column];
            types[fix.column] = TL_REAL;
            cells[fix.column] = (int64_t)tl_load_u64(&real);
        }
    }
}

bool tl_record_decode(const tl_record_plan *plan, const uint8_t *bytes, size_t offset, size_t size, int64_t rowid,
                      uint8_t *restrict types, int64_t *restrict cells) {
    uint64_t header_size;
    const uint8_t *serial_at = tl_record_varint(bytes + offset, &header_size);
    if (header_size > size || size == 0) {
        return false;
    }
    const uint8_t *header_end = bytes + offset + header_size;
    const uint8_t *target = plan->targets;
    const uint8_t *targets_end = target + plan->field_count;
    uint64_t body = offset + header_size;
    uint64_t end = offset + size;
    for (; target < targets_end && serial_at < header_end && body <= end; target++) {
        uint64_t serial = *serial_at++;
        uint8_t column = *target;
        if (TL_UNLIKELY(serial >= SERIAL_FIRST_RESERVED)) {
            serial_at = tl_record_varint(serial_at - 1, &serial);
            if (serial < SERIAL_FIRST_BLOB) {
                return false;
            }
            uint64_t length = (serial - SERIAL_FIRST_BLOB) / 2;
            types[column] = serial & 1 ? TL_TEXT : TL_BLOB;
            cells[column] = (int64_t)(length << 32 | body);
            body += length;
            continue;
        }
        int64_t word = big_endian_word(bytes + body);
        if (TL_UNLIKELY(serial == SERIAL_REAL) && is_nan(word)) {
            body += sizeof(double);
            serial = 0;
        }
        types[column] = serials.type[serial];
        cells[column] = (word >> serials.shift[serial] & serials.keep[serial]) | serials.constant[serial];
        body += serials.size[serial];
    }
    /* The record is older than the columns that were added to its table. */
    for (; target < targets_end; target++) {
        types[*target] = TL_NULL;
        cells[*target] = TL_NULL_I64;
    }
    apply_fixes(plan, rowid, types, cells);
    return body <= end && serial_at <= header_end;
}
