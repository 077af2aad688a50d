/* nsys_launch_times: the phases of kernels' launches, by thread, GPU, call and kernel. */
#include "report/nsys/launches.h"

typedef enum phase { WHOLE, CALL, QUEUE, KERNEL, PHASES } phase;

typedef struct launch_times {
    tl_call *call;
    const tl_cache *cache;
    tl_map groups;
    tl_u32_vector first_rows; /* of gpu_slice, per group */
    tl_u32_vector row_groups; /* per row of gpu_slice; TL_NONE where it does not count */
    tl_samples phases[PHASES];
} launch_times;

static uint32_t gpu_of(const tl_cache *cache, uint32_t slice) {
    return TL_U32S(cache, TRACK, GPU_ID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]];
}

static tl_status find_groups(launch_times *self) {
    const tl_cache *cache = self->cache;
    tl_memory *memory = self->call->sql->memory;
    const uint32_t *names = TL_U32S(cache, SLICE, NAME);
    const tl_selected *selected = tl_sql_selected(self->call->sql);
    TL_TRY(TL_RESERVE(memory, &self->row_groups, TL_ROWS(cache, GPU_SLICE)));
    for (uint32_t row = 0; row < TL_ROWS(cache, GPU_SLICE); row++) {
        uint32_t call = TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[row];
        uint32_t kernel = TL_U32S(cache, GPU_SLICE, SLICE_ID)[row];
        uint32_t group = TL_NONE;
        if (call != TL_NONE && TL_I64S(cache, SLICE, DUR)[call] != TL_NULL_I64 &&
            tl_nsys_counts_work(cache, selected, row, false)) {
            bool is_new;
            TL_TRY(tl_group_of(memory, &self->groups,
                               (uint64_t)tl_nsys_thread_of(cache, call) << 32 | gpu_of(cache, kernel),
                               (uint64_t)names[call] << 32 | names[kernel], &group, &is_new));
            TL_TRY(is_new ? TL_PUSH(memory, &self->first_rows, row) : TL_OK);
        }
        self->row_groups.items[self->row_groups.count++] = group;
    }
    return TL_OK;
}

/* Negative for a kernel that began before its call returned: it has no queue time. */
TL_INLINE int64_t length_of(const tl_cache *cache, uint32_t row, phase which) {
    const int64_t *ts = TL_I64S(cache, SLICE, TS);
    const int64_t *dur = TL_I64S(cache, SLICE, DUR);
    uint32_t call = TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[row];
    uint32_t kernel = TL_U32S(cache, GPU_SLICE, SLICE_ID)[row];
    switch (which) {
    case WHOLE:
        return TL_MAX(
            TL_READ_AHEAD(dur, call),
            tl_time_between(TL_READ_AHEAD(ts, call), tl_end_of(TL_READ_AHEAD(ts, kernel), TL_READ_AHEAD(dur, kernel))));
    case CALL:
        return TL_READ_AHEAD(dur, call);
    case QUEUE:
        return TL_READ_AHEAD(ts, kernel) < tl_end_of(TL_READ_AHEAD(ts, call), TL_READ_AHEAD(dur, call))
                   ? -1
                   : tl_time_between(tl_end_of(ts[call], dur[call]), ts[kernel]);
    default:
        return TL_READ_AHEAD(dur, kernel);
    }
}

static tl_status summarize(launch_times *self, phase which) {
    tl_memory *memory = self->call->sql->memory;
    tl_samples *samples = &self->phases[which];
    TL_TRY(TL_RESERVE(memory, &samples->groups, self->row_groups.count));
    TL_TRY(TL_RESERVE(memory, &samples->values, self->row_groups.count));
    for (uint32_t row = 0; row < self->row_groups.count; row++) {
        uint32_t group = self->row_groups.items[row];
        int64_t length = group == TL_NONE ? -1 : length_of(self->cache, row, which);
        TL_TRY(length >= 0 ? tl_samples_add(memory, samples, group, length) : TL_OK);
    }
    return tl_samples_summarize(self->call->sql, samples, self->first_rows.count);
}

static tl_status add_row(launch_times *self, size_t group) {
    const tl_cache *cache = self->cache;
    uint32_t call = TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[self->first_rows.items[group]];
    uint32_t kernel = TL_U32S(cache, GPU_SLICE, SLICE_ID)[self->first_rows.items[group]];
    uint32_t gpu = gpu_of(cache, kernel);
    tl_value cells[5 + PHASES * TL_STATISTICS_CELLS] = {
        tl_string_value(cache, TL_U32S(cache, SLICE, NAME)[call]),
        tl_string_value(cache, TL_U32S(cache, SLICE, NAME)[kernel]),
        tl_number_value(gpu == TL_NONE ? TL_NULL_I64 : TL_I64S(cache, GPU, DEVICE)[gpu])};
    tl_nsys_thread_cells(cache, tl_nsys_thread_of(cache, call), cells + 3);
    for (size_t which = 0; which < PHASES; which++) {
        tl_statistics_cells(&self->phases[which].statistics[group], cells + 5 + which * TL_STATISTICS_CELLS);
    }
    return tl_call_add_row(self->call, cells);
}

static tl_status list_times(tl_call *call) {
    launch_times self = {call, call->sql->cache};
    tl_status status = find_groups(&self);
    for (phase which = 0; which < PHASES && status == TL_OK; which++) {
        status = summarize(&self, which);
    }
    for (size_t group = 0; group < self.first_rows.count && status == TL_OK; group++) {
        status = add_row(&self, group);
    }
    for (phase which = 0; which < PHASES; which++) {
        tl_samples_free(&self.phases[which]);
    }
    tl_map_free(&self.groups);
    TL_VECTOR_FREE(&self.first_rows);
    TL_VECTOR_FREE(&self.row_groups);
    return status;
}

const tl_table_function tl_nsys_launch_times = {
    "nsys_launch_times",
    "call TEXT, kernel TEXT, device INTEGER, pid INTEGER, tid INTEGER, " TL_STATISTICS_COLUMNS(
        "whole_") ", " TL_STATISTICS_COLUMNS("call_") ", " TL_STATISTICS_COLUMNS("queue_") ", " TL_STATISTICS_COLUMNS("kernel_"),
    .run = list_times};
