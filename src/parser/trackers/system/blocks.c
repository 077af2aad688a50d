/* Has workers track blocks, and follows their edges in turn. See blocks.h. */
#include "parser/trackers/system/blocks.h"

#include "base/pipeline.h"

typedef struct piece {
    const tl_block *block;
    tl_edges edges;
    char apart[128]; /* so that no two threads write to one cache line */
} piece;

typedef struct tracking {
    tl_system *system;
    tl_block_plan plan;
    size_t next_block;
    size_t changes_done;
    atomic_size_t read_runs;
    piece *pieces;
    tl_replica *replicas[TL_MAX_THREADS];
} tracking;

/* Some hundreds of threads are active in a block, and each has a few edges. */
static size_t block_events(const tl_system *system) {
    return system->builder->chunk_size / 8 + 1;
}

static tl_threads threads_for_blocks(const tl_system *system) {
    return tl_threads_at_most(system->builder->threads, system->events.count / block_events(system));
}

/* Threads that the file's other parts have given the builder may belong to processes that the tracker has yet to
 * meet, and then a marker's thread is not known by its tid and pid alone. */
bool tl_can_track_in_blocks(const tl_system *system) {
    return system->has_named_tasks && !system->builder->plain && !TL_ROWS(system->cache, THREAD) &&
           threads_for_blocks(system).count > 1;
}

/* ---- Edges ---- */

/* The tracker adds rows where the block has left them. */
static tl_status dispatch_into_rows(tl_system *system, const tl_edge_event *left) {
    uint32_t ends[TL_EDGE_TABLE_COUNT];
    for (unsigned place = 0; place < TL_EDGE_TABLE_COUNT; place++) {
        ends[place] = tl_block_table(system->cache, place)->rows;
        tl_block_table(system->cache, place)->rows = left->first_rows[place];
    }
    tl_status status = tl_dispatch(system, &left->event, left->itid);
    for (unsigned place = 0; place < TL_EDGE_TABLE_COUNT; place++) {
        tl_block_table(system->cache, place)->rows = ends[place];
    }
    return status;
}

static tl_status follow_event(tracking *self, const tl_edge_event *left) {
    const tl_event *event = &left->event;
    tl_advance_to(self->system, left->moment, &self->changes_done);
    bool is_role = event->kind == TL_EVENT_MARKER && tl_has_role(&event->marker);
    return is_role ? tl_begin_role(self->system, left->itid, event->marker.role)
                   : dispatch_into_rows(self->system, left);
}

static void give_names(tl_system *system, const tl_edges *edges, size_t *given, size_t end) {
    for (; *given < end; ++*given) {
        tl_edge_name next = edges->names.items[*given];
        tl_naming *owners[] = {&system->threads.items[next.place * !next.is_for_tid].naming,
                               &system->tids.items[next.place * next.is_for_tid].naming};
        tl_give_name(system, owners[next.is_for_tid], next.name);
    }
}

static void take_over_thread(tl_thread *thread, const tl_edge *edge) {
    thread->was_switched |= edge->was_switched;
    thread->has_slices |= edge->has_slices;
    if (edge->value != TL_EARLIER_ROW) {
        thread->state_row = edge->value;
        thread->woken_row = edge->rows[0];
    }
    thread->blocked_row = edge->rows[1] == TL_EARLIER_ROW ? thread->blocked_row : edge->rows[1];
}

TL_INLINE tl_status follow_edge(tl_system *system, const tl_edge *edge) {
    tl_thread *threads = system->threads.items;
    uint32_t id = edge->id;
    switch (edge->kind) {
    case TL_EDGE_CHILD: {
        const tl_open_slice *parent = tl_innermost_slice(system, id);
        return parent ? tl_build_parent(system->builder, edge->value, parent->slice) : TL_OK;
    }
    case TL_EDGE_OPEN:
        return tl_push_slice(system, id, edge->value);
    case TL_EDGE_END:
        tl_end_marker(system, id, edge->ts);
        break;
    case TL_EDGE_WAKEUP:
        threads[id].woken_row = threads[id].woken_row == TL_NONE ? edge->value : threads[id].woken_row;
        break;
    case TL_EDGE_END_WAIT:
        tl_end_wait(system, id, edge->ts);
        break;
    case TL_EDGE_LEAVE_CPU:
        tl_leave_cpu(system, id, edge->ts);
        break;
    case TL_EDGE_THREAD:
        take_over_thread(&threads[id], edge);
        break;
    case TL_EDGE_END_RUN:
        tl_end_run(system, id, edge->ts, edge->value);
        break;
    case TL_EDGE_HOLDER:
        tl_check_holder(system, id, edge->value);
        break;
    case TL_EDGE_CPU: {
        tl_cpu *cpu = &system->cpus.items[id];
        cpu->sched_row = edge->rows[0];
        cpu->running_row = edge->rows[1] == TL_NONE ? cpu->running_row : edge->rows[1];
        break;
    }
    case TL_EDGE_END_SAMPLE:
        tl_end_sample(system, id, edge->ts);
        break;
    default:
        system->counters.items[id].last_row = edge->value;
        system->counters.items[id].last_ts = edge->ts;
    }
    return TL_OK;
}

