/*
 * A correlated aggregate that stays with SQLite, such as group_concat, is still computed only once per key:
 *
 *     CASE WHEN tl_is_known(1, a.name) THEN tl_known_value() ELSE tl_remember((SELECT ...), 1, a.name) END
 */
#ifndef TL_SQL_REWRITE_MEMOIZE_H
#define TL_SQL_REWRITE_MEMOIZE_H

#include "sql/rewrite/resolve.h"

/* Edits the subqueries in the results and the WHERE of a SELECT, and gives their count. A plan that takes one over
 * later undoes its edit. */
size_t tl_memoize_subqueries(tl_resolver *resolver, const tl_core *core);

#endif
