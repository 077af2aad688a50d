/* From events to rows: the part of loading JSON that runs in file order. */
#ifndef TL_FORMATS_CHROME_IMPORTER_H
#define TL_FORMATS_CHROME_IMPORTER_H

#include "parser/formats/chrome/event.h"
#include "parser/trackers/draft/repeats.h"
#include "parser/trackers/draft/spans.h"

/* The categories, names and argument keys that mean something. */
/* clang-format off */
#define TL_JSON_WORDS(X) \
    /* Categories of the host's events; from CUDA_RUNTIME on, of API calls. */ \
    X(OPERATOR, "cpu_op") X(OPERATOR_2021, "Operator") X(HPU_OPERATOR, "hpu_op") X(ANNOTATION, "user_annotation") \
    X(PYTHON, "python_function") X(OVERHEAD, "overhead") X(CUDA_RUNTIME, "cuda_runtime") \
    X(CUDA_DRIVER, "cuda_driver") X(RUNTIME_2021, "Runtime") X(MTIA_RUNTIME, "mtia_runtime") \
    X(XPU_RUNTIME, "xpu_runtime") X(XPU_DRIVER, "xpu_driver") X(OTHER_RUNTIME, "privateuse1_runtime") \
    X(OTHER_DRIVER, "privateuse1_driver") \
    /* Categories of a GPU's events. */ \
    X(KERNEL, "kernel") X(KERNEL_2021, "Kernel") X(MEMCPY, "gpu_memcpy") X(MEMCPY_2021, "Memcpy") \
    X(MEMSET, "gpu_memset") X(MEMSET_2021, "Memset") X(MTIA_WORK, "mtia_ccp_events") \
    X(COLLECTIVE, "collective_comm") X(GPU_ANNOTATION, "gpu_user_annotation") X(CUDA_SYNC, "cuda_sync") \
    X(CUDA_EVENT, "cuda_event") X(XPU_SYNC, "xpu_sync") X(PROFILER_RANGE, "cuda_profiler_range") \
    /* Other categories, and names. */ \
    X(HARDWARE_COUNTERS, "hardware_counters") X(MTIA_COUNTERS, "mtia_counters") \
    X(XPU_COUNTERS, "xpu_scope_profiler") X(LAUNCH_FLOW, "ac2g") \
    X(LAUNCH_FLOW_2022, "async_cpu_to_gpu") X(ASYNC, "async") X(LAUNCH, "launch") X(BACKWARD_FLOW, "fwdbwd") \
    X(MEMORY, "[memory]") X(DMA, "dma_request") X(PROCESS_NAME, "process_name") X(PROCESS_LABELS, "process_labels") \
    X(PROCESS_SORT_INDEX, "process_sort_index") X(THREAD_NAME, "thread_name") \
    X(THREAD_SORT_INDEX, "thread_sort_index") \
    /* Keys of arguments. */ \
    X(NAME, "name") X(LABELS, "labels") X(SORT_INDEX, "sort_index") X(DEVICE, "device") X(RAW_PID, "pid_raw") \
    X(STREAM, "stream") X(CONTEXT, "context") X(GRID_X, "grid[0]") X(GRID_Y, "grid[1]") X(GRID_Z, "grid[2]") \
    X(BLOCK_X, "block[0]") X(BLOCK_Y, "block[1]") X(BLOCK_Z, "block[2]") X(REGISTERS, "registers per thread") \
    X(SHARED_MEMORY, "shared memory") X(BYTES, "bytes") X(SIZE, "size") X(DIRECTION, "direction") \
    X(DEVICE_TYPE, "Device Type") X(DEVICE_ID, "Device Id") X(CHANGE, "Bytes") X(ALLOCATED, "Total Allocated") \
    X(RESERVED, "Total Reserved") \
    /* ONNX Runtime's: a shape in the order of GRID_X to BLOCK_Z, and the operator. */ \
    X(ONNX_GRID_X, "grid_x") X(ONNX_GRID_Y, "grid_y") X(ONNX_GRID_Z, "grid_z") X(ONNX_BLOCK_X, "block_x") \
    X(ONNX_BLOCK_Y, "block_y") X(ONNX_BLOCK_Z, "block_z") X(ONNX_OPERATOR, "op_name")
/* clang-format on */