/* An edge's rows lie scattered among those that other threads wrote, so each would keep this one waiting. */

TL_INLINE void prefetch_state(const tl_cache *cache, uint32_t row) {
    if (row != TL_NONE) {
        __builtin_prefetch(&TL_I64S(cache, THREAD_STATE, TS)[row]);
        __builtin_prefetch(&TL_I64S(cache, THREAD_STATE, DUR)[row], 1);
        __builtin_prefetch(&TL_LABELS(cache, THREAD_STATE, STATE)[row], 1);
    }
}

TL_INLINE void prefetch_times(const tl_cache *cache, uint32_t slice) {
    __builtin_prefetch(&TL_I64S(cache, SLICE, TS)[slice], 1);
    __builtin_prefetch(&TL_I64S(cache, SLICE, DUR)[slice], 1);
}

TL_INLINE void prefetch_new_slice(const tl_cache *cache, const tl_edge_event *left) {
    uint32_t slice = left->first_rows[TL_IN_SLICE];
    prefetch_times(cache, slice);
    __builtin_prefetch(&TL_U32S(cache, SLICE, NAME)[slice], 1);
    __builtin_prefetch(&TL_U32S(cache, SLICE, CATEGORY)[slice], 1);
    __builtin_prefetch(&TL_U32S(cache, SLICE, TRACK_ID)[slice], 1);
    __builtin_prefetch(&TL_U32S(cache, SLICE, ARGS)[slice], 1);
    __builtin_prefetch(&TL_U32S(cache, SLICE, ARG_COUNT)[slice], 1);
    __builtin_prefetch(&TL_LABELS(cache, SLICE, KIND)[slice], 1);
    __builtin_prefetch(&TL_U32S(cache, CALLSTACK, ID)[left->first_rows[TL_IN_CALLSTACK]], 1);
}

TL_INLINE void prefetch_edge(const tl_system *system, const tl_edge *edge) {
    if (edge->kind == TL_EDGE_OPEN) {
        prefetch_times(system->cache, edge->value);
    } else if (edge->kind == TL_EDGE_WAKEUP) {
        prefetch_state(system->cache, edge->value);
    } else if (edge->kind == TL_EDGE_END_WAIT || edge->kind == TL_EDGE_LEAVE_CPU) {
        prefetch_state(system->cache, system->threads.items[edge->id].state_row);
    }
}

/* ---- The pipeline ---- */

static tl_status next_block(void *context, size_t slot, bool *filled) {
    tracking *self = context;
    *filled = self->next_block < self->plan.blocks.count;
    self->pieces[slot].block = &self->plan.blocks.items[self->next_block++];
    return TL_OK;
}

static tl_status track_block(void *context, size_t slot, unsigned worker) {
    const tracking *self = context;
    return tl_track_block(self->replicas[worker], self->pieces[slot].block, &self->pieces[slot].edges);
}

static tl_status follow_edges(void *context, size_t slot) {
    tracking *self = context;
    tl_system *system = self->system;
    const tl_edges *edges = &self->pieces[slot].edges;
    enum { EDGES_AHEAD = 12, EVENTS_AHEAD = 6 };
    size_t names = 0;
    for (size_t i = 0, events = 0; i < edges->edges.count; i++) {
        const tl_edge *edge = &edges->edges.items[i];
        prefetch_edge(system, &edges->edges.items[TL_MIN(i + EDGES_AHEAD, edges->edges.count - 1)]);
        if (edge->kind != TL_EDGE_EVENT) {
            TL_TRY(follow_edge(system, edge));
            continue;
        }
        prefetch_new_slice(system->cache, &edges->events.items[TL_MIN(events + EVENTS_AHEAD, edges->events.count - 1)]);
        give_names(system, edges, &names, edges->events.items[events].names_before);
        TL_TRY(follow_event(self, &edges->events.items[events++]));
    }
    give_names(system, edges, &names, edges->names.count);
    self->read_runs = self->pieces[slot].block->events.end.run;
    tl_u32_vector *parents = &system->builder->draft.links.parents;
    if (edges->parents.count) {
        TL_TRY(TL_RESERVE(system->memory, parents, edges->parents.count));
        memcpy(parents->items + parents->count, edges->parents.items, edges->parents.count * sizeof *parents->items);
        parents->count += edges->parents.count;
    }
    return TL_OK;
}

