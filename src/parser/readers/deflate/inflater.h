/*
 * Inflates a deflate stream in a file on several threads.
 *
 * The file is cut into segments of equal size. Each gets a lane (tokens.h), which starts at the first block that a
 * search finds there (header.h). Any thread may decode a batch of lanes, ahead of the reader. The reader expands them
 * in order, and takes a lane only if it starts at the very bit where the one before it ended. So a wrong guess is never
 * used.
 *
 * Where that chain ends, at the stream's last block or at anything unusual, the inflater stops between two blocks, and
 * the caller goes on from there with a library. That alone judges damage, and checks the trailer.
 */
#ifndef TL_READERS_DEFLATE_INFLATER_H
#define TL_READERS_DEFLATE_INFLATER_H

#include "base/text.h"

typedef struct tl_inflater tl_inflater;

typedef struct tl_deflate_file {
    tl_status (*read_at)(const void *context, uint64_t offset, void *buffer, size_t size); /* from any thread */
    const void *context;
    uint64_t start; /* of the first block */
    uint64_t size;
} tl_deflate_file;

/* Leaves `*inflater` NULL where it would not pay: on a small file, under a tight budget, or without vector
 * instructions. */
tl_status tl_inflater_new(tl_memory *memory, tl_deflate_file file, size_t segment_size, tl_inflater **inflater);
void tl_inflater_free(tl_inflater *inflater);

/* One thread at a time. Gives less than `size` once it has stopped. */
size_t tl_inflate(tl_inflater *inflater, char *output, size_t size);

/* Decodes a batch, if the reader will soon need one. Any thread may call it at any time. */
void tl_inflater_help(tl_inflater *inflater);

/* For the reader: the bit of the file at which the lanes taken so far end. */
uint64_t tl_inflater_position(const tl_inflater *inflater);

/* Once it has stopped: the last 32 KiB that it gave, unless it gave nothing. */
tl_text tl_inflater_window(const tl_inflater *inflater);

#endif