#define TL_WORD_ID(name, text) TL_WORD_##name,
typedef enum tl_json_word { TL_WORD_NONE, TL_JSON_WORDS(TL_WORD_ID) TL_WORD_COUNT } tl_json_word;
#undef TL_WORD_ID

/* An event's arguments whose keys are words: those from NAME on, and counted from it. */
typedef struct tl_known_args {
    uint64_t present; /* a bit per word */
    tl_arg args[TL_WORD_COUNT - TL_WORD_NAME];
} tl_known_args;
_Static_assert(TL_WORD_COUNT - TL_WORD_NAME <= 64, "`present` has a bit per word");

/* A pid of the file. It becomes a process or stands for a GPU, as its events' categories show. */
typedef struct tl_json_pid {
    tl_os_id id;
    uint32_t rank;  /* the first that one of its events gave */
    int64_t device; /* TL_NULL_I64 until it has a GPU's event */
    tl_string name;
    tl_string labels;
    int64_t sort_index;
    bool has_rank_label; /* then `rank` is a provisional one, and holds for all its events */
} tl_json_pid;

typedef struct tl_rank_label {
    uint64_t order;
    uint32_t rank;
} tl_rank_label;

/* A pid and tid of the file. */
typedef struct tl_json_thread {
    uint32_t pid; /* a place in `pids` */
    tl_os_id tid;
    uint32_t track; /* where its flow events point */
    tl_string name;
    int64_t sort_index;
} tl_json_thread;

/* All that decides an event's track. */
typedef struct tl_json_track_key {
    int64_t pid;
    int64_t tid;
    int64_t device;
    int64_t stream;
    uint32_t rank;
    uint16_t flags;
    uint16_t use; /* tl_track_use */
} tl_json_track_key;

typedef enum tl_track_use { TL_FOR_HOST = 1, TL_FOR_WORK, TL_FOR_WAITS, TL_FOR_RANGES } tl_track_use;

enum { TL_RECENT_TRACKS = 64 };

/* A flow event, until it is known which track its thread has. */
typedef struct tl_json_flow {
    int64_t ts;
    int64_t id;
    uint32_t scope;
    uint32_t thread;
    uint8_t binding;
    uint8_t role;
    bool is_launch;
} tl_json_flow;

/* All that decides a flow event's scope and thread. */
typedef struct tl_json_flow_key {
    int64_t pid;
    int64_t tid;
    tl_string category;
    tl_string name;
    tl_string id_scope;
    uint32_t flags; /* plus one, so that no key is all zero */
} tl_json_flow_key;

enum { TL_RECENT_FLOW_BITS = 6 };

/* An allocation or release in a trace that gives no totals. */
typedef struct tl_memory_change {
    int64_t ts;
    int64_t bytes;
    uint32_t track;
} tl_memory_change;

typedef struct tl_json_importer {
    tl_builder *builder;
    uint8_t *word_of; /* by string id */
    tl_string last_word;
    TL_VECTOR(tl_json_pid) pids;
    TL_VECTOR(tl_json_thread) threads;
    tl_map pid_map, thread_map, scopes, async_stacks, counter_tracks, label_places;
    TL_VECTOR(tl_rank_label) rank_labels;
    struct {
        tl_json_track_key key;
        uint32_t track;
    } recent_tracks[TL_RECENT_TRACKS];
    struct tl_recent_flow {
        tl_json_flow_key key;
        uint32_t scope;
        uint32_t thread;
    } recent_flows[1 << TL_RECENT_FLOW_BITS];
    tl_spans thread_spans;
    tl_spans async_spans;
    TL_VECTOR(tl_json_flow) flows;
    TL_VECTOR(tl_memory_change) memory_changes;
    atomic_bool has_correlated_calls; /* workers read it */
    bool is_pytorch;
    bool *is_made_up;        /* under a dialect: per process, whether it only groups tracks */
    uint32_t file_processes; /* how many there were before the dialect added any */
    uint64_t event_count;
    const char *path;
    struct tl_restore *restore; /* while reading one of our own exports */
    /* Of the batch and the event at hand. */
    const tl_json_batch *batch;
    uint64_t batch_offset;
    uint32_t args_base;     /* where the batch's `words` begin among all */
    const uint32_t *record; /* the event's arguments, or NULL */
    int64_t offset;
} tl_json_importer;

