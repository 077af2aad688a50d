/* Appends a file's cache to the common one, a column at a time, so that little is held twice. */
#include "parser/finish/finish.h"

enum { SMALLEST_ROOM = 128 };

static uint32_t moved(uint32_t row, uint32_t base) {
    return row == TL_NONE ? row : row + base;
}

static void move_all(uint32_t *rows, size_t count, uint32_t base) {
    for (size_t row = 0; base && row < count; row++) {
        rows[row] = moved(rows[row], base);
    }
}

/* Gives `to`, which has `count` cells or is NULL, with the `extra` of `from` after them, and frees `from`. On failure
 * it gives NULL, and both stay. */
static void *append_cells(tl_memory *memory, void *to, size_t count, void *from, size_t extra, size_t width) {
    /* Small blocks grow by copying, so they grow seldom. */
    size_t size = (count + extra) * width;
    size_t room = SMALLEST_ROOM;
    while (room < size && room < TL_LARGE_BLOCK) {
        room *= 4;
    }
    char *cells = tl_realloc(memory, to ? to : from, to ? TL_MAX(size, room) : size, 1);
    if (cells && to) {
        memcpy(cells + count * width, from, extra * width);
        tl_free(from);
    }
    return cells;
}

static tl_status append_column(tl_table *to, tl_table *from, unsigned column, const uint32_t *bases) {
    const tl_column_def *def = &to->def->columns[column];
    if (!from->cells[column]) {
        return TL_OK;
    }
    if (def->flags & TL_REFERENCE) {
        move_all(tl_u32s(from, column), from->rows, bases[def->target]);
    }
    void *cells = append_cells(to->memory, to->cells[column], to->rows, from->cells[column], from->rows,
                               tl_storage_width(def->storage));
    if (!cells) {
        return TL_ERROR_MEMORY;
    }
    to->cells[column] = cells;
    from->cells[column] = NULL;
    return TL_OK;
}

static tl_status append_args(tl_cache *to, tl_cache *from) {
    size_t base = to->arg_words.count;
    size_t count = base + from->arg_words.count;
    if (count == base) {
        return TL_OK;
    }
    if (count >= TL_NONE) {
        return TL_ERROR_LIMIT;
    }
    move_all(TL_U32S(from, SLICE, ARGS), TL_ROWS(from, SLICE), (uint32_t)base);
    uint32_t *words =
        append_cells(to->memory, to->arg_words.items, base, from->arg_words.items, count - base, sizeof *words);
    if (!words) {
        return TL_ERROR_MEMORY;
    }
    to->arg_words = (tl_u32_vector){.items = words, .count = count, .capacity = count};
    from->arg_words = (tl_u32_vector){0};
    return TL_OK;
}

static tl_status append_table(tl_table *to, tl_table *from, const uint32_t *bases) {
    if (from->rows > UINT32_MAX - to->rows) {
        return TL_ERROR_LIMIT;
    }
    for (unsigned column = 0; from->rows && column < to->def->column_count; column++) {
        TL_TRY(append_column(to, from, column, bases));
    }
    to->rows += from->rows;
    to->ready = to->capacity = to->rows;
    return TL_OK;
}

static tl_status append_links(tl_memory *memory, tl_pending_links *to, const tl_pending_links *from,
                              const uint32_t *bases) {
    for (size_t i = 0; i < from->points.count; i++) {
        tl_flow_point point = from->points.items[i];
        point.chain += to->chain_count;
        point.slice = moved(point.slice, bases[point.binding == TL_BIND_SLICE ? TL_TABLE_SLICE : TL_TABLE_TRACK]);
        TL_TRY(TL_PUSH(memory, &to->points, point));
    }
    to->chain_count += from->chain_count;
    for (size_t i = 0; i < from->waits.count; i++) {
        tl_correlated_slice wait = from->waits.items[i];
        wait.slice += bases[TL_TABLE_SLICE];
        TL_TRY(TL_PUSH(memory, &to->waits, wait));
    }
    for (size_t i = 0; i < from->parents.count; i++) {
        TL_TRY(TL_PUSH(memory, &to->parents, moved(from->parents.items[i], bases[TL_TABLE_SLICE])));
    }
    return TL_OK;
}

tl_merged_file tl_merged_end(const tl_finisher *finisher) {
    tl_merged_file end = {.first_point = finisher->links.points.count};
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        end.first_rows[table] = finisher->cache->tables[table].rows;
    }
    return end;
}

tl_status tl_merge(tl_finisher *finisher, tl_builder *builder) {
    tl_cache *to = finisher->cache;
    tl_cache *from = builder->cache;
    /* These two are unset so far. They are made again by tl_nest_slices. */
    const unsigned unset[] = {TL_SLICE_DEPTH, TL_SLICE_PARENT_ID};
    for (size_t i = 0; i < TL_COUNT(unset); i++) {
        tl_free(from->tables[TL_TABLE_SLICE].cells[unset[i]]);
        from->tables[TL_TABLE_SLICE].cells[unset[i]] = NULL;
    }
    tl_merged_file file = tl_merged_end(finisher);
    file.base_time = builder->base_time;
    file.keeps_zero = builder->keeps_zero;
    TL_TRY(TL_PUSH(to->memory, &finisher->files, file));
    TL_TRY(append_args(to, from));
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        TL_TRY(append_table(&to->tables[table], &from->tables[table], file.first_rows));
    }
    TL_TRY(append_links(to->memory, &finisher->links, &builder->links, file.first_rows));
    tl_cache_free(from);
    tl_builder_free(builder);
    return TL_OK;
}
