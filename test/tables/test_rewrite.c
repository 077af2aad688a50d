/* Which statements run on the columns, and that names keep their meaning when they do. */
#include "tables/random_trace.h"

typedef struct pair {
    tl_test_trace fast;
    tl_test_trace plain;
} pair;

static pair begin(void) {
    tl_test_trace fast = tl_test_random_trace(5, 400, 1);
    return (pair){fast, tl_test_connect(fast, (tl_connect_options){.plain = true})};
}

static void run_on_both(pair both, const char *sql) {
    tl_test_query(both.fast, sql);
    tl_test_query(both.plain, sql);
}

static void end(pair both) {
    CHECK_EQ(both.fast.connection->sql.refused_rewrites, 0);
    tl_disconnect(both.plain.connection);
    tl_test_close(both.fast);
}

/* `plans` is how many aggregates run on the columns. */
static void check(pair both, int plans, const char *sql) {
    tl_test_context("%s", sql);
    CHECK_STR(tl_test_query(both.fast, sql), tl_test_query(both.plain, sql));
    int found = 0;
    for (const char *at = tl_test_plan(both.fast, sql); (at = strstr(at, "on the columns: ")); at++) {
        found++;
    }
    CHECK_EQ(found, plans);
    CHECK(!strstr(tl_test_plan(both.plain, sql), "on the columns"));
}

TL_TEST(aggregates_are_found_wherever_they_stand)
{
    pair both = begin();
    run_on_both(both, "CREATE VIEW sums(n, s) AS SELECT name, sum(dur) FROM slice GROUP BY name;"
                      "CREATE TEMP VIEW big AS SELECT * FROM sums WHERE s > 900; CREATE TABLE kept(a, b)");
    check(both, 3,
          "SELECT (SELECT count(*) FROM slice), (SELECT count(*) FROM slice_arg), (SELECT count(*) FROM flow)");
    check(both, 1, "select COUNT( * ) /* ; */ from main.\"SLICE\" as [s] -- x\n where `s`.Dur>=1e+2;");
    check(both, 1, "SELECT big.n, s FROM big");
    check(both, 1, "SELECT \"sum(dur)\", \"count(*) + 1\" FROM (SELECT sum(dur), count(*) + 1 FROM slice)");
    check(both, 1, "SELECT \"(SELECT max(dur) FROM slice)\" FROM (SELECT (SELECT max(dur) FROM slice))");
    check(both, 2,
          "SELECT kind, count(*) FROM slice GROUP BY 1 UNION ALL SELECT name, count(*) FROM gpu_slice GROUP BY name "
          "ORDER BY kind, 2");
    check(both, 2, "SELECT name, 100.0 * sum(dur) / (SELECT sum(dur) FROM slice) FROM slice GROUP BY name");
    check(both, 1,
          "SELECT kind, rank() OVER w, sum(sum(dur)) OVER () FROM slice GROUP BY kind WINDOW w AS (ORDER BY count(*)) "
          "ORDER BY 1");
    check(both, 1,
          "SELECT track_id, (SELECT name FROM track WHERE id = s.track_id), count(*) FROM slice s GROUP BY track_id");
    check(both, 1, "SELECT ts / 100 * 100, count(*) AS n FROM slice GROUP BY ts / 100 HAVING n > 9 ORDER BY n DESC");
    check(both, 1, "SELECT DISTINCT count(*) FROM slice GROUP BY name ORDER BY 1");
    check(both, 1, "SELECT count(*) FROM slice HAVING max(dur) < 0");
    check(both, 1,
          "SELECT name, count(*) FROM selected_slice WHERE arg(id, 'a') > 3 GROUP BY 1 ORDER BY 1 COLLATE NOCASE DESC, "
          "2");
    check(both, 1,
          "WITH RECURSIVE r(n) AS (SELECT count(*) FROM slice UNION ALL SELECT n / 2 FROM r WHERE n) SELECT * FROM r");
    check(both, 1, "SELECT s.name, sum(k.ts - s.ts) FROM slice s JOIN gpu_kernel k ON k.launch_id = s.id GROUP BY 1");
    check(both, 1, "INSERT INTO kept(a, b) SELECT kind, max(dur) FROM slice GROUP BY kind");
    check(both, 0, "SELECT * FROM kept");
    run_on_both(both, "CREATE TABLE made AS SELECT name, depth, sum(dur), avg(dur) AS mean FROM slice GROUP BY 1, 2");
    check(both, 0, "SELECT name, type FROM pragma_table_info('made')");
    end(both);
}

