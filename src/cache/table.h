/* A table's storage: one array per stored column. Cells hold numbers, rows and ids, never pointers. */
#ifndef TL_CACHE_TABLE_H
#define TL_CACHE_TABLE_H

#include "base/memory.h"
#include "base/parallel.h"
#include "cache/schema.h"

enum { TL_MAX_COLUMNS = 40 };

#define TL_COLUMN_BIT(column) ((uint64_t)1 << (column))

typedef struct tl_table {
    const tl_table_def *def;
    tl_memory *memory;
    uint32_t rows;
    uint32_t ready; /* rows up to here exist already, and are all NULL */
    uint32_t capacity;
    bool expects_many; /* see tl_ample_capacity */
    uint64_t absent;   /* a bit per stored column that has no cells: a later stage derives it, or has used it up */
    uint64_t borrowed; /* a bit per column whose cells belong to someone else */
    /* Optional: other threads hold it as readers while they write cells, which then stay put. */
    pthread_rwlock_t *writers;
    void *cells[TL_MAX_COLUMNS];
} tl_table;

/* Growing holds up every thread that writes to a table or list, while room that is never written costs only budget. So
 * what has a good many items, and is expected to get far more, grows in long steps, as far as the budget can spare
 * them. Gives the capacity for at least `count` items of `size` bytes. */
size_t tl_ample_capacity(const tl_memory *memory, size_t count, size_t size);

/* Around moving what those threads write to. `writers` may be NULL. */
static inline void tl_hold_writers(pthread_rwlock_t *writers) {
    if (writers) {
        pthread_rwlock_wrlock(writers);
    }
}

static inline void tl_release_writers(pthread_rwlock_t *writers) {
    if (writers) {
        pthread_rwlock_unlock(writers);
    }
}

/* A stored column's array, which is read-only if the table is. Adding a row may move it. tl_u32s also serves
 * TL_STRING. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TL_CELLS_AS(type, table, column) \
    _Generic((table), const tl_table *: (const type *)(table)->cells[column], tl_table *: (type *)(table)->cells[column])
/* NOLINTEND(bugprone-macro-parentheses) */
#define tl_i64s(table, column) TL_CELLS_AS(int64_t, table, column)
#define tl_u32s(table, column) TL_CELLS_AS(uint32_t, table, column)
#define tl_f64s(table, column) TL_CELLS_AS(double, table, column)
#define tl_labels(table, column) TL_CELLS_AS(uint8_t, table, column)

/* Bytes per cell; 0 for a column that takes no storage, or is absent. */
size_t tl_table_width(const tl_table *table, unsigned column);

/* Gives an absent column its cells, and leaves them unset. On success it has taken over the block `spare`, if any. */
tl_status tl_table_add_column(tl_table *table, unsigned column, void *spare);

/* Frees a column's cells, unless they are borrowed. It is then absent. */
void tl_table_drop_column(tl_table *table, unsigned column);

/* Has a column use `cells`, one per row, which must outlive the table and are never written or freed. A table that
 * grows copies them first. */
void tl_table_borrow_column(tl_table *table, unsigned column, const void *cells);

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

/* These two need the rows to be reserved, and read no field of the table that adding a row changes. */
void tl_table_clear_rows(tl_table *table, size_t first, size_t count);
void tl_table_copy_row(tl_table *table, uint32_t from, uint32_t to);

/* Drops the rows from `rows` on. */
void tl_table_truncate(tl_table *table, uint32_t rows);

/* Drops the rows from `first` on whose byte of `keeps`, which begins at that row, is 0. Nothing may refer to them. */
void tl_table_drop_rows(tl_threads threads, tl_table *table, uint32_t first, const uint8_t *keeps);

/* Gives back the room beyond the last row. */
void tl_table_trim(tl_table *table);

void tl_table_free(tl_table *table);

#endif
