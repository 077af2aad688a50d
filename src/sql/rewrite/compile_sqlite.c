/*
 * Terms of FROM whose rows SQLite computes: users' tables, table functions, and queries that no plan can stand for.
 * Each becomes a statement of its own, so it must name no column of an outer query. Only SQLite can tell that.
 *
 * Where a condition has an expression of one term that no node can stand for, that statement gives it as one more
 * column. The term is marked first, and the SELECT compiled again, since a table of ours then comes from SQLite too.
 */
#include "sql/rewrite/compile.h"

static const double guessed_rows = 1000;

static bool is_within(const tl_item *item, const tl_query *query) {
    const tl_query *around = item->core->select;
    for (; around && around != query; around = around->parent) {
    }
    return around;
}

bool tl_open_in_sqlite(tl_compiler *compiler, tl_term *term) {
    const tl_source *source = term->item->source;
    const tl_query *query = source->kind == TL_SOURCE_QUERY ? source->definition.select : NULL;
    bool may_be_endless = query && !query->limits && compiler->resolver->may_recurse;
    if ((query && is_within(term->item, query)) || (may_be_endless && !compiler->all->reads_all_rows)) {
        return false;
    }
    tl_compiler *input = term->arms = tl_add_plan(compiler->all, TL_PLAN_SQLITE);
    if (!input) {
        return false;
    }
    input->top.item = term->item;
    input->plan.rows = guessed_rows;
    return tl_add_relation(compiler, (tl_relation){TL_FROM_PLANS, .input = input->number}) != TL_NO_NODE;
}

static tl_declared declared_of(tl_fact fact) {
    static const tl_declared declared[] = {[TL_AFFINITY_UNKNOWN] = TL_DECLARED_UNCERTAIN,
                                           [TL_AFFINITY_NONE] = TL_DECLARED_NONE,
                                           [TL_AFFINITY_BLOB] = TL_DECLARED_ANY,
                                           [TL_AFFINITY_NUMERIC] = TL_DECLARED_UNCERTAIN,
                                           [TL_AFFINITY_TEXT] = TL_DECLARED_TEXT};
    return fact.affinity == TL_AFFINITY_NUMERIC && fact.type ? (tl_declared)fact.type : declared[fact.affinity];
}

/* This only guides the choice among a join's inequalities. */
static bool sounds_like_time(tl_text name) {
    return tl_name_is_among(name, "ts t") || tl_text_find_any_case(name, "_ts") ||
           tl_text_find_any_case(name, "time") || tl_text_find_any_case(name, "start") ||
           tl_text_find_any_case(name, "end");
}

static int add_output(tl_compiler *input, tl_text text, bool is_expression, tl_fact fact) {
    const tl_plan *plan = &input->plan;
    int output = 0;
    for (; output < plan->key_count && !(plan->nodes[plan->keys[output]].is_expression == is_expression &&
                                         tl_text_equal(input->column_names[output], text));
         output++) {
    }
    if (output == TL_MAX_OUTPUTS || fact.presence != TL_PRESENT || declared_of(fact) == TL_DECLARED_UNCERTAIN) {
        return TL_NO_NODE;
    }
    input->column_names[output] = text;
    return tl_add_output(
        input, tl_add_node(input, (tl_node){TL_NODE_INPUT, .number = output, .declared = declared_of(fact),
                                            .may_be_text = true, .is_time = fact.is_moment || sounds_like_time(text),
                                            .is_expression = is_expression}));
}

int tl_add_sqlite_output(tl_compiler *input, tl_text name) {
    for (size_t output = 0; output < input->plan.key_count; output++) {
        name = tl_same_name(input->column_names[output], name) ? input->column_names[output] : name;
    }
    return add_output(input, name, false, tl_item_column(input->resolver, input->top.item, name, true));
}

/* ---- Expressions ---- */

