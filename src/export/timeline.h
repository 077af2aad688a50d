/* A cache laid out for Perfetto and other viewers of Chrome's model, where slices nest strictly, each track belongs to
 * a process, and no two processes or threads have the same number. */
#ifndef TL_EXPORT_TIMELINE_H
#define TL_EXPORT_TIMELINE_H

#include "export/export.h"

/* What a viewer shows as a process: one of ours, a GPU, or the tracks of a trace that have neither. */
typedef struct tl_timeline_group {
    uint32_t ipid;
    uint32_t gpu_id;
    uint32_t trace;
    int32_t pid;
    int64_t sort_index;
    tl_text name;
} tl_timeline_group;

/* Slices of a track that nest strictly. A track's first lane has its id; slices that overlap partly need more. */
typedef struct tl_timeline_lane {
    uint32_t track;
    uint32_t group;
    int32_t tid;
    bool is_thread; /* it is the one lane that stands for its track's thread */
    bool has_slices;
    bool has_twin; /* an earlier counter track of its group has the same name */
} tl_timeline_lane;

typedef struct tl_timeline {
    const tl_cache *cache;
    int64_t base_time; /* taken off every time, where viewers would otherwise round it or find it negative */
    TL_VECTOR(tl_timeline_group) groups;
    TL_VECTOR(tl_timeline_lane) lanes;
    uint32_t *slice_lanes;
    uint32_t *thread_lanes; /* by itid; TL_NONE for a thread without a track of its own */
    tl_arena names;
} tl_timeline;

/* Free it even if this fails. */
tl_status tl_timeline_lay_out(const tl_export_job *job, tl_timeline *timeline);
void tl_timeline_free(tl_timeline *timeline);

static inline int64_t tl_timeline_time(const tl_timeline *timeline, int64_t ts) {
    return (int64_t)((uint64_t)ts - (uint64_t)timeline->base_time);
}

#endif
