/* Gathers events, and has them tracked in order of time. */
#include "parser/trackers/system/blocks.h"

tl_status tl_system_open(tl_builder *builder, tl_system **system) {
    *system = tl_alloc(builder->memory, 1, sizeof **system);
    if (!*system) {
        return TL_ERROR_MEMORY;
    }
    **system = (tl_system){.builder = builder,
                           .cache = builder->cache,
                           .memory = builder->memory,
                           .events = {.plain = builder->plain},
                           .first_ts = INT64_MAX,
                           .last_ts = INT64_MIN,
                           .free_open_slice = TL_NONE};
    tl_pool_init(&(*system)->task_pool, builder->memory);
    return TL_OK;
}

void tl_system_close(tl_system *system) {
    if (!system) {
        return;
    }
    tl_pool_free(&system->task_pool);
    tl_event_log_free(&system->events);
    tl_slabs_close(&system->store.slabs);
    void *blocks[] = {system->declared.items,    system->tasks.items,   system->identity_changes.items,
                      system->tids.items,        system->threads.items, system->cpus.items,
                      system->open_slices.items, system->details.items, system->lanes.items,
                      system->free_lanes.items,  system->counters.items};
    for (size_t i = 0; i < TL_COUNT(blocks); i++) {
        tl_free(blocks[i]);
    }
    tl_map *maps[] = {&system->tid_places,  &system->thread_ids, &system->process_ids,  &system->detail_places,
                      &system->lane_groups, &system->open_lanes, &system->open_cookies, &system->counter_places};
    for (size_t i = 0; i < TL_COUNT(maps); i++) {
        tl_map_free(maps[i]);
    }
    tl_binder_free(system->binder);
    tl_frames_free(system->frames);
    tl_free(system);
}

static tl_status begin_tracking(tl_system *system) {
#define WORD_TEXT(upper, text) text,
    static const char *const words[] = {TL_SYSTEM_WORDS(WORD_TEXT)};
#undef WORD_TEXT
    for (size_t i = 0; i < TL_COUNT(words); i++) {
        TL_TRY(tl_build_string(system->builder, tl_text_of(words[i]), &system->words[i]));
    }
    system->first_state_row = TL_ROWS(system->cache, THREAD_STATE);
    system->first_arg_row = TL_ROWS(system->cache, ARGS);
    system->first_counter_row = TL_ROWS(system->cache, COUNTER);
    return tl_threads_begin(system);
}

tl_status tl_system_commit(tl_system *system, tl_system_batch *batch) {
    tl_builder *builder = system->builder;
    TL_TRY(tl_pack_events(system->memory, &system->store, &batch->events, &batch->packed));
    if (batch->packed.count >= UINT32_MAX - system->events.count) {
        return tl_fail(builder->error, TL_ERROR_LIMIT, "more than 4,294,967,294 kernel events");
    }
    TL_TRY(batch->packed.count ? tl_event_log_append(system->memory, &system->events, &batch->packed) : TL_OK);
    system->has_old_states |= batch->has_old_states;
    if (batch->bad_events.count) {
        TL_TRY(tl_build_issue(builder, TL_SEVERITY_WARNING, "bad_event", batch->bad_events.count,
                              batch->bad_events.offset,
                              "a kernel event lacks a field that its table needs; it is in ftrace_event instead"));
    }
    if (batch->bad_markers.count) {
        TL_TRY(tl_build_issue(builder, TL_SEVERITY_INFO, "bad_marker", batch->bad_markers.count,
                              batch->bad_markers.offset,
                              "a marker fits none of the known forms; its text is in ftrace_event"));
    }
    builder->strings.repairs += batch->repaired_texts;
    *batch = (tl_system_batch){.events = {batch->events.items, 0, batch->events.capacity}};
    return TL_OK;
}

tl_status tl_system_declare_thread(tl_system *system, int32_t tid, int32_t tgid, tl_text name) {
    tl_task_key key = {tid, tgid, TL_NO_STRING};
    if (name.length) {
        TL_TRY(tl_build_string(system->builder, name, &key.comm));
    }
    return TL_PUSH(system->memory, &system->declared, key);
}

