#include "base/hash.h"
#include "base/text.h"

/* How many bytes at the start of `text` fit a sequence, and how many a whole one has. */
static size_t matching_bytes(tl_text text, size_t *whole) {
    const unsigned char *bytes = (const unsigned char *)text.data;
    unsigned char first = bytes[0];
    *whole = first < 0xe0 ? (first < 0x80 ? 1 : 2) : (first < 0xf0 ? 3 : 4);
    if (first >= 0x80 && (first < 0xc2 || first > 0xf4)) {
        return 0;
    }
    /* The second byte's range rules out overlong forms, surrogates and what is past U+10FFFF. */
    unsigned char low = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
    unsigned char high = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
    size_t count = 1;
    for (; count < *whole && count < text.length && bytes[count] >= low && bytes[count] <= high; count++) {
        low = 0x80;
        high = 0xbf;
    }
    return count;
}

size_t tl_utf8_sequence_length(tl_text text) {
    size_t whole;
    return matching_bytes(text, &whole) == whole ? whole : 0;
}

static size_t valid_prefix(tl_text text) {
    size_t at = 0;
    while (at < text.length) {
        bool eight_ascii = at + 8 <= text.length && !(tl_load_u64(text.data + at) & 0x8080808080808080U);
        size_t length = eight_ascii ? 8 : tl_utf8_sequence_length(tl_text_after(text, at));
        if (!length) {
            break;
        }
        at += length;
    }
    return at;
}

bool tl_utf8_is_valid(tl_text text) {
    return valid_prefix(text) == text.length;
}

tl_status tl_utf8_append_repaired(tl_memory *memory, tl_buffer *buffer, tl_text text) {
    for (;;) {
        size_t valid = valid_prefix(text);
        TL_TRY(tl_buffer_append(memory, buffer, text.data, valid));
        if (valid == text.length) {
            return TL_OK;
        }
        TL_TRY(tl_buffer_append(memory, buffer, "\xef\xbf\xbd", 3));
        size_t whole;
        size_t bad = matching_bytes(tl_text_after(text, valid), &whole);
        text = tl_text_after(text, valid + TL_MAX(bad, (size_t)1));
    }
}

size_t tl_utf8_encode(uint32_t code_point, char bytes[4]) {
    static const unsigned char first_bits[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = code_point < 0x80 ? 1 : code_point < 0x800 ? 2 : code_point < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--) {
        bytes[i] = (char)(0x80 | (code_point & 0x3f));
        code_point >>= 6;
    }
    bytes[0] = (char)(first_bits[length] | code_point);
    return length;
}
