#include "sql/rewrite/compile.h"

/* ---- The tree ---- */

tl_compiler *tl_add_plan(tl_compilation *all, tl_plan_kind kind) {
    tl_compiler *self = all->tree.plan_count < TL_MAX_PLANS ? tl_resolver_alloc(all->resolver, sizeof *self) : NULL;
    if (self) {
        self->resolver = all->resolver;
        self->all = all;
        self->number = all->tree.plan_count;
        self->plan.kind = kind;
        all->compilers[self->number] = self;
        all->tree.plans[all->tree.plan_count++] = &self->plan;
    }
    return self;
}

tl_compiler *tl_begin_tree(tl_resolver *resolver, const tl_query *destination, tl_plan_kind kind) {
    tl_compilation *all = tl_resolver_alloc(resolver, sizeof *all);
    if (all) {
        *all = (tl_compilation){resolver, destination};
        all->tree.is_cautious = resolver->is_cautious;
        all->tree.has_risky_join = resolver->sql->host.engine.has_risky_join;
    }
    return all ? tl_add_plan(all, kind) : NULL;
}

tl_mark tl_mark_of(const tl_compilation *all) {
    tl_mark mark = {.plan_count = all->tree.plan_count, all->tree.operand_count, all->is_correlated};
    for (size_t number = 0; number < mark.plan_count; number++) {
        const tl_plan *plan = all->tree.plans[number];
        mark.plans[number] = (struct tl_plan_size){plan->relation_count,  plan->node_count,   plan->key_count,
                                                   plan->aggregate_count, plan->window_count, plan->map_count};
    }
    return mark;
}

void tl_go_back(tl_compilation *all, const tl_mark *mark) {
    all->tree.plan_count = mark->plan_count;
    all->tree.operand_count = mark->operand_count;
    all->tree.lists &= (uint16_t)((1U << mark->operand_count) - 1);
    all->is_correlated = mark->is_correlated;
    for (size_t number = 0; number < mark->plan_count; number++) {
        tl_plan *plan = all->tree.plans[number];
        plan->relation_count = mark->plans[number].relations;
        plan->node_count = mark->plans[number].nodes;
        plan->key_count = mark->plans[number].keys;
        plan->aggregate_count = mark->plans[number].aggregates;
        plan->window_count = mark->plans[number].windows;
        plan->map_count = mark->plans[number].maps;
    }
}

/* ---- Nodes and operands ---- */

/* In a correlated subquery, the outer query's columns are the plan's too. */
static tl_usage as_seen_from(tl_place place, tl_usage used) {
    if (place.query->outer.query) {
        used.has_own_column |= used.has_outer_column;
        used.has_outer_column = false;
    }
    return used;
}

static tl_usage usage_of(const tl_compiler *self, tl_place place, tl_expr *expr) {
    tl_usage found = tl_usage_at(self, place);
    tl_visit_expr(&found.visitor, expr);
    return as_seen_from(place, found);
}

static bool is_number(const tl_compiler *self, int node) {
    return node != TL_NO_NODE && !tl_node_is_text(&self->plan, node);
}

/* A node over numbers. Those of `b` and `c` that its kind does not have are ignored. */
static int combine(tl_compiler *self, tl_node node, int a, int b, int c) {
    if (!is_number(self, a) || (node.kind >= TL_NODE_ADD && !is_number(self, b)) ||
        (node.kind == TL_NODE_IF && !is_number(self, c))) {
        return TL_NO_NODE;
    }
    node.a = (uint8_t)a;
    node.b = node.kind >= TL_NODE_ADD ? (uint8_t)b : 0;
    node.c = node.kind == TL_NODE_IF ? (uint8_t)c : 0;
    return tl_add_node(self, node);
}

static int unary(tl_compiler *self, tl_node_kind kind, int a) {
    return combine(self, (tl_node){kind}, a, 0, 0);
}

static int binary(tl_compiler *self, tl_node_kind kind, int a, int b) {
    return combine(self, (tl_node){kind}, a, b, 0);
}

int tl_compile_only_if(tl_compiler *compiler, int condition, int node) {
    return combine(compiler, (tl_node){TL_NODE_IF}, condition, node, tl_add_node(compiler, (tl_node){TL_NODE_NULL}));
}

