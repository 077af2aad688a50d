/* Scheduling for Perfetto's viewer: a sched_switch for each row of sched_slice, and the threads that they name. */
#include "export/packets.h"

enum { TREE_THREAD = 2, THREAD_TID = 1, THREAD_TGID = 3 };
enum { BUNDLE_CPU = 1, BUNDLE_EVENT = 2, EVENT_TIMESTAMP = 1, EVENT_TID = 2, EVENT_SWITCH = 4 };
enum { SWITCH_PREVIOUS = 1, SWITCH_STATE = 4, SWITCH_NEXT = 5 }; /* each thread has a name, a tid and a priority */

tl_status tl_list_cpu_turns(const tl_cache *cache, tl_cpu_turn **turns) {
    if (!TL_ROWS(cache, SCHED_SLICE) || TL_ROWS(cache, TRACE) != 1) {
        return TL_OK;
    }
    *turns = tl_alloc(cache->memory, TL_ROWS(cache, SCHED_SLICE), sizeof **turns);
    tl_map latest = {0};
    tl_status status = *turns ? TL_OK : TL_ERROR_MEMORY;
    for (uint32_t row = 0; status == TL_OK && row < TL_ROWS(cache, SCHED_SLICE); row++) {
        uint32_t cpu = TL_U32S(cache, SCHED_SLICE, CPU)[row];
        uint32_t previous = tl_map_get(&latest, cpu, 0);
        (*turns)[row] = (tl_cpu_turn){previous, true};
        if (previous != TL_NONE) {
            (*turns)[previous].is_last = false;
        }
        status = tl_map_put(cache->memory, &latest, cpu, 0, row);
    }
    tl_map_free(&latest);
    return status;
}

static uint64_t tid_of(const tl_packet_writer *self, uint32_t itid) {
    int64_t tid = itid == TL_NONE ? 0 : TL_MAX(TL_I64S(self->cache, THREAD, TID)[itid], 0);
    uint32_t lane = tid ? self->timeline->thread_lanes[itid] : TL_NONE;
    return (uint64_t)(lane == TL_NONE ? tid : self->timeline->lanes.items[lane].tid);
}

/* A thread that has a track is described there. */
void tl_packet_thread(tl_packet_writer *self, uint32_t itid) {
    const tl_cache *cache = self->cache;
    uint32_t ipid = TL_U32S(cache, THREAD, IPID)[itid];
    int64_t pid = ipid == TL_NONE ? 0 : TL_I64S(cache, PROCESS, PID)[ipid];
    if (pid <= 0 || !tid_of(self, itid) || self->timeline->thread_lanes[itid] != TL_NONE) {
        return;
    }
    size_t tree = tl_packet_begin(self, TL_PB_PACKET_PROCESS_TREE, NULL);
    size_t thread = tl_open_message(self->sink, TREE_THREAD);
    tl_put_number(self->sink, THREAD_TID, tid_of(self, itid));
    tl_put_number(self->sink, THREAD_TGID, (uint64_t)pid);
    tl_close_message(self->sink, thread);
    tl_packet_end(self, tree);
}

/* The kernel's bits, as Perfetto reads them in a trace that does not name its kernel. */
static uint64_t state_bits(uint8_t state) {
    static const uint16_t bits[UINT8_MAX + 1] = {
        [TL_STATE_SLEEPING] = 1,      [TL_STATE_BLOCKED] = 2,          [TL_STATE_BLOCKED_IO] = 2,
        [TL_STATE_BLOCKED_NO_IO] = 2, [TL_STATE_STOPPED] = 4,          [TL_STATE_TRACED] = 8,
        [TL_STATE_DEAD] = 16,         [TL_STATE_ZOMBIE] = 32,          [TL_STATE_KILLABLE] = 130,
        [TL_STATE_KILLABLE_IO] = 130, [TL_STATE_KILLABLE_NO_IO] = 130, [TL_STATE_TRACED_KILLABLE] = 136,
        [TL_STATE_PARKED] = 512,      [TL_STATE_IDLE] = 1026,          [TL_STATE_PREEMPTED] = 2048,
    };
    return bits[state];
}

static uint32_t thread_of(const tl_cache *cache, uint32_t row) {
    return row == TL_NONE ? TL_NONE : TL_U32S(cache, SCHED_SLICE, ITID)[row];
}

static void put_thread(const tl_packet_writer *self, uint32_t first_field, uint32_t row) {
    uint32_t itid = thread_of(self->cache, row);
    tl_string name = itid == TL_NONE ? TL_NO_STRING : TL_U32S(self->cache, THREAD, NAME)[itid];
    int64_t priority = row == TL_NONE ? TL_NULL_I64 : TL_I64S(self->cache, SCHED_SLICE, PRIORITY)[row];
    tl_put_bytes(self->sink, first_field, tl_cache_text(self->cache, name));
    tl_put_number(self->sink, first_field + 1, tid_of(self, itid));
    tl_put_number(self->sink, first_field + 2, priority == TL_NULL_I64 ? 0 : (uint64_t)priority);
}

/* TL_NONE stands for the idle task. */
static void put_switch(const tl_packet_writer *self, int64_t ts, uint32_t previous, uint32_t next) {
    tl_sink *sink = self->sink;
    size_t event = tl_open_message(sink, BUNDLE_EVENT);
    tl_put_number(sink, EVENT_TIMESTAMP, (uint64_t)tl_timeline_time(self->timeline, ts));
    tl_put_number(sink, EVENT_TID, tid_of(self, thread_of(self->cache, previous)));
    size_t body = tl_open_message(sink, EVENT_SWITCH);
    put_thread(self, SWITCH_PREVIOUS, previous);
    tl_put_number(sink, SWITCH_STATE,
                  previous == TL_NONE ? 0 : state_bits(TL_LABELS(self->cache, SCHED_SLICE, END_STATE)[previous]));
    put_thread(self, SWITCH_NEXT, next);
    tl_close_message(sink, body);
    tl_close_message(sink, event);
}

void tl_packet_switches(tl_packet_writer *self, const tl_cpu_turn *turns, uint32_t row) {
    int64_t ts = TL_I64S(self->cache, SCHED_SLICE, TS)[row];
    int64_t dur = TL_I64S(self->cache, SCHED_SLICE, DUR)[row];
    size_t bundle = tl_packet_begin(self, TL_PB_PACKET_FTRACE, NULL);
    tl_put_number(self->sink, BUNDLE_CPU, TL_U32S(self->cache, SCHED_SLICE, CPU)[row]);
    put_switch(self, ts, turns[row].previous, row);
    /* In a piece of a trace, the last turn has an end although nothing follows it. */
    if (turns[row].is_last && dur != TL_NULL_I64) {
        put_switch(self, tl_end_of(ts, dur), row, TL_NONE);
    }
    tl_packet_end(self, bundle);
}
