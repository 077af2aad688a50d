/* Loading and querying in a test, through the public API. Each call fails the test if it does not go as asked. */
#ifndef TL_TEST_QUERY_H
#define TL_TEST_QUERY_H

#include "harness/test.h"

typedef struct tl_test_trace {
    tl_dataset *dataset;
    tl_connection *connection;
} tl_test_trace;

tl_test_trace tl_test_open(const char *path);
tl_test_trace tl_test_open_with(const char *const *paths, size_t count, const tl_open_options *options);
tl_test_trace tl_test_open_text(const char *content); /* from a temporary file */
void tl_test_close(tl_test_trace trace);

/* The message with which loading `path` fails. */
const char *tl_test_open_error(const char *path, const tl_open_options *options);

/* The rows of every statement in `sql`: cells joined by '|', rows by '\n', NULL as NULL, reals with 15 digits. */
const char *tl_test_query(tl_test_trace trace, const char *sql);
int64_t tl_test_integer(tl_test_trace trace, const char *sql);

#define CHECK_QUERY(trace, sql, rows) CHECK_STR(tl_test_query(trace, sql), rows)

/* Every cell of every table is equal, but for the tables and TABLE.COLUMNs in the blank-separated list `except`. */
void tl_test_check_same(tl_test_trace a, tl_test_trace b, const char *except);

#endif
