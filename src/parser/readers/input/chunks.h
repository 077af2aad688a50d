/* Parses a stream in parallel: cuts it into chunks, has each parsed on some thread, and commits them in file order. */
#ifndef TL_READERS_INPUT_CHUNKS_H
#define TL_READERS_INPUT_CHUNKS_H

#include "parser/readers/input/input.h"
#include "parser/trackers/draft/repeats.h"

typedef struct tl_chunk {
    tl_text text;    /* followed by TL_PADDING zero bytes; alive until it is committed */
    uint64_t offset; /* of its first byte in the unpacked input */
    bool is_last;    /* there is always a last chunk, which may be empty */
    void *batch;     /* where `parse` leaves its result for `commit` */
    tl_repeats *repeats;
} tl_chunk;

typedef struct tl_chunk_parser {
    void *context;
    /* How much of `text` makes a chunk; the rest starts the next one. With 0, it is asked again with more text, up to
     * the limit of TL_MAX_STRING. It is called one at a time and in order, but see `splits_by_end`. */
    size_t (*split)(void *context, tl_text text);
    /* Batches start zeroed, and are used again for later chunks. So are workers' states, one per thread. */
    size_t batch_size;
    size_t worker_size;
    /* Runs on many threads: it may use the pools, but not the builder, and it leaves messages to `commit`. */
    tl_status (*parse)(void *context, const tl_chunk *chunk, void *worker);
    tl_status (*commit)(void *context, const tl_chunk *chunk);
    /* Optional. Called for each batch and worker at the end, used or not. */
    void (*free_batch)(void *batch);
    void (*free_worker)(void *worker);
    /* Whether `split` keeps no state, and may be shown only the end of a text, on any thread. A file is then cut and
     * read side by side too (blocks.h). */
    bool splits_by_end;
    bool finds_repeats;
    tl_any_vector list; /* optional: a long one whose memory is provided ahead; see row_pipeline.h */
} tl_chunk_parser;

tl_status tl_parse_chunks(tl_builder *builder, tl_input *input, const tl_chunk_parser *parser);

/* A `split` for text: after the last line end. */
size_t tl_split_lines(void *context, tl_text text);

#endif
