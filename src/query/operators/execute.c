#include "query/operators/execute.h"

#include "query/operators/join_index.h"
#include "query/operators/subquery.h"
#include "query/operators/top_ranks.h"

enum { GRAIN = 1 << 16 };

typedef TL_VECTOR(tl_plan_result *) results;

static tl_bound_plan *copy_plan(tl_bound_tree *tree, tl_engine *engine, const tl_plan *plan) {
    size_t size = sizeof(tl_bound_plan) + plan->node_count * sizeof(tl_bound_node);
    for (size_t map = 0; map < plan->map_count; map++) {
        size += strlen(plan->maps[map]) + 1;
    }
    tl_bound_plan *bound = tl_alloc_zero(engine->memory, 1, size);
    if (bound) {
        bound->engine = engine;
        bound->tree = tree;
        bound->plan = *plan;
        char *text = (char *)(bound->nodes + plan->node_count);
        for (size_t map = 0; map < plan->map_count; map++) {
            bound->plan.maps[map] = text;
            text = stpcpy(text, plan->maps[map]) + 1;
        }
    }
    return bound;
}

tl_status tl_bound_tree_init(tl_bound_tree *bound, tl_engine *engine, const tl_tree *tree) {
    *bound = (tl_bound_tree){*tree};
    for (size_t number = 0; number < tree->plan_count; number++) {
        bound->plans[number] = copy_plan(bound, engine, tree->plans[number]);
        TL_TRY(bound->plans[number] ? TL_OK : TL_ERROR_MEMORY);
        bound->tree.plans[number] = &bound->plans[number]->plan;
    }
    return TL_OK;
}

void tl_bound_tree_free(tl_bound_tree *bound) {
    for (size_t number = 0; number < TL_MAX_PLANS && bound->plans[number]; number++) {
        tl_bound_plan *plan = bound->plans[number];
        for (size_t node = 0; node < plan->plan.node_count; node++) {
            tl_predicate_free(&plan->nodes[node].predicate);
            tl_text_map_free(&plan->nodes[node].map);
        }
        for (size_t relation = 0; relation < plan->plan.relation_count; relation++) {
            tl_scan_free(&plan->relations[relation].scan);
        }
        tl_free(plan);
    }
    if (bound->text_ids) {
        tl_pool_free(&bound->text_ids->others);
        tl_free(bound->text_ids);
    }
}

/* ---- Results, one after another ---- */

/* Texts of different columns become mixed keys. SQLite may convert numbers of different types, so those are left to it.
 */
static tl_status unite_domains(tl_bound_plan *reader, const results *parts, size_t output, tl_domain *all) {
    *all = (tl_domain){.is_null = true};
    bool mixes = false;
    for (size_t part = 0; part < parts->count; part++) {
        const tl_domain *own = &parts->items[part]->outputs[output].domain;
        if (!all->is_null && !own->is_null && !tl_domains_are_same(all, own)) {
            TL_TRY(tl_domain_is_number(all) || tl_domain_is_number(own) ? TL_NEEDS_SQLITE : TL_OK);
            mixes = true;
        }
        *all = all->is_null ? *own : *all;
    }
    for (size_t part = 0; mixes && part < parts->count; part++) {
        TL_TRY(tl_prepare_mixing(reader, &parts->items[part]->outputs[output].domain));
    }
    return mixes ? tl_mixed_domain(reader, all) : TL_OK;
}

typedef struct copier {
    const tl_plan_result *part;
    tl_plan_result *all;
    size_t first;
} copier;

static tl_status copy_rows(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const copier *self = context;
    const uint32_t *order = self->part->order;
    for (size_t output = 0; output < self->all->width; output++) {
        const tl_output *from = &self->part->outputs[output];
        int64_t *keys = self->all->outputs[output].keys + self->first;
        for (size_t row = begin; row < end; row++) {
            keys[row] = from->keys[order ? order[row] : row];
        }
        if (self->all->outputs[output].domain.kind == TL_KEYS_MIXED &&
            !tl_domain_mix(&from->domain, keys + begin, end - begin, TL_ANY_CLASS, keys + begin)) {
            return TL_NEEDS_SQLITE;
        }
    }
    return TL_OK;
}

