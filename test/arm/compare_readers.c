/* compare_readers FILE...: reads each file's events with the vector reader and the plain one, and demands the same.
 * It needs no library, so that scripts/test-arm can build it with a cross compiler alone. */
#include <stdio.h>
#include <stdlib.h>

#include "parser/input/input.h"
#include "parser/json/predictor.h"

static void require(bool condition, const char *path, const char *what) {
    if (!condition) {
        fprintf(stderr, "%s: %s\n", path, what);
        exit(EXIT_FAILURE);
    }
}

static tl_text read_events_text(tl_memory *memory, const char *path, tl_buffer *bytes) {
    FILE *file = fopen(path, "rb");
    require(file, path, "cannot open it");
    char block[1 << 16];
    for (size_t size; (size = fread(block, 1, sizeof block, file));) {
        require(tl_buffer_append(memory, bytes, block, size) == TL_OK, path, "no memory");
    }
    fclose(file);
    require(TL_RESERVE(memory, bytes, TL_PADDING) == TL_OK && bytes->items, path, "no memory");
    memset(bytes->items + bytes->count, 0, TL_PADDING);
    const char *key = strstr(bytes->items, "\"traceEvents\"");
    const char *list = strchr(key ? key : bytes->items, '[');
    require(list, path, "it has no list of events");
    return tl_text_between(list + 1, bytes->items + bytes->count);
}

static tl_arg_reader args_of(const tl_pools *pools, const tl_json_batch *batch, const tl_json_event *event) {
    const tl_u32_vector *words = tl_phase_keeps_args(event->phase) ? &batch->words : &batch->passing_words;
    return tl_arg_read(pools, event->args.count ? words->items + event->args.place : NULL);
}

static bool is_same_event(const tl_pools *pools, const tl_json_batch batches[2], size_t index) {
    const tl_json_event *a = &batches[0].events.items[index];
    const tl_json_event *b = &batches[1].events.items[index];
    bool is_same = a->ts == b->ts && a->dur == b->dur && a->pid == b->pid && a->tid == b->tid && a->id == b->id &&
                   a->correlation == b->correlation && a->offset == b->offset && a->name == b->name &&
                   a->category == b->category && a->flags == b->flags && a->phase == b->phase &&
                   a->args.count == b->args.count;
    tl_arg_reader readers[2] = {args_of(pools, &batches[0], a), args_of(pools, &batches[1], b)};
    for (tl_arg x, y; is_same && tl_arg_next(&readers[0], &x) && tl_arg_next(&readers[1], &y);) {
        is_same = x.key == y.key && x.type == y.type && x.bits == y.bits;
    }
    return is_same;
}

static void compare(const char *path) {
    tl_memory memory = {0};
    tl_pools pools;
    tl_buffer bytes = {0};
    tl_json_batch batches[2] = {0};
    tl_pools_init(&pools, &memory);
    tl_text text = read_events_text(&memory, path, &bytes);
    for (int plain = 0; plain < 2; plain++) {
        tl_json_reader reader;
        require(tl_json_reader_init(&reader, &memory, &pools, plain) == TL_OK &&
                    tl_json_read_events(&reader, text, true, &batches[plain]) == TL_OK,
                path, "no memory");
        require(plain || (reader.predictor && reader.predicted_events), path, "the vector reader read nothing");
        tl_json_reader_free(&reader);
    }
    require(batches[0].events.count == batches[1].events.count, path, "the numbers of events differ");
    for (size_t i = 0; i < batches[0].events.count; i++) {
        require(is_same_event(&pools, batches, i), path, "an event differs");
    }
    printf("%s: %zu events alike\n", path, batches[0].events.count);
    tl_json_batch_free(&batches[0]);
    tl_json_batch_free(&batches[1]);
    TL_VECTOR_FREE(&bytes);
    tl_pools_free(&pools);
}

int main(int argc, char **argv) {
    require(argc > 1, argv[0], "name a file");
    for (int i = 1; i < argc; i++) {
        compare(argv[i]);
    }
    return EXIT_SUCCESS;
}
