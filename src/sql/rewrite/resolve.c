/* Names of columns, and the affinities and units of expressions. */
#include "sql/rewrite/resolve.h"

#include "cache/end_index.h"
#include "query/columns.h"

static const tl_fact perhaps = {TL_PERHAPS};

/* SQLite's rules for a declared type, and for that of a CAST. */
static tl_affinity affinity_of_type(tl_text type) {
    if (tl_text_find_any_case(type, "INT")) {
        return TL_AFFINITY_NUMERIC;
    }
    if (tl_text_find_any_case(type, "CHAR") || tl_text_find_any_case(type, "CLOB") ||
        tl_text_find_any_case(type, "TEXT")) {
        return TL_AFFINITY_TEXT;
    }
    return tl_text_find_any_case(type, "BLOB") ? TL_AFFINITY_BLOB : TL_AFFINITY_NUMERIC;
}

static tl_fact fact_of_type(tl_text type) {
    bool is_real = tl_text_find_any_case(type, "REAL") || tl_text_find_any_case(type, "FLOA") ||
                   tl_text_find_any_case(type, "DOUB");
    return (tl_fact){TL_PRESENT, affinity_of_type(type),
                     .type = tl_text_find_any_case(type, "INT") ? TL_INTEGER
                             : is_real                          ? TL_REAL
                                                                : TL_NULL};
}

static tl_fact table_column(tl_table_id table, tl_text name, bool by_star) {
    int column = by_star ? tl_column_named(tl_table_def_of(table), name) : tl_sql_column_named(table, name);
    if (column < 0) {
        bool is_end = !by_star && tl_name_is_among(name, TL_END_COLUMN) &&
                      tl_interval_columns(table, &(unsigned){0}, &(unsigned){0});
        return is_end ? (tl_fact){TL_PRESENT, TL_AFFINITY_BLOB} : (tl_fact){TL_ABSENT};
    }
    tl_type type = tl_sql_column_type(table, (unsigned)column);
    const tl_column_def *origin = tl_sql_column_origin(table, (unsigned)column);
    return (tl_fact){TL_PRESENT,
                     type == TL_TEXT ? TL_AFFINITY_TEXT
                     : type          ? TL_AFFINITY_NUMERIC
                                     : TL_AFFINITY_BLOB,
                     origin->unit, (origin->flags & TL_TIMESTAMP) || strstr(origin->name, "_ts"), type};
}

sqlite3_stmt *tl_describe_source(tl_resolver *resolver, tl_source *source) {
    if (!source->description && source->schema) {
        char *text = sqlite3_mprintf("SELECT * FROM \"%w\".\"%.*w\"", source->schema, (int)source->name.length,
                                     source->name.data);
        if (text && sqlite3_prepare_v2(resolver->sql->db, text, -1, &source->description, NULL) == SQLITE_OK) {
            source->next_described = resolver->described;
            resolver->described = source;
        }
        sqlite3_free(text);
    }
    return source->description;
}

/* SQLite does not tell for a view. A virtual table is taken to have no collations. */
static bool has_binary_collation(const tl_resolver *self, const tl_source *source, const char *column) {
    const char *collation = NULL;
    return !source->is_listed ||
           (sqlite3_table_column_metadata(self->sql->db, source->schema, source->name.data, column, NULL, &collation,
                                          NULL, NULL, NULL) == SQLITE_OK &&
            sqlite3_stricmp(collation, "BINARY") == 0);
}

/* Hidden columns, which only virtual tables have, are not told. */
static tl_fact unknown_column(tl_resolver *self, tl_source *source, tl_text name) {
    sqlite3_stmt *description = tl_describe_source(self, source);
    for (int column = 0; column < sqlite3_column_count(description); column++) {
        const char *own = sqlite3_column_name(description, column);
        if (own && tl_same_name(tl_text_of(own), name)) {
            const char *type = sqlite3_column_decltype(description, column);
            bool is_known = sqlite3_stricmp(type, "ANY") != 0 && has_binary_collation(self, source, own);
            return is_known ? fact_of_type(tl_text_of(type && *type ? type : "BLOB")) : (tl_fact){TL_PRESENT};
        }
    }
    return description && source->is_listed ? (tl_fact){TL_ABSENT} : perhaps;
}

