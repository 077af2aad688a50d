/*
 * Who is who. A thread gets its row when its tid is first met, and its process when an event first tells it. One that
 * never learns its process gets its own at the end.
 */
#include "parser/trackers/system/tracker.h"

/* Keeps `threads` as long as the table, which other parsers of the same file add to as well. */
static tl_status cover_thread_rows(tl_system *system) {
    static const tl_thread unknown = {.tid = TL_NONE,
                                      .pid = TL_NO_PID,
                                      .state_row = TL_NONE,
                                      .woken_row = TL_NONE,
                                      .blocked_row = TL_NONE,
                                      .track = TL_NONE,
                                      .innermost = TL_NONE,
                                      .frames = TL_NONE};
    while (system->threads.count < TL_ROWS(system->cache, THREAD)) {
        TL_TRY(TL_PUSH(system->memory, &system->threads, unknown));
    }
    return TL_OK;
}

static tl_status place_of_tid(tl_system *system, int32_t number, uint32_t *place) {
    *place = tl_map_get(&system->tid_places, (uint32_t)number, 0);
    if (*place != TL_NONE) {
        return TL_OK;
    }
    *place = (uint32_t)system->tids.count;
    TL_TRY(TL_PUSH(system->memory, &system->tids, (tl_tid){.number = number, .newest = TL_NONE}));
    return tl_map_put(system->memory, &system->tid_places, (uint32_t)number, 0, *place);
}

static uint32_t *field_of(const tl_system *system, const tl_identity_change *change) {
    return change->field == TL_NEWEST_OF_TID    ? &system->tids.items[change->place].newest
           : change->field == TL_HEARSAY_OF_TID ? &system->tids.items[change->place].hearsay
                                                : (uint32_t *)&system->threads.items[change->place].pid;
}

void tl_set_identity(tl_system *system, const tl_identity_change *change, uint32_t value) {
    *field_of(system, change) = value;
}

static tl_status change_identity(tl_system *system, unsigned field, uint32_t place, uint32_t value) {
    tl_identity_change change = {system->moment, field, place, .after = value};
    change.before = *field_of(system, &change);
    tl_set_identity(system, &change, value);
    return system->moment && change.before != value ? TL_PUSH(system->memory, &system->identity_changes, change)
                                                    : TL_OK;
}

static tl_status add_thread(tl_system *system, uint32_t tid, uint32_t *itid) {
    TL_TRY(TL_ADD_ROW(system->cache, THREAD, itid));
    TL_TRY(cover_thread_rows(system));
    TL_I64S(system->cache, THREAD, TID)[*itid] = system->tids.items[tid].number;
    system->threads.items[*itid].tid = tid;
    return change_identity(system, TL_NEWEST_OF_TID, tid, *itid);
}

static tl_status set_process(tl_system *system, uint32_t itid, int32_t pid, uint32_t ipid) {
    TL_TRY(change_identity(system, TL_PID_OF_THREAD, itid, (uint32_t)pid));
    TL_U32S(system->cache, THREAD, IPID)[itid] = ipid;
    return tl_map_put(system->memory, &system->thread_ids, system->threads.items[itid].tid, (uint32_t)pid, itid);
}

/* Finds the tid's thread in a process. Failing that, one whose process was unknown is it, or else a new one. */
static tl_status join_process(tl_system *system, uint32_t tid, int32_t pid, uint32_t ipid, uint32_t *itid) {
    *itid = tl_map_get(&system->thread_ids, tid, (uint32_t)pid);
    if (*itid != TL_NONE) {
        return TL_OK;
    }
    *itid = system->tids.items[tid].newest;
    if (*itid == TL_NONE || system->threads.items[*itid].pid != TL_NO_PID) {
        TL_TRY(add_thread(system, tid, itid));
    }
    return set_process(system, *itid, pid, ipid);
}

