/* Turns one SELECT into a tree of plans, where its meaning is certain. */
#ifndef TL_SQL_REWRITE_COMPILE_H
#define TL_SQL_REWRITE_COMPILE_H

#include "sql/rewrite/stars.h"
#include "sql/rewrite/usage.h"

typedef struct tl_term tl_term;
typedef struct tl_compiler tl_compiler;

/* Where an expression stands: in the query of this term. */
typedef struct tl_place {
    const tl_term *query;
    bool sees_aliases;
} tl_place;

/* A term of FROM, or a SELECT itself. A query that is used twice has two of these. It is one of:
 * - a table;
 * - a SELECT that only joins, filters and picks, and is seen through: it has `core` and `terms`;
 * - one with groups or windows, which another plan computes; the rest is seen through: `core` and `stage`;
 * - a query that other plans compute wholly, or anything that SQLite does: `arms`;
 * - one of several on a side of a RIGHT or FULL JOIN, which another plan joins: `side` and `in_side`. */
struct tl_term {
    tl_item *item;
    uint8_t relation;
    tl_core *core;
    tl_term *terms; /* of its FROM */
    tl_compiler *stage;
    tl_compiler *arms;
    tl_compiler *side;
    const tl_term *in_side;
    bool is_optional;    /* an outer join may give a row without one of this */
    tl_place outer;      /* of a correlated subquery: where it stands */
    tl_compiler *joined; /* in place of its `terms`, if it has several: the plan that joins them */
    bool is_aggregated;  /* such a subquery, outside its aggregates, which each become a relation */
    tl_term *next;
};

/* What the compilers of one tree share. */
typedef struct tl_compilation {
    tl_resolver *resolver;
    const tl_query *destination;           /* where the operands will stand */
    const char *operands[TL_MAX_OPERANDS]; /* the constraints that give them, from the operator on */
    uint16_t text_lists;
    bool is_correlated; /* an operand names a column of an outer query */
    bool has_query_list;
    bool reads_query;
    bool has_right_join;       /* or a FULL one */
    bool has_sqlite_inputs;    /* SQLite computes each term of FROM that is not a table of ours, ... */
    size_t sqlite_expressions; /* ... and has been given so many expressions of such terms */
    bool reads_all_rows;       /* so that an endless input would be endless row by row too */
    tl_compiler *compilers[TL_MAX_PLANS];
    tl_tree tree;
} tl_compilation;

typedef struct tl_leftover tl_leftover;
struct tl_leftover {
    tl_expr *condition;
    tl_leftover *next;
};

/* Makes one plan. */
struct tl_compiler {
    tl_resolver *resolver;
    tl_compilation *all;
    uint8_t number;
    tl_term top;
    const tl_query *compound; /* of which it is the last arm, and which it may name ... */
    tl_compiler *first_arm;   /* ... to read the rows of the last round */
    bool leaves_conditions;   /* those of its own WHERE that it cannot compile become `leftovers` */
    bool leaves_correlated;   /* and so do those that name an outer query's column */
    tl_leftover *leftovers;
    const tl_conditions *conditions; /* those that are being compiled, or NULL */
    tl_item *items[TL_MAX_RELATIONS];
    struct tl_subquery_origin {
        const tl_expr *expr;
        const tl_term *query;
    } origins[TL_MAX_RELATIONS];          /* so that a subquery that is named twice is computed once */
    tl_text column_names[TL_MAX_OUTPUTS]; /* or expressions, of TL_PLAN_SQLITE; its term is `top.item` */
    tl_plan plan;
};

/* Begins a tree with its first plan, and adds another. Each gives NULL if there is no room. */
tl_compiler *tl_begin_tree(tl_resolver *resolver, const tl_query *destination, tl_plan_kind kind);
tl_compiler *tl_add_plan(tl_compilation *all, tl_plan_kind kind);

/* Gives the number of the operand with this constraint, or TL_NO_NODE. */
int tl_add_operand(tl_compilation *all, const char *text, bool is_list, bool is_text);

/* For taking back what was added to a tree on trial. */
typedef struct tl_mark {
    struct tl_plan_size {
        uint8_t relations;
        uint8_t nodes;
        uint8_t keys;
        uint8_t aggregates;
        uint8_t windows;
        uint8_t maps;
    } plans[TL_MAX_PLANS];
    uint8_t plan_count;
    uint8_t operand_count;
    bool is_correlated;
} tl_mark;

tl_mark tl_mark_of(const tl_compilation *all);
void tl_go_back(tl_compilation *all, const tl_mark *mark);

/* ---- from.c ---- */

/* Finds the relations under the top query, how they are joined, and the filters of every WHERE and ON on the way. */
bool tl_compile_from(tl_compiler *compiler);

/* Its steps. The first adds the relations of a query's FROM, and the second its conditions. */
bool tl_open_from(tl_compiler *compiler, tl_term *query);
bool tl_compile_conditions(tl_compiler *compiler, const tl_term *query, tl_conditions *conditions);
bool tl_compile_clause(tl_compiler *compiler, const tl_term *query, tl_expr *clause, tl_conditions *conditions);
bool tl_order_joins(tl_compiler *compiler);

