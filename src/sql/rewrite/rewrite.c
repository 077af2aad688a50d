#include "sql/rewrite/rewrite.h"

#include "sql/rewrite/memoize.h"
#include "sql/rewrite/name_ends.h"
#include "sql/rewrite/substitute.h"
#include "tables/aggregate_table.h"
#include "tables/value.h"

/* A longer statement is mostly data. */
enum { LONGEST_STATEMENT = 1 << 20 };

typedef struct rewriter {
    tl_visitor visitor;
    size_t substitutions;
} rewriter;

/* A view with a plan in it becomes a subquery. The view itself stays as it is, for whatever shadows its tables later.
 */
static void rewrite_view(rewriter *self, tl_source *view) {
    tl_resolver *resolver = self->visitor.resolver;
    const tl_definition *definition = &view->definition;
    size_t before = self->substitutions;
    view->is_visited = true;
    tl_visit_query(&self->visitor, definition->select);
    if (self->substitutions != before) {
        view->rewritten = tl_edited_text(resolver, definition->select->span);
        resolver->sql->host.engine.paths[TL_PATH_INSIDE_VIEW]++;
    }
    if (view->rewritten && definition->columns.first) {
        view->rewritten = tl_format_text(resolver, "WITH tl_view(%s) AS (%s) SELECT * FROM tl_view",
                                         tl_edited_text(resolver, definition->columns), view->rewritten);
    }
}

static void rewrite_item(tl_visitor *visitor, tl_item *item) {
    rewriter *self = (rewriter *)visitor;
    tl_source *source = tl_resolve_item(visitor->resolver, item);
    if (source->kind == TL_SOURCE_QUERY && source->schema && !source->is_visited) {
        rewrite_view(self, source);
    }
    tl_text name = item->name ? item->name->text : (tl_text){0};
    if (source->rewritten) {
        self->substitutions++;
        tl_replace(item->span, tl_format_text(visitor->resolver, item->alias ? "(%s)" : "(%s) AS %.*s",
                                              source->rewritten, (int)name.length, name.data));
    } else if (item->core->select->schema && source->schema && !item->schema) {
        /* The view's text may end up in a statement whose own names must not capture this one. */
        tl_replace(item->span,
                   tl_format_text(visitor->resolver, "\"%w\".%.*s", source->schema, (int)name.length, name.data));
    }
}

static void rewrite_query(tl_visitor *visitor, tl_query *query) {
    rewriter *self = (rewriter *)visitor;
    bool may_be_union = query->cores->next && !visitor->resolver->is_cautious;
    for (tl_core *core = query->cores; core; core = core->next) {
        self->substitutions += tl_memoize_subqueries(visitor->resolver, core);
        if (tl_substitute_plan(visitor->resolver, core)) {
            self->substitutions++;
        } else {
            self->substitutions += tl_name_ends(visitor->resolver, core);
            tl_keep_labels(visitor->resolver, core);
        }
    }
    self->substitutions += may_be_union && tl_substitute_union(visitor->resolver, query);
}

/* Operands move, so each `?` is given its number. */
static void number_parameters(tl_resolver *resolver, tl_token *token, sqlite3_stmt *written) {
    for (int last = 0; token->kind != TL_TOKEN_END; token++) {
        int64_t number = 0;
        if (token->kind == TL_TOKEN_PARAMETER && token->text.length == 1) {
            tl_replace((tl_span){token, token + 1}, tl_format_text(resolver, "?%d", ++last));
        } else if (token->kind == TL_TOKEN_PARAMETER) {
            if (token->text.data[0] != '?' || !tl_parse_integer(tl_text_after(token->text, 1), &number)) {
                const char *name = tl_format_text(resolver, "%.*s", (int)token->text.length, token->text.data);
                number = sqlite3_bind_parameter_index(written, name);
            }
            last = TL_MAX(last, (int)number);
        }
    }
}

/* Names get their numbers in the order in which they first appear. A common table expression that is never used, and
 * lists the parameters in their old order, keeps those. */
