/*
 * An SQLite export of Nsight Systems, of any version since 2020. Absent tables and columns are normal.
 *
 * An export holds its author's environment, command lines and program output, some of it among the strings that name
 * events. So a string reaches the cache only when an event names it, and a process or thread only when it has events.
 */
#ifndef TL_FORMATS_NSYS_NSYS_H
#define TL_FORMATS_NSYS_NSYS_H

#include "parser/readers/sqlite/database.h"

typedef struct tl_nsys_string {
    tl_text text;
    tl_string id; /* once it is in use */
} tl_nsys_string;

/* A row of TARGET_INFO_GPU or, in old exports, of TARGET_INFO_CUDA_GPU. */
typedef struct tl_nsys_hardware {
    int64_t id;
    int64_t cuda_device;
    int64_t memory_bytes;
    uint32_t sm_count;
    tl_string name;
    uint32_t gpu_id; /* its first row of gpu; TL_NONE while it has none */
} tl_nsys_hardware;

/* A call of cudaEventRecord. */
typedef struct tl_nsys_event_record {
    uint64_t event; /* process and id */
    int64_t correlation;
    int64_t stream;
    uint32_t number; /* eventSyncId */
} tl_nsys_event_record;

/* The table that is being read. */
typedef struct tl_nsys_table {
    const char *name;
    const char *const *columns;
    size_t column_count;
    tl_row_visitor visit;   /* its context is the tl_nsys */
    size_t first_arg;       /* the columns from here on become arguments of their own name */
    void *state;            /* for `visit` */
    tl_row_repeats repeats; /* these two are a scan's shortcuts */
    bool (*is_wanted)(const tl_row *row);
} tl_nsys_table;

enum { TL_NSYS_RECENT_THREADS = 64 };

typedef struct tl_nsys {
    tl_builder *builder;
    tl_database *database;
    tl_memory *memory;

    tl_nsys_table table;
    tl_string category;                  /* its name */
    tl_string keys[TL_MAX_SCAN_COLUMNS]; /* its columns' names */
    TL_VECTOR(const char *) tables_read;
    uint64_t skipped_rows; /* of this table, as they are no events */

    TL_VECTOR(tl_nsys_string) strings;
    tl_u32_vector string_by_small_id;
    tl_map string_by_large_id;
    tl_arena string_bytes;

    tl_map ranks; /* by global pid; empty unless there are several */
    tl_map processes, threads, thread_tracks, nvtx_thread_names;
    struct tl_nsys_recent_thread { /* events alternate between a few threads */
        int64_t global_id;
        uint32_t track;
        bool is_set;
    } recent_threads[TL_NSYS_RECENT_THREADS];

    TL_VECTOR(tl_nsys_hardware) hardware;
    tl_map hardware_by_id, hardware_by_cuda_device, hardware_by_process;
    tl_map gpus, gpus_by_hardware, claimed_gpus, stream_names;
    tl_map context_devices; /* by process and context */

    tl_map cpu_tracks;
    TL_VECTOR(tl_nsys_event_record) event_records; /* by event, then by correlation id */
    tl_map numbered_records;
} tl_nsys;

/* A global id holds the tid in its low 24 bits, the pid in the next 24, and above them the machine. */
enum { TL_NSYS_ID_BITS = 24, TL_NSYS_ID_MASK = (1 << TL_NSYS_ID_BITS) - 1 };

/* Machine and pid together. */
TL_INLINE uint64_t tl_nsys_process_key(int64_t global_id) {
    return (uint64_t)global_id >> TL_NSYS_ID_BITS;
}

/* ---- tables.c: reading a table, and what rows of all tables have in common ---- */

#define TL_NSYS_COLUMNS(list) list, TL_COUNT(list)

tl_status tl_nsys_read(tl_nsys *nsys, tl_nsys_table table);

/* Counts the rows of the tables that hold events, but were not read. */
tl_status tl_nsys_report_other_tables(tl_nsys *nsys);

/* Every table of intervals is read with these columns first. */
enum { TL_NSYS_START = TL_START_CELL, TL_NSYS_END = TL_END_CELL };

tl_status tl_nsys_odd_interval(tl_nsys *nsys, int64_t start, int64_t end, tl_slice *slice);

/* Begins a slice with the row's times. Its ts is TL_NULL_I64 if the row has none, and must be skipped. */
TL_INLINE tl_status tl_nsys_interval(tl_nsys *nsys, const tl_row *row, tl_slice_kind kind, tl_slice *slice) {
    int64_t start = tl_row_integer(row, TL_NSYS_START);
    int64_t end = tl_row_integer(row, TL_NSYS_END);
    *slice = (tl_slice){.ts = start, .category = nsys->category, .kind = kind};
    if (TL_UNLIKELY(start == TL_NULL_I64 || end < start || __builtin_sub_overflow(end, start, &slice->dur))) {
        return tl_nsys_odd_interval(nsys, start, end, slice);
    }
    return TL_OK;
}

