#include "base/digits.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"

__extension__ typedef unsigned __int128 wide;

static const uint64_t powers_of_ten[] = {1U,
                                         10U,
                                         100U,
                                         1000U,
                                         10000U,
                                         100000U,
                                         1000000U,
                                         10000000U,
                                         100000000U,
                                         1000000000U,
                                         10000000000U,
                                         100000000000U,
                                         1000000000000U,
                                         10000000000000U,
                                         100000000000000U,
                                         1000000000000000U,
                                         10000000000000000U,
                                         100000000000000000U,
                                         1000000000000000000U,
                                         10000000000000000000U};

/* At least 1. 1233 / 4096 is a little less than log10(2). */
TL_INLINE size_t count_digits(uint64_t number) {
    size_t at_least = (size_t)(64 - __builtin_clzll(number | 1)) * 1233 >> 12;
    return at_least + ((number | 1) >= powers_of_ten[at_least]);
}

/* Writes the last `count` digits of a number in their places, and returns what is left of it. Each is written once, so
 * the text is never read back, which would stall the processor. */
TL_INLINE uint64_t write_digits(uint64_t number, size_t count, char *text) {
    static const char pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                "8081828384858687888990919293949596979899";
    for (; count >= 4; count -= 4, number /= 10000) {
        uint32_t four = (uint32_t)(number % 10000);
        memcpy(text + count - 4, pairs + (size_t)(four / 100) * 2, 2);
        memcpy(text + count - 2, pairs + (size_t)(four % 100) * 2, 2);
    }
    if (count >= 2) {
        memcpy(text + count - 2, pairs + number % 100 * 2, 2);
        number /= 100;
    }
    if (count % 2) {
        text[0] = (char)('0' + number % 10);
        number /= 10;
    }
    return number;
}

/* Writes `digits` / 10^decimals. */
TL_INLINE size_t format_scaled(bool negative, uint64_t digits, size_t decimals, char *text) {
    size_t count = count_digits(digits);
    size_t point = negative + (count > decimals ? count - decimals : 1);
    size_t length = point + (decimals ? 1 + decimals : 0);
    text[0] = '-';
    text[point] = '.';
    write_digits(write_digits(digits, decimals, text + point + 1), point - negative, text + negative);
    text[length] = '\0';
    return length;
}

/* The reverse of tl_join_digits: each step halves all pieces at once, with a multiplication for the division. */
TL_INLINE uint64_t split_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

/* Writes the last `count` of eight digits, and after them what fills eight bytes. */
TL_INLINE void write_eight(uint64_t number, size_t count, char *text) {
    uint64_t digits = (split_digits((uint32_t)number) | 0x3030303030303030U) >> 8 * (8 - count);
    memcpy(text, &digits, sizeof digits);
}

/* The length does not wait for the digits, so the next number of a row can begin at once. */
size_t tl_format_integer(int64_t number, char *text) {
    const uint64_t eight = 100000000;
    uint64_t size = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
    size_t count = count_digits(size);
    text[0] = '-';
    char *start = text + (number < 0);
    if (size < 10) {
        *start = (char)('0' + size);
    } else if (size < eight) {
        write_eight(size, count, start);
    } else if (size < eight * eight) {
        write_eight(size / eight, count - 8, start);
        write_eight(size % eight, 8, start + count - 8);
    } else {
        write_eight(size / eight / eight, count - 16, start);
        write_eight(size / eight % eight, 8, start + count - 16);
        write_eight(size % eight, 8, start + count - 8);
    }
    start[count] = '\0';
    return (number < 0) + count;
}

/* A double that is exactly mantissa / 2^shift. */
typedef struct binary_fraction {
    uint64_t mantissa;
    int shift;
} binary_fraction;

/* True for the sizes where the mantissa, times the powers of ten that we need, fits in 128 bits. */
static bool take_apart(double number, binary_fraction *fraction) {
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    fraction->mantissa = (bits & (((uint64_t)1 << 52) - 1)) | (uint64_t)1 << 52;
    fraction->shift = 1075 - (int)(bits >> 52 & 0x7ff);
    return fabs(number) >= 1e-4 && fabs(number) < 1e15;
}

/* `exact` / 2^shift, rounded to the nearest integer, and from a tie to the even one. */
static wide shift_rounded(wide exact, int shift) {
    wide half = (wide)1 << (shift - 1);
    return (exact + half - 1 + (exact >> shift & 1)) >> shift;
}

/* printf writes the locale's decimal point, which may be several bytes. */
static size_t restore_point(char *text) {
    char *point = text + strspn(text, "-0123456789");
    if (*point && *point != 'e') {
        const char *rest = point + strcspn(point, "0123456789");
        *point = '.';
        memmove(point + 1, rest, strlen(rest) + 1);
    }
    return strlen(text);
}

static size_t format_non_finite(double number, char *text) {
    return (size_t)snprintf(text, 5, "%s", isnan(number) ? "NaN" : number < 0 ? "-Inf" : "Inf");
}

static size_t format_real_slowly(double number, char *text) {
    size_t length = 0;
    double read_back = NAN;
    for (int precision = 15; precision <= 17 && read_back != number; precision++) {
        snprintf(text, 32, "%.*g", precision, number);
        length = restore_point(text);
        tl_parse_real((tl_text){text, length}, &read_back);
    }
    if (!strpbrk(text, ".e")) {
        memcpy(text + length, ".0", 3);
        length += 2;
    }
    return length;
}

size_t tl_format_real(double number, char *text) {
    if (number == 0) {
        return format_scaled(signbit(number) != 0, 0, 1, text);
    }
    binary_fraction fraction;
    if (!take_apart(number, &fraction)) {
        return isfinite(number) ? format_real_slowly(number, text) : format_non_finite(number, text);
    }
    /* A decimal reads back as this double if it is nearer than half the gap to the next one. Seventeen digits always
     * are. The gap below a power of two is narrower, but in this range a power of two is met exactly first. */
    wide gap = 10;
    for (size_t decimals = 1;; decimals++, gap *= 10) {
        wide exact = fraction.mantissa * gap;
        wide digits = shift_rounded(exact, fraction.shift);
        wide rounded = digits << fraction.shift;
        if (2 * (rounded > exact ? rounded - exact : exact - rounded) < gap) {
            return format_scaled(number < 0, (uint64_t)digits, decimals, text);
        }
    }
}

size_t tl_format_fixed(double number, int decimals, char text[TL_DIGITS_SIZE]) {
    size_t places = (size_t)TL_MIN(TL_MAX(decimals, 0), TL_MAX_DECIMALS);
    if (!isfinite(number)) {
        return format_non_finite(number, text);
    }
    binary_fraction fraction;
    bool is_taken = take_apart(number, &fraction);
    wide digits = is_taken ? shift_rounded((wide)fraction.mantissa * powers_of_ten[places], fraction.shift) : 0;
    if (is_taken ? digits <= UINT64_MAX : fabs(number) * (double)powers_of_ten[places] < 0.25) {
        return format_scaled(number < 0 && digits, (uint64_t)digits, places, text);
    }
    snprintf(text, TL_DIGITS_SIZE, "%.*f", (int)places, number);
    size_t length = restore_point(text);
    return strspn(text, "-0.") == length ? format_scaled(false, 0, places, text) : length;
}
