/* A file or standard input as a stream of unpacked bytes. gzip, zlib and zstd are unpacked, UTF-16 becomes UTF-8, and
 * a byte order mark is dropped. One thread at a time. */
#ifndef TL_READERS_INPUT_INPUT_H
#define TL_READERS_INPUT_INPUT_H

#include "base/text.h"

enum {
    TL_HEAD_SIZE = 64 * 1024,
    TL_PADDING = 128, /* zero bytes after a head, a chunk or a whole input, so that scanners may read past the end */
};

typedef struct tl_input tl_input;

/* Told of each read with the number of bytes taken from the file itself. False cancels. */
typedef struct tl_input_watcher {
    bool (*advance)(void *context, uint64_t bytes);
    void *context;
} tl_input_watcher;

/* "-" is standard input. `path` and `error`, where reads describe their failures, must outlive the input.
 * `plain` inflates with zlib even where ISA-L is there. */
tl_status tl_input_open(tl_memory *memory, const char *path, bool plain, tl_input_watcher watcher, tl_input **input,
                        tl_error *error);

/* Bytes that are no file, such as a member of an archive. A `count` of 0 ends them; `damage` then says why, if early.
 */
typedef struct tl_input_source {
    tl_status (*read)(void *context, void *buffer, size_t size, size_t *count, const char **damage);
    void *context;
} tl_input_source;

tl_status tl_input_open_source(tl_memory *memory, const char *path, bool plain, tl_input_source source,
                               tl_input **input, tl_error *error);

void tl_input_close(tl_input *input);

const char *tl_input_path(const tl_input *input);

/* The first bytes. Reading starts with them too. */
tl_text tl_input_head(const tl_input *input);

/* Whether they are known to be all that there is. */
bool tl_input_head_is_whole(const tl_input *input);

/* Fills `buffer`; `count` is less than `size` only at the end. Compressed data that is cut off or corrupt ends the
 * stream, and the loader reports that. */
tl_status tl_input_read(tl_input *input, void *buffer, size_t size, size_t *count);

/* For the other threads of a reader, between their own work, at any time: inflates a part of a gzip file ahead. */
void tl_input_help(const tl_input *input);

/* Appends all that is left, for the formats that cannot be streamed. */
tl_status tl_input_read_all(tl_input *input, tl_buffer *bytes);

/* For random access: the descriptor and size of a regular file whose bytes are the stream's. False otherwise. */
bool tl_input_file(const tl_input *input, int *descriptor, uint64_t *size);

/* Reads that file at `offset`, from any thread. TL_ERROR_IO, with no message, if it does not give all. */
tl_status tl_input_read_at(const tl_input *input, uint64_t offset, void *buffer, size_t size);

typedef struct tl_file_span {
    uint64_t start;
    uint64_t counted; /* progress has been reported up to here */
    uint64_t end;
} tl_file_span;

/* Ends the stream, whose rest the caller will take with tl_input_read_at. False, with nothing done, unless that lies in
 * the file as it is. */
bool tl_input_take_rest(tl_input *input, tl_file_span *span);

/* Whoever reads the descriptor reports progress here, from any thread. TL_ERROR_CANCELLED asks them to stop. */
tl_status tl_input_advance(const tl_input *input, uint64_t bytes);

/* Whether one thread must do all the unpacking. */
bool tl_input_is_slow(const tl_input *input);

/* Why the stream ended early, and at which unpacked byte; NULL if it did not. */
const char *tl_input_damage(const tl_input *input, uint64_t *offset);

#endif
