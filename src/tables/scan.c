#include "tables/scan.h"

#include "base/sort.h"

enum {
    FEW_ROWS = 32,            /* judging these is quicker than asking an index */
    ROWS_PER_LOOKUP = 16,     /* a lookup costs as much as judging this many */
    WORTH_SAMPLING = 1 << 14, /* candidates */
    WORTH_ZONES = 4 * TL_BLOCK,
    ROWS_PER_LEADER = 16,
    ROWS_PER_THREAD = 1 << 16,
    SHARE_WORTH_A_LIST = 16, /* listing an argument's rows costs as much as decoding one in this many */
};

/* A filter on a column that follows through a small table, as the set of that table's rows that pass. */
typedef struct tl_leader_filter {
    tl_column leader;
    uint32_t limit;
    uint32_t set[];
} tl_leader_filter;

void tl_scan_begin(tl_scan *scan, tl_sql *sql, tl_rows rows) {
    if (scan->leader_filters.blocks) {
        tl_arena_free(&scan->leader_filters);
    }
    scan->sql = sql;
    scan->candidates = rows;
    scan->filter_count = 0;
}

void tl_scan_add(tl_scan *scan, const tl_column *column, tl_predicate *predicate) {
    scan->filters[scan->filter_count++] = (tl_filter){column, predicate};
}

void tl_scan_free(tl_scan *scan) {
    TL_VECTOR_FREE(&scan->gathered);
    tl_arena_free(&scan->leader_filters);
}

unsigned tl_scan_threads(const tl_scan *scan) {
    return TL_MAX(1U, TL_MIN(scan->sql->threads, scan->candidates.count / ROWS_PER_THREAD));
}

/* ---- Lists of rows ---- */

/* How many of the ascending rows are below `row`. */
static uint32_t count_below(tl_rows rows, uint64_t row) {
    if (!rows.list) {
        return row < rows.first ? 0 : (uint32_t)TL_MIN(row - rows.first, (uint64_t)rows.count);
    }
    uint32_t below = 0;
    for (uint32_t above = rows.count; below < above;) {
        uint32_t middle = below + (above - below) / 2;
        if (rows.list[middle] < row) {
            below = middle + 1;
        } else {
            above = middle;
        }
    }
    return below;
}

static tl_rows within(tl_rows rows, tl_rows range) {
    uint64_t end = (uint64_t)range.first + range.count;
    if (!rows.count || (tl_row_at(rows, 0) >= range.first && tl_row_at(rows, rows.count - 1) < end)) {
        return rows;
    }
    uint32_t skipped = count_below(rows, range.first);
    return tl_rows_part(rows, skipped, count_below(rows, end) - skipped);
}

