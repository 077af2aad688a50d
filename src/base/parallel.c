#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

unsigned tl_core_count(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        count = CPU_COUNT(&allowed);
    }
#endif
    return count < 1 ? 1 : (unsigned)TL_MIN(count, (long)TL_MAX_THREADS);
}

typedef struct job {
    tl_task task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
} job;

typedef struct worker {
    job *job;
    pthread_t thread;
    size_t last_task;
    unsigned number;
    tl_status status;
} worker;

static void *work(void *argument) {
    worker *self = argument;
    job *shared = self->job;
    while (!atomic_load_explicit(&shared->failed, memory_order_relaxed)) {
        self->last_task = atomic_fetch_add_explicit(&shared->next, 1, memory_order_relaxed);
        if (self->last_task >= shared->count) {
            break;
        }
        self->status = shared->task(shared->context, self->last_task, self->number);
        if (self->status != TL_OK) {
            atomic_store_explicit(&shared->failed, true, memory_order_relaxed);
        }
    }
    return NULL;
}

/* Workers block the signals that people send, so that the embedding program's handlers run on its own threads. */
static unsigned start_workers(worker *workers, unsigned wanted) {
    sigset_t blocked;
    sigset_t before;
    sigemptyset(&blocked);
    const int signals[] = {SIGINT, SIGTERM, SIGHUP, SIGWINCH};
    for (size_t i = 0; i < TL_COUNT(signals); i++) {
        sigaddset(&blocked, signals[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    unsigned started = 1;
    for (; started < wanted; started++) {
        workers[started] = (worker){.job = workers[0].job, .number = started};
        if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) != 0) {
            break;
        }
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

tl_status tl_parallel_for(unsigned threads, size_t count, tl_task task, void *context) {
    job shared = {.task = task, .context = context, .count = count};
    worker workers[TL_MAX_THREADS];
    workers[0] = (worker){.job = &shared};
    unsigned wanted = (unsigned)TL_MIN((size_t)TL_MIN(threads, (unsigned)TL_MAX_THREADS), count);
    unsigned started = wanted > 1 ? start_workers(workers, wanted) : 1;
    work(&workers[0]);
    const worker *first_failed = &workers[0];
    for (unsigned i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        if (workers[i].status != TL_OK &&
            (first_failed->status == TL_OK || workers[i].last_task < first_failed->last_task)) {
            first_failed = &workers[i];
        }
    }
    return first_failed->status;
}

typedef struct ranges {
    tl_range_task task;
    void *context;
    size_t count;
    size_t grain;
} ranges;

static tl_status run_range(void *context, size_t task, unsigned worker_number) {
    const ranges *all = context;
    size_t begin = task * all->grain;
    return all->task(all->context, begin, TL_MIN(begin + all->grain, all->count), worker_number);
}

tl_status tl_parallel_ranges(unsigned threads, size_t count, size_t grain, tl_range_task task, void *context) {
    ranges all = {task, context, count, grain};
    return tl_parallel_for(threads, (count + grain - 1) / grain, run_range, &all);
}
