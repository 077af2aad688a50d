/* The parallel inflater gives what zlib gives, or stops where zlib can go on. */
#define ZLIB_CONST
#include <zlib.h>

#include "base/simd.h"
#include "harness/test.h"
#include "parser/readers/deflate/inflater.h"
#include "parser/readers/deflate/tokens.h"
#include "parser/readers/input/input.h"

/* Literals of very unequal frequency, and repeats of every length and distance, overlapping ones too. */
static tl_text made_up_text(uint64_t *random, size_t size) {
    char *text = tl_test_alloc(size);
    for (size_t at = 0; at < size;) {
        uint64_t drawn = tl_random_next(random);
        size_t distance = 1 + (drawn >> 8) % ((size_t)TL_WINDOW_SIZE >> (drawn & 2 ? 0 : (drawn >> 32) % 15));
        size_t length = 3 + (drawn >> 40) % (drawn & 60 ? 12 : 400);
        if (drawn & 1 || distance > at) {
            text[at++] = (char)(__builtin_ctzll(drawn >> 8 | 1U << 15) * 16 + (int)(drawn >> 60));
            continue;
        }
        for (size_t end = TL_MIN(at + length, size); at < end; at++) {
            text[at] = text[at - distance];
        }
    }
    return (tl_text){text, size};
}

typedef struct packing {
    int level;
    int memory_level; /* a block has 64 << this many tokens */
    int strategy;
    int flush; /* after each `piece` bytes */
    size_t piece;
    bool is_gzip;
    tl_text dictionary;
} packing;

static tl_text pack(tl_text text, packing how) {
    size_t room = 2 * text.length + 1024;
    char *packed = tl_test_alloc(room);
    z_stream stream = {.next_out = (Bytef *)packed, .avail_out = (uInt)room};
    int window = how.is_gzip ? MAX_WBITS + 16 : -MAX_WBITS;
    CHECK_EQ(deflateInit2(&stream, how.level, Z_DEFLATED, window, how.memory_level, how.strategy), Z_OK);
    if (how.dictionary.length) {
        CHECK_EQ(deflateSetDictionary(&stream, (const Bytef *)how.dictionary.data, (uInt)how.dictionary.length), Z_OK);
    }
    while (text.length) {
        stream.next_in = (const Bytef *)text.data;
        stream.avail_in = (uInt)(how.piece ? TL_MIN(how.piece, text.length) : text.length);
        text = tl_text_after(text, stream.avail_in);
        CHECK_EQ(deflate(&stream, text.length ? how.flush : Z_FINISH), text.length ? Z_OK : Z_STREAM_END);
    }
    deflateEnd(&stream);
    return (tl_text){packed, room - stream.avail_out};
}

/* Lets zlib inflate all that it can from a bit on. */
static size_t inflate_plainly(tl_text packed, uint64_t bit, tl_text window, char *output, size_t room, int *result) {
    tl_text rest = tl_text_after(packed, (bit + 7) / 8);
    z_stream stream = {(const Bytef *)rest.data, (uInt)rest.length, 0, (Bytef *)output, (uInt)room};
    CHECK_EQ(inflateInit2(&stream, -MAX_WBITS), Z_OK);
    if (window.length) {
        CHECK_EQ(inflateSetDictionary(&stream, (const Bytef *)window.data, (uInt)window.length), Z_OK);
    }
    if (bit % 8) {
        CHECK_EQ(inflatePrime(&stream, (int)(8 - bit % 8), (uint8_t)packed.data[bit / 8] >> bit % 8), Z_OK);
    }
    *result = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    return room - stream.avail_out;
}

static tl_status read_text_at(const void *text, uint64_t offset, void *buffer, size_t size) {
    CHECK(offset + size <= ((const tl_text *)text)->length);
    memcpy(buffer, ((const tl_text *)text)->data + offset, size);
    return TL_OK;
}

typedef struct reading {
    tl_inflater *inflater;
    uint64_t random;
    char *output;
    size_t room, size;
    atomic_bool is_over;
} reading;

