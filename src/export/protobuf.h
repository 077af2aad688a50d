/* Writes the protobuf wire format. */
#ifndef TL_EXPORT_PROTOBUF_H
#define TL_EXPORT_PROTOBUF_H

#include "export/stream.h"

enum { TL_LONGEST_VARINT = 10 };

TL_INLINE size_t tl_encode_varint(char *bytes, uint64_t value) {
    size_t length = 0;
    for (; value >= 0x80; value >>= 7) {
        bytes[length++] = (char)(value | 0x80);
    }
    bytes[length++] = (char)value;
    return length;
}

TL_INLINE void tl_put_varint(tl_sink *sink, uint64_t value) {
    char *room = tl_sink_room(sink, TL_LONGEST_VARINT);
    sink->bytes.count += room ? tl_encode_varint(room, value) : 0;
}

TL_INLINE void tl_put_number(tl_sink *sink, uint32_t field, uint64_t value) {
    tl_put_varint(sink, field << 3);
    tl_put_varint(sink, value);
}

TL_INLINE void tl_put_fixed64(tl_sink *sink, uint32_t field, uint64_t bits) {
    tl_put_varint(sink, field << 3 | 1);
    tl_sink_put(sink, &bits, sizeof bits);
}

TL_INLINE void tl_put_bytes(tl_sink *sink, uint32_t field, tl_text bytes) {
    tl_put_varint(sink, field << 3 | 2);
    tl_put_varint(sink, bytes.length);
    tl_sink_put(sink, bytes.data, bytes.length);
}

/* Begins a field that holds a message, and returns what tl_close_message needs. */
TL_INLINE size_t tl_open_message(tl_sink *sink, uint32_t field) {
    tl_put_bytes(sink, field, TL_LITERAL(""));
    return sink->bytes.count;
}

/* One byte was kept for the length. A longer message moves up to make room. */
TL_INLINE void tl_close_message(tl_sink *sink, size_t start) {
    if (!tl_sink_room(sink, TL_LONGEST_VARINT)) {
        return;
    }
    char *body = sink->bytes.items + start;
    size_t size = sink->bytes.count - start;
    if (TL_LIKELY(size < 0x80)) {
        body[-1] = (char)size;
        return;
    }
    char length[TL_LONGEST_VARINT];
    size_t width = tl_encode_varint(length, size);
    memmove(body + width - 1, body, size);
    memcpy(body - 1, length, width);
    sink->bytes.count += width - 1;
}

#endif
