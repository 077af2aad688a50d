/* Pairs the rows of a block with those of a relation that match them, a block of pairs at a time, in the block's order.
 */
#ifndef TL_QUERY_OPERATORS_PROBE_H
#define TL_QUERY_OPERATORS_PROBE_H

#include "query/groups.h"
#include "query/operators/join_index.h"
#include "query/operators/tally.h"

struct tl_probe {
    const tl_join_index *index;
    tl_evaluator *pairs;
    bool is_left;
    size_t count;                   /* of the outer rows */
    size_t place;                   /* the first that is not done */
    size_t quota;                   /* the most entries that one gets before the next has its turn; SIZE_MAX at first */
    bool has_match;                 /* that at `place` */
    tl_stretch stretches[TL_BLOCK]; /* the entries that each is yet to be paired with */
    tl_tally tally;                 /* for a subquery */
    tl_groups known;                /* likewise: its outer cells so far, each with its value */
};

/* The outer evaluator keeps its probes. The first leaves `count` and `stretches` for the caller to set. */
tl_status tl_probe_of(tl_evaluator *outer, unsigned relation, tl_probe **probe);
tl_status tl_probe_begin(tl_evaluator *outer, unsigned relation, tl_probe **probe);

/* Gives `pairs` its next block, which may be empty. False at the end. */
bool tl_probe_next(tl_probe *probe);

void tl_probe_free(tl_probe *probe);

#endif
