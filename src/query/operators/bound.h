/* A tree of plans with its operands' values. It keeps what it learnt about text from one run to the next. */
#ifndef TL_QUERY_OPERATORS_BOUND_H
#define TL_QUERY_OPERATORS_BOUND_H

#include "query/operators/result.h"
#include "query/operators/text_map.h"

typedef struct tl_bound_node {
    tl_domain domain;
    bool is_constant;
    int64_t constant; /* also the key of arg(), and the mixed key that a test without a predicate compares with */
    tl_column column;
    bool has_predicate;
    tl_predicate predicate;
    const void *context; /* of a call */
    const struct tl_arg_places *arg_places;
    tl_text_map map;
} tl_bound_node;

typedef struct tl_join_index tl_join_index;

typedef struct tl_bound_relation {
    const tl_plan_result *input; /* only the root's may have an `order`, which its scan follows */
    tl_scan scan;
    tl_conditions filters; /* the local ones that are not the scan's */
    tl_join_index *index;
} tl_bound_relation;

typedef struct tl_bound_tree tl_bound_tree;

typedef struct tl_bound_plan {
    tl_engine *engine;
    tl_bound_tree *tree;
    tl_plan plan;
    tl_bound_relation relations[TL_MAX_RELATIONS];
    size_t wanted_ranks; /* by its reader: see top_ranks.h */
    bool has_probes;     /* of an index, for a join or a subquery */
    bool has_many_rows;
    bool has_code_column; /* every key follows from one column that has codes: */
    uint8_t code_relation;
    tl_column code_column;
    tl_bound_node nodes[];
} tl_bound_plan;

struct tl_bound_tree {
    tl_tree tree;
    tl_bound_plan *plans[TL_MAX_PLANS];
    tl_operand *operands[TL_MAX_OPERANDS];
    tl_text_ids *text_ids; /* NULL until there are mixed keys */
    tl_arena arena;        /* for one run */
};

static inline const tl_scan *tl_root_scan(const tl_bound_plan *bound) {
    return &bound->relations[bound->plan.joins[0]].scan;
}

/* Once the plan's inputs are there: gives each node its domain, and sets up the scans. */
tl_status tl_plan_bind(tl_bound_plan *bound);

/* Sets up the scan of one relation again, after its input has changed. */
tl_status tl_plan_begin_scan(tl_bound_plan *bound, unsigned relation);

tl_status tl_mixed_domain(tl_bound_plan *bound, tl_domain *domain);
tl_status tl_prepare_mixing(tl_bound_plan *bound, tl_domain *domain);

/* The domain of an aggregate's results. */
tl_domain tl_aggregate_domain(const tl_bound_plan *bound, const tl_aggregate *call);

/* That of `call` if it is a percentile, and else 50. TL_NEEDS_SQLITE for one that is in error. */
tl_status tl_aggregate_percent(const tl_bound_plan *bound, const tl_aggregate *call, double *percent);

#endif
