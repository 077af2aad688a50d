/* The list of tables, and the choice of a back end for each scan. */
#include "parser/readers/sqlite/source.h"

static uint64_t hash_name(const tl_database *database, const char *name) {
    uint64_t hash = 0;
    for (; *name; name++) {
        hash = tl_hash_pair(hash, (unsigned char)tl_lower(*name), database->seed);
    }
    return hash;
}

static tl_source_table *find_table(const tl_database *database, const char *name) {
    uint32_t place = tl_map_get(&database->places, hash_name(database, name), 0);
    tl_source_table *table = place == TL_NONE ? NULL : &database->tables.items[place];
    return table && sqlite3_stricmp(table->name, name) == 0 ? table : NULL;
}

/* `table` is NULL if absent. */
static tl_status find_described_table(tl_database *database, const char *name, tl_source_table **table) {
    *table = find_table(database, name);
    return *table ? tl_database_describe(database, *table) : TL_OK;
}

static const tl_source_column *find_column(const tl_source_table *table, const char *name) {
    for (size_t place = 0; table && name && place < table->columns.count; place++) {
        if (sqlite3_stricmp(table->columns.items[place].name, name) == 0) {
            return &table->columns.items[place];
        }
    }
    return NULL;
}

static bool can_decode(const tl_scan *scan) {
    bool can = !scan->database->needs_sqlite && !scan->table->without_rowid;
    for (size_t column = 0; column < scan->column_count; column++) {
        can &= !(scan->columns[column] && scan->columns[column]->has_default);
    }
    return can;
}

static tl_status report_losses(const tl_scan *scan) {
    if (!scan->losses) {
        return TL_OK;
    }
    tl_buffer kind = {0};
    tl_status status = tl_buffer_printf(scan->database->memory, &kind, "damaged_table:%s", scan->table->name);
    if (status == TL_OK) {
        status = tl_build_issue(scan->database->builder, TL_SEVERITY_ERROR, kind.items, scan->losses,
                                scan->first_loss_offset,
                                "parts of the table %s are missing or corrupt, and were skipped", scan->table->name);
    }
    TL_VECTOR_FREE(&kind);
    return status;
}

static tl_status run_scan(tl_scan *scan) {
    scan->first_loss_offset = TL_NULL_I64;
    if (scan->table->columns.count == 0) { /* its definition is corrupt */
        scan->losses = 1;
    } else {
        TL_TRY(can_decode(scan) ? tl_pages_scan(scan) : tl_connection_scan(scan));
    }
    return report_losses(scan);
}

tl_status tl_database_scan(tl_database *database, const char *table, const char *const *columns, size_t column_count,
                           tl_row_visitor visit, void *context) {
    return tl_database_scan_with(database, table, columns, column_count, visit, (tl_scan_shortcuts){0}, context);
}

tl_status tl_database_scan_with(tl_database *database, const char *table, const char *const *columns,
                                size_t column_count, tl_row_visitor visit, tl_scan_shortcuts shortcuts, void *context) {
    if (column_count > TL_MAX_SCAN_COLUMNS) {
        return tl_fail(database->builder->error, TL_ERROR_LIMIT, "cannot read more than %d columns of the table %s",
                       TL_MAX_SCAN_COLUMNS, table);
    }
    tl_source_table *found;
    TL_TRY(find_described_table(database, table, &found));
    tl_scan scan = {database,          found, .column_count = column_count, .visit = visit, .shortcuts = shortcuts,
                    .context = context};
    for (size_t column = 0; column < column_count; column++) {
        scan.columns[column] = find_column(found, columns[column]);
    }
    return found ? run_scan(&scan) : TL_OK;
}

static tl_status count_row(void *context, const tl_row *row) {
    (void)row;
    ++*(uint64_t *)context;
    return TL_OK;
}

static tl_status count_rows(tl_database *database, tl_source_table *table) {
    /* Most tables that are counted are never read, and parsing a definition costs more than counting a small one. */
    if (database->needs_sqlite || tl_text_find_any_case(tl_text_of(table->definition), "without")) {
        TL_TRY(tl_database_describe(database, table));
    }
    tl_scan scan = {database, table, .visit = count_row, .context = &table->rows};
    return can_decode(&scan) ? tl_pages_count(&scan, &table->rows) : tl_connection_scan(&scan);
}

