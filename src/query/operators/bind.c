/* Gives each node its domain, which depends on the operands' values and on the inputs, and sets up the scans. */
#include "cache/end_index.h"
#include "query/operators/arguments.h"
#include "query/operators/bound.h"

enum { MANY_ROWS = 256, FEW_TEXTS = 4096, TEXTS_PER_ROW = 4 };

/* What those who read a node ask of it. */
typedef enum demand {
    ANY_VALUE,
    ONE_TYPE, /* values of any type, such as arg() gives, are then read as integers, for as long as they are */
    IN_ORDER, /* numbers, or the texts of a map */
    NUMBERS,
} demand;

typedef struct binder {
    tl_bound_plan *bound;
    const tl_plan *plan;
    size_t rows; /* that a node may be computed for, roughly */
    demand demands[TL_MAX_NODES];
} binder;

static tl_value operand_of(const binder *self, const tl_node *node) {
    return self->bound->engine->dialect->value_of(self->bound->tree->operands[node->number]);
}

/* ---- Demands ---- */

static void ask(binder *self, unsigned node, demand asked) {
    self->demands[node] = TL_MAX(self->demands[node], asked);
}

static void ask_all(binder *self, const uint8_t *nodes, size_t count, demand asked) {
    for (size_t i = 0; i < count; i++) {
        ask(self, nodes[i], asked);
    }
}

static void ask_for_choice(binder *self, unsigned a, unsigned b) {
    const tl_node *nodes = self->plan->nodes;
    bool has_text = (nodes[a].kind == TL_NODE_OPERAND && operand_of(self, &nodes[a]).type == TL_TEXT) ||
                    (nodes[b].kind == TL_NODE_OPERAND && operand_of(self, &nodes[b]).type == TL_TEXT);
    ask(self, a, has_text ? ANY_VALUE : ONE_TYPE);
    ask(self, b, has_text ? ANY_VALUE : ONE_TYPE);
}

static void ask_for_parts(binder *self, const tl_node *node) {
    bool is_order = tl_op_is_order(node->op);
    if (node->kind == TL_NODE_IF) {
        ask(self, node->a, NUMBERS);
        ask_for_choice(self, node->b, node->c);
    } else if (node->kind == TL_NODE_COALESCE) {
        ask_for_choice(self, node->a, node->b);
    } else if (node->kind == TL_NODE_TEST) {
        ask(self, node->a, node->op >= TL_OP_IN && node->op < TL_OP_IS_NULL ? ONE_TYPE : ANY_VALUE);
    } else if (node->kind != TL_NODE_MAP) {
        demand asked = node->kind != TL_NODE_COMPARE ? NUMBERS : is_order ? ONE_TYPE : ANY_VALUE;
        ask_all(self, (uint8_t[]){node->a, node->b}, tl_node_part_count(node), asked);
    }
}

/* Only groups find the least and greatest of a column of text. */
static void ask_for_call(binder *self, const tl_aggregate *call, bool is_of_groups) {
    bool is_extreme = call->kind == TL_LEAST || call->kind == TL_GREATEST;
    ask(self, call->first,
        call->kind <= TL_COUNT_DISTINCT ? ANY_VALUE
        : !is_extreme                   ? NUMBERS
        : is_of_groups                  ? ONE_TYPE
                                        : IN_ORDER);
    ask(self, call->second, NUMBERS);
}

