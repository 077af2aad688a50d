#include "tables/plan_text.h"

#include <stdlib.h>

typedef struct writer {
    const tl_engine *engine;
    const tl_tree *tree;
    const tl_plan *plan;
    bool is_to_run;
    sqlite3_str *text;
} writer;

static void write_node(const writer *self, unsigned number);

static void write_plan(const writer *self, bool is_input);

/* `+member` takes the affinity of what is tested, as in a written list. But SQLite would round it to a real, which it
 * does to no written list. */
static void write_operand(const writer *self, const tl_node *node) {
    int operand = (int)node->number;
    if (!(self->tree->lists >> operand & 1)) {
        sqlite3_str_appendf(self->text, "?%d", operand + 1);
    } else if (self->is_to_run) {
        sqlite3_str_appendf(self->text, "(SELECT %smember FROM main.tl_list(%d))",
                            self->plan->nodes[node->a].declared == TL_DECLARED_REAL ? "" : "+", operand);
    } else {
        sqlite3_str_appendall(self->text, "(...)");
    }
}

/* Flat, since SQLite's parser allows little nesting. */
static void write_case(const writer *self, unsigned number) {
    sqlite3_str_appendall(self->text, "CASE");
    for (; self->plan->nodes[number].kind == TL_NODE_IF; number = self->plan->nodes[number].c) {
        sqlite3_str_appendall(self->text, " WHEN ");
        write_node(self, self->plan->nodes[number].a);
        sqlite3_str_appendall(self->text, " THEN ");
        write_node(self, self->plan->nodes[number].b);
    }
    sqlite3_str_appendall(self->text, " ELSE ");
    write_node(self, number);
    sqlite3_str_appendall(self->text, " END");
}

static void write_list(const writer *self, const char *before, const char *between, const uint8_t *nodes, size_t count,
                       const bool *descends) {
    for (size_t i = 0; i < count; i++) {
        sqlite3_str_appendall(self->text, i ? between : before);
        write_node(self, nodes[i]);
        sqlite3_str_appendall(self->text, descends && descends[i] ? " DESC" : "");
    }
}

static void write_conditions(const writer *self, const char *before, const tl_conditions *conditions) {
    write_list(self, before, " AND ", conditions->nodes, conditions->count, NULL);
}

static void write_terms(const writer *self, const char *before, const tl_terms *terms) {
    write_list(self, before, ", ", terms->of, terms->count, terms->descends);
}

static void write_aggregate(const writer *self, const tl_aggregate *aggregate) {
    sqlite3_str_appendf(self->text, "%s%s(%s", aggregate->is_count ? "coalesce(" : "",
                        tl_aggregate_name(aggregate->kind),
                        aggregate->kind == TL_COUNT_ROWS       ? "*"
                        : aggregate->kind == TL_COUNT_DISTINCT ? "DISTINCT "
                                                               : "");
    if (aggregate->kind != TL_COUNT_ROWS) {
        write_node(self, aggregate->first);
    }
    if (aggregate->kind >= TL_PERCENTILE) {
        sqlite3_str_appendall(self->text, ", ");
        write_node(self, aggregate->second);
    }
    sqlite3_str_appendall(self->text, aggregate->is_count ? "), 0)" : ")");
}

static void write_edge(const writer *self, const char *before, int64_t offset) {
    const char *way = offset < 0 ? "PRECEDING" : "FOLLOWING";
    if (offset == TL_UNBOUNDED || offset == -TL_UNBOUNDED) {
        sqlite3_str_appendf(self->text, " %s UNBOUNDED %s", before, way);
    } else if (offset) {
        sqlite3_str_appendf(self->text, " %s %lld %s", before, llabs(offset), way);
    } else {
        sqlite3_str_appendf(self->text, " %s CURRENT ROW", before);
    }
}

static void write_window(const writer *self, const tl_window *window) {
    bool is_shifted = window->kind == TL_LAG || window->kind == TL_LEAD;
    if (window->kind == TL_WINDOW_AGGREGATE) {
        write_aggregate(self, &window->call);
    } else {
        sqlite3_str_appendf(self->text, "%s(", tl_window_name(window->kind));
        write_list(self, "", "", &window->call.first, window->kind >= TL_LAG, NULL);
        if (is_shifted || window->kind == TL_NTILE || window->kind == TL_NTH_VALUE) {
            sqlite3_str_appendf(self->text, "%s%lld", window->kind == TL_NTILE ? "" : ", ", (long long)window->number);
        }
        write_list(self, ", ", "", &window->call.second, is_shifted, NULL);
        sqlite3_str_appendall(self->text, ")");
    }
    sqlite3_str_appendall(self->text, " OVER (");
    write_terms(self, "PARTITION BY ", &window->partition);
    write_terms(self, window->partition.count ? " ORDER BY " : "ORDER BY ", &window->order);
    if (window->kind >= TL_FIRST_VALUE) {
        write_edge(self, window->frame.is_range ? "RANGE BETWEEN" : "ROWS BETWEEN", window->frame.start);
        write_edge(self, "AND", window->frame.end);
    }
    sqlite3_str_appendall(self->text, ")");
}

