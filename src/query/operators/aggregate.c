/*
 * Runs an aggregate plan on the columns.
 *
 * Data. A value is a 64-bit key (cache/keys.h). A group is a record of 64-bit words in a hash table (groups.h): its
 * keys, its count of rows, and the accumulators that its aggregates share (accumulate.h).
 *
 * Algorithm.
 * 1. Each thread takes blocks of at most TL_BLOCK rows from the pipeline. It computes the nodes for a block
 *    (evaluate.c), finds each row's group in a table of its own, and updates the accumulators.
 * 2. The first thread's table takes over the others' groups.
 * 3. Medians and the like need every value. The counts are known by now, so a second pass puts each value straight
 *    where its group's values lie together.
 * 4. Records become results, and are sorted.
 * Wherever the result might not be SQLite's, the run fails with TL_NEEDS_SQLITE, and the caller has SQLite do it.
 */
#include "base/parallel.h"
#include "query/operators/accumulate.h"
#include "query/operators/execute.h"
#include "query/operators/pipeline.h"
#include "query/statistics.h"

enum { MANY_GROUPS = 1 << 15, TASKS_PER_THREAD = 256, AHEAD = 16, ARRIVAL_BITS = 41 };

typedef struct share {
    struct runner *runner;
    tl_groups groups;
    tl_evaluator *scanner;
    tl_evaluator *evaluator; /* the block at hand */
    int64_t arrival;         /* a number for its first row that ascends in the order of the pipeline */
    tl_sum_bound bounds[TL_MAX_ACCUMULATORS];
} share;

typedef struct runner {
    const tl_bound_plan *bound;
    tl_plan_result *result;
    tl_threads threads;
    share *shares;
    unsigned share_count;
    size_t part; /* the rows of each share; 0 where threads take stretches as they come */
    bool is_second_pass;
    int64_t *values[TL_MAX_ACCUMULATORS]; /* of those that keep them */
    size_t *starts[TL_MAX_ACCUMULATORS];  /* per group, and one more */
    tl_layout layout;
} runner;

/* ---- The passes ---- */

static tl_status find_groups(const runner *self, share *own, tl_grouped *grouped) {
    const tl_plan *plan = &self->bound->plan;
    tl_rows rows = own->evaluator->rows;
    uint32_t buffer[TL_BLOCK];
    const uint32_t *codes = self->bound->has_code_column ? tl_evaluate_codes(own->evaluator, buffer) : NULL;
    if (codes && tl_groups_look_up(&own->groups, codes, rows.count, grouped)) {
        return TL_OK;
    }
    const int64_t *keys[TL_MAX_KEYS];
    for (size_t key = 0; key < plan->key_count; key++) {
        keys[key] = tl_evaluate(own->evaluator, plan->keys[key]);
        /* Which of 3 and 3.0 stands for their group is SQLite's choice. */
        if (self->bound->nodes[plan->keys[key]].domain.kind == TL_KEYS_MIXED &&
            tl_mixed_make_canonical(keys[key], rows.count, NULL)) {
            return TL_NEEDS_SQLITE;
        }
    }
    size_t next = own->groups.count;
    TL_TRY(tl_groups_assign(&own->groups, keys, codes, rows.count, grouped));
    for (size_t i = 0; plan->kind == TL_PLAN_DISTINCT && next < own->groups.count; i++) {
        if (grouped->groups[i] == next) {
            size_t place = grouped->run_count && i ? grouped->run_ends[i - 1] : i;
            tl_group_record(&own->groups, next++)[self->layout.first_row_word] = own->arrival + (int64_t)place;
        }
    }
    return TL_OK;
}

static void place_values(const runner *self, const share *own, const tl_grouped *grouped) {
    size_t count = own->evaluator->rows.count;
    for (unsigned number = 0; number < self->layout.count; number++) {
        const tl_accumulator *it = &self->layout.accumulators[number];
        if (it->kind != TL_KEEP_VALUES) {
            continue;
        }
        const int64_t *values = tl_evaluate(own->evaluator, it->node);
        int64_t *restrict kept = self->values[number];
        int64_t *places = own->groups.words.items + it->word;
        size_t width = self->layout.width;
        for (size_t run = 0, row = 0; run < grouped->run_count; run++) {
            int64_t place = places[grouped->groups[run] * width];
            for (; row < grouped->run_ends[run]; row++) {
                if (values[row] != TL_NULL_I64) {
                    kept[place++] = values[row];
                }
            }
            places[grouped->groups[run] * width] = place;
        }
        for (size_t row = grouped->run_count ? count : 0; row < count; row++) {
            if (values[row] != TL_NULL_I64) {
                int64_t *next = kept + places[grouped->groups[row] * width]++;
                tl_prefetch_next_block(values + row, sizeof *values);
                __builtin_prefetch(next + AHEAD, 1); /* there are too many groups for the CPU to follow them itself */
                *next = values[row];
            }
        }
    }
}

