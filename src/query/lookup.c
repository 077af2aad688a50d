/* Narrows a scan's candidates without reading them: by searching sorted columns, and through indexes. */
#include <math.h>

#include "cache/end_index.h"
#include "query/scan.h"

enum {
    ROWS_PER_LOOKUP = 16,    /* a lookup costs as much as testing this many */
    SHARE_WORTH_A_LIST = 16, /* listing an argument's rows costs as much as decoding one in this many */
};

static tl_rows within(tl_rows rows, tl_rows range) {
    uint64_t end = (uint64_t)range.first + range.count;
    if (!rows.count || (tl_row_at(rows, 0) >= range.first && tl_row_at(rows, rows.count - 1) < end)) {
        return rows;
    }
    uint32_t skipped = tl_rows_below(rows, range.first);
    return tl_rows_part(rows, skipped, tl_rows_below(rows, end) - skipped);
}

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
            self->engine->paths[TL_PATH_SEARCH]++;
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
        TL_TRY(tl_index_arg_rows(tl_engine_index_user(self->engine), (tl_string)way->keys[key], &way->last));
    }
    way->last = within(way->last, self->candidates);
    return tl_engine_check(self->engine);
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

/* Leaves `key_count` 0 where the filter is better tested row by row. */
static tl_status find_lookup(tl_scan *self, lookup *way) {
    const tl_column *column = self->filters[way->filter].column;
    size_t key_count = keys_to_look_up(self, self->filters[way->filter].predicate, &way->keys);
    size_t rows = self->candidates.count;
    tl_index_user user = tl_engine_index_user(self->engine);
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
    TL_TRY(TL_RESERVE(self->engine->memory, &self->gathered, way->rows));
    for (size_t key = 0; key < way->key_count; key++) {
        TL_TRY(look_up(self, way, key));
        for (size_t i = 0; i < way->last.count; i++) {
            self->gathered.items[self->gathered.count++] = tl_row_at(way->last, i);
        }
    }
    way->last = tl_rows_of(&self->gathered);
    return tl_rows_sort(self->engine, &self->gathered);
}

/* The candidates are a range. Takes the filter that leaves the fewest. */
static tl_status use_best_index(tl_scan *self) {
    lookup best = {.rows = SIZE_MAX};
    for (size_t i = 0; i < self->filter_count && best.rows > TL_FEW_ROWS; i++) {
        lookup way = {.filter = i};
        TL_TRY(find_lookup(self, &way));
        /* Many rows of several keys are found sooner by a scan than by sorting their lists. */
        bool is_worth_it = way.key_count == 1 || !way.index || way.rows < self->candidates.count / ROWS_PER_LOOKUP;
        best = way.key_count && is_worth_it && way.rows < best.rows ? way : best;
    }
    if (best.key_count) {
        TL_TRY(best.key_count > 1 ? gather(self, &best) : TL_OK);
        self->candidates = best.last;
        self->engine->paths[best.key_count > 1 ? TL_PATH_LIST_LOOKUP : best.index ? TL_PATH_INDEX : TL_PATH_ARG_KEY]++;
        drop_filter(self, best.filter);
    }
    return TL_OK;
}

tl_status tl_scan_look_up(tl_scan *scan) {
    search_sorted_columns(scan);
    return !scan->candidates.list && scan->candidates.count > TL_FEW_ROWS ? use_best_index(scan) : TL_OK;
}

/* A number, rounded in the direction that keeps more rows. */
static int64_t as_bound(tl_value number, bool is_least) {
    if (number.type == TL_INTEGER) {
        return number.integer;
    }
    return tl_clamped_integer(is_least ? floor(number.real) : ceil(number.real));
}

tl_status tl_scan_bound_ends(tl_scan *scan, const tl_column *ts, tl_value bound, bool is_least, size_t effort) {
    scan->candidates.count = bound.type == TL_NULL ? 0 : scan->candidates.count;
    if (!scan->candidates.count || bound.type >= TL_TEXT || !(is_least || is_sorted(ts))) {
        return TL_OK;
    }
    const tl_end_index *index = NULL;
    TL_TRY(tl_index_ends_if_earned(tl_engine_index_user(scan->engine), ts, effort, &index));
    if (index && is_least) {
        scan->ends = index;
        scan->least_end = as_bound(bound, true);
    } else if (index && tl_ends_follow_starts(index)) {
        scan->candidates = within(scan->candidates, search(scan, ts, TL_NULL_I64 + 1, as_bound(bound, false)));
    }
    scan->engine->paths[TL_PATH_ENDS] += index != NULL;
    return TL_OK;
}

tl_status tl_scan_list_lasting(tl_scan *scan, size_t most) {
    if (scan->ends) {
        tl_rows left = scan->candidates;
        scan->lasting.count = 0;
        TL_TRY(tl_list_lasting(scan->ends, scan->least_end, &left, most, scan->engine->memory, &scan->lasting));
        scan->candidates = left.count ? scan->candidates : tl_rows_of(&scan->lasting);
    }
    return TL_OK;
}
