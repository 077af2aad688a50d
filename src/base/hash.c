#include "base/hash.h"

#include <time.h>

uint64_t tl_random_seed(void) {
#ifdef TL_FUZZING
    return 0x9e3779b97f4a7c15U; /* so that an input takes the same paths each time */
#else
    /* The clock and a randomised address cost no system call, and whoever wrote the input knows neither. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t state = ((uint64_t)now.tv_sec << 30) ^ (uint64_t)now.tv_nsec ^ ((uint64_t)(uintptr_t)&now << 17);
    return tl_random_next(&state) | 1;
#endif
}
