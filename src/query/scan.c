#include "query/scan.h"

#include "base/sort.h"

enum {
    WORTH_SAMPLING = 1 << 14, /* candidates */
    WORTH_ZONES = TL_BLOCK,
    ROWS_PER_LEADER = 16,
    ROWS_PER_THREAD = 1 << 16,
};

/* A filter on a column that follows through a small table, as the set of that table's rows that pass. */
typedef struct tl_leader_filter {
    tl_column leader;
    uint32_t limit;
    uint32_t set[];
} tl_leader_filter;

void tl_scan_begin(tl_scan *scan, tl_engine *engine, tl_rows rows) {
    if (scan->leader_filters.blocks) {
        tl_arena_free(&scan->leader_filters);
    }
    scan->engine = engine;
    scan->candidates = rows;
    scan->filter_count = 0;
    scan->ends = NULL;
}

void tl_scan_add(tl_scan *scan, const tl_column *column, tl_predicate *predicate) {
    scan->filters[scan->filter_count++] = (tl_filter){column, predicate};
}

void tl_scan_free(tl_scan *scan) {
    TL_VECTOR_FREE(&scan->gathered);
    TL_VECTOR_FREE(&scan->lasting);
    tl_arena_free(&scan->leader_filters);
}

tl_threads tl_scan_threads(const tl_scan *scan) {
    return tl_threads_at_most(scan->engine->threads, scan->candidates.count / ROWS_PER_THREAD);
}

/* ---- Lists of rows ---- */

tl_status tl_rows_sort(tl_engine *engine, tl_u32_vector *rows) {
    uint32_t *items = rows->items;
    size_t sorted = 1;
    for (; sorted < rows->count && (rows->count <= TL_FEW_ROWS || items[sorted - 1] <= items[sorted]); sorted++) {
        uint32_t row = items[sorted];
        size_t at = sorted;
        for (; at && items[at - 1] > row; at--) {
            items[at] = items[at - 1];
        }
        items[at] = row;
    }
    if (sorted >= rows->count) {
        return TL_OK;
    }
    uint32_t *order = tl_alloc(engine->memory, rows->count, sizeof *order);
    tl_status status =
        order ? tl_sort_by_u32(engine->memory, engine->threads, items, rows->count, order) : TL_ERROR_MEMORY;
    if (status == TL_OK) {
        for (size_t i = 0; i < rows->count; i++) {
            order[i] = items[order[i]];
        }
        memcpy(items, order, rows->count * sizeof *order);
    }
    tl_free(order);
    return status;
}

tl_rows tl_rows_sample(tl_rows rows, uint32_t *buffer) {
    if (rows.count <= TL_SAMPLE) {
        return rows;
    }
    /* Traces repeat themselves, so even steps could meet the same event each time. */
    uint64_t state = 0;
    uint64_t stride = rows.count / TL_SAMPLE;
    for (uint64_t i = 0; i < TL_SAMPLE; i++) {
        buffer[i] = tl_row_at(rows, i * rows.count / TL_SAMPLE + ((tl_random_next(&state) >> 32) * stride >> 32));
    }
    return (tl_rows){buffer, 0, TL_SAMPLE};
}

/* ---- Filters ---- */

static bool takes_codes(const tl_filter *filter) {
    return filter->predicate->form != TL_MATCH_SET && tl_column_has_codes(filter->column);
}

static void apply_filter(const tl_filter *filter, tl_rows rows, tl_arg_walker *walker, uint64_t *bitmap) {
    union {
        int64_t keys[TL_BLOCK];
        uint32_t codes[TL_BLOCK];
    } buffer;
    const tl_column *column = filter->column;
    const tl_leader_filter *led = filter->by_leader;
    if (led) {
        tl_codes_in_set(tl_column_codes(&led->leader, rows, buffer.codes), rows.count, led->set, led->limit, bitmap);
    } else if (takes_codes(filter)) {
        tl_predicate_test_codes(filter->predicate, tl_column_codes(column, rows, buffer.codes), tl_null_code(column),
                                rows.count, bitmap);
    } else {
        tl_predicate_test(filter->predicate, tl_column_keys(column, rows, walker, buffer.keys), rows.count, bitmap);
    }
}

