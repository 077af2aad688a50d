/* The tree of a SELECT, over its tokens. SQLite has accepted the text already, so the parser diagnoses nothing: what it
 * does not follow, it gives up on, and the statement then runs as it was written. */
#ifndef TL_SQL_REWRITE_SYNTAX_H
#define TL_SQL_REWRITE_SYNTAX_H

#include "base/arena.h"
#include "query/columns.h"
#include "query/predicate.h"

typedef enum tl_token_kind {
    TL_TOKEN_END,
    TL_TOKEN_WORD,
    TL_TOKEN_QUOTED, /* a name */
    TL_TOKEN_STRING,
    TL_TOKEN_LITERAL, /* a number or a blob */
    TL_TOKEN_PARAMETER,
    TL_TOKEN_SYMBOL,
} tl_token_kind;

typedef struct tl_token tl_token;
struct tl_token {
    tl_token_kind kind;
    tl_text text;
    tl_text name; /* without quotes */

    /* Edits. `replacement` stands for the tokens from this one up to `resume`. */
    const char *replacement;
    tl_token *resume;
};

typedef struct tl_span {
    tl_token *first;
    tl_token *end;
} tl_span;

static inline tl_text tl_span_text(tl_span span) {
    return tl_text_between(span.first->text.data, span.end[-1].text.data + span.end[-1].text.length);
}

static inline bool tl_is_word_byte(char c) {
    return tl_is_digit(c) || (tl_lower(c) >= 'a' && tl_lower(c) <= 'z') || c == '_' || c == '$' || (c & 0x80);
}

/* Whether it is this keyword or symbol. */
static inline bool tl_token_is(const tl_token *token, const char *text) {
    return (token->kind == TL_TOKEN_WORD || token->kind == TL_TOKEN_SYMBOL) &&
           tl_lower(token->text.data[0]) == tl_lower(text[0]) && tl_same_name(token->text, tl_text_of(text));
}

/* Whether it is one of these, which blanks separate. */
bool tl_name_is_among(tl_text name, const char *names);
bool tl_token_is_among(const tl_token *token, const char *keywords);

/* Reads the token at `*at` and moves past it. Its name keeps the quotes that are doubled inside it. */
tl_token tl_next_token(const char **at, const char *end);

/* The last token is TL_TOKEN_END. */
tl_status tl_tokenize(tl_memory *memory, tl_arena *arena, tl_text text, tl_token **tokens);

typedef struct tl_query tl_query;
typedef struct tl_core tl_core;

typedef enum tl_expr_kind {
    TL_EXPR_LITERAL, /* or a parameter */
    TL_EXPR_COLUMN,
    TL_EXPR_PARENTHESES,
    TL_EXPR_ROW,    /* several values in parentheses */
    TL_EXPR_PREFIX, /* `name` is the operator, here and in the next */
    TL_EXPR_INFIX,
    TL_EXPR_TEST, /* `op`, with one child, two, or for IN the members or `select` too */
    TL_EXPR_BETWEEN,
    TL_EXPR_CALL,
    TL_EXPR_CAST,
    TL_EXPR_CASE, /* without a base: pairs of WHEN and THEN, and perhaps ELSE */
    TL_EXPR_COLLATE,
    TL_EXPR_SUBQUERY,
    TL_EXPR_EXISTS,
    TL_EXPR_OTHER,
} tl_expr_kind;

typedef struct tl_expr tl_expr;

/* What follows OVER, or a definition of the WINDOW clause. */
typedef struct tl_over tl_over;
struct tl_over {
    const tl_token *name; /* of a definition */
    const tl_token *base; /* the definition that it builds on */
    tl_expr *partition;
    tl_expr *order;
    tl_span frame;
    tl_over *next;
};

