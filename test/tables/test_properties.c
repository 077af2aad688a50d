/* Random statements give the same results on the virtual tables as on a plain SQLite copy of them. */
#include <stdio.h>
#include <stdlib.h>

#include "tables/random_query.h"
#include "tables/value.h"

/* What a statement gave, as a hash of every cell's type and bits. */
typedef struct outcome {
    tl_status status;
    uint64_t hash;
    uint64_t rough_hash; /* the same with 3 and 3.0 alike, and without the last digits of reals */
    uint64_t rows;
    tl_error error;
    char start[500]; /* its first cells, for the report of a difference */
} outcome;

static uint64_t hash_cell(tl_value cell, uint64_t hash) {
    if (cell.type == TL_REAL && cell.real == 0) {
        cell.real = 0; /* an ordinary table does not keep the sign of zero */
    }
    return cell.type >= TL_TEXT ? tl_hash_bytes(cell.text, cell.length, hash + cell.type)
                                : tl_hash_pair(cell.type ? (uint64_t)cell.integer : 0, cell.type, hash);
}

static tl_value rounded(double real) {
    return tl_real_value((float)(real * 1.0137 + 0.1));
}

static void show_cell(outcome *result, tl_value cell, char separator) {
    size_t length = strlen(result->start);
    char *at = result->start + length;
    size_t room = sizeof result->start - length;
    if (room > 1 && cell.type == TL_INTEGER) {
        snprintf(at, room, "%c%" PRId64, separator, cell.integer);
    } else if (room > 1 && cell.type == TL_REAL) {
        snprintf(at, room, "%c%#.17g", separator, cell.real);
    } else if (room > 1) {
        snprintf(at, room, cell.type ? "%c'%.*s'" : "%cNULL", separator, (int)cell.length, cell.text);
    }
}

static outcome run(tl_test_trace trace, tl_test_statement given) {
    outcome result = {0};
    tl_statement *statement = NULL;
    result.status = tl_prepare(trace.connection, given.sql, NULL, &statement, &result.error);
    for (size_t i = 1; i <= tl_parameter_count(statement); i++) {
        const char *name = tl_parameter_name(statement, i);
        tl_value value = !name            ? tl_integer_value((int64_t)i)
                         : name[1] == 'n' ? tl_integer_value(7)
                                          : tl_text_value(TL_LITERAL("a"));
        CHECK_OK(tl_bind(statement, i, value, NULL));
    }
    for (size_t column = 0; column < tl_result_column_count(statement); column++) {
        result.hash = hash_cell(tl_text_value(tl_text_of(tl_result_name(statement, column))), result.hash + 12345);
    }
    for (bool has_row;
         result.status == TL_OK && (result.status = tl_step(statement, &has_row, &result.error)) == TL_OK && has_row;) {
        uint64_t hash = 0x9e3779b97f4a7c15U + (given.is_ordered ? result.rows : 0);
        uint64_t rough_hash = hash;
        for (size_t column = 0; column < tl_result_column_count(statement); column++) {
            tl_value cell = tl_result_value(statement, column);
            tl_value rough = cell.type == TL_REAL      ? rounded(cell.real)
                             : cell.type == TL_INTEGER ? rounded((double)cell.integer)
                                                       : cell;
            hash = hash_cell(given.is_rounded && cell.type == TL_REAL ? rough : cell, hash);
            rough_hash = hash_cell(rough, rough_hash);
            show_cell(&result, cell, column ? '|' : '\n');
        }
        result.hash += hash;
        result.rough_hash += rough_hash;
        result.rows++;
    }
    tl_finalize(statement);
    return result;
}

typedef struct trial {
    tl_test_trace fast;
    tl_test_trace plain;
    tl_test_trace copy;
    uint64_t random;
    unsigned with_rows;
    bool is_rough;
} trial;

/* TRACELITH_TEST_SEED tries other statements than the usual ones. Their results are compared roughly, because SQL
 * leaves open which of 3 and 3.0 stands for a group, and the last digits of sums. The copy then runs without SQLite's
 * optimisations, some of which give wrong rows for odd affinities and collations. Even so, a few seeds differ:
 * in rows that tie, because SQLite takes `name = 7` to mean that '7' and '7.0' need no sorting, or because 3.40 gives
 * no rows at all where a join before a RIGHT or FULL one has a constant condition that is false. */
