/* Finds what an index can do for a join: the equal keys, and the inequalities that its conditions are or imply. */
#include "query/join_order.h"

enum { MOST_INEQUALITIES = 16 };

typedef struct inequalities {
    size_t count;
    tl_inequality items[MOST_INEQUALITIES];
} inequalities;

typedef struct finder {
    tl_plan *plan;
    unsigned own; /* the relation's bit */
    unsigned reads[TL_MAX_NODES];
    unsigned steps; /* nodes are shared, so a walk over them could take long */
} finder;

enum { MOST_STEPS = 1000 };

static bool is_inner(const finder *self, unsigned node) {
    return self->reads[node] == self->own;
}

static bool is_outer(const finder *self, unsigned node) {
    return !(self->reads[node] & self->own);
}

static bool is_of_both(const finder *self, unsigned node) {
    return !is_inner(self, node) && !is_outer(self, node);
}

/* ---- Inequalities ---- */

static int add_binary(finder *self, tl_node_kind kind, int a, int b) {
    int node = a == TL_NO_NODE ? a : tl_plan_add_node(self->plan, (tl_node){kind, .a = (uint8_t)a, .b = (uint8_t)b});
    if (node != TL_NO_NODE) {
        self->reads[node] = self->reads[a] | self->reads[b];
    }
    return node;
}

static void note_less(finder *self, uint8_t low, uint8_t high, tl_inequality it, inequalities *found);

/* a - b <= c is a <= b + c, and c <= a - b is b + c <= a. An offset of 0 says that this holds only for integers. */
static void note_with_sum(finder *self, tl_node difference, uint8_t c, bool is_below, tl_inequality it,
                          inequalities *found) {
    int zero = difference.kind == TL_NODE_SUBTRACT && is_inner(self, difference.b)
                   ? tl_plan_add_node(self->plan, (tl_node){TL_NODE_INTEGER})
                   : TL_NO_NODE;
    int sum = zero == TL_NO_NODE ? zero : add_binary(self, TL_NODE_ADD, difference.b, c);
    if (sum != TL_NO_NODE) {
        self->reads[zero] = 0;
        it.sign = 1;
        it.offset = (uint8_t)zero;
        note_less(self, is_below ? difference.a : (uint8_t)sum, is_below ? (uint8_t)sum : difference.a, it, found);
    }
}

/* Notes what `low <= high + it.sign * it.offset` says about the inner relation. */
static void note_less(finder *self, uint8_t low, uint8_t high, tl_inequality it, inequalities *found) {
    const tl_node *nodes = self->plan->nodes;
    if (++self->steps > MOST_STEPS || tl_node_is_text(self->plan, low) || tl_node_is_text(self->plan, high)) {
        return;
    }
    if ((is_inner(self, low) && is_outer(self, high)) || (is_inner(self, high) && is_outer(self, low))) {
        it.is_lower = is_inner(self, high);
        it.inner = it.is_lower ? high : low;
        it.outer = it.is_lower ? low : high;
        it.sign = (int8_t)(it.is_lower ? -it.sign : it.sign);
        if (self->reads[it.outer] && found->count < MOST_INEQUALITIES) {
            found->items[found->count++] = it;
        }
        return;
    }
    it.is_implied = true;
    if (nodes[low].kind == TL_NODE_GREATEST && is_of_both(self, low)) {
        note_less(self, nodes[low].a, high, it, found);
        note_less(self, nodes[low].b, high, it, found);
    } else if (nodes[high].kind == TL_NODE_LEAST && is_of_both(self, high)) {
        note_less(self, low, nodes[high].a, it, found);
        note_less(self, low, nodes[high].b, it, found);
    } else if (!it.sign && (is_outer(self, low) || is_outer(self, high))) {
        /* a - b <= c, abs(a - b) <= c, or c <= a - b */
        bool is_below = is_outer(self, high);
        bool is_distance = is_below && nodes[low].kind == TL_NODE_ABS;
        const tl_node *difference = &nodes[is_distance ? nodes[low].a : is_below ? low : high];
        it.sign = is_below ? 1 : -1;
        it.offset = is_below ? high : low;
        if (difference->kind == TL_NODE_SUBTRACT && is_below) {
            note_less(self, difference->a, difference->b, it, found);
        }
        if (difference->kind == TL_NODE_SUBTRACT && (is_distance || !is_below)) {
            note_less(self, difference->b, difference->a, it, found);
        }
    } else if (!it.sign && is_inner(self, low) != is_inner(self, high)) {
        bool is_below = is_inner(self, high);
        note_with_sum(self, nodes[is_below ? low : high], is_below ? high : low, is_below, it, found);
    }
}