/* Whether columns need the name of their relation. */
static bool has_aliases(const writer *self) {
    return self->plan->relation_count > 1 || self->tree->plan_count > 1;
}

static writer writer_of(const writer *self, unsigned plan) {
    return (writer){self->engine, self->tree, self->tree->plans[plan], self->is_to_run, self->text};
}

static void write_arms(const writer *self, const tl_relation *relation) {
    unsigned last = relation->input;
    for (; self->tree->plans[last]->next_arm; last = self->tree->plans[last]->next_arm) {
    }
    bool is_recursive = self->tree->plans[last]->is_recursive;
    sqlite3_str_appendf(self->text, is_recursive ? "(WITH RECURSIVE r%u AS (" : "(", relation->input);
    for (unsigned arm = relation->input; arm; arm = self->tree->plans[arm]->next_arm) {
        sqlite3_str_appendall(self->text, arm == relation->input ? "" : relation->is_union ? " UNION " : " UNION ALL ");
        writer own = writer_of(self, arm);
        write_plan(&own, true);
    }
    sqlite3_str_appendf(self->text, is_recursive ? ") SELECT * FROM r%u)" : ")", relation->input);
}

static void write_relation(const writer *self, unsigned number) {
    const tl_relation *relation = &self->plan->relations[number];
    if (relation->origin == TL_FROM_PLANS) {
        write_arms(self, relation);
    } else if (relation->origin == TL_FROM_RECURSION) {
        sqlite3_str_appendf(self->text, "r%u", relation->input);
    } else {
        sqlite3_str_appendf(self->text, "%s%s", self->is_to_run ? "main." : "", tl_table_def_of(relation->table)->name);
    }
    sqlite3_str_appendf(self->text, has_aliases(self) ? " t%u" : "", number + 1);
}

static void write_subquery(const writer *self, unsigned number) {
    const tl_relation *relation = &self->plan->relations[number];
    sqlite3_str_appendall(self->text, relation->role == TL_ROLE_EXISTS ? "(EXISTS (SELECT " : "(SELECT ");
    if (relation->role == TL_ROLE_AGGREGATE) {
        write_aggregate(self, &relation->call);
    } else {
        write_node(self, relation->call.first);
    }
    sqlite3_str_appendall(self->text, " FROM ");
    write_relation(self, number);
    write_conditions(self, " WHERE ", &relation->on);
    write_terms(self, " ORDER BY ", &relation->order);
    sqlite3_str_appendall(self->text, relation->role == TL_ROLE_EXISTS ? "))"
                                      : relation->order.count          ? " LIMIT 1)"
                                                                       : ")");
}

/* What a node's number stands for. */
static void write_number(const writer *self, unsigned number) {
    const tl_node *node = &self->plan->nodes[number];
    if (node->kind == TL_NODE_INTEGER) {
        sqlite3_str_appendf(self->text, "%lld", (long long)node->number);
    } else if (node->kind == TL_NODE_COLUMN) {
        const char *name = tl_node_column(self->plan, (int)number)->name;
        sqlite3_str_appendf(self->text, has_aliases(self) ? "t%d." : "", node->relation + 1);
        sqlite3_str_appendf(self->text, sqlite3_keyword_check(name, (int)strlen(name)) ? "\"%w\"" : "%s", name);
    } else if (node->kind == TL_NODE_INPUT) {
        sqlite3_str_appendf(self->text, "t%d.c%d", node->relation + 1, (int)node->number + 1);
    } else if (node->kind == TL_NODE_SUBQUERY) {
        write_subquery(self, node->relation);
    } else if (node->kind == TL_NODE_WINDOW) {
        write_window(self, &self->plan->windows[node->number]);
    } else if (node->kind == TL_NODE_CALL) {
        sqlite3_str_appendall(self->text, self->engine->functions->items[node->number]->name);
    } else if (node->kind == TL_NODE_MAP) {
        for (const char *at = self->plan->maps[node->number]; *at; at++) {
            if (*at == TL_MAP_TEXT) {
                write_node(self, node->a);
            } else {
                sqlite3_str_appendchar(self->text, 1, *at);
            }
        }
    } else if (node->op < TL_OP_IS_NULL) {
        write_operand(self, node);
    }
}

