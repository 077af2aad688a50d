/* FROM, ON, USING and WHERE. */
#include "query/join_order.h"
#include "sql/rewrite/compile.h"

int tl_add_relation(tl_compiler *compiler, tl_relation relation) {
    tl_plan *plan = &compiler->plan;
    if (plan->relation_count == TL_MAX_RELATIONS) {
        return TL_NO_NODE;
    }
    plan->relations[plan->relation_count] = relation;
    compiler->items[plan->relation_count] = NULL;
    compiler->origins[plan->relation_count] = (struct tl_subquery_origin){0};
    return plan->relation_count++;
}

/* ---- Terms ---- */

/* One that is optional gets exactly one relation. */
static bool open_term(tl_compiler *self, tl_term *term, bool is_optional, tl_role role) {
    const tl_source *source = tl_resolve_item(self->resolver, term->item);
    term->relation = self->plan.relation_count;
    term->is_optional = is_optional;
    self->all->reads_query |= source->kind == TL_SOURCE_QUERY;
    bool is_open = false;
    if (source->kind == TL_SOURCE_TABLE && !term->item->is_call &&
        !(self->all->has_sqlite_inputs && term->item->has_sqlite_expression)) {
        is_open = tl_add_relation(self, (tl_relation){.table = source->table}) != TL_NO_NODE;
    } else if (self->all->has_sqlite_inputs) {
        is_open = tl_open_in_sqlite(self, term);
    } else if (source->kind == TL_SOURCE_QUERY) {
        is_open = tl_open_query(self, term, source->definition.select);
    }
    if (is_open) {
        self->plan.relations[term->relation].role = role;
        self->items[term->relation] = term->item;
    }
    return is_open;
}

static bool open_items(tl_compiler *self, tl_term *query, const tl_item *end);
static bool add_joins(tl_compiler *self, const tl_term *query, tl_conditions *conditions);

/* Makes one relation of the query's terms before `end`. Several are joined by a plan of their own. */
static bool open_side(tl_compiler *self, const tl_term *query, const tl_term *end, tl_role role) {
    if (query->terms->next == end) {
        return open_term(self, query->terms, true, role);
    }
    tl_compiler *side = tl_add_plan(self->all, TL_PLAN_ROWS);
    if (!side) {
        return false;
    }
    side->top.core = query->core;
    if (!open_items(side, &side->top, end ? end->item : NULL) || !add_joins(side, &side->top, &side->plan.filters) ||
        !tl_order_joins(side)) {
        return false;
    }
    const tl_term *in_side = side->top.terms;
    for (tl_term *term = query->terms; term != end; term = term->next, in_side = in_side->next) {
        *term = (tl_term){term->item, self->plan.relation_count, .side = side, .in_side = in_side, .next = term->next};
    }
    return tl_add_relation(self, (tl_relation){TL_FROM_PLANS, .input = side->number, .role = role}) != TL_NO_NODE;
}

/* Opens the terms up to the right side of such a join. A RIGHT JOIN is a LEFT JOIN of the two sides in the other order.
 * A FULL JOIN must have the first two relations of a plan. */
static bool open_right_join(tl_compiler *self, const tl_term *query, tl_term *right) {
    self->all->has_right_join = true;
    if (!right->item->is_left) {
        return open_term(self, right, false, TL_ROLE_INNER) && open_side(self, query, right, TL_ROLE_LEFT);
    }
    if (self->plan.relation_count) {
        return open_side(self, query, right->next, TL_ROLE_INNER);
    }
    return open_side(self, query, right, TL_ROLE_INNER) && open_term(self, right, true, TL_ROLE_FULL);
}

/* Those before `end`, which is NULL for all. */
static bool open_items(tl_compiler *self, tl_term *query, const tl_item *end) {
    tl_term **tail = &query->terms;
    tl_term *last_right = NULL;
    for (tl_item *item = query->core->items; item != end; item = item->next, tail = &(*tail)->next) {
        *tail = tl_resolver_alloc(self->resolver, sizeof **tail);
        if (!*tail) {
            return false;
        }
        (*tail)->item = item;
        last_right = item->is_right ? *tail : last_right;
    }
    if (!query->terms || !tl_resolver_enter(self->resolver)) {
        return false;
    }
    bool is_open = !last_right || open_right_join(self, query, last_right);
    for (tl_term *term = last_right ? last_right->next : query->terms; is_open && term; term = term->next) {
        bool is_left = term->item->is_left;
        is_open = open_term(self, term, is_left || query->is_optional, is_left ? TL_ROLE_LEFT : TL_ROLE_INNER);
    }
    tl_resolver_leave(self->resolver);
    return is_open;
}

bool tl_open_from(tl_compiler *compiler, tl_term *query) {
    return open_items(compiler, query, NULL);
}

/* ---- Conditions ---- */

bool tl_add_condition(tl_compiler *compiler, tl_conditions *conditions, int number, bool is_negated) {
    static const tl_op opposites[] = {TL_OP_NE, TL_OP_EQ, TL_OP_GE,     TL_OP_GT,
                                      TL_OP_LE, TL_OP_LT, TL_OP_IS_NOT, TL_OP_IS};
    if (number == TL_NO_NODE || tl_node_is_text(&compiler->plan, number)) {
        return false;
    }
    tl_node node = compiler->plan.nodes[number];
    if (node.kind == (is_negated ? TL_NODE_OR : TL_NODE_AND)) {
        return tl_add_condition(compiler, conditions, node.a, is_negated) &&
               tl_add_condition(compiler, conditions, node.b, is_negated);
    }
    if (node.kind == TL_NODE_NOT) {
        return tl_add_condition(compiler, conditions, node.a, !is_negated);
    }
    if (is_negated) {
        number = node.kind == TL_NODE_COMPARE ? tl_compile_comparison(compiler, opposites[node.op], node.a, node.b)
                                              : tl_add_node(compiler, (tl_node){TL_NODE_NOT, .a = (uint8_t)number});
    }
    return tl_conditions_add(conditions, number);
}

