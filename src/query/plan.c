#include "query/plan.h"

const char *tl_aggregate_name(tl_aggregate_kind kind) {
    static const char *const names[] = {"count", "count",  "count",      "sum",    "total",      "avg",      "min",
                                        "max",   "stddev", "stddev_pop", "median", "percentile", "busy_time"};
    return names[kind];
}

const char *tl_window_name(tl_window_kind kind) {
    static const char *const names[] = {"row_number", "rank", "dense_rank",  "percent_rank", "cume_dist", "ntile",
                                        "lag",        "lead", "first_value", "last_value",   "nth_value", ""};
    return names[kind];
}

static bool gives_its_argument(tl_aggregate_kind kind) {
    return kind == TL_LEAST || kind == TL_GREATEST;
}

static bool may_be_text(const tl_plan *plan, const tl_node *node) {
    const tl_node *nodes = plan->nodes;
    const tl_relation *relation = &plan->relations[node->relation];
    switch (node->kind) {
    case TL_NODE_COLUMN:
        return node->declared >= TL_DECLARED_TEXT;
    case TL_NODE_INPUT:
        return node->may_be_text;
    case TL_NODE_SUBQUERY:
        return (relation->role == TL_ROLE_FIRST ||
                (relation->role == TL_ROLE_AGGREGATE && gives_its_argument(relation->call.kind))) &&
               nodes[relation->call.first].may_be_text;
    case TL_NODE_WINDOW: {
        const tl_window *window = &plan->windows[node->number];
        bool passes_on =
            window->kind == TL_WINDOW_AGGREGATE ? gives_its_argument(window->call.kind) : window->kind >= TL_LAG;
        return passes_on && (nodes[window->call.first].may_be_text || nodes[window->call.second].may_be_text);
    }
    case TL_NODE_IF:
        return nodes[node->b].may_be_text || nodes[node->c].may_be_text;
    default:
        return node->kind >= TL_NODE_COALESCE
                   ? nodes[node->a].may_be_text || nodes[node->b].may_be_text
                   : node->kind == TL_NODE_OPERAND || node->kind == TL_NODE_ARG || node->kind == TL_NODE_MAP;
    }
}

static tl_declared declared_of(const tl_plan *plan, const tl_node *node) {
    const tl_relation *relation = &plan->relations[node->relation];
    switch (node->kind) {
    case TL_NODE_COLUMN: {
        tl_type type = tl_sql_column_type(relation->table, (unsigned)node->number);
        return type == TL_NULL ? TL_DECLARED_ANY : (tl_declared)type;
    }
    case TL_NODE_INPUT:
        return node->declared;
    case TL_NODE_SUBQUERY:
        return relation->role == TL_ROLE_FIRST ? plan->nodes[relation->call.first].declared : TL_DECLARED_NONE;
    default:
        return node->kind == TL_NODE_TO_INTEGER ? TL_DECLARED_INTEGER
               : node->kind == TL_NODE_TO_REAL  ? TL_DECLARED_REAL
                                                : TL_DECLARED_NONE;
    }
}

static bool is_time(const tl_plan *plan, const tl_node *node) {
    if (node->kind == TL_NODE_COLUMN) {
        return tl_sql_column_origin(plan->relations[node->relation].table, (unsigned)node->number)->flags &
               TL_TIMESTAMP;
    }
    bool found =
        node->kind == TL_NODE_WINDOW ? plan->nodes[plan->windows[node->number].call.first].is_time : node->is_time;
    for (unsigned part = 0; part < tl_node_part_count(node); part++) {
        found |= plan->nodes[tl_node_part(node, part)].is_time;
    }
    return found;
}

