/* The table functions behind Nsight Systems' reports, for what SQL would do in quadratic time or row by row: nesting,
 * matching launches to ranges, and medians over a join. They give plain numbers, which the SQL files round and order.
 */
#ifndef TL_REPORT_NSYS_FUNCTIONS_H
#define TL_REPORT_NSYS_FUNCTIONS_H

#include "base/map.h"
#include "report/report.h"
#include "tables/table_function.h"

extern const tl_table_function tl_nsys_range_times;
extern const tl_table_function tl_nsys_range_stacks;
extern const tl_table_function tl_nsys_projection_times;
extern const tl_table_function tl_nsys_projections;
extern const tl_table_function tl_nsys_range_kernel_times;
extern const tl_table_function tl_nsys_launch_times;

/* Cells of the cache as values. */
static inline tl_value tl_nsys_integer(int64_t cell) {
    return cell == TL_NULL_I64 ? tl_null_value() : tl_integer_value(cell);
}

static inline tl_value tl_nsys_id(uint32_t cell) {
    return cell == TL_NONE ? tl_null_value() : tl_integer_value(cell);
}

static inline tl_value tl_nsys_text(const tl_cache *cache, tl_string cell) {
    return cell ? tl_text_value(tl_cache_text(cache, cell)) : tl_null_value();
}

/* Writes a thread's pid and tid. */
static inline void tl_nsys_thread_cells(const tl_cache *cache, uint32_t itid, tl_value cells[2]) {
    uint32_t ipid = itid == TL_NONE ? TL_NONE : TL_U32S(cache, THREAD, IPID)[itid];
    cells[0] = tl_nsys_integer(ipid == TL_NONE ? TL_NULL_I64 : TL_I64S(cache, PROCESS, PID)[ipid]);
    cells[1] = tl_nsys_integer(itid == TL_NONE ? TL_NULL_I64 : TL_I64S(cache, THREAD, TID)[itid]);
}

TL_INLINE uint32_t tl_nsys_thread_of(const tl_cache *cache, uint32_t slice) {
    return TL_U32S(cache, TRACK, ITID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]];
}

/* Times come from the input, so their sums and differences stop at the ends of the type, and are never NULL. */
TL_INLINE int64_t tl_nsys_add(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) || sum == INT64_MIN ? (b > 0 ? INT64_MAX : -INT64_MAX) : sum;
}

TL_INLINE int64_t tl_nsys_span(int64_t start, int64_t end) {
    return tl_nsys_add(end, -start);
}

#endif