/* Adds a node, or its negation. Takes AND apart, and NOT where that shows what a join could use. */
bool tl_add_condition(tl_compiler *compiler, tl_conditions *conditions, int number, bool is_negated);

/* Gives its number, or TL_NO_NODE. */
int tl_add_relation(tl_compiler *compiler, tl_relation relation);

/* ---- compile_input.c ---- */

/* Makes the term, which has its item if it has any, stand for a query. */
bool tl_open_query(tl_compiler *compiler, tl_term *term, const tl_query *query);

/* For a compiler of groups that has nothing yet: the distinct rows of a compound. */
bool tl_compile_union(tl_compiler *compiler, const tl_query *query);

/* Each gives a node, or TL_NO_NODE. */
int tl_compile_column(tl_compiler *compiler, const tl_term *query, const tl_token *qualifier, tl_text name);
int tl_compile_term_column(tl_compiler *compiler, const tl_term *term, tl_text name);
int tl_compile_star_column(tl_compiler *compiler, const tl_term *query, const tl_term *term, tl_text name);
int tl_compile_result(tl_compiler *compiler, const tl_term *query, const tl_result *result);
int tl_compile_input(tl_compiler *compiler, unsigned relation, int output);

/* The first of the two that is not NULL, as a FULL JOIN gives a column that both sides share. */
int tl_compile_either(tl_compiler *compiler, int a, int b);

/* Makes a node an output of a plan of rows. Gives the output, or TL_NO_NODE. */
int tl_add_output(tl_compiler *compiler, int node);

/* ---- compile_sqlite.c ---- */

bool tl_open_in_sqlite(tl_compiler *compiler, tl_term *term);

/* Gives the output for a column of the term, or TL_NO_NODE. */
int tl_add_sqlite_output(tl_compiler *input, tl_text name);

/* Replaces `*node`, and all that was added since `before`, if SQLite can give the expression as a column of one term.
 */
void tl_compile_in_sqlite(tl_compiler *compiler, tl_place place, tl_expr *expr, const tl_mark *before, int *node);

/* Once all outputs are known: gives each such plan its SELECT. */
bool tl_write_sqlite_inputs(tl_compilation *all);

/* ---- compile.c: each gives a node, or TL_NO_NODE. Equal expressions get the same node. ---- */

int tl_compile(tl_compiler *compiler, tl_place place, tl_expr *expr);
int tl_compile_comparison(tl_compiler *compiler, tl_op op, int a, int b);
int tl_compile_only_if(tl_compiler *compiler, int condition, int node);

static inline int tl_add_node(tl_compiler *compiler, tl_node node) {
    return tl_plan_add_node(&compiler->plan, node);
}

static inline tl_usage tl_usage_at(const tl_compiler *compiler, tl_place place) {
    return tl_usage_begin(compiler->resolver, place.query->core, place.sees_aliases, compiler->all->destination);
}

/* Replaces `*node`, and all that was added since `before`, if a map (plan.h) is possible and would do better. */
bool tl_compile_as_map(tl_compiler *compiler, tl_place place, tl_expr *expr, const tl_mark *before, int *node);

/* A column of text as a map of itself, whose keys are in the order of the texts. Any other node stays as it is. */
int tl_compile_in_order(tl_compiler *compiler, int node);

/* ---- compile_groups.c ---- */

/* The keys of the top query's GROUP BY or DISTINCT. `order` is its ORDER BY, or NULL. */
bool tl_compile_keys(tl_compiler *compiler, tl_expr *order);

/* The key that an expression, or a column, is; or TL_NO_NODE. Asking leaves the tree as it was. */
int tl_key_of(tl_compiler *compiler, tl_expr *expr, bool sees_aliases);
int tl_key_of_column(tl_compiler *compiler, const tl_token *qualifier, tl_text name);

/* The output for an aggregate of the top query, or TL_NO_NODE. */
int tl_compile_aggregate(tl_compiler *compiler, tl_expr *call);

/* What groups, windows and subqueries share: the function, its arguments and its FILTER. */
bool tl_compile_call(tl_compiler *compiler, tl_place place, tl_expr *call, tl_aggregate *aggregate);

/* Whether an aggregate is that of the query in which it stands, and not that of an outer one whose columns it has. */
bool tl_is_own_aggregate(const tl_compiler *compiler, tl_place place, tl_expr *call);

/* ---- compile_window.c and compile_subquery.c ---- */

/* The output for a window function of the top query, or TL_NO_NODE. */
int tl_compile_window(tl_compiler *compiler, tl_expr *call);

/* Whether it is a subquery that aggregates all its rows into one value. */
bool tl_is_aggregate_subquery(tl_resolver *resolver, const tl_expr *expr);

/* Each gives a node. The second is for `tested IN select`, the third for an aggregate whose query `is_aggregated`. */
int tl_compile_subquery(tl_compiler *compiler, tl_place place, tl_expr *expr);
int tl_compile_in_subquery(tl_compiler *compiler, tl_place place, int tested, const tl_query *select);
int tl_compile_subquery_aggregate(tl_compiler *compiler, const tl_term *query, tl_expr *call);

#endif
