#include "base/hash.h"

#include <time.h>

uint64_t tl_random_seed(void) {
    /* The clock and a randomised address cost no system call, and whoever wrote the input knows neither. */
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t state = ((uint64_t)now.tv_sec << 30) ^ (uint64_t)now.tv_nsec ^ ((uint64_t)(uintptr_t)&now << 17);
    return tl_random_next(&state) | 1;
}