/* Task 0 reads, in steps of all sizes and into blocks of just that size. The others help. */
static tl_status read_or_help(void *context, size_t task, unsigned worker) {
    (void)worker;
    reading *self = context;
    while (task && !self->is_over) {
        tl_inflater_help(self->inflater);
    }
    while (!self->is_over) {
        size_t wanted = 1 + tl_random_next(&self->random) % ((size_t)1 << (6 + tl_random_next(&self->random) % 13));
        char *block = tl_alloc(tl_test_memory(), wanted, 1);
        size_t count = tl_inflate(self->inflater, block, wanted);
        CHECK(count <= self->room - self->size);
        memcpy(self->output + self->size, block, count);
        tl_free(block);
        self->size += count;
        self->is_over = count < wanted;
    }
    return TL_OK;
}

/* Gives how many bytes came from the inflater. */
static size_t check_like_zlib(tl_text packed, size_t room, size_t segment_size, unsigned threads) {
    if (!tl_simd_is_usable()) {
        tl_test_skip("no vector instructions");
    }
    reading self = {NULL, segment_size + threads, tl_alloc(tl_test_memory(), 2, room), room};
    char *expected = self.output + room;
    CHECK_OK(tl_inflater_new(tl_test_memory(), (tl_deflate_file){read_text_at, &packed, 0, packed.length}, segment_size,
                             &self.inflater));
    CHECK(self.inflater);
    CHECK_OK(tl_parallel_for(tl_test_threads(threads), threads, read_or_help, &self));
    int result;
    int expected_result;
    size_t rest = inflate_plainly(packed, tl_inflater_position(self.inflater), tl_inflater_window(self.inflater),
                                  self.output + self.size, room - self.size, &result);
    CHECK_EQ(self.size + rest, inflate_plainly(packed, 0, (tl_text){0}, expected, room, &expected_result));
    CHECK_EQ(result, expected_result);
    CHECK(!memcmp(self.output, expected, self.size + rest));
    tl_inflater_free(self.inflater);
    tl_free(self.output);
    return self.size;
}

enum { TEXT_SIZE = 1 << 20, SEGMENT_SIZE = 8192 };

TL_TEST(it_inflates_all_but_the_last_block)
{
    const packing ways[] = {
        {1, 4},
        {6, 5},
        {9, 3, Z_FILTERED},
        {6, 4, .flush = Z_SYNC_FLUSH, 9000},    /* empty stored blocks */
        {6, 4, .flush = Z_PARTIAL_FLUSH, 9000}, /* empty blocks with the fixed code */
        {6, 2, .flush = Z_BLOCK, 1500},         /* short blocks with the fixed code */
    };
    uint64_t random = 1;
    for (unsigned round = 0; round < 2 * TL_COUNT(ways); round++) {
        tl_test_context("round %u", round);
        tl_text packed = pack(made_up_text(&random, TEXT_SIZE), ways[round / 2]);
        CHECK(check_like_zlib(packed, TEXT_SIZE, SEGMENT_SIZE + round, 1 + round % 4) > TEXT_SIZE - TL_WINDOW_SIZE);
    }
}

TL_TEST(it_stops_at_what_it_cannot_follow)
{
    const packing ways[] = {
        {0, 8},          /* stored */
        {6, 9},          /* a block longer than a batch has room for */
        {6, 4, Z_FIXED}, /* no block that a search finds */
        {6, 4, Z_HUFFMAN_ONLY},
        {6, 4, Z_RLE},
    };
    uint64_t random = 2;
    tl_text text = made_up_text(&random, TEXT_SIZE);
    for (unsigned way = 0; way < TL_COUNT(ways); way++) {
        tl_test_context("way %u", way);
        CHECK(check_like_zlib(pack(text, ways[way]), TEXT_SIZE, SEGMENT_SIZE, 2) < TEXT_SIZE / 2);
    }
}

TL_TEST(a_stream_stored_within_the_stream_is_not_taken_for_it)
{
    uint64_t random = 3;
    tl_text inner = pack(made_up_text(&random, TEXT_SIZE / 4), (packing){6, 4});
    tl_text text = made_up_text(&random, TEXT_SIZE);
    memcpy((char *)text.data + TEXT_SIZE / 2, inner.data, inner.length);
    size_t size = check_like_zlib(pack(text, (packing){6, 4}), TEXT_SIZE, SEGMENT_SIZE, 3);
    CHECK(size > TEXT_SIZE / 2 - TL_WINDOW_SIZE && size < TEXT_SIZE / 2 + inner.length);
}

