/* The cells that hold the numbers of other rows without being references, and so are written last. */
#include "cache/derived.h"

enum { GRAIN = 1 << 15 };

typedef struct numbering {
    uint32_t *cells;
    uint64_t *totals; /* per range: its count of arguments, and then that of all before it */
} numbering;

static tl_status count_args(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const numbering self = *(const numbering *)context;
    uint64_t total = 0;
    for (size_t slice = begin; slice < end; slice++) {
        total += self.cells[slice];
    }
    self.totals[begin / GRAIN] = total;
    return TL_OK;
}

static tl_status write_first_args(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const numbering self = *(const numbering *)context;
    uint32_t total = (uint32_t)self.totals[begin / GRAIN];
    for (size_t slice = begin; slice < end; slice++) {
        uint32_t count = self.cells[slice];
        self.cells[slice] = total;
        total += count;
    }
    return TL_OK;
}

/* Each slice's count of arguments becomes its first row of slice_arg, in the same memory. */
static tl_status number_args(tl_cache *cache, tl_threads threads) {
    tl_table *slices = &cache->tables[TL_TABLE_SLICE];
    uint32_t *cells = tl_u32s(slices, TL_SLICE_ARG_COUNT);
    slices->cells[TL_SLICE_ARG_COUNT] = NULL;
    slices->cells[TL_SLICE_FIRST_ARG] = cells;
    slices->absent = TL_COLUMN_BIT(TL_SLICE_ARG_COUNT);
    size_t ranges = (size_t)slices->rows / GRAIN + 1;
    numbering self = {cells, tl_alloc_zero(cache->memory, ranges, sizeof *self.totals)};
    if (!self.totals) {
        return TL_ERROR_MEMORY;
    }
    tl_parallel_ranges(threads, slices->rows, GRAIN, count_args, &self);
    uint64_t total = 0;
    for (size_t range = 0; range < ranges; range++) {
        uint64_t count = self.totals[range];
        self.totals[range] = total;
        total += count;
    }
    tl_parallel_ranges(threads, slices->rows, GRAIN, write_first_args, &self);
    tl_free(self.totals);
    TL_ROWS(cache, SLICE_ARG) = (uint32_t)total;
    return total > UINT32_MAX ? TL_ERROR_LIMIT : TL_OK;
}

static tl_status write_ids_into_args(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    tl_cache *cache = context;
    const uint32_t *texts = TL_U32S(cache, ARGS, TEXT);
    const uint32_t *slices = TL_U32S(cache, ARGS, SLICE);
    int64_t *values = TL_I64S(cache, ARGS, VALUE);
    for (size_t row = begin; row < end; row++) {
        uint32_t id = TL_MIN(texts[row], slices[row]);
        values[row] = id == TL_NONE ? values[row] : id;
    }
    return TL_OK;
}

static void write_ids_into_filters(tl_cache *cache) {
    for (uint32_t row = 0; row < TL_ROWS(cache, MEASURE_FILTER); row++) {
        uint32_t track = TL_U32S(cache, MEASURE_FILTER, ID)[row];
        if (TL_LABELS(cache, MEASURE_FILTER, TYPE)[row] == TL_FILTER_PROCESS && track != TL_NONE) {
            TL_U32S(cache, MEASURE_FILTER, SOURCE_ARG_SET_ID)[row] = TL_U32S(cache, TRACK, IPID)[track];
        }
    }
}

static tl_status spell_sources(tl_cache *cache, uint32_t row, tl_buffer *text) {
    uint32_t first = TL_U32S(cache, FRAME_SLICE, FIRST_MAP)[row];
    uint32_t count = TL_U32S(cache, FRAME_SLICE, MAP_COUNT)[row];
    text->count = 0;
    for (uint32_t map = first; map < TL_ROWS(cache, FRAME_MAPS) && map - first < count; map++) {
        if (TL_U32S(cache, FRAME_MAPS, DST_ROW)[map] == row) {
            TL_TRY(tl_buffer_printf(cache->memory, text, "%s%u", text->count ? "," : "",
                                    TL_U32S(cache, FRAME_MAPS, SRC_ROW)[map]));
        }
    }
    tl_string *sources = &TL_U32S(cache, FRAME_SLICE, SRC)[row];
    return text->count ? tl_pool_add(&cache->pools->strings, (tl_text){text->items, text->count}, sources) : TL_OK;
}

tl_status tl_cache_seal(tl_cache *cache, tl_threads threads) {
    TL_TRY(tl_derived_create(cache->memory, &cache->derived));
    TL_TRY(number_args(cache, threads));
    tl_parallel_ranges(threads, TL_ROWS(cache, ARGS), GRAIN, write_ids_into_args, cache);
    write_ids_into_filters(cache);
    tl_buffer text = {0};
    tl_status status = TL_OK;
    for (uint32_t row = 0; row < TL_ROWS(cache, FRAME_SLICE) && status == TL_OK; row++) {
        status = spell_sources(cache, row, &text);
    }
    TL_VECTOR_FREE(&text);
    return status;
}
