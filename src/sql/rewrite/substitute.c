#include "sql/rewrite/substitute.h"

#include "query/join_order.h"
#include "sql/rewrite/uses.h"
#include "sql/rewrite/worth.h"
#include "tables/aggregate_table.h"

/* A compound's ORDER BY is matched against the results of one SELECT after another. A number, or the name of one of the
 * first's results, means the same once their text has changed. */
static bool keeps_compound_order(const tl_query *query) {
    for (tl_expr *term = query->cores->next ? query->order : NULL; term; term = term->next) {
        const tl_expr *bare = tl_without_collation(term);
        bool is_kept = bare->kind == TL_EXPR_LITERAL;
        for (const tl_result *result = query->cores->results; result && result->expr; result = result->next) {
            is_kept |= bare->kind == TL_EXPR_COLUMN && !bare->qualifier &&
                       tl_same_name(tl_result_label(result), bare->name->name);
        }
        if (!is_kept) {
            return false;
        }
    }
    return true;
}

static bool has_select(tl_span span) {
    for (; span.first < span.end && !tl_token_is(span.first, "SELECT"); span.first++) {
    }
    return span.first < span.end;
}

static bool is_whole_statement(const tl_query *query) {
    return !query->parent && !query->schema;
}

/* Where ORDER BY names only outputs, the plan sorts, and LIMIT then stops SQLite early. */
static void take_order(tl_uses *uses) {
    tl_terms order = {0};
    for (tl_expr *term = uses->order; term; term = term->next) {
        const tl_result *result = tl_result_of_term(uses->core, term);
        tl_expr *wanted = tl_without_parentheses(result ? result->expr : term);
        const tl_use *found = uses->first;
        for (; found && !(found->expr && tl_without_parentheses(found->expr) == wanted); found = found->next) {
        }
        if (!found || order.count == TL_MAX_ORDER_TERMS || term->places_nulls ||
            tl_without_parentheses(term)->kind == TL_EXPR_COLLATE) {
            return;
        }
        order.descends[order.count] = term->descends;
        order.of[order.count++] = (uint8_t)found->output;
    }
    uses->compiler->plan.order = order;
}

/* For a SELECT that gives its plan's rows as they come. LIMIT and OFFSET add up, whichever is written first. */
static void take_limit(tl_plan *plan, const tl_query *query) {
    plan->has_limit = query->limits != NULL;
    for (const tl_expr *term = query->limits; term; term = term->next) {
        int64_t count = 0;
        plan->has_limit &=
            term->kind == TL_EXPR_LITERAL && tl_parse_integer(term->span.first->text, &count) && count < TL_NONE;
        plan->limit += (size_t)count;
    }
}

/* ---- The new text ---- */

/* Columns and casts have an affinity, and other expressions none. */
static void write_output(sqlite3_str *text, const tl_plan *plan, int output) {
    tl_declared declared = tl_plan_output(plan, (unsigned)output).declared;
    static const char *const columns[] = {
        [TL_DECLARED_NONE] = "+tl_c", [TL_DECLARED_INTEGER] = "tl_i", [TL_DECLARED_REAL] = "tl_r",
        [TL_DECLARED_TEXT] = "tl_s",  [TL_DECLARED_ANY] = "tl_c",     [TL_DECLARED_UNCERTAIN] = "+tl_c"};
    sqlite3_str_appendf(text, "%s%d", columns[declared], output);
}

