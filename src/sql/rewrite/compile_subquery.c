/* Correlated subqueries: EXISTS, IN, aggregates without GROUP BY, and the first row in some order. */
#include "query/join_order.h"
#include "sql/rewrite/compile.h"

static int add_subquery_node(tl_compiler *self, int relation) {
    return relation == TL_NO_NODE ? relation
                                  : tl_add_node(self, (tl_node){TL_NODE_SUBQUERY, .relation = (uint8_t)relation});
}

static int find_known(const tl_compiler *self, struct tl_subquery_origin origin) {
    int relation = self->plan.relation_count - 1;
    for (; relation >= 0 &&
           !(self->origins[relation].expr == origin.expr && self->origins[relation].query == origin.query);
         relation--) {
    }
    return relation;
}

/* A plan makes the joins once, and so they must be on keys. The correlated conditions are left for its rows. */
static bool open_joined(tl_compiler *self, tl_term *query, tl_role role) {
    tl_compiler *joined = query->joined = tl_add_plan(self->all, TL_PLAN_ROWS);
    if (!joined) {
        return false;
    }
    joined->top.core = query->core;
    joined->leaves_conditions = joined->leaves_correlated = true;
    bool is_open =
        tl_compile_from(joined) &&
        tl_add_relation(self, (tl_relation){TL_FROM_PLANS, .input = joined->number, .role = role}) != TL_NO_NODE;
    for (size_t join = 1; join < joined->plan.join_count; join++) {
        is_open &= joined->plan.relations[joined->plan.joins[join]].join.key_count > 0;
    }
    for (const tl_leftover *it = joined->leftovers; is_open && it; it = it->next) {
        is_open = tl_compile_clause(self, query, it->condition, &self->plan.relations[query->relation].on);
    }
    return is_open;
}

/* Adds its relation, with its conditions. NULL if it cannot. */
static tl_term *open_subquery(tl_compiler *self, tl_place outer, tl_core *core, tl_role role) {
    tl_plan *plan = &self->plan;
    tl_term *query = tl_resolver_alloc(self->resolver, sizeof *query);
    if (!query) {
        return NULL;
    }
    *query = (tl_term){.relation = plan->relation_count, .core = core, .outer = outer};
    tl_mark before = tl_mark_of(self->all);
    if (!tl_open_from(self, query)) {
        return NULL;
    }
    if (plan->relation_count != query->relation + 1) {
        tl_go_back(self->all, &before);
        return open_joined(self, query, role) ? query : NULL;
    }
    plan->relations[query->relation].role = role;
    return tl_compile_conditions(self, query, &plan->relations[query->relation].on) ? query : NULL;
}

static int finish_subquery(tl_compiler *self, const tl_term *query, const tl_expr *origin) {
    self->origins[query->relation] = (struct tl_subquery_origin){origin, query->outer.query};
    tl_plan_subquery(&self->plan, query->relation);
    return add_subquery_node(self, query->relation);
}

int tl_compile_subquery_aggregate(tl_compiler *compiler, const tl_term *query, tl_expr *call) {
    int known = find_known(compiler, (struct tl_subquery_origin){call, query->outer.query});
    if (known != TL_NO_NODE || !tl_is_own_aggregate(compiler, (tl_place){query}, call)) {
        return add_subquery_node(compiler, known);
    }
    const tl_term *own = open_subquery(compiler, query->outer, query->core, TL_ROLE_AGGREGATE);
    tl_aggregate *it = own ? &compiler->plan.relations[own->relation].call : NULL;
    if (!own || !tl_compile_call(compiler, (tl_place){own}, call, it) ||
        (it->kind > TL_COUNT_DISTINCT && tl_node_is_text(&compiler->plan, it->first))) {
        return TL_NO_NODE;
    }
    return finish_subquery(compiler, own, call);
}

static bool compile_order(tl_compiler *self, const tl_term *query, tl_terms *order) {
    for (tl_expr *term = query->core->select->order; term; term = term->next) {
        const tl_result *result = tl_result_of_term(query->core, term);
        int node = result ? tl_compile_result(self, query, result) : tl_compile(self, (tl_place){query, true}, term);
        if (node == TL_NO_NODE || self->plan.nodes[node].kind < TL_NODE_COLUMN || tl_node_is_text(&self->plan, node) ||
            term->places_nulls || tl_without_parentheses(term)->kind == TL_EXPR_COLLATE ||
            order->count == TL_MAX_ORDER_TERMS) {
            return false;
        }
        order->descends[order->count] = term->descends;
        order->of[order->count++] = (uint8_t)node;
    }
    return true;
}

static int compile_first(tl_compiler *self, tl_place place, const tl_expr *expr) {
    bool is_exists = expr->kind == TL_EXPR_EXISTS;
    tl_core *core = expr->select->cores;
    const tl_term *query = open_subquery(self, place, core, is_exists ? TL_ROLE_EXISTS : TL_ROLE_FIRST);
    int null = tl_add_node(self, (tl_node){TL_NODE_NULL});
    int value = !query ? TL_NO_NODE : is_exists ? null : tl_compile_result(self, query, core->results);
    if (null == TL_NO_NODE || value == TL_NO_NODE) {
        return TL_NO_NODE;
    }
    tl_relation *relation = &self->plan.relations[query->relation];
    relation->call = (tl_aggregate){.first = (uint8_t)value, .second = (uint8_t)null};
    return is_exists || compile_order(self, query, &relation->order) ? finish_subquery(self, query, expr) : TL_NO_NODE;
}

