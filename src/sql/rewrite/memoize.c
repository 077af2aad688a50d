#include "sql/rewrite/memoize.h"

#include "sql/rewrite/usage.h"

enum { MOST_KEYS = 8 };

/* Lists all that a subquery's value depends on. */
typedef struct key_finder {
    tl_visitor visitor;
    const tl_core *outer;
    sqlite3_str *keys;
    size_t count;
    bool is_in_aggregate;
    bool has_failed;
} key_finder;

/* An id or a time hardly comes twice. An aggregate of outer columns may be the outer query's. */
static void note_reference(key_finder *self, const tl_expr *reference) {
    tl_resolver *resolver = self->visitor.resolver;
    tl_presence inside = tl_resolve_column(resolver, reference, self->outer).presence;
    if (inside != TL_PRESENT) {
        tl_fact fact = tl_resolve_column(resolver, reference, NULL);
        self->has_failed |= inside != TL_ABSENT || fact.presence != TL_PRESENT || fact.is_moment ||
                            tl_name_is_among(reference->name->name, "id") || self->is_in_aggregate ||
                            ++self->count > MOST_KEYS;
        sqlite3_str_appendall(self->keys, ", ");
        tl_write_span(self->keys, reference->span);
    }
}

static bool note_expr(tl_visitor *visitor, tl_expr *expr) {
    key_finder *self = (key_finder *)visitor;
    if (expr->kind == TL_EXPR_COLUMN) {
        note_reference(self, expr);
    } else if (expr->kind == TL_EXPR_CALL) {
        /* A value that is remembered is no longer known to be JSON. */
        self->has_failed |= sqlite3_strnicmp(expr->name->name.data, "json", 4) == 0;
        if (!self->is_in_aggregate && tl_is_aggregate_call(visitor->resolver, expr)) {
            self->is_in_aggregate = true;
            tl_visit_parts(visitor, expr);
            self->is_in_aggregate = false;
            return false;
        }
    }
    self->has_failed |= expr->kind == TL_EXPR_COLLATE || (expr->kind == TL_EXPR_INFIX && tl_token_is(expr->name, "->"));
    return !self->has_failed;
}

/* A common table expression may name outer columns too. */
static void note_item(tl_visitor *visitor, tl_item *item) {
    ((key_finder *)visitor)->has_failed |=
        item->name && !item->schema && tl_find_definition(item->core->select, item->name->name);
}

static bool memoize(tl_resolver *resolver, const tl_core *outer, tl_expr *subquery) {
    tl_core *core = subquery->select->cores;
    if (core->next || core->span.first->replacement || !tl_usage_of_outputs(resolver, core).has_aggregate ||
        core->results->next || tl_expr_fact(resolver, subquery).affinity != TL_AFFINITY_NONE) {
        return false;
    }
    key_finder finder = {{resolver, note_expr, note_item}, outer, sqlite3_str_new(resolver->sql->db)};
    tl_visit_query(&finder.visitor, subquery->select);
    const char *keys = tl_resolver_keep(resolver, finder.keys);
    if (finder.has_failed || !finder.count) {
        return false;
    }
    int number = ++resolver->memos;
    tl_replace(subquery->span,
               tl_format_text(resolver,
                              "(CASE WHEN tl_is_known(%d%s) THEN tl_known_value() ELSE tl_remember(%s, %d%s) END)",
                              number, keys, tl_edited_text(resolver, subquery->span), number, keys));
    return true;
}

typedef struct memoizer {
    tl_visitor visitor;
    const tl_core *core;
    size_t count;
} memoizer;

static bool visit(tl_visitor *visitor, tl_expr *expr) {
    memoizer *self = (memoizer *)visitor;
    self->count += expr->kind == TL_EXPR_SUBQUERY && memoize(visitor->resolver, self->core, expr);
    return !expr->select;
}

size_t tl_memoize_subqueries(tl_resolver *resolver, const tl_core *core) {
    memoizer self = {{resolver, visit}, core};
    if (resolver->is_read_only && !resolver->has_random) {
        for (tl_result *result = core->results; result; result = result->next) {
            tl_visit_expr(&self.visitor, result->expr);
        }
        tl_visit_expr(&self.visitor, core->where);
    }
    return self.count;
}