static void free_read_events(void *context) {
    tracking *self = context;
    tl_event_log_release(&self->system->events, self->read_runs);
}

static tl_status add_rows_of_blocks(tl_cache *cache, const tl_block_plan *plan) {
    for (unsigned place = 0; place < TL_BLOCK_TABLE_COUNT; place++) {
        tl_table *table = tl_block_table(cache, place);
        TL_TRY(plan->end_rows[place] < TL_EARLIER_ROW ? tl_table_reserve(table, plan->end_rows[place] - table->rows)
                                                      : TL_ERROR_LIMIT);
        table->rows = table->ready = (uint32_t)plan->end_rows[place];
    }
    return TL_OK;
}

/* Fresh pages would otherwise be cleared in turn. */
static tl_status provide_memory(tl_system *system, const tl_block_plan *plan) {
    tl_u32_vector *parents = &system->builder->draft.links.parents;
    size_t words = 2 * (plan->end_rows[TL_IN_SLICE] - TL_ROWS(system->cache, SLICE));
    TL_TRY(TL_RESERVE(system->memory, parents, words));
    tl_prefault_block(system->builder->threads, parents->items, words * sizeof *parents->items);
    TL_TRY(tl_binder_reserve(system, plan->end_rows[TL_IN_ARGS] - TL_ROWS(system->cache, ARGS)));
    return add_rows_of_blocks(system->cache, plan);
}

/* Where threads or counters are about as many as events, replicas would take more than they give. */
static tl_threads threads_for_replicas(const tl_system *system) {
    enum { EVENTS_PER_COPIED_ITEM = 4, SMALL_REPLICA = 1024 };
    size_t items = system->threads.count + system->cpus.count + system->counters.count;
    tl_threads threads = threads_for_blocks(system);
    return items < SMALL_REPLICA ? threads
                                 : tl_threads_at_most(threads, system->events.count / items / EVENTS_PER_COPIED_ITEM);
}

static tl_status track_blocks(tracking *self) {
    tl_system *system = self->system;
    tl_threads threads = threads_for_replicas(system);
    tl_pipeline stages = {self,
                          threads,
                          false,
                          next_block,
                          track_block,
                          follow_edges,
                          free_read_events,
                          tl_spare_slots_for(threads, self->plan.blocks.count / 16)};
    size_t slots = tl_pipeline_slot_count(&stages);
    self->pieces = tl_alloc_zero(system->memory, slots, sizeof *self->pieces);
    tl_status status = self->pieces ? provide_memory(system, &self->plan) : TL_ERROR_MEMORY;
    for (unsigned worker = 0; worker < threads.count && status == TL_OK; worker++) {
        status = tl_replica_open(system, &self->replicas[worker]);
    }
    if (status == TL_OK) {
        status = tl_pipeline_run(&stages);
    }
    for (unsigned worker = 0; worker < threads.count; worker++) {
        tl_replica_close(self->replicas[worker], system);
    }
    for (size_t slot = 0; self->pieces && slot < slots; slot++) {
        TL_VECTOR_FREE(&self->pieces[slot].edges.edges);
        TL_VECTOR_FREE(&self->pieces[slot].edges.events);
        TL_VECTOR_FREE(&self->pieces[slot].edges.names);
        TL_VECTOR_FREE(&self->pieces[slot].edges.parents);
    }
    tl_free(self->pieces);
    return status;
}

tl_status tl_track_in_blocks(tl_system *system) {
    tracking self = {system};
    uint32_t first_set = TL_ROWS(system->cache, ARG_SET);
    tl_status status = tl_survey(system, threads_for_blocks(system), block_events(system), &self.plan);
    status = status == TL_OK ? track_blocks(&self) : status;
    TL_VECTOR_FREE(&self.plan.blocks);
    TL_TRY(status);
    tl_advance_to(system, UINT64_MAX, &self.changes_done);
    return tl_drop_unused_arg_sets(system, first_set);
}
