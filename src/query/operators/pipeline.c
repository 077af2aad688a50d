#include "query/operators/pipeline.h"

#include "query/operators/probe.h"

enum { GRAIN = 32 * TL_BLOCK, PROBING_GRAIN = 2 * TL_BLOCK };

static tl_status pass_on(tl_evaluator *block, unsigned join, tl_sink sink, void *context) {
    const tl_plan *plan = &block->bound->plan;
    TL_TRY(*block->status);
    if (block->rows.count && join == plan->join_count) {
        TL_TRY(sink(context, block));
    } else if (block->rows.count) {
        tl_probe *probe = NULL;
        TL_TRY(tl_probe_begin(block, plan->joins[join], &probe));
        while (tl_probe_next(probe)) {
            tl_evaluator_filter(probe->pairs, &plan->relations[plan->joins[join]].join.after);
            TL_TRY(pass_on(probe->pairs, join + 1, sink, context));
        }
    }
    TL_TRY(*block->status);
    return tl_engine_check(block->bound->engine);
}

tl_status tl_scan_and_join(tl_evaluator *scanner, size_t place, tl_sink sink, void *context) {
    const tl_plan *plan = &scanner->bound->plan;
    const tl_bound_relation *relation = &scanner->bound->relations[scanner->relation];
    tl_rows candidates = tl_rows_part(relation->scan.candidates, place, TL_BLOCK);
    tl_evaluator_set(scanner, tl_scan_block(&relation->scan, candidates, &scanner->walkers[0], scanner->passed));
    tl_evaluator_filter(scanner, &relation->filters);
    return pass_on(scanner, scanner->relation == plan->joins[0] ? 1 : plan->join_count, sink, context);
}

tl_status tl_join_unmatched(tl_evaluator *scanner, tl_sink sink, void *context) {
    const tl_plan *plan = &scanner->bound->plan;
    if (!tl_plan_has_full_join(plan) || scanner->relation != plan->joins[0]) {
        return TL_OK;
    }
    tl_probe *probe = NULL;
    TL_TRY(tl_probe_of(scanner, TL_FULL_RELATION, &probe));
    tl_evaluator *pairs = probe->pairs;
    scanner->passed[0] = TL_NONE;
    tl_evaluator_set(scanner, (tl_rows){scanner->passed, 0, 1});
    memset(pairs->places, 0, sizeof pairs->places);
    for (uint32_t row = 0; row < probe->index->row_count;) {
        uint32_t count = 0;
        for (; row < probe->index->row_count && count < TL_BLOCK; row++) {
            pairs->passed[count] = row;
            count += !atomic_load_explicit(&probe->index->matched[row], memory_order_relaxed);
        }
        tl_evaluator_set(pairs, (tl_rows){pairs->passed, 0, count});
        tl_evaluator_filter(pairs, &plan->relations[TL_FULL_RELATION].join.after);
        TL_TRY(pass_on(pairs, TL_FULL_RELATION + 1, sink, context));
    }
    return TL_OK;
}

/* A row that is joined may cost any amount. */
static bool is_probing(const tl_bound_plan *bound, unsigned relation) {
    return bound->has_probes && relation == bound->plan.joins[0];
}

tl_threads tl_scan_and_join_threads(const tl_bound_plan *bound, unsigned relation) {
    const tl_scan *scan = &bound->relations[relation].scan;
    return is_probing(bound, relation)
               ? tl_threads_at_most(bound->engine->threads, scan->candidates.count / PROBING_GRAIN)
               : tl_scan_threads(scan);
}

size_t tl_scan_and_join_grain(const tl_bound_plan *bound, unsigned relation) {
    return is_probing(bound, relation) ? PROBING_GRAIN : GRAIN;
}
