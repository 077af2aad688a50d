/* Applies a predicate to a block of keys. */
#include "base/cpu.h"
#include "tables/predicate.h"

#if TL_X86
#include <immintrin.h>
#endif

/* Each function below judges at most 64 keys, and leaves NULL and negation to its caller. */

static uint64_t in_range(const int64_t *keys, size_t count, int64_t low, int64_t high) {
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++) {
        word |= (uint64_t)(keys[i] >= low && keys[i] <= high) << i;
    }
    return word;
}

#if TL_X86
TL_AVX2 static uint64_t word_in_range_avx2(const int64_t *keys, int64_t low, int64_t high) {
    __m256i lows = _mm256_set1_epi64x(low);
    __m256i highs = _mm256_set1_epi64x(high);
    uint64_t outside = 0;
    for (size_t i = 0; i < 64; i += 4) {
        __m256i four = _mm256_loadu_si256((const __m256i *)(keys + i));
        __m256i misses = _mm256_or_si256(_mm256_cmpgt_epi64(lows, four), _mm256_cmpgt_epi64(four, highs));
        outside |= (uint64_t)_mm256_movemask_pd(_mm256_castsi256_pd(misses)) << i;
    }
    return ~outside;
}
#endif

TL_INLINE uint64_t word_in_range(const int64_t *keys, size_t count, int64_t low, int64_t high) {
#if TL_X86
    if (count == 64 && tl_cpu_has_avx2()) {
        return word_in_range_avx2(keys, low, high);
    }
#endif
    return in_range(keys, count, low, high);
}

static bool is_member(const tl_predicate *self, int64_t key) {
    if (self->bits.count) {
        uint64_t bit = (uint64_t)key - (uint64_t)self->low;
        return self->bits.items[bit / 64] >> bit % 64 & 1;
    }
    const int64_t *at = self->set.items;
    for (size_t size = self->set.count; size > 1; size -= size / 2) {
        at += at[size / 2] <= key ? size / 2 : 0;
    }
    return *at == key;
}

static uint64_t word_in_set(const tl_predicate *self, const int64_t *keys, size_t count) {
    uint64_t word = 0;
    for (uint64_t left = word_in_range(keys, count, self->low, self->high); left; left &= left - 1) {
        int i = __builtin_ctzll(left);
        word |= (uint64_t)is_member(self, keys[i]) << i;
    }
    return word;
}

static bool matches_text(const tl_predicate *self, tl_text text) {
    switch (self->op) {
    case TL_OP_LIKE:
        return sqlite3_strlike(self->text.items, text.data, 0) == 0;
    case TL_OP_GLOB:
        return sqlite3_strglob(self->text.items, text.data) == 0;
    case TL_OP_REGEXP:
        return tl_regexp_matches(self->regexp, text.data);
    default: {
        int order = tl_text_compare(text, (tl_text){self->text.items, self->text.count});
        /* Blanks, signs, the point and digits all come before ':'. */
        return (self->passes_numerals && (unsigned char)text.data[0] < ':') ||
               (order < 0 ? self->op == TL_OP_LT || self->op == TL_OP_LE
                : order   ? self->op == TL_OP_GT || self->op == TL_OP_GE
                          : self->op == TL_OP_LE || self->op == TL_OP_GE);
    }
    }
}

static uint8_t judge_text(const tl_predicate *self, int64_t key) {
    uint8_t verdict = 1 + (key > 0 && matches_text(self, tl_text_of_key(self->column, key)));
    if (self->verdicts) {
        atomic_store_explicit(&self->verdicts[key], verdict, memory_order_relaxed);
    }
    return verdict;
}

static uint64_t word_of_texts(const tl_predicate *self, const int64_t *keys, size_t count) {
    const _Atomic uint8_t *verdicts = self->verdicts;
    uint64_t word = 0;
    for (size_t i = count; i--;) {
        uint32_t key = (uint32_t)keys[i]; /* NULL becomes 0, which is no text's key */
        uint8_t verdict = verdicts ? atomic_load_explicit(&verdicts[key], memory_order_relaxed) : 0;
        word = word * 2 + (TL_LIKELY(verdict) ? verdict : judge_text(self, key)) - 1;
    }
    return word;
}

void tl_predicate_judge(const tl_predicate *predicate, const int64_t *keys, size_t count, uint64_t *bitmap) {
    for (size_t at = 0; at < count; at += 64) {
        size_t size = TL_MIN(count - at, (size_t)64);
        uint64_t word = predicate->form == TL_MATCH_RANGE
                            ? word_in_range(keys + at, size, predicate->low, predicate->high)
                        : predicate->form == TL_MATCH_SET ? word_in_set(predicate, keys + at, size)
                                                          : word_of_texts(predicate, keys + at, size);
        if (predicate->negated != predicate->matches_null) {
            word |= word_in_range(keys + at, size, TL_NULL_I64, TL_NULL_I64);
        }
        *bitmap++ = predicate->negated ? ~word & UINT64_MAX >> (64 - size) : word;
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
    for (size_t at = 0; at < rows.count; at += 64) {
        for (uint64_t word = bitmap[at / 64]; word; word &= word - 1) {
            kept[count++] = tl_row_at(rows, at + (size_t)__builtin_ctzll(word));
        }
    }
    return (tl_rows){kept, 0, count};
}