static void write_node(const writer *self, unsigned number) {
    /* $a and $b are nodes, $o the operator and $n what the node's number stands for. */
    static const char *const patterns[] = {
        [TL_NODE_NULL] = "NULL",
        [TL_NODE_INTEGER] = "$n",
        [TL_NODE_OPERAND] = "$n",
        [TL_NODE_COLUMN] = "$n",
        [TL_NODE_INPUT] = "$n",
        [TL_NODE_SUBQUERY] = "$n",
        [TL_NODE_WINDOW] = "$n",
        [TL_NODE_ABS] = "abs($a)",
        [TL_NODE_TO_INTEGER] = "CAST($a AS INTEGER)",
        [TL_NODE_TO_REAL] = "CAST($a AS REAL)",
        [TL_NODE_NOT] = "(NOT $a)",
        [TL_NODE_TEST] = "($a $o$n)",
        [TL_NODE_CALL] = "$n($a)",
        [TL_NODE_ARG] = "arg($a, $n)",
        [TL_NODE_MAP] = "($n)",
        [TL_NODE_ADD] = "($a + $b)",
        [TL_NODE_SUBTRACT] = "($a - $b)",
        [TL_NODE_MULTIPLY] = "($a * $b)",
        [TL_NODE_DIVIDE] = "($a / $b)",
        [TL_NODE_REMAINDER] = "($a % $b)",
        [TL_NODE_COMPARE] = "($a $o$b)",
        [TL_NODE_AND] = "($a AND $b)",
        [TL_NODE_OR] = "($a OR $b)",
        [TL_NODE_COALESCE] = "coalesce($a, $b)",
        [TL_NODE_LEAST] = "min($a, $b)",
        [TL_NODE_GREATEST] = "max($a, $b)",
    };
    const tl_node *node = &self->plan->nodes[number];
    if (node->kind == TL_NODE_IF) {
        write_case(self, number);
        return;
    }
    for (const char *at = patterns[node->kind]; *at; at++) {
        if (*at != '$') {
            sqlite3_str_appendchar(self->text, 1, *at);
        } else if (*++at <= 'b') {
            write_node(self, *at == 'a' ? node->a : node->b);
        } else if (*at == 'o') {
            sqlite3_str_appendf(self->text, "%s%s", tl_op_name(node->op), node->op < TL_OP_IS_NULL ? " " : "");
        } else {
            write_number(self, number);
        }
    }
}

static void write_outputs(const writer *self, bool is_input) {
    const tl_plan *plan = self->plan;
    sqlite3_str_appendall(self->text, plan->kind == TL_PLAN_DISTINCT ? "SELECT DISTINCT " : "SELECT ");
    sqlite3_str_appendall(self->text, tl_plan_width(plan) ? "" : plan->kind == TL_PLAN_ROWS ? "NULL" : "count(*)");
    for (unsigned output = 0; output < tl_plan_width(plan); output++) {
        sqlite3_str_appendall(self->text, output ? ", " : "");
        if (output < plan->key_count) {
            write_node(self, plan->keys[output]);
        } else {
            write_aggregate(self, &plan->aggregates[output - plan->key_count]);
        }
        sqlite3_str_appendf(self->text, is_input ? " AS c%u" : "", output + 1);
    }
}

static void write_plan(const writer *self, bool is_input) {
    const tl_plan *plan = self->plan;
    if (plan->kind == TL_PLAN_SQLITE) {
        sqlite3_str_appendall(self->text, self->is_to_run ? plan->maps[0] : "...");
        return;
    }
    write_outputs(self, is_input);
    for (unsigned number = 0; number < plan->relation_count && plan->relations[number].role < TL_ROLE_EXISTS;
         number++) {
        const tl_relation *relation = &plan->relations[number];
        sqlite3_str_appendall(self->text, !number                          ? " FROM "
                                          : relation->role == TL_ROLE_LEFT ? " LEFT JOIN "
                                          : relation->role == TL_ROLE_FULL ? " FULL JOIN "
                                                                           : " JOIN ");
        write_relation(self, number);
        /* The plus keeps a test from being offered to the left table: see sql/outer_join.h. */
        for (size_t i = 0; i < relation->on.count; i++) {
            const tl_node *node = &plan->nodes[relation->on.nodes[i]];
            bool is_safe =
                !self->is_to_run || (node->kind == TL_NODE_COMPARE && node->op != TL_OP_NE && node->op != TL_OP_IS_NOT);
            sqlite3_str_appendf(self->text, " %s %s", i ? "AND" : "ON", is_safe ? "" : "+");
            write_node(self, relation->on.nodes[i]);
        }
    }
    write_conditions(self, " WHERE ", &plan->filters);
    unsigned grouped = plan->kind == TL_PLAN_GROUPS ? plan->key_count : 0;
    for (unsigned key = 0; key < grouped; key++) {
        sqlite3_str_appendf(self->text, "%s%u", key ? ", " : " GROUP BY ", key + 1);
    }
    for (unsigned term = 0; term < plan->order.count + (self->is_to_run && !is_input ? grouped : 0); term++) {
        bool is_key = term >= plan->order.count;
        unsigned output = is_key ? term - plan->order.count : plan->order.of[term];
        bool descends = is_key ? plan->key_descends[output] : plan->order.descends[term];
        sqlite3_str_appendf(self->text, "%s%u%s", term ? ", " : " ORDER BY ", output + 1, descends ? " DESC" : "");
    }
    sqlite3_str_appendf(self->text, plan->has_limit ? " LIMIT %llu" : "", (unsigned long long)plan->limit);
}

