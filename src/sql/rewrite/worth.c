#include "sql/rewrite/worth.h"

#include "query/join_order.h"

/* Some SELECTs end sooner the plain way, which matters where they run once for each outer row. */
static bool is_simple_one_worth_it(const tl_compilation *all) {
    const tl_plan *plan = all->tree.plans[0];
    const tl_aggregate *only = plan->aggregate_count == 1 && !plan->key_count ? &plan->aggregates[0] : NULL;
    if (only && (only->kind == TL_LEAST || only->kind == TL_GREATEST) && tl_node_is_sorted(plan, only->first)) {
        return false;
    }
    return plan->kind != TL_PLAN_ROWS &&
           !(all->is_correlated &&
             (plan->kind == TL_PLAN_DISTINCT || all->has_query_list || plan->relation_count > 1 || plan->map_count));
}

/* Whether all that it reads are aggregated groups. Those run on the columns by themselves, and are few. */
static bool reads_only_groups(const tl_tree *tree, const tl_plan *plan) {
    bool does = true;
    for (const tl_relation *it = plan->relations; it < plan->relations + plan->relation_count; it++) {
        does &= it->origin == TL_FROM_PLANS && !tl_join_bound_count(&it->join);
        for (unsigned arm = it->input; does && arm; arm = tree->plans[arm]->next_arm) {
            does = tree->plans[arm]->aggregate_count || reads_only_groups(tree, tree->plans[arm]);
        }
    }
    return does;
}

static bool is_cell(const tl_plan *plan, unsigned node) {
    const tl_node *it = &plan->nodes[node];
    return it->kind == TL_NODE_COLUMN || (it->kind == TL_NODE_INPUT && !it->is_expression);
}

/* SQLite can look up one column, or search one that is sorted. For anything else it tries far more pairs than match. */
static bool is_slow_in_sqlite(const tl_plan *plan, unsigned number) {
    const tl_relation *relation = &plan->relations[number];
    const tl_join *join = &relation->join;
    bool can_look_up = false;
    for (size_t key = 0; key < join->key_count; key++) {
        can_look_up |= is_cell(plan, join->keys[key].inner) ||
                       (relation->role == TL_ROLE_INNER && is_cell(plan, join->keys[key].outer));
    }
    bool can_search = !join->key_count && !join->bounds[TL_SECOND_BOUND].exists &&
                      tl_node_ascends(plan, join->sorted, number) && !join->bounds[TL_LOWER_BOUND].is_implied &&
                      !join->bounds[TL_UPPER_BOUND].is_implied;
    return tl_join_bound_count(join) ? !can_search || relation->is_running || relation->is_reworded
                                     : join->key_count && !can_look_up;
}

/* Whether each way in which the condition can hold has a column of the relation, or of the outer ones, equal to
 * something. `side` has the bits of those relations. */
static bool can_look_up_each(const tl_plan *plan, const unsigned *reads, unsigned number, unsigned side, int depth) {
    const tl_node *node = &plan->nodes[number];
    if ((node->kind == TL_NODE_OR || node->kind == TL_NODE_AND) && depth) {
        int count = can_look_up_each(plan, reads, node->a, side, depth - 1) +
                    can_look_up_each(plan, reads, node->b, side, depth - 1);
        return count > (node->kind == TL_NODE_OR);
    }
    bool is_first = reads[node->a] & side;
    return node->kind == TL_NODE_COMPARE && node->op == TL_OP_EQ && is_first != !!(reads[node->b] & side) &&
           tl_node_column(plan, is_first ? node->a : node->b);
}

/* For an OR of equalities SQLite looks up each, where the operators would try all pairs. */
static bool is_quick_only_in_sqlite(const tl_plan *plan, unsigned number) {
    enum { DEEPEST = 8 };
    const tl_relation *relation = &plan->relations[number];
    unsigned reads[TL_MAX_NODES];
    tl_plan_find_reads(plan, reads);
    bool is = false;
    for (size_t i = 0; !tl_join_bound_count(&relation->join) && i < relation->join.residual.count; i++) {
        unsigned node = relation->join.residual.nodes[i];
        is |= plan->nodes[node].kind == TL_NODE_OR &&
              (can_look_up_each(plan, reads, node, 1U << number, DEEPEST) ||
               (relation->role == TL_ROLE_INNER && can_look_up_each(plan, reads, node, ~(1U << number), DEEPEST)));
    }
    return is;
}

