/* PyTorch's events on a GPU: kernels, copies, fills, waits and annotations. */
#include "cache/work/described.h"
#include "parser/formats/chrome/importer.h"
#include "parser/trackers/activity/rocm.h"

static uint32_t known_count(const tl_json_importer *importer, const tl_known_args *known, tl_json_word key) {
    int64_t number = tl_known_integer(importer, known, key);
    return number >= 0 && number < TL_NONE ? (uint32_t)number : TL_NONE;
}

static int64_t known_size(const tl_json_importer *importer, const tl_known_args *known) {
    int64_t bytes = tl_known_integer(importer, known, TL_WORD_BYTES);
    bytes = bytes >= 0 ? bytes : tl_known_integer(importer, known, TL_WORD_SIZE);
    return bytes >= 0 ? bytes : TL_NULL_I64;
}

static tl_kernel_config config_of(const tl_json_importer *importer, tl_string name, const tl_known_args *known) {
    tl_kernel_config config = tl_kernel_config_of(name);
    tl_json_word grid = tl_known_has(known, TL_WORD_ONNX_GRID_X) ? TL_WORD_ONNX_GRID_X : TL_WORD_GRID_X;
    for (unsigned axis = 0; axis < 3; axis++) {
        config.grid[axis] = known_count(importer, known, grid + axis);
        config.block[axis] = known_count(importer, known, grid + 3 + axis);
    }
    config.registers = known_count(importer, known, TL_WORD_REGISTERS);
    config.shared_memory = known_count(importer, known, TL_WORD_SHARED_MEMORY);
    return config;
}

static unsigned label_of(unsigned column, tl_text text) {
    return tl_label_of(&tl_gpu_memcpy_table.columns[column], text);
}

/* The memory kinds in "Memcpy HtoD (Pinned -> Device)"; of "Memset (Device)", the second alone. */
static void read_memory_kinds(tl_text name, tl_copy *copy) {
    const char *open = tl_text_find(name, "(");
    if (!name.length || !open || name.data[name.length - 1] != ')') {
        return;
    }
    tl_text kinds = tl_text_between(open + 1, name.data + name.length - 1);
    const char *arrow = tl_text_find(kinds, " -> ");
    if (arrow) {
        copy->source = label_of(TL_GPU_MEMCPY_SRC_KIND, tl_text_between(kinds.data, arrow));
        kinds = tl_text_after(kinds, (size_t)(arrow - kinds.data) + strlen(" -> "));
    }
    copy->destination = label_of(TL_GPU_MEMCPY_DST_KIND, kinds);
}

static tl_copy_direction direction_of(tl_text name, tl_text argument) {
    static const struct {
        const char *word;
        tl_copy_direction direction;
    } spellings[] = {
        {"H2D", TL_COPY_HTOD}, {"M2D", TL_COPY_HTOD}, {"D2H", TL_COPY_DTOH},
        {"D2M", TL_COPY_DTOH}, {"D2D", TL_COPY_DTOD},
    };
    size_t prefix = strlen("Memcpy ");
    unsigned label =
        name.length >= prefix + 4 ? label_of(TL_GPU_MEMCPY_DIRECTION, (tl_text){name.data + prefix, 4}) : 0;
    for (size_t i = 0; !label && i < TL_COUNT(spellings); i++) {
        if (tl_text_find(argument, spellings[i].word) || tl_text_find(name, spellings[i].word)) {
            return spellings[i].direction;
        }
    }
    return label ? label : tl_rocm_direction(argument.length ? argument : name);
}

/* ONNX Runtime calls all of a GPU's work a kernel. */
static tl_json_word category_by_name(tl_text name) {
    name = tl_text_starts_with(name, "hip") ? tl_text_after(name, strlen("hip")) : name;
    return tl_text_starts_with(name, "Memcpy")   ? TL_WORD_MEMCPY
           : tl_text_starts_with(name, "Memset") ? TL_WORD_MEMSET
                                                 : TL_WORD_KERNEL;
}

static void study_work(const tl_json_importer *importer, const tl_json_event *event, tl_json_word category,
                       const tl_known_args *known, tl_json_device_event *found) {
    const tl_cache *cache = importer->builder->cache;
    found->context = known_count(importer, known, TL_WORD_CONTEXT);
    if (TL_UNLIKELY(category == TL_WORD_KERNEL_2021)) {
        found->onnx_operator = tl_known_text(known, TL_WORD_ONNX_OPERATOR);
        category = category_by_name(tl_cache_text(cache, event->name));
    }
    bool is_fill = category == TL_WORD_MEMSET || category == TL_WORD_MEMSET_2021;
    bool is_copy = category == TL_WORD_MEMCPY || category == TL_WORD_MEMCPY_2021 ||
                   (category == TL_WORD_MTIA_WORK && tl_word_of(importer, event->name) == TL_WORD_DMA);
    found->work = is_fill ? TL_WORK_MEMSET : is_copy ? TL_WORK_MEMCPY : TL_WORK_KERNEL;
    if (found->work == TL_WORK_KERNEL) {
        found->config = config_of(importer, event->name, known);
        return;
    }
    tl_text name = tl_cache_text(cache, event->name);
    found->copy = (tl_copy){.bytes = known_size(importer, known)};
    read_memory_kinds(name, &found->copy);
    if (is_copy) {
        found->copy.direction = direction_of(name, tl_cache_text(cache, tl_known_text(known, TL_WORD_DIRECTION)));
    }
}

