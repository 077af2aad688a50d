#include "parser/finish/finish.h"

#include "cache/subset.h"

typedef tl_status (*pass)(tl_finisher *finisher);

static tl_status run_format_pass(tl_finisher *finisher) {
    return finisher->draft->last_pass ? finisher->draft->last_pass(finisher->cache, finisher->threads) : TL_OK;
}

static tl_status trim_table(void *context, size_t table, unsigned worker) {
    (void)worker;
    tl_cache *cache = context;
    if (table < TL_TABLE_COUNT) {
        tl_table_trim(&cache->tables[table]);
    } else if (cache->arg_words.count) {
        tl_trim(cache->arg_words.items, cache->arg_words.count * sizeof *cache->arg_words.items);
        cache->arg_words.capacity = cache->arg_words.count;
    }
    return TL_OK;
}

static tl_status trim_tables(tl_finisher *finisher) {
    tl_threads threads = tl_threads_at_most(finisher->threads, finisher->cache->memory->used / TL_LARGE_BLOCK / 8);
    return tl_parallel_for(threads, TL_TABLE_COUNT + 1, trim_table, finisher->cache);
}

/* What passes leave for later ones. */
static tl_status free_scratch(tl_finisher *finisher) {
    for (size_t i = 0; i < finisher->periods.count; i++) {
        TL_VECTOR_FREE(&finisher->periods.items[i].open);
        TL_VECTOR_FREE(&finisher->periods.items[i].lasting);
    }
    TL_VECTOR_FREE(&finisher->periods);
    TL_VECTOR_FREE(&finisher->launches);
    TL_VECTOR_FREE(&finisher->wait_calls);
    if (finisher->draft) {
        tl_pending_links_free(&finisher->draft->links);
    }
    return TL_OK;
}

/* Lanes of one stage run side by side, so that one's serial work hides behind another's. None of them may write what
 * another reads, and only one may add issues. They start in their order, so the one with the least serial work is last.
 */
enum { MOST_LANES = 3, MOST_PASSES = 6 };
typedef struct stage {
    pass lanes[MOST_LANES][MOST_PASSES];
} stage;

static const stage draft_stages[] = {
    {{{
        trim_tables,       /* makes room for sorting, which is when a load holds most */
        tl_describe_trace, /* ranks, the names and owners of tracks, and the row of `trace` */
        tl_set_own_clock,  /* adds the base time, and finds the trace's span */
        tl_order_owners,   /* processes, threads, GPUs and tracks, in an order that events have no say in */
        tl_sort_slices,    /* finds their order by time */
    }}},
    {{
        {tl_follow_slices}, /* the references to them, and every other table as its descriptor says */
        {tl_move_slices},
    }},
    {{
        {
            tl_correlate_launches, /* GPU work and waits to their API calls */
            tl_list_launches,      /* GPU work in the order of those calls */
            tl_adopt_gpu_tracks,   /* the process that each stream works for */
        },
        {
            tl_cut_periods, /* for nesting, and for the launches' contexts */
            tl_nest_slices, /* parents and depths */
        },
    }},
    {{
        {
            tl_bind_flow_points, /* the ends of arrows to their slices */
            tl_finish_flows,     /* adds the arrows from calls, and keeps each arrow once */
        },
        {
            tl_find_steps,            /* the annotations that are steps */
            tl_find_launch_contexts,  /* the operator, annotation and step around each launch */
            tl_place_unlaunched_work, /* the step of GPU work that has no launch */
        },
        {
            tl_find_collectives, /* the kernels that are communication */
            tl_screen_for_doubts,
        },
    }},
    {{
        {
            run_format_pass,   /* if it has one */
            tl_warn_of_doubts, /* missing GPU work, and impossible times */
        },
        {free_scratch},
    }},
};

/* Putting an edited export in order may have put a parent after its child. */
static tl_status restore_depths(tl_finisher *finisher) {
    uint32_t *parents = TL_U32S(finisher->cache, SLICE, PARENT_ID);
    for (uint32_t slice = 0; slice < TL_ROWS(finisher->cache, SLICE); slice++) {
        parents[slice] = parents[slice] < slice ? parents[slice] : TL_NONE;
    }
    tl_derive_depths(finisher->cache);
    return TL_OK;
}

/* An export holds what was derived. These passes only bring back its order, in case it was edited, and what exported
 * timelines leave out; and --comm-pattern may name further collectives. */
static const stage restored_stages[] = {
    {{{tl_order_restored_owners, tl_order_tables, restore_depths, tl_list_launches, tl_finish_flows,
       tl_find_collectives}}},
};

typedef struct running_stage {
    tl_finisher *finisher;
    const stage *stage;
} running_stage;

static tl_status run_lane(void *context, size_t lane, unsigned worker) {
    (void)worker;
    const running_stage *self = context;
    const pass *passes = self->stage->lanes[lane];
    for (size_t i = 0; i < MOST_PASSES && passes[i]; i++) {
        TL_TRY(passes[i](self->finisher));
    }
    return TL_OK;
}

static tl_status run_stages(tl_finisher *finisher, const stage *stages, size_t count, tl_segment *segment) {
    enum { SLICES_PER_THREAD = 1 << 12 };
    tl_threads threads = tl_threads_at_most(finisher->threads, TL_ROWS(finisher->cache, SLICE) / SLICES_PER_THREAD);
    tl_status status = TL_OK;
    for (size_t i = 0; i < count && status == TL_OK; i++) {
        size_t lanes = 1;
        while (lanes < MOST_LANES && stages[i].lanes[lanes][0]) {
            lanes++;
        }
        status = tl_parallel_for_nested(threads, lanes, run_lane, &(running_stage){finisher, &stages[i]});
    }
    free_scratch(finisher);
    tl_free(finisher->slice_order);
    tl_free(finisher->spare_column);
    TL_TRY(status);
    *segment = (tl_segment){*finisher->cache, finisher->keeps_zero};
    tl_cache_init(finisher->cache, segment->cache.memory, segment->cache.pools);
    return TL_OK;
}

tl_status tl_finish_draft(tl_draft *draft, const char *path, const tl_finish_options *options, tl_segment *segment) {
    tl_finisher finisher = {&draft->cache, draft, path, options, options->threads};
    return run_stages(&finisher, draft_stages, TL_COUNT(draft_stages), segment);
}

static tl_status prepend_rows(tl_table *to, const tl_table *from) {
    uint32_t later = to->rows;
    TL_TRY(tl_table_extend(to, from->rows));
    for (unsigned column = 0; from->rows && column < to->def->column_count; column++) {
        size_t width = tl_table_width(to, column);
        if (width) {
            memmove((char *)to->cells[column] + from->rows * width, to->cells[column], later * width);
            memcpy(to->cells[column], from->cells[column], from->rows * width);
        }
    }
    return TL_OK;
}

tl_status tl_finish_restored(tl_cache *restored, const tl_cache *issues, const tl_finish_options *options,
                             tl_segment *segment) {
    TL_TRY(prepend_rows(&restored->tables[TL_TABLE_LOAD_ISSUE], &issues->tables[TL_TABLE_LOAD_ISSUE]));
    tl_finisher finisher = {restored, .options = options, .threads = options->threads, .keeps_zero = true};
    for (uint32_t trace = 0; trace < TL_ROWS(restored, TRACE); trace++) {
        int64_t start = TL_I64S(restored, TRACE, START_TS)[trace];
        finisher.keeps_zero &= start > 0 || start == TL_NULL_I64;
    }
    return run_stages(&finisher, restored_stages, TL_COUNT(restored_stages), segment);
}
