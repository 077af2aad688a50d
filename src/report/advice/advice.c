/* Runs the searches, and decides which findings are shown and what their fixes gain. advisor.h has the outline. */
#include "report/advice/advisor.h"

typedef enum role {
    ON_GPU,  /* the GPU does more work than it need */
    ON_HOST, /* it idles for its host, so no more than its idle time is at stake */
    OTHER,
} role;

/* A finding matters if its time reaches a share of the GPU's span, or with `of_busy` of the time that it worked. */
static const struct {
    double share;
    role role;
    bool of_busy;
    bool is_symptom;
} rules[TL_FINDING_COUNT] = {
    [TL_FP32_MATH] = {0.05, ON_GPU},
    [TL_MISALIGNED_SHAPES] = {0.02, ON_GPU},
    [TL_UNFUSED_ATTENTION] = {0.02, ON_GPU},
    [TL_MEMORY_LAYOUT] = {0.02, ON_GPU},
    [TL_UNFUSED_OPTIMIZER] = {0.02, ON_GPU},
    [TL_FUSABLE_KERNELS] = {0.05, ON_GPU},
    [TL_PAGEABLE_COPIES] = {0.01, OTHER, true},
    [TL_SYNCHRONOUS_COPIES] = {0.01, OTHER, true},
    [TL_INPUT_PIPELINE] = {0.02, ON_HOST},
    [TL_GC_PAUSE] = {0.02, ON_HOST},
    [TL_RECOMPILATION] = {0.02, ON_HOST},
    [TL_ALLOCATION_IN_LOOP] = {0.01, ON_HOST},
    [TL_NEEDLESS_SYNCS] = {0.01, ON_HOST},
    [TL_STRAGGLER] = {0.01, OTHER, true},
    [TL_OUTLIER_STEP] = {0.02, OTHER},
    [TL_LAUNCH_BOUND] = {0.01, ON_HOST, false, true},
    [TL_HOST_BOUND] = {0.1, ON_HOST, false, true},
    [TL_EXPOSED_COPIES] = {0.2, OTHER, false, true},
    [TL_EXPOSED_COMMUNICATION] = {0.01, OTHER, true, true},
    [TL_MEMORY_GROWTH] = {0, OTHER},
};

/* A symptom is left out if the fixes of its causes take more than this share of its gain. */
#define EXPLAINED_SHARE (2.0 / 3)

/* ---- Searching ---- */

static tl_status read_gpu_times(tl_advisor *self) {
    tl_call *call = self->analysis->call;
    uint32_t gpus = TL_ROWS(self->analysis->cache, GPU);
    sqlite3_stmt *rows;
    TL_TRY(TL_SCRATCH(self->analysis, self->gpus, (size_t)gpus + 1));
    TL_TRY(tl_sql_prepare(call->sql,
                          "SELECT gpu_id, span, idle, compute, comm, exposed_comm, exposed_memcpy FROM tl_gpu_time",
                          NULL, &rows, call->error));
    tl_status status;
    for (bool has_row; (status = tl_sql_step(call->sql, rows, &has_row, call->error)) == TL_OK && has_row;) {
        uint64_t gpu = sqlite3_column_type(rows, 0) == SQLITE_NULL ? gpus : (uint64_t)sqlite3_column_int64(rows, 0);
        self->gpus[TL_MIN(gpu, gpus)] =
            (tl_gpu_times){sqlite3_column_int64(rows, 1), sqlite3_column_int64(rows, 2), sqlite3_column_int64(rows, 3),
                           sqlite3_column_int64(rows, 4), sqlite3_column_int64(rows, 5), sqlite3_column_int64(rows, 6)};
    }
    sqlite3_finalize(rows);
    return status;
}

typedef struct groundwork {
    tl_advisor *advisor;
    tl_analysis *all_work;
} groundwork;