/* The greater or the lesser of those of the two that are not NULL. */
static int add_extreme(finder *self, bool is_greatest, uint8_t a, uint8_t b) {
    if (a == b) {
        return a;
    }
    int both = add_binary(self, is_greatest ? TL_NODE_GREATEST : TL_NODE_LEAST, a, b);
    return add_binary(self, TL_NODE_COALESCE, add_binary(self, TL_NODE_COALESCE, both, a), b);
}

static const tl_inequality *first_plain(const inequalities *all, bool is_lower) {
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].is_lower == is_lower && !all->items[i].sign) {
            return &all->items[i];
        }
    }
    return NULL;
}

/* From i <= o OR j <= p follows min(i, j) <= max(o, p). That finds the overlaps in `a starts in b OR b starts in a`. */
static void note_either(finder *self, const inequalities arms[2], inequalities *found) {
    for (int is_lower = 0; is_lower < 2 && found->count < MOST_INEQUALITIES; is_lower++) {
        const tl_inequality *a = first_plain(&arms[0], is_lower);
        const tl_inequality *b = first_plain(&arms[1], is_lower);
        int inner = a && b ? add_extreme(self, is_lower, a->inner, b->inner) : TL_NO_NODE;
        int outer = a && b ? add_extreme(self, !is_lower, a->outer, b->outer) : TL_NO_NODE;
        if (inner != TL_NO_NODE && outer != TL_NO_NODE) {
            found->items[found->count++] =
                (tl_inequality){true, is_lower, false, true, 0, (uint8_t)inner, (uint8_t)outer, 0, a->condition};
        }
    }
}

/* From c OR x >= y follows iif(c, greatest, x) >= coalesce(y, greatest), where c reads only the side of x. That finds
 * the bound in `dur IS NULL OR ts + dur > t`. */
static void note_unless(finder *self, uint8_t exception, tl_inequality it, inequalities *found) {
    tl_plan *plan = self->plan;
    if (it.sign || is_of_both(self, exception) || !tl_node_is_surely_integer(plan, it.inner) ||
        !tl_node_is_surely_integer(plan, it.outer) || found->count == MOST_INEQUALITIES) {
        return;
    }
    bool is_own = is_inner(self, exception);
    uint8_t *excepted = is_own ? &it.inner : &it.outer;
    uint8_t *other = is_own ? &it.outer : &it.inner;
    int end =
        tl_plan_add_node(plan, (tl_node){TL_NODE_INTEGER, .number = it.is_lower == is_own ? INT64_MAX : -INT64_MAX});
    int chosen = end == TL_NO_NODE
                     ? end
                     : tl_plan_add_node(plan, (tl_node){TL_NODE_IF, .a = exception, (uint8_t)end, *excepted});
    if (chosen == TL_NO_NODE) {
        return;
    }
    self->reads[end] = 0;
    self->reads[chosen] = self->reads[exception] | self->reads[*excepted];
    int known = add_binary(self, TL_NODE_COALESCE, *other, end);
    if (known != TL_NO_NODE) {
        *excepted = (uint8_t)chosen;
        *other = (uint8_t)known;
        it.is_strict = false;
        found->items[found->count++] = it;
    }
}

