/*
 * A SELECT as the rewriter hands it to the operators: a small tree of plans.
 *
 * A plan joins its relations, filters them, and gives groups or rows, perhaps with window functions. A relation is a
 * table, or the results of other plans, one after another. A plan's expressions are an array of nodes, each after its
 * parts. A correlated subquery is one more relation of its plan, which only its own node reads.
 *
 * Each part has what SQL says, from which tables/plan_text.h can write the plan out again, and then the way to do it,
 * which join_order.h chooses.
 */
#ifndef TL_QUERY_PLAN_H
#define TL_QUERY_PLAN_H

#include "query/columns.h"
#include "query/order.h"

enum {
    TL_MAX_PLANS = 24,
    TL_MAX_NODES = 128,
    TL_MAX_RELATIONS = 12,
    TL_MAX_CONDITIONS = 31,
    TL_MAX_JOIN_KEYS = 4,
    TL_MAX_KEYS = 16, /* of groups */
    TL_MAX_AGGREGATES = 32,
    TL_MAX_WINDOWS = 16,
    TL_MAX_MAPS = 16,
    TL_MAX_OUTPUTS = TL_MAX_KEYS + TL_MAX_AGGREGATES,
    TL_MAX_OPERANDS = TL_MAX_FILTERS - 1, /* the tree's number is a constraint too */
};

/* The status for what the operators cannot compute as SQLite would: an integer overflows, or types mix. The tree then
 * runs the plain way. */
#define TL_NEEDS_SQLITE TL_ERROR_LIMIT

/* ---- Expressions ---- */

enum { TL_NO_NODE = -1 };

/* `a`, `b` and `c` are earlier nodes. An operand is whatever is the same for all rows; SQLite computes it. */
typedef enum tl_node_kind {
    TL_NODE_NULL,
    TL_NODE_INTEGER,  /* `number` itself */
    TL_NODE_OPERAND,  /* operand `number` */
    TL_NODE_COLUMN,   /* column `number` of `relation` */
    TL_NODE_INPUT,    /* output `number` of the plans that give `relation` */
    TL_NODE_SUBQUERY, /* the value of the subquery over `relation` */
    TL_NODE_WINDOW,   /* window `number`; only as a key of TL_PLAN_ROWS */
    TL_NODE_ABS,      /* from here on, nodes have `a` */
    TL_NODE_TO_INTEGER,
    TL_NODE_TO_REAL,
    TL_NODE_NOT,
    TL_NODE_TEST, /* a `op` operand `number` */
    TL_NODE_CALL, /* the connection's integer function `number` */
    TL_NODE_ARG,  /* arg(a, operand `number`) */
    TL_NODE_MAP,  /* map `number` of a, a column of text */
    TL_NODE_ADD,  /* from here on, also `b` */
    TL_NODE_SUBTRACT,
    TL_NODE_MULTIPLY,
    TL_NODE_DIVIDE,
    TL_NODE_REMAINDER,
    TL_NODE_COMPARE, /* a `op` b */
    TL_NODE_AND,
    TL_NODE_OR,
    TL_NODE_COALESCE,
    TL_NODE_LEAST,
    TL_NODE_GREATEST,
    TL_NODE_IF, /* b where a holds, else c */
} tl_node_kind;

/* A node's affinity, by which SQLite converts what it is compared with. */
typedef enum tl_declared {
    TL_DECLARED_NONE, /* an expression */
    TL_DECLARED_INTEGER = TL_INTEGER,
    TL_DECLARED_REAL = TL_REAL,
    TL_DECLARED_TEXT = TL_TEXT,
    TL_DECLARED_ANY,       /* a column without a type, which converts nothing */
    TL_DECLARED_UNCERTAIN, /* the parts of a compound differ */
} tl_declared;

typedef struct tl_node {
    tl_node_kind kind;
    tl_op op;
    uint8_t a;
    uint8_t b;
    uint8_t c;
    uint8_t relation;
    int64_t number;
    /* tl_plan_add_node works these out; those of an input are given to it. */
    tl_declared declared;
    bool may_be_text;
    bool is_time;       /* it is made of a timestamp */
    bool is_expression; /* an input that SQLite computes from the columns of a term */
} tl_node;

/* How many of `a`, `b` and `c` it has, and each of them. */
static inline unsigned tl_node_part_count(const tl_node *node) {
    return (unsigned)(node->kind >= TL_NODE_ABS) + (node->kind >= TL_NODE_ADD) + (node->kind == TL_NODE_IF);
}

