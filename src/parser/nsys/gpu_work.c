/* Kernels, copies, memsets, whole graphs, and waits for them. */
#include "parser/nsys/nsys.h"

#define WAITS_TABLE "CUPTI_ACTIVITY_KIND_SYNCHRONIZATION"

#define WORK_COLUMNS "start", "end", "deviceId", "contextId", "greenContextId", "streamId", "correlationId", "globalPid"
enum { DEVICE = TL_NSYS_END + 1, CONTEXT, GREEN_CONTEXT, STREAM, CORRELATION, PROCESS, OWN_COLUMNS };

#define NO_STREAM ((int64_t)UINT32_MAX)

/* The tracks of recent streams: work alternates between a few. */
enum { RECENT_STREAMS = 64 };

typedef struct recent_stream {
    int64_t process, device, context, stream;
    uint32_t track;
    bool is_set;
} recent_stream;

/* The rows of kernel_config for recent kernels, by the cells from their name to their shared memory. */
enum { RECENT_KERNEL_BITS = 8, CONFIG_CELLS = 11 };

typedef struct recent_kernel {
    int64_t cells[CONFIG_CELLS];
    uint32_t config;
    tl_string name; /* none: the entry is not in use */
} recent_kernel;

typedef struct recent_work {
    recent_stream streams[RECENT_STREAMS];
    recent_kernel kernels[1 << RECENT_KERNEL_BITS];
} recent_work;

/* Some exports give every wait device 0. Its context tells better, once work has shown which device that is on. */
static tl_status look_up_track(tl_nsys *nsys, recent_stream *found, bool for_waits) {
    uint64_t process = tl_nsys_process_key(found->process);
    int64_t device = found->device;
    if (for_waits) {
        uint32_t known = tl_map_get(&nsys->context_devices, process, (uint64_t)found->context);
        device = known == TL_NONE ? device : known;
    } else if (found->context > 0 && (uint64_t)device < TL_NONE) {
        TL_TRY(tl_map_put(nsys->memory, &nsys->context_devices, process, (uint64_t)found->context, (uint32_t)device));
    }
    return tl_nsys_stream_track(nsys, found->process, device, found->stream == NO_STREAM ? TL_NULL_I64 : found->stream,
                                for_waits, &found->track);
}

TL_INLINE tl_status find_track(tl_nsys *nsys, int64_t process, int64_t device, int64_t context, int64_t stream,
                               bool for_waits, uint32_t *track) {
    recent_stream *recent = ((recent_work *)nsys->table.state)->streams;
    recent += ((uint64_t)stream + tl_nsys_process_key(process) * 7) % RECENT_STREAMS;
    if (TL_UNLIKELY(!recent->is_set || recent->process != process || recent->device != device ||
                    recent->context != context || recent->stream != stream)) {
        *recent = (recent_stream){process, device, context, stream, .is_set = true};
        TL_TRY(look_up_track(nsys, recent, for_waits));
    }
    *track = recent->track;
    return TL_OK;
}

/* `work->slice` is TL_NONE if the row is skipped. */
TL_INLINE tl_status add_slice(tl_nsys *nsys, const tl_row *row, tl_slice_kind kind, tl_string name, bool has_args,
                              tl_gpu_work *work) {
    uint32_t green_context = tl_row_u32(row, GREEN_CONTEXT);
    *work = (tl_gpu_work){
        .slice = TL_NONE,
        .context = tl_row_u32(row, CONTEXT),
        .green_context = green_context ? green_context : TL_NONE,
        .launch = TL_NONE,
        .correlation = tl_row_integer(row, CORRELATION),
    };
    tl_slice slice;
    TL_TRY(tl_nsys_interval(nsys, row, kind, &slice));
    if (slice.ts == TL_NULL_I64) {
        return TL_OK;
    }
    slice.name = name;
    TL_TRY(find_track(nsys, tl_row_integer(row, PROCESS), tl_row_integer(row, DEVICE), tl_row_integer(row, CONTEXT),
                      tl_row_integer(row, STREAM), kind == TL_KIND_SYNC, &slice.track));
    if (has_args) {
        TL_TRY(tl_nsys_finish_args(nsys, row, &slice.args));
    }
    return tl_build_slice(nsys->builder, &slice, &work->slice);
}