TL_TEST(a_match_from_before_the_stream_is_left_to_the_library)
{
    uint64_t random = 4;
    tl_text text = made_up_text(&random, TEXT_SIZE);
    tl_text packed = pack(tl_text_after(text, 1000), (packing){6, 4, .dictionary = {text.data, 1000}});
    CHECK_EQ(check_like_zlib(packed, TEXT_SIZE, SEGMENT_SIZE, 1), 0);
}

TL_TEST(a_damaged_stream_gives_what_zlib_gives)
{
    uint64_t random = 5;
    tl_text sound = pack(made_up_text(&random, TEXT_SIZE / 2), (packing){6, 2, .flush = Z_SYNC_FLUSH, 20000});
    char *bytes = tl_test_alloc(sound.length);
    for (unsigned round = 0; round < 150; round++) {
        tl_test_context("round %u", round);
        tl_text packed = {memcpy(bytes, sound.data, sound.length), sound.length};
        size_t at = tl_random_next(&random) % (sound.length - 4096);
        if (round % 5 == 0) {
            packed.length -= at / 8;
        } else if (round % 5 == 1) {
            memset(bytes + at, round % 2 ? 0 : 0xff, 4096);
        } else {
            bytes[at] = (char)(bytes[at] ^ 1 << round % 8);
        }
        check_like_zlib(packed, (size_t)8 * TEXT_SIZE, 5000, 1 + round % 2);
    }
}

/* ---- As a part of reading a file ---- */

static bool add_progress(void *total, uint64_t bytes) {
    *(uint64_t *)total += bytes;
    return true;
}

/* Gives the damage. What was read must begin `expected`, and be all of it if there is none. */
static const char *check_read(tl_text file, tl_text expected, bool is_inflated_in_parallel) {
    tl_input *input;
    tl_error error;
    tl_buffer bytes = {0};
    uint64_t progress = 0;
    CHECK_OK(tl_input_open(tl_test_memory(), tl_test_write("large.gz", file), false,
                           (tl_input_watcher){add_progress, &progress}, &input, &error));
    CHECK_EQ(!tl_input_is_slow(input), is_inflated_in_parallel);
    CHECK_OK(tl_input_read_all(input, &bytes));
    uint64_t offset;
    const char *damage = tl_input_damage(input, &offset);
    CHECK_EQ(progress, file.length);
    CHECK(bytes.count <= expected.length && bytes.count > expected.length - (damage ? 1000 : 1));
    CHECK(!memcmp(bytes.items, expected.data, bytes.count));
    TL_VECTOR_FREE(&bytes);
    tl_input_close(input);
    return damage ? damage : "";
}

TL_TEST(the_library_takes_over_for_the_trailer_and_further_members)
{
    enum { SIZE = 24 << 20, SECOND = 1000 };
#ifdef TL_HAVE_ISAL
    bool is_parallel = tl_simd_is_usable();
#else
    bool is_parallel = false;
#endif
    uint64_t random = 6;
    tl_text both = made_up_text(&random, SIZE + SECOND);
    tl_text text = {both.data, SIZE};
    tl_text file = pack(text, (packing){1, 8, .is_gzip = true});
    char *end = (char *)file.data + file.length;
    CHECK_STR(check_read(file, text, is_parallel), "");
    CHECK_CONTAINS(check_read((tl_text){file.data, file.length - 30}, text, is_parallel), "cut off");
    for (char *field = end - 8; field < end; field += 4) {
        *field ^= 1;
        CHECK_CONTAINS(check_read(file, text, is_parallel), "corrupt");
        *field ^= 1;
    }
    tl_text second = pack(tl_text_after(both, SIZE), (packing){1, 8, .is_gzip = true});
    memcpy(end, second.data, second.length);
    CHECK_STR(check_read((tl_text){file.data, file.length + second.length}, both, is_parallel), "");
    CHECK_STR(check_read(pack(text, (packing){0, 8, .is_gzip = true}), text, false), "");
}
