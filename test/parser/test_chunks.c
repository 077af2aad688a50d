/* A file's chunks are its text, in order and cut at boundaries, whether it is read as a stream or in blocks. */
#include <unistd.h>

#include "harness/test.h"
#include "parser/readers/input/chunks.h"

typedef struct reading {
    tl_text expected;
    size_t seen;
    unsigned last_chunks;
    _Atomic uint64_t progress;
    tl_error error;
} reading;

static tl_status check_padding(void *context, const tl_chunk *chunk, void *worker) {
    (void)context, (void)worker;
    static const char zeros[TL_PADDING];
    CHECK(!memcmp(chunk->text.data + chunk->text.length, zeros, TL_PADDING));
    return TL_OK;
}

static tl_status check_chunk(void *context, const tl_chunk *chunk) {
    reading *self = context;
    CHECK_EQ(self->last_chunks, 0);
    CHECK_EQ(chunk->offset, self->seen);
    CHECK(chunk->text.length <= self->expected.length - self->seen);
    CHECK(!memcmp(chunk->text.data, self->expected.data + self->seen, chunk->text.length));
    CHECK(chunk->is_last || chunk->text.data[chunk->text.length - 1] == '\n');
    self->seen += chunk->text.length;
    self->last_chunks += chunk->is_last;
    return TL_OK;
}

static bool advance(void *context, uint64_t bytes) {
    ((reading *)context)->progress += bytes;
    return true;
}

static tl_status read_chunks(reading *self, const char *path, size_t chunk_size, unsigned threads, bool plain) {
    tl_pools pools;
    tl_builder builder;
    tl_input *input;
    tl_pools_init(&pools, tl_test_memory());
    CHECK_OK(tl_builder_init(&builder, tl_test_memory(), &pools, &self->error));
    builder.chunk_size = chunk_size;
    builder.threads = tl_test_threads(threads);
    builder.plain = plain;
    CHECK_OK(tl_input_open(builder.memory, path, plain, (tl_input_watcher){advance, self}, &input, &self->error));
    tl_status status = tl_parse_chunks(
        &builder, input,
        &(tl_chunk_parser){self, tl_split_lines, .parse = check_padding, check_chunk, .splits_by_end = true});
    tl_input_close(input);
    tl_builder_free(&builder);
    tl_pools_free(&pools);
    return status;
}

TL_TEST(lines_of_any_length_come_whole_and_in_order)
{
    static const size_t chunk_sizes[] = {64, 1000, 4096, 70000};
    uint64_t random = 3;
    for (unsigned round = 0; round < 120; round++) {
        size_t chunk_size = chunk_sizes[round % TL_COUNT(chunk_sizes)];
        size_t mark = round % 5 ? 0 : strlen("\xef\xbb\xbf");
        size_t size = round % 3 ? 1 + tl_random_next(&random) % 150000 : chunk_size * (1 + round % 7);
        size_t usual_line = (size_t)1 << tl_random_next(&random) % 17;
        char *file = memcpy(tl_test_alloc(mark + size), "\xef\xbb\xbf", mark);
        for (size_t i = mark; i < mark + size; i++) {
            file[i] = (char)(tl_random_next(&random) % usual_line ? 'a' + i % 23 : '\n');
        }
        const char *path = tl_test_write("lines", (tl_text){file, mark + size});
        for (int plain = 0; plain < 2; plain++) {
            tl_test_context("round %u, plain %d", round, plain);
            reading self = {{file + mark, size}};
            CHECK_OK(read_chunks(&self, path, chunk_size, 1 + round % 7, plain));
            CHECK_EQ(self.seen, size);
            CHECK_EQ(self.last_chunks, 1);
            CHECK_EQ(self.progress, mark + size);
        }
    }
}

TL_TEST(an_endless_line_is_refused_long_before_its_end)
{
    const char *path = tl_test_write("endless", TL_LITERAL("first\n"));
    CHECK_EQ(truncate(path, (off_t)(4 * TL_MAX_STRING)), 0);
    for (int plain = 0; plain < 2; plain++) {
        reading self = {TL_LITERAL("first\n")};
        CHECK_EQ(read_chunks(&self, path, 4 << 20, 1, plain), TL_ERROR_LIMIT);
        CHECK_CONTAINS(self.error.message, "at byte 6 passes the limit of 64 MiB");
        CHECK(self.progress < 2 * TL_MAX_STRING);
    }
}