tl_status tl_process_of_pid(tl_system *system, int32_t pid, int64_t ts, uint32_t *ipid) {
    *ipid = tl_map_get(&system->process_ids, (uint32_t)pid, 0);
    if (*ipid != TL_NONE) {
        return TL_OK;
    }
    uint32_t known = TL_ROWS(system->cache, PROCESS);
    uint32_t tid;
    uint32_t itid;
    TL_TRY(tl_build_process(system->builder, TL_OS_ID(pid), 0, ipid));
    TL_TRY(tl_map_put(system->memory, &system->process_ids, (uint32_t)pid, 0, *ipid));
    if (*ipid >= known) {
        TL_I64S(system->cache, PROCESS, START_TS)[*ipid] = ts;
    }
    TL_TRY(place_of_tid(system, pid, &tid));
    return join_process(system, tid, pid, *ipid, &itid);
}

static tl_status tid_in_process(tl_system *system, uint32_t tid, int32_t pid, uint32_t *itid) {
    uint32_t ipid;
    TL_TRY(tl_process_of_pid(system, pid, TL_NULL_I64, &ipid));
    return join_process(system, tid, pid, ipid, itid);
}

tl_status tl_thread_in_process(tl_system *system, uint32_t itid, int32_t pid, uint32_t *result) {
    return tid_in_process(system, system->threads.items[itid].tid, pid, result);
}

tl_status tl_thread_of_tid(tl_system *system, int32_t tid, uint32_t *itid) {
    uint32_t place;
    TL_TRY(place_of_tid(system, tid, &place));
    *itid = system->tids.items[place].newest;
    return *itid == TL_NONE ? add_thread(system, place, itid) : TL_OK;
}

uint32_t tl_find_thread(const tl_system *system, int32_t tid) {
    uint32_t place = tl_map_get(&system->tid_places, (uint32_t)tid, 0);
    return place == TL_NONE ? TL_NONE : system->tids.items[place].newest;
}

/* The idle threads of all CPUs are one, whatever process and name an event gives them. */
static tl_status meet(tl_system *system, tl_task_key key, tl_known_task *task) {
    uint32_t itid;
    *task = (tl_known_task){.itid = TL_NONE, .comm = key.comm};
    TL_TRY(place_of_tid(system, key.tid, &task->tid));
    TL_TRY(key.comm ? change_identity(system, TL_HEARSAY_OF_TID, task->tid, key.comm) : TL_OK);
    return key.tgid > 0 && key.tid ? tid_in_process(system, task->tid, key.tgid, &task->itid)
                                   : tl_thread_of_tid(system, key.tid, &itid);
}

tl_status tl_meet_task(tl_system *system, tl_task_id task) {
    tl_task_key key = {TL_NO_PID, TL_NO_PID, TL_NO_STRING};
    if (task != TL_UNKNOWN_TASK) {
        memcpy(&key, tl_pool_get(&system->task_pool, task).data, sizeof key);
    }
    while (system->tasks.count <= task) {
        TL_TRY(TL_PUSH(system->memory, &system->tasks, (tl_known_task){TL_NONE, TL_NONE, TL_NO_STRING}));
    }
    return meet(system, key, &system->tasks.items[task]);
}

tl_status tl_meet_cpu(tl_system *system, uint32_t cpu) {
    size_t extra = cpu + 1 - system->cpus.count;
    TL_TRY(TL_RESERVE(system->memory, &system->cpus, extra));
    memset(system->cpus.items + system->cpus.count, 0xff, extra * sizeof(tl_cpu));
    system->cpus.count += extra;
    return TL_OK;
}

tl_status tl_cpu_track(tl_system *system, uint32_t cpu, uint32_t *track) {
    if (cpu >= system->cpus.count) {
        TL_TRY(tl_meet_cpu(system, cpu));
    }
    if (system->cpus.items[cpu].track == TL_NONE) {
        tl_track_spec spec = tl_track_of_kind(TL_CPU_TRACK);
        spec.sort_index = cpu;
        TL_TRY(tl_build_printf(system->builder, &spec.name, "CPU %u", cpu));
        TL_TRY(tl_build_track(system->builder, &spec, &system->cpus.items[cpu].track));
    }
    *track = system->cpus.items[cpu].track;
    return TL_OK;
}

