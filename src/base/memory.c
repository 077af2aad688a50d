#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/spill.h"

/* Sanitizers only see what comes from malloc. */
#if defined(__linux__) && !defined(TL_SANITIZED)
#define MAP_LARGE_BLOCKS 1
#else
#define MAP_LARGE_BLOCKS 0
#endif

enum { HUGE_PAGE = TL_LARGE_BLOCK, SMALLEST_SPILLED = 64 << 10 };

typedef struct header {
    union {
        tl_memory *memory;
        struct tl_slab *slab; /* for a block IN_SLAB */
    };
    size_t size; /* with this header */
} header;

/* Bits of `size`. */
#define IN_SLAB (SIZE_MAX / 2 + 1)
#define SPILLED (IN_SLAB / 2)

typedef struct tl_slab {
    _Alignas(header) atomic_size_t users; /* its blocks, and the tl_slabs that is filling it */
    char padding[sizeof(header) - sizeof(atomic_size_t)];
} slab;

static uint64_t number_in_file(const char *path) {
    char text[32] = "";
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    uint64_t number = strtoull(text, NULL, 10);
    return number ? number : UINT64_MAX;
}

/* The lowest limit of a cgroup and its ancestors; a batch scheduler sets it on the job, not on the task. */
static uint64_t lowest_limit(const char *root, char *group, const char *file) {
    uint64_t limit = UINT64_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        char path[1200];
        snprintf(path, sizeof path, "%s%s/%s", root, group, file);
        uint64_t found = number_in_file(path);
        limit = TL_MIN(limit, found);
    }
    return limit;
}

static uint64_t cgroup_limit(void) {
    uint64_t limit = UINT64_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups) {
        return limit;
    }
    for (char line[1024]; fgets(line, sizeof line, groups);) {
        char *version_1 = strstr(line, ":memory:");
        uint64_t found = UINT64_MAX;
        if (version_1) {
            found = lowest_limit("/sys/fs/cgroup/memory", version_1 + strlen(":memory:"), "memory.limit_in_bytes");
        } else if (strncmp(line, "0::", 3) == 0) {
            found = lowest_limit("/sys/fs/cgroup", line + 3, "memory.max");
        }
        limit = TL_MIN(limit, found);
    }
    fclose(groups);
    return limit;
}

uint64_t tl_memory_default_limit(void) {
    uint64_t machine = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t cgroup = cgroup_limit();
    return TL_MIN(machine, cgroup) / 5 * 4;
}

bool tl_memory_can_reserve(const tl_memory *memory, uint64_t bytes) {
    struct rlimit addresses = {RLIM_INFINITY};
    struct rlimit data = {RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &addresses);
    getrlimit(RLIMIT_DATA, &data);
    return tl_memory_can_spare(memory, bytes) && memory->used + bytes < TL_MIN(addresses.rlim_cur, data.rlim_cur) / 4;
}

static bool is_mapped(size_t size) {
    return MAP_LARGE_BLOCKS && size >= HUGE_PAGE;
}

/* A mapped block has small pages for its header and its first bytes, and huge pages for the rest. So whoever allocates
 * it, or moves a small block into it, does not wait for the system to clear a huge page. */
enum { SMALL_PART = 64 << 10 };

static size_t mapped_size(size_t size) {
    return SMALL_PART + ((size - SMALL_PART + HUGE_PAGE - 1) & ~(size_t)(HUGE_PAGE - 1));
}

#if MAP_LARGE_BLOCKS
/* A block that has grown is put at the low end of a free range, where it can often grow again without moving. */
enum { ROOM_TO_GROW = 32 * HUGE_PAGE };

