/*
 * A snapshot of PyTorch's caching allocator, from torch.cuda.memory._dump_snapshot.
 *
 * `device_traces` has each GPU's history, which may have lost its beginning. `segments` has the state at the end: the
 * memory reserved from the driver, cut into blocks. A block that is freed or alive without an allocation in the history
 * is older than it. The levels at the start are known only once all that has been read, so the counters are written
 * from 0 and raised afterwards. Times are microseconds; entries that share one are set a nanosecond apart, to keep
 * their order, and where there are no times that order is all.
 */
#include "cache/stack_text.h"
#include "parser/formats/format.h"
#include "parser/readers/pickle/pickle.h"
#include "parser/trackers/memory/allocations.h"
#include "parser/trackers/stacks/stacks.h"

enum { ALLOCATED, RESERVED, LEVELS };

typedef struct device {
    uint32_t gpu_id;
    uint32_t tracks[LEVELS];
    double levels[LEVELS]; /* how far they have moved in the history */
    double starts[LEVELS];
    int64_t now;
} device;

typedef struct snapshot {
    tl_builder *builder;
    tl_cache *cache;
    tl_pickle pickle;
    tl_callsites stacks;
    TL_VECTOR(device) devices;
    tl_map device_places;
    tl_map live;    /* rows of allocation, by GPU and address */
    int64_t start;  /* of the earliest history */
    bool knows_end; /* the segments follow on from the history */
    uint64_t skipped;
} snapshot;

static tl_match detect(tl_text head) {
    bool is_pickle = head.length > 2 && head.data[0] == '\x80' && head.data[1] >= 2 && head.data[1] <= 5;
    tl_text start = {head.data, TL_MIN(head.length, 256)};
    return is_pickle && (tl_text_find(start, "segments") || tl_text_find(start, "device_traces")) ? TL_MATCH_MAGIC
                                                                                                  : TL_MATCH_NO;
}

/* ---- Fields ---- */

static int64_t integer_of(const snapshot *self, uint32_t dict, const char *key) {
    return tl_pickle_integer(&self->pickle, tl_pickle_get(&self->pickle, dict, key), TL_NULL_I64);
}

static tl_text text_of(const snapshot *self, uint32_t dict, const char *key) {
    return tl_pickle_text(&self->pickle, tl_pickle_get(&self->pickle, dict, key));
}

static uint32_t items_of(snapshot *self, uint32_t dict, const char *key) {
    return tl_pickle_take_items(&self->pickle, tl_pickle_get(&self->pickle, dict, key));
}

/* TL_NULL_I64 for what is no size. */
static int64_t size_of(const snapshot *self, uint32_t dict, const char *key) {
    int64_t size = integer_of(self, dict, key);
    return size >= 0 && size < TL_MAX_ALLOCATION ? size : TL_NULL_I64;
}

static int64_t time_of(const snapshot *self, uint32_t dict) {
    int64_t microseconds = integer_of(self, dict, "time_us");
    return microseconds > 0 && microseconds < INT64_MAX / 2000 ? microseconds * 1000 : TL_NULL_I64;
}

/* Texts, frames and lists of frames are shared, so each notes what it became. */
static tl_status string_of(snapshot *self, uint32_t dict, const char *key, tl_string *id) {
    uint32_t value = tl_pickle_get(&self->pickle, dict, key);
    tl_text text = tl_pickle_text(&self->pickle, value);
    *id = TL_NO_STRING;
    if (text.length) {
        uint32_t *note = &self->pickle.values.items[value].note;
        TL_TRY(*note == TL_NONE ? tl_build_string(self->builder, text, note) : TL_OK);
        *id = *note;
    }
    return TL_OK;
}

static tl_status add_frame(snapshot *self, uint32_t dict) {
    tl_pickle_value *value = &self->pickle.values.items[dict];
    if (value->type == TL_PICKLE_DICT && value->note == TL_NONE) {
        int64_t line = integer_of(self, dict, "line");
        tl_stack_frame frame = {.line = line > 0 && line < TL_NONE ? (uint32_t)line : TL_NONE};
        TL_TRY(string_of(self, dict, "name", &frame.name));
        TL_TRY(string_of(self, dict, "filename", &frame.file));
        TL_TRY(tl_callsites_add_frame(&self->stacks, frame, &value->note));
    }
    return value->type == TL_PICKLE_DICT ? TL_PUSH(self->cache->memory, &self->stacks.pending, value->note) : TL_OK;
}

