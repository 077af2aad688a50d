#include "base/parallel.h"

#include <sched.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu.h"
#include "base/memory.h"

enum { POLLING_NS = 50 * 1000 };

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

/* How far this thread's serial clock is behind the real one. */
static _Thread_local int64_t time_shared;

int64_t tl_serial_clock(void) {
    return tl_now_ns() - time_shared;
}

void tl_serial_clock_add(int64_t time) {
    time_shared -= time;
}

typedef struct tl_job {
    tl_task task;
    void *context;
    size_t count;
    atomic_size_t next;
    unsigned seats;
    bool poster_helps;
    /* Under the pool's lock. */
    struct tl_job *newer;
    unsigned seated;  /* workers so far, with the poster */
    unsigned working; /* those that have not left, without the poster */
    size_t failed_task;
    tl_status status;
    int64_t longest_task; /* by the serial clock; only where tasks post jobs of their own */
} job;

tl_threads tl_thread_pool_init(tl_thread_pool *pool, unsigned size) {
    unsigned cores = tl_core_count();
    *pool = (tl_thread_pool){
        .size = size ? TL_MIN(size, (unsigned)TL_MAX_THREADS) : cores, .polls = size <= cores, .process = getpid()};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    pthread_cond_init(&pool->left, NULL);
    return (tl_threads){pool, pool->size};
}

void tl_thread_pool_free(tl_thread_pool *pool) {
    if (pool->process != getpid()) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pool->changes++;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned thread = 0; thread < pool->started; thread++) {
        pthread_join(pool->threads[thread], NULL);
    }
    pthread_cond_destroy(&pool->left);
    pthread_cond_destroy(&pool->posted);
    pthread_mutex_destroy(&pool->lock);
}

/* These are entered and left with the lock held. */

static void wait_for(tl_thread_pool *pool, pthread_cond_t *condition) {
    unsigned seen = pool->changes;
    if (pool->polls) {
        pthread_mutex_unlock(&pool->lock);
        int64_t began = tl_now_ns();
        int64_t waited = 0;
        bool has_lock = false;
        for (; !has_lock && waited < POLLING_NS; waited = tl_now_ns() - began) {
            tl_cpu_relax();
            has_lock = pool->changes != seen && pthread_mutex_trylock(&pool->lock) == 0;
        }
        pool->time_polling += waited;
        if (!has_lock) {
            pthread_mutex_lock(&pool->lock);
        }
    }
    if (pool->changes == seen) {
        pthread_cond_wait(condition, &pool->lock);
    }
}

static void work_on(tl_thread_pool *pool, job *self, unsigned worker) {
    pthread_mutex_unlock(&pool->lock);
    tl_status status = TL_OK;
    size_t task = 0;
    int64_t longest = 0;
    while (status == TL_OK && (task = atomic_fetch_add_explicit(&self->next, 1, memory_order_relaxed)) < self->count) {
        int64_t began = self->poster_helps ? tl_serial_clock() : 0;
        status = self->task(self->context, task, worker);
        int64_t taken = self->poster_helps ? tl_serial_clock() - began : 0;
        longest = TL_MAX(longest, taken);
    }
    atomic_store_explicit(&self->next, self->count, memory_order_relaxed);
    pthread_mutex_lock(&pool->lock);
    self->longest_task = TL_MAX(self->longest_task, longest);
    if (status != TL_OK && (self->status == TL_OK || task < self->failed_task)) {
        self->status = status;
        self->failed_task = task;
    }
}

/* Works on the first job from `first` on that has a seat and a task left. False if there is none. */
static bool help(tl_thread_pool *pool, job *first) {
    for (job *open = first; open; open = open->newer) {
        if (open->seated < open->seats && atomic_load_explicit(&open->next, memory_order_relaxed) < open->count) {
            open->working++;
            work_on(pool, open, open->seated++);
            if (--open->working == 0) {
                pool->changes++;
                pthread_cond_broadcast(&pool->left);
            }
            return true;
        }
    }
    return false;
}

