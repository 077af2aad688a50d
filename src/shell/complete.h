/* What Tab offers: dot commands and their arguments, keywords, functions, tables, and the columns of those in use. */
#ifndef TL_SHELL_COMPLETE_H
#define TL_SHELL_COMPLETE_H

#include "shell/catalog.h"

typedef struct tl_completions {
    tl_catalog catalog;
    tl_text word;                    /* what stands before the cursor, and is to be replaced */
    TL_VECTOR(const char *) choices; /* sorted, and each once */
} tl_completions;

/* `text` is the whole statement so far, earlier lines included. Free `completions` even if this fails. */
tl_status tl_complete(tl_completions *completions, tl_memory *memory, const tl_traces *traces, const char *text,
                      size_t cursor);
void tl_completions_free(tl_completions *completions);

/* The longest start that all choices share, letter case aside. */
tl_text tl_completions_common_start(const tl_completions *completions);

#endif