static trial begin(uint32_t slices, const char *tables) {
    const char *seed = getenv("TRACELITH_TEST_SEED");
    trial self = {.random = seed ? strtoull(seed, NULL, 10) : 1, .is_rough = seed != NULL};
    self.fast = tl_test_random_trace(self.random, slices, 3);
    self.plain = tl_test_connect(self.fast, (tl_connect_options){.plain = true});
    self.copy = tl_test_plain_copy(self.fast, tables);
    tl_test_add_user_tables(self.fast);
    tl_test_add_user_tables(self.plain);
    tl_test_add_user_tables(self.copy);
    if (seed) {
        sqlite3_test_control(SQLITE_TESTCTRL_OPTIMIZATIONS, self.copy.connection->sql.db, ~0U);
    }
    return self;
}

/* SQL leaves open which groups are computed before LIMIT or an outer filter stops the work, and whether a column that
 * nothing reads is. So an error in a value that the copy met may be missed; but nothing may fail where the copy
 * succeeds. */
static bool may_miss_error(tl_test_statement statement, const outcome *expected) {
    bool is_in_value =
        strstr(expected->error.message, "integer overflow") || strstr(expected->error.message, "take numbers");
    return is_in_value &&
           (strstr(statement.sql, "LIMIT") || strstr(statement.sql, "HAVING") || strstr(statement.sql, "WITH") ||
            strstr(statement.sql, "per_name") || strstr(statement.sql, "count(v), count(*) FROM ("));
}

static void check_against(trial *self, tl_test_trace trace, tl_test_statement statement, const outcome *expected) {
    outcome actual = run(trace, statement);
    bool differs = self->is_rough ? actual.rough_hash != expected->rough_hash : actual.hash != expected->hash;
    if (actual.status == expected->status ? actual.status == TL_OK && differs
                                          : actual.status != TL_OK || !may_miss_error(statement, expected)) {
        FAIL("%s: %" PRIu64 " rows %s%s\ncopy: %" PRIu64 " rows %s%s",
             trace.connection == self->plain.connection ? "plain" : "fast", actual.rows, actual.error.message,
             actual.start, expected->rows, expected->error.message, expected->start);
    }
}

static void check(trial *self, tl_test_statement statement) {
    tl_test_context("%s", statement.sql);
    outcome expected = run(self->copy, statement);
    self->with_rows += expected.status == TL_OK && expected.rows;
    check_against(self, self->fast, statement, &expected);
    if (!tl_test_below(&self->random, 4)) {
        check_against(self, self->plain, statement, &expected);
    }
}

static void check_many(trial *self, tl_test_statement (*make)(uint64_t *), unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        check(self, make(&self->random));
    }
    CHECK(self->with_rows > count / 2);
}

/* Fails unless the usual statements took each of the paths. */
static void end(trial *self, const char *paths) {
#define TL_PATH(name) " " #name " ",
    static const char *const names[] = {TL_PATHS(TL_PATH)};
    for (size_t path = 0; path < TL_PATH_COUNT && !self->is_rough; path++) {
        if (strstr(tl_test_printf(" %s ", paths), names[path]) && !self->fast.connection->sql.host.engine.paths[path]) {
            FAIL("the path%swas never taken", names[path]);
        }
    }
    CHECK_EQ(self->fast.connection->sql.refused_rewrites, 0);
    tl_disconnect(self->copy.connection);
    tl_disconnect(self->plain.connection);
    tl_test_close(self->fast);
}

TL_TEST(scans_match_plain_sqlite)
{
    trial self = begin(1500, TL_TEST_QUERIED_TABLES);
    check_many(&self, tl_test_random_scan, 3000);
    check(&self, (tl_test_statement){"SELECT slice_id, value FROM slice_arg WHERE key = 'a'"});
    end(&self, "SEARCH INDEX LIST_LOOKUP ARG_KEY RANGE_FILTER SET_FILTER TEXT_FILTER CODE_FILTER LEADER_FILTER "
               "NATURAL_ORDER TOP SORT");
}

TL_TEST(joins_match_plain_sqlite)
{
    trial self = begin(500, TL_TEST_QUERIED_TABLES);
    check_many(&self, tl_test_random_join, 2000);
    end(&self, "SEARCH INDEX");
}