static tl_slice_kind kind_of(const tl_cache *cache, const tl_json_event *event, tl_json_word category) {
    switch (category) {
    case TL_WORD_KERNEL: /* Intel's profiler puts a second event around a kernel, to hold its counters */
        return event->correlation == TL_NULL_I64 && tl_text_starts_with(tl_cache_text(cache, event->name), "metrics: ")
                   ? TL_KIND_OTHER
                   : TL_KIND_GPU;
    case TL_WORD_GPU_ANNOTATION:
    case TL_WORD_COLLECTIVE: /* a library's own range around its kernels */
        return TL_KIND_GPU_ANNOTATION;
    case TL_WORD_CUDA_SYNC:
    case TL_WORD_CUDA_EVENT:
    case TL_WORD_XPU_SYNC:
        return TL_KIND_SYNC;
    case TL_WORD_PROFILER_RANGE:
        return TL_KIND_OTHER;
    default:
        return TL_KIND_GPU;
    }
}

static void study_event(const tl_json_importer *importer, const tl_json_event *event, tl_json_word category,
                        const uint32_t *record, tl_json_device_event *found) {
    tl_known_args known;
    tl_read_known_args(importer, record, &known);
    int64_t device = tl_known_integer(importer, &known, TL_WORD_DEVICE);
    found->device = device != TL_NULL_I64 ? device : tl_known_integer(importer, &known, TL_WORD_RAW_PID);
    found->stream = tl_known_integer(importer, &known, TL_WORD_STREAM);
    found->onnx_operator = TL_NO_STRING;
    found->kind = kind_of(importer->builder->cache, event, category);
    found->is_on_host = (category == TL_WORD_COLLECTIVE || category == TL_WORD_XPU_SYNC) &&
                        !tl_known_has(&known, TL_WORD_DEVICE) && !tl_known_has(&known, TL_WORD_STREAM);
    if (found->kind == TL_KIND_GPU) {
        study_work(importer, event, category, &known, found);
    }
}

tl_status tl_json_study_device_events(const tl_json_importer *importer, tl_json_batch *batch) {
    batch->device_events.count = 0;
    for (size_t i = 0; i < batch->events.count; i++) {
        tl_json_event *event = &batch->events.items[i];
        tl_json_word category = tl_word_of(importer, event->category);
        if (tl_is_device_category(category) && tl_phase_keeps_args(event->phase)) {
            TL_TRY(TL_RESERVE(importer->builder->memory, &batch->device_events, 1));
            event->device_event = (uint32_t)batch->device_events.count++;
            study_event(importer, event, category, event->args.count ? batch->words.items + event->args.place : NULL,
                        &batch->device_events.items[event->device_event]);
        }
    }
    return TL_OK;
}

/* ---- In turn ---- */

static tl_status add_work(tl_builder *builder, const tl_json_device_event *found, int64_t correlation, uint32_t slice) {
    tl_gpu_work work = {slice, found->context, TL_NONE, TL_NONE, correlation};
    return found->work == TL_WORK_KERNEL ? tl_build_kernel(builder, &work, &found->config)
           : found->work == TL_WORK_MEMCPY
               ? tl_build_memcpy(builder, &work, &found->copy)
               : tl_build_memset(builder, &work, found->copy.bytes, TL_NULL_I64, found->copy.destination);
}

/* ONNX Runtime records no launches, and names a kernel's operator on the kernel. */
static tl_status add_operator_name(const tl_json_importer *importer, tl_string name, tl_args *args) {
    tl_builder *builder = importer->builder;
    tl_string key;
    TL_TRY(tl_build_string(builder, tl_text_of(tl_described_names[TL_DESCRIBED_NAME]), &key));
    TL_TRY(tl_arg_add_record(&builder->args, importer->record));
    TL_TRY(tl_arg_add_text(&builder->args, key, name));
    return tl_build_args(builder, args);
}