static bool is_better_in_sqlite(const tl_tree *tree) {
    bool gains = false;
    bool loses = false;
    for (size_t number = 0; number < tree->plan_count; number++) {
        const tl_plan *plan = tree->plans[number];
        for (unsigned relation = 0; relation < plan->relation_count; relation++) {
            gains |= is_quick_only_in_sqlite(plan, relation);
            loses |= is_slow_in_sqlite(plan, relation);
        }
    }
    return gains && !loses;
}

/* Rows are held until the last is found, so a join must not give a good part of all pairs. */
static bool narrows(const tl_tree *tree, const tl_relation *relation) {
    const tl_plan *input = relation->origin == TL_FROM_PLANS ? tree->plans[relation->input] : NULL;
    return relation->join.key_count || tl_join_bound_count(&relation->join) > 1 ||
           (input && input->kind == TL_PLAN_GROUPS && !input->key_count);
}

/* Rows from SQLite cost more than SQLite needs to look some up, or to search a table for those of each in turn. */
static bool needs_sqlite_input(const tl_tree *tree, unsigned number) {
    const tl_plan *plan = tree->plans[0];
    const tl_relation *relation = &plan->relations[number];
    const tl_inequality *bounds = relation->join.bounds;
    const tl_inequality *first = &bounds[bounds[TL_LOWER_BOUND].exists ? TL_LOWER_BOUND : TL_UPPER_BOUND];
    const tl_inequality *second = &bounds[TL_SECOND_BOUND];
    if (relation->role >= TL_ROLE_EXISTS) {
        return is_slow_in_sqlite(plan, number) ||
               (relation->role == TL_ROLE_AGGREGATE && relation->is_per_key && relation->origin == TL_FROM_PLANS);
    }
    bool can_search_outer = relation->role == TL_ROLE_INNER && second->exists && first->outer == second->outer &&
                            !first->is_implied && !second->is_implied && tl_node_is_sorted(plan, first->outer);
    return is_slow_in_sqlite(plan, number) && narrows(tree, relation) && !can_search_outer;
}

static bool are_rows_worth_it(const tl_compilation *all, bool spares_subqueries) {
    const tl_tree *tree = &all->tree;
    const tl_plan *top = tree->plans[0];
    for (size_t join = 1; join < top->join_count; join++) {
        if (!narrows(tree, &top->relations[top->joins[join]])) {
            return false;
        }
    }
    if (spares_subqueries && top->relations[top->relation_count - 1].role >= TL_ROLE_EXISTS) {
        return false;
    }
    bool helps = all->has_right_join || tl_tree_has_sqlite_input(tree);
    for (size_t number = 0; number < tree->plan_count; number++) {
        const tl_plan *plan = tree->plans[number];
        helps |= plan->window_count && !reads_only_groups(tree, plan);
        for (unsigned relation = 0; !number && relation < plan->relation_count; relation++) {
            helps |= is_slow_in_sqlite(plan, relation);
        }
    }
    return helps;
}

bool tl_is_worth_it(const tl_compilation *all, bool spares_subqueries) {
    const tl_tree *tree = &all->tree;
    const tl_plan *top = tree->plans[0];
    if (top->kind != TL_PLAN_ROWS && !tl_plan_width(top)) {
        return false;
    }
    if (tl_tree_is_simple(tree)) {
        return is_simple_one_worth_it(all);
    }
    if (!all->has_right_join && is_better_in_sqlite(tree)) {
        return false;
    }
    /* SQLite builds no index for the right side of a RIGHT or FULL JOIN, and cannot take the sides in another order. */
    bool helps = all->has_right_join || (!tl_tree_has_sqlite_input(tree) && !reads_only_groups(tree, top));
    for (unsigned relation = 0; tl_tree_has_sqlite_input(tree) && relation < top->relation_count; relation++) {
        helps |= needs_sqlite_input(tree, relation);
    }
    return helps && !all->is_correlated && (top->kind != TL_PLAN_ROWS || are_rows_worth_it(all, spares_subqueries));
}