static tl_status test_leaders(tl_scan *self, tl_filter *filter) {
    tl_column leader;
    tl_column rest;
    uint32_t limit = tl_column_split(filter->column, &leader, &rest);
    if (!limit || limit > self->candidates.count / ROWS_PER_LEADER) {
        return TL_OK;
    }
    size_t size = sizeof(tl_leader_filter) + tl_code_set_words(limit) * sizeof(uint32_t);
    tl_leader_filter *led = tl_arena_alloc(self->engine->memory, &self->leader_filters, size);
    if (!led) {
        return TL_ERROR_MEMORY;
    }
    memset(led, 0, size);
    led->leader = leader;
    led->limit = limit;
    for (uint32_t first = 0; first <= limit; first += 64) {
        uint32_t rows[64];
        uint32_t count = TL_MIN(limit + 1 - first, 64U);
        for (uint32_t i = 0; i < count; i++) {
            rows[i] = first + i - 1;
        }
        uint64_t word = 0;
        apply_filter(&(tl_filter){&rest, filter->predicate}, (tl_rows){rows, 0, count}, NULL, &word);
        led->set[first / 32] = (uint32_t)word;
        led->set[first / 32 + 1] = (uint32_t)(word >> 32);
    }
    filter->by_leader = led;
    self->engine->paths[TL_PATH_LEADER_FILTER]++;
    return TL_OK;
}

tl_status tl_scan_zones(const tl_scan *scan, const tl_column *column, const tl_zone **zones) {
    *zones = NULL;
    bool is_worth_it = scan->candidates.count >= WORTH_ZONES && !scan->candidates.list && !scan->engine->plain &&
                       tl_column_key_kind(column) <= TL_KEYS_REAL;
    return is_worth_it
               ? tl_index_zones_if_earned(tl_engine_index_user(scan->engine), column, scan->candidates.count, zones)
               : TL_OK;
}

static tl_status prepare_filter(tl_scan *self, tl_filter *filter) {
    static const tl_path forms[] = {TL_PATH_RANGE_FILTER, TL_PATH_SET_FILTER, TL_PATH_TEXT_FILTER};
    uint64_t *paths = self->engine->paths;
    TL_TRY(tl_predicate_expect(self->engine, filter->predicate, self->candidates.count));
    TL_TRY(self->candidates.count > TL_FEW_ROWS && !self->engine->plain ? test_leaders(self, filter) : TL_OK);
    TL_TRY(filter->by_leader ? TL_OK : tl_scan_zones(self, filter->column, &filter->zones));
    paths[forms[filter->predicate->form]]++;
    paths[TL_PATH_CODE_FILTER] += takes_codes(filter);
    paths[TL_PATH_ZONES] += filter->zones != NULL;
    return TL_OK;
}

size_t tl_filter_count(tl_filter filter, tl_rows rows) {
    uint64_t bitmap[TL_BLOCK / 64];
    apply_filter(&filter, rows, &(tl_arg_walker){0}, bitmap);
    size_t count = 0;
    for (size_t at = 0; at < rows.count; at += 64) {
        count += (size_t)__builtin_popcountll(bitmap[at / 64]);
    }
    return count;
}

static void put_selective_first(tl_scan *self) {
    uint32_t buffer[TL_SAMPLE];
    tl_rows sample = tl_rows_sample(self->candidates, buffer);
    size_t passed[TL_MAX_FILTERS];
    for (size_t i = 0; i < self->filter_count; i++) {
        tl_filter filter = self->filters[i];
        size_t count = tl_filter_count(filter, sample);
        size_t at = i;
        for (; at && passed[at - 1] > count; at--) {
            passed[at] = passed[at - 1];
            self->filters[at] = self->filters[at - 1];
        }
        passed[at] = count;
        self->filters[at] = filter;
    }
    self->engine->paths[TL_PATH_SELECTIVITY]++;
}

tl_status tl_scan_narrow(tl_scan *scan) {
    TL_TRY(tl_scan_look_up(scan));
    for (size_t i = 0; i < scan->filter_count; i++) {
        TL_TRY(prepare_filter(scan, &scan->filters[i]));
    }
    if (scan->filter_count > 1 && scan->candidates.count >= WORTH_SAMPLING) {
        put_selective_first(scan);
    }
    return TL_OK;
}

tl_rows tl_scan_block(const tl_scan *scan, tl_rows candidates, tl_arg_walker *walker, uint32_t *buffer) {
    for (size_t i = 0; i < scan->filter_count && candidates.count; i++) {
        const tl_filter *filter = &scan->filters[i];
        tl_zone_match match =
            filter->zones ? tl_predicate_test_zone(filter->predicate, tl_zone_of_rows(filter->zones, candidates))
                          : TL_SOME_MAY_PASS;
        if (match == TL_SOME_MAY_PASS) {
            uint64_t bitmap[TL_BLOCK / 64];
            apply_filter(filter, candidates, walker, bitmap);
            candidates = tl_rows_where(candidates, bitmap, buffer);
        } else if (match == TL_NONE_PASS) {
            candidates.count = 0;
        }
    }
    return candidates;
}
