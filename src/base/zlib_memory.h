/* For a z_stream's zalloc and zfree, with a tl_memory as its `opaque`. */
#ifndef TL_BASE_ZLIB_MEMORY_H
#define TL_BASE_ZLIB_MEMORY_H

#include "base/memory.h"

static inline void *tl_zlib_allocate(void *memory, unsigned count, unsigned size) {
    return tl_alloc(memory, count, size);
}

static inline void tl_zlib_release(void *memory, void *block) {
    (void)memory;
    tl_free(block);
}

#endif
