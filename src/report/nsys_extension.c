/* The SQL functions of Nsight Systems' reports. */
#include <math.h>

#include "report/nsys/functions.h"

/* api_name(name): CUPTI's name without a version of exactly four digits. cudaMalloc_v3020 is cudaMalloc, while
 * cuMemAlloc_v2 and cudaGraphLaunch_v10000 stay. */
static void api_name(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    enum { SUFFIX_LENGTH = sizeof "_v3020" - 1 };
    const char *name = (const char *)sqlite3_value_text(arguments[0]);
    int length = sqlite3_value_bytes(arguments[0]);
    bool has_version = name && length >= SUFFIX_LENGTH && memcmp(name + length - SUFFIX_LENGTH, "_v", 2) == 0;
    for (int digit = 1; has_version && digit <= SUFFIX_LENGTH - 2; digit++) {
        has_version = tl_is_digit(name[length - digit]);
    }
    sqlite3_result_text(context, name, has_version ? length - SUFFIX_LENGTH : length, SQLITE_TRANSIENT);
}

static const char *place_name(char letter) {
    switch (letter) {
    case 'H':
        return "Host";
    case 'D':
        return "Device";
    case 'A':
        return "Array";
    case 'P':
        return "Peer";
    default:
        return NULL;
    }
}

/* nsys_copy_name(direction, unified): "[CUDA memcpy Host-to-Device]" for HtoD. */
static void copy_name(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    const char *direction = (const char *)sqlite3_value_text(arguments[0]);
    bool has_places = direction && strlen(direction) == strlen("HtoD");
    const char *from = has_places ? place_name(direction[0]) : NULL;
    const char *to = has_places ? place_name(direction[3]) : NULL;
    char name[64] = "[CUDA memcpy Unknown]";
    if (from && to) {
        sqlite3_snprintf(sizeof name, name, "[CUDA memcpy %s%s-to-%s]",
                         sqlite3_value_int(arguments[1]) ? "Unified " : "", from, to);
    }
    sqlite3_result_text(context, name, -1, SQLITE_TRANSIENT);
}

/* nsys_round(x): to one decimal, by the exact value of the double and with ties away from zero. What SQLite's round()
 * makes of 29962.05, which is a little less as a double, depends on its version. */
static void round_to_tenths(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    if (sqlite3_value_type(arguments[0]) == SQLITE_NULL) {
        return;
    }
    double number = sqlite3_value_double(arguments[0]);
    double tenths = floor(fabs(number) * 10);
    tenths += fma(fabs(number), 10, -(tenths + 0.5)) >= 0;
    sqlite3_result_double(context, tenths < 0x1p52 ? copysign(tenths / 10, number) : number);
}

static tl_status add_functions(tl_sql *sql, void *state) {
    (void)state;
    static const tl_table_function *const functions[] = {
        &tl_nsys_range_times, &tl_nsys_range_stacks,       &tl_nsys_projection_times,
        &tl_nsys_projections, &tl_nsys_range_kernel_times, &tl_nsys_launch_times,
    };
    for (size_t function = 0; function < TL_COUNT(functions); function++) {
        TL_TRY(tl_sql_add_table_function(sql, functions[function], NULL));
    }
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    TL_TRY(tl_status_from_sqlite(sqlite3_create_function(sql->db, "api_name", 1, flags, NULL, api_name, NULL, NULL)));
    TL_TRY(tl_status_from_sqlite(
        sqlite3_create_function(sql->db, "nsys_round", 1, flags, NULL, round_to_tenths, NULL, NULL)));
    return tl_status_from_sqlite(
        sqlite3_create_function(sql->db, "nsys_copy_name", 2, flags, NULL, copy_name, NULL, NULL));
}

const tl_extension tl_nsys_extension = {.connect = add_functions};
