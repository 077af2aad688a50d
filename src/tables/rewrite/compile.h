/* Turns the expressions of one SELECT into a plan's nodes, where their meaning is certain. */
#ifndef TL_TABLES_REWRITE_COMPILE_H
#define TL_TABLES_REWRITE_COMPILE_H

#include "tables/aggregate/plan.h"
#include "tables/rewrite/edit.h"

enum { TL_MAX_LEVELS = 8, TL_NO_NODE = -1 };

/* A SELECT with one term in FROM: the next level's query, or for the last level the table. */
typedef struct tl_level {
    tl_core *core;
    tl_source *source;
} tl_level;

/* Where an expression stands. */
typedef struct tl_place {
    const tl_level *level;
    bool sees_aliases;
} tl_place;

typedef struct tl_compiler {
    tl_resolver *resolver;
    tl_level levels[TL_MAX_LEVELS];
    size_t level_count;
    const char *operands[TL_MAX_OPERANDS]; /* the constraints that give them, from the operator on */
    uint16_t text_lists;
    bool is_correlated; /* an operand names a column of an outer query */
    bool has_query_list;
    bool may_read_any_type; /* from the arguments of slices */
    tl_plan plan;
} tl_compiler;

/* Finds the table under a SELECT, through queries that only pick columns and rows, and compiles every WHERE on the way.
 */
bool tl_compile_source(tl_compiler *compiler, tl_core *core);

/* A node, or TL_NO_NODE. Equal expressions get the same node. */
int tl_compile(tl_compiler *compiler, tl_place place, tl_expr *expr);

/* The number of the plan's aggregate, or TL_NO_NODE. */
int tl_compile_aggregate(tl_compiler *compiler, tl_expr *call);

/* Whether a reference in the level's SELECT, or in a subquery of it, names a column of that level's FROM. */
tl_presence tl_level_has(tl_resolver *resolver, const tl_level *level, const tl_expr *reference);

/* The node of a column of the level's FROM, or TL_NO_NODE. */
int tl_compile_column(tl_compiler *compiler, const tl_level *level, tl_text name);

/* TL_NULL for a column whose cells differ in type. */
tl_type tl_node_column_type(const tl_plan *plan, int node);
bool tl_node_is_text(const tl_plan *plan, int node);

/* Whether the SELECT's own scope has a call to an aggregate, or else to a window function. */
bool tl_has_aggregate(tl_resolver *resolver, tl_core *core);
bool tl_has_window(tl_resolver *resolver, tl_core *core);

#endif