static inline unsigned tl_node_part(const tl_node *node, unsigned part) {
    return part == 0 ? node->a : part == 1 ? node->b : node->c;
}

/* Nodes that must all hold. */
typedef struct tl_conditions {
    uint8_t count;
    uint8_t nodes[TL_MAX_CONDITIONS];
} tl_conditions;

/* False if there is no room. */
static inline bool tl_conditions_add(tl_conditions *conditions, int node) {
    bool fits = node != TL_NO_NODE && conditions->count < TL_MAX_CONDITIONS;
    if (fits) {
        conditions->nodes[conditions->count++] = (uint8_t)node;
    }
    return fits;
}

/* Terms of ORDER BY or PARTITION BY. They are nodes; those of a plan's own order are its outputs. */
typedef struct tl_terms {
    uint8_t count;
    uint8_t of[TL_MAX_ORDER_TERMS];
    bool descends[TL_MAX_ORDER_TERMS];
} tl_terms;

static inline bool tl_terms_are_same(const tl_terms *a, const tl_terms *b) {
    return a->count == b->count && !memcmp(a->of, b->of, a->count) && !memcmp(a->descends, b->descends, a->count);
}

/* ---- Aggregates and windows ---- */

typedef enum tl_aggregate_kind {
    TL_COUNT_ROWS,
    TL_COUNT_VALUES,
    TL_COUNT_DISTINCT,
    TL_SUM,
    TL_TOTAL,
    TL_AVG,
    TL_LEAST,
    TL_GREATEST,
    TL_STDDEV,
    TL_STDDEV_POP,
    TL_MEDIAN,
    TL_PERCENTILE, /* `second` is a constant */
    TL_BUSY_TIME,  /* for groups, `first` is a sorted column */
    TL_AGGREGATE_KINDS
} tl_aggregate_kind;

const char *tl_aggregate_name(tl_aggregate_kind kind);

static inline bool tl_aggregate_takes_text(tl_aggregate_kind kind) {
    return kind <= TL_COUNT_DISTINCT || kind == TL_LEAST || kind == TL_GREATEST;
}

typedef struct tl_aggregate {
    tl_aggregate_kind kind;
    uint8_t first; /* nodes; for an argument that it does not have, the node NULL */
    uint8_t second;
    bool is_count; /* a sum of counts, and so 0 without rows */
} tl_aggregate;

typedef enum tl_window_kind {
    TL_ROW_NUMBER,
    TL_RANK,
    TL_DENSE_RANK,
    TL_PERCENT_RANK,
    TL_CUME_DIST,
    TL_NTILE,
    TL_LAG, /* from here on they have `call.first`; these two have their default in `call.second` */
    TL_LEAD,
    TL_FIRST_VALUE, /* from here on they read a frame */
    TL_LAST_VALUE,
    TL_NTH_VALUE,
    TL_WINDOW_AGGREGATE,
} tl_window_kind;

const char *tl_window_name(tl_window_kind kind);

#define TL_UNBOUNDED INT64_MAX

/* From `start` to `end`, both inside. They count from the current row; -TL_UNBOUNDED and TL_UNBOUNDED reach the ends.
 */
typedef struct tl_frame {
    bool is_range; /* they count values of the order's only term, not rows, and so 0 means the row's peers */
    int64_t start;
    int64_t end;
} tl_frame;

static inline bool tl_frame_has_offsets(tl_frame frame) {
    return (frame.start && frame.start != -TL_UNBOUNDED) || (frame.end && frame.end != TL_UNBOUNDED);
}

typedef struct tl_window {
    tl_window_kind kind;
    tl_aggregate call;
    int64_t number; /* the constant of ntile, lag, lead and nth_value */
    tl_terms partition;
    tl_terms order;
    tl_frame frame;
} tl_window;

/* ---- Relations ---- */

/* `inner` is at least, or at most, `outer`, perhaps plus or minus `offset`. */
typedef struct tl_inequality {
    bool exists;
    bool is_lower;
    bool is_strict;
    bool is_implied; /* its condition says more */
    int8_t sign;     /* of the offset; 0 without one */
    uint8_t inner;
    uint8_t outer;
    uint8_t offset;
    uint8_t condition;
} tl_inequality;

enum { TL_LOWER_BOUND, TL_UPPER_BOUND, TL_SECOND_BOUND, TL_BOUNDS };

