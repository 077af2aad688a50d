#include "parser/readers/deflate/header.h"

/* A header's first three bits, for blocks other than the last. */
enum { STORED = 0, FIXED = 2, DYNAMIC = 4 };

/* The lengths of a dynamic block's codes are themselves in a code, whose own lengths follow the first 17 bits. */
enum { COUNTS_END = 17, LENGTH_SYMBOLS = 19 };

enum { MOST_LITERALS = 286, MOST_DISTANCES = 30, FIXED_DISTANCES = 32 };

unsigned tl_huffman_symbol(const tl_huffman_code *code, uint64_t bits, unsigned *length) {
    const uint16_t *symbols = code->symbols;
    unsigned rank = bits & 1; /* among the codes of this length, and the prefixes of longer ones */
    unsigned taken = 1;
    for (; rank >= code->counts[taken]; taken++) {
        symbols += code->counts[taken];
        rank = (rank - code->counts[taken]) * 2 + (bits >> taken & 1);
    }
    *length = taken;
    return symbols[rank];
}

/* False if the lengths make no complete code. */
static bool make_code(const uint8_t *lengths, unsigned count, tl_huffman_code *code) {
    memset(code->counts, 0, sizeof code->counts);
    for (unsigned symbol = 0; symbol < count; symbol++) {
        code->counts[lengths[symbol]]++;
    }
    unsigned places[TL_LONGEST_CODE + 1];
    unsigned used = 0;
    unsigned space = 0;
    for (unsigned length = 1; length <= TL_LONGEST_CODE; length++) {
        places[length] = used;
        used += code->counts[length];
        space += (unsigned)code->counts[length] << (TL_LONGEST_CODE - length);
    }
    places[0] = used;
    for (unsigned symbol = 0; symbol < count; symbol++) {
        code->symbols[places[lengths[symbol]]++] = (uint16_t)symbol;
    }
    return space == 1U << TL_LONGEST_CODE;
}

static unsigned take_bits(const uint8_t *bytes, size_t *position, unsigned count) {
    unsigned value = (unsigned)tl_bits_at(bytes, *position) & ((1U << count) - 1);
    *position += count;
    return value;
}

static bool read_lengths(const uint8_t *bytes, size_t *position, uint8_t *lengths, unsigned count) {
    static const uint8_t order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15};
    enum { REPEAT = 16 }; /* the length before; the two symbols after it repeat a zero */
    static const struct { uint8_t least, extra_bits; } runs[] = {{3, 2}, {3, 3}, {11, 7}};
    uint8_t own[LENGTH_SYMBOLS] = {0};
    for (unsigned given = take_bits(bytes, position, 4) + 4, i = 0; i < given; i++) {
        own[order[i]] = (uint8_t)take_bits(bytes, position, 3);
    }
    tl_huffman_code code;
    if (!make_code(own, LENGTH_SYMBOLS, &code)) {
        return false;
    }
    for (unsigned done = 0; done < count;) {
        unsigned taken;
        unsigned symbol = tl_huffman_symbol(&code, tl_bits_at(bytes, *position), &taken);
        *position += taken;
        if (symbol < REPEAT) {
            lengths[done++] = (uint8_t)symbol;
            continue;
        }
        unsigned run = runs[symbol - REPEAT].least + take_bits(bytes, position, runs[symbol - REPEAT].extra_bits);
        if (run > count - done || (symbol == REPEAT && !done)) {
            return false;
        }
        memset(lengths + done, symbol == REPEAT ? lengths[done - 1] : 0, run);
        done += run;
    }
    return true;
}

static bool read_dynamic_codes(const uint8_t *bytes, size_t *position, tl_block_codes *codes) {
    unsigned literals = take_bits(bytes, position, 5) + TL_END_OF_BLOCK + 1;
    unsigned distances = take_bits(bytes, position, 5) + 1;
    uint8_t lengths[MOST_LITERALS + MOST_DISTANCES] = {0};
    return literals <= MOST_LITERALS && distances <= MOST_DISTANCES &&
           read_lengths(bytes, position, lengths, literals + distances) && lengths[TL_END_OF_BLOCK] &&
           make_code(lengths + literals, distances, &codes->distances) &&
           make_code(lengths, literals, &codes->literals);
}

