/* Kernels, and the ways in which they were launched. */
#include "parser/formats/nsys/work.h"
#include "parser/readers/sqlite/cupti.h"

static const char *const kernel_columns[] = {TL_NSYS_WORK_COLUMNS,
                                             "demangledName",
                                             "shortName",
                                             TL_CUPTI_CONFIG_COLUMNS,
                                             "localMemoryPerThread",
                                             "graphNodeId",
                                             "graphId",
                                             "clusterX",
                                             "clusterY",
                                             "clusterZ"};
enum { KERNEL_NAME = OWN_COLUMNS, KERNEL_SHORT_NAME, KERNEL_GRID, KERNEL_ARGS = KERNEL_GRID + TL_CUPTI_CONFIG_CELLS };

/* For most kernels these are all zero or NULL, which says nothing. */
TL_INLINE bool kernel_has_args(const tl_row *row) {
    uint64_t bits = 0;
    for (size_t column = KERNEL_ARGS; column < TL_COUNT(kernel_columns); column++) {
        bits |= (uint64_t)row->cells[column];
    }
    return bits & ~(uint64_t)TL_NULL_I64;
}

static tl_status add_kernel(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    tl_kernel_config config = tl_cupti_config(TL_NO_STRING, row, KERNEL_GRID);
    TL_TRY(tl_nsys_string_at(nsys, row, KERNEL_NAME, &config.name));
    TL_TRY(tl_nsys_string_at(nsys, row, KERNEL_SHORT_NAME, &config.short_name));
    config.name = config.name ? config.name : config.short_name;
    tl_gpu_work work;
    TL_TRY(tl_nsys_work_slice(nsys, row, TL_KIND_GPU, config.name, kernel_has_args(row), &work));
    return work.slice == TL_NONE ? TL_OK : tl_build_kernel(nsys->builder, &work, &config);
}

tl_status tl_nsys_read_kernels(tl_nsys *nsys) {
    tl_nsys_stream recent[TL_NSYS_RECENT_STREAMS] = {0};
    return tl_nsys_read(nsys, (tl_nsys_table){"CUPTI_ACTIVITY_KIND_KERNEL", TL_NSYS_COLUMNS(kernel_columns), add_kernel,
                                              KERNEL_ARGS, recent, TL_REPEATS_BY_ID_CELL});
}
