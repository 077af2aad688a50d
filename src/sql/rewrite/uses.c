#include "sql/rewrite/uses.h"

static void add_use(tl_uses *self, tl_use use) {
    tl_use *added = use.output == TL_NO_NODE ? NULL : tl_resolver_alloc(self->visitor.resolver, sizeof *added);
    if (added) {
        *added = use;
        added->next = self->first;
        self->first = added;
    }
    self->has_failed |= !added;
}

static bool gives_rows(const tl_uses *self) {
    return self->compiler->plan.kind == TL_PLAN_ROWS;
}

/* The outputs have only one alias, and a name stands for only one of them. */
static int output_for_subquery(tl_uses *self, const tl_expr *reference) {
    tl_compiler *compiler = self->compiler;
    const tl_token *qualifier = reference->qualifier;
    tl_text name = reference->name->name;
    if (qualifier && self->qualifier && !tl_same_name(qualifier->name, self->qualifier->name)) {
        return TL_NO_NODE;
    }
    self->qualifier = qualifier ? qualifier : self->qualifier;
    int output = gives_rows(self)
                     ? tl_add_output(compiler, tl_compile_column(compiler, &compiler->top, qualifier, name))
                     : tl_key_of_column(compiler, qualifier, name);
    for (const tl_use *it = self->first; it; it = it->next) {
        output = !it->expr && !it->star && tl_same_name(it->name, name) && it->output != output ? TL_NO_NODE : output;
    }
    return output;
}

/* A subquery's references stay as they are, and the outputs that they may mean keep their names. */
static bool find_inner_uses(tl_uses *self, tl_expr *expr) {
    tl_compiler *compiler = self->compiler;
    if (expr->kind == TL_EXPR_COLUMN && tl_may_be_own(compiler->resolver, self->core, expr)) {
        /* An aggregate of outer columns would be the outer query's. */
        int output = self->is_in_inner_aggregate ? TL_NO_NODE : output_for_subquery(self, expr);
        add_use(self, (tl_use){.name = expr->name->name, .output = output});
    } else if (!self->is_in_inner_aggregate && tl_is_aggregate_call(compiler->resolver, expr)) {
        self->is_in_inner_aggregate = true;
        tl_visit_parts(&self->visitor, expr);
        self->is_in_inner_aggregate = false;
        return false;
    }
    return true;
}

static bool is_own_column(const tl_uses *self, const tl_expr *expr) {
    return expr->kind == TL_EXPR_COLUMN && tl_may_be_own(self->visitor.resolver, self->core, expr);
}

static bool find_use_of_groups(tl_uses *self, tl_expr *expr) {
    bool is_aggregate = tl_is_aggregate_call(self->visitor.resolver, expr);
    int output = is_aggregate                    ? tl_compile_aggregate(self->compiler, expr)
                 : expr->kind == TL_EXPR_LITERAL ? TL_NO_NODE
                                                 : tl_key_of(self->compiler, expr, false);
    /* A column that is no key would be read from any one row of its group. */
    if (is_aggregate || output != TL_NO_NODE || is_own_column(self, expr)) {
        add_use(self, (tl_use){expr, .output = output});
        return false;
    }
    return true;
}

typedef struct aggregate_finder {
    tl_visitor visitor;
    tl_uses *uses;
    tl_term query;
} aggregate_finder;

static bool find_use_of_aggregate(tl_visitor *visitor, tl_expr *expr) {
    aggregate_finder *self = (aggregate_finder *)visitor;
    tl_compiler *compiler = self->uses->compiler;
    bool is_aggregate = tl_is_aggregate_call(visitor->resolver, expr);
    if (is_aggregate) {
        int node = tl_compile_subquery_aggregate(compiler, &self->query, expr);
        add_use(self->uses, (tl_use){expr, .output = tl_add_output(compiler, node)});
    }
    self->uses->has_failed |= expr->kind == TL_EXPR_COLUMN || expr->select;
    return !is_aggregate && !self->uses->has_failed;
}

