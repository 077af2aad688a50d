/*
 * A join on one inequality, such as `b.ts > a.ts`, has about half of all pairs. Most statements ask far less of it: the
 * least of them, their count, or whether there is any. Subqueries answer that without making the pairs, so the relation
 * becomes one subquery for each thing that is asked. That is tried on a copy of the plan, and kept if each is cheap.
 */
#include "query/join_order.h"

static int add_node(tl_plan *plan, tl_node_kind kind, int a, int b) {
    return a == TL_NO_NODE || b == TL_NO_NODE
               ? TL_NO_NODE
               : tl_plan_add_node(plan, (tl_node){kind, .a = (uint8_t)a, .b = (uint8_t)b});
}

static bool is_extreme(tl_aggregate_kind kind) {
    return kind == TL_LEAST || kind == TL_GREATEST;
}

/* ---- Extremes of sums ---- */

/* The part of a sum or difference that reads the relation, if only one does; or else TL_NO_NODE. */
static int inner_term(const tl_plan *plan, const unsigned *reads, unsigned own, unsigned number) {
    const tl_node *node = &plan->nodes[number];
    bool is_sum = (node->kind == TL_NODE_ADD || node->kind == TL_NODE_SUBTRACT) && reads[number] != own;
    return !is_sum || (reads[node->a] & own) == (reads[node->b] & own) ? TL_NO_NODE
           : reads[node->a] & own                                      ? node->a
                                                                       : node->b;
}

static int add_subquery_node(tl_plan *plan, unsigned relation) {
    tl_plan_subquery(plan, relation);
    return tl_plan_add_node(plan, (tl_node){TL_NODE_SUBQUERY, .relation = (uint8_t)relation});
}

static int move_terms_out(tl_plan *plan, const unsigned *reads, unsigned relation) {
    tl_aggregate *call = &plan->relations[relation].call;
    tl_node sum = plan->nodes[call->first];
    int inner = inner_term(plan, reads, 1U << relation, call->first);
    if (inner == TL_NO_NODE) {
        return add_subquery_node(plan, relation);
    }
    call->first = (uint8_t)inner;
    plan->relations[relation].is_reworded = true;
    if (sum.kind == TL_NODE_SUBTRACT && inner == sum.b) {
        call->kind = call->kind == TL_LEAST ? TL_GREATEST : TL_LEAST;
    }
    int value = move_terms_out(plan, reads, relation);
    return add_node(plan, sum.kind, inner == sum.a ? value : sum.a, inner == sum.a ? sum.b : value);
}

int tl_plan_add_subquery(tl_plan *plan, unsigned relation) {
    const tl_relation *self = &plan->relations[relation];
    unsigned reads[TL_MAX_NODES];
    tl_plan_find_reads(plan, reads);
    unsigned core = self->call.first;
    for (int inner; (inner = inner_term(plan, reads, 1U << relation, core)) != TL_NO_NODE;) {
        core = (unsigned)inner;
    }
    bool may_move = self->role == TL_ROLE_AGGREGATE && is_extreme(self->call.kind) && reads[core] == 1U << relation &&
                    tl_node_is_surely_integer(plan, core);
    return may_move ? move_terms_out(plan, reads, relation) : add_subquery_node(plan, relation);
}

/* ---- Turning a relation into subqueries ---- */

typedef struct converter {
    tl_plan plan;
    unsigned relation;
    tl_conditions on;
    bool is_taken; /* by a subquery; the later ones get copies */
    unsigned reads[TL_MAX_NODES];
} converter;

static bool reads_relation(const converter *self, unsigned node) {
    return self->reads[node] >> self->relation & 1;
}

/* The relations of subqueries come after those of FROM. */
static void move_to_end_of_from(converter *self) {
    tl_plan *plan = &self->plan;
    tl_relation moved = plan->relations[self->relation];
    unsigned last = self->relation;
    for (; last + 1 < plan->relation_count && plan->relations[last + 1].role < TL_ROLE_EXISTS; last++) {
        plan->relations[last] = plan->relations[last + 1];
    }
    plan->relations[last] = moved;
    for (tl_node *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
        if ((node->kind == TL_NODE_COLUMN || node->kind == TL_NODE_INPUT) && node->relation >= self->relation &&
            node->relation <= last) {
            node->relation = (uint8_t)(node->relation == self->relation ? last : node->relation - 1U);
        }
    }
    self->relation = last;
}

