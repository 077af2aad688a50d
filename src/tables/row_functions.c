#include <math.h>

#include "cache/slice_index.h"
#include "tables/module.h"
#include "tables/value.h"

typedef tl_status (*slice_finder)(const tl_slice_query *query, uint32_t slice);

/* NULL, or an id that no slice has, gives no rows. */
static tl_status find_for_slice(tl_engine *engine, sqlite3_value *id, slice_finder find, tl_u32_vector *rows) {
    tl_slice_query query = {engine->cache, tl_engine_index_user(engine), engine->memory, rows};
    uint32_t slice;
    return tl_value_as_row(id, TL_ROWS(engine->cache, SLICE), &slice) ? find(&query, slice) : TL_OK;
}

static tl_status find_ancestors(tl_engine *engine, sqlite3_value **arguments, tl_u32_vector *rows) {
    return find_for_slice(engine, arguments[0], tl_find_ancestors, rows);
}

static tl_status find_descendants(tl_engine *engine, sqlite3_value **arguments, tl_u32_vector *rows) {
    return find_for_slice(engine, arguments[0], tl_find_descendants, rows);
}

static tl_status find_launched(tl_engine *engine, sqlite3_value **arguments, tl_u32_vector *rows) {
    return find_for_slice(engine, arguments[0], tl_find_launched, rows);
}

/* A time between two nanoseconds counts as the later one. */
static bool as_time(sqlite3_value *value, int64_t *time) {
    if (sqlite3_value_type(value) == SQLITE_FLOAT) {
        *time = tl_clamped_integer(ceil(sqlite3_value_double(value)));
        return true;
    }
    return tl_value_as_integer(value, time);
}

static tl_status find_overlapping(tl_engine *engine, sqlite3_value **arguments, tl_u32_vector *rows) {
    tl_slice_query query = {engine->cache, tl_engine_index_user(engine), engine->memory, rows};
    int64_t start;
    int64_t end;
    return as_time(arguments[0], &start) && as_time(arguments[1], &end) ? tl_find_overlapping(&query, start, end)
                                                                        : TL_OK;
}

const tl_row_function tl_row_functions[] = {
    {"ancestors", "ancestors(slice_id)", TL_TABLE_SLICE, 1, 5, find_ancestors},
    {"descendants", "descendants(slice_id)", TL_TABLE_SLICE, 1, 50, find_descendants},
    {"slices_overlapping", "slices_overlapping(start, end)", TL_TABLE_SLICE, 2, 200, find_overlapping},
    {"launched_by", "launched_by(slice_id)", TL_TABLE_GPU_SLICE, 1, 20, find_launched},
};
const size_t tl_row_function_count = TL_COUNT(tl_row_functions);
