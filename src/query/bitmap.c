/* AVX2 takes the whole words of a bitmap, where the machine has it, and plain loops whatever is left. */
#include "query/bitmap.h"

#include "base/cpu.h"

#if TL_X86
#include <immintrin.h>

/* Below this many bits in a word, taking them one by one is quicker than eight at a time. */
enum { SPARSE_WORD = 3 };

/* Bytes that are fetched early. A whole block would be wasted where its zone has it skipped. */
enum { AHEAD = 2048 };

static size_t for_avx2(size_t count) {
    return tl_cpu_has_avx2() ? count / 64 * 64 : 0;
}

TL_AVX2 static inline __m256i load(const void *bytes) {
    return _mm256_loadu_si256(bytes);
}

/* A bit for the sign of each 32-bit element. */
TL_AVX2 static inline uint64_t signs_of(const __m256i vectors[4]) {
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(vectors[0], vectors[1]), _mm256_packs_epi32(vectors[2], vectors[3]));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    return (uint32_t)_mm256_movemask_epi8(bytes);
}

/* With the range moved to the least integer, one signed comparison tells both ends. */
TL_AVX2 static void keys_in_range_avx2(const int64_t *keys, size_t count, int64_t low, int64_t high, uint64_t *bitmap) {
    __m256i shift = _mm256_set1_epi64x(low ^ INT64_MIN);
    __m256i last = _mm256_set1_epi64x((int64_t)((uint64_t)high - (uint64_t)low) ^ INT64_MIN);
    for (size_t at = 0; at < count; at += 64) {
        uint64_t outside = 0;
        for (size_t i = 0; i < 64; i += 8) {
            __builtin_prefetch(
                (const void *)((uintptr_t)(keys + at + i) + AHEAD)); /* NOLINT(performance-no-int-to-ptr) */
            __m256i first = _mm256_cmpgt_epi64(_mm256_sub_epi64(load(keys + at + i), shift), last);
            __m256i second = _mm256_cmpgt_epi64(_mm256_sub_epi64(load(keys + at + i + 4), shift), last);
            __m256i both = _mm256_permute4x64_epi64(_mm256_packs_epi32(first, second), 0xd8);
            outside |= (uint64_t)_mm256_movemask_ps(_mm256_castsi256_ps(both)) << i;
        }
        bitmap[at / 64] = ~outside;
    }
}

TL_AVX2 static void codes_in_range_avx2(const uint32_t *codes, size_t count, uint32_t low, uint32_t high,
                                        uint64_t *bitmap) {
    __m256i shift = _mm256_set1_epi32((int32_t)low ^ INT32_MIN);
    __m256i last = _mm256_set1_epi32((int32_t)(high - low) ^ INT32_MIN);
    for (size_t at = 0; at < count; at += 64) {
        __m256i outside[8];
        for (size_t i = 0; i < 8; i++) {
            outside[i] = _mm256_cmpgt_epi32(_mm256_sub_epi32(load(codes + at + 8 * i), shift), last);
        }
        bitmap[at / 64] = ~(signs_of(outside) | signs_of(outside + 4) << 32);
    }
}

/* The set fits one register. */
TL_AVX2 static void codes_in_set_avx2(const uint32_t *codes, size_t count, const uint32_t *set, uint64_t *bitmap) {
    __m256i words = load(set);
    for (size_t at = 0; at < count; at += 64) {
        __m256i inside[8];
        for (size_t i = 0; i < 8; i++) {
            __m256i bits = _mm256_add_epi32(load(codes + at + 8 * i), _mm256_set1_epi32(1));
            __m256i own = _mm256_permutevar8x32_epi32(words, _mm256_srli_epi32(bits, 5));
            inside[i] = _mm256_sllv_epi32(own, _mm256_andnot_si256(bits, _mm256_set1_epi32(31)));
        }
        bitmap[at / 64] = signs_of(inside) | signs_of(inside + 4) << 32;
    }
}

/* Per byte, the places of its set bits, a byte each. */
#define BITS_BELOW(byte, bit) __builtin_popcount((byte) & ((1U << (bit)) - 1))
#define PLACE(byte, bit) ((uint64_t)((byte) >> (bit)&1) * (bit) << 8 * BITS_BELOW(byte, bit))
#define PLACES_1(b) (PLACE(b, 1) | PLACE(b, 2) | PLACE(b, 3) | PLACE(b, 4) | PLACE(b, 5) | PLACE(b, 6) | PLACE(b, 7))
#define PLACES_4(b) PLACES_1(b), PLACES_1((b) + 1), PLACES_1((b) + 2), PLACES_1((b) + 3)
#define PLACES_16(b) PLACES_4(b), PLACES_4((b) + 4), PLACES_4((b) + 8), PLACES_4((b) + 12)
#define PLACES_64(b) PLACES_16(b), PLACES_16((b) + 16), PLACES_16((b) + 32), PLACES_16((b) + 48)
static const uint64_t places_of_bits[256] = {PLACES_64(0U), PLACES_64(64U), PLACES_64(128U), PLACES_64(192U)};