TL_TEST(what_is_not_certain_runs_the_plain_way)
{
    pair both = begin();
    check(both, 0, "SELECT name, max(dur) FROM slice");
    check(both, 0, "SELECT kind, group_concat(depth), count(*) FROM slice GROUP BY kind");
    check(both, 0, "SELECT count(*) FROM slice GROUP BY name COLLATE NOCASE");
    check(both, 0, "SELECT count(*) FROM slice WHERE random() * 0 = depth");
    check(both, 0, "SELECT count(*) FROM slice WHERE rowid < 7");
    check(both, 0, "SELECT sum(DISTINCT depth) FROM slice");
    check(both, 0, "SELECT count(*) FROM (SELECT * FROM slice LIMIT 5)");
    check(both, 0, "SELECT (SELECT sum(t.id) FROM slice) FROM track t");
    check(both, 0, "SELECT depth, (SELECT sum(s.depth)) FROM slice s GROUP BY depth");
    check(both, 0, "SELECT depth, (SELECT dur) FROM slice GROUP BY depth");
    check(both, 0, "SELECT max(ts) FROM slice");
    run_on_both(both, "CREATE VIEW dice AS SELECT random() / 4 AS x");
    check(both, 0, "SELECT count(*) FROM slice WHERE id + (SELECT x FROM dice) != id + (SELECT x FROM dice)");
    run_on_both(both, "PRAGMA case_sensitive_like = 1");
    check(both, 1, "SELECT count(*) FROM slice WHERE name LIKE '%nccl%'");
    check(both, 0, "SELECT name FROM slice WHERE name LIKE '%nccl%'");
    end(both);
}

TL_TEST(names_that_shadow_ours_are_respected)
{
    pair both = begin();
    run_on_both(both, "CREATE VIEW total AS SELECT count(*) AS n FROM slice WHERE id < (SELECT count(id) FROM flow)");
    check(both, 0, "WITH slice(dur) AS (VALUES (1), (2)) SELECT sum(dur) FROM slice");
    check(both, 2, "WITH slice(id) AS (VALUES (1)), flow(id) AS (VALUES (1)) SELECT n FROM total");
    check(both, 0,
          "WITH c(x) AS (VALUES (9)), few AS (SELECT * FROM slice WHERE id < (SELECT x FROM c))"
          "SELECT (WITH c(x) AS (VALUES (99)) SELECT count(*) FROM few)");
    check(both, 1, "SELECT depth AS dur, count(*) FROM slice WHERE dur > 5 GROUP BY depth ORDER BY dur DESC");
    run_on_both(both, "CREATE TEMP TABLE slice AS SELECT 7 AS id, 8 AS dur");
    check(both, 0, "SELECT count(*), sum(dur) FROM slice");
    check(both, 1, "SELECT count(*), sum(dur) FROM main.slice");
    check(both, 2, "SELECT n FROM total");
    run_on_both(both, "CREATE TABLE main.slice AS SELECT 1 AS id; ATTACH ':memory:' AS other; CREATE VIEW "
                      "other.counter AS SELECT 5 AS value");
    check(both, 1, "SELECT n FROM total");
    check(both, 0, "SELECT sum(value) FROM counter");
    end(both);
}

TL_TEST(rewriting_captures_no_name)
{
    pair both = begin();
    check(both, 0, "SELECT * FROM (SELECT kind, count(*) AS kind FROM slice GROUP BY 1 ORDER BY kind LIMIT 2)");
    check(both, 0, "SELECT kind, count(*) AS kind FROM slice GROUP BY 1 UNION ALL SELECT 'a', 5 ORDER BY kind");
    check(both, 0, "SELECT kind, count(*) FROM slice GROUP BY 1 ORDER BY \"count(*)\"");
    check(both, 0, "SELECT kind, count(*) FROM slice GROUP BY 1 UNION SELECT count(*), 5 ORDER BY count(*)");
    check(both, 0, "SELECT kind AS k, count(*) FROM slice GROUP BY 1 UNION SELECT 'z', 5 AS kind ORDER BY kind");
    check(both, 0, "SELECT kind AS tl_c1, count(*) FROM slice GROUP BY 1 ORDER BY count(*) NULLS LAST");
    check(both, 0, "SELECT count(*) FROM (SELECT (SELECT sum(s.dur)) FROM slice s)");
    check(both, 1, "SELECT \"count(*) /* all */\" FROM (SELECT count(*) /* all */ FROM slice)");
    run_on_both(both, "CREATE TABLE any_case(c COLLATE NOCASE); INSERT INTO any_case VALUES ('A')");
    check(both, 1,
          "SELECT (SELECT iif(id >= 0, 'a', 'b') = c FROM slice GROUP BY iif(id >= 0, 'a', 'b')) FROM any_case");
    run_on_both(both, "CREATE TABLE tl_aggregate(tl_plan, tl_c0)");
    check(both, 0, "SELECT count(*) FROM slice");
    end(both);
}