struct tl_expr {
    tl_expr_kind kind;
    tl_op op;
    bool is_negated;   /* NOT IN, NOT LIKE, NOT BETWEEN */
    bool is_distinct;  /* of a call */
    bool descends;     /* as a term of ORDER BY ... */
    bool places_nulls; /* ... and with NULLS FIRST or LAST */
    tl_span span;
    tl_span inside; /* the type of a CAST; the parentheses of an IN */
    const tl_token *name;
    const tl_token *qualifier;
    tl_core *scope;
    tl_expr *children;
    tl_expr *filter;
    tl_over *over; /* of a call */
    tl_query *select;
    tl_expr *next;
};

typedef struct tl_result tl_result;
struct tl_result {
    tl_expr *expr; /* NULL for a star */
    tl_span span;
    const tl_token *qualifier;
    const tl_token *alias;
    tl_result *next;
};

typedef struct tl_source tl_source;
typedef struct tl_names tl_names;

/* A term of FROM. */
typedef struct tl_item tl_item;
struct tl_item {
    tl_span span;      /* the name, with its schema */
    tl_span rows_span; /* all before the alias */
    const tl_token *schema;
    const tl_token *name;
    const tl_token *alias;
    tl_query *select;
    bool is_call;
    bool is_left; /* its join; a FULL one is both */
    bool is_right;
    bool is_natural;
    tl_expr *on;
    tl_span using; /* the names and commas */
    tl_core *core;
    tl_source *source;          /* once resolved */
    bool has_sqlite_expression; /* a condition needs one of its columns that only SQLite computes */
    const tl_names *shared;     /* once listed: see stars.h */
    tl_item *next;
};

/* From `item` on. */
static inline bool tl_has_right_join(const tl_item *item) {
    for (; item && !item->is_right; item = item->next) {
    }
    return item;
}

typedef enum tl_connector { TL_UNION_ALL, TL_UNION, TL_EXCEPT_OR_INTERSECT } tl_connector;

struct tl_core {
    tl_connector connector; /* to the SELECTs before it */
    tl_span span;
    tl_span results_span; /* from SELECT on */
    tl_span grouping;     /* GROUP BY and HAVING */
    tl_span windows;      /* the WINDOW clause */
    bool is_distinct;
    tl_result *results; /* none for VALUES */
    tl_item *items;
    tl_expr *where;
    tl_expr *groups;
    tl_expr *having;
    tl_over *window_definitions;
    tl_expr *others; /* VALUES, and the arguments of table functions */
    tl_query *select;
    tl_core *next;
};

/* A common table expression, or a view. */
typedef struct tl_definition tl_definition;
struct tl_definition {
    const tl_token *name;
    tl_span columns; /* the names and commas between the parentheses */
    tl_query *select;
    tl_definition *next;
};

struct tl_query {
    tl_span span;
    tl_span order_span;
    tl_definition *definitions;
    tl_core *cores;
    tl_expr *order;
    tl_expr *limits;
    tl_core *outer;      /* whose columns it can name besides its own */
    tl_query *parent;    /* whose definitions it can name besides its own */
    const char *schema;  /* of the view that it is part of */
    bool is_being_asked; /* about a column, by resolve.c */
};

/* The SELECT of a query, an INSERT, a CREATE TABLE or an EXPLAIN of those. NULL where it gives up. */
tl_status tl_parse_statement(tl_memory *memory, tl_arena *arena, tl_token *tokens, tl_query **select);

/* A CREATE VIEW. `view->select` is NULL where it gives up. */
tl_status tl_parse_view(tl_memory *memory, tl_arena *arena, tl_token *tokens, const char *schema, tl_definition *view);

static inline tl_expr *tl_without_parentheses(tl_expr *expr) {
    for (; expr->kind == TL_EXPR_PARENTHESES; expr = expr->children) {
    }
    return expr;
}

static inline tl_expr *tl_without_collation(tl_expr *expr) {
    for (; expr->kind == TL_EXPR_PARENTHESES || expr->kind == TL_EXPR_COLLATE; expr = expr->children) {
    }
    return expr;
}

static inline size_t tl_expr_count(const tl_expr *list) {
    size_t count = 0;
    for (; list; list = list->next) {
        count++;
    }
    return count;
}

#endif
