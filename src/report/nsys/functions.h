/* The table functions behind Nsight Systems' reports, for what SQL would do in quadratic time or row by row: nesting,
 * matching launches to ranges, and medians over a join. They give plain numbers, which the SQL files round and order.
 */
#ifndef TL_REPORT_NSYS_FUNCTIONS_H
#define TL_REPORT_NSYS_FUNCTIONS_H

#include "base/map.h"
#include "base/streaming.h"
#include "report/cells.h"

extern const tl_table_function tl_nsys_range_times;
extern const tl_table_function tl_nsys_range_stacks;
extern const tl_table_function tl_nsys_projection_times;
extern const tl_table_function tl_nsys_projections;
extern const tl_table_function tl_nsys_range_kernel_times;
extern const tl_table_function tl_nsys_launch_times;

/* Writes a thread's pid and tid. */
static inline void tl_nsys_thread_cells(const tl_cache *cache, uint32_t itid, tl_value cells[2]) {
    uint32_t ipid = itid == TL_NONE ? TL_NONE : TL_U32S(cache, THREAD, IPID)[itid];
    cells[0] = tl_number_value(ipid == TL_NONE ? TL_NULL_I64 : TL_I64S(cache, PROCESS, PID)[ipid]);
    cells[1] = tl_number_value(itid == TL_NONE ? TL_NULL_I64 : TL_I64S(cache, THREAD, TID)[itid]);
}

TL_INLINE uint32_t tl_nsys_thread_of(const tl_cache *cache, uint32_t slice) {
    return TL_U32S(cache, TRACK, ITID)[TL_READ_AHEAD(TL_U32S(cache, SLICE, TRACK_ID), slice)];
}

#endif