/* From i < o OR (i = o AND c) follows i <= o. That finds the bound where c breaks ties. */
static void note_or_equal(const finder *self, uint8_t other_arm, tl_inequality it, inequalities *found) {
    if (!it.sign && found->count < MOST_INEQUALITIES && tl_node_equates(self->plan, other_arm, it.inner, it.outer)) {
        it.is_strict = false;
        found->items[found->count++] = it;
    }
}

static void note_condition(finder *self, uint8_t number, tl_inequality it, inequalities *found) {
    tl_node node = self->plan->nodes[number];
    bool is_order = tl_op_is_order(node.op);
    bool is_less = node.op == TL_OP_LT || node.op == TL_OP_LE;
    it.is_strict = node.op == TL_OP_LT || node.op == TL_OP_GT;
    if (++self->steps > MOST_STEPS) {
        return;
    }
    if (node.kind == TL_NODE_COMPARE && is_order) {
        note_less(self, is_less ? node.a : node.b, is_less ? node.b : node.a, it, found);
    } else if (node.kind == TL_NODE_TEST && is_order && is_of_both(self, node.a)) {
        int operand = tl_plan_add_node(self->plan, (tl_node){TL_NODE_OPERAND, .number = node.number});
        if (operand != TL_NO_NODE) {
            self->reads[operand] = 0;
            note_less(self, is_less ? node.a : (uint8_t)operand, is_less ? (uint8_t)operand : node.a, it, found);
        }
    } else if (node.kind == TL_NODE_AND || node.kind == TL_NODE_OR) {
        inequalities arms[2] = {{0}, {0}};
        it.is_implied = true;
        note_condition(self, node.a, it, node.kind == TL_NODE_OR ? &arms[0] : found);
        note_condition(self, node.b, it, node.kind == TL_NODE_OR ? &arms[1] : found);
        size_t known = found->count;
        for (size_t arm = 0; arm < 2; arm++) {
            for (size_t i = 0; i < arms[arm].count; i++) {
                note_or_equal(self, arm ? node.a : node.b, arms[arm].items[i], found);
            }
        }
        if (found->count == known) {
            note_either(self, arms, found);
        }
        for (size_t i = 0; i < arms[0].count + arms[1].count; i++) {
            bool is_first = i < arms[0].count;
            note_unless(self, is_first ? node.b : node.a,
                        is_first ? arms[0].items[i] : arms[1].items[i - arms[0].count], found);
        }
    }
}

/* ---- Choosing among them ---- */

/* A bit for a lower bound on the node, and one for an upper. */
static unsigned sides_of(const inequalities *all, uint8_t node) {
    unsigned sides = 0;
    for (size_t i = 0; i < all->count; i++) {
        sides |= (unsigned)(all->items[i].inner == node) << all->items[i].is_lower;
    }
    return sides;
}

static bool is_on_time(const finder *self, const tl_inequality *it) {
    return self->plan->nodes[it->inner].is_time || self->plan->nodes[it->outer].is_time;
}

/* Bounds on both sides narrow the most, and then one on time. A column that ascends needs no sorting. */
static int score_as_sorted(const finder *self, const inequalities *all, uint8_t node) {
    bool has_time = false;
    for (size_t i = 0; i < all->count; i++) {
        has_time |= all->items[i].inner == node && is_on_time(self, &all->items[i]);
    }
    return 4 * (sides_of(all, node) == 3) + 2 * has_time +
           tl_node_ascends(self->plan, node, (unsigned)__builtin_ctz(self->own));
}

/* Beside a bound on the start of an interval, the one that narrows is the opposite one on its end. */
static int score_as_second(const finder *self, const inequalities *all, uint8_t sorted, const tl_inequality *it) {
    return !it->exists ? -1 : 2 * is_on_time(self, it) + !(sides_of(all, sorted) >> it->is_lower & 1);
}

/* The one term in whose order a subquery wants its first row; none if it has more, or wants all rows. The id may follow
 * it in the direction in which the index keeps ties anyway. */