static void write_source(const tl_compiler *compiler, const tl_use *uses, sqlite3_str *text, uint64_t number,
                         bool may_merge) {
    const tl_plan *plan = &compiler->plan;
    sqlite3_str_appendall(text, tl_plan_width(plan) ? " FROM (SELECT " : " FROM (SELECT NULL AS tl_c0");
    for (int output = 0; output < (int)tl_plan_width(plan); output++) {
        sqlite3_str_appendall(text, output ? ", " : "");
        write_output(text, plan, output);
        sqlite3_str_appendf(text, " AS tl_c%d", output);
    }
    for (const tl_use *named = uses; named; named = named->next) {
        if (!named->expr && !named->star) {
            sqlite3_str_appendall(text, ", ");
            write_output(text, plan, named->output);
            sqlite3_str_appendf(text, " AS \"%.*w\"", (int)named->name.length, named->name.data);
        }
    }
    sqlite3_str_appendf(text, " FROM main.tl_aggregate WHERE tl_plan = %llu", (unsigned long long)number);
    for (int i = 0; i < compiler->all->tree.operand_count; i++) {
        sqlite3_str_appendf(text, " AND tl_%c%d %s", compiler->all->text_lists >> i & 1 ? 't' : 'x', i,
                            compiler->all->operands[i]);
    }
    /* OFFSET keeps SQLite from merging this into a join, where it could build no index on the rows. */
    sqlite3_str_appendall(text, may_merge ? ")" : " LIMIT -1 OFFSET 0)");
}

/* A column has a collation, which would outrank that of the other side of a comparison; other expressions have none. */
static const char *reference_to(const tl_compiler *compiler, const tl_use *use) {
    tl_node output = tl_plan_output(&compiler->plan, (unsigned)use->output);
    bool is_plain = !output.may_be_text || tl_without_parentheses(use->expr)->kind == TL_EXPR_COLUMN;
    return tl_format_text(compiler->resolver,
                          is_plain          ? "tl_c%d"
                          : output.declared ? "(SELECT tl_c%d)"
                                            : "coalesce(tl_c%d, NULL)",
                          use->output);
}

/* The uses come last first, and so do the columns of a star. */
static void edit_uses(const tl_uses *uses) {
    tl_resolver *resolver = uses->compiler->resolver;
    const char *later = NULL;
    for (const tl_use *it = uses->first; it; it = it->next) {
        if (it->keeps_result) {
            const char *result = tl_edited_text(resolver, it->expr->select->cores->results->expr->span);
            tl_replace(it->expr->span, tl_format_text(resolver, "(SELECT %s)", result));
        } else if (it->expr) {
            tl_replace(it->expr->span, reference_to(uses->compiler, it));
        } else if (it->star) {
            const char *own = tl_format_text(resolver, "tl_c%d AS \"%.*w\"%s%s", it->output, (int)it->name.length,
                                             it->name.data, later ? ", " : "", later ? later : "");
            tl_replace(it->star->span, own);
            later = it->next && it->next->star == it->star ? own : NULL;
        }
    }
}

static void write_filter(const tl_uses *uses, sqlite3_str *text) {
    const tl_core *core = uses->core;
    if (uses->compiler->plan.kind != TL_PLAN_ROWS) {
        sqlite3_str_appendall(text, core->having ? " WHERE " : "");
        tl_write_span(text, core->having ? core->having->span : (tl_span){0});
        return;
    }
    for (const tl_leftover *it = uses->compiler->leftovers; it; it = it->next) {
        sqlite3_str_appendall(text, it == uses->compiler->leftovers ? " WHERE (" : " AND (");
        tl_write_span(text, it->condition->span);
        sqlite3_str_appendall(text, ")");
    }
    sqlite3_str_appendall(text, " ");
    tl_write_span(text, core->grouping);
}

static void edit(const tl_uses *uses, uint64_t number) {
    tl_resolver *resolver = uses->compiler->resolver;
    tl_core *core = uses->core;
    edit_uses(uses);
    tl_keep_labels(resolver, core);
    sqlite3_str *text = sqlite3_str_new(resolver->sql->db);
    tl_write_span(text, core->results_span);
    write_source(uses->compiler, uses->first, text, number,
                 is_whole_statement(core->select) && !core->select->cores->next);
    const tl_token *alias = uses->qualifier      ? uses->qualifier
                            : core->items->alias ? core->items->alias
                                                 : core->items->name;
    if (alias) {
        sqlite3_str_appendf(text, " AS \"%.*w\"", (int)alias->name.length, alias->name.data);
    }
    write_filter(uses, text);
    sqlite3_str_appendall(text, " ");
    tl_write_span(text, uses->takes_windows ? (tl_span){0} : core->windows);
    tl_replace(core->span, tl_resolver_keep(resolver, text));
    if (uses->compiler->plan.order.count) {
        tl_replace(core->select->order_span, "");
    }
}

