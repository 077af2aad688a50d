#include "parser/formats/perfetto/packets.h"

#include "base/perfetto_fields.h"
#include "base/pipeline.h"
#include "parser/readers/input/decoder.h"
#include "parser/readers/protobuf/wire.h"

enum {
    PACKET_TAG = TL_PB_TRACE_PACKET << 3 | TL_WIRE_BYTES,
    /* While searching after damage, so that a run of bytes that look like long packets costs linear time. */
    FIELDS_TO_JUDGE = 64,
    PACKETS_TO_BE_SURE = 3,
    MOST_UNPACKED_AHEAD = 8 << 20
};

/* ---- One packet's frame ---- */

typedef enum framing { FRAME_WHOLE, FRAME_CUT, FRAME_NONE } framing;

/* The packet that begins `text`, which is not empty. For one that is cut, `body` is what there is of it. */
TL_INLINE framing read_frame(tl_text text, tl_text *body) {
    const char *end = text.data + text.length;
    *body = (tl_text){end, 0};
    if (text.data[0] != PACKET_TAG) {
        return FRAME_NONE;
    }
    uint64_t length;
    const char *start = tl_proto_varint(text.data + 1, end, &length);
    if (!start) {
        return text.length <= TL_MAX_VARINT ? FRAME_CUT : FRAME_NONE;
    }
    if (length > TL_MAX_STRING) {
        return FRAME_NONE;
    }
    *body = (tl_text){start, TL_MIN(length, (size_t)(end - start))};
    return body->length == length ? FRAME_WHOLE : FRAME_CUT;
}

static bool is_compressed(uint64_t number) {
    return number == TL_PB_PACKET_ZLIB || number == TL_PB_PACKET_ZSTD;
}

/* The content of a compressed packet, or what a cut left of it; its number is 0 for other packets. Nothing comes before
 * that content but, at most, a few numbers. */
TL_INLINE tl_proto_field compressed_content(tl_text body) {
    const char *end = body.data + body.length;
    uint64_t tag;
    uint64_t value;
    for (const char *at = body.data;
         (at = tl_proto_varint(at, end, &tag)) && (at = tl_proto_varint(at, end, &value));) {
        if ((tag & 7) == TL_WIRE_BYTES && is_compressed(tag >> 3)) {
            return (tl_proto_field){(uint32_t)(tag >> 3), TL_WIRE_BYTES, 0, {at, TL_MIN(value, (size_t)(end - at))}};
        }
        if ((tag & 7) != TL_WIRE_VARINT) {
            break;
        }
    }
    return (tl_proto_field){0};
}

typedef struct verdict {
    bool is_damaged;
    bool is_stamped; /* it has what messages inside packets hardly have: a sequence or a time, beside some content */
    bool is_known;   /* it has content that we read */
} verdict;

static verdict judge(tl_text body) {
    verdict found = {0};
    bool has_stamp = false;
    bool has_content = false;
    tl_proto packet = tl_proto_open(body, &found.is_damaged);
    tl_proto_field field;
    for (unsigned count = 0; count < FIELDS_TO_JUDGE && tl_proto_next(&packet, &field); count++) {
        uint32_t number = field.number;
        if (field.type == TL_WIRE_BYTES) {
            has_content = true;
            has_stamp |= is_compressed(number) || number == TL_PB_PACKET_TRACK;
            found.is_known |= number == TL_PB_PACKET_FTRACE || number == TL_PB_PACKET_PROCESS_TREE ||
                              number == TL_PB_PACKET_CLOCK_SNAPSHOT || number == TL_PB_PACKET_TRACK_EVENT ||
                              number == TL_PB_PACKET_GPU_COUNTERS || number == TL_PB_PACKET_RENDER_STAGE;
        } else if (field.type == TL_WIRE_VARINT) {
            has_stamp |= number == TL_PB_PACKET_SEQUENCE || number == TL_PB_PACKET_TIMESTAMP;
        }
    }
    found.is_stamped = has_stamp && has_content && !found.is_damaged;
    return found;
}

/* The format has no magic number, and its first byte is a line feed. So it takes packets that follow each other.
 * Enough of them outweigh any look that the texts within them have. */
tl_match tl_perfetto_detect(tl_text head) {
    unsigned good = 0;
    while (head.length && good < PACKETS_TO_BE_SURE) {
        tl_text body;
        framing frame = read_frame(head, &body);
        if (frame == FRAME_CUT && compressed_content(body).number) {
            return TL_MATCH_LIKELY;
        }
        if (frame != FRAME_WHOLE) {
            bool is_longer_than_head = frame == FRAME_CUT && body.length >= TL_HEAD_SIZE / 2;
            return good || is_longer_than_head ? TL_MATCH_POSSIBLE : TL_MATCH_NO;
        }
        verdict found = judge(body);
        good += found.is_stamped || (found.is_known && !found.is_damaged);
        head = tl_text_after(head, (size_t)(body.data + body.length - head.data));
    }
    return good == PACKETS_TO_BE_SURE ? TL_MATCH_MAGIC : good ? TL_MATCH_LIKELY : TL_MATCH_NO;
}

