#include "tables/random_query.h"

#define PICK(...) pick(random, (const char *const[]){__VA_ARGS__}, TL_COUNT(((const char *const[]){__VA_ARGS__})))

/* printf, with up to eleven arguments drawn from the last to the first. C leaves that order to the compiler, and a seed
 * must give the same statements everywhere. */
#pragma GCC diagnostic ignored "-Wshadow"
#define TEXT(...) DRAW_IN_ORDER(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
/* clang-format off */
#define DRAW_IN_ORDER(format, a, b, c, d, e, f, g, h, i, j, k, ...) __extension__({                   \
    __auto_type k_ = (k); __auto_type j_ = (j); __auto_type i_ = (i); __auto_type h_ = (h);           \
    __auto_type g_ = (g); __auto_type f_ = (f); __auto_type e_ = (e); __auto_type d_ = (d);           \
    __auto_type c_ = (c); __auto_type b_ = (b); __auto_type a_ = (a); const char *format_ = (format); \
    tl_test_printf(format_, a_, b_, c_, d_, e_, f_, g_, h_, i_, j_, k_); })
/* clang-format on */

typedef struct source {
    const char *name;
    const char *numbers; /* blank-separated columns */
    const char *texts;
} source;

/* The sources are tables, then queries, then joins. */
enum { TABLES = 10, FIRST_JOIN = 13 };

static const source sources[] = {
    {"slice", "id ts dur track_id depth parent_id itid rank self_dur", "name category kind"},
    {"slice", "ts dur dur track_id", "name kind"},
    {"gpu_slice", "id ts dur gpu_id device stream context correlation_id slice_id launch_id", "name kind"},
    {"gpu_kernel", "id ts dur device launch_id grid_x registers is_comm rank", "name short_name"},
    {"counter", "id ts track_id value value", "value"},
    {"gpu_counter", "ts counter_id value slice_id", "value"},
    {"slice_arg", "slice_id value", "key key value"},
    {"flow", "id slice_out slice_in", "slice_in"},
    {"api_call", "slice_id ts correlation_id result", "name"},
    {"step", "id number ts", "rank"},
    {"long_slice", "id t d e", "n"},
    {"(SELECT *, dur * 2 AS twice FROM gpu_kernel k WHERE k.ts > 100)", "id dur twice grid_y", "name short_name"},
    {"(SELECT value, slice_id AS id FROM slice_arg WHERE key = 'a')", "id value value", "value"},
    {"gpu_kernel k JOIN slice s ON s.id = k.launch_id", "k.dur s.dur s.ts k.ts grid_x s.rank self_dur",
     "s.name k.name kind"},
    {"slice s, gpu_slice w, api_call c WHERE c.slice_id = s.id AND w.launch_id = s.id", "s.dur w.id w.context",
     "w.name"},
    {"slice s LEFT JOIN slice p ON p.id = s.parent_id LEFT JOIN (SELECT * FROM track) t ON t.id = p.track_id + 1",
     "s.dur p.dur p.id t.rank t.id s.ts", "p.name t.kind t.name"},
    {"gpu_slice w LEFT JOIN gpu_kernel k ON w.id = k.id JOIN long_slice l ON l.id = w.slice_id",
     "k.ts k.registers e w.id", "short_name n"},
    {"(SELECT w.*, d FROM gpu_slice w LEFT JOIN long_slice l ON l.id = w.op_id)", "d dur ts", "name kind"},
    {"slice_arg a JOIN slice s ON s.id = a.value / 2", "s.dur slice_id depth", "key name"},
    {"flow f LEFT JOIN (SELECT id, 1 AS one, dur FROM slice) s ON s.id = f.slice_in", "one dur f.id", "slice_out"},
};

void tl_test_add_user_tables(tl_test_trace trace) {
    tl_test_query(trace,
                  "CREATE TABLE odd(i INTEGER, r REAL, t TEXT, b, c TEXT COLLATE NOCASE);"
                  "INSERT INTO odd SELECT column1, column1, column1, column1, column1 FROM (VALUES (7), ('7'),"
                  "  (7.0), ('a'), ('NCCLALL'), (NULL), (2), (100), (-3), (x'61'), (2.5), ('api'));"
                  "CREATE TABLE own(id INTEGER, ts INT, dur REAL, k INT, x, s INT, name TEXT);"
                  "INSERT INTO own SELECT id, ts, dur, iif(id = 9, 2.5, track_id), iif(id % 4, depth, '1'), id, name"
                  "  FROM slice WHERE id < 70;"
                  "CREATE TEMP VIEW long_slice(id, t, d, e, n) AS"
                  "  SELECT id, ts, dur, ts + dur, name FROM slice WHERE dur > 3;"
                  "CREATE TEMP VIEW per_name AS SELECT name, count(*), max(dur) AS longest FROM slice GROUP BY 1");
}

static const char *pick(uint64_t *random, const char *const *choices, size_t count) {
    return choices[tl_test_below(random, count)];
}

static bool one_in(uint64_t *random, unsigned chances) {
    return !tl_test_below(random, chances);
}

static const char *word_of(uint64_t *random, const char *list) {
    size_t at = tl_test_below(random, strlen(list));
    for (; at && list[at - 1] != ' '; at--) {
    }
    return TEXT("%.*s", (int)strcspn(list + at, " "), list + at);
}

static const char *column(uint64_t *random, const source *from) {
    return word_of(random, one_in(random, 3) ? from->texts : from->numbers);
}

static const char *literal(uint64_t *random) {
    switch (tl_test_below(random, 8)) {
    case 0:
        return PICK("NULL", "x'61'", "7.0", "2.5", "-0.0", "1e999", "-1e999", "9223372036854775807", "1e19", "0x10",
                    "-9223372036854775808", "9007199254740993", "9007199254740992.0", "4294967295", "4294967294");
    case 1:
    case 2:
        return PICK("'7'", "'7.0'", "' 12'", "'a'", "'A'", "''", "'b'", "'ncclAll'", "'it''s'", "'api'", "'kernel'",
                    "'k3'", "'absent'", "'mixed'", "'dims[0]'");
    case 3:
        return TEXT("%u", tl_test_below(random, 5000));
    default:
        return TEXT("%u", tl_test_below(random, 12));
    }
}

static const char *operand(uint64_t *random) {
    switch (tl_test_below(random, 7)) {
    case 0:
        return TEXT("(SELECT %s FROM odd WHERE rowid = %u)", PICK("i", "r", "t", "b", "c"), tl_test_below(random, 13));
    case 1:
        return TEXT("CAST(%s AS %s)", literal(random), PICK("INTEGER", "TEXT", "REAL", "NUMERIC"));
    case 2:
        return TEXT("%s COLLATE %s", literal(random), PICK("NOCASE", "RTRIM", "BINARY"));
    case 3:
        return PICK(":number", ":text", "?", "1 + 2", "lower('A')", "(SELECT name FROM slice WHERE id = 5)",
                    "(SELECT avg(dur) FROM slice)", "(SELECT min(ts) + 300 FROM slice)");
    default:
        return literal(random);
    }
}

