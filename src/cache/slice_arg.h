/* The columns of slice_arg, decoded from the slices' records as they are read. */
#ifndef TL_CACHE_SLICE_ARG_H
#define TL_CACHE_SLICE_ARG_H

#include "base/parallel.h"
#include "cache/args.h"
#include "cache/column.h"

extern const tl_computed_def tl_slice_arg_slice;
extern const tl_computed_def tl_slice_arg_key;
extern const tl_computed_def tl_slice_arg_value;

/* A place in slice_arg. Moving it costs little while rows ascend or are near. All zero is a new one. */
typedef struct tl_arg_walker {
    uint32_t slice;
    uint32_t begin; /* the slice's rows */
    uint32_t end;
    uint32_t next; /* the row that `reader` gives next; 0 if there is no reader for this slice yet */
    tl_arg_reader reader;
    tl_arg arg; /* of the row before `next` */
} tl_arg_walker;

void tl_arg_walker_find_slice(tl_arg_walker *walker, const tl_cache *cache, uint32_t row);

TL_INLINE uint32_t tl_arg_walker_slice(tl_arg_walker *walker, const tl_cache *cache, uint32_t row) {
    if (row - walker->begin >= walker->end - walker->begin) {
        tl_arg_walker_find_slice(walker, cache, row);
    }
    return walker->slice;
}

TL_INLINE tl_arg tl_arg_walker_arg(tl_arg_walker *walker, const tl_cache *cache, uint32_t row) {
    uint32_t slice = tl_arg_walker_slice(walker, cache, row);
    if (!walker->next || row + 1 < walker->next) {
        walker->reader = tl_arg_read(cache->pools, tl_slice_record(cache, slice));
        walker->next = walker->begin;
    }
    for (; walker->next <= row; walker->next++) {
        tl_arg_next(&walker->reader, &walker->arg);
    }
    return walker->arg;
}

/* The same for many rows. TL_NONE has no key, and is NULL. */
void tl_arg_walker_read(tl_arg_walker *walker, const tl_cache *cache, tl_rows rows, tl_arg *args);

tl_value tl_arg_walker_value(tl_arg_walker *walker, const tl_cache *cache, unsigned column, uint32_t row);

/* Appends the rows that have this key, ascending. Records whose shape cannot hold the key are not decoded. */
tl_status tl_slice_arg_rows_with(const tl_cache *cache, tl_threads threads, tl_string key, tl_u32_vector *rows);

#endif