bool tl_item_is_meant(const tl_item *item, const tl_token *qualifier) {
    const tl_token *own = item->alias ? item->alias : item->name;
    return !qualifier || (own && tl_same_name(own->name, qualifier->name));
}

tl_fact tl_item_column(tl_resolver *resolver, tl_item *item, tl_text name, bool by_star) {
    tl_source *source = tl_resolve_item(resolver, item);
    return source->kind == TL_SOURCE_TABLE ? table_column(source->table, name, by_star || item->is_call)
                                           : tl_source_column(resolver, source, name);
}

/* Where a join has the name twice, which one counts depends on the kind of join. */
static tl_fact items_column(tl_resolver *self, const tl_core *core, const tl_token *qualifier, tl_text name,
                            bool by_star) {
    tl_fact found = {TL_ABSENT};
    for (tl_item *item = core->items; item; item = item->next) {
        if (!tl_item_is_meant(item, qualifier)) {
            continue;
        }
        tl_fact own = tl_item_column(self, item, name, by_star);
        if (own.presence == TL_PRESENT && found.presence == TL_PRESENT) {
            found.affinity = TL_AFFINITY_UNKNOWN;
        } else if (own.presence != TL_ABSENT && found.presence != TL_PRESENT) {
            found = own;
        }
    }
    return found;
}

tl_text tl_result_label(const tl_result *result) {
    const tl_expr *expr = tl_without_collation(result->expr);
    if (result->alias || expr->kind == TL_EXPR_COLUMN) {
        return result->alias ? result->alias->name : expr->name->name;
    }
    /* SQLite counts a comment after the expression as a part of it. */
    return tl_text_trim(tl_text_between(result->expr->span.first->text.data, result->expr->span.end->text.data));
}

tl_result *tl_find_alias(const tl_core *core, tl_text name) {
    tl_result *result = core->results;
    for (; result && !(result->alias && tl_same_name(result->alias->name, name)); result = result->next) {
    }
    return result;
}

tl_result *tl_result_by_number(const tl_core *core, tl_expr *term) {
    int64_t number = 0;
    term = tl_without_parentheses(term);
    if (term->kind != TL_EXPR_LITERAL || !tl_parse_integer(term->span.first->text, &number)) {
        return NULL;
    }
    tl_result *result = core->results;
    for (; result && number > 1; number--) {
        result = result->next;
    }
    return result;
}

tl_result *tl_result_of_term(const tl_core *core, tl_expr *term) {
    term = tl_without_collation(term);
    return term->kind == TL_EXPR_COLUMN && !term->qualifier ? tl_find_alias(core, term->name->name)
                                                            : tl_result_by_number(core, term);
}

static const tl_result *find_listed_result(const tl_source *source, tl_text name, tl_fact *fact) {
    const tl_result *result = source->definition.select->cores->results;
    size_t column = 0;
    for (const tl_token *own = source->definition.columns.first; own < source->definition.columns.end; own += 2) {
        result = result && result->expr ? result : NULL;
        if (tl_same_name(own->name, name)) {
            bool is_described = source->built_in && column < source->built_in->column_count;
            *fact = (tl_fact){TL_PRESENT, .unit = is_described ? source->built_in->columns[column].unit : NULL};
            return result;
        }
        result = result ? result->next : NULL;
        column++;
    }
    *fact = (tl_fact){TL_ABSENT};
    return NULL;
}