/* How a relation's rows are found for each row of the relations before it, which are the outer ones. Those that pass
 * `local` are indexed: by equal keys, then in the order of `sorted`, and then by how far a second value reaches. */
typedef struct tl_join {
    tl_conditions local;
    uint8_t key_count;
    struct tl_join_key {
        uint8_t inner;
        uint8_t outer;
        bool matches_null;
    } keys[TL_MAX_JOIN_KEYS];
    bool is_sorted;
    bool descends;
    uint8_t sorted;
    tl_inequality bounds[TL_BOUNDS]; /* the first two are on `sorted` */
    tl_conditions residual;          /* on each pair that the index gives */
    tl_conditions after;             /* of an outer join: on its result */
} tl_join;

static inline unsigned tl_join_bound_count(const tl_join *join) {
    return (unsigned)join->bounds[0].exists + join->bounds[1].exists + join->bounds[2].exists;
}

typedef enum tl_role {
    TL_ROLE_INNER,
    TL_ROLE_LEFT,   /* the right side of a LEFT JOIN; from here on it has `on` */
    TL_ROLE_FULL,   /* that of a FULL JOIN; it is the second relation, and the first is the root */
    TL_ROLE_EXISTS, /* from here on, a subquery's */
    TL_ROLE_FIRST,  /* `call.first` of the first row in `order` */
    TL_ROLE_AGGREGATE,
} tl_role;

static inline bool tl_role_is_outer(tl_role role) {
    return role == TL_ROLE_LEFT || role == TL_ROLE_FULL;
}

typedef enum tl_origin {
    TL_FROM_TABLE,
    TL_FROM_PLANS,     /* `input`, and the arms that follow it */
    TL_FROM_RECURSION, /* the rows that the last round added to the compound that begins with `input` */
} tl_origin;

typedef struct tl_relation {
    tl_origin origin;
    tl_table_id table;
    uint8_t input;
    bool is_union; /* SQL has UNION between the arms. The plan groups by all their outputs. */
    tl_role role;
    tl_conditions on;
    tl_aggregate call;
    tl_terms order;
    bool is_reworded; /* the statement has this subquery in a form that makes all pairs */

    bool is_by_id; /* each outer row has one row here or none, which is found without an index: */
    uint8_t id;    /* a node: a sorted and unique column of this relation */
    uint8_t key;   /* the node that it equals */
    tl_join join;
    bool finds_best_first; /* a subquery needs only the first row that the index gives */
    bool is_per_key;       /* a subquery's value follows from the join's keys */
    bool is_running;       /* it aggregates a partition's entries from the first up to its only bound */
    tl_terms outer_cells;  /* if any: all that it reads of the outer rows, so that its values can be remembered */
} tl_relation;

/* ---- Plans ---- */

typedef enum tl_plan_kind {
    TL_PLAN_GROUPS,   /* in the order of `order`, then of the keys */
    TL_PLAN_DISTINCT, /* groups without aggregates, in the order of their first rows */
    TL_PLAN_ROWS,     /* the keys of each row: in the order of the root, or of the first window */
    TL_PLAN_SQLITE,   /* the rows that SQLite gives for `maps[0]`, a SELECT in which operand n is ?n+1; only an input */
} tl_plan_kind;

/* Its outputs are the keys, then the aggregates. */
typedef struct tl_plan {
    tl_plan_kind kind;
    uint8_t relation_count;
    uint8_t node_count;
    uint8_t key_count;
    uint8_t aggregate_count;
    uint8_t window_count;
    uint8_t map_count;
    tl_relation relations[TL_MAX_RELATIONS]; /* in the order of FROM; those of subqueries last */
    tl_conditions filters;
    uint8_t keys[TL_MAX_OUTPUTS];
    bool key_descends[TL_MAX_KEYS];
    tl_terms order;
    bool has_limit; /* of rows: no more than `limit` are read */
    size_t limit;
    uint8_t next_arm;  /* the plan whose results follow these; 0 for none */
    bool is_recursive; /* an arm that runs again and again, until it gives nothing */
    tl_aggregate aggregates[TL_MAX_AGGREGATES];
    tl_window windows[TL_MAX_WINDOWS];
    tl_node nodes[TL_MAX_NODES];
    /* SQL expressions of nothing but one text, for which TL_MAP_TEXT stands. SQLite computes them once per text. */
    const char *maps[TL_MAX_MAPS];

    uint8_t join_count;
    uint8_t joins[TL_MAX_RELATIONS]; /* the root, which is scanned, and then those that are joined through an index */
    double rows;                     /* a guess, before grouping */
} tl_plan;

