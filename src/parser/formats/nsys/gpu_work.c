/* Copies, memsets, whole graphs, and waits for them. */
#include "parser/formats/nsys/work.h"

#define WAITS_TABLE "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"

#define NO_STREAM ((int64_t)UINT32_MAX)

/* Some exports give every wait device 0. Its context tells better, once work has shown which device that is on. */
tl_status tl_nsys_look_up_stream(tl_nsys *nsys, tl_nsys_stream *found, bool for_waits) {
    uint64_t process = tl_nsys_process_key(found->process);
    int64_t device = found->device;
    if (for_waits) {
        uint32_t known = tl_map_get(&nsys->context_devices, process, (uint64_t)found->context);
        device = known == TL_NONE ? device : known;
    } else if (found->context > 0 && (uint64_t)device < TL_NONE) {
        uint32_t *first;
        TL_TRY(tl_map_entry(nsys->memory, &nsys->context_devices, process, (uint64_t)found->context, &first));
        *first = *first == TL_NONE ? (uint32_t)device : *first;
    }
    return tl_nsys_stream_track(nsys, found->process, device, found->stream == NO_STREAM ? TL_NULL_I64 : found->stream,
                                for_waits, &found->track);
}

/* ---- Copies and memsets ---- */

static tl_memory_kind memory_kind(int64_t number) {
    if (number == TL_NULL_I64) {
        return 0;
    }
    return (uint64_t)number < TL_SPACE_UNKNOWN ? (tl_memory_kind)(number + 1) : TL_SPACE_UNKNOWN;
}

static const char *const copy_columns[] = {
    TL_NSYS_WORK_COLUMNS, "bytes",       "copyKind",       "srcKind",    "dstKind",
    "srcDeviceId",        "dstDeviceId", "migrationCause", "graphNodeId"};
enum { COPY_BYTES = OWN_COLUMNS, COPY_KIND, COPY_SOURCE, COPY_DESTINATION, COPY_ARGS };

static tl_status add_copy(void *context, const tl_row *row) {
    static const tl_copy_direction migrations[] = {TL_COPY_HTOD, TL_COPY_DTOH, TL_COPY_DTOD};
    enum { FIRST_MIGRATION = 11 };
    tl_nsys *nsys = context;
    tl_copy copy = {
        .bytes = tl_row_integer(row, COPY_BYTES),
        .direction = TL_COPY_UNKNOWN,
        .source = memory_kind(tl_row_integer(row, COPY_SOURCE)),
        .destination = memory_kind(tl_row_integer(row, COPY_DESTINATION)),
    };
    uint32_t kind = tl_row_u32(row, COPY_KIND);
    if (kind < FIRST_MIGRATION) {
        copy.direction = (tl_copy_direction)(kind + 1);
    } else if (kind - FIRST_MIGRATION < TL_COUNT(migrations)) {
        copy.direction = migrations[kind - FIRST_MIGRATION];
        copy.unified = true;
    }
    tl_gpu_work work;
    TL_TRY(tl_nsys_work_slice(nsys, row, TL_KIND_GPU, TL_NO_STRING, true, &work));
    return work.slice == TL_NONE ? TL_OK : tl_build_memcpy(nsys->builder, &work, &copy);
}

static const char *const memset_columns[] = {TL_NSYS_WORK_COLUMNS, "bytes", "value", "memKind", "graphNodeId"};
enum { MEMSET_BYTES = OWN_COLUMNS, MEMSET_VALUE, MEMSET_KIND, MEMSET_ARGS };

static tl_status add_memset(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    tl_gpu_work work;
    TL_TRY(tl_nsys_work_slice(nsys, row, TL_KIND_GPU, TL_NO_STRING, true, &work));
    if (work.slice == TL_NONE) {
        return TL_OK;
    }
    return tl_build_memset(nsys->builder, &work, tl_row_integer(row, MEMSET_BYTES), tl_row_integer(row, MEMSET_VALUE),
                           memory_kind(tl_row_integer(row, MEMSET_KIND)));
}

/* ---- Graphs that were traced as a whole ---- */

static const char *const graph_columns[] = {TL_NSYS_WORK_COLUMNS, "graphId", "graphExecId"};
enum { GRAPH_ID = OWN_COLUMNS };

