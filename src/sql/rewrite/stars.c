#include "sql/rewrite/stars.h"

bool tl_names_have(const tl_names *names, tl_text name) {
    bool has = false;
    for (size_t i = 0; i < names->count; i++) {
        has |= tl_same_name(names->items[i], name);
    }
    return has;
}

/* SQLite renames a column whose name is taken, or is a truth value. */
static bool add_name(tl_names *all, tl_text name) {
    bool is_new = all->count < TL_MAX_OUTPUTS && !tl_names_have(all, name) && !tl_name_is_among(name, "true false");
    if (is_new) {
        all->items[all->count++] = name;
    }
    return is_new;
}

static bool list_results(tl_resolver *resolver, const tl_core *core, tl_names *all) {
    if (!tl_resolver_enter(resolver)) {
        return false;
    }
    bool is_listed = core->results;
    for (const tl_result *result = core->results; is_listed && result; result = result->next) {
        is_listed = !result->expr || add_name(all, tl_result_label(result));
        for (tl_item *inner = result->expr ? NULL : core->items; is_listed && inner; inner = inner->next) {
            is_listed = tl_list_star(resolver, inner, result->qualifier, all);
        }
    }
    tl_resolver_leave(resolver);
    return is_listed;
}

static bool list_columns(tl_resolver *resolver, tl_item *item, tl_names *all) {
    tl_source *source = tl_resolve_item(resolver, item);
    const tl_definition *definition = &source->definition;
    bool is_listed = true;
    if (source->kind == TL_SOURCE_UNKNOWN) {
        sqlite3_stmt *description = tl_describe_source(resolver, source);
        for (int column = 0; is_listed && column < sqlite3_column_count(description); column++) {
            const char *name = sqlite3_column_name(description, column);
            is_listed = name && add_name(all, tl_text_of(name));
        }
        return is_listed && description;
    }
    if (source->kind == TL_SOURCE_TABLE) {
        const tl_table_def *table = tl_table_def_of(source->table);
        for (unsigned column = 0; column < tl_visible_columns(table); column++) {
            is_listed &= add_name(all, tl_text_of(table->columns[column].name));
        }
        return is_listed;
    }
    for (const tl_token *name = definition->columns.first; name < definition->columns.end; name += 2) {
        is_listed &= add_name(all, name->name);
    }
    return definition->columns.first ? is_listed : list_results(resolver, definition->select->cores, all);
}

bool tl_list_star(tl_resolver *resolver, tl_item *item, const tl_token *qualifier, tl_names *names) {
    if (!tl_item_is_meant(item, qualifier)) {
        return true;
    }
    tl_names own = {0};
    const tl_names *shared = tl_shared_columns(resolver, item);
    bool is_listed = shared && list_columns(resolver, item, &own);
    for (size_t i = 0; is_listed && i < own.count; i++) {
        is_listed = (!qualifier && tl_names_have(shared, own.items[i])) || add_name(names, own.items[i]);
    }
    return is_listed;
}

static bool list_natural(tl_resolver *resolver, tl_item *item, tl_names *shared) {
    tl_names own = {0};
    bool is_listed = list_columns(resolver, item, &own);
    for (tl_item *left = item->core->items; is_listed && left != item; left = left->next) {
        tl_names others = {0};
        is_listed = list_columns(resolver, left, &others);
        for (size_t i = 0; i < own.count; i++) {
            if (tl_names_have(&others, own.items[i])) {
                add_name(shared, own.items[i]);
            }
        }
    }
    return is_listed;
}

const tl_names *tl_shared_columns(tl_resolver *resolver, tl_item *item) {
    static const tl_names none;
    if (!item->is_natural && !item->using.first) {
        return &none;
    }
    if (item->shared) {
        return item->shared;
    }
    tl_names *shared = tl_resolver_alloc(resolver, sizeof *shared);
    bool is_listed = shared && (!item->is_natural || list_natural(resolver, item, shared));
    for (const tl_token *name = item->using.first; is_listed && name < item->using.end; name += 2) {
        is_listed = add_name(shared, name->name);
    }
    return item->shared = is_listed ? shared : NULL;
}