static tl_status take_block(void *context, tl_evaluator *block) {
    share *own = context;
    const runner *self = own->runner;
    tl_grouped grouped;
    own->evaluator = block;
    TL_TRY(find_groups(self, own, &grouped));
    if (self->is_second_pass) {
        place_values(self, own, &grouped);
    } else {
        tl_accumulate(&self->layout, block, &own->groups, &grouped, own->bounds);
    }
    own->arrival += block->rows.count;
    return TL_OK;
}

static tl_status take_rows(void *context, size_t begin, size_t end, unsigned worker) {
    const runner *self = context;
    share *own = &self->shares[self->part ? begin / self->part : worker];
    for (size_t place = begin; place < end; place += TL_BLOCK) {
        own->arrival = (int64_t)(place / TL_BLOCK << ARRIVAL_BITS);
        TL_TRY(tl_scan_and_join(own->scanner, place, take_block, own));
    }
    return TL_OK;
}

static tl_status pass(runner *self) {
    size_t rows = tl_root_scan(self->bound)->candidates.count;
    size_t grain = self->part ? self->part : tl_scan_and_join_grain(self->bound, self->bound->plan.joins[0]);
    TL_TRY(self->share_count == 1 ? take_rows(self, 0, rows, 0)
                                  : tl_parallel_ranges(self->threads, rows, grain, take_rows, self));
    share *last = &self->shares[self->share_count - 1];
    last->arrival = (int64_t)((rows + TL_BLOCK - 1) / TL_BLOCK << ARRIVAL_BITS);
    return tl_join_unmatched(last->scanner, take_block, last);
}

/* Two passes must divide the rows in the same way; and where keys ascend, so do the groups of one part after another.
 */
static size_t find_part(const runner *self) {
    const tl_plan *plan = &self->bound->plan;
    int source = plan->keys[0];
    for (; plan->key_count && tl_node_part_count(&plan->nodes[source]); source = plan->nodes[source].a) {
    }
    bool is_fixed = self->layout.keeps_values || (plan->key_count && tl_node_is_sorted(plan, source));
    return is_fixed ? (tl_root_scan(self->bound)->candidates.count / self->share_count / TL_BLOCK + 1) * TL_BLOCK : 0;
}

/* ---- Merging ---- */

typedef void (*record_pairing)(const runner *self, int64_t *merged, int64_t *own, bool is_new);

enum { RECORDS_AT_ONCE = 128 };

static tl_status pair_some(runner *self, record_pairing pair, const tl_groups *own, size_t first) {
    tl_groups *merged = &self->shares[0].groups;
    size_t count = TL_MIN(own->count - first, (size_t)RECORDS_AT_ONCE);
    int64_t columns[TL_MAX_KEYS][RECORDS_AT_ONCE];
    const int64_t *keys[TL_MAX_KEYS];
    for (size_t key = 0; key < own->key_count; key++) {
        keys[key] = columns[key];
        for (size_t i = 0; i < count; i++) {
            columns[key][i] = tl_group_record(own, first + i)[key];
        }
    }
    uint32_t found[RECORDS_AT_ONCE] = {0};
    size_t known = merged->count;
    TL_TRY(own->key_count ? tl_groups_find(merged, keys, count, found) : TL_OK);
    for (size_t i = 0; i < count; i++) {
        pair(self, tl_group_record(merged, found[i]), tl_group_record(own, first + i), found[i] >= known);
    }
    return tl_engine_check(self->bound->engine);
}

/* Pairs each record of the later shares with that of the same keys in the first. */
static tl_status pair_records(runner *self, record_pairing pair) {
    for (unsigned number = 1; number < self->share_count; number++) {
        const tl_groups *own = &self->shares[number].groups;
        for (size_t first = 0; first < own->count; first += RECORDS_AT_ONCE) {
            TL_TRY(pair_some(self, pair, own, first));
        }
    }
    return TL_OK;
}

static void merge_record(const runner *self, int64_t *merged, int64_t *own, bool is_new) {
    unsigned first = self->layout.first_row_word;
    if (self->bound->plan.kind == TL_PLAN_DISTINCT && (is_new || own[first] < merged[first])) {
        merged[first] = own[first];
    }
    tl_record_merge(&self->layout, merged, own);
}

static tl_status merge_shares(runner *self) {
    for (unsigned number = 1; number < self->share_count; number++) {
        for (unsigned i = 0; i < self->layout.count; i++) {
            self->shares[0].bounds[i].magnitude += self->shares[number].bounds[i].magnitude;
            self->shares[0].bounds[i].has_negative |= self->shares[number].bounds[i].has_negative;
        }
    }
    return pair_records(self, merge_record);
}

