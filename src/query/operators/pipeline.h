/* The rows of a plan's FROM and WHERE, a block at a time: a scan, and then each join in turn. No pairs are kept. */
#ifndef TL_QUERY_OPERATORS_PIPELINE_H
#define TL_QUERY_OPERATORS_PIPELINE_H

#include "query/operators/evaluate.h"

/* Takes a block that is not empty. */
typedef tl_status (*tl_sink)(void *context, tl_evaluator *block);

/* Passes on what comes of the TL_BLOCK candidates from `place` on of the scanner's relation. Only the root is joined.
 */
tl_status tl_scan_and_join(tl_evaluator *scanner, size_t place, tl_sink sink, void *context);

/* Once all candidates are done: passes on what comes of the rows on the right of a FULL JOIN that none has matched. */
tl_status tl_join_unmatched(tl_evaluator *scanner, tl_sink sink, void *context);

/* How a relation's candidates are best shared: among how many threads, and how many at a time. */
tl_threads tl_scan_and_join_threads(const tl_bound_plan *bound, unsigned relation);
size_t tl_scan_and_join_grain(const tl_bound_plan *bound, unsigned relation);

/* Keeps the values of these nodes for every such row, in the order of the scan. TL_ROW_NUMBERS stands for the rows of
 * the relation, and the outputs for windows are left unset. TL_ERROR_SQL if a join gives too many rows to hold.
 * Here and in the other operators, the caller frees `*result` in any case. */
enum { TL_ROW_NUMBERS = 255 };
tl_status tl_collect(const tl_bound_plan *bound, unsigned relation, const uint8_t *nodes, size_t node_count,
                     tl_plan_result **result);

#endif
