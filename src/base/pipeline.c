#include "base/pipeline.h"

#include <pthread.h>

#include "base/clock.h"

enum { SLOTS_PER_THREAD = 2, MOST_SLOTS = SLOTS_PER_THREAD * TL_MAX_THREADS + TL_MOST_SPARE_SLOTS };

typedef struct slot {
    tl_status status;
    enum { FREE, TAKEN, FILLED, WORKED } stage;
} slot;

/* Pieces are numbered as they are filled: committed <= started <= filled. */
typedef struct run {
    const tl_pipeline *pipeline;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t slot_count;
    slot slots[MOST_SLOTS];
    size_t slot_of[MOST_SLOTS]; /* by piece, modulo slot_count */
    uint64_t filled;
    uint64_t started;
    uint64_t committed;
    unsigned committer; /* the worker that committed last */
    bool filling;
    bool committing;
    bool exhausted;
    int64_t time_in_turn;
    tl_status status;
} run;

size_t tl_pipeline_slots(tl_threads threads) {
    return threads.count == 1 ? 1 : SLOTS_PER_THREAD * (size_t)threads.count;
}

size_t tl_pipeline_slot_count(const tl_pipeline *pipeline) {
    return tl_pipeline_slots(pipeline->threads) + pipeline->spare_slots;
}

size_t tl_spare_slots_for(tl_threads threads, uint64_t pieces) {
    return threads.count > 1 ? TL_MIN(pieces - TL_MIN(pieces, threads.count), (uint64_t)TL_MOST_SPARE_SLOTS) : 0;
}

/* Each step is entered and left with the lock held, and is false if there was nothing for it to do. */

static bool try_commit(run *self, unsigned worker) {
    size_t number = self->slot_of[self->committed % self->slot_count];
    slot *next = &self->slots[number];
    if (self->committing || self->committed == self->started || next->stage != WORKED) {
        return false;
    }
    self->committing = true;
    self->committer = worker;
    pthread_mutex_unlock(&self->lock);
    int64_t started = tl_now_ns();
    tl_status status = next->status != TL_OK ? next->status : self->pipeline->commit(self->pipeline->context, number);
    pthread_mutex_lock(&self->lock);
    self->time_in_turn += tl_now_ns() - started;
    self->committing = false;
    self->status = status;
    self->committed++;
    next->stage = FREE;
    return true;
}

static bool try_work(run *self, unsigned worker) {
    if (self->started == self->filled) {
        return false;
    }
    size_t number = self->slot_of[self->started++ % self->slot_count];
    slot *next = &self->slots[number];
    pthread_mutex_unlock(&self->lock);
    tl_status status =
        next->status != TL_OK ? next->status : self->pipeline->work(self->pipeline->context, number, worker);
    pthread_mutex_lock(&self->lock);
    next->status = status;
    next->stage = WORKED;
    if (self->pipeline->aside) {
        pthread_cond_signal(&self->changed);
        pthread_mutex_unlock(&self->lock);
        self->pipeline->aside(self->pipeline->context);
        pthread_mutex_lock(&self->lock);
    }
    return true;
}

static bool try_fill(run *self, unsigned worker) {
    if (self->filling || self->exhausted || self->filled - self->committed == self->slot_count) {
        return false;
    }
    /* A worker looks at its own slots first: their memory is still in its core's cache. */
    size_t number = (size_t)worker * SLOTS_PER_THREAD % self->slot_count;
    while (self->slots[number].stage != FREE) {
        number = (number + 1) % self->slot_count;
    }
    self->slots[number].stage = TAKEN;
    self->filling = true;
    pthread_mutex_unlock(&self->lock);
    bool filled = false;
    int64_t started = tl_now_ns();
    tl_status status = self->pipeline->fill(self->pipeline->context, number, &filled);
    pthread_mutex_lock(&self->lock);
    self->time_in_turn += tl_now_ns() - started;
    self->filling = false;
    self->exhausted = !filled || status != TL_OK;
    if (filled || status != TL_OK) {
        self->slots[number] = (slot){status, FILLED};
        self->slot_of[self->filled++ % self->slot_count] = number;
    }
    return true;
}

static tl_status take_part(void *context, size_t task, unsigned worker) {
    run *self = context;
    bool own_fill_thread = self->pipeline->own_fill_thread;
    pthread_mutex_lock(&self->lock);
    while (self->status == TL_OK && !(self->exhausted && self->committed == self->filled)) {
        /* What `commit` builds is in the cache of the core that committed last, so the others commit only when idle. */
        if ((own_fill_thread && task == 0 && try_fill(self, worker)) ||
            (worker == self->committer && try_commit(self, worker)) || try_work(self, worker) ||
            (!own_fill_thread && try_fill(self, worker)) || try_commit(self, worker)) {
            /* A step opens at most one more than this thread takes next. Only the fill thread must be reached itself.
             */
            (own_fill_thread ? pthread_cond_broadcast : pthread_cond_signal)(&self->changed);
        } else {
            pthread_cond_wait(&self->changed, &self->lock);
        }
    }
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return TL_OK;
}

tl_status tl_pipeline_run(const tl_pipeline *pipeline) {
    run self = {.pipeline = pipeline, .slot_count = tl_pipeline_slot_count(pipeline)};
    pthread_mutex_init(&self.lock, NULL);
    pthread_cond_init(&self.changed, NULL);
    tl_parallel_for(pipeline->threads, pipeline->threads.count, take_part, &self);
    if (pipeline->threads.pool) {
        pipeline->threads.pool->time_in_turn += self.time_in_turn;
    }
    tl_serial_clock_add(pipeline->threads.count > 1 ? self.time_in_turn : 0);
    pthread_cond_destroy(&self.changed);
    pthread_mutex_destroy(&self.lock);
    return self.status;
}
