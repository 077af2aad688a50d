#include "cache/slice_arg.h"

#include "base/parallel.h"

enum { SLICES_PER_TASK = 1 << 16 };

static uint32_t first_row_of(const tl_cache *cache, int64_t slice) {
    if (slice >= TL_ROWS(cache, SLICE)) {
        return TL_ROWS(cache, SLICE_ARG);
    }
    return slice < 0 ? 0 : TL_U32S(cache, SLICE, FIRST_ARG)[slice];
}

/* The last slice whose first argument is not after `row`, by galloping from the walker's. */
void tl_arg_walker_find_slice(tl_arg_walker *walker, const tl_cache *cache, uint32_t row) {
    const uint32_t *first = TL_U32S(cache, SLICE, FIRST_ARG);
    size_t slices = TL_ROWS(cache, SLICE);
    size_t slice = walker->slice;
    size_t step = 1;
    for (; first[slice] > row; step *= 2) {
        slice -= TL_MIN(step, slice);
    }
    for (; slice + step < slices && first[slice + step] <= row; step *= 2) {
        slice += step;
    }
    for (step /= 2; step; step /= 2) {
        slice += slice + step < slices && first[slice + step] <= row ? step : 0;
    }
    walker->slice = (uint32_t)slice;
    walker->begin = first[slice];
    walker->end = first_row_of(cache, (int64_t)slice + 1);
    walker->next = 0;
}

void tl_arg_walker_read(tl_arg_walker *walker, const tl_cache *cache, tl_rows rows, tl_arg *args) {
    for (size_t i = 0; rows.list && i < rows.count; i++) {
        args[i] = rows.list[i] == TL_NONE ? (tl_arg){0} : tl_arg_walker_arg(walker, cache, rows.list[i]);
    }
    /* After its first row, the rest of a slice's are read with a reader that stays in registers. */
    for (uint32_t i = 0; !rows.list && i < rows.count;) {
        args[i] = tl_arg_walker_arg(walker, cache, rows.first + i);
        uint32_t end = TL_MIN(rows.count, walker->end - rows.first);
        tl_arg_reader reader = walker->reader;
        for (i++; i < end; i++) {
            tl_arg_next(&reader, &args[i]);
        }
        walker->next = 0;
    }
}

tl_value tl_arg_walker_value(tl_arg_walker *walker, const tl_cache *cache, unsigned column, uint32_t row) {
    if (column == TL_SLICE_ARG_SLICE_ID) {
        return (tl_value){TL_INTEGER, .integer = tl_arg_walker_slice(walker, cache, row)};
    }
    tl_arg arg = tl_arg_walker_arg(walker, cache, row);
    return tl_arg_value(cache->pools, column == TL_SLICE_ARG_KEY ? (tl_arg){0, TL_ARG_TEXT, arg.key} : arg);
}

static void read_column(const tl_cache *cache, unsigned column, const uint32_t *rows, size_t count, tl_value *values) {
    tl_arg_walker walker = {0};
    for (size_t i = 0; i < count; i++) {
        values[i] = tl_arg_walker_value(&walker, cache, column, rows[i]);
    }
}

static void read_slices(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    read_column(cache, TL_SLICE_ARG_SLICE_ID, rows, count, values);
}

static void read_keys(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    read_column(cache, TL_SLICE_ARG_KEY, rows, count, values);
}

static void read_values(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    read_column(cache, TL_SLICE_ARG_VALUE, rows, count, values);
}

const tl_computed_def tl_slice_arg_slice = {TL_INTEGER, read_slices, first_row_of};
const tl_computed_def tl_slice_arg_key = {TL_TEXT, read_keys, NULL};
const tl_computed_def tl_slice_arg_value = {TL_NULL, read_values, NULL};

/* ---- The rows of one key ---- */

/* Per shape, the key's place among a record's arguments, or one of these. */
enum { ABSENT = -1, VARIES = -2 };

