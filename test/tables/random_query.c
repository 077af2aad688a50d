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