static void find_demands(binder *self) {
    const tl_plan *plan = self->plan;
    for (size_t number = 0; number < plan->node_count; number++) {
        ask_for_parts(self, &plan->nodes[number]);
    }
    ask_all(self, plan->filters.nodes, plan->filters.count, NUMBERS);
    for (const tl_relation *it = plan->relations; it < plan->relations + plan->relation_count; it++) {
        ask_all(self, it->on.nodes, it->on.count, NUMBERS);
        ask_all(self, it->order.of, it->order.count, NUMBERS);
        ask_all(self, &it->key, it->is_by_id, NUMBERS);
        if (it->role == TL_ROLE_AGGREGATE) {
            ask_for_call(self, &it->call, false);
        }
    }
    for (size_t i = 0; i < plan->aggregate_count; i++) {
        ask_for_call(self, &plan->aggregates[i], true);
    }
    for (const tl_window *it = plan->windows; it < plan->windows + plan->window_count; it++) {
        ask_all(self, it->order.of, it->frame.is_range && tl_frame_has_offsets(it->frame), NUMBERS);
        if (it->kind == TL_WINDOW_AGGREGATE) {
            ask_for_call(self, &it->call, false);
        } else if (plan->nodes[it->call.second].kind != TL_NODE_NULL) {
            ask_for_choice(self, it->call.first, it->call.second);
        }
    }
}

/* ---- Domains ---- */

tl_status tl_mixed_domain(tl_bound_plan *bound, tl_domain *domain) {
    tl_text_ids **ids = &bound->tree->text_ids;
    if (!*ids && (*ids = tl_alloc(bound->engine->memory, 1, sizeof **ids))) {
        (*ids)->strings = &bound->engine->cache->pools->strings;
        tl_pool_init(&(*ids)->others, bound->engine->memory);
    }
    *domain = (tl_domain){TL_KEYS_MIXED, .ids = *ids};
    bound->engine->paths[TL_PATH_MIXED_KEYS]++;
    return *ids ? TL_OK : TL_ERROR_MEMORY;
}

tl_status tl_prepare_mixing(tl_bound_plan *bound, tl_domain *domain) {
    TL_TRY(tl_mixed_domain(bound, &(tl_domain){0}));
    return tl_domain_prepare_mixing(domain, bound->tree->text_ids, &bound->tree->arena);
}

tl_domain tl_aggregate_domain(const tl_bound_plan *bound, const tl_aggregate *call) {
    if (call->kind == TL_SUM || call->kind == TL_LEAST || call->kind == TL_GREATEST) {
        return bound->nodes[call->first].domain;
    }
    return (tl_domain){call->kind <= TL_COUNT_DISTINCT || call->kind == TL_BUSY_TIME ? TL_KEYS_INTEGER : TL_KEYS_REAL};
}

tl_status tl_aggregate_percent(const tl_bound_plan *bound, const tl_aggregate *call, double *percent) {
    const tl_bound_node *given = &bound->nodes[call->second];
    *percent = call->kind != TL_PERCENTILE          ? 50
               : given->domain.kind == TL_KEYS_REAL ? tl_real_of_key(given->constant)
                                                    : (double)given->constant;
    return *percent < 0 || *percent > 100 ? TL_NEEDS_SQLITE : TL_OK;
}

static tl_status bind_constant(tl_bound_plan *bound, tl_bound_node *self, tl_value value) {
    self->is_constant = true;
    if (value.type >= TL_TEXT) {
        TL_TRY(tl_mixed_domain(bound, &self->domain));
        return tl_mixed_of_value(bound->tree->text_ids, value, &self->constant);
    }
    self->domain = (tl_domain){value.type == TL_REAL ? TL_KEYS_REAL : TL_KEYS_INTEGER, value.type == TL_NULL};
    self->constant = value.type == TL_REAL ? tl_key_of_real(value.real) : value.type ? value.integer : TL_NULL_I64;
    return value.type && self->constant == TL_NULL_I64 ? TL_NEEDS_SQLITE : TL_OK;
}

/* A node that passes on one of two values as it is. */
static tl_status bind_choice(tl_bound_node *self, const tl_bound_node *a, const tl_bound_node *b) {
    self->domain = a->domain.is_null ? b->domain : a->domain;
    return b->domain.is_null || tl_domains_are_same(&self->domain, &b->domain) ? TL_OK : TL_NEEDS_SQLITE;
}

