#include "shell/catalog.h"

#include <strings.h>

static tl_status add_table(tl_catalog *catalog, const char *name, const char *kind, const char *description,
                           tl_value rows) {
    return TL_PUSH(catalog->memory, &catalog->tables,
                   (tl_catalog_table){name, kind, description, rows, catalog->columns.count});
}

/* Adds to the last table. */
static tl_status add_column(tl_catalog *catalog, tl_catalog_column column) {
    TL_TRY(TL_PUSH(catalog->memory, &catalog->columns, column));
    catalog->tables.items[catalog->tables.count - 1].column_count++;
    return TL_OK;
}

static tl_status add_described_column(tl_catalog *catalog, const tl_column_info *info) {
    static const char *const types[] = {"ANY", "INTEGER", "REAL", "TEXT", "BLOB"};
    return add_column(catalog, (tl_catalog_column){info->name, types[info->type], info->unit ? info->unit : "",
                                                   info->description ? info->description : ""});
}

static const char *kind_of(const tl_table_info *table) {
    tl_report_info report;
    for (size_t i = 0; table->is_view && tl_report_describe(i, &report); i++) {
        if (strcmp(report.view, table->name) == 0) {
            return "report";
        }
    }
    return table->is_view ? "view" : "table";
}

static tl_status add_built_in_tables(tl_catalog *catalog, const tl_dataset *dataset) {
    tl_table_info table;
    tl_column_info column;
    for (size_t t = 0; tl_schema_table(t, &table); t++) {
        tl_value rows = {table.is_view ? TL_NULL : TL_INTEGER};
        rows.integer = table.is_view ? 0 : (int64_t)tl_table_rows(dataset, t);
        TL_TRY(add_table(catalog, table.name, kind_of(&table), table.description, rows));
        for (size_t c = 0; tl_schema_column(t, c, &column); c++) {
            TL_TRY(add_described_column(catalog, &column));
        }
    }
    return TL_OK;
}

static const char *copy_cell(tl_catalog *catalog, tl_statement *statement, size_t column) {
    tl_value value = tl_result_value(statement, column);
    return value.type == TL_TEXT ? tl_arena_copy(catalog->memory, &catalog->names, value.text, value.length) : "";
}

/* A view whose tables are gone has no columns, which is no reason to hide the others. */
static tl_status add_user_columns(tl_catalog *catalog, tl_connection *connection, const char *table) {
    tl_statement *columns = NULL;
    tl_status status = tl_prepare(connection, "SELECT name, type FROM pragma_table_info(?)", NULL, &columns, NULL);
    status = status == TL_OK ? tl_bind(columns, 1, tl_text_cell(table), NULL) : status;
    bool has_row;
    while (status == TL_OK && (status = tl_step(columns, &has_row, NULL)) == TL_OK && has_row) {
        tl_catalog_column column = {copy_cell(catalog, columns, 0), copy_cell(catalog, columns, 1), "", ""};
        status = column.name && column.type ? add_column(catalog, column) : TL_ERROR_MEMORY;
    }
    tl_finalize(columns);
    return status == TL_ERROR_SQL ? TL_OK : status;
}

static tl_status add_user_tables(tl_catalog *catalog, tl_connection *connection, tl_error *error) {
    static const char sql[] = "SELECT name, 'user ' || type FROM (SELECT * FROM sqlite_temp_master UNION ALL "
                              "SELECT * FROM sqlite_master) WHERE type IN ('table', 'view') AND name NOT GLOB "
                              "'sqlite_*' AND NOT instr(sql, '/* built-in */') ORDER BY name";
    tl_statement *tables;
    TL_TRY(tl_prepare(connection, sql, NULL, &tables, error));
    bool has_row;
    tl_status status = TL_OK;
    while (status == TL_OK && (status = tl_step(tables, &has_row, error)) == TL_OK && has_row) {
        const char *name = copy_cell(catalog, tables, 0);
        const char *kind = copy_cell(catalog, tables, 1);
        if (!name || !kind) {
            status = TL_ERROR_MEMORY;
        } else if (!tl_catalog_find(catalog, tl_text_of(name))) {
            status = add_table(catalog, name, kind, "", (tl_value){TL_NULL});
            status = status == TL_OK ? add_user_columns(catalog, connection, name) : status;
        }
    }
    tl_finalize(tables);
    return status;
}

tl_status tl_catalog_read(tl_catalog *catalog, tl_memory *memory, const tl_traces *traces, tl_error *error) {
    *catalog = (tl_catalog){memory};
    TL_TRY(add_built_in_tables(catalog, traces->dataset));
    return add_user_tables(catalog, traces->connection, error);
}

void tl_catalog_free(tl_catalog *catalog) {
    tl_arena_free(&catalog->names);
    TL_VECTOR_FREE(&catalog->tables);
    TL_VECTOR_FREE(&catalog->columns);
}

const tl_catalog_table *tl_catalog_find(const tl_catalog *catalog, tl_text name) {
    for (size_t i = 0; i < catalog->tables.count; i++) {
        const char *candidate = catalog->tables.items[i].name;
        if (strlen(candidate) == name.length && strncasecmp(candidate, name.data, name.length) == 0) {
            return &catalog->tables.items[i];
        }
    }
    return NULL;
}