static const char *of_text(uint64_t *random, const source *from) {
    return TEXT(PICK("lower(%s)", "length(%s)", "substr(%s, 2)", "%s || 0", "CAST(%s AS INTEGER)", "CAST(%s AS REAL)",
                     "CAST(trim(%s) AS TEXT)", "coalesce(%s, '7')", "nullif(%s, 7)", "iif(%s < 8, 'low', 'High')",
                     "CASE %s WHEN 7 THEN 1 WHEN 'a' THEN 2.5 END", "instr(%s, 'a') / 2.0", "(%s + 1)"),
                word_of(random, from->texts));
}

static const char *number(uint64_t *random, const source *from) {
    const char *a = one_in(random, 4) ? TEXT("(%s)", number(random, from)) : word_of(random, from->numbers);
    const char *b = one_in(random, 5) ? TEXT("(%s)", number(random, from)) : word_of(random, from->numbers);
    switch (tl_test_below(random, 14)) {
    case 8:
        return TEXT("iif(%s %s %s, %s, %s)", a, PICK("<", "=", "IS NOT"), operand(random), b,
                    one_in(random, 2) ? a : operand(random));
    case 9:
        return TEXT("CASE %s WHEN %s THEN %s END", a, operand(random), one_in(random, 2) ? b : operand(random));
    case 10:
        return TEXT(PICK("+%s", "(%s COLLATE NOCASE)", "CAST(%s AS NUMERIC)", "CAST(%s AS TEXT)", "arg(%s, 'mixed')",
                         "arg(%s, 'a')", "(NOT %s)", "nullif(%s, 2)"),
                    a);
    case 0:
    case 1:
        return TEXT("%s %s %s", a, PICK("/", "/", "%", "*", "+", "-"), PICK("100", "7", "-3", "0", "1", "-1", "2.5"));
    case 2:
        return TEXT("(%s - %s) / 50", a, operand(random));
    case 3:
        return TEXT("%s %s %s", a, PICK("+", "-", "*", "/", "%"), b);
    case 4:
        return TEXT("%s(%s, %s)", PICK("coalesce", "ifnull", "min", "max"), a, one_in(random, 2) ? b : operand(random));
    case 5:
        return TEXT(PICK("-%s", "abs(%s)", "CAST(%s / 7.0 AS INTEGER)", "CAST(%s AS REAL)", "(%s)"), a);
    case 6:
    case 7:
        return of_text(random, from);
    default:
        return a;
    }
}

static const char *comparison(uint64_t *random) {
    return PICK("=", "=", "==", "!=", "<>", "<", "<=", ">", ">=", "IS", "IS NOT");
}

static const char *test(uint64_t *random, const source *from) {
    const char *left = one_in(random, 4) ? number(random, from) : column(random, from);
    const char *not = one_in(random, 5) ? "NOT " : "";
    switch (tl_test_below(random, 14)) {
    case 0:
        return TEXT("%s %s", left, PICK("IS NULL", "IS NOT NULL", "NOTNULL", "ISNULL", "NOT NULL", "IS TRUE"));
    case 1:
    case 2:
        return TEXT("%s %sIN (%s, %s, %s)", left, not, literal(random), operand(random), literal(random));
    case 3:
        return TEXT("%s %sIN (SELECT %s FROM odd WHERE rowid %s)", left, not, PICK("i", "r", "t", "b", "c", "+i"),
                    PICK("> 6", "< 0", "< 9"));
    case 4:
        return TEXT("%s %sBETWEEN %s AND %s", left, not, operand(random), operand(random));
    case 5:
    case 6:
        return TEXT("%s %s%s", word_of(random, from->texts), not,
                    PICK("LIKE '%nccl%'", "LIKE 'a%'", "LIKE '_'", "LIKE 7", "LIKE NULL", "LIKE 'a!%b' ESCAPE '!'",
                         "GLOB 'k[1-3]*'", "GLOB 'a*'", "REGEXP '^k\\d$'", "REGEXP 'a|7'", "LIKE :text", "GLOB x'61'"));
    case 7:
        return TEXT("%s %s %s", operand(random), comparison(random), left);
    case 8:
        return TEXT("%s %s %s", left, comparison(random), column(random, from));
    default:
        return TEXT("%s %s %s", left, comparison(random), operand(random));
    }
}

static const char *condition(uint64_t *random, const source *from) {
    switch (tl_test_below(random, 12)) {
    case 0:
        return TEXT("(%s OR %s)", test(random, from), test(random, from));
    case 1:
        return TEXT("NOT (%s %s %s)", test(random, from), PICK("AND", "OR"), test(random, from));
    default:
        return test(random, from);
    }
}

static const char *where(uint64_t *random, const source *from) {
    const char *text = "";
    bool has_where = from->name[0] != '(' && strstr(from->name, "WHERE");
    for (unsigned count = tl_test_below(random, 3); count--;) {
        text = TEXT("%s %s %s", text, *text || has_where ? "AND" : "WHERE", condition(random, from));
    }
    return text;
}

static const char *limit(uint64_t *random) {
    return PICK("", "", "LIMIT 1", "LIMIT 10", "LIMIT 200", "LIMIT 5 OFFSET 140", "LIMIT 0", "LIMIT 3, 4");
}

tl_test_statement tl_test_random_scan(uint64_t *random) {
    const source *from = &sources[tl_test_below(random, TABLES)];
    const char *a = column(random, from);
    const char *b = column(random, from);
    const char *rows = TEXT("FROM %s %s", from->name, where(random, from));
    /* Rows that tie may differ only where 7 ties with 7.0. */
    const char *shown = TEXT("%s + 0.0, typeof(%s) = 'text', %s + 0.0", a, a, b);
    shown = strcmp(from->name, "slice_arg") == 0 ? shown : TEXT("%s, %s", a, b);
    switch (tl_test_below(random, 5)) {
    case 0:
        return (tl_test_statement){TEXT("SELECT %s, %s %s", a, b, rows)};
    case 1:
        return (tl_test_statement){TEXT("SELECT DISTINCT %s %s", shown, rows)};
    case 2:
        return (tl_test_statement){
            TEXT("SELECT %s %s UNION ALL SELECT %s %s ORDER BY 1, 2 LIMIT 20 OFFSET 30", shown, rows, shown, rows)};
    default:
        return (tl_test_statement){TEXT("SELECT %s %s ORDER BY %s %s, %s %s %s", shown, rows, a,
                                        PICK("", "DESC", "DESC", "NULLS LAST"), b, PICK("", "DESC"), limit(random)),
                                   true};
    }
}

