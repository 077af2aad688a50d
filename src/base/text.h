/* Pieces of text that someone else owns, and numbers in them. Nothing here depends on the locale. */
#ifndef TL_BASE_TEXT_H
#define TL_BASE_TEXT_H

#include <string.h>

#include "base/vector.h"

typedef struct tl_text {
    const char *data;
    size_t length;
} tl_text;

#define TL_LITERAL(literal) ((tl_text){"" literal, sizeof(literal) - 1})

static inline tl_text tl_text_of(const char *string) {
    return (tl_text){string, strlen(string)};
}

static inline tl_text tl_text_between(const char *begin, const char *end) {
    return (tl_text){begin, (size_t)(end - begin)};
}

/* What follows the first `count` bytes, which it must have. */
static inline tl_text tl_text_after(tl_text text, size_t count) {
    return (tl_text){text.data + count, text.length - count};
}

static inline bool tl_text_equal(tl_text a, tl_text b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

static inline bool tl_text_is(tl_text text, const char *string) {
    return tl_text_equal(text, tl_text_of(string));
}

static inline bool tl_text_starts_with(tl_text text, const char *prefix) {
    size_t length = strlen(prefix);
    return text.length >= length && memcmp(text.data, prefix, length) == 0;
}

static inline bool tl_is_digit(char c) {
    return (unsigned char)(c - '0') < 10;
}

static inline bool tl_is_space(char c) {
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static inline char tl_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Byte order, as SQLite's BINARY collation has it. */
int tl_text_compare(tl_text a, tl_text b);

/* The first place of `needle`, or NULL; the second ignores the case of ASCII letters. */
const char *tl_text_find(tl_text text, const char *needle);
const char *tl_text_find_any_case(tl_text text, const char *needle);

tl_text tl_text_trim(tl_text text);

/* Each takes the whole text, and is false if that is no such number or does not fit. */
bool tl_parse_integer(tl_text text, int64_t *number);
bool tl_parse_hexadecimal(tl_text digits, int64_t *number); /* up to 16 digits, with no 0x */
bool tl_parse_real(tl_text text, double *number); /* correctly rounded; also nan, inf and infinity, in any case */

/* A decimal number, with or without a fraction and an exponent, times 10^scale, exactly and rounded to the nearest
 * integer. Microseconds become nanoseconds with scale 3. */
bool tl_parse_scaled(tl_text text, int scale, int64_t *number);

/* "1.5s", "20ms", "3us", "7ns" or "7", in nanoseconds. */
bool tl_parse_duration(tl_text text, int64_t *nanoseconds);

/* The length of the well-formed UTF-8 sequence that starts `text`, which is not empty; 0 if there is none. */
size_t tl_utf8_sequence_length(tl_text text);
bool tl_utf8_is_valid(tl_text text);

/* Appends `text` with U+FFFD for each piece that is no UTF-8. */
tl_status tl_utf8_append_repaired(tl_memory *memory, tl_buffer *buffer, tl_text text);

/* Writes a code point, and returns its length. */
size_t tl_utf8_encode(uint32_t code_point, char bytes[4]);

/* "81,203,377", for messages. Returns `digits`. */
enum { TL_GROUPED_SIZE = 28 };
const char *tl_group_digits(uint64_t number, char digits[TL_GROUPED_SIZE]);
#define TL_GROUPED(number) tl_group_digits(number, (char[TL_GROUPED_SIZE]){0})

#endif
