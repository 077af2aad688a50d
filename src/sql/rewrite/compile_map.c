/* Expressions that depend on one column of text and on nothing else. */
#include "sql/rewrite/compile.h"

/* Their results depend on their arguments alone, and carry nothing but a value. */
static const char pure_functions[] =
    "abs api_name char coalesce demangle format glob hex ifnull iif instr length like lower ltrim max min nullif "
    "printf quote regexp replace round rtrim short_name substr substring trim typeof unicode upper";

typedef struct mapper {
    tl_visitor visitor;
    tl_compiler *compiler;
    tl_place place;
    sqlite3_str *text;
    const tl_token *written; /* tokens before this one are in `text` */
    int column;              /* a node */
    tl_expr *reference;      /* one that leads to it */
    bool has_failed;
} mapper;

/* Spelled in one way, so that equal expressions get the same map. */
static void write_until(mapper *self, const tl_token *end) {
    for (; self->written < end; self->written++) {
        tl_text token = self->written->text;
        bool is_joined = !sqlite3_str_length(self->text) || tl_token_is_among(self->written, "( ) ,") ||
                         tl_token_is(self->written - 1, "(");
        sqlite3_str_appendall(self->text, is_joined ? "" : " ");
        for (size_t i = 0; i < token.length; i++) {
            char byte = token.data[i];
            sqlite3_str_appendchar(self->text, 1, (char)(self->written->kind == TL_TOKEN_WORD ? tl_lower(byte) : byte));
            self->has_failed |= byte == TL_MAP_TEXT || self->written->kind == TL_TOKEN_PARAMETER;
        }
    }
}

/* A name may stand for another map, through an alias or a view. */
static void write_reference(mapper *self, tl_expr *reference) {
    const tl_plan *plan = &self->compiler->plan;
    int node = tl_compile(self->compiler, self->place, reference);
    bool is_map = node != TL_NO_NODE && plan->nodes[node].kind == TL_NODE_MAP;
    int column = is_map ? plan->nodes[node].a : node;
    if (node == TL_NO_NODE || !tl_node_is_text(plan, column) ||
        (self->column != TL_NO_NODE && self->column != column)) {
        self->has_failed = true;
        return;
    }
    self->column = column;
    self->reference = reference;
    write_until(self, reference->span.first);
    sqlite3_str_appendall(self->text,
                          !sqlite3_str_length(self->text) || tl_token_is(self->written - 1, "(") ? "" : " ");
    if (is_map) {
        sqlite3_str_appendf(self->text, "(%s)", plan->maps[plan->nodes[node].number]);
    } else {
        sqlite3_str_appendchar(self->text, 1, TL_MAP_TEXT);
    }
    self->written = reference->span.end;
}

static bool write_part(tl_visitor *visitor, tl_expr *expr) {
    mapper *self = (mapper *)visitor;
    self->has_failed |= expr->select || (expr->kind == TL_EXPR_CALL && !tl_token_is_among(expr->name, pure_functions));
    if (!self->has_failed && expr->kind == TL_EXPR_COLUMN) {
        write_reference(self, expr);
    }
    return !self->has_failed;
}

/* The operators compute on numbers only. A map under AND, OR or NOT, or as a condition, is most likely one. */
static bool may_meet_text(const tl_compiler *compiler, int number) {
    const tl_node *node = &compiler->plan.nodes[number];
    bool is_logic = node->kind == TL_NODE_AND || node->kind == TL_NODE_OR || node->kind == TL_NODE_NOT;
    for (unsigned part = node->kind == TL_NODE_IF; !is_logic && part < tl_node_part_count(node); part++) {
        const tl_node *it = &compiler->plan.nodes[tl_node_part(node, part)];
        if (it->kind == TL_NODE_MAP ||
            (it->kind == TL_NODE_OPERAND && strchr(compiler->all->operands[it->number], '\''))) {
            return true;
        }
    }
    return false;
}

static int add_map(tl_compiler *compiler, int node, const char *text) {
    tl_plan *plan = &compiler->plan;
    int number = 0;
    for (; number < plan->map_count && strcmp(plan->maps[number], text) != 0; number++) {
    }
    if (node == TL_NO_NODE || number == TL_MAX_MAPS) {
        return TL_NO_NODE;
    }
    plan->maps[number] = text;
    plan->map_count += number == plan->map_count;
    return tl_add_node(compiler, (tl_node){TL_NODE_MAP, .a = (uint8_t)node, .number = number});
}

int tl_compile_in_order(tl_compiler *compiler, int node) {
    static const char itself[] = {TL_MAP_TEXT, '\0'};
    return tl_node_is_text(&compiler->plan, node) ? add_map(compiler, node, itself) : node;
}

bool tl_compile_as_map(tl_compiler *compiler, tl_place place, tl_expr *expr, const tl_mark *before, int *node) {
    /* These two have a collation, which a map would lose. */
    bool is_column = expr->kind == TL_EXPR_COLUMN || (expr->kind == TL_EXPR_PREFIX && tl_token_is(expr->name, "+"));
    if (is_column || (*node != TL_NO_NODE && !may_meet_text(compiler, *node))) {
        return false;
    }
    tl_resolver *resolver = compiler->resolver;
    tl_mark after = tl_mark_of(compiler->all);
    mapper self = {{resolver, write_part}, compiler,  place, sqlite3_str_new(resolver->sql->db),
                   expr->span.first,       TL_NO_NODE};
    tl_visit_expr(&self.visitor, expr);
    write_until(&self, expr->span.end);
    const char *text = tl_resolver_keep(resolver, self.text);
    if (self.has_failed || self.column == TL_NO_NODE || resolver->status != TL_OK) {
        tl_go_back(compiler->all, &after);
        return false;
    }
    tl_node column = compiler->plan.nodes[self.column];
    tl_go_back(compiler->all, before);
    /* A text that is no table's column may have gone with the rest. */
    int source =
        column.kind == TL_NODE_COLUMN ? tl_add_node(compiler, column) : tl_compile(compiler, place, self.reference);
    bool is_map = source != TL_NO_NODE && compiler->plan.nodes[source].kind == TL_NODE_MAP;
    *node = add_map(compiler, is_map ? compiler->plan.nodes[source].a : source, text);
    return true;
}
