/* The SQL functions, on known values and against their definitions in plain SQL. */
#include "tables/random_trace.h"

/* Both queries give the same rows, and some. */
static void check_same(tl_test_trace trace, const char *actual, const char *expected) {
    tl_test_context("%s", actual);
    const char *rows = tl_test_query(trace, expected);
    CHECK(*rows);
    CHECK_STR(tl_test_query(trace, actual), rows);
}

static const char nested[] = "[{\"ph\":\"X\",\"name\":\"outer\",\"pid\":1,\"tid\":1,\"ts\":10,\"dur\":100,"
                             "\"args\":{\"n\":3,\"r\":0.5,\"t\":\"x\",\"list\":[7]}},"
                             "{\"ph\":\"X\",\"name\":\"first\",\"pid\":1,\"tid\":1,\"ts\":20,\"dur\":30},"
                             "{\"ph\":\"X\",\"name\":\"inner\",\"pid\":1,\"tid\":1,\"ts\":25,\"dur\":5},"
                             "{\"ph\":\"X\",\"name\":\"overlap\",\"pid\":1,\"tid\":1,\"ts\":40,\"dur\":20},"
                             "{\"ph\":\"B\",\"name\":\"open\",\"pid\":1,\"tid\":2,\"ts\":45}]";

TL_TEST(arguments_keep_their_types)
{
    tl_test_trace trace = tl_test_open_text(nested);
    CHECK_QUERY(trace, "SELECT arg(0, 'n'), arg(0, 'r'), arg(0, 't'), arg('0', 'list[0]'), arg(0.0, 'n')",
                "3|0.5|x|7|3");
    CHECK_QUERY(trace, "SELECT arg(1, 'n'), arg(0, 'm'), arg(-1, 'n'), arg(99, 'n'), arg(NULL, 'n'), arg(0, NULL)",
                "NULL|NULL|NULL|NULL|NULL|NULL");
    tl_test_close(trace);
}

TL_TEST(self_time_counts_overlapping_children_once)
{
    tl_test_trace trace = tl_test_open_text(nested);
    CHECK_QUERY(trace, "SELECT name, self_dur, self_dur(id) FROM slice",
                "outer|60000|60000\nfirst|25000|25000\ninner|5000|5000\noverlap|20000|20000\nopen|NULL|NULL");
    CHECK_QUERY(trace, "SELECT count(*) FROM pragma_table_info('slice') WHERE name = 'self_dur'", "0");
    tl_test_close(trace);
}

TL_TEST(text_functions)
{
    tl_test_trace trace = tl_test_random_trace(1, 100, 1);
    CHECK_QUERY(trace,
                "SELECT demangle('_Z3addIfEvPT_i'), short_name('_Z3addIfEvPT_i'), demangle('_Zx'), demangle(NULL)",
                "void add<float>(float*, int)|add|_Zx|NULL");
    CHECK_QUERY(trace, "SELECT short_name('void a::b<c::d>(int)'), short_name('')", "b|");
    CHECK_QUERY(
        trace,
        "SELECT format_dur(column1) FROM (VALUES (0), (999), (1000), (999999), (-12345), (1.5), (36e11), (NULL))",
        "0 ns\n999 ns\n1.00 us\n1.00 ms\n-12.3 us\n1.50 ns\n3600 s\nNULL");
    CHECK_QUERY(trace, "SELECT format_bytes(1023), format_bytes(1536), format_bytes(1 << 30), format_bytes('x')",
                "1023 B|1.50 KiB|1.00 GiB|NULL");
    CHECK_QUERY(trace,
                "SELECT 'a12' REGEXP '^a\\d{2}$', 'd' REGEXP '[\\d]', 'a' REGEXP 'A', NULL REGEXP 'a', 'a' REGEXP ''",
                "1|1|0|NULL|1");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT count(*) FROM slice WHERE name REGEXP '('", TL_ERROR_SQL),
                   "REGEXP '('");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT id FROM slice WHERE name REGEXP '(a*)*\\1'", TL_ERROR_SQL),
                   "back-references");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT 'a' REGEXP '((a{200}){200}){200}'", TL_ERROR_SQL), "too large");
    tl_test_close(trace);
}

