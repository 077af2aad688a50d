/*
 * How a format fills a draft: calls for the things that formats share.
 *
 * One thread at a time uses a builder. Rows may come in any order. The ids that it gives are rows of the draft, where a
 * format may also set further cells, and fill further tables, directly. Finishing then sorts every table and keeps each
 * declared reference right, nests slices, binds flows, links GPU work to its launches, and derives steps, collectives,
 * ranks and the order of tracks.
 */
#ifndef TL_TRACKERS_DRAFT_BUILDER_H
#define TL_TRACKERS_DRAFT_BUILDER_H

#include "base/map.h"
#include "base/parallel.h"
#include "cache/args.h"
#include "parser/trackers/draft/draft.h"

/* It must not move. */
typedef struct tl_builder {
    /* For the format to use. */
    tl_draft draft;
    tl_cache *cache; /* the draft's */
    tl_memory *memory;
    tl_error *error;
    tl_threads threads;
    bool plain;        /* take no fast path */
    size_t chunk_size; /* how much tl_parse_chunks reads at once */
    tl_interner strings;
    tl_arg_writer args;
    bool is_repeatable; /* cleared where adding an item did what its repeats would not (repeats.h), as by any issue */

    /* An export has been finished before. Its tables go here, and only this load's issues into the draft. */
    tl_cache restored;

    /* Optional, for a trace of several files: what the format keeps from one to the next. */
    struct {
        void *state;
        tl_status (*close)(struct tl_builder *builder); /* after the last file; it may still add rows */
        void (*free)(void *state);
    } parts;

    /* The builder's own. */
    tl_map processes, threads_by_id, gpus, chains, issues, kernel_names;
    tl_pool keys; /* the tracks and kernel configs seen so far, as bytes */
    tl_interner recent_keys;
    tl_u32_vector row_of_key;
    tl_string copy_names[2][TL_COPY_PTOP + 1];
} tl_builder;

/* ---- Text and issues ---- */

TL_INLINE tl_status tl_build_string(tl_builder *builder, tl_text text, tl_string *id) {
    return tl_intern(&builder->strings, text, id);
}

tl_status tl_build_printf(tl_builder *builder, tl_string *id, const char *format, ...) TL_PRINTF(3, 4);

/* Counts `count` occurrences of `kind`. The message and the offset (TL_NULL_I64 if none) of the first call stay.
 * A message reads on from "FILE: ", and does not give the count. Where a kind has cases that users will want apart,
 * it is written `kind:case`. */
tl_status tl_build_issue(tl_builder *builder, tl_severity severity, const char *kind, uint64_t count, int64_t offset,
                         const char *format, ...) TL_PRINTF(6, 7);

/* ---- Who ran: each call finds its row, or adds it ---- */

/* A pid or tid: a number, or else a text, which becomes the name. */
typedef struct tl_os_id {
    int64_t number;
    tl_string text;
} tl_os_id;

#define TL_OS_ID(number) ((tl_os_id){number, TL_NO_STRING})

/* `host` tells apart equal pids of different machines or ranks within the file; else it is 0. */
tl_status tl_build_process(tl_builder *builder, tl_os_id pid, uint32_t host, uint32_t *ipid);
tl_status tl_build_thread(tl_builder *builder, uint32_t ipid, tl_os_id tid, uint32_t *itid);

/* `rank` is TL_NONE unless the file holds several. `host` is as for tl_build_process. Add a GPU only once it has
 * work or counters. */
tl_status tl_build_gpu_of_host(tl_builder *builder, int64_t device, uint32_t rank, uint32_t host, uint32_t *gpu_id);

static inline tl_status tl_build_gpu(tl_builder *builder, int64_t device, uint32_t rank, uint32_t *gpu_id) {
    return tl_build_gpu_of_host(builder, device, rank, 0, gpu_id);
}

/* ---- Tracks ---- */

typedef struct tl_track_spec {
    tl_track_kind kind;
    tl_string name; /* none: a thread's track takes the thread's name, a stream's is "stream N" */
    uint32_t ipid;  /* none: that of the thread; for a GPU's track, of the process that launched on it */
    uint32_t itid;
    uint32_t gpu_id;
    int64_t stream;
    uint32_t parent_id;
    int64_t sort_index; /* the producer's wish, among the tracks of its process or parent */
    tl_string unit;
    unsigned flags; /* tl_track_flag */
    uint64_t key;   /* tells apart tracks that are alike in all else */
} tl_track_spec;

