#include "parser/formats/database_format.h"
#include "parser/formats/nsys/nsys.h"

static tl_match detect(const tl_database *database) {
    return tl_database_has_table(database, "StringIds") ? TL_MATCH_MAGIC : TL_MATCH_NO;
}

static void release(tl_nsys *nsys) {
    tl_map *const maps[] = {
        &nsys->string_by_large_id,
        &nsys->ranks,
        &nsys->processes,
        &nsys->threads,
        &nsys->thread_tracks,
        &nsys->hardware_by_id,
        &nsys->hardware_by_cuda_device,
        &nsys->hardware_by_process,
        &nsys->gpus,
        &nsys->gpus_by_hardware,
        &nsys->claimed_gpus,
        &nsys->stream_names,
        &nsys->nvtx_thread_names,
        &nsys->context_devices,
        &nsys->cpu_tracks,
        &nsys->numbered_records,
    };
    for (size_t map = 0; map < TL_COUNT(maps); map++) {
        tl_map_free(maps[map]);
    }
    TL_VECTOR_FREE(&nsys->tables_read);
    TL_VECTOR_FREE(&nsys->strings);
    TL_VECTOR_FREE(&nsys->string_by_small_id);
    TL_VECTOR_FREE(&nsys->hardware);
    TL_VECTOR_FREE(&nsys->event_records);
    tl_arena_free(&nsys->string_bytes);
}

static tl_status parse(tl_builder *builder, tl_database *database) {
    /* Of slices with equal times the earlier one is the parent, so ranges come before the calls within them. */
    static tl_status (*const steps[])(tl_nsys *) = {
        tl_nsys_read_strings,    tl_nsys_read_clock,         tl_nsys_read_diagnostics,
        tl_nsys_read_ranks,      tl_nsys_read_devices,       tl_nsys_read_nvtx,
        tl_nsys_read_mpi,        tl_nsys_read_calls,         tl_nsys_read_gpu_work,
        tl_nsys_read_counters,   tl_nsys_read_nvtx_counters, tl_nsys_read_samples,
        tl_nsys_read_scheduling, tl_nsys_read_names,         tl_nsys_report_other_tables,
    };
    tl_nsys nsys = {builder, database, builder->memory};
    builder->draft.correlates_by_process = true;
    builder->draft.last_pass = tl_nsys_name_waits;
    tl_status status = TL_OK;
    for (size_t step = 0; step < TL_COUNT(steps) && status == TL_OK; step++) {
        status = steps[step](&nsys);
    }
    release(&nsys);
    return status;
}

const tl_database_format tl_nsys_database = {"nsys", detect, parse};