TL_TEST(falling_back_has_no_limits_of_its_own)
{
    pair both = begin();
    const char *cases = "";
    const char *terms = "dur";
    for (int i = 0; i < 110; i++) {
        cases = i < 25 ? tl_test_printf("%s WHEN dur < depth + %d THEN %d", cases, i, i) : cases;
        terms = tl_test_printf("%s + dur", terms);
    }
    check(both, 1, tl_test_printf("SELECT CASE %s END, max(arg(id, 'mixed')) FROM slice GROUP BY 1", cases));
    check(both, 0, tl_test_printf("SELECT sum(%s), max(arg(id, 'mixed')) FROM slice", terms));
    check(both, 1,
          "WITH RECURSIVE r(n) AS (SELECT 9 UNION ALL SELECT n + 1 FROM r WHERE n < 260000) "
          "SELECT count(*), max(arg(id, 'mixed')) FROM slice WHERE id IN (SELECT n FROM r)");
    CHECK_EQ(both.fast.connection->sql.host.engine.paths[TL_PATH_FALLBACK], 2);
    CHECK_STR(tl_test_sql_error(both.fast, "SELECT * FROM tl_list(0)", TL_ERROR_SQL), "tl_list is internal");
    end(both);
}

TL_TEST(a_list_is_not_rounded_to_reals_when_a_plan_runs_row_by_row)
{
    pair both = begin();
    const char *sql = "SELECT count(*) > 0, sum(iif(id < 0, 1, 'a')) FROM counter WHERE %s IN ('a', -77, %s)";
    for (int i = 0; i < 2; i++) {
        const char *tested = i ? "CAST(value AS REAL)" : "value";
        CHECK_QUERY(both.fast, tl_test_printf(sql, tested, "9007199254740992"), "1|0");
        CHECK_QUERY(both.fast, tl_test_printf(sql, tested, "'9007199254740992'"), "1|0");
        CHECK_QUERY(both.fast, tl_test_printf(sql, tested, "9007199254740993"), "0|NULL");
    }
    CHECK_EQ(both.fast.connection->sql.host.engine.paths[TL_PATH_FALLBACK], 6);
    end(both);
}

TL_TEST(a_text_that_an_expression_chooses_takes_the_operands_affinity)
{
    pair both = begin();
    run_on_both(both, "CREATE TABLE seven(i INTEGER); INSERT INTO seven VALUES (7)");
    CHECK_QUERY(both.fast, "SELECT count(*) FROM slice WHERE max(id, '7') IN (SELECT i FROM seven)", "400");
    CHECK_QUERY(both.fast, "SELECT count(*) FROM slice WHERE iif(id < 5, '7', 0) = (SELECT i FROM seven)", "5");
    check(both, 0, "SELECT count(*) FROM slice WHERE coalesce(name, id) = CAST(7 AS INTEGER)");
    check(both, 1, "SELECT count(*) FROM slice WHERE coalesce(dur, 7) = (SELECT i FROM seven)");
    end(both);
}

TL_TEST(functions_of_one_text_run_once_per_text)
{
    pair both = begin();
    const uint64_t *paths = both.fast.connection->sql.host.engine.paths;
    check(both, 1, "SELECT short_name(s.name), median(dur) FROM slice s GROUP BY SHORT_NAME( name )");
    check(both, 1, "SELECT CASE WHEN name LIKE '%nccl%' THEN 'comm' ELSE 'other' END, sum(dur) FROM slice GROUP BY 1");
    check(both, 1, "SELECT CASE kind WHEN 'api' THEN 1.5 END k, count(*) FROM slice GROUP BY k ORDER BY k DESC");
    check(both, 1, "SELECT replace(name, 'a', 'ä→'), count(*) AS \"größe\" FROM slice GROUP BY 1");
    check(both, 1, "SELECT sum(length(name || 'é\xff')), max('µ' || category) FROM slice WHERE name || 'é' LIKE '%é'");
    check(both, 1, "SELECT max(lower(name)), count(DISTINCT upper(name)), sum(length(name) * dur) FROM slice");
    check(both, 1, "SELECT DISTINCT upper(n) FROM (SELECT name || '!' AS n FROM slice) WHERE n > 'a' ORDER BY 1 DESC");
    check(both, 1,
          "SELECT CAST(substr(name, 2) AS INTEGER) AS n, count(*) FROM slice WHERE n > :none OR n = '3' GROUP BY n");
    CHECK_EQ(paths[TL_PATH_FALLBACK], 0);
    check(both, 1, "SELECT coalesce(name, 0), count(*) FROM slice GROUP BY 1");
    check(both, 1, "SELECT sum(lower(name)), count(*) FROM slice WHERE trim(category)");
    check(both, 1, "SELECT sum(abs(-9223372036854775807 - (name || '' = 'a'))) FROM slice WHERE name < 'a' AND id < 0");
    CHECK_EQ(paths[TL_PATH_FALLBACK], 3);
    check(both, 0, "SELECT count(*) FROM slice GROUP BY name || category");
    check(both, 0, "SELECT count(*) FROM slice GROUP BY name || substr(random(), 99)");
    check(both, 0, "SELECT count(*) FROM slice GROUP BY substr(name, :length)");
    check(both, 0, "SELECT count(*) FROM slice GROUP BY name || '\1'");
    end(both);
}

