/* The one virtual-table module that serves every table of the cache. */
#ifndef TL_TABLES_MODULE_H
#define TL_TABLES_MODULE_H

#include "tables/sql.h"

/* A table is declared to SQLite only when a statement first names it. */
tl_status tl_sql_add_tables(tl_sql *sql);

/* The visible table of that name, in any letter case; TL_TABLE_COUNT if there is none. */
tl_table_id tl_table_named(tl_text name);

/* Likewise a visible column; -1 if there is none. */
int tl_column_named(const tl_table_def *table, tl_text name);

#endif
