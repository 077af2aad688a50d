#include "base/names.h"

#include <stdio.h>
#include <string.h>

static bool is_among(const char *name, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strcmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

tl_status tl_make_names_unique(tl_memory *memory, tl_arena *arena, const char **names, size_t count) {
    /* Backwards, so that the repeats before a name can still be counted, which gives the first suffix to try. */
    for (size_t i = count; i-- > 1;) {
        size_t suffix = 0;
        for (size_t before = 0; before < i; before++) {
            suffix += strcmp(names[before], names[i]) == 0;
        }
        if (!suffix) {
            continue;
        }
        size_t size = strlen(names[i]) + 24;
        char *renamed = tl_arena_alloc(memory, arena, size);
        if (!renamed) {
            return TL_ERROR_MEMORY;
        }
        do {
            snprintf(renamed, size, "%s_%zu", names[i], suffix++);
        } while (is_among(renamed, names, count));
        names[i] = renamed;
    }
    return TL_OK;
}
