#include "sql/sql.h"

#include "sql/functions.h"
#include "sql/rewrite/rewrite.h"
#include "tables/aggregate_table.h"
#include "tables/module.h"
#include "tables/value.h"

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
                    .plain = options->plain};
    int code =
        sqlite3_open_v2(":memory:", &sql->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    if (code != SQLITE_OK) {
        return tl_sql_failure(sql, code, error);
    }
    TL_TRY(tl_limits_install(sql, options->sandbox, options->max_memory, options->allowance));
    sql->host.engine = (tl_engine){sql->cache, sql->indexes,      sql->memory, sql->threads,
                                   sql->plain, &sql->interrupted, sql,         &sql->integer_functions};
    tl_host_init(&sql->host, sql->db);
    sql->host.rewrite_cautiously = tl_rewrite_cautiously;
    TL_TRY(tl_host_add_tables(&sql->host));
    TL_TRY(tl_host_add_aggregate_table(&sql->host));
    TL_TRY(tl_sql_add_scalar_functions(sql));
    TL_TRY(tl_sql_add_aggregate_functions(sql));
    TL_TRY(tl_sql_add_interval_functions(sql));
    TL_TRY(tl_sql_add_memo_functions(sql));
    return add_extensions(sql, options->extensions);
}

void tl_sql_close(tl_sql *sql) {
    sqlite3_close_v2(sql->db);
    sql->db = sql->host.db = NULL;
    tl_plans_sweep(&sql->host);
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

/* SQLite makes some cells only when they are read, which would be too late to fail. */
static bool row_fits(const tl_sql *sql, sqlite3_stmt *statement) {
    for (int column = 0; column < sqlite3_data_count(statement); column++) {
        int type = sqlite3_column_type(statement, column);
        const void *bytes = type == SQLITE_TEXT   ? sqlite3_column_text(statement, column)
                            : type == SQLITE_BLOB ? sqlite3_column_blob(statement, column)
                                                  : "";
        if ((!bytes && sqlite3_errcode(sql->db) == SQLITE_NOMEM) ||
            (type == SQLITE_BLOB && tl_limits_are_passed(sql))) {
            return false;
        }
    }
    return !tl_limits_are_passed(sql);
}

tl_status tl_sql_step(tl_sql *sql, sqlite3_stmt *statement, bool *has_row, tl_error *error) {
    int code = tl_sql_check(sql) == TL_OK ? sqlite3_step(statement) : SQLITE_INTERRUPT;
    if (sql->limits.budget.limit && (code == SQLITE_ROW || code == SQLITE_DONE) && !row_fits(sql, statement)) {
        code = SQLITE_NOMEM;
    }
    *has_row = code == SQLITE_ROW;
    return code == SQLITE_ROW || code == SQLITE_DONE ? TL_OK : tl_sql_failure(sql, code, error);
}
