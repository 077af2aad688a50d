#include "cache/end_index.h"

enum { FAN = TL_END_GROUP, LEVELS = 7, ROWS_PER_TASK = 64 * TL_BLOCK };

#define NO_GROUP SIZE_MAX

struct tl_end_index {
    tl_column ts;
    tl_column dur;
    _Atomic bool has_negative_dur;
    size_t counts[LEVELS];
    int64_t *levels[LEVELS]; /* a node of level 0 stands for FAN rows, and any other for FAN nodes of the level below */
};

static bool find_times(const tl_table_def *table, const char *name, unsigned *column) {
    for (*column = 0; *column < tl_visible_columns(table); ++*column) {
        if (strcmp(table->columns[*column].name, name) == 0) {
            const tl_column_def *origin = tl_column_origin(table, *column);
            return origin->storage == TL_I64 && !origin->derive;
        }
    }
    return false;
}

bool tl_interval_columns(tl_table_id table, unsigned *ts, unsigned *dur) {
    return find_times(tl_table_def_of(table), "ts", ts) && find_times(tl_table_def_of(table), "dur", dur);
}

TL_INLINE int64_t cell_of(const tl_column *column, uint32_t row) {
    uint32_t place = tl_column_place(column, row);
    return place == TL_NONE ? TL_NULL_I64 : ((const int64_t *)column->cells)[place];
}

TL_INLINE int64_t end_of_row(const tl_end_index *self, uint32_t row) {
    return tl_end_of(cell_of(&self->ts, row), cell_of(&self->dur, row));
}

/* ---- Building ---- */

typedef struct builder {
    const tl_index_job *job;
    tl_end_index *index;
} builder;

static tl_status fill_groups(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const builder *self = context;
    const tl_column ts = self->index->ts;
    const tl_column dur = self->index->dur;
    bool has_negative_dur = false;
    for (size_t first = begin; first < end; first += FAN) {
        int64_t latest = INT64_MIN;
        for (size_t row = first; row < TL_MIN(first + FAN, end); row++) {
            int64_t length = cell_of(&dur, (uint32_t)row);
            int64_t own = tl_end_of(cell_of(&ts, (uint32_t)row), length);
            has_negative_dur |= length < 0 && length != TL_NULL_I64;
            latest = TL_MAX(latest, own);
        }
        self->index->levels[0][first / FAN] = latest;
    }
    if (has_negative_dur) {
        self->index->has_negative_dur = true;
    }
    return tl_index_check(self->job);
}

tl_status tl_end_index_build(const tl_index_job *job, void **index) {
    size_t count = job->rows.count;
    tl_end_index *self = *index =
        tl_alloc(job->cache->memory, 1, sizeof *self + (count / (FAN - 1) + LEVELS) * sizeof(int64_t));
    unsigned ts = 0;
    unsigned dur = 0;
    if (!self) {
        return TL_ERROR_MEMORY;
    }
    tl_interval_columns(job->column->table, &ts, &dur);
    *self = (tl_end_index){*job->column, tl_column_of(job->cache, job->column->table, dur)};
    int64_t *nodes = (int64_t *)(self + 1);
    for (unsigned level = 0; level < LEVELS; nodes += count, level++) {
        self->counts[level] = count = (count + FAN - 1) / FAN;
        self->levels[level] = nodes;
    }
    TL_TRY(tl_parallel_ranges(job->threads, job->rows.count, ROWS_PER_TASK, fill_groups, &(builder){job, self}));
    for (unsigned level = 1; level < LEVELS; level++) {
        for (size_t node = 0; node < self->counts[level - 1]; node++) {
            int64_t *above = &self->levels[level][node / FAN];
            *above = node % FAN ? TL_MAX(*above, self->levels[level - 1][node]) : self->levels[level - 1][node];
        }
    }
    return TL_OK;
}

/* ---- Searching ---- */

bool tl_ends_follow_starts(const tl_end_index *index) {
    return !index->has_negative_dur;
}

/* The nearest group from `node` on that has such an end. It climbs wherever it enters another node's children. */
TL_INLINE size_t find_group(const tl_end_index *self, int64_t least, bool backwards, size_t node) {
    size_t entry = backwards ? FAN - 1 : 0;
    for (unsigned level = 0; node < self->counts[level];) {
        if (self->levels[level][node] < least) {
            node = backwards ? node - 1 : node + 1;
            for (; node % FAN == entry && node < self->counts[level] && level + 1 < LEVELS; level++) {
                node /= FAN;
            }
        } else if (level) {
            level--;
            node = TL_MIN(node * FAN + entry, self->counts[level] - 1);
        } else {
            return node;
        }
    }
    return NO_GROUP;
}

/* Takes the rows off that lie in the next such group, or before it, and gives the former. */
TL_INLINE tl_rows take_group(const tl_end_index *self, int64_t least, bool backwards, tl_rows *rows) {
    size_t group = find_group(self, least, backwards, tl_row_at(*rows, backwards ? rows->count - 1 : 0) / FAN);
    if (group == NO_GROUP) {
        rows->count = 0;
        return *rows;
    }
    size_t first = tl_rows_below(*rows, (uint64_t)group * FAN);
    tl_rows inside = tl_rows_part(*rows, first, FAN);
    inside.count = tl_rows_below(inside, ((uint64_t)group + 1) * FAN);
    *rows = backwards ? tl_rows_part(*rows, 0, first) : tl_rows_part(*rows, first + inside.count, SIZE_MAX);
    return inside;
}

tl_rows tl_take_lasting(const tl_end_index *index, int64_t least, bool backwards, tl_rows *rows, uint32_t *found,
                        size_t room) {
    size_t count = 0;
    while (rows->count && count + FAN <= room) {
        tl_rows group = take_group(index, least, backwards, rows);
        for (size_t i = 0; i < group.count; i++) {
            uint32_t row = tl_row_at(group, backwards ? group.count - 1 - i : i);
            found[backwards ? room - 1 - count : count] = row;
            count += end_of_row(index, row) >= least;
        }
    }
    return (tl_rows){backwards ? found + room - count : found, 0, (uint32_t)count};
}

tl_status tl_list_lasting(const tl_end_index *index, int64_t least, tl_rows *rows, size_t most, tl_memory *memory,
                          tl_u32_vector *found) {
    enum { ROOM = 8 * FAN };
    while (rows->count && found->count <= most) {
        TL_TRY(TL_RESERVE(memory, found, ROOM));
        found->count += tl_take_lasting(index, least, false, rows, found->items + found->count, ROOM).count;
    }
    return TL_OK;
}