/* Takes over a single part, if it is in order or `may_have_order`. */
static tl_status concatenate(tl_bound_plan *reader, results *parts, bool may_have_order, tl_plan_result **all) {
    if (parts->count == 1 && (may_have_order || !parts->items[0]->order)) {
        *all = parts->items[--parts->count];
        return TL_OK;
    }
    size_t count = 0;
    size_t width = 0;
    for (size_t part = 0; part < parts->count; part++) {
        count += parts->items[part]->count;
        width = parts->items[part]->width;
    }
    *all = tl_plan_result_create(reader->engine->memory, count, width, false);
    TL_TRY(*all ? TL_OK : TL_ERROR_MEMORY);
    for (size_t output = 0; output < (*all)->width; output++) {
        TL_TRY(unite_domains(reader, parts, output, &(*all)->outputs[output].domain));
    }
    copier self = {.all = *all};
    for (size_t part = 0; part < parts->count; self.first += parts->items[part++]->count) {
        self.part = parts->items[part];
        TL_TRY(tl_parallel_ranges(reader->engine->threads, self.part->count, GRAIN, copy_rows, &self));
    }
    reader->engine->paths[TL_PATH_APPEND] += parts->count > 1;
    return TL_OK;
}

/* ---- Plans ---- */

static tl_status run_plan(tl_bound_plan *bound, tl_plan_result **result);
static tl_status recurse(tl_bound_plan *arm, results *parts);

static void free_results(results *parts) {
    for (size_t part = 0; part < parts->count; part++) {
        tl_free(parts->items[part]);
    }
    TL_VECTOR_FREE(parts);
}

static tl_status run_arms(tl_bound_plan *reader, unsigned arm, results *parts) {
    for (; arm; arm = reader->tree->plans[arm]->plan.next_arm) {
        tl_bound_plan *bound = reader->tree->plans[arm];
        if (bound->plan.is_recursive) {
            return recurse(bound, parts);
        }
        TL_TRY(TL_PUSH(reader->engine->memory, parts, NULL));
        TL_TRY(run_plan(bound, &parts->items[parts->count - 1]));
    }
    return TL_OK;
}

static tl_status run_input(tl_bound_plan *reader, unsigned relation) {
    results parts = {0};
    tl_plan_result *input = NULL;
    unsigned first = reader->plan.relations[relation].input;
    reader->tree->plans[first]->wanted_ranks = tl_wanted_ranks(reader, relation);
    tl_status status = run_arms(reader, first, &parts);
    status = status == TL_OK ? concatenate(reader, &parts, relation == reader->plan.joins[0], &input) : status;
    reader->relations[relation].input = input;
    reader->engine->paths[TL_PATH_INPUT]++;
    free_results(&parts);
    return status;
}

/* A subquery may filter a joined relation, or one that is within another, and so comes before them. */
static tl_status prepare(tl_bound_plan *bound) {
    const tl_plan *plan = &bound->plan;
    for (unsigned relation = 0; relation < plan->relation_count; relation++) {
        TL_TRY(plan->relations[relation].origin == TL_FROM_PLANS ? run_input(bound, relation) : TL_OK);
    }
    TL_TRY(tl_plan_bind(bound));
    for (const tl_node *node = plan->nodes; node < plan->nodes + plan->node_count; node++) {
        if (node->kind == TL_NODE_SUBQUERY) {
            TL_TRY(tl_join_index_build(bound, node->relation, &bound->relations[node->relation].index));
            TL_TRY(tl_subquery_prepare(bound, node->relation));
        }
    }
    for (size_t join = 1; join < plan->join_count; join++) {
        TL_TRY(tl_join_index_build(bound, plan->joins[join], &bound->relations[plan->joins[join]].index));
    }
    return TL_OK;
}

