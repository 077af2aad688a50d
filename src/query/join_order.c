/*
 * First, every relation that can be reached by its id is joined so, which needs no index. Of the others, the one that
 * seems largest is scanned, since scans are spread over the threads and take no memory. The rest follow one by one: the
 * best connected first, and among those the smallest. Each condition is tested as soon as its relations are there.
 * A FULL JOIN leaves no choice: its two sides come first, and no filter comes before it.
 */
#include "query/join_order.h"

static const double share_per_filter = 0.3;
static const double share_of_groups = 0.1;

typedef struct planner {
    tl_plan *plan;
    unsigned of_from; /* a bit per relation that is no subquery's */
    double rows[TL_MAX_RELATIONS];
    tl_conditions pending;
    unsigned reads[TL_MAX_NODES];
} planner;

void tl_plan_find_reads(const tl_plan *plan, unsigned reads[TL_MAX_NODES]) {
    memset(reads, 0, plan->node_count * sizeof *reads);
    /* A key may come after the columns that it leads to, so each round follows one more join by id. */
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (unsigned number = 0; number < plan->node_count; number++) {
            const tl_node *node = &plan->nodes[number];
            const tl_relation *relation = &plan->relations[node->relation];
            bool is_cell = node->kind == TL_NODE_COLUMN || node->kind == TL_NODE_INPUT;
            unsigned own = !is_cell ? 0 : relation->is_by_id ? reads[relation->key] : 1U << node->relation;
            uint8_t inputs[TL_MOST_INPUTS];
            for (size_t i = tl_node_inputs(plan, number, inputs); i--;) {
                own |= reads[inputs[i]];
            }
            own &= node->kind == TL_NODE_SUBQUERY ? ~(1U << node->relation) : ~0U;
            has_changed |= own != reads[number];
            reads[number] = own;
        }
    }
}

static double rows_of(const tl_cache *cache, const tl_tree *tree, const tl_relation *relation) {
    if (relation->origin != TL_FROM_PLANS) {
        return relation->origin == TL_FROM_TABLE ? cache->tables[relation->table].rows : 0;
    }
    double rows = 0;
    for (unsigned arm = relation->input; arm; arm = tree->plans[arm]->next_arm) {
        const tl_plan *plan = tree->plans[arm];
        rows += plan->kind >= TL_PLAN_ROWS ? plan->rows : plan->key_count ? plan->rows * share_of_groups : 1;
    }
    return rows;
}

/* ---- Joins by id ---- */

/* The relations that one leads to, and per relation the condition that does so. */
typedef struct reach {
    unsigned relations;
    uint8_t conditions[TL_MAX_RELATIONS];
    uint8_t ids[TL_MAX_RELATIONS];
} reach;

/* Whether the condition is `id = key`, for an id of the relation and a key of those that are reached. */
static bool take_id_join(const planner *self, reach *found, unsigned relation, uint8_t condition) {
    const tl_plan *plan = self->plan;
    const tl_node *node = &plan->nodes[condition];
    for (int side = 0; side < 2 && node->kind == TL_NODE_COMPARE && node->op == TL_OP_EQ; side++) {
        uint8_t id = side ? node->b : node->a;
        uint8_t key = side ? node->a : node->b;
        if (tl_node_is_id(plan, id, relation) && !tl_node_is_text(plan, key) &&
            !(self->reads[key] & ~found->relations)) {
            found->relations |= 1U << relation;
            found->conditions[relation] = condition;
            found->ids[relation] = id;
            return true;
        }
    }
    return false;
}

static reach reach_from(const planner *self, unsigned known, unsigned start) {
    const tl_plan *plan = self->plan;
    reach found = {known | 1U << start};
    for (unsigned before = 0; before != found.relations;) {
        before = found.relations;
        for (unsigned left = self->of_from & ~before; left; left &= left - 1) {
            unsigned number = (unsigned)__builtin_ctz(left);
            const tl_relation *relation = &plan->relations[number];
            const tl_conditions *all = relation->role == TL_ROLE_LEFT ? &relation->on : &plan->filters;
            size_t count = relation->role == TL_ROLE_LEFT && all->count > 1 ? 0 : all->count;
            for (size_t i = 0; i < count && !take_id_join(self, &found, number, all->nodes[i]); i++) {
            }
        }
    }
    return found;
}

/* An inner join drops the rows that find no partner, and that is all that is left of its condition. */
static bool join_by_id(planner *self, unsigned number, const reach *found) {
    tl_relation *relation = &self->plan->relations[number];
    const tl_node *condition = &self->plan->nodes[found->conditions[number]];
    relation->is_by_id = true;
    relation->id = found->ids[number];
    relation->key = condition->a == relation->id ? condition->b : condition->a;
    for (size_t i = 0; relation->role == TL_ROLE_INNER && i < self->pending.count; i++) {
        if (self->pending.nodes[i] == found->conditions[number]) {
            int node = tl_plan_add_node(self->plan, (tl_node){TL_NODE_TEST, TL_OP_NOT_NULL, relation->id});
            memmove(self->pending.nodes + i, self->pending.nodes + i + 1, --self->pending.count - i);
            return tl_conditions_add(&self->pending, node);
        }
    }
    return true;
}

static bool join_all_by_id(planner *self, const reach *found, unsigned known) {
    bool fits = true;
    for (unsigned added = found->relations & ~known; fits && added; added &= added - 1) {
        fits = join_by_id(self, (unsigned)__builtin_ctz(added), found);
    }
    return fits;
}

