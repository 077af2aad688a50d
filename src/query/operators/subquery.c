#include "query/operators/subquery.h"

#include "base/sort.h"
#include "query/operators/probe.h"

static tl_status check(const tl_probe *probe) {
    TL_TRY(*probe->pairs->status);
    return tl_engine_check(probe->pairs->bound->engine);
}

/* Keeps the value of each outer row's first pair, and drops the rest of its entries. */
static void keep_firsts(tl_probe *probe, const tl_relation *relation, int64_t *keys) {
    tl_evaluator *pairs = probe->pairs;
    const int64_t *values = relation->role == TL_ROLE_EXISTS ? NULL : tl_evaluate(pairs, relation->call.first);
    for (size_t i = pairs->rows.count; i--;) {
        uint32_t place = pairs->places[i];
        if (relation->role != TL_ROLE_AGGREGATE || values[i] != TL_NULL_I64) {
            keys[place] = values ? values[i] : 1;
            probe->stretches[place].at = probe->stretches[place].end;
        }
    }
}

/* The index gives the best row first. In rounds, each outer row that has none yet tries twice as many as before. */
static tl_status find_firsts(tl_probe *probe, const tl_relation *relation, int64_t *keys) {
    for (probe->quota = 1;; probe->quota = TL_MIN(probe->quota * 2, (size_t)TL_BLOCK)) {
        size_t *first = &probe->place;
        for (*first = 0; *first < probe->count && probe->stretches[*first].at == probe->stretches[*first].end;
             ++*first) {
        }
        if (*first == probe->count) {
            return TL_OK;
        }
        while (tl_probe_next(probe)) {
            keep_firsts(probe, relation, keys);
            TL_TRY(check(probe));
        }
    }
}

/* The best pair so far of one outer row. */
typedef struct best_pair {
    uint32_t place;
    int64_t terms[TL_MAX_ORDER_TERMS + 1]; /* they ascend; the last is the row, which settles ties */
} best_pair;

static void keep_bests(tl_evaluator *pairs, const tl_relation *relation, best_pair *best, int64_t *keys) {
    const tl_terms *order = &relation->order;
    const int64_t *values = tl_evaluate(pairs, relation->call.first);
    const int64_t *terms[TL_MAX_ORDER_TERMS];
    for (size_t term = 0; term < order->count; term++) {
        terms[term] = tl_evaluate(pairs, order->of[term]);
    }
    bool backwards = tl_terms_read_backwards(&pairs->bound->plan, order, pairs->relation);
    for (size_t i = 0; i < pairs->rows.count; i++) {
        best_pair own = {pairs->places[i]};
        own.terms[order->count] = backwards ? -(int64_t)pairs->rows.list[i] : pairs->rows.list[i];
        int comparison = own.place == best->place ? 0 : -1;
        for (size_t term = 0; term <= order->count; term++) {
            own.terms[term] = term == order->count    ? own.terms[term]
                              : order->descends[term] ? ~terms[term][i]
                                                      : terms[term][i];
            comparison = comparison ? comparison : TL_COMPARE(own.terms[term], best->terms[term]);
        }
        if (comparison < 0) {
            *best = own;
            keys[own.place] = values[i];
        }
    }
}

static tl_status find_bests(tl_probe *probe, const tl_relation *relation, int64_t *keys) {
    for (best_pair best = {TL_NONE}; tl_probe_next(probe);) {
        keep_bests(probe->pairs, relation, &best, keys);
        TL_TRY(check(probe));
    }
    return TL_OK;
}

static tl_status aggregate(tl_probe *probe, const tl_aggregate *call, int64_t *keys) {
    tl_evaluator *pairs = probe->pairs;
    uint32_t current = TL_NONE;
    while (tl_probe_next(probe)) {
        const int64_t *firsts = tl_evaluate(pairs, call->first);
        const int64_t *seconds = tl_evaluate(pairs, call->second);
        for (size_t run = 0, end = 0; run < pairs->rows.count; run = end) {
            for (; end < pairs->rows.count && pairs->places[end] == pairs->places[run]; end++) {
            }
            if (pairs->places[run] != current) {
                TL_TRY(current == TL_NONE ? TL_OK : tl_tally_result(&probe->tally, &keys[current]));
                tl_tally_clear(&probe->tally);
                current = pairs->places[run];
            }
            TL_TRY(tl_tally_add(&probe->tally, firsts + run, seconds + run, end - run));
        }
        TL_TRY(check(probe));
    }
    return current == TL_NONE ? TL_OK : tl_tally_result(&probe->tally, &keys[current]);
}