typedef struct key_search {
    const tl_cache *cache;
    tl_string key;
    int32_t *places;
    tl_u32_vector *found; /* per task */
} key_search;

static int32_t place_in_shape(tl_text shape, tl_string key, bool may_be_in_group) {
    int32_t place = ABSENT;
    bool follows_group = false;
    for (size_t i = 0; i < shape.length / sizeof(uint32_t); i++) {
        uint32_t field = tl_load_u32(shape.data + i * sizeof field);
        if ((field & TL_ARG_TYPE_MASK) == TL_ARG_GROUP) {
            follows_group = true;
        } else if (field >> TL_ARG_TYPE_BITS == key) {
            place = place == ABSENT && !follows_group ? (int32_t)i : VARIES;
        }
    }
    return follows_group && may_be_in_group ? VARIES : place;
}

static void judge_shapes(key_search *self) {
    const tl_pools *pools = self->cache->pools;
    for (tl_string shape = 1; shape < pools->arg_shapes.count; shape++) {
        self->places[shape] = place_in_shape(tl_pool_get(&pools->arg_shapes, shape), self->key, false);
    }
    bool is_in_group = false;
    for (tl_string group = 1; group < pools->arg_groups.count && !is_in_group; group++) {
        is_in_group = self->places[tl_load_u32(tl_pool_get(&pools->arg_groups, group).data)] != ABSENT;
    }
    for (tl_string shape = 1; is_in_group && shape < pools->arg_shapes.count; shape++) {
        self->places[shape] = place_in_shape(tl_pool_get(&pools->arg_shapes, shape), self->key, true);
    }
}

static tl_status search_slices(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const key_search *self = context;
    const tl_cache *cache = self->cache;
    tl_u32_vector *found = &self->found[begin / SLICES_PER_TASK];
    for (size_t slice = begin; slice < end; slice++) {
        const uint32_t *record = tl_slice_record(cache, (uint32_t)slice);
        int32_t place = record ? self->places[record[0]] : ABSENT;
        uint32_t row = TL_U32S(cache, SLICE, FIRST_ARG)[slice];
        if (place >= 0) {
            TL_TRY(TL_PUSH(cache->memory, found, row + (uint32_t)place));
        } else if (place == VARIES) {
            tl_arg_reader reader = tl_arg_read(cache->pools, record);
            for (tl_arg arg; tl_arg_next(&reader, &arg); row++) {
                TL_TRY(arg.key == self->key ? TL_PUSH(cache->memory, found, row) : TL_OK);
            }
        }
    }
    return TL_OK;
}

tl_status tl_slice_arg_rows_with(const tl_cache *cache, tl_threads threads, tl_string key, tl_u32_vector *rows) {
    size_t tasks = TL_ROWS(cache, SLICE) / SLICES_PER_TASK + 1;
    key_search self = {cache, key, tl_alloc(cache->memory, cache->pools->arg_shapes.count, sizeof *self.places),
                       tl_alloc_zero(cache->memory, tasks, sizeof *self.found)};
    tl_status status = TL_ERROR_MEMORY;
    if (self.places && self.found) {
        judge_shapes(&self);
        status = tl_parallel_ranges(threads, TL_ROWS(cache, SLICE), SLICES_PER_TASK, search_slices, &self);
    }
    size_t total = 0;
    for (size_t task = 0; self.found && task < tasks; task++) {
        total += self.found[task].count;
    }
    status = status == TL_OK ? TL_RESERVE(cache->memory, rows, total) : status;
    for (size_t task = 0; self.found && task < tasks; task++) {
        if (status == TL_OK && self.found[task].count) {
            memcpy(rows->items + rows->count, self.found[task].items, self.found[task].count * sizeof *rows->items);
            rows->count += self.found[task].count;
        }
        TL_VECTOR_FREE(&self.found[task]);
    }
    tl_free(self.found);
    tl_free(self.places);
    return status;
}