static header *remap(header *old, size_t size, bool grows) {
    size_t length = mapped_size(size);
    if (old && (length == mapped_size(old->size) || mremap(old, mapped_size(old->size), length, 0) == old)) {
        return old;
    }
    size_t slack = grows ? ROOM_TO_GROW : HUGE_PAGE;
    char *range = mmap(NULL, length + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (range == MAP_FAILED) {
        return NULL;
    }
    size_t before = -((uintptr_t)range + SMALL_PART) % HUGE_PAGE;
    void *block = range + before;
    munmap(range, before);
    munmap(range + before + length, slack - before);
    if (old) { /* on failure the range may be gone, and another thread's by now, so it is left alone */
        return mremap(old, mapped_size(old->size), length, MREMAP_MAYMOVE | MREMAP_FIXED, block) == block ? block
                                                                                                          : NULL;
    }
    if (mprotect(block, length, PROT_READ | PROT_WRITE) != 0) {
        munmap(block, length);
        return NULL;
    }
    madvise(block, length, MADV_HUGEPAGE);
    return block;
}
#endif

static void release(header *block) {
#if MAP_LARGE_BLOCKS
    if (is_mapped(block->size)) {
        munmap(block, mapped_size(block->size));
        return;
    }
#endif
    free(block);
}

static header *resize(header *old, size_t size) {
#if MAP_LARGE_BLOCKS
    if (old && is_mapped(old->size) != is_mapped(size)) {
        header *block = is_mapped(size) ? remap(NULL, size, true) : malloc(size);
        if (block) {
            memcpy(block, old, TL_MIN(old->size, size));
            release(old);
        }
        return block;
    }
    if (is_mapped(size)) {
        return remap(old, size, old != NULL);
    }
#endif
    return realloc(old, size);
}

static void *reallocate(tl_memory *memory, void *block, size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 8) {
        return NULL;
    }
    if (atomic_fetch_add_explicit(&memory->allocations, 1, memory_order_relaxed) + 1 == memory->fail_at) {
        return NULL;
    }
    /* An empty block gets a byte, so that its pointer points into it: leak checkers look for such pointers. */
    total = TL_MAX(total, (size_t)1) + sizeof(header);
    header *old = block ? (header *)block - 1 : NULL;
    size_t old_size = old ? old->size : 0;
    uint64_t change = (uint64_t)total - old_size; /* wraps around when the block shrinks */
    uint64_t used = atomic_fetch_add_explicit(&memory->used, change, memory_order_relaxed) + change;
    bool allowed = !memory->limit || used <= memory->limit || total <= old_size;
    header *resized = allowed ? resize(old, total) : NULL;
    if (!resized) {
        atomic_fetch_sub_explicit(&memory->used, change, memory_order_relaxed);
        return NULL;
    }
    *resized = (header){.memory = memory, .size = total};
    return resized + 1;
}

static bool must_spill(const tl_memory *memory, size_t count, size_t size, size_t old_size) {
    size_t total;
    return memory->spill && !__builtin_mul_overflow(count, size, &total) && total >= SMALLEST_SPILLED &&
           total < SIZE_MAX / 8 && total > old_size &&
           atomic_load_explicit(&memory->used, memory_order_relaxed) + total - old_size > memory->spill->threshold;
}

void *tl_alloc(tl_memory *memory, size_t count, size_t size) {
    header *spilled =
        must_spill(memory, count, size, 0) ? tl_spill_map(memory->spill, count * size + sizeof(header)) : NULL;
    if (!spilled) {
        return reallocate(memory, NULL, count, size);
    }
    *spilled = (header){.memory = memory, .size = (count * size + sizeof(header)) | SPILLED};
    return spilled + 1;
}

void *tl_realloc(tl_memory *memory, void *block, size_t count, size_t size) {
    if (!block) {
        return tl_alloc(memory, count, size);
    }
    size_t bits = ((header *)block)[-1].size;
    size_t old_size = (bits & ~(IN_SLAB | SPILLED)) - sizeof(header);
    if ((bits & SPILLED) && size && count <= old_size / size) {
        return block;
    }
    if (!(bits & (IN_SLAB | SPILLED)) && !must_spill(memory, count, size, old_size)) {
        return reallocate(memory, block, count, size);
    }
    void *copy = tl_alloc(memory, count, size);
    if (copy) {
        memcpy(copy, block, TL_MIN(old_size, count * size));
        tl_free(block);
    }
    return copy;
}

/* Mapped and spilled blocks begin as zeros anyway. Others are not left to calloc, whose fresh pages are the system's
 * one page of zeros once they are read: replacing each, when it is written, interrupts every core of the process. */
void *tl_alloc_zero(tl_memory *memory, size_t count, size_t size) {
    void *block = tl_alloc(memory, count, size);
    size_t bits = block ? ((header *)block)[-1].size : 0;
    return !block || (bits & SPILLED) || is_mapped(bits) ? block : memset(block, 0, count * size);
}