/* ---- The stream ---- */

typedef enum span_kind { SPAN_PACKETS, SPAN_COMPRESSED, SPAN_UNPACKED, SPAN_PARTLY_UNPACKED, SPAN_LOST } span_kind;

/* A run of whole packets, or the beginning of what is none. */
typedef struct span {
    span_kind kind;
    int64_t offset;
    size_t begin; /* in the piece's bytes or, once unpacked, in `unpacked` */
    size_t end;
    bool is_cut;
} span;

typedef struct piece {
    tl_buffer bytes;
    tl_buffer unpacked;
    TL_VECTOR(span) spans;
} piece;

typedef struct reader {
    tl_builder *builder;
    tl_input *input;
    tl_packet_visitor visit;
    void *context;
    piece *pieces;
    /* For `fill` alone. */
    tl_buffer rest;  /* read, but in no piece yet */
    int64_t offset;  /* of `rest` */
    int64_t lost_at; /* where the bytes that are being skipped began; -1 while none are */
    bool is_cut;     /* those bytes began like a packet that runs past the end */
    bool at_end;
} reader;

static tl_status add_packet(reader *self, piece *into, size_t begin, size_t end, span_kind kind) {
    tl_memory *memory = self->builder->memory;
    if (self->lost_at >= 0) {
        TL_TRY(TL_PUSH(memory, &into->spans, (span){SPAN_LOST, self->lost_at, 0, 0}));
        self->lost_at = -1;
    }
    span *last = into->spans.count ? &into->spans.items[into->spans.count - 1] : NULL;
    if (last && last->kind == SPAN_PACKETS && kind == SPAN_PACKETS) {
        last->end = end;
        return TL_OK;
    }
    return TL_PUSH(memory, &into->spans, (span){kind, self->offset + (int64_t)begin, begin, end});
}

/* Lists the spans of a piece's bytes. `used` is where it needs more of them to go on. A packet's length is trusted if
 * another packet follows it, or else if its content is sound. */
static tl_status list_spans(reader *self, piece *into, size_t *used) {
    tl_text text = {into->bytes.items, into->bytes.count};
    size_t at = 0;
    while (at < text.length) {
        tl_text body;
        framing frame = read_frame(tl_text_after(text, at), &body);
        size_t end = (size_t)(body.data + body.length - text.data);
        if (frame != FRAME_NONE && end == text.length && !self->at_end) {
            break;
        }
        bool is_packet = frame == FRAME_WHOLE;
        if (is_packet && self->lost_at >= 0) {
            is_packet = (end == text.length || text.data[end] == PACKET_TAG) && judge(body).is_stamped;
        } else if (is_packet && end < text.length && text.data[end] != PACKET_TAG) {
            is_packet = !judge(body).is_damaged;
        }
        if (is_packet) {
            span_kind kind = compressed_content(body).number ? SPAN_COMPRESSED : SPAN_PACKETS;
            TL_TRY(add_packet(self, into, at, end, kind));
            at = end;
            continue;
        }
        if (self->lost_at < 0) {
            self->lost_at = self->offset + (int64_t)at;
            self->is_cut = frame == FRAME_CUT;
        }
        const char *next = memchr(text.data + at + 1, PACKET_TAG, text.length - at - 1);
        at = next ? (size_t)(next - text.data) : text.length;
    }
    *used = at;
    /* The compressed packet in which a file is cut off still holds thousands of whole ones. */
    if (self->at_end && self->is_cut && self->lost_at >= self->offset) {
        size_t begin = (size_t)(self->lost_at - self->offset);
        tl_text body;
        read_frame(tl_text_after(text, begin), &body);
        span last = {SPAN_COMPRESSED, self->lost_at, begin, text.length, true};
        return compressed_content(body).number ? TL_PUSH(self->builder->memory, &into->spans, last) : TL_OK;
    }
    return TL_OK;
}

static tl_status fill(void *context, size_t slot, bool *filled) {
    reader *self = context;
    tl_memory *memory = self->builder->memory;
    piece *into = &self->pieces[slot];
    *filled = !self->at_end;
    if (self->at_end) {
        return TL_OK;
    }
    into->bytes.count = into->unpacked.count = into->spans.count = 0;
    size_t wanted = TL_MAX(self->builder->chunk_size, self->rest.count);
    size_t count;
    TL_TRY(tl_buffer_append(memory, &into->bytes, self->rest.items, self->rest.count));
    TL_TRY(TL_RESERVE(memory, &into->bytes, wanted));
    TL_TRY(tl_input_read(self->input, into->bytes.items + into->bytes.count, wanted, &count));
    into->bytes.count += count;
    self->at_end = count < wanted;
    size_t used;
    TL_TRY(list_spans(self, into, &used));
    self->offset += (int64_t)used;
    self->rest.count = 0;
    return tl_buffer_append(memory, &self->rest, into->bytes.items + used, into->bytes.count - used);
}