/* ---- Values ---- */

/* Later shares take their room from the end of a group's. */
static void take_room(const runner *self, int64_t *merged, int64_t *own, bool is_new) {
    (void)is_new;
    for (const tl_accumulator *it = self->layout.accumulators; it < self->layout.accumulators + self->layout.count;
         it++) {
        if (it->kind == TL_KEEP_VALUES) {
            own[it->word] = merged[it->word] -= (int64_t)tl_record_values(&self->layout, it, own);
        }
    }
}

static tl_status make_room(runner *self, unsigned number) {
    const tl_accumulator *it = &self->layout.accumulators[number];
    const tl_groups *groups = &self->shares[0].groups;
    size_t *starts = self->starts[number] = tl_alloc(groups->memory, groups->count + 1, sizeof *starts);
    if (!starts) {
        return TL_ERROR_MEMORY;
    }
    starts[0] = 0;
    for (size_t group = 0; group < groups->count; group++) {
        int64_t *record = tl_group_record(groups, group);
        starts[group + 1] = starts[group] + tl_record_values(&self->layout, it, record);
        record[it->word] = (int64_t)starts[group + 1];
    }
    self->values[number] = tl_alloc(groups->memory, starts[groups->count] + AHEAD, sizeof(int64_t));
    return self->values[number] ? TL_OK : TL_ERROR_MEMORY;
}

static tl_status collect_values(runner *self) {
    const tl_groups *groups = &self->shares[0].groups;
    for (unsigned number = 0; number < self->layout.count; number++) {
        TL_TRY(self->layout.accumulators[number].kind == TL_KEEP_VALUES ? make_room(self, number) : TL_OK);
    }
    TL_TRY(pair_records(self, take_room));
    for (unsigned number = 0; number < self->layout.count; number++) {
        for (size_t group = 0; self->starts[number] && group < groups->count; group++) {
            tl_group_record(groups, group)[self->layout.accumulators[number].word] =
                (int64_t)self->starts[number][group];
        }
    }
    self->is_second_pass = true;
    self->bound->engine->paths[TL_PATH_COLLECT]++;
    return pass(self);
}

static tl_status result_of_values(const runner *self, unsigned aggregate, size_t group, int64_t *key) {
    const tl_aggregate *it = &self->bound->plan.aggregates[aggregate];
    unsigned number = self->layout.of_aggregate[aggregate];
    int64_t *values = self->values[number] + self->starts[number][group];
    size_t count = self->starts[number][group + 1] - self->starts[number][group];
    if (it->kind == TL_COUNT_DISTINCT) {
        return tl_count_distinct(self->bound->engine, self->bound->nodes[it->first].domain.kind, values, count, key);
    }
    double percent = 0;
    TL_TRY(tl_aggregate_percent(self->bound, it, &percent));
    *key = tl_key_of_real(tl_percentile(values, count, self->layout.accumulators[number].is_real, percent));
    return TL_OK;
}

/* ---- The result ---- */

static tl_status finish_groups(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const runner *self = context;
    const tl_plan *plan = &self->bound->plan;
    tl_output *outputs = self->result->outputs;
    for (size_t group = begin; group < end; group++) {
        const int64_t *record = tl_group_record(&self->shares[0].groups, group);
        self->result->order[group] = (uint32_t)group;
        for (size_t i = 0; i < plan->key_count; i++) {
            outputs[i].keys[group] = record[i];
        }
        for (unsigned i = 0; i < plan->aggregate_count; i++) {
            int64_t *key = &outputs[plan->key_count + i].keys[group];
            bool has_values = plan->aggregates[i].kind != TL_COUNT_ROWS && self->values[self->layout.of_aggregate[i]];
            TL_TRY(has_values ? result_of_values(self, i, group, key)
                              : tl_record_result(&self->layout, i, record, self->shares[0].bounds, key));
        }
        if (plan->kind == TL_PLAN_DISTINCT) {
            outputs[plan->key_count].keys[group] = record[self->layout.first_row_word];
        }
    }
    return tl_engine_check(self->bound->engine);
}

static tl_status order_by(const runner *self, size_t output, bool descending) {
    const tl_plan_result *result = self->result;
    const tl_output *by = &result->outputs[output];
    return tl_order_by_keys(self->bound->engine, &by->domain, descending, by->keys, result->order, result->count);
}

