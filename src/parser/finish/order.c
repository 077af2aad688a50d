/* Sorting tables while every reference to their rows stays right. */
#include "base/sort.h"
#include "base/streaming.h"
#include "parser/finish/finish.h"

enum { GRAIN = 1 << 16 };

typedef struct move {
    const uint32_t *order;
    const void *from;
    void *to;
    size_t width;
    bool streams;
} move;

/* Many files' rows interleave in more streams than the processor foresees by itself. */
TL_INLINE void gather_cells(move self, size_t begin, size_t end, size_t width) {
    enum { AHEAD = 256 };
    const char *from = self.from;
    for (size_t i = begin; i < end; i++) {
        if (TL_LIKELY(i + AHEAD < end)) {
            __builtin_prefetch(from + self.order[i + AHEAD] * width);
        }
        if (self.streams) {
            tl_stream((char *)self.to + i * width, from + self.order[i] * width, width);
        } else {
            memcpy((char *)self.to + i * width, from + self.order[i] * width, width);
        }
    }
    tl_end_streaming();
}

static tl_status gather(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const move self = *(const move *)context;
    if (self.width == sizeof(uint64_t)) {
        gather_cells(self, begin, end, sizeof(uint64_t));
    } else if (self.width == sizeof(uint32_t)) {
        gather_cells(self, begin, end, sizeof(uint32_t));
    } else {
        gather_cells(self, begin, end, sizeof(uint8_t));
    }
    return TL_OK;
}

static tl_status invert(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const move self = *(const move *)context;
    for (size_t i = begin; i < end; i++) {
        ((uint32_t *)self.to)[self.order[i]] = (uint32_t)i;
    }
    return TL_OK;
}

static tl_status redirect(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const move self = *(const move *)context;
    uint32_t *rows = self.to;
    for (size_t i = begin; i < end; i++) {
        if (rows[i] != TL_NONE) {
            rows[i] = self.order[rows[i]];
        }
    }
    return TL_OK;
}

typedef struct point_move {
    tl_flow_point *points;
    tl_table_id table;
    const uint32_t *new_row;
} point_move;

static tl_status redirect_points(void *context, size_t begin, size_t end, unsigned worker) {
    const point_move self = *(const point_move *)context;
    for (tl_flow_point *point = self.points + begin; point < self.points + end; point++) {
        if (self.table == (point->binding == TL_BIND_SLICE ? TL_TABLE_SLICE : TL_TABLE_TRACK)) {
            redirect(&(move){self.new_row, .to = &point->slice}, 0, 1, worker);
        }
    }
    return TL_OK;
}

static void redirect_links(tl_threads threads, tl_pending_links *links, tl_table_id table, const uint32_t *new_row) {
    if (table == TL_TABLE_SLICE || table == TL_TABLE_TRACK) {
        tl_parallel_ranges(threads, links->points.count, GRAIN, redirect_points,
                           &(point_move){links->points.items, table, new_row});
    }
    if (table == TL_TABLE_SLICE) {
        for (size_t i = 0; i < links->waits.count; i++) {
            links->waits.items[i].slice = new_row[links->waits.items[i].slice];
        }
        tl_parallel_ranges(threads, links->parents.count, GRAIN, redirect,
                           &(move){new_row, .to = links->parents.items});
    }
}

/* It looks at a table only if that can refer to the target: another lane of passes may be writing the others. */
static bool refers_to(const tl_cache *cache, tl_table_id id, unsigned column, tl_table_id target) {
    const tl_column_def *def = &tl_table_def_of(id)->columns[column];
    return (def->flags & TL_REFERENCE) && def->target == target && cache->tables[id].rows &&
           cache->tables[id].cells[column];
}

static bool is_referred_to(const tl_cache *cache, tl_table_id target) {
    bool found = target == TL_TABLE_SLICE || target == TL_TABLE_TRACK; /* by the pending links */
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        for (unsigned column = 0; column < tl_table_def_of(id)->column_count; column++) {
            found |= refers_to(cache, id, column, target);
        }
    }
    return found;
}

/* `new_row` is room for a row per row. */
static void redirect_references(tl_finisher *finisher, tl_table_id target, const uint32_t *order, uint32_t *new_row) {
    const tl_table *tables = finisher->cache->tables;
    tl_parallel_ranges(finisher->threads, tables[target].rows, GRAIN, invert, &(move){order, .to = new_row});
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        for (unsigned column = 0; column < tl_table_def_of(id)->column_count; column++) {
            if (refers_to(finisher->cache, id, column, target)) {
                tl_parallel_ranges(finisher->threads, tables[id].rows, GRAIN, redirect,
                                   &(move){new_row, .to = tables[id].cells[column]});
            }
        }
    }
    if (finisher->draft) {
        redirect_links(finisher->threads, &finisher->draft->links, target, new_row);
    }
}

