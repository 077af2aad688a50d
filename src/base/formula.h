/* Text from a trace must not come to life in a spreadsheet. */
#ifndef TL_BASE_FORMULA_H
#define TL_BASE_FORMULA_H

#include "base/text.h"

/* Whether a spreadsheet would take the cell for a formula and run it. */
static inline bool tl_looks_like_formula(tl_text text) {
    char first = (char)(text.length ? text.data[0] : '\0');
    if (first == '+' || first == '-' || first == '@') {
        return memchr(text.data, '(', text.length) || memchr(text.data, '|', text.length) ||
               memchr(text.data, '!', text.length);
    }
    return first == '=';
}

#endif
