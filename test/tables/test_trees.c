/* Joins, windows, subqueries and compounds on the columns: the way that each takes, and what the random tests leave
 * out. */
#include "tables/random_trace.h"

static void check_way(tl_test_trace trace, const char *way, const char *sql) {
    tl_test_context("%s", sql);
    CHECK_CONTAINS(tl_test_plan(trace, sql), way);
    tl_test_query(trace, sql);
    CHECK_EQ(trace.connection->sql.host.engine.paths[TL_PATH_FALLBACK], 0);
}

TL_TEST(each_wording_of_a_join_on_time_finds_the_index)
{
    static const char *const overlaps[] = {
        "a.ts < b.ts + b.dur AND b.ts < a.ts + a.dur",
        "a.id < b.id AND b.ts + b.dur > a.ts AND a.ts + a.dur > b.ts",
        "a.ts BETWEEN b.ts AND b.ts + b.dur",
        "a.ts - b.ts BETWEEN 0 AND b.dur",
        "a.ts >= b.ts AND a.ts + a.dur <= b.ts + b.dur",
        "max(a.ts, b.ts) < min(a.ts + a.dur, b.ts + b.dur)",
        "min(a.ts + a.dur, b.ts + b.dur) - max(a.ts, b.ts) > 0",
        "NOT (a.ts + a.dur <= b.ts OR b.ts + b.dur <= a.ts)",
        "(a.ts BETWEEN b.ts AND b.ts + b.dur OR b.ts BETWEEN a.ts AND a.ts + a.dur)",
    };
    static const char *const forms[] = {
        "SELECT count(*) FROM slice a, gpu_kernel b WHERE %s",
        "SELECT a.id, b.name FROM slice a LEFT JOIN gpu_kernel b ON %s",
        "SELECT a.id, b.name FROM gpu_kernel b RIGHT JOIN slice a ON %s",
        "SELECT count(*) FROM slice a FULL JOIN gpu_kernel b ON %s",
        "SELECT id FROM slice a WHERE EXISTS (SELECT 1 FROM gpu_kernel b WHERE %s)",
        "SELECT group_concat(a.id) FROM slice a JOIN gpu_kernel b ON %s WHERE a.name || b.name != ''",
    };
    tl_test_trace trace = tl_test_random_trace(5, 400, 1);
    for (size_t i = 0; i < TL_COUNT(overlaps) * TL_COUNT(forms); i++) {
        const char *sql = tl_test_printf(forms[i % TL_COUNT(forms)], overlaps[i / TL_COUNT(forms)]);
        check_way(trace, "gpu_kernel t2: intervals of ", sql);
        const char *way = strstr(tl_test_plan(trace, sql), "intervals of ");
        CHECK(strstr(way, "t2.ts") && strstr(way, "(t2.ts + t2.dur)"));
    }
    tl_test_close(trace);
}

TL_TEST(the_plan_tells_each_operator)
{
    tl_test_trace trace = tl_test_random_trace(5, 400, 1);
    check_way(trace, "\n    aggregate\n      scan slice t1\n      join gpu_slice t2: hash arg(t2.slice_id, ?1)\n",
              "SELECT count(*) FROM slice a JOIN gpu_slice b ON arg(a.id, 'b') = arg(b.slice_id, 'b')");
    check_way(trace, "subquery on slice t2: hash t2.name; once per key",
              "SELECT count(*) FROM slice a WHERE dur > (SELECT avg(dur) FROM slice b WHERE b.name = a.name)");
    check_way(trace, "hash t2.track_id, search t2.ts; first match",
              "SELECT (SELECT min(ts) FROM slice WHERE track_id = a.track_id AND ts > a.ts) FROM slice a");
    check_way(trace, "\n    rows\n      scan input t1\n        window\n          scan slice t1\n",
              "SELECT * FROM (SELECT *, row_number() OVER w AS r FROM slice WINDOW w AS (PARTITION BY name ORDER BY "
              "dur)) WHERE r < 3");
    check_way(trace, "scan slice t1\n      full join gpu_slice t2: hash arg(t2.slice_id, ?1)\n",
              "SELECT a.id, b.id FROM slice a FULL JOIN gpu_slice b ON arg(a.id, 'b') = arg(b.slice_id, 'b')");
    check_way(trace, "scan flow t1\n      left join input t2: hash t2.c1\n        rows\n",
              "SELECT count(*) FROM slice a JOIN gpu_slice b ON b.launch_id = a.id RIGHT JOIN flow f ON f.id = a.ts");
    check_way(trace, "join gpu_slice t2: hash arg(t2.slice_id, ?1)\n",
              "SELECT * FROM (SELECT arg(id, 'b') AS b, id FROM slice) "
              "NATURAL JOIN (SELECT arg(slice_id, 'b') AS b, ts FROM gpu_slice)");
    check_way(
        trace, "row_number() OVER (PARTITION BY t1.name ORDER BY t1.dur DESC)",
        "SELECT id FROM slice a WHERE id IN (SELECT id FROM slice WHERE name = a.name ORDER BY dur DESC LIMIT 3)");
    check_way(trace, " UNION SELECT ", "SELECT name FROM slice UNION SELECT name FROM gpu_kernel");
    check_way(trace, "scan last round",
              "WITH r(id) AS (SELECT id FROM slice WHERE id < 9 UNION ALL SELECT s.id FROM r, slice s WHERE "
              "s.parent_id = r.id) SELECT count(*) FROM r");
    check_way(trace, "row by row", "SELECT * FROM slice a JOIN slice b ON b.parent_id = a.id");
    check_way(trace, "row by row", "SELECT * FROM slice a JOIN slice b ON b.dur < a.dur LIMIT 3");
    tl_test_close(trace);
}

