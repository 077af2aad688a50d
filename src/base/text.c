#include "base/text.h"

int tl_text_compare(tl_text a, tl_text b) {
    size_t shared = TL_MIN(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

const char *tl_text_find(tl_text text, const char *needle) {
    return text.length ? memmem(text.data, text.length, needle, strlen(needle)) : NULL;
}

const char *tl_text_find_any_case(tl_text text, const char *needle) {
    size_t length = strlen(needle);
    for (size_t at = 0; at + length <= text.length; at++) {
        /* The two cases of a letter differ in this bit alone. */
        if (length && (text.data[at] ^ needle[0]) & ~0x20) {
            continue;
        }
        size_t same = 0;
        while (same < length && tl_lower(text.data[at + same]) == tl_lower(needle[same])) {
            same++;
        }
        if (same == length) {
            return text.data + at;
        }
    }
    return NULL;
}

tl_text tl_text_trim(tl_text text) {
    while (text.length && tl_is_space(text.data[0])) {
        text = tl_text_after(text, 1);
    }
    while (text.length && tl_is_space(text.data[text.length - 1])) {
        text.length--;
    }
    return text;
}

const char *tl_group_digits(uint64_t number, char digits[TL_GROUPED_SIZE]) {
    char reversed[TL_GROUPED_SIZE];
    size_t length = 0;
    do {
        if (length % 4 == 3) {
            reversed[length++] = ',';
        }
        reversed[length++] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    for (size_t i = 0; i < length; i++) {
        digits[i] = reversed[length - 1 - i];
    }
    digits[length] = '\0';
    return digits;
}
