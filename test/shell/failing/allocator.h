/* Stands between the program and malloc, and between SQLite and malloc: fails one allocation, and finds leaks. */
#ifndef TL_TEST_ALLOCATOR_H
#define TL_TEST_ALLOCATOR_H

#include <stdatomic.h>

#include "base/error.h"

typedef enum tl_allocator { TL_ALLOCATOR_OURS, TL_ALLOCATOR_SQLITE, TL_ALLOCATOR_COUNT } tl_allocator;

typedef struct tl_failure_plan {
    bool in_loading;                      /* else what tl_open and tl_connect allocate neither counts nor fails */
    uint64_t fail_at[TL_ALLOCATOR_COUNT]; /* counted from 1; 0: none */
    _Atomic uint64_t counts[TL_ALLOCATOR_COUNT];
} tl_failure_plan;

/* Once, before SQLite is first used. */
void tl_allocator_follow(tl_failure_plan *given);

/* How many blocks that were given since then are not freed. */
size_t tl_allocator_leaks(void);

#endif