/* Whether it joins relations, or is a filter in which no types can mix. */
static bool is_for_the_cautious(const tl_plan *plan, int node) {
    unsigned reads[TL_MAX_NODES];
    tl_plan_find_reads(plan, reads);
    int tested = node;
    for (; plan->nodes[tested].kind == TL_NODE_NOT || plan->nodes[tested].kind == TL_NODE_TEST;
         tested = plan->nodes[tested].a) {
    }
    return (reads[node] & (reads[node] - 1)) || (tl_node_column(plan, tested) && tl_node_converts(plan, tested));
}

static bool add_clause(tl_compiler *self, const tl_term *query, tl_expr *clause, bool may_leave,
                       tl_conditions *conditions) {
    if (!clause) {
        return true;
    }
    tl_expr *bare = tl_without_parentheses(clause);
    if (may_leave && bare->kind == TL_EXPR_INFIX && tl_token_is(bare->name, "AND")) {
        return add_clause(self, query, bare->children, true, conditions) &&
               add_clause(self, query, bare->children->next, true, conditions);
    }
    tl_mark before = tl_mark_of(self->all);
    tl_usage used = tl_usage_at(self, (tl_place){query, true});
    tl_visit_expr(&used.visitor, may_leave && self->leaves_correlated ? clause : NULL);
    const tl_conditions *outer = self->conditions;
    self->conditions = conditions;
    int node = used.has_outer_column ? TL_NO_NODE : tl_compile(self, (tl_place){query, true}, clause);
    self->conditions = outer;
    if (may_leave && self->resolver->is_cautious && node != TL_NO_NODE && !is_for_the_cautious(&self->plan, node)) {
        tl_go_back(self->all, &before);
        node = TL_NO_NODE;
    }
    tl_leftover *left = may_leave && node == TL_NO_NODE ? tl_resolver_alloc(self->resolver, sizeof *left) : NULL;
    if (left) {
        *left = (tl_leftover){clause, self->leftovers};
        self->leftovers = left;
    }
    return left || tl_add_condition(self, conditions, node, false);
}

bool tl_compile_clause(tl_compiler *compiler, const tl_term *query, tl_expr *clause, tl_conditions *conditions) {
    return add_clause(compiler, query, clause, false, conditions);
}

/* What a shared column is compared with: the first term's that has it, or beside a RIGHT JOIN any that is not NULL. */
static int compile_left_of_shared(tl_compiler *self, const tl_term *query, const tl_term *right, tl_text name) {
    bool has_right_join = tl_has_right_join(query->core->items);
    int node = TL_NO_NODE;
    for (const tl_term *left = query->terms; left != right && (has_right_join || node == TL_NO_NODE);
         left = left->next) {
        tl_presence presence = tl_item_column(self->resolver, left->item, name, right->item->is_natural).presence;
        if (presence != TL_ABSENT) {
            int own = presence == TL_PRESENT ? tl_compile_term_column(self, left, name) : TL_NO_NODE;
            node = node == TL_NO_NODE ? own : tl_compile_either(self, node, own);
            if (node == TL_NO_NODE) {
                break;
            }
        }
    }
    return node;
}

static bool add_shared(tl_compiler *self, const tl_term *query, const tl_term *term, tl_conditions *conditions) {
    const tl_names *shared = tl_shared_columns(self->resolver, term->item);
    for (size_t i = 0; shared && i < shared->count; i++) {
        int left = compile_left_of_shared(self, query, term, shared->items[i]);
        int right = tl_compile_term_column(self, term, shared->items[i]);
        if (left == right || !tl_conditions_add(conditions, tl_compile_comparison(self, TL_OP_EQ, left, right))) {
            return false;
        }
    }
    return shared;
}

/* Those of ON and USING, and all of the queries that are seen through. */
static bool add_joins(tl_compiler *self, const tl_term *query, tl_conditions *conditions) {
    bool may_leave = self->leaves_conditions && query == &self->top;
    for (const tl_term *term = query->terms; term; term = term->next) {
        bool is_outer = term->item->is_left || term->item->is_right;
        const tl_term *optional = term->item->is_left ? term : query->terms;
        tl_conditions *own = is_outer ? &self->plan.relations[optional->relation].on : conditions;
        if (!term->side && !(tl_compile_conditions(self, term, conditions) && add_shared(self, query, term, own) &&
                             add_clause(self, query, term->item->on, may_leave && !is_outer, own))) {
            return false;
        }
    }
    return true;
}

bool tl_compile_conditions(tl_compiler *compiler, const tl_term *query, tl_conditions *conditions) {
    bool may_leave = compiler->leaves_conditions && query == &compiler->top;
    return !query->core || (add_joins(compiler, query, conditions) &&
                            add_clause(compiler, query, query->stage ? query->core->having : query->core->where,
                                       may_leave, conditions));
}

bool tl_order_joins(tl_compiler *compiler) {
    return tl_plan_order_joins(compiler->resolver->sql->cache, &compiler->all->tree, &compiler->plan);
}

bool tl_compile_from(tl_compiler *compiler) {
    return tl_open_from(compiler, &compiler->top) &&
           tl_compile_conditions(compiler, &compiler->top, &compiler->plan.filters) && tl_order_joins(compiler);
}