/* Counts a row that is skipped because it has no time. */
tl_status tl_nsys_lacks_time(tl_nsys *nsys);

/* Adds a cell to builder->args, unless it is NULL or a blob. */
tl_status tl_nsys_add_arg(tl_nsys *nsys, tl_string key, const tl_row *row, size_t column);

/* Finishes builder->args, with the row's columns from `first_arg` on. */
tl_status tl_nsys_finish_args(tl_nsys *nsys, const tl_row *row, tl_args *args);

/* ---- session.c ---- */

tl_status tl_nsys_read_clock(tl_nsys *nsys);
tl_status tl_nsys_read_diagnostics(tl_nsys *nsys);

/* ---- strings.c ---- */

tl_status tl_nsys_read_strings(tl_nsys *nsys);
tl_status tl_nsys_find_string(tl_nsys *nsys, int64_t number, tl_string *id);

/* TL_NO_STRING for TL_NULL_I64. */
TL_INLINE tl_status tl_nsys_string_of(tl_nsys *nsys, int64_t number, tl_string *id) {
    if (TL_LIKELY((uint64_t)number < nsys->string_by_small_id.count)) {
        uint32_t place = nsys->string_by_small_id.items[number];
        if (TL_LIKELY(place != TL_NONE && nsys->strings.items[place].id)) {
            *id = nsys->strings.items[place].id;
            return TL_OK;
        }
    }
    return tl_nsys_find_string(nsys, number, id);
}

/* The string whose number is in the cell. */
TL_INLINE tl_status tl_nsys_string_at(tl_nsys *nsys, const tl_row *row, size_t column, tl_string *id) {
    return tl_nsys_string_of(nsys, tl_row_integer(row, column), id);
}

/* ---- threads.c ---- */

tl_status tl_nsys_read_ranks(tl_nsys *nsys);

/* Each takes a global id. Where that is NULL there is no process or thread, but still a track. */
tl_status tl_nsys_process(tl_nsys *nsys, int64_t global_id, uint32_t *ipid);
tl_status tl_nsys_thread(tl_nsys *nsys, int64_t global_id, uint32_t *itid);

/* What does not nest with a thread's calls lies on a track beside the thread's own. */
typedef enum tl_nsys_track_use { TL_NSYS_CALLS, TL_NSYS_START_END_RANGES, TL_NSYS_OVERHEAD } tl_nsys_track_use;

tl_status tl_nsys_track_for(tl_nsys *nsys, int64_t global_id, tl_nsys_track_use use, uint32_t *track);

TL_INLINE tl_status tl_nsys_thread_track(tl_nsys *nsys, int64_t global_id, uint32_t *track) {
    struct tl_nsys_recent_thread *recent = &nsys->recent_threads[(uint64_t)global_id % TL_NSYS_RECENT_THREADS];
    if (TL_UNLIKELY(global_id != recent->global_id || !recent->is_set)) {
        TL_TRY(tl_nsys_track_for(nsys, global_id, TL_NSYS_CALLS, &recent->track));
        recent->global_id = global_id;
        recent->is_set = true;
    }
    *track = recent->track;
    return TL_OK;
}

/* Comes last: it names the processes and threads that had events. */
tl_status tl_nsys_read_names(tl_nsys *nsys);

/* ---- devices.c ---- */

tl_status tl_nsys_read_devices(tl_nsys *nsys);

/* The GPU that a process calls `device`. */
tl_status tl_nsys_gpu(tl_nsys *nsys, int64_t global_pid, int64_t device, uint32_t *gpu_id);

/* The GPU that the machine numbers `id`. */
tl_status tl_nsys_gpu_of_machine(tl_nsys *nsys, int64_t id, uint32_t *gpu_id);

tl_status tl_nsys_stream_track(tl_nsys *nsys, int64_t global_pid, int64_t device, int64_t stream, bool for_waits,
                               uint32_t *track);

/* ---- The events ---- */

tl_status tl_nsys_read_gpu_work(tl_nsys *nsys);
tl_status tl_nsys_name_waits(tl_cache *cache, tl_threads threads);
tl_status tl_nsys_read_calls(tl_nsys *nsys);
tl_status tl_nsys_read_nvtx(tl_nsys *nsys);
tl_status tl_nsys_read_mpi(tl_nsys *nsys);
tl_status tl_nsys_read_counters(tl_nsys *nsys);
tl_status tl_nsys_read_nvtx_counters(tl_nsys *nsys);
tl_status tl_nsys_read_samples(tl_nsys *nsys);
tl_status tl_nsys_read_scheduling(tl_nsys *nsys);

#endif
