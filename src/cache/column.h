/* Reading any column, stored or not, the same way. */
#ifndef TL_CACHE_COLUMN_H
#define TL_CACHE_COLUMN_H

#include "cache/cache.h"

enum { TL_MAX_HOPS = 5 };

/* A row's cell is cells[hops[hop_count - 1][... hops[0][row]]], or NULL if a hop gives TL_NONE. */
typedef struct tl_column {
    const tl_cache *cache;
    tl_table_id table;
    unsigned number;
    bool is_loose;               /* its text is read as loose keys (keys.h) */
    const tl_column_def *def;    /* as its table declares it */
    const tl_column_def *origin; /* that which holds the cells; never TL_FOLLOWS */
    const void *cells;
    unsigned hop_count;
    const uint32_t *hops[TL_MAX_HOPS];
    uint32_t hop_rows[TL_MAX_HOPS]; /* the size of the table that each hop leads to */
} tl_column;

/* An index map: the rows `list[0]` to `list[count - 1]`, or without a list `count` rows from `first` on. */
typedef struct tl_rows {
    const uint32_t *list;
    uint32_t first;
    uint32_t count;
} tl_rows;

TL_INLINE uint32_t tl_row_at(tl_rows rows, size_t place) {
    return rows.list ? rows.list[place] : rows.first + (uint32_t)place;
}

/* At most `count` of the rows, from `place` on. */
TL_INLINE tl_rows tl_rows_part(tl_rows rows, size_t place, size_t count) {
    uint32_t kept = (uint32_t)TL_MIN(count, rows.count - place);
    return rows.list ? (tl_rows){rows.list + place, 0, kept} : (tl_rows){NULL, rows.first + (uint32_t)place, kept};
}

/* How many of the ascending rows are below `row`. */
TL_INLINE uint32_t tl_rows_below(tl_rows rows, uint64_t row) {
    if (!rows.list) {
        return row < rows.first ? 0 : (uint32_t)TL_MIN(row - rows.first, (uint64_t)rows.count);
    }
    uint32_t below = 0;
    for (uint32_t above = rows.count; below < above;) {
        uint32_t middle = below + (above - below) / 2;
        if (rows.list[middle] < row) {
            below = middle + 1;
        } else {
            above = middle;
        }
    }
    return below;
}

static inline tl_rows tl_rows_of(const tl_u32_vector *rows) {
    return (tl_rows){rows->items, 0, (uint32_t)rows->count};
}

/* Valid until a row is added to the cache. */
tl_column tl_column_of(const tl_cache *cache, tl_table_id table, unsigned column);

/* What is left of a column after its first hops. Its rows are those of the table that they lead to. */
tl_column tl_column_after(const tl_column *column, unsigned hops);

/* Splits a column that follows through a much smaller table, as a slice's thread does through its track: `leader` gives
 * the row of that table, and `rest` the cell for such a row. Gives that table's size; 0 if there is none. */
uint32_t tl_column_split(const tl_column *column, tl_column *leader, tl_column *rest);

/* The place of a row's cell in `cells`, or TL_NONE. */
TL_INLINE uint32_t tl_column_place(const tl_column *column, uint32_t row) {
    for (unsigned hop = 0; hop < column->hop_count && row != TL_NONE; hop++) {
        row = column->hops[hop][row];
    }
    return row;
}

/* Text lives as long as the cache. */
tl_value tl_column_value(const tl_column *column, uint32_t row);

#endif
