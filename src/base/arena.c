#include "base/arena.h"

#include <string.h>

enum { SMALLEST_BLOCK = 1024, LARGEST_BLOCK = 1 << 20 };

void *tl_arena_alloc(tl_memory *memory, tl_arena *arena, size_t size) {
    if (size > SIZE_MAX / 2) {
        return NULL;
    }
    size = (size + 7) & ~(size_t)7;
    if (size > arena->left || !arena->next) {
        size_t usual = TL_MIN(arena->total + SMALLEST_BLOCK, (size_t)LARGEST_BLOCK);
        size_t room = TL_MAX(size, usual);
        void **block = tl_alloc(memory, sizeof *block + room, 1);
        if (!block) {
            return NULL;
        }
        *block = arena->blocks;
        arena->blocks = block;
        arena->total += room;
        if (size > usual / 2) {
            return block + 1; /* a block of its own: the current one may have more room left */
        }
        arena->next = (char *)(block + 1);
        arena->left = room;
    }
    void *start = arena->next;
    arena->next += size;
    arena->left -= size;
    return start;
}

char *tl_arena_copy(tl_memory *memory, tl_arena *arena, const void *bytes, size_t length) {
    char *copy = tl_arena_alloc(memory, arena, length + 1);
    if (copy) {
        if (length) {
            memcpy(copy, bytes, length);
        }
        copy[length] = '\0';
    }
    return copy;
}

void tl_arena_free(tl_arena *arena) {
    for (void **block = arena->blocks; block;) {
        void **older = *block;
        tl_free(block);
        block = older;
    }
    *arena = (tl_arena){0};
}