/* False if another relation needs this one's rows. */
static bool begin(converter *self, const tl_plan *plan, unsigned relation) {
    *self = (converter){*plan, relation};
    tl_plan_find_reads(plan, self->reads);
    bool is_free = plan->relations[relation].origin == TL_FROM_TABLE;
    for (tl_relation *it = self->plan.relations; it < self->plan.relations + plan->relation_count; it++) {
        is_free &= !(it->is_by_id && reads_relation(self, it->key));
        for (size_t i = 0; it != &self->plan.relations[relation] && i < it->on.count; i++) {
            is_free &= !reads_relation(self, it->on.nodes[i]);
        }
        it->is_by_id = false;
    }
    self->plan.join_count = 0;
    self->on = plan->relations[relation].on;
    move_to_end_of_from(self);
    tl_plan_find_reads(&self->plan, self->reads);
    for (unsigned node = 0; node < plan->node_count; node++) {
        is_free &= !(plan->nodes[node].kind == TL_NODE_SUBQUERY && reads_relation(self, node));
    }
    for (size_t key = 0; key < plan->key_count; key++) {
        is_free &= !reads_relation(self, plan->keys[key]);
    }
    return is_free;
}

/* The same expression of another relation. `copies` has 1 + the copy of each node so far. */
static int copy_node(converter *self, unsigned number, unsigned relation, uint8_t *copies) {
    if (!reads_relation(self, number) || copies[number]) {
        return copies[number] ? copies[number] - 1 : (int)number;
    }
    tl_node node = self->plan.nodes[number];
    uint8_t *parts[] = {&node.a, &node.b, &node.c};
    for (unsigned part = 0; part < tl_node_part_count(&node); part++) {
        int copy = copy_node(self, *parts[part], relation, copies);
        if (copy == TL_NO_NODE) {
            return copy;
        }
        *parts[part] = (uint8_t)copy;
    }
    node.relation = node.kind == TL_NODE_COLUMN ? (uint8_t)relation : node.relation;
    int copy = tl_plan_add_node(&self->plan, node);
    copies[number] = (uint8_t)(copy + 1);
    return copy;
}

static bool is_cheap(const tl_relation *it) {
    bool counts_entries =
        it->call.kind == TL_COUNT_ROWS && !it->join.residual.count && !it->join.bounds[TL_SECOND_BOUND].exists;
    return it->finds_best_first || it->is_running || counts_entries;
}

/* Gives its value, or TL_NO_NODE. */
static int add_subquery(converter *self, tl_role role, tl_aggregate call) {
    tl_plan *plan = &self->plan;
    unsigned number = self->is_taken ? plan->relation_count : self->relation;
    if (number == TL_MAX_RELATIONS) {
        return TL_NO_NODE;
    }
    plan->relation_count += self->is_taken;
    self->is_taken = true;
    tl_relation *added = &plan->relations[number];
    *added =
        (tl_relation){.table = plan->relations[self->relation].table, .role = role, .call = call, .is_reworded = true};
    uint8_t copies[TL_MAX_NODES] = {0};
    int first = copy_node(self, call.first, number, copies);
    bool fits = first != TL_NO_NODE;
    added->call.first = (uint8_t)first;
    for (size_t i = 0; i < self->on.count; i++) {
        fits &= tl_conditions_add(&added->on, copy_node(self, self->on.nodes[i], number, copies));
    }
    int value = fits ? tl_plan_add_subquery(plan, number) : TL_NO_NODE;
    return value != TL_NO_NODE && is_cheap(added) ? value : TL_NO_NODE;
}

static int add_exists(converter *self) {
    int null = tl_plan_add_node(&self->plan, (tl_node){TL_NODE_NULL});
    return null == TL_NO_NODE
               ? null
               : add_subquery(self, TL_ROLE_EXISTS, (tl_aggregate){.first = (uint8_t)null, .second = (uint8_t)null});
}

/* Gives the filters that read the relation. */
static tl_conditions take_filters(converter *self) {
    tl_conditions kinds[2] = {{0}, {0}};
    for (size_t i = 0; i < self->plan.filters.count; i++) {
        uint8_t filter = self->plan.filters.nodes[i];
        tl_conditions_add(&kinds[reads_relation(self, filter)], filter);
    }
    self->plan.filters = kinds[0];
    return kinds[1];
}

/* ---- Rows without a partner ---- */

/* As `b.id IS NULL`, or the same of a column that ON compares. */
static bool asks_for_no_partner(const converter *self, const tl_node *filter) {
    const tl_plan *plan = &self->plan;
    if (filter->kind != TL_NODE_TEST || filter->op != TL_OP_IS_NULL || !tl_node_column(plan, filter->a)) {
        return false;
    }
    bool is_never_null = tl_node_is_id(plan, filter->a, self->relation);
    for (size_t i = 0; i < self->on.count; i++) {
        const tl_node *it = &plan->nodes[self->on.nodes[i]];
        is_never_null |= it->kind == TL_NODE_COMPARE && it->op < TL_OP_IS && (it->a == filter->a || it->b == filter->a);
    }
    return is_never_null;
}

