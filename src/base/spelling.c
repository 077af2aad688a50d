#include "base/spelling.h"

/* Insertions, deletions, replacements and swaps of neighbours. Both are shorter than TL_LONGEST_SPELLING. */
static size_t edit_distance(tl_text a, tl_text b) {
    size_t rows[3][TL_LONGEST_SPELLING] = {{0}};
    for (size_t i = 0; i <= a.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            size_t replaced = above[j - 1] + (tl_lower(a.data[i - 1]) != tl_lower(b.data[j - 1]));
            size_t shifted = TL_MIN(above[j], row[j - 1]) + 1;
            row[j] = TL_MIN(replaced, shifted);
            if (i > 1 && j > 1 && tl_lower(a.data[i - 1]) == tl_lower(b.data[j - 2]) &&
                tl_lower(a.data[i - 2]) == tl_lower(b.data[j - 1])) {
                row[j] = TL_MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
            }
        }
    }
    return rows[a.length % 3][b.length];
}

static bool holds(tl_text whole, tl_text part) {
    enum { SHORTEST_PART = 3 };
    char needle[TL_LONGEST_SPELLING] = "";
    return part.length >= SHORTEST_PART && tl_text_find_any_case(whole, memcpy(needle, part.data, part.length));
}

void tl_spelling_consider(tl_spelling *spelling, tl_text name) {
    tl_text wanted = spelling->wanted;
    if (!name.length || wanted.length >= TL_LONGEST_SPELLING || name.length >= TL_LONGEST_SPELLING) {
        return;
    }
    size_t distance = edit_distance(wanted, name);
    bool is_part = distance > (wanted.length + 2) / 3;
    if (is_part && !holds(wanted, name) && !holds(name, wanted)) {
        return;
    }
    /* People leave out a word more often than they replace one. */
    distance = 2 * distance + (distance + wanted.length != name.length) + (is_part ? 2 * TL_LONGEST_SPELLING : 0);
    if (!spelling->best[0] || distance < spelling->distance) {
        spelling->distance = distance;
        spelling->is_part = is_part;
        memcpy(spelling->best, name.data, name.length);
        spelling->best[name.length] = '\0';
    }
}
