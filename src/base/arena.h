/* Memory for things that die together. What it gives never moves. All zero is an empty arena. */
#ifndef TL_BASE_ARENA_H
#define TL_BASE_ARENA_H

#include "base/memory.h"

typedef struct tl_arena {
    void *blocks;
    char *next;
    size_t left;
    size_t total;
} tl_arena;

/* `size` bytes aligned to 8, or NULL. */
void *tl_arena_alloc(tl_memory *memory, tl_arena *arena, size_t size);

/* A copy of the bytes with a NUL after them, or NULL. */
char *tl_arena_copy(tl_memory *memory, tl_arena *arena, const void *bytes, size_t length);

void tl_arena_free(tl_arena *arena);

#endif