TL_TEST(statistics_of_known_values)
{
    tl_test_trace trace = tl_test_random_trace(1, 100, 1);
    tl_test_query(trace,
                  "CREATE TABLE t AS SELECT column1 AS x FROM (VALUES (2), (4), (4), (4), (NULL), (5), (5), (7), (9))");
    CHECK_QUERY(
        trace,
        "SELECT median(x), percentile(x, 0), percentile(x, 90), percentile(x, 100), stddev_pop(x), stddev(x) FROM t",
        "4.5|2|7.6|9|2|2.1380899352994");
    CHECK_QUERY(trace,
                "SELECT stddev_pop(x + 9223372036854775000), stddev_pop(-x), stddev_pop(x / 2.0), stddev_pop(iif(x = "
                "4, 4.0, x)) FROM t",
                "2|2|1|2");
    CHECK_QUERY(trace, "SELECT stddev_pop(iif(rowid % 2, 1, -1) * 9223372036854775807) FROM t WHERE rowid > 1",
                "9.22337203685478e+18");
    /* A real of this size counts in quarters. */
    CHECK_QUERY(trace,
                "SELECT round(stddev_pop(1.7e15 + column1 / 4.0), 9), "
                "round(stddev_pop(-iif(column1, 1.7e15 + 0.25, 1700000000000000)), 9) "
                "FROM (VALUES (0), (1), (1), (0), (1), (0))",
                "0.125|0.125");
    CHECK_QUERY(trace, "SELECT median(x), stddev(x), stddev_pop(x), busy_time(x, x) FROM t WHERE 0",
                "NULL|NULL|NULL|0");
    CHECK_QUERY(trace, "SELECT stddev(x), stddev_pop(x) FROM t WHERE x = 9", "NULL|0");
    CHECK_QUERY(trace, "SELECT busy_time(20 - 2 * x, 3), busy_time(x, NULL), busy_time(x, -1) FROM t", "14|0|0");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT percentile(dur, 101) FROM slice", TL_ERROR_SQL), "0 to 100");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT percentile(x, x) FROM t", TL_ERROR_SQL), "the same");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT median(kind) FROM slice", TL_ERROR_SQL), "text");
    tl_test_close(trace);
}

TL_TEST(statistics_match_their_definitions)
{
    tl_test_trace trace = tl_test_random_trace(2, 900, 1);
    check_same(
        trace, "SELECT name, median(dur) FROM slice WHERE dur NOTNULL GROUP BY name",
        "SELECT name, avg(dur) FROM (SELECT name, dur, row_number() OVER (PARTITION BY name ORDER BY dur) AS place,"
        "  count(*) OVER (PARTITION BY name) AS n FROM slice WHERE dur NOTNULL)"
        "WHERE place IN ((n + 1) / 2, n / 2 + 1) GROUP BY name");
    check_same(trace, "SELECT round(stddev_pop(dur), 6) FROM slice GROUP BY track_id",
               "SELECT round(sqrt(avg(dur * dur) - avg(dur) * avg(dur)), 6) FROM slice GROUP BY track_id");
    check_same(
        trace,
        "SELECT median(dur) OVER w, round(stddev(dur / 2.0) OVER w, 2), stddev(dur) OVER w, busy_time(ts, dur) OVER w "
        "FROM slice WINDOW w AS (ORDER BY id ROWS 6 PRECEDING)",
        "SELECT median(b.dur), round(stddev(b.dur / 2.0), 2), stddev(b.dur), busy_time(b.ts, b.dur) "
        "FROM slice a JOIN slice b ON b.id BETWEEN a.id - 6 AND a.id GROUP BY a.id");
    check_same(
        trace, "SELECT id, self_dur FROM slice",
        "SELECT id, dur - (SELECT busy_time(c.ts, c.dur + 0) FROM slice c WHERE c.parent_id = s.id) FROM slice s");
    tl_test_close(trace);
}