static const char *list_parameters(tl_resolver *resolver, sqlite3_stmt *written) {
    sqlite3_str *text = sqlite3_str_new(resolver->sql->db);
    for (int number = 1; number <= sqlite3_bind_parameter_count(written); number++) {
        const char *name = sqlite3_bind_parameter_name(written, number);
        sqlite3_str_appendf(text, "%s%s", number > 1 ? ", " : "", name ? name : "?");
    }
    return tl_format_text(resolver, "tl_parameters AS (SELECT 0 IN (%s))", tl_resolver_keep(resolver, text));
}

static const char *new_text(tl_resolver *resolver, tl_token *tokens, tl_query *query, sqlite3_stmt *written) {
    tl_token *body = query->definitions ? query->span.first + 1 + tl_token_is(query->span.first + 1, "RECURSIVE")
                                        : query->span.first;
    sqlite3_str *text = sqlite3_str_new(resolver->sql->db);
    tl_write_span(text, (tl_span){tokens, body});
    if (sqlite3_bind_parameter_count(written)) {
        sqlite3_str_appendf(text, query->definitions ? " %s," : " WITH %s", list_parameters(resolver, written));
    }
    sqlite3_str_appendall(text, " ");
    tl_write_span(text, (tl_span){body, query->span.end});
    return tl_resolver_keep(resolver, text);
}

static void find_units(tl_resolver *resolver, tl_query *query, sqlite3_stmt *written, const char **units) {
    tl_source source = {TL_SOURCE_QUERY, .definition = {.select = query}};
    const tl_result *result = query->cores->results;
    /* After a star, a result can be found only by its name. */
    for (int column = 0; column < sqlite3_column_count(written); column++) {
        const char *name = sqlite3_column_name(written, column);
        result = result && result->expr ? result : NULL;
        units[column] = result ? tl_compound_unit(resolver, query, result, tl_expr_fact(resolver, result->expr).unit)
                        : name ? tl_source_column(resolver, &source, tl_text_of(name)).unit
                               : NULL;
        result = result ? result->next : NULL;
    }
}

static tl_status rewrite(tl_resolver *resolver, sqlite3_stmt *written, sqlite3_stmt **fast, const char **units) {
    tl_sql *sql = resolver->sql;
    tl_text text = tl_text_of(sqlite3_sql(written));
    tl_token *tokens = NULL;
    tl_query *query = NULL;
    TL_TRY(text.length > LONGEST_STATEMENT ? TL_NOT_CERTAIN : tl_resolver_tokenize(resolver, text, &tokens));
    TL_TRY(tl_parse_statement(sql->memory, &resolver->arena, tokens, &query));
    if (query && units && !sqlite3_stmt_isexplain(written)) {
        find_units(resolver, query, written, units);
    }
    if (!query || sql->plain) {
        return resolver->status;
    }
    for (const tl_token *token = tokens; token < query->span.first; token++) {
        resolver->is_insert |= tl_token_is(token, "INTO");
    }
    resolver->is_read_only = sqlite3_stmt_readonly(written);
    rewriter self = {{resolver, NULL, rewrite_item, rewrite_query}};
    number_parameters(resolver, tokens, written);
    tl_visit_query(&self.visitor, query);
    const char *rewritten = self.substitutions ? new_text(resolver, tokens, query, written) : NULL;
    TL_TRY(resolver->status);
    return rewritten ? tl_status_from_sqlite(sqlite3_prepare_v2(sql->db, rewritten, -1, fast, NULL)) : TL_OK;
}

static tl_status rewrite_with(tl_resolver resolver, sqlite3_stmt *written, sqlite3_stmt **fast, const char **units) {
    tl_sql *sql = resolver.sql;
    *fast = NULL;
    tl_status status = rewrite(&resolver, written, fast, units);
    tl_resolver_free(&resolver);
    tl_plans_adopt(&sql->host, *fast);
    sql->refused_rewrites += status == TL_ERROR_SQL;
    /* Whatever else went wrong, the statement still runs as it was written. */
    return status == TL_ERROR_MEMORY || status == TL_ERROR_CANCELLED ? status : TL_OK;
}

tl_status tl_rewrite(tl_sql *sql, sqlite3_stmt *written, sqlite3_stmt **fast, const char **units) {
    return rewrite_with((tl_resolver){sql}, written, fast, units);
}

tl_status tl_rewrite_cautiously(tl_sql *sql, sqlite3_stmt *written, sqlite3_stmt **fast) {
    return rewrite_with((tl_resolver){sql, .is_cautious = true}, written, fast, NULL);
}