static tl_status callsite_of(snapshot *self, uint32_t dict, uint32_t *callsite) {
    uint32_t list = tl_pickle_get(&self->pickle, dict, "frames");
    *callsite = TL_NONE;
    if (list == TL_NONE || self->pickle.values.items[list].type != TL_PICKLE_LIST) {
        return TL_OK;
    }
    for (uint32_t cell = tl_pickle_take_items(&self->pickle, list), frame;
         tl_pickle_next(&self->pickle, &cell, &frame);) {
        TL_TRY(add_frame(self, frame));
    }
    uint32_t *note = &self->pickle.values.items[list].note;
    TL_TRY(self->stacks.pending.count ? tl_callsites_finish(&self->stacks, note) : TL_OK);
    *callsite = *note;
    return TL_OK;
}

/* ---- GPUs and their blocks ---- */

/* Valid until another is added. */
static tl_status find_device(snapshot *self, int64_t number, device **found) {
    static const char *const names[LEVELS] = {"memory allocated", "memory reserved"};
    uint32_t *place;
    TL_TRY(tl_map_entry(self->cache->memory, &self->device_places, (uint64_t)number, 0, &place));
    if (*place == TL_NONE) {
        device added = {.now = 0};
        tl_track_spec spec = tl_track_of_kind(TL_COUNTER_TRACK);
        TL_TRY(tl_build_gpu(self->builder, number, TL_NONE, &added.gpu_id));
        TL_TRY(tl_build_string(self->builder, TL_LITERAL("bytes"), &spec.unit));
        spec.gpu_id = added.gpu_id;
        for (size_t level = 0; level < LEVELS; level++) {
            TL_TRY(tl_build_string(self->builder, tl_text_of(names[level]), &spec.name));
            TL_TRY(tl_build_track(self->builder, &spec, &added.tracks[level]));
        }
        *place = (uint32_t)self->devices.count;
        TL_TRY(TL_PUSH(self->cache->memory, &self->devices, added));
    }
    *found = &self->devices.items[*place];
    return TL_OK;
}

/* `dict` has its frames, unless it is TL_NONE. The time of an earlier block is set at the end. */
static tl_status add_block(snapshot *self, device *gpu, tl_allocation block, int64_t stream, uint32_t dict,
                           uint32_t *row) {
    uint32_t callsite;
    TL_TRY(callsite_of(self, dict, &callsite));
    block.track = gpu->tracks[ALLOCATED];
    TL_TRY(tl_add_allocation(self->cache, block, row));
    TL_I64S(self->cache, ALLOCATION, STREAM)[*row] = stream;
    TL_U32S(self->cache, ALLOCATION, CALLSITE_ID)[*row] = callsite;
    gpu->starts[ALLOCATED] += block.is_earlier ? (double)block.bytes : 0;
    return TL_OK;
}

static tl_status move_level(snapshot *self, device *gpu, size_t level, int64_t change) {
    gpu->levels[level] += (double)change;
    return level == RESERVED && !self->knows_end
               ? TL_OK
               : tl_build_counter(self->builder, gpu->tracks[level], gpu->now, gpu->levels[level], TL_NONE);
}

/* ---- The history ---- */

static tl_status allocate_or_free(snapshot *self, device *gpu, uint32_t entry, int64_t size, bool allocates) {
    int64_t address = integer_of(self, entry, "addr");
    int64_t stream = integer_of(self, entry, "stream");
    uint32_t *row;
    TL_TRY(tl_map_entry(self->cache->memory, &self->live, gpu->gpu_id, (uint64_t)address, &row));
    if (*row == TL_NONE && !allocates) {
        TL_TRY(add_block(self, gpu, (tl_allocation){0, size, address, .is_earlier = true}, stream, TL_NONE, row));
    }
    int64_t change = allocates ? size : 0;
    if (*row != TL_NONE) {
        change -= TL_I64S(self->cache, ALLOCATION, BYTES)[*row];
        tl_end_allocation(self->cache, *row, gpu->now);
        *row = TL_NONE;
    }
    TL_TRY(allocates ? add_block(self, gpu, (tl_allocation){gpu->now, size, address}, stream, entry, row) : TL_OK);
    return move_level(self, gpu, ALLOCATED, change);
}

