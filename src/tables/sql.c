#include "tables/sql.h"

#include <stdio.h>

#include "tables/aggregate/table.h"
#include "tables/functions.h"
#include "tables/module.h"
#include "tables/rewrite/rewrite.h"
#include "tables/suggest.h"
#include "tables/value.h"
#include "tables/view.h"

enum { LONGEST_TABLE_NAME = 256 };

static tl_status add_extensions(tl_sql *sql, const tl_extension *const *extensions) {
    for (; extensions && *extensions; extensions++) {
        TL_TRY(TL_RESERVE(sql->memory, &sql->extensions, 1));
        void *state = tl_alloc_zero(sql->memory, 1, (*extensions)->state_size);
        if (!state) {
            return TL_ERROR_MEMORY;
        }
        sql->extensions.items[sql->extensions.count++] = (tl_extension_state){*extensions, state};
        TL_TRY((*extensions)->connect ? (*extensions)->connect(sql, state) : TL_OK);
    }
    return TL_OK;
}

tl_status tl_sql_open(tl_sql *sql, const tl_sql_options *options, tl_error *error) {
    *sql = (tl_sql){.cache = options->cache,
                    .indexes = options->indexes,
                    .memory = options->cache->memory,
                    .threads = options->threads,
                    .plain = options->plain,
                    .seed = tl_random_seed()};
    int code =
        sqlite3_open_v2(":memory:", &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK) {
        return tl_sql_failure(sql, code, error);
    }
    TL_TRY(tl_limits_install(sql, options->sandbox, options->max_memory, options->allowance));
    TL_TRY(tl_sql_add_tables(sql));
    TL_TRY(tl_sql_add_aggregate_table(sql));
    TL_TRY(tl_sql_add_scalar_functions(sql));
    TL_TRY(tl_sql_add_aggregate_functions(sql));
    TL_TRY(tl_sql_add_interval_functions(sql));
    return add_extensions(sql, options->extensions);
}

void tl_sql_close(tl_sql *sql) {
    sqlite3_close_v2(sql->db);
    sql->db = NULL;
    tl_plans_sweep(sql);
    tl_limits_rest(&sql->limits);
    tl_free(sql->aggregate_names);
    TL_VECTOR_FREE(&sql->integer_functions);
    for (size_t i = 0; i < sql->extensions.count; i++) {
        const tl_extension_state *added = &sql->extensions.items[i];
        if (added->extension->disconnect) {
            added->extension->disconnect(added->state);
        }
        tl_free(added->state);
    }
    TL_VECTOR_FREE(&sql->extensions);
    for (size_t i = 0; i < sql->defined_views.count; i++) {
        tl_free(sql->defined_views.items[i]);
    }
    TL_VECTOR_FREE(&sql->defined_views);
}

void *tl_sql_extension_state(const tl_sql *sql, const tl_extension *extension) {
    for (size_t i = 0; i < sql->extensions.count; i++) {
        if (sql->extensions.items[i].extension == extension) {
            return sql->extensions.items[i].state;
        }
    }
    return NULL;
}

tl_status tl_sql_failure(tl_sql *sql, int code, tl_error *error) {
    tl_status status = tl_limits_explain(&sql->limits, code);
    if (status == TL_ERROR_MEMORY && sql->limits.budget.limit) {
        return tl_fail(error, status, "out of memory: a statement may take %s bytes here; ask for fewer rows at once",
                       TL_GROUPED(sql->limits.budget.limit));
    }
    if ((code & 0xff) == SQLITE_AUTH && sql->limits.sandbox) {
        return tl_fail(error, status, "not authorized: SQL here cannot reach files or change settings");
    }
    if (status == TL_ERROR_MEMORY) {
        return tl_fail(error, status, "out of memory; raise --max-memory, or ask for fewer rows at once");
    }
    if (status == TL_ERROR_CANCELLED) {
        return tl_fail(error, status, "cancelled");
    }
    tl_error_set(error, status, "%s", sqlite3_errmsg(sql->db));
    for (char *at = error ? error->message : NULL; at && (at = strchr(at, '\n'));) {
        *at = ' ';
    }
    return status;
}

/* Runs and frees the text. */
static tl_status run_built(tl_sql *sql, char *text, tl_error *error) {
    int code = text ? sqlite3_exec(sql->db, text, NULL, NULL, NULL) : SQLITE_NOMEM;
    sqlite3_free(text);
    return code == SQLITE_OK ? TL_OK : tl_sql_failure(sql, code, error);
}

tl_status tl_sql_define_view(tl_sql *sql, const char *name, const tl_column_info *columns, size_t column_count,
                             const char *select, tl_error *error) {
    TL_TRY(TL_RESERVE(sql->memory, &sql->defined_views, 1));
    char *kept = tl_strdup(sql->memory, name);
    if (!kept) {
        return TL_ERROR_MEMORY;
    }
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "CREATE VIEW main.\"%w\"", name);
    for (size_t column = 0; column < column_count; column++) {
        sqlite3_str_appendf(text, "%s\"%w\"%s", column ? ", " : "(", columns[column].name,
                            column + 1 == column_count ? ")" : "");
    }
    sqlite3_str_appendf(text, " AS /* built-in */ %s", select);
    tl_status status = run_built(sql, sqlite3_str_finish(text), error);
    if (status != TL_OK) {
        tl_free(kept);
        tl_error_prefix(error, name);
        return status;
    }
    sql->defined_views.items[sql->defined_views.count++] = kept;
    return TL_OK;
}

