/* Finds the rows that last until some time, however long a few of them are. A table's rows are in order of their
 * starts, so a search bounds those; this is a tree of the latest ends of ever larger groups of rows. */
#ifndef TL_CACHE_END_INDEX_H
#define TL_CACHE_END_INDEX_H

#include "cache/index.h"

/* The numbers of a table's columns `ts` and `dur`. False unless it has both, as stored integers. */
bool tl_interval_columns(tl_table_id table, unsigned *ts, unsigned *dur);

/* For a job whose column is that `ts`. */
tl_status tl_end_index_build(const tl_index_job *job, void **index);

/* Whether no row ends before it starts. */
bool tl_ends_follow_starts(const tl_end_index *index);

enum { TL_END_GROUP = 16 };

/* Takes rows off the front of the ascending `rows`, or with `backwards` off their back, and lists in ascending order
 * those that end no sooner than `least`, or never. It stops when `found` may not hold TL_END_GROUP more. */
tl_rows tl_take_lasting(const tl_end_index *index, int64_t least, bool backwards, tl_rows *rows, uint32_t *found,
                        size_t room);

/* The same from the front, appending to a list until it has more than `most`. */
tl_status tl_list_lasting(const tl_end_index *index, int64_t least, tl_rows *rows, size_t most, tl_memory *memory,
                          tl_u32_vector *found);

#endif
