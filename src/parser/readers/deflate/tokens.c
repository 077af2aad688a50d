#include "parser/readers/deflate/tokens.h"

#include "base/simd.h"

/* A token has a match's distance, or the literal, in its low half; then the length, and these flags. */
enum { LENGTH_AT = 16, LENGTH_MASK = 511, LONGEST_MATCH = 258 };
#define LITERAL (1U << 30)
#define IRREGULAR (1U << 31) /* a match that one copy of a piece does not give */

enum { PIECE = 2 * TL_VECTOR_BYTES };

/* ---- Tables ---- */

/* All lanes' tables together stay in the first cache. One token in a hundred has a longer code. */
enum { LITERAL_BITS = 10, DISTANCE_BITS = 9 };

/* What a table says of the next bits. From the lowest: in 8, how many bits the code and its extra bits take; in 4, how
 * many the code alone takes; in 16, the value to which the extra bits are added; then flags. */
typedef uint32_t entry;
enum { CODE_BITS_AT = 8, VALUE_AT = 12 };
#define RARE (1U << 30) /* a longer code, the end of the block, or a symbol that means nothing */
#define MATCH (1U << 31)

typedef struct tables {
    entry literals[1 << LITERAL_BITS];
    entry distances[1 << DISTANCE_BITS];
} tables;

static entry make_entry(unsigned code_bits, unsigned extra_bits, unsigned value) {
    return (code_bits + extra_bits) | code_bits << CODE_BITS_AT | value << VALUE_AT;
}

static entry literal_entry(unsigned symbol, unsigned code_bits) {
    enum { LAST = 28 };
    unsigned rank = symbol - TL_END_OF_BLOCK - 1;
    if (rank > LAST) {
        return symbol < TL_END_OF_BLOCK ? make_entry(code_bits, 0, symbol) : RARE;
    }
    unsigned extra_bits = rank < 4 || rank == LAST ? 0 : rank / 4 - 1;
    unsigned above_least = rank < 4 ? rank : rank == LAST ? 255 : (4 + rank % 4) << extra_bits;
    return make_entry(code_bits, extra_bits, 3 + above_least) | MATCH;
}

static entry distance_entry(unsigned symbol, unsigned code_bits) {
    unsigned extra_bits = symbol < 2 ? 0 : symbol / 2 - 1;
    return symbol < 30 ? make_entry(code_bits, extra_bits, 1 + (symbol < 2 ? symbol : (2 + symbol % 2) << extra_bits))
                       : RARE;
}

/* Codes arrive with their first bit lowest. So the table for one bit more is the table twice, with the codes of that
 * length put in. */
TL_INLINE void fill_table(entry *table, unsigned bits, const tl_huffman_code *code,
                          entry (*entry_of)(unsigned, unsigned)) {
    const uint16_t *symbol = code->symbols;
    unsigned reversed = 0;
    table[0] = RARE;
    for (unsigned length = 1; length <= bits; length++) {
        size_t half = (size_t)1 << (length - 1);
        memcpy(table + half, table, half * sizeof *table);
        for (unsigned i = 0; i < code->counts[length]; i++) {
            table[reversed] = entry_of(*symbol++, length);
            /* Adds one from the other end. */
            unsigned carry = 0x80000000U >> __builtin_clz((~reversed & ((1U << length) - 1)) | 1);
            reversed = (reversed & (carry - 1)) | carry;
        }
    }
}

/* ---- Decoding ---- */

/* A step takes a token from each lane, of up to six bytes. Limits are checked after each round of steps. */
enum { STEPS = 64 };
_Static_assert(STEPS * 6 < TL_HEADER_PADDING / 2 && TL_TOKENS_PER_PAGE % STEPS == 0, "a round fits");

/* What a round of steps found for one lane. Making tokens of it is left to a loop that takes many at once. */
typedef struct steps {
    entry firsts[STEPS], seconds[STEPS];
    uint32_t first_bits[STEPS], second_bits[STEPS];
} steps;

