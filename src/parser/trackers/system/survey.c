/* Finds out, before any block is tracked, who is who, and which rows each block has. See blocks.h. */
#include "base/pipeline.h"
#include "parser/trackers/system/blocks.h"

enum { RECENT_SIGHTS = 4096 };

/* What an event depends on to meet what it meets. */
typedef struct sight_key {
    uint64_t what;
    uint64_t how; /* never 0 */
} sight_key;

typedef enum task_sort { UNSEEN, BUSY, IDLE } task_sort;

/* A worker gets its blocks in order of time, so what it has seen has been met by the time that it comes again. */
typedef struct surveyor {
    sight_key recent[RECENT_SIGHTS];
    uint32_t cpu_count;
    uint8_t tasks[]; /* task_sort, by tl_task_id */
} surveyor;

typedef struct sight {
    tl_event *event;
    uint64_t moment;
} sight;

typedef struct piece {
    tl_block block;
    TL_VECTOR(sight) sights;
} piece;

typedef struct survey {
    tl_system *system;
    tl_block_plan *plan;
    size_t block_events;
    tl_block last;
    piece *pieces;
    surveyor *surveyors[TL_MAX_THREADS];
} survey;

void tl_count_edge_rows(const tl_event *event, size_t *counts) {
    switch (event->kind) {
    case TL_EVENT_MARKER: {
        bool opens = event->marker.phase == 'G' || (event->marker.phase == 'S' && !event->flag);
        counts[TL_IN_SLICE] += opens || event->marker.phase == 'N';
        counts[TL_IN_CALLSTACK] += opens;
        break;
    }
    case TL_EVENT_BINDER_SEND:
    case TL_EVENT_BINDER_RECEIVE:
    case TL_EVENT_WORK_START: {
        bool adds_slice = event->kind == TL_EVENT_WORK_START || tl_binder_adds_slice(event);
        counts[TL_IN_SLICE] += adds_slice;
        counts[TL_IN_CALLSTACK] += adds_slice;
        break;
    }
    case TL_EVENT_IRQ_ENTRY:
    case TL_EVENT_SOFTIRQ_ENTRY:
    case TL_EVENT_IPI_ENTRY:
        counts[TL_IN_SLICE]++;
        break;
    case TL_EVENT_BLOCKED_REASON:
    case TL_EVENT_IRQ_EXIT:
    case TL_EVENT_SOFTIRQ_EXIT:
        counts[TL_IN_ARG_SET]++;
        counts[TL_IN_ARGS] += event->kind == TL_EVENT_BLOCKED_REASON && event->values.second != TL_NULL_I64 ? 3 : 2;
        break;
    default:
        break;
    }
}

/* ---- Side by side. Each of these is true if the event must be met. ---- */

TL_INLINE bool see_key(surveyor *self, uint64_t what, uint64_t how) {
    sight_key *recent = &self->recent[tl_hash_pair(what, how, 0x9e3779b97f4a7c15U) % RECENT_SIGHTS];
    if (TL_LIKELY(recent->what == what && recent->how == how)) {
        return false;
    }
    *recent = (sight_key){what, how};
    return true;
}

TL_INLINE bool see_task(surveyor *self, const tl_system *system, tl_task_id task) {
    if (TL_LIKELY(self->tasks[task] != UNSEEN)) {
        return false;
    }
    tl_task_key key;
    memcpy(&key, tl_pool_get(&system->task_pool, task).data, sizeof key);
    self->tasks[task] = key.tid ? BUSY : IDLE;
    return true;
}

TL_INLINE bool see_switch(surveyor *self, const tl_system *system, const tl_event *event, size_t *counts) {
    bool is_new = see_task(self, system, event->change.next);
    is_new |= see_task(self, system, event->change.previous);
    size_t runs = self->tasks[event->change.next] == BUSY;
    counts[TL_IN_SCHED_SLICE]++;
    counts[TL_IN_THREAD_STATE] += runs + (self->tasks[event->change.previous] == BUSY);
    counts[TL_IN_ARG_SET] += runs & (event->change.info != TL_NO_STRING);
    counts[TL_IN_ARGS] += runs & (event->change.info != TL_NO_STRING);
    return see_key(self, event->cpu, TL_EVENT_SWITCH) || is_new;
}

