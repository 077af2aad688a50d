/* A table's columns. SQLite parses all but simple definitions: on the input where it is the back end, and otherwise in
 * an empty database, so that damage elsewhere in the file does not stand in the way. */
#include "parser/readers/sqlite/source.h"

/* Result columns of the pragmas. */
enum { XINFO_NAME = 1, XINFO_TYPE = 2, XINFO_DEFAULT = 4, XINFO_KEY = 5, XINFO_HIDDEN = 6 };
enum { INDEX_LIST_ORIGIN = 3, HIDDEN_VIRTUAL = 2 };

/* CREATE TABLE ... AS SELECT would run a query. No real database stores that form. */
static int refuse_queries(void *context, int action, const char *first, const char *second, const char *schema,
                          const char *trigger) {
    (void)context, (void)first, (void)second, (void)schema, (void)trigger;
    return action == SQLITE_SELECT || action == SQLITE_RECURSIVE ? SQLITE_DENY : SQLITE_OK;
}

static tl_text text_of(sqlite3_stmt *statement, int column) {
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return tl_text_of(text ? text : "");
}

/* SQLite's rules of affinity, in their order. */
static bool has_real_affinity(tl_text type) {
    static const char *const words[] = {"int", "char", "clob", "text", "blob", "real", "floa", "doub"};
    enum { FIRST_REAL_WORD = 5 };
    for (size_t word = 0; word < TL_COUNT(words); word++) {
        if (tl_text_find_any_case(type, words[word])) {
            return word >= FIRST_REAL_WORD;
        }
    }
    return false;
}

typedef struct description {
    tl_database *database;
    tl_source_table *table;
    uint32_t fields;
    bool has_key_index;
} description;

static tl_status note_key_index(description *about, sqlite3_stmt *index) {
    about->has_key_index |= tl_text_is(text_of(index, INDEX_LIST_ORIGIN), "pk");
    return TL_OK;
}

/* Only a table WITHOUT ROWID is an index as well. */
static tl_status note_no_rowid(description *about, sqlite3_stmt *key) {
    (void)key;
    about->table->without_rowid = true;
    return TL_OK;
}

static tl_status add_column(description *about, sqlite3_stmt *info) {
    if (sqlite3_column_int(info, XINFO_HIDDEN) == HIDDEN_VIRTUAL) {
        return TL_OK;
    }
    tl_database *database = about->database;
    tl_text name = text_of(info, XINFO_NAME);
    tl_source_column column = {
        .name = tl_arena_copy(database->memory, &database->texts, name.data, name.length),
        .field = about->fields++,
        /* Any other primary key has an index. */
        .is_rowid = sqlite3_column_int(info, XINFO_KEY) && !about->has_key_index && !about->table->without_rowid,
        .is_real = has_real_affinity(text_of(info, XINFO_TYPE)),
        .has_default = sqlite3_column_type(info, XINFO_DEFAULT) != SQLITE_NULL,
    };
    return column.name ? TL_PUSH(database->memory, &about->table->columns, column) : TL_ERROR_MEMORY;
}

static tl_status run_pragma(sqlite3 *connection, const char *pragma, description *about,
                            tl_status (*visit)(description *, sqlite3_stmt *)) {
    char *sql = sqlite3_mprintf("PRAGMA main.%s(%Q)", pragma, about->table->name);
    sqlite3_stmt *statement = NULL;
    int code = sql ? sqlite3_prepare_v2(connection, sql, -1, &statement, NULL) : SQLITE_NOMEM;
    tl_status status = TL_OK;
    while (statement && status == TL_OK && (code = sqlite3_step(statement)) == SQLITE_ROW) {
        status = visit(about, statement);
    }
    sqlite3_finalize(statement);
    sqlite3_free(sql);
    return status == TL_OK ? tl_database_status(code) : status;
}

static tl_status describe_on(sqlite3 *connection, tl_database *database, tl_source_table *table) {
    description about = {database, table};
    TL_TRY(run_pragma(connection, "index_list", &about, note_key_index));
    if (about.has_key_index) {
        TL_TRY(run_pragma(connection, "index_info", &about, note_no_rowid));
    }
    return run_pragma(connection, "table_xinfo", &about, add_column);
}

static tl_status describe_on_scratch(tl_database *database, tl_source_table *table) {
    if (!database->scratch) {
        if (sqlite3_open_v2(":memory:", &database->scratch, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL)) {
            return TL_ERROR_MEMORY;
        }
        sqlite3_set_authorizer(database->scratch, refuse_queries, NULL);
    }
    sqlite3_stmt *create = NULL;
    int code = sqlite3_prepare_v2(database->scratch, table->definition, -1, &create, NULL);
    if (create) {
        code = sqlite3_step(create);
        sqlite3_finalize(create);
    }
    return code == SQLITE_DONE ? describe_on(database->scratch, database, table) : tl_database_status(code);
}

tl_status tl_database_describe(tl_database *database, tl_source_table *table) {
    if (table->is_described) {
        return TL_OK;
    }
    table->is_described = true;
    if (!database->needs_sqlite) {
        TL_TRY(tl_describe_simple_table(database, table));
        TL_TRY(table->columns.count ? TL_OK : describe_on_scratch(database, table));
    }
    /* A definition that names a collation or a function of its writer's can be read from a file, but not made anew. */
    if (table->columns.count == 0) {
        tl_status status = tl_database_connect(database);
        if (status == TL_OK) {
            TL_TRY(describe_on(database->connection, database, table));
        } else if (status != TL_ERROR_FORMAT) {
            return status;
        }
    }
    return TL_OK;
}