/* Named as the PyTorch profiler names it. A callsite's number would not outlast merging, so the stack is text. */
static tl_status add_out_of_memory(snapshot *self, const device *gpu, uint32_t entry, int64_t size) {
    tl_builder *builder = self->builder;
    const struct {
        const char *key;
        int64_t value;
    } numbers[] = {{"Bytes", size},
                   {"Device Free", size_of(self, entry, "device_free")},
                   {"Device Id", TL_I64S(self->cache, GPU, DEVICE)[gpu->gpu_id]}};
    tl_string key;
    for (size_t at = 0; at < TL_COUNT(numbers); at++) {
        TL_TRY(tl_build_string(builder, tl_text_of(numbers[at].key), &key));
        TL_TRY(numbers[at].value == TL_NULL_I64 ? TL_OK : tl_arg_add_integer(&builder->args, key, numbers[at].value));
    }
    uint32_t callsite;
    TL_TRY(callsite_of(self, entry, &callsite));
    uint32_t frame = tl_own_frame(self->cache, callsite);
    if (frame != TL_NONE) {
        tl_buffer text = {0};
        tl_string site;
        tl_status status = tl_frame_text(self->cache, frame, &text);
        status = status == TL_OK ? tl_build_string(builder, (tl_text){text.items, text.count}, &site) : status;
        TL_VECTOR_FREE(&text);
        TL_TRY(status);
        TL_TRY(tl_build_string(builder, TL_LITERAL("site"), &key));
        TL_TRY(tl_arg_add_text(&builder->args, key, site));
    }
    tl_slice slice = {gpu->now, 0, .kind = TL_KIND_OTHER};
    tl_track_spec spec = tl_track_of_kind(TL_ASYNC_TRACK);
    spec.gpu_id = gpu->gpu_id;
    TL_TRY(tl_build_string(builder, TL_LITERAL("out of memory"), &spec.name));
    TL_TRY(tl_build_track(builder, &spec, &slice.track));
    TL_TRY(tl_build_string(builder, TL_LITERAL("[OutOfMemory]"), &slice.name));
    TL_TRY(tl_build_args(builder, &slice.args));
    return tl_build_slice(builder, &slice, &callsite);
}

/* A block ends when the program lets go of it, though its stream may hold it until free_completed. */
static tl_status read_entry(snapshot *self, int64_t number, uint32_t entry) {
    tl_text action = text_of(self, entry, "action");
    int64_t size = integer_of(self, entry, "size");
    if (tl_text_is(action, "free_completed") || tl_text_is(action, "snapshot")) {
        return TL_OK;
    }
    bool is_oom = tl_text_is(action, "oom");
    bool is_block = tl_text_is(action, "alloc") || tl_text_is(action, "free_requested");
    bool reserves = tl_text_is(action, "segment_alloc") || tl_text_is(action, "segment_map");
    bool returns = tl_text_is(action, "segment_free") || tl_text_is(action, "segment_unmap");
    if (!is_oom && (size_of(self, entry, "size") == TL_NULL_I64 || !(is_block || reserves || returns))) {
        self->skipped++;
        return TL_OK;
    }
    device *gpu;
    TL_TRY(find_device(self, number, &gpu));
    gpu->now = TL_MAX(time_of(self, entry), gpu->now + 1);
    self->start = TL_MIN(self->start, gpu->now - 1);
    return is_oom     ? add_out_of_memory(self, gpu, entry, size)
           : is_block ? allocate_or_free(self, gpu, entry, size, tl_text_is(action, "alloc"))
                      : move_level(self, gpu, RESERVED, reserves ? size : -size);
}

/* ---- The state at the end ---- */

static tl_status read_live_block(snapshot *self, device *gpu, uint32_t segment, uint32_t block, int64_t address,
                                 uint32_t *row) {
    *row = tl_map_get(&self->live, gpu->gpu_id, (uint64_t)address);
    int64_t requested = size_of(self, block, "requested_size");
    tl_allocation earlier = {0, requested > 0 ? requested : size_of(self, block, "size"), address, .is_earlier = true};
    return *row != TL_NONE ? TL_OK : add_block(self, gpu, earlier, integer_of(self, segment, "stream"), block, row);
}

