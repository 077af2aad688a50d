/* What host threads called: CUDA, the operating system, and other traced libraries. */
#include "parser/formats/nsys/nsys.h"

#define CALL_COLUMNS "start", "end", "globalTid", "nameId", "eventClass"
enum { THREAD = TL_NSYS_END + 1, NAME, CLASS, OWN_COLUMNS };

enum { CLASS_OSRT_START = 31, CLASS_OSRT_FINISH = 32, CLASS_BACKTRACE = 67, CLASS_BACKTRACE_FINISH = 69 };

/* ---- CUDA's runtime and driver ---- */

static const char *const api_columns[] = {"start",  "end",        "correlationId", "globalTid",
                                          "nameId", "eventClass", "returnValue"};
enum { API_CORRELATION = TL_ID_CELL, API_THREAD, API_NAME, API_CLASS, API_RESULT };

/* A backtrace repeats its call, correlation id and all. */
static bool is_backtrace(int64_t class) {
    return class >= CLASS_BACKTRACE && class <= CLASS_BACKTRACE_FINISH;
}

static tl_status add_api_call(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    if (is_backtrace(tl_row_integer(row, API_CLASS))) {
        nsys->skipped_rows++;
        return TL_OK;
    }
    tl_slice slice;
    TL_TRY(tl_nsys_interval(nsys, row, TL_KIND_API, &slice));
    if (slice.ts == TL_NULL_I64) {
        return TL_OK;
    }
    uint32_t id;
    TL_TRY(tl_nsys_string_at(nsys, row, API_NAME, &slice.name));
    TL_TRY(tl_nsys_thread_track(nsys, tl_row_integer(row, API_THREAD), &slice.track));
    TL_TRY(tl_build_slice(nsys->builder, &slice, &id));
    return tl_build_api_call(nsys->builder, id, tl_row_integer(row, API_CORRELATION), tl_row_integer(row, API_RESULT));
}

/* ---- All others ---- */

static const char *const plain_columns[] = {CALL_COLUMNS};
static const char *const osrt_columns[] = {CALL_COLUMNS, "returnValue"};
static const char *const graph_columns[] = {CALL_COLUMNS,  "graphId",     "originalGraphId",
                                            "graphExecId", "graphNodeId", "originalGraphNodeId"};
static const char *const openacc_columns[] = {CALL_COLUMNS, "lineNo",     "bytes",
                                              "numGangs",   "numWorkers", "vectorLength"};
static const char *const ucx_columns[] = {"start", "end", "globalTid", "textId", NULL, "packedSize", "tag"};

static const struct call_table {
    const char *name;
    const char *const *columns;
    size_t column_count;
    tl_slice_kind kind;
} call_tables[] = {
    {"OSRT_API", TL_NSYS_COLUMNS(osrt_columns), TL_KIND_OSRT},
    {"PROFILER_OVERHEAD", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OVERHEAD},
    {"CUPTI_ACTIVITY_KIND_OVERHEAD", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OVERHEAD},
    /* These launch kernels on their caller's behalf, as a framework's operators do. */
    {"CUBLAS_EVENTS", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OPERATOR},
    {"CUDNN_EVENTS", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OPERATOR},
    {"CUDA_GRAPH_EVENTS", TL_NSYS_COLUMNS(graph_columns), TL_KIND_OTHER},
    {"CUDA_GRAPH_NODE_EVENTS", TL_NSYS_COLUMNS(graph_columns), TL_KIND_OTHER},
    {"CUDA_HOST_CALLBACK", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
    {"CUPTI_ACTIVITY_KIND_OPENACC_DATA", TL_NSYS_COLUMNS(openacc_columns), TL_KIND_OTHER},
    {"CUPTI_ACTIVITY_KIND_OPENACC_LAUNCH", TL_NSYS_COLUMNS(openacc_columns), TL_KIND_OTHER},
    {"CUPTI_ACTIVITY_KIND_OPENACC_OTHER", TL_NSYS_COLUMNS(openacc_columns), TL_KIND_OTHER},
    {"UCP_EVENTS", TL_NSYS_COLUMNS(ucx_columns), TL_KIND_OTHER},
    {"UCP_SUBMIT_EVENTS", TL_NSYS_COLUMNS(ucx_columns), TL_KIND_OTHER},
    {"SYSCALL", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
    {"OPENGL_API", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
    {"VULKAN_API", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
    {"DX12_API", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
    {"NVVIDEO_ENCODER_API", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
    {"NVVIDEO_DECODER_API", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
    {"NVVIDEO_JPEG_API", TL_NSYS_COLUMNS(plain_columns), TL_KIND_OTHER},
};

static tl_status add_call(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    int64_t class = tl_row_integer(row, CLASS);
    /* These mark where tracing of a thread began and ended. */
    if (class == CLASS_OSRT_START || class == CLASS_OSRT_FINISH) {
        nsys->skipped_rows++;
        return TL_OK;
    }
    tl_slice slice;
    TL_TRY(tl_nsys_interval(nsys, row, *(const tl_slice_kind *)nsys->table.state, &slice));
    if (slice.ts == TL_NULL_I64) {
        return TL_OK;
    }
    int64_t thread = tl_row_integer(row, THREAD);
    TL_TRY(slice.kind == TL_KIND_OVERHEAD ? tl_nsys_track_for(nsys, thread, TL_NSYS_OVERHEAD, &slice.track)
                                          : tl_nsys_thread_track(nsys, thread, &slice.track));
    TL_TRY(tl_nsys_string_at(nsys, row, NAME, &slice.name));
    /* Nsight Systems writes 0 where it did not record what a call returned. */
    if (slice.kind != TL_KIND_OSRT || tl_row_integer(row, OWN_COLUMNS) != 0) {
        TL_TRY(tl_nsys_finish_args(nsys, row, &slice.args));
    }
    uint32_t id;
    return tl_build_slice(nsys->builder, &slice, &id);
}

tl_status tl_nsys_read_calls(tl_nsys *nsys) {
    TL_TRY(tl_nsys_read(nsys, (tl_nsys_table){"CUPTI_ACTIVITY_KIND_RUNTIME", TL_NSYS_COLUMNS(api_columns), add_api_call,
                                              .repeats = TL_REPEATS_BY_ID_CELL}));
    for (size_t place = 0; place < TL_COUNT(call_tables); place++) {
        struct call_table calls = call_tables[place];
        TL_TRY(tl_nsys_read(nsys, (tl_nsys_table){calls.name, calls.columns, calls.column_count, add_call, OWN_COLUMNS,
                                                  &calls.kind, TL_REPEATS_BY_ROWID}));
    }
    return TL_OK;
}