static tl_status add_graph(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    tl_string name;
    long long graph = tl_row_integer(row, GRAPH_ID);
    TL_TRY(tl_build_printf(nsys->builder, &name, graph == TL_NULL_I64 ? "[CUDA graph]" : "[CUDA graph %lld]", graph));
    tl_gpu_work work;
    uint32_t id;
    TL_TRY(tl_nsys_work_slice(nsys, row, TL_KIND_GPU, name, true, &work));
    return work.slice == TL_NONE ? TL_OK : tl_build_gpu_work(nsys->builder, &work, TL_WORK_GRAPH, &id);
}

/* ---- Waits. syncType means something else in almost every version, so a wait is named after its call. ---- */

static const char *const wait_columns[] = {TL_NSYS_WORK_COLUMNS, "eventSyncId", "eventId"};
enum { WAIT_RECORD = OWN_COLUMNS, WAIT_EVENT };

static tl_status add_wait(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    tl_string name;
    TL_TRY(tl_build_string(nsys->builder, TL_LITERAL("[CUDA synchronization]"), &name));
    tl_gpu_work work;
    uint32_t event = tl_row_u32(row, WAIT_EVENT);
    TL_TRY(event == TL_NONE ? TL_OK : tl_nsys_describe_event_wait(nsys, row, event, tl_row_u32(row, WAIT_RECORD)));
    TL_TRY(tl_nsys_work_slice(nsys, row, TL_KIND_SYNC, name, event != TL_NONE, &work));
    if (work.slice == TL_NONE || work.correlation == TL_NULL_I64) {
        return TL_OK;
    }
    return tl_build_wait(nsys->builder, work.slice, work.correlation);
}

typedef struct wait_naming {
    tl_cache *cache;
    tl_string category;
} wait_naming;

static tl_status name_some_waits(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const wait_naming *naming = context;
    tl_cache *cache = naming->cache;
    tl_string category = naming->category;
    const uint8_t *kinds = TL_LABELS(cache, SLICE, KIND);
    const uint32_t *targets = TL_U32S(cache, FLOW, SLICE_IN);
    uint32_t *names = TL_U32S(cache, SLICE, NAME);
    for (size_t flow = begin; flow < end; flow++) {
        uint32_t wait = targets[flow];
        if (kinds[wait] == TL_KIND_SYNC && TL_U32S(cache, SLICE, CATEGORY)[wait] == category) {
            names[wait] = names[TL_U32S(cache, FLOW, SLICE_OUT)[flow]];
        }
    }
    return TL_OK;
}

/* A wait has one arrow, which comes from a call. */
tl_status tl_nsys_name_waits(tl_cache *cache, tl_threads threads) {
    enum { GRAIN = 1 << 15 };
    wait_naming naming = {cache, tl_pool_find(&cache->pools->strings, TL_LITERAL(WAITS_TABLE))};
    return naming.category ? tl_parallel_ranges(threads, TL_ROWS(cache, FLOW), GRAIN, name_some_waits, &naming) : TL_OK;
}

tl_status tl_nsys_read_gpu_work(tl_nsys *nsys) {
    const tl_nsys_table tables[] = {
        {"CUPTI_ACTIVITY_KIND_MEMCPY", TL_NSYS_COLUMNS(copy_columns), add_copy, COPY_ARGS,
         .repeats = TL_REPEATS_BY_ID_CELL},
        {"CUPTI_ACTIVITY_KIND_MEMSET", TL_NSYS_COLUMNS(memset_columns), add_memset, MEMSET_ARGS,
         .repeats = TL_REPEATS_BY_ID_CELL},
        {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", TL_NSYS_COLUMNS(graph_columns), add_graph, GRAPH_ID,
         .repeats = TL_REPEATS_BY_ID_CELL},
        {WAITS_TABLE, TL_NSYS_COLUMNS(wait_columns), add_wait, WAIT_EVENT},
    };
    TL_TRY(tl_nsys_read_kernels(nsys));
    TL_TRY(tl_nsys_read_event_records(nsys));
    for (size_t place = 0; place < TL_COUNT(tables); place++) {
        tl_nsys_stream recent[TL_NSYS_RECENT_STREAMS] = {0};
        tl_nsys_table table = tables[place];
        table.state = recent;
        TL_TRY(tl_nsys_read(nsys, table));
    }
    return TL_OK;
}