int tl_add_operand(tl_compilation *all, const char *text, bool is_list, bool is_text) {
    tl_tree *tree = &all->tree;
    for (int i = 0; i < tree->operand_count; i++) {
        if (strcmp(all->operands[i], text) == 0 && (all->text_lists >> i & 1) == is_text) {
            return i;
        }
    }
    if (tree->operand_count == TL_MAX_OPERANDS) {
        return TL_NO_NODE;
    }
    uint16_t bit = (uint16_t)(1U << tree->operand_count);
    tree->lists = (uint16_t)((tree->lists & (bit - 1)) | (is_list ? bit : 0));
    all->text_lists = (uint16_t)((all->text_lists & (bit - 1)) | (is_text ? bit : 0));
    all->operands[tree->operand_count] = text;
    return tree->operand_count++;
}

static int add_operand(tl_compiler *self, tl_usage used, tl_span span, bool is_list, bool is_text) {
    const char *text =
        tl_format_text(self->resolver, is_list ? "IN %s" : "= (%s)", tl_edited_text(self->resolver, span));
    self->all->is_correlated |= used.has_outer_column;
    return tl_add_operand(self->all, text, is_list, is_text);
}

static int compile_constant(tl_compiler *self, tl_usage used, tl_expr *expr) {
    tl_node node = {TL_NODE_INTEGER};
    const tl_token *first = expr->span.first;
    if (expr->kind == TL_EXPR_LITERAL && tl_token_is(first, "NULL")) {
        node.kind = TL_NODE_NULL;
    } else if (expr->kind != TL_EXPR_LITERAL || first->kind != TL_TOKEN_LITERAL ||
               !tl_parse_integer(first->text, &node.number)) {
        node = (tl_node){TL_NODE_OPERAND, .number = add_operand(self, used, expr->span, false, false)};
    }
    return tl_add_node(self, node);
}

static int compile_reference(tl_compiler *self, tl_place place, tl_expr *reference) {
    const tl_term *query = place.query;
    if (tl_may_be_own(self->resolver, query->core, reference)) {
        return tl_compile_column(self, query, reference->qualifier, reference->name->name);
    }
    const tl_result *aliased =
        place.sees_aliases && !reference->qualifier ? tl_find_alias(query->core, reference->name->name) : NULL;
    if (aliased || !query->outer.query) {
        return aliased ? tl_compile_result(self, query, aliased) : TL_NO_NODE;
    }
    return tl_is_operand(usage_of(self, query->outer, reference)) ? TL_NO_NODE
                                                                  : tl_compile(self, query->outer, reference);
}

/* ---- Tests ---- */

/* An operand reaches the loops as a bare value, so its affinity must be one that changes nothing in the tested node. */
static bool can_compare(const tl_compiler *self, int node, tl_affinity affinity) {
    const tl_node *tested = &self->plan.nodes[node];
    if (affinity == TL_AFFINITY_NONE || tl_node_is_text(&self->plan, node)) {
        return affinity == TL_AFFINITY_NONE || affinity == TL_AFFINITY_TEXT;
    }
    if (tested->may_be_text) {
        return false;
    }
    return tested->declared == TL_DECLARED_INTEGER || tested->declared == TL_DECLARED_REAL ||
           affinity == TL_AFFINITY_NUMERIC || affinity == TL_AFFINITY_BLOB;
}

static int add_test(tl_compiler *self, int tested, tl_op op, int operand) {
    return tl_add_node(self, (tl_node){TL_NODE_TEST, op, (uint8_t)tested, .number = operand});
}

/* A text and a number would be converted. */
int tl_compile_comparison(tl_compiler *compiler, tl_op op, int a, int b) {
    const tl_plan *plan = &compiler->plan;
    if (a == TL_NO_NODE || b == TL_NO_NODE || (tl_node_is_text(plan, a) && !plan->nodes[b].may_be_text) ||
        (tl_node_is_text(plan, b) && !plan->nodes[a].may_be_text)) {
        return TL_NO_NODE;
    }
    return tl_add_node(compiler, (tl_node){TL_NODE_COMPARE, op, (uint8_t)a, (uint8_t)b});
}

