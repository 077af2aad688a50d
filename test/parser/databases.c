#include "parser/databases.h"

#include <sqlite3.h>

const char *tl_test_database(const char *name, const char *sql) {
    const char *path = tl_test_path(name);
    sqlite3 *db;
    CHECK_EQ(sqlite3_open(path, &db), SQLITE_OK);
    if (sqlite3_exec(db, tl_test_printf("PRAGMA synchronous = OFF; %s", sql), NULL, NULL, NULL) != SQLITE_OK) {
        FAIL("%s", sqlite3_errmsg(db));
    }
    sqlite3_close(db);
    return path;
}

static void append_row(sqlite3_str *rows, sqlite3_stmt *statement) {
    for (int column = 0; column < sqlite3_column_count(statement); column++) {
        const char *text = (const char *)sqlite3_column_text(statement, column);
        sqlite3_str_appendf(rows, "%s%s", column ? "|" : "", text ? text : "NULL");
    }
}

const char *tl_test_database_query(const char *path, const char *sql) {
    sqlite3 *db;
    const char *uri = tl_test_printf("file:%s?immutable=1", path);
    CHECK_EQ(sqlite3_open_v2(uri, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL), SQLITE_OK);
    sqlite3_stmt *statement;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK) {
        FAIL("%s in %s", sqlite3_errmsg(db), sql);
    }
    sqlite3_str *rows = sqlite3_str_new(db);
    for (int row = 0; sqlite3_step(statement) == SQLITE_ROW; row++) {
        sqlite3_str_appendall(rows, row ? "\n" : "");
        append_row(rows, statement);
    }
    CHECK_EQ(sqlite3_finalize(statement), SQLITE_OK);
    char *text = sqlite3_str_finish(rows);
    const char *result = tl_test_printf("%s", text ? text : "");
    sqlite3_free(text);
    sqlite3_close(db);
    return result;
}

const char *tl_test_nsys_export(const char *name, const char *changes) {
    tl_text script = tl_test_read(tl_test_source("test/parser/nsys_export.sql"));
    return tl_test_database(name, tl_test_printf("%s BEGIN; %s; COMMIT", script.data, changes));
}
