#include <errno.h>

#include "api/arrow_abi.h"
#include "api/handles.h"
#include "base/digits.h"
#include "harness/test.h"

typedef struct example {
    tl_dataset *dataset;
    tl_connection *connection;
} example;

static example open_example(void) {
    example opened;
    const char *path = tl_test_source("examples/training");
    CHECK_OK(tl_open(&path, 1, NULL, &opened.dataset, NULL));
    CHECK_OK(tl_connect(opened.dataset, NULL, &opened.connection, NULL));
    return opened;
}

static void close_example(example opened) {
    tl_disconnect(opened.connection);
    tl_close(opened.dataset);
}

static struct ArrowArrayStream stream_of(example opened, const char *sql) {
    tl_statement *statement;
    struct ArrowArrayStream stream;
    CHECK_OK(tl_prepare(opened.connection, sql, NULL, &statement, NULL));
    CHECK_OK(tl_result_to_arrow(statement, &stream, NULL));
    return stream;
}

static void append_cell(tl_buffer *text, char format, const struct ArrowArray *column, int64_t row) {
    const uint8_t *valid = format == 'n' ? NULL : column->buffers[0];
    char digits[32];
    tl_text cell = {digits, 0};
    if (format == 'n' || (valid && !(valid[row / 8] >> row % 8 & 1))) {
        cell = TL_LITERAL("NULL");
    } else if (format == 'l') {
        cell.length = tl_format_integer(((const int64_t *)column->buffers[1])[row], digits);
    } else if (format == 'g') {
        cell.length = tl_format_real(((const double *)column->buffers[1])[row], digits);
    } else {
        const int32_t *offsets = column->buffers[1];
        cell = (tl_text){(const char *)column->buffers[2] + offsets[row], (size_t)(offsets[row + 1] - offsets[row])};
    }
    CHECK_OK(tl_buffer_append(tl_test_memory(), text, cell.data, cell.length));
}

/* Reads and releases a stream: "name:format|...", then a line for each row. NULL if it ran out of memory. */
static const char *drain(struct ArrowArrayStream stream) {
    tl_buffer text = {0};
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int code = stream.get_schema(&stream, &schema);
    for (int64_t i = 0; !code && i < schema.n_children; i++) {
        const struct ArrowSchema *field = schema.children[i];
        CHECK_OK(tl_buffer_printf(tl_test_memory(), &text, "%s%s:%s", i ? "|" : "", field->name, field->format));
    }
    while (!code && !(code = stream.get_next(&stream, &batch)) && batch.release) {
        for (int64_t cell = 0; cell < batch.length * batch.n_children; cell++) {
            int64_t i = cell % batch.n_children;
            CHECK_OK(tl_buffer_append(tl_test_memory(), &text, i ? "|" : "\n", 1));
            append_cell(&text, schema.children[i]->format[0], batch.children[i], cell / batch.n_children);
        }
        batch.release(&batch);
    }
    if (code) {
        CHECK_EQ(code, ENOMEM);
        CHECK_CONTAINS(stream.get_last_error(&stream), "out of memory");
    }
    if (schema.release) {
        schema.release(&schema);
    }
    stream.release(&stream);
    CHECK(!stream.release);
    const char *result = code ? NULL : tl_test_printf("%s", text.items ? text.items : "");
    TL_VECTOR_FREE(&text);
    return result;
}

TL_TEST(a_column_takes_the_type_that_loses_nothing)
{
    static const char *const cases[][2] = {
        {"VALUES (1, 1.5, 'a', x'62', NULL), (NULL, NULL, NULL, NULL, NULL)",
         "column1:l|column2:g|column3:u|column4:z|column5:n\n1|1.5|a|b|NULL\nNULL|NULL|NULL|NULL|NULL"},
        {"SELECT 1 AS a UNION ALL SELECT 2.5", "a:g\n1.0\n2.5"},
        {"SELECT 1727743122000000001 AS a UNION ALL SELECT 2.5", "a:u\n1727743122000000001\n2.5"},
        {"SELECT 1 AS a UNION ALL SELECT '' UNION ALL SELECT 'x'", "a:u\n1\n\nx"},
        {"SELECT CAST(x'ff' AS TEXT) AS a, 2 AS a", "a:u|a_1:l\n\xef\xbf\xbd|2"},
        {"SELECT ts, name FROM slice WHERE 0", "ts:l|name:u"},
        {"CREATE TABLE mine (a)", ""},
    };
    example opened = open_example();
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        CHECK_STR(drain(stream_of(opened, cases[i][0])), cases[i][1]);
    }
    close_example(opened);
}