static int compile_comparison(tl_compiler *self, tl_place place, tl_expr *left, tl_op op, tl_expr *right) {
    static const tl_op mirrored[] = {TL_OP_EQ, TL_OP_NE, TL_OP_GT, TL_OP_GE,
                                     TL_OP_LT, TL_OP_LE, TL_OP_IS, TL_OP_IS_NOT};
    tl_usage used = usage_of(self, place, right);
    if (tl_is_operand(usage_of(self, place, left))) {
        return op < TL_OP_IN && !tl_is_operand(used) ? compile_comparison(self, place, right, mirrored[op], left)
                                                     : TL_NO_NODE;
    }
    int tested = tl_compile(self, place, left);
    if (!tl_is_operand(used)) {
        return op < TL_OP_IN ? tl_compile_comparison(self, op, tested, tl_compile(self, place, right)) : TL_NO_NODE;
    }
    if (tested != TL_NO_NODE && (op == TL_OP_IS || op == TL_OP_IS_NOT) && right->kind == TL_EXPR_LITERAL &&
        tl_token_is(right->span.first, "NULL")) {
        return add_test(self, tested, op == TL_OP_IS ? TL_OP_IS_NULL : TL_OP_NOT_NULL, 0);
    }
    if (tested == TL_NO_NODE ||
        !(op >= TL_OP_LIKE ? tl_node_is_text(&self->plan, tested)
                           : can_compare(self, tested, tl_expr_fact(self->resolver, right).affinity))) {
        return TL_NO_NODE;
    }
    return add_test(self, tested, op, add_operand(self, used, right->span, false, false));
}

static int compile_in(tl_compiler *self, tl_place place, tl_expr *expr) {
    tl_expr *members = expr->children->next;
    tl_usage used = tl_usage_at(self, place);
    tl_visit_list(&used.visitor, members);
    if (expr->select) {
        tl_visit_query(&used.visitor, expr->select);
    }
    used = as_seen_from(place, used);
    int tested = tl_compile(self, place, expr->children);
    if (tested != TL_NO_NODE && expr->select && used.has_own_column) {
        return tl_compile_in_subquery(self, place, tested, expr->select);
    }
    /* SQLite turns a list of one into =, or into IN of a subquery. */
    bool is_single = members && !members->next;
    if (tested == TL_NO_NODE || !tl_is_operand(used) || self->plan.nodes[tested].kind == TL_NODE_OPERAND ||
        (expr->select && !can_compare(self, tested, tl_query_fact(self->resolver, expr->select).affinity))) {
        return TL_NO_NODE;
    }
    if (is_single) {
        return members->kind == TL_EXPR_LITERAL ? compile_comparison(self, place, expr->children, TL_OP_EQ, members)
                                                : TL_NO_NODE;
    }
    self->all->has_query_list |= expr->select != NULL;
    return add_test(self, tested, TL_OP_IN,
                    add_operand(self, used, expr->inside, true, tl_node_is_text(&self->plan, tested)));
}

/* (a, b) = (x, y) is a = x AND b = y, and (a, b) <= (x, y) is a < x OR (a = x AND b <= y). */
static int compile_rows(tl_compiler *self, tl_place place, tl_expr *left, tl_op op, tl_expr *right) {
    if (!left->next || !right->next) {
        return compile_comparison(self, place, left, op, right);
    }
    if (!tl_resolver_enter(self->resolver)) {
        return TL_NO_NODE;
    }
    int node = compile_comparison(self, place, left, TL_OP_EQ, right);
    node = binary(self, TL_NODE_AND, node, compile_rows(self, place, left->next, op, right->next));
    tl_resolver_leave(self->resolver);
    return op == TL_OP_EQ
               ? node
               : binary(self, TL_NODE_OR,
                        compile_comparison(self, place, left, op >= TL_OP_GT ? TL_OP_GT : TL_OP_LT, right), node);
}

