/* The rows of one table that pass some filters. Sorted columns and indexes narrow the candidates; what is left of the
 * filters is tested a block at a time, the most selective first. */
#ifndef TL_QUERY_SCAN_H
#define TL_QUERY_SCAN_H

#include "base/arena.h"
#include "query/predicate.h"

/* SQLite lets a table take over no more constraints than this. */
enum { TL_MAX_FILTERS = 16 };

/* Testing this many is quicker than asking an index. */
enum { TL_FEW_ROWS = 32 };

typedef struct tl_filter {
    const tl_column *column;
    tl_predicate *predicate;

    /* For a long scan, tl_scan_narrow may add these. */
    const tl_zone *zones;
    const struct tl_leader_filter *by_leader;
} tl_filter;

/* All zero is a new one. It may be begun again and again. */
typedef struct tl_scan {
    tl_engine *engine;
    tl_rows candidates; /* ascending */
    tl_filter filters[TL_MAX_FILTERS];
    size_t filter_count;
    uint32_t near; /* where the last search ended */
    tl_u32_vector gathered;
    tl_arena leader_filters;
    const tl_end_index *ends; /* if it is set, candidates that end before `least_end` may be skipped */
    int64_t least_end;
    tl_u32_vector lasting;
} tl_scan;

/* `rows` ascend. They, and the filters' columns and predicates, must stay as they are while the scan is used. */
void tl_scan_begin(tl_scan *scan, tl_engine *engine, tl_rows rows);
void tl_scan_add(tl_scan *scan, const tl_column *column, tl_predicate *predicate);

/* After the last filter. From here on the scan is only read, by any number of threads. */
tl_status tl_scan_narrow(tl_scan *scan);

/* Its first step, which drops the filters that it settles. */
tl_status tl_scan_look_up(tl_scan *scan);

/* For a condition that `ts + dur` is at least `bound`, which may set `ends`; or at most that, which bounds `ts` too.
 * The caller still tests it. `effort` counts towards building the index, as the rows of tl_index_ends_if_earned. */
tl_status tl_scan_bound_ends(tl_scan *scan, const tl_column *ts, tl_value bound, bool is_least, size_t effort);

/* Drops the candidates that may be skipped, unless more than about `most` would be left. */
tl_status tl_scan_list_lasting(tl_scan *scan, size_t most);

/* Those that pass among at most TL_BLOCK of the candidates. They may be in `buffer`. */
tl_rows tl_scan_block(const tl_scan *scan, tl_rows candidates, tl_arg_walker *walker, uint32_t *buffer);

/* The zones of a column that the scan is about to read, if they are worth having; otherwise NULL. */
tl_status tl_scan_zones(const tl_scan *scan, const tl_column *column, const tl_zone **zones);

/* How many threads are worth waking for the candidates. */
tl_threads tl_scan_threads(const tl_scan *scan);

void tl_scan_free(tl_scan *scan);

/* Up to TL_SAMPLE of the rows, ascending and spread over all of them; the same each time. */
enum { TL_SAMPLE = 256 };
tl_rows tl_rows_sample(tl_rows rows, uint32_t *buffer);

/* How many of at most TL_BLOCK rows pass. */
size_t tl_filter_count(tl_filter filter, tl_rows rows);

tl_status tl_rows_sort(tl_engine *engine, tl_u32_vector *rows);

#endif
