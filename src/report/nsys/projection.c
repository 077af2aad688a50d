/* Ranges projected onto the GPU: from the start of the first work launched within one to the end of the last. */
#include "base/parallel.h"
#include "report/nsys/launches.h"

/* What a run of launches comes to. */
typedef struct projection {
    int64_t start;
    int64_t end;
    int64_t call_end; /* the latest */
    int64_t calls;    /* a graph's kernels share one */
} projection;

static const projection nothing = {INT64_MAX, INT64_MIN, INT64_MIN, 0};

/* Level n sums up aligned runs of FANOUT^n launches, so a range costs the logarithm of their number, however ranges
 * nest or overlap. */
enum { FANOUT_BITS = 3, FANOUT = 1 << FANOUT_BITS, LEVELS = 32 / FANOUT_BITS + 1 };

enum { RUNS_PER_TASK = 8192, RANGES_PER_TASK = 8192 };

typedef struct projector {
    tl_ranges ranges; /* in the end, only those that launched work */
    tl_launches launches;
    projection *levels[LEVELS]; /* level 0 is the launches themselves */
    projection *projections;    /* per range */
} projector;

TL_INLINE void include(projection *whole, projection part) {
    whole->start = TL_MIN(whole->start, part.start);
    whole->end = TL_MAX(whole->end, part.end);
    whole->call_end = TL_MAX(whole->call_end, part.call_end);
    whole->calls += part.calls;
}

TL_INLINE projection of_launch(const tl_launches *launches, size_t place) {
    tl_launch launch = launches->items[place];
    int64_t start = TL_READ_AHEAD(launches->ts, launch.work);
    return (projection){start, tl_end_of(start, TL_READ_AHEAD(launches->dur, launch.work)),
                        tl_launch_call_end(launches, place),
                        place == 0 || launches->items[place - 1].call != launch.call};
}

static tl_status sum_launches(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const projector *self = context;
    for (size_t run = begin; run < end; run++) {
        projection sum = nothing;
        for (size_t part = run * FANOUT; part < (run + 1) * FANOUT; part++) {
            include(&sum, of_launch(&self->launches, part));
        }
        self->levels[1][run] = sum;
    }
    return TL_OK;
}

static tl_status build_levels(projector *self, const tl_sql *sql) {
    size_t count = self->launches.count;
    for (unsigned level = 1; (count /= FANOUT); level++) {
        self->levels[level] = tl_alloc(sql->memory, count, sizeof(projection));
        if (!self->levels[level]) {
            return TL_ERROR_MEMORY;
        }
        TL_TRY(level == 1 ? tl_parallel_ranges(sql->threads, count, RUNS_PER_TASK, sum_launches, self) : TL_OK);
        for (size_t run = 0; run < count && level > 1; run++) {
            projection sum = nothing;
            for (size_t part = run * FANOUT; part < (run + 1) * FANOUT; part++) {
                include(&sum, self->levels[level - 1][part]);
            }
            self->levels[level][run] = sum;
        }
    }
    return TL_OK;
}

/* The highest level at which a run begins at `place` and lies wholly within the range. */
TL_INLINE unsigned highest_level(const projector *self, size_t place, const tl_range *range) {
    size_t thread_end = self->launches.first[range->itid + 1];
    unsigned level = 0;
    for (size_t size = FANOUT; place % size == 0 && place + size <= thread_end; size *= FANOUT, level++) {
        if (self->levels[level + 1][place >> (level + 1) * FANOUT_BITS].call_end > range->end) {
            break;
        }
    }
    return level;
}

static projection project(const projector *self, tl_launch_hints *hints, const tl_range *range, bool plain) {
    projection sum = nothing;
    size_t place = tl_launches_first_in(&self->launches, hints, range);
    while (tl_launch_begins_in(&self->launches, place, range)) {
        unsigned level = plain ? 0 : highest_level(self, place, range);
        projection part = level ? self->levels[level][place >> level * FANOUT_BITS] : of_launch(&self->launches, place);
        if (part.call_end <= range->end) {
            include(&sum, part);
        }
        place += (size_t)1 << level * FANOUT_BITS;
    }
    return sum;
}

static tl_status project_some(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const projector *self = context;
    const tl_sql *sql = self->ranges.call->sql;
    tl_launch_hints hints = {0};
    for (size_t place = begin; place < end; place++) {
        TL_TRY(tl_sql_check(sql));
        self->projections[place] = project(self, &hints, &self->ranges.all.items[place], sql->plain);
    }
    return TL_OK;
}

