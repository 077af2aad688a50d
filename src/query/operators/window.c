/*
 * A plan of rows, and its window functions.
 *
 * The keys and whatever the windows read are collected as columns. The rows are then sorted for one window after
 * another, the last first and each time stably, which leaves ties as SQLite has them. A partition is one sweep: both
 * ends of a frame only move forward, so a tally gains and loses each row once.
 */
#include "query/operators/execute.h"
#include "query/operators/pipeline.h"
#include "query/operators/tally.h"
#include "query/operators/top_ranks.h"

enum { GRAIN = 1 << 15, GATHERED = 256, ROWS_BETWEEN_CHECKS = 1 << 16 };

/* What begins at a place of the order. */
enum { NOTHING = 0, PEERS = 1, PARTITION = PEERS | 2 };

typedef struct windower {
    const tl_bound_plan *bound;
    tl_plan_result *rows;
    uint8_t output_of[TL_MAX_NODES];
    uint8_t *starts; /* per place, and one more */
    const tl_window *window;
    int64_t *results; /* per row */
} windower;

static const tl_output *output_of(const windower *self, unsigned node) {
    return &self->rows->outputs[self->output_of[node]];
}

/* ---- Order ---- */

static tl_status sort_by(const windower *self, const tl_terms *terms) {
    for (size_t term = terms->count; term--;) {
        const tl_output *by = output_of(self, terms->of[term]);
        if (by->domain.kind == TL_KEYS_MIXED && tl_mixed_make_canonical(by->keys, self->rows->count, NULL)) {
            return TL_NEEDS_SQLITE;
        }
        TL_TRY(tl_order_by_keys(self->bound->engine, &by->domain, terms->descends[term], by->keys, self->rows->order,
                                self->rows->count));
    }
    return TL_OK;
}

static void mark_changes(const windower *self, const tl_terms *terms, size_t begin, size_t end, uint8_t mark) {
    const uint32_t *order = self->rows->order;
    uint8_t *restrict starts = self->starts;
    for (size_t term = 0; term < terms->count; term++) {
        const int64_t *keys = output_of(self, terms->of[term])->keys;
        int64_t last = keys[order[begin - (begin > 0)]];
        for (size_t place = begin; place < end; place++) {
            int64_t key = keys[order[place]];
            starts[place] |= (uint8_t)(mark * (key != last));
            last = key;
        }
    }
}

static tl_status mark_starts(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const windower *self = context;
    memset(self->starts + begin, NOTHING, end - begin);
    mark_changes(self, &self->window->order, begin, end, PEERS);
    mark_changes(self, &self->window->partition, begin, end, PARTITION);
    return TL_OK;
}

static tl_status arrange(windower *self) {
    size_t count = self->rows->count;
    TL_TRY(sort_by(self, &self->window->order));
    TL_TRY(sort_by(self, &self->window->partition));
    TL_TRY(tl_parallel_ranges(self->bound->engine->threads, count, GRAIN, mark_starts, self));
    self->starts[0] = self->starts[count] = PARTITION;
    return TL_OK;
}

/* ---- One partition ---- */

typedef struct sweep {
    const tl_window *window;
    const uint32_t *rows; /* in order */
    const uint8_t *starts;
    size_t count;
    const int64_t *firsts; /* by row, as the next three */
    const int64_t *seconds;
    const int64_t *distances; /* of a frame that is a range with offsets */
    int64_t *results;

    size_t place;
    size_t peers; /* the current row's are from here up to `peers_end` */
    size_t peers_end;
    size_t peer_groups;
    size_t start; /* its frame likewise */
    size_t end;
} sweep;

TL_INLINE void move_to(sweep *self, size_t place) {
    self->place = place;
    if (place == self->peers_end) {
        self->peers = place;
        self->peer_groups++;
        for (self->peers_end++; self->starts[self->peers_end] == NOTHING; self->peers_end++) {
        }
    }
}

/* Ascends with the places, and NULL lies beyond the reach of any offset. */
static __int128 position_at(const sweep *self, size_t place) {
    int64_t key = self->distances[self->rows[place]];
    __int128 position = key == TL_NULL_I64 ? -((__int128)1 << 100) : key;
    return self->window->order.descends[0] ? -position : position;
}

/* The first place in the frame, or with `is_end` the first after it. It is not before `last`. */
TL_INLINE size_t frame_edge(const sweep *self, int64_t offset, bool is_end, size_t last) {
    if (offset == TL_UNBOUNDED || offset == -TL_UNBOUNDED) {
        return offset > 0 ? self->count : 0;
    }
    if (!self->window->frame.is_range) {
        int64_t place = (int64_t)self->place + offset + is_end;
        return place < 0 ? 0 : TL_MIN((size_t)place, self->count);
    }
    if (!offset || self->distances[self->rows[self->place]] == TL_NULL_I64) {
        return is_end ? self->peers_end : self->peers;
    }
    for (__int128 limit = position_at(self, self->place) + offset + is_end;
         last < self->count && position_at(self, last) < limit; last++) {
    }
    return last;
}

