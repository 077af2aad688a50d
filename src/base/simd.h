/* Vector operations for readers of text, on 32 bytes at a time: AVX2 or NEON. Tests give a bit per byte. */
#ifndef TL_BASE_SIMD_H
#define TL_BASE_SIMD_H

#include "base/cpu.h"
#include "base/digits.h"
#include "base/hash.h"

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

/* Constants that the compiler cannot see. It then takes them from memory for nothing, where GCC would spend three
 * instructions on making each anew. */
extern const struct tl_vector_constants {
    _Alignas(TL_VECTOR_BYTES) uint8_t filled[256][TL_VECTOR_BYTES]; /* with each byte */
    int8_t shift_right[32];
    int8_t tens[16];
    int16_t hundreds[8];
    int16_t ten_thousands[8];
} tl_vector_constants __attribute__((visibility("hidden")));

TL_SIMD TL_INLINE tl_bytes tl_bytes_of(int byte) {
    return tl_bytes_at((const char *)tl_vector_constants.filled[(uint8_t)byte]);
}

TL_SIMD TL_INLINE uint32_t tl_bytes_are(tl_bytes bytes, char c) {
    return tl_bytes_equal(bytes, tl_bytes_of(c));
}

/* Those from `low` to `high`, as unsigned; not all 256. With `high` moved to the greatest signed byte, one comparison
 * tells both ends. */
TL_SIMD TL_INLINE uint32_t tl_bytes_within(tl_bytes bytes, char low, char high) {
    tl_bytes moved = _mm256_add_epi8(bytes, tl_bytes_of(INT8_MAX - high));
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpgt_epi8(moved, tl_bytes_of(INT8_MAX - 1 - (high - low))));
}

/* ---- Tests that give a byte per byte, 0 or 0xff, for loops that combine many ---- */

TL_SIMD TL_INLINE tl_bytes tl_flags_equal(tl_bytes a, tl_bytes b) {
    return _mm256_cmpeq_epi8(a, b);
}

TL_SIMD TL_INLINE tl_bytes tl_flags_digits(tl_bytes bytes) {
    return _mm256_cmpgt_epi8(_mm256_add_epi8(bytes, tl_bytes_of(INT8_MAX - '9')), tl_bytes_of(INT8_MAX - 10));
}

TL_SIMD TL_INLINE uint32_t tl_flags_as_bits(tl_bytes flags) {
    return (uint32_t)_mm256_movemask_epi8(flags);
}

TL_SIMD TL_INLINE tl_bytes tl_bytes_and(tl_bytes a, tl_bytes b) {
    return a & b;
}

TL_SIMD TL_INLINE tl_bytes tl_bytes_or(tl_bytes a, tl_bytes b) {
    return a | b;
}

/* Those of `a` where the flags are set, else those of `b`. */
TL_SIMD TL_INLINE tl_bytes tl_bytes_choose(tl_bytes flags, tl_bytes a, tl_bytes b) {
    return _mm256_blendv_epi8(b, a, flags);
}

/* ---- Numbers ---- */

/* The number that the digits at these 16 places spell; a place of -1 gives a zero. Reads 16 bytes. */
TL_SIMD TL_INLINE uint64_t tl_chosen_digits_at(const char *at, const int8_t *places) {
    const struct tl_vector_constants *with = &tl_vector_constants;
    __m128i digits = _mm_xor_si128(_mm_loadu_si128((const void *)at), _mm_loadu_si128((const void *)with->filled['0']));
    digits = _mm_shuffle_epi8(digits, _mm_loadu_si128((const void *)places));
    digits = _mm_maddubs_epi16(digits, _mm_loadu_si128((const void *)with->tens));
    digits = _mm_madd_epi16(digits, _mm_loadu_si128((const void *)with->hundreds));
    digits = _mm_madd_epi16(_mm_packus_epi32(digits, digits), _mm_loadu_si128((const void *)with->ten_thousands));
    uint64_t halves = (uint64_t)_mm_cvtsi128_si64(digits);
    return (halves & UINT32_MAX) * 100000000 + (halves >> 32);
}

/* The number that 1 to 16 digits spell. Reads 16 bytes. */
TL_SIMD TL_INLINE uint64_t tl_digits_at(const char *at, unsigned count) {
    return tl_chosen_digits_at(at, tl_vector_constants.shift_right + count);
}

#elif TL_NEON
#include <arm_neon.h>

#define TL_HAVE_SIMD 1
#define TL_SIMD
#define tl_simd_is_usable() true

typedef uint8x16x2_t tl_bytes;