/* ---- Kernels ---- */

static const char *const kernel_columns[] = {WORK_COLUMNS,
                                             "demangledName",
                                             "shortName",
                                             "gridX",
                                             "gridY",
                                             "gridZ",
                                             "blockX",
                                             "blockY",
                                             "blockZ",
                                             "registersPerThread",
                                             "staticSharedMemory",
                                             "dynamicSharedMemory",
                                             "localMemoryPerThread",
                                             "graphNodeId",
                                             "graphId",
                                             "clusterX",
                                             "clusterY",
                                             "clusterZ"};
enum {
    KERNEL_NAME = OWN_COLUMNS,
    KERNEL_SHORT_NAME,
    KERNEL_GRID,
    KERNEL_BLOCK = KERNEL_GRID + 3,
    KERNEL_REGISTERS = KERNEL_BLOCK + 3,
    KERNEL_STATIC_SMEM,
    KERNEL_DYNAMIC_SMEM,
    KERNEL_ARGS
};

_Static_assert(KERNEL_ARGS - KERNEL_NAME == CONFIG_CELLS, "a recent kernel holds all cells of its config");

static tl_status read_config(tl_nsys *nsys, const tl_row *row, recent_kernel *kernel) {
    tl_kernel_config config = {
        .registers = tl_row_u32(row, KERNEL_REGISTERS),
        .shared_memory = TL_NONE,
        .static_smem = tl_row_u32(row, KERNEL_STATIC_SMEM),
        .dynamic_smem = tl_row_u32(row, KERNEL_DYNAMIC_SMEM),
    };
    for (unsigned axis = 0; axis < 3; axis++) {
        config.grid[axis] = tl_row_u32(row, KERNEL_GRID + axis);
        config.block[axis] = tl_row_u32(row, KERNEL_BLOCK + axis);
    }
    TL_TRY(tl_nsys_string_at(nsys, row, KERNEL_NAME, &config.name));
    TL_TRY(tl_nsys_string_at(nsys, row, KERNEL_SHORT_NAME, &config.short_name));
    config.name = config.name ? config.name : config.short_name;
    kernel->name = config.name;
    return tl_build_kernel_config(nsys->builder, &config, &kernel->config);
}

/* `scratch` is for a row whose cells are not all integers, and so cannot be compared as they are. */
TL_INLINE tl_status find_config(tl_nsys *nsys, const tl_row *row, recent_kernel *scratch, recent_kernel **kernel) {
    const int64_t *cells = row->cells + KERNEL_NAME;
    const uint8_t *types = row->types + KERNEL_NAME;
    uint64_t other_types =
        (tl_load_u64(types) | tl_load_u64(types + CONFIG_CELLS - 8)) & ~(TL_INTEGER * 0x0101010101010101U);
    if (TL_UNLIKELY(other_types || nsys->builder->plain)) {
        *kernel = scratch;
        return read_config(nsys, row, scratch);
    }
    uint64_t hash =
        (uint64_t)cells[0] * 1021 + (uint64_t)row->cells[KERNEL_GRID] * 31 + (uint64_t)row->cells[KERNEL_GRID + 1];
    *kernel = &((recent_work *)nsys->table.state)->kernels[hash * 0x9e3779b97f4a7c15U >> (64 - RECENT_KERNEL_BITS)];
    int64_t difference = 0;
    for (size_t cell = 0; cell < CONFIG_CELLS; cell++) {
        difference |= (*kernel)->cells[cell] ^ cells[cell];
    }
    if (TL_LIKELY(!difference && (*kernel)->name)) {
        return TL_OK;
    }
    memcpy((*kernel)->cells, cells, sizeof(*kernel)->cells);
    return read_config(nsys, row, *kernel);
}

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
    recent_kernel scratch;
    recent_kernel *kernel;
    TL_TRY(find_config(nsys, row, &scratch, &kernel));
    tl_gpu_work work;
    TL_TRY(add_slice(nsys, row, TL_KIND_GPU, kernel->name, kernel_has_args(row), &work));
    if (work.slice == TL_NONE) {
        return TL_OK;
    }
    tl_cache *cache = nsys->builder->cache;
    uint32_t id;
    uint32_t added;
    TL_TRY(tl_build_gpu_work(nsys->builder, &work, TL_WORK_KERNEL, &id));
    TL_TRY(TL_ADD_ROW(cache, GPU_KERNEL, &added));
    tl_u32s(&cache->tables[TL_TABLE_GPU_KERNEL], TL_GPU_WORK_ID)[added] = id;
    TL_U32S(cache, GPU_KERNEL, CONFIG)[added] = kernel->config;
    return TL_OK;
}

