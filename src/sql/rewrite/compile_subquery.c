/* Correlated subqueries: EXISTS, IN, aggregates without GROUP BY, and the first rows in some order. */
#include "query/join_order.h"
#include "sql/rewrite/compile.h"

static int add_subquery_node(tl_compiler *self, int relation) {
    return relation == TL_NO_NODE ? relation
                                  : tl_add_node(self, (tl_node){TL_NODE_SUBQUERY, .relation = (uint8_t)relation});
}

static int add_binary(tl_compiler *self, tl_node_kind kind, int a, int b) {
    return a == TL_NO_NODE || b == TL_NO_NODE ? TL_NO_NODE
                                              : tl_add_node(self, (tl_node){kind, .a = (uint8_t)a, .b = (uint8_t)b});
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

/* The rows that LIMIT and OFFSET leave, counted from 1. */
typedef struct limits {
    int64_t first;
    int64_t last;
} limits;

/* False unless they are plain numbers. */
static bool read_limits(const tl_query *select, limits *found) {
    int64_t numbers[2] = {0, 0};
    bool are_plain = select->limits;
    bool has_comma = false;
    size_t count = 0;
    for (const tl_expr *term = select->limits; term; term = term->next, count++) {
        are_plain &= term->kind == TL_EXPR_LITERAL && tl_parse_integer(term->span.first->text, &numbers[count]) &&
                     numbers[count] < TL_NONE;
        has_comma |= tl_token_is(term->span.first - 1, ",");
    }
    *found = are_plain ? (limits){numbers[!has_comma] + 1, numbers[0] + numbers[1]} : (limits){0};
    return are_plain;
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

/* The outputs of the relation's plan that its conditions equate with the outer row. False if they do anything else. */
static bool find_partition(const tl_plan *plan, unsigned relation, const tl_plan *input, tl_terms *partition) {
    const tl_conditions *on = &plan->relations[relation].on;
    unsigned reads[TL_MAX_NODES];
    tl_plan_find_reads(plan, reads);
    for (size_t i = 0; i < on->count; i++) {
        const tl_node *equality = &plan->nodes[on->nodes[i]];
        bool is_first_inner = reads[equality->a] >> relation & 1;
        const tl_node *inner = &plan->nodes[is_first_inner ? equality->a : equality->b];
        unsigned outer = is_first_inner ? equality->b : equality->a;
        if (equality->kind != TL_NODE_COMPARE || equality->op != TL_OP_EQ || inner->kind != TL_NODE_INPUT ||
            inner->relation != relation || (reads[outer] >> relation & 1) || inner->declared == TL_DECLARED_UNCERTAIN ||
            inner->declared != plan->nodes[outer].declared || partition->count == TL_MAX_ORDER_TERMS) {
            return false;
        }
        partition->of[partition->count++] = input->keys[inner->number];
    }
    return true;
}

static bool add_limit(tl_compiler *self, const tl_term *query, int rank, tl_op op, int64_t limit) {
    int operand = tl_add_operand(self->all, tl_format_text(self->resolver, "= (%lld)", (long long)limit), false, false);
    return tl_conditions_add(&self->plan.relations[query->relation].on,
                             tl_add_node(self, (tl_node){TL_NODE_TEST, op, (uint8_t)rank, .number = operand}));
}

/* Where only equal keys tie it to the outer row, LIMIT is a filter on row_number() OVER (PARTITION BY those keys). */
static bool open_limited(tl_compiler *self, tl_term *query, tl_role role, limits kept) {
    tl_compiler *joined = open_joined(self, query, role) ? query->joined : NULL;
    int null = joined ? tl_add_node(joined, (tl_node){TL_NODE_NULL}) : TL_NO_NODE;
    tl_window window = {TL_ROW_NUMBER, {.first = (uint8_t)null, .second = (uint8_t)null}};
    if (null == TL_NO_NODE || !find_partition(&self->plan, query->relation, &joined->plan, &window.partition) ||
        !compile_order(joined, &joined->top, &window.order) || !window.order.count ||
        tl_terms_read_backwards(&joined->plan, &window.order, joined->plan.joins[0])) {
        return false;
    }
    joined->plan.windows[joined->plan.window_count++] = window;
    int rank =
        tl_compile_input(self, query->relation, tl_add_output(joined, tl_add_node(joined, (tl_node){TL_NODE_WINDOW})));
    return rank != TL_NO_NODE && add_limit(self, query, rank, TL_OP_LE, kept.last) &&
           add_limit(self, query, rank, TL_OP_GE, kept.first);
}

/* Adds its relation, with its conditions. NULL if it cannot. `kept` is zero for all its rows. */
static tl_term *open_subquery(tl_compiler *self, tl_place outer, tl_core *core, tl_role role, limits kept) {
    tl_plan *plan = &self->plan;
    tl_term *query = tl_resolver_alloc(self->resolver, sizeof *query);
    if (!query) {
        return NULL;
    }
    *query = (tl_term){.relation = plan->relation_count, .core = core, .outer = outer};
    if (kept.first) {
        return open_limited(self, query, role, kept) ? query : NULL;
    }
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
    int node = tl_plan_add_subquery(&self->plan, query->relation);
    bool is_own = node != TL_NO_NODE && self->plan.nodes[node].kind == TL_NODE_SUBQUERY;
    self->origins[query->relation] = (struct tl_subquery_origin){is_own ? origin : NULL, query->outer.query};
    return node;
}

/* ---- Aggregates ---- */

/* Whether `strict` is x < y or x > y, and `tie` asks for x = y. No row then passes both. */
static bool breaks_tie(const tl_plan *plan, const tl_node *strict, unsigned tie) {
    return strict->kind == TL_NODE_COMPARE && (strict->op == TL_OP_LT || strict->op == TL_OP_GT) &&
           tl_node_equates(plan, tie, strict->a, strict->b);
}

/* Replaces a condition `x > y OR (x = y AND ...)` by one of its arms. False if there is none, or no room. */
static bool take_arm(tl_compiler *self, tl_conditions *conditions, bool takes_tie) {
    const tl_plan *plan = &self->plan;
    for (size_t i = 0; i < conditions->count; i++) {
        const tl_node *either = &plan->nodes[conditions->nodes[i]];
        uint8_t strict = plan->nodes[either->a].kind == TL_NODE_AND ? either->b : either->a;
        uint8_t tie = strict == either->a ? either->b : either->a;
        if (either->kind == TL_NODE_OR && breaks_tie(plan, &plan->nodes[strict], tie)) {
            tl_conditions others = *conditions;
            others.nodes[i] = others.nodes[--others.count];
            tl_conditions with_tie = others;
            bool fits = tl_add_condition(self, &with_tie, tie, false) && tl_conditions_add(&others, strict);
            *conditions = !fits ? *conditions : takes_tie ? with_tie : others;
            return fits;
        }
    }
    return false;
}

/* A rank or a running sum is often written as an aggregate of the rows that come first, with ties broken by another
 * column. An index gives that of each arm, but not of their OR. This is it for the rows that tie `ties` times. */
static int compile_part(tl_compiler *self, const tl_term *query, tl_expr *call, unsigned ties) {
    const tl_term *own = open_subquery(self, query->outer, query->core, TL_ROLE_AGGREGATE, (limits){0});
    tl_relation *relation = own ? &self->plan.relations[own->relation] : NULL;
    if (!own || !tl_compile_call(self, (tl_place){own}, call, &relation->call)) {
        return TL_NO_NODE;
    }
    tl_aggregate *it = &relation->call;
    int first = it->kind > TL_COUNT_DISTINCT ? tl_compile_in_order(self, it->first) : it->first;
    it->first = (uint8_t)first;
    for (unsigned tie = 0; tie < ties; tie++) {
        take_arm(self, &relation->on, true);
    }
    bool is_sum = it->kind == TL_SUM && first != TL_NO_NODE && tl_node_is_surely_integer(&self->plan, it->first);
    bool has_more = (it->kind < TL_COUNT_DISTINCT || is_sum) && take_arm(self, &relation->on, false);
    int node = first == TL_NO_NODE ? first : finish_subquery(self, own, ties || has_more ? NULL : call);
    if (!has_more) {
        return node;
    }
    int rest = compile_part(self, query, call, ties + 1);
    int both = add_binary(self, TL_NODE_ADD, node, rest);
    return is_sum ? add_binary(self, TL_NODE_COALESCE, add_binary(self, TL_NODE_COALESCE, both, node), rest) : both;
}

int tl_compile_subquery_aggregate(tl_compiler *compiler, const tl_term *query, tl_expr *call) {
    int known = find_known(compiler, (struct tl_subquery_origin){call, query->outer.query});
    if (known != TL_NO_NODE || !tl_is_own_aggregate(compiler, (tl_place){query}, call)) {
        return add_subquery_node(compiler, known);
    }
    return compile_part(compiler, query, call, 0);
}

/* ---- Other subqueries ---- */

static int compile_first(tl_compiler *self, tl_place place, const tl_expr *expr) {
    bool is_exists = expr->kind == TL_EXPR_EXISTS;
    tl_core *core = expr->select->cores;
    limits kept = {0};
    bool skips = read_limits(expr->select, &kept) && kept.first > 1;
    const tl_term *query =
        open_subquery(self, place, core, is_exists ? TL_ROLE_EXISTS : TL_ROLE_FIRST, skips ? kept : (limits){0});
    int null = tl_add_node(self, (tl_node){TL_NODE_NULL});
    int value = !query ? TL_NO_NODE : is_exists ? null : tl_compile_result(self, query, core->results);
    if (null == TL_NO_NODE || value == TL_NO_NODE) {
        return TL_NO_NODE;
    }
    tl_relation *relation = &self->plan.relations[query->relation];
    relation->call = (tl_aggregate){.first = (uint8_t)value, .second = (uint8_t)null};
    return is_exists || skips || compile_order(self, query, &relation->order) ? finish_subquery(self, query, expr)
                                                                              : TL_NO_NODE;
}

static bool has_plain_rows(const tl_core *core, tl_usage outputs) {
    return !core->next && core->items && !core->groups && !core->having && !outputs.has_window &&
           !outputs.may_have_inner_aggregate;
}

typedef enum member_test { ANY_MEMBER, NULL_MEMBER, EQUAL_MEMBER } member_test;

static int compile_has_member(tl_compiler *self, tl_place place, tl_core *core, member_test test, int tested) {
    limits kept;
    read_limits(core->select, &kept);
    const tl_term *query = open_subquery(self, place, core, TL_ROLE_EXISTS, kept);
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

/* True if a member is equal. Else NULL if a member is NULL, or if there is one and the tested value is. */
int tl_compile_in_subquery(tl_compiler *compiler, tl_place place, int tested, const tl_query *select) {
    tl_core *core = select->cores;
    tl_usage used = tl_usage_of_outputs(compiler->resolver, core);
    if (!has_plain_rows(core, used) || used.has_aggregate ||
        (select->limits && (core->is_distinct || !read_limits(select, &(limits){0}))) || !core->results->expr ||
        core->results->next || compiler->plan.nodes[tested].kind < TL_NODE_COLUMN) {
        return TL_NO_NODE;
    }
    int is_null = tl_add_node(compiler, (tl_node){TL_NODE_TEST, TL_OP_IS_NULL, (uint8_t)tested});
    int unknown = add_binary(compiler, TL_NODE_AND, is_null, compile_has_member(compiler, place, core, ANY_MEMBER, 0));
    unknown = add_binary(compiler, TL_NODE_OR, unknown, compile_has_member(compiler, place, core, NULL_MEMBER, 0));
    unknown = add_binary(compiler, TL_NODE_AND, unknown, tl_add_node(compiler, (tl_node){TL_NODE_NULL}));
    return add_binary(compiler, TL_NODE_OR, unknown, compile_has_member(compiler, place, core, EQUAL_MEMBER, tested));
}

static bool gives_one_value(const tl_expr *expr, tl_usage outputs) {
    const tl_core *core = expr->select->cores;
    limits kept;
    return has_plain_rows(core, outputs) && !core->is_distinct &&
           (!expr->select->limits || (read_limits(expr->select, &kept) && kept.first == kept.last &&
                                      (kept.first == 1 || !outputs.has_aggregate))) &&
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
