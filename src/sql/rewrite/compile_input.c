/* Queries in FROM, and their columns. A column is compiled when it is first named, so those that no one reads cost
 * nothing; only a compound has all of its own from the start. */
#include "sql/rewrite/compile.h"

/* ---- Opening ---- */

static bool add_input(tl_compiler *self, const tl_compiler *first) {
    return first && tl_add_relation(self, (tl_relation){TL_FROM_PLANS, .input = first->number}) != TL_NO_NODE;
}

/* Not for an optional term, where a row that is missing must be NULL in every column. */
static bool open_core(tl_compiler *self, tl_term *term, tl_core *core) {
    tl_usage used = tl_usage_of_outputs(self->resolver, core);
    bool is_grouped = core->groups || core->having || used.has_aggregate;
    term->core = core;
    term->relation = self->plan.relation_count;
    if (used.may_have_inner_aggregate || is_grouped + used.has_window + core->is_distinct > 1) {
        return false;
    }
    if (!is_grouped && !used.has_window && !core->is_distinct) {
        return tl_open_from(self, term);
    }
    tl_compiler *stage = term->stage = tl_add_plan(self->all, is_grouped        ? TL_PLAN_GROUPS
                                                              : used.has_window ? TL_PLAN_ROWS
                                                                                : TL_PLAN_DISTINCT);
    if (!stage) {
        return false;
    }
    stage->top.core = core;
    return tl_compile_from(stage) && (used.has_window || tl_compile_keys(stage, NULL)) && add_input(self, stage);
}

/* For a new plan of rows, which are those of the SELECT. */
static bool compile_arm(tl_compiler *arm, tl_core *core) {
    return arm && open_core(arm, &arm->top, core) && tl_compile_conditions(arm, &arm->top, &arm->plan.filters) &&
           tl_order_joins(arm);
}

static bool add_all_outputs(tl_compiler *arm) {
    tl_plan *plan = &arm->plan;
    for (const tl_result *result = arm->top.core->results; result; result = result->next) {
        int node = result->expr ? tl_compile_result(arm, &arm->top, result) : TL_NO_NODE;
        if (node == TL_NO_NODE || plan->key_count == TL_MAX_OUTPUTS) {
            return false;
        }
        plan->keys[plan->key_count++] = (uint8_t)node;
    }
    return true;
}

/* Gives the first arm, or NULL. An endless recursion is fine under LIMIT, so only groups, which read all, may have one.
 * One that joins no table gives a few rows a round, and is quicker in SQLite. */
static tl_compiler *compile_arms(tl_compilation *all, const tl_query *query, bool may_recurse) {
    tl_compiler *first = NULL;
    tl_compiler *last = NULL;
    for (tl_core *core = query->cores; core; core = core->next) {
        tl_compiler *arm = core->connector == TL_EXCEPT_OR_INTERSECT || (may_recurse && core->connector == TL_UNION)
                               ? NULL
                               : tl_add_plan(all, TL_PLAN_ROWS);
        if (arm && may_recurse && !core->next && all->tree.plans[0]->kind == TL_PLAN_GROUPS) {
            arm->compound = query;
            arm->first_arm = first;
        }
        if (!compile_arm(arm, core) || !add_all_outputs(arm) ||
            (arm->plan.is_recursive && arm->plan.relation_count == 1)) {
            return NULL;
        }
        if (last) {
            last->plan.next_arm = arm->number;
        }
        first = first ? first : arm;
        last = arm;
    }
    return first;
}

/* The last UNION takes the duplicates out of all that is before it. */
static bool is_union(const tl_query *query) {
    const tl_core *last = query->cores;
    for (; last->next; last = last->next) {
    }
    return last->connector == TL_UNION;
}

bool tl_compile_union(tl_compiler *compiler, const tl_query *query) {
    const tl_compiler *first = is_union(query) ? compile_arms(compiler->all, query, false) : NULL;
    tl_plan *plan = &compiler->plan;
    if (!add_input(compiler, first) || first->plan.key_count > TL_MAX_KEYS) {
        return false;
    }
    plan->relations[0].is_union = true;
    for (; plan->key_count < first->plan.key_count; plan->key_count++) {
        plan->keys[plan->key_count] = (uint8_t)tl_compile_input(compiler, 0, plan->key_count);
    }
    return tl_order_joins(compiler);
}

