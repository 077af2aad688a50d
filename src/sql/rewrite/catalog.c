/* Names of tables: common table expressions hide users' tables and views, and those hide ours. */
#include "sql/rewrite/resolve.h"
#include "tables/module.h"
#include "tables/value.h"

enum { MOST_STEPS = 1000000, DEEPEST = 400, TEMP_SCHEMA = 1 };

struct tl_catalog_entry {
    const char *creation; /* of a view, until it is parsed */
    tl_source source;
    tl_catalog_entry *next;
};

void tl_resolver_free(tl_resolver *resolver) {
    for (const tl_source *source = resolver->described; source; source = source->next_described) {
        sqlite3_finalize(source->description);
    }
    tl_arena_free(&resolver->arena);
}

bool tl_resolver_enter(tl_resolver *resolver) {
    if (resolver->status == TL_OK && (++resolver->steps > MOST_STEPS || resolver->depth == DEEPEST)) {
        resolver->status = TL_NOT_CERTAIN;
    }
    resolver->depth += resolver->status == TL_OK;
    return resolver->status == TL_OK;
}

static bool is_reserved(tl_text name) {
    bool is_numbered = name.length > 4 && sqlite3_strnicmp(name.data, "tl_", 3) == 0 && tl_is_digit(name.data[4]);
    return is_numbered || tl_name_is_among(name, "tl_aggregate tl_list tl_parameters tl_plan tl_view");
}

tl_status tl_resolver_tokenize(tl_resolver *resolver, tl_text text, tl_token **tokens) {
    TL_TRY(tl_tokenize(resolver->sql->memory, &resolver->arena, text, tokens));
    bool has_with = false;
    for (const tl_token *token = *tokens; token->kind != TL_TOKEN_END; token++) {
        TL_TRY(is_reserved(token->name) && !resolver->is_cautious ? TL_NOT_CERTAIN : TL_OK);
        has_with |= tl_token_is(token, "WITH");
        resolver->may_recurse |= has_with && tl_token_is(token, "UNION");
        resolver->has_random |= tl_token_is(token + 1, "(") && tl_is_random(token->name);
    }
    return TL_OK;
}

void *tl_resolver_alloc(tl_resolver *resolver, size_t size) {
    void *block = tl_arena_alloc(resolver->sql->memory, &resolver->arena, size);
    tl_resolver_note(resolver, block ? TL_OK : TL_ERROR_MEMORY);
    return block ? memset(block, 0, size) : NULL;
}

static const char *keep_text(tl_resolver *self, const char *text) {
    const char *copy = text ? tl_arena_copy(self->sql->memory, &self->arena, text, strlen(text)) : NULL;
    tl_resolver_note(self, copy ? TL_OK : TL_ERROR_MEMORY);
    return copy ? copy : "";
}

const char *tl_resolver_keep(tl_resolver *resolver, sqlite3_str *text) {
    tl_resolver_note(resolver, tl_status_from_sqlite(sqlite3_str_errcode(text)));
    resolver->steps += (size_t)sqlite3_str_length(text) / 16;
    char *finished = sqlite3_str_finish(text);
    const char *kept = finished ? keep_text(resolver, finished) : "";
    sqlite3_free(finished);
    return kept;
}

static tl_catalog_entry **read_schema(tl_resolver *self, const char *schema, tl_catalog_entry **tail) {
    char *text = sqlite3_mprintf("SELECT name, iif(type = 'view', sql, ''), rootpage > 0 FROM \"%w\".sqlite_master "
                                 "WHERE type IN ('table', 'view')",
                                 schema);
    sqlite3_stmt *rows = NULL;
    int code = text ? sqlite3_prepare_v2(self->sql->db, text, -1, &rows, NULL) : SQLITE_NOMEM;
    sqlite3_free(text);
    while (rows && (code = sqlite3_step(rows)) == SQLITE_ROW && (*tail = tl_resolver_alloc(self, sizeof **tail))) {
        (*tail)->source.name = tl_text_of(keep_text(self, (const char *)sqlite3_column_text(rows, 0)));
        (*tail)->creation = keep_text(self, (const char *)sqlite3_column_text(rows, 1));
        (*tail)->source.schema = schema;
        (*tail)->source.is_listed = sqlite3_column_int(rows, 2) || *(*tail)->creation;
        tl_resolver_note(self, is_reserved((*tail)->source.name) ? TL_NOT_CERTAIN : TL_OK);
        tail = &(*tail)->next;
    }
    tl_resolver_note(self, tl_status_from_sqlite(code));
    sqlite3_finalize(rows);
    return tail;
}

/* In the order in which SQLite searches: temp, main, then what is attached. */
static void read_catalog(tl_resolver *self) {
    sqlite3 *db = self->sql->db;
    self->has_catalog = true;
    tl_catalog_entry **tail = &self->catalog;
    for (int place = 0; sqlite3_db_name(db, place); place++) {
        const char *schema = sqlite3_db_name(db, place <= TEMP_SCHEMA ? TEMP_SCHEMA - place : place);
        /* Reading the temporary database would create it. */
        tail = sqlite3_db_readonly(db, schema) < 0 ? tail : read_schema(self, schema, tail);
    }
}

