/* Deflate in two steps. Decoding turns the Huffman codes of whole blocks into tokens, and needs nothing of what came
 * before. Expanding turns tokens into bytes, and needs the window before them. Both need tl_simd_is_usable(). */
#ifndef TL_READERS_DEFLATE_TOKENS_H
#define TL_READERS_DEFLATE_TOKENS_H

#include "parser/readers/deflate/header.h"

enum {
    TL_WINDOW_SIZE = 32 * 1024,
    TL_LANES = 5,
    TL_TOKENS_PER_PAGE = 4096,
    TL_TOKEN_PADDING = 16,    /* tokens that must be readable after the last page */
    TL_EXPANSION_SLACK = 320, /* bytes that expanding may write past its goal */
};

/* A literal or a match. */
typedef uint32_t tl_token;

/* The lanes take turns with pages, so the memory that is used lies together. */
TL_INLINE size_t tl_token_place(unsigned lane, size_t index) {
    return (index / TL_TOKENS_PER_PAGE * TL_LANES + lane) * TL_TOKENS_PER_PAGE + index % TL_TOKENS_PER_PAGE;
}

/* A run of whole blocks. */
typedef struct tl_lane {
    size_t start; /* the position of its first; SIZE_MAX if it has none */
    size_t goal;  /* it ends before the first block from here on that a search can find, or where it cannot go on */
    /* Set by decoding. */
    size_t end;
    size_t token_count;
} tl_lane;

/* Decodes the lanes side by side, since each step of one waits for the step before. `size` bytes hold data, and
 * TL_HEADER_PADDING follow. `tokens` has so many `pages` for each lane. */
void tl_decode_lanes(const uint8_t *bytes, size_t size, tl_lane lanes[TL_LANES], tl_token *tokens, size_t pages);

/* Expands up to `count` tokens at `*output`, and moves that on. It stops once it has reached `goal`. Gives how many it
 * took. A whole window must lie before the output. */
size_t tl_expand_tokens(const tl_token *tokens, size_t count, char **output, const char *goal);

/* For the first lane of a stream: whether it fills a window, and no match begins before the stream does. */
bool tl_lane_stands_alone(const tl_token *tokens, size_t count);

#endif