static tl_terms wanted_order(const finder *self, const tl_relation *relation) {
    tl_aggregate_kind kind = relation->call.kind;
    if (relation->role == TL_ROLE_AGGREGATE && (kind == TL_LEAST || kind == TL_GREATEST)) {
        return (tl_terms){1, {relation->call.first}, {kind == TL_GREATEST}};
    }
    const tl_terms *order = &relation->order;
    unsigned own = (unsigned)__builtin_ctz(self->own);
    bool ties_by_id = order->count == 2 && tl_node_is_id(self->plan, order->of[1], own) &&
                      order->descends[1] == (order->descends[0] && tl_node_ascends(self->plan, order->of[0], own));
    return order->count == 1 || ties_by_id ? (tl_terms){1, {order->of[0]}, {order->descends[0]}} : (tl_terms){0};
}

static void choose_bounds(const finder *self, tl_relation *relation, const inequalities *all) {
    tl_join *join = &relation->join;
    tl_terms wanted = wanted_order(self, relation);
    bool is_wanted = wanted.count && is_inner(self, wanted.of[0]) && (all->count < 2 || sides_of(all, wanted.of[0]));
    join->is_sorted = is_wanted || all->count;
    join->sorted = is_wanted ? wanted.of[0] : all->items[0].inner;
    for (size_t i = 0; !is_wanted && i < all->count; i++) {
        uint8_t node = all->items[i].inner;
        join->sorted =
            score_as_sorted(self, all, node) > score_as_sorted(self, all, join->sorted) ? node : join->sorted;
    }
    for (size_t i = 0; i < all->count; i++) {
        const tl_inequality *it = &all->items[i];
        tl_inequality *slot = &join->bounds[it->inner != join->sorted ? TL_SECOND_BOUND
                                            : it->is_lower            ? TL_LOWER_BOUND
                                                                      : TL_UPPER_BOUND];
        bool is_better = it->inner == join->sorted ? !slot->exists
                                                   : score_as_second(self, all, join->sorted, it) >
                                                         score_as_second(self, all, join->sorted, slot);
        *slot = is_better ? *it : *slot;
    }
    /* The search for the second value is shortest when it walks away from the only bound. */
    join->descends =
        is_wanted ? wanted.descends[0] : join->bounds[TL_SECOND_BOUND].exists && !join->bounds[TL_LOWER_BOUND].exists;
    relation->finds_best_first = is_wanted || relation->role == TL_ROLE_EXISTS ||
                                 (relation->role == TL_ROLE_FIRST && !relation->order.count && !join->is_sorted);
}

static bool take_key(const finder *self, tl_join *join, const tl_node *node) {
    bool is_equality = node->kind == TL_NODE_COMPARE && (node->op == TL_OP_EQ || node->op == TL_OP_IS);
    uint8_t inner = is_inner(self, node->a) ? node->a : node->b;
    uint8_t outer = is_inner(self, node->a) ? node->b : node->a;
    if (!is_equality || !is_inner(self, inner) || !is_outer(self, outer) || join->key_count == TL_MAX_JOIN_KEYS) {
        return false;
    }
    join->keys[join->key_count++] = (struct tl_join_key){inner, outer, node->op == TL_OP_IS};
    return true;
}

static bool is_a_bound(const tl_join *join, uint8_t condition) {
    bool found = false;
    for (size_t i = 0; i < TL_BOUNDS; i++) {
        found |= join->bounds[i].exists && !join->bounds[i].is_implied && join->bounds[i].condition == condition;
    }
    return found;
}

/* Subqueries cost the most, so they come last. */
static tl_conditions cheapest_first(const tl_plan *plan, const tl_conditions *conditions) {
    bool is_dear[TL_MAX_NODES];
    for (size_t number = 0; number < plan->node_count; number++) {
        const tl_node *node = &plan->nodes[number];
        is_dear[number] = node->kind == TL_NODE_SUBQUERY;
        for (unsigned part = 0; part < tl_node_part_count(node); part++) {
            is_dear[number] |= is_dear[tl_node_part(node, part)];
        }
    }
    tl_conditions ordered = {0};
    for (int dear = 0; dear < 2; dear++) {
        for (size_t i = 0; i < conditions->count; i++) {
            tl_conditions_add(&ordered, is_dear[conditions->nodes[i]] == dear ? conditions->nodes[i] : TL_NO_NODE);
        }
    }
    return ordered;
}