/* Has no branch on the bits. Gives how many rows it tested: none if the bitmap is sparse. */
TL_AVX2 static size_t keep_rows_avx2(tl_rows rows, size_t end, const uint64_t *bitmap, uint32_t *kept,
                                     uint32_t *count) {
    size_t passed = 0;
    for (size_t at = 0; at < end; at += 64) {
        passed += (size_t)__builtin_popcountll(bitmap[at / 64]);
    }
    if (passed < end / 64 * SPARSE_WORD) {
        return 0;
    }
    const uint8_t *bytes = (const uint8_t *)bitmap;
    __m256i first = _mm256_set1_epi32((int32_t)rows.first);
#pragma GCC unroll 4
    for (size_t at = 0; at < end; at += 8) {
        unsigned byte = bytes[at / 8];
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)&places_of_bits[byte]));
        _mm256_storeu_si256((void *)kept, rows.list ? _mm256_permutevar8x32_epi32(load(rows.list + at), places)
                                                    : _mm256_add_epi32(places, first));
        first = _mm256_add_epi32(first, _mm256_set1_epi32(8));
        kept += __builtin_popcount(byte);
    }
    *count = (uint32_t)passed;
    return end;
}
#endif

void tl_keys_in_range(const int64_t *keys, size_t count, int64_t low, int64_t high, uint64_t *bitmap) {
    size_t at = low <= high ? 0 : count;
    memset(bitmap, 0, (at + 63) / 64 * sizeof *bitmap);
#if TL_X86
    if (!at && for_avx2(count)) {
        keys_in_range_avx2(keys, at = for_avx2(count), low, high, bitmap);
    }
#endif
    for (; at < count; at += 64) {
        uint64_t word = 0;
        for (size_t i = 0; i < TL_MIN(count - at, (size_t)64); i++) {
            word |= (uint64_t)((uint64_t)keys[at + i] - (uint64_t)low <= (uint64_t)high - (uint64_t)low) << i;
        }
        bitmap[at / 64] = word;
    }
}

void tl_codes_in_range(const uint32_t *codes, size_t count, uint32_t low, uint32_t high, uint64_t *bitmap) {
    size_t at = 0;
#if TL_X86
    if (for_avx2(count)) {
        codes_in_range_avx2(codes, at = for_avx2(count), low, high, bitmap);
    }
#endif
    for (; at < count; at += 64) {
        uint64_t word = 0;
        for (size_t i = 0; i < TL_MIN(count - at, (size_t)64); i++) {
            word |= (uint64_t)(codes[at + i] - low <= high - low) << i;
        }
        bitmap[at / 64] = word;
    }
}

void tl_codes_in_set(const uint32_t *codes, size_t count, const uint32_t *set, uint32_t limit, uint64_t *bitmap) {
    size_t at = 0;
#if TL_X86
    if (for_avx2(count) && limit < 256) {
        codes_in_set_avx2(codes, at = for_avx2(count), set, bitmap);
    }
#else
    (void)limit;
#endif
    for (; at < count; at += 64) {
        uint64_t word = 0;
        for (size_t i = 0; i < TL_MIN(count - at, (size_t)64); i++) {
            uint32_t bit = codes[at + i] + 1;
            word |= (uint64_t)(set[bit / 32] >> bit % 32 & 1) << i;
        }
        bitmap[at / 64] = word;
    }
}

tl_rows tl_rows_where(tl_rows rows, const uint64_t *bitmap, uint32_t *kept) {
    size_t full = 0;
    while (full < rows.count / 64 && bitmap[full] == UINT64_MAX) {
        full++;
    }
    if (full * 64 == rows.count) {
        return rows;
    }
    uint32_t count = 0;
    size_t at = 0;
#if TL_X86
    at = for_avx2(rows.count) ? keep_rows_avx2(rows, for_avx2(rows.count), bitmap, kept, &count) : 0;
#endif
    for (; at < rows.count; at += 64) {
        for (uint64_t word = bitmap[at / 64]; word; word &= word - 1) {
            kept[count++] = tl_row_at(rows, at + (size_t)__builtin_ctzll(word));
        }
    }
    return (tl_rows){kept, 0, count};
}
