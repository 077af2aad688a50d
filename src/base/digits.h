/* Numbers as text, fast enough for millions of rows. Nothing here depends on the locale. */
#ifndef TL_BASE_DIGITS_H
#define TL_BASE_DIGITS_H

#include "base/error.h"

enum { TL_MAX_DECIMALS = 17, TL_DIGITS_SIZE = 336 /* the largest double, with TL_MAX_DECIMALS and a NUL */ };

/* Each writes a number with a NUL after it, and returns its length. An integer needs 21 bytes, a real 32. */
size_t tl_format_integer(int64_t number, char *text);

/* The fewest digits that read back as `number`, with a point or an exponent: "2.0", "0.1", "1e+30", "Inf", "NaN". */
size_t tl_format_real(double number, char *text);

/* As printf's "%.*f", but what rounds to zero has no sign. */
size_t tl_format_fixed(double number, int decimals, char text[TL_DIGITS_SIZE]);

/* The number that eight bytes spell, each 0 to 9 and the lowest first. Neighbours are combined in three steps. */
TL_INLINE uint64_t tl_join_digits(uint64_t digits) {
    digits = (digits * (10 * 256 + 1) >> 8) & 0x00ff00ff00ff00ffU;
    digits = (digits * (100 * 65536 + 1) >> 16) & 0x0000ffff0000ffffU;
    return digits * (((uint64_t)10000 << 32) + 1) >> 32;
}

#endif
