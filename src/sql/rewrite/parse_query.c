/* Statements, queries and their clauses. */
#include "sql/rewrite/parser.h"

enum { DEEPEST = 150 };

void tl_syntax_give_up(tl_syntax_parser *parser) {
    parser->has_given_up = true;
    for (; parser->at->kind != TL_TOKEN_END; parser->at++) {
    }
}

void *tl_syntax_node(tl_syntax_parser *parser, size_t size) {
    void *node = tl_arena_alloc(parser->memory, parser->arena, size);
    if (!node) {
        parser->status = TL_ERROR_MEMORY;
        tl_syntax_give_up(parser);
        node = &parser->spare;
    }
    return memset(node, 0, size);
}

bool tl_syntax_accept(tl_syntax_parser *parser, const char *text) {
    bool is_there = tl_token_is(parser->at, text);
    parser->at += is_there;
    return is_there;
}

void tl_syntax_expect(tl_syntax_parser *parser, const char *text) {
    if (!tl_syntax_accept(parser, text)) {
        tl_syntax_give_up(parser);
    }
}

static bool is_name(const tl_token *token) {
    return token->kind == TL_TOKEN_WORD || token->kind == TL_TOKEN_QUOTED || token->kind == TL_TOKEN_STRING;
}

const tl_token *tl_syntax_name(tl_syntax_parser *parser) {
    if (is_name(parser->at)) {
        return parser->at++;
    }
    tl_syntax_give_up(parser);
    return parser->at;
}

bool tl_syntax_enter(tl_syntax_parser *parser) {
    if (parser->depth == DEEPEST) {
        tl_syntax_give_up(parser);
        return false;
    }
    parser->depth++;
    return true;
}

static const tl_token *parse_alias(tl_syntax_parser *self) {
    static const char follows[] =
        "FROM WHERE GROUP HAVING WINDOW ORDER LIMIT UNION EXCEPT INTERSECT ON USING JOIN NATURAL "
        "LEFT RIGHT FULL INNER CROSS OUTER INDEXED NOT RETURNING";
    bool has_alias = tl_syntax_accept(self, "AS") || (is_name(self->at) && !tl_token_is_among(self->at, follows));
    return has_alias ? tl_syntax_name(self) : NULL;
}

/* The names between parentheses, if there are any. */
static tl_span parse_names(tl_syntax_parser *self) {
    if (!tl_syntax_accept(self, "(")) {
        return (tl_span){0};
    }
    tl_span names = {self->at};
    do {
        tl_syntax_name(self);
    } while (tl_syntax_accept(self, ","));
    names.end = self->at;
    tl_syntax_expect(self, ")");
    return names;
}

static void parse_results(tl_syntax_parser *self, tl_core *core) {
    core->is_distinct = !tl_syntax_accept(self, "ALL") && tl_syntax_accept(self, "DISTINCT");
    tl_result **tail = &core->results;
    do {
        tl_result *result = *tail = tl_syntax_node(self, sizeof *result);
        tail = &result->next;
        result->span.first = self->at;
        if (tl_token_is(self->at + 1, ".") && tl_token_is(self->at + 2, "*")) {
            result->qualifier = self->at;
            self->at += 3;
        } else if (!tl_syntax_accept(self, "*")) {
            result->expr = tl_parse_expr(self);
            result->alias = parse_alias(self);
        }
        result->span.end = self->at;
    } while (tl_syntax_accept(self, ","));
    core->results_span = (tl_span){core->span.first, self->at};
}

static tl_item *parse_item(tl_syntax_parser *self, tl_core *core, tl_expr ***others) {
    tl_item *item = tl_syntax_node(self, sizeof *item);
    item->span.first = self->at;
    if (tl_syntax_accept(self, "(")) {
        item->select = tl_parse_query(self, self->query->outer);
        tl_syntax_expect(self, ")");
    } else {
        item->name = tl_syntax_name(self);
        if (tl_syntax_accept(self, ".")) {
            item->schema = item->name;
            item->name = tl_syntax_name(self);
        }
        item->span.end = self->at;
        item->is_call = tl_syntax_accept(self, "(");
        if (item->is_call && !tl_syntax_accept(self, ")")) {
            *others = tl_parse_list(self, *others);
            tl_syntax_expect(self, ")");
        }
    }
    item->core = core;
    item->rows_span = (tl_span){item->span.first, self->at};
    item->alias = parse_alias(self);
    return item;
}

static void parse_from(tl_syntax_parser *self, tl_core *core) {
    tl_item **tail = &core->items;
    tl_expr **others = &core->others;
    size_t open = 0; /* parentheses around the first terms change nothing */
    for (; tl_token_is(self->at, "(") && !tl_starts_query(self->at + 1); self->at++) {
        open++;
    }
    const tl_token *join = self->at;
    do {
        const tl_token *first = self->at;
        tl_item *item = parse_item(self, core, &others);
        *tail = item;
        tail = &item->next;
        for (; join < first; join++) {
            item->is_left |= tl_token_is_among(join, "LEFT FULL");
            item->is_right |= tl_token_is_among(join, "RIGHT FULL");
            item->is_natural |= tl_token_is(join, "NATURAL");
        }
        item->on = tl_syntax_accept(self, "ON") ? tl_parse_expr(self) : NULL;
        item->using = tl_syntax_accept(self, "USING") ? parse_names(self) : (tl_span){0};
        for (; open && tl_syntax_accept(self, ")"); open--) {
        }
        for (join = self->at; tl_token_is_among(self->at, "NATURAL LEFT RIGHT FULL INNER CROSS OUTER"); self->at++) {
        }
    } while (tl_syntax_accept(self, ",") || tl_syntax_accept(self, "JOIN"));
}