TL_TEST(a_left_join_keeps_the_rows_that_its_on_rejects)
{
    static const char *const tests[] = {
        "a.name LIKE '%x%'",    "a.name GLOB 'x*'",          "a.name REGEXP 'zz'",      "a.depth != 1",
        "1 <> a.depth",         "a.depth IS NOT 1",          "a.parent_id IS NOT NULL", "a.parent_id NOTNULL",
        "a.parent_id NOT NULL", "a.depth IS DISTINCT FROM 1"};
    for (size_t i = 0; i < TL_COUNT(tests); i++) {
        tl_test_trace trace = tl_test_random_trace(5, 400, 1);
        const char *from = tl_test_printf("FROM slice a LEFT JOIN track b ON (b.id = a.id + 50 AND %s)", tests[i]);
        tl_test_context("%s", from);
        CHECK_QUERY(trace, tl_test_printf("SELECT count(*) %s", from), "400");
        CHECK_QUERY(trace, tl_test_printf("SELECT count(a.id * 9223372036854775807) %s", from), "400");
        CHECK_QUERY(trace, tl_test_printf("SELECT json_array_length(json_group_array(a.id)) %s", from), "400");
        CHECK_CONTAINS(tl_test_plan(trace, "SELECT * FROM slice WHERE name GLOB '*a'"), "filter name GLOB");
        tl_test_query(trace, tl_test_printf("CREATE VIEW v AS SELECT a.id %s", from));
        CHECK_QUERY(trace, "SELECT json_array_length(json_group_array(id)) FROM v", "400");
        tl_test_close(trace);
    }
}

TL_TEST(a_table_made_after_preparing_is_seen)
{
    tl_test_trace trace = tl_test_random_trace(5, 400, 1);
    tl_statement *statement = NULL;
    CHECK_OK(tl_prepare(trace.connection, "SELECT count(*) FROM slice", NULL, &statement, NULL));
    tl_test_query(trace, "CREATE TEMP TABLE slice(a); INSERT INTO slice VALUES (1)");
    bool has_row = false;
    CHECK_OK(tl_step(statement, &has_row, NULL));
    CHECK_EQ(tl_result_value(statement, 0).integer, 1);
    tl_finalize(statement);
    tl_test_close(trace);
}

TL_TEST(overflow_is_as_in_sqlite)
{
    pair both = begin();
    check(both, 1, "SELECT max(ts * 9223372036854775807), min(dur - 9223372036854775807 - 1) FROM slice");
    check(both, 1, "SELECT avg(ts + 9007199254740993), total(ts + 9007199254740993) FROM slice");
    CHECK_STR(tl_test_sql_error(both.fast, "SELECT sum(id + 9223372036854770000) FROM slice", TL_ERROR_SQL),
              "integer overflow");
    CHECK_EQ(both.fast.connection->sql.host.engine.paths[TL_PATH_FALLBACK], 3);
    end(both);
}

TL_TEST(the_plan_tells_searches_and_orders)
{
    tl_test_trace trace = tl_test_random_trace(5, 400, 1);
    CHECK_STR(tl_test_plan(trace, "SELECT * FROM slice WHERE ts > 5 ORDER BY ts DESC"),
              "row by row in SQLite\n  SCAN slice: search ts > ?; backwards\n");
    CHECK_STR(tl_test_plan(trace, "SELECT * FROM slice WHERE name GLOB '*a' ORDER BY dur LIMIT 1"),
              "row by row in SQLite\n  SCAN slice: filter name GLOB ?; sort by dur\n");
    CHECK_CONTAINS(tl_test_plan(trace, "SELECT * FROM slice s JOIN gpu_slice w ON w.launch_id = s.id WHERE s.id = 5"),
                   "w: look up launch_id = ?");
    CHECK_CONTAINS(tl_test_sql_error(trace, "SELECT * FROM tl_aggregate WHERE tl_plan = 1", TL_ERROR_SQL),
                   "no query solution");
    tl_test_close(trace);
}