TL_TEST(pairs_that_nobody_asks_for_are_not_made)
{
    static const char *const ways[][2] = {
        {"subquery on gpu_kernel t2: hash t2.stream, search t2.ts; first match",
         "SELECT a.id, a.name, min(b.ts - a.ts - a.dur) FROM gpu_kernel a LEFT JOIN gpu_kernel b "
         "ON b.stream = a.stream AND b.ts > a.ts GROUP BY a.id"},
        {"running value", "SELECT a.id, count(*), sum(b.dur) FROM slice b, step a WHERE b.ts <= a.ts GROUP BY a.id"},
        {"subquery on slice t2: hash t2.name, search t2.dur; first match",
         "SELECT a.id FROM slice a LEFT JOIN slice b ON b.name = a.name AND b.dur > a.dur WHERE b.id IS NULL"},
        {"join input t2: hash t2.c1, search", "SELECT count(*) FROM slice JOIN (SELECT name, min(dur) least FROM slice "
                                              "GROUP BY 1) USING (name) WHERE dur > least"},
        {"subquery on slice", "SELECT count(*) FROM slice JOIN (SELECT name, dur some FROM slice GROUP BY 1, 2) "
                              "USING (name) WHERE dur > some"},
        {"search t2.ts; first match", "SELECT (SELECT min(b.ts - a.ts) FROM slice b WHERE b.ts > a.ts) FROM slice a"},
        {"once per value", "SELECT count(*) FROM slice a WHERE EXISTS (SELECT 1 FROM slice b WHERE b.name = a.name AND "
                           "b.depth <> a.depth)"},
        {"once per key in SQLite", "SELECT (SELECT group_concat(depth) FROM slice WHERE name = a.name) FROM slice a"},
        {"hash t3.name, t3.dur, search t3.id", "SELECT id FROM slice a WHERE (SELECT count(*) FROM slice b WHERE "
                                               "b.name = a.name AND (b.dur, b.id) > (a.dur, a.id)) < 3"},
        {"search ts + dur >= ?",
         "SELECT (SELECT group_concat(name) FROM slice WHERE a.ts BETWEEN ts AND ts + dur) FROM step a"},
        {"search ts + dur >= ?", "SELECT count(*) FROM gpu_kernel a, gpu_kernel b WHERE a.rowid < b.rowid AND a.ts < "
                                 "b.ts + b.dur AND b.ts < a.ts + a.dur"},
        {"search ts >= ?, search ts + dur <= ?",
         "SELECT (SELECT group_concat(name) FROM slice WHERE ts >= a.ts AND ts + dur <= a.ts + a.dur) FROM step a"},
        {"search t2.ts; first match", "SELECT (SELECT dur FROM slice b WHERE b.ts < a.ts OR b.ts = a.ts AND b.id < "
                                      "a.id ORDER BY ts DESC, id DESC LIMIT 1) FROM slice a"},
        {"MULTI-INDEX OR", "SELECT count(*) FROM gpu_slice g JOIN slice s ON s.ts = g.ts OR s.dur = g.launch_id"},
    };
    tl_test_trace fast = tl_test_random_trace(5, 400, 1);
    tl_test_trace plain = tl_test_connect(fast, (tl_connect_options){.plain = true});
    for (size_t i = 0; i < TL_COUNT(ways); i++) {
        check_way(fast, ways[i][0], ways[i][1]);
        CHECK_QUERY(fast, ways[i][1], tl_test_query(plain, ways[i][1]));
    }
    tl_disconnect(plain.connection);
    tl_test_close(fast);
}