/* The free blocks of a segment are stranded by its live ones, unless it is expandable, and so can give back pages. */
static tl_status read_segment(snapshot *self, uint32_t segment) {
    if (size_of(self, segment, "total_size") == TL_NULL_I64) {
        return TL_OK;
    }
    device *gpu;
    TL_TRY(find_device(self, TL_MAX(integer_of(self, segment, "device"), 0), &gpu));
    gpu->starts[RESERVED] += (double)size_of(self, segment, "total_size");
    uint32_t first = items_of(self, segment, "blocks");
    __uint128_t free_bytes = 0;
    __uint128_t live_bytes = 0;
    for (uint32_t cell = first, block; tl_pickle_next(&self->pickle, &cell, &block);) {
        tl_text state = text_of(self, block, "state");
        uint64_t size = (uint64_t)TL_MAX(size_of(self, block, "size"), 0);
        free_bytes += tl_text_is(state, "inactive") && integer_of(self, segment, "is_expandable") != 1 ? size : 0;
        live_bytes += tl_text_is(state, "active_allocated") ? size : 0;
    }
    uint64_t address = (uint64_t)integer_of(self, segment, "address");
    for (uint32_t cell = first, block, row; tl_pickle_next(&self->pickle, &cell, &block);) {
        uint64_t size = (uint64_t)TL_MAX(size_of(self, block, "size"), 0);
        if (size && tl_text_is(text_of(self, block, "state"), "active_allocated")) {
            TL_TRY(read_live_block(self, gpu, segment, block, (int64_t)address, &row));
            __uint128_t share = free_bytes * size / live_bytes;
            TL_I64S(self->cache, ALLOCATION, STRANDED_BYTES)[row] = (int64_t)TL_MIN(share, TL_MAX_ALLOCATION);
            free_bytes -= share;
            live_bytes -= size;
        }
        address += size;
    }
    return TL_OK;
}

/* Moves the earlier blocks to the start, and raises the counters by what was there. */
static tl_status settle_start(snapshot *self) {
    tl_cache *cache = self->cache;
    int64_t start = self->start == INT64_MAX ? 0 : self->start;
    for (uint32_t row = 0; row < TL_ROWS(cache, ALLOCATION); row++) {
        int64_t *dur = &TL_I64S(cache, ALLOCATION, DUR)[row];
        if (TL_U32S(cache, ALLOCATION, IS_EARLIER)[row]) {
            TL_I64S(cache, ALLOCATION, TS)[row] = start;
            *dur -= *dur == TL_NULL_I64 ? 0 : start;
        }
    }
    for (size_t place = 0; place < self->devices.count; place++) {
        device *gpu = &self->devices.items[place];
        gpu->starts[RESERVED] -= gpu->levels[RESERVED];
        for (size_t level = 0; level < (self->knows_end ? LEVELS : RESERVED); level++) {
            TL_TRY(tl_build_counter(self->builder, gpu->tracks[level], start, 0, TL_NONE));
        }
    }
    for (uint32_t row = 0; row < TL_ROWS(cache, COUNTER); row++) {
        uint32_t track = TL_U32S(cache, COUNTER, TRACK_ID)[row];
        int64_t number = TL_I64S(cache, GPU, DEVICE)[TL_U32S(cache, TRACK, GPU_ID)[track]];
        const device *gpu = &self->devices.items[tl_map_get(&self->device_places, (uint64_t)number, 0)];
        TL_F64S(cache, COUNTER, VALUE)[row] += gpu->starts[track == gpu->tracks[RESERVED] ? RESERVED : ALLOCATED];
    }
    return TL_OK;
}

/* ---- The ranges of record_function. They name no thread, so an end closes the latest start of its name. ---- */

static tl_status read_annotation(snapshot *self, uint32_t entry, tl_map *open, tl_u32_vector *outer) {
    tl_builder *builder = self->builder;
    tl_slice slice = {time_of(self, entry), TL_NULL_I64, .kind = TL_KIND_ANNOTATION};
    uint32_t *latest;
    TL_TRY(string_of(self, entry, "name", &slice.name));
    TL_TRY(tl_map_entry(builder->memory, open, slice.name, 0, &latest));
    if (slice.ts != TL_NULL_I64 && tl_text_is(text_of(self, entry, "stage"), "START")) {
        tl_track_spec spec = tl_track_of_kind(TL_ASYNC_TRACK);
        TL_TRY(tl_build_string(builder, TL_LITERAL("annotations"), &spec.name));
        TL_TRY(tl_build_track(builder, &spec, &slice.track));
        while (outer->count <= TL_ROWS(self->cache, SLICE)) {
            TL_TRY(TL_PUSH(builder->memory, outer, *latest));
        }
        uint32_t row;
        TL_TRY(tl_build_slice(builder, &slice, latest));
        return tl_build_annotation(builder, *latest, TL_NO_STRING, TL_STYLE_PUSH_POP, &row);
    }
    if (slice.ts != TL_NULL_I64 && *latest < outer->count) {
        TL_TRY(tl_build_slice_end(builder, *latest, slice.ts, (tl_args){0}));
        *latest = outer->items[*latest];
    }
    return TL_OK;
}

