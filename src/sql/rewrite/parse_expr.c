/* Expressions, by precedence climbing. */
#include "sql/rewrite/parser.h"

typedef enum level { NONE, OR, AND, NOT, EQUALITY, ORDER, BITS, SUM, PRODUCT, CONCATENATION, COLLATE, PREFIX } level;

static tl_expr *parse_above(tl_syntax_parser *self, level lowest);

static tl_expr *new_expr(tl_syntax_parser *self, tl_expr_kind kind, tl_token *first) {
    tl_expr *expr = tl_syntax_node(self, sizeof *expr);
    *expr = (tl_expr){.kind = kind, .span = {first, first}, .scope = self->scope};
    return expr;
}

static tl_expr **append(tl_expr **tail, tl_expr *expr) {
    *tail = expr;
    return &expr->next;
}

tl_expr **tl_parse_list(tl_syntax_parser *parser, tl_expr **tail) {
    do {
        tail = append(tail, tl_parse_expr(parser));
    } while (tl_syntax_accept(parser, ","));
    return tail;
}

tl_expr **tl_parse_order(tl_syntax_parser *parser, tl_expr **tail) {
    do {
        tl_expr *term = tl_parse_expr(parser);
        term->descends = !tl_syntax_accept(parser, "ASC") && tl_syntax_accept(parser, "DESC");
        term->places_nulls = tl_syntax_accept(parser, "NULLS") && tl_syntax_name(parser);
        tail = append(tail, term);
    } while (tl_syntax_accept(parser, ","));
    return tail;
}

tl_over *tl_parse_window(tl_syntax_parser *parser) {
    tl_over *over = tl_syntax_node(parser, sizeof *over);
    bool has_parts = tl_syntax_accept(parser, "(");
    if (!has_parts || !tl_token_is_among(parser->at, "PARTITION ORDER ROWS RANGE GROUPS )")) {
        over->base = tl_syntax_name(parser);
    }
    if (!has_parts) {
        return over;
    }
    if (tl_syntax_accept(parser, "PARTITION") && tl_syntax_accept(parser, "BY")) {
        tl_parse_list(parser, &over->partition);
    }
    if (tl_syntax_accept(parser, "ORDER") && tl_syntax_accept(parser, "BY")) {
        tl_parse_order(parser, &over->order);
    }
    /* A frame's bounds are constants. */
    for (over->frame.first = parser->at; parser->at->kind != TL_TOKEN_END && !tl_token_is_among(parser->at, "( )");
         parser->at++) {
    }
    over->frame.end = parser->at;
    tl_syntax_expect(parser, ")");
    return over;
}

static void parse_call(tl_syntax_parser *self, tl_expr *call) {
    call->kind = TL_EXPR_CALL;
    call->is_distinct = !tl_syntax_accept(self, "ALL") && tl_syntax_accept(self, "DISTINCT");
    if (!tl_syntax_accept(self, "*") && !tl_token_is(self->at, ")")) {
        tl_parse_list(self, &call->children);
    }
    tl_syntax_expect(self, ")");
    if (tl_token_is(self->at + 1, "(") && tl_syntax_accept(self, "FILTER")) {
        tl_syntax_expect(self, "(");
        tl_syntax_expect(self, "WHERE");
        call->filter = tl_parse_expr(self);
        tl_syntax_expect(self, ")");
    }
    call->over = tl_syntax_accept(self, "OVER") ? tl_parse_window(self) : NULL;
}

static void parse_case(tl_syntax_parser *self, tl_expr *expr) {
    tl_expr **tail = &expr->children;
    expr->kind = tl_token_is(self->at, "WHEN") ? TL_EXPR_CASE : TL_EXPR_OTHER;
    if (expr->kind == TL_EXPR_OTHER) {
        tail = append(tail, tl_parse_expr(self));
    }
    while (tl_syntax_accept(self, "WHEN") || tl_syntax_accept(self, "THEN") || tl_syntax_accept(self, "ELSE")) {
        tail = append(tail, tl_parse_expr(self));
    }
    tl_syntax_expect(self, "END");
}

static void parse_cast(tl_syntax_parser *self, tl_expr *expr) {
    expr->kind = TL_EXPR_CAST;
    tl_syntax_expect(self, "(");
    expr->children = tl_parse_expr(self);
    tl_syntax_expect(self, "AS");
    expr->inside.first = self->at;
    do {
        tl_syntax_name(self);
    } while (self->at->kind == TL_TOKEN_WORD);
    expr->inside.end = self->at;
    tl_syntax_expect(self, ")");
}

static void parse_parentheses(tl_syntax_parser *self, tl_expr *expr, bool is_exists) {
    if (tl_starts_query(self->at)) {
        expr->kind = is_exists ? TL_EXPR_EXISTS : TL_EXPR_SUBQUERY;
        expr->select = tl_parse_query(self, self->scope);
    } else {
        tl_parse_list(self, &expr->children);
        expr->kind = expr->children && expr->children->next ? TL_EXPR_ROW : TL_EXPR_PARENTHESES;
    }
    tl_syntax_expect(self, ")");
}

