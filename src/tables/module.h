/* The one virtual-table module that serves every table of the cache, and the functions that give some of their rows. */
#ifndef TL_TABLES_MODULE_H
#define TL_TABLES_MODULE_H

#include "query/columns.h"
#include "query/order.h"
#include "tables/host.h"

/* A table is declared to SQLite only when a statement first names it. */
tl_status tl_host_add_tables(tl_host *host);

/* ---- Shared by the module's files ---- */

enum { TL_MAX_ROW_ARGUMENTS = 2 };

/* A table function whose rows are some of a table's, so that they are filtered and ordered as the table's are. */
typedef struct tl_row_function {
    const char *name;
    const char *usage;
    tl_table_id table;
    unsigned argument_count;
    double rows; /* in a typical call */
    tl_status (*find)(tl_engine *engine, sqlite3_value **arguments, tl_u32_vector *rows);
} tl_row_function;

extern const tl_row_function tl_row_functions[];
extern const size_t tl_row_function_count;

typedef struct tl_vtab {
    sqlite3_vtab base;
    tl_engine *engine;
    tl_table_id table;
    const tl_row_function *function; /* or NULL */
    uint32_t rows;
    unsigned column_count; /* the function's arguments, or TL_END_COLUMN, come after these */
    bool has_end;
    unsigned ts, dur; /* the columns that it adds */
    tl_column columns[TL_MAX_COLUMNS];
    double rows_per_key[TL_MAX_COLUMNS]; /* 0 until estimated */
    sqlite3_vtab_cursor *spare;          /* a correlated subquery opens a cursor for each outer row */
} tl_vtab;

typedef enum tl_delivery { TL_DELIVER_ASCENDING, TL_DELIVER_DESCENDING, TL_DELIVER_SORTED } tl_delivery;

/* xFilter gets the function's arguments, then an operand for each constraint, and then one for each bound on the end.
 */
typedef struct tl_table_plan {
    uint8_t argument_count;
    uint8_t constraint_count;
    uint8_t term_count;
    uint8_t delivery;
    bool is_ordered;
    bool has_end_bound[2]; /* from above, and from below */
    struct tl_planned_constraint {
        uint8_t column;
        uint8_t op;
        bool is_loose;
    } constraints[TL_MAX_FILTERS];
    struct tl_planned_term {
        uint8_t column;
        bool descending;
    } terms[TL_MAX_ORDER_TERMS];
} tl_table_plan;

/* xBestIndex. The plan's text is for people; the tl_table_plan follows it, at the offset that the plan's number gives.
 */
int tl_plan_table(sqlite3_vtab *table, sqlite3_index_info *info);

int tl_cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor);
int tl_cursor_close(sqlite3_vtab_cursor *cursor);
void tl_cursor_free(sqlite3_vtab_cursor *cursor);
int tl_cursor_filter(sqlite3_vtab_cursor *cursor, int offset, const char *text, int argc, sqlite3_value **argv);
int tl_cursor_next(sqlite3_vtab_cursor *cursor);
int tl_cursor_is_at_end(sqlite3_vtab_cursor *cursor);
int tl_cursor_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column);
int tl_cursor_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid);

#endif
