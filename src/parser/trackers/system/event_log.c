#include "parser/trackers/system/event_log.h"

#include "base/sort.h"

tl_status tl_pack_events(tl_memory *memory, tl_event_store *store, tl_event_vector *events, tl_packed_events *packed) {
    size_t count = events->count;
    if (!count) {
        return TL_OK;
    }
    /* A slab is as large as all before it, for the sake of small traces. */
    store->count += count;
    tl_event *kept = tl_slabs_alloc(memory, &store->slabs, count * sizeof *kept, store->count / count);
    if (!kept) {
        return TL_ERROR_MEMORY;
    }
    size_t in_order = 0;
    size_t late = 0;
    int64_t latest = INT64_MIN;
    for (const tl_event *event = events->items; event < events->items + count; event++) {
        packed->kind_counts[event->kind]++;
        if (TL_LIKELY(event->ts >= latest)) {
            latest = event->ts;
            kept[in_order++] = *event;
        } else {
            events->items[late++] = *event;
        }
    }
    memcpy(kept + in_order, events->items, late * sizeof *kept);
    packed->events = kept;
    packed->in_order = in_order;
    packed->count = count;
    events->count = 0;
    return TL_OK;
}

tl_status tl_event_log_append(tl_memory *memory, tl_event_log *log, tl_packed_events *packed) {
    tl_event *events = packed->events;
    int64_t latest = log->runs.count ? log->runs.items[log->runs.count - 1].latest : INT64_MIN;
    size_t first = 0;
    while (first < packed->in_order && (events[first].ts < latest || log->plain)) {
        first++;
    }
    tl_event_run run = {events, events + first, packed->in_order - first,
                        TL_MAX(latest, events[packed->in_order - 1].ts)};
    TL_TRY(TL_RESERVE(memory, &log->late, packed->count - run.count));
    TL_TRY(TL_PUSH(memory, &log->runs, run));
    for (size_t i = 0; i < packed->count - run.count; i++) {
        log->late.items[log->late.count++] = &events[i < first ? i : i + run.count];
    }
    for (size_t kind = 0; kind < TL_EVENT_KINDS; kind++) {
        log->kind_counts[kind] += packed->kind_counts[kind];
    }
    log->count += packed->count;
    *packed = (tl_packed_events){0};
    return TL_OK;
}

typedef struct late_events {
    tl_event **events;
    int64_t *times;
} late_events;

/* Each is a wait for memory. */
static tl_status fetch_times(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const late_events self = *(const late_events *)context;
    for (size_t i = begin; i < end; i++) {
        self.times[i] = self.events[i]->ts;
    }
    return TL_OK;
}

tl_status tl_event_log_sort(tl_memory *memory, tl_threads threads, tl_event_log *log) {
    size_t count = log->late.count;
    if (!count) {
        return TL_OK;
    }
    int64_t *times = tl_alloc(memory, count, sizeof *times);
    uint32_t *order = tl_alloc(memory, count, sizeof *order);
    tl_status status = TL_ERROR_MEMORY;
    if (times && order) {
        enum { GRAIN = 1 << 12 };
        tl_parallel_ranges(threads, count, GRAIN, fetch_times, &(late_events){log->late.items, times});
        status = tl_sort_by_i64(memory, threads, times, count, order);
    }
    tl_free(times);
    tl_event **sorted = status == TL_OK ? tl_alloc(memory, count, sizeof(tl_event *)) : NULL;
    if (sorted) {
        for (size_t i = 0; i < count; i++) {
            sorted[i] = log->late.items[order[i]];
        }
        tl_free(log->late.items);
        log->late.items = sorted;
        log->late.capacity = count;
    }
    tl_free(order);
    return sorted ? TL_OK : TL_ERROR_MEMORY;
}

/* How many of these, which are in order, are not after `limit`. Often that is all of them, or very few. */
static size_t count_until(const tl_event *events, size_t count, int64_t limit) {
    size_t found = count && events[count - 1].ts <= limit ? count : 0;
    while (found < count && events[found].ts <= limit) {
        found++;
    }
    return found;
}

bool tl_event_log_cut(const tl_event_log *log, size_t wanted, tl_event_block *block) {
    const tl_event_run *runs = log->runs.items;
    tl_log_place end = block->next = block->end;
    if (end.run == log->runs.count) {
        return false;
    }
    size_t late_left = log->late.count - end.late;
    int64_t until = late_left > wanted ? log->late.items[end.late + wanted]->ts : INT64_MAX;
    for (size_t count = 0; end.run < log->runs.count && runs[end.run].latest <= until; end.run++, end.in_run = 0) {
        count += runs[end.run].count - end.in_run;
        until = count >= wanted ? runs[end.run].latest : until;
    }
    if (end.run < log->runs.count) {
        end.in_run += count_until(runs[end.run].events + end.in_run, runs[end.run].count - end.in_run, until);
    }
    while (end.late < log->late.count && log->late.items[end.late]->ts <= until) {
        end.late++;
    }
    block->end = end;
    return true;
}

/* A late event comes after those in order that have its time: they were all there before the one that made it late. */
size_t tl_event_log_take(const tl_event_log *log, tl_event_block *block, tl_event **events) {
    enum { AHEAD = 16 };
    tl_log_place *next = &block->next;
    while (next->run < block->end.run && next->in_run == log->runs.items[next->run].count) {
        next->run++;
        next->in_run = 0;
    }
    size_t late_left = block->end.late - next->late;
    size_t count = (next->run < block->end.run ? log->runs.items[next->run].count : block->end.in_run) - next->in_run;
    if (count) {
        *events = log->runs.items[next->run].events + next->in_run;
        count = late_left ? count_until(*events, count, log->late.items[next->late]->ts) : count;
        next->in_run += count;
    }
    if (count || !late_left) {
        return count;
    }
    __builtin_prefetch(log->late.items[next->late + TL_MIN(late_left - 1, (size_t)AHEAD)]);
    *events = log->late.items[next->late++];
    return 1;
}

void tl_event_log_release(tl_event_log *log, size_t runs) {
    for (size_t next = log->freed_runs; next < runs; next = log->freed_runs) {
        if (atomic_compare_exchange_strong(&log->freed_runs, &next, next + 1)) {
            tl_free(log->runs.items[next].allocation);
        }
    }
}

void tl_event_log_free(tl_event_log *log) {
    tl_event_log_release(log, log->runs.count);
    TL_VECTOR_FREE(&log->runs);
    TL_VECTOR_FREE(&log->late);
}