static void parse_clauses(tl_syntax_parser *self, tl_core *core) {
    parse_results(self, core);
    if (tl_syntax_accept(self, "FROM")) {
        parse_from(self, core);
    }
    core->where = tl_syntax_accept(self, "WHERE") ? tl_parse_expr(self) : NULL;
    core->grouping.first = self->at;
    if (tl_syntax_accept(self, "GROUP") && tl_syntax_accept(self, "BY")) {
        tl_parse_list(self, &core->groups);
    }
    core->having = tl_syntax_accept(self, "HAVING") ? tl_parse_expr(self) : NULL;
    core->windows.first = core->grouping.end = self->at;
    tl_over **tail = &core->window_definitions;
    for (bool more = tl_syntax_accept(self, "WINDOW"); more; more = tl_syntax_accept(self, ",")) {
        const tl_token *name = tl_syntax_name(self);
        tl_syntax_expect(self, "AS");
        tl_over *definition = tl_parse_window(self);
        definition->name = name;
        *tail = definition;
        tail = &definition->next;
    }
    core->windows.end = self->at;
}

static tl_core *parse_core(tl_syntax_parser *self) {
    tl_core *core = self->scope = tl_syntax_node(self, sizeof *core);
    core->span.first = self->at;
    core->select = self->query;
    if (tl_syntax_accept(self, "VALUES")) {
        tl_parse_list(self, &core->others);
    } else {
        tl_syntax_expect(self, "SELECT");
        parse_clauses(self, core);
    }
    core->span.end = self->at;
    return core;
}

static void parse_definitions(tl_syntax_parser *self, tl_definition **tail) {
    tl_syntax_accept(self, "RECURSIVE");
    do {
        tl_definition *definition = *tail = tl_syntax_node(self, sizeof *definition);
        tail = &definition->next;
        definition->name = tl_syntax_name(self);
        definition->columns = parse_names(self);
        tl_syntax_expect(self, "AS");
        tl_syntax_accept(self, "NOT");
        tl_syntax_accept(self, "MATERIALIZED");
        tl_syntax_expect(self, "(");
        /* Which outer columns it can name depends on where it is used, so none are known. */
        definition->select = tl_parse_query(self, NULL);
        tl_syntax_expect(self, ")");
    } while (tl_syntax_accept(self, ","));
}

tl_query *tl_parse_query(tl_syntax_parser *parser, tl_core *outer) {
    tl_core *scope = parser->scope;
    tl_query *parent = parser->query;
    tl_query *query = tl_syntax_node(parser, sizeof *query);
    *query = (tl_query){.span = {parser->at}, .outer = outer, .parent = parent, .schema = parser->schema};
    if (!tl_syntax_enter(parser)) {
        return query;
    }
    parser->query = query;
    if (tl_syntax_accept(parser, "WITH")) {
        parse_definitions(parser, &query->definitions);
    }
    tl_core **tail = &query->cores;
    tl_connector connector = TL_UNION_ALL;
    for (bool more = true; more;) {
        tl_core *core = parse_core(parser);
        core->connector = connector;
        *tail = core;
        tail = &core->next;
        connector = tl_token_is(parser->at, "UNION") ? TL_UNION : TL_EXCEPT_OR_INTERSECT;
        more = tl_token_is_among(parser->at, "UNION EXCEPT INTERSECT");
        parser->at += more;
        connector = tl_syntax_accept(parser, "ALL") ? TL_UNION_ALL : connector;
    }
    query->order_span.first = parser->at;
    if (tl_syntax_accept(parser, "ORDER") && tl_syntax_accept(parser, "BY")) {
        tl_parse_order(parser, &query->order);
    }
    query->order_span.end = parser->at;
    for (tl_expr **limits = &query->limits; tl_syntax_accept(parser, "LIMIT") || tl_syntax_accept(parser, "OFFSET");) {
        limits = tl_parse_list(parser, limits);
    }
    query->span.end = parser->at;
    parser->scope = scope;
    parser->query = parent;
    parser->depth--;
    return query;
}

static tl_status finish(tl_syntax_parser *self, tl_query **query) {
    *query = tl_parse_query(self, NULL);
    tl_syntax_accept(self, ";");
    if (self->has_given_up || self->at->kind != TL_TOKEN_END) {
        *query = NULL;
    }
    return self->status;
}

tl_status tl_parse_statement(tl_memory *memory, tl_arena *arena, tl_token *tokens, tl_query **select) {
    tl_syntax_parser self = {memory, arena, tokens};
    for (; tl_token_is_among(self.at, "; EXPLAIN QUERY PLAN"); self.at++) {
    }
    bool is_creation = tl_token_is(self.at, "CREATE") &&
                       tl_token_is(self.at + 1 + tl_token_is_among(self.at + 1, "TEMP TEMPORARY"), "TABLE");
    if (is_creation || tl_token_is_among(self.at, "INSERT REPLACE")) {
        for (; self.at->kind != TL_TOKEN_END && !tl_token_is_among(self.at, "SELECT WITH VALUES"); self.at++) {
        }
    }
    return finish(&self, select);
}

tl_status tl_parse_view(tl_memory *memory, tl_arena *arena, tl_token *tokens, const char *schema, tl_definition *view) {
    tl_syntax_parser self = {memory, arena, tokens, .schema = schema};
    tl_syntax_expect(&self, "CREATE");
    tl_syntax_expect(&self, "VIEW");
    view->name = tl_syntax_name(&self);
    view->columns = parse_names(&self);
    tl_syntax_expect(&self, "AS");
    return finish(&self, &view->select);
}
