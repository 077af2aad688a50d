/* Parallel work with an ordered result. Each piece is filled in turn, worked on beside others, and committed in turn,
 * so what `commit` builds does not depend on the number of threads. */
#ifndef TL_BASE_PIPELINE_H
#define TL_BASE_PIPELINE_H

#include "base/parallel.h"

enum { TL_MOST_SPARE_SLOTS = 12 };

/* A piece lives in one of the caller's `tl_pipeline_slot_count` slots, which is used again once committed. */
typedef struct tl_pipeline {
    void *context;
    tl_threads threads;
    /* For a costly `fill`, such as decompression: one thread does it all, and works only while it is far ahead. */
    bool own_fill_thread;
    /* One at a time. `filled` is false when there is no more. */
    tl_status (*fill)(void *context, size_t slot, bool *filled);
    /* Many at a time; `worker` is below the count of threads. */
    tl_status (*work)(void *context, size_t slot, unsigned worker);
    /* One at a time, in the order of filling; beside `fill` and `work` of other slots. */
    tl_status (*commit)(void *context, size_t slot);
    /* Optional. Many at a time, after each `work`, when the piece no longer waits for this thread. */
    void (*aside)(void *context);
    /* Further slots, up to TL_MOST_SPARE_SLOTS. They keep the others at work while one thread is held up. */
    size_t spare_slots;
} tl_pipeline;

/* Without spare ones. */
size_t tl_pipeline_slots(tl_threads threads);
size_t tl_pipeline_slot_count(const tl_pipeline *pipeline);

/* As many as so many pieces are worth. */
size_t tl_spare_slots_for(tl_threads threads, uint64_t pieces);

/* All pieces before one that fails are still committed, and none after it. */
tl_status tl_pipeline_run(const tl_pipeline *pipeline);

#endif