static tl_status project_all(projector *self, tl_call *call) {
    TL_TRY(tl_launches_find(&self->launches, &self->ranges, call, true));
    TL_TRY(build_levels(self, call->sql));
    size_t count = self->ranges.all.count;
    self->projections = tl_alloc(call->sql->memory, count, sizeof(projection));
    if (!self->projections) {
        return TL_ERROR_MEMORY;
    }
    TL_TRY(tl_parallel_ranges(call->sql->threads, count, RANGES_PER_TASK, project_some, self));
    size_t kept = 0;
    for (size_t place = 0; place < count; place++) {
        if (kept < place) {
            self->projections[kept] = self->projections[place];
            self->ranges.all.items[kept] = self->ranges.all.items[place];
        }
        kept += self->projections[kept].calls > 0;
    }
    self->ranges.all.count = kept;
    return tl_ranges_nest(&self->ranges);
}

static void release(projector *self) {
    tl_ranges_free(&self->ranges);
    tl_launches_free(&self->launches);
    for (unsigned level = 0; level < LEVELS; level++) {
        tl_free(self->levels[level]);
    }
    tl_free(self->projections);
}

/* ---- nsys_projections: each range ---- */

static tl_status add_projection(tl_call *call, projector *self, size_t place) {
    projection projected = self->projections[place];
    tl_value cells[3 + TL_RANGE_CELLS] = {tl_integer_value(projected.start),
                                          tl_integer_value(tl_time_between(projected.start, projected.end)),
                                          tl_integer_value(projected.calls)};
    TL_TRY(tl_range_cells(&self->ranges, &self->ranges.all.items[place], cells + 3));
    return tl_call_add_row(call, cells);
}

static tl_status list_projections(tl_call *call) {
    projector self = {0};
    tl_status status = project_all(&self, call);
    for (size_t place = 0; place < self.ranges.all.count && status == TL_OK; place++) {
        if (tl_range_is_selected(&self.ranges, &self.ranges.all.items[place])) {
            status = add_projection(call, &self, place);
        }
    }
    release(&self);
    return status;
}

const tl_table_function tl_nsys_projections = {
    "nsys_projections", "gpu_ts INTEGER, gpu_dur INTEGER, calls INTEGER, " TL_RANGE_COLUMNS, .run = list_projections};

/* ---- nsys_projection_times: by name and style ---- */

typedef struct group_totals {
    const tl_range *first;
    int64_t host_time, calls, levels, children;
} group_totals;

typedef struct projection_times {
    tl_map groups;
    TL_VECTOR(group_totals) totals;
    tl_samples durations;
} projection_times;

static tl_status add_sample(projection_times *times, const projector *self, size_t place) {
    tl_memory *memory = self->ranges.call->sql->memory;
    const tl_range *range = &self->ranges.all.items[place];
    projection projected = self->projections[place];
    uint32_t group;
    bool is_new;
    TL_TRY(tl_range_group(&self->ranges, range, &times->groups, &group, &is_new));
    TL_TRY(is_new ? TL_PUSH(memory, &times->totals, (group_totals){range}) : TL_OK);
    group_totals *totals = &times->totals.items[group];
    tl_add_time(&totals->host_time, tl_time_between(range->ts, range->end));
    totals->calls += projected.calls;
    totals->levels += range->level;
    totals->children += range->children;
    return tl_samples_add(memory, &times->durations, group, tl_time_between(projected.start, projected.end));
}

static tl_status add_times(tl_call *call, projector *self, projection_times *times) {
    TL_TRY(project_all(self, call));
    TL_TRY(tl_samples_reserve(call->sql->memory, &times->durations, self->ranges.all.count));
    for (size_t place = 0; place < self->ranges.all.count; place++) {
        if (tl_range_is_selected(&self->ranges, &self->ranges.all.items[place])) {
            TL_TRY(add_sample(times, self, place));
        }
    }
    TL_TRY(tl_samples_summarize(call->sql, &times->durations, times->totals.count));
    for (size_t group = 0; group < times->totals.count; group++) {
        const group_totals *totals = &times->totals.items[group];
        tl_value cells[4 + TL_RANGE_NAME_CELLS + TL_STATISTICS_CELLS] = {
            tl_integer_value(totals->host_time), tl_integer_value(totals->calls), tl_integer_value(totals->levels),
            tl_integer_value(totals->children)};
        TL_TRY(tl_range_name_cells(&self->ranges, totals->first, cells + 4));
        tl_statistics_cells(&times->durations.statistics[group], cells + 4 + TL_RANGE_NAME_CELLS);
        TL_TRY(tl_call_add_row(call, cells));
    }
    return TL_OK;
}

static tl_status list_times(tl_call *call) {
    projector self = {0};
    projection_times times = {0};
    tl_status status = add_times(call, &self, &times);
    tl_map_free(&times.groups);
    TL_VECTOR_FREE(&times.totals);
    tl_samples_free(&times.durations);
    release(&self);
    return status;
}

const tl_table_function tl_nsys_projection_times = {
    "nsys_projection_times",
    "host_time INTEGER, calls INTEGER, levels INTEGER, children INTEGER, " TL_RANGE_NAME_COLUMNS
    ", " TL_STATISTICS_COLUMNS(""),
    .run = list_times};