TL_TEST(aggregates_match_plain_sqlite)
{
    trial self = begin(700, TL_TEST_QUERIED_TABLES);
    check_many(&self, tl_test_random_aggregate, 6000);
    end(&self, "AGGREGATE GROUPS DISTINCT JOIN REUSED_GROUPS COMPUTED_FILTER COLLECT ORDERED_GROUPS THROUGH_VIEW "
               "INSIDE_VIEW FALLBACK TEXT_MAP CODED_GROUPS LEADER_FILTER");
}

/* Most of these must run on the columns to the end, or the comparison would show nothing. */
static void check_trees(tl_test_statement (*make)(uint64_t *), unsigned count, const char *paths) {
    trial self = begin(90, "slice gpu_slice");
    const uint64_t *taken = self.fast.connection->sql.host.engine.paths;
    check_many(&self, make, count);
    CHECK(taken[TL_PATH_FALLBACK] < count / 3);
    CHECK(taken[TL_PATH_ROWS] + taken[TL_PATH_GROUPS] + taken[TL_PATH_AGGREGATE] > count / 2);
    end(&self, paths);
}

TL_TEST(joins_on_time_and_on_keys_match_plain_sqlite)
{
    check_trees(tl_test_random_time_join, 1200,
                "KEY_JOIN RANGE_JOIN INTERVAL_JOIN LEFT_JOIN INPUT APPEND ROWS MIXED_KEYS SQLITE_ROWS CAUTIOUS "
                "NARROWED_ROOT FULL_JOIN");
}

TL_TEST(joins_on_one_inequality_match_plain_sqlite)
{ check_trees(tl_test_random_one_sided_join, 800, "SUBQUERY RUNNING_SUBQUERY RANGE_JOIN"); }

TL_TEST(remembered_subqueries_match_plain_sqlite)
{
    trial self = begin(90, "slice gpu_slice");
    check_many(&self, tl_test_random_repeated_subquery, 300);
    end(&self, "SUBQUERY MEMO");
}

TL_TEST(joins_on_shared_columns_match_plain_sqlite)
{ check_trees(tl_test_random_shared_join, 400, "KEY_JOIN LEFT_JOIN FULL_JOIN MIXED_KEYS SQLITE_ROWS"); }

TL_TEST(correlated_subqueries_match_plain_sqlite)
{
    check_trees(tl_test_random_subquery, 800,
                "SUBQUERY SUBQUERY_PER_KEY RUNNING_SUBQUERY INTERVAL_JOIN SQLITE_ROWS CAUTIOUS");
}

TL_TEST(ranks_by_counting_match_plain_sqlite)
{ check_trees(tl_test_random_rank_by_count, 800, "SUBQUERY RUNNING_SUBQUERY"); }

/* Enough rows for three levels of the index. */
TL_TEST(bounds_on_ends_match_plain_sqlite)
{
    trial self = begin(4500, "slice gpu_slice api_call");
    check_many(&self, tl_test_random_end_bound, 300);
    CHECK(self.fast.connection->sql.host.engine.paths[TL_PATH_ENDS] > 1000);
    end(&self, "ENDS INDEX TOP");
}

TL_TEST(windows_match_plain_sqlite)
{ check_trees(tl_test_random_window, 1500, "WINDOW INPUT TOP_RANKS"); }

TL_TEST(compounds_match_plain_sqlite)
{ check_trees(tl_test_random_compound, 600, "APPEND RECURSION MIXED_KEYS"); }

