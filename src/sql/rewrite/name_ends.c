#include "sql/rewrite/name_ends.h"

/* The one term of the SELECT's FROM that may have the column, or NULL. */
static tl_item *only_owner(tl_resolver *resolver, const tl_core *core, const tl_token *qualifier, tl_text name) {
    tl_item *owner = NULL;
    size_t count = 0;
    for (tl_item *item = core->items; item; item = item->next) {
        if (tl_item_is_meant(item, qualifier) && tl_item_column(resolver, item, name, false).presence != TL_ABSENT) {
            owner = item;
            count++;
        }
    }
    return count == 1 ? owner : NULL;
}

static tl_item *owner_if_named(tl_resolver *resolver, tl_expr *expr, const char *name) {
    expr = tl_without_parentheses(expr);
    return expr->kind == TL_EXPR_COLUMN && tl_name_is_among(expr->name->name, name)
               ? only_owner(resolver, expr->scope, expr->qualifier, expr->name->name)
               : NULL;
}

/* The term whose `ts` and `dur` it adds, or NULL. */
static tl_item *item_of_sum(tl_resolver *resolver, const tl_expr *sum) {
    if (sum->kind != TL_EXPR_INFIX || !tl_token_is(sum->name, "+")) {
        return NULL;
    }
    tl_item *item = owner_if_named(resolver, sum->children, "ts");
    const char *other = item ? "dur" : "ts";
    item = item ? item : owner_if_named(resolver, sum->children, "dur");
    return item == owner_if_named(resolver, sum->children->next, other) ? item : NULL;
}

/* Beside a column of text, a sum is compared as text, and a column without a type is not. */
static bool compares_alike(tl_resolver *resolver, const tl_expr *comparison) {
    bool does = true;
    for (tl_expr *operand = comparison->children; operand; operand = operand->next) {
        tl_affinity affinity = tl_expr_fact(resolver, operand).affinity;
        does &= affinity != TL_AFFINITY_TEXT && affinity != TL_AFFINITY_UNKNOWN;
    }
    return does;
}

static bool name_end(tl_resolver *resolver, const tl_expr *comparison, tl_expr *operand) {
    const tl_expr *sum = tl_without_parentheses(operand);
    tl_item *item = item_of_sum(resolver, sum);
    if (!item || tl_resolve_item(resolver, item)->kind != TL_SOURCE_TABLE) {
        return false;
    }
    const tl_token *name = item->alias ? item->alias : item->name;
    if (only_owner(resolver, sum->scope, name, TL_LITERAL(TL_END_COLUMN)) != item ||
        !compares_alike(resolver, comparison)) {
        return false;
    }
    tl_replace(sum->span, tl_format_text(resolver, "\"%.*w\"." TL_END_COLUMN, (int)name->name.length, name->name.data));
    return true;
}

static size_t name_ends_in(tl_resolver *resolver, tl_expr *condition) {
    const tl_expr *it = condition ? tl_without_parentheses(condition) : NULL;
    if (!it || it->is_negated) {
        return 0;
    }
    if (it->kind == TL_EXPR_INFIX && tl_token_is(it->name, "AND")) {
        return name_ends_in(resolver, it->children) + name_ends_in(resolver, it->children->next);
    }
    bool is_order = it->kind == TL_EXPR_BETWEEN || (it->kind == TL_EXPR_TEST && tl_op_is_order(it->op));
    size_t count = 0;
    for (tl_expr *operand = is_order ? it->children : NULL; operand; operand = operand->next) {
        count += name_end(resolver, it, operand);
    }
    return count;
}

size_t tl_name_ends(tl_resolver *resolver, const tl_core *core) {
    size_t count = name_ends_in(resolver, core->where);
    for (const tl_item *item = core->items; item; item = item->next) {
        count += name_ends_in(resolver, item->on);
    }
    return count;
}