/* What a marker without a pid meets depends on when it comes. */
TL_INLINE bool see_marker(surveyor *self, const tl_event *event, size_t *counts) {
    const tl_marker *marker = &event->marker;
    uint64_t pid = (uint32_t)marker->pid;
    if (tl_is_sample(marker)) {
        counts[TL_IN_COUNTER]++;
        counts[TL_IN_PROCESS_MEASURE]++;
        return !pid || see_key(self, (uint64_t)marker->name << 32 | pid, TL_EVENT_MARKER);
    }
    if (!tl_is_on_stack(marker)) {
        return true;
    }
    uint64_t begins = marker->phase != 'E';
    counts[TL_IN_SLICE] += begins;
    counts[TL_IN_CALLSTACK] += marker->phase == 'B';
    if (TL_UNLIKELY(!pid || marker->role == TL_ROLE_DISTRIBUTED)) {
        return begins;
    }
    return see_key(self, (uint64_t)event->task << 32 | pid, (uint64_t)marker->extra << 32 | (TL_EVENT_KINDS + begins));
}

TL_INLINE bool see_counter(surveyor *self, const tl_event *event, size_t *counts) {
    size_t samples = event->kind == TL_EVENT_CPU_LIMITS ? 2 : 1;
    counts[TL_IN_COUNTER] += samples;
    counts[TL_IN_MEASURE] += event->kind < TL_EVENT_GPU_FREQUENCY ? samples : 0;
    uint64_t pid = event->kind == TL_EVENT_GPU_MEMORY ? (uint32_t)tl_pid_of_gpu_memory(event) : 0;
    return see_key(self, (uint64_t)event->values.text << 32 | (uint32_t)event->values.id, pid << 32 | event->kind);
}

TL_INLINE bool see_content(surveyor *self, const tl_system *system, const tl_event *event, size_t *counts) {
    if (event->kind == TL_EVENT_MARKER) {
        return see_marker(self, event, counts);
    }
    if (event->kind == TL_EVENT_SWITCH) {
        return see_switch(self, system, event, counts);
    }
    if (tl_is_kernel_counter(event)) {
        return see_counter(self, event, counts);
    }
    if (event->kind == TL_EVENT_OTHER) {
        counts[TL_IN_FTRACE_EVENT]++;
        return false;
    }
    if (event->kind <= TL_EVENT_WAKING) {
        counts[TL_IN_INSTANT]++;
        counts[TL_IN_THREAD_STATE] += event->kind != TL_EVENT_WAKING || !system->has_wakeups;
        return see_task(self, system, event->woken);
    }
    if (tl_is_binder(event)) {
        return true;
    }
    tl_count_edge_rows(event, counts);
    return event->kind == TL_EVENT_BLOCKED_REASON ? see_key(self, (uint32_t)event->values.id, event->kind)
                                                  : event->kind == TL_EVENT_EXIT || event->kind == TL_EVENT_RENAME;
}

static tl_status survey_block(void *context, size_t slot, unsigned worker) {
    survey *whole = context;
    const tl_system *system = whole->system;
    surveyor **self = &whole->surveyors[worker];
    *self = *self ? *self : tl_alloc_zero(system->memory, 1, sizeof **self + system->task_pool.count);
    if (!*self) {
        return TL_ERROR_MEMORY;
    }
    surveyor *own = *self;
    piece *result = &whole->pieces[slot];
    tl_event_block rest = result->block.events;
    uint64_t moment = result->block.first_moment;
    size_t counts[TL_BLOCK_TABLE_COUNT] = {0};
    tl_event *event;
    for (size_t count; (count = tl_event_log_take(&system->events, &rest, &event));) {
        for (const tl_event *end = event + count; event < end; event++, moment += 2) {
            tl_prefetch_events(event, end);
            bool is_new = see_task(own, system, event->task);
            is_new |= see_content(own, system, event, counts);
            if (TL_UNLIKELY(is_new || event->cpu >= own->cpu_count)) {
                own->cpu_count = TL_MAX(own->cpu_count, event->cpu + 1U);
                TL_TRY(TL_PUSH(system->memory, &result->sights, (sight){event, moment}));
            }
        }
    }
    memcpy(result->block.row_counts, counts, sizeof counts);
    return TL_OK;
}

/* ---- In turn ---- */

static tl_status cut_block(void *context, size_t slot, bool *filled) {
    survey *self = context;
    /* No block has 2^32 events. */
    self->last.first_moment += (uint64_t)2 << 32;
    *filled = tl_event_log_cut(&self->system->events, self->block_events, &self->last.events);
    self->pieces[slot].block = self->last;
    self->pieces[slot].sights.count = 0;
    return TL_OK;
}