static void count_up(uint32_t *ids, uint32_t first, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        ids[i] = first + i;
    }
}

static tl_status add_kernels(void *context, tl_row_run rows, size_t *taken) {
    tl_nsys *nsys = context;
    tl_table *work = &nsys->builder->cache->tables[TL_TABLE_GPU_SLICE];
    tl_table *kernels = &nsys->builder->cache->tables[TL_TABLE_GPU_KERNEL];
    tl_slice_run room;
    TL_TRY(tl_build_slice_room(nsys->builder, rows.count, &room));
    TL_TRY(tl_table_prepare_rows(work, rows.count));
    TL_TRY(tl_table_reserve(kernels, rows.count));
    const tl_slice_run slices = room;
    uint32_t *contexts = tl_u32s(work, TL_GPU_SLICE_CONTEXT) + work->rows;
    int64_t *correlation = tl_i64s(work, TL_GPU_SLICE_CORRELATION_ID) + work->rows;
    uint32_t *config = tl_u32s(kernels, TL_GPU_KERNEL_CONFIG) + kernels->rows;
    uint32_t count = 0;
    for (; count < rows.count; count++) {
        const tl_row row = tl_row_of_run(rows, count);
        const int64_t *cells = row.cells;
        if (!tl_nsys_usual_interval(&row, KERNEL_ARGS, &slices, count) || kernel_has_args(&row) ||
            cells[GREEN_CONTEXT] > 0) {
            break;
        }
        recent_kernel scratch;
        recent_kernel *kernel;
        TL_TRY(find_config(nsys, &row, &scratch, &kernel));
        TL_TRY(find_track(nsys, cells[PROCESS], cells[DEVICE], cells[CONTEXT], cells[STREAM], false,
                          &slices.track[count]));
        slices.name[count] = kernel->name;
        config[count] = kernel->config;
        contexts[count] = (uint32_t)TL_MIN((uint64_t)cells[CONTEXT], TL_NONE);
        correlation[count] = cells[CORRELATION];
    }
    count_up(tl_u32s(work, TL_GPU_SLICE_SLICE_ID) + work->rows, slices.first_id, count);
    count_up(tl_u32s(kernels, TL_GPU_WORK_ID) + kernels->rows, work->rows, count);
    memset(tl_labels(work, TL_GPU_SLICE_KIND) + work->rows, TL_WORK_KERNEL, count);
    tl_build_slice_run(nsys->builder, count, nsys->category, TL_KIND_GPU);
    work->rows += count;
    kernels->rows += count;
    *taken = count;
    return TL_OK;
}

/* ---- Copies and memsets ---- */

static tl_memory_kind memory_kind(int64_t number) {
    if (number == TL_NULL_I64) {
        return 0;
    }
    return (uint64_t)number < TL_SPACE_UNKNOWN ? (tl_memory_kind)(number + 1) : TL_SPACE_UNKNOWN;
}

static const char *const copy_columns[] = {WORK_COLUMNS,  "bytes",       "copyKind",       "srcKind",    "dstKind",
                                           "srcDeviceId", "dstDeviceId", "migrationCause", "graphNodeId"};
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
    TL_TRY(add_slice(nsys, row, TL_KIND_GPU, TL_NO_STRING, true, &work));
    return work.slice == TL_NONE ? TL_OK : tl_build_memcpy(nsys->builder, &work, &copy);
}

static const char *const memset_columns[] = {WORK_COLUMNS, "bytes", "value", "memKind", "graphNodeId"};
enum { MEMSET_BYTES = OWN_COLUMNS, MEMSET_VALUE, MEMSET_KIND, MEMSET_ARGS };