static tl_status lay_groundwork(void *context, size_t part, unsigned worker) {
    (void)worker;
    const groundwork *self = context;
    if (part == 0) {
        return tl_replay_build(self->all_work, &self->advisor->replay);
    }
    const tl_cache *cache = self->all_work->cache;
    const atomic_bool *stop = tl_sql_index_user(self->all_work->call->sql).stop;
    TL_TRY(tl_attribution_of(cache, stop, &self->advisor->attribution));
    return tl_costs_of(cache, stop, &self->advisor->costs);
}

static tl_status search(tl_advisor *self, tl_analysis *all_work) {
    static tl_status (*const searches[])(tl_advisor *) = {
        tl_find_copies,
        tl_find_allocations,
        tl_find_pauses,
        tl_find_starvation,
        tl_find_unfused_attention,
        tl_find_slow_products,
        tl_find_layout_changes,
        tl_find_unfused_optimizer,
        tl_find_fusable_kernels,
        tl_find_slow_communication,
        tl_find_memory_growth,
    };
    tl_analysis *analysis = self->analysis;
    const tl_cache *cache = analysis->cache;
    TL_TRY(tl_parallel_for(analysis->call->sql->threads, 2, lay_groundwork, &(groundwork){self, all_work}));
    TL_TRY(read_gpu_times(self));
    TL_TRY(TL_SCRATCH(analysis, self->is_claimed, TL_ROWS(cache, GPU_SLICE)));
    TL_TRY(TL_SCRATCH(analysis, self->blamed, TL_ROWS(cache, SLICE)));
    for (size_t i = 0; i < TL_COUNT(searches); i++) {
        TL_TRY(searches[i](self));
        TL_TRY(tl_sql_check(analysis->call->sql));
    }
    return TL_OK;
}

/* ---- Judging ---- */

typedef struct tally {
    tl_incident worst;
    int64_t time, count, events;
} tally;

/* Finds the GPU where a finding is worst, among those where it matters. `tallies` is room for one per GPU. */
static void weigh(tl_advisor *self, tl_finding_kind kind, tally *tallies) {
    tl_finding *finding = &self->findings[kind];
    uint32_t gpus = TL_ROWS(self->analysis->cache, GPU) + 1;
    memset(tallies, 0, gpus * sizeof *tallies);
    for (const tl_incident *one = finding->incidents.items; one < finding->incidents.items + finding->incidents.count;
         one++) {
        tally *sum = &tallies[one->gpu];
        sum->worst = !sum->count++ || one->time > sum->worst.time ? *one : sum->worst;
        sum->events += one->events;
        tl_add_time(&sum->time, one->time);
    }
    for (uint32_t gpu = 0; gpu < gpus; gpu++) {
        const tl_gpu_times *times = &self->gpus[gpu];
        const tally *sum = &tallies[gpu];
        bool matters =
            sum->count &&
            (double)sum->time >= rules[kind].share * (double)(times->span - (rules[kind].of_busy ? times->idle : 0));
        if (matters && (!finding->gpu_count++ || sum->time > finding->time)) {
            finding->worst = sum->worst;
            finding->time = sum->time;
            finding->count = sum->count;
            finding->events = sum->events;
        }
    }
    finding->is_shown = finding->gpu_count;
}

static tl_status replay(tl_advisor *self, const tl_change *const *changes, size_t count, tl_step_totals *totals) {
    TL_TRY(tl_replay_run(&self->replay, changes, count));
    *totals = tl_replay_totals(&self->replay, 0, self->replay.steps.count);
    return TL_OK;
}

static int64_t process_count(const tl_replay *replay) {
    int64_t count = 0;
    for (size_t step = 0; step < replay->steps.count; step = tl_replay_process_end(replay, step)) {
        count++;
    }
    return TL_MAX(count, 1);
}

/* The fixes of the findings so far that may explain a symptom. */
typedef struct causes {
    const tl_change *fixes[TL_FINDING_COUNT];
    size_t count;
} causes;

static tl_status is_explained(tl_advisor *self, const tl_finding *symptom, causes *known, bool *explained) {
    tl_step_totals without;
    tl_step_totals with;
    known->fixes[known->count] = &symptom->fix;
    TL_TRY(replay(self, known->fixes, known->count, &without));
    TL_TRY(replay(self, known->fixes, known->count + 1, &with));
    double own_gain = (double)(symptom->replayed.time - symptom->replayed.predicted);
    *explained = (double)(without.predicted - with.predicted) < own_gain * (1 - EXPLAINED_SHARE);
    return TL_OK;
}

