/* Allocation against a budget, so that an error comes before the kernel's OOM killer does. Thread-safe. */
#ifndef TL_BASE_MEMORY_H
#define TL_BASE_MEMORY_H

#include <stdatomic.h>

#include "base/error.h"

/* All zero is a budget without a limit. */
typedef struct tl_memory {
    uint64_t limit;
    uint64_t fail_at; /* for tests: this allocation, counted from 1, fails */
    _Atomic uint64_t used;
    _Atomic uint64_t allocations;
    struct tl_spill *spill; /* optional: takes all but small blocks, outside the budget, from its threshold on */
} tl_memory;

/* 80% of what the machine, or the process's cgroup, has. */
uint64_t tl_memory_default_limit(void);

/* Whether so many more bytes leave most of the budget free, so that they may be spent on speed. */
static inline bool tl_memory_can_spare(const tl_memory *memory, uint64_t bytes) {
    return !memory->limit || memory->used + bytes < memory->limit / 4;
}

/* The same for bytes that may never be written. They count against `ulimit -v` and `ulimit -d` too. */
bool tl_memory_can_reserve(const tl_memory *memory, uint64_t bytes);

/* Blocks of this size and more get huge pages, and grow without a copy. */
enum { TL_LARGE_BLOCK = 2 << 20 };

/* Each gives `count * size` bytes, aligned to 16, or NULL. */
void *tl_alloc(tl_memory *memory, size_t count, size_t size);
void *tl_alloc_zero(tl_memory *memory, size_t count, size_t size);

/* `block` may be NULL, and stays valid on failure. */
void *tl_realloc(tl_memory *memory, void *block, size_t count, size_t size);

void tl_free(void *block);

/* Cuts a block down to its first `size` bytes, where it lies. Only a large one gives the rest back, to the budget and
 * to the system: its last huge page is half empty on average. */
void tl_trim(void *block, size_t size);

/* Gives the system back the pages of a block that is about to be freed, unless they are few. The C library would keep
 * those of a smaller one. The block loses its content. */
void tl_discard(void *block);

/* The offset at which the first huge page from byte `offset` of a block on begins; SIZE_MAX if it has none. */
size_t tl_huge_page_from(const void *block, size_t offset);

/* Has the system provide that page now, and not when it is first written. It is a write that changes nothing, whoever
 * else writes there. Asking with madvise would hold up the allocations of other threads. */
static inline void tl_prefault(void *huge_page) {
    __atomic_fetch_or((volatile char *)huge_page, 0, __ATOMIC_RELAXED);
}

/* Packs blocks that will be freed at about the same time into large ones. Those get huge pages, and go back to the
 * system with their last block, which the C library's heap would not. All zero is none yet. One thread at a time. */
typedef struct tl_slabs {
    struct tl_slab *current;
    size_t used;
    size_t size;
} tl_slabs;

/* Gives a block like any other. `expected` is how many of about this size are still to come, this one included. */
void *tl_slabs_alloc(tl_memory *memory, tl_slabs *slabs, size_t size, size_t expected);

/* No further block will be asked for. Those that were stay valid. */
void tl_slabs_close(tl_slabs *slabs);

/* For a program's `main`, as it is about the whole process: has the C library keep small blocks that were freed. By
 * default it hands them back, and each file of a folder pays the system for them again. */
void tl_memory_keep_freed(void);

/* Has it hand them back, when many small blocks have been freed and large ones come next. */
void tl_memory_release_freed(void);

char *tl_strdup(tl_memory *memory, const char *text);

#endif
