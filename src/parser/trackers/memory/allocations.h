/* Fills the table allocation. */
#ifndef TL_TRACKERS_MEMORY_ALLOCATIONS_H
#define TL_TRACKERS_MEMORY_ALLOCATIONS_H

#include "parser/trackers/draft/builder.h"

/* No block is larger, so that sums of them do not overflow at once. */
#define TL_MAX_ALLOCATION (INT64_C(1) << 48)

typedef struct tl_allocation {
    int64_t ts;
    int64_t bytes;
    int64_t address;
    uint32_t track;
    bool is_earlier;
} tl_allocation;

tl_status tl_add_allocation(tl_cache *cache, tl_allocation allocation, uint32_t *row);

/* `ts` is not before it began. */
void tl_end_allocation(tl_cache *cache, uint32_t row, int64_t ts);

/* A last pass for a trace of the PyTorch profiler: pairs its [memory] events. */
tl_status tl_pair_memory_events(tl_cache *cache, tl_threads threads);

#endif
