/* Where every candidate gives one row, each is written straight to its place. Otherwise each task keeps its blocks, and
 * they are put together once their sizes are known. */
#include "query/operators/pipeline.h"

typedef struct piece {
    tl_i64_vector words; /* per block: its count of rows, and then each node's keys */
    size_t count;
    size_t first; /* its place in the result */
} piece;

typedef struct collector {
    const tl_bound_plan *bound;
    unsigned relation;
    const uint8_t *nodes;
    size_t node_count;
    size_t grain;
    size_t wanted;    /* rows */
    size_t most_rows; /* that can be held */
    _Atomic size_t count;
    piece *pieces; /* NULL where rows go straight to the result */
    tl_plan_result *result;
    tl_evaluator *scanners[TL_MAX_THREADS];
} collector;

typedef struct task {
    collector *all;
    size_t place;
} task;

/* Ends the work once there are enough rows. */
#define ENOUGH TL_ERROR_NO_DATA

tl_plan_result *tl_plan_result_create(tl_memory *memory, size_t count, size_t width, bool has_order) {
    size_t head = sizeof(tl_plan_result) + width * sizeof(tl_output);
    tl_plan_result *self =
        count < TL_NONE ? tl_alloc(memory, 1, head + count * (width * sizeof(int64_t) + has_order * sizeof(uint32_t)))
                        : NULL;
    if (self) {
        int64_t *keys = (int64_t *)(self->outputs + width);
        *self = (tl_plan_result){count, width, has_order ? (uint32_t *)(keys + count * width) : NULL};
        for (size_t output = 0; output < width; output++) {
            self->outputs[output] = (tl_output){keys + count * output};
        }
    }
    return self;
}

static bool is_computed(const collector *self, size_t output) {
    return self->nodes[output] == TL_ROW_NUMBERS || self->bound->plan.nodes[self->nodes[output]].kind != TL_NODE_WINDOW;
}

static void write_keys(tl_evaluator *block, unsigned node, int64_t *keys) {
    if (node != TL_ROW_NUMBERS) {
        memcpy(keys, tl_evaluate(block, node), block->rows.count * sizeof *keys);
    }
    for (size_t i = 0; node == TL_ROW_NUMBERS && i < block->rows.count; i++) {
        keys[i] = tl_row_at(block->rows, i);
    }
}

static tl_status place_block(void *context, tl_evaluator *block) {
    const task *own = context;
    for (size_t output = 0; output < own->all->node_count; output++) {
        if (is_computed(own->all, output)) {
            write_keys(block, own->all->nodes[output], own->all->result->outputs[output].keys + own->place);
        }
    }
    return TL_OK;
}

static tl_status keep_block(void *context, tl_evaluator *block) {
    collector *self = ((task *)context)->all;
    piece *own = &self->pieces[((task *)context)->place / self->grain];
    size_t count = block->rows.count;
    size_t total = atomic_fetch_add_explicit(&self->count, count, memory_order_relaxed) + count;
    TL_TRY(total > self->most_rows
               ? TL_ERROR_SQL
               : TL_RESERVE(self->bound->engine->memory, &own->words, 1 + count * self->node_count));
    own->words.items[own->words.count++] = (int64_t)count;
    own->count += count;
    for (size_t output = 0; output < self->node_count; output++) {
        if (is_computed(self, output)) {
            write_keys(block, self->nodes[output], own->words.items + own->words.count);
            own->words.count += count;
        }
    }
    TL_TRY(*block->status);
    return total >= self->wanted ? ENOUGH : TL_OK;
}

/* NULL when memory is out. */
static tl_evaluator *scanner_of(collector *self, unsigned worker) {
    tl_evaluator **scanner = &self->scanners[worker];
    return *scanner = *scanner ? *scanner : tl_evaluator_create(self->bound, self->relation, NULL);
}

static tl_status take_rows(void *context, size_t begin, size_t end, unsigned worker) {
    collector *self = context;
    tl_evaluator *scanner = scanner_of(self, worker);
    for (task own = {self, begin}; scanner && own.place < end; own.place += TL_BLOCK) {
        TL_TRY(tl_scan_and_join(scanner, own.place, self->pieces ? keep_block : place_block, &own));
    }
    return scanner ? TL_OK : TL_ERROR_MEMORY;
}