TL_TEST(a_type_may_show_only_after_the_first_batch)
{
    example opened = open_example();
    const char *text = drain(stream_of(opened, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT "
                                               "140000) SELECT i, iif(i = 140000, 0.5, NULL) AS late FROM n"));
    CHECK_CONTAINS(text, "i:l|late:g\n1|NULL\n");
    CHECK_CONTAINS(text, "\n131072|NULL\n131073|NULL\n");
    CHECK_CONTAINS(text, "\n139999|NULL\n140000|0.5");
    close_example(opened);
}

TL_TEST(every_table_equals_its_query)
{
    example opened = open_example();
    tl_table_info table;
    for (size_t i = 0; tl_schema_table(i, &table); i++) {
        struct ArrowArrayStream stream;
        tl_test_context("%s", table.name);
        CHECK_EQ(tl_table_to_arrow(opened.dataset, table.name, &stream, NULL), table.is_view ? TL_ERROR_USAGE : TL_OK);
        if (!table.is_view) {
            const char *by_column = drain(stream);
            const char *by_row = drain(stream_of(opened, tl_test_printf("SELECT * FROM \"%s\"", table.name)));
            CHECK_STR(by_column + strcspn(by_column, "\n"), by_row + strcspn(by_row, "\n"));
        }
    }
    close_example(opened);
}

TL_TEST(a_moved_column_outlives_everything_else)
{
    example opened = open_example();
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    CHECK_OK(tl_table_to_arrow(opened.dataset, "TRACE", &stream, NULL));
    CHECK_EQ(stream.get_next(&stream, &batch), 0);
    struct ArrowArray ids = *batch.children[0];
    batch.children[0]->release = NULL;
    batch.release(&batch);
    stream.release(&stream);
    close_example(opened);
    CHECK_EQ(ids.length, 2);
    CHECK_EQ(((const int64_t *)ids.buffers[1])[1], 1);
    ids.release(&ids);
}

TL_TEST(a_statement_that_fails_stays_with_the_caller)
{
    example opened = open_example();
    tl_statement *statement;
    struct ArrowArrayStream stream;
    tl_error error;
    CHECK_OK(tl_prepare(opened.connection, "SELECT abs(-9223372036854775807 - id) FROM trace", NULL, &statement, NULL));
    CHECK_EQ(tl_result_to_arrow(statement, &stream, &error), TL_ERROR_SQL);
    CHECK_CONTAINS(error.message, "overflow");
    CHECK(!stream.release);
    tl_finalize(statement);
    CHECK_EQ(tl_table_to_arrow(opened.dataset, "nothing", &stream, &error), TL_ERROR_USAGE);
    CHECK_CONTAINS(error.message, "no table nothing");
    close_example(opened);
}

TL_TEST(any_allocation_may_fail)
{
    const char *sql = "SELECT 'a' AS name, x'62' AS name, 0.5 AS c";
    example opened = open_example();
    tl_memory *memory = &opened.dataset->memory;
    int failures = 0;
    for (uint64_t place = 1; place < 80; place++) {
        tl_statement *statement;
        struct ArrowArrayStream stream;
        CHECK_OK(tl_prepare(opened.connection, sql, NULL, &statement, NULL));
        memory->fail_at = memory->allocations + place;
        tl_status status = tl_result_to_arrow(statement, &stream, NULL);
        memory->fail_at = 0;
        const char *text = status == TL_OK ? drain(stream) : NULL;
        if (status != TL_OK) {
            CHECK_EQ(status, TL_ERROR_MEMORY);
            tl_finalize(statement);
        }
        failures += !text;
        CHECK(!text || strcmp(text, "name:u|name_1:z|c:g\na|b|0.5") == 0);
    }
    CHECK(failures > 20 && failures < 70);
    close_example(opened);
}
