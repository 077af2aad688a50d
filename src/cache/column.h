/* Reading any column, stored or not, the same way. */
#ifndef TL_CACHE_COLUMN_H
#define TL_CACHE_COLUMN_H

#include "cache/cache.h"

enum { TL_MAX_HOPS = 5 };

/* A row's cell is cells[hops[hop_count - 1][... hops[0][row]]], or NULL if a hop gives TL_NONE. */
typedef struct tl_column {
    const tl_cache *cache;
    const tl_column_def *def;    /* as its table declares it */
    const tl_column_def *origin; /* that which holds the cells; never TL_FOLLOWS */
    const void *cells;
    unsigned hop_count;
    const uint32_t *hops[TL_MAX_HOPS];
    uint32_t hop_rows[TL_MAX_HOPS]; /* the size of the table that each hop leads to */
} tl_column;

/* Valid until a row is added to the cache. */
tl_column tl_column_of(const tl_cache *cache, tl_table_id table, unsigned column);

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
