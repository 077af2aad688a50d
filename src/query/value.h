/* Single values, and their order. */
#ifndef TL_QUERY_VALUE_H
#define TL_QUERY_VALUE_H

#include "base/text.h"

static inline tl_value tl_null_value(void) {
    return (tl_value){TL_NULL};
}

static inline tl_value tl_integer_value(int64_t integer) {
    return (tl_value){TL_INTEGER, .integer = integer};
}

/* NaN becomes NULL, as it does in SQLite. */
static inline tl_value tl_real_value(double real) {
    return __builtin_isnan(real) ? tl_null_value() : (tl_value){TL_REAL, .real = real};
}

static inline tl_value tl_text_value(tl_text text) {
    return (tl_value){TL_TEXT, (uint32_t)text.length, .text = text.data};
}

static inline tl_text tl_value_text(tl_value value) {
    return (tl_text){value.text, value.length};
}

/* The integer that is nearest to a whole real. */
static inline int64_t tl_clamped_integer(double whole) {
    return whole >= 0x1p63 ? INT64_MAX : whole <= -0x1p63 ? INT64_MIN : (int64_t)whole;
}

/* Of one type, and equal. */
bool tl_value_is_same(tl_value a, tl_value b);

/* As ORDER BY has them: NULL, numbers, text, blobs. */
int tl_value_compare(tl_value a, tl_value b);

#endif
