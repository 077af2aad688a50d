/* Memory that is backed by a file with no name, so that the system can page it out without swap. Thread-safe. */
#ifndef TL_BASE_SPILL_H
#define TL_BASE_SPILL_H

#include <pthread.h>

#include "base/error.h"

typedef struct tl_spill {
    const char *folder; /* in which the file is made, when it is first needed */
    uint64_t threshold; /* how much of a budget is used before blocks come here */
    pthread_mutex_t lock;
    int descriptor; /* or -1 */
    uint64_t end;   /* of the part of the file that has been given out */
    size_t blocks;
} tl_spill;

/* For a budget of `limit` bytes that this many threads share. */
void tl_spill_init(tl_spill *spill, const char *folder, uint64_t limit, unsigned threads);
void tl_spill_free(tl_spill *spill);

/* Zeroed pages whose room on the disk is secured, or NULL. */
void *tl_spill_map(tl_spill *spill, size_t size);
void tl_spill_unmap(tl_spill *spill, void *pages, size_t size);

#endif