static int compile_test(tl_compiler *self, tl_place place, tl_expr *expr) {
    tl_expr *left = expr->children;
    int node;
    if (expr->kind == TL_EXPR_BETWEEN) {
        node = compile_comparison(self, place, left, TL_OP_GE, left->next);
        node = binary(self, TL_NODE_AND, node, compile_comparison(self, place, left, TL_OP_LE, left->next->next));
    } else if (expr->op >= TL_OP_IS_NULL) {
        node = tl_compile(self, place, left);
        node = node == TL_NO_NODE ? node : add_test(self, node, expr->op, 0);
    } else if (expr->op <= TL_OP_GE && expr->op != TL_OP_NE && left->kind == TL_EXPR_ROW &&
               left->next->kind == TL_EXPR_ROW) {
        node = compile_rows(self, place, left->children, expr->op, left->next->children);
    } else {
        node = expr->op == TL_OP_IN ? compile_in(self, place, expr)
                                    : compile_comparison(self, place, left, expr->op, left->next);
    }
    return expr->is_negated ? unary(self, TL_NODE_NOT, node) : node;
}

/* ---- Operators and functions ---- */

/* WHEN, THEN, ..., ELSE, which are also the arguments of iif. */
static int compile_case(tl_compiler *self, tl_place place, tl_expr *when) {
    if (!when || !when->next) {
        return when ? tl_compile(self, place, when) : tl_add_node(self, (tl_node){TL_NODE_NULL});
    }
    int condition = tl_compile(self, place, when);
    int then = tl_compile(self, place, when->next);
    if (then == TL_NO_NODE || !tl_resolver_enter(self->resolver)) {
        return TL_NO_NODE;
    }
    int otherwise = compile_case(self, place, when->next->next);
    tl_resolver_leave(self->resolver);
    return combine(self, (tl_node){TL_NODE_IF}, condition, then, otherwise);
}

static int compile_function(tl_compiler *self, tl_place place, tl_expr *call) {
    size_t count = tl_expr_count(call->children);
    const tl_token *name = call->name;
    if (!count || tl_token_is(name, "iif")) {
        return count == 3 ? compile_case(self, place, call->children) : TL_NO_NODE;
    }
    int node = tl_compile(self, place, call->children);
    if (tl_token_is_among(name, "coalesce ifnull min max")) {
        tl_node_kind kind = tl_token_is(name, "min")   ? TL_NODE_LEAST
                            : tl_token_is(name, "max") ? TL_NODE_GREATEST
                                                       : TL_NODE_COALESCE;
        for (tl_expr *next = call->children->next; next; next = next->next) {
            node = binary(self, kind, node, tl_compile(self, place, next));
        }
        return node;
    }
    if (tl_token_is(name, "arg") && count == 2) {
        tl_usage used = usage_of(self, place, call->children->next);
        int key = tl_is_operand(used) ? add_operand(self, used, call->children->next->span, false, false) : TL_NO_NODE;
        return combine(self, (tl_node){TL_NODE_ARG, .number = key}, node, 0, 0);
    }
    const tl_sql *sql = self->resolver->sql;
    for (size_t i = 0; count == 1 && i < sql->integer_functions.count; i++) {
        if (tl_token_is(name, sql->integer_functions.items[i]->name)) {
            return combine(self, (tl_node){TL_NODE_CALL, .number = (int64_t)i}, node, 0, 0);
        }
    }
    return tl_token_is(name, "abs") ? unary(self, TL_NODE_ABS, node) : TL_NO_NODE;
}

static int compile_cast(tl_compiler *self, const tl_expr *cast, int node) {
    const tl_token *type = cast->inside.end == cast->inside.first + 1 ? cast->inside.first : cast->span.first;
    return tl_token_is_among(type, "INTEGER INT BIGINT")  ? unary(self, TL_NODE_TO_INTEGER, node)
           : tl_token_is_among(type, "REAL FLOAT DOUBLE") ? unary(self, TL_NODE_TO_REAL, node)
                                                          : TL_NO_NODE;
}

static int compile_operator(tl_compiler *self, tl_place place, tl_expr *expr) {
    static const char *const infixes[] = {
        [TL_NODE_ADD] = "+",       [TL_NODE_SUBTRACT] = "-", [TL_NODE_MULTIPLY] = "*", [TL_NODE_DIVIDE] = "/",
        [TL_NODE_REMAINDER] = "%", [TL_NODE_AND] = "AND",    [TL_NODE_OR] = "OR"};
    int first = tl_compile(self, place, expr->children);
    if (expr->kind == TL_EXPR_CAST) {
        return compile_cast(self, expr, first);
    }
    if (expr->kind == TL_EXPR_PREFIX) {
        return tl_token_is(expr->name, "NOT") ? unary(self, TL_NODE_NOT, first)
               : tl_token_is(expr->name, "-")
                   ? binary(self, TL_NODE_SUBTRACT, tl_add_node(self, (tl_node){TL_NODE_INTEGER}), first)
                   : TL_NO_NODE;
    }
    for (tl_node_kind kind = TL_NODE_ADD; first != TL_NO_NODE && kind <= TL_NODE_OR; kind++) {
        if (infixes[kind] && tl_token_is(expr->name, infixes[kind])) {
            return binary(self, kind, first, tl_compile(self, place, expr->children->next));
        }
    }
    return TL_NO_NODE;
}