/* A spec in which all else is unknown. */
tl_track_spec tl_track_of_kind(tl_track_kind kind);

/* Finds the track that is equal in all but sort_index, unit and flags, or adds it. Add one only once it has a row to
 * hold, or a child. Hot loops remember the id. */
tl_status tl_build_track(tl_builder *builder, const tl_track_spec *spec, uint32_t *track);

tl_status tl_build_thread_track(tl_builder *builder, uint32_t itid, uint32_t *track);

/* A stream's track for work; or, with `for_waits`, a second one for its synchronisation, which is no work. */
tl_status tl_build_stream_track(tl_builder *builder, uint32_t gpu_id, int64_t stream, uint32_t ipid, bool for_waits,
                                uint32_t *track);

/* ---- Slices ---- */

typedef struct tl_slice {
    int64_t ts;
    int64_t dur; /* not negative; TL_NULL_I64 while it has not ended */
    tl_string name;
    tl_string category;
    uint32_t track;
    tl_slice_kind kind;
    tl_args args;
} tl_slice;

/* The argument words of this file. A worker thread finishes records into a vector of its own, which `commit` appends.
 */
TL_INLINE tl_u32_vector *tl_build_arg_words(const tl_builder *builder) {
    return &builder->cache->arg_words;
}

/* Makes room for `extra` more items in a list of a row pipeline. Workers may be writing to it, so nothing else may move
 * it. */
tl_status tl_build_grow_list(tl_builder *builder, tl_any_vector list, size_t extra);

/* The same for the words of arguments. */
TL_INLINE tl_status tl_build_reserve_args(tl_builder *builder, size_t extra) {
    tl_u32_vector *all = tl_build_arg_words(builder);
    return TL_LIKELY(extra <= all->capacity - all->count) ? TL_OK
                                                          : tl_build_grow_list(builder, TL_ANY_VECTOR(all), extra);
}

/* Finishes what was added to builder->args. */
TL_INLINE tl_status tl_build_args(tl_builder *builder, tl_args *args) {
    TL_TRY(tl_build_reserve_args(builder, builder->args.words.count));
    return tl_arg_finish(&builder->args, tl_build_arg_words(builder), args);
}

/* Appends `count` words that are yet to be written; `base` is the place of the first. */
tl_status tl_build_extend_args(tl_builder *builder, size_t count, uint32_t *base);

/* Appends a worker's records; `base` is what to add to their places. */
tl_status tl_build_append_args(tl_builder *builder, const tl_u32_vector *words, uint32_t *base);

TL_INLINE tl_status tl_build_slice(tl_builder *builder, const tl_slice *slice, uint32_t *id) {
    tl_table *table = &builder->cache->tables[TL_TABLE_SLICE];
    if (TL_UNLIKELY(table->rows == table->capacity)) {
        TL_TRY(tl_table_reserve(table, 1));
    }
    uint32_t row = table->rows++;
    tl_i64s(table, TL_SLICE_TS)[row] = slice->ts;
    tl_i64s(table, TL_SLICE_DUR)[row] = slice->dur;
    tl_u32s(table, TL_SLICE_NAME)[row] = slice->name;
    tl_u32s(table, TL_SLICE_CATEGORY)[row] = slice->category;
    tl_u32s(table, TL_SLICE_TRACK_ID)[row] = slice->track;
    tl_u32s(table, TL_SLICE_ARGS)[row] = slice->args.count ? slice->args.place : TL_NONE;
    tl_u32s(table, TL_SLICE_ARG_COUNT)[row] = slice->args.count;
    tl_labels(table, TL_SLICE_KIND)[row] = (uint8_t)slice->kind;
    *id = row;
    return TL_OK;
}

/* Ends a slice that was added with no duration, and adds `args` to those that it has. An end before its start counts
 * as an issue, and gives it no length. */
tl_status tl_build_slice_end(tl_builder *builder, uint32_t slice, int64_t end, tl_args args);

/* On a track with TL_TRACK_OWN_NESTING. The parent was added before the child, and lies around it. */
tl_status tl_build_parent(tl_builder *builder, uint32_t slice, uint32_t parent);

/* ---- What a slice is besides. Each adds the slice's row to one more table. ---- */

