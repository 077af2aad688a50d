/* Stores that do not fetch their line of memory first, for filling more than the caches hold. */
#ifndef TL_BASE_STREAMING_H
#define TL_BASE_STREAMING_H

#include <string.h>

#include "base/cpu.h"
#include "base/error.h"

#if TL_X86
#include <emmintrin.h>
#endif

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