static tl_status bind_any_type(const binder *self, unsigned number) {
    tl_domain *domain = &self->bound->nodes[number].domain;
    *domain = (tl_domain){TL_KEYS_INTEGER};
    return self->demands[number] == ANY_VALUE ? tl_mixed_domain(self->bound, domain) : TL_OK;
}

static tl_status bind_column(const binder *self, unsigned number) {
    tl_bound_node *node = &self->bound->nodes[number];
    tl_key_kind kind = tl_column_key_kind(&node->column);
    node->domain = (tl_domain){kind, .column = tl_is_text_kind(kind) ? &node->column : NULL};
    return kind == TL_KEYS_LOOSE ? bind_any_type(self, number) : TL_OK;
}

static tl_status bind_test(const binder *self, const tl_node *node, tl_bound_node *test) {
    tl_bound_plan *bound = self->bound;
    const tl_bound_node *tested = &bound->nodes[node->a];
    tl_declared declared = self->plan->nodes[node->a].declared;
    bool is_number = tl_domain_is_number(&tested->domain);
    test->has_predicate = is_number || tested->domain.column || node->op >= TL_OP_IS_NULL;
    if (!test->has_predicate) {
        TL_TRY(node->op < TL_OP_IN ? tl_mixed_domain(bound, &(tl_domain){0}) : TL_NEEDS_SQLITE);
        return tl_mixed_of_value(bound->tree->text_ids, operand_of(self, node), &test->constant);
    }
    if (is_number && declared == TL_DECLARED_UNCERTAIN && node->op < TL_OP_IS_NULL &&
        (node->op == TL_OP_IN || operand_of(self, node).type == TL_TEXT)) {
        return TL_NEEDS_SQLITE;
    }
    bool is_numeric = declared == TL_DECLARED_INTEGER || declared == TL_DECLARED_REAL;
    tl_comparison comparison = {tested->domain.kind,
                                is_number && is_numeric ? &tested->column : tested->domain.column,
                                node->op,
                                node->op < TL_OP_IS_NULL ? bound->tree->operands[node->number] : NULL,
                                true,
                                declared != TL_DECLARED_TEXT};
    TL_TRY(tl_predicate_set(bound->engine, &test->predicate, &comparison));
    bool is_other_like = node->op == TL_OP_LIKE && bound->engine->is_like_changed;
    return test->predicate.is_exact && !is_other_like ? TL_OK : TL_NEEDS_SQLITE;
}

static tl_status bind_arg(const binder *self, unsigned number) {
    tl_bound_node *node = &self->bound->nodes[number];
    const tl_engine *engine = self->bound->engine;
    tl_value key = operand_of(self, &self->plan->nodes[number]);
    TL_TRY(key.type == TL_TEXT ? TL_OK : TL_NEEDS_SQLITE);
    node->constant = tl_pool_find(&engine->cache->pools->strings, tl_value_text(key));
    TL_TRY(tl_arg_places_if_worth_it(engine, &self->bound->tree->arena, (tl_string)node->constant, self->rows,
                                     &node->arg_places));
    return bind_any_type(self, number);
}

/* Where the rows are far fewer than the texts may be, computing per row is quicker. */
static tl_status bind_map(const binder *self, const tl_node *node, tl_bound_node *map) {
    tl_bound_plan *bound = self->bound;
    const tl_column *column = bound->nodes[node->a].domain.column;
    TL_TRY(column ? TL_OK : TL_NEEDS_SQLITE);
    size_t most_texts = TL_MIN(tl_text_key_limit(column), (size_t)column->cache->tables[column->table].rows);
    if (most_texts > FEW_TEXTS && most_texts / TEXTS_PER_ROW > self->rows && tl_tree_is_simple(&bound->tree->tree)) {
        return TL_NEEDS_SQLITE;
    }
    TL_TRY(map->map.keys ? TL_OK : tl_text_map_build(bound->engine, column, self->plan->maps[node->number], &map->map));
    map->domain = (tl_domain){map->map.kind, .texts = map->map.texts, .text_count = map->map.text_count};
    bound->engine->paths[TL_PATH_TEXT_MAP]++;
    return TL_OK;
}

