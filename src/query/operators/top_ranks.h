/*
 * The first few rows of each partition, as in `WHERE r <= 3` over `row_number() OVER (...) AS r`. A row that so many
 * earlier ones of its partition beat is dropped before the window sorts. The reader still tests what is left.
 */
#ifndef TL_QUERY_OPERATORS_TOP_RANKS_H
#define TL_QUERY_OPERATORS_TOP_RANKS_H

#include "query/operators/bound.h"

/* The greatest rank that the reader's filters let pass, where the relation is a plan with one window; else 0. */
size_t tl_wanted_ranks(const tl_bound_plan *reader, unsigned relation);

/* `rows` has `width` outputs, and `output_of` gives that of each node which the plan's window reads. */
tl_status tl_keep_top_ranks(const tl_bound_plan *bound, const uint8_t *output_of, size_t width, tl_plan_result *rows);

#endif
