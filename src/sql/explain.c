/* SQLite's query plan of the statement that would really run, with what our tables add to it. */
#include "base/map.h"
#include "sql/sql.h"
#include "tables/value.h"

static void write_step(sqlite3_str *text, const char *detail, uint32_t depth) {
    static const char marker[] = " VIRTUAL TABLE INDEX ";
    const char *virtual = strstr(detail, marker);
    const char *ours = virtual ? strchr(virtual, ':') : NULL;
    char *line = NULL;
    if (ours && strstr(detail, "tl_aggregate VIRTUAL")) {
        const char *label = "on the columns: ";
        for (const char *at = ours, *end; *at; at = end, label = "") {
            end = at + 1 + strcspn(at + 1, "\n");
            sqlite3_str_appendf(text, ",('%*s%s%.*q')", (int)depth * 2, "", label, (int)(end - at - 1), at + 1);
        }
        return;
    }
    if (ours) {
        line = sqlite3_mprintf("%*s%.*s%s%s", (int)depth * 2, "", (int)(virtual - detail), detail, ours[1] ? ": " : "",
                               ours + 1);
    } else {
        line = sqlite3_mprintf("%*s%s", (int)depth * 2, "", detail);
    }
    sqlite3_str_appendf(text, ",(%Q)", line);
    sqlite3_free(line);
}

static tl_status write_steps(tl_sql *sql, sqlite3_stmt *steps, sqlite3_str *text, tl_error *error) {
    tl_map depths = {0};
    tl_status status = TL_OK;
    for (bool has_row = true;
         status == TL_OK && (status = tl_sql_step(sql, steps, &has_row, error)) == TL_OK && has_row;) {
        uint32_t above = tl_map_get(&depths, (uint64_t)sqlite3_column_int64(steps, 1), 0);
        uint32_t depth = above == TL_NONE ? 1 : above + 1;
        const char *detail = (const char *)sqlite3_column_text(steps, 3);
        write_step(text, detail ? detail : "", depth);
        status = tl_map_put(sql->memory, &depths, (uint64_t)sqlite3_column_int64(steps, 0), 0, depth);
    }
    tl_map_free(&depths);
    return status;
}

static const char *way_of(sqlite3_stmt *fast) {
    return !fast                                       ? "row by row in SQLite"
           : strstr(sqlite3_sql(fast), "tl_aggregate") ? "partly on the columns, the rest in SQLite"
                                                       : "row by row, with subqueries once per key in SQLite";
}

tl_status tl_sql_explain(tl_sql *sql, const char *text, char **select, tl_error *error) {
    tl_prepared prepared;
    *select = NULL;
    tl_status status = tl_sql_prepare_both(sql, text, NULL, &prepared, error);
    if (status != TL_OK || !prepared.written || sqlite3_stmt_isexplain(prepared.written)) {
        tl_prepared_free(&prepared);
        return status != TL_OK ? status
                               : tl_fail(error, TL_ERROR_USAGE, "give one statement to explain, without EXPLAIN");
    }
    char *asked = sqlite3_mprintf("EXPLAIN QUERY PLAN %s", sqlite3_sql(tl_prepared_running(&prepared)));
    sqlite3_stmt *steps = NULL;
    int code = asked ? sqlite3_prepare_v2(sql->db, asked, -1, &steps, NULL) : SQLITE_NOMEM;
    status = code == SQLITE_OK ? TL_OK : tl_sql_failure(sql, code, error);
    sqlite3_str *lines = sqlite3_str_new(NULL);
    sqlite3_str_appendf(lines, "SELECT column1 AS plan FROM (VALUES (%Q)", way_of(prepared.fast));
    status = status == TL_OK ? write_steps(sql, steps, lines, error) : status;
    sqlite3_str_appendall(lines, ")");
    *select = sqlite3_str_finish(lines);
    sqlite3_free(asked);
    sqlite3_finalize(steps);
    tl_prepared_free(&prepared);
    return status == TL_OK && !*select ? TL_ERROR_MEMORY : status;
}