static bool has_plain_rows(const tl_core *core, tl_usage outputs) {
    return !core->next && core->items && !core->groups && !core->having && !outputs.has_window &&
           !outputs.may_have_inner_aggregate;
}

typedef enum member_test { ANY_MEMBER, NULL_MEMBER, EQUAL_MEMBER } member_test;

static int compile_has_member(tl_compiler *self, tl_place place, tl_core *core, member_test test, int tested) {
    const tl_term *query = open_subquery(self, place, core, TL_ROLE_EXISTS);
    int null = tl_add_node(self, (tl_node){TL_NODE_NULL});
    int member = query ? tl_compile_result(self, query, core->results) : TL_NO_NODE;
    if (null == TL_NO_NODE || member == TL_NO_NODE || self->plan.nodes[member].kind < TL_NODE_COLUMN) {
        return TL_NO_NODE;
    }
    tl_relation *relation = &self->plan.relations[query->relation];
    relation->call = (tl_aggregate){.first = (uint8_t)null, .second = (uint8_t)null};
    bool is_added = test == ANY_MEMBER ||
                    tl_conditions_add(&relation->on,
                                      test == EQUAL_MEMBER
                                          ? tl_compile_comparison(self, TL_OP_EQ, tested, member)
                                          : tl_add_node(self, (tl_node){TL_NODE_TEST, TL_OP_IS_NULL, (uint8_t)member}));
    return is_added ? finish_subquery(self, query, NULL) : TL_NO_NODE;
}

static int add_logic(tl_compiler *self, tl_node_kind kind, int a, int b) {
    return a == TL_NO_NODE || b == TL_NO_NODE ? TL_NO_NODE
                                              : tl_add_node(self, (tl_node){kind, .a = (uint8_t)a, .b = (uint8_t)b});
}

/* True if a member is equal. Else NULL if a member is NULL, or if there is one and the tested value is. */
int tl_compile_in_subquery(tl_compiler *compiler, tl_place place, int tested, const tl_query *select) {
    tl_core *core = select->cores;
    tl_usage used = tl_usage_of_outputs(compiler->resolver, core);
    if (!has_plain_rows(core, used) || used.has_aggregate || select->limits || !core->results->expr ||
        core->results->next || compiler->plan.nodes[tested].kind < TL_NODE_COLUMN) {
        return TL_NO_NODE;
    }
    int is_null = tl_add_node(compiler, (tl_node){TL_NODE_TEST, TL_OP_IS_NULL, (uint8_t)tested});
    int unknown = add_logic(compiler, TL_NODE_AND, is_null, compile_has_member(compiler, place, core, ANY_MEMBER, 0));
    unknown = add_logic(compiler, TL_NODE_OR, unknown, compile_has_member(compiler, place, core, NULL_MEMBER, 0));
    unknown = add_logic(compiler, TL_NODE_AND, unknown, tl_add_node(compiler, (tl_node){TL_NODE_NULL}));
    return add_logic(compiler, TL_NODE_OR, unknown, compile_has_member(compiler, place, core, EQUAL_MEMBER, tested));
}

static bool gives_one_value(const tl_expr *expr, tl_usage outputs) {
    const tl_core *core = expr->select->cores;
    const tl_expr *limit = expr->select->limits;
    return has_plain_rows(core, outputs) && !core->is_distinct &&
           (!limit || (!limit->next && limit->kind == TL_EXPR_LITERAL && tl_text_is(limit->span.first->text, "1"))) &&
           (expr->kind == TL_EXPR_EXISTS || (core->results->expr && !core->results->next));
}

bool tl_is_aggregate_subquery(tl_resolver *resolver, const tl_expr *expr) {
    tl_usage used = tl_usage_of_outputs(resolver, expr->select->cores);
    return expr->kind == TL_EXPR_SUBQUERY && used.has_aggregate && !expr->select->order && gives_one_value(expr, used);
}

int tl_compile_subquery(tl_compiler *compiler, tl_place place, tl_expr *expr) {
    tl_core *core = expr->select->cores;
    tl_usage used = tl_usage_of_outputs(compiler->resolver, core);
    if (used.has_aggregate) {
        tl_term query = {.core = core, .outer = place, .is_aggregated = true};
        return tl_is_aggregate_subquery(compiler->resolver, expr) ? tl_compile_result(compiler, &query, core->results)
                                                                  : TL_NO_NODE;
    }
    int known = find_known(compiler, (struct tl_subquery_origin){expr, place.query});
    return known == TL_NO_NODE && gives_one_value(expr, used) ? compile_first(compiler, place, expr)
                                                              : add_subquery_node(compiler, known);
}