static tl_status forget_view(tl_sql *sql, size_t place, tl_error *error) {
    char **views = sql->defined_views.items;
    TL_TRY(run_built(sql, sqlite3_mprintf("DROP VIEW IF EXISTS main.\"%w\"", views[place]), error));
    tl_free(views[place]);
    views[place] = views[--sql->defined_views.count];
    return TL_OK;
}

tl_status tl_sql_forget_views(tl_sql *sql, tl_error *error) {
    while (sql->defined_views.count) {
        TL_TRY(forget_view(sql, 0, error));
    }
    return TL_OK;
}

static tl_status define(tl_sql *sql, const char *name, bool *defined, tl_error *error) {
    for (size_t i = 0; i < sql->extensions.count && !*defined; i++) {
        const tl_extension_state *added = &sql->extensions.items[i];
        TL_TRY(added->extension->define ? added->extension->define(sql, added->state, name, defined, error) : TL_OK);
    }
    const tl_view *view = *defined ? NULL : tl_view_find(name);
    if (view) {
        *defined = true;
        return tl_sql_define_view(sql, view->name, view->columns, view->column_count, view->select, error);
    }
    return TL_OK;
}

/* Answers SQLite's complaint where that is possible: a view is yet to be created, or stands in a user's way. */
static tl_status remedy(tl_sql *sql, const char *complaint, bool *remedied, tl_error *error) {
    char name[LONGEST_TABLE_NAME];
    if (sscanf(complaint, "no such table: main.%255[^\n]", name) == 1 ||
        sscanf(complaint, "no such table: %255[^\n]", name) == 1) {
        return define(sql, name, remedied, error);
    }
    if (strstr(complaint, " already exists") && sscanf(complaint, "view %255s", name) == 1) {
        char *bare = name + strspn(name, "\"`[");
        bare[strcspn(bare, "\"`]")] = '\0';
        for (size_t i = 0; i < sql->defined_views.count; i++) {
            if (sqlite3_stricmp(sql->defined_views.items[i], bare) == 0) {
                *remedied = true;
                return forget_view(sql, i, error);
            }
        }
    }
    return TL_OK;
}

void tl_sql_tidy(tl_sql *sql) {
    tl_plans_sweep(sql);
    if (!sqlite3_next_stmt(sql->db, NULL)) {
        tl_limits_rest(&sql->limits);
    }
}

tl_status tl_sql_prepare_written(tl_sql *sql, const char *text, const char **rest, sqlite3_stmt **statement,
                                 tl_error *error) {
    tl_sql_tidy(sql);
    tl_limits_wake(sql);
    for (;;) {
        int code = sqlite3_prepare_v2(sql->db, text, -1, statement, rest);
        if (code == SQLITE_OK) {
            return TL_OK;
        }
        tl_error complaint;
        tl_status status = tl_sql_failure(sql, code, &complaint);
        complaint.sql_offset = sqlite3_error_offset(sql->db);
        bool remedied = false;
        TL_TRY(remedy(sql, complaint.message, &remedied, error));
        if (!remedied) {
            if (error) {
                *error = complaint;
                tl_suggest(sql, text, error);
            }
            return status;
        }
    }
}

tl_status tl_sql_prepare(tl_sql *sql, const char *text, const char **rest, sqlite3_stmt **statement, tl_error *error) {
    TL_TRY(tl_sql_prepare_written(sql, text, rest, statement, error));
    sqlite3_stmt *fast = NULL;
    tl_status status = *statement && !sql->plain ? tl_rewrite(sql, *statement, &fast, NULL) : TL_OK;
    if (fast || status != TL_OK) {
        sqlite3_finalize(*statement);
        *statement = fast;
    }
    return tl_error_complete(error, status);
}

tl_status tl_sql_step(tl_sql *sql, sqlite3_stmt *statement, bool *has_row, tl_error *error) {
    int code = tl_sql_check(sql) == TL_OK ? sqlite3_step(statement) : SQLITE_INTERRUPT;
    if (sql->limits.budget.limit && (code == SQLITE_ROW || code == SQLITE_DONE) && tl_limits_are_passed(sql)) {
        code = SQLITE_NOMEM;
    }
    *has_row = code == SQLITE_ROW;
    return code == SQLITE_ROW || code == SQLITE_DONE ? TL_OK : tl_sql_failure(sql, code, error);
}

tl_status tl_sql_run(tl_sql *sql, const char *text, tl_error *error) {
    tl_status status = TL_OK;
    while (*text && status == TL_OK) {
        sqlite3_stmt *statement = NULL;
        status = tl_sql_prepare(sql, text, &text, &statement, error);
        for (bool has_row = statement != NULL; has_row && status == TL_OK;) {
            status = tl_sql_step(sql, statement, &has_row, error);
        }
        sqlite3_finalize(statement);
    }
    return status;
}
