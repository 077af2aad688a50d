#include "base/spill.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Half of the budget is kept for small blocks, for SQLite, and for the unused ends of huge pages. Each thread also
 * takes memory that no budget counts: its stack, and the freed blocks that the C library keeps for it. */
void tl_spill_init(tl_spill *spill, const char *folder, uint64_t limit, unsigned threads) {
    const uint64_t uncounted = (uint64_t)threads * (16 << 20);
    *spill = (tl_spill){folder, limit / 2 - TL_MIN(uncounted, limit / 2), .descriptor = -1};
    pthread_mutex_init(&spill->lock, NULL);
}

void tl_spill_free(tl_spill *spill) {
    if (spill->descriptor >= 0) {
        close(spill->descriptor);
    }
    pthread_mutex_destroy(&spill->lock);
}

static int open_nameless(const char *folder) {
    char path[PATH_MAX];
    int descriptor =
        snprintf(path, sizeof path, "%s/.tracelith-XXXXXX", folder) < PATH_MAX ? mkostemp(path, O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        unlink(path);
    }
    return descriptor;
}

static size_t whole_pages(size_t size) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

/* The file goes with its last block. */
static void forget_block(tl_spill *spill) {
    pthread_mutex_lock(&spill->lock);
    if (--spill->blocks == 0 && spill->descriptor >= 0) {
        close(spill->descriptor);
        spill->descriptor = -1;
        spill->end = 0;
    }
    pthread_mutex_unlock(&spill->lock);
}

void *tl_spill_map(tl_spill *spill, size_t size) {
    size = whole_pages(size);
    pthread_mutex_lock(&spill->lock);
    int descriptor = spill->descriptor = spill->descriptor < 0 ? open_nameless(spill->folder) : spill->descriptor;
    off_t offset = (off_t)spill->end;
    spill->end += size;
    spill->blocks++;
    pthread_mutex_unlock(&spill->lock);
    /* Without its room secured, a page that is written on a full disk would end the program. */
    void *pages = descriptor >= 0 && posix_fallocate(descriptor, offset, (off_t)size) == 0
                      ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset)
                      : MAP_FAILED;
    if (pages == MAP_FAILED) {
        forget_block(spill);
        return NULL;
    }
    return pages;
}

void tl_spill_unmap(tl_spill *spill, void *pages, size_t size) {
#ifdef MADV_REMOVE
    madvise(pages, whole_pages(size), MADV_REMOVE); /* gives the disk its room back, and spares it the writing */
#endif
    munmap(pages, whole_pages(size));
    forget_block(spill);
}