enum { TL_MAP_TEXT = '\1' };

/* The first plan gives the result. */
typedef struct tl_tree {
    tl_plan *plans[TL_MAX_PLANS];
    uint8_t plan_count;
    uint8_t operand_count;
    uint16_t lists;      /* a bit per operand that is the list of an IN */
    bool is_cautious;    /* it does only the joins of another's text, after that met TL_NEEDS_SQLITE */
    bool has_risky_join; /* the engine's, when it was made */
} tl_tree;

/* Gives the node's number, or TL_NO_NODE if there is no room. Equal nodes get the same. */
int tl_plan_add_node(tl_plan *plan, tl_node node);

/* All nodes that a node reads itself: its parts, or what its subquery or window has. Gives their count. */
enum { TL_MOST_INPUTS = TL_MAX_CONDITIONS + 2 * TL_MAX_ORDER_TERMS + 2 };
size_t tl_node_inputs(const tl_plan *plan, unsigned node, uint8_t inputs[TL_MOST_INPUTS]);

/* One plan without inputs, indexed joins, subqueries or windows: a run costs no more than the rows that it scans. */
bool tl_tree_is_simple(const tl_tree *tree);

bool tl_tree_has_sqlite_input(const tl_tree *tree);

/* A node that has the affinity of an output, and may be text where that may. */
tl_node tl_plan_output(const tl_plan *plan, unsigned output);

enum { TL_FULL_RELATION = 1 };

static inline bool tl_plan_has_full_join(const tl_plan *plan) {
    return plan->relation_count > TL_FULL_RELATION && plan->relations[TL_FULL_RELATION].role == TL_ROLE_FULL;
}

static inline size_t tl_plan_width(const tl_plan *plan) {
    return (size_t)plan->key_count + plan->aggregate_count;
}

static inline tl_table_id tl_node_table(const tl_plan *plan, int node) {
    return plan->relations[plan->nodes[node].relation].table;
}

/* NULL unless the node is a column. */
static inline const tl_column_def *tl_node_column(const tl_plan *plan, int node) {
    bool is_column = plan->nodes[node].kind == TL_NODE_COLUMN;
    return is_column ? tl_sql_column_def(tl_node_table(plan, node), (unsigned)plan->nodes[node].number) : NULL;
}

/* Of a node that is a column; TL_NULL if its cells differ in type. */
static inline tl_type tl_node_column_type(const tl_plan *plan, int node) {
    return tl_sql_column_type(tl_node_table(plan, node), (unsigned)plan->nodes[node].number);
}

/* Whether it is certain to be text or NULL, and is compared as text. */
static inline bool tl_node_is_text(const tl_plan *plan, int node) {
    return plan->nodes[node].declared == TL_DECLARED_TEXT;
}

/* Whether SQLite may turn a text into a number, or a number into a text, to compare it with this node. */
static inline bool tl_node_converts(const tl_plan *plan, int node) {
    return plan->nodes[node].declared != TL_DECLARED_NONE && plan->nodes[node].declared != TL_DECLARED_ANY;
}

/* Whether the node is a column that ascends with the rows of this relation. */
static inline bool tl_node_ascends(const tl_plan *plan, int node, unsigned relation) {
    const tl_column_def *column = tl_node_column(plan, node);
    return column && (column->flags & TL_SORTED) && plan->nodes[node].relation == relation;
}

static inline bool tl_node_is_sorted(const tl_plan *plan, int node) {
    return tl_node_ascends(plan, node, plan->joins[0]);
}

/* Whether a condition is `a = b`, or an AND with that among its parts. */
bool tl_node_equates(const tl_plan *plan, unsigned condition, unsigned a, unsigned b);

/* Whether it is a column that tells the rows of this relation apart. */
static inline bool tl_node_is_id(const tl_plan *plan, int node, unsigned relation) {
    return tl_node_ascends(plan, node, relation) && (tl_node_column(plan, node)->flags & TL_UNIQUE);
}

/* A column of integers, or a sum of those. */
bool tl_node_is_surely_integer(const tl_plan *plan, unsigned number);

/* A table that is asked for its sorted columns in descending order reads its rows backwards, and so do the operators.
 */
bool tl_terms_read_backwards(const tl_plan *plan, const tl_terms *order, unsigned relation);

#endif