/* For a result such as format_dur(sum(dur)), of which the operators can compute only the aggregates. */
static bool find_uses_of_aggregates(tl_uses *self, tl_expr *expr) {
    tl_compiler *compiler = self->compiler;
    tl_core *core = expr->select->cores;
    tl_uses uses_before = *self;
    tl_mark before = tl_mark_of(compiler->all);
    aggregate_finder finder = {{compiler->resolver, find_use_of_aggregate},
                               self,
                               {.core = core, .outer = {&compiler->top}, .is_aggregated = true}};
    add_use(self, (tl_use){expr, .keeps_result = true});
    tl_visit_expr(&finder.visitor, core->results->expr);
    bool are_found = !self->has_failed;
    if (!are_found) {
        *self = uses_before;
        tl_go_back(compiler->all, &before);
    }
    return are_found;
}

/* A subquery is computed for every row, which is too often if it stands in the results of groups. */
static bool find_use_of_subquery(tl_uses *self, tl_expr *expr) {
    tl_compiler *compiler = self->compiler;
    tl_place place = {&compiler->top};
    tl_usage used = tl_usage_at(compiler, place);
    tl_visit_expr(&used.visitor, expr);
    if (!used.has_own_column || used.has_outer_column || used.cannot_move ||
        (self->is_grouped && !self->is_before_grouping)) {
        return false;
    }
    int output = tl_add_output(compiler, tl_compile(compiler, place, expr));
    if (output != TL_NO_NODE) {
        add_use(self, (tl_use){expr, .output = output});
    }
    bool is_taken = output != TL_NO_NODE ||
                    (tl_is_aggregate_subquery(compiler->resolver, expr) && find_uses_of_aggregates(self, expr));
    self->leaves_subquery |= !is_taken;
    return is_taken;
}

static bool find_use_of_rows(tl_uses *self, tl_expr *expr) {
    tl_compiler *compiler = self->compiler;
    if (!self->is_before_grouping && tl_is_aggregate_call(compiler->resolver, expr)) {
        self->is_before_grouping = true;
        tl_visit_parts(&self->visitor, expr);
        self->is_before_grouping = false;
        return false;
    }
    bool is_window = expr->over && self->takes_windows;
    if (is_window || is_own_column(self, expr)) {
        int output = is_window ? tl_compile_window(compiler, expr)
                               : tl_add_output(compiler, tl_compile(compiler, (tl_place){&compiler->top}, expr));
        add_use(self, (tl_use){expr, .output = output});
        return false;
    }
    return !((expr->kind == TL_EXPR_SUBQUERY || expr->kind == TL_EXPR_EXISTS) && find_use_of_subquery(self, expr));
}

static bool find_use(tl_visitor *visitor, tl_expr *expr) {
    tl_uses *self = (tl_uses *)visitor;
    if (self->has_failed || expr->scope != self->core) {
        return !self->has_failed && find_inner_uses(self, expr);
    }
    return gives_rows(self) ? find_use_of_rows(self, expr) : find_use_of_groups(self, expr);
}

static void find_uses_of_star(tl_uses *self, const tl_result *star) {
    const tl_term *query = &self->compiler->top;
    for (const tl_term *term = query->terms; term && !self->has_failed; term = term->next) {
        tl_names all = {0};
        self->has_failed = !tl_list_star(self->visitor.resolver, term->item, star->qualifier, &all);
        for (size_t i = 0; i < all.count && !self->has_failed; i++) {
            int node = tl_compile_star_column(self->compiler, query, term, all.items[i]);
            add_use(self, (tl_use){NULL, star, all.items[i], tl_add_output(self->compiler, node)});
        }
    }
}

bool tl_find_uses(tl_uses *uses) {
    const tl_core *core = uses->core;
    tl_visitor *visitor = &uses->visitor;
    *visitor = (tl_visitor){uses->compiler->resolver, find_use};
    for (const tl_result *result = core->results; result; result = result->next) {
        tl_visit_expr(visitor, result->expr);
        if (!result->expr) {
            find_uses_of_star(uses, result);
        }
    }
    uses->is_before_grouping = true;
    for (const tl_leftover *it = uses->compiler->leftovers; it; it = it->next) {
        tl_visit_expr(visitor, it->condition);
    }
    uses->is_before_grouping = false;
    tl_visit_list(visitor, gives_rows(uses) ? core->groups : NULL);
    tl_visit_list(visitor, core->having);
    tl_visit_windows(visitor, uses->takes_windows ? NULL : core->window_definitions);
    for (tl_expr *term = uses->order; term; term = term->next) {
        tl_visit_expr(visitor, tl_result_of_term(core, term) ? NULL : term);
    }
    return !uses->has_failed;
}
