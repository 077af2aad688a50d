/*
 * Cuts a file into chunks on many threads at once. The file is divided into blocks of equal size. A block's chunk ends
 * at the last boundary within it, and begins where that of the block before ends; a block without a boundary has none.
 * Both neighbours look for the boundary between them in the same way, so neither waits for the other.
 */
#ifndef TL_READERS_INPUT_BLOCKS_H
#define TL_READERS_INPUT_BLOCKS_H

#include "parser/readers/input/chunks.h"

typedef struct tl_blocks {
    tl_memory *memory;
    const tl_input *input;
    const tl_chunk_parser *parser;
    tl_file_span span;
    size_t size; /* of each but the last, which may be empty */
} tl_blocks;

TL_INLINE uint64_t tl_block_count(const tl_blocks *self) {
    return (self->span.end - self->span.start) / self->size + 1;
}

/* Sets the chunk's text, which lies in `bytes`, and its offset. The text has no data if the block has no chunk, or if
 * that would begin more than TL_MAX_STRING before the block. */
tl_status tl_read_block(const tl_blocks *self, uint64_t number, tl_buffer *bytes, tl_chunk *chunk);

#endif