tl_status tl_rows_sort(tl_sql *sql, tl_u32_vector *rows) {
    uint32_t *items = rows->items;
    size_t sorted = 1;
    for (; sorted < rows->count && (rows->count <= FEW_ROWS || items[sorted - 1] <= items[sorted]); sorted++) {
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
    uint32_t *order = tl_alloc(sql->memory, rows->count, sizeof *order);
    tl_status status = order ? tl_sort_by_u32(sql->memory, sql->threads, items, rows->count, order) : TL_ERROR_MEMORY;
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

/* ---- Narrowing ---- */

static void drop_filter(tl_scan *self, size_t place) {
    self->filters[place] = self->filters[--self->filter_count];
}

static bool is_sorted(const tl_column *column) {
    return (column->def->flags & TL_SORTED) && tl_column_key_kind(column) == TL_KEYS_INTEGER;
}

static tl_rows search(tl_scan *self, const tl_column *column, int64_t low, int64_t high) {
    uint32_t begin = low == TL_NULL_I64 + 1 ? 0 : (self->near = tl_column_lower_bound(column, low, self->near));
    uint32_t end = column->cache->tables[column->table].rows;
    if (high < INT64_MAX) {
        end = tl_column_lower_bound(column, high + 1, self->near);
        self->near = begin ? begin : end;
    }
    return (tl_rows){NULL, begin, end > begin ? end - begin : 0};
}

static void search_sorted_columns(tl_scan *self) {
    for (size_t i = self->filter_count; i--;) {
        const tl_filter *filter = &self->filters[i];
        const tl_predicate *test = filter->predicate;
        if (test->form != TL_MATCH_RANGE || test->negated) {
            continue;
        }
        if (test->low > test->high && !test->matches_null) {
            self->candidates.count = 0;
        } else if (is_sorted(filter->column)) {
            self->candidates = within(self->candidates, search(self, filter->column, test->low, test->high));
            drop_filter(self, i);
            self->sql->paths[TL_PATH_SEARCH]++;
        }
    }
}

/* The keys that alone pass, if they are few enough to look up. */
static size_t keys_to_look_up(const tl_scan *self, const tl_predicate *test, const int64_t **keys) {
    static const int64_t null_key = TL_NULL_I64;
    if (test->form == TL_MATCH_SET) {
        *keys = test->set.items;
        return test->set.count < self->candidates.count / ROWS_PER_LOOKUP ? test->set.count : 0;
    }
    *keys = test->matches_null ? &null_key : &test->low;
    bool is_one_key = test->matches_null ? test->low > test->high : test->low == test->high;
    return test->form == TL_MATCH_RANGE && !test->negated && is_one_key;
}

/* A way to list the rows that pass one filter. */
typedef struct lookup {
    size_t filter;
    const tl_key_index *index; /* NULL for a sorted column, and for the keys of arguments */
    const int64_t *keys;
    size_t key_count;
    size_t rows;
    tl_rows last;
} lookup;

static bool is_arg_column(const tl_column *column, unsigned number) {
    return column->table == TL_TABLE_SLICE_ARG && column->number == number;
}

static tl_status look_up(tl_scan *self, lookup *way, size_t key) {
    const tl_column *column = self->filters[way->filter].column;
    if (way->index) {
        way->last = tl_key_index_find(way->index, way->keys[key]);
    } else if (is_sorted(column)) {
        way->last = search(self, column, way->keys[key], way->keys[key]);
    } else {
        TL_TRY(tl_index_arg_rows(tl_sql_index_user(self->sql), (tl_string)way->keys[key], &way->last));
    }
    way->last = within(way->last, self->candidates);
    return tl_sql_check(self->sql);
}

/* The filter `key = ...` on slice_arg, if there is one. */
static size_t find_arg_key(const tl_scan *self) {
    size_t i = 0;
    for (; i < self->filter_count; i++) {
        const tl_predicate *test = self->filters[i].predicate;
        if (is_arg_column(self->filters[i].column, TL_SLICE_ARG_KEY) && test->form == TL_MATCH_RANGE &&
            !test->negated && test->low == test->high) {
            break;
        }
    }
    return i;
}

/* Leaves `key_count` 0 where the filter is better judged row by row. */
static tl_status find_lookup(tl_scan *self, lookup *way) {
    const tl_column *column = self->filters[way->filter].column;
    size_t key_count = keys_to_look_up(self, self->filters[way->filter].predicate, &way->keys);
    size_t rows = self->candidates.count;
    tl_index_user user = tl_sql_index_user(self->sql);
    if (is_arg_column(column, TL_SLICE_ARG_KEY)) {
        key_count = rows * SHARE_WORTH_A_LIST >= key_count * TL_ROWS(column->cache, SLICE_ARG) ? key_count : 0;
    } else if (key_count && !is_sorted(column)) {
        size_t arg_key = find_arg_key(self);
        TL_TRY(arg_key < self->filter_count
                   ? tl_index_arg_values(user, (tl_string)self->filters[arg_key].predicate->low, rows, &way->index)
                   : tl_index_if_earned(user, column, rows, &way->index));
        key_count = way->index ? key_count : 0;
    }
    for (way->key_count = 0; way->key_count < key_count; way->key_count++) {
        TL_TRY(look_up(self, way, way->key_count));
        way->rows += way->last.count;
    }
    return TL_OK;
}

static tl_status gather(tl_scan *self, lookup *way) {
    self->gathered.count = 0;
    TL_TRY(TL_RESERVE(self->sql->memory, &self->gathered, way->rows));
    for (size_t key = 0; key < way->key_count; key++) {
        TL_TRY(look_up(self, way, key));
        for (size_t i = 0; i < way->last.count; i++) {
            self->gathered.items[self->gathered.count++] = tl_row_at(way->last, i);
        }
    }
    way->last = tl_rows_of(&self->gathered);
    return tl_rows_sort(self->sql, &self->gathered);
}

/* The candidates are a range. Takes the filter that leaves the fewest. */
static tl_status use_best_index(tl_scan *self) {
    lookup best = {.rows = SIZE_MAX};
    for (size_t i = 0; i < self->filter_count && best.rows > FEW_ROWS; i++) {
        lookup way = {.filter = i};
        TL_TRY(find_lookup(self, &way));
        /* Many rows of several keys are found sooner by a scan than by sorting their lists. */
        bool is_worth_it = way.key_count == 1 || !way.index || way.rows < self->candidates.count / ROWS_PER_LOOKUP;
        best = way.key_count && is_worth_it && way.rows < best.rows ? way : best;
    }
    if (best.key_count) {
        TL_TRY(best.key_count > 1 ? gather(self, &best) : TL_OK);
        self->candidates = best.last;
        self->sql->paths[best.key_count > 1 ? TL_PATH_LIST_LOOKUP : best.index ? TL_PATH_INDEX : TL_PATH_ARG_KEY]++;
        drop_filter(self, best.filter);
    }
    return TL_OK;
}

/* ---- Filters ---- */

static bool takes_codes(const tl_filter *filter) {
    return filter->predicate->form != TL_MATCH_SET && tl_column_has_codes(filter->column);
}

static void judge(const tl_filter *filter, tl_rows rows, tl_arg_walker *walker, uint64_t *bitmap) {
    union {
        int64_t keys[TL_BLOCK];
        uint32_t codes[TL_BLOCK];
    } buffer;
    const tl_column *column = filter->column;
    const tl_leader_filter *led = filter->by_leader;
    if (led) {
        tl_codes_in_set(tl_column_codes(&led->leader, rows, buffer.codes), rows.count, led->set, led->limit, bitmap);
    } else if (takes_codes(filter)) {
        tl_predicate_judge_codes(filter->predicate, tl_column_codes(column, rows, buffer.codes), tl_null_code(column),
                                 rows.count, bitmap);
    } else {
        tl_predicate_judge(filter->predicate, tl_column_keys(column, rows, walker, buffer.keys), rows.count, bitmap);
    }
}

static tl_status judge_leaders(tl_scan *self, tl_filter *filter) {
    tl_column leader;
    tl_column rest;
    uint32_t limit = tl_column_split(filter->column, &leader, &rest);
    if (!limit || limit > self->candidates.count / ROWS_PER_LEADER) {
        return TL_OK;
    }
    size_t size = sizeof(tl_leader_filter) + tl_code_set_words(limit) * sizeof(uint32_t);
    tl_leader_filter *led = tl_arena_alloc(self->sql->memory, &self->leader_filters, size);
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
        judge(&(tl_filter){&rest, filter->predicate}, (tl_rows){rows, 0, count}, NULL, &word);
        led->set[first / 32] = (uint32_t)word;
        led->set[first / 32 + 1] = (uint32_t)(word >> 32);
    }
    filter->by_leader = led;
    self->sql->paths[TL_PATH_LEADER_FILTER]++;
    return TL_OK;
}

tl_status tl_scan_zones(const tl_scan *scan, const tl_column *column, const tl_zone **zones) {
    *zones = NULL;
    bool is_worth_it = scan->candidates.count >= WORTH_ZONES && !scan->candidates.list && !scan->sql->plain &&
                       tl_column_key_kind(column) <= TL_KEYS_REAL;
    return is_worth_it ? tl_index_zones_if_earned(tl_sql_index_user(scan->sql), column, scan->candidates.count, zones)
                       : TL_OK;
}

static tl_status prepare_filter(tl_scan *self, tl_filter *filter) {
    static const tl_path forms[] = {TL_PATH_RANGE_FILTER, TL_PATH_SET_FILTER, TL_PATH_TEXT_FILTER};
    uint64_t *paths = self->sql->paths;
    TL_TRY(tl_predicate_expect(self->sql, filter->predicate, self->candidates.count));
    TL_TRY(self->candidates.count > FEW_ROWS && !self->sql->plain ? judge_leaders(self, filter) : TL_OK);
    TL_TRY(filter->by_leader ? TL_OK : tl_scan_zones(self, filter->column, &filter->zones));
    paths[forms[filter->predicate->form]]++;
    paths[TL_PATH_CODE_FILTER] += takes_codes(filter);
    paths[TL_PATH_ZONES] += filter->zones != NULL;
    return TL_OK;
}

size_t tl_filter_count(tl_filter filter, tl_rows rows) {
    uint64_t bitmap[TL_BLOCK / 64];
    judge(&filter, rows, &(tl_arg_walker){0}, bitmap);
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
    self->sql->paths[TL_PATH_SELECTIVITY]++;
}

tl_status tl_scan_narrow(tl_scan *scan) {
    search_sorted_columns(scan);
    if (!scan->candidates.list && scan->candidates.count > FEW_ROWS) {
        TL_TRY(use_best_index(scan));
    }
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
        tl_outlook outlook = filter->zones
                                 ? tl_predicate_outlook(filter->predicate, tl_zone_of_rows(filter->zones, candidates))
                                 : TL_SOME_MAY_PASS;
        if (outlook == TL_SOME_MAY_PASS) {
            uint64_t bitmap[TL_BLOCK / 64];
            judge(filter, candidates, walker, bitmap);
            candidates = tl_rows_where(candidates, bitmap, buffer);
        } else if (outlook == TL_NONE_PASS) {
            candidates.count = 0;
        }
    }
    return candidates;
}
