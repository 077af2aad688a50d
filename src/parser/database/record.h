/* Decodes one record of a table into the cells of a tl_row. Every size in it is checked before use. */
#ifndef TL_PARSER_DATABASE_RECORD_H
#define TL_PARSER_DATABASE_RECORD_H

#include "parser/database/source.h"

/* A record is followed by this many readable bytes, so that numbers can be loaded whole. */
enum { TL_RECORD_PADDING = 32 };

/* Where the fields of a table's records go. A row has one cell more than the scan has columns: the spare one takes the
 * fields that nobody wants, which spares a branch for each. */
typedef struct tl_record_plan {
    uint8_t *targets;     /* per field */
    uint32_t field_count; /* up to the last one that is wanted */
    /* The columns whose cells are not simply their fields. */
    struct tl_cell_fix {
        uint8_t column;
        uint8_t source; /* the cell that has the field; another where a column is wanted twice */
        bool is_rowid;
        bool is_real;
    } fixes[TL_MAX_SCAN_COLUMNS];
    size_t fix_count;
} tl_record_plan;

tl_status tl_record_plan_init(tl_record_plan *plan, const tl_scan *scan);
void tl_record_plan_free(tl_record_plan *plan);

/* Reads a variable-length integer of up to nine bytes, and returns what follows it. */
TL_INLINE const uint8_t *tl_record_varint(const uint8_t *at, uint64_t *value) {
    uint64_t result = 0;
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

/* The record is the `size` bytes at `offset` in `bytes`. Cells of absent columns are left alone. False if corrupt. */
bool tl_record_decode(const tl_record_plan *plan, const uint8_t *bytes, size_t offset, size_t size, int64_t rowid,
                      uint8_t *restrict types, int64_t *restrict cells);

#endif
