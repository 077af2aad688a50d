/* Gathers events, and has them tracked in order of time. */
#include "base/sort.h"
#include "parser/trackers/system/tracker.h"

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
                           .tracked_until = INT64_MIN,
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
    void *blocks[] = {system->declared.items,    system->tasks.items,    system->held.items,
                      system->tids.items,        system->threads.items,  system->cpus.items,
                      system->open_slices.items, system->details.items,  system->lanes.items,
                      system->free_lanes.items,  system->counters.items, system->dictionary.items};
    for (size_t i = 0; i < TL_COUNT(blocks); i++) {
        tl_free(blocks[i]);
    }
    tl_map *maps[] = {&system->tid_places,  &system->thread_ids, &system->process_ids,   &system->detail_places,
                      &system->lane_groups, &system->open_lanes, &system->counter_places};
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
    return tl_threads_begin(system);
}

/* ---- Tracking as the events come. The last batch is held back, so that events may stray a little. ---- */

void tl_system_expect_order(tl_system *system) {
    system->expects_order = true;
}

bool tl_system_must_start_over(const tl_system *system) {
    return system->must_start_over || (system->expects_order && system->events.met != system->events.late.count);
}

static tl_status track_some(void *system, tl_event *events, size_t count) {
    return tl_track_events(system, events, count);
}

tl_status tl_system_foresee(tl_system *system, tl_system_batch *batch) {
    size_t count = batch->events.count;
    batch->events.count = 0;
    return count < UINT32_MAX - system->events.late.count
               ? tl_event_log_foresee(system->memory, &system->events, batch->events.items, count)
               : TL_ERROR_LIMIT;
}

static tl_status track_with_foreseen(tl_system *system, tl_event_vector *events) {
    if (!system->events.late_order) {
        TL_TRY(begin_tracking(system));
        TL_TRY(tl_event_log_sort(system->memory, TL_ONE_THREAD, &system->events));
    }
    return tl_event_log_merge(&system->events, events->items, events->count, track_some, system);
}

static bool is_in_order(const tl_event_vector *events, int64_t earliest) {
    bool is_late = events->items[0].ts < earliest;
    for (size_t i = 1; i < events->count; i++) {
        is_late |= events->items[i].ts < events->items[i - 1].ts;
    }
    return !is_late;
}

static int compare_times(const void *events, uint32_t a, uint32_t b) {
    return TL_COMPARE(((const tl_event *)events)[a].ts, ((const tl_event *)events)[b].ts);
}

/* Sorts the events of both as one list, and gives each as many as it had. */
static tl_status sort_together(tl_memory *memory, tl_event_vector *first, tl_event_vector *second) {
    size_t count = first->count + second->count;
    tl_event *all = tl_alloc(memory, count, sizeof *all);
    uint32_t *order = tl_alloc(memory, count, sizeof *order);
    tl_status status = TL_ERROR_MEMORY;
    if (all && order) {
        for (uint32_t i = 0; i < count; i++) {
            all[i] = i < first->count ? first->items[i] : second->items[i - first->count];
        }
        status = tl_sort_all_with(memory, order, count, compare_times, all);
    }
    for (size_t i = 0; i < count && status == TL_OK; i++) {
        *(i < first->count ? &first->items[i] : &second->items[i - first->count]) = all[order[i]];
    }
    tl_free(all);
    tl_free(order);
    return status;
}

static tl_status track_and_hold(tl_system *system, tl_event_vector *events) {
    tl_event_vector *held = &system->held;
    TL_TRY(held->count ? TL_OK : begin_tracking(system));
    if (!is_in_order(events, held->count ? held->items[held->count - 1].ts : INT64_MIN)) {
        TL_TRY(sort_together(system->memory, held, events));
    }
    if (held->count) {
        system->must_start_over |= held->items[0].ts < system->tracked_until;
        system->tracked_until = held->items[held->count - 1].ts;
        TL_TRY(system->must_start_over ? TL_ERROR_CANCELLED : tl_track_events(system, held->items, held->count));
    }
    tl_event_vector spare = *held;
    *held = *events;
    *events = spare;
    return TL_OK;
}

/* ---- Committing and finishing ---- */

tl_status tl_system_commit(tl_system *system, tl_system_batch *batch) {
    tl_builder *builder = system->builder;
    if (batch->events.count >= UINT32_MAX - system->event_count) {
        return tl_fail(builder->error, TL_ERROR_LIMIT, "more than 4,294,967,294 kernel events");
    }
    system->event_count += batch->events.count;
    system->has_old_states |= batch->has_old_states;
    if (system->has_old_states && system->took_for_parked) {
        system->must_start_over = true;
        return TL_ERROR_CANCELLED;
    }
    if (!system->expects_order) {
        TL_TRY(tl_event_log_append(system->memory, &system->events, batch->events.items, batch->events.count));
    } else if (batch->events.count) {
        TL_TRY(system->events.late.count ? track_with_foreseen(system, &batch->events)
                                         : track_and_hold(system, &batch->events));
    }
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

size_t tl_system_event_count(const tl_system *system) {
    return system->event_count;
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

static tl_status track_log(tl_system *system) {
    TL_TRY(begin_tracking(system));
    system->has_wakeups |= system->events.kind_counts[TL_EVENT_WAKEUP] > 0;
    TL_TRY(tl_event_log_sort(system->memory, system->builder->threads, &system->events));
    TL_TRY(reserve_rows(system));
    return tl_event_log_drain(&system->events, track_some, system);
}

/* The scheduler's end touches nothing but thread_state, which the others leave alone. */
static tl_status end_part(void *system, size_t part, unsigned worker) {
    (void)worker;
    if (part) {
        tl_scheduler_end(system);
        return TL_OK;
    }
    TL_TRY(tl_binder_end(system));
    TL_TRY(tl_threads_end(system));
    return tl_frames_end(system);
}

tl_status tl_system_finish(tl_system *system) {
    if (!system->event_count) {
        return TL_OK;
    }
    TL_TRY(system->expects_order ? TL_OK : track_log(system));
    TL_TRY(system->held.count ? tl_track_events(system, system->held.items, system->held.count) : TL_OK);
    enum { EVENTS_PER_THREAD = 1 << 14 };
    TL_TRY(tl_parallel_for(tl_threads_at_most(system->builder->threads, system->event_count / EVENTS_PER_THREAD), 2,
                           end_part, system));
    return tl_summarise(system);
}
