/* A draft: one trace as its format leaves it. Rows are in any order, times are the file's own, and nothing is derived:
 * slices have no depth and no parent, and what links rows is still pending. parser/finish turns it into a segment. */
#ifndef TL_TRACKERS_DRAFT_DRAFT_H
#define TL_TRACKERS_DRAFT_DRAFT_H

#include "base/parallel.h"
#include "cache/cache.h"

typedef enum tl_track_flag {
    /* The parser gives each slice's parent. Otherwise nesting follows from the times. */
    TL_TRACK_OWN_NESTING = 1,
    /* A counter track whose samples are also rows of gpu_counter. A counter track with a GPU has it anyway. */
    TL_TRACK_GPU_COUNTER = 2,
} tl_track_flag;

typedef enum tl_flow_binding {
    TL_BIND_SLICE,     /* to `slice` */
    TL_BIND_ENCLOSING, /* to the innermost slice of `track` around `ts` */
    TL_BIND_NEXT,      /* to the first slice of `track` that begins at `ts` or later */
} tl_flow_binding;

typedef enum tl_flow_role { TL_FLOW_START, TL_FLOW_STEP, TL_FLOW_END } tl_flow_role;

/* The points of a chain are joined by arrows in order of time. A start begins the chain anew, an end closes it.
 * Where a chain is used only once, its start comes first whatever its time. */
typedef struct tl_flow_point {
    int64_t ts;
    uint32_t chain; /* from tl_build_flow_chain */
    union {
        uint32_t track;
        uint32_t slice;
    };
    uint8_t binding; /* tl_flow_binding */
    uint8_t role;    /* tl_flow_role */
} tl_flow_point;

/* A slice that is no GPU work, but belongs to an API call all the same. */
typedef struct tl_correlated_slice {
    int64_t correlation;
    uint32_t slice;
} tl_correlated_slice;

/* What finishing resolves, once the slices are in order. */
typedef struct tl_pending_links {
    TL_VECTOR(tl_flow_point) points;
    TL_VECTOR(tl_correlated_slice) waits;
    tl_u32_vector parents; /* pairs of a slice and its parent */
    uint32_t chain_count;
} tl_pending_links;

void tl_pending_links_free(tl_pending_links *links);

typedef struct tl_draft {
    tl_cache cache; /* its trace is row 0 */
    tl_pending_links links;

    /* For the format to set, at any time. */
    const char *format;
    int64_t base_time;          /* added to every timestamp to give the file's own clock */
    int64_t epoch_offset;       /* from that clock to Unix time; TL_NULL_I64 if unknown. Unix times are recognised. */
    uint32_t rank;              /* of whatever has none of its own; TL_NONE leaves it to the file's name */
    bool correlates_by_process; /* correlation ids count per process (a stream's ipid); otherwise per rank */
    /* Optional: the format's own pass, for what needs slices in order, nested and linked. It runs after all others, and
     * may fill cells and add rows in their final order. */
    tl_status (*last_pass)(tl_cache *cache, tl_threads threads);
} tl_draft;

/* Whatever the outcome, tl_draft_free may follow. */
tl_status tl_draft_init(tl_draft *draft, tl_memory *memory, tl_pools *pools);
void tl_draft_free(tl_draft *draft);

/* Adds a row to load_issue, unless `count` is 0. A message reads on from "FILE: ", and does not give the count. */
tl_status tl_add_issue(tl_cache *cache, uint32_t trace, tl_severity severity, const char *kind, uint64_t count,
                       const char *format, ...) TL_PRINTF(6, 7);
tl_status tl_add_issue_with(tl_cache *cache, uint32_t trace, tl_severity severity, const char *kind, uint64_t count,
                            const char *format, va_list arguments) TL_PRINTF(6, 0);

tl_status tl_add_flow(tl_cache *cache, uint32_t slice_out, uint32_t slice_in);

#endif
