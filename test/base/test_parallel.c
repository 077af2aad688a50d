#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/pipeline.h"
#include "harness/test.h"

enum { THREADS = 5, OUTER = 7, INNER = 300 };

typedef struct tally {
    tl_threads threads;
    atomic_int runs[OUTER * INNER];
    atomic_int running;
} tally;

typedef struct inner_job {
    tally *all;
    size_t first;
    atomic_int busy[THREADS];
} inner_job;

static tl_status count_inner(void *context, size_t task, unsigned worker) {
    inner_job *self = context;
    CHECK(worker < THREADS);
    CHECK_EQ(self->busy[worker]++, 0);
    CHECK(self->all->running++ < THREADS);
    self->all->runs[self->first + task]++;
    sched_yield();
    self->all->running--;
    self->busy[worker]--;
    return TL_OK;
}

static tl_status count_outer(void *context, size_t task, unsigned worker) {
    (void)worker;
    tally *all = context;
    return tl_parallel_for(all->threads, INNER, count_inner, &(inner_job){all, task * INNER});
}

static void check_nested_jobs(tl_threads threads) {
    tally all = {threads};
    CHECK_OK(tl_parallel_for_nested(threads, OUTER, count_outer, &all));
    for (size_t task = 0; task < TL_COUNT(all.runs); task++) {
        CHECK_EQ(all.runs[task], 1);
    }
}

TL_TEST(nested_jobs_run_each_task_once_on_no_more_threads_than_the_pool_has)
{
    tl_thread_pool pool;
    tl_threads threads = tl_thread_pool_init(&pool, THREADS);
    for (int round = 0; round < 5; round++) {
        check_nested_jobs(threads);
    }
    CHECK_EQ(pool.started, THREADS - 1);
    tl_thread_pool_free(&pool);
}

enum { PAUSE_US = 5000, PAUSE = PAUSE_US * 1000 };

static tl_status pause_once(void *context, size_t task, unsigned worker) {
    (void)context, (void)task, (void)worker;
    CHECK_EQ(usleep(PAUSE_US), 0);
    return TL_OK;
}

/* Task 1 pauses once by itself, and then shares four pauses. */
static tl_status pause_and_share(void *threads, size_t task, unsigned worker) {
    TL_TRY(task ? pause_once(NULL, task, worker) : TL_OK);
    return task ? tl_parallel_for(*(tl_threads *)threads, 4, pause_once, NULL) : TL_OK;
}

static tl_status fill_three(void *count, size_t slot, bool *filled) {
    (void)slot;
    *filled = (*(int *)count)++ < 3;
    return TL_OK;
}

static tl_status commit_with_pause(void *context, size_t slot) {
    return pause_once(context, slot, 0);
}

/* A pause may last longer than asked, so the bounds are those that hold however long it does. */
TL_TEST(the_serial_clock_counts_what_threads_cannot_share)
{
    tl_threads threads = tl_test_threads(2);
    for (int is_pipeline = 0; is_pipeline < 2; is_pipeline++) {
        int64_t began = tl_now_ns();
        int64_t serial = tl_serial_clock();
        CHECK_OK(is_pipeline ? tl_pipeline_run(
                                   &(tl_pipeline){&(int){0}, threads, false, fill_three, pause_once, commit_with_pause})
                             : tl_parallel_for_nested(threads, 2, pause_and_share, &threads));
        serial = tl_serial_clock() - serial;
        CHECK(serial >= (int64_t)(is_pipeline ? 3 : 1) * PAUSE);
        CHECK(serial <= tl_now_ns() - began - PAUSE / 2);
    }
}

static tl_status fail_late(void *context, size_t task, unsigned worker) {
    (void)context, (void)worker;
    return task < 40 ? TL_OK : task == 40 ? TL_ERROR_LIMIT : TL_ERROR_IO;
}

TL_TEST(a_job_gives_the_status_of_its_lowest_failed_task)
{
    for (unsigned round = 0; round < 200; round++) {
        CHECK_EQ(tl_parallel_for(tl_test_threads(1 + round % 8), 100, fail_late, NULL), TL_ERROR_LIMIT);
    }
}

/* Python's multiprocessing forks with a dataset open. */
TL_TEST(a_pool_still_works_and_closes_after_a_fork)
{
    tl_thread_pool pool;
    tl_threads threads = tl_thread_pool_init(&pool, THREADS);
    check_nested_jobs(threads);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        check_nested_jobs(threads);
        tl_thread_pool_free(&pool);
        _exit(0);
    }
    int outcome = -1;
    CHECK_EQ(waitpid(child, &outcome, 0), child);
    CHECK_EQ(outcome, 0);
    tl_thread_pool_free(&pool);
}

static volatile sig_atomic_t caught;

static void note_signal(int number) {
    caught = number;
}

static tl_status do_nothing(void *context, size_t task, unsigned worker) {
    (void)context, (void)task, (void)worker;
    return TL_OK;
}

/* The prompt blocks signals while it looks at the terminal, and relies on getting them afterwards. */
TL_TEST(a_signal_waits_for_the_programs_own_thread)
{
    const int numbers[] = {SIGCONT, SIGINT, SIGWINCH, SIGUSR1};
    CHECK_OK(tl_parallel_for(tl_test_threads(THREADS), THREADS, do_nothing, NULL));
    for (size_t i = 0; i < TL_COUNT(numbers); i++) {
        sigset_t one;
        sigset_t pending;
        sigemptyset(&one);
        sigaddset(&one, numbers[i]);
        sigaction(numbers[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
        pthread_sigmask(SIG_BLOCK, &one, NULL);
        kill(getpid(), numbers[i]);
        usleep(20000);
        sigpending(&pending);
        CHECK(sigismember(&pending, numbers[i]));
        CHECK_EQ(caught, 0);
    }
}
