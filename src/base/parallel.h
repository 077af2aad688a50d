/*
 * The thread pool, which serves a dataset's loading, queries and exports.
 *
 * A job is a count of numbered tasks. Whoever posts it works on it, and the pool's idle threads join in, on the oldest
 * job first. So a task may post a job of its own, jobs from several connections share the same threads, and a job ends
 * even if no other thread ever comes. Threads start when a job first wants them. Jobs often follow each other within
 * microseconds, so a thread without work polls for about as long as being woken would take, and only then sleeps.
 */
#ifndef TL_BASE_PARALLEL_H
#define TL_BASE_PARALLEL_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "base/error.h"

enum { TL_MAX_THREADS = 256 };

/* The cores that this process may run on. */
unsigned tl_core_count(void);

/* It must not move. */
typedef struct tl_thread_pool {
    pthread_mutex_t lock;
    pthread_cond_t posted; /* idle threads wait here */
    pthread_cond_t left;   /* posters wait here for their jobs' other workers */
    struct tl_job *jobs;   /* the oldest first */
    pthread_t threads[TL_MAX_THREADS];
    unsigned size; /* with the poster */
    unsigned started;
    unsigned idle;
    bool is_closing;
    bool polls;          /* only if each thread can have a core */
    atomic_uint changes; /* counts what either of the conditions is signalled for */
    /* For the benchmark, in nanoseconds. */
    _Atomic int64_t time_in_turn; /* in the stages of pipelines that take one thread at a time */
    _Atomic int64_t time_polling;
    int64_t serial_time_of_load; /* by tl_serial_clock */
    pid_t process;               /* after a fork, the threads are gone and each poster works alone */
} tl_thread_pool;

/* The right to use `count` threads at once, the caller's among them. */
typedef struct tl_threads {
    tl_thread_pool *pool;
    unsigned count;
} tl_threads;

#define TL_ONE_THREAD ((tl_threads){NULL, 1})

/* Gives all of the pool's `size` threads; with 0, it has one per core. */
tl_threads tl_thread_pool_init(tl_thread_pool *pool, unsigned size);
void tl_thread_pool_free(tl_thread_pool *pool);

/* Never fewer than one. */
static inline tl_threads tl_threads_at_most(tl_threads threads, uint64_t count) {
    return (tl_threads){threads.pool, count < threads.count ? (unsigned)TL_MAX(count, 1U) : threads.count};
}

/* `worker` is below the count of threads, and no two tasks of a job that run at once have the same. */
typedef tl_status (*tl_task)(void *context, size_t task, unsigned worker);

/* Runs tasks 0 to count - 1, started in that order. After a failure no further task starts; the status is that of the
 * lowest task that failed. Fewer threads may do the work, so a task must never wait for a later one. */
tl_status tl_parallel_for(tl_threads threads, size_t count, tl_task task, void *context);

/* The same for long tasks that post jobs of their own: when the caller runs out of tasks, it helps with those jobs. */
tl_status tl_parallel_for_nested(tl_threads threads, size_t count, tl_task task, void *context);

/* Runs over [0, count), cut into pieces of `grain`. */
typedef tl_status (*tl_range_task)(void *context, size_t begin, size_t end, unsigned worker);
tl_status tl_parallel_ranges(tl_threads threads, size_t count, size_t grain, tl_range_task task, void *context);

/* For the benchmark: the calling thread's clock of work that further cores could not share, in nanoseconds. It stands
 * still during a job whose tasks threads share. A job of long tasks moves it on by the most that one of them took by
 * this clock, and a pipeline by its stages that go in turn. So it also counts what other work hides on few cores. */
int64_t tl_serial_clock(void);
void tl_serial_clock_add(int64_t time);

/* For a fresh block from tl_alloc: has the system provide its huge pages, each to one thread. Threads that write to a
 * fresh page at once would each have a page cleared, and all but one in vain. */
void tl_prefault_block(tl_threads threads, void *block, size_t size);

#endif