static tl_status add_memset(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    tl_gpu_work work;
    TL_TRY(add_slice(nsys, row, TL_KIND_GPU, TL_NO_STRING, true, &work));
    if (work.slice == TL_NONE) {
        return TL_OK;
    }
    return tl_build_memset(nsys->builder, &work, tl_row_integer(row, MEMSET_BYTES), tl_row_integer(row, MEMSET_VALUE),
                           memory_kind(tl_row_integer(row, MEMSET_KIND)));
}

/* ---- Graphs that were traced as a whole ---- */

static const char *const graph_columns[] = {WORK_COLUMNS, "graphId", "graphExecId"};
enum { GRAPH_ID = OWN_COLUMNS };

static tl_status add_graph(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    tl_string name;
    long long graph = tl_row_integer(row, GRAPH_ID);
    TL_TRY(tl_build_printf(nsys->builder, &name, graph == TL_NULL_I64 ? "[CUDA graph]" : "[CUDA graph %lld]", graph));
    tl_gpu_work work;
    uint32_t id;
    TL_TRY(add_slice(nsys, row, TL_KIND_GPU, name, true, &work));
    return work.slice == TL_NONE ? TL_OK : tl_build_gpu_work(nsys->builder, &work, TL_WORK_GRAPH, &id);
}

/* ---- Waits. syncType means something else in almost every version, so a wait is named after its call. ---- */

static const char *const wait_columns[] = {WORK_COLUMNS, "eventId"};
enum { WAIT_EVENT = OWN_COLUMNS };

static tl_status add_wait(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    tl_string name;
    TL_TRY(tl_build_string(nsys->builder, TL_LITERAL("[CUDA synchronization]"), &name));
    tl_gpu_work work;
    TL_TRY(add_slice(nsys, row, TL_KIND_SYNC, name, tl_row_u32(row, WAIT_EVENT) != TL_NONE, &work));
    if (work.slice == TL_NONE || work.correlation == TL_NULL_I64) {
        return TL_OK;
    }
    return tl_build_wait(nsys->builder, work.slice, work.correlation);
}

tl_status tl_nsys_name_waits(tl_cache *cache) {
    tl_string category = tl_pool_find(&cache->pools->strings, TL_LITERAL(WAITS_TABLE));
    const uint8_t *kinds = TL_LABELS(cache, SLICE, KIND);
    const uint32_t *targets = TL_U32S(cache, FLOW, SLICE_IN);
    uint32_t *names = TL_U32S(cache, SLICE, NAME);
    for (uint32_t flow = 0, count = category ? TL_ROWS(cache, FLOW) : 0; flow < count; flow++) {
        uint32_t wait = targets[flow];
        if (kinds[wait] == TL_KIND_SYNC && TL_U32S(cache, SLICE, CATEGORY)[wait] == category) {
            names[wait] = names[TL_U32S(cache, FLOW, SLICE_OUT)[flow]];
        }
    }
    return TL_OK;
}

tl_status tl_nsys_read_gpu_work(tl_nsys *nsys) {
    const tl_nsys_table tables[] = {
        {"CUPTI_ACTIVITY_KIND_KERNEL", TL_NSYS_COLUMNS(kernel_columns), add_kernel, KERNEL_ARGS,
         .visit_run = add_kernels},
        {"CUPTI_ACTIVITY_KIND_MEMCPY", TL_NSYS_COLUMNS(copy_columns), add_copy, COPY_ARGS},
        {"CUPTI_ACTIVITY_KIND_MEMSET", TL_NSYS_COLUMNS(memset_columns), add_memset, MEMSET_ARGS},
        {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", TL_NSYS_COLUMNS(graph_columns), add_graph, GRAPH_ID},
        {WAITS_TABLE, TL_NSYS_COLUMNS(wait_columns), add_wait, WAIT_EVENT},
    };
    for (size_t place = 0; place < TL_COUNT(tables); place++) {
        recent_work recent = {0};
        tl_nsys_table table = tables[place];
        table.state = &recent;
        TL_TRY(tl_nsys_read(nsys, table));
    }
    return TL_OK;
}
