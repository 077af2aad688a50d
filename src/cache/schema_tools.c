#include "cache/cache.h"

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

/* A size or an initial value is a C expression: mostly a number, and then it should compare as one. */
static void read_expressions(const tl_cache *cache, const tl_string *cells, const uint32_t *rows, size_t count,
                             tl_value *values) {
    for (size_t at = 0; at < count; at++) {
        tl_text text = tl_cache_text(cache, cells[rows[at]]);
        tl_value *value = &values[at];
        *value = (tl_value){TL_NULL};
        if (tl_parse_integer(text, &value->integer)) {
            value->type = TL_INTEGER;
        } else if (tl_parse_real(text, &value->real) && __builtin_isfinite(value->real)) {
            value->type = TL_REAL;
        } else if (text.length) {
            *value = (tl_value){TL_TEXT, (uint32_t)text.length, .text = text.data};
        }
    }
}

static void read_sizes(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    read_expressions(cache, TL_U32S(cache, PVAR, SIZE_TEXT), rows, count, values);
}

static void read_initial_values(const tl_cache *cache, const uint32_t *rows, size_t count, tl_value *values) {
    read_expressions(cache, TL_U32S(cache, PVAR, INITVAL_TEXT), rows, count, values);
}

static const tl_computed_def sizes = {TL_NULL, read_sizes};
static const tl_computed_def initial_values = {TL_NULL, read_initial_values};

static const tl_column_def pvar_columns[] = {
    [TL_PVAR_ID] = TL_ID_COLUMN("id", "Its place among the definitions."),
    [TL_PVAR_NAME] = {"name", TL_STRING, TL_PLAIN, "The name that MPI_T knows it by."},
    [TL_PVAR_TYPE] = {"type", TL_STRING, TL_PLAIN, "COUNTER, COUNTER_ARRAY, TIMER or LEVEL."},
    [TL_PVAR_MODULE] = {"module", TL_STRING, TL_PLAIN, "The module whose ENABLE_PVAR_ macro switches it on."},
    [TL_PVAR_DATATYPE] = {"datatype", TL_STRING, TL_PLAIN, "The MPI datatype of its value."},
    [TL_PVAR_VERBOSITY] = {"verbosity", TL_STRING, TL_PLAIN, "Whom it is meant for."},
    [TL_PVAR_BIND] = {"bind", TL_STRING, TL_PLAIN, "The kind of MPI object that it belongs to."},
    [TL_PVAR_FLAGS] = {"flags", TL_STRING, TL_PLAIN, "Its flags, as a C expression."},
    [TL_PVAR_CATEGORY] = {"category", TL_STRING, TL_PLAIN, "The name of its category."},
    [TL_PVAR_DESCRIPTION] = {"description", TL_STRING, TL_PLAIN, "What it measures."},
    [TL_PVAR_SIZE] = {"size", TL_COMPUTED, TL_PLAIN, "The length of a COUNTER_ARRAY: a number, or a C expression.",
                      .computed = &sizes},
    [TL_PVAR_INITVAL] = {"initval", TL_COMPUTED, TL_PLAIN, "The first value of a LEVEL: a number, or a C expression.",
                         .computed = &initial_values},
    [TL_PVAR_FILE] = TL_FOLLOWING_COLUMN("file", TL_PVAR_TRACE_ID, TL_TRACE_PATH, TL_PLAIN, "The path of its file."),
    [TL_PVAR_LINE] = {"line", TL_I64, TL_PLAIN, "The line on which it begins, from 1."},
    [TL_PVAR_TRACE_ID] = TL_REFERENCE_COLUMN("trace_id", TL_TABLE_TRACE, TL_PLAIN, "The file."),
    [TL_PVAR_SIZE_TEXT] = {"size_text", TL_STRING, TL_HIDDEN, "size, as it was written."},
    [TL_PVAR_INITVAL_TEXT] = {"initval_text", TL_STRING, TL_HIDDEN, "initval, as it was written."},
};
const tl_table_def tl_pvar_table = {"pvar", "Definitions of MPI_T performance variables.", TL_COLUMNS(pvar_columns)};

static const tl_column_def pvar_category_columns[] = {
    [TL_PVAR_CATEGORY_ID] = TL_ID_COLUMN("id", "Its place among the declarations."),
    [TL_PVAR_CATEGORY_NAME] = {"name", TL_STRING, TL_PLAIN, "What pvar.category refers to."},
    [TL_PVAR_CATEGORY_DESCRIPTION] = {"description", TL_STRING, TL_PLAIN, "What its variables are about."},
    [TL_PVAR_CATEGORY_FILE] =
        TL_FOLLOWING_COLUMN("file", TL_PVAR_CATEGORY_TRACE_ID, TL_TRACE_PATH, TL_PLAIN, "The path of its file."),
    [TL_PVAR_CATEGORY_LINE] = {"line", TL_I64, TL_PLAIN, "The line on which it begins, from 1."},
    [TL_PVAR_CATEGORY_TRACE_ID] = TL_REFERENCE_COLUMN("trace_id", TL_TABLE_TRACE, TL_PLAIN, "The file."),
};
const tl_table_def tl_pvar_category_table = {"pvar_category", "The declared categories of MPI_T performance variables.",
                                             TL_COLUMNS(pvar_category_columns)};

static const tl_column_def agent_columns[] = {
    [TL_AGENT_TRACE_ID] = TL_REFERENCE_COLUMN("trace_id", TL_TABLE_TRACE, TL_PLAIN, "The run."),
    [TL_AGENT_DEVICE] = {"device", TL_I64, TL_PLAIN, "The number that the run's other files know it by."},
    [TL_AGENT_NAME] = {"name", TL_STRING, TL_PLAIN, "Its product name."},
    [TL_AGENT_UNITS] = {"units", TL_I64, TL_PLAIN, "How many compute units it has."},
};
const tl_table_def tl_agent_table = {
    "agent", "The GPUs that a rocprofv3 run lists, kept until its other files have shown which of them worked.",
    TL_COLUMNS(agent_columns), .hidden = true};
