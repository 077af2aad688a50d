/* Annotations as Nsight Systems' reports see NVTX ranges. */
#ifndef TL_REPORT_NSYS_RANGES_H
#define TL_REPORT_NSYS_RANGES_H

#include "report/nsys/statistics.h"

typedef struct tl_range {
    int64_t ts;
    int64_t end; /* one that never ended lasts until the last annotation of its file */
    uint32_t annotation;
    uint32_t itid;
    tl_string name;
    /* Once nested: */
    uint32_t parent; /* a place among the ranges, or TL_NONE */
    uint32_t level;
    uint32_t children;
    int64_t children_time;
} tl_range;

typedef struct tl_ranges {
    tl_call *call;
    const tl_cache *cache;
    const tl_selected *selected;
    TL_VECTOR(tl_range) all; /* in order of time, selected or not */
    tl_buffer label;
    tl_buffer stack;
} tl_ranges;

typedef enum tl_range_choice {
    TL_RANGES_ALL,
    TL_RANGES_PUSH_POP,
    TL_RANGES_OF_ONE_THREAD, /* those that end on the thread on which they began */
} tl_range_choice;

/* Whatever the outcome, tl_ranges_free may follow. */
tl_status tl_ranges_find(tl_ranges *ranges, tl_call *call, tl_range_choice choice);
void tl_ranges_free(tl_ranges *ranges);

/* A range's parent is the last to begin of those around it on its thread, of any domain and style. */
tl_status tl_ranges_nest(tl_ranges *ranges);

TL_INLINE uint32_t tl_range_slice(const tl_ranges *ranges, const tl_range *range) {
    return TL_U32S(ranges->cache, ANNOTATION, SLICE_ID)[range->annotation];
}

TL_INLINE bool tl_range_is_selected(const tl_ranges *ranges, const tl_range *range) {
    return tl_slice_is_selected(ranges->selected, tl_range_slice(ranges, range));
}

/* Numbers the ranges that are reported as one: those of one domain, name and style. */
tl_status tl_range_group(const tl_ranges *ranges, const tl_range *range, tl_map *groups, uint32_t *group, bool *is_new);

/* The cells of these columns. Their text lives until the next call. */
#define TL_RANGE_NAME_COLUMNS "name TEXT, style TEXT"
enum { TL_RANGE_NAME_CELLS = 2 };
tl_status tl_range_name_cells(tl_ranges *ranges, const tl_range *range, tl_value cells[TL_RANGE_NAME_CELLS]);

#define TL_RANGE_COLUMNS                                                                                           \
    TL_RANGE_NAME_COLUMNS ", ts INTEGER, dur INTEGER, pid INTEGER, tid INTEGER, level INTEGER, children INTEGER, " \
                          "children_time INTEGER, id INTEGER, parent_id INTEGER, stack TEXT, trace_id INTEGER"
enum { TL_RANGE_CELLS = TL_RANGE_NAME_CELLS + 11 };
tl_status tl_range_cells(tl_ranges *ranges, const tl_range *range, tl_value cells[TL_RANGE_CELLS]);

#endif