TL_INLINE void note_step(steps *into, size_t step, entry first, entry second, uint64_t bits) {
    into->firsts[step] = first;
    into->seconds[step] = second;
    into->first_bits[step] = (uint32_t)bits;
    into->second_bits[step] = (uint32_t)(bits >> (first & 63));
}

TL_INLINE uint32_t value_of(entry found, uint32_t bits) {
    return (found >> VALUE_AT & 0xffff) + ((bits & ~(UINT32_MAX << (found & 31))) >> (found >> CODE_BITS_AT & 15));
}

TL_INLINE void make_tokens(const steps *restrict from, tl_token *restrict tokens) {
    for (size_t step = 0; step < STEPS; step++) {
        uint32_t first = value_of(from->firsts[step], from->first_bits[step]);
        uint32_t distance = value_of(from->seconds[step], from->second_bits[step]);
        tl_token match = distance | first << LENGTH_AT | (first > TL_MIN(distance, PIECE) ? IRREGULAR : 0);
        tokens[step] = distance ? match : first | 1U << LENGTH_AT | LITERAL;
    }
}

typedef struct decoder {
    tables tables[TL_LANES];
    steps steps[TL_LANES];
    tl_block_codes codes[TL_LANES];
    size_t positions[TL_LANES];
    bool is_done[TL_LANES];
    const uint8_t *bytes;
    size_t limit; /* in bits */
    tl_lane *lanes;
    size_t count; /* of steps before this round */
} decoder;

/* A lane that is done runs on in place, and its tokens are not counted. */
static void stop(decoder *self, unsigned lane) {
    memset(&self->tables[lane], 0, sizeof self->tables[lane]);
    self->positions[lane] = 0;
    self->is_done[lane] = true;
}

/* At the end of a block, after `count` tokens: goes on to the next coded one. */
TL_SIMD static void enter_block(decoder *self, unsigned number, size_t count) {
    tl_lane *lane = &self->lanes[number];
    size_t *position = &self->positions[number];
    tl_block_kind kind = TL_BLOCK_EMPTY;
    while (kind == TL_BLOCK_EMPTY && *position <= self->limit) {
        lane->end = *position;
        lane->token_count = count;
        kind = *position >= lane->goal && tl_block_can_be_found(self->bytes, *position)
                   ? TL_BLOCK_OTHER
                   : tl_read_block_header(self->bytes, position, &self->codes[number]);
    }
    if (kind != TL_BLOCK_CODED || *position > self->limit) {
        stop(self, number);
        return;
    }
    fill_table(self->tables[number].literals, LITERAL_BITS, &self->codes[number].literals, literal_entry);
    fill_table(self->tables[number].distances, DISTANCE_BITS, &self->codes[number].distances, distance_entry);
}

/* Decodes a token without the tables. */
TL_SIMD __attribute__((noinline)) static void step_slowly(decoder *self, unsigned lane, size_t step) {
    size_t *position = &self->positions[lane];
    while (!self->is_done[lane]) {
        uint64_t bits = tl_bits_at(self->bytes, *position);
        unsigned code_bits;
        unsigned symbol = tl_huffman_symbol(&self->codes[lane].literals, bits, &code_bits);
        if (symbol == TL_END_OF_BLOCK) {
            *position += code_bits;
            enter_block(self, lane, self->count + step);
            continue;
        }
        entry first = literal_entry(symbol, code_bits);
        entry second = 0;
        if (first & MATCH) {
            symbol = tl_huffman_symbol(&self->codes[lane].distances, bits >> (uint8_t)first, &code_bits);
            second = distance_entry(symbol, code_bits);
        }
        note_step(&self->steps[lane], step, first, second, bits);
        *position += (uint8_t)(first + second);
        if (!((first | second) & RARE) && *position <= self->limit) {
            return;
        }
        stop(self, lane);
    }
}