tl_status tl_json_import_device_slice(tl_json_importer *importer, const tl_json_event *event, uint32_t *slice) {
    tl_builder *builder = importer->builder;
    const tl_json_device_event *found = &importer->batch->device_events.items[event->device_event];
    tl_slice row = {event->ts, event->dur, event->name, event->category, TL_NONE, found->kind, event->args};
    tl_track_use use = row.kind == TL_KIND_SYNC    ? TL_FOR_WAITS
                       : row.kind == TL_KIND_OTHER ? TL_FOR_RANGES
                                                   : TL_FOR_WORK;
    builder->is_repeatable &= use == TL_FOR_WORK && !found->onnx_operator;
    TL_TRY(tl_json_find_track(importer, event, use, found->device, found->stream, &row.track));
    if (TL_UNLIKELY(found->onnx_operator) && tl_cache_text(builder->cache, found->onnx_operator).length) {
        TL_TRY(add_operator_name(importer, found->onnx_operator, &row.args));
    }
    TL_TRY(tl_build_slice(builder, &row, slice));
    if (row.kind == TL_KIND_GPU) {
        return add_work(builder, found, event->correlation, *slice);
    }
    if (use == TL_FOR_RANGES) {
        return tl_json_import_range_counters(importer, event, TL_U32S(builder->cache, TRACK, GPU_ID)[row.track],
                                             *slice);
    }
    return use == TL_FOR_WAITS && event->correlation != TL_NULL_I64 ? tl_build_wait(builder, *slice, event->correlation)
                                                                    : TL_OK;
}

/* ---- What only the launching call says ---- */

typedef struct call_facts {
    tl_kernel_config config; /* without a name */
    int64_t bytes;
    bool counts_work_items;
} call_facts;

typedef struct call_finder {
    tl_json_importer *importer;
    tl_map calls; /* by correlation id and rank; filled on first use */
    bool is_filled;
    tl_map places; /* in `facts`, by call. A graph's launch stands for any amount of work, and is read only once. */
    TL_VECTOR(call_facts) facts;
} call_finder;

static bool is_hip_call(const tl_cache *cache, uint32_t call) {
    tl_string name = TL_U32S(cache, SLICE, NAME)[TL_U32S(cache, API_CALL, SLICE_ID)[call]];
    return tl_text_starts_with(tl_cache_text(cache, name), "hip");
}

static bool is_rocm(const tl_cache *cache) {
    /* The first calls may be the compiler's own, such as __hipPushCallConfiguration. */
    enum { LOOKED_AT = 64 };
    bool has_hip_call = false;
    for (uint32_t call = 0; call < TL_MIN(TL_ROWS(cache, API_CALL), (uint32_t)LOOKED_AT); call++) {
        has_hip_call |= is_hip_call(cache, call);
    }
    return has_hip_call;
}

static uint32_t rank_of_call(const tl_cache *cache, uint32_t slice) {
    uint32_t itid = TL_U32S(cache, TRACK, ITID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]];
    return TL_U32S(cache, PROCESS, RANK)[TL_U32S(cache, THREAD, IPID)[itid]];
}

static tl_status read_call_of(call_finder *self, uint32_t work, call_facts *facts) {
    const tl_cache *cache = self->importer->builder->cache;
    for (uint32_t call = 0; !self->is_filled && call < TL_ROWS(cache, API_CALL); call++) {
        uint32_t slice = TL_U32S(cache, API_CALL, SLICE_ID)[call];
        int64_t correlation = TL_I64S(cache, API_CALL, CORRELATION_ID)[call];
        if (correlation != TL_NULL_I64 && is_hip_call(cache, call)) {
            TL_TRY(tl_map_put(cache->memory, &self->calls, (uint64_t)correlation, rank_of_call(cache, slice), slice));
        }
    }
    self->is_filled = true;
    uint32_t gpu =
        TL_U32S(cache, TRACK, GPU_ID)[TL_U32S(cache, SLICE, TRACK_ID)[TL_U32S(cache, GPU_SLICE, SLICE_ID)[work]]];
    uint32_t call = tl_map_get(&self->calls, (uint64_t)TL_I64S(cache, GPU_SLICE, CORRELATION_ID)[work],
                               TL_U32S(cache, GPU, RANK)[gpu]);
    uint32_t *place;
    TL_TRY(tl_map_entry(cache->memory, &self->places, call, 0, &place));
    if (*place == TL_NONE) {
        tl_known_args known;
        tl_read_known_args(self->importer, call == TL_NONE ? NULL : tl_slice_record(cache, call), &known);
        call_facts found = {config_of(self->importer, TL_NO_STRING, &known), known_size(self->importer, &known)};
        found.counts_work_items =
            call != TL_NONE && tl_rocm_takes_work_items(tl_cache_text(cache, TL_U32S(cache, SLICE, NAME)[call]));
        TL_TRY(TL_PUSH(cache->memory, &self->facts, found));
        *place = (uint32_t)self->facts.count - 1;
    }
    *facts = self->facts.items[*place];
    return TL_OK;
}

