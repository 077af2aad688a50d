/* SQLite files for tests. Whatever these return lives until the test ends. */
#ifndef TL_TEST_DATABASES_H
#define TL_TEST_DATABASES_H

#include "harness/test.h"

/* Runs `sql` on the temporary file `name`, which it makes if need be, and gives its path. */
const char *tl_test_database(const char *name, const char *sql);

/* What SQLite itself answers on a file, written as tl_test_query writes it. */
const char *tl_test_database_query(const char *path, const char *sql);

/* test/parser/nsys_export.sql, and then `changes`. */
const char *tl_test_nsys_export(const char *name, const char *changes);

#endif