TL_TEST(rows_that_end_before_they_start_or_beyond_the_integers_are_not_skipped)
{
    tl_test_trace trace = tl_test_random_trace(5, 400, 1);
    int64_t *dur = TL_I64S(&trace.dataset->cache, SLICE, DUR);
    dur[7] = INT64_MAX;
    dur[300] = -1000000;
    CHECK_QUERY(trace, "SELECT id, typeof(ts + dur) FROM slice WHERE ts + dur > 9223372036854775807", "7|real");
    CHECK_QUERY(trace, "SELECT id FROM slice WHERE ts + dur < -900000", "300");
    CHECK_EQ(trace.connection->sql.host.engine.paths[TL_PATH_ENDS], 2);
    tl_test_close(trace);
}

TL_TEST(a_running_value_takes_in_the_greatest_integer)
{
    tl_test_trace trace = tl_test_random_trace(5, 100, 1);
    const char *sql = "WITH b(v) AS (SELECT 9223372036854775807 - id FROM slice WHERE id < 3) "
                      "SELECT (SELECT count(v) FROM b WHERE v > a.id) FROM slice a WHERE id < 2";
    check_way(trace, "running value", sql);
    CHECK_QUERY(trace, sql, "3\n3");
    tl_test_close(trace);
}

TL_TEST(a_remembered_value_lasts_for_one_statement)
{
    const char *sql = "SELECT (SELECT group_concat(v, '') FROM own WHERE k = a.k) FROM own a";
    tl_test_trace trace = tl_test_random_trace(5, 100, 1);
    tl_test_query(trace, "CREATE TABLE own(k, v); INSERT INTO own VALUES (1, 'a'), ('1', 'b'), (1, 'c')");
    CHECK_QUERY(trace, sql, "ac\nb\nac");
    tl_test_query(trace, "UPDATE own SET v = 'x'");
    CHECK_QUERY(trace, sql, "xx\nx\nxx");
    CHECK_EQ(trace.connection->sql.host.engine.paths[TL_PATH_MEMO], 2);
    tl_test_close(trace);
}

