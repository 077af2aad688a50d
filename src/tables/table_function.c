#include "tables/table_function.h"

#include "base/arena.h"

/* A function may run SQL that calls it again, as a view that names itself in an argument does. */
enum { DEEPEST_CALL = 16 };

typedef struct registration {
    tl_sql *sql;
    const tl_table_function *function;
    void *context;
    int column_count;
    int parameter_count;
    unsigned depth;
} registration;

typedef struct function_table {
    sqlite3_vtab base;
    registration *of;
} function_table;

typedef struct function_cursor {
    sqlite3_vtab_cursor base;
    tl_call call;
    registration *of;
    TL_VECTOR(tl_value) cells;
    tl_arena text;
    size_t at; /* the current row's first cell */
    bool has_run;
} function_cursor;

static int count_names(const char *list) {
    int count = list != NULL;
    for (; list && *list; list++) {
        count += *list == ',';
    }
    return count;
}

static int connect_function(sqlite3 *db, void *context, int argc, const char *const *argv, sqlite3_vtab **table,
                            char **message) {
    (void)argc, (void)argv, (void)message;
    registration *of = context;
    sqlite3_str *text = sqlite3_str_new(db);
    sqlite3_str_appendf(text, "CREATE TABLE x(%s", of->function->columns);
    for (const char *name = of->function->parameters; name && *name; name += *name == ',') {
        int length = (int)strcspn(name, ",");
        sqlite3_str_appendf(text, ", %.*s HIDDEN", length, name);
        name += length;
    }
    sqlite3_str_appendall(text, ")");
    char *declaration = sqlite3_str_finish(text);
    int code = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
    sqlite3_free(declaration);
    function_table *self = code == SQLITE_OK ? tl_alloc_zero(of->sql->memory, 1, sizeof *self) : NULL;
    if (!self) {
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    }
    sqlite3_vtab_config(db, SQLITE_VTAB_INNOCUOUS);
    self->of = of;
    *table = &self->base;
    return SQLITE_OK;
}

static int disconnect_function(sqlite3_vtab *table) {
    tl_free(table);
    return SQLITE_OK;
}

/* The plan's number has a bit for each parameter that is given. */
static int plan_function(sqlite3_vtab *table, sqlite3_index_info *info) {
    const registration *of = ((function_table *)table)->of;
    int given = 0;
    for (int parameter = 0; parameter < of->parameter_count; parameter++) {
        bool named = false;
        for (int i = 0; i < info->nConstraint && !(info->idxNum >> parameter); i++) {
            const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
            if (constraint->iColumn == of->column_count + parameter && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ) {
                named = true;
                if (constraint->usable) {
                    info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){++given, true};
                    info->idxNum |= 1 << parameter;
                }
            }
        }
        if (named && !(info->idxNum >> parameter)) {
            return SQLITE_CONSTRAINT;
        }
    }
    /* Dear enough to be an outer loop wherever its arguments allow that. */
    info->estimatedCost = 1e6;
    info->estimatedRows = 1000;
    return SQLITE_OK;
}

static int open_function(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
    registration *of = ((function_table *)table)->of;
    function_cursor *self = tl_alloc_zero(of->sql->memory, 1, sizeof *self);
    if (!self) {
        return SQLITE_NOMEM;
    }
    self->of = of;
    *cursor = &self->base;
    return SQLITE_OK;
}

static int close_function(sqlite3_vtab_cursor *cursor) {
    function_cursor *self = (function_cursor *)cursor;
    TL_VECTOR_FREE(&self->cells);
    tl_arena_free(&self->text);
    tl_free(self);
    return SQLITE_OK;
}

static tl_status keep_text(function_cursor *self, tl_value *value) {
    if (value->type == TL_TEXT || value->type == TL_BLOB) {
        value->text = tl_arena_copy(self->of->sql->memory, &self->text, value->text, value->length);
        return value->text ? TL_OK : TL_ERROR_MEMORY;
    }
    return TL_OK;
}

