/* Writes a file piece by piece: pieces are rendered, and compressed, on several threads, and written in order. */
#ifndef TL_EXPORT_STREAM_H
#define TL_EXPORT_STREAM_H

#include "export/export.h"

/* Where a piece is rendered. Once memory has run out it takes nothing more, so only its end needs a check. */
typedef struct tl_sink {
    tl_memory *memory;
    tl_buffer bytes;
    tl_status status;
} tl_sink;

/* Room for `size` more bytes, or NULL. Add those that you use to bytes.count. */
TL_INLINE char *tl_sink_room(tl_sink *sink, size_t size) {
    if (TL_UNLIKELY(sink->status != TL_OK || TL_RESERVE(sink->memory, &sink->bytes, size + 1) != TL_OK)) {
        sink->status = TL_ERROR_MEMORY;
        return NULL;
    }
    return sink->bytes.items + sink->bytes.count;
}

TL_INLINE void tl_sink_put(tl_sink *sink, const void *bytes, size_t size) {
    char *room = tl_sink_room(sink, size);
    if (TL_LIKELY(room != NULL)) {
        memcpy(room, bytes, size);
        sink->bytes.count += size;
    }
}

TL_INLINE void tl_sink_text(tl_sink *sink, const char *text) {
    tl_sink_put(sink, text, strlen(text));
}

void tl_sink_integer(tl_sink *sink, int64_t number);

/* A run of items that are rendered alike, some thousands to a piece. */
typedef struct tl_section {
    size_t count;
    /* Runs on any thread, for the items from `begin` up to `end`. */
    tl_status (*render)(const void *context, size_t begin, size_t end, tl_sink *sink);
} tl_section;

tl_status tl_export_sections(const tl_export_job *job, const tl_section *sections, size_t count, const void *context);

#endif
