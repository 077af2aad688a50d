/* The time from a launch to its work: per name of the work, and as the length of each stream's queue. */
#include "report/own/analysis.h"

/* Keeps only the work whose launch is known. */
static void drop_unlaunched(tl_analysis *self) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < self->work_count; i++) {
        if (self->work[i].launch != TL_NONE) {
            self->work[kept++] = self->work[i];
        }
    }
    self->work_count = kept;
}

typedef struct launches {
    tl_string name;
    uint32_t count;
    uint32_t seen;
    uint32_t onto_idle;
    uint32_t shorter;
    int64_t call_time;
    int64_t gpu_time;
    int64_t delay;
    int64_t idle_delay;
    int64_t max_delay;
    double median_delay;
} launches;

static tl_value mean_of(int64_t total, uint32_t count) {
    return count ? tl_real_value((double)total / count) : tl_null_value();
}

/* Gives each name a place, counted from 1, and returns how many there are. */
static uint32_t number_names(const tl_analysis *self, uint32_t *places, uint32_t *group_of) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < self->work_count; i++) {
        uint32_t *place = &places[TL_U32S(self->cache, SLICE, NAME)[self->work[i].slice]];
        *place = *place ? *place : ++count;
        group_of[i] = *place - 1;
    }
    return count;
}

static int64_t add_launch(const tl_analysis *self, launches *group, tl_activity *stream, const tl_work *work) {
    int64_t delay = tl_time_between(tl_slice_end(self, work->launch), self->ts[work->slice]);
    group->name = TL_U32S(self->cache, SLICE, NAME)[work->slice];
    group->count++;
    group->shorter += tl_slice_time(self, work->slice) < tl_slice_time(self, work->launch);
    group->max_delay = TL_MAX(group->max_delay, delay);
    tl_add_time(&group->call_time, tl_slice_time(self, work->launch));
    tl_add_time(&group->gpu_time, tl_slice_time(self, work->slice));
    tl_add_time(&group->delay, delay);
    if (!stream->last || stream->last->end <= self->ts[work->launch]) {
        group->onto_idle++;
        tl_add_time(&group->idle_delay, delay);
    }
    tl_activity_add(self, stream, work);
    return delay;
}

static tl_status sum_launches(tl_analysis *self) {
    drop_unlaunched(self);
    uint32_t *places, *group_of, *order;
    int64_t *delays;
    tl_activity *streams;
    launches *groups;
    TL_TRY(TL_SCRATCH(self, places, (size_t)self->cache->pools->strings.count + 1));
    TL_TRY(TL_SCRATCH(self, group_of, self->work_count));
    TL_TRY(TL_SCRATCH(self, delays, self->work_count));
    TL_TRY(TL_SCRATCH(self, streams, TL_ROWS(self->cache, TRACK)));
    uint32_t group_count = number_names(self, places, group_of);
    TL_TRY(TL_SCRATCH(self, groups, group_count));
    for (uint32_t i = 0; i < self->work_count; i++) {
        delays[i] = add_launch(self, &groups[group_of[i]], &streams[self->work[i].stream], &self->work[i]);
    }
    /* One sort serves every median: each group meets its own delays in ascending order. */
    TL_TRY(tl_analysis_sort(self, delays, self->work_count, &order));
    for (uint32_t i = 0; i < self->work_count; i++) {
        launches *group = &groups[group_of[order[i]]];
        int halves = (group->seen == (group->count - 1) / 2) + (group->seen == group->count / 2);
        group->median_delay += halves * (double)delays[order[i]] / 2;
        group->seen++;
    }
    for (const launches *group = groups; group < groups + group_count; group++) {
        tl_value row[] = {tl_integer_value(group->count),
                          mean_of(group->call_time, group->count),
                          mean_of(group->gpu_time, group->count),
                          mean_of(group->delay, group->count),
                          tl_real_value(group->median_delay),
                          tl_integer_value(group->max_delay),
                          mean_of(group->idle_delay, group->onto_idle),
                          tl_integer_value(group->shorter),
                          tl_string_value(self->cache, group->name)};
        TL_TRY(tl_call_add_row(self->call, row));
    }
    return TL_OK;
}

const tl_analysis_def tl_launch_analysis = {
    {"tl_launch_delays",
     "launches INTEGER, call_avg REAL, gpu_avg REAL, delay_avg REAL, delay_median REAL, delay_max INTEGER, "
     "idle_delay_avg REAL, shorter_than_call INTEGER, name TEXT",
     .run = tl_run_analysis},
    sum_launches};

/* About where CUDA makes a launch wait for room. */
enum { FULL_QUEUE = 1024 };

typedef struct queue {
    int64_t changes;
    int64_t length;
    int64_t longest;
    int64_t first_change;
    int64_t last_change;
    int64_t time_queued;
    int64_t time_full;
    double sum;  /* of the lengths after each change */
    double area; /* under the length over time */
} queue;

static void change_queue(queue *self, int64_t ts, int change) {
    int64_t time = self->changes ? tl_time_between(self->last_change, ts) : 0;
    tl_add_time(&self->time_queued, self->length > 0 ? time : 0);
    tl_add_time(&self->time_full, self->length >= FULL_QUEUE ? time : 0);
    self->area += (double)self->length * (double)time;
    self->first_change = self->changes++ ? self->first_change : ts;
    self->last_change = ts;
    self->length += change;
    self->longest = TL_MAX(self->longest, self->length);
    self->sum += (double)self->length;
}

static tl_status follow_queues(tl_analysis *self) {
    drop_unlaunched(self);
    size_t count = self->work_count;
    int64_t *times;
    uint32_t *order;
    queue *queues;
    TL_TRY(TL_SCRATCH(self, times, 2 * count));
    TL_TRY(TL_SCRATCH(self, queues, TL_ROWS(self->cache, TRACK)));
    /* Launches come first among equal times, and no work leaves before it came, whatever the clocks say. */
    for (size_t i = 0; i < count; i++) {
        times[i] = TL_MAX(self->ts[self->work[i].launch], self->selected->from);
        times[count + i] = TL_MAX(times[i], self->work[i].start);
    }
    TL_TRY(tl_analysis_sort(self, times, 2 * count, &order));
    for (size_t i = 0; i < 2 * count; i++) {
        bool arrives = order[i] < count;
        change_queue(&queues[self->work[order[i] - (arrives ? 0 : count)].stream], times[order[i]], arrives ? 1 : -1);
    }
    for (uint32_t track = 0; track < TL_ROWS(self->cache, TRACK); track++) {
        const queue *own = &queues[track];
        if (own->changes) {
            int64_t span = tl_time_between(own->first_change, own->last_change);
            tl_value row[] = {tl_integer_value(track),
                              tl_integer_value(own->changes / 2),
                              tl_real_value(own->sum / (double)own->changes),
                              tl_real_value(span ? own->area / (double)span : 0),
                              tl_integer_value(own->longest),
                              tl_integer_value(own->time_queued),
                              tl_integer_value(own->time_full)};
            TL_TRY(tl_call_add_row(self->call, row));
        }
    }
    return TL_OK;
}

const tl_analysis_def tl_queue_analysis = {{"tl_stream_queues",
                                            "track_id INTEGER, launches INTEGER, mean REAL, time_mean REAL, longest "
                                            "INTEGER, time_queued INTEGER, time_full INTEGER",
                                            .run = tl_run_analysis},
                                           follow_queues};