/* Enough rows for several threads, for sampling, and for more than one round of sorting. */
TL_TEST(large_tables_match_plain_sqlite)
{
    static const char *const statements[] = {
        "SELECT name, count(*), sum(dur), min(dur), max(category), avg(dur), stddev(dur) FROM slice GROUP BY 1",
        "SELECT ts / 50, kind, median(dur), count(DISTINCT name) FROM slice GROUP BY 1, 2 ORDER BY count(dur), 1, 2",
        "SELECT count(*), percentile(dur, 99), median(ts), count(DISTINCT dur), total(dur / 3.0) FROM slice",
        "SELECT sum(dur) FROM slice WHERE kind != 'api' AND name LIKE '%1%' AND dur < 20 AND ts + dur > 9000",
        "SELECT track_id, busy_time(ts, dur), sum(self_dur), max(self_dur(id)) FROM slice GROUP BY 1 ORDER BY 1",
        "SELECT DISTINCT dur, rank FROM slice",
        "SELECT p.name, sum(s.dur) FROM slice s JOIN slice p ON p.id = s.parent_id GROUP BY 1 ORDER BY 2, 1",
        ("SELECT s.depth, count(*), median(p.dur) FROM slice s FULL JOIN (SELECT id, dur FROM slice WHERE id % 40000 = "
         "7 "
         "GROUP BY 1, 2) p ON p.id = s.parent_id GROUP BY 1"),
        ("SELECT count(p.id), sum(s.id) FROM (SELECT * FROM slice WHERE id < 5) p FULL JOIN slice s ON p.id = "
         "s.parent_id"),
        ("SELECT sum(id * r) FROM (SELECT id, row_number() OVER (PARTITION BY name ORDER BY dur DESC, ts, id) r FROM "
         "slice) WHERE r < 4"),
        ("SELECT sum(id * r) FROM (SELECT id, rank() OVER (PARTITION BY id / 9 ORDER BY dur) r FROM slice) WHERE r < "
         "30"),
        "SELECT id FROM slice ORDER BY dur DESC LIMIT 10",
        "SELECT id FROM slice ORDER BY parent_id DESC LIMIT 300",
        "SELECT id FROM slice WHERE depth > 0 ORDER BY name DESC, dur LIMIT 20000",
        "SELECT id FROM slice ORDER BY kind, self_dur",
        "SELECT rank, itid % 2, count(*), sum(ts + 50), sum(ts), sum(id * 20000000) FROM slice GROUP BY 1, 2",
        "SELECT id % 7, sum(9007199254740 + id), percentile(id, 0), percentile(ts, 100) FROM slice GROUP BY 1",
        "SELECT parent_id * 3, count(*), percentile(dur, 10) FROM slice GROUP BY 1",
        "SELECT parent_id, max(dur) FROM slice WHERE rank > 2 OR depth = 1 GROUP BY 1",
        "SELECT ts / 1000 % 700, id / 3000, median(ts), count(*) FROM slice GROUP BY 1, 2",
        "SELECT DISTINCT ts / 100 % 1500 FROM slice",
        "SELECT sum((ts * 1000003 + 1700000000000000000) / 1000003 % 1000) FROM slice",
        "SELECT sum(id * 140737488 / 140737488), sum((id * 49 + 48) / 49) FROM slice",
        "SELECT sum((9223372036854775807 - id) / 7 % 9) FROM slice",
        "SELECT sum(id * 35184372088832 / 105553116266496), sum((id - 100000) / 2) FROM slice",
    };
    trial self = begin(200000, "slice");
    for (size_t i = 0; i < TL_COUNT(statements); i++) {
        check(&self, (tl_test_statement){statements[i], true});
    }
    CHECK_EQ(self.with_rows, TL_COUNT(statements));
    CHECK_EQ(self.fast.connection->sql.host.engine.paths[TL_PATH_FALLBACK], 0);
    end(&self, "PARALLEL SELECTIVITY TOP SORT COLLECT JOIN DISTINCT");
}

/* Time makes these columns drift, so that some zones pass whole, some in part and some not at all. */
TL_TEST(zones_match_plain_sqlite)
{
    static const char *const columns[] = {"parent_id", "self_dur", "dur", "depth"};
    static const char *const operands[] = {"0", "899", "900", "20000", "70000.5", "139000", "-1", "NULL"};
    static const char *const tests[] = {"<", "<=", ">", ">=", "=", "!=", "IS", "IS NOT"};
    trial self = begin(140000, "slice");
    for (unsigned i = 0; i < 60; i++) {
        const char *column = TL_TEST_PICK(&self.random, columns);
        const char *operand = TL_TEST_PICK(&self.random, operands);
        const char *test = i % 10 == 2 ? tl_test_printf("%s IN (%s, 20001, 20004)", column, operand)
                                       : tl_test_printf("%s %s %s", column, TL_TEST_PICK(&self.random, tests), operand);
        const char *order = tl_test_printf("ORDER BY %s %s, id LIMIT 150", column, i % 2 ? "DESC" : "");
        const char *sql = i % 3 == 0   ? tl_test_printf("SELECT id FROM slice WHERE id > %u %s", i * 97, order)
                          : i % 3 == 1 ? tl_test_printf("SELECT id FROM slice WHERE %s %s", test, order)
                                       : tl_test_printf("SELECT count(*), sum(id) FROM slice WHERE %s", test);
        check(&self, (tl_test_statement){sql, true});
    }
    CHECK(self.with_rows > 40);
    end(&self, "ZONES TOP_ZONES");
}