static tl_status meet_marker(tl_system *system, tl_event *event, uint32_t itid, size_t *counts) {
    const tl_marker *marker = &event->marker;
    tl_marker_detail detail;
    if (tl_is_sample(marker)) {
        return tl_marker_samples(system, event, itid, &(tl_samples){0});
    }
    if (!tl_is_on_stack(marker)) {
        TL_TRY(tl_owner_of_marker(system, event, itid, &itid));
        TL_TRY(tl_async_match(system, event, itid));
        tl_count_edge_rows(event, counts);
        return marker->phase == 'S' ? tl_detail_of_marker(system, marker, &detail) : TL_OK;
    }
    TL_TRY(tl_thread_of_marker(system, event, &itid));
    if (marker->phase == 'E') {
        return TL_OK;
    }
    TL_TRY(tl_add_thread_track(system, itid));
    return tl_detail_of_marker(system, marker, &detail);
}

/* Adds all that tracking the event would add on first sight, in the same order. */
static tl_status meet(tl_system *system, sight seen, size_t *counts) {
    tl_event *event = seen.event;
    uint32_t id;
    system->moment = seen.moment;
    TL_TRY(tl_origin_of(system, event, &id));
    system->moment++;
    if (tl_is_binder(event)) {
        TL_TRY(tl_binder_match(system, event));
        tl_count_edge_rows(event, counts);
        return TL_OK;
    }
    switch (event->kind) {
    case TL_EVENT_WAKEUP:
    case TL_EVENT_WAKEUP_NEW:
    case TL_EVENT_WAKING:
        return tl_thread_of_task(system, event->woken, &id);
    case TL_EVENT_SWITCH:
        TL_TRY(tl_thread_of_task(system, event->change.next, &id));
        TL_TRY(tl_thread_of_task(system, event->change.previous, &id));
        return tl_cpu_track(system, event->cpu, &id);
    case TL_EVENT_MARKER:
        return meet_marker(system, event, id, counts);
    case TL_EVENT_BLOCKED_REASON:
        return tl_thread_of_tid(system, event->values.id, &id);
    case TL_EVENT_EXIT:
    case TL_EVENT_RENAME:
        return tl_subject_of(system, event, &id);
    default:
        return tl_is_kernel_counter(event) ? tl_kernel_samples(system, event, &(tl_samples){0}) : TL_OK;
    }
}

static tl_status meet_sights(void *context, size_t slot) {
    enum { AHEAD = 24 };
    const survey *self = context;
    piece *own = &self->pieces[slot];
    for (size_t i = 0; i < own->sights.count; i++) {
        const tl_event *later = own->sights.items[TL_MIN(i + AHEAD, own->sights.count - 1)].event;
        __builtin_prefetch(later, 1);
        __builtin_prefetch((const char *)(later + 1) - 1, 1);
        TL_TRY(meet(self->system, own->sights.items[i], own->block.row_counts));
    }
    for (unsigned table = 0; table < TL_BLOCK_TABLE_COUNT; table++) {
        own->block.first_rows[table] = self->plan->end_rows[table];
        self->plan->end_rows[table] += own->block.row_counts[table];
    }
    return TL_PUSH(self->system->memory, &self->plan->blocks, own->block);
}

tl_status tl_survey(tl_system *system, tl_threads threads, size_t block_events, tl_block_plan *plan) {
    survey self = {system, plan, block_events};
    tl_pipeline stages = {&self,
                          threads,
                          false,
                          cut_block,
                          survey_block,
                          meet_sights,
                          .spare_slots = tl_spare_slots_for(threads, system->events.count / block_events / 16)};
    size_t slots = tl_pipeline_slot_count(&stages);
    self.pieces = tl_alloc_zero(system->memory, slots, sizeof(piece));
    if (!self.pieces) {
        return TL_ERROR_MEMORY;
    }
    for (unsigned table = 0; table < TL_BLOCK_TABLE_COUNT; table++) {
        plan->end_rows[table] = tl_block_table(system->cache, table)->rows;
    }
    tl_status status = tl_pipeline_run(&stages);
    system->moment = 0;
    for (size_t i = system->identity_changes.count; i-- > 0;) {
        tl_set_identity(system, &system->identity_changes.items[i], system->identity_changes.items[i].before);
    }
    for (size_t slot = 0; slot < slots; slot++) {
        TL_VECTOR_FREE(&self.pieces[slot].sights);
    }
    for (unsigned worker = 0; worker < threads.count; worker++) {
        tl_free(self.surveyors[worker]);
    }
    tl_free(self.pieces);
    return status;
}