/* The least significant term first. */
static tl_status order_groups(const runner *self) {
    const tl_plan *plan = &self->bound->plan;
    TL_TRY(plan->kind == TL_PLAN_DISTINCT ? order_by(self, self->result->width, false) : TL_OK);
    for (size_t key = plan->kind == TL_PLAN_DISTINCT ? 0 : plan->key_count; key--;) {
        bool is_term = false;
        for (size_t term = 0; term < plan->order.count; term++) {
            is_term |= plan->order.of[term] == key;
        }
        TL_TRY(is_term ? TL_OK : order_by(self, key, plan->key_descends[key]));
    }
    for (size_t term = plan->order.count; term--;) {
        TL_TRY(order_by(self, plan->order.of[term], plan->order.descends[term]));
    }
    return TL_OK;
}

static tl_status make_result(runner *self) {
    const tl_plan *plan = &self->bound->plan;
    size_t width = tl_plan_width(plan);
    tl_plan_result *result = self->result = tl_plan_result_create(
        self->bound->engine->memory, self->shares[0].groups.count, width + (plan->kind == TL_PLAN_DISTINCT), true);
    if (!result) {
        return TL_ERROR_MEMORY;
    }
    result->width = width;
    for (size_t output = 0; output < width; output++) {
        result->outputs[output].domain =
            output < plan->key_count ? self->bound->nodes[plan->keys[output]].domain
                                     : tl_aggregate_domain(self->bound, &plan->aggregates[output - plan->key_count]);
    }
    tl_threads threads = self->layout.keeps_values || result->count > MANY_GROUPS ? self->threads : TL_ONE_THREAD;
    size_t grain = result->count / TASKS_PER_THREAD / TL_MAX(threads.count, 1U) + 1;
    TL_TRY(tl_parallel_ranges(threads, result->count, grain, finish_groups, self));
    return result->count > 1 ? order_groups(self) : TL_OK;
}

static tl_status run(runner *self) {
    const tl_bound_plan *bound = self->bound;
    const tl_plan *plan = &bound->plan;
    const tl_bound_relation *root = &bound->relations[plan->joins[0]];
    for (share *own = self->shares; own < self->shares + self->share_count; own++) {
        own->runner = self;
        own->groups = (tl_groups){bound->engine->memory, plan->key_count,     self->layout.width,
                                  self->layout.blank,    bound->engine->seed, bound->has_many_rows};
        own->scanner = tl_evaluator_create(bound, plan->joins[0], NULL);
        TL_TRY(!own->scanner ? TL_ERROR_MEMORY : plan->key_count ? TL_OK : tl_groups_add_only(&own->groups));
    }
    if (plan->key_count || self->layout.count || plan->join_count > 1 || root->scan.filter_count ||
        root->filters.count) {
        TL_TRY(pass(self));
        TL_TRY(merge_shares(self));
    } else {
        self->shares[0].groups.words.items[self->layout.rows_word] = root->scan.candidates.count;
    }
    TL_TRY(self->layout.keeps_values ? collect_values(self) : TL_OK);
    return make_result(self);
}

static void count_paths(const runner *self) {
    const tl_plan *plan = &self->bound->plan;
    uint64_t *paths = self->bound->engine->paths;
    paths[plan->kind == TL_PLAN_DISTINCT ? TL_PATH_DISTINCT : plan->key_count ? TL_PATH_GROUPS : TL_PATH_AGGREGATE]++;
    paths[TL_PATH_CODED_GROUPS] += self->bound->has_code_column;
    paths[TL_PATH_JOIN] += plan->relation_count > 1;
    paths[TL_PATH_PARALLEL] += self->share_count > 1;
    paths[TL_PATH_COMPUTED_FILTER] += self->bound->relations[plan->joins[0]].filters.count > 0;
    paths[TL_PATH_ORDERED_GROUPS] += plan->order.count > 0;
}

tl_status tl_run_groups(const tl_bound_plan *bound, tl_plan_result **result) {
    runner self = {bound, .threads = tl_scan_and_join_threads(bound, bound->plan.joins[0])};
    TL_TRY(tl_layout_init(&self.layout, bound));
    self.share_count = self.layout.needs_row_order ? 1 : self.threads.count;
    self.part = find_part(&self);
    self.shares = tl_alloc_zero(bound->engine->memory, self.share_count, sizeof *self.shares);
    if (!self.shares) {
        return TL_ERROR_MEMORY;
    }
    tl_status status = run(&self);
    for (unsigned number = 0; number < self.share_count; number++) {
        tl_groups_free(&self.shares[number].groups);
        tl_evaluator_free(self.shares[number].scanner);
    }
    for (unsigned number = 0; number < self.layout.count; number++) {
        tl_free(self.values[number]);
        tl_free(self.starts[number]);
    }
    tl_free(self.shares);
    if (status == TL_OK) {
        count_paths(&self);
    }
    *result = self.result;
    return status;
}