TL_TEST(row_functions_match_their_definitions)
{
    tl_test_trace trace = tl_test_random_trace(3, 700, 1);
    tl_test_query(trace,
                  "CREATE TABLE below AS WITH RECURSIVE up(low, high) AS (SELECT id, parent_id FROM slice UNION ALL"
                  "  SELECT low, parent_id FROM up JOIN slice ON id = high) SELECT * FROM up WHERE high NOTNULL;"
                  "CREATE TABLE s AS SELECT *, coalesce(ts + dur, 1e18) AS stop, coalesce(itid, -1 - track_id) AS lane "
                  "FROM slice");
    check_same(trace, "SELECT s.id, a.id FROM slice s, ancestors(s.id) a ORDER BY 1, 2",
               "SELECT * FROM below ORDER BY 1, 2");
    check_same(trace, "SELECT d.id, s.id FROM slice s, descendants(s.id) d ORDER BY 1, 2",
               "SELECT * FROM below ORDER BY 1, 2");
    check_same(trace,
               "SELECT w.id, count(*), sum(o.id) FROM s w, slices_overlapping(w.ts - 1, w.ts + w.id % 9) o GROUP BY 1",
               "SELECT w.id, count(*), sum(o.id) FROM s w, s o WHERE o.ts < w.ts + w.id % 9 AND (o.stop > w.ts - 1 OR "
               "o.ts >= w.ts - 1) GROUP BY 1");
    check_same(trace, "SELECT id FROM slices_overlapping(2000, 2000)",
               "SELECT id FROM s WHERE ts = 2000 OR ts < 2000 AND stop > 2000");
    check_same(trace, "SELECT s.id, w.id FROM s, launched_by(s.id) w ORDER BY 1, 2",
               "SELECT s.id, w.id FROM s, gpu_slice w JOIN s l ON l.id = w.launch_id WHERE l.id = s.id"
               "  OR l.lane = s.lane AND l.ts >= s.ts AND l.ts < s.stop AND l.stop <= s.stop ORDER BY 1, 2");
    check_same(trace,
               "SELECT id FROM slices_overlapping(0, 3000) WHERE name LIKE 'k%' OR depth = 1 ORDER BY dur DESC, id",
               "SELECT id FROM s WHERE ts < 3000 AND (stop > 0 OR ts >= 0) AND (name LIKE 'k%' OR depth = 1) ORDER BY "
               "dur DESC, id");
    CHECK_QUERY(trace,
                "SELECT id FROM ancestors(NULL) UNION ALL SELECT id FROM descendants(700) UNION ALL "
                "SELECT id FROM launched_by(-1) UNION ALL SELECT id FROM slices_overlapping(5, 4)",
                "");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT * FROM slices_overlapping(1)", TL_ERROR_SQL),
                   "slices_overlapping(start, end)");
    tl_test_close(trace);
}

