/* Runs numbered tasks on several threads. */
#ifndef TL_BASE_PARALLEL_H
#define TL_BASE_PARALLEL_H

#include "base/error.h"

enum { TL_MAX_THREADS = 256 };

/* The cores that this process may run on. */
unsigned tl_core_count(void);

/* `worker` is below the number of threads, and no two tasks that run at once have the same. */
typedef tl_status (*tl_task)(void *context, size_t task, unsigned worker);

/* Runs tasks 0 to count - 1, started in that order, on the caller's thread and up to `threads - 1` others. After a
 * failure no further task starts; the status is that of the lowest task that failed. If threads cannot be had, fewer
 * do the work, so a task must never wait for a later one. */
tl_status tl_parallel_for(unsigned threads, size_t count, tl_task task, void *context);

/* The same over [0, count), cut into pieces of `grain`. */
typedef tl_status (*tl_range_task)(void *context, size_t begin, size_t end, unsigned worker);
tl_status tl_parallel_ranges(unsigned threads, size_t count, size_t grain, tl_range_task task, void *context);

#endif