/* Writes an expression with the bare names of its term's columns. */
typedef struct expression_writer {
    tl_visitor visitor;
    tl_compiler *compiler;
    tl_place place;
    sqlite3_str *text;
    tl_token *written; /* tokens before this one are in `text` */
    int relation;
    bool is_time;
    bool has_failed;
} expression_writer;

/* NULL unless SQLite gives the relation's rows. */
static tl_compiler *input_of(const tl_compiler *compiler, unsigned relation) {
    const tl_relation *it = &compiler->plan.relations[relation];
    tl_compiler *input = it->origin == TL_FROM_PLANS ? compiler->all->compilers[it->input] : NULL;
    return input && input->plan.kind == TL_PLAN_SQLITE ? input : NULL;
}

static void write_reference(expression_writer *self, tl_expr *reference) {
    int number = tl_compile(self->compiler, self->place, reference);
    tl_node node = number == TL_NO_NODE ? (tl_node){TL_NODE_NULL} : self->compiler->plan.nodes[number];
    if (node.kind == TL_NODE_OPERAND && !reference->qualifier && tl_token_is_among(reference->name, "TRUE FALSE")) {
        return;
    }
    const tl_compiler *input = node.kind == TL_NODE_INPUT ? input_of(self->compiler, node.relation) : NULL;
    self->has_failed = (node.kind != TL_NODE_COLUMN && !input) || node.is_expression ||
                       (self->relation != TL_NO_NODE && self->relation != node.relation);
    self->relation = node.relation;
    self->is_time |= node.is_time;
    tl_text name = input ? input->column_names[node.number] : (tl_text){"", 0};
    tl_write_span(self->text, (tl_span){self->written, reference->span.first});
    sqlite3_str_appendf(self->text, " \"%.*w\" ", (int)name.length, name.data);
    self->written = reference->span.end;
}

static bool write_part(tl_visitor *visitor, tl_expr *expr) {
    expression_writer *self = (expression_writer *)visitor;
    self->has_failed |= expr->select != NULL;
    if (!self->has_failed && expr->kind == TL_EXPR_COLUMN) {
        write_reference(self, expr);
    }
    return !self->has_failed;
}

/* Only conditions and the aggregates of subqueries may read such a column. And where an outer join gives a row of
 * NULLs, the expression need not be NULL, so for those relations only that join's own conditions may. */
static bool may_read_expression(const tl_compiler *compiler, unsigned relation) {
    const tl_plan *plan = &compiler->plan;
    const tl_relation *joined =
        &plan->relations[!relation && tl_plan_has_full_join(plan) ? TL_FULL_RELATION : relation];
    return tl_role_is_outer(joined->role) ? compiler->conditions == &joined->on
                                          : compiler->conditions || joined->role == TL_ROLE_AGGREGATE;
}

/* SQLite computes it for every row. After an error in one, only a statement that writes nothing can start again. */
void tl_compile_in_sqlite(tl_compiler *compiler, tl_place place, tl_expr *expr, const tl_mark *before, int *node) {
    tl_resolver *resolver = compiler->resolver;
    if (!resolver->is_read_only || expr->kind == TL_EXPR_COLUMN) {
        return;
    }
    tl_mark after = tl_mark_of(compiler->all);
    expression_writer self = {{resolver, write_part}, compiler,  place, sqlite3_str_new(resolver->sql->db),
                              expr->span.first,       TL_NO_NODE};
    tl_visit_expr(&self.visitor, expr);
    tl_write_span(self.text, (tl_span){self.written, expr->span.end});
    tl_text text = tl_text_of(tl_resolver_keep(resolver, self.text));
    tl_go_back(compiler->all, &after);
    tl_fact fact = tl_expr_fact(resolver, expr);
    fact.is_moment = self.is_time;
    if (self.has_failed || self.relation == TL_NO_NODE || self.relation >= before->plans[compiler->number].relations ||
        !compiler->items[self.relation] || !may_read_expression(compiler, (unsigned)self.relation) ||
        declared_of(fact) == TL_DECLARED_UNCERTAIN) {
        return;
    }
    tl_item *item = compiler->items[self.relation];
    tl_compiler *input = input_of(compiler, (unsigned)self.relation);
    if (input && item->has_sqlite_expression) {
        tl_go_back(compiler->all, before);
        *node = tl_compile_input(compiler, (unsigned)self.relation, add_output(input, text, true, fact));
        compiler->all->sqlite_expressions++;
    }
    resolver->terms_for_sqlite += !item->has_sqlite_expression;
    item->has_sqlite_expression = true;
}