void tl_system_set_monotonic_offset(tl_system *system, int64_t offset) {
    system->monotonic_offset = offset;
}

void tl_system_set_clock_offset(tl_system *system, int64_t offset) {
    system->clock_offset = offset;
}

void tl_system_follow_trace_streamer(tl_system *system) {
    system->has_wakeups = true;
}

void tl_system_expect_named_tasks(tl_system *system) {
    system->has_named_tasks = true;
}

size_t tl_system_event_count(const tl_system *system) {
    return system->events.count;
}

/* The tables whose size the events tell get it at once: growing them would touch memory twice. */
static tl_status reserve_rows(tl_system *system) {
    const size_t *counts = system->events.kind_counts;
    tl_table *tables = system->cache->tables;
    size_t wakeups = counts[TL_EVENT_WAKEUP] + counts[TL_EVENT_WAKEUP_NEW] + counts[TL_EVENT_WAKING];
    size_t samples = counts[TL_EVENT_CPU_LIMITS];
    for (unsigned kind = TL_EVENT_CPU_IDLE; kind <= TL_EVENT_CLK_DISABLE; kind++) {
        samples += counts[kind];
    }
    TL_TRY(tl_table_reserve(&tables[TL_TABLE_SCHED_SLICE], counts[TL_EVENT_SWITCH]));
    TL_TRY(tl_table_reserve(&tables[TL_TABLE_THREAD_STATE], 2 * counts[TL_EVENT_SWITCH] + wakeups));
    TL_TRY(tl_table_reserve(&tables[TL_TABLE_INSTANT], wakeups));
    TL_TRY(tl_table_reserve(&tables[TL_TABLE_MEASURE], samples));
    TL_TRY(tl_table_reserve(&tables[TL_TABLE_COUNTER], samples));
    /* Most markers begin or end a slice. */
    TL_TRY(tl_table_reserve(&tables[TL_TABLE_SLICE], counts[TL_EVENT_MARKER] / 2));
    TL_TRY(tl_table_reserve(&tables[TL_TABLE_CALLSTACK], counts[TL_EVENT_MARKER] / 2));
    return tl_table_reserve(&tables[TL_TABLE_FTRACE_EVENT], counts[TL_EVENT_OTHER]);
}

static tl_status track_in_one_thread(tl_system *system) {
    enum { BLOCK_EVENTS = 1 << 14 };
    tl_event_log *log = &system->events;
    TL_TRY(reserve_rows(system));
    for (tl_event_block block = {0}; tl_event_log_cut(log, BLOCK_EVENTS, &block);) {
        tl_event *events;
        for (size_t count; (count = tl_event_log_take(log, &block, &events));) {
            TL_TRY(tl_track_events(system, events, count));
        }
        tl_event_log_release(log, block.end.run);
    }
    return TL_OK;
}

/* The first two touch nothing but args with data_dict, and thread_state; the third leaves those alone. */
enum { END_PARTS = 3 };

static tl_status end_part(void *system, size_t part, unsigned worker) {
    (void)worker;
    if (part < 2) {
        return part ? tl_scheduler_end(system) : tl_arg_sets_end(system);
    }
    TL_TRY(tl_counters_end(system));
    TL_TRY(tl_threads_end(system));
    return tl_frames_end(system);
}

tl_status tl_system_finish(tl_system *system) {
    if (!system->events.count) {
        return TL_OK;
    }
    bool is_shared = tl_can_track_in_blocks(system);
    tl_slabs_close(&system->store.slabs);
    TL_TRY(begin_tracking(system));
    system->has_wakeups |= system->events.kind_counts[TL_EVENT_WAKEUP] > 0;
    TL_TRY(tl_event_log_sort(system->memory, system->builder->threads, &system->events));
    TL_TRY(is_shared ? tl_track_in_blocks(system) : track_in_one_thread(system));
    TL_TRY(tl_binder_end(system));
    enum { EVENTS_PER_THREAD = 1 << 14 };
    tl_threads threads = tl_threads_at_most(system->builder->threads, system->events.count / EVENTS_PER_THREAD);
    TL_TRY(tl_parallel_for_nested(threads, END_PARTS, end_part, system));
    return tl_summarise(system);
}
