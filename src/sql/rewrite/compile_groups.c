/* The keys and the aggregates of groups. */
#include "sql/rewrite/compile.h"

/* ---- Keys ---- */

static bool add_key(tl_compiler *self, tl_expr *expr, bool sees_aliases) {
    tl_plan *plan = &self->plan;
    int node = tl_compile(self, (tl_place){&self->top, sees_aliases}, expr);
    if (node == TL_NO_NODE || plan->nodes[node].kind < TL_NODE_COLUMN || plan->key_count == TL_MAX_KEYS) {
        return false;
    }
    plan->keys[plan->key_count++] = (uint8_t)node;
    return true;
}

typedef struct dependent_finder {
    tl_visitor visitor;
    tl_compiler *compiler;
} dependent_finder;

/* Beside a table's id, its other columns are the same throughout a group. As keys, they change nothing. */
static bool add_dependent_key(tl_visitor *visitor, tl_expr *expr) {
    tl_compiler *compiler = ((dependent_finder *)visitor)->compiler;
    tl_plan *plan = &compiler->plan;
    if (expr->kind == TL_EXPR_COLUMN && tl_may_be_own(visitor->resolver, compiler->top.core, expr)) {
        tl_mark before = tl_mark_of(compiler->all);
        int node = tl_compile(compiler, (tl_place){&compiler->top}, expr);
        bool is_dependent = false;
        bool is_key = false;
        for (size_t key = 0; node != TL_NO_NODE && tl_node_column(plan, node) && key < plan->key_count; key++) {
            is_dependent |= tl_node_is_id(plan, plan->keys[key], plan->nodes[node].relation);
            is_key |= plan->keys[key] == node;
        }
        if (is_dependent && !is_key && plan->key_count < TL_MAX_KEYS) {
            plan->keys[plan->key_count++] = (uint8_t)node;
        } else {
            tl_go_back(compiler->all, &before);
        }
    }
    return !expr->select && !tl_is_aggregate_call(visitor->resolver, expr);
}

static void add_dependent_keys(tl_compiler *compiler, tl_expr *order) {
    dependent_finder finder = {{compiler->resolver, add_dependent_key}, compiler};
    for (tl_result *result = compiler->top.core->results; result; result = result->next) {
        tl_visit_expr(&finder.visitor, result->expr);
    }
    tl_visit_list(&finder.visitor, compiler->top.core->having);
    tl_visit_list(&finder.visitor, order);
}

bool tl_compile_keys(tl_compiler *compiler, tl_expr *order) {
    tl_plan *plan = &compiler->plan;
    const tl_core *core = compiler->top.core;
    for (tl_result *result = core->results; result; result = result->next) {
        if (!result->expr || (plan->kind == TL_PLAN_DISTINCT && !add_key(compiler, result->expr, false))) {
            return false;
        }
    }
    /* With as many terms in ORDER BY, SQLite groups in their directions, and ties then come in that order. */
    const tl_expr *direction = tl_expr_count(order) == tl_expr_count(core->groups) ? order : NULL;
    for (tl_expr *term = core->groups; term; term = term->next) {
        const tl_result *result = tl_result_by_number(core, term);
        if (!add_key(compiler, result ? result->expr : term, !result)) {
            return false;
        }
        plan->key_descends[plan->key_count - 1] = direction && direction->descends;
        direction = direction ? direction->next : NULL;
    }
    if (core->groups && plan->join_count > 1) {
        add_dependent_keys(compiler, order);
    }
    return true;
}

static int key_of_node(tl_compiler *self, const tl_mark *before, int node) {
    tl_go_back(self->all, before);
    int key = self->plan.key_count - 1;
    for (; key >= 0 && self->plan.keys[key] != node; key--) {
    }
    return key;
}

int tl_key_of(tl_compiler *compiler, tl_expr *expr, bool sees_aliases) {
    tl_mark before = tl_mark_of(compiler->all);
    tl_place place = {&compiler->top, sees_aliases};
    return compiler->plan.key_count ? key_of_node(compiler, &before, tl_compile(compiler, place, expr)) : TL_NO_NODE;
}

