/* Gathers events, puts them in order of time, and hands each to the file that knows its kind. */
#include "parser/system/tracker.h"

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
    void *blocks[] = {system->declared.items, system->tasks,           system->tids.items,
                      system->threads.items,  system->cpus.items,      system->open_slices.items,
                      system->details.items,  system->lanes.items,     system->free_lanes.items,
                      system->counters.items, system->dictionary.items};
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

tl_status tl_system_commit(tl_system *system, tl_system_batch *batch) {
    tl_builder *builder = system->builder;
    if (batch->events.count >= UINT32_MAX - tl_event_log_count(&system->events)) {
        return tl_fail(builder->error, TL_ERROR_LIMIT, "more than 4,294,967,294 kernel events");
    }
    TL_TRY(tl_event_log_append(system->memory, &system->events, batch->events.items, batch->events.count));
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
    system->has_old_states |= batch->has_old_states;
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
    return tl_event_log_count(&system->events);
}

static tl_status track_other(tl_system *system, const tl_event *event, uint32_t itid) {
    tl_cache *cache = system->cache;
    uint32_t row;
    TL_TRY(TL_ADD_ROW(cache, FTRACE_EVENT, &row));
    TL_I64S(cache, FTRACE_EVENT, TS)[row] = event->ts;
    TL_U32S(cache, FTRACE_EVENT, CPU)[row] = event->cpu;
    TL_U32S(cache, FTRACE_EVENT, ITID)[row] = itid;
    TL_U32S(cache, FTRACE_EVENT, NAME)[row] = event->other.name;
    TL_U32S(cache, FTRACE_EVENT, FIELDS)[row] = event->other.fields;
    tl_event_kind meant = event->other.meant;
    system->fates[meant][meant == TL_EVENT_OTHER ? TL_FATE_NOT_SUPPORTED : TL_FATE_INVALID_DATA]++;
    system->fates[meant][TL_FATE_RECEIVED] += meant == TL_EVENT_MARKER;
    return TL_OK;
}

/* sched_process_exit and task_rename. Newer kernels leave the pid out of the second: it is the running thread. */
static tl_status track_life(tl_system *system, const tl_event *event, uint32_t itid) {
    if (event->kind == TL_EVENT_EXIT) {
        TL_TRY(tl_thread_of_tid(system, event->values.id, &itid));
        TL_I64S(system->cache, THREAD, END_TS)[itid] = event->ts;
    } else if (event->values.first != TL_NULL_I64) {
        TL_TRY(tl_thread_of_tid(system, (int32_t)event->values.first, &itid));
    }
    if (itid != TL_NONE) {
        tl_give_name(system, &tl_tid_of(system, itid)->naming, event->values.text);
    }
    return TL_OK;
}

/* Finds the thread that was running, and takes note of the name that the event gives it. */
TL_INLINE tl_status find_origin(tl_system *system, const tl_event *event, uint32_t *itid) {
    if (TL_UNLIKELY(event->cpu >= system->cpus.count)) {
        TL_TRY(tl_meet_cpu(system, event->cpu));
    }
    if (event->task == TL_UNKNOWN_TASK) {
        *itid = system->cpus.items[event->cpu].itid;
        return TL_OK;
    }
    TL_TRY(tl_thread_of_task(system, event->task, itid));
    const tl_known_task *task = &system->tasks[event->task];
    if (task->itid != TL_NONE) {
        tl_give_name(system, &system->threads.items[task->itid].naming, task->comm);
    }
    return TL_OK;
}

/* The events that make slices on a thread. */
static tl_status track_on_thread(tl_system *system, const tl_event *event, uint32_t itid) {
    if (TL_UNLIKELY(itid == TL_NONE)) {
        system->fates[event->kind][TL_FATE_INVALID_DATA]++;
        return tl_build_issue(system->builder, TL_SEVERITY_WARNING, "no_thread", 1, TL_NULL_I64,
                              "skipped an event of a thread that the trace does not name");
    }
    switch (event->kind) {
    case TL_EVENT_MARKER:
        return tl_track_marker(system, event, itid);
    case TL_EVENT_WORK_START:
        return tl_track_work_start(system, event, itid);
    case TL_EVENT_WORK_END:
        return tl_track_work_end(system, event, itid);
    default:
        return tl_track_binder(system, event, itid);
    }
}