static tl_status judge(tl_advisor *self, tl_finding_kind kind, causes *known) {
    tl_finding *finding = &self->findings[kind];
    TL_TRY(replay(self, &(const tl_change *){&finding->fix}, 1, &finding->replayed));
    bool explained = false;
    TL_TRY(rules[kind].is_symptom && known->count ? is_explained(self, finding, known, &explained) : TL_OK);
    finding->is_shown = !explained;
    /* A stall also costs what the host loses of its lead, which shows only in later gaps. */
    if (rules[kind].role == ON_HOST) {
        int64_t gain = (finding->replayed.time - finding->replayed.predicted) / process_count(&self->replay);
        finding->time = TL_MIN(TL_MAX(finding->time, gain), self->gpus[finding->worst.gpu].idle);
    }
    if (finding->is_shown && (rules[kind].role != ON_GPU || finding->fix.host.count)) {
        known->fixes[known->count++] = &finding->fix;
    }
    return TL_OK;
}

static tl_status judge_all(tl_advisor *self) {
    tally *tallies;
    causes known = {0};
    TL_TRY(TL_SCRATCH(self->analysis, tallies, (size_t)TL_ROWS(self->analysis->cache, GPU) + 1));
    for (tl_finding_kind kind = TL_NO_FINDING + 1; kind < TL_FINDING_COUNT; kind++) {
        if (kind == TL_OUTLIER_STEP) {
            TL_TRY(tl_replay_run(&self->replay, known.fixes, known.count));
            TL_TRY(tl_find_outlier_steps(self));
        }
        weigh(self, kind, tallies);
        TL_TRY(self->findings[kind].is_shown ? judge(self, kind, &known) : TL_OK);
    }
    return TL_OK;
}

/* ---- The two tables ---- */

static tl_value text_of(const tl_buffer *text) {
    return text->count ? tl_text_value((tl_text){text->items, text->count}) : tl_null_value();
}

static tl_advice_memo *memo_of(const tl_call *call) {
    return tl_sql_extension_state(call->sql, &tl_diagnosis_extension);
}

static tl_status remember(tl_advice_memo *memo, tl_memory *memory, const tl_value *row) {
    for (size_t column = 0; column < TL_FINDING_COLUMNS; column++) {
        tl_value *cell = &memo->rows[memo->count][column];
        *cell = row[column];
        if (cell->type == TL_TEXT && !(cell->text = tl_arena_copy(memory, &memo->text, cell->text, cell->length))) {
            return TL_ERROR_MEMORY;
        }
    }
    memo->count++;
    return TL_OK;
}

static tl_status add_finding(tl_advisor *self, tl_finding_kind kind) {
    const tl_finding *finding = &self->findings[kind];
    if (!finding->is_shown) {
        return TL_OK;
    }
    TL_TRY(tl_put_into_words(self, kind));
    tl_step_totals totals = finding->replayed;
    bool has_steps = totals.steps && self->replay.windows[self->replay.steps.items[0].window].slice != TL_NONE;
    tl_value row[TL_FINDING_COLUMNS] = {
        tl_text_value(tl_text_of(tl_finding_name(kind))),
        tl_id_value(finding->worst.gpu, TL_ROWS(self->analysis->cache, GPU)),
        tl_integer_value(finding->time),
        tl_integer_value(self->gpus[finding->worst.gpu].span),
        tl_number_value(finding->has_no_model ? TL_NULL_I64 : totals.time - totals.predicted),
        tl_number_value(has_steps ? totals.time / totals.steps : TL_NULL_I64),
        tl_number_value(has_steps && !finding->has_no_model ? totals.predicted / totals.steps : TL_NULL_I64),
        tl_id_value(finding->worst.slice, TL_NONE),
        text_of(&finding->evidence),
        text_of(&finding->remedy),
        text_of(&finding->location),
    };
    return remember(memo_of(self->analysis->call), self->analysis->memory, row);
}

