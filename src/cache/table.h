/* A table's storage: one array per stored column. */
#ifndef TL_CACHE_TABLE_H
#define TL_CACHE_TABLE_H

#include "base/memory.h"
#include "cache/schema.h"

enum { TL_MAX_COLUMNS = 40 };

typedef struct tl_table {
    const tl_table_def *def;
    tl_memory *memory;
    uint32_t rows;
    uint32_t ready; /* rows up to here exist already, and are all NULL */
    uint32_t capacity;
    void *cells[TL_MAX_COLUMNS];
} tl_table;

/* A stored column's array. Adding a row may move it. tl_u32s also serves TL_STRING. */
TL_INLINE int64_t *tl_i64s(const tl_table *table, unsigned column) {
    return table->cells[column];
}

TL_INLINE uint32_t *tl_u32s(const tl_table *table, unsigned column) {
    return table->cells[column];
}

TL_INLINE double *tl_f64s(const tl_table *table, unsigned column) {
    return table->cells[column];
}

TL_INLINE uint8_t *tl_labels(const tl_table *table, unsigned column) {
    return table->cells[column];
}

/* Makes room for `extra` more rows, and leaves their cells unset. */
tl_status tl_table_reserve(tl_table *table, size_t extra);

/* Adds `count` rows of NULLs. */
tl_status tl_table_extend(tl_table *table, size_t count);

tl_status tl_table_prepare_rows(tl_table *table, size_t count);

/* Adds a row of NULLs. */
TL_INLINE tl_status tl_table_add(tl_table *table, uint32_t *row) {
    if (TL_UNLIKELY(table->rows >= table->ready)) {
        TL_TRY(tl_table_prepare_rows(table, 1));
    }
    *row = table->rows++;
    return TL_OK;
}

/* Drops the rows from `rows` on. */
void tl_table_truncate(tl_table *table, uint32_t rows);

void tl_table_free(tl_table *table);

#endif
