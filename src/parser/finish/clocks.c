/* A trace's own clock, and its span on it. */
#include "parser/finish/finish.h"

enum { GRAIN = 1 << 16 };

/* A clock past this (1985) counts from 1970: no machine has been up for that long. */
#define EARLIEST_UNIX_TIME INT64_C(500000000000000000)

/* On a Unix clock, a time of 0 that is this far from all others is a missing one. */
#define LONELY_ZERO_GAP INT64_C(60000000000)

/* Of the events that are not stamped 0; those that are, are counted. */
typedef struct span {
    int64_t first;
    int64_t last;
    uint64_t zeros;
    int64_t longest_at_zero;
} span;

typedef struct measuring {
    const int64_t *ts;
    const int64_t *dur; /* or NULL */
    span by_worker[TL_MAX_THREADS];
} measuring;

static tl_status measure(void *context, size_t begin, size_t end, unsigned worker) {
    measuring *self = context;
    span all = self->by_worker[worker];
    for (size_t row = begin; row < end; row++) {
        int64_t length = self->dur ? TL_MAX(self->dur[row], 0) : 0;
        if (TL_UNLIKELY(self->ts[row] == 0)) {
            all.zeros++;
            all.longest_at_zero = TL_MAX(all.longest_at_zero, length);
        } else {
            int64_t last = tl_end_of(self->ts[row], length);
            all.first = TL_MIN(all.first, self->ts[row]);
            all.last = TL_MAX(all.last, last);
        }
    }
    self->by_worker[worker] = all;
    return TL_OK;
}

/* Events are the rows of the tables that are sorted by a time of their own. */
static span span_of(const tl_cache *cache, tl_threads threads) {
    span all = {INT64_MAX, INT64_MIN, 0, 0};
    measuring work;
    for (unsigned worker = 0; worker < threads.count; worker++) {
        work.by_worker[worker] = all;
    }
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        const tl_table *table = &cache->tables[id];
        for (unsigned column = 0; column < table->def->column_count; column++) {
            unsigned flags = table->def->columns[column].flags;
            if ((flags & TL_TIMESTAMP) && (flags & TL_SORTED)) {
                work.ts = tl_i64s(table, column);
                work.dur = id == TL_TABLE_SLICE ? tl_i64s(table, TL_SLICE_DUR) : NULL;
                tl_parallel_ranges(threads, table->rows, GRAIN, measure, &work);
            }
        }
    }
    for (const span *part = work.by_worker; part < work.by_worker + threads.count; part++) {
        all = (span){TL_MIN(all.first, part->first), TL_MAX(all.last, part->last), all.zeros + part->zeros,
                     TL_MAX(all.longest_at_zero, part->longest_at_zero)};
    }
    return all;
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
        self.times[row] = tl_moved_time(self.times[row], self.by, self.keeps_zero);
    }
    return TL_OK;
}

static tl_status shift_points(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const tl_finisher *finisher = context;
    tl_flow_point *points = finisher->draft->links.points.items;
    for (size_t i = begin; i < end; i++) {
        points[i].ts = tl_moved_time(points[i].ts, finisher->draft->base_time, finisher->keeps_zero);
    }
    return TL_OK;
}

static tl_status add_base_time(tl_finisher *finisher) {
    shift events = {NULL, finisher->draft->base_time, finisher->keeps_zero};
    TL_TRY(tl_parallel_ranges(finisher->threads, finisher->draft->links.points.count, GRAIN, shift_points, finisher));
    for (tl_table *table = finisher->cache->tables; table < finisher->cache->tables + TL_TABLE_COUNT; table++) {
        for (unsigned column = 0; table->rows && column < table->def->column_count; column++) {
            if (table->def->columns[column].flags & TL_TIMESTAMP) {
                events.times = tl_i64s(table, column);
                TL_TRY(tl_parallel_ranges(finisher->threads, table->rows, GRAIN, shift_times, &events));
            }
        }
    }
    return TL_OK;
}

tl_status tl_set_own_clock(tl_finisher *finisher) {
    tl_cache *cache = finisher->cache;
    const tl_draft *draft = finisher->draft;
    span events = span_of(cache, finisher->threads);
    bool has_times = events.first <= events.last;
    bool is_unix = tl_time_plus(has_times ? events.first : 0, draft->base_time) >= EARLIEST_UNIX_TIME;
    finisher->keeps_zero = has_times && is_unix && events.first > LONELY_ZERO_GAP;
    if (finisher->keeps_zero) {
        TL_TRY(tl_add_issue(cache, 0, TL_SEVERITY_WARNING, "no_timestamp", events.zeros,
                            "an event has no time; kept at ts 0, outside the trace's span"));
    } else if (events.zeros) {
        events.first = TL_MIN(events.first, 0);
        events.last = TL_MAX(events.last, events.longest_at_zero);
    }
    if (events.first <= events.last) {
        *TL_I64S(cache, TRACE, START_TS) = tl_time_plus(events.first, draft->base_time);
        *TL_I64S(cache, TRACE, END_TS) = tl_time_plus(events.last, draft->base_time);
    }
    *TL_I64S(cache, TRACE, TS_OFFSET) = 0;
    *TL_I64S(cache, TRACE, EPOCH_OFFSET) = draft->epoch_offset == TL_NULL_I64 && is_unix ? 0 : draft->epoch_offset;
    return draft->base_time ? add_base_time(finisher) : TL_OK;
}