static void *serve(void *argument) {
    tl_thread_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->is_closing) {
        if (!help(pool, pool->jobs)) {
            pool->idle++;
            wait_for(pool, &pool->posted);
            pool->idle--;
        }
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Linux may queue a new thread behind its creator for milliseconds, while other cores are idle. */
static void move_to_other_core(pthread_t thread) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
        cpu_set_t others = allowed;
        CPU_CLR((size_t)sched_getcpu(), &others);
        pthread_setaffinity_np(thread, sizeof others, &others);
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
    }
#else
    (void)thread;
#endif
}

/* The threads block all signals but those that they raise themselves, so that the embedding program's handlers run on
 * its own threads, and wake those. Profilers' ticks stay too. */
static void start_threads(tl_thread_pool *pool, unsigned count) {
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    const int own[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGABRT,
                       SIGSYS,  SIGPIPE, SIGXFSZ, SIGTTOU, SIGTTIN, SIGPROF};
    for (size_t i = 0; i < TL_COUNT(own); i++) {
        sigdelset(&blocked, own[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    for (unsigned i = 0; i < count && pthread_create(&pool->threads[pool->started], NULL, serve, pool) == 0; i++) {
        move_to_other_core(pool->threads[pool->started++]);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void post(tl_thread_pool *pool, job *self) {
    job **end = &pool->jobs;
    for (; *end; end = &(*end)->newer) {
        if ((*end)->poster_helps) {
            pthread_cond_broadcast(&pool->left);
        }
    }
    *end = self;
    pool->changes++;
    unsigned wanted = self->seats - 1;
    for (unsigned i = 0; i < wanted && i < pool->idle; i++) {
        pthread_cond_signal(&pool->posted);
    }
    unsigned unstarted = pool->size - 1 - pool->started;
    if (wanted > pool->idle && unstarted) {
        start_threads(pool, TL_MIN(wanted - pool->idle, unstarted));
    }
}

static tl_status run(tl_threads threads, job *self) {
    tl_thread_pool *pool = threads.pool;
    self->seats = tl_threads_at_most(threads, self->count).count;
    if (self->seats == 1 || pool->process != getpid()) {
        for (size_t task = 0; task < self->count; task++) {
            TL_TRY(self->task(self->context, task, 0));
        }
        return TL_OK;
    }
    int64_t began = tl_serial_clock();
    pthread_mutex_lock(&pool->lock);
    self->seated = 1;
    post(pool, self);
    work_on(pool, self, 0);
    while (self->working) {
        /* Only newer jobs: an older one may be waiting for this one's end. */
        if (!self->poster_helps || !help(pool, self->newer)) {
            wait_for(pool, &pool->left);
        }
    }
    job **link = &pool->jobs;
    while (*link != self) {
        link = &(*link)->newer;
    }
    *link = self->newer;
    pthread_mutex_unlock(&pool->lock);
    tl_serial_clock_add(began + self->longest_task - tl_serial_clock());
    return self->status;
}

tl_status tl_parallel_for(tl_threads threads, size_t count, tl_task task, void *context) {
    return run(threads, &(job){task, context, count});
}

tl_status tl_parallel_for_nested(tl_threads threads, size_t count, tl_task task, void *context) {
    return run(threads, &(job){task, context, count, .poster_helps = true});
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

tl_status tl_parallel_ranges(tl_threads threads, size_t count, size_t grain, tl_range_task task, void *context) {
    ranges all = {task, context, count, grain};
    return tl_parallel_for(threads, (count + grain - 1) / grain, run_range, &all);
}

static tl_status prefault_page(void *first, size_t page, unsigned worker) {
    (void)worker;
    tl_prefault((char *)first + page * TL_LARGE_BLOCK);
    return TL_OK;
}

void tl_prefault_block(tl_threads threads, void *block, size_t size) {
    size_t first = tl_huge_page_from(block, 0);
    if (first < size && threads.count > 1) {
        tl_parallel_for(threads, (size - first - 1) / TL_LARGE_BLOCK + 1, prefault_page, (char *)block + first);
    }
}
