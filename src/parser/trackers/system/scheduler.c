/*
 * sched_slice, thread_state and instant.
 *
 * A wakeup makes its thread runnable only if the thread's next switch shows that it was not running. Its row is set
 * aside at once all the same, without a state, so that the table is in order of time as it grows. Those that are never
 * confirmed go at the end.
 */
#include "parser/trackers/system/tracker.h"

TL_INLINE tl_status add_state(tl_cache *cache, int64_t ts, uint32_t itid, unsigned state, uint32_t *row) {
    TL_TRY(TL_ADD_ROW(cache, THREAD_STATE, row));
    TL_I64S(cache, THREAD_STATE, TS)[*row] = ts;
    TL_U32S(cache, THREAD_STATE, ITID)[*row] = itid;
    TL_LABELS(cache, THREAD_STATE, STATE)[*row] = (uint8_t)state;
    return TL_OK;
}

TL_INLINE bool is_running(const tl_cache *cache, uint32_t row) {
    return row != TL_NONE && TL_LABELS(cache, THREAD_STATE, STATE)[row] == TL_STATE_RUNNING;
}

TL_INLINE void end_state(tl_cache *cache, uint32_t row, int64_t ts) {
    if (row != TL_NONE) {
        TL_I64S(cache, THREAD_STATE, DUR)[row] = tl_time_between(TL_I64S(cache, THREAD_STATE, TS)[row], ts);
    }
}

void tl_end_run(tl_system *system, uint32_t cpu, int64_t ts, unsigned state) {
    tl_cache *cache = system->cache;
    uint32_t row = system->cpus.items[cpu].sched_row;
    if (row != TL_NONE) {
        TL_I64S(cache, SCHED_SLICE, DUR)[row] = tl_time_between(TL_I64S(cache, SCHED_SLICE, TS)[row], ts);
        TL_LABELS(cache, SCHED_SLICE, END_STATE)[row] = (uint8_t)state;
    }
}

/* Ends the thread's state at a switch, by way of the runnable one if it was woken meanwhile. */
void tl_end_wait(tl_system *system, uint32_t next, int64_t ts) {
    tl_cache *cache = system->cache;
    tl_thread *thread = &system->threads.items[next];
    if (thread->woken_row != TL_NONE && !is_running(cache, thread->state_row)) {
        end_state(cache, thread->state_row, TL_I64S(cache, THREAD_STATE, TS)[thread->woken_row]);
        thread->state_row = thread->woken_row;
        TL_LABELS(cache, THREAD_STATE, STATE)[thread->state_row] = TL_STATE_RUNNABLE;
    }
    thread->woken_row = TL_NONE;
    end_state(cache, thread->state_row, ts);
    thread->state_row = TL_NONE;
}

/* If another thread leaves the CPU than had it, events are missing, and when that one stopped is unknown. */
void tl_check_holder(tl_system *system, uint32_t cpu, uint32_t previous) {
    uint32_t last = system->cpus.items[cpu].running_row;
    uint32_t holder = last == TL_NONE ? previous : TL_U32S(system->cache, THREAD_STATE, ITID)[last];
    if (holder != previous && system->threads.items[holder].state_row == last) {
        system->threads.items[holder].state_row = TL_NONE;
    }
}

void tl_leave_cpu(tl_system *system, uint32_t previous, int64_t ts) {
    tl_thread *thread = &system->threads.items[previous];
    if (thread->state_row != TL_NONE) {
        tl_end_wait(system, previous, ts);
        thread->was_switched = true;
    }
    /* A wakeup from before it left the CPU does not end the next state. */
    thread->woken_row = TL_NONE;
}

static tl_status switch_in(tl_system *system, const tl_event *event, uint32_t previous, uint32_t next) {
    tl_cache *cache = system->cache;
    tl_cpu *cpu = &system->cpus.items[event->cpu];
    tl_thread *thread = &system->threads.items[next];
    tl_end_wait(system, next, event->ts);
    TL_TRY(add_state(cache, event->ts, next, TL_STATE_RUNNING, &thread->state_row));
    TL_U32S(cache, THREAD_STATE, CPU)[thread->state_row] = event->cpu;
    tl_check_holder(system, event->cpu, previous);
    cpu->running_row = thread->state_row;
    if (!event->change.info) {
        return TL_OK;
    }
    uint32_t set;
    TL_TRY(tl_arg_set_new(system, &set));
    TL_U32S(cache, THREAD_STATE, ARG_SETID)[thread->state_row] = set;
    return tl_arg_set_add(system, set, TL_WORD_NEXT_INFO, TL_DATATYPE_TEXT, event->change.info);
}

static tl_status switch_out(tl_system *system, const tl_event *event, uint32_t previous, unsigned state) {
    tl_cache *cache = system->cache;
    tl_thread *thread = &system->threads.items[previous];
    uint32_t row = thread->state_row;
    /* It moved within one tick of the clock, and the other CPU's event came first. */
    if (is_running(cache, row) && TL_U32S(cache, THREAD_STATE, CPU)[row] != event->cpu &&
        TL_I64S(cache, THREAD_STATE, TS)[row] == event->ts) {
        return TL_OK;
    }
    tl_leave_cpu(system, previous, event->ts);
    TL_TRY(add_state(cache, event->ts, previous, state, &thread->state_row));
    thread->blocked_row = state == TL_STATE_BLOCKED || state == TL_STATE_KILLABLE ? thread->state_row : TL_NONE;
    return TL_OK;
}