static bool make_fixed_codes(tl_block_codes *codes) {
    uint8_t lengths[TL_MOST_SYMBOLS + FIXED_DISTANCES];
    for (unsigned symbol = 0; symbol < TL_MOST_SYMBOLS; symbol++) {
        lengths[symbol] = symbol < 144 || symbol >= 280 ? 8 : symbol < TL_END_OF_BLOCK ? 9 : 7;
    }
    memset(lengths + TL_MOST_SYMBOLS, 5, FIXED_DISTANCES);
    return make_code(lengths, TL_MOST_SYMBOLS, &codes->literals) &&
           make_code(lengths + TL_MOST_SYMBOLS, FIXED_DISTANCES, &codes->distances);
}

tl_block_kind tl_read_block_header(const uint8_t *bytes, size_t *position, tl_block_codes *codes) {
    size_t after = *position;
    unsigned type = take_bits(bytes, &after, 3);
    size_t next_byte = (after + 7) / 8;
    if (type == STORED && memcmp(bytes + next_byte, "\0\0\xff\xff", 4) == 0) {
        *position = (next_byte + 4) * 8;
        return TL_BLOCK_EMPTY;
    }
    if (type == DYNAMIC ? read_dynamic_codes(bytes, &after, codes) : type == FIXED && make_fixed_codes(codes)) {
        *position = after;
        return TL_BLOCK_CODED;
    }
    return TL_BLOCK_OTHER;
}

/* ---- The search ---- */

enum { PLACES_PER_WORD = 40 };

/* A bit for each of the first places where a dynamic block may begin that has 29 or 30 distances, and 12 or more
 * lengths for its lengths. Nearly every block of a large text is so; one place in 256 passes by chance. */
static uint64_t candidates_in(uint64_t bits) {
    uint64_t is_dynamic = ~bits & ~bits >> 1 & bits >> 2;
    uint64_t reaches_far = ~bits >> 9 & bits >> 10 & bits >> 11 & bits >> 12;
    return is_dynamic & reaches_far & bits >> 16 & ((UINT64_C(1) << PLACES_PER_WORD) - 1);
}

bool tl_block_can_be_found(const uint8_t *bytes, size_t position) {
    return candidates_in(tl_bits_at(bytes, position)) & 1;
}

/* A cheap part of reading the header, which refuses nearly all that passed by chance. */
static bool has_complete_length_code(const uint8_t *bytes, size_t position) {
    position += COUNTS_END - 4;
    unsigned given = take_bits(bytes, &position, 4) + 4;
    uint64_t lengths = tl_bits_at(bytes, position) & ((UINT64_C(1) << 3 * given) - 1);
    static const uint8_t space_of[] = {0, 64, 32, 16, 8, 4, 2, 1};
    unsigned space = 0;
#pragma GCC unroll 19
    for (unsigned i = 0; i < LENGTH_SYMBOLS; i++) {
        space += space_of[lengths >> 3 * i & 7];
    }
    return space == 128;
}

size_t tl_find_block(const uint8_t *bytes, size_t from, size_t to) {
    for (size_t byte = from; byte < to; byte += PLACES_PER_WORD / 8) {
        for (uint64_t left = candidates_in(tl_load_u64(bytes + byte)); left; left &= left - 1) {
            size_t start = byte * 8 + (size_t)__builtin_ctzll(left);
            size_t position = start;
            tl_block_codes codes;
            if (start < to * 8 && has_complete_length_code(bytes, start) &&
                tl_read_block_header(bytes, &position, &codes) == TL_BLOCK_CODED) {
                return start;
            }
        }
    }
    return SIZE_MAX;
}