static bool is_identity(const uint32_t *order, size_t count) {
    size_t same = 0;
    while (same < count && order[same] == same) {
        same++;
    }
    return same == count;
}

/* Ends the job with TL_ERROR_CANCELLED at a cell that differs from the first. */
static tl_status compare_with_first(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const move self = *(const move *)context;
    const char *cells = (const char *)self.from + begin * self.width;
    bool is_same = memcmp(cells, self.from, self.width) == 0 &&
                   memcmp(cells, cells + self.width, (end - begin - 1) * self.width) == 0;
    return is_same ? TL_OK : TL_ERROR_CANCELLED;
}

/* Many columns are still all NULL. */
static bool is_constant(tl_threads threads, const void *cells, size_t count, size_t width) {
    return tl_parallel_ranges(threads, count, GRAIN, compare_with_first, &(move){.from = cells, .width = width}) ==
           TL_OK;
}

/* Each column of that width is gathered into the array that the one before it left: fresh memory is dear. */
static tl_status gather_columns(tl_threads threads, tl_table *table, const uint32_t *order, size_t width,
                                void **spare) {
    bool is_large = table->rows * width >= TL_LARGE_BLOCK;
    if (!is_large) { /* it would be copied */
        tl_free(*spare);
        *spare = NULL;
    }
    void *resized = tl_realloc(table->memory, *spare, table->rows, width);
    if (!resized) {
        return TL_ERROR_MEMORY;
    }
    tl_prefault_block(threads, *spare ? NULL : resized, table->rows * width);
    *spare = resized;
    for (unsigned column = 0; column < table->def->column_count; column++) {
        void *cells = table->cells[column];
        if (cells && tl_storage_width(table->def->columns[column].storage) == width &&
            !is_constant(threads, cells, table->rows, width)) {
            tl_parallel_ranges(threads, table->rows, GRAIN, gather, &(move){order, cells, *spare, width, is_large});
            table->cells[column] = *spare;
            *spare = cells;
        }
    }
    return TL_OK;
}

/* Leaves in `spare` room for a 32-bit cell per row, or NULL; the caller frees it. */
static tl_status move_rows(tl_threads threads, tl_table *table, const uint32_t *order, void **spare) {
    table->ready = table->capacity = table->rows;
    void *bytes = NULL;
    tl_status status = gather_columns(threads, table, order, sizeof(uint64_t), spare);
    status = status == TL_OK ? gather_columns(threads, table, order, sizeof(uint32_t), spare) : status;
    status = status == TL_OK ? gather_columns(threads, table, order, sizeof(uint8_t), &bytes) : status;
    tl_free(bytes);
    tl_table_trim(table);
    return status;
}

tl_status tl_reorder(tl_finisher *finisher, tl_table_id id, const uint32_t *order) {
    tl_table *table = &finisher->cache->tables[id];
    if (is_identity(order, table->rows)) {
        return TL_OK;
    }
    void *spare = NULL;
    tl_status status = move_rows(finisher->threads, table, order, &spare);
    if (status == TL_OK && is_referred_to(finisher->cache, id)) {
        redirect_references(finisher, id, order, spare);
    }
    tl_free(spare);
    return status;
}

/* ---- Sorting by a column ---- */

TL_INLINE int64_t cell_of(const tl_table *table, unsigned column, uint32_t row) {
    return table->def->columns[column].storage == TL_I64 ? tl_i64s(table, column)[row] : tl_u32s(table, column)[row];
}

typedef struct ordering {
    const tl_table *table;
    const int64_t *wide_keys;
    const uint32_t *narrow_keys;
    tl_compare compare_ties;
} ordering;

/* Ends the job with TL_ERROR_CANCELLED at a row that belongs after the next. */
static tl_status check_order(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const ordering self = *(const ordering *)context;
    uint32_t may_fall = self.wide_keys != NULL;
    for (size_t row = begin; !self.wide_keys && row < end; row++) {
        may_fall |= self.narrow_keys[row] >= self.narrow_keys[row + 1];
    }
    for (uint32_t row = (uint32_t)begin; may_fall && row < end; row++) {
        int order = self.wide_keys ? TL_COMPARE(self.wide_keys[row], self.wide_keys[row + 1])
                                   : TL_COMPARE(self.narrow_keys[row], self.narrow_keys[row + 1]);
        if (order > 0 || (self.compare_ties && !order && self.compare_ties(self.table, row, row + 1) > 0)) {
            return TL_ERROR_CANCELLED;
        }
    }
    return TL_OK;
}