TL_TEST(other_terms_and_subqueries_find_the_index_too)
{
    static const char *const statements[] = {
        "SELECT count(*) FROM own a JOIN gpu_kernel b ON %s",
        "SELECT * FROM own a JOIN own b ON a.stream < b.stream AND %s",
        "SELECT count(*) FROM interval_gaps('SELECT ts, 1 FROM slice') a JOIN slice b ON %s",
        "SELECT count(b.id) FROM gpu_kernel a LEFT JOIN slice b ON %s AND round(b.dur / 7.0) > 2",
        "SELECT count(*) FROM gpu_kernel a JOIN slice b ON %s AND a.stream || a.name = b.depth || b.name",
        "SELECT count(*) FROM slice a WHERE EXISTS (SELECT 1 FROM slice b WHERE %s AND arg(b.id, 'mixed') LIKE 'a%%')",
        "SELECT (SELECT max(b.name) FROM gpu_kernel b WHERE %s) FROM slice a",
        "SELECT (SELECT group_concat(key) FROM slice_arg WHERE slice_id = b.id) FROM step a, slice b WHERE %s",
        "SELECT count(*) FROM (gpu_kernel a JOIN slice b ON %s) JOIN track t ON t.id = b.track_id",
        "SELECT count(*) FROM descendants(0) a, slice b WHERE %s",
        "WITH a AS (SELECT * FROM slice ORDER BY dur LIMIT coalesce(:n, 9)) SELECT count(*) FROM a, slice b WHERE %s",
        ("WITH a(ts, dur) AS (SELECT 0, 50 UNION ALL SELECT ts + 50, 50 FROM a WHERE ts < 900) "
         "SELECT count(*) FROM a JOIN slice b ON %s"),
        "SELECT id FROM slice a WHERE NOT EXISTS (SELECT 1 FROM gpu_kernel b WHERE %s) ORDER BY dur, id LIMIT 3",
        "SELECT count(*) FROM slice a WHERE depth IN (SELECT stream FROM gpu_kernel b WHERE %s)",
        "SELECT (SELECT format_dur(sum(b.dur)) FROM gpu_kernel b WHERE %s) FROM slice a",
        "SELECT (SELECT count(*) FROM gpu_kernel b JOIN api_call c USING (correlation_id) WHERE %s) FROM slice a",
    };
    tl_test_trace fast = tl_test_random_trace(5, 200, 1);
    tl_test_trace plain = tl_test_connect(fast, (tl_connect_options){.plain = true});
    const char *create = "CREATE TABLE own AS SELECT ts, dur, stream, name FROM gpu_kernel LIMIT 2";
    tl_test_query(fast, create);
    tl_test_query(plain, create);
    for (size_t i = 0; i < TL_COUNT(statements); i++) {
        const char *sql = tl_test_printf(statements[i], "a.ts < b.ts + b.dur AND b.ts < a.ts + a.dur");
        check_way(fast, "intervals of ", sql);
        CHECK_QUERY(fast, sql, tl_test_query(plain, sql));
    }
    check_way(
        fast, "intervals of t1.ts and coalesce(t1.ts, ",
        "SELECT count(*) FROM gpu_kernel a JOIN slice b ON b.ts <= a.ts AND (b.dur IS NULL OR b.ts + b.dur > a.ts)");
    check_way(fast, "search t2.ts; running value", "SELECT (SELECT sum(dur) FROM slice WHERE ts < a.ts) FROM slice a");
    check_way(fast, "row by row", "SELECT count(*) FROM own a JOIN slice b ON b.ts BETWEEN a.ts AND a.ts + a.dur");
    tl_disconnect(plain.connection);
    tl_test_close(fast);
}

TL_TEST(an_input_from_sqlite_means_what_it_does_in_place)
{
    static const char *const statements[] = {
        "SELECT (SELECT count(*) FROM (SELECT ts, dur FROM slice WHERE depth = \"n\" LIMIT 9) a, slice b WHERE %s) "
        "FROM (SELECT 0 AS n UNION SELECT 1)",
        "SELECT count(*) FROM slice s, descendants(s.id) a, gpu_kernel b WHERE %s",
        "SELECT count(*) FROM (WITH a(ts, dur) AS (SELECT 0, 50 UNION ALL SELECT ts + 1, 50 FROM a) SELECT 1 FROM a "
        "CROSS JOIN slice b ON %s LIMIT 5)",
        "SELECT count(*) FROM own a JOIN slice b ON %s WHERE a.name = 'A' AND a.ts || '' != '2'",
        "INSERT INTO own SELECT 5, 900, 'a' WHERE '%s' != '' UNION ALL SELECT count(*), 1, 'b' FROM own a JOIN slice b "
        "ON a.ts < b.ts + b.dur AND b.ts < a.ts + a.dur; SELECT * FROM own",
    };
    tl_test_trace fast = tl_test_random_trace(5, 100, 1);
    tl_test_trace plain = tl_test_connect(fast, (tl_connect_options){.plain = true});
    const char *create =
        "CREATE TABLE own(ts INT, dur INT, name TEXT COLLATE NOCASE); INSERT INTO own VALUES (2.5, 700, 'a')";
    tl_test_query(fast, create);
    tl_test_query(plain, create);
    for (size_t i = 0; i < TL_COUNT(statements); i++) {
        const char *sql = tl_test_printf(statements[i], "a.ts < b.ts + b.dur AND b.ts < a.ts + a.dur");
        tl_test_context("%s", sql);
        CHECK_QUERY(fast, sql, tl_test_query(plain, sql));
    }
    tl_disconnect(plain.connection);
    tl_test_close(fast);
}