void tl_tree_write(const tl_engine *engine, const tl_tree *tree, sqlite3_str *text) {
    write_plan(&(writer){engine, tree, tree->plans[0], true, text}, false);
}

/* ---- For people ---- */

static void describe_join(const writer *self, const tl_relation *relation) {
    const tl_join *join = &relation->join;
    const char *separator = ": ";
    for (size_t key = 0; key < join->key_count; key++, separator = ", ") {
        sqlite3_str_appendall(self->text, key ? ", " : ": hash ");
        write_node(self, join->keys[key].inner);
    }
    if (join->is_sorted) {
        sqlite3_str_appendf(self->text, "%s%s ", separator,
                            join->bounds[TL_SECOND_BOUND].exists ? "intervals of" : "search");
        write_node(self, join->sorted);
        write_list(self, " and ", "", &join->bounds[TL_SECOND_BOUND].inner, join->bounds[TL_SECOND_BOUND].exists, NULL);
    }
    sqlite3_str_appendall(self->text, join->key_count || join->is_sorted ? "" : ": all rows");
    sqlite3_str_appendall(self->text, relation->is_per_key          ? "; once per key"
                                      : relation->outer_cells.count ? "; once per value"
                                      : relation->is_running        ? "; running value"
                                      : relation->finds_best_first  ? "; first match"
                                                                    : "");
}

static void describe_plan(const writer *self, int depth);

static void describe_relation(const writer *self, unsigned number, int depth) {
    const tl_relation *relation = &self->plan->relations[number];
    bool is_root = number == self->plan->joins[0];
    const char *way = is_root                           ? "scan"
                      : relation->role == TL_ROLE_INNER ? "join"
                      : relation->role == TL_ROLE_LEFT  ? "left join"
                      : relation->role == TL_ROLE_FULL  ? "full join"
                                                        : "subquery on";
    const char *name = relation->origin == TL_FROM_TABLE   ? tl_table_def_of(relation->table)->name
                       : relation->origin == TL_FROM_PLANS ? "input"
                                                           : "last round";
    sqlite3_str_appendf(self->text, "\n%*s%s %s", 2 * depth, "", way, name);
    sqlite3_str_appendf(self->text, has_aliases(self) ? " t%u" : "", number + 1);
    if (relation->is_by_id) {
        sqlite3_str_appendall(self->text, ": by id");
    } else if (!is_root) {
        describe_join(self, relation);
    }
    for (unsigned arm = relation->origin == TL_FROM_PLANS ? relation->input : 0; arm;
         arm = self->tree->plans[arm]->next_arm) {
        writer own = writer_of(self, arm);
        describe_plan(&own, depth + 1);
    }
}

static void describe_plan(const writer *self, int depth) {
    const tl_plan *plan = self->plan;
    if (plan->kind == TL_PLAN_SQLITE) {
        sqlite3_str_appendf(self->text, "\n%*sfrom SQLite: %s", 2 * depth, "", plan->maps[0]);
        return;
    }
    const char *end = plan->kind == TL_PLAN_DISTINCT ? "distinct"
                      : plan->kind == TL_PLAN_GROUPS ? "aggregate"
                      : plan->window_count           ? "window"
                      : plan->is_recursive           ? "repeat"
                                                     : "rows";
    sqlite3_str_appendf(self->text, "\n%*s%s", 2 * depth, "", end);
    unsigned described = 0;
    for (size_t join = 0; join < plan->join_count; join++) {
        describe_relation(self, plan->joins[join], depth + 1);
        described |= 1U << plan->joins[join];
    }
    for (unsigned number = 0; number < plan->relation_count; number++) {
        if (!(described >> number & 1)) {
            describe_relation(self, number, depth + 1);
        }
    }
}

void tl_tree_describe(const tl_engine *engine, const tl_tree *tree, sqlite3_str *text) {
    writer self = {engine, tree, tree->plans[0], false, text};
    write_plan(&self, false);
    if (!tl_tree_is_simple(tree)) {
        describe_plan(&self, 1);
    }
}
