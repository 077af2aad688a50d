#include "cache/args.h"
#include "tables/functions.h"
#include "tables/value.h"

static void arg_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    const tl_cache *cache = ((const tl_sql *)sqlite3_user_data(context))->cache;
    int64_t slice = sqlite3_value_numeric_type(argv[0]) == SQLITE_INTEGER ? sqlite3_value_int64(argv[0]) : -1;
    tl_value key = tl_value_from_sqlite(argv[1]);
    if (slice >= 0 && slice < TL_ROWS(cache, SLICE) && key.type == TL_TEXT) {
        tl_string id = tl_pool_find(&cache->pools->strings, tl_value_text(key));
        tl_value value = tl_arg_find(cache->pools, tl_slice_record(cache, (uint32_t)slice), id);
        tl_value_to_sqlite(context, value, SQLITE_STATIC);
    }
}

tl_status tl_sql_add_scalar_functions(tl_sql *sql) {
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    return tl_status_from_sqlite(sqlite3_create_function(sql->db, "arg", 2, flags, sql, arg_function, NULL, NULL));
}