tl_status tl_json_importer_init(tl_json_importer *importer, tl_builder *builder);
void tl_json_importer_free(tl_json_importer *importer);

/* `offset` is that of the batch's text in the input. */
tl_status tl_json_import(tl_json_importer *importer, tl_json_batch *batch, uint64_t offset);
tl_status tl_json_import_end(tl_json_importer *importer);

/* ---- exported.c ---- */

/* Sets `restore` if the file's first event shows it to be one of our own exports. */
tl_status tl_json_notice_export(tl_json_importer *importer, const tl_json_event *first);
tl_status tl_json_restore(tl_json_importer *importer, const tl_json_batch *batch, uint64_t offset);

/* ---- words.c ---- */

tl_status tl_json_intern_words(tl_json_importer *importer);

TL_INLINE tl_json_word tl_word_of(const tl_json_importer *importer, tl_string id) {
    return id <= importer->last_word ? importer->word_of[id] : TL_WORD_NONE;
}

void tl_read_known_args(const tl_json_importer *importer, const uint32_t *record, tl_known_args *known);

TL_INLINE bool tl_known_has(const tl_known_args *known, tl_json_word key) {
    return known->present >> (key - TL_WORD_NAME) & 1;
}

/* An argument as a number, also if it was written as a string; TL_NULL_I64 if it is absent or none. */
int64_t tl_known_integer(const tl_json_importer *importer, const tl_known_args *known, tl_json_word key);
tl_string tl_known_text(const tl_known_args *known, tl_json_word key);

TL_INLINE bool tl_is_pytorch_category(tl_json_word category) {
    return category && category <= TL_WORD_PROFILER_RANGE;
}

TL_INLINE tl_slice_kind tl_json_host_kind(const tl_json_importer *importer, const tl_json_event *event,
                                          tl_json_word category) {
    switch (category) {
    case TL_WORD_OPERATOR:
    case TL_WORD_OPERATOR_2021:
    case TL_WORD_HPU_OPERATOR: {
        /* Until 2022, steps had no category of their own. */
        tl_text name = tl_cache_text(importer->builder->cache, event->name);
        return name.data[0] == 'P' && tl_text_starts_with(name, "ProfilerStep#") ? TL_KIND_ANNOTATION
                                                                                 : TL_KIND_OPERATOR;
    }
    case TL_WORD_ANNOTATION:
    case TL_WORD_COLLECTIVE:
        return TL_KIND_ANNOTATION;
    case TL_WORD_PYTHON:
        return TL_KIND_PYTHON;
    case TL_WORD_OVERHEAD:
        return TL_KIND_OVERHEAD;
    default:
        return category >= TL_WORD_CUDA_RUNTIME && category <= TL_WORD_OTHER_DRIVER ? TL_KIND_API : TL_KIND_OTHER;
    }
}

/* ---- repeats.c ---- */

/* Comes before tl_json_study_device_events, on any thread. */
tl_status tl_json_take_repeats(const tl_json_importer *importer, tl_json_batch *batch, tl_repeats *repeats);

/* ---- threads.c ---- */

tl_status tl_json_find_pid(tl_json_importer *importer, const tl_json_event *event, uint32_t *pid);
tl_status tl_json_find_thread(tl_json_importer *importer, const tl_json_event *event, uint32_t *thread);
tl_status tl_json_find_process(tl_json_importer *importer, const tl_json_event *event, uint32_t *ipid);
tl_status tl_json_find_gpu(tl_json_importer *importer, const tl_json_event *event, int64_t device, uint32_t *gpu_id);
tl_status tl_json_find_track_slowly(tl_json_importer *importer, const tl_json_event *event,
                                    const tl_json_track_key *key, uint32_t *track);