static tl_status add_incidents(tl_advisor *self, tl_finding_kind kind) {
    const tl_finding *finding = &self->findings[kind];
    for (const tl_incident *one = finding->incidents.items; one < finding->incidents.items + finding->incidents.count;
         one++) {
        tl_value row[] = {tl_text_value(tl_text_of(tl_finding_name(kind))),
                          tl_id_value(one->gpu, TL_ROWS(self->analysis->cache, GPU)), tl_integer_value(one->time),
                          tl_integer_value(one->events), tl_id_value(one->slice, TL_NONE)};
        TL_TRY(tl_call_add_row(self->analysis->call, row));
    }
    return TL_OK;
}

typedef struct consultation {
    tl_call call; /* of the analysis that sees all work */
    tl_analysis *selected;
    tl_status (*add_rows)(tl_advisor *advisor, tl_finding_kind kind);
} consultation;

static tl_status consult(const consultation *asked, tl_analysis *all_work) {
    tl_advisor self = {asked->selected};
    tl_status status = search(&self, all_work);
    status = status == TL_OK ? judge_all(&self) : status;
    for (tl_finding_kind kind = TL_NO_FINDING + 1; kind < TL_FINDING_COUNT; kind++) {
        status = status == TL_OK ? asked->add_rows(&self, kind) : status;
    }
    for (tl_finding *finding = self.findings; finding < self.findings + TL_FINDING_COUNT; finding++) {
        TL_VECTOR_FREE(&finding->incidents);
        TL_VECTOR_FREE(&finding->detail);
        TL_VECTOR_FREE(&finding->evidence);
        TL_VECTOR_FREE(&finding->remedy);
        TL_VECTOR_FREE(&finding->location);
        tl_change_free(&finding->fix);
    }
    TL_VECTOR_FREE(&self.pauses.slices);
    tl_replay_free(&self.replay);
    return status;
}

static tl_status consult_all_work(tl_analysis *all_work) {
    return consult((consultation *)all_work->call, all_work);
}

/* Findings are about the selected work, but the replay needs all of it. */
static tl_status run(tl_analysis *analysis, tl_status (*add_rows)(tl_advisor *, tl_finding_kind)) {
    tl_analysis_def all_work = {.run = consult_all_work, .sees_all_work = true};
    consultation asked = {{analysis->call->sql, &all_work, .error = analysis->call->error}, analysis, add_rows};
    return analysis->selected->slices ? tl_run_analysis(&asked.call) : consult(&asked, analysis);
}

static tl_status list_findings(tl_analysis *analysis) {
    return run(analysis, add_finding);
}

static tl_status list_incidents(tl_analysis *analysis) {
    return run(analysis, add_incidents);
}

static tl_status give_findings(tl_call *call) {
    tl_advice_memo *memo = memo_of(call);
    bool is_whole = !tl_sql_selected(call->sql)->slices;
    if (!memo->is_of_whole_trace || !is_whole) {
        tl_arena_free(&memo->text);
        *memo = (tl_advice_memo){0};
        TL_TRY(tl_run_analysis(call));
        memo->is_of_whole_trace = is_whole;
    }
    for (size_t row = 0; row < memo->count; row++) {
        TL_TRY(tl_call_add_row(call, memo->rows[row]));
    }
    return TL_OK;
}

const tl_analysis_def tl_findings_analysis = {{"tl_findings",
                                               "finding TEXT, gpu_id INTEGER, time INTEGER, span INTEGER, gain "
                                               "INTEGER, step_time INTEGER, predicted_step_time INTEGER, "
                                               "slice_id INTEGER, evidence TEXT, remedy TEXT, location TEXT",
                                               .run = give_findings},
                                              list_findings};

const tl_analysis_def tl_incidents_analysis = {
    {"tl_incidents", "finding TEXT, gpu_id INTEGER, time INTEGER, events INTEGER, slice_id INTEGER",
     .run = tl_run_analysis},
    list_incidents};
