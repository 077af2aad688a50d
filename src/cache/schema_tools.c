#include "cache/schema.h"

static const tl_column_def profiling_columns[] = {
    [TL_PROFILING_ID] = {"ID", TL_U32, TL_PLAIN, "The line's number, from 0."},
    [TL_PROFILING_THREAD] = {"ThreadIndex", TL_I64, TL_PLAIN, "The global number of the thread."},
    [TL_PROFILING_INSTRUCTIONS] = {"InstructionCount", TL_I64, TL_PLAIN, "How many instructions it executed."},
    [TL_PROFILING_DYNAMIC_KERNEL] = {"DynamicKernelIndex", TL_I64, TL_PLAIN, "The number of the launch."},
    [TL_PROFILING_STATIC_KERNEL] = {"StaticKernelIndex", TL_I64, TL_PLAIN, "The label of the launch site."},
    [TL_PROFILING_TRACE_ID] = TL_REFERENCE_COLUMN("trace_id", TL_TABLE_TRACE, TL_PLAIN, "The file."),
};
const tl_table_def tl_profiling_table = {"profiling", "An LLFI-GPU profile: one row per thread and launch.",
                                         TL_COLUMNS(profiling_columns)};
