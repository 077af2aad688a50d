/* Vector operations for readers of text, on 32 bytes at a time: AVX2 or NEON. Each gives a bit per byte. */
#ifndef TL_BASE_SIMD_H
#define TL_BASE_SIMD_H

#include "base/cpu.h"
#include "base/error.h"

enum { TL_VECTOR_BYTES = 32 };

#if TL_X86
#include <immintrin.h>

#define TL_HAVE_SIMD 1
#define TL_SIMD TL_AVX2
#define tl_simd_is_usable() tl_cpu_has_avx2()

typedef __m256i tl_bytes;

TL_SIMD TL_INLINE tl_bytes tl_bytes_at(const char *at) {
    return _mm256_loadu_si256((const __m256i *)(const void *)at);
}

TL_SIMD TL_INLINE uint32_t tl_bytes_equal(tl_bytes a, tl_bytes b) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(a, b));
}

TL_SIMD TL_INLINE uint32_t tl_bytes_are(tl_bytes bytes, char c) {
    return tl_bytes_equal(bytes, _mm256_set1_epi8(c));
}

/* Those from `low` to `high`, as unsigned. */
TL_SIMD TL_INLINE uint32_t tl_bytes_within(tl_bytes bytes, char low, char high) {
    tl_bytes above = _mm256_sub_epi8(bytes, _mm256_set1_epi8(low));
    return tl_bytes_equal(_mm256_min_epu8(above, _mm256_set1_epi8((char)(high - low))), above);
}

#elif TL_NEON
#include <arm_neon.h>

#define TL_HAVE_SIMD 1
#define TL_SIMD
#define tl_simd_is_usable() true

typedef uint8x16x2_t tl_bytes;

TL_INLINE tl_bytes tl_bytes_at(const char *at) {
    return (tl_bytes){{vld1q_u8((const uint8_t *)at), vld1q_u8((const uint8_t *)at + 16)}};
}

/* NEON has no instruction for this: each lane keeps one bit, and neighbours are added three times over. */
TL_INLINE uint32_t tl_bits_of(uint8x16_t first, uint8x16_t second) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t sums = vpaddq_u8(vandq_u8(first, weights), vandq_u8(second, weights));
    sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

TL_INLINE uint32_t tl_bytes_equal(tl_bytes a, tl_bytes b) {
    return tl_bits_of(vceqq_u8(a.val[0], b.val[0]), vceqq_u8(a.val[1], b.val[1]));
}

TL_INLINE uint32_t tl_bytes_are(tl_bytes bytes, char c) {
    return tl_bytes_equal(bytes, (tl_bytes){{vdupq_n_u8((uint8_t)c), vdupq_n_u8((uint8_t)c)}});
}

TL_INLINE uint32_t tl_bytes_within(tl_bytes bytes, char low, char high) {
    uint8x16_t base = vdupq_n_u8((uint8_t)low);
    uint8x16_t width = vdupq_n_u8((uint8_t)(high - low));
    return tl_bits_of(vcleq_u8(vsubq_u8(bytes.val[0], base), width), vcleq_u8(vsubq_u8(bytes.val[1], base), width));
}

#else
#define TL_HAVE_SIMD 0
#define tl_simd_is_usable() false
#endif

#endif
