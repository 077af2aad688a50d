#include "report/nsys/statistics.h"

#include <math.h>

#include "base/parallel.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, FEW_VALUES = 24, GROUPS_PER_TASK = 256 };

static void sort_few(int64_t *values, size_t count) {
    for (size_t place = 1; place < count; place++) {
        int64_t value = values[place];
        size_t hole = place;
        for (; hole && values[hole - 1] > value; hole--) {
            values[hole] = values[hole - 1];
        }
        values[hole] = value;
    }
}

/* The value that would stand at `rank` if they were sorted. Each round keeps the values whose leading digit is that of
 * the one sought, and so takes 8 bits off their spread: no input makes it slow. Reorders them. */
static int64_t select_rank(int64_t *values, size_t count, size_t rank, int64_t min, int64_t max) {
    while (count > FEW_VALUES && min < max) {
        int shift = TL_MAX(0, 64 - __builtin_clzll((uint64_t)max - (uint64_t)min) - DIGIT_BITS);
        uint64_t base = (uint64_t)min;
        size_t counts[DIGITS] = {0};
        for (size_t place = 0; place < count; place++) {
            counts[((uint64_t)values[place] - base) >> shift]++;
        }
        uint64_t digit = 0;
        for (; rank >= counts[digit]; digit++) {
            rank -= counts[digit];
        }
        size_t kept = 0;
        for (size_t place = 0; place < count; place++) {
            int64_t value = values[place];
            values[place] = values[kept];
            values[kept] = value;
            kept += ((uint64_t)value - base) >> shift == digit;
        }
        count = kept;
        min = max = values[0];
        for (size_t place = 1; place < count; place++) {
            min = TL_MIN(min, values[place]);
            max = TL_MAX(max, values[place]);
        }
    }
    if (min == max) {
        return min;
    }
    sort_few(values, count);
    return values[rank];
}

static void summarize_group(int64_t *values, tl_statistics *result) {
    size_t count = (size_t)result->count;
    __int128_t total = 0;
    int64_t min = values[0];
    int64_t max = values[0];
    for (size_t place = 0; place < count; place++) {
        total += values[place];
        min = TL_MIN(min, values[place]);
        max = TL_MAX(max, values[place]);
    }
    double mean = (double)total / (double)count;
    int64_t upper = select_rank(values, count, count / 2, min, max);
    double squares = 0;
    size_t below = 0;
    int64_t lower = min;
    for (size_t place = 0; place < count; place++) {
        double distance = (double)values[place] - mean;
        squares += distance * distance;
        below += values[place] < upper;
        lower = TL_MAX(lower, values[place] < upper ? values[place] : min);
    }
    bool is_between = count % 2 == 0 && below == count / 2;
    result->total = (int64_t)TL_MAX(TL_MIN(total, INT64_MAX), -INT64_MAX);
    result->min = min;
    result->max = max;
    result->median = is_between ? ((double)lower + (double)upper) / 2 : (double)upper;
    result->deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
}

typedef struct grouped {
    const tl_sql *sql;
    int64_t *values; /* group after group */
    size_t *ends;
    tl_statistics *statistics;
} grouped;

static tl_status summarize_groups(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const grouped *all = context;
    for (size_t group = begin; group < end; group++) {
        tl_statistics *statistics = &all->statistics[group];
        if (statistics->count) {
            summarize_group(all->values + all->ends[group] - statistics->count, statistics);
        }
    }
    return tl_sql_check(all->sql);
}

tl_status tl_samples_summarize(const tl_sql *sql, tl_samples *samples, size_t group_count) {
    size_t count = samples->values.count;
    samples->statistics = tl_alloc_zero(sql->memory, group_count + 1, sizeof(tl_statistics));
    grouped all = {sql, tl_alloc(sql->memory, count + 1, sizeof(int64_t)),
                   tl_alloc(sql->memory, group_count + 1, sizeof(size_t)), samples->statistics};
    tl_status status = all.values && all.ends && all.statistics ? TL_OK : TL_ERROR_MEMORY;
    if (status == TL_OK) {
        const uint32_t *groups = samples->groups.items;
        for (size_t sample = 0; sample < count; sample++) {
            all.statistics[groups[sample]].count++;
        }
        for (size_t group = 0, start = 0; group < group_count; start += (size_t)all.statistics[group++].count) {
            all.ends[group] = start;
        }
        for (size_t sample = 0; sample < count; sample++) {
            all.values[all.ends[groups[sample]]++] = samples->values.items[sample];
        }
        size_t grain = TL_MIN(GROUPS_PER_TASK, group_count / GROUPS_PER_TASK + 1);
        status = tl_parallel_ranges(sql->threads, group_count, grain, summarize_groups, &all);
    }
    tl_free(all.values);
    tl_free(all.ends);
    TL_VECTOR_FREE(&samples->groups);
    TL_VECTOR_FREE(&samples->values);
    return status;
}

void tl_samples_free(tl_samples *samples) {
    TL_VECTOR_FREE(&samples->groups);
    TL_VECTOR_FREE(&samples->values);
    tl_free(samples->statistics);
}

void tl_statistics_cells(const tl_statistics *statistics, tl_value cells[TL_STATISTICS_CELLS]) {
    bool any = statistics->count > 0;
    cells[0] = tl_integer_value(statistics->count);
    cells[1] = tl_integer_value(statistics->total);
    cells[2] = any ? tl_real_value(statistics->median) : tl_null_value();
    cells[3] = any ? tl_integer_value(statistics->min) : tl_null_value();
    cells[4] = any ? tl_integer_value(statistics->max) : tl_null_value();
    cells[5] = tl_real_value(statistics->deviation);
}