static void free_whole(header *start) {
    if (start->size & SPILLED) {
        tl_spill_unmap(start->memory->spill, start, start->size - SPILLED);
        return;
    }
    atomic_fetch_sub_explicit(&start->memory->used, start->size, memory_order_relaxed);
    release(start);
}

static void leave_slab(slab *shared) {
    if (shared && atomic_fetch_sub(&shared->users, 1) == 1) {
        free_whole((header *)shared - 1);
    }
}

void tl_free(void *block) {
    header *start = block ? (header *)block - 1 : NULL;
    if (start && (start->size & IN_SLAB)) {
        leave_slab(start->slab);
    } else if (start) {
        free_whole(start);
    }
}

static bool has_huge_pages(const header *start) {
    return !(start->size & (IN_SLAB | SPILLED)) && is_mapped(start->size);
}

/* The pages that lie wholly between two offsets from a block's header. */
static void drop_pages(header *start, size_t from, size_t to) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    from += -((uintptr_t)start + from) % page;
    madvise((char *)start + from, (to - from) / page * page, MADV_DONTNEED);
}

void tl_trim(void *block, size_t size) {
    header *start = block ? (header *)block - 1 : NULL;
    if (!start || !has_huge_pages(start)) {
        return;
    }
    size_t kept = TL_MAX(sizeof(header) + size, (size_t)HUGE_PAGE);
    size_t length = mapped_size(kept);
    if (length == mapped_size(start->size) || munmap((char *)start + length, mapped_size(start->size) - length) == 0) {
        atomic_fetch_sub_explicit(&start->memory->used, start->size - kept, memory_order_relaxed);
        start->size = kept;
    }
    drop_pages(start, sizeof(header) + size, length);
}

void tl_discard(void *block) {
    header *start = block ? (header *)block - 1 : NULL;
    if (start && !(start->size & (IN_SLAB | SPILLED)) && start->size >= 16 * (size_t)sysconf(_SC_PAGESIZE)) {
        drop_pages(start, sizeof(header), is_mapped(start->size) ? mapped_size(start->size) : start->size);
    }
}

size_t tl_huge_page_from(const void *block, size_t offset) {
    return block && has_huge_pages((const header *)block - 1)
               ? mapped_size(TL_MAX(sizeof(header) + offset, (size_t)SMALL_PART)) - sizeof(header)
               : SIZE_MAX;
}

void *tl_slabs_alloc(tl_memory *memory, tl_slabs *slabs, size_t size, size_t expected) {
    enum { LARGEST_SLAB = 2 * HUGE_PAGE };
    if (size >= TL_LARGE_BLOCK) {
        return tl_alloc(memory, size, 1);
    }
    size_t room = (size / sizeof(header) + 2) * sizeof(header);
    if (room > slabs->size - slabs->used) {
        size_t slab_size = sizeof(slab) + room * TL_MIN(TL_MAX(expected, 1), (LARGEST_SLAB - sizeof(slab)) / room);
        slab *fresh = tl_alloc(memory, slab_size, 1);
        if (!fresh) {
            return NULL;
        }
        atomic_init(&fresh->users, 1);
        tl_slabs_close(slabs);
        *slabs = (tl_slabs){fresh, sizeof(slab), slab_size};
    }
    header *start = (header *)slabs->current + slabs->used / sizeof(header);
    *start = (header){.slab = slabs->current, .size = (sizeof(header) + size) | IN_SLAB};
    atomic_fetch_add(&slabs->current->users, 1);
    slabs->used += room;
    return start + 1;
}

void tl_slabs_close(tl_slabs *slabs) {
    tl_trim(slabs->current, slabs->used);
    leave_slab(slabs->current);
    *slabs = (tl_slabs){0};
}

void tl_memory_keep_freed(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, TL_LARGE_BLOCK);
    mallopt(M_TRIM_THRESHOLD, 16 * TL_LARGE_BLOCK);
#endif
}

void tl_memory_release_freed(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

char *tl_strdup(tl_memory *memory, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = tl_alloc(memory, size, 1);
    return copy ? memcpy(copy, text, size) : NULL;
}