/* No branch tells a literal from a match: it would be mispredicted for every third token. */
TL_SIMD __attribute__((noinline)) static void take_steps(decoder *self) {
    const uint8_t *bytes = self->bytes;
    size_t positions[TL_LANES];
    memcpy(positions, self->positions, sizeof positions);
    for (size_t step = 0; step < STEPS; step++) {
#pragma GCC unroll 8
        for (unsigned lane = 0; lane < TL_LANES; lane++) {
            const tables *with = &self->tables[lane];
            uint64_t bits = tl_bits_at(bytes, positions[lane]);
            entry first = with->literals[bits % TL_COUNT(with->literals)];
            entry second = with->distances[(bits >> (first & 63)) % TL_COUNT(with->distances)];
            second &= (entry)((int32_t)first >> 31);
            note_step(&self->steps[lane], step, first, second, bits);
            if (TL_UNLIKELY((first + second) & RARE)) {
                self->positions[lane] = positions[lane];
                step_slowly(self, lane, step);
                positions[lane] = self->positions[lane];
            } else {
                positions[lane] += (uint8_t)(first + second);
            }
        }
    }
    memcpy(self->positions, positions, sizeof positions);
}

TL_SIMD void tl_decode_lanes(const uint8_t *bytes, size_t size, tl_lane lanes[TL_LANES], tl_token *tokens,
                             size_t pages) {
    decoder self = {.bytes = bytes, .limit = size * 8, .lanes = lanes};
    for (unsigned lane = 0; lane < TL_LANES; lane++) {
        self.positions[lane] = lanes[lane].end = lanes[lane].start;
        lanes[lane].token_count = 0;
        enter_block(&self, lane, 0);
    }
    for (bool is_done = false; !is_done && self.count < pages * TL_TOKENS_PER_PAGE; self.count += STEPS) {
        take_steps(&self);
        is_done = true;
        for (unsigned lane = 0; lane < TL_LANES; lane++) {
            make_tokens(&self.steps[lane], tokens + tl_token_place(lane, self.count));
            if (self.positions[lane] > self.limit) {
                stop(&self, lane);
            }
            is_done &= self.is_done[lane];
        }
    }
}

/* ---- Expanding ---- */

TL_INLINE void copy_piece(char *to, const char *from) {
    tl_vector_words first = *(const tl_vector_words *)from;
    tl_vector_words second = *(const tl_vector_words *)(from + TL_VECTOR_BYTES);
    *(tl_vector_words *)to = first;
    *(tl_vector_words *)(to + TL_VECTOR_BYTES) = second;
}

/* Copies a whole piece for a token of any length; the next token overwrites what was too much. A literal is copied
 * from the token itself. */
TL_INLINE char *expand(const tl_token *at, char *output) {
    tl_token token = *at;
    size_t distance = (uint16_t)token;
    size_t length = token >> LENGTH_AT & LENGTH_MASK;
    const char *from = output - distance;
    __asm__("" : "+r"(from)); /* or the compiler would branch */
    from = __builtin_expect_with_probability(token & LITERAL, 0, 0.5) ? (const char *)at : from;
    copy_piece(output, from);
    if (TL_UNLIKELY(token & IRREGULAR)) {
        for (size_t i = PIECE; i < length && distance >= PIECE; i += PIECE) {
            copy_piece(output + i, from + i);
        }
        for (size_t i = distance; i < length && distance < PIECE; i++) {
            output[i] = from[i];
        }
    }
    return output + length;
}

TL_SIMD size_t tl_expand_tokens(const tl_token *tokens, size_t count, char **output, const char *goal) {
    char *at = *output;
    size_t taken = 0;
    while (taken < count && at < goal) {
        for (size_t end = TL_MIN(count, taken + (size_t)(goal - at - 1) / LONGEST_MATCH + 1); taken < end; taken++) {
            at = expand(tokens + taken, at);
        }
    }
    *output = at;
    return taken;
}

bool tl_lane_stands_alone(const tl_token *tokens, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count && size < TL_WINDOW_SIZE; i++) {
        tl_token token = tokens[tl_token_place(0, i)];
        if (!(token & LITERAL) && (uint16_t)token > size) {
            return false;
        }
        size += token >> LENGTH_AT & LENGTH_MASK;
    }
    return size >= TL_WINDOW_SIZE;
}