static tl_status bind_call(const tl_bound_plan *bound, const tl_aggregate *call, tl_bound_node *self) {
    self->domain = tl_aggregate_domain(bound, call);
    bool has_real =
        bound->nodes[call->first].domain.kind == TL_KEYS_REAL || bound->nodes[call->second].domain.kind == TL_KEYS_REAL;
    return call->kind == TL_BUSY_TIME && has_real ? TL_NEEDS_SQLITE : TL_OK;
}

static tl_status bind_window(const tl_bound_plan *bound, const tl_window *window, tl_bound_node *self) {
    if (window->kind == TL_WINDOW_AGGREGATE) {
        return bind_call(bound, &window->call, self);
    }
    if (window->kind >= TL_LAG) {
        return bind_choice(self, &bound->nodes[window->call.first], &bound->nodes[window->call.second]);
    }
    self->domain.kind =
        window->kind == TL_PERCENT_RANK || window->kind == TL_CUME_DIST ? TL_KEYS_REAL : TL_KEYS_INTEGER;
    return TL_OK;
}

/* A node without parts. */
static tl_status bind_leaf(const binder *self, unsigned number) {
    tl_bound_plan *bound = self->bound;
    const tl_node *node = &self->plan->nodes[number];
    const tl_relation *relation = &self->plan->relations[node->relation];
    tl_bound_node *leaf = &bound->nodes[number];
    switch (node->kind) {
    case TL_NODE_COLUMN:
        return bind_column(self, number);
    case TL_NODE_INPUT:
        leaf->domain = bound->relations[node->relation].input->outputs[node->number].domain;
        return leaf->domain.kind == TL_KEYS_MIXED ? bind_any_type(self, number) : TL_OK;
    case TL_NODE_SUBQUERY:
        leaf->domain = relation->role == TL_ROLE_FIRST ? bound->nodes[relation->call.first].domain : leaf->domain;
        return relation->role == TL_ROLE_AGGREGATE ? bind_call(bound, &relation->call, leaf) : TL_OK;
    case TL_NODE_WINDOW:
        return bind_window(bound, &self->plan->windows[node->number], leaf);
    default:
        return bind_constant(bound, leaf,
                             node->kind == TL_NODE_OPERAND   ? operand_of(self, node)
                             : node->kind == TL_NODE_INTEGER ? tl_integer_value(node->number)
                                                             : tl_null_value());
    }
}

static tl_status bind_node(const binder *self, unsigned number) {
    tl_bound_plan *bound = self->bound;
    const tl_node *node = &self->plan->nodes[number];
    tl_bound_node *own = &bound->nodes[number];
    const tl_bound_node *a = &bound->nodes[node->a];
    const tl_bound_node *b = &bound->nodes[node->b];
    own->domain = (tl_domain){TL_KEYS_INTEGER};
    bool has_real = a->domain.kind == TL_KEYS_REAL || (node->kind >= TL_NODE_ADD && b->domain.kind == TL_KEYS_REAL);
    switch (node->kind) {
    case TL_NODE_TEST:
        return bind_test(self, node, own);
    case TL_NODE_CALL:
        return has_real
                   ? TL_NEEDS_SQLITE
                   : bound->engine->functions->items[node->number]->prepare(bound->engine->connection, &own->context);
    case TL_NODE_ARG:
        return has_real ? TL_NEEDS_SQLITE : bind_arg(self, number);
    case TL_NODE_MAP:
        return bind_map(self, node, own);
    case TL_NODE_REMAINDER:
        return has_real ? TL_NEEDS_SQLITE : TL_OK;
    case TL_NODE_COALESCE:
    case TL_NODE_LEAST:
    case TL_NODE_GREATEST:
        return bind_choice(own, a, b);
    case TL_NODE_IF:
        return bind_choice(own, b, &bound->nodes[node->c]);
    default: {
        bool is_arithmetic = node->kind == TL_NODE_ABS || (node->kind >= TL_NODE_ADD && node->kind <= TL_NODE_DIVIDE);
        own->domain.kind =
            node->kind == TL_NODE_TO_REAL || (is_arithmetic && has_real) ? TL_KEYS_REAL : TL_KEYS_INTEGER;
        return node->kind < TL_NODE_ABS ? bind_leaf(self, number) : TL_OK;
    }
    }
}

