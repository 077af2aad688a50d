#include "harness/query.h"

tl_test_trace tl_test_open_with(const char *const *paths, size_t count, const tl_open_options *options) {
    tl_test_trace trace = {0};
    tl_error error;
    if (tl_open(paths, count, options, &trace.dataset, &error) != TL_OK ||
        tl_connect(trace.dataset, NULL, &trace.connection, &error) != TL_OK) {
        FAIL("%s", error.message);
    }
    return trace;
}

tl_test_trace tl_test_open(const char *path) {
    return tl_test_open_with(&path, 1, NULL);
}

tl_test_trace tl_test_open_text(const char *content) {
    return tl_test_open(tl_test_write("trace", tl_text_of(content)));
}

void tl_test_close(tl_test_trace trace) {
    tl_disconnect(trace.connection);
    tl_close(trace.dataset);
}

const char *tl_test_open_error(const char *path, const tl_open_options *options) {
    tl_dataset *dataset = NULL;
    tl_error error;
    if (tl_open(&path, 1, options, &dataset, &error) == TL_OK) {
        FAIL("%s loaded", path);
    }
    return tl_test_printf("%s", error.message);
}

static void append_cell(tl_buffer *rows, tl_value value) {
    tl_memory *memory = tl_test_memory();
    if (value.type == TL_INTEGER) {
        CHECK_OK(tl_buffer_printf(memory, rows, "%" PRId64, value.integer));
    } else if (value.type == TL_REAL) {
        CHECK_OK(tl_buffer_printf(memory, rows, "%.15g", value.real));
    } else {
        tl_text text = value.type == TL_NULL ? TL_LITERAL("NULL") : (tl_text){value.text, value.length};
        CHECK_OK(tl_buffer_append(memory, rows, text.data, text.length));
    }
}

static const char *keep_rows(tl_buffer *rows) {
    const char *kept = tl_test_printf("%s", rows->count ? rows->items : "");
    TL_VECTOR_FREE(rows);
    return kept;
}

const char *tl_test_query(tl_test_trace trace, const char *sql) {
    tl_buffer rows = {0};
    const char *separator = "";
    for (const char *rest = sql; *rest;) {
        tl_statement *statement = NULL;
        tl_error error;
        tl_status status = tl_prepare(trace.connection, rest, &rest, &statement, &error);
        bool has_row = false;
        while (status == TL_OK && statement && (status = tl_step(statement, &has_row, &error)) == TL_OK && has_row) {
            for (size_t column = 0; column < tl_result_column_count(statement); column++) {
                CHECK_OK(tl_buffer_printf(tl_test_memory(), &rows, "%s", column ? "|" : separator));
                append_cell(&rows, tl_result_value(statement, column));
            }
            separator = "\n";
        }
        if (status != TL_OK) {
            FAIL("%s\n  in: %s", error.message, sql);
        }
        tl_finalize(statement);
    }
    return keep_rows(&rows);
}

int64_t tl_test_integer(tl_test_trace trace, const char *sql) {
    const char *rows = tl_test_query(trace, sql);
    int64_t number;
    if (!tl_parse_integer(tl_text_of(rows), &number)) {
        FAIL("%s\n  gave no single integer, but: %s", sql, rows);
    }
    return number;
}

static bool is_same_value(tl_value a, tl_value b) {
    if (a.type != b.type || a.type == TL_NULL) {
        return a.type == b.type;
    }
    if (a.type == TL_INTEGER || a.type == TL_REAL) {
        return a.type == TL_REAL ? a.real == b.real : a.integer == b.integer;
    }
    return tl_text_equal((tl_text){a.text, a.length}, (tl_text){b.text, b.length});
}

static void check_same_column(tl_test_trace a, tl_test_trace b, size_t table, size_t column, const char *name) {
    enum { BLOCK = 1024 };
    tl_value left[BLOCK];
    tl_value right[BLOCK];
    uint64_t rows = tl_table_rows(a.dataset, table);
    if (rows != tl_table_rows(b.dataset, table)) {
        FAIL("%s has %" PRIu64 " rows in one and %" PRIu64 " in the other", name, rows,
             tl_table_rows(b.dataset, table));
    }
    for (uint64_t first = 0; first < rows; first += BLOCK) {
        size_t count = (size_t)TL_MIN(rows - first, (uint64_t)BLOCK);
        CHECK_OK(tl_table_read(a.dataset, table, column, first, count, left, NULL));
        CHECK_OK(tl_table_read(b.dataset, table, column, first, count, right, NULL));
        for (size_t i = 0; i < count; i++) {
            if (!is_same_value(left[i], right[i])) {
                tl_buffer cells[2] = {0};
                append_cell(&cells[0], left[i]);
                append_cell(&cells[1], right[i]);
                FAIL("%s differs in row %" PRIu64 ": %s and %s", name, first + i, keep_rows(&cells[0]),
                     keep_rows(&cells[1]));
            }
        }
    }
}

void tl_test_check_same(tl_test_trace a, tl_test_trace b, const char *except) {
    const char *list = tl_test_printf(" %s ", except);
    tl_table_info table;
    for (size_t t = 0; tl_schema_table(t, &table); t++) {
        if (table.is_view || strstr(list, tl_test_printf(" %s ", table.name))) {
            continue;
        }
        tl_column_info column;
        for (size_t c = 0; tl_schema_column(t, c, &column); c++) {
            const char *name = tl_test_printf(" %s.%s ", table.name, column.name);
            if (!strstr(list, name)) {
                check_same_column(a, b, t, c, name);
            }
        }
    }
}
