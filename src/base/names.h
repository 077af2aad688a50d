/* Result columns may share a name; the keys of a JSON object and the columns of a data frame may not. */
#ifndef TL_BASE_NAMES_H
#define TL_BASE_NAMES_H

#include "base/arena.h"

/* Renames each repeat to NAME_1, NAME_2, ..., passing over names that are taken. New names live in `arena`. */
tl_status tl_make_names_unique(tl_memory *memory, tl_arena *arena, const char **names, size_t count);

#endif
