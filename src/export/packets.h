/* Writes the packets of one piece of a Perfetto trace. Each piece begins the sequence anew, so that it interns its
 * strings without the others. */
#ifndef TL_EXPORT_PACKETS_H
#define TL_EXPORT_PACKETS_H

#include "base/map.h"
#include "base/perfetto_fields.h"
#include "export/facts.h"
#include "export/protobuf.h"

typedef struct tl_packet_writer {
    const tl_timeline *timeline;
    const tl_cache *cache;
    tl_sink *sink;
    tl_sink interned; /* the entries that the packet being written is the first to use */
    tl_map iids;      /* (table, where the text is) to its iid */
    size_t packet;
    bool has_begun;
} tl_packet_writer;

static inline tl_packet_writer tl_packets_begin(const tl_timeline *timeline, tl_sink *sink) {
    return (tl_packet_writer){timeline, timeline->cache, sink, .interned.memory = sink->memory};
}

tl_status tl_packets_end(tl_packet_writer *self);

/* Opens a packet and the field that is its content, and returns what tl_packet_end needs. `ts` may be NULL. */
size_t tl_packet_begin(tl_packet_writer *self, uint32_t content, const int64_t *ts);
void tl_packet_end(tl_packet_writer *self, size_t content);

/* Writes a text's iid. The text lies in the pool or in a descriptor, so that its address tells it from others. */
void tl_packet_interned(tl_packet_writer *self, uint32_t field, uint32_t table, tl_text text);

/* A slice's arguments and facts, as the annotations of an event. */
void tl_packet_args(tl_packet_writer *self, tl_fact_cursor *cursor, uint32_t slice);

/* A whole packet. */
void tl_packet_record(tl_packet_writer *self, const tl_facts *facts);

/* ---- scheduling.c: what ran on each CPU, as the kernel's own events ---- */

/* A row of sched_slice among those of its CPU. */
typedef struct tl_cpu_turn {
    uint32_t previous;
    bool is_last;
} tl_cpu_turn;

/* `turns` stays NULL without scheduling, and for several traces, whose CPUs and tids would collide. */
tl_status tl_list_cpu_turns(const tl_cache *cache, tl_cpu_turn **turns);

void tl_packet_thread(tl_packet_writer *self, uint32_t itid);
void tl_packet_switches(tl_packet_writer *self, const tl_cpu_turn *turns, uint32_t row);

#endif