tl_test_statement tl_test_random_join(uint64_t *random) {
    static const source odd = {"odd", "i r b", "t c b"};
    const source *outer = one_in(random, 3) ? &odd : &sources[tl_test_below(random, TABLES)];
    const source *inner = &sources[tl_test_below(random, TABLES)];
    const char *a = column(random, outer);
    const char *b = column(random, inner);
    const char *left =
        TEXT("(SELECT %s AS x FROM %s WHERE rowid %% 29 = 1 OR '%s' = 'odd') o", a, outer->name, outer->name);
    /* Virtual tables count their rowids from 0, and the copies from 1. */
    left = outer == &odd ? left
                         : TEXT("(SELECT %s AS x FROM %s WHERE %.*s %% 37 = 1) o", a, outer->name,
                                (int)strcspn(outer->numbers, " "), outer->numbers);
    const char *op = one_in(random, 4) ? comparison(random) : "=";
    const char *on = one_in(random, 8)   ? TEXT("i.%s = o.x COLLATE %s", b, PICK("NOCASE", "RTRIM"))
                     : one_in(random, 2) ? TEXT("i.%s %s o.x", b, op)
                                         : TEXT("o.x %s i.%s", op, b);
    on = one_in(random, 2) ? on
                           : TEXT("%s AND %s", on,
                                  one_in(random, 4) && inner == &sources[6] ? "key = 'b'" : condition(random, inner));
    switch (tl_test_below(random, 4)) {
    case 0:
        return (tl_test_statement){
            TEXT("SELECT x, (SELECT count(*) FROM %s i WHERE %s) FROM %s", inner->name, on, left)};
    case 1:
        return (tl_test_statement){TEXT("SELECT x FROM %s WHERE %sEXISTS (SELECT 1 FROM %s i WHERE %s)", left,
                                        PICK("", "NOT "), inner->name, on)};
    default:
        return (tl_test_statement){
            TEXT("SELECT count(*), count(o.x), count(i.%s), total(length(i.%s)) FROM %s %s %s i ON %s", b, b, left,
                 PICK("JOIN", "JOIN", "CROSS JOIN", "LEFT JOIN"), inner->name, on)};
    }
}

static const char *aggregate(uint64_t *random, const source *from) {
    const char *filter = one_in(random, 10) ? TEXT(" FILTER (WHERE %s)", condition(random, from)) : "";
    switch (tl_test_below(random, 12)) {
    case 0:
        return TEXT("count(*)%s", filter);
    case 1:
        return TEXT(PICK("count(%s)%s", "count(DISTINCT %s)%s", "min(%s)%s", "max(%s)%s"), column(random, from),
                    filter);
    case 2:
        return TEXT("percentile(%s, %s)", number(random, from), PICK("0", "100", "99.9", "25", ":number"));
    case 3:
        return TEXT(PICK("sum(%s)", "sum(CASE WHEN %s THEN 2 ELSE 5 END)", "count(iif(%s, 1, NULL))"),
                    condition(random, from));
    case 4:
        return TEXT("busy_time(%s, %s)%s", word_of(random, from->numbers), number(random, from), filter);
    default:
        return TEXT("%s(%s)%s", PICK("sum", "sum", "total", "avg", "min", "max", "median", "stddev", "stddev_pop"),
                    number(random, from), filter);
    }
}

static const char *grouped(uint64_t *random, const source *from, bool *is_ordered) {
    const char *key = one_in(random, 2) ? column(random, from) : number(random, from);
    const char *second = one_in(random, 4) ? TEXT(", %s", column(random, from)) : "";
    const char *first = aggregate(random, from);
    const char *having = one_in(random, 4) ? TEXT("HAVING %s > %s", PICK("count(*)", "a", "k"), literal(random)) : "";
    *is_ordered = one_in(random, 2);
    const char *order =
        TEXT("ORDER BY %s, k %s%s %s", PICK("a DESC", "2", "1 DESC", "k", "count(*)", "-a", "a NULLS LAST"),
             PICK("", "DESC"), second, limit(random));
    return TEXT("SELECT %s AS k, %s AS a, %s FROM %s %s GROUP BY %s%s %s %s", key, first, aggregate(random, from),
                from->name, where(random, from), one_in(random, 2) ? PICK("1", "k") : key, second, having,
                *is_ordered ? order : "");
}

static tl_test_statement aggregate_from(uint64_t *random, const source *from) {
    const source *table = &sources[tl_test_below(random, TABLES)];
    bool is_ordered = false;
    const char *rows = TEXT("FROM %s %s", from->name, where(random, from));
    switch (tl_test_below(random, 16)) {
    case 6:
        return (tl_test_statement){
            TEXT("SELECT DISTINCT %s, %s %s", word_of(random, from->texts), number(random, from), rows)};
    case 7:
        return (tl_test_statement){
            TEXT("SELECT (SELECT %s FROM %s WHERE %s %s o.%s) FROM (SELECT * FROM odd, (VALUES (1), (2))) o",
                 aggregate(random, table), table->name, column(random, table), comparison(random),
                 PICK("i", "r", "t", "b", "c"))};
    case 0:
    case 1:
    case 2:
        return (tl_test_statement){TEXT("SELECT %s, %s %s", aggregate(random, from), aggregate(random, from), rows)};
    case 3:
        return (tl_test_statement){TEXT("SELECT (SELECT %s %s) FROM odd", aggregate(random, from), rows)};
    case 4:
        return (tl_test_statement){TEXT("WITH g AS (%s) SELECT g.*, odd.rowid FROM g JOIN odd ON g.%s = odd.%s",
                                        grouped(random, from, &is_ordered), PICK("k", "a"), PICK("i", "t", "b", "c"))};
    case 5:
        return (tl_test_statement){TEXT("SELECT *, (SELECT %s %s) FROM per_name WHERE longest > %s",
                                        aggregate(random, from), rows, literal(random))};
    default: {
        const char *sql = grouped(random, from, &is_ordered);
        return (tl_test_statement){sql, is_ordered};
    }
    }
}

tl_test_statement tl_test_random_aggregate(uint64_t *random) {
    size_t number = tl_test_below(random, TL_COUNT(sources));
    tl_test_statement statement = aggregate_from(random, &sources[number]);
    statement.is_rounded = number >= FIRST_JOIN;
    statement.is_ordered &= !statement.is_rounded || !strstr(statement.sql, "2.5");
    return statement;
}