/* Again and again takes the relation that reaches the most others, and among those the smallest. Those on the right of
 * a LEFT JOIN are taken last, and so is none that could be reached. */
static bool find_id_joins(planner *self) {
    const tl_plan *plan = self->plan;
    unsigned known = 0;
    if (tl_plan_has_full_join(plan)) {
        unsigned sides = 1U | 1U << TL_FULL_RELATION;
        reach found = reach_from(self, sides, 0);
        if (!join_all_by_id(self, &found, sides)) {
            return false;
        }
        known = found.relations;
    }
    while (known != self->of_from) {
        reach best = {0};
        unsigned start = 0;
        int best_score = -1;
        for (unsigned left = self->of_from & ~known; left; left &= left - 1) {
            unsigned number = (unsigned)__builtin_ctz(left);
            reach found = reach_from(self, known, number);
            bool is_inner = plan->relations[number].role == TL_ROLE_INNER;
            int score = is_inner ? __builtin_popcount(found.relations) : 0;
            if (score > best_score || (is_inner && score == best_score && self->rows[number] < self->rows[start])) {
                best = found;
                best_score = score;
                start = number;
            }
        }
        if (!join_all_by_id(self, &best, known | 1U << start)) {
            return false;
        }
        known = best.relations;
    }
    return true;
}

/* ---- The others ---- */

/* The pending conditions that need no more than these relations; with `removes`, they are no longer pending. */
static tl_conditions ready_conditions(planner *self, unsigned relations, bool removes) {
    tl_conditions ready = {0};
    tl_conditions rest = {0};
    for (size_t i = 0; i < self->pending.count; i++) {
        tl_conditions_add(self->reads[self->pending.nodes[i]] & ~relations ? &rest : &ready, self->pending.nodes[i]);
    }
    self->pending = removes ? rest : self->pending;
    return ready;
}

/* Plans the relation's join to those that are joined, and says how well it narrows; -1 if it cannot come yet. */
static int try_join(planner *self, unsigned joined, unsigned number) {
    tl_relation *relation = &self->plan->relations[number];
    unsigned all = joined | 1U << number;
    tl_conditions conditions = tl_role_is_outer(relation->role) ? relation->on : ready_conditions(self, all, false);
    for (size_t i = 0; i < conditions.count; i++) {
        if (self->reads[conditions.nodes[i]] & ~all) {
            return -1;
        }
    }
    tl_plan_join(self->plan, number, &conditions);
    return 2 * (relation->join.key_count > 0) + (int)tl_join_bound_count(&relation->join);
}

/* The rows of a recursion change from round to round, so they cannot be indexed. */
static unsigned choose_root(const planner *self, unsigned candidates) {
    unsigned root = (unsigned)__builtin_ctz(candidates);
    const tl_relation *relations = self->plan->relations;
    for (; candidates; candidates &= candidates - 1) {
        unsigned number = (unsigned)__builtin_ctz(candidates);
        if (relations[number].origin == TL_FROM_RECURSION) {
            return number;
        }
        bool is_better = relations[root].role != TL_ROLE_INNER || self->rows[number] > self->rows[root];
        root = relations[number].role == TL_ROLE_INNER && is_better ? number : root;
    }
    return root;
}

static bool join_in_order(planner *self, unsigned left) {
    tl_plan *plan = self->plan;
    bool is_full = tl_plan_has_full_join(plan);
    unsigned root = is_full ? 0 : choose_root(self, left);
    unsigned joined = 1U << root;
    tl_conditions own = is_full ? (tl_conditions){0} : ready_conditions(self, joined, true);
    tl_plan_join(plan, root, &own);
    plan->joins[plan->join_count++] = (uint8_t)root;
    plan->rows = self->rows[root];
    while (left &= ~joined) {
        unsigned best = 0;
        int best_score = -1;
        for (unsigned rest = is_full && plan->join_count == 1 ? 1U << TL_FULL_RELATION : left; rest; rest &= rest - 1) {
            unsigned number = (unsigned)__builtin_ctz(rest);
            int score = try_join(self, joined, number);
            if (score > best_score || (score == best_score && self->rows[number] < self->rows[best])) {
                best = number;
                best_score = score;
            }
        }
        if (best_score < 0) {
            return false;
        }
        joined |= 1U << best;
        plan->joins[plan->join_count++] = (uint8_t)best;
        own = ready_conditions(self, joined, true);
        plan->relations[best].join.after = tl_role_is_outer(plan->relations[best].role) ? own : (tl_conditions){0};
    }
    return plan->relations[root].role == TL_ROLE_INNER && !(is_full && plan->is_recursive);
}

bool tl_plan_order_joins(const tl_cache *cache, const tl_tree *tree, tl_plan *plan) {
    planner self = {plan, .pending = plan->filters};
    for (unsigned number = 0; number < plan->relation_count; number++) {
        self.of_from |= (unsigned)(plan->relations[number].role < TL_ROLE_EXISTS) << number;
        self.rows[number] = rows_of(cache, tree, &plan->relations[number]);
    }
    tl_plan_find_reads(plan, self.reads);
    if (!find_id_joins(&self)) {
        return false;
    }
    tl_plan_find_reads(plan, self.reads);
    unsigned others = 0;
    for (unsigned number = 0; number < plan->relation_count; number++) {
        others |= (unsigned)!plan->relations[number].is_by_id << number;
        for (size_t i = 0; i < self.pending.count; i++) {
            self.rows[number] *= self.reads[self.pending.nodes[i]] == 1U << number ? share_per_filter : 1;
        }
    }
    return join_in_order(&self, others & self.of_from);
}