static int compare_declared_ties(const void *context, uint32_t a, uint32_t b) {
    const tl_table *table = context;
    return TL_COMPARE(cell_of(table, table->def->ties, a), cell_of(table, table->def->ties, b));
}

/* The longer first, so that a parent comes before its children; then by track, which is also by trace. */
static int compare_slices(const void *context, uint32_t a, uint32_t b) {
    const tl_table *slices = context;
    const int64_t *dur = tl_i64s(slices, TL_SLICE_DUR);
    const uint32_t *track = tl_u32s(slices, TL_SLICE_TRACK_ID);
    int longer = TL_COMPARE((uint64_t)dur[b], (uint64_t)dur[a]); /* as unsigned, NULL is the longest */
    return longer ? longer : TL_COMPARE(track[a], track[b]);
}

/* Leaves `order` NULL for a table that is in order as it is. Many are: a tracker's, and those that follow the table
 * that they refer to. The caller frees it, on failure too. */
static tl_status find_order(const tl_finisher *finisher, tl_table_id id, uint32_t **order) {
    const tl_table *table = &finisher->cache->tables[id];
    unsigned key = tl_sort_column(table->def);
    if (key == TL_NONE || table->rows < 2) {
        return TL_OK;
    }
    bool is_wide = table->def->columns[key].storage == TL_I64;
    tl_compare ties = id == TL_TABLE_SLICE ? compare_slices : table->def->ties ? compare_declared_ties : NULL;
    ordering self = {table, is_wide ? tl_i64s(table, key) : NULL, is_wide ? NULL : tl_u32s(table, key), ties};
    if (tl_parallel_ranges(finisher->threads, table->rows - 1, GRAIN, check_order, &self) == TL_OK) {
        return TL_OK;
    }
    *order = tl_alloc(table->memory, table->rows, sizeof **order);
    if (!*order) {
        return TL_ERROR_MEMORY;
    }
    tl_prefault_block(finisher->threads, *order, table->rows * sizeof **order);
    return tl_sort_by_key_then(table->memory, finisher->threads, self.wide_keys, self.narrow_keys, table->rows, *order,
                               ties, table);
}

tl_status tl_order_table(tl_finisher *finisher, tl_table_id table) {
    uint32_t *order = NULL;
    tl_status status = find_order(finisher, table, &order);
    status = status == TL_OK && order ? tl_reorder(finisher, table, order) : status;
    tl_free(order);
    return status;
}

/* Arrows are still to be added, so tl_finish_flows sorts those. */
static tl_status order_tables(tl_finisher *finisher, tl_table_id first, tl_table_id end) {
    for (tl_table_id table = first; table < end; table++) {
        TL_TRY(table == TL_TABLE_FLOW ? TL_OK : tl_order_table(finisher, table));
    }
    return TL_OK;
}

tl_status tl_order_tables(tl_finisher *finisher) {
    return order_tables(finisher, 0, TL_TABLE_COUNT);
}

/* ---- The same for a draft. Its slices refer to no slice yet, so the last two passes run side by side. ---- */

tl_status tl_sort_slices(tl_finisher *finisher) {
    TL_TRY(order_tables(finisher, 0, TL_TABLE_SLICE));
    return find_order(finisher, TL_TABLE_SLICE, &finisher->slice_order);
}

tl_status tl_move_slices(tl_finisher *finisher) {
    tl_table *slices = &finisher->cache->tables[TL_TABLE_SLICE];
    return finisher->slice_order ? move_rows(finisher->threads, slices, finisher->slice_order, &finisher->spare_column)
                                 : TL_OK;
}

tl_status tl_follow_slices(tl_finisher *finisher) {
    if (finisher->slice_order) {
        uint32_t count = TL_ROWS(finisher->cache, SLICE);
        uint32_t *new_row = tl_alloc(finisher->cache->memory, count, sizeof *new_row);
        if (!new_row) {
            return TL_ERROR_MEMORY;
        }
        tl_prefault_block(finisher->threads, new_row, count * sizeof *new_row);
        redirect_references(finisher, TL_TABLE_SLICE, finisher->slice_order, new_row);
        tl_free(new_row);
    }
    return order_tables(finisher, TL_TABLE_SLICE + 1, TL_TABLE_COUNT);
}