static tl_status unpack_span(const reader *self, piece *from, span *item) {
    tl_text body;
    read_frame((tl_text){from->bytes.items + item->begin, item->end - item->begin}, &body);
    tl_proto_field content = compressed_content(body);
    tl_compression compression = content.number == TL_PB_PACKET_ZSTD           ? TL_ZSTD
                                 : tl_compression_of(content.bytes) == TL_GZIP ? TL_GZIP
                                                                               : TL_ZLIB;
    tl_ending ending;
    item->begin = from->unpacked.count;
    TL_TRY(tl_unpack(self->builder->memory, compression, self->builder->plain, content.bytes, TL_MAX_STRING,
                     &from->unpacked, &ending));
    item->end = from->unpacked.count;
    /* Perfetto's service once only flushed its zlib streams, and never finished them. */
    bool is_whole = ending == TL_ENDING_WHOLE || (ending == TL_ENDING_OPEN && compression != TL_ZSTD);
    item->kind = is_whole ? SPAN_UNPACKED : SPAN_PARTLY_UNPACKED;
    return TL_OK;
}

/* What would take a piece past MOST_UNPACKED_AHEAD is left for `commit`, one packet at a time. */
static tl_status unpack(void *context, size_t slot, unsigned worker) {
    (void)worker;
    const reader *self = context;
    piece *from = &self->pieces[slot];
    for (size_t place = 0; place < from->spans.count && from->unpacked.count < MOST_UNPACKED_AHEAD; place++) {
        span *item = &from->spans.items[place];
        TL_TRY(item->kind == SPAN_COMPRESSED ? unpack_span(self, from, item) : TL_OK);
    }
    return TL_OK;
}

tl_status tl_perfetto_count_damage(tl_builder *builder, int64_t offset) {
    return tl_build_issue(builder, TL_SEVERITY_WARNING, "damaged_packet", 1, offset,
                          "skipped packets that cannot be read, the first at byte %s", TL_GROUPED((uint64_t)offset));
}

static tl_status visit_span(const reader *self, const piece *from, const span *item) {
    bool is_plain = item->kind == SPAN_PACKETS;
    bool is_whole = is_plain || item->kind == SPAN_UNPACKED;
    const char *bytes = is_plain ? from->bytes.items : from->unpacked.items;
    for (size_t at = item->begin; at < item->end;) {
        tl_text body;
        if (read_frame((tl_text){bytes + at, item->end - at}, &body) != FRAME_WHOLE) {
            is_whole = false;
            break;
        }
        TL_TRY(self->visit(self->context, body, item->offset + (is_plain ? (int64_t)(at - item->begin) : 0)));
        at = (size_t)(body.data + body.length - bytes);
    }
    return is_whole || item->is_cut ? TL_OK : tl_perfetto_count_damage(self->builder, item->offset);
}

static tl_status commit(void *context, size_t slot) {
    const reader *self = context;
    piece *from = &self->pieces[slot];
    for (size_t place = 0; place < from->spans.count; place++) {
        if (from->spans.items[place].kind == SPAN_COMPRESSED) {
            from->unpacked.count = 0;
            TL_TRY(unpack_span(self, from, &from->spans.items[place]));
        }
        TL_TRY(visit_span(self, from, &from->spans.items[place]));
    }
    return TL_OK;
}

static void help_input(void *context) {
    tl_input_help(((const reader *)context)->input);
}

tl_status tl_perfetto_read_packets(tl_builder *builder, tl_input *input, tl_packet_visitor visit, void *context) {
    size_t slots = tl_pipeline_slots(builder->threads);
    reader self = {builder, input, visit, context, tl_alloc_zero(builder->memory, slots, sizeof(piece)), .lost_at = -1};
    if (!self.pieces) {
        return TL_ERROR_MEMORY;
    }
    tl_status status =
        tl_pipeline_run(&(tl_pipeline){&self, builder->threads, false, fill, unpack, commit, help_input});
    for (size_t slot = 0; slot < slots; slot++) {
        TL_VECTOR_FREE(&self.pieces[slot].bytes);
        TL_VECTOR_FREE(&self.pieces[slot].unpacked);
        TL_VECTOR_FREE(&self.pieces[slot].spans);
    }
    tl_free(self.pieces);
    TL_VECTOR_FREE(&self.rest);
    if (status != TL_OK || self.lost_at < 0) {
        return status;
    }
    if (!self.is_cut) {
        return tl_perfetto_count_damage(builder, self.lost_at);
    }
    return tl_build_issue(builder, TL_SEVERITY_ERROR, "truncated", 1, self.lost_at,
                          "cut off in the packet at byte %s; loaded the packets before it",
                          TL_GROUPED((uint64_t)self.lost_at));
}
