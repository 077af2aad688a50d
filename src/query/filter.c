/* Applies a predicate to a block of keys. */
#include "query/predicate.h"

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

/* Clears the bits of keys that lie in the set's range, but are no members. */
static void keep_members(const tl_predicate *self, const int64_t *keys, size_t count, uint64_t *bitmap) {
    for (size_t at = 0; at < count; at += 64) {
        uint64_t word = 0;
        for (uint64_t left = bitmap[at / 64]; left; left &= left - 1) {
            int i = __builtin_ctzll(left);
            word |= (uint64_t)is_member(self, keys[at + (size_t)i]) << i;
        }
        bitmap[at / 64] = word;
    }
}

static bool matches_text(const tl_predicate *self, tl_text text) {
    switch (self->op) {
    case TL_OP_LIKE:
        return self->dialect->like(self->text.items, text.data, 0) == 0;
    case TL_OP_GLOB:
        return self->dialect->glob(self->text.items, text.data) == 0;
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

/* The bits of an answer. */
enum { PASSES = 1, IS_TESTED = 2 };

static uint8_t test_text(const tl_predicate *self, uint32_t key) {
    uint8_t answer = self->answers ? atomic_load_explicit(&self->answers[key], memory_order_relaxed) : 0;
    if (answer) {
        return answer;
    }
    answer = IS_TESTED | (key > 0 && matches_text(self, tl_text_of_key(self->column, key)));
    if (self->answers) {
        atomic_store_explicit(&self->answers[key], answer, memory_order_relaxed);
    }
    return answer;
}

/* `cells` are codes or keys. In 32 bits NULL is 0, which is no text's key. */
TL_INLINE uint32_t key_at(const void *cells, bool are_codes, size_t place) {
    return are_codes ? ((const uint32_t *)cells)[place] : (uint32_t)((const int64_t *)cells)[place];
}

/* Nearly always, all 64 texts of a word have been tested before, which one branch tells. */
TL_INLINE bool recall_word(const _Atomic uint8_t *answers, const void *cells, bool are_codes, size_t at,
                           uint64_t *word) {
    uint64_t sum = 0;
    uint64_t common = IS_TESTED;
#pragma GCC unroll 16
    for (size_t i = 64; i > 0; i--) {
        uint64_t answer = atomic_load_explicit(&answers[key_at(cells, are_codes, at + i - 1)], memory_order_relaxed);
        sum = sum * 2 + answer;
        common &= answer;
    }
    *word = sum - IS_TESTED * UINT64_MAX;
    return common;
}

TL_INLINE void test_texts(const tl_predicate *self, const void *cells, bool are_codes, size_t count, uint64_t *bitmap) {
    for (size_t at = 0; at < count; at += 64) {
        if (self->answers && at + 64 <= count && recall_word(self->answers, cells, are_codes, at, &bitmap[at / 64])) {
            continue;
        }
        uint64_t word = 0;
        for (size_t i = 0; i < TL_MIN(count - at, (size_t)64); i++) {
            word |= (uint64_t)(test_text(self, key_at(cells, are_codes, at + i)) & PASSES) << i;
        }
        bitmap[at / 64] = word;
    }
}

/* Whether NULL must count as inside the range, before negation. */
static bool adds_nulls(const tl_predicate *self) {
    return self->negated != self->matches_null;
}

static void finish(const tl_predicate *self, const uint64_t *nulls, size_t count, uint64_t *bitmap) {
    for (size_t at = 0; (self->negated || self->matches_null) && at < count; at += 64) {
        uint64_t word = bitmap[at / 64] | (adds_nulls(self) ? nulls[at / 64] : 0);
        bitmap[at / 64] = self->negated ? ~word & UINT64_MAX >> (64 - TL_MIN(count - at, (size_t)64)) : word;
    }
}

void tl_predicate_test(const tl_predicate *predicate, const int64_t *keys, size_t count, uint64_t *bitmap) {
    if (predicate->form == TL_MATCH_TEXT) {
        test_texts(predicate, keys, false, count, bitmap);
    } else {
        tl_keys_in_range(keys, count, predicate->low, predicate->high, bitmap);
    }
    if (predicate->form == TL_MATCH_SET) {
        keep_members(predicate, keys, count, bitmap);
    }
    uint64_t nulls[TL_BLOCK / 64];
    if (adds_nulls(predicate)) {
        tl_keys_in_range(keys, count, TL_NULL_I64, TL_NULL_I64, nulls);
    }
    finish(predicate, nulls, count, bitmap);
}

void tl_predicate_test_codes(const tl_predicate *predicate, const uint32_t *codes, uint32_t null_code, size_t count,
                             uint64_t *bitmap) {
    int64_t low = TL_MAX(predicate->low, (int64_t)(null_code == 0));
    int64_t high = TL_MIN(predicate->high, (int64_t)TL_NONE - (null_code != 0));
    if (predicate->form == TL_MATCH_TEXT) {
        test_texts(predicate, codes, true, count, bitmap);
    } else if (low <= high) {
        tl_codes_in_range(codes, count, (uint32_t)low, (uint32_t)high, bitmap);
    } else {
        memset(bitmap, 0, (count + 63) / 64 * sizeof *bitmap);
    }
    uint64_t nulls[TL_BLOCK / 64];
    if (adds_nulls(predicate)) {
        tl_codes_in_range(codes, count, null_code, null_code, nulls);
    }
    finish(predicate, nulls, count, bitmap);
}

tl_zone_match tl_predicate_test_zone(const tl_predicate *predicate, tl_zone zone) {
    bool has_values = zone.least <= zone.greatest;
    bool may_be_in = has_values && predicate->low <= predicate->high && zone.greatest >= predicate->low &&
                     zone.least <= predicate->high;
    bool may_be_out = has_values && (predicate->form == TL_MATCH_SET || zone.least < predicate->low ||
                                     zone.greatest > predicate->high);
    bool is_null_in = predicate->low == TL_NULL_I64 || adds_nulls(predicate);
    may_be_in |= zone.has_null && is_null_in;
    may_be_out |= zone.has_null && !is_null_in;
    return may_be_in && may_be_out ? TL_SOME_MAY_PASS : may_be_in != predicate->negated ? TL_ALL_PASS : TL_NONE_PASS;
}
