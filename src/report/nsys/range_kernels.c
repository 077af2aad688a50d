/* nsys_range_kernel_times: kernels' durations by range, thread and kernel. A kernel counts for each range around its
 * launch; one that has none counts for a range of NULL. */
#include "report/nsys/launches.h"

typedef struct pairing {
    const tl_range *latest; /* NULL for kernels outside all ranges */
    uint32_t itid;
    tl_string kernel;
    int64_t ranges;
    int64_t kernels;    /* each once, even where ranges of one name nest */
    size_t next_launch; /* those before it are counted */
} pairing;

typedef struct range_kernels {
    tl_call *call;
    tl_ranges ranges;
    tl_launches launches;
    tl_launch_hints hints;
    tl_map names;
    tl_map groups;
    TL_VECTOR(pairing) pairings;
    tl_samples durations;
    uint64_t *in_range; /* a bit per slice */
} range_kernels;

TL_INLINE tl_status add_kernel(range_kernels *self, uint32_t name, uint32_t itid, uint32_t slice, pairing **found) {
    tl_memory *memory = self->call->sql->memory;
    tl_string kernel = TL_U32S(self->ranges.cache, SLICE, NAME)[slice];
    uint32_t group;
    bool is_new;
    TL_TRY(tl_group_of(memory, &self->groups, (uint64_t)name << 32 | itid, kernel, &group, &is_new));
    TL_TRY(is_new ? TL_PUSH(memory, &self->pairings, (pairing){NULL, itid, kernel}) : TL_OK);
    *found = &self->pairings.items[group];
    return tl_samples_add(memory, &self->durations, group, self->launches.dur[slice]);
}

static tl_status add_range(range_kernels *self, const tl_range *range) {
    uint32_t name;
    bool is_new;
    TL_TRY(tl_range_group(&self->ranges, range, &self->names, &name, &is_new));
    size_t place = tl_launches_first_in(&self->launches, &self->hints, range);
    for (; tl_launch_begins_in(&self->launches, place, range); place++) {
        if (tl_launch_call_end(&self->launches, place) > range->end) {
            continue;
        }
        uint32_t slice = self->launches.items[place].work;
        pairing *pair;
        TL_TRY(add_kernel(self, name, range->itid, slice, &pair));
        pair->ranges += pair->latest != range;
        pair->latest = range;
        pair->kernels += place >= pair->next_launch;
        pair->next_launch = TL_MAX(pair->next_launch, place + 1);
        self->in_range[slice / 64] |= (uint64_t)1 << slice % 64;
    }
    return tl_sql_check(self->call->sql);
}

static tl_status add_kernels_outside(range_kernels *self) {
    const tl_cache *cache = self->ranges.cache;
    for (uint32_t row = 0; row < TL_ROWS(cache, GPU_SLICE); row++) {
        uint32_t slice = TL_U32S(cache, GPU_SLICE, SLICE_ID)[row];
        bool is_in_range = self->in_range[slice / 64] >> slice % 64 & 1;
        if (!is_in_range && tl_nsys_counts_work(cache, self->ranges.selected, row, false)) {
            pairing *pair;
            TL_TRY(add_kernel(self, TL_NONE, tl_nsys_launching_thread(cache, row), slice, &pair));
            pair->kernels++;
        }
    }
    return TL_OK;
}

static tl_status add_row(range_kernels *self, size_t group) {
    const pairing *pair = &self->pairings.items[group];
    tl_value cells[5 + TL_RANGE_NAME_CELLS + TL_STATISTICS_CELLS] = {tl_string_value(self->ranges.cache, pair->kernel),
                                                                     tl_integer_value(pair->ranges),
                                                                     tl_integer_value(pair->kernels)};
    tl_nsys_thread_cells(self->ranges.cache, pair->itid, cells + 3);
    TL_TRY(pair->latest ? tl_range_name_cells(&self->ranges, pair->latest, cells + 5) : TL_OK);
    tl_statistics_cells(&self->durations.statistics[group], cells + 5 + TL_RANGE_NAME_CELLS);
    return tl_call_add_row(self->call, cells);
}

static tl_status add_rows(range_kernels *self) {
    const tl_sql *sql = self->call->sql;
    TL_TRY(tl_launches_find(&self->launches, &self->ranges, self->call, false));
    self->in_range = tl_alloc_zero(sql->memory, TL_ROWS(sql->cache, SLICE) / 64 + 1, sizeof(uint64_t));
    if (!self->in_range) {
        return TL_ERROR_MEMORY;
    }
    /* The selection picks the kernels. A range is theirs whether or not it is selected itself. */
    for (size_t place = 0; place < self->ranges.all.count; place++) {
        TL_TRY(add_range(self, &self->ranges.all.items[place]));
    }
    TL_TRY(add_kernels_outside(self));
    TL_TRY(tl_samples_summarize(sql, &self->durations, self->pairings.count));
    for (size_t group = 0; group < self->pairings.count; group++) {
        TL_TRY(add_row(self, group));
    }
    return TL_OK;
}

static tl_status list_times(tl_call *call) {
    range_kernels self = {call};
    tl_status status = add_rows(&self);
    tl_ranges_free(&self.ranges);
    tl_launches_free(&self.launches);
    tl_map_free(&self.names);
    tl_map_free(&self.groups);
    TL_VECTOR_FREE(&self.pairings);
    tl_samples_free(&self.durations);
    tl_free(self.in_range);
    return status;
}

const tl_table_function tl_nsys_range_kernel_times = {
    "nsys_range_kernel_times",
    "kernel TEXT, ranges INTEGER, kernels INTEGER, pid INTEGER, tid INTEGER, " TL_RANGE_NAME_COLUMNS
    ", " TL_STATISTICS_COLUMNS(""),
    .run = list_times};