/* ---- The statements ---- */

/* The term, under the common table expressions that it may name. */
static const char *closed_text(const tl_compiler *input) {
    tl_resolver *resolver = input->resolver;
    const tl_item *item = input->top.item;
    sqlite3_str *text = sqlite3_str_new(resolver->sql->db);
    sqlite3_str_appendall(text, input->plan.key_count ? "SELECT " : "SELECT NULL");
    for (int output = 0; output < input->plan.key_count; output++) {
        tl_text name = input->column_names[output];
        bool is_expression = input->plan.nodes[input->plan.keys[output]].is_expression;
        sqlite3_str_appendf(text, is_expression ? "%s%.*s AS c%d" : "%s\"%.*w\" AS c%d", output ? ", " : "",
                            (int)name.length, name.data, output + 1);
    }
    sqlite3_str_appendall(text, " FROM ");
    tl_write_span(text, item->rows_span);
    const char *select = tl_resolver_keep(resolver, text);
    bool may_name = !item->source->schema || item->is_call;
    bool has_with = false;
    for (const tl_query *query = item->core->select; may_name && query; query = query->parent) {
        if (query->definitions) {
            select = tl_format_text(resolver, has_with ? "%s SELECT * FROM (%s)" : "%s %s",
                                    tl_edited_text(resolver, (tl_span){query->span.first, query->cores->span.first}),
                                    select);
            has_with = true;
        }
    }
    return select;
}

/* Parameters become operands. Double quotes become backticks, since SQLite would read an outer query's column in them
 * as text. */
static bool write_select(tl_compiler *input) {
    tl_resolver *resolver = input->resolver;
    const char *at = closed_text(input);
    const char *end = at + strlen(at);
    sqlite3_str *text = sqlite3_str_new(resolver->sql->db);
    bool is_written = true;
    for (const char *before = at; at < end; before = at) {
        tl_token token = tl_next_token(&at, end);
        sqlite3_str_appendall(text, token.text.data > before && sqlite3_str_length(text) ? " " : "");
        if (token.kind == TL_TOKEN_PARAMETER) {
            int operand = tl_add_operand(input->all,
                                         tl_format_text(resolver, "= (%.*s)", (int)token.text.length, token.text.data),
                                         false, false);
            sqlite3_str_appendf(text, "?%d", operand + 1);
            is_written &= operand != TL_NO_NODE;
        } else if (token.kind == TL_TOKEN_QUOTED && token.text.data[0] == '"') {
            sqlite3_str_appendf(text, "`%.*s`", (int)token.name.length, token.name.data);
            is_written &=
                !memchr(token.name.data, '`', token.name.length) && !memchr(token.name.data, '"', token.name.length);
        } else {
            sqlite3_str_append(text, token.text.data, (int)token.text.length);
        }
    }
    input->plan.maps[0] = tl_resolver_keep(resolver, text);
    input->plan.map_count = 1;
    return is_written;
}

bool tl_write_sqlite_inputs(tl_compilation *all) {
    bool are_written = true;
    for (size_t number = 0; are_written && number < all->tree.plan_count; number++) {
        are_written = all->tree.plans[number]->kind != TL_PLAN_SQLITE || write_select(all->compilers[number]);
    }
    return are_written;
}
