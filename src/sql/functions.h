/* The SQL functions of docs/sql.md. */
#ifndef TL_SQL_FUNCTIONS_H
#define TL_SQL_FUNCTIONS_H

#include "sql/sql.h"

enum { TL_PURE_FUNCTION = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS };

tl_status tl_sql_add_scalar_functions(tl_sql *sql);
tl_status tl_sql_add_aggregate_functions(tl_sql *sql);
tl_status tl_sql_add_interval_functions(tl_sql *sql);

/* Internal ones, for the rewriter. */
tl_status tl_sql_add_memo_functions(tl_sql *sql);

#endif