TL_TEST(the_join_stays_on_the_columns_when_types_mix)
{
    const char *sql = "SELECT a.kind, sum(iif(b.dur > 9, b.dur / 2.0, 0)) FROM slice a JOIN slice b ON a.ts < b.ts + "
                      "b.dur AND b.ts < a.ts + a.dur WHERE a.depth IN (0, 2) AND coalesce(b.dur, 0.5) > 1 GROUP BY 1";
    tl_test_trace fast = tl_test_random_trace(5, 200, 1);
    tl_test_trace plain = tl_test_connect(fast, (tl_connect_options){.plain = true});
    CHECK_QUERY(fast, sql, tl_test_query(plain, sql));
    const uint64_t *paths = fast.connection->sql.host.engine.paths;
    CHECK(paths[TL_PATH_CAUTIOUS] == 1 && paths[TL_PATH_INTERVAL_JOIN] == 1);
    tl_disconnect(plain.connection);
    tl_test_close(fast);
}

TL_TEST(ties_and_many_pairs_come_out_as_they_do_row_by_row)
{
    static const char *const statements[] = {
        "SELECT id, row_number() OVER (PARTITION BY name ORDER BY depth DESC), lag(id) OVER (ORDER BY kind) FROM slice",
        "SELECT id, lead(id) OVER (ORDER BY ts DESC) FROM slice",
        "SELECT (SELECT id FROM slice b WHERE b.ts <= a.ts AND b.ts + b.dur > a.ts ORDER BY ts DESC LIMIT 1) FROM "
        "slice a",
        "SELECT a.id, count(b.id) FROM slice a LEFT JOIN slice b ON a.id % 600 = 0 AND b.ts >= a.ts AND a.id % 600 + 1 "
        "= b.id % 1 + 1 GROUP BY 1",
        "SELECT key, count(DISTINCT value), count(a.slice_id) FROM track t LEFT JOIN slice_arg a ON a.value = t.id + "
        "90000 GROUP BY 1",
    };
    tl_test_trace fast = tl_test_random_trace(7, 1300, 2);
    tl_test_trace plain = tl_test_connect(fast, (tl_connect_options){.plain = true});
    for (size_t i = 0; i < TL_COUNT(statements); i++) {
        tl_test_context("%s", statements[i]);
        CHECK_CONTAINS(tl_test_plan(fast, statements[i]), "on the columns: ");
        CHECK_QUERY(fast, statements[i], tl_test_query(plain, statements[i]));
    }
    tl_disconnect(plain.connection);
    tl_test_close(fast);
}

/* Both ways share the sliding structures, so their truth is each frame aggregated by itself. */
TL_TEST(sliding_statistics_are_those_of_each_frame)
{
    static const char *const calls[] = {"median(dur)", "percentile(dur, 93)", "percentile(dur / 3.0, 0)",
                                        "busy_time(ts, dur / 9)", "busy_time(dur, depth)"};
    static const int frames[][2] = {{999, 0}, {7, 3}, {0, 999}, {0, 0}};
    tl_test_trace fast = tl_test_random_trace(9, 120, 1);
    tl_test_trace plain = tl_test_connect(fast, (tl_connect_options){.plain = true});
    for (size_t i = 0; i < TL_COUNT(calls) * TL_COUNT(frames); i++) {
        const char *call = calls[i / TL_COUNT(frames)];
        const int *frame = frames[i % TL_COUNT(frames)];
        const char *sql =
            tl_test_printf("SELECT %s OVER (ORDER BY id ROWS BETWEEN %d PRECEDING AND %d FOLLOWING) FROM slice", call,
                           frame[0], frame[1]);
        const char *truth = tl_test_query(
            plain, tl_test_printf("SELECT (SELECT %s FROM slice WHERE id BETWEEN a.id - %d AND a.id + %d) FROM slice a",
                                  call, frame[0], frame[1]));
        tl_test_context("%s", sql);
        CHECK_QUERY(fast, sql, truth);
        CHECK_QUERY(plain, sql, truth);
    }
    tl_disconnect(plain.connection);
    tl_test_close(fast);
}

TL_TEST(a_join_that_is_too_large_to_hold_streams_through_sqlite)
{
    tl_test_trace trace = tl_test_random_trace(5, 1000, 1);
    tl_test_trace small = tl_test_connect(trace, (tl_connect_options){.max_memory = 3 << 20});
    const char *sql = "SELECT count(a.name || b.name) FROM slice a JOIN slice b ON a.ts < b.ts + 2000 AND b.ts < a.ts "
                      "+ 2000 AND a.id % 1 = b.id % 1";
    CHECK_QUERY(small, sql, tl_test_query(trace, sql));
    tl_disconnect(small.connection);
    tl_test_close(trace);
}

