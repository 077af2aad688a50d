/* For loops over more than the caches hold: reading ahead, and stores that do not fetch their line of memory first. */
#ifndef TL_BASE_STREAMING_H
#define TL_BASE_STREAMING_H

#include <string.h>

#include "base/cpu.h"
#include "base/error.h"

#if TL_X86
#include <emmintrin.h>
#endif

/* Gives `cells[index]`, in a loop whose indexes mostly rise, and asks for what lies further on. The processor does not
 * look far enough ahead by itself where a loop branches on what it reads, or skips cells. */
#define TL_READ_AHEAD(cells, index) (*(__typeof__(&*(cells)))tl_prefetch_after((cells) + (index)))

/* That place need not exist. */
TL_INLINE const void *tl_prefetch_after(const void *cell) {
    enum { DISTANCE = 2048 };
    __builtin_prefetch((const void *)((uintptr_t)cell + DISTANCE)); /* NOLINT(performance-no-int-to-ptr) */
    return cell;
}

/* Copies a cell, whose `width` is a constant. Other threads may read it only after tl_end_streaming. */
TL_INLINE void tl_stream(void *to, const void *from, size_t width) {
#if TL_X86
    long long cell = 0;
    memcpy(&cell, from, width);
    if (width == sizeof(long long)) {
        _mm_stream_si64(to, cell);
        return;
    }
    if (width == sizeof(int)) {
        _mm_stream_si32(to, (int)cell);
        return;
    }
#endif
    memcpy(to, from, width);
}

TL_INLINE void tl_end_streaming(void) {
#if TL_X86
    _mm_sfence();
#endif
}

#endif
