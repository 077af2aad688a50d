#include "cache/kernel_name.h"
#include "cache/slice_index.h"
#include "query/regexp.h"
#include "sql/functions.h"
#include "sql/quantity.h"
#include "tables/value.h"

static bool as_slice(const tl_sql *sql, sqlite3_value *id, uint32_t *slice) {
    return tl_value_as_row(id, TL_ROWS(sql->cache, SLICE), slice);
}

/* False for NULL, and when memory is out; the call's result is then set. */
static bool as_text(sqlite3_context *context, sqlite3_value *value, tl_text *text) {
    bool is_null = sqlite3_value_type(value) == SQLITE_NULL;
    text->data = (const char *)sqlite3_value_text(value);
    text->length = (size_t)sqlite3_value_bytes(value);
    if (!text->data && !is_null) {
        sqlite3_result_error_nomem(context);
    }
    return text->data != NULL;
}

static void arg_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    const tl_sql *sql = sqlite3_user_data(context);
    uint32_t slice;
    tl_text key;
    if (as_slice(sql, argv[0], &slice) && as_text(context, argv[1], &key)) {
        const tl_pools *pools = sql->cache->pools;
        tl_value value = tl_arg_find(pools, tl_slice_record(sql->cache, slice), tl_pool_find(&pools->strings, key));
        tl_value_to_sqlite(context, value, SQLITE_STATIC);
    }
}

static void self_dur_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    const tl_sql *sql = sqlite3_user_data(context);
    uint32_t slice;
    if (!as_slice(sql, argv[0], &slice)) {
        return;
    }
    const int64_t *durations = NULL;
    tl_status status = tl_index_self_durations(tl_sql_index_user(sql), &durations);
    if (status != TL_OK) {
        tl_function_fail(context, status, "");
    } else if (durations[slice] != TL_NULL_I64) {
        sqlite3_result_int64(context, durations[slice]);
    }
}

static tl_status prepare_self_durations(const tl_sql *sql, const void **context) {
    const int64_t *durations = NULL;
    tl_status status = tl_index_self_durations(tl_sql_index_user(sql), &durations);
    *context = durations;
    return status;
}

static void read_self_durations(const tl_sql *sql, const void *context, const int64_t *slices, size_t count,
                                int64_t *results) {
    const int64_t *durations = context;
    for (size_t i = 0, limit = TL_ROWS(sql->cache, SLICE); i < count; i++) {
        results[i] = (uint64_t)slices[i] < limit ? durations[slices[i]] : TL_NULL_I64;
    }
}

/* `text REGEXP pattern` calls regexp(pattern, text). */
static void regexp_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    const tl_sql *sql = sqlite3_user_data(context);
    tl_text pattern;
    tl_text text;
    if (!as_text(context, argv[0], &pattern) || !as_text(context, argv[1], &text)) {
        return;
    }
    tl_regexp *regexp = sqlite3_get_auxdata(context, 0);
    bool is_new = !regexp;
    tl_error error;
    tl_status status = is_new ? tl_regexp_compile(sql->memory, pattern.data, &regexp, &error) : TL_OK;
    if (status != TL_OK) {
        tl_function_fail(context, status, error.message);
        return;
    }
    sqlite3_result_int(context, tl_regexp_matches(regexp, text.data));
    if (is_new) {
        sqlite3_set_auxdata(context, 0, regexp, tl_regexp_free);
    }
}

static void give_name(sqlite3_context *context, sqlite3_value *given, bool is_short) {
    const tl_sql *sql = sqlite3_user_data(context);
    tl_text name;
    if (!as_text(context, given, &name)) {
        return;
    }
    tl_buffer demangled = {0};
    tl_status status = tl_demangle(sql->memory, name, &demangled);
    if (status == TL_OK) {
        name = (tl_text){demangled.count ? demangled.items : "", demangled.count};
        tl_value_to_sqlite(context, tl_text_value(is_short ? tl_short_name(name) : name), SQLITE_TRANSIENT);
    } else {
        tl_function_fail(context, status, "");
    }
    TL_VECTOR_FREE(&demangled);
}

static void demangle_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    give_name(context, argv[0], false);
}

static void short_name_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    give_name(context, argv[0], true);
}

static void give_quantity(sqlite3_context *context, sqlite3_value *given, bool is_size) {
    int type = sqlite3_value_numeric_type(given);
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) {
        double number = sqlite3_value_double(given);
        sqlite3_result_text(context, is_size ? TL_SIZE(number) : TL_DURATION(number), -1, SQLITE_TRANSIENT);
    }
}

static void format_dur_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    give_quantity(context, argv[0], false);
}

static void format_bytes_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    give_quantity(context, argv[0], true);
}

/* For the benchmark: the load's serial time, the pool's time in turn, and its time polling. */
static void pool_times_function(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc;
    (void)argv;
    const tl_thread_pool *pool = ((const tl_sql *)sqlite3_user_data(context))->threads.pool;
    char text[72];
    sqlite3_snprintf(sizeof text, text, "%lld %lld %lld", pool ? (long long)pool->serial_time_of_load : 0,
                     pool ? (long long)pool->time_in_turn : 0, pool ? (long long)pool->time_polling : 0);
    sqlite3_result_text(context, text, -1, SQLITE_TRANSIENT);
}

tl_status tl_sql_add_scalar_functions(tl_sql *sql) {
    static const struct {
        const char *name;
        int arguments;
        void (*call)(sqlite3_context *context, int argc, sqlite3_value **argv);
    } functions[] = {
        {"arg", 2, arg_function},
        {"self_dur", 1, self_dur_function},
        {"regexp", 2, regexp_function},
        {"demangle", 1, demangle_function},
        {"short_name", 1, short_name_function},
        {"format_dur", 1, format_dur_function},
        {"format_bytes", 1, format_bytes_function},
        {"tl_pool_times", 0, pool_times_function},
    };
    for (size_t i = 0; i < TL_COUNT(functions); i++) {
        TL_TRY(tl_status_from_sqlite(sqlite3_create_function(sql->db, functions[i].name, functions[i].arguments,
                                                             TL_PURE_FUNCTION, sql, functions[i].call, NULL, NULL)));
    }
    static const tl_integer_function self_dur = {"self_dur", prepare_self_durations, read_self_durations};
    return TL_PUSH(sql->memory, &sql->integer_functions, &self_dur);
}