static const char *unit_of(tl_test_trace trace, const char *sql) {
    tl_statement *statement = NULL;
    CHECK_OK(tl_prepare(trace.connection, sql, NULL, &statement, NULL));
    const char *unit = tl_test_printf("%s", tl_result_unit(statement, 0));
    tl_finalize(statement);
    return unit;
}

TL_TEST(a_compound_has_a_unit_where_its_arms_agree)
{
    static const char *const forms[] = {"%s", "SELECT * FROM (%s)", "WITH c(d) AS (%s) SELECT max(d) FROM c"};
    tl_test_trace trace = tl_test_random_trace(5, 40, 1);
    for (size_t i = 0; i < TL_COUNT(forms); i++) {
        CHECK_STR(
            unit_of(trace, tl_test_printf(forms[i], "SELECT dur FROM slice UNION ALL SELECT count(*) FROM slice")), "");
        CHECK_STR(unit_of(trace, tl_test_printf(
                                     forms[i],
                                     "SELECT dur FROM slice UNION SELECT sum(dur) FROM gpu_slice UNION SELECT NULL")),
                  "ns");
    }
    tl_test_close(trace);
}

static tl_status run_to_end(tl_test_trace trace, const char *sql) {
    tl_statement *statement = NULL;
    tl_status status = tl_prepare(trace.connection, sql, NULL, &statement, NULL);
    for (bool has_row = true; status == TL_OK && has_row;) {
        status = tl_step(statement, &has_row, NULL);
    }
    tl_finalize(statement);
    return status;
}

TL_TEST(each_allocation_of_a_tree_may_fail)
{
    static const char *const statements[] = {
        "SELECT a.kind, count(DISTINCT b.name) FROM slice a LEFT JOIN gpu_slice b ON a.name = b.kind AND a.ts < b.ts + "
        "b.dur AND b.ts < a.ts GROUP BY 1",
        "SELECT sum((SELECT median(dur) FROM slice WHERE name = a.name)), max((SELECT max(ts) FROM slice WHERE ts < "
        "a.ts)) FROM slice a",
        "SELECT median(dur) OVER w, busy_time(dur, ts) OVER w FROM slice WINDOW w AS (PARTITION BY arg(id, 'a') % 2 "
        "ORDER BY name ROWS 3 PRECEDING)",
        "SELECT count(a.name), sum((SELECT sum(dur) FROM slice WHERE ts < a.ts)) FROM (SELECT * FROM slice LIMIT 5) a",
        "SELECT (SELECT group_concat(depth) FROM slice WHERE kind = a.kind) FROM slice a",
        "SELECT sum((SELECT sum(dur) FROM slice WHERE kind = a.kind AND depth <> a.depth)) FROM slice a",
        "SELECT name, 'new' FROM slice WHERE dur > 3 UNION SELECT kind, name FROM gpu_slice",
        "WITH r(id) AS (SELECT id FROM slice WHERE id < 9 UNION ALL SELECT s.id FROM r, slice s WHERE s.parent_id = "
        "r.id) SELECT count(*) FROM r",
    };
    tl_test_trace trace = tl_test_random_trace(5, 100, 1);
    tl_memory *memory = trace.connection->sql.memory;
    for (size_t i = 0; i < TL_COUNT(statements); i++) {
        tl_test_context("%s", statements[i]);
        tl_test_query(trace, statements[i]);
        const char *expected = tl_test_query(trace, statements[i]);
        uint64_t used = memory->used;
        /* How many there are depends on the seeds of hashes. */
        for (uint64_t count = 1, has_failed = true; has_failed; count++) {
            memory->fail_at = memory->allocations + count;
            tl_status status = run_to_end(trace, statements[i]);
            has_failed = memory->allocations >= memory->fail_at;
            memory->fail_at = 0;
            CHECK_EQ(status, has_failed ? TL_ERROR_MEMORY : TL_OK);
            CHECK_EQ(memory->used, used);
        }
        CHECK_QUERY(trace, statements[i], expected);
    }
    CHECK_EQ(trace.connection->sql.host.engine.paths[TL_PATH_FALLBACK], 0);
    tl_test_close(trace);
}