/* ---- Trees of plans. Each relation has the columns id, ts, dur, k, x, s and name, of which id is unique. ---- */

static const source picked = {"", "id ts dur dur k k x", "name"};

static const char *timed_table(uint64_t *random) {
    static const source slice = {"slice", "track_id depth parent_id rank dur", "name kind category"};
    static const source work = {"gpu_slice", "gpu_id stream context launch_id slice_id", "name kind"};
    bool is_slice = one_in(random, 2);
    const source *from = is_slice ? &slice : &work;
    const char *x = one_in(random, 3) ? number(random, from) : PICK("dur / 100", "ts % 5", "dur / 7.0", "id");
    return TEXT("(SELECT id, ts, dur, %s AS k, %s AS x, %s AS s, %s AS name FROM %s %s)",
                word_of(random, from->numbers), x, is_slice ? "id" : "slice_id", word_of(random, from->texts),
                from->name, one_in(random, 4) ? where(random, from) : "");
}

static const char *timed(uint64_t *random) {
    switch (tl_test_below(random, 14)) {
    case 0:
        return TEXT("(SELECT min(id) AS id, min(ts) AS ts, max(ts) - min(ts) AS dur, k, count(*) AS x, max(s) AS s, %s "
                    "AS name FROM %s GROUP BY k, 7 %s)",
                    PICK("name", "name", "lower(name)"), timed_table(random),
                    PICK("", "", "HAVING x > 1", "HAVING sum(dur) > k"));
    case 1:
        return TEXT("(SELECT id * 2 AS id, ts, dur, k, 1 AS x, s, name FROM %s UNION ALL SELECT id * 2 + 1, ts, dur, "
                    "k, -1, s, name FROM %s)",
                    timed_table(random), timed_table(random));
    case 2:
        return TEXT("(SELECT id, ts, lead(ts) OVER w - ts AS dur, k, rank() OVER w AS x, s, name FROM %s WINDOW w AS "
                    "(PARTITION BY k ORDER BY id))",
                    timed_table(random));
    case 3:
        return TEXT("(SELECT DISTINCT * FROM %s)", timed_table(random));
    case 4:
        return one_in(random, 2) ? "own" : TEXT("(SELECT * FROM %s ORDER BY dur, id LIMIT 60)", timed_table(random));
    default:
        return timed_table(random);
    }
}

/* The same columns under a name. */
static source qualified(const char *alias) {
    return (source){"", TEXT("%s.id %s.ts %s.dur %s.dur %s.k %s.x", alias, alias, alias, alias, alias, alias),
                    TEXT("%s.name", alias)};
}

static const char *on_time(uint64_t *random, const char *a, const char *b) {
    const char *less = PICK("<", "<=");
    const char *near = PICK("0", "20", "7.5", "-10", ":number", "1e2", "NULL", "'5'");
    switch (tl_test_below(random, 14)) {
    case 13:
        return TEXT("%s.ts <= %s.ts AND (%s.%s OR %s.ts + %s.dur %s %s.%s)", a, b, a, PICK("dur IS NULL", "k = 1"), a,
                    a, PICK(">", "<"), b, PICK("ts", "dur"));
    case 0:
    case 1:
        return TEXT("%s.ts %s %s.ts + %s.dur AND %s.ts + %s.dur %s %s.ts", a, less, b, b, a, a, PICK(">", ">="), b);
    case 2:
        return TEXT("%s.ts BETWEEN %s.ts AND %s.ts + %s.dur", a, b, b, b);
    case 3:
        return TEXT("%s.ts >= %s.ts AND %s.ts + %s.dur %s %s.ts + %s.dur", a, b, a, a, less, b, b);
    case 4:
        return TEXT("max(%s.ts, %s.ts) %s min(%s.ts + %s.dur, %s.ts + %s.dur)", a, b, less, a, a, b, b);
    case 5:
        return TEXT("NOT (%s.ts + %s.dur %s %s.ts OR %s.ts > %s.ts + %s.dur)", a, a, less, b, a, b, b);
    case 6:
        return TEXT("(%s.ts BETWEEN %s.ts AND %s.ts + %s.dur OR %s.ts BETWEEN %s.ts AND %s.ts + %s.dur)", a, b, b, b, b,
                    a, a, a);
    case 7:
        return TEXT(PICK("abs(%s.ts - %s.ts) %s %s", "%s.ts - %s.ts %s %s", "30 > %s.ts - %s.ts AND 0 %s %s"), a, b,
                    less, near);
    case 8:
        return TEXT("%s.ts - %s.ts BETWEEN %s AND %s.%s", a, b, near, PICK(a, b), PICK("dur", "x"));
    case 9:
        return TEXT("min(%s.ts + %s.dur, %s.ts + %s.dur) - max(%s.ts, %s.ts) > %s", a, a, b, b, a, b, near);
    case 10:
        return TEXT("%s.ts %s %s.ts + %s AND %s.ts * 1.0 > %s.ts", a, less, b, near, a, b);
    default:
        return TEXT("%s.%s %s %s.%s", a, PICK("ts", "dur", "x", "k", "name"), comparison(random), b,
                    PICK("ts", "ts", "dur", "x", "name"));
    }
}

static const char *on_key(uint64_t *random, const char *a, const char *b) {
    const char *key = PICK("'a'", "'b'", "'mixed'", "'dims[0]'", "'absent'");
    switch (tl_test_below(random, 9)) {
    case 8:
        return TEXT(PICK("%s.name || %s.k = %s.name || %s.k", "round(%s.x + %s.k) = round(%s.k + %s.k)",
                         "CAST(%s.k AS TEXT) = nullif(%s.k, 1) || '' AND %s.k = %s.k",
                         "(%s.x IS TRUE) + %s.k = %s.k & %s.id", "CAST(%s.k + %s.k AS TEXT) = %s.k + %s.k",
                         "coalesce(hex(%s.dur), %s.k) = hex(%s.dur + 0 * %s.k)"),
                    a, a, b, b);
    case 0:
        return TEXT("arg(%s.s, %s) = arg(%s.s, %s)", a, key, b, one_in(random, 2) ? key : "'zz'");
    case 1:
        return TEXT("%s.%s = arg(%s.s, %s)", a, PICK("k", "x", "name", "k + 0"), b, key);
    case 2:
        return TEXT(PICK("%s.name = %s.name", "%s.name IS %s.name", "lower(%s.name) = %s.name"), a, b);
    default:
        return TEXT("%s.%s %s %s.%s", a, PICK("k", "k", "x", "id"), PICK("=", "=", "IS"), b,
                    PICK("k", "k", "x", "k + 1"));
    }
}