/* Whether each of its rows is one of a single relation, and each of its results a column. */
static bool only_renames(const tl_core *core) {
    bool does =
        core->items && !core->items->next && !core->where && !core->groups && !core->having && !core->is_distinct;
    for (const tl_result *result = core->results; result; result = result->next) {
        does &= !result->expr || tl_without_parentheses(result->expr)->kind == TL_EXPR_COLUMN;
    }
    return does;
}

bool tl_open_query(tl_compiler *compiler, tl_term *term, const tl_query *query) {
    tl_core *core = query->cores;
    if (query == compiler->compound) {
        term->arms = compiler->first_arm;
        compiler->plan.is_recursive = true;
        return !term->is_optional &&
               tl_add_relation(compiler, (tl_relation){TL_FROM_RECURSION, .input = term->arms->number}) != TL_NO_NODE;
    }
    if (query->order || query->limits) {
        return false;
    }
    if (!core->next && !term->is_optional) {
        return open_core(compiler, term, core);
    }
    if (!core->next && only_renames(core)) {
        term->core = core;
        return tl_open_from(compiler, term);
    }
    bool is_distinct = core->next && is_union(query);
    term->arms = core->next && !is_distinct ? compile_arms(compiler->all, query, true)
                                            : tl_add_plan(compiler->all, is_distinct ? TL_PLAN_GROUPS : TL_PLAN_ROWS);
    bool is_compiled =
        term->arms && (is_distinct ? tl_compile_union(term->arms, query) : core->next || compile_arm(term->arms, core));
    return is_compiled && add_input(compiler, term->arms);
}

/* ---- Columns ---- */

int tl_add_output(tl_compiler *compiler, int node) {
    tl_plan *plan = &compiler->plan;
    int output = 0;
    for (; output < plan->key_count && plan->keys[output] != node; output++) {
    }
    if (node == TL_NO_NODE || output == TL_MAX_OUTPUTS) {
        return TL_NO_NODE;
    }
    plan->keys[output] = (uint8_t)node;
    plan->key_count += output == plan->key_count;
    return output;
}

int tl_compile_input(tl_compiler *compiler, unsigned relation, int output) {
    const tl_tree *tree = &compiler->all->tree;
    unsigned first = compiler->plan.relations[relation].input;
    tl_node node = {TL_NODE_INPUT, .relation = (uint8_t)relation, .number = output};
    for (unsigned arm = first; output != TL_NO_NODE && arm; arm = tree->plans[arm]->next_arm) {
        tl_node own = tl_plan_output(tree->plans[arm], (unsigned)output);
        node.declared = arm == first || own.declared == node.declared ? own.declared : TL_DECLARED_UNCERTAIN;
        node.may_be_text |= own.may_be_text;
        node.is_time |= own.is_time;
        node.is_expression = own.is_expression;
    }
    return tl_add_node(compiler, node);
}

static int compile_stored(tl_compiler *self, uint8_t relation, tl_text name) {
    tl_table_id table = self->plan.relations[relation].table;
    int column = tl_sql_column_named(table, name);
    const tl_computed_def *computed = column < 0 ? NULL : tl_sql_column_origin(table, (unsigned)column)->computed;
    bool lacks_keys =
        computed && table != TL_TABLE_SLICE_ARG && computed->type != TL_INTEGER && computed->type != TL_REAL;
    return tl_add_node(self,
                       (tl_node){TL_NODE_COLUMN, .relation = relation, .number = lacks_keys ? TL_NO_NODE : column});
}

/* A bare operand would lose the affinity that it has as a column. */
int tl_compile_result(tl_compiler *compiler, const tl_term *query, const tl_result *result) {
    int node = tl_compile(compiler, (tl_place){query}, result->expr);
    bool is_operand = node != TL_NO_NODE && compiler->plan.nodes[node].kind == TL_NODE_OPERAND;
    return is_operand && tl_expr_fact(compiler->resolver, result->expr).affinity != TL_AFFINITY_NONE ? TL_NO_NODE
                                                                                                     : node;
}

int tl_compile_either(tl_compiler *compiler, int a, int b) {
    return a == TL_NO_NODE || b == TL_NO_NODE
               ? TL_NO_NODE
               : tl_add_node(compiler, (tl_node){TL_NODE_COALESCE, .a = (uint8_t)a, .b = (uint8_t)b});
}

/* A name without a qualifier, of which `first` is the first term that has it. Where a later one shares it, a RIGHT JOIN
 * gives that one's, and a FULL JOIN either. A side's plan lacks the terms after it. */
