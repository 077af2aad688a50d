/* Every track of a dataset as lanes. It does not change once built, so any number of threads may read it. */
#ifndef TL_SERVER_LANE_INDEX_H
#define TL_SERVER_LANE_INDEX_H

#include "base/arena.h"
#include "base/text.h"
#include "server/lane.h"

typedef TL_VECTOR(tl_lane) tl_track_lanes;

typedef struct tl_lane_index {
    int64_t origin;   /* the ts that times count from */
    int64_t duration; /* from there to the end of the last event */
    uint64_t untimed; /* events that are left out, because they have no time or one before the origin */
    tl_track_lanes *tracks;
    size_t track_count;
    TL_VECTOR(tl_text) names;
    tl_arena made_names; /* those that are not the dataset's */
} tl_lane_index;

extern const char *const tl_source_tables[TL_SOURCE_COUNT];

/* The dataset must outlive the timeline, which is to be freed even after a failure. */
tl_status tl_lane_index_build(tl_memory *memory, unsigned threads, const tl_dataset *dataset, tl_lane_index *timeline,
                              tl_error *error);
void tl_lane_index_free(tl_lane_index *timeline);

/* `ts` as a time of the timeline; negative if it is before the origin. */
int64_t tl_lane_index_time(const tl_lane_index *timeline, int64_t ts);

/* The item that shows a row, which has that track and ts, and its lane; NULL if the row is left out. */
const tl_lane_item *tl_lane_index_find(const tl_lane_index *timeline, tl_lane_source source, uint32_t row, size_t track,
                                       int64_t ts, size_t *lane);

/* The number of a built-in table, or SIZE_MAX. */
size_t tl_find_table(const char *name);

#endif