/* Every nanosecond is listed, and sets of those are compared. */
TL_TEST(interval_operations_match_set_operations)
{
    tl_test_trace trace = tl_test_random_trace(4, 300, 1);
    tl_test_query(trace,
                  "CREATE TABLE a AS SELECT ts, dur % 40 AS dur, nullif(track_id % 3, 0) AS key FROM slice WHERE id % "
                  "2 ORDER BY name;"
                  "CREATE TABLE b AS SELECT ts, dur % 60 AS dur, track_id % 4 + 0.0 AS key FROM slice WHERE id % 2 = 0;"
                  "CREATE TABLE n(t INTEGER PRIMARY KEY);"
                  "INSERT INTO n WITH RECURSIVE up(t) AS (SELECT -60 UNION ALL SELECT t + 1 FROM up WHERE t < 4000) "
                  "SELECT t FROM up");
#define MOMENTS(rows) "SELECT DISTINCT key, t FROM " rows " CROSS JOIN n ON t >= ts AND t < ts + dur "
#define RESULT(call) "SELECT key, t FROM " call " CROSS JOIN n ON t >= ts AND t < ts + dur"
#define BOTH "('SELECT * FROM a', 'SELECT * FROM b')"
    check_same(trace, RESULT("interval_union('SELECT * FROM a')"), MOMENTS("a") "ORDER BY 1, 2");
    check_same(trace, RESULT("interval_union" BOTH), MOMENTS("a") "UNION " MOMENTS("b") "ORDER BY 1, 2");
    check_same(trace, RESULT("interval_intersection" BOTH), MOMENTS("a") "INTERSECT " MOMENTS("b") "ORDER BY 1, 2");
    check_same(trace, RESULT("interval_difference" BOTH), MOMENTS("a") "EXCEPT " MOMENTS("b") "ORDER BY 1, 2");
    check_same(trace, RESULT("interval_difference('SELECT * FROM a', 'SELECT ts, dur FROM b')"),
               MOMENTS("a") "WHERE t NOT IN (SELECT t FROM (" MOMENTS("b") ")) ORDER BY 1, 2");
    check_same(trace, RESULT("interval_gaps('SELECT * FROM a')"),
               MOMENTS("(SELECT key, min(ts) AS ts, max(ts + dur) - min(ts) AS dur FROM a WHERE dur > 0 GROUP BY key)") "EXCEPT " MOMENTS(
                   "a") "ORDER BY 1, 2");
    check_same(trace, "SELECT key, sum(dur) FROM interval_union('SELECT * FROM a') GROUP BY key",
               "SELECT key, busy_time(ts, dur) FROM a GROUP BY key");
    tl_test_query(trace, "CREATE TABLE gaps AS SELECT * FROM interval_gaps('SELECT * FROM a')");
    check_same(trace,
               "SELECT b.ts, g.ts FROM b CROSS JOIN interval_gaps('SELECT * FROM a') g ON g.dur = b.dur ORDER BY 1, 2",
               "SELECT b.ts, g.ts FROM b CROSS JOIN gaps g ON g.dur = b.dur ORDER BY 1, 2");
    CHECK_QUERY(trace, "SELECT * FROM interval_union('VALUES (3, 2), (1, 2)', 'VALUES (5, 1), (7, 1)')",
                "1|5|NULL\n7|1|NULL");
    tl_test_close(trace);
}

TL_TEST(interval_operations_refuse_other_statements)
{
    tl_test_trace trace = tl_test_random_trace(1, 100, 1);
    tl_test_query(trace,
                  "CREATE TABLE t(a, b); CREATE VIEW loop AS SELECT ts, dur FROM interval_union('SELECT * FROM loop')");
    static const char *const queries[] = {"'SELECT 1'", "5", "''", "'INSERT INTO t VALUES (1, 2) RETURNING a, b'",
                                          "'SELECT 1, 2; SELECT 3'"};
    for (size_t i = 0; i < TL_COUNT(queries); i++) {
        CHECK_CONTAINS(
            tl_test_sql_error(trace, tl_test_printf("SELECT * FROM interval_gaps(%s)", queries[i]), TL_ERROR_SQL),
            "one query");
    }
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT * FROM interval_gaps('SELECT ts, dru FROM slice')", TL_ERROR_SQL),
                   "did you mean dur?");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT * FROM interval_gaps('SELECT kind, 1 FROM slice')", TL_ERROR_SQL),
                   "numbers");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT * FROM interval_intersection('SELECT 1, 2')", TL_ERROR_SQL),
                   "too few");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT * FROM loop", TL_ERROR_SQL), "nested");
    tl_test_close(trace);
}
