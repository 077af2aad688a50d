/* Gives every row of every segment its place in the cache, and copies it there. merge.h has the outline. */
#include "base/sort.h"
#include "parser/finish/merge.h"

/* A part's keys, and the stretch of a column that it is copied to, fit in a core's cache. */
enum { PART_ROWS = 1 << 14, SAMPLES_PER_PART = 16 };

/* Where a table's rows go. */
typedef struct placement {
    uint32_t *firsts; /* per segment and once more: the rows of all segments before it */
    uint32_t *places; /* by that numbering; NULL where the segments just follow each other */
    uint32_t *cuts;   /* with `places`, per part and once more, per segment: its first row there */
    size_t part_count;
} placement;

typedef struct table_merger {
    const tl_merger *merger;
    size_t count; /* of segments */
    placement placements[TL_TABLE_COUNT];
    size_t *first_words; /* per segment and once more */
    /* What the tasks are at. */
    tl_table_id table;
    unsigned column;
    size_t first_segment;
    const int64_t *borders; /* the first key of each part */
} table_merger;

static tl_table *table_in(const table_merger *self, size_t segment) {
    return &self->merger->segments[segment]->cache.tables[self->table];
}

/* ---- Reading a segment's cells as the cache will have them ---- */

typedef struct source {
    const void *cells;
    int64_t offset; /* to add to a time, a reference or the place of arguments */
    const uint32_t *places;
    bool keeps_zero;
} source;

static source source_of(const table_merger *self, size_t segment) {
    const tl_table *table = table_in(self, segment);
    const tl_column_def *def = &table->def->columns[self->column];
    source from = {table->cells[self->column], .keeps_zero = self->merger->segments[segment]->keeps_zero};
    if (def->flags & TL_TIMESTAMP) {
        from.offset = self->merger->offsets[segment];
    } else if (def->flags & TL_REFERENCE) {
        from.offset = self->placements[def->target].firsts[segment];
        from.places = self->placements[def->target].places;
    } else if (self->table == TL_TABLE_SLICE && self->column == TL_SLICE_ARGS) {
        from.offset = (int64_t)self->first_words[segment];
    }
    return from;
}

TL_INLINE int64_t read_wide(source from, size_t row) {
    int64_t cell;
    memcpy(&cell, (const int64_t *)from.cells + row, sizeof cell);
    return from.offset ? tl_moved_time(cell, from.offset, from.keeps_zero) : cell;
}

TL_INLINE uint32_t read_narrow(source from, size_t row) {
    uint32_t cell = ((const uint32_t *)from.cells)[row];
    return cell == TL_NONE ? cell : from.places ? from.places[cell + from.offset] : cell + (uint32_t)from.offset;
}

/* ---- Placing the rows of a sorted table ---- */

/* Threads are in the order of their processes, with those that have none last. */
static unsigned key_column(tl_table_id table) {
    return table == TL_TABLE_THREAD ? TL_THREAD_IPID : tl_sort_column(tl_table_def_of(table));
}

TL_INLINE int64_t key_at(source from, bool is_wide, size_t row) {
    return is_wide ? read_wide(from, row) : read_narrow(from, row);
}

static bool has_wide_key(const table_merger *self) {
    return tl_table_def_of(self->table)->columns[self->column].storage == TL_I64;
}

/* Writes part_count keys, of which the first is not used. */
static tl_status choose_borders(const table_merger *self, int64_t *borders) {
    const placement *it = &self->placements[self->table];
    tl_memory *memory = self->merger->cache->memory;
    size_t count = it->part_count * SAMPLES_PER_PART;
    int64_t *samples = tl_alloc(memory, count, sizeof *samples);
    uint32_t *order = tl_alloc(memory, count, sizeof *order);
    for (size_t i = 0, segment = 0; samples && i < count; i++) {
        size_t row = (size_t)it->firsts[self->count] * i / count;
        while (row >= it->firsts[segment + 1]) {
            segment++;
        }
        samples[i] = key_at(source_of(self, segment), has_wide_key(self), row - it->firsts[segment]);
    }
    tl_status status =
        samples && order ? tl_sort_by_i64(memory, TL_ONE_THREAD, samples, count, order) : TL_ERROR_MEMORY;
    for (size_t part = 0; status == TL_OK && part < it->part_count; part++) {
        borders[part] = samples[order[part * SAMPLES_PER_PART]];
    }
    tl_free(samples);
    tl_free(order);
    return status;
}

