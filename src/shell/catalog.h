/* The tables and views that a connection has, the user's own included, for .tables, .schema and completion. */
#ifndef TL_SHELL_CATALOG_H
#define TL_SHELL_CATALOG_H

#include "base/arena.h"
#include "shell/shell.h"

typedef struct tl_catalog_column {
    const char *name;
    const char *type;
    const char *unit;
    const char *description;
} tl_catalog_column;

typedef struct tl_catalog_table {
    const char *name;
    const char *kind; /* table, view, report, or "user table" and "user view" */
    const char *description;
    tl_value rows; /* NULL where counting would take a query */
    size_t first_column;
    size_t column_count;
} tl_catalog_table;

typedef struct tl_catalog {
    tl_memory *memory;
    tl_arena names;
    TL_VECTOR(tl_catalog_table) tables;
    TL_VECTOR(tl_catalog_column) columns;
} tl_catalog;

/* Free the catalog even if this fails. */
tl_status tl_catalog_read(tl_catalog *catalog, tl_memory *memory, const tl_traces *traces, tl_error *error);
void tl_catalog_free(tl_catalog *catalog);

/* In any letter case; NULL if there is none. */
const tl_catalog_table *tl_catalog_find(const tl_catalog *catalog, tl_text name);

/* `pattern` is a name, a part of names, or has the wildcards * and %. An empty one matches all. */
tl_status tl_catalog_print_tables(tl_shell *shell, const tl_traces *traces, const char *pattern, tl_error *error);
tl_status tl_catalog_print_schema(tl_shell *shell, const tl_traces *traces, const char *pattern, tl_error *error);

#endif
