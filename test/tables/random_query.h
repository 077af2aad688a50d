/* Random statements over the tables of random_trace.h. */
#ifndef TL_TEST_RANDOM_QUERY_H
#define TL_TEST_RANDOM_QUERY_H

#include "tables/random_trace.h"

#define TL_TEST_QUERIED_TABLES "slice slice_arg gpu_slice gpu_kernel counter gpu_counter flow track api_call step"

/* Creates the user's tables and views that the statements also read. */
void tl_test_add_user_tables(tl_test_trace trace);

typedef struct tl_test_statement {
    const char *sql;
    bool is_ordered; /* the order of its rows is certain */
    bool is_rounded; /* a join may add reals in any order, so only their first digits are certain */
} tl_test_statement;

tl_test_statement tl_test_random_scan(uint64_t *random);
tl_test_statement tl_test_random_join(uint64_t *random);
tl_test_statement tl_test_random_aggregate(uint64_t *random);

/* Conditions on `ts + dur` of a table itself, in statements that stay with SQLite or scan the table again and again. */
tl_test_statement tl_test_random_end_bound(uint64_t *random);

/* Statements for the trees of plans. */
tl_test_statement tl_test_random_time_join(uint64_t *random);
tl_test_statement tl_test_random_one_sided_join(uint64_t *random);
tl_test_statement tl_test_random_repeated_subquery(uint64_t *random);
tl_test_statement tl_test_random_shared_join(uint64_t *random);
tl_test_statement tl_test_random_subquery(uint64_t *random);
tl_test_statement tl_test_random_rank_by_count(uint64_t *random);
tl_test_statement tl_test_random_window(uint64_t *random);
tl_test_statement tl_test_random_compound(uint64_t *random);

#endif
