#include "base/json_string.h"

#include <string.h>

#include "base/hash.h"

/* Whether one of eight bytes is a control character, a quote or a backslash. */
TL_INLINE bool has_escape(uint64_t word) {
    const uint64_t ones = 0x0101010101010101U;
    uint64_t below = (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones);
    return (below & ~word & ones * 0x80) != 0;
}

char *tl_write_json_string(char *out, tl_text text) {
    *out++ = '"';
    size_t i = 0;
    for (; text.length - i >= 8 && !has_escape(tl_load_u64(text.data + i)); i += 8, out += 8) {
        memcpy(out, text.data + i, 8);
    }
    for (; i < text.length; i++) {
        unsigned char c = (unsigned char)text.data[i];
        if (TL_LIKELY(c >= ' ' && c != '"' && c != '\\')) {
            *out++ = (char)c;
        } else if (c >= ' ') {
            *out++ = '\\';
            *out++ = (char)c;
        } else {
            const char escape[] = {'\\', 'u', '0', '0', (char)('0' + c / 16), "0123456789abcdef"[c % 16]};
            memcpy(out, escape, sizeof escape);
            out += sizeof escape;
        }
    }
    *out++ = '"';
    return out;
}