static const char *joining(uint64_t *random, const char *a, const char *b) {
    bool swaps = one_in(random, 2);
    const char *text = one_in(random, 3) ? on_key(random, a, b) : on_time(random, swaps ? b : a, swaps ? a : b);
    text = one_in(random, 2) ? text : TEXT("%s AND %s", text, on_key(random, b, a));
    source filtered = qualified(PICK(a, b));
    return one_in(random, 3) ? TEXT("%s AND %s", text, condition(random, &filtered)) : text;
}

/* Whatever the order of the rows, its first digits are the same. */
static const char *exact_aggregate(uint64_t *random, const char *a, const char *b) {
    switch (tl_test_below(random, 6)) {
    case 0:
        return TEXT(PICK("count(%s.name)", "count(DISTINCT %s.name)", "max(%s.name)", "min(lower(%s.name))",
                         "count(DISTINCT arg(%s.s, 'mixed'))"),
                    b);
    case 1:
        return TEXT("%s(%s.ts - %s.ts)", PICK("sum", "min", "max", "avg"), b, a);
    case 2:
        return TEXT("count(*) FILTER (WHERE %s.dur > %s.dur)", b, a);
    case 3:
        return TEXT(PICK("count(*)", "busy_time(%s.ts, %s.dur)", "percentile(%s.dur, 30) + count(%s.k)"), b, b);
    default:
        return TEXT("%s(%s.%s)", PICK("sum", "total", "avg", "min", "max", "median", "stddev", "count"), b,
                    PICK("ts", "dur", "id"));
    }
}

static const char *join_operator(uint64_t *random) {
    return PICK("JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN");
}

/* USING and NATURAL. Each term has `k` and `name`, and one column of its own. */
tl_test_statement tl_test_random_shared_join(uint64_t *random) {
    const char *from = "";
    for (const char *alias = "abc", *end = alias + 2 + one_in(random, 3); alias < end; alias++) {
        const char *term = TEXT("(SELECT %s AS k, id AS %c_id, name FROM %s WHERE id %% 3 = %u) %c",
                                PICK("k", "k", "k + 1", "arg(s, 'b')", "arg(s, 'zz')"), *alias, timed(random),
                                tl_test_below(random, 2), *alias);
        from = !*from ? term
               : one_in(random, 2)
                   ? TEXT("%s NATURAL %s %s", from, join_operator(random), term)
                   : TEXT("%s %s %s USING (%s)", from, join_operator(random), term, PICK("k", "k", "name, k"));
    }
    const char *filter = one_in(random, 3) ? TEXT("WHERE k %s %s", comparison(random), literal(random)) : "";
    switch (tl_test_below(random, 5)) {
    case 0:
        return (tl_test_statement){
            TEXT("SELECT k, count(*), sum(a_id), count(b.k) FROM %s %s GROUP BY k", from, filter)};
    case 1:
        return (tl_test_statement){
            TEXT("SELECT count(name), count(DISTINCT k), sum(b_id) FROM (SELECT * FROM %s) %s", from, filter)};
    case 2:
        return (tl_test_statement){TEXT("SELECT count(*), count(k), sum(a_id * 1000 + b_id), sum(s.id) FROM slice s %s "
                                        "(SELECT * FROM %s) ON s.id = b_id + 1",
                                        join_operator(random), from)};
    default:
        return (tl_test_statement){TEXT("SELECT %s FROM %s %s", PICK("*", "*", "a.*", "b.*, k, a.k"), from, filter)};
    }
}

tl_test_statement tl_test_random_time_join(uint64_t *random) {
    source second = qualified(PICK("a", "b", "b"));
    const char *from = one_in(random, 8) ? TEXT("%s a %s %s b USING (%s)", timed(random), join_operator(random),
                                                timed(random), PICK("k", "name", "k, name"))
                       : one_in(random, 5)
                           ? TEXT("%s a, %s b WHERE %s", timed(random), timed(random), joining(random, "a", "b"))
                           : TEXT("%s a %s %s b ON %s", timed(random), join_operator(random), timed(random),
                                  joining(random, "a", "b"));
    bool has_where = strstr(from, " b WHERE ");
    if (!has_where && one_in(random, 4)) {
        from =
            TEXT(PICK("%s %s %s", "(%s) %s %s"), from, join_operator(random),
                 one_in(random, 2) ? PICK("slice c ON c.id = b.k AND c.depth IS NOT 1", "slice c ON c.id = a.k")
                                   : TEXT("%s c ON c.id = a.k + 1 AND %s", timed(random), joining(random, "b", "c")));
    }
    from = one_in(random, 5) ? TEXT("%s %s %s", from, has_where ? "AND" : "WHERE",
                                    one_in(random, 2) ? "b.id IS NULL" : condition(random, &second))
                             : from;
    bool has_reals = strstr(from, "own b");
    switch (tl_test_below(random, 8)) {
    case 0:
        return (tl_test_statement){
            TEXT("SELECT %s FROM %s",
                 PICK("a.id, b.id", "a.id, b.*", "b.name, a.name || b.k", "1", "DISTINCT a.name, b.k",
                      "a.id, (SELECT length(group_concat(o.name)) FROM own o WHERE o.k = b.k AND o.id < b.id)",
                      "(SELECT length(group_concat(o.name)) FROM own o WHERE o.k = b.k AND o.id < a.k)"),
                 from)};
    case 1:
        return (tl_test_statement){TEXT("SELECT a.k, length(group_concat(b.name)), %s FROM %s GROUP BY a.k",
                                        exact_aggregate(random, "a", "b"), from),
                                   .is_rounded = has_reals};
    case 2:
        return (tl_test_statement){TEXT("SELECT count(*) FROM (SELECT a.id FROM %s LIMIT %s)", from,
                                        PICK("5", "1500", "3 OFFSET 1100", "2, 0"))};
    case 3:
    case 4:
        return (tl_test_statement){
            TEXT("SELECT %s, count(*), %s FROM %s GROUP BY 1",
                 PICK("a.id", "b.k", "a.name", "b.name", "arg(b.s, 'zz') || ''", "upper(b.name)"),
                 exact_aggregate(random, "a", "b"), from),
            .is_rounded = has_reals};
    default:
        return (tl_test_statement){
            TEXT("SELECT count(*), sum(a.id * 1000 + b.id), %s FROM %s", exact_aggregate(random, "a", "b"), from),
            .is_rounded = has_reals};
    }
}