static tl_status take_all_rows(collector *self, tl_threads threads, size_t candidates) {
    TL_TRY(tl_parallel_ranges(threads, candidates, self->grain, take_rows, self));
    tl_evaluator *scanner = scanner_of(self, 0);
    return scanner ? tl_join_unmatched(scanner, keep_block, &(task){self, candidates}) : TL_ERROR_MEMORY;
}

static tl_status place_piece(void *context, size_t number, unsigned worker) {
    (void)worker;
    const collector *self = context;
    piece *own = &self->pieces[number];
    const int64_t *words = own->words.items;
    for (size_t place = own->first, count; place < own->first + own->count; place += count) {
        count = (size_t)*words++;
        for (size_t output = 0; output < self->node_count; output++) {
            if (is_computed(self, output)) {
                memcpy(self->result->outputs[output].keys + place, words, count * sizeof *words);
                words += count;
            }
        }
    }
    TL_VECTOR_FREE(&own->words);
    return TL_OK;
}

static tl_status create_result(collector *self, size_t count) {
    bool has_order = self->bound->plan.window_count && self->relation == self->bound->plan.joins[0];
    self->result = tl_plan_result_create(self->bound->engine->memory, count, self->node_count, has_order);
    for (size_t output = 0; self->result && output < self->node_count; output++) {
        if (self->nodes[output] != TL_ROW_NUMBERS) {
            self->result->outputs[output].domain = self->bound->nodes[self->nodes[output]].domain;
        }
    }
    return self->result ? TL_OK : TL_ERROR_MEMORY;
}

static tl_status collect_in_pieces(collector *self, tl_threads threads, size_t candidates) {
    size_t piece_count = candidates / self->grain + 1;
    self->pieces = tl_alloc_zero(self->bound->engine->memory, piece_count, sizeof *self->pieces);
    if (!self->pieces) {
        return TL_ERROR_MEMORY;
    }
    tl_status status = take_all_rows(self, threads, candidates);
    status = status == TL_OK || status == ENOUGH ? create_result(self, self->count) : status;
    for (size_t number = 1; number < piece_count; number++) {
        self->pieces[number].first = self->pieces[number - 1].first + self->pieces[number - 1].count;
    }
    status = status == TL_OK ? tl_parallel_for(threads, piece_count, place_piece, self) : status;
    for (size_t number = 0; number < piece_count; number++) {
        TL_VECTOR_FREE(&self->pieces[number].words);
    }
    tl_free(self->pieces);
    return status;
}

tl_status tl_collect(const tl_bound_plan *bound, unsigned relation, const uint8_t *nodes, size_t node_count,
                     tl_plan_result **result) {
    const tl_plan *plan = &bound->plan;
    const tl_bound_relation *scanned = &bound->relations[relation];
    bool is_joined = relation == plan->joins[0] && plan->join_count > 1;
    bool is_limited = relation == plan->joins[0] && plan->has_limit;
    collector self = {bound,
                      relation,
                      nodes,
                      node_count,
                      tl_scan_and_join_grain(bound, relation),
                      is_limited ? plan->limit : SIZE_MAX,
                      TL_NONE - 1};
    /* The rows exist twice for a while, and others need memory too. */
    uint64_t room = bound->engine->memory->limit / 4 / sizeof(int64_t) / (node_count + 1);
    self.most_rows = is_joined && bound->engine->memory->limit ? TL_MIN(self.most_rows, room) : self.most_rows;
    tl_threads threads = is_limited ? TL_ONE_THREAD : tl_scan_and_join_threads(bound, relation);
    size_t candidates = scanned->scan.candidates.count;
    tl_status status;
    if (is_joined || is_limited || scanned->scan.filter_count || scanned->filters.count) {
        status = collect_in_pieces(&self, threads, candidates);
    } else {
        status = create_result(&self, candidates);
        status = status == TL_OK ? tl_parallel_ranges(threads, candidates, self.grain, take_rows, &self) : status;
    }
    for (size_t worker = 0; worker < threads.count; worker++) {
        tl_evaluator_free(self.scanners[worker]);
    }
    bound->engine->paths[TL_PATH_PARALLEL] += threads.count > 1;
    *result = self.result;
    return status;
}