static tl_status cut_segment(void *context, size_t segment, unsigned worker) {
    (void)worker;
    const table_merger *self = context;
    const placement *it = &self->placements[self->table];
    const source from = source_of(self, segment);
    uint32_t rows = table_in(self, segment)->rows;
    uint32_t low = 0;
    it->cuts[segment] = 0;
    for (size_t part = 1; part < it->part_count; part++) {
        for (uint32_t high = rows; low < high;) {
            uint32_t middle = low + (high - low) / 2;
            if (key_at(from, has_wide_key(self), middle) < self->borders[part]) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        it->cuts[part * self->count + segment] = low;
    }
    it->cuts[it->part_count * self->count + segment] = rows;
    return TL_OK;
}

/* Of slices that begin together, the longer comes first; as unsigned, NULL is the longest. All other ties are between
 * different segments' tracks or rows, and so in the order of the segments. */
static int compare_durations(const void *context, uint32_t a, uint32_t b) {
    const uint64_t *durations = context;
    return TL_COMPARE(durations[b], durations[a]);
}

static tl_status place_part(void *context, size_t part, unsigned worker) {
    (void)worker;
    const table_merger *self = context;
    const placement *it = &self->placements[self->table];
    const uint32_t *begins = it->cuts + part * self->count;
    const uint32_t *ends = begins + self->count;
    size_t first = 0;
    size_t size = 0;
    for (size_t segment = 0; segment < self->count; segment++) {
        first += begins[segment];
        size += ends[segment] - begins[segment];
    }
    tl_memory *memory = self->merger->cache->memory;
    int64_t *keys = tl_alloc(memory, size, 2 * sizeof(int64_t) + 2 * sizeof(uint32_t));
    if (!keys) {
        return TL_ERROR_MEMORY;
    }
    int64_t *durations = keys + size;
    uint32_t *rows = (uint32_t *)(durations + size);
    uint32_t *order = rows + size;
    bool is_slice = self->table == TL_TABLE_SLICE;
    bool is_wide = has_wide_key(self);
    for (size_t segment = 0, at = 0; segment < self->count; segment++) {
        const source from = source_of(self, segment);
        const int64_t *dur = is_slice ? tl_i64s(table_in(self, segment), TL_SLICE_DUR) : NULL;
        for (uint32_t row = begins[segment], end = ends[segment], base = it->firsts[segment]; row < end; row++, at++) {
            keys[at] = key_at(from, is_wide, row);
            durations[at] = dur ? dur[row] : 0;
            rows[at] = base + row;
        }
    }
    tl_status status = tl_sort_by_key_then(memory, TL_ONE_THREAD, keys, NULL, size, order,
                                           is_slice ? compare_durations : NULL, durations);
    for (size_t at = 0; status == TL_OK && at < size; at++) {
        it->places[rows[order[at]]] = (uint32_t)(first + at);
    }
    tl_free(keys);
    return status;
}

static tl_status interleave(table_merger *self) {
    placement *it = &self->placements[self->table];
    tl_memory *memory = self->merger->cache->memory;
    /* With very many segments, parts grow so that each still has a run worth the visit. */
    it->part_count = it->firsts[self->count] / TL_MAX((size_t)PART_ROWS, self->count * SAMPLES_PER_PART) + 1;
    it->places = tl_alloc(memory, it->firsts[self->count], sizeof *it->places);
    it->cuts = tl_alloc(memory, (it->part_count + 1) * self->count, sizeof *it->cuts);
    int64_t *borders = tl_alloc(memory, it->part_count, sizeof *borders);
    self->borders = borders;
    tl_threads threads = tl_threads_at_most(self->merger->threads, it->part_count);
    tl_status status = it->places && it->cuts && borders ? choose_borders(self, borders) : TL_ERROR_MEMORY;
    status = status == TL_OK ? tl_parallel_for(threads, self->count, cut_segment, self) : status;
    tl_free(borders);
    return status == TL_OK ? tl_parallel_for(threads, it->part_count, place_part, self) : status;
}

/* A table comes after those that it is sorted by a reference to, so their places are known. */
static tl_status place_table(table_merger *self) {
    placement *it = &self->placements[self->table];
    uint64_t total = 0;
    size_t filled = 0;
    for (size_t segment = 0; segment < self->count; segment++) {
        total += table_in(self, segment)->rows;
        filled += table_in(self, segment)->rows > 0;
        it->firsts[segment + 1] = (uint32_t)total;
    }
    if (total > UINT32_MAX) {
        return TL_ERROR_LIMIT;
    }
    self->column = key_column(self->table);
    return self->column != TL_NONE && filled > 1 ? interleave(self) : TL_OK;
}

/* ---- Copying ---- */

TL_INLINE void copy_cells(source from, const uint32_t *places, size_t first, size_t begin, size_t end, char *to,
                          size_t width) {
    for (size_t row = begin; row < end; row++) {
        char *cell = to + (places ? places[first + row] : first + row) * width;
        if (width == sizeof(int64_t)) {
            memcpy(cell, &(int64_t){read_wide(from, row)}, width);
        } else if (width == sizeof(uint32_t)) {
            memcpy(cell, &(uint32_t){read_narrow(from, row)}, width);
        } else {
            *cell = ((const char *)from.cells)[row];
        }
    }
}

static void copy_run(const table_merger *self, size_t segment, size_t begin, size_t end) {
    const placement *it = &self->placements[self->table];
    const tl_table *table = &self->merger->cache->tables[self->table];
    const source from = source_of(self, segment);
    char *to = table->cells[self->column];
    size_t width = tl_table_width(table, self->column);
    if (width == sizeof(int64_t)) {
        copy_cells(from, it->places, it->firsts[segment], begin, end, to, sizeof(int64_t));
    } else if (width == sizeof(uint32_t)) {
        copy_cells(from, it->places, it->firsts[segment], begin, end, to, sizeof(uint32_t));
    } else {
        copy_cells(from, it->places, it->firsts[segment], begin, end, to, sizeof(uint8_t));
    }
}

static tl_status copy_segment(void *context, size_t segment, unsigned worker) {
    (void)worker;
    copy_run(context, segment, 0, table_in(context, segment)->rows);
    return TL_OK;
}

/* Neighbouring parts are copied together, so that a task reads longer runs. */
enum { PARTS_PER_COPY = 4 };

static tl_status copy_parts(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const table_merger *self = context;
    const uint32_t *cuts = self->placements[self->table].cuts;
    for (size_t segment = 0; segment < self->count; segment++) {
        copy_run(self, segment, cuts[begin * self->count + segment], cuts[end * self->count + segment]);
    }
    return TL_OK;
}

static tl_status copy_table(table_merger *self) {
    const placement *it = &self->placements[self->table];
    tl_table *table = &self->merger->cache->tables[self->table];
    const tl_table empty = *table;
    table->rows = it->firsts[self->count];
    tl_threads threads = tl_threads_at_most(self->merger->threads, table->rows / PART_ROWS);
    for (self->column = 0; table->rows && self->column < table->def->column_count; self->column++) {
        if (!tl_table_width(&empty, self->column)) {
            continue;
        }
        TL_TRY(tl_table_add_column(table, self->column, NULL));
        TL_TRY(it->places ? tl_parallel_ranges(threads, it->part_count, PARTS_PER_COPY, copy_parts, self)
                          : tl_parallel_for(threads, self->count, copy_segment, self));
        for (size_t segment = 0; segment < self->count; segment++) {
            tl_table_drop_column(table_in(self, segment), self->column);
        }
    }
    return TL_OK;
}

static tl_status copy_words(void *context, size_t task, unsigned worker) {
    (void)worker;
    const table_merger *self = context;
    size_t segment = self->first_segment + task;
    tl_u32_vector *words = &self->merger->segments[segment]->cache.arg_words;
    if (words->count) {
        memcpy(self->merger->cache->arg_words.items + self->first_words[segment], words->items,
               words->count * sizeof *words->items);
    }
    TL_VECTOR_FREE(words);
    return TL_OK;
}

/* The words take no order, so they grow by a few segments at a time, which are freed as they are copied. */
static tl_status merge_words(table_merger *self) {
    tl_cache *cache = self->merger->cache;
    for (size_t segment = 0; segment < self->count; segment++) {
        self->first_words[segment + 1] =
            self->first_words[segment] + self->merger->segments[segment]->cache.arg_words.count;
    }
    if (self->first_words[self->count] >= TL_NONE) {
        return TL_ERROR_LIMIT;
    }
    size_t batch = TL_MAX(self->count / 8, 1U);
    for (self->first_segment = 0; self->first_segment < self->count; self->first_segment += batch) {
        size_t end = TL_MIN(self->first_segment + batch, self->count);
        uint32_t *words = tl_realloc(cache->memory, cache->arg_words.items, self->first_words[end] + 1, sizeof *words);
        if (!words) {
            return TL_ERROR_MEMORY;
        }
        cache->arg_words = (tl_u32_vector){words, self->first_words[end], self->first_words[end] + 1};
        tl_threads threads = tl_threads_at_most(self->merger->threads, cache->arg_words.count / PART_ROWS);
        TL_TRY(tl_parallel_for(threads, end - self->first_segment, copy_words, self));
    }
    return TL_OK;
}

static bool is_referred_to_before(tl_table_id target) {
    for (tl_table_id table = 0; table < target; table++) {
        const tl_table_def *def = tl_table_def_of(table);
        for (unsigned column = 0; column < def->column_count; column++) {
            if ((def->columns[column].flags & TL_REFERENCE) && def->columns[column].target == target) {
                return true;
            }
        }
    }
    return false;
}

/* Tables mostly refer to earlier ones. So they are copied from the last to the first, and by the time of the slices,
 * when most is held twice, the others' places are gone. */
static tl_status merge_all(table_merger *self) {
    TL_TRY(merge_words(self));
    for (self->table = 0; self->table < TL_TABLE_COUNT; self->table++) {
        TL_TRY(place_table(self));
    }
    while (self->table) {
        self->table--;
        if (self->placements[self->table].firsts[self->count] * sizeof(int64_t) >= TL_LARGE_BLOCK) {
            tl_memory_release_freed();
        }
        TL_TRY(copy_table(self));
        tl_table_trim(&self->merger->cache->tables[self->table]);
        if (!is_referred_to_before(self->table)) {
            tl_free(self->placements[self->table].places);
            self->placements[self->table].places = NULL;
        }
    }
    return TL_OK;
}

static void take_over(tl_cache *cache, tl_cache *segment) {
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        cache->tables[id] = segment->tables[id];
        memset(segment->tables[id].cells, 0, sizeof segment->tables[id].cells);
    }
    cache->arg_words = segment->arg_words;
    segment->arg_words = (tl_u32_vector){0};
}

tl_status tl_merge_tables(tl_merger *merger) {
    size_t count = merger->segment_count;
    if (count == 1 && !merger->offsets[0]) {
        take_over(merger->cache, &merger->segments[0]->cache);
        return TL_OK;
    }
    tl_memory *memory = merger->cache->memory;
    table_merger self = {merger, count, .first_words = tl_alloc_zero(memory, count + 1, sizeof(size_t))};
    uint32_t *firsts = tl_alloc_zero(memory, TL_TABLE_COUNT * (count + 1), sizeof *firsts);
    for (tl_table_id table = 0; firsts && table < TL_TABLE_COUNT; table++) {
        self.placements[table].firsts = firsts + table * (count + 1);
    }
    tl_status status = firsts && self.first_words ? merge_all(&self) : TL_ERROR_MEMORY;
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        tl_free(self.placements[table].places);
        tl_free(self.placements[table].cuts);
    }
    tl_free(firsts);
    tl_free(self.first_words);
    return status;
}
