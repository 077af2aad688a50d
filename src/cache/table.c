#include "cache/table.h"

#include <math.h>
#include <string.h>

/* Rows are set to NULL this many at a time: few enough to be in the CPU's cache still when they are filled. */
enum { ROWS_AT_ONCE = 256 };

/* With room for this many rows, a table's columns are large blocks. */
enum { LARGE_ROWS = TL_LARGE_BLOCK / sizeof(uint32_t) };

size_t tl_ample_capacity(const tl_memory *memory, size_t count, size_t size) {
    enum { GOOD_MANY = 1 << 10, STEP = 8, MARGIN = 4 };
    uint64_t capacity = count < GOOD_MANY ? count : (uint64_t)STEP * TL_MAX(count, (size_t)LARGE_ROWS);
    while (capacity > count && !tl_memory_can_reserve(memory, MARGIN * capacity * size)) {
        capacity /= 2;
    }
    return TL_MAX(count, TL_MIN(capacity, (uint64_t)UINT32_MAX));
}

size_t tl_table_width(const tl_table *table, unsigned column) {
    return table->absent & TL_COLUMN_BIT(column) ? 0 : tl_storage_width(table->def->columns[column].storage);
}

tl_status tl_table_add_column(tl_table *table, unsigned column, void *spare) {
    table->ready = table->capacity = table->rows;
    table->cells[column] =
        tl_realloc(table->memory, spare, table->rows, tl_storage_width(table->def->columns[column].storage));
    if (!table->cells[column]) {
        return TL_ERROR_MEMORY;
    }
    table->absent &= ~TL_COLUMN_BIT(column);
    return TL_OK;
}

void tl_table_drop_column(tl_table *table, unsigned column) {
    tl_free(table->borrowed & TL_COLUMN_BIT(column) ? NULL : table->cells[column]);
    table->cells[column] = NULL;
    table->borrowed &= ~TL_COLUMN_BIT(column);
    table->absent |= TL_COLUMN_BIT(column);
}

void tl_table_borrow_column(tl_table *table, unsigned column, const void *cells) {
    tl_table_drop_column(table, column);
    table->cells[column] = (void *)cells;
    table->borrowed |= TL_COLUMN_BIT(column);
    table->absent &= ~TL_COLUMN_BIT(column);
    table->ready = table->capacity = table->rows;
}

static tl_status resize_column(tl_table *table, unsigned column, size_t capacity, size_t width) {
    bool is_borrowed = table->borrowed & TL_COLUMN_BIT(column);
    /* Columns of bytes become large blocks together with the others, and so are not copied again either. */
    size_t room = capacity < LARGE_ROWS ? capacity : TL_MAX(capacity, TL_LARGE_BLOCK / width);
    void *cells = tl_realloc(table->memory, is_borrowed ? NULL : table->cells[column], room, width);
    if (!cells) {
        return TL_ERROR_MEMORY;
    }
    if (is_borrowed && table->rows) {
        memcpy(cells, table->cells[column], table->rows * width);
    }
    table->cells[column] = cells;
    table->borrowed &= ~TL_COLUMN_BIT(column);
    return TL_OK;
}

static tl_status resize_columns(tl_table *table, size_t capacity) {
    for (unsigned column = 0; column < table->def->column_count; column++) {
        size_t width = tl_table_width(table, column);
        TL_TRY(width ? resize_column(table, column, capacity, width) : TL_OK);
    }
    table->capacity = (uint32_t)capacity;
    return TL_OK;
}

static size_t row_size(const tl_table *table) {
    size_t size = 0;
    for (unsigned column = 0; column < table->def->column_count; column++) {
        size += tl_table_width(table, column);
    }
    return size;
}

tl_status tl_table_reserve(tl_table *table, size_t extra) {
    if (extra <= table->capacity - table->rows) {
        return TL_OK;
    }
    if (extra > UINT32_MAX - table->rows) {
        return TL_ERROR_LIMIT;
    }
    uint64_t step = table->capacity < (1 << 20) ? (uint64_t)table->capacity * 3 + 16 : table->capacity / 4;
    uint64_t capacity = TL_MAX(table->rows + extra, TL_MIN(table->capacity + step, (uint64_t)UINT32_MAX));
    if (table->expects_many) {
        size_t ample = tl_ample_capacity(table->memory, table->rows + extra, row_size(table));
        capacity = TL_MAX(capacity, ample);
    }
    tl_hold_writers(table->writers);
    tl_status status = resize_columns(table, capacity);
    tl_release_writers(table->writers);
    return status;
}

static void set_null(tl_table *table, unsigned column, size_t begin, size_t end) {
    tl_storage storage = table->def->columns[column].storage;
    size_t width = tl_table_width(table, column);
    if (!width) {
        return;
    }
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
    } else {
        memset((char *)table->cells[column] + begin * width, storage == TL_U32 ? 0xff : 0, (end - begin) * width);
    }
}

void tl_table_clear_rows(tl_table *table, size_t first, size_t count) {
    for (unsigned column = 0; column < table->def->column_count; column++) {
        set_null(table, column, first, first + count);
    }
}

void tl_table_copy_row(tl_table *table, uint32_t from, uint32_t to) {
    for (unsigned column = 0; column < table->def->column_count; column++) {
        size_t width = tl_table_width(table, column);
        if (width) {
            memcpy((char *)table->cells[column] + to * width, (char *)table->cells[column] + from * width, width);
        }
    }
}

tl_status tl_table_prepare_rows(tl_table *table, size_t count) {
    TL_TRY(tl_table_reserve(table, count));
    size_t begin = TL_MAX(table->rows, table->ready);
    size_t end = TL_MIN(table->rows + TL_MAX(count, (size_t)ROWS_AT_ONCE), (size_t)table->capacity);
    if (begin < end) {
        tl_table_clear_rows(table, begin, end - begin);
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
    table->capacity = table->borrowed ? rows : table->capacity;
}

void tl_table_trim(tl_table *table) {
    table->ready = table->capacity = table->rows;
    for (unsigned column = 0; column < table->def->column_count; column++) {
        if (!(table->borrowed & TL_COLUMN_BIT(column))) {
            tl_trim(table->cells[column], table->rows * tl_table_width(table, column));
        }
    }
}

void tl_table_free(tl_table *table) {
    for (unsigned column = 0; column < TL_MAX_COLUMNS; column++) {
        tl_table_drop_column(table, column);
    }
    *table = (tl_table){.def = table->def, .memory = table->memory};
}