TL_INLINE void find_frame(sweep *self) {
    self->start = frame_edge(self, self->window->frame.start, false, self->start);
    self->end = frame_edge(self, self->window->frame.end, true, self->end);
}

/* SQLite makes the first tiles one row larger. */
static int64_t tile_of(int64_t place, int64_t count, int64_t tiles) {
    int64_t size = count / tiles;
    int64_t in_large = count % tiles * (size + 1);
    return 1 + (place < in_large ? place / (size + 1) : count % tiles + (place - in_large) / size);
}

TL_INLINE int64_t value_in_frame(sweep *self) {
    find_frame(self);
    size_t skipped = self->window->kind == TL_NTH_VALUE ? (size_t)self->window->number - 1 : 0;
    if (self->start + skipped >= self->end) {
        return TL_NULL_I64;
    }
    return self->firsts[self->rows[self->window->kind == TL_LAST_VALUE ? self->end - 1 : self->start + skipped]];
}

TL_INLINE int64_t value_of_row(sweep *self) {
    int64_t place = (int64_t)self->place;
    switch (self->window->kind) {
    case TL_ROW_NUMBER:
        return place + 1;
    case TL_RANK:
        return (int64_t)self->peers + 1;
    case TL_DENSE_RANK:
        return (int64_t)self->peer_groups;
    case TL_PERCENT_RANK:
        return tl_key_of_real(self->count > 1 ? (double)self->peers / (double)(self->count - 1) : 0);
    case TL_CUME_DIST:
        return tl_key_of_real((double)self->peers_end / (double)self->count);
    case TL_NTILE:
        return tile_of(place, (int64_t)self->count, self->window->number);
    case TL_LAG:
    case TL_LEAD: {
        size_t other =
            (size_t)(self->window->kind == TL_LAG ? place - self->window->number : place + self->window->number);
        return other < self->count ? self->firsts[self->rows[other]] : self->seconds[self->rows[place]];
    }
    default:
        return value_in_frame(self);
    }
}

/* Gathering many values in a loop of its own lets their cache misses overlap. */
static tl_status add_rows(const sweep *self, tl_tally *tally, size_t begin, size_t end) {
    int64_t firsts[GATHERED];
    int64_t seconds[GATHERED];
    for (size_t count; begin < end; begin += count) {
        count = TL_MIN(end - begin, (size_t)GATHERED);
        for (size_t i = 0; i < count; i++) {
            firsts[i] = self->firsts[self->rows[begin + i]];
            seconds[i] = tally->kind == TL_BUSY_TIME ? self->seconds[self->rows[begin + i]] : 0;
        }
        TL_TRY(tl_tally_add(tally, firsts, seconds, count));
    }
    return TL_OK;
}

static tl_status sweep_aggregate(sweep *self, tl_tally *tally) {
    size_t removed = 0;
    size_t added = 0;
    int64_t result = 0;
    tl_tally_clear(tally);
    for (size_t place = 0; place < self->count; place++) {
        move_to(self, place);
        find_frame(self);
        bool has_changed = !place || removed < self->start || added < self->end;
        for (; removed < TL_MIN(self->start, added); removed++) {
            TL_TRY(tl_tally_remove(tally, self->firsts + self->rows[removed], self->seconds + self->rows[removed], 1));
        }
        /* SQLite adds the rows that no frame has too, and takes them out again. */
        for (; removed < self->start; removed++, added++) {
            TL_TRY(tl_tally_add(tally, self->firsts + self->rows[added], self->seconds + self->rows[added], 1));
            TL_TRY(tl_tally_remove(tally, self->firsts + self->rows[added], self->seconds + self->rows[added], 1));
        }
        TL_TRY(add_rows(self, tally, added, self->end));
        added = TL_MAX(added, self->end);
        TL_TRY(has_changed ? tl_tally_result(tally, &result) : TL_OK);
        TL_TRY(place % ROWS_BETWEEN_CHECKS ? TL_OK : tl_engine_check(tally->engine));
        self->results[self->rows[place]] = result;
    }
    return TL_OK;
}

/* Takes the partitions that begin among these places. */
static tl_status sweep_partitions(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const windower *self = context;
    const tl_window *window = self->window;
    const uint8_t *last = self->starts + self->rows->count;
    tl_tally tally = {0};
    tl_status status = tl_tally_begin(&tally, self->bound, &window->call);
    for (const uint8_t *at = memchr(self->starts + begin, PARTITION, end - begin);
         status == TL_OK && at && at < self->starts + end;) {
        const uint8_t *next = memchr(at + 1, PARTITION, (size_t)(last - at));
        sweep own = {window,
                     self->rows->order + (at - self->starts),
                     at,
                     (size_t)(next - at),
                     output_of(self, window->call.first)->keys,
                     output_of(self, window->call.second)->keys,
                     output_of(self, window->order.of[0])->keys,
                     self->results};
        for (size_t place = 0; window->kind != TL_WINDOW_AGGREGATE && place < own.count; place++) {
            move_to(&own, place);
            own.results[own.rows[place]] = value_of_row(&own);
        }
        status = window->kind == TL_WINDOW_AGGREGATE ? sweep_aggregate(&own, &tally) : TL_OK;
        at = next;
    }
    tl_tally_free(&tally);
    return status == TL_OK ? tl_engine_check(self->bound->engine) : status;
}

