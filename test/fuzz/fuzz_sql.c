/* Runs any text as a query on an example trace. Beyond crashes and leaks, it finds rows that the fast paths change. */
#include <stdio.h>
#include <stdlib.h>

#include "api/handles.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum { MOST_CHECKS = 300, STEPS_PER_CHECK = 1000 };

static void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "finding: %s\n", what);
        abort();
    }
}

static tl_dataset *example(void) {
    static tl_dataset *dataset;
    if (!dataset) {
        tl_error error;
        require(tl_open(&(const char *){"examples/training/rank0.json"}, 1, NULL, &dataset, &error) == TL_OK,
                error.message);
    }
    return dataset;
}

static int is_too_long(void *checks) {
    return ++*(int *)checks > MOST_CHECKS;
}

/* Of reals, only the first digits count. */
static uint64_t hash_row(tl_statement *statement) {
    uint64_t hash = 0x9e3779b97f4a7c15U;
    for (size_t column = 0; column < tl_result_column_count(statement); column++) {
        tl_value cell = tl_result_value(statement, column);
        char digits[32] = "";
        if (cell.type == TL_INTEGER || cell.type == TL_REAL) {
            snprintf(digits, sizeof digits, "%.6g",
                     (cell.type == TL_REAL ? cell.real : (double)cell.integer) * 1.0137 + 0.1);
        }
        tl_text text = cell.type >= TL_TEXT ? (tl_text){cell.text, cell.length} : tl_text_of(digits);
        hash = tl_hash_bytes(text.data, text.length, hash + cell.type);
    }
    return hash;
}

/* The sum does not depend on the order of the rows. */
static tl_status run(const char *sql, bool plain, uint64_t *sum) {
    tl_connect_options options = {sizeof options, .plain = plain, .sandbox = true, .max_memory = 64 << 20};
    tl_connection *connection = NULL;
    require(tl_connect(example(), &options, &connection, NULL) == TL_OK, "no connection");
    int checks = 0;
    sqlite3_progress_handler(connection->sql.db, STEPS_PER_CHECK, is_too_long, &checks);
    tl_statement *statement = NULL;
    tl_error error;
    tl_status status = tl_prepare(connection, sql, NULL, &statement, &error);
    for (bool has_row; statement && (status = tl_step(statement, &has_row, &error)) == TL_OK && has_row;) {
        *sum += hash_row(statement);
    }
    tl_finalize(statement);
    tl_disconnect(connection);
    return status;
}

/* What tells the order of rows or the way of running, or changes from call to call. */
static bool may_differ(tl_text sql) {
    static const char *const words[] = {"limit",   "random", "explain", "pragma", "_concat", "json_group", "now",
                                        "current", "time",   "date",    "sqlite", "over",    "dbstat",     "collate"};
    for (size_t i = 0; i < TL_COUNT(words); i++) {
        if (tl_text_find_any_case(sql, words[i])) {
            return true;
        }
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *sql = strndup((const char *)data, size);
    uint64_t fast = 0;
    uint64_t plain = 0;
    if (sql && run(sql, false, &fast) == TL_OK && !may_differ(tl_text_of(sql)) && run(sql, true, &plain) == TL_OK) {
        require(fast == plain, "the fast paths give other rows");
    }
    free(sql);
    return 0;
}