/* `device` and `stream` are 0 for the host. */
TL_INLINE tl_status tl_json_find_track(tl_json_importer *importer, const tl_json_event *event, tl_track_use use,
                                       int64_t device, int64_t stream, uint32_t *track) {
    uint16_t flags = event->flags & (TL_EVENT_PID_IS_TEXT | TL_EVENT_TID_IS_TEXT);
    size_t place = (((uint64_t)event->pid * 31 + (uint64_t)event->tid) * 8 + use) * 0x9e3779b97f4a7c15U >> 58;
    const tl_json_track_key *known = &importer->recent_tracks[place].key;
    if (TL_UNLIKELY(known->pid != event->pid || known->tid != event->tid || known->device != device ||
                    known->stream != stream || known->rank != event->rank || known->flags != flags ||
                    known->use != use)) {
        tl_json_track_key key = {event->pid, event->tid, device, stream, event->rank, flags, (uint16_t)use};
        TL_TRY(tl_json_find_track_slowly(importer, event, &key, &importer->recent_tracks[place].track));
        importer->recent_tracks[place].key = key;
    }
    *track = importer->recent_tracks[place].track;
    return TL_OK;
}

tl_status tl_json_import_metadata(tl_json_importer *importer, const tl_json_event *event);
tl_status tl_json_apply_metadata(tl_json_importer *importer);

/* ---- rank_labels.c ---- */

tl_text tl_json_without_label(tl_text pid);
tl_status tl_json_read_rank_label(tl_json_importer *importer, tl_json_pid *pid);

/* Gives processes and GPUs their final ranks. None may be added afterwards. */
tl_status tl_json_settle_rank_labels(tl_json_importer *importer);

/* ---- device.c ---- */

/* What the name and the arguments of an event of a GPU's category say. */
typedef struct tl_json_device_event {
    int64_t device;
    int64_t stream;
    uint32_t context;
    tl_string onnx_operator;
    tl_slice_kind kind;
    tl_work_kind work;
    bool is_on_host; /* Intel's collectives and waits have no device and no stream */
    union {
        tl_kernel_config config;
        tl_copy copy; /* or a fill */
    };
} tl_json_device_event;

/* Comes between reading a batch and importing it, on any thread. */
tl_status tl_json_study_device_events(const tl_json_importer *importer, tl_json_batch *batch);

TL_INLINE bool tl_is_device_category(tl_json_word category) {
    return category >= TL_WORD_KERNEL && category <= TL_WORD_PROFILER_RANGE;
}

tl_status tl_json_import_device_slice(tl_json_importer *importer, const tl_json_event *event, uint32_t *slice);

/* ROCm 6.2 has a kernel's shape and a copy's size on the launching call alone; and the call tells a grid's unit. */
tl_status tl_json_complete_from_calls(tl_json_importer *importer);

/* On ROCm, work gives the number of a GPU's agent, and memory events give PyTorch's own. Where there is one of each,
 * they are one GPU. No GPU may be added afterwards. */
void tl_json_join_gpu_numbers(tl_cache *cache);

/* ---- dialect.c ---- */

/* Once processes and threads have their names, and before the flows are placed. */
tl_status tl_json_apply_dialect(tl_json_importer *importer);

/* Last of all. It also warns of tracks that look like a device's, where there is no GPU work. */
tl_status tl_json_close_dialect(tl_json_importer *importer);

/* ---- counters.c ---- */

tl_status tl_json_import_counter(tl_json_importer *importer, const tl_json_event *event);
tl_status tl_json_import_memory(tl_json_importer *importer, const tl_json_event *event);
tl_status tl_json_import_range_counters(tl_json_importer *importer, const tl_json_event *event, uint32_t gpu_id,
                                        uint32_t slice);
tl_status tl_json_sum_memory_changes(tl_json_importer *importer);

/* ---- flows.c ---- */

/* A number for all that an event's id counts within. */
tl_status tl_json_id_scope(tl_json_importer *importer, const tl_json_event *event, tl_string name, bool is_local,
                           uint32_t *scope);

/* Correlation ids say the same as PyTorch's launch flows, also where those are missing or one call starts many. */
TL_INLINE bool tl_json_is_launch_flow(const tl_json_importer *importer, const tl_json_event *event,
                                      tl_json_word category) {
    return category == TL_WORD_LAUNCH_FLOW || category == TL_WORD_LAUNCH_FLOW_2022 ||
           (category == TL_WORD_ASYNC && tl_word_of(importer, event->name) == TL_WORD_LAUNCH);
}

tl_status tl_json_import_flow(tl_json_importer *importer, const tl_json_event *event);
tl_status tl_json_import_bound_flow(tl_json_importer *importer, const tl_json_event *event, uint32_t slice);
tl_status tl_json_place_flows(tl_json_importer *importer);

#endif