/* ---- The plan ---- */

/* SQLite adds an offset to a value as to any number, so the sum may be rounded. */
static tl_status check_distances(const windower *self) {
    const tl_window *window = self->window;
    if (!window->frame.is_range || !tl_frame_has_offsets(window->frame)) {
        return TL_OK;
    }
    const tl_output *by = output_of(self, window->order.of[0]);
    bool are_exact = by->domain.kind == TL_KEYS_INTEGER;
    for (size_t row = 0; row < self->rows->count; row++) {
        are_exact &= by->keys[row] == TL_NULL_I64 || tl_mixed_is_integer(by->keys[row]);
    }
    return are_exact ? TL_OK : TL_NEEDS_SQLITE;
}

static tl_status compute_windows(windower *self) {
    const tl_plan *plan = &self->bound->plan;
    size_t count = self->rows->count;
    const tl_window *innermost = &plan->windows[plan->window_count - 1];
    bool backwards = !innermost->partition.count && tl_terms_read_backwards(plan, &innermost->order, plan->joins[0]);
    for (size_t place = 0; place < count; place++) {
        self->rows->order[place] = (uint32_t)(backwards ? count - 1 - place : place);
    }
    for (size_t node = plan->node_count; node--;) {
        if (plan->nodes[node].kind != TL_NODE_WINDOW) {
            continue;
        }
        const tl_window *last = self->window;
        self->window = &plan->windows[plan->nodes[node].number];
        self->results = output_of(self, (unsigned)node)->keys;
        bool is_arranged = last && tl_terms_are_same(&last->partition, &self->window->partition) &&
                           tl_terms_are_same(&last->order, &self->window->order);
        TL_TRY(is_arranged ? TL_OK : arrange(self));
        TL_TRY(check_distances(self));
        TL_TRY(tl_parallel_ranges(self->bound->engine->threads, count, GRAIN, sweep_partitions, self));
        self->bound->engine->paths[TL_PATH_WINDOW]++;
    }
    return TL_OK;
}

/* A function's missing arguments are NULL, and are not worth a column. Nothing reads what stands in their place. */
static bool is_read(const tl_plan *plan, unsigned window_node, unsigned input) {
    const tl_window *window = &plan->windows[plan->nodes[window_node].number];
    bool has_second = window->kind == TL_LAG || window->kind == TL_LEAD || window->call.kind == TL_BUSY_TIME;
    bool has_first =
        window->kind >= TL_LAG && (window->kind != TL_WINDOW_AGGREGATE || window->call.kind != TL_COUNT_ROWS);
    return (has_first && input == window->call.first) || (has_second && input == window->call.second) ||
           memchr(window->partition.of, (int)input, window->partition.count) ||
           memchr(window->order.of, (int)input, window->order.count);
}

tl_status tl_run_rows(const tl_bound_plan *bound, tl_plan_result **result) {
    const tl_plan *plan = &bound->plan;
    windower self = {bound};
    uint8_t nodes[TL_MAX_OUTPUTS + TL_MAX_NODES];
    bool is_collected[TL_MAX_NODES] = {false};
    size_t count = 0;
    for (; count < plan->key_count; count++) {
        nodes[count] = plan->keys[count];
        is_collected[nodes[count]] = true;
        self.output_of[nodes[count]] = (uint8_t)count;
    }
    for (size_t key = 0; key < plan->key_count; key++) {
        uint8_t inputs[TL_MOST_INPUTS];
        bool is_window = plan->nodes[nodes[key]].kind == TL_NODE_WINDOW;
        for (size_t i = is_window ? tl_node_inputs(plan, nodes[key], inputs) : 0; i--;) {
            if (!is_collected[inputs[i]] && is_read(plan, nodes[key], inputs[i])) {
                is_collected[inputs[i]] = true;
                self.output_of[inputs[i]] = (uint8_t)count;
                nodes[count++] = inputs[i];
            }
        }
    }
    bound->engine->paths[TL_PATH_ROWS]++;
    TL_TRY(tl_collect(bound, plan->joins[0], nodes, count, result));
    self.rows = *result;
    self.rows->width = plan->key_count;
    if (!plan->window_count) {
        return TL_OK;
    }
    TL_TRY(tl_keep_top_ranks(bound, self.output_of, count, self.rows));
    self.starts = tl_alloc(bound->engine->memory, self.rows->count + 1, 1);
    tl_status status = self.starts ? compute_windows(&self) : TL_ERROR_MEMORY;
    tl_free(self.starts);
    return status;
}
