/* What the names in a statement stand for, as far as that is certain. */
#ifndef TL_SQL_REWRITE_RESOLVE_H
#define TL_SQL_REWRITE_RESOLVE_H

#include "sql/rewrite/syntax.h"
#include "sql/sql.h"
#include "sql/view.h"

typedef enum tl_source_kind {
    TL_SOURCE_UNKNOWN, /* a user's table, or a table function */
    TL_SOURCE_TABLE,   /* one of ours; after a call, some of its rows */
    TL_SOURCE_QUERY,   /* a subquery, a common table expression or a view */
} tl_source_kind;

struct tl_source {
    tl_source_kind kind;
    tl_table_id table;
    tl_definition definition;
    const char *schema; /* NULL unless it was found by its name in one */
    const tl_view *built_in;
    tl_text name;              /* in that schema */
    bool is_listed;            /* in its sqlite_schema, and no virtual table */
    sqlite3_stmt *description; /* of an unknown one: a SELECT * that is never run */
    tl_source *next_described;

    /* For rewrite.c, of a view. */
    bool is_visited;
    const char *rewritten;
};

typedef struct tl_catalog_entry tl_catalog_entry;

/* The work on one statement. */
typedef struct tl_resolver {
    tl_sql *sql;
    tl_arena arena;
    tl_status status; /* the first failure; functions go on with cautious answers after it */
    size_t steps;
    unsigned depth;
    bool has_random;  /* in the statement, or in a view that was read for it */
    bool may_recurse; /* likewise: one has WITH and UNION */
    bool is_insert;
    bool is_read_only;
    size_t terms_for_sqlite; /* how many were found to have `has_sqlite_expression` */
    bool is_cautious;        /* see tl_rewrite_cautiously */
    int memos;               /* the subqueries that were memoized */
    bool has_catalog;
    tl_catalog_entry *catalog;
    tl_source unknown;
    tl_source *described;
} tl_resolver;

/* The status that leaves the whole statement as it was written. */
#define TL_NOT_CERTAIN TL_ERROR_LIMIT

static inline void tl_resolver_note(tl_resolver *resolver, tl_status status) {
    resolver->status = resolver->status == TL_OK ? status : resolver->status;
}

/* As tl_tokenize. Text that has one of the names that rewriting brings in is TL_NOT_CERTAIN. */
tl_status tl_resolver_tokenize(tl_resolver *resolver, tl_text text, tl_token **tokens);

void tl_resolver_free(tl_resolver *resolver);

/* Views that use each other can make any amount of work. This is false once there was too much, or a failure. Where it
 * is true, tl_resolver_leave must follow. */
bool tl_resolver_enter(tl_resolver *resolver);

static inline void tl_resolver_leave(tl_resolver *resolver) {
    resolver->depth--;
}

/* Zeroed; NULL after a failure. */
void *tl_resolver_alloc(tl_resolver *resolver, size_t size);

/* Finishes the string, and gives a copy in the arena; "" after a failure. */
const char *tl_resolver_keep(tl_resolver *resolver, sqlite3_str *text);

/* Never NULL. */
tl_source *tl_resolve_item(tl_resolver *resolver, tl_item *item);

/* The common table expression that this name means in the query, or NULL. */
const tl_definition *tl_find_definition(const tl_query *query, tl_text name);

typedef enum tl_presence { TL_ABSENT, TL_PRESENT, TL_PERHAPS } tl_presence;

typedef enum tl_affinity {
    TL_AFFINITY_UNKNOWN,
    TL_AFFINITY_NONE,    /* an expression's */
    TL_AFFINITY_BLOB,    /* a column's without a type */
    TL_AFFINITY_NUMERIC, /* INTEGER and REAL too */
    TL_AFFINITY_TEXT,    /* and the collation is BINARY */
} tl_affinity;

typedef struct tl_fact {
    tl_presence presence;
    tl_affinity affinity;
    const char *unit; /* or NULL */
    bool is_moment;   /* a timestamp */
    tl_type type;     /* with TL_AFFINITY_NUMERIC: TL_INTEGER or TL_REAL if that is the declared one */
} tl_fact;

tl_fact tl_source_column(tl_resolver *resolver, tl_source *source, tl_text name);

/* Of an unknown source: a SELECT * that tells its columns, or NULL. */
sqlite3_stmt *tl_describe_source(tl_resolver *resolver, tl_source *source);

/* A star does not give hidden columns. */
tl_fact tl_item_column(tl_resolver *resolver, tl_item *item, tl_text name, bool by_star);

/* Whether a reference can mean this term of FROM, by its qualifier. */
bool tl_item_is_meant(const tl_item *item, const tl_token *qualifier);

/* Whether a scope inside `boundary`, which may be NULL, has the column that a reference names. */
tl_fact tl_resolve_column(tl_resolver *resolver, const tl_expr *reference, const tl_core *boundary);

tl_fact tl_expr_fact(tl_resolver *resolver, tl_expr *expr);

/* Of the first column. */
tl_fact tl_query_fact(tl_resolver *resolver, const tl_query *query);

/* The name that a result has for an outer query. */
tl_text tl_result_label(const tl_result *result);

/* The result that has this alias, or NULL. */
tl_result *tl_find_alias(const tl_core *core, tl_text name);

/* The result that a term such as `2` stands for, or NULL. In ORDER BY, which the second is for, so does an alias. */
tl_result *tl_result_by_number(const tl_core *core, tl_expr *term);
tl_result *tl_result_of_term(const tl_core *core, tl_expr *term);

/* The result of another SELECT of a compound that is in the place of one of `own`. NULL where a star hides that. */
const tl_result *tl_result_beside(const tl_result *result, const tl_core *other, const tl_core *own);

/* `unit`, which is that of a result of the query's first SELECT, if the others agree; else NULL. */
const char *tl_compound_unit(tl_resolver *resolver, const tl_query *query, const tl_result *result, const char *unit);

/* The result that gives a query's column, which may be a star; NULL if that is not certain or there is none. */
const tl_result *tl_find_result(tl_resolver *resolver, const tl_source *source, tl_text name, tl_fact *fact);

static inline bool tl_is_random(tl_text function) {
    return tl_name_is_among(function, "random randomblob");
}

/* Whether a call makes its query an aggregate one. */
bool tl_is_aggregate_call(tl_resolver *resolver, const tl_expr *call);

#endif