const tl_result *tl_find_result(tl_resolver *resolver, const tl_source *source, tl_text name, tl_fact *fact) {
    if (source->definition.columns.first) {
        return find_listed_result(source, name, fact);
    }
    const tl_core *core = source->definition.select->cores;
    /* SQLite makes up names, such as column1 and id:1, where there are none or two are the same. */
    *fact = !core->results || memchr(name.data, ':', name.length) ? perhaps : (tl_fact){TL_ABSENT};
    for (const tl_result *result = core->results; result && fact->presence == TL_ABSENT; result = result->next) {
        *fact = result->expr ? (tl_fact){tl_same_name(tl_result_label(result), name) ? TL_PRESENT : TL_ABSENT}
                             : items_column(resolver, core, result->qualifier, name, true);
        if (fact->presence == TL_PRESENT) {
            return result;
        }
    }
    return NULL;
}

const tl_result *tl_result_beside(const tl_result *result, const tl_core *other, const tl_core *own) {
    const tl_result *found = other->results;
    for (const tl_result *at = own->results; found && found->expr && at->expr && at != result; at = at->next) {
        found = at->next->expr ? found->next : NULL;
    }
    return found && found->expr && own->results->expr ? found : NULL;
}

const char *tl_compound_unit(tl_resolver *resolver, const tl_query *query, const tl_result *result, const char *unit) {
    for (const tl_core *core = query->cores->next; unit && core; core = core->next) {
        const tl_result *beside = tl_result_beside(result, core, query->cores);
        bool is_null = beside && tl_token_is(beside->expr->span.first, "NULL") && beside->expr->kind == TL_EXPR_LITERAL;
        const char *own = beside ? tl_expr_fact(resolver, beside->expr).unit : NULL;
        unit = is_null || (own && strcmp(own, unit) == 0) ? unit : NULL;
    }
    return unit;
}

/* Places under a star are not known, so the other SELECTs must have the name under a star too. */
static const char *unit_under_stars(tl_resolver *self, const tl_query *query, tl_text name, const char *unit) {
    for (const tl_core *core = query->cores->next; unit && core; core = core->next) {
        const char *own = core->results && !core->results->expr
                              ? items_column(self, core, core->results->qualifier, name, true).unit
                              : NULL;
        unit = own && strcmp(own, unit) == 0 ? unit : NULL;
    }
    return unit;
}

/* Whether the other SELECTs of a compound give a result the affinity that the first does. */
static bool agree_on_affinity(tl_resolver *self, const tl_query *query, const tl_result *result, tl_fact first) {
    bool agree = result->expr;
    for (const tl_core *core = query->cores->next; agree && core; core = core->next) {
        const tl_result *beside = tl_result_beside(result, core, query->cores);
        tl_fact own = beside ? tl_expr_fact(self, beside->expr) : perhaps;
        agree = own.affinity == first.affinity && own.type == first.type;
    }
    return agree;
}

static tl_fact query_column(tl_resolver *self, const tl_source *source, tl_text name) {
    tl_fact fact;
    const tl_result *result = tl_find_result(self, source, name, &fact);
    const char *declared = source->definition.columns.first ? fact.unit : NULL;
    if (result && result->expr) {
        fact = tl_expr_fact(self, result->expr);
        fact.presence = TL_PRESENT;
    }
    /* A recursive query names itself in a later SELECT, where it counts as what its first gives. */
    tl_query *query = source->definition.select;
    if (result && query->cores->next && !query->is_being_asked) {
        query->is_being_asked = true;
        fact.affinity = agree_on_affinity(self, query, result, fact) ? fact.affinity : TL_AFFINITY_UNKNOWN;
        fact.unit = result->expr ? tl_compound_unit(self, query, result, fact.unit)
                                 : unit_under_stars(self, query, name, fact.unit);
        query->is_being_asked = false;
    }
    fact.unit = declared ? declared : fact.unit;
    return fact;
}

