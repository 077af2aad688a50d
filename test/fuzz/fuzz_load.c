/* Loads any bytes. scripts/fuzz runs it once per parser, from that format's samples in test/data. Beyond crashes and
 * leaks, it finds unsound tables, and results that the fast paths or the size of chunks change. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness/soundness.h"
#include "parser/readers/input/decoder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition, const char *what) {
    if (!condition) {
        fprintf(stderr, "finding: %s\n", what);
        abort();
    }
}

static const char *file_with(const uint8_t *data, size_t size) {
    static int descriptor = -1;
    static char path[64];
    if (descriptor < 0) {
        descriptor = memfd_create("trace", 0);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    require(ftruncate(descriptor, (off_t)size) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size,
            "no temporary file");
    return path;
}

static tl_status load(const char *path, tl_test_way way, tl_test_digest *digest) {
    tl_test_load result;
    way.max_memory = 512 << 20;
    tl_status status = tl_test_load_file(&result, path, way);
    require(status == TL_OK ? tl_test_is_sound(&result, digest) : strstr(result.error.message, path) != NULL,
            result.error.message);
    require(tl_test_unload(&result) == 0, "a leak");
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = file_with(data, size);
    tl_test_digest fast = {0};
    tl_test_digest plain = {0};
    /* Repeats and late lines are only found across chunks, and most other fast paths only within one. */
    size_t chunk_sizes[2] = {0};
    chunk_sizes[size % 2] = 61 + size % 200;
    tl_status fast_status = load(path, (tl_test_way){.chunk_size = chunk_sizes[0]}, &fast);
    tl_status plain_status = load(path, (tl_test_way){.plain = true, .chunk_size = chunk_sizes[1]}, &plain);
    /* How much can be saved from a corrupt database or archive depends on who reads it. */
    tl_text text = {(const char *)data, size};
    if (!tl_text_find(text, "SQLite format") && tl_compression_of(text) == TL_UNCOMPRESSED) {
        require(fast_status == plain_status, "only one way of loading fails");
        const char *difference = tl_test_difference(&fast, &plain, true);
        require(!difference, difference);
    }
    return 0;
}