static const char *of_pairs(uint64_t *random) {
    const char *own = PICK("b.ts", "b.dur", "b.ts + b.dur", "b.id", "b.k", "b.x");
    const char *other = PICK("a.ts", "a.dur", "a.x", "(a.ts + a.dur)", "2.5", "a.name");
    switch (tl_test_below(random, 6)) {
    case 0:
        return PICK("count(*)", "count(*)", "count(b.name)", "count(DISTINCT a.k)", "max(a.name)", "count(a.id)");
    case 1:
        return TEXT(PICK("%s(%s - %s)", "%s(%s + %s - a.dur)"), PICK("min", "max"), own, other);
    case 2:
        return TEXT("%s(%s - (%s))", PICK("min", "max"), other, own);
    case 3:
        return TEXT(PICK("count(coalesce(%s, 1))", "min(coalesce(%s, -5))", "count(%s) FILTER (WHERE b.k > 1)"), own);
    default:
        return TEXT("%s(%s)", PICK("min", "max", "count", "sum"), strstr(own, "x") ? "b.dur" : own);
    }
}

/* Joins on one inequality, of which little is asked. */
tl_test_statement tl_test_random_one_sided_join(uint64_t *random) {
    source filtered = qualified(PICK("a", "b"));
    const char *on = TEXT("b.%s %s a.%s", PICK("ts", "ts", "dur", "k"), PICK("<", "<=", ">", ">="),
                          PICK("ts", "ts + a.dur", "dur", "x"));
    on = one_in(random, 2) ? on : TEXT("%s AND %s", on, on_key(random, "a", "b"));
    on = one_in(random, 5) ? TEXT("%s AND %s", on, condition(random, &filtered)) : on;
    bool is_left = one_in(random, 2);
    const char *from =
        !is_left && one_in(random, 2)
            ? TEXT("%s b JOIN %s a ON %s", timed_table(random), timed(random), on)
            : TEXT("%s a %s JOIN %s b ON %s", timed(random), is_left ? "LEFT" : "", timed_table(random), on);
    from = one_in(random, 5)
               ? TEXT("%s %s JOIN slice c ON c.id = %s", from, PICK("", "LEFT"), PICK("a.k", "a.k", "b.k"))
               : from;
    if (is_left && one_in(random, 3)) {
        return (tl_test_statement){TEXT("SELECT %s FROM %s WHERE b.%s IS NULL",
                                        PICK("a.*", "count(*), sum(a.id)", "a.id, b.dur"), from,
                                        PICK("id", "id", "ts", "dur", "k"))};
    }
    switch (tl_test_below(random, 6)) {
    case 0:
        return (tl_test_statement){TEXT("SELECT DISTINCT a.k, a.name FROM %s", from)};
    case 1:
        return (tl_test_statement){TEXT("SELECT %s, %s FROM %s", of_pairs(random), of_pairs(random), from)};
    case 2:
        return (tl_test_statement){
            TEXT("SELECT a.k, %s, %s FROM %s GROUP BY 1", of_pairs(random), of_pairs(random), from)};
    default:
        return (tl_test_statement){TEXT("SELECT a.id, %s, %s FROM %s GROUP BY a.id",
                                        PICK("a.name", "a.ts + a.dur", "1"), of_pairs(random), from)};
    }
}

/* Subqueries whose outer values come again and again. */
tl_test_statement tl_test_random_repeated_subquery(uint64_t *random) {
    const char *value =
        TEXT("(SELECT %s FROM %s b WHERE %s AND %s)",
             PICK("length(group_concat(b.name))", "length(group_concat(DISTINCT b.k)) + a.k",
                  "length(group_concat(b.k + a.k))", "sum(b.dur)", "count(*)", "max(b.id) - a.k",
                  "CAST(sum(DISTINCT b.k) AS TEXT)", "sum(DISTINCT b.k) / 2.0"),
             timed(random), PICK("b.name = a.name", "b.name IS a.name", "b.k = a.k", "b.k = arg(a.k, 'mixed')"),
             PICK("1", "b.k <> a.k", "b.k % 3 <> a.k % 2", "(b.k = a.k OR b.dur = a.k)", "b.x <> a.x",
                  "b.id > (SELECT sum(DISTINCT o.k) FROM own o WHERE o.k = a.k AND o.name <> b.name)"));
    return (tl_test_statement){TEXT(PICK("SELECT a.id, %s FROM %s a", "SELECT count(*), sum(%s > '7') FROM %s a",
                                         "SELECT %s AS v, count(*) FROM %s a GROUP BY v"),
                                    value, timed(random))};
}

static const char *correlated(uint64_t *random, const char *outer, const char *inner) {
    const char *table = *inner == 'b' ? timed(random) : TEXT("(SELECT * FROM %s WHERE id < 12)", timed_table(random));
    const char *joined =
        *inner == 'b' && one_in(random, 6)
            ? TEXT(PICK("JOIN slice j ON j.id = b.s AND j.id %% 5 != %s",
                        "LEFT JOIN slice j ON j.parent_id = b.id AND j.depth = %s",
                        "RIGHT JOIN slice j ON j.parent_id = b.id AND j.depth = %s",
                        "FULL JOIN slice j ON j.id = b.s + 1 AND j.depth <= %s",
                        "JOIN (SELECT id AS i, depth FROM slice) j ON j.i + 1 = b.s + 1 AND j.depth <= %s"),
                   PICK("1", "a.k"))
            : "";
    const char *rows = TEXT("FROM %s %s %s WHERE %s", table, inner, joined, joining(random, outer, inner));
    rows = *inner == 'b' && one_in(random, 10) ? TEXT("%s AND %s", rows, correlated(random, PICK(outer, inner), "c"))
                                               : rows;
    const char *term = TEXT("%s.%s", inner, PICK("ts", "ts", "dur", "id", "k"));
    switch (tl_test_below(random, 8)) {
    case 7:
        rows = TEXT("FROM %s %s WHERE %s ORDER BY %s %s, %s.id", table, inner, on_key(random, outer, inner), term,
                    PICK("", "DESC"), inner);
        return one_in(random, 2) ? TEXT("(SELECT %s.%s %s LIMIT %s)", inner, PICK("name", "dur"), rows,
                                        PICK("1 OFFSET 2", "1, 1", "1, 0"))
                                 : TEXT("(%s.%s %sIN (SELECT %s.dur %s LIMIT %s))", outer, PICK("dur", "k"),
                                        PICK("", "NOT "), inner, rows, PICK("3", "1", "2 OFFSET 1", "1, 3", "0"));
    case 6:
        return TEXT("(%s.%s %sIN (SELECT %s.%s %s))", outer, PICK("k", "dur", "name", "x"), PICK("", "NOT "), inner,
                    PICK("k", "dur", "name", "x"), rows);
    case 0:
        return TEXT("(%sEXISTS (SELECT %s %s))", PICK("", "NOT "), PICK("1", "*"), rows);
    case 1:
        return TEXT("(SELECT %s %s ORDER BY %s %s LIMIT 1)", term, rows, PICK(term, "1"), PICK("", "DESC"));
    case 2:
        return TEXT("(SELECT %s.%s %s ORDER BY %s %s, %s.id %s LIMIT 1)", inner, PICK("name", "id", "dur"), rows, term,
                    PICK("", "DESC"), inner, PICK("", "DESC"));
    case 3:
        return TEXT(PICK("(SELECT min(%s) %s)", "(SELECT max(%s) %s)", "(SELECT coalesce(sum(%s), 0) - count(*) %s)",
                         "(SELECT round(max(%s)) || count(*) %s)", "(SELECT sum(%s & 6) %s)"),
                    term, rows);
    default:
        return TEXT("(SELECT %s %s)", exact_aggregate(random, inner, inner), rows);
    }
}

