/* Count, total, median, extremes and deviation of values by group. */
#ifndef TL_REPORT_NSYS_STATISTICS_H
#define TL_REPORT_NSYS_STATISTICS_H

#include "report/nsys/functions.h"

/* Numbers groups from 0, as their keys first appear. `*is_new` asks the caller to add what it keeps per group. */
TL_INLINE tl_status tl_group_of(tl_memory *memory, tl_map *groups, uint64_t a, uint64_t b, uint32_t *group,
                                bool *is_new) {
    *group = tl_map_get(groups, a, b);
    *is_new = *group == TL_NONE;
    if (TL_LIKELY(!*is_new)) {
        return TL_OK;
    }
    *group = (uint32_t)groups->count;
    return *group == TL_NONE ? TL_ERROR_LIMIT : tl_map_put(memory, groups, a, b, *group);
}

typedef struct tl_statistics {
    int64_t count;
    int64_t total;
    int64_t min;
    int64_t max;
    double median;
    double deviation; /* of a sample; 0 below two values */
} tl_statistics;

/* All zero is empty. */
typedef struct tl_samples {
    tl_u32_vector groups;
    tl_i64_vector values;
    tl_statistics *statistics; /* per group, once summarized */
} tl_samples;

static inline tl_status tl_samples_reserve(tl_memory *memory, tl_samples *samples, size_t count) {
    TL_TRY(TL_RESERVE(memory, &samples->groups, count));
    return TL_RESERVE(memory, &samples->values, count);
}

TL_INLINE tl_status tl_samples_add(tl_memory *memory, tl_samples *samples, uint32_t group, int64_t value) {
    TL_TRY(TL_PUSH(memory, &samples->groups, group));
    return TL_PUSH(memory, &samples->values, value);
}

/* Fills `statistics`, and gives up the values. */
tl_status tl_samples_summarize(const tl_sql *sql, tl_samples *samples, size_t group_count);
void tl_samples_free(tl_samples *samples);

/* The columns of a table function that tl_statistics_cells fills. */
#define TL_STATISTICS_COLUMNS(prefix)                                                                      \
    prefix "count INTEGER, " prefix "total INTEGER, " prefix "median REAL, " prefix "min INTEGER, " prefix \
           "max INTEGER, " prefix "deviation REAL"
enum { TL_STATISTICS_CELLS = 6 };

void tl_statistics_cells(const tl_statistics *statistics, tl_value cells[TL_STATISTICS_CELLS]);

#endif