/* ---- Substituting ---- */

static bool keep_tree(const tl_compilation *all, uint64_t *number) {
    tl_host *host = &all->resolver->sql->host;
    tl_status status = all->resolver->status == TL_OK ? tl_plans_add(host, &all->tree, number) : all->resolver->status;
    tl_resolver_note(all->resolver, status == TL_ERROR_SQL ? TL_OK : status);
    host->engine.paths[TL_PATH_THROUGH_VIEW] += status == TL_OK && all->reads_query;
    return status == TL_OK;
}

/* One way to try a SELECT. */
typedef struct attempt {
    tl_resolver *resolver;
    tl_uses uses;
    tl_usage outputs;
    bool has_sqlite_inputs;
    bool was_weighed; /* a plan took all of FROM, WHERE and the subqueries, so no other can do more */
} attempt;

static bool open_from(attempt *self, tl_uses *uses, tl_plan_kind kind) {
    const tl_query *query = uses->core->select;
    tl_compiler *compiler = uses->compiler = tl_begin_tree(self->resolver, query, kind);
    if (!compiler) {
        return false;
    }
    compiler->top.core = uses->core;
    compiler->leaves_conditions = kind == TL_PLAN_ROWS && !self->resolver->has_random;
    compiler->all->has_sqlite_inputs = self->has_sqlite_inputs;
    compiler->all->reads_all_rows = uses->is_grouped || (is_whole_statement(query) && (!query->limits || uses->order));
    return tl_compile_from(compiler);
}

static bool spares_subqueries(const tl_uses *uses) {
    bool does = uses->core->select->limits;
    for (tl_expr *term = uses->order; does && term; term = term->next) {
        const tl_result *result = tl_result_of_term(uses->core, term);
        const tl_expr *expr = result ? result->expr : term;
        does = !expr || !has_select(expr->span);
    }
    return does && !(uses->core->where && has_select(uses->core->where->span));
}

static bool substitute(attempt *self, const tl_uses *uses) {
    tl_compilation *all = uses->compiler->all;
    uint64_t number = 0;
    self->was_weighed = !uses->compiler->leftovers && !uses->leaves_subquery;
    for (size_t plan = 0; plan < all->tree.plan_count; plan++) {
        tl_plan_joins_as_subqueries(self->resolver->sql->cache, &all->tree, all->tree.plans[plan]);
    }
    bool is_kept = tl_is_worth_it(all, !uses->is_grouped && spares_subqueries(uses)) && tl_write_sqlite_inputs(all) &&
                   keep_tree(all, &number);
    if (is_kept) {
        edit(uses, number);
    }
    return is_kept;
}

static bool substitute_groups(attempt *self) {
    tl_uses uses = self->uses;
    if ((!uses.is_grouped && !uses.core->is_distinct) || self->resolver->is_cautious ||
        !open_from(self, &uses, uses.is_grouped ? TL_PLAN_GROUPS : TL_PLAN_DISTINCT) ||
        !tl_compile_keys(uses.compiler, uses.order) || !tl_find_uses(&uses)) {
        return false;
    }
    if (is_whole_statement(uses.core->select) && !(uses.is_grouped && uses.core->is_distinct) &&
        !self->outputs.has_window) {
        take_order(&uses);
    }
    return substitute(self, &uses);
}

