/* The columns that SQL can name: a table's visible ones, and after those of slice the hidden column self_dur. */
#ifndef TL_QUERY_COLUMNS_H
#define TL_QUERY_COLUMNS_H

#include "query/engine.h"

/* A further hidden column, with the value of `ts + dur`, of a table that has those. Only SQLite reads it. */
#define TL_END_COLUMN "tl_end"

/* In any letter case. */
static inline bool tl_same_name(tl_text a, tl_text b) {
    size_t same = 0;
    for (; a.length == b.length && same < a.length && tl_lower(a.data[same]) == tl_lower(b.data[same]); same++) {
    }
    return a.length == b.length && same == a.length;
}

/* The visible table of that name, in any letter case; TL_TABLE_COUNT if there is none. */
tl_table_id tl_table_named(tl_text name);

/* Likewise a visible column, and any column; -1 if there is none. */
int tl_column_named(const tl_table_def *table, tl_text name);
int tl_sql_column_named(tl_table_id table, tl_text name);

unsigned tl_sql_column_count(tl_table_id table);
const tl_column_def *tl_sql_column_def(tl_table_id table, unsigned column);
const tl_column_def *tl_sql_column_origin(tl_table_id table, unsigned column);
tl_type tl_sql_column_type(tl_table_id table, unsigned column);

/* self_dur and derived columns have no cells until tl_sql_column_fill has given them theirs. */
tl_column tl_sql_column(const tl_engine *engine, tl_table_id table, unsigned column);
tl_status tl_sql_column_fill(const tl_engine *engine, tl_column *column);

static inline bool tl_sql_column_is_ready(const tl_column *column) {
    return column->cells || !((column->def->flags & TL_HIDDEN) || column->origin->derive);
}

#endif
