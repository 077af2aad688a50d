/* Makes SQLite's complaints about unknown names more helpful. */
#ifndef TL_TABLES_SUGGEST_H
#define TL_TABLES_SUGGEST_H

#include "tables/sql.h"

/* If `error` is about an unknown table, column or function in `text`, adds the nearest name and the offset. */
void tl_suggest(tl_sql *sql, const char *text, tl_error *error);

#endif