/* ---- Scans ---- */

static bool is_same_column(const tl_column *a, const tl_column *b) {
    return a->cells == b->cells && a->hop_count == b->hop_count &&
           memcmp((const void *)a->hops, (const void *)b->hops, a->hop_count * sizeof *a->hops) == 0;
}

/* Whether the keys read only one column with codes, and what follows from it. */
static bool find_code_column(tl_bound_plan *bound) {
    const tl_plan *plan = &bound->plan;
    bool is_read[TL_MAX_NODES] = {false};
    for (size_t key = 0; key < plan->key_count; key++) {
        is_read[plan->keys[key]] = true;
    }
    bool is_found = false;
    for (size_t number = plan->node_count; number--;) {
        const tl_node *node = &plan->nodes[number];
        for (unsigned part = 0; is_read[number] && part < tl_node_part_count(node); part++) {
            is_read[tl_node_part(node, part)] = true;
        }
        if (is_read[number] && (node->kind == TL_NODE_INPUT || node->kind == TL_NODE_SUBQUERY)) {
            return false;
        }
        if (!is_read[number] || node->kind != TL_NODE_COLUMN) {
            continue;
        }
        tl_column leader = bound->nodes[number].column;
        tl_column_split(&bound->nodes[number].column, &leader, &(tl_column){0});
        if (!tl_column_has_codes(&leader) ||
            (is_found && !(node->relation == bound->code_relation && is_same_column(&leader, &bound->code_column)))) {
            return false;
        }
        bound->code_column = leader;
        bound->code_relation = node->relation;
        is_found = true;
    }
    return is_found;
}

static bool tests_column(const tl_plan *plan, const tl_node *node) {
    return node->kind == TL_NODE_TEST && plan->nodes[node->a].kind == TL_NODE_COLUMN && tl_node_converts(plan, node->a);
}

/* The column `ts`, if the node tests that `ts + dur` of the relation is above or below an operand; else NULL. */
static const tl_column *start_if_tests_end(const tl_bound_plan *bound, unsigned relation, const tl_node *test) {
    const tl_node *nodes = bound->plan.nodes;
    const tl_node *sum = &nodes[test->a];
    unsigned ts;
    unsigned dur;
    if (test->kind != TL_NODE_TEST || !tl_op_is_order(test->op) || sum->kind != TL_NODE_ADD ||
        !tl_interval_columns(bound->plan.relations[relation].table, &ts, &dur)) {
        return NULL;
    }
    const tl_column *start = NULL;
    bool has_dur = false;
    for (unsigned part = 0; part < 2; part++) {
        unsigned term = tl_node_part(sum, part);
        bool is_own = nodes[term].kind == TL_NODE_COLUMN && nodes[term].relation == relation;
        start = is_own && bound->nodes[term].column.number == ts ? &bound->nodes[term].column : start;
        has_dur |= is_own && bound->nodes[term].column.number == dur;
    }
    return has_dur ? start : NULL;
}

