/* Tracks one block on a replica of the tracker, and notes its edges. See blocks.h. */
#include "parser/trackers/system/blocks.h"

/* The last name that the block gave one of a tid's threads. Giving it again changes nothing. */
typedef struct last_naming {
    uint64_t block; /* its first moment */
    tl_string name;
    uint32_t itid; /* TL_NONE if it was for the tid, and so for all of them */
} last_naming;

/* It has its own tids, threads, CPUs, counters and stacks, and only reads the tracker's other vectors and maps. Its
 * tables borrow the cells of the real ones, and have room for just the block's rows. */
struct tl_replica {
    tl_system system;
    tl_builder builder;
    last_naming *namings; /* by place in `tids` */
    size_t changes_done;
    uint64_t block;
    uint64_t moment;
    tl_edges *edges;
};

static void *copy_of(tl_memory *memory, const void *items, size_t count, size_t size) {
    void *copy = tl_alloc(memory, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

#define COPY_ITEMS(memory, vector) \
    ((vector)->items = copy_of(memory, (vector)->items, (vector)->count, sizeof *(vector)->items))

static void forget_thread(tl_thread *thread) {
    thread->state_row = thread->blocked_row = TL_EARLIER_ROW;
    thread->woken_row = TL_NONE;
    thread->was_switched = thread->has_slices = false;
}

tl_status tl_replica_open(const tl_system *system, tl_replica **replica) {
    tl_memory *memory = system->memory;
    tl_replica *self = *replica = tl_alloc_zero(memory, 1, sizeof **replica);
    if (!self) {
        return TL_ERROR_MEMORY;
    }
    tl_system *own = &self->system;
    *own = *system;
    own->builder = &self->builder;
    own->cache = self->builder.cache = &self->builder.draft.cache;
    self->builder.memory = memory;
    for (unsigned place = 0; place < TL_BLOCK_TABLE_COUNT; place++) {
        tl_table *table = tl_block_table(own->cache, place);
        *table = *tl_block_table(system->cache, place);
        table->borrowed = ~table->absent;
    }
    COPY_ITEMS(memory, &own->tids);
    COPY_ITEMS(memory, &own->threads);
    COPY_ITEMS(memory, &own->cpus);
    COPY_ITEMS(memory, &own->counters);
    self->namings = tl_alloc_zero(memory, own->tids.count, sizeof *self->namings);
    if (!own->tids.items || !own->threads.items || !own->cpus.items || !own->counters.items || !self->namings) {
        return TL_ERROR_MEMORY;
    }
    for (size_t itid = 0; itid < own->threads.count; itid++) {
        forget_thread(&own->threads.items[itid]);
    }
    return TL_OK;
}

void tl_replica_close(tl_replica *replica, tl_system *system) {
    if (!replica) {
        return;
    }
    const tl_system *own = &replica->system;
    for (size_t kind = 0; kind < TL_EVENT_KINDS; kind++) {
        for (size_t fate = 0; fate < TL_COUNT(own->fates[kind]); fate++) {
            system->fates[kind][fate] += own->fates[kind][fate];
        }
    }
    system->first_ts = TL_MIN(system->first_ts, own->first_ts);
    system->last_ts = TL_MAX(system->last_ts, own->last_ts);
    void *blocks[] = {own->tids.items,        own->threads.items,
                      own->cpus.items,        own->counters.items,
                      replica->namings,       replica->builder.draft.links.parents.items,
                      own->open_slices.items, replica};
    for (size_t i = 0; i < TL_COUNT(blocks); i++) {
        tl_free(blocks[i]);
    }
}

/* ---- Edges ---- */

TL_INLINE tl_status add_edge(tl_replica *self, tl_edge_kind kind, uint32_t id, uint32_t value, int64_t ts) {
    return TL_PUSH(self->system.memory, &self->edges->edges,
                   (tl_edge){.kind = (uint8_t)kind, .id = id, .value = value, .ts = ts});
}

/* `itid` is TL_NONE to name the tid. */
TL_INLINE tl_status give_name(tl_replica *self, const tl_known_task *task, uint32_t itid) {
    last_naming *last = &self->namings[task->tid];
    bool is_same =
        (last->block == self->block) & (last->name == task->comm) & ((last->itid == itid) | (last->itid == TL_NONE));
    if (TL_LIKELY(is_same) || !task->comm) {
        return TL_OK;
    }
    *last = (last_naming){self->block, task->comm, itid};
    return TL_PUSH(self->system.memory, &self->edges->names,
                   (tl_edge_name){itid == TL_NONE ? task->tid : itid, task->comm, itid == TL_NONE});
}

/* Moves the thread's open slices to the real tracker's stack. */
static tl_status hand_over_stack(tl_replica *self, uint32_t itid) {
    size_t first = self->edges->edges.count;
    while (tl_innermost_slice(&self->system, itid)) {
        TL_TRY(add_edge(self, TL_EDGE_OPEN, itid, tl_pop_slice(&self->system, itid).slice, 0));
    }
    tl_edge *edges = self->edges->edges.items;
    for (size_t end = self->edges->edges.count; first + 1 < end; first++, end--) {
        uint32_t inner = edges[first].value;
        edges[first].value = edges[end - 1].value;
        edges[end - 1].value = inner;
    }
    return TL_OK;
}

static tl_status leave_event(tl_replica *self, const tl_event *event, uint32_t itid) {
    tl_edge_event left = {*event, self->moment + 1, itid, .names_before = (uint32_t)self->edges->names.count};
    size_t counts[TL_EDGE_TABLE_COUNT] = {0};
    tl_count_edge_rows(event, counts);
    for (unsigned place = 0; place < TL_EDGE_TABLE_COUNT; place++) {
        tl_table *table = tl_block_table(self->system.cache, place);
        left.first_rows[place] = table->rows;
        if (place == TL_IN_SLICE) { /* all its cells will be written */
            table->rows += (uint32_t)counts[place];
        }
        for (size_t i = 0; place != TL_IN_SLICE && i < counts[place]; i++) {
            TL_TRY(tl_table_add(table, &(uint32_t){0}));
        }
    }
    TL_TRY(TL_PUSH(self->system.memory, &self->edges->events, left));
    return add_edge(self, TL_EDGE_EVENT, 0, 0, 0);
}

/* ---- Events ---- */

static tl_status track_samples(tl_replica *self, const tl_samples *samples, int64_t ts) {
    for (unsigned i = 0; i < samples->count; i++) {
        const tl_counter_state *counter = &self->system.counters.items[samples->items[i].counter];
        if (TL_UNLIKELY(counter->last_row == TL_NONE && counter->measures != TL_TABLE_COUNT)) {
            TL_TRY(add_edge(self, TL_EDGE_END_SAMPLE, samples->items[i].counter, 0, ts));
        }
    }
    return tl_add_samples(&self->system, samples, ts);
}

TL_INLINE tl_status track_marker(tl_replica *self, const tl_event *event, uint32_t itid) {
    tl_system *system = &self->system;
    const tl_marker *marker = &event->marker;
    if (tl_is_sample(marker)) {
        tl_samples samples;
        TL_TRY(tl_marker_samples(system, event, itid, &samples));
        return track_samples(self, &samples, event->ts);
    }
    if (!tl_is_on_stack(marker)) {
        return leave_event(self, event, itid);
    }
    TL_TRY(tl_thread_of_marker(system, event, &itid));
    bool is_outermost = !tl_innermost_slice(system, itid);
    if (marker->phase == 'E' && is_outermost) {
        return add_edge(self, TL_EDGE_END, itid, 0, event->ts);
    }
    if (marker->phase == 'E') {
        tl_end_slice(system, itid, event->ts);
        return TL_OK;
    }
    TL_TRY(give_name(self, &system->tasks.items[event->task], itid));
    TL_TRY(is_outermost ? add_edge(self, TL_EDGE_CHILD, itid, TL_ROWS(system->cache, SLICE), 0) : TL_OK);
    TL_TRY(tl_begin_marker(system, event, itid));
    if (TL_LIKELY(!tl_has_role(marker))) {
        return TL_OK;
    }
    TL_TRY(hand_over_stack(self, itid));
    return leave_event(self, event, itid);
}

/* At a thread's first switch, the real tracker ends its earlier state, and here it has none. */
TL_INLINE tl_status meet_state(tl_replica *self, tl_edge_kind kind, uint32_t itid, int64_t ts) {
    tl_thread *thread = &self->system.threads.items[itid];
    if (TL_LIKELY(thread->state_row != TL_EARLIER_ROW)) {
        return TL_OK;
    }
    thread->state_row = thread->woken_row = TL_NONE;
    return add_edge(self, kind, itid, 0, ts);
}

/* No two blocks share a time, so a first switch never has the time of the state that it ends. */
TL_INLINE tl_status track_switch(tl_replica *self, const tl_event *event) {
    tl_system *system = &self->system;
    const tl_known_task *next = &system->tasks.items[event->change.next];
    const tl_known_task *previous = &system->tasks.items[event->change.previous];
    const tl_tid *in = &system->tids.items[next->tid];
    const tl_tid *out = &system->tids.items[previous->tid];
    const tl_cpu *cpu = &system->cpus.items[event->cpu];
    if (TL_UNLIKELY(cpu->sched_row == TL_NONE)) {
        TL_TRY(add_edge(self, TL_EDGE_END_RUN, event->cpu, tl_state_of_switch(system, event), event->ts));
    }
    /* The idle thread has no states, and always the same name. */
    if (in->number) {
        TL_TRY(give_name(self, next, TL_NONE));
        TL_TRY(meet_state(self, TL_EDGE_END_WAIT, in->newest, event->ts));
        TL_TRY(cpu->running_row == TL_NONE ? add_edge(self, TL_EDGE_HOLDER, event->cpu, out->newest, 0) : TL_OK);
    }
    if (out->number) {
        TL_TRY(give_name(self, previous, TL_NONE));
        TL_TRY(meet_state(self, TL_EDGE_LEAVE_CPU, out->newest, event->ts));
    }
    return tl_switch_threads(system, event, out->newest, in->newest);
}

TL_INLINE tl_status track_wakeup(tl_replica *self, const tl_event *event, uint32_t itid) {
    uint32_t woken;
    TL_TRY(tl_thread_of_task(&self->system, event->woken, &woken));
    const tl_thread *thread = &self->system.threads.items[woken];
    uint32_t before = thread->woken_row;
    TL_TRY(tl_track_wakeup(&self->system, event, itid));
    bool is_first = thread->state_row == TL_EARLIER_ROW && thread->woken_row != before;
    return is_first ? add_edge(self, TL_EDGE_WAKEUP, woken, thread->woken_row, 0) : TL_OK;
}

static tl_status track_rare_event(tl_replica *self, const tl_event *event, uint32_t itid) {
    tl_system *system = &self->system;
    uint32_t subject = itid;
    if (event->kind == TL_EVENT_BLOCKED_REASON) {
        TL_TRY(tl_thread_of_tid(system, event->values.id, &subject));
        if (system->threads.items[subject].blocked_row != TL_EARLIER_ROW) {
            return tl_track_blocked_reason(system, event);
        }
    } else if (event->kind == TL_EVENT_EXIT || event->kind == TL_EVENT_RENAME) {
        TL_TRY(tl_subject_of(system, event, &subject));
        self->namings[system->threads.items[subject].tid] = (last_naming){0};
    } else if (tl_is_binder(event) || event->kind == TL_EVENT_WORK_START || event->kind == TL_EVENT_WORK_END) {
        TL_TRY(hand_over_stack(self, itid));
    }
    return leave_event(self, event, itid);
}

TL_INLINE tl_status track_event(tl_replica *self, const tl_event *event) {
    tl_system *system = &self->system;
    const tl_known_task *task = &system->tasks.items[event->task];
    tl_advance_to(system, self->moment, &self->changes_done);
    uint32_t itid = system->tids.items[task->tid].newest;
    tl_advance_to(system, self->moment + 1, &self->changes_done);
    TL_TRY(task->itid == TL_NONE ? TL_OK : give_name(self, task, task->itid));
    if (event->kind == TL_EVENT_OTHER) {
        return tl_track_other(system, event, itid);
    }
    tl_receive(system, event);
    if (event->kind == TL_EVENT_MARKER) {
        return track_marker(self, event, itid);
    }
    if (event->kind == TL_EVENT_SWITCH) {
        return track_switch(self, event);
    }
    if (tl_is_kernel_counter(event)) {
        tl_samples samples;
        TL_TRY(tl_kernel_samples(system, event, &samples));
        return track_samples(self, &samples, event->ts);
    }
    return event->kind <= TL_EVENT_WAKING ? track_wakeup(self, event, itid) : track_rare_event(self, event, itid);
}

/* ---- The end of a block ---- */

static tl_status hand_over_thread(tl_replica *self, uint32_t itid) {
    tl_thread *thread = &self->system.threads.items[itid];
    tl_edge edge = {TL_EDGE_THREAD, thread->was_switched, thread->has_slices,
                    itid,           thread->state_row,    .rows = {thread->woken_row, thread->blocked_row}};
    forget_thread(thread);
    if (edge.value == TL_EARLIER_ROW && !edge.has_slices && !tl_innermost_slice(&self->system, itid)) {
        return TL_OK;
    }
    TL_TRY(hand_over_stack(self, itid));
    return TL_PUSH(self->system.memory, &self->edges->edges, edge);
}

/* All that the block has touched has an edge from its first touch. The replica hands it over, and forgets it. */
static tl_status hand_over(tl_replica *self, tl_edge first) {
    tl_system *system = &self->system;
    switch (first.kind) {
    case TL_EDGE_CHILD:
    case TL_EDGE_WAKEUP:
    case TL_EDGE_END_WAIT:
    case TL_EDGE_LEAVE_CPU:
        return hand_over_thread(self, first.id);
    case TL_EDGE_END_RUN: {
        tl_cpu *cpu = &system->cpus.items[first.id];
        tl_edge edge = {TL_EDGE_CPU, .id = first.id, .rows = {cpu->sched_row, cpu->running_row}};
        cpu->sched_row = cpu->running_row = TL_NONE;
        return TL_PUSH(system->memory, &self->edges->edges, edge);
    }
    case TL_EDGE_END_SAMPLE: {
        tl_counter_state counter = system->counters.items[first.id];
        system->counters.items[first.id].last_row = TL_NONE;
        return add_edge(self, TL_EDGE_COUNTER, first.id, counter.last_row, counter.last_ts);
    }
    default:
        return TL_OK;
    }
}

static tl_status end_block(tl_replica *self) {
    tl_edges *edges = self->edges;
    for (size_t i = 0, count = edges->edges.count; i < count; i++) {
        TL_TRY(hand_over(self, edges->edges.items[i]));
    }
    for (unsigned place = 0; place < TL_BLOCK_TABLE_COUNT; place++) {
        tl_table *table = tl_block_table(self->system.cache, place);
        TL_TRY(tl_table_extend(table, table->capacity - table->rows));
    }
    tl_u32_vector spare = edges->parents;
    edges->parents = self->builder.draft.links.parents;
    self->builder.draft.links.parents = (tl_u32_vector){spare.items, 0, spare.capacity};
    return TL_OK;
}

tl_status tl_track_block(tl_replica *replica, const tl_block *block, tl_edges *edges) {
    for (unsigned place = 0; place < TL_BLOCK_TABLE_COUNT; place++) {
        tl_table *table = tl_block_table(replica->system.cache, place);
        table->rows = table->ready = (uint32_t)block->first_rows[place];
        table->capacity = table->rows + (uint32_t)block->row_counts[place];
    }
    replica->block = replica->moment = block->first_moment;
    replica->edges = edges;
    edges->edges.count = edges->events.count = edges->names.count = 0;
    tl_event_block rest = block->events;
    tl_event *event;
    for (size_t count; (count = tl_event_log_take(&replica->system.events, &rest, &event));) {
        for (const tl_event *end = event + count; event < end; event++, replica->moment += 2) {
            tl_prefetch_events(event, end);
            TL_TRY(track_event(replica, event));
        }
    }
    return end_block(replica);
}
