#include "parser/trackers/system/event_log.h"

#include "base/sort.h"

/* A block fills one huge page. */
enum { BLOCK_BYTES = TL_LARGE_BLOCK, BLOCK_EVENTS = BLOCK_BYTES / sizeof(tl_event) };

/* Makes room in the last block for some of `wanted` more events. The first block grows, for the sake of small traces.
 */
static tl_status make_room(tl_memory *memory, tl_event_run *run, size_t wanted) {
    if (run->count == run->blocks.count * BLOCK_EVENTS) {
        TL_TRY(TL_PUSH(memory, &run->blocks, (tl_event_block){0}));
    }
    tl_event_block *block = &run->blocks.items[run->blocks.count - 1];
    if (block->left + wanted <= block->capacity || block->capacity == BLOCK_EVENTS) {
        return TL_OK;
    }
    size_t capacity = run->blocks.count > 1 ? BLOCK_EVENTS : TL_MIN(2 * (block->left + wanted), BLOCK_EVENTS);
    tl_event *events =
        tl_realloc(memory, block->events, 1, capacity == BLOCK_EVENTS ? BLOCK_BYTES : capacity * sizeof *events);
    if (!events) {
        return TL_ERROR_MEMORY;
    }
    block->events = events;
    block->capacity = (uint32_t)capacity;
    return TL_OK;
}

static tl_status append_to_run(tl_memory *memory, tl_event_run *run, const tl_event *events, size_t count) {
    while (count) {
        TL_TRY(make_room(memory, run, count));
        tl_event_block *block = &run->blocks.items[run->blocks.count - 1];
        uint32_t taken = (uint32_t)TL_MIN(count, block->capacity - block->left);
        memcpy(block->events + block->left, events, taken * sizeof *events);
        block->left += taken;
        run->count += taken;
        events += taken;
        count -= taken;
    }
    return TL_OK;
}

tl_status tl_event_log_append(tl_memory *memory, tl_event_log *log, const tl_event *events, size_t count) {
    int64_t last = log->in_order.count ? log->last_ts : INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        log->kind_counts[events[i].kind]++;
    }
    for (size_t end = 0; end < count;) {
        size_t start = end;
        while (end < count && events[end].ts >= last && !log->plain) {
            last = events[end++].ts;
        }
        TL_TRY(append_to_run(memory, &log->in_order, events + start, end - start));
        start = end;
        while (end < count && (events[end].ts < last || log->plain)) {
            end++;
        }
        TL_TRY(append_to_run(memory, &log->late, events + start, end - start));
    }
    log->last_ts = last;
    return TL_OK;
}

tl_status tl_event_log_foresee(tl_memory *memory, tl_event_log *log, const tl_event *events, size_t count) {
    log->last_ts = INT64_MIN;
    return append_to_run(memory, &log->late, events, count);
}

TL_INLINE tl_event *event_at(const tl_event_run *run, uint32_t place) {
    return &run->blocks.items[place / BLOCK_EVENTS].events[place % BLOCK_EVENTS];
}

tl_status tl_event_log_sort(tl_memory *memory, tl_threads threads, tl_event_log *log) {
    uint32_t count = log->late.count;
    if (!count) {
        return TL_OK;
    }
    int64_t *times = tl_alloc(memory, count, sizeof *times);
    log->late_order = tl_alloc(memory, count, sizeof *log->late_order);
    tl_status status = TL_ERROR_MEMORY;
    if (times && log->late_order) {
        for (uint32_t place = 0; place < count; place++) {
            times[place] = event_at(&log->late, place)->ts;
        }
        status = tl_sort_by_i64(memory, threads, times, count, log->late_order);
    }
    tl_free(times);
    return status;
}

/* `count` events of the block that holds `place` have been tracked. */
static void release(tl_event_run *run, uint32_t place, uint32_t count) {
    tl_event_block *block = &run->blocks.items[place / BLOCK_EVENTS];
    run->read += count;
    block->left -= count;
    if (!block->left) {
        tl_free(block->events);
        block->events = NULL;
    }
}

/* How many of the events in order come next: those up to time `limit`, but few enough to stay in the CPU's cache. */
static uint32_t count_in_order(const tl_event_run *run, int64_t limit) {
    enum { MOST = 1024 };
    if (run->read == run->count) {
        return 0;
    }
    const tl_event *next = event_at(run, run->read);
    uint32_t most = TL_MIN(run->blocks.items[run->read / BLOCK_EVENTS].left, (uint32_t)MOST);
    uint32_t count = next[most - 1].ts <= limit ? most : 0;
    while (count < most && next[count].ts <= limit) {
        count++;
    }
    return count;
}

/* A late event comes after those in order that have its time: they were all there before the one that made it late. */
static int64_t time_of_next_late(const tl_event_log *log) {
    return log->late.read < log->late.count ? event_at(&log->late, log->late_order[log->late.read])->ts : INT64_MAX;
}

static tl_status visit_next_late(tl_event_log *log, tl_event_visitor visit, void *context) {
    enum { AHEAD = 16 };
    tl_event_run *late = &log->late;
    uint32_t place = log->late_order[late->read];
    if (late->count - late->read > AHEAD) {
        __builtin_prefetch(event_at(late, log->late_order[late->read + AHEAD]));
    }
    TL_TRY(visit(context, event_at(late, place), 1));
    release(late, place, 1);
    return TL_OK;
}

tl_status tl_event_log_drain(tl_event_log *log, tl_event_visitor visit, void *context) {
    tl_event_run *in_order = &log->in_order;
    while (log->late.read < log->late.count || in_order->read < in_order->count) {
        uint32_t count = count_in_order(in_order, time_of_next_late(log));
        if (count) {
            TL_TRY(visit(context, event_at(in_order, in_order->read), count));
            release(in_order, in_order->read, count);
        } else {
            TL_TRY(visit_next_late(log, visit, context));
        }
    }
    return TL_OK;
}

tl_status tl_event_log_merge(tl_event_log *log, tl_event *events, size_t count, tl_event_visitor visit, void *context) {
    for (size_t end = 0; end < count;) {
        size_t start = end;
        int64_t last = log->last_ts;
        for (int64_t limit = time_of_next_late(log);
             end < count && events[end].ts >= last && events[end].ts <= limit;) {
            last = events[end++].ts;
        }
        log->last_ts = last;
        if (end > start) {
            TL_TRY(visit(context, events + start, end - start));
        } else if (events[end].ts < last) {
            log->met++;
            end++;
        } else {
            TL_TRY(visit_next_late(log, visit, context));
        }
    }
    return TL_OK;
}

static void free_run(tl_event_run *run) {
    for (size_t i = 0; i < run->blocks.count; i++) {
        tl_free(run->blocks.items[i].events);
    }
    TL_VECTOR_FREE(&run->blocks);
}

void tl_event_log_free(tl_event_log *log) {
    free_run(&log->in_order);
    free_run(&log->late);
    tl_free(log->late_order);
    log->late_order = NULL;
}
