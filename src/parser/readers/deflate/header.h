/* The headers of deflate blocks (RFC 1951, section 3.2), and the search for one in the middle of a stream. Positions
 * count bits. Only what usual compressors write is read here; the caller leaves the rest to a library. */
#ifndef TL_READERS_DEFLATE_HEADER_H
#define TL_READERS_DEFLATE_HEADER_H

#include "base/hash.h"

enum {
    TL_LONGEST_CODE = 15,
    TL_MOST_SYMBOLS = 288,
    TL_END_OF_BLOCK = 256,
    TL_HEADER_PADDING = 2048, /* bytes that must be readable after the data; a header has fewer than 600 */
};

/* At least 57 bits, the first in the lowest place. */
TL_INLINE uint64_t tl_bits_at(const uint8_t *bytes, size_t position) {
    return tl_load_u64(bytes + position / 8) >> position % 8;
}

/* A complete canonical Huffman code. */
typedef struct tl_huffman_code {
    uint16_t counts[TL_LONGEST_CODE + 1]; /* of each length */
    uint16_t symbols[TL_MOST_SYMBOLS];    /* in the order of their codes */
} tl_huffman_code;

/* The symbol whose code begins `bits`, and the code's length. It goes bit by bit. */
unsigned tl_huffman_symbol(const tl_huffman_code *code, uint64_t bits, unsigned *length);

typedef struct tl_block_codes {
    tl_huffman_code literals; /* with the lengths of matches, and the end of the block */
    tl_huffman_code distances;
} tl_block_codes;

typedef enum tl_block_kind {
    TL_BLOCK_CODED,
    TL_BLOCK_EMPTY, /* stored, with no bytes: what a flush writes */
    TL_BLOCK_OTHER, /* the last one, stored bytes, an incomplete code, or damage */
} tl_block_kind;

/* Moves `position` past the header, unless it is of the other kind. */
tl_block_kind tl_read_block_header(const uint8_t *bytes, size_t *position, tl_block_codes *codes);

/* Whether the search would find a coded block that begins here. */
bool tl_block_can_be_found(const uint8_t *bytes, size_t position);

/* The first position from byte `from` on at which such a block seems to begin; SIZE_MAX if none is before byte `to`.
 * Other data can look like a header, so this is a guess. */
size_t tl_find_block(const uint8_t *bytes, size_t from, size_t to);

#endif