TL_INLINE tl_status tl_build_api_call(tl_builder *builder, uint32_t slice, int64_t correlation, int64_t result) {
    uint32_t row;
    TL_TRY(TL_ADD_ROW(builder->cache, API_CALL, &row));
    TL_U32S(builder->cache, API_CALL, SLICE_ID)[row] = slice;
    TL_I64S(builder->cache, API_CALL, CORRELATION_ID)[row] = correlation;
    TL_I64S(builder->cache, API_CALL, RESULT)[row] = result;
    return TL_OK;
}

tl_status tl_build_annotation(tl_builder *builder, uint32_t slice, tl_string domain, tl_annotation_style style,
                              uint32_t *row);

/* Unknown is TL_NONE or TL_NULL_I64 throughout. */
typedef struct tl_gpu_work {
    uint32_t slice; /* of kind TL_KIND_GPU */
    uint32_t context;
    uint32_t green_context;
    uint32_t launch; /* the launching slice where the file names it; otherwise `correlation` finds it */
    int64_t correlation;
} tl_gpu_work;

/* For graphs and render work; `id` is its row of gpu_slice. */
tl_status tl_build_gpu_work(tl_builder *builder, const tl_gpu_work *work, tl_work_kind kind, uint32_t *id);

typedef struct tl_kernel_config {
    tl_string name;
    tl_string short_name; /* none: it is derived from the name */
    uint32_t grid[3];     /* in blocks */
    uint32_t block[3];
    uint32_t registers;
    uint32_t shared_memory; /* none: the sum of the next two */
    uint32_t static_smem;
    uint32_t dynamic_smem;
} tl_kernel_config;

/* A config in which all else is unknown. */
TL_INLINE tl_kernel_config tl_kernel_config_of(tl_string name) {
    return (tl_kernel_config){
        name,    TL_NO_STRING, {TL_NONE, TL_NONE, TL_NONE}, {TL_NONE, TL_NONE, TL_NONE}, TL_NONE, TL_NONE,
        TL_NONE, TL_NONE};
}

tl_status tl_build_kernel(tl_builder *builder, const tl_gpu_work *work, const tl_kernel_config *config);

/* Finds or adds the row of kernel_config alone. */
tl_status tl_build_kernel_config(tl_builder *builder, const tl_kernel_config *config, uint32_t *row);

/* A direction or a memory kind of 0 is NULL. A copy or fill whose slice has no name gets the usual one. */
typedef struct tl_copy {
    int64_t bytes;
    tl_copy_direction direction;
    bool unified;
    tl_memory_kind source;
    tl_memory_kind destination;
} tl_copy;

tl_status tl_build_memcpy(tl_builder *builder, const tl_gpu_work *work, const tl_copy *copy);
tl_status tl_build_memset(tl_builder *builder, const tl_gpu_work *work, int64_t bytes, int64_t value,
                          tl_memory_kind destination);

/* ---- Arrows. Those from launches to GPU work need no call, and an arrow that is given twice counts once. ---- */

tl_status tl_build_flow(tl_builder *builder, uint32_t slice_out, uint32_t slice_in);

/* The chain that the format calls (scope, id). */
tl_status tl_build_flow_chain(tl_builder *builder, uint64_t scope, uint64_t id, uint32_t *chain);
tl_status tl_build_flow_point(tl_builder *builder, tl_flow_point point);

/* An arrow to a synchronisation slice from the API call with its correlation id. */
tl_status tl_build_wait(tl_builder *builder, uint32_t slice, int64_t correlation);

/* ---- Counters ---- */

/* NaN is NULL. `slice` is what a GPU counter's sample describes, or TL_NONE. */
tl_status tl_build_counter(tl_builder *builder, uint32_t track, int64_t ts, double value, uint32_t slice);

/* ---- For the loader and the builder's own files ---- */

/* Whatever the outcome, tl_builder_free may follow. */
tl_status tl_builder_init(tl_builder *builder, tl_memory *memory, tl_pools *pools, tl_error *error);

/* After the format's last call: counts the repaired texts, and frees all but `draft` and `restored`. */
tl_status tl_builder_close(tl_builder *builder);

/* Points `row` at what is remembered for these bytes: TL_NONE at first. */
tl_status tl_build_row_of_key(tl_builder *builder, const void *key, size_t size, uint32_t **row);

void tl_builder_free(tl_builder *builder);

#endif
