/* Finds what a mistyped name was meant to be, for "did you mean". */
#ifndef TL_BASE_SPELLING_H
#define TL_BASE_SPELLING_H

#include "base/text.h"

enum { TL_LONGEST_SPELLING = 96 };

/* Start with `{wanted}`. Names of TL_LONGEST_SPELLING bytes or more get no suggestion, and are none. */
typedef struct tl_spelling {
    tl_text wanted;
    char best[TL_LONGEST_SPELLING]; /* empty while nothing is near */
    bool is_part;                   /* `best` is no near spelling; one of the two names holds the other */
    size_t distance;
} tl_spelling;

/* Letter case is ignored. A near spelling wins; failing that, a name that is part of the other, as `dur` is of
 * `duration`. Of equally near names the first stays. */
void tl_spelling_consider(tl_spelling *spelling, tl_text name);

#endif