void tl_plan_join(tl_plan *plan, unsigned relation, const tl_conditions *conditions) {
    finder self = {plan, 1U << relation};
    tl_plan_find_reads(plan, self.reads);
    tl_join *join = &plan->relations[relation].join;
    *join = (tl_join){0};
    tl_conditions ordered = cheapest_first(plan, conditions);
    tl_conditions others = {0};
    inequalities found = {0};
    for (size_t i = 0; i < ordered.count; i++) {
        uint8_t node = ordered.nodes[i];
        if (!(self.reads[node] & ~self.own)) {
            tl_conditions_add(&join->local, node);
        } else if (!take_key(&self, join, &plan->nodes[node])) {
            tl_conditions_add(&others, node);
            note_condition(&self, node, (tl_inequality){true, .condition = node}, &found);
        }
    }
    choose_bounds(&self, &plan->relations[relation], &found);
    for (size_t i = 0; i < others.count; i++) {
        tl_conditions_add(&join->residual, is_a_bound(join, others.nodes[i]) ? TL_NO_NODE : others.nodes[i]);
    }
}

/* Leaves the list empty if they hardly repeat, or are too many. */
static void find_outer_cells(const tl_plan *plan, unsigned relation, tl_terms *cells) {
    const tl_relation *self = &plan->relations[relation];
    bool is_read[TL_MAX_NODES] = {0};
    is_read[self->call.first] = is_read[self->call.second] = true;
    for (size_t i = 0; i < self->on.count; i++) {
        is_read[self->on.nodes[i]] = true;
    }
    for (size_t i = 0; i < self->order.count; i++) {
        is_read[self->order.of[i]] = true;
    }
    *cells = (tl_terms){0};
    for (int number = plan->node_count; number--;) {
        const tl_node *node = &plan->nodes[number];
        for (unsigned part = 0; is_read[number] && part < tl_node_part_count(node); part++) {
            is_read[tl_node_part(node, part)] = true;
        }
        bool is_outer_cell =
            (node->kind == TL_NODE_COLUMN || node->kind == TL_NODE_INPUT) && node->relation != relation;
        if (!is_read[number] || !(is_outer_cell || node->kind == TL_NODE_SUBQUERY)) {
            continue;
        }
        if (!is_outer_cell || node->is_time || tl_node_is_id(plan, number, node->relation) ||
            cells->count == TL_MAX_ORDER_TERMS) {
            cells->count = 0;
            return;
        }
        cells->of[cells->count++] = (uint8_t)number;
    }
}

void tl_plan_subquery(tl_plan *plan, unsigned relation) {
    tl_relation *self = &plan->relations[relation];
    tl_plan_join(plan, relation, &self->on);
    unsigned reads[TL_MAX_NODES];
    tl_plan_find_reads(plan, reads);
    unsigned all = reads[self->call.first] | reads[self->call.second];
    for (size_t term = 0; term < self->order.count; term++) {
        all |= reads[self->order.of[term]];
    }
    bool needs_only_index = !(all & ~(1U << relation)) && !self->join.residual.count && !self->finds_best_first;
    self->is_per_key = needs_only_index && !tl_join_bound_count(&self->join);
    self->is_running = needs_only_index && tl_join_bound_count(&self->join) == 1 && self->role == TL_ROLE_AGGREGATE &&
                       self->call.kind != TL_COUNT_ROWS && self->call.kind != TL_COUNT_DISTINCT;
    if (!self->is_per_key && !tl_join_bound_count(&self->join)) {
        find_outer_cells(plan, relation, &self->outer_cells);
    }
    self->join.descends |= self->is_running && self->join.bounds[TL_LOWER_BOUND].exists;
}