int tl_plan_add_node(tl_plan *plan, tl_node node) {
    for (int i = 0; i < plan->node_count; i++) {
        const tl_node *known = &plan->nodes[i];
        if (known->kind == node.kind && known->op == node.op && known->a == node.a && known->b == node.b &&
            known->c == node.c && known->relation == node.relation && known->number == node.number) {
            return i;
        }
    }
    if (plan->node_count == TL_MAX_NODES || (node.number < 0 && node.kind != TL_NODE_INTEGER)) {
        return TL_NO_NODE;
    }
    node.declared = declared_of(plan, &node);
    node.may_be_text = may_be_text(plan, &node);
    node.is_time = is_time(plan, &node);
    plan->nodes[plan->node_count] = node;
    return plan->node_count++;
}

static uint8_t *append(uint8_t *end, const uint8_t *nodes, size_t count) {
    return (uint8_t *)memcpy(end, nodes, count) + count;
}

size_t tl_node_inputs(const tl_plan *plan, unsigned node, uint8_t inputs[TL_MOST_INPUTS]) {
    const tl_node *self = &plan->nodes[node];
    uint8_t *end = append(inputs, (uint8_t[]){self->a, self->b, self->c}, tl_node_part_count(self));
    if (self->kind == TL_NODE_SUBQUERY) {
        const tl_relation *relation = &plan->relations[self->relation];
        end = append(end, relation->on.nodes, relation->on.count);
        end = append(end, relation->order.of, relation->order.count);
        end = append(end, (uint8_t[]){relation->call.first, relation->call.second}, 2);
    } else if (self->kind == TL_NODE_WINDOW) {
        const tl_window *window = &plan->windows[self->number];
        end = append(end, window->partition.of, window->partition.count);
        end = append(end, window->order.of, window->order.count);
        end = append(end, (uint8_t[]){window->call.first, window->call.second}, 2);
    }
    return (size_t)(end - inputs);
}

tl_node tl_plan_output(const tl_plan *plan, unsigned output) {
    if (output < plan->key_count) {
        return plan->nodes[plan->keys[output]];
    }
    const tl_aggregate *call = &plan->aggregates[output - plan->key_count];
    const tl_node *first = &plan->nodes[call->first];
    return gives_its_argument(call->kind) ? (tl_node){.may_be_text = first->may_be_text, .is_time = first->is_time}
                                          : (tl_node){0};
}

bool tl_node_is_surely_integer(const tl_plan *plan, unsigned number) {
    const tl_node *node = &plan->nodes[number];
    bool is_sum =
        node->kind == TL_NODE_ADD && tl_node_column(plan, node->b) && tl_node_is_surely_integer(plan, node->b);
    return is_sum ? tl_node_is_surely_integer(plan, node->a)
                  : node->kind == TL_NODE_COLUMN && node->declared == TL_DECLARED_INTEGER;
}

bool tl_tree_is_simple(const tl_tree *tree) {
    const tl_plan *plan = tree->plans[0];
    return tree->plan_count == 1 && plan->join_count == 1 && !plan->window_count &&
           plan->relations[plan->relation_count - 1].role < TL_ROLE_EXISTS;
}

bool tl_tree_has_sqlite_input(const tl_tree *tree) {
    bool has = false;
    for (size_t number = 0; number < tree->plan_count; number++) {
        has |= tree->plans[number]->kind == TL_PLAN_SQLITE;
    }
    return has;
}

bool tl_terms_read_backwards(const tl_plan *plan, const tl_terms *order, unsigned relation) {
    bool all = order->count > 0;
    for (size_t term = 0; term < order->count; term++) {
        all &= order->descends[term] && tl_node_ascends(plan, order->of[term], relation);
    }
    return all;
}

bool tl_node_equates(const tl_plan *plan, unsigned condition, unsigned a, unsigned b) {
    bool is_asked[TL_MAX_NODES] = {false};
    is_asked[condition] = true;
    for (unsigned number = condition + 1; number--;) {
        const tl_node *it = &plan->nodes[number];
        if (is_asked[number] && it->kind == TL_NODE_AND) {
            is_asked[it->a] = is_asked[it->b] = true;
        } else if (is_asked[number] && it->kind == TL_NODE_COMPARE && it->op == TL_OP_EQ &&
                   ((it->a == a && it->b == b) || (it->a == b && it->b == a))) {
            return true;
        }
    }
    return false;
}