int tl_key_of_column(tl_compiler *compiler, const tl_token *qualifier, tl_text name) {
    tl_mark before = tl_mark_of(compiler->all);
    return key_of_node(compiler, &before, tl_compile_column(compiler, &compiler->top, qualifier, name));
}

/* ---- Aggregates ---- */

static bool find_aggregate_kind(const tl_expr *call, tl_aggregate_kind *kind) {
    size_t count = tl_expr_count(call->children);
    if (tl_token_is(call->name, "count")) {
        *kind = !count ? TL_COUNT_ROWS : call->is_distinct ? TL_COUNT_DISTINCT : TL_COUNT_VALUES;
        return true;
    }
    for (*kind = TL_SUM; *kind < TL_AGGREGATE_KINDS && !tl_token_is(call->name, tl_aggregate_name(*kind)); ++*kind) {
    }
    return *kind < TL_AGGREGATE_KINDS && !call->is_distinct && count == 1U + (*kind >= TL_PERCENTILE);
}

static bool takes(const tl_plan *plan, tl_aggregate_kind kind, int first, int second) {
    return first != TL_NO_NODE && second != TL_NO_NODE && !tl_node_is_text(plan, second) &&
           (tl_aggregate_takes_text(kind) || !tl_node_is_text(plan, first)) &&
           (kind != TL_PERCENTILE || plan->nodes[second].kind <= TL_NODE_OPERAND);
}

bool tl_compile_call(tl_compiler *compiler, tl_place place, tl_expr *call, tl_aggregate *aggregate) {
    tl_aggregate_kind kind;
    if (!find_aggregate_kind(call, &kind)) {
        return false;
    }
    int null = tl_add_node(compiler, (tl_node){TL_NODE_NULL});
    int first = call->children ? tl_compile(compiler, place, call->children) : null;
    int second = call->children && call->children->next ? tl_compile(compiler, place, call->children->next) : null;
    if (call->filter) {
        int condition = tl_compile(compiler, place, call->filter);
        int *filtered = kind == TL_BUSY_TIME ? &second : &first;
        *filtered = tl_compile_only_if(compiler, condition, kind == TL_COUNT_ROWS ? condition : *filtered);
        kind = kind == TL_COUNT_ROWS ? TL_COUNT_VALUES : kind;
    }
    *aggregate = (tl_aggregate){kind, (uint8_t)first, (uint8_t)second};
    return takes(&compiler->plan, kind, first, second);
}

/* Outside the results, what seems an outer query's column may be an alias. */
bool tl_is_own_aggregate(const tl_compiler *compiler, tl_place place, tl_expr *call) {
    tl_usage used = tl_usage_at(compiler, place);
    tl_visit_parts(&used.visitor, call);
    return !used.has_outer_column || (used.has_own_column && call->span.first < place.query->core->results_span.end);
}

int tl_compile_aggregate(tl_compiler *compiler, tl_expr *call) {
    tl_plan *plan = &compiler->plan;
    tl_place place = {&compiler->top};
    tl_aggregate it;
    if (plan->kind != TL_PLAN_GROUPS || !tl_is_own_aggregate(compiler, place, call) ||
        !tl_compile_call(compiler, place, call, &it) ||
        (it.kind == TL_BUSY_TIME &&
         !(tl_node_is_sorted(plan, it.first) && tl_node_column_type(plan, it.first) == TL_INTEGER))) {
        return TL_NO_NODE;
    }
    int number = 0;
    for (const tl_aggregate *known = plan->aggregates;
         number < plan->aggregate_count &&
         !(known->kind == it.kind && known->first == it.first && known->second == it.second);
         known++) {
        number++;
    }
    if (number == TL_MAX_AGGREGATES) {
        return TL_NO_NODE;
    }
    plan->aggregates[number] = it;
    plan->aggregate_count += number == plan->aggregate_count;
    return plan->key_count + number;
}
