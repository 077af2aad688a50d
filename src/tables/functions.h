/* The SQL functions of docs/sql.md. */
#ifndef TL_TABLES_FUNCTIONS_H
#define TL_TABLES_FUNCTIONS_H

#include "tables/sql.h"

tl_status tl_sql_add_scalar_functions(tl_sql *sql);

#endif