static int compile_varying(tl_compiler *self, tl_place place, tl_expr *expr) {
    switch (expr->kind) {
    case TL_EXPR_COLUMN:
        return compile_reference(self, place, expr);
    case TL_EXPR_PREFIX:
    case TL_EXPR_INFIX:
    case TL_EXPR_CAST:
        return compile_operator(self, place, expr);
    case TL_EXPR_TEST:
    case TL_EXPR_BETWEEN:
        return compile_test(self, place, expr);
    case TL_EXPR_CALL:
        return compile_function(self, place, expr);
    case TL_EXPR_CASE:
        return compile_case(self, place, expr->children);
    case TL_EXPR_SUBQUERY:
    case TL_EXPR_EXISTS:
        return tl_compile_subquery(self, place, expr);
    default:
        return TL_NO_NODE;
    }
}

/* The output of the query's stage that the expression is, or TL_NO_NODE. */
static int output_of_stage(tl_place place, tl_usage used, tl_expr *expr) {
    tl_compiler *stage = place.query->stage;
    if (used.has_aggregate || used.has_window) {
        return expr->over                                    ? tl_compile_window(stage, expr)
               : tl_is_aggregate_call(stage->resolver, expr) ? tl_compile_aggregate(stage, expr)
                                                             : TL_NO_NODE;
    }
    return stage->plan.kind == TL_PLAN_ROWS
               ? tl_add_output(stage, tl_compile(stage, (tl_place){&stage->top, place.sees_aliases}, expr))
               : tl_key_of(stage, expr, place.sees_aliases);
}

static int compile_used(tl_compiler *self, tl_place place, tl_usage used, tl_expr *expr) {
    if (tl_is_operand(used)) {
        return compile_constant(self, used, expr);
    }
    int output = place.query->stage ? output_of_stage(place, used, expr) : TL_NO_NODE;
    if (output != TL_NO_NODE) {
        return tl_compile_input(self, place.query->relation, output);
    }
    if (expr->over || (used.has_aggregate && tl_is_aggregate_call(self->resolver, expr))) {
        return place.query->is_aggregated && !expr->over ? tl_compile_subquery_aggregate(self, place.query, expr)
                                                         : TL_NO_NODE;
    }
    return compile_varying(self, place, expr);
}

int tl_compile(tl_compiler *compiler, tl_place place, tl_expr *expr) {
    expr = tl_without_parentheses(expr);
    tl_usage used = usage_of(compiler, place, expr);
    bool has_calls = used.has_aggregate || used.has_window;
    if ((has_calls && !place.query->stage && !place.query->is_aggregated) || used.cannot_move ||
        !tl_resolver_enter(compiler->resolver)) {
        return TL_NO_NODE;
    }
    tl_mark before = tl_mark_of(compiler->all);
    size_t sqlite_expressions = compiler->all->sqlite_expressions;
    int node = compile_used(compiler, place, used, expr);
    if (used.has_own_column && !used.has_outer_column && !has_calls &&
        tl_compile_as_map(compiler, place, expr, &before, &node) && expr->kind == TL_EXPR_CAST) {
        node = compile_cast(compiler, expr, node); /* a map has no affinity */
    }
    /* It gets all that it can, since one part may guard another against an error. */
    if (compiler->all->has_sqlite_inputs && !has_calls &&
        (node == TL_NO_NODE || compiler->all->sqlite_expressions != sqlite_expressions)) {
        tl_compile_in_sqlite(compiler, place, expr, &before, &node);
    }
    if (node == TL_NO_NODE) {
        tl_go_back(compiler->all, &before);
    }
    tl_resolver_leave(compiler->resolver);
    return node;
}