static tl_expr *parse_primary(tl_syntax_parser *self) {
    tl_token *first = self->at;
    tl_expr *expr = new_expr(self, TL_EXPR_LITERAL, first);
    if (first->kind == TL_TOKEN_LITERAL || first->kind == TL_TOKEN_PARAMETER || first->kind == TL_TOKEN_STRING ||
        tl_token_is(first, "NULL")) {
        self->at++;
    } else if (tl_token_is_among(first, "- + ~ NOT")) {
        expr->kind = TL_EXPR_PREFIX;
        expr->name = self->at++;
        expr->children = parse_above(self, tl_token_is(first, "NOT") ? NOT : PREFIX);
    } else if (tl_syntax_accept(self, "(") || (tl_syntax_accept(self, "EXISTS") && tl_syntax_accept(self, "("))) {
        parse_parentheses(self, expr, tl_token_is(first, "EXISTS"));
    } else if (tl_syntax_accept(self, "CASE")) {
        parse_case(self, expr);
    } else if (tl_syntax_accept(self, "CAST")) {
        parse_cast(self, expr);
    } else {
        expr->kind = TL_EXPR_COLUMN;
        expr->name = tl_syntax_name(self);
        if (tl_syntax_accept(self, "(")) {
            parse_call(self, expr);
        } else if (tl_syntax_accept(self, ".")) {
            expr->qualifier = expr->name;
            expr->name = tl_syntax_name(self);
        }
    }
    expr->span.end = self->at;
    return expr;
}

static level level_of(const tl_token *token) {
    static const char *const operators[] = {
        [OR] = "OR",
        [AND] = "AND",
        [EQUALITY] = "= == != <> IS IN LIKE GLOB REGEXP MATCH BETWEEN ISNULL NOTNULL NOT",
        [ORDER] = "< <= > >=",
        [BITS] = "& | << >>",
        [SUM] = "+ -",
        [PRODUCT] = "* / %",
        [CONCATENATION] = "|| -> ->>",
        [COLLATE] = "COLLATE",
    };
    level found = COLLATE;
    for (; found > NONE && !(operators[found] && tl_token_is_among(token, operators[found])); found--) {
    }
    return found;
}

static void parse_in(tl_syntax_parser *self, tl_expr *expr) {
    expr->op = TL_OP_IN;
    expr->inside.first = self->at;
    tl_syntax_expect(self, "(");
    if (tl_starts_query(self->at)) {
        expr->select = tl_parse_query(self, self->scope);
    } else {
        tl_parse_list(self, &expr->children->next);
    }
    tl_syntax_expect(self, ")");
    expr->inside.end = self->at;
}

static void parse_is(tl_syntax_parser *self, tl_expr *expr) {
    bool differs = tl_syntax_accept(self, "NOT");
    differs ^= tl_syntax_accept(self, "DISTINCT") && tl_syntax_accept(self, "FROM");
    expr->op = differs ? TL_OP_IS_NOT : TL_OP_IS;
    tl_expr *right = expr->children->next = parse_above(self, ORDER);
    const tl_token *word = self->has_given_up ? self->at : tl_without_parentheses(right)->span.first;
    expr->kind = tl_token_is_among(word, "TRUE FALSE") ? TL_EXPR_OTHER : TL_EXPR_TEST;
}

static void parse_test(tl_syntax_parser *self, tl_expr *expr, level own) {
    expr->kind = TL_EXPR_TEST;
    expr->is_negated = tl_syntax_accept(self, "NOT");
    const tl_token *word = self->at;
    self->at += word->kind != TL_TOKEN_END;
    if (tl_token_is_among(word, "ISNULL NOTNULL NULL")) {
        expr->op = tl_token_is(word, "NOTNULL") ? TL_OP_NOT_NULL : TL_OP_IS_NULL;
    } else if (tl_token_is(word, "IN")) {
        parse_in(self, expr);
    } else if (tl_token_is(word, "IS")) {
        parse_is(self, expr);
    } else {
        tl_expr *right = expr->children->next = parse_above(self, own + 1);
        expr->op = tl_token_is(word, "<>") ? TL_OP_NE : TL_OP_EQ;
        for (tl_op op = TL_OP_NE; op <= TL_OP_REGEXP; op++) {
            expr->op = tl_token_is(word, tl_op_name(op)) ? op : expr->op;
        }
        if (tl_token_is(word, "BETWEEN")) {
            expr->kind = TL_EXPR_BETWEEN;
            tl_syntax_expect(self, "AND");
            right->next = parse_above(self, ORDER);
        } else if (own == EQUALITY && tl_syntax_accept(self, "ESCAPE")) {
            expr->kind = TL_EXPR_OTHER;
            right->next = parse_above(self, ORDER);
        } else if (tl_token_is(word, "MATCH")) {
            expr->kind = TL_EXPR_OTHER;
        }
    }
}

static tl_expr *parse_above(tl_syntax_parser *self, level lowest) {
    if (!tl_syntax_enter(self)) {
        return new_expr(self, TL_EXPR_OTHER, self->at);
    }
    unsigned depth = self->depth;
    tl_expr *left = parse_primary(self);
    /* A chain of operators deepens the tree as parentheses do, and others walk it by recursion. */
    for (level own; (own = level_of(self->at)) >= lowest && tl_syntax_enter(self);) {
        tl_expr *expr = new_expr(self, own == COLLATE ? TL_EXPR_COLLATE : TL_EXPR_INFIX, left->span.first);
        expr->children = left;
        if (own == EQUALITY || own == ORDER) {
            parse_test(self, expr, own);
        } else {
            expr->name = self->at;
            self->at += self->at->kind != TL_TOKEN_END;
            if (own == COLLATE) {
                tl_syntax_name(self);
            } else {
                left->next = parse_above(self, own + 1);
            }
        }
        expr->span.end = self->at;
        left = expr;
    }
    self->depth = depth - 1;
    return left;
}

tl_expr *tl_parse_expr(tl_syntax_parser *parser) {
    return parse_above(parser, OR);
}
