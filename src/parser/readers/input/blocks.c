#include "parser/readers/input/blocks.h"

/* Offsets here count from the span's start. */

/* The end of a block, which nearly always holds a boundary. */
static size_t tail_size(const tl_blocks *self) {
    return TL_MIN(self->size / 2, (size_t)2048);
}

static tl_status read_bytes(const tl_blocks *self, uint64_t from, uint64_t to, tl_buffer *bytes) {
    bytes->count = 0;
    TL_TRY(TL_RESERVE(self->memory, bytes, to - from + TL_PADDING));
    bytes->count = (size_t)(to - from);
    memset(bytes->items + bytes->count, 0, TL_PADDING);
    return tl_input_read_at(self->input, self->span.start + from, bytes->items, bytes->count);
}

/* How many bytes before `end` the last boundary of the `size` there lies; SIZE_MAX if they have none. */
static size_t split_before(const tl_blocks *self, char *end, size_t size) {
    char after[TL_PADDING];
    memcpy(after, end, sizeof after);
    memset(end, 0, sizeof after);
    size_t taken = self->parser->split(self->parser->context, (tl_text){end - size, size});
    memcpy(end, after, sizeof after);
    return taken ? size - taken : SIZE_MAX;
}

/* The same for the whole block that ends there. */
static size_t split_block(const tl_blocks *self, char *end) {
    size_t before = split_before(self, end, tail_size(self));
    return before != SIZE_MAX ? before : split_before(self, end, self->size);
}

/* The last boundary before the block at `start`, by reading whole blocks; UINT64_MAX if it is too far away. */
static tl_status search_back(const tl_blocks *self, uint64_t start, tl_buffer *bytes, uint64_t *boundary) {
    for (*boundary = start; *boundary; *boundary -= self->size) {
        if (start - *boundary > TL_MAX_STRING) {
            *boundary = UINT64_MAX;
            return TL_OK;
        }
        TL_TRY(read_bytes(self, *boundary - self->size, *boundary, bytes));
        size_t before = split_block(self, bytes->items + bytes->count);
        if (before != SIZE_MAX) {
            *boundary -= before;
            return TL_OK;
        }
    }
    return TL_OK;
}

tl_status tl_read_block(const tl_blocks *self, uint64_t number, tl_buffer *bytes, tl_chunk *chunk) {
    uint64_t start = number * self->size;
    uint64_t end = TL_MIN(start + self->size, self->span.end - self->span.start);
    size_t tail = number ? tail_size(self) : 0;
    uint64_t counted = TL_MAX(start, self->span.counted - self->span.start);
    chunk->text = (tl_text){0};
    TL_TRY(read_bytes(self, start - tail, end, bytes));
    TL_TRY(tl_input_advance(self->input, end - TL_MIN(counted, end)));
    size_t left = number + 1 == tl_block_count(self) ? 0 : split_block(self, bytes->items + bytes->count);
    if (left == SIZE_MAX) {
        return TL_OK;
    }
    end -= left;
    size_t carried = number ? split_before(self, bytes->items + tail, tail) : 0;
    if (carried != SIZE_MAX) {
        chunk->offset = start - carried;
        chunk->text = (tl_text){bytes->items + tail - carried, (size_t)(end - chunk->offset)};
        memset(bytes->items + bytes->count - left, 0, TL_PADDING);
        return TL_OK;
    }
    TL_TRY(search_back(self, start, bytes, &chunk->offset));
    if (chunk->offset != UINT64_MAX) {
        TL_TRY(read_bytes(self, chunk->offset, end, bytes));
        chunk->text = (tl_text){bytes->items, bytes->count};
    }
    return TL_OK;
}