static tl_status complete_sizes(call_finder *self, tl_table *table, unsigned column) {
    for (uint32_t row = 0; row < table->rows; row++) {
        if (tl_i64s(table, column)[row] == TL_NULL_I64) {
            call_facts call;
            TL_TRY(read_call_of(self, tl_u32s(table, TL_GPU_WORK_ID)[row], &call));
            tl_i64s(table, column)[row] = call.bytes;
        }
    }
    return TL_OK;
}

static tl_status complete_kernel(call_finder *self, uint32_t kernel) {
    tl_builder *builder = self->importer->builder;
    tl_cache *cache = builder->cache;
    uint32_t work = tl_u32s(&cache->tables[TL_TABLE_GPU_KERNEL], TL_GPU_WORK_ID)[kernel];
    uint32_t *config = &TL_U32S(cache, GPU_KERNEL, CONFIG)[kernel];
    call_facts call;
    TL_TRY(read_call_of(self, work, &call));
    if (TL_U32S(cache, KERNEL_CONFIG, GRID_X)[*config] != TL_NONE) {
        if (!call.counts_work_items) {
            return TL_OK;
        }
        tl_known_args known;
        tl_read_known_args(self->importer, tl_slice_record(cache, TL_U32S(cache, GPU_SLICE, SLICE_ID)[work]), &known);
        call.config = config_of(self->importer, TL_NO_STRING, &known);
    }
    if (call.config.grid[0] == TL_NONE) {
        return TL_OK;
    }
    for (unsigned axis = 0; call.counts_work_items && axis < 3; axis++) {
        bool is_known = call.config.grid[axis] != TL_NONE && call.config.block[axis] != TL_NONE;
        call.config.grid[axis] = is_known ? tl_rocm_blocks(call.config.grid[axis], call.config.block[axis]) : TL_NONE;
    }
    call.config.name = TL_U32S(cache, KERNEL_CONFIG, NAME)[*config];
    return tl_build_kernel_config(builder, &call.config, config);
}

static tl_status complete_work(call_finder *self) {
    tl_cache *cache = self->importer->builder->cache;
    bool asks_all = is_rocm(cache);
    bool asks_any = asks_all;
    for (uint32_t config = 0; config < TL_ROWS(cache, KERNEL_CONFIG); config++) {
        asks_any |= TL_U32S(cache, KERNEL_CONFIG, GRID_X)[config] == TL_NONE;
    }
    for (uint32_t row = 0; asks_any && row < TL_ROWS(cache, GPU_KERNEL); row++) {
        bool lacks_grid = TL_U32S(cache, KERNEL_CONFIG, GRID_X)[TL_U32S(cache, GPU_KERNEL, CONFIG)[row]] == TL_NONE;
        TL_TRY(asks_all || lacks_grid ? complete_kernel(self, row) : TL_OK);
    }
    TL_TRY(complete_sizes(self, &cache->tables[TL_TABLE_GPU_MEMCPY], TL_GPU_MEMCPY_BYTES));
    return complete_sizes(self, &cache->tables[TL_TABLE_GPU_MEMSET], TL_GPU_MEMSET_BYTES);
}

tl_status tl_json_complete_from_calls(tl_json_importer *importer) {
    call_finder finder = {importer};
    tl_status status = importer->has_correlated_calls ? complete_work(&finder) : TL_OK;
    tl_map_free(&finder.calls);
    tl_map_free(&finder.places);
    TL_VECTOR_FREE(&finder.facts);
    return status;
}

/* ---- One GPU under two numbers ---- */

void tl_json_join_gpu_numbers(tl_cache *cache) {
    uint32_t *gpu = TL_U32S(cache, TRACK, GPU_ID);
    if (TL_ROWS(cache, GPU) != 2 || TL_U32S(cache, GPU, RANK)[0] != TL_U32S(cache, GPU, RANK)[1] || !is_rocm(cache)) {
        return;
    }
    bool has_slices[2] = {false, false};
    for (uint32_t track = 0; track < TL_ROWS(cache, TRACK); track++) {
        if (gpu[track] != TL_NONE && TL_LABELS(cache, TRACK, KIND)[track] != TL_COUNTER_TRACK) {
            has_slices[gpu[track]] = true;
        }
    }
    if (has_slices[0] == has_slices[1]) {
        return;
    }
    /* The first row stays, with the number that the work has. */
    TL_I64S(cache, GPU, DEVICE)[0] = TL_I64S(cache, GPU, DEVICE)[has_slices[1]];
    tl_table_truncate(&cache->tables[TL_TABLE_GPU], 1);
    for (uint32_t track = 0; track < TL_ROWS(cache, TRACK); track++) {
        gpu[track] = gpu[track] == TL_NONE ? TL_NONE : 0;
    }
}