tl_status tl_call_add_row(tl_call *call, const tl_value *cells) {
    function_cursor *self = (function_cursor *)(void *)((char *)call - offsetof(function_cursor, call));
    TL_TRY(TL_RESERVE(call->sql->memory, &self->cells, self->of->column_count));
    for (int column = 0; column < self->of->column_count; column++) {
        tl_value cell = cells[column];
        TL_TRY(keep_text(self, &cell));
        self->cells.items[self->cells.count++] = cell;
    }
    return tl_sql_check(call->sql);
}

static tl_status run(function_cursor *self, int given, sqlite3_value **arguments, tl_error *error) {
    registration *of = self->of;
    self->cells.count = 0;
    tl_arena_free(&self->text);
    self->call = (tl_call){.sql = of->sql, .context = of->context, .error = error};
    for (int parameter = 0; parameter < of->parameter_count; parameter++) {
        if (given >> parameter & 1) {
            self->call.arguments[parameter] = tl_value_from_sqlite(*arguments++);
            TL_TRY(keep_text(self, &self->call.arguments[parameter]));
        } else if ((unsigned)parameter < of->function->required) {
            return tl_fail(error, TL_ERROR_SQL, "too few arguments: write %s(%s)", of->function->name,
                           of->function->parameters);
        }
    }
    if (of->depth == DEEPEST_CALL) {
        return tl_fail(error, TL_ERROR_SQL, "%s is nested more than %d deep", of->function->name, DEEPEST_CALL);
    }
    of->depth++;
    tl_status status = of->function->run(&self->call);
    of->depth--;
    return status;
}

static int filter_function(sqlite3_vtab_cursor *cursor, int given, const char *plan, int argc, sqlite3_value **argv) {
    (void)plan, (void)argc;
    function_cursor *self = (function_cursor *)cursor;
    self->at = 0;
    if (self->has_run && !self->of->parameter_count) {
        return SQLITE_OK;
    }
    tl_error error;
    tl_error_clear(&error);
    tl_status status = tl_error_complete(&error, run(self, given, argv, &error));
    self->has_run = status == TL_OK;
    if (status != TL_OK) {
        sqlite3_free(cursor->pVtab->zErrMsg);
        cursor->pVtab->zErrMsg = sqlite3_mprintf("%s", error.message);
    }
    return tl_status_to_sqlite(status);
}

static int next_row(sqlite3_vtab_cursor *cursor) {
    function_cursor *self = (function_cursor *)cursor;
    self->at += (size_t)self->of->column_count;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    const function_cursor *self = (function_cursor *)cursor;
    return self->at >= self->cells.count;
}

static int read_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
    const function_cursor *self = (function_cursor *)cursor;
    int parameter = column - self->of->column_count;
    tl_value cell = parameter < 0 ? self->cells.items[self->at + (size_t)column] : self->call.arguments[parameter];
    tl_value_to_sqlite(context, cell, SQLITE_TRANSIENT);
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    const function_cursor *self = (function_cursor *)cursor;
    *rowid = (sqlite3_int64)(self->at / (size_t)self->of->column_count);
    return SQLITE_OK;
}

static const sqlite3_module function_module = {
    .xConnect = connect_function,
    .xBestIndex = plan_function,
    .xDisconnect = disconnect_function,
    .xOpen = open_function,
    .xClose = close_function,
    .xFilter = filter_function,
    .xNext = next_row,
    .xEof = is_at_end,
    .xColumn = read_cell,
    .xRowid = read_rowid,
};

tl_status tl_sql_add_table_function(tl_sql *sql, const tl_table_function *function, void *context) {
    if (count_names(function->parameters) > TL_MAX_ARGUMENTS) {
        return TL_ERROR_USAGE;
    }
    registration *of = tl_alloc(sql->memory, 1, sizeof *of);
    if (!of) {
        return TL_ERROR_MEMORY;
    }
    *of = (registration){sql, function, context, count_names(function->columns), count_names(function->parameters)};
    return tl_status_from_sqlite(sqlite3_create_module_v2(sql->db, function->name, &function_module, of, tl_free));
}