static bool convert_to_not_exists(converter *self) {
    tl_plan *plan = &self->plan;
    for (size_t i = 0; i < plan->aggregate_count; i++) {
        if (reads_relation(self, plan->aggregates[i].first) || reads_relation(self, plan->aggregates[i].second)) {
            return false;
        }
    }
    return tl_conditions_add(&plan->filters, add_node(plan, TL_NODE_NOT, add_exists(self), 0));
}

/* ---- Aggregates ---- */

/* Whether it is NULL where the relation's columns are. */
static bool passes_null_on(const converter *self, unsigned number) {
    const tl_node *node = &self->plan.nodes[number];
    int inner = inner_term(&self->plan, self->reads, 1U << self->relation, number);
    return reads_relation(self, number) &&
           (inner != TL_NO_NODE ? passes_null_on(self, (unsigned)inner)
                                : node->kind == TL_NODE_COLUMN || tl_node_is_surely_integer(&self->plan, number));
}

/* Each outer row's pairs are aggregated first, and then those results. */
static bool convert_aggregate(converter *self, bool is_left, tl_aggregate *it) {
    tl_plan *plan = &self->plan;
    if (!reads_relation(self, it->first) && it->kind != TL_COUNT_ROWS) {
        return is_extreme(it->kind) || it->kind == TL_COUNT_DISTINCT; /* how often a value comes is all the same */
    }
    bool counts = it->kind <= TL_COUNT_VALUES;
    bool is_exact = counts || (is_extreme(it->kind) && !plan->nodes[it->first].may_be_text) ||
                    (it->kind == TL_SUM && tl_node_is_surely_integer(plan, it->first));
    /* The row that a LEFT JOIN gives for no partner must add nothing. */
    if (!is_exact || (is_left && it->kind != TL_COUNT_ROWS && !passes_null_on(self, it->first))) {
        return false;
    }
    int value = add_subquery(self, TL_ROLE_AGGREGATE, *it);
    if (is_left && it->kind == TL_COUNT_ROWS) {
        value =
            add_node(plan, TL_NODE_GREATEST, value, tl_plan_add_node(plan, (tl_node){TL_NODE_INTEGER, .number = 1}));
    }
    *it = (tl_aggregate){counts ? TL_SUM : it->kind, (uint8_t)value, it->second, .is_count = counts};
    return value != TL_NO_NODE;
}

static bool convert(converter *self) {
    tl_plan *plan = &self->plan;
    bool is_left = plan->relations[self->relation].role == TL_ROLE_LEFT;
    tl_conditions filters = take_filters(self);
    if (is_left && filters.count) {
        return filters.count == 1 && asks_for_no_partner(self, &plan->nodes[filters.nodes[0]]) &&
               convert_to_not_exists(self);
    }
    self->on = is_left ? self->on : filters;
    bool is_converted = plan->kind != TL_PLAN_ROWS && (is_left || tl_conditions_add(&plan->filters, add_exists(self)));
    for (size_t i = 0; is_converted && i < plan->aggregate_count; i++) {
        is_converted = convert_aggregate(self, is_left, &plan->aggregates[i]);
    }
    return is_converted && self->is_taken;
}

/* Whether the relation is grouped by nothing but the join's keys. Its join then has no more pairs than outer rows. */
static bool has_one_row_per_key(const tl_tree *tree, const tl_plan *plan, const tl_relation *relation) {
    const tl_plan *input = relation->origin == TL_FROM_PLANS ? tree->plans[relation->input] : NULL;
    if (!input || input->next_arm || input->kind >= TL_PLAN_ROWS) {
        return false;
    }
    bool is_joined[TL_MAX_OUTPUTS] = {false};
    for (size_t i = 0; i < relation->join.key_count; i++) {
        const tl_node *inner = &plan->nodes[relation->join.keys[i].inner];
        if (inner->kind == TL_NODE_INPUT && inner->number < input->key_count) {
            is_joined[inner->number] = true;
        }
    }
    return !memchr(is_joined, false, input->key_count);
}

void tl_plan_joins_as_subqueries(const tl_cache *cache, const tl_tree *tree, tl_plan *plan) {
    if (plan->join_count < 2 || tl_plan_has_full_join(plan) || plan->is_recursive) {
        return;
    }
    const tl_relation *last = &plan->relations[plan->joins[plan->join_count - 1]];
    unsigned candidates[] = {plan->joins[plan->join_count - 1], plan->joins[0]};
    if (tl_join_bound_count(&last->join) != 1 || has_one_row_per_key(tree, plan, last)) {
        return;
    }
    size_t count = plan->join_count == 2 && last->role == TL_ROLE_INNER ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        converter self;
        if (begin(&self, plan, candidates[i]) && convert(&self) && self.plan.relations[0].role == TL_ROLE_INNER &&
            tl_plan_order_joins(cache, tree, &self.plan)) {
            *plan = self.plan;
            return;
        }
    }
}