tl_string tl_thread_name(const tl_system *system, uint32_t itid) {
    const tl_naming *own = &system->threads.items[itid].naming;
    const tl_tid *tid = tl_tid_of(system, itid);
    tl_string name = own->order > tid->naming.order ? own->name : tid->naming.name;
    return tid->number == 0 ? system->words[TL_WORD_SWAPPER] : name ? name : tid->hearsay;
}

/* The threads that the file's other parts have given the builder. */
static tl_status adopt_threads(tl_system *system) {
    tl_cache *cache = system->cache;
    TL_TRY(cover_thread_rows(system));
    for (uint32_t itid = 0; itid < system->threads.count; itid++) {
        int64_t number = TL_I64S(cache, THREAD, TID)[itid];
        uint32_t ipid = TL_U32S(cache, THREAD, IPID)[itid];
        int64_t pid = ipid == TL_NONE ? TL_NULL_I64 : TL_I64S(cache, PROCESS, PID)[ipid];
        /* Only the idle thread is in process 0, and it is in no other. */
        if (number >= 0 && number <= INT32_MAX && pid >= 0 && pid <= INT32_MAX && !number == !pid) {
            uint32_t tid;
            TL_TRY(place_of_tid(system, (int32_t)number, &tid));
            system->threads.items[itid].tid = tid;
            system->tids.items[tid].newest = itid;
            TL_TRY(set_process(system, itid, (int32_t)pid, ipid));
        }
    }
    return TL_OK;
}

tl_status tl_threads_begin(tl_system *system) {
    TL_TRY(adopt_threads(system));
    uint32_t idle_process;
    TL_TRY(tl_process_of_pid(system, 0, TL_NULL_I64, &idle_process));
    for (size_t i = 0; i < system->declared.count; i++) {
        tl_known_task task;
        TL_TRY(meet(system, system->declared.items[i], &task));
    }
    return TL_OK;
}

static void add_to_count(uint32_t *count, uint32_t extra) {
    *count = (*count == TL_NONE ? 0 : *count) + extra;
}

static tl_status complete_thread(tl_system *system, uint32_t itid) {
    tl_cache *cache = system->cache;
    const tl_thread *thread = &system->threads.items[itid];
    int32_t number = tl_tid_of(system, itid)->number;
    if (thread->pid == TL_NO_PID) {
        uint32_t own;
        TL_TRY(tl_build_process(system->builder, TL_OS_ID(number), 0, &own));
        TL_TRY(set_process(system, itid, number, own));
    }
    uint32_t ipid = TL_U32S(cache, THREAD, IPID)[itid];
    tl_string *name = &TL_U32S(cache, THREAD, NAME)[itid];
    *name = *name ? *name : tl_thread_name(system, itid);
    if (thread->pid == number && !TL_U32S(cache, PROCESS, NAME)[ipid]) {
        TL_U32S(cache, PROCESS, NAME)[ipid] = *name;
    }
    TL_U32S(cache, THREAD, SWITCH_COUNT)[itid] = thread->was_switched;
    add_to_count(&TL_U32S(cache, PROCESS, SWITCH_COUNT)[ipid], thread->was_switched);
    add_to_count(&TL_U32S(cache, PROCESS, SLICE_COUNT)[ipid], thread->has_slices);
    add_to_count(&TL_U32S(cache, PROCESS, MEM_COUNT)[ipid], 0);
    return TL_OK;
}

tl_status tl_threads_end(tl_system *system) {
    tl_cache *cache = system->cache;
    for (uint32_t itid = 0; itid < system->threads.count; itid++) {
        if (system->threads.items[itid].tid != TL_NONE) {
            TL_TRY(complete_thread(system, itid));
        }
    }
    /* A track may be older than its thread's process. */
    for (uint32_t track = 0; track < TL_ROWS(cache, TRACK); track++) {
        uint32_t itid = TL_U32S(cache, TRACK, ITID)[track];
        if (itid != TL_NONE && TL_U32S(cache, TRACK, IPID)[track] == TL_NONE) {
            TL_U32S(cache, TRACK, IPID)[track] = TL_U32S(cache, THREAD, IPID)[itid];
        }
    }
    return TL_OK;
}
