#include "tables/module.h"

#include "cache/end_index.h"
#include "tables/value.h"

static int declare(sqlite3 *db, const tl_vtab *self) {
    sqlite3_str *text = sqlite3_str_new(db);
    for (unsigned column = 0; column < self->column_count; column++) {
        const tl_column_def *def = self->columns[column].def;
        /* Only for a column that is NOT NULL does SQLite ask the table for the order that min() needs. */
        sqlite3_str_appendf(text, "%s\"%w\" %s%s%s", column ? "," : "CREATE TABLE x(", def->name,
                            tl_type_name(tl_sql_column_type(self->table, column)),
                            def->flags & TL_HIDDEN ? " HIDDEN" : "", def->flags & TL_SORTED ? " NOT NULL" : "");
    }
    for (unsigned argument = 0; self->function && argument < self->function->argument_count; argument++) {
        sqlite3_str_appendf(text, ",tl_argument%u HIDDEN", argument + 1);
    }
    sqlite3_str_appendall(text, self->has_end ? "," TL_END_COLUMN " BLOB HIDDEN" : "");
    return tl_declare_table(db, text, SQLITE_VTAB_INNOCUOUS);
}

static int connect_table(sqlite3 *db, void *context, int argc, const char *const *argv, sqlite3_vtab **table,
                         char **message) {
    (void)argc, (void)message;
    tl_engine *engine = context;
    tl_vtab *self = tl_alloc_zero(engine->memory, 1, sizeof *self);
    if (!self) {
        return SQLITE_NOMEM;
    }
    for (size_t i = 0; i < tl_row_function_count; i++) {
        self->function = strcmp(argv[0], tl_row_functions[i].name) == 0 ? &tl_row_functions[i] : self->function;
    }
    self->engine = engine;
    self->table = self->function ? self->function->table : tl_table_named(tl_text_of(argv[0]));
    self->rows = engine->cache->tables[self->table].rows;
    /* SQLite gives a call's arguments to the first hidden columns, so a function can have no others. */
    self->column_count =
        self->function ? tl_visible_columns(tl_table_def_of(self->table)) : tl_sql_column_count(self->table);
    for (unsigned column = 0; column < self->column_count; column++) {
        self->columns[column] = tl_sql_column(engine, self->table, column);
    }
    self->has_end = !self->function && tl_interval_columns(self->table, &self->ts, &self->dur);
    int code = declare(db, self);
    if (code != SQLITE_OK) {
        tl_free(self);
        return code;
    }
    *table = &self->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
    tl_cursor_free(((tl_vtab *)table)->spare);
    sqlite3_free(table->zErrMsg);
    tl_free(table);
    return SQLITE_OK;
}

static const sqlite3_module module = {
    .xConnect = connect_table,
    .xBestIndex = tl_plan_table,
    .xDisconnect = disconnect_table,
    .xOpen = tl_cursor_open,
    .xClose = tl_cursor_close,
    .xFilter = tl_cursor_filter,
    .xNext = tl_cursor_next,
    .xEof = tl_cursor_is_at_end,
    .xColumn = tl_cursor_cell,
    .xRowid = tl_cursor_rowid,
};

tl_status tl_host_add_tables(tl_host *host) {
    tl_engine *engine = &host->engine;
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        const tl_table_def *def = tl_table_def_of(table);
        TL_TRY(def->hidden ? TL_OK
                           : tl_status_from_sqlite(sqlite3_create_module(host->db, def->name, &module, engine)));
    }
    for (size_t i = 0; i < tl_row_function_count; i++) {
        TL_TRY(tl_status_from_sqlite(sqlite3_create_module(host->db, tl_row_functions[i].name, &module, engine)));
    }
    return TL_OK;
}