static tl_status add_sched_slice(tl_system *system, const tl_event *event, uint32_t next, unsigned state) {
    tl_cache *cache = system->cache;
    tl_cpu *cpu = &system->cpus.items[event->cpu];
    uint32_t row;
    tl_end_run(system, event->cpu, event->ts, state);
    TL_TRY(cpu->track == TL_NONE ? tl_cpu_track(system, event->cpu, &cpu->track) : TL_OK);
    TL_TRY(TL_ADD_ROW(cache, SCHED_SLICE, &row));
    TL_I64S(cache, SCHED_SLICE, TS)[row] = event->ts;
    TL_U32S(cache, SCHED_SLICE, CPU)[row] = event->cpu;
    TL_U32S(cache, SCHED_SLICE, ITID)[row] = next;
    TL_I64S(cache, SCHED_SLICE, PRIORITY)[row] = event->change.priority;
    TL_U32S(cache, SCHED_SLICE, TRACK_ID)[row] = cpu->track;
    cpu->sched_row = row;
    cpu->itid = next;
    return TL_OK;
}

TL_INLINE tl_status name_thread(tl_system *system, tl_task_id task, uint32_t *itid) {
    TL_TRY(tl_thread_of_task(system, task, itid));
    tl_give_name(system, &system->tids.items[system->tasks.items[task].tid].naming, system->tasks.items[task].comm);
    return TL_OK;
}

tl_status tl_track_switch(tl_system *system, const tl_event *event) {
    uint32_t previous = system->cpus.items[event->cpu].itid;
    uint32_t next;
    TL_TRY(name_thread(system, event->change.next, &next));
    if (event->change.previous != TL_UNKNOWN_TASK) {
        TL_TRY(name_thread(system, event->change.previous, &previous));
    }
    return tl_switch_threads(system, event, previous, next);
}

tl_status tl_switch_threads(tl_system *system, const tl_event *event, uint32_t previous, uint32_t next) {
    unsigned state = tl_state_of_switch(system, event);
    TL_TRY(add_sched_slice(system, event, next, state));
    if (tl_tid_of(system, next)->number) {
        TL_TRY(switch_in(system, event, previous, next));
    }
    bool has_state = previous != TL_NONE && previous != next && tl_tid_of(system, previous)->number;
    return has_state ? switch_out(system, event, previous, state) : TL_OK;
}

tl_status tl_track_wakeup(tl_system *system, const tl_event *event, uint32_t itid) {
    tl_cache *cache = system->cache;
    uint32_t woken;
    uint32_t row;
    TL_TRY(tl_thread_of_task(system, event->woken, &woken));
    TL_TRY(TL_ADD_ROW(cache, INSTANT, &row));
    TL_I64S(cache, INSTANT, TS)[row] = event->ts;
    TL_LABELS(cache, INSTANT, NAME)[row] = event->kind == TL_EVENT_WAKING ? TL_INSTANT_WAKING : TL_INSTANT_WAKEUP;
    TL_U32S(cache, INSTANT, REF)[row] = woken;
    TL_U32S(cache, INSTANT, WAKEUP_FROM)[row] = itid;
    tl_thread *thread = &system->threads.items[woken];
    if (thread->woken_row != TL_NONE || (event->kind == TL_EVENT_WAKING && system->has_wakeups)) {
        return TL_OK;
    }
    return add_state(cache, event->ts, woken, 0, &thread->woken_row);
}

tl_status tl_track_blocked_reason(tl_system *system, const tl_event *event) {
    tl_cache *cache = system->cache;
    uint32_t itid;
    TL_TRY(tl_thread_of_tid(system, event->values.id, &itid));
    uint32_t row = system->threads.items[itid].blocked_row;
    if (row == TL_NONE) {
        system->fates[TL_EVENT_BLOCKED_REASON][TL_FATE_RECEIVED]--;
        system->fates[TL_EVENT_BLOCKED_REASON][TL_FATE_NOT_MATCH]++;
        return TL_OK;
    }
    system->threads.items[itid].blocked_row = TL_NONE;
    bool is_io = event->values.first != 0;
    uint8_t *state = &TL_LABELS(cache, THREAD_STATE, STATE)[row];
    if (*state == TL_STATE_BLOCKED) {
        *state = is_io ? TL_STATE_BLOCKED_IO : TL_STATE_BLOCKED_NO_IO;
    } else {
        *state = is_io ? TL_STATE_KILLABLE_IO : TL_STATE_KILLABLE_NO_IO;
    }
    uint32_t set;
    TL_TRY(tl_arg_set_new(system, &set));
    TL_U32S(cache, THREAD_STATE, ARG_SETID)[row] = set;
    TL_TRY(tl_arg_set_add(system, set, TL_WORD_IOWAIT, TL_DATATYPE_INTEGER, is_io));
    TL_TRY(tl_arg_set_add(system, set, TL_WORD_CALLER, TL_DATATYPE_TEXT, event->values.text));
    int64_t delay = event->values.second;
    return delay == TL_NULL_I64 ? TL_OK : tl_arg_set_add(system, set, TL_WORD_DELAY, TL_DATATYPE_INTEGER, delay);
}

tl_status tl_scheduler_end(tl_system *system) {
    tl_table *table = &system->cache->tables[TL_TABLE_THREAD_STATE];
    uint32_t count = table->rows - system->first_state_row;
    if (!count) {
        return TL_OK;
    }
    uint8_t *keeps = tl_alloc(system->memory, count, 1);
    if (!keeps) {
        return TL_ERROR_MEMORY;
    }
    memcpy(keeps, tl_labels(table, TL_THREAD_STATE_STATE) + system->first_state_row, count);
    tl_table_drop_rows(system->builder->threads, table, system->first_state_row, keeps);
    tl_free(keeps);
    return TL_OK;
}