static int compile_unqualified(tl_compiler *self, const tl_term *first, tl_text name) {
    int node = tl_compile_term_column(self, first, name);
    const tl_term *term = first;
    for (tl_item *item = first->item->next; item; item = item->next) {
        const tl_names *shared = item->is_right ? tl_shared_columns(self->resolver, item) : NULL;
        term = term ? term->next : NULL;
        if (item->is_right && (!shared || tl_names_have(shared, name))) {
            int own = term && shared ? tl_compile_term_column(self, term, name) : TL_NO_NODE;
            node = item->is_left ? tl_compile_either(self, node, own) : own;
        }
    }
    return node;
}

/* In the first term that has the column, if that is certain. */
static int compile_among(tl_compiler *self, const tl_term *query, const tl_token *qualifier, tl_text name,
                         bool by_star) {
    for (const tl_term *term = query->terms; term; term = term->next) {
        tl_presence presence = tl_item_is_meant(term->item, qualifier)
                                   ? tl_item_column(self->resolver, term->item, name, by_star).presence
                                   : TL_ABSENT;
        if (presence != TL_ABSENT) {
            return presence != TL_PRESENT ? TL_NO_NODE
                   : by_star              ? tl_compile_star_column(self, query, term, name)
                   : qualifier            ? tl_compile_term_column(self, term, name)
                                          : compile_unqualified(self, term, name);
        }
    }
    return TL_NO_NODE;
}

/* Before a RIGHT or FULL JOIN, even `a.*` gives a shared column as its bare name does. */
int tl_compile_star_column(tl_compiler *compiler, const tl_term *query, const tl_term *term, tl_text name) {
    bool is_shared = false;
    for (tl_item *item = term->item->next; item; item = item->next) {
        const tl_names *shared = tl_shared_columns(compiler->resolver, item);
        if (!shared) {
            return TL_NO_NODE;
        }
        is_shared |= tl_names_have(shared, name);
    }
    return is_shared && tl_has_right_join(term->item->next) ? compile_among(compiler, query, NULL, name, false)
                                                            : tl_compile_term_column(compiler, term, name);
}

/* The result may be a star that has the name. */
static int compile_named_result(tl_compiler *self, const tl_term *query, const tl_result *result, tl_text name) {
    tl_compiler *stage = query->stage;
    if (result->expr || !stage) {
        return result->expr ? tl_compile_result(self, query, result)
                            : compile_among(self, query, result->qualifier, name, true);
    }
    return tl_compile_input(self, query->relation,
                            tl_add_output(stage, compile_among(stage, &stage->top, result->qualifier, name, true)));
}

int tl_compile_term_column(tl_compiler *compiler, const tl_term *term, tl_text name) {
    const tl_source *source = term->item->source;
    if (term->side) {
        return tl_compile_input(compiler, term->relation,
                                tl_add_output(term->side, tl_compile_term_column(term->side, term->in_side, name)));
    }
    if (term->arms && term->arms->plan.kind == TL_PLAN_SQLITE) {
        return tl_compile_input(compiler, term->relation, tl_add_sqlite_output(term->arms, name));
    }
    if (source->kind == TL_SOURCE_TABLE) {
        return compile_stored(compiler, term->relation, name);
    }
    const tl_core *first = source->definition.select->cores;
    const tl_result *result = tl_find_result(compiler->resolver, source, name, &(tl_fact){0});
    if (!result) {
        return TL_NO_NODE;
    }
    if (!term->arms) {
        /* Where an outer join finds no row, even a constant is NULL. */
        int node = compile_named_result(compiler, term, result, name);
        bool is_constant = node != TL_NO_NODE && compiler->plan.nodes[node].kind < TL_NODE_COLUMN;
        return is_constant && term->is_optional ? TL_NO_NODE : node;
    }
    int output =
        first->next ? 0 : tl_add_output(term->arms, compile_named_result(term->arms, &term->arms->top, result, name));
    for (const tl_result *before = first->results; first->next && before != result; before = before->next) {
        output++;
    }
    return tl_compile_input(compiler, term->relation, output);
}

int tl_compile_column(tl_compiler *compiler, const tl_term *query, const tl_token *qualifier, tl_text name) {
    tl_compiler *joined = query->joined;
    return joined ? tl_compile_input(compiler, query->relation,
                                     tl_add_output(joined, tl_compile_column(joined, &joined->top, qualifier, name)))
                  : compile_among(compiler, query, qualifier, name, false);
}
