/* Values between SQLite and the cache. */
#ifndef TL_TABLES_VALUE_H
#define TL_TABLES_VALUE_H

#include <sqlite3.h>

#include "query/value.h"

/* Text lives as long as `value` is unchanged. */
tl_value tl_value_from_sqlite(sqlite3_value *value);

/* Sets `bytes` to what is equal only for values that are, in type and content. */
tl_status tl_write_values(tl_memory *memory, tl_buffer *bytes, sqlite3_value **values, size_t count);

/* Whether the value is a whole number of 64 bits, also if it is written as a real or a text. */
bool tl_value_as_integer(sqlite3_value *value, int64_t *integer);

/* Whether it is such a number, and one of the first `rows`. */
bool tl_value_as_row(sqlite3_value *value, uint32_t rows, uint32_t *row);

/* Makes a function's call fail. `message` is for TL_ERROR_SQL. */
void tl_function_fail(sqlite3_context *context, tl_status status, const char *message);

/* Each finishes `text`, and gives an SQLite result. The first's is a CREATE TABLE that lacks its last parenthesis, and
 * `trust` is SQLITE_VTAB_INNOCUOUS or SQLITE_VTAB_DIRECTONLY. */
int tl_declare_table(sqlite3 *db, sqlite3_str *text, int trust);
int tl_prepare_built(sqlite3 *db, sqlite3_str *text, sqlite3_stmt **statement);

/* Gives the SQLite result for a method of a virtual table, with `message` if that is a failure. */
int tl_table_fail(sqlite3_vtab *table, tl_status status, const char *message);

/* `lifetime` is SQLITE_STATIC for text of the cache, else SQLITE_TRANSIENT. */
void tl_value_to_sqlite(sqlite3_context *context, tl_value value, sqlite3_destructor_type lifetime);

/* The SQLite result that stands for a status, and the reverse. */
int tl_status_to_sqlite(tl_status status);
tl_status tl_status_from_sqlite(int code);

/* "INTEGER", "REAL", "TEXT" or "". */
const char *tl_type_name(tl_type type);

#endif
