/* Chooses the way to run a plan: which relation is scanned, in which order the others join, and through what index. */
#ifndef TL_QUERY_JOIN_ORDER_H
#define TL_QUERY_JOIN_ORDER_H

#include "query/plan.h"

/* Once the plan has the relations of its FROM and its filters. False if it has no room left. */
bool tl_plan_order_joins(const tl_cache *cache, const tl_tree *tree, tl_plan *plan);

/* Once a subquery's relation is complete: gives the node for its value, or TL_NO_NODE. That is the subquery's own, but
 * for such as min(b.ts - a.ts), which becomes min(b.ts) - a.ts. */
int tl_plan_add_subquery(tl_plan *plan, unsigned relation);

/* Once the plan is complete: has subqueries stand in for a join whose many pairs are not needed. */
void tl_plan_joins_as_subqueries(const tl_cache *cache, const tl_tree *tree, tl_plan *plan);

/* ---- Shared with join_method.c and join_to_subquery.c ---- */

void tl_plan_subquery(tl_plan *plan, unsigned relation);

/* Per node, a bit for each relation whose rows it needs. One that is joined by id counts as those of its key. */
void tl_plan_find_reads(const tl_plan *plan, unsigned reads[TL_MAX_NODES]);

/* Shares the conditions out among the parts of the relation's join. */
void tl_plan_join(tl_plan *plan, unsigned relation, const tl_conditions *conditions);

#endif