static tl_status fold_pairs(tl_probe *probe, int64_t *keys) {
    const tl_bound_plan *bound = probe->pairs->bound;
    const tl_relation *relation = &bound->plan.relations[probe->pairs->relation];
    bool is_aggregate = relation->role == TL_ROLE_AGGREGATE;
    int64_t without_rows = relation->role == TL_ROLE_EXISTS ? 0 : TL_NULL_I64;
    TL_TRY(is_aggregate ? tl_tally_begin(&probe->tally, bound, &relation->call) : TL_OK);
    TL_TRY(is_aggregate ? tl_tally_result(&probe->tally, &without_rows) : TL_OK);
    bool counts_all =
        is_aggregate && relation->call.kind == TL_COUNT_ROWS && !probe->index->reaches && !probe->index->residual.count;
    for (size_t place = 0; place < probe->count; place++) {
        keys[place] = counts_all ? probe->stretches[place].end - probe->stretches[place].at : without_rows;
    }
    return counts_all                   ? TL_OK
           : relation->finds_best_first ? find_firsts(probe, relation, keys)
           : is_aggregate               ? aggregate(probe, &relation->call, keys)
                                        : find_bests(probe, relation, keys);
}

/* Only the first outer row with the same cells is paired. */
static tl_status fold_once_per_value(tl_evaluator *outer, tl_probe *probe, const tl_terms *cells, int64_t *keys) {
    enum { MOST_KNOWN = 1 << 16 };
    static const int64_t blank[TL_MAX_ORDER_TERMS + 1];
    const tl_engine *engine = outer->bound->engine;
    tl_groups *known = &probe->known;
    if (!known->memory || known->count > MOST_KNOWN) {
        tl_groups_free(known);
        *known = (tl_groups){engine->memory, cells->count, cells->count + 1U, blank, engine->seed};
    }
    const int64_t *values[TL_MAX_ORDER_TERMS];
    for (size_t cell = 0; cell < cells->count; cell++) {
        values[cell] = tl_evaluate(outer, cells->of[cell]);
    }
    uint32_t groups[TL_BLOCK];
    size_t first_new = known->count;
    TL_TRY(tl_groups_find(known, values, probe->count, groups));
    for (size_t i = 0, next = first_new; i < probe->count; next += groups[i++] == next) {
        probe->stretches[i].at = groups[i] == next ? probe->stretches[i].at : probe->stretches[i].end;
    }
    TL_TRY(fold_pairs(probe, keys));
    for (size_t i = 0, next = first_new; i < probe->count; next += groups[i++] == next) {
        int64_t *value = tl_group_record(known, groups[i]) + cells->count;
        keys[i] = *value = groups[i] == next ? keys[i] : *value;
    }
    return TL_OK;
}

tl_status tl_evaluate_subquery(tl_evaluator *outer, unsigned relation, int64_t *keys) {
    const tl_join_index *index = outer->bound->relations[relation].index;
    if (index->values) {
        uint32_t partitions[TL_BLOCK];
        tl_join_index_find_partitions(index, outer, partitions);
        for (size_t i = 0; i < outer->rows.count; i++) {
            keys[i] = index->values[TL_MIN(partitions[i], index->partition_count)];
        }
        return TL_OK;
    }
    if (index->running) {
        tl_stretch stretches[TL_BLOCK];
        tl_join_index_find(index, outer, stretches);
        for (size_t i = 0; i < outer->rows.count; i++) {
            keys[i] = index->running[stretches[i].at < stretches[i].end ? stretches[i].end : 0];
        }
        return TL_OK;
    }
    tl_probe *probe = NULL;
    tl_status status = tl_probe_begin(outer, relation, &probe);
    const tl_terms *cells = &outer->bound->plan.relations[relation].outer_cells;
    if (status == TL_OK) {
        status = cells->count ? fold_once_per_value(outer, probe, cells, keys) : fold_pairs(probe, keys);
    }
    for (size_t i = 0; status != TL_OK && i < outer->rows.count; i++) {
        keys[i] = TL_NULL_I64;
    }
    return status;
}

