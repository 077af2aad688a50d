/*
 * Finishing: from a draft to a segment.
 *
 * A segment is one trace with all that can be derived from it alone, on its own clock. Nothing changes it. Each trace
 * is finished by itself, beside the others, by the list of passes in finish.c; merge.h then joins the segments.
 *
 * A pass divides its rows among as many threads as it is given. Most take ranges of rows. Those that sweep through time
 * with a stack take periods (periods.c), each of which starts from the few slices that are still open at its beginning.
 */
#ifndef TL_FINISH_FINISH_H
#define TL_FINISH_FINISH_H

#include <regex.h>

#include "base/map.h"
#include "base/parallel.h"
#include "base/streaming.h"
#include "parser/trackers/draft/draft.h"

/* What the user asked for. */
typedef struct tl_finish_options {
    tl_threads threads;
    const tl_open_options *open;
    const regex_t *step_pattern; /* or NULL */
    const regex_t *comm_pattern;
} tl_finish_options;

typedef struct tl_segment {
    tl_cache cache;  /* not sealed */
    bool keeps_zero; /* a timestamp of 0 means that there is none, and stays 0 when the clock moves */
} tl_segment;

/* Both leave what they were given only good for freeing. `segment` is set only on success. */
tl_status tl_finish_draft(tl_draft *draft, const char *path, const tl_finish_options *options, tl_segment *segment);

/* For an export. `issues` has those of this load, which come before those that the export remembers. */
tl_status tl_finish_restored(tl_cache *restored, const tl_cache *issues, const tl_finish_options *options,
                             tl_segment *segment);

/* ---- For the passes ---- */

/* The slices from `begin` to `end`. */
typedef struct tl_period {
    uint32_t begin;
    uint32_t end;
    tl_u32_vector open;    /* the earlier slices that have not ended before its first begins, in order */
    tl_u32_vector lasting; /* those of its own that are open in the next */
} tl_period;

typedef struct tl_finisher {
    tl_cache *cache;
    tl_draft *draft; /* whose cache that is; NULL for an export */
    const char *path;
    const tl_finish_options *options;
    tl_threads threads;

    /* What passes leave for later ones. */
    bool keeps_zero;
    /* Each is a cell per slice, or NULL. Their memory goes on to serve the slices' parents and depths. */
    uint32_t *slice_order;
    void *spare_column;
    TL_VECTOR(tl_period) periods;
    tl_u32_vector launches;   /* the rows of gpu_slice that have a launch, in the order of their launches */
    tl_u32_vector wait_calls; /* per pending wait, its API call's slice or TL_NONE */
    bool has_sign_of_doubt;
} tl_finisher;

/* The passes. finish.c says in which order they run. */
tl_status tl_describe_trace(tl_finisher *finisher);
tl_status tl_set_own_clock(tl_finisher *finisher);
tl_status tl_order_owners(tl_finisher *finisher);
tl_status tl_sort_slices(tl_finisher *finisher);
tl_status tl_move_slices(tl_finisher *finisher);
tl_status tl_follow_slices(tl_finisher *finisher);
tl_status tl_cut_periods(tl_finisher *finisher);
tl_status tl_nest_slices(tl_finisher *finisher);
tl_status tl_bind_flow_points(tl_finisher *finisher);
tl_status tl_correlate_launches(tl_finisher *finisher);
tl_status tl_list_launches(tl_finisher *finisher);
tl_status tl_adopt_gpu_tracks(tl_finisher *finisher);
tl_status tl_finish_flows(tl_finisher *finisher);
tl_status tl_find_steps(tl_finisher *finisher);
tl_status tl_find_launch_contexts(tl_finisher *finisher);
tl_status tl_place_unlaunched_work(tl_finisher *finisher);
tl_status tl_find_collectives(tl_finisher *finisher);
tl_status tl_screen_for_doubts(tl_finisher *finisher);
tl_status tl_warn_of_doubts(tl_finisher *finisher);

/* For an export, in place of tl_order_owners: its tracks keep their order. */
tl_status tl_order_restored_owners(tl_finisher *finisher);

/* For an export, in place of the three passes from tl_sort_slices on. */
tl_status tl_order_tables(tl_finisher *finisher);

/* Sorts a table as its descriptor says, if it says so. */
tl_status tl_order_table(tl_finisher *finisher, tl_table_id table);

/* Moves row order[i] to i, and keeps every reference to the table right. */
tl_status tl_reorder(tl_finisher *finisher, tl_table_id id, const uint32_t *order);

/* The first place in `launches` whose launch is `slice` or a later one. */
size_t tl_first_launch_from(const tl_finisher *finisher, uint32_t slice);

/* `count` times TL_NONE, or NULL. */
static inline uint32_t *tl_alloc_none(tl_memory *memory, size_t count) {
    uint32_t *rows = tl_alloc(memory, count, sizeof *rows);
    return rows ? memset(rows, 0xff, count * sizeof *rows) : NULL;
}

/* A time on a clock that is `offset` ahead. Times keep their order. */
TL_INLINE int64_t tl_moved_time(int64_t ts, int64_t offset, bool keeps_zero) {
    if (TL_UNLIKELY(ts == TL_NULL_I64 || (keeps_zero && ts <= 0))) {
        return ts;
    }
    int64_t moved = tl_time_plus(ts, offset);
    return keeps_zero ? TL_MAX(moved, 1) : moved;
}

#endif
