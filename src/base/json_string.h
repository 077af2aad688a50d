/* Writes a text as a JSON string. */
#ifndef TL_BASE_JSON_STRING_H
#define TL_BASE_JSON_STRING_H

#include "base/text.h"

/* The most bytes that tl_write_json_string writes. */
TL_INLINE size_t tl_json_string_size(tl_text text) {
    enum { LONGEST_ESCAPE = 6, QUOTES = 2 };
    return text.length * LONGEST_ESCAPE + QUOTES;
}

/* Returns the end of what it wrote, quotes included. Bytes above ASCII stay as they are. */
char *tl_write_json_string(char *out, tl_text text);

#endif