tl_fact tl_source_column(tl_resolver *resolver, tl_source *source, tl_text name) {
    if (!tl_resolver_enter(resolver)) {
        return perhaps;
    }
    tl_fact fact = source->kind == TL_SOURCE_TABLE   ? table_column(source->table, name, false)
                   : source->kind == TL_SOURCE_QUERY ? query_column(resolver, source, name)
                                                     : unknown_column(resolver, source, name);
    tl_resolver_leave(resolver);
    return fact;
}

tl_fact tl_resolve_column(tl_resolver *resolver, const tl_expr *reference, const tl_core *boundary) {
    tl_text name = reference->name->name;
    for (const tl_core *core = reference->scope; core && core != boundary; core = core->select->outer) {
        tl_fact fact = items_column(resolver, core, reference->qualifier, name, false);
        if (fact.presence != TL_ABSENT) {
            return fact;
        }
        if (!reference->qualifier && tl_find_alias(core, name)) {
            return perhaps;
        }
    }
    return (tl_fact){TL_ABSENT};
}

tl_fact tl_query_fact(tl_resolver *resolver, const tl_query *query) {
    const tl_result *first = query->cores->results;
    return first && first->expr && !query->cores->next ? tl_expr_fact(resolver, first->expr) : perhaps;
}

/* What is made of durations or sizes is one too, and so is the time between two moments. */
static const char *unit_of_computed(tl_resolver *self, const tl_expr *expr) {
    static const char keeps_unit[] =
        "sum total avg min max median percentile stddev stddev_pop abs round coalesce ifnull";
    if (expr->kind == TL_EXPR_CALL && tl_token_is_among(expr->name, "busy_time self_dur")) {
        return "ns";
    }
    if (expr->kind == TL_EXPR_CALL && expr->children && tl_token_is_among(expr->name, keeps_unit)) {
        tl_fact first = tl_expr_fact(self, expr->children);
        return first.is_moment ? NULL : first.unit;
    }
    if (expr->kind == TL_EXPR_INFIX && tl_token_is_among(expr->name, "+ -")) {
        tl_fact a = tl_expr_fact(self, expr->children);
        tl_fact b = tl_expr_fact(self, expr->children->next);
        return a.unit && b.unit && strcmp(a.unit, b.unit) == 0 && a.is_moment == b.is_moment ? a.unit : NULL;
    }
    return NULL;
}

static bool has_collation(const tl_expr *expr) {
    const tl_token *token = expr->span.first;
    for (; token < expr->span.end && !tl_token_is(token, "COLLATE"); token++) {
    }
    return token < expr->span.end;
}

tl_fact tl_expr_fact(tl_resolver *resolver, tl_expr *expr) {
    if (has_collation(expr) || !tl_resolver_enter(resolver)) {
        return perhaps;
    }
    expr = tl_without_parentheses(expr);
    tl_fact fact = {TL_PRESENT, TL_AFFINITY_NONE};
    if (expr->kind == TL_EXPR_COLUMN) {
        fact = tl_resolve_column(resolver, expr, NULL);
    } else if (expr->kind == TL_EXPR_SUBQUERY) {
        fact = tl_query_fact(resolver, expr->select);
    } else if (expr->kind == TL_EXPR_CAST || (expr->kind == TL_EXPR_PREFIX && tl_token_is(expr->name, "+"))) {
        /* Both pass a column's collation on. */
        bool is_known = tl_expr_fact(resolver, expr->children).affinity != TL_AFFINITY_UNKNOWN;
        fact = !is_known ? (tl_fact){TL_PRESENT} : expr->inside.first ? fact_of_type(tl_span_text(expr->inside)) : fact;
    } else if (expr->kind == TL_EXPR_CALL && tl_token_is_among(expr->name, "likely unlikely likelihood")) {
        fact = perhaps;
    } else {
        fact.unit = unit_of_computed(resolver, expr);
    }
    tl_resolver_leave(resolver);
    return fact;
}
