/* Hands each event to the file that knows its kind. */
#include "parser/trackers/system/tracker.h"

tl_status tl_track_other(tl_system *system, const tl_event *event, uint32_t itid) {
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

/* Newer kernels leave the pid out of task_rename: it is the running thread. */
tl_status tl_subject_of(tl_system *system, const tl_event *event, uint32_t *itid) {
    if (event->kind == TL_EVENT_EXIT) {
        return tl_thread_of_tid(system, event->values.id, itid);
    }
    return event->values.first == TL_NULL_I64 ? TL_OK : tl_thread_of_tid(system, (int32_t)event->values.first, itid);
}

/* sched_process_exit and task_rename. */
static tl_status track_life(tl_system *system, const tl_event *event, uint32_t itid) {
    TL_TRY(tl_subject_of(system, event, &itid));
    if (event->kind == TL_EVENT_EXIT) {
        TL_I64S(system->cache, THREAD, END_TS)[itid] = event->ts;
    }
    if (itid != TL_NONE) {
        tl_give_name(system, &tl_tid_of(system, itid)->naming, event->values.text);
    }
    return TL_OK;
}

static tl_status track_counter(tl_system *system, const tl_event *event) {
    tl_samples samples;
    TL_TRY(tl_kernel_samples(system, event, &samples));
    return tl_add_samples(system, &samples, event->ts);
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

tl_status tl_dispatch(tl_system *system, const tl_event *event, uint32_t itid) {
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
        return track_counter(system, event);
    }
}

TL_INLINE tl_status track_event(tl_system *system, tl_event *event) {
    uint32_t itid;
    TL_TRY(tl_origin_of(system, event, &itid));
    const tl_known_task *task = event->task == TL_UNKNOWN_TASK ? NULL : &system->tasks.items[event->task];
    if (task && task->itid != TL_NONE) {
        tl_give_name(system, &system->threads.items[task->itid].naming, task->comm);
    }
    if (event->kind == TL_EVENT_OTHER) {
        return tl_track_other(system, event, itid);
    }
    TL_TRY(tl_is_binder(event) && itid != TL_NONE ? tl_binder_match(system, event) : TL_OK);
    tl_receive(system, event);
    return tl_dispatch(system, event, itid);
}

tl_status tl_track_events(tl_system *system, tl_event *events, size_t count) {
    for (tl_event *event = events; event < events + count; event++) {
        tl_prefetch_events(event, events + count);
        if (TL_UNLIKELY(system->clock_offset || event->ts == TL_NULL_I64)) {
            event->ts = tl_time_plus(event->ts, system->clock_offset);
        }
        TL_TRY(track_event(system, event));
    }
    return TL_OK;
}