/* The value reads nothing of the outer rows, so `stand_in` needs none. */
static tl_status fold_partitions(tl_evaluator *stand_in, const tl_join_index *index, int64_t *values) {
    for (size_t first = 0; first <= index->partition_count; first += TL_BLOCK) {
        tl_probe *probe = NULL;
        TL_TRY(tl_probe_of(stand_in, stand_in->relation, &probe));
        probe->count = TL_MIN(index->partition_count + 1 - first, (size_t)TL_BLOCK);
        for (size_t i = 0; i < probe->count; i++) {
            probe->stretches[i] =
                (tl_stretch){index->starts[first + i], index->starts[TL_MIN(first + i + 1, index->partition_count)]};
        }
        TL_TRY(fold_pairs(probe, values + first));
    }
    return TL_OK;
}

/* No bound takes in an entry whose `sorted` is NULL. Those come first in their partition, or else last. */
static tl_status fold_entries(tl_evaluator *stand_in, const tl_join_index *index, int64_t *running) {
    const tl_aggregate *call = &stand_in->bound->plan.relations[stand_in->relation].call;
    tl_probe *probe = NULL;
    TL_TRY(tl_probe_of(stand_in, stand_in->relation, &probe));
    TL_TRY(tl_tally_begin(&probe->tally, stand_in->bound, call));
    TL_TRY(tl_tally_result(&probe->tally, running));
    probe->count = 1;
    probe->stretches[0] = (tl_stretch){0, index->starts[index->partition_count]};
    const uint32_t *next_start = index->starts;
    int64_t null = index->join->descends ? ~TL_NULL_I64 : TL_NULL_I64;
    for (uint32_t entry = 0; tl_probe_next(probe);) {
        const int64_t *firsts = tl_evaluate(probe->pairs, call->first);
        const int64_t *seconds = tl_evaluate(probe->pairs, call->second);
        for (size_t i = 0; i < probe->pairs->rows.count; i++, entry++) {
            for (; *next_start == entry; next_start++) {
                tl_tally_clear(&probe->tally);
            }
            TL_TRY(tl_tally_add(&probe->tally, firsts + i, seconds + i, index->sorted[entry] != null));
            TL_TRY(tl_tally_result(&probe->tally, &running[entry + 1]));
        }
        TL_TRY(check(probe));
    }
    return TL_OK;
}

tl_status tl_subquery_prepare(const tl_bound_plan *bound, unsigned relation) {
    tl_join_index *index = bound->relations[relation].index;
    const tl_relation *planned = &bound->plan.relations[relation];
    bool is_running = planned->is_running && !index->residual.count &&
                      (index->has_bound[TL_LOWER_BOUND] || index->has_bound[TL_UPPER_BOUND]);
    bound->engine->paths[TL_PATH_SUBQUERY]++;
    if (!planned->is_per_key && !is_running) {
        return TL_OK;
    }
    bound->engine->paths[is_running ? TL_PATH_RUNNING_SUBQUERY : TL_PATH_SUBQUERY_PER_KEY]++;
    size_t count = is_running ? index->starts[index->partition_count] : index->partition_count;
    int64_t *values = tl_alloc(bound->engine->memory, count + 1, sizeof *values);
    *(is_running ? &index->running : &index->values) = values;
    tl_evaluator *stand_in = values ? tl_evaluator_create(bound, relation, NULL) : NULL;
    tl_status status = !stand_in    ? TL_ERROR_MEMORY
                       : is_running ? fold_entries(stand_in, index, values)
                                    : fold_partitions(stand_in, index, values);
    tl_evaluator_free(stand_in);
    return status;
}
