/* What is left of a SELECT once a plan has taken over its FROM needs certain outputs of that plan. This finds them. */
#ifndef TL_SQL_REWRITE_USES_H
#define TL_SQL_REWRITE_USES_H

#include "sql/rewrite/compile.h"

/* An output stands for an expression, for a column of a star, or else for a column that a subquery knows by `name`. */
typedef struct tl_use tl_use;
struct tl_use {
    tl_expr *expr;
    const tl_result *star;
    tl_text name;
    int output;
    bool keeps_result; /* `expr` is a subquery, of which the result stays, with the next uses for its aggregates */
    tl_use *next;      /* the one before it in the text */
};

typedef struct tl_uses {
    tl_visitor visitor;
    tl_compiler *compiler;
    tl_core *core;
    tl_expr *order; /* of a SELECT that is not compound */
    bool is_grouped;
    bool takes_windows; /* a plan of rows computes them all */
    tl_use *first;
    const tl_token *qualifier; /* by which subqueries know the columns, or NULL */
    bool leaves_subquery;      /* a correlated one stays with SQLite */
    bool has_failed;
    bool is_in_inner_aggregate;
    bool is_before_grouping; /* what is being visited */
} tl_uses;

/* Adds the outputs to the plan. False if one cannot be compiled. */
bool tl_find_uses(tl_uses *uses);

#endif