static void parse_view(tl_resolver *self, tl_catalog_entry *entry) {
    tl_source *view = &entry->source;
    tl_token *tokens = NULL;
    tl_status status = tl_resolver_tokenize(self, tl_text_of(entry->creation), &tokens);
    status = status == TL_OK ? tl_parse_view(self->sql->memory, &self->arena, tokens, view->schema, &view->definition)
                             : status;
    tl_resolver_note(self, status);
    view->kind = view->definition.select ? TL_SOURCE_QUERY : TL_SOURCE_UNKNOWN;
    view->built_in = strstr(entry->creation, TL_BUILT_IN_MARK) ? tl_view_find(entry->source.name.data) : NULL;
    entry->creation = "";
}

static tl_source *find_entry(tl_resolver *self, const tl_item *item) {
    if (!self->has_catalog) {
        read_catalog(self);
    }
    /* A view outside temp can name only what is in its own schema. */
    const char *home = item->core->select->schema;
    tl_text schema = item->schema ? item->schema->name : tl_text_of(home && strcmp(home, "temp") != 0 ? home : "");
    for (tl_catalog_entry *entry = self->catalog; entry; entry = entry->next) {
        if (tl_same_name(entry->source.name, item->name->name) &&
            (!schema.length || tl_same_name(schema, tl_text_of(entry->source.schema)))) {
            if (*entry->creation &&
                (strcmp(entry->source.schema, "main") == 0 || strcmp(entry->source.schema, "temp") == 0)) {
                parse_view(self, entry);
            }
            return &entry->source;
        }
    }
    return NULL;
}

const tl_definition *tl_find_definition(const tl_query *query, tl_text name) {
    for (; query; query = query->parent) {
        for (const tl_definition *definition = query->definitions; definition; definition = definition->next) {
            if (tl_same_name(definition->name->name, name)) {
                return definition;
            }
        }
    }
    return NULL;
}

static void resolve_module(tl_item *item, tl_source *source) {
    source->schema = "main";
    source->name = item->name->name;
    source->table = tl_table_named(item->name->name);
    for (size_t i = 0; i < tl_row_function_count; i++) {
        if (tl_same_name(item->name->name, tl_text_of(tl_row_functions[i].name))) {
            source->table = tl_row_functions[i].table;
            item->is_call = true;
        }
    }
    source->kind = source->table < TL_TABLE_COUNT ? TL_SOURCE_TABLE : TL_SOURCE_UNKNOWN;
}

tl_source *tl_resolve_item(tl_resolver *resolver, tl_item *item) {
    if (item->source) {
        return item->source;
    }
    const tl_definition *definition =
        item->name && !item->schema ? tl_find_definition(item->core->select, item->name->name) : NULL;
    item->source = item->name && !definition ? find_entry(resolver, item) : NULL;
    if (item->source) {
        return item->source;
    }
    item->source = tl_resolver_alloc(resolver, sizeof *item->source);
    if (!item->source) {
        return &resolver->unknown;
    }
    if (item->name && !definition) {
        resolve_module(item, item->source);
    } else {
        item->source->kind = TL_SOURCE_QUERY;
        item->source->definition = definition ? *definition : (tl_definition){.select = item->select};
    }
    return item->source;
}

static tl_status read_aggregate_names(tl_sql *sql) {
    sqlite3_stmt *rows = NULL;
    const char *text = "SELECT group_concat(name, ' ') FROM pragma_function_list WHERE type != 's'";
    int code = sqlite3_prepare_v2(sql->db, text, -1, &rows, NULL);
    code = code == SQLITE_OK ? sqlite3_step(rows) : code;
    const char *names = code == SQLITE_ROW ? (const char *)sqlite3_column_text(rows, 0) : NULL;
    sql->aggregate_names = names ? tl_strdup(sql->memory, names) : NULL;
    sqlite3_finalize(rows);
    return sql->aggregate_names ? TL_OK : code == SQLITE_ERROR ? TL_ERROR_SQL : TL_ERROR_MEMORY;
}

bool tl_is_aggregate_call(tl_resolver *resolver, const tl_expr *call) {
    if (call->kind != TL_EXPR_CALL || call->over) {
        return false;
    }
    if (tl_name_is_among(call->name->name, "min max")) {
        return tl_expr_count(call->children) == 1;
    }
    if (tl_name_is_among(call->name->name, "count sum")) {
        return true;
    }
    /* Listing the aggregates takes longer than a small query, so the commonest scalar function is known too. */
    if (tl_name_is_among(call->name->name, "coalesce")) {
        return false;
    }
    tl_resolver_note(resolver, resolver->sql->aggregate_names ? TL_OK : read_aggregate_names(resolver->sql));
    return !resolver->sql->aggregate_names || tl_name_is_among(call->name->name, resolver->sql->aggregate_names);
}
