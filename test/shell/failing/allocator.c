#include "allocator.h"

#include <errno.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);
void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
void __wrap_free(void *block);
__typeof__(tl_open) __real_tl_open, __wrap_tl_open;
__typeof__(tl_connect) __real_tl_connect, __wrap_tl_connect;

static tl_failure_plan *plan;
static atomic_bool is_paused;
static sqlite3_mem_methods sqlite_own;

/* The program also frees what the C library allocated, so a count would not do. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t live[1 << 16];
static size_t live_count;

static bool fails(tl_allocator allocator) {
    if (!plan || is_paused || ++plan->counts[allocator] != plan->fail_at[allocator]) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

static void *remember(void *block) {
    pthread_mutex_lock(&lock);
    if (live_count == TL_COUNT(live)) {
        abort();
    }
    live[live_count] = (uintptr_t)block;
    live_count += plan && block;
    pthread_mutex_unlock(&lock);
    return block;
}

static void forget(void *block) {
    pthread_mutex_lock(&lock);
    for (size_t i = block ? live_count : 0; i--;) {
        if (live[i] == (uintptr_t)block) {
            live[i] = live[--live_count];
            break;
        }
    }
    pthread_mutex_unlock(&lock);
}

void *__wrap_malloc(size_t size) {
    return fails(TL_ALLOCATOR_OURS) ? NULL : remember(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
    return fails(TL_ALLOCATOR_OURS) ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
    if (fails(TL_ALLOCATOR_OURS)) {
        return NULL;
    }
    forget(block);
    return remember(__real_realloc(block, size));
}

void __wrap_free(void *block) {
    forget(block);
    __real_free(block);
}

tl_status __wrap_tl_open(const char *const *paths, size_t path_count, const tl_open_options *options,
                         tl_dataset **dataset, tl_error *error) {
    is_paused = !plan->in_loading;
    tl_status status = __real_tl_open(paths, path_count, options, dataset, error);
    is_paused = false;
    return status;
}

tl_status __wrap_tl_connect(tl_dataset *dataset, const tl_connect_options *options, tl_connection **connection,
                            tl_error *error) {
    is_paused = !plan->in_loading;
    tl_status status = __real_tl_connect(dataset, options, connection, error);
    is_paused = false;
    return status;
}

static void *sqlite_malloc(int size) {
    return fails(TL_ALLOCATOR_SQLITE) ? NULL : sqlite_own.xMalloc(size);
}

static void *sqlite_realloc(void *block, int size) {
    return fails(TL_ALLOCATOR_SQLITE) ? NULL : sqlite_own.xRealloc(block, size);
}

void tl_allocator_follow(tl_failure_plan *given) {
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_own);
    sqlite3_mem_methods methods = sqlite_own;
    methods.xMalloc = sqlite_malloc;
    methods.xRealloc = sqlite_realloc;
    if (sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) != SQLITE_OK) {
        abort();
    }
    plan = given;
}

size_t tl_allocator_leaks(void) {
    int blocks = 0;
    int peak = 0;
    sqlite3_shutdown();
    sqlite3_status(SQLITE_STATUS_MALLOC_COUNT, &blocks, &peak, false);
    return live_count + (size_t)blocks;
}
