#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/arena.h"
#include "harness/test.h"

static tl_memory memory;
static tl_arena arena;
static char folder[1024];

tl_memory *tl_test_memory(void) {
    return &memory;
}

void *tl_test_alloc(size_t size) {
    void *block = tl_arena_alloc(&memory, &arena, size);
    CHECK(block);
    return memset(block, 0, size);
}

static tl_text keep(tl_buffer *buffer) {
    tl_text kept = {tl_arena_copy(&memory, &arena, buffer->items, buffer->count), buffer->count};
    CHECK(kept.data);
    TL_VECTOR_FREE(buffer);
    return kept;
}

const char *tl_test_printf(const char *format, ...) {
    tl_buffer buffer = {0};
    va_list arguments;
    va_start(arguments, format);
    CHECK_OK(tl_buffer_vprintf(&memory, &buffer, format, arguments));
    va_end(arguments);
    return keep(&buffer).data;
}

const char *tl_test_source(const char *relative) {
    return tl_test_printf("%s/%s", TL_SOURCE_DIR, relative);
}

const char *tl_test_corpus(const char *relative) {
    const char *corpus = getenv("TRACELITH_CORPUS");
    corpus = corpus ? corpus : tl_test_source("../shared/corpus");
    if (access(corpus, R_OK) != 0) {
        tl_test_skip("there is no corpus of real traces; set TRACELITH_CORPUS");
    }
    return tl_test_printf("%s/%s", corpus, relative);
}

const char *tl_test_path(const char *name) {
    return tl_test_printf("%s/%s", folder, name);
}

const char *tl_test_write(const char *name, tl_text content) {
    const char *path = tl_test_path(name);
    FILE *file = fopen(path, "wb");
    CHECK(file);
    CHECK(!content.length || fwrite(content.data, 1, content.length, file) == content.length);
    CHECK(fclose(file) == 0);
    return path;
}

tl_text tl_test_read(const char *path) {
    gzFile file = gzopen(path, "rb");
    if (!file) {
        FAIL("cannot open %s", path);
    }
    tl_buffer buffer = {0};
    char block[1 << 16];
    for (int size; (size = gzread(file, block, sizeof block)) != 0;) {
        CHECK(size > 0);
        CHECK_OK(tl_buffer_append(&memory, &buffer, block, (size_t)size));
    }
    gzclose(file);
    return keep(&buffer);
}

void tl_test_files_begin(void) {
    const char *root = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/tracelith-test-XXXXXX", root ? root : "/tmp");
    CHECK(mkdtemp(folder));
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void tl_test_files_end(void) {
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
