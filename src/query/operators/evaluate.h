/* A plan's nodes, computed a block of rows at a time. Values are keys (query/domain.h). */
#ifndef TL_QUERY_OPERATORS_EVALUATE_H
#define TL_QUERY_OPERATORS_EVALUATE_H

#include "query/operators/bound.h"

typedef struct tl_probe tl_probe;

/* One thread's block: rows of one relation, each of which is paired with a row of the block of `outer`, if there is
 * one. The rows of the other relations are fetched through those places when a node first needs them. */
typedef struct tl_evaluator tl_evaluator;
struct tl_evaluator {
    const tl_bound_plan *bound;
    unsigned relation;
    tl_rows rows; /* TL_NONE where an outer join finds none */
    tl_evaluator *outer;
    uint32_t places[TL_BLOCK];
    tl_status *status; /* the first failure here or in an evaluator within; values are wrong after it */

    tl_status own_status;
    const int64_t *values[TL_MAX_NODES];
    int64_t (*buffers)[TL_BLOCK]; /* per node */
    tl_arg_walker walkers[2];
    uint32_t passed[TL_BLOCK];
    tl_probe *probes[TL_MAX_RELATIONS];
    unsigned joined; /* a bit per relation whose rows are known */
    uint32_t near[TL_MAX_RELATIONS];
    uint32_t joined_rows[TL_MAX_RELATIONS][TL_BLOCK];
};

/* NULL when memory is out. `outer` may be NULL. */
tl_evaluator *tl_evaluator_create(const tl_bound_plan *bound, unsigned relation, tl_evaluator *outer);
void tl_evaluator_free(tl_evaluator *evaluator);

static inline void tl_evaluator_fail(tl_evaluator *evaluator, tl_status status) {
    *evaluator->status = *evaluator->status == TL_OK ? status : *evaluator->status;
}

/* Gives it another block. The caller has set `places`. */
void tl_evaluator_set(tl_evaluator *evaluator, tl_rows rows);

/* Keeps the rows for which all of them hold. */
void tl_evaluator_filter(tl_evaluator *evaluator, const tl_conditions *conditions);

/* Valid until the evaluator's rows change. */
const int64_t *tl_evaluate(tl_evaluator *evaluator, unsigned node);

/* The code column's codes for the rows, perhaps in `buffer`. */
const uint32_t *tl_evaluate_codes(tl_evaluator *evaluator, uint32_t *buffer);

/* The row numbers of any relation that the block has. */
tl_rows tl_evaluator_rows(tl_evaluator *evaluator, unsigned relation);

#endif