TL_INLINE tl_bytes tl_bytes_of(int byte) {
    return (tl_bytes){{vdupq_n_u8((uint8_t)byte), vdupq_n_u8((uint8_t)byte)}};
}

TL_INLINE tl_bytes tl_bytes_at(const char *at) {
    return (tl_bytes){{vld1q_u8((const uint8_t *)at), vld1q_u8((const uint8_t *)at + 16)}};
}

/* NEON has no instruction for this: each byte keeps one bit, and neighbours are added three times over. */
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
    return tl_bytes_equal(bytes, tl_bytes_of(c));
}

TL_INLINE uint32_t tl_bytes_within(tl_bytes bytes, char low, char high) {
    uint8x16_t base = vdupq_n_u8((uint8_t)low);
    uint8x16_t width = vdupq_n_u8((uint8_t)(high - low));
    return tl_bits_of(vcleq_u8(vsubq_u8(bytes.val[0], base), width), vcleq_u8(vsubq_u8(bytes.val[1], base), width));
}

TL_INLINE tl_bytes tl_flags_equal(tl_bytes a, tl_bytes b) {
    return (tl_bytes){{vceqq_u8(a.val[0], b.val[0]), vceqq_u8(a.val[1], b.val[1])}};
}

TL_INLINE tl_bytes tl_flags_digits(tl_bytes bytes) {
    uint8x16_t zero = vdupq_n_u8('0');
    uint8x16_t nine = vdupq_n_u8(9);
    return (tl_bytes){{vcleq_u8(vsubq_u8(bytes.val[0], zero), nine), vcleq_u8(vsubq_u8(bytes.val[1], zero), nine)}};
}

TL_INLINE uint32_t tl_flags_as_bits(tl_bytes flags) {
    return tl_bits_of(flags.val[0], flags.val[1]);
}

TL_INLINE tl_bytes tl_bytes_and(tl_bytes a, tl_bytes b) {
    return (tl_bytes){{a.val[0] & b.val[0], a.val[1] & b.val[1]}};
}

TL_INLINE tl_bytes tl_bytes_or(tl_bytes a, tl_bytes b) {
    return (tl_bytes){{a.val[0] | b.val[0], a.val[1] | b.val[1]}};
}

TL_INLINE tl_bytes tl_bytes_choose(tl_bytes flags, tl_bytes a, tl_bytes b) {
    return (tl_bytes){{vbslq_u8(flags.val[0], a.val[0], b.val[0]), vbslq_u8(flags.val[1], a.val[1], b.val[1])}};
}

TL_INLINE uint64_t tl_chosen_digits_at(const char *at, const int8_t *places) {
    uint8x16_t digits = vld1q_u8((const uint8_t *)at) ^ vdupq_n_u8('0');
    uint64x2_t halves = vreinterpretq_u64_u8(vqtbl1q_u8(digits, vld1q_u8((const uint8_t *)places)));
    return tl_join_digits(halves[0]) * 100000000 + tl_join_digits(halves[1]);
}

TL_INLINE uint64_t tl_few_digits_at(const char *at, unsigned count) {
    return tl_join_digits((tl_load_u64(at) & 0x0f0f0f0f0f0f0f0fU) << (64 - 8 * count));
}

TL_INLINE uint64_t tl_digits_at(const char *at, unsigned count) {
    return count <= 8 ? tl_few_digits_at(at, count)
                      : tl_few_digits_at(at, count - 8) * 100000000 + tl_few_digits_at(at + count - 8, 8);
}

#else
#define TL_HAVE_SIMD 0
#define TL_SIMD
#define tl_simd_is_usable() false
#endif

/* A vector as four words, for hashing and copying. It may be read from any address. */
typedef uint64_t tl_vector_words __attribute__((vector_size(TL_VECTOR_BYTES), aligned(1), may_alias));

#if TL_HAVE_SIMD
TL_INLINE uint64_t tl_hash_vector(const tl_vector_words *words, uint64_t seed) {
    return tl_fold_multiply((*words)[0] ^ seed, (*words)[1] ^ 0x9e3779b97f4a7c15U) +
           tl_fold_multiply((*words)[2] + seed, (*words)[3] ^ 0xd6e8feb86659fd93U);
}

/* Keeps the first `count` bytes of a vector, from none to all. */
TL_INLINE const tl_vector_words *tl_vector_mask(size_t count) {
    static const int64_t ones_then_zeros[8] = {-1, -1, -1, -1};
    return (const tl_vector_words *)((const char *)ones_then_zeros + TL_VECTOR_BYTES - count);
}
#endif

#endif