tl_status tl_database_count(tl_database *database, const char *table, uint64_t *rows) {
    tl_source_table *found = find_table(database, table);
    if (found && !found->is_counted) {
        found->is_counted = true;
        TL_TRY(count_rows(database, found));
    }
    *rows = found ? found->rows : 0;
    return TL_OK;
}

bool tl_database_has_table(const tl_database *database, const char *table) {
    return find_table(database, table) != NULL;
}

const char *tl_database_table(const tl_database *database, size_t place) {
    return place < database->tables.count ? database->tables.items[place].name : NULL;
}

uint32_t tl_database_user_version(const tl_database *database) {
    return database->user_version;
}

/* ---- Opening ---- */

enum { SCHEMA_TYPE, SCHEMA_NAME, SCHEMA_ROOT, SCHEMA_SQL, SCHEMA_COLUMNS };

static tl_status add_table(void *context, const tl_row *row) {
    tl_database *database = context;
    tl_text name = tl_row_text(row, SCHEMA_NAME);
    tl_text definition = tl_row_text(row, SCHEMA_SQL);
    /* SQLite spells these first words so, whatever the writer typed. A virtual table begins otherwise. */
    if (!tl_text_is(tl_row_text(row, SCHEMA_TYPE), "table") || !name.length ||
        !tl_text_starts_with(definition, "CREATE TABLE ") || tl_text_starts_with(name, "sqlite_")) {
        return TL_OK;
    }
    tl_source_table table = {
        .name = tl_arena_copy(database->memory, &database->texts, name.data, name.length),
        .definition = tl_arena_copy(database->memory, &database->texts, definition.data, definition.length),
        .root_page = tl_row_u32(row, SCHEMA_ROOT),
        .number = (uint32_t)database->tables.count + 1,
    };
    if (!table.name || !table.definition) {
        return TL_ERROR_MEMORY;
    }
    if (find_table(database, table.name)) {
        return TL_OK;
    }
    TL_TRY(TL_PUSH(database->memory, &database->tables, table));
    return tl_map_put(database->memory, &database->places, hash_name(database, table.name), 0,
                      (uint32_t)database->tables.count - 1);
}

static tl_status list_tables(tl_database *database) {
    tl_source_column columns[SCHEMA_COLUMNS] = {{"type", 0}, {"name", 1}, {"rootpage", 3}, {"sql", 4}};
    tl_source_table schema = {"sqlite_master", .root_page = 1, .columns = {columns, SCHEMA_COLUMNS}};
    tl_scan scan = {database, &schema, .column_count = SCHEMA_COLUMNS, .visit = add_table, .context = database};
    for (size_t column = 0; column < SCHEMA_COLUMNS; column++) {
        scan.columns[column] = &columns[column];
    }
    TL_TRY(run_scan(&scan));
    if (scan.losses && database->tables.count == 0) {
        return tl_fail(database->builder->error, TL_ERROR_FORMAT,
                       "this SQLite database is cut off or corrupt where it lists its tables; copy or export it again");
    }
    return TL_OK;
}

tl_status tl_database_open(tl_builder *builder, tl_input *input, tl_database **database) {
    tl_database *opened = tl_alloc_zero(builder->memory, 1, sizeof *opened);
    *database = NULL;
    if (!opened) {
        return TL_ERROR_MEMORY;
    }
    *opened = (tl_database){builder, builder->memory, input, .seed = tl_random_seed()};
    tl_status status = tl_database_read_header(opened);
    if (status == TL_OK) {
        status = list_tables(opened);
    }
    if (status != TL_OK) {
        tl_database_close(opened);
        return status;
    }
    *database = opened;
    return TL_OK;
}

void tl_database_close(tl_database *database) {
    if (!database) {
        return;
    }
    sqlite3_close(database->connection);
    sqlite3_close(database->scratch);
    for (size_t place = 0; place < database->tables.count; place++) {
        TL_VECTOR_FREE(&database->tables.items[place].columns);
    }
    TL_VECTOR_FREE(&database->tables);
    TL_VECTOR_FREE(&database->bytes);
    tl_free(database->claims);
    tl_map_free(&database->places);
    tl_arena_free(&database->texts);
    tl_free(database);
}