TL_INLINE tl_status track_event(tl_system *system, const tl_event *event) {
    uint32_t itid;
    TL_TRY(find_origin(system, event, &itid));
    if (event->kind == TL_EVENT_OTHER) {
        return track_other(system, event, itid);
    }
    system->fates[event->kind][TL_FATE_RECEIVED]++;
    system->first_ts = TL_MIN(system->first_ts, event->ts);
    system->last_ts = event->ts;
    switch (event->kind) {
    case TL_EVENT_WAKEUP:
    case TL_EVENT_WAKEUP_NEW:
    case TL_EVENT_WAKING:
        return tl_track_wakeup(system, event, itid);
    case TL_EVENT_SWITCH:
        return tl_track_switch(system, event);
    case TL_EVENT_BLOCKED_REASON:
        return tl_track_blocked_reason(system, event);
    case TL_EVENT_EXIT:
    case TL_EVENT_RENAME:
        return track_life(system, event, itid);
    case TL_EVENT_MARKER:
    case TL_EVENT_WORK_START:
    case TL_EVENT_WORK_END:
    case TL_EVENT_BINDER_SEND:
    case TL_EVENT_BINDER_RECEIVE:
    case TL_EVENT_BINDER_BUFFER:
        return track_on_thread(system, event, itid);
    case TL_EVENT_IRQ_ENTRY:
        return tl_track_interrupt_entry(system, event, TL_HARD_IRQ);
    case TL_EVENT_IRQ_EXIT:
        return tl_track_interrupt_exit(system, event, TL_HARD_IRQ);
    case TL_EVENT_SOFTIRQ_ENTRY:
        return tl_track_interrupt_entry(system, event, TL_SOFT_IRQ);
    case TL_EVENT_SOFTIRQ_EXIT:
        return tl_track_interrupt_exit(system, event, TL_SOFT_IRQ);
    case TL_EVENT_IPI_ENTRY:
        return tl_track_interrupt_entry(system, event, TL_IPI);
    case TL_EVENT_IPI_EXIT:
        return tl_track_interrupt_exit(system, event, TL_IPI);
    default:
        return tl_track_kernel_counter(system, event);
    }
}

static tl_status track_events(tl_system *system) {
    tl_event events[128];
    for (size_t count; (count = tl_event_log_read(&system->events, events, TL_COUNT(events)));) {
        for (tl_event *event = events; event < events + count; event++) {
            if (TL_UNLIKELY(system->clock_offset || event->ts == TL_NULL_I64)) {
                event->ts = tl_time_plus(event->ts, system->clock_offset);
            }
            TL_TRY(track_event(system, event));
        }
    }
    return TL_OK;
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
    return tl_table_reserve(&tables[TL_TABLE_FTRACE_EVENT], counts[TL_EVENT_OTHER]);
}

tl_status tl_system_finish(tl_system *system) {
#define WORD_TEXT(upper, text) text,
    static const char *const words[] = {TL_SYSTEM_WORDS(WORD_TEXT)};
#undef WORD_TEXT
    if (!tl_event_log_count(&system->events)) {
        return TL_OK;
    }
    for (size_t i = 0; i < TL_COUNT(words); i++) {
        TL_TRY(tl_build_string(system->builder, tl_text_of(words[i]), &system->words[i]));
    }
    system->first_state_row = TL_ROWS(system->cache, THREAD_STATE);
    TL_TRY(tl_threads_begin(system));
    system->has_wakeups |= system->events.kind_counts[TL_EVENT_WAKEUP] > 0;
    TL_TRY(tl_event_log_sort(system->memory, system->builder->threads, &system->events));
    TL_TRY(reserve_rows(system));
    TL_TRY(track_events(system));
    tl_scheduler_end(system);
    TL_TRY(tl_binder_end(system));
    TL_TRY(tl_threads_end(system));
    TL_TRY(tl_frames_end(system));
    return tl_summarise(system);
}