static void release(tl_bound_plan *bound) {
    for (size_t number = 0; number < bound->plan.relation_count; number++) {
        tl_bound_relation *relation = &bound->relations[number];
        tl_join_index_free(relation->index);
        tl_free(bound->plan.relations[number].origin == TL_FROM_PLANS ? (void *)relation->input : NULL);
        relation->index = NULL;
        relation->input = NULL;
    }
}

/* Groups read an input quicker as it lies, unless the last digits of their reals depend on its order. */
static void drop_needless_order(tl_bound_plan *bound) {
    const tl_plan *plan = &bound->plan;
    tl_bound_relation *root = &bound->relations[plan->joins[0]];
    bool is_needless = plan->kind == TL_PLAN_GROUPS && root->input;
    for (size_t i = 0; i < plan->aggregate_count; i++) {
        is_needless &= bound->nodes[plan->aggregates[i].first].domain.kind != TL_KEYS_REAL;
    }
    root->scan.candidates.list = is_needless ? NULL : root->scan.candidates.list;
}

static tl_status run_plan(tl_bound_plan *bound, tl_plan_result **result) {
    if (bound->plan.kind == TL_PLAN_SQLITE) {
        return tl_run_sqlite_rows(bound, result);
    }
    tl_status status = prepare(bound);
    if (status == TL_OK) {
        drop_needless_order(bound);
        status = bound->plan.kind == TL_PLAN_ROWS ? tl_run_rows(bound, result) : tl_run_groups(bound, result);
    }
    release(bound);
    return status;
}

/* Each round reads the rows of the last. The arm is bound, and its indexes are built, only once. */
static tl_status run_rounds(tl_bound_plan *arm, results *parts) {
    unsigned root = arm->plan.joins[0];
    const tl_plan_result *first = arm->relations[root].input = parts->items[0];
    TL_TRY(prepare(arm));
    for (size_t output = 0; output < first->width; output++) {
        const tl_domain *own = &arm->nodes[arm->plan.keys[output]].domain;
        TL_TRY(!first->outputs[output].domain.is_null && tl_domains_are_same(&first->outputs[output].domain, own)
                   ? TL_OK
                   : TL_NEEDS_SQLITE);
    }
    for (const tl_plan_result *last = first; last->count; last = parts->items[parts->count - 1]) {
        arm->relations[root].input = last;
        TL_TRY(tl_plan_begin_scan(arm, root));
        TL_TRY(TL_PUSH(arm->engine->memory, parts, NULL));
        TL_TRY(tl_run_rows(arm, &parts->items[parts->count - 1]));
    }
    return TL_OK;
}

static tl_status recurse(tl_bound_plan *arm, results *parts) {
    tl_plan_result *start = NULL;
    tl_status status = concatenate(arm, parts, false, &start);
    free_results(parts);
    if (status != TL_OK || (status = TL_PUSH(arm->engine->memory, parts, start)) != TL_OK) {
        tl_free(start);
        return status;
    }
    arm->engine->paths[TL_PATH_RECURSION]++;
    status = run_rounds(arm, parts);
    release(arm);
    return status;
}

/* Filling a column may add strings to the cache, so all are filled before any text is looked up there. */
static tl_status find_columns(tl_bound_plan *bound) {
    for (int node = 0; node < bound->plan.node_count; node++) {
        tl_column *column = &bound->nodes[node].column;
        if (bound->plan.nodes[node].kind == TL_NODE_COLUMN) {
            *column = column->def ? *column
                                  : tl_sql_column(bound->engine, tl_node_table(&bound->plan, node),
                                                  (unsigned)bound->plan.nodes[node].number);
            TL_TRY(tl_sql_column_fill(bound->engine, column));
        }
    }
    return TL_OK;
}

tl_status tl_run_tree(tl_bound_tree *bound, tl_plan_result **result) {
    *result = NULL;
    for (size_t number = 0; number < bound->tree.plan_count; number++) {
        TL_TRY(find_columns(bound->plans[number]));
    }
    tl_status status = run_plan(bound->plans[0], result);
    tl_arena_free(&bound->arena);
    return status;
}
