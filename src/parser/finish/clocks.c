/* Each file's span, and one clock for all files. */
#include "base/parallel.h"
#include "parser/finish/finish.h"

/* A clock past this (1985) counts from 1970: no machine has been up for that long. */
#define EARLIEST_UNIX_TIME INT64_C(500000000000000000)

/* On a Unix clock, a time of 0 that is this far from all others is a missing one. */
#define LONELY_ZERO_GAP INT64_C(60000000000)

/* Sums never reach INT64_MIN, which is NULL. */
static int64_t add_clamped(int64_t a, int64_t b) {
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum)) {
        sum = b > 0 ? INT64_MAX : INT64_MIN;
    }
    return TL_MAX(sum, INT64_MIN + 1);
}

/* Of the events that are not stamped 0; those that are, are counted. */
typedef struct span {
    int64_t first;
    int64_t last;
    uint64_t zeros;
    int64_t longest_at_zero;
} span;

static void measure(span *result, const int64_t *ts, const int64_t *dur, size_t rows) {
    span all = *result;
    for (size_t row = 0; row < rows; row++) {
        int64_t length = dur ? TL_MAX(dur[row], 0) : 0;
        if (TL_UNLIKELY(ts[row] == 0)) {
            all.zeros++;
            all.longest_at_zero = TL_MAX(all.longest_at_zero, length);
        } else {
            int64_t end = tl_end_of(ts[row], length);
            all.first = TL_MIN(all.first, ts[row]);
            all.last = TL_MAX(all.last, end);
        }
    }
    *result = all;
}

/* Events are the rows of the tables that are sorted by a time of their own. */
static span span_of(const tl_cache *cache) {
    span result = {INT64_MAX, INT64_MIN, 0, 0};
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        const tl_table *table = &cache->tables[id];
        for (unsigned column = 0; column < table->def->column_count; column++) {
            unsigned flags = table->def->columns[column].flags;
            if ((flags & TL_TIMESTAMP) && (flags & TL_SORTED)) {
                measure(&result, tl_i64s(table, column), id == TL_TABLE_SLICE ? tl_i64s(table, TL_SLICE_DUR) : NULL,
                        table->rows);
            }
        }
    }
    return result;
}

tl_status tl_measure_span(tl_builder *builder) {
    tl_cache *cache = builder->cache;
    span events = span_of(cache);
    bool has_times = events.first <= events.last;
    bool is_unix = add_clamped(has_times ? events.first : 0, builder->base_time) >= EARLIEST_UNIX_TIME;
    builder->keeps_zero = has_times && is_unix && events.first > LONELY_ZERO_GAP;
    if (builder->keeps_zero) {
        TL_TRY(tl_build_issue(builder, TL_SEVERITY_WARNING, "no_timestamp", events.zeros, TL_NULL_I64,
                              "an event has no time; kept at ts 0, outside the trace's span"));
    } else if (events.zeros) {
        events.first = TL_MIN(events.first, 0);
        events.last = TL_MAX(events.last, events.longest_at_zero);
    }
    if (events.first <= events.last) {
        TL_I64S(cache, TRACE, START_TS)[0] = add_clamped(events.first, builder->base_time);
        TL_I64S(cache, TRACE, END_TS)[0] = add_clamped(events.last, builder->base_time);
    }
    TL_I64S(cache, TRACE, TS_OFFSET)[0] = 0;
    TL_I64S(cache, TRACE, EPOCH_OFFSET)
    [0] = builder->epoch_offset == TL_NULL_I64 && is_unix ? 0 : builder->epoch_offset;
    return TL_OK;
}

typedef struct shift {
    int64_t *times;
    int64_t by;
    bool keeps_zero;
} shift;

static tl_status shift_times(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const shift self = *(const shift *)context;
    for (size_t row = begin; row < end; row++) {
        if (TL_LIKELY(self.times[row] != TL_NULL_I64 && (self.times[row] || !self.keeps_zero))) {
            self.times[row] = add_clamped(self.times[row], self.by);
        }
    }
    return TL_OK;
}

static tl_status move_file(tl_builder *builder, int64_t offset, unsigned threads) {
    tl_cache *cache = builder->cache;
    uint32_t traces = TL_ROWS(cache, TRACE);
    shift_times(&(shift){TL_I64S(cache, TRACE, START_TS), offset}, 0, traces, 0);
    shift_times(&(shift){TL_I64S(cache, TRACE, END_TS), offset}, 0, traces, 0);
    shift_times(&(shift){TL_I64S(cache, TRACE, TS_OFFSET), offset}, 0, traces, 0);
    shift_times(&(shift){TL_I64S(cache, TRACE, EPOCH_OFFSET), -offset}, 0, traces, 0);
    shift events = {NULL, add_clamped(builder->base_time, offset), builder->keeps_zero};
    if (!events.by) {
        return TL_OK;
    }
    for (size_t i = 0; i < builder->links.points.count; i++) {
        events.times = &builder->links.points.items[i].ts;
        shift_times(&events, 0, 1, 0);
    }
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        const tl_table *table = &cache->tables[id];
        for (unsigned column = 0; column < table->def->column_count; column++) {
            if (table->def->columns[column].flags & TL_TIMESTAMP) {
                events.times = tl_i64s(table, column);
                TL_TRY(tl_parallel_ranges(threads, table->rows, 1 << 18, shift_times, &events));
            }
        }
    }
    return TL_OK;
}

static int64_t anchor_of(const tl_builder *builder) {
    return TL_I64S(builder->cache, TRACE, EPOCH_OFFSET)[0];
}

static bool has_events(const tl_builder *builder) {
    return TL_I64S(builder->cache, TRACE, START_TS)[0] != TL_NULL_I64;
}

tl_status tl_align_clocks(tl_builder *const *builders, size_t count, unsigned threads, bool to_unix_time) {
    /* The common clock is the one that started first: Unix time if any file uses that. */
    int64_t common = to_unix_time ? 0 : INT64_MAX;
    size_t timed = 0;
    for (size_t i = 0; i < count; i++) {
        timed += has_events(builders[i]);
        if (has_events(builders[i]) && anchor_of(builders[i]) != TL_NULL_I64) {
            common = TL_MIN(common, anchor_of(builders[i]));
        }
    }
    for (size_t i = 0; i < count; i++) {
        bool can_move = has_events(builders[i]) && anchor_of(builders[i]) != TL_NULL_I64;
        if (!can_move && has_events(builders[i]) && timed > 1) {
            TL_TRY(tl_build_issue(builders[i], TL_SEVERITY_WARNING, "unaligned_clock", 1, TL_NULL_I64,
                                  "it does not say when its clock started, so it keeps its own times, which may not "
                                  "line up with the other files'"));
        }
        TL_TRY(move_file(builders[i], can_move ? add_clamped(anchor_of(builders[i]), -common) : 0, threads));
    }
    return TL_OK;
}
