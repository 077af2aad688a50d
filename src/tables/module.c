#include "tables/module.h"

#include "cache/column.h"
#include "tables/value.h"

typedef struct cache_table {
    sqlite3_vtab base;
    uint32_t rows;
    tl_sql *sql;
    tl_column columns[TL_MAX_COLUMNS];
} cache_table;

typedef struct cache_cursor {
    sqlite3_vtab_cursor base;
    uint32_t row;
    uint32_t end;
} cache_cursor;

static bool is_named(const char *name, tl_text text) {
    return strlen(name) == text.length && sqlite3_strnicmp(name, text.data, (int)text.length) == 0;
}

tl_table_id tl_table_named(tl_text name) {
    tl_table_id table = 0;
    while (table < TL_TABLE_COUNT &&
           (tl_table_def_of(table)->hidden || !is_named(tl_table_def_of(table)->name, name))) {
        table++;
    }
    return table;
}

int tl_column_named(const tl_table_def *table, tl_text name) {
    int column = (int)tl_visible_columns(table) - 1;
    while (column >= 0 && !is_named(table->columns[column].name, name)) {
        column--;
    }
    return column;
}

static int connect_table(sqlite3 *db, void *context, int argc, const char *const *argv, sqlite3_vtab **table,
                         char **message) {
    (void)argc, (void)message;
    tl_sql *sql = context;
    tl_table_id id = tl_table_named(tl_text_of(argv[0]));
    const tl_table_def *def = tl_table_def_of(id);
    cache_table *self = tl_alloc_zero(sql->memory, 1, sizeof *self);
    if (!self) {
        return SQLITE_NOMEM;
    }
    self->sql = sql;
    self->rows = sql->cache->tables[id].rows;
    sqlite3_str *text = sqlite3_str_new(db);
    for (unsigned column = 0; column < tl_visible_columns(def); column++) {
        self->columns[column] = tl_column_of(sql->cache, id, column);
        sqlite3_str_appendf(text, "%s\"%w\" %s", column ? "," : "CREATE TABLE x(", def->columns[column].name,
                            tl_type_name(tl_column_type(def, column)));
    }
    sqlite3_str_appendall(text, ")");
    char *declaration = sqlite3_str_finish(text);
    int code = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
    sqlite3_free(declaration);
    if (code != SQLITE_OK) {
        tl_free(self);
        return code;
    }
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    *table = &self->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
    tl_free(table);
    return SQLITE_OK;
}

/* The plan's number is one more than the sorted column to search. */
static int plan_scan(sqlite3_vtab *table, sqlite3_index_info *info) {
    const cache_table *self = (cache_table *)table;
    info->estimatedCost = self->rows + 30.0;
    info->estimatedRows = self->rows + 1LL;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        if (constraint->usable && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ && constraint->iColumn >= 0 &&
            (self->columns[constraint->iColumn].def->flags & TL_SORTED)) {
            info->aConstraintUsage[i].argvIndex = 1;
            info->idxNum = constraint->iColumn + 1;
            info->estimatedCost = 2;
            info->estimatedRows = 1;
            break;
        }
    }
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
    *cursor = tl_alloc_zero(((cache_table *)table)->sql->memory, 1, sizeof(cache_cursor));
    return *cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    tl_free(cursor);
    return SQLITE_OK;
}

static uint32_t search(const tl_column *column, uint32_t end, int64_t value, bool past_equal) {
    uint32_t begin = 0;
    while (begin < end) {
        uint32_t middle = begin + (end - begin) / 2;
        int64_t cell = tl_column_value(column, middle).integer;
        if (cell < value || (past_equal && cell == value)) {
            begin = middle + 1;
        } else {
            end = middle;
        }
    }
    return begin;
}

static int filter_rows(sqlite3_vtab_cursor *cursor, int number, const char *plan, int argc, sqlite3_value **argv) {
    (void)plan, (void)argc;
    cache_cursor *self = (cache_cursor *)cursor;
    const cache_table *table = (cache_table *)cursor->pVtab;
    self->row = 0;
    self->end = table->rows;
    if (number && sqlite3_value_type(argv[0]) == SQLITE_NULL) {
        self->end = 0;
    } else if (number && sqlite3_value_type(argv[0]) == SQLITE_INTEGER) {
        self->row = search(&table->columns[number - 1], table->rows, sqlite3_value_int64(argv[0]), false);
        self->end = search(&table->columns[number - 1], table->rows, sqlite3_value_int64(argv[0]), true);
    }
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *cursor) {
    ((cache_cursor *)cursor)->row++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    return ((cache_cursor *)cursor)->row >= ((cache_cursor *)cursor)->end;
}

static int read_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
    const cache_table *table = (cache_table *)cursor->pVtab;
    tl_value_to_sqlite(context, tl_column_value(&table->columns[column], ((cache_cursor *)cursor)->row), SQLITE_STATIC);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    *rowid = ((cache_cursor *)cursor)->row;
    return SQLITE_OK;
}

static const sqlite3_module cache_module = {
    .xConnect = connect_table,
    .xBestIndex = plan_scan,
    .xDisconnect = disconnect_table,
    .xOpen = open_cursor,
    .xClose = close_cursor,
    .xFilter = filter_rows,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = read_cell,
    .xRowid = read_rowid,
};

tl_status tl_sql_add_tables(tl_sql *sql) {
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        const tl_table_def *def = tl_table_def_of(table);
        if (!def->hidden) {
            TL_TRY(tl_status_from_sqlite(sqlite3_create_module(sql->db, def->name, &cache_module, sql)));
        }
    }
    return TL_OK;
}