static bool substitute_rows(attempt *self) {
    tl_uses uses = self->uses;
    const tl_query *query = uses.core->select;
    if (!open_from(self, &uses, TL_PLAN_ROWS) || uses.compiler->all->is_correlated) {
        return false;
    }
    tl_compiler *compiler = uses.compiler;
    bool has_window = self->outputs.has_window;
    tl_mark before = tl_mark_of(compiler->all);
    tl_uses with_windows = uses;
    with_windows.takes_windows = true;
    if (has_window && !uses.is_grouped && !compiler->leftovers && !self->resolver->is_cautious &&
        tl_find_uses(&with_windows)) {
        return substitute(self, &with_windows);
    }
    tl_go_back(compiler->all, &before);
    if (!uses.is_grouped && !has_window && !uses.core->is_distinct && !compiler->leftovers && !query->order &&
        !query->cores->next) {
        take_limit(&compiler->plan, query);
    }
    return tl_find_uses(&uses) && substitute(self, &uses);
}

/* The text of a tree has that of its inputs from SQLite, which may have been rewritten before. */
static bool reads_plan(const tl_core *core) {
    const tl_item *item = core->items->select ? core->items->select->cores->items : NULL;
    return item && item->name && tl_token_is(item->name, "tl_aggregate");
}

/* First with all of it on the columns, and then with SQLite's rows for the terms of FROM that are not tables. A plan of
 * rows is of no use to one table without a window or a subquery, which is the commonest SELECT of all. */
bool tl_substitute_plan(tl_resolver *resolver, tl_core *core) {
    if (!core->items || !keeps_compound_order(core->select) || reads_plan(core)) {
        return false;
    }
    tl_usage outputs = tl_usage_of_outputs(resolver, core);
    attempt self = {resolver,
                    {.core = core,
                     .order = core->select->cores->next ? NULL : core->select->order,
                     .is_grouped = core->groups || outputs.has_aggregate},
                    outputs};
    bool may_join = core->items->next || has_select((tl_span){core->span.first + 1, core->span.end});
    bool may_need_rows =
        may_join || outputs.has_window || tl_resolve_item(resolver, core->items)->kind == TL_SOURCE_QUERY;
    if (!resolver->is_cautious && (substitute_groups(&self) || (may_need_rows && substitute_rows(&self)))) {
        return true;
    }
    /* A statement of its own would not share random values, and would see the rows that an INSERT has added. */
    self.has_sqlite_inputs = true;
    for (bool tries = may_join && !resolver->has_random && !resolver->is_insert; tries && !self.was_weighed;) {
        size_t known = resolver->terms_for_sqlite;
        if (substitute_groups(&self) || substitute_rows(&self)) {
            return true;
        }
        tries = resolver->terms_for_sqlite != known;
    }
    return false;
}

bool tl_substitute_union(tl_resolver *resolver, tl_query *query) {
    tl_compiler *compiler = keeps_compound_order(query) ? tl_begin_tree(resolver, query, TL_PLAN_GROUPS) : NULL;
    bool is_possible = compiler && tl_compile_union(compiler, query) && tl_is_worth_it(compiler->all, false);
    /* Which arm's affinity a compound has depends on where it stands. */
    for (unsigned output = 0; is_possible && output < compiler->plan.key_count; output++) {
        is_possible =
            is_whole_statement(query) || tl_plan_output(&compiler->plan, output).declared != TL_DECLARED_UNCERTAIN;
    }
    uint64_t number = 0;
    if (!is_possible || !keep_tree(compiler->all, &number)) {
        return false;
    }
    sqlite3_str *text = sqlite3_str_new(resolver->sql->db);
    int output = 0;
    for (const tl_result *result = query->cores->results; result; result = result->next, output++) {
        tl_text label = tl_result_label(result);
        sqlite3_str_appendf(text, "%s tl_c%d AS \"%.*w\"", output ? "," : "SELECT", output, (int)label.length,
                            label.data);
    }
    write_source(compiler, NULL, text, number, is_whole_statement(query));
    tl_replace((tl_span){query->cores->span.first, query->order_span.first}, tl_resolver_keep(resolver, text));
    return true;
}