/* That pays for a scan that is run again and again, as in a correlated subquery, and leaves few rows. */
static tl_status skip_ended_rows(tl_bound_plan *bound, unsigned relation) {
    enum { TESTED_PER_SQLITE_ROW = 128, TESTED_PER_LISTED_ROW = 16 };
    tl_bound_relation *self = &bound->relations[relation];
    size_t rows = self->scan.candidates.count;
    for (size_t i = 0; i < self->filters.count; i++) {
        const tl_node *test = &bound->plan.nodes[self->filters.nodes[i]];
        const tl_column *ts = start_if_tests_end(bound, relation, test);
        if (ts) {
            tl_value operand = bound->engine->dialect->value_of(bound->tree->operands[test->number]);
            TL_TRY(tl_scan_bound_ends(&self->scan, ts, operand, test->op >= TL_OP_GT, rows / TESTED_PER_SQLITE_ROW));
        }
    }
    return tl_scan_list_lasting(&self->scan, self->scan.candidates.count / TESTED_PER_LISTED_ROW);
}

tl_status tl_plan_begin_scan(tl_bound_plan *bound, unsigned relation) {
    const tl_plan *plan = &bound->plan;
    const tl_conditions *local = &plan->relations[relation].join.local;
    tl_bound_relation *self = &bound->relations[relation];
    size_t rows = self->input ? self->input->count : bound->engine->cache->tables[plan->relations[relation].table].rows;
    tl_scan_begin(&self->scan, bound->engine, (tl_rows){self->input ? self->input->order : NULL, 0, (uint32_t)rows});
    self->filters.count = 0;
    for (size_t i = 0; i < local->count; i++) {
        const tl_node *node = &plan->nodes[local->nodes[i]];
        if (tests_column(plan, node) && plan->nodes[node->a].relation == relation &&
            self->scan.filter_count < TL_MAX_FILTERS) {
            tl_scan_add(&self->scan, &bound->nodes[node->a].column, &bound->nodes[local->nodes[i]].predicate);
        } else {
            tl_conditions_add(&self->filters, local->nodes[i]);
        }
    }
    TL_TRY(tl_scan_narrow(&self->scan));
    return skip_ended_rows(bound, relation);
}

static tl_status check_demands(const binder *self) {
    const tl_bound_node *nodes = self->bound->nodes;
    bool are_met = true;
    for (size_t number = 0; number < self->plan->node_count; number++) {
        const tl_domain *domain = &nodes[number].domain;
        are_met &= self->demands[number] < IN_ORDER || tl_domain_is_number(domain) ||
                   (self->demands[number] == IN_ORDER && domain->texts);
    }
    for (const tl_relation *it = self->plan->relations; it < self->plan->relations + self->plan->relation_count; it++) {
        are_met &= !it->is_by_id || nodes[it->key].domain.kind == TL_KEYS_INTEGER;
    }
    return are_met ? TL_OK : TL_NEEDS_SQLITE;
}

tl_status tl_plan_bind(tl_bound_plan *bound) {
    const tl_plan *plan = &bound->plan;
    binder self = {bound, plan};
    find_demands(&self);
    /* What the scans need comes first, so that the rest knows how many rows there are. */
    bool is_bound[TL_MAX_NODES] = {false};
    for (unsigned number = 0; number < plan->node_count; number++) {
        is_bound[number] = plan->nodes[number].kind == TL_NODE_COLUMN || tests_column(plan, &plan->nodes[number]);
        TL_TRY(is_bound[number] ? bind_node(&self, number) : TL_OK);
    }
    bound->has_probes = false;
    for (unsigned relation = 0; relation < plan->relation_count; relation++) {
        if (!plan->relations[relation].is_by_id) {
            TL_TRY(tl_plan_begin_scan(bound, relation));
            self.rows += bound->relations[relation].scan.candidates.count;
            bound->has_probes |= relation != plan->joins[0];
        }
    }
    for (unsigned number = 0; number < plan->node_count; number++) {
        TL_TRY(is_bound[number] ? TL_OK : bind_node(&self, number));
        TL_TRY(tl_predicate_expect(bound->engine, &bound->nodes[number].predicate, self.rows));
    }
    bound->has_many_rows = self.rows >= MANY_ROWS;
    bound->has_code_column = bound->has_many_rows && plan->kind != TL_PLAN_ROWS && find_code_column(bound);
    return check_demands(&self);
}