tl_test_statement tl_test_random_subquery(uint64_t *random) {
    const char *value = correlated(random, "a", "b");
    switch (tl_test_below(random, 5)) {
    case 0:
        return (tl_test_statement){TEXT("SELECT a.id, %s FROM %s a", value, timed(random))};
    case 1:
        return (tl_test_statement){TEXT("SELECT count(*), sum(id) FROM %s a WHERE %s %s %s", timed(random), value,
                                        comparison(random), one_in(random, 2) ? "a.dur" : operand(random))};
    case 2:
        return (tl_test_statement){
            TEXT("SELECT %s AS v, count(*), sum(id) FROM %s a GROUP BY v", value, timed(random))};
    default:
        return (tl_test_statement){TEXT("SELECT id, count(v), max(v) FROM (SELECT a.id, %s AS v FROM %s a) GROUP BY id",
                                        value, timed(random))};
    }
}

/* The rows that come before a row, by one to three terms. A few of the ORs only look like that. */
tl_test_statement tl_test_random_rank_by_count(uint64_t *random) {
    const char *x = PICK("dur", "dur", "dur", "ts", "ts", "k", "k", "x", "name");
    const char *y = PICK("ts", "k", "x");
    const char *op = PICK("<", ">", "<", ">", "<=", ">=", "=");
    const char *last = TEXT("b.id %s a.id", PICK("<", ">="));
    last = one_in(random, 3) ? TEXT("(b.%s > a.%s OR a.%s = b.%s AND %s)", y, y, y, y, last) : last;
    const char *tie = TEXT("b.%s %s a.%s AND %s", x, PICK("=", "=", "=", "IS"), one_in(random, 8) ? y : x, last);
    const char *strict = TEXT("b.%s %s a.%s", x, op, x);
    const char *before = PICK(TEXT("(%s OR %s)", strict, tie), TEXT("(%s OR %s)", tie, strict),
                              TEXT("(b.%s, b.id) %s (a.%s, %s)", x, op, x, PICK("a.id", "a.x", "40")),
                              TEXT("(b.%s, b.%s, b.id) %s (a.%s, a.%s, a.id)", x, y, op, x, y));
    const char *rank = TEXT("(SELECT %s FROM %s b WHERE %s%s)",
                            PICK("count(*)", "count(*) + 1", "count(b.x)", "count(DISTINCT b.k)", "sum(b.dur)"),
                            timed(random), PICK("", "b.name = a.name AND ", "b.k IS a.k AND "), before);
    if (one_in(random, 3)) {
        rank = TEXT("(SELECT b.id FROM %s b WHERE %s ORDER BY b.%s %s, b.id %s LIMIT 1)", timed(random), before, x,
                    PICK("", "DESC"), PICK("", "DESC"));
    }
    return (tl_test_statement){
        TEXT(PICK("SELECT a.id, %s FROM (SELECT * FROM %s) a", "SELECT sum(id * %s) FROM %s a"), rank, timed(random))};
}

tl_test_statement tl_test_random_end_bound(uint64_t *random) {
    const char *table = PICK("slice", "slice", "gpu_slice", "api_call");
    const char *end = PICK("b.ts + b.dur", "b.ts + b.dur", "(b.dur + b.ts)", "ts + dur", "b.ts + a.d", "b.ts + b.ts");
    const char *time =
        PICK("a.t", "a.t", "a.t + a.d", "a.t + 0.5", "a.t - 0.5", "a.d", "a.t || ''", "CAST(a.t AS TEXT)", "a.t * 1e17",
             "-a.t * 1e17", "a.t + 900", "9223372036854775807", literal(random));
    const char *bound =
        PICK(TEXT("%s %s %s", end, PICK(">", ">=", "<", "<="), time), TEXT("%s %s %s", time, PICK("<", "<="), end),
             TEXT("%s %sBETWEEN b.ts AND %s", time, PICK("", "", "NOT "), end),
             TEXT("%s BETWEEN %s AND a.t + 300", end, time));
    const char *on =
        TEXT("%s%s%s", PICK("", "b.ts <= a.t AND ", "b.ts < a.t + a.d AND ", "b.ts > a.t - 500 AND "), bound,
             PICK("", "", " AND b.name = a.n", " AND b.slice_id % 2", " AND b.dur < 400", " AND b.name IN (a.n, 'a')"));
    const char *row = *table == 's' ? "b.id" : "b.slice_id";
    on = *table == 's' && strstr(on, "slice_id") ? TEXT("%s AND b.depth = 0", bound) : on;
    const char *outer =
        TEXT("(SELECT ts AS t, dur AS d, name AS n FROM slice WHERE id %% 97 = %u) a", tl_test_below(random, 97));
    const char *rows = TEXT("FROM %s b WHERE %s", table, on);
    switch (tl_test_below(random, 5)) {
    case 0:
        return (tl_test_statement){TEXT(
            "SELECT t, (SELECT length(group_concat(%s)) || sum(b.rowid * 0 + %s) %s) FROM %s", row, row, rows, outer)};
    case 1:
        return (tl_test_statement){TEXT("SELECT t, (SELECT %s || b.name %s ORDER BY %s%s %s LIMIT 1 OFFSET %s) FROM %s",
                                        row, rows, PICK("", "", "b.dur, "), row, PICK("", "DESC"), PICK("0", "2", "70"),
                                        outer)};
    case 2:
        return (tl_test_statement){
            TEXT("SELECT t, (SELECT sum(%s) %s GROUP BY b.name ORDER BY 1 DESC LIMIT 1) FROM %s", row, rows, outer)};
    case 3:
        return (tl_test_statement){TEXT("SELECT t, count(b.rowid), sum(%s) FROM %s %s %s b ON %s GROUP BY t", row,
                                        outer, join_operator(random), table, on)};
    default:
        return (tl_test_statement){TEXT("SELECT %s FROM %s b WHERE ts + dur > %u AND ts <= %u", row, table,
                                        tl_test_below(random, 40000), tl_test_below(random, 40000))};
    }
}