static tl_status read_annotations(snapshot *self) {
    tl_map open = {0};
    tl_u32_vector outer = {0}; /* by slice: the one of its name that was open before it */
    tl_status status = TL_OK;
    for (uint32_t cell = items_of(self, self->pickle.root, "external_annotations"), entry;
         status == TL_OK && tl_pickle_next(&self->pickle, &cell, &entry);) {
        status = read_annotation(self, entry, &open, &outer);
    }
    tl_map_free(&open);
    TL_VECTOR_FREE(&outer);
    return status;
}

/* The last pass: gives each allocation the innermost annotation around it. */
static tl_status find_annotations(tl_cache *cache, tl_threads threads) {
    (void)threads;
    uint32_t next = 0;
    uint32_t inner = TL_NONE;
    for (uint32_t row = 0; row < TL_ROWS(cache, ALLOCATION); row++) {
        int64_t ts = TL_I64S(cache, ALLOCATION, TS)[row];
        for (; next < TL_ROWS(cache, SLICE) && TL_I64S(cache, SLICE, TS)[next] <= ts; next++) {
            inner = TL_LABELS(cache, SLICE, KIND)[next] == TL_KIND_ANNOTATION ? next : inner;
        }
        while (inner != TL_NONE &&
               tl_end_of(TL_I64S(cache, SLICE, TS)[inner], TL_I64S(cache, SLICE, DUR)[inner]) < ts) {
            inner = TL_U32S(cache, SLICE, PARENT_ID)[inner];
        }
        TL_U32S(cache, ALLOCATION, SLICE_ID)[row] = TL_U32S(cache, ALLOCATION, IS_EARLIER)[row] ? TL_NONE : inner;
    }
    return TL_OK;
}

/* ---- The whole ---- */

static tl_status report_losses(const snapshot *self) {
    tl_builder *builder = self->builder;
    if (!self->devices.count) {
        return tl_fail(builder->error, TL_ERROR_FORMAT, "%s",
                       self->pickle.is_damaged
                           ? "this memory snapshot is cut off or corrupt before any block; copy it again"
                           : "this memory snapshot is empty; take it after the GPU was used");
    }
    TL_TRY(tl_build_issue(builder, TL_SEVERITY_ERROR, "truncated", self->pickle.is_damaged, (int64_t)self->pickle.end,
                          "cut off or corrupt at byte %s; loaded what comes before it, so totals may be too low",
                          TL_GROUPED(self->pickle.end)));
    return tl_build_issue(builder, TL_SEVERITY_WARNING, "unknown_entry", self->skipped, TL_NULL_I64,
                          "skipped entries of the allocator's history that have no known action, or no size");
}

static tl_status read_snapshot(snapshot *self) {
    tl_pickle *pickle = &self->pickle;
    bool has_history = tl_pickle_get(pickle, pickle->root, "device_traces") != TL_NONE;
    self->knows_end =
        !pickle->is_damaged || !has_history || tl_pickle_get(pickle, pickle->root, "allocator_settings") != TL_NONE;
    int64_t number = 0;
    for (uint32_t cell = items_of(self, pickle->root, "device_traces"), history;
         tl_pickle_next(pickle, &cell, &history); number++) {
        for (uint32_t inner = tl_pickle_take_items(pickle, history), entry; tl_pickle_next(pickle, &inner, &entry);) {
            TL_TRY(read_entry(self, number, entry));
        }
    }
    self->knows_end |= !self->devices.count;
    for (uint32_t cell = items_of(self, pickle->root, "segments"), segment;
         self->knows_end && tl_pickle_next(pickle, &cell, &segment);) {
        TL_TRY(read_segment(self, segment));
    }
    TL_TRY(settle_start(self));
    TL_TRY(read_annotations(self));
    return report_losses(self);
}

static tl_status parse(tl_builder *builder, tl_input *input) {
    snapshot self = {builder, builder->cache, .stacks = {builder}, .start = INT64_MAX};
    tl_buffer bytes = {0};
    builder->draft.last_pass = find_annotations;
    tl_status status = tl_input_read_all(input, &bytes);
    if (status == TL_OK) {
        status = tl_pickle_read(builder->memory, (tl_text){bytes.items, bytes.count}, &self.pickle, builder->error);
    }
    status = status == TL_OK ? read_snapshot(&self) : status;
    tl_pickle_free(&self.pickle);
    tl_callsites_free(&self.stacks);
    tl_map_free(&self.device_places);
    tl_map_free(&self.live);
    TL_VECTOR_FREE(&self.devices);
    TL_VECTOR_FREE(&bytes);
    return status;
}

const tl_format tl_memory_snapshot_format = {"memory-snapshot", detect, parse};
