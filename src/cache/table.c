#include "cache/table.h"

#include <math.h>
#include <string.h>

/* Rows are set to NULL this many at a time: few enough to be in the CPU's cache still when they are filled. */
enum { ROWS_AT_ONCE = 256 };

tl_status tl_table_reserve(tl_table *table, size_t extra) {
    if (extra <= table->capacity - table->rows) {
        return TL_OK;
    }
    if (extra > UINT32_MAX - table->rows) {
        return TL_ERROR_LIMIT;
    }
    uint64_t step = table->capacity < (1 << 20) ? (uint64_t)table->capacity * 3 + 16 : table->capacity / 4;
    uint64_t capacity = TL_MAX(table->rows + extra, TL_MIN(table->capacity + step, (uint64_t)UINT32_MAX));
    for (unsigned column = 0; column < table->def->column_count; column++) {
        size_t width = tl_storage_width(table->def->columns[column].storage);
        if (width) {
            void *cells = tl_realloc(table->memory, table->cells[column], capacity, width);
            if (!cells) {
                return TL_ERROR_MEMORY;
            }
            table->cells[column] = cells;
        }
    }
    table->capacity = (uint32_t)capacity;
    return TL_OK;
}

static void set_null(const tl_table *table, unsigned column, size_t begin, size_t end) {
    tl_storage storage = table->def->columns[column].storage;
    size_t width = tl_storage_width(storage);
    if (storage == TL_I64) {
        int64_t *cells = tl_i64s(table, column);
        for (size_t row = begin; row < end; row++) {
            cells[row] = TL_NULL_I64;
        }
    } else if (storage == TL_F64) {
        double *cells = tl_f64s(table, column);
        for (size_t row = begin; row < end; row++) {
            cells[row] = NAN;
        }
    } else if (width) {
        memset((char *)table->cells[column] + begin * width, storage == TL_U32 ? 0xff : 0, (end - begin) * width);
    }
}

tl_status tl_table_prepare_rows(tl_table *table, size_t count) {
    TL_TRY(tl_table_reserve(table, count));
    size_t begin = TL_MAX(table->rows, table->ready);
    size_t end = TL_MIN(table->rows + TL_MAX(count, (size_t)ROWS_AT_ONCE), (size_t)table->capacity);
    if (begin < end) {
        for (unsigned column = 0; column < table->def->column_count; column++) {
            set_null(table, column, begin, end);
        }
        table->ready = (uint32_t)end;
    }
    return TL_OK;
}

tl_status tl_table_extend(tl_table *table, size_t count) {
    TL_TRY(tl_table_prepare_rows(table, count));
    table->rows += (uint32_t)count;
    return TL_OK;
}

void tl_table_truncate(tl_table *table, uint32_t rows) {
    table->rows = rows;
    table->ready = rows;
}

void tl_table_free(tl_table *table) {
    for (unsigned column = 0; column < TL_MAX_COLUMNS; column++) {
        tl_free(table->cells[column]);
    }
    *table = (tl_table){.def = table->def, .memory = table->memory};
}