static const char *frame_edges(uint64_t *random) {
    return PICK("UNBOUNDED PRECEDING", "3 PRECEDING", "CURRENT ROW", "BETWEEN 40 PRECEDING AND 2 PRECEDING",
                "BETWEEN 1 FOLLOWING AND 30 FOLLOWING", "BETWEEN 5 PRECEDING AND 5 FOLLOWING",
                "BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING", "BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING",
                "BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING", "BETWEEN 2 FOLLOWING AND UNBOUNDED FOLLOWING",
                "BETWEEN 0 PRECEDING AND 0 FOLLOWING");
}

/* Whatever depends on the order of peers gets an order without any. */
static const char *window(uint64_t *random) {
    const char *partition =
        PICK("", "", "PARTITION BY k", "PARTITION BY name", "PARTITION BY name, ts / 200", "PARTITION BY arg(s, 'zz')");
    const char *order =
        TEXT("ORDER BY %s %s", PICK("ts", "ts", "dur", "k", "x", "name", "dur % 3"), PICK("", "", "DESC"));
    const char *total = TEXT("%s %s, id %s", partition, order, PICK("", "DESC"));
    const char *value = PICK("ts", "dur", "name", "k", "x", "ts + dur", "arg(s, 'mixed')");
    const char *call = exact_aggregate(random, "a", "a");
    call = strstr(call, "DISTINCT") || strstr(call, " + count")
               ? PICK("percentile(dur, 90)", "median(x)", "sum(x)", "min(x)")
               : call;
    switch (tl_test_below(random, 8)) {
    case 0:
        return TEXT("%s OVER (%s %s)", PICK("rank()", "dense_rank()", "percent_rank()", "cume_dist()"), partition,
                    order);
    case 1:
        return TEXT("%s OVER (%s)", PICK("row_number()", "ntile(7)", "ntile(100)"), total);
    case 2:
        return TEXT("%s(%s%s) OVER (%s)", PICK("lag", "lead"), value,
                    PICK("", "", ", 2", ", 1, 0", ", 3, ts", ", 0", ", 1, 'none'"), total);
    case 3:
        return TEXT(PICK("first_value(%s) OVER (%s ROWS %s)", "last_value(%s) OVER (%s ROWS %s)",
                         "nth_value(%s, 2) OVER (%s ROWS %s)"),
                    value, total, frame_edges(random));
    case 4:
        return TEXT("%s OVER (%s %s)", call, partition, one_in(random, 2) ? order : "");
    case 5:
        return TEXT("%s OVER (%s %s %s %s)", call, partition, order, PICK("RANGE", "RANGE", "RANGE", "GROUPS"),
                    frame_edges(random));
    default:
        return TEXT("%s OVER (%s ROWS %s)", call, total, frame_edges(random));
    }
}

tl_test_statement tl_test_random_window(uint64_t *random) {
    const char *rows = TEXT("FROM %s a %s", timed(random), where(random, &picked));
    const char *inner = TEXT("SELECT %s, %s AS v%s %s", PICK("id, k", "*"), window(random),
                             one_in(random, 3) ? TEXT(", 1 + %s", window(random)) : "", rows);
    tl_test_statement statement = {inner, .is_rounded = true};
    switch (tl_test_below(random, 6)) {
    case 3:
        statement.sql = TEXT("SELECT * FROM (SELECT id, %s OVER (%s ORDER BY %s %s%s) AS v %s) WHERE v %s %u",
                             PICK("rank()", "rank()", "dense_rank()"),
                             PICK("", "PARTITION BY k", "PARTITION BY name, k"), PICK("dur", "x", "name"),
                             PICK("", "DESC"), PICK("", ", id"), rows, comparison(random), tl_test_below(random, 5));
        break;
    case 0:
        statement.sql = TEXT("SELECT * FROM (%s) WHERE v %s %s", inner, comparison(random), literal(random));
        break;
    case 1:
        statement.sql = TEXT("SELECT id %% 9, count(v), count(*) FROM (%s) GROUP BY 1", inner);
        break;
    case 2:
        statement.sql = TEXT("SELECT id, sum(dur) OVER (w ROWS %s), lag(name) OVER w %s WINDOW p AS (PARTITION BY k), "
                             "w AS (p ORDER BY dur, id)",
                             frame_edges(random), rows);
        break;
    default:
        break;
    }
    return statement;
}

tl_test_statement tl_test_random_compound(uint64_t *random) {
    const char *arms = "";
    for (unsigned count = 2 + one_in(random, 3); count--;) {
        const char *connector = !*arms ? "" : PICK("UNION", "UNION", "UNION ALL", "UNION ALL", "EXCEPT");
        arms = TEXT("%s %s SELECT %s AS n, %s AS t FROM %s %s", arms, connector,
                    PICK("k", "k", "dur", "k + 1", "1", "NULL"),
                    PICK("name", "name", "name", "lower(name)", "'a'", "'new'", "NULL"), timed(random),
                    one_in(random, 3) ? where(random, &picked) : "");
    }
    switch (tl_test_below(random, 6)) {
    case 0:
        return (tl_test_statement){TEXT("%s ORDER BY t, 1 DESC %s", arms, limit(random)), true};
    case 1:
        return (tl_test_statement){
            TEXT("SELECT t, sum(n), count(DISTINCT n) FROM (%s) WHERE t %s 'a' GROUP BY 1 ORDER BY 1", arms,
                 comparison(random)),
            true};
    case 2:
        return (tl_test_statement){TEXT("WITH u(p, q) AS (%s) SELECT count(*), sum(p), count(a.id) FROM u LEFT JOIN %s "
                                        "a ON a.name = q AND a.k <= p",
                                        arms, timed(random))};
    case 3:
        return (tl_test_statement){TEXT("SELECT n, t, sum(n) OVER (ORDER BY t, n) FROM (%s)", arms)};
    case 4:
        return (tl_test_statement){
            TEXT("WITH RECURSIVE r(id, root, level) AS (SELECT id, %s, 0 FROM slice WHERE %s UNION ALL SELECT s.id, "
                 "r.root, level + 1 FROM slice s JOIN r ON %s) "
                 "SELECT root, count(*), max(level), sum(id) FROM r GROUP BY 1",
                 PICK("name", "id", "NULL", "dur / 2.0"), PICK("parent_id IS NULL", "id % 9 = 0", "0"),
                 PICK("s.parent_id = r.id", "s.id = r.id + 7", "s.parent_id = r.id AND level < 1"))};
    default:
        return (tl_test_statement){TEXT("SELECT count(*), count(t), min(n) FROM (%s)", arms)};
    }
}
