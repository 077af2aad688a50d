/*
 * What every scan, sort and aggregate works with: the cache, its indexes, memory and threads.
 *
 * src/query computes on columns and does not include SQLite, yet its results must be SQLite's. The few things that only
 * SQLite can say exactly, such as the text of a real or whether a pattern matches, it asks of a `tl_dialect`.
 */
#ifndef TL_QUERY_ENGINE_H
#define TL_QUERY_ENGINE_H

#include "base/parallel.h"
#include "cache/index.h"
#include "query/value.h"

/* The fast paths. An engine counts how often it took each, so that tests can tell that they tried them all. */
/* clang-format off */
#define TL_PATHS(X)                                                                                           \
    X(SEARCH) X(INDEX) X(LIST_LOOKUP) X(ARG_KEY) X(RANGE_FILTER) X(SET_FILTER) X(TEXT_FILTER) X(SELECTIVITY)  \
    X(NATURAL_ORDER) X(TOP) X(SORT) X(AGGREGATE) X(GROUPS) X(DISTINCT) X(PARALLEL) X(COMPUTED_FILTER) X(JOIN) \
    X(COLLECT) X(ORDERED_GROUPS) X(REUSED_GROUPS) X(THROUGH_VIEW) X(INSIDE_VIEW) X(FALLBACK) X(CODED_GROUPS) \
    X(CODE_FILTER) X(LEADER_FILTER) X(ZONES) X(TOP_ZONES) X(TEXT_MAP) X(KEY_JOIN) X(RANGE_JOIN)     \
    X(INTERVAL_JOIN) X(LEFT_JOIN) X(SUBQUERY) X(SUBQUERY_PER_KEY) X(WINDOW) X(INPUT) X(APPEND) X(RECURSION)  \
    X(ROWS) X(MIXED_KEYS) X(SQLITE_ROWS) X(RUNNING_SUBQUERY) X(CAUTIOUS) X(NARROWED_ROOT) X(FULL_JOIN) \
    X(TOP_RANKS) X(MEMO) X(ENDS)
/* clang-format on */

#define TL_PATH(name) TL_PATH_##name,
typedef enum tl_path { TL_PATHS(TL_PATH) TL_PATH_COUNT } tl_path;
#undef TL_PATH

typedef struct tl_engine tl_engine;
typedef struct tl_sql tl_sql; /* the connection; here it is only passed on */

/* A value, or the list of an IN, that SQLite has computed and holds. */
typedef struct tl_operand tl_operand;

typedef tl_status (*tl_value_visitor)(void *context, tl_value value);

typedef struct tl_dialect {
    tl_value (*value_of)(tl_operand *operand);
    /* Visits the operand, or each member of a list, as a column of that type would convert it. TL_NULL converts none.
     */
    tl_status (*read)(tl_operand *operand, bool is_list, tl_type affinity, tl_value_visitor visit, void *context);
    /* Visits the value of an expression (tl_plan's `maps`) for NULL, and then for each text in the order of `ranks`. */
    tl_status (*map_texts)(tl_engine *engine, const char *expression, const tl_column *column, const tl_ranks *ranks,
                           tl_value_visitor visit, void *context);
    /* Visits the cells of a SELECT, row by row. Its parameter n+1 is operand n. */
    tl_status (*read_rows)(tl_engine *engine, const char *select, tl_operand *const *operands, tl_value_visitor visit,
                           void *context);
    /* From any thread. Each gives 0 for a match. */
    int (*like)(const char *pattern, const char *text, unsigned escape);
    int (*glob)(const char *pattern, const char *text);
} tl_dialect;

/* Tells the engine how to compute a function of one integer that the connection has in SQL too. */
typedef struct tl_integer_function {
    const char *name;
    tl_status (*prepare)(const tl_sql *sql, const void **context);
    /* From any thread. NULL is TL_NULL_I64, among the arguments and the results. */
    void (*apply)(const tl_sql *sql, const void *context, const int64_t *arguments, size_t count, int64_t *results);
} tl_integer_function;

typedef TL_VECTOR(const tl_integer_function *) tl_integer_functions;

struct tl_engine {
    const tl_cache *cache;
    tl_indexes *indexes;
    tl_memory *memory;
    tl_threads threads;
    bool plain;
    const atomic_bool *interrupted;
    tl_sql *connection;
    const tl_integer_functions *functions;

    const tl_dialect *dialect;
    size_t longest_pattern; /* SQLite refuses a longer one */
    bool compensates;       /* SQLite sums reals with Kahan and Babuska's correction */
    bool has_risky_join;    /* the statement at hand has: see sql/outer_join.h */
    bool is_like_changed;   /* by PRAGMA case_sensitive_like */

    uint64_t seed;
    uint64_t paths[TL_PATH_COUNT];
};

static inline tl_index_user tl_engine_index_user(const tl_engine *engine) {
    return (tl_index_user){engine->indexes, engine->interrupted};
}

/* TL_ERROR_CANCELLED after tl_interrupt. A long loop asks now and then, from any thread. */
static inline tl_status tl_engine_check(const tl_engine *engine) {
    return atomic_load_explicit(engine->interrupted, memory_order_relaxed) ? TL_ERROR_CANCELLED : TL_OK;
}

#endif
