/* A window of the timeline: its marks, how busy it is, and its totals by name. None of this runs SQL. */
#include <math.h>

#include "base/map.h"
#include "base/sort.h"
#include "server/request.h"

enum {
    MOST_PIXELS = 16384,
    MOST_ANSWER_BYTES = 256 << 20,
    LONGEST_NAME = 1024, /* in a window; /api/slice has the whole name */
};

typedef struct window {
    int64_t from;
    int64_t to;
    int64_t pixels;
    int64_t pixel; /* ns, rounded down */
} window;

static tl_status read_window(tl_request *request, window *view) {
    *view = (window){.to = request->timeline->duration, .pixels = 1000};
    TL_TRY(tl_request_integer(request, "from", -TL_LATEST_TIME, TL_LATEST_TIME, &view->from));
    view->to = TL_MAX(view->to, view->from);
    TL_TRY(tl_request_integer(request, "to", view->from, TL_LATEST_TIME, &view->to));
    TL_TRY(tl_request_integer(request, "pixels", 1, MOST_PIXELS, &view->pixels));
    view->pixel = (view->to - view->from) / view->pixels;
    return TL_OK;
}

/* ---- Lists of lanes: "3,7-9,12:0-39" is every lane of tracks 3, 7, 8 and 9, and the first 40 of track 12 ---- */

/* Removes and returns what comes before the first `separator`, or everything. */
static tl_text take_until(tl_text *text, char separator) {
    const char *found = text->length ? memchr(text->data, separator, text->length) : NULL;
    tl_text head = found ? tl_text_between(text->data, found) : *text;
    *text = tl_text_after(*text, head.length + (found != NULL));
    return head;
}

static bool parse_span(tl_text text, int64_t *first, int64_t *last) {
    size_t length = text.length;
    tl_text head = take_until(&text, '-');
    return tl_parse_integer(head, first) && tl_parse_integer(head.length == length ? head : text, last) &&
           *first <= *last;
}

typedef tl_status (*lane_visitor)(void *context, size_t track, size_t place, const tl_lane *lane);

static tl_status visit_tracks(const tl_lane_index *timeline, const int64_t tracks[2], const int64_t lanes[2],
                              lane_visitor visit, void *context) {
    for (int64_t track = tracks[0]; track <= tracks[1]; track++) {
        const tl_track_lanes *all = &timeline->tracks[track];
        for (int64_t lane = lanes[0]; lane <= lanes[1] && (size_t)lane < all->count; lane++) {
            TL_TRY(visit(context, (size_t)track, (size_t)lane, &all->items[lane]));
        }
    }
    return TL_OK;
}

/* A list whose data is NULL means every track. */
static tl_status visit_lanes(tl_request *request, tl_text list, lane_visitor visit, void *context) {
    int64_t track_count = (int64_t)request->timeline->track_count;
    if (!list.data) {
        return visit_tracks(request->timeline, (int64_t[]){0, track_count - 1}, (int64_t[]){0, INT64_MAX}, visit,
                            context);
    }
    for (int64_t previous = -1; list.length;) {
        tl_text entry = take_until(&list, ',');
        tl_text rest = entry;
        int64_t tracks[2];
        int64_t lanes[2] = {0, INT64_MAX};
        /* Rising order bounds the work of a request by the size of the trace. */
        if (!parse_span(take_until(&rest, ':'), &tracks[0], &tracks[1]) || tracks[0] <= previous ||
            tracks[1] >= track_count || (rest.length && !parse_span(rest, &lanes[0], &lanes[1]))) {
            return tl_fail(&request->error, TL_ERROR_USAGE,
                           "\"%.*s\" does not fit a list of tracks such as 3,7-9,12:0-39, which rises and stays below "
                           "%lld",
                           (int)TL_MIN(entry.length, 40), entry.data, (long long)track_count);
        }
        previous = tracks[1];
        TL_TRY(visit_tracks(request->timeline, tracks, lanes, visit, context));
    }
    return TL_OK;
}

static tl_text track_list(const tl_request *request) {
    const char *list = tl_request_text(request, "tracks");
    return list ? tl_text_of(list) : (tl_text){0};
}

static tl_status check_size(tl_request *request) {
    if (request->out.bytes.count > MOST_ANSWER_BYTES) {
        return tl_fail(&request->error, TL_ERROR_LIMIT, "the answer passes %d MiB; ask for fewer tracks or pixels",
                       MOST_ANSWER_BYTES >> 20);
    }
    return request->out.status;
}

/* The names that an answer uses, numbered in order of first use. */
typedef struct name_list {
    tl_map places;
    tl_u32_vector names;
} name_list;

static tl_status place_name(tl_memory *memory, name_list *list, uint32_t name, uint32_t *place) {
    *place = tl_map_get(&list->places, name, 0);
    if (*place != TL_NONE) {
        return TL_OK;
    }
    *place = (uint32_t)list->names.count;
    TL_TRY(tl_map_put(memory, &list->places, name, 0, *place));
    return TL_PUSH(memory, &list->names, name);
}

static void free_names(name_list *list) {
    tl_map_free(&list->places);
    TL_VECTOR_FREE(&list->names);
}

/* ---- Marks ---- */

typedef struct marks_job {
    tl_request *request;
    window view;
    name_list names;
} marks_job;

static tl_status write_mark(marks_job *job, const tl_lane *lane, const tl_mark *mark) {
    tl_output *out = &job->request->out;
    const tl_lane_summary *summary = &mark->summary;
    int64_t cells[6] = {summary->start - job->view.from, summary->end - summary->start, (int64_t)mark->count};
    if (lane->source == TL_SOURCE_COUNTER) {
        tl_out_integers(out, cells, 3);
        tl_out_real(out, NULL, summary->least);
        tl_out_real(out, NULL, summary->most);
        tl_out_real(out, NULL, summary->last);
        return TL_OK;
    }
    uint32_t name;
    TL_TRY(place_name(job->request->memory, &job->names, summary->name, &name));
    /* Only the last item of a lane can be unfinished, and this spares reading the others. */
    bool unfinished = mark->first + 1 == lane->items.count && lane->items.items[mark->first].unfinished;
    cells[3] = unfinished ? -1 : summary->busy;
    cells[4] = summary->row;
    cells[5] = name;
    tl_out_integers(out, cells, TL_COUNT(cells));
    return TL_OK;
}

static tl_status write_lane(void *context, size_t track, size_t place, const tl_lane *lane) {
    marks_job *job = context;
    tl_output *out = &job->request->out;
    tl_lane_walk walk;
    tl_mark mark;
    tl_lane_walk_begin(&walk, lane, job->view.from, job->view.to, job->view.pixel);
    if (!tl_lane_walk_next(&walk, &mark)) {
        return TL_OK;
    }
    tl_out_open(out, NULL, '{');
    tl_out_integer(out, "track", (int64_t)track);
    tl_out_integer(out, "lane", (int64_t)place);
    tl_out_string(out, "table", tl_source_tables[lane->source]);
    tl_out_open(out, "marks", '[');
    do {
        TL_TRY(write_mark(job, lane, &mark));
    } while (tl_lane_walk_next(&walk, &mark));
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    return check_size(job->request);
}

static tl_text shortened(tl_text name) {
    if (name.length > LONGEST_NAME) {
        name.length = LONGEST_NAME;
        while (name.length && (name.data[name.length] & 0xc0) == 0x80) {
            name.length--;
        }
    }
    return name;
}

tl_status tl_route_timeline(tl_request *request) {
    tl_output *out = &request->out;
    marks_job job = {request};
    TL_TRY(read_window(request, &job.view));
    tl_out_open(out, NULL, '{');
    tl_out_integer(out, "from", job.view.from);
    tl_out_integer(out, "to", job.view.to);
    tl_out_open(out, "lanes", '[');
    tl_status status = visit_lanes(request, track_list(request), write_lane, &job);
    tl_out_close(out, ']');
    tl_out_open(out, "names", '[');
    for (size_t i = 0; i < job.names.names.count && status == TL_OK; i++) {
        tl_out_text(out, NULL, shortened(request->timeline->names.items[job.names.names.items[i]]));
        status = check_size(request);
    }
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    free_names(&job.names);
    return status;
}

/* ---- Activity ---- */

typedef struct activity_job {
    window view;
    double *busy; /* per pixel: how many tracks are at work, on average */
} activity_job;

static tl_status add_activity(void *context, size_t track, size_t place, const tl_lane *lane) {
    (void)track;
    activity_job *job = context;
    const window *view = &job->view;
    if (place || lane->source == TL_SOURCE_COUNTER) {
        return TL_OK;
    }
    double pixels = (double)view->pixels;
    double scale = pixels / (double)TL_MAX(view->to - view->from, 1);
    tl_lane_walk walk;
    tl_lane_walk_begin(&walk, lane, view->from, view->to, view->pixel);
    for (tl_mark mark; tl_lane_walk_next(&walk, &mark);) {
        const tl_lane_summary *summary = &mark.summary;
        double density = (double)summary->busy / (double)TL_MAX(summary->end - summary->start, 1);
        double left = fmin(fmax((double)(summary->start - view->from) * scale, 0), pixels - 1e-6);
        double right = fmin((double)(summary->end - view->from) * scale, pixels);
        size_t pixel = (size_t)left;
        job->busy[pixel] += 1e-9; /* so that an instant shows */
        for (; (double)pixel < right; pixel++) {
            job->busy[pixel] += density * fmax(fmin(right, (double)pixel + 1) - fmax(left, (double)pixel), 0);
        }
    }
    return TL_OK;
}

static tl_status write_groups(tl_request *request, activity_job *job, tl_text groups) {
    enum { MOST_GROUPS = 256 };
    for (size_t count = 0; groups.length; count++) {
        if (count == MOST_GROUPS) {
            return tl_fail(&request->error, TL_ERROR_LIMIT, "`groups` takes at most %d groups", MOST_GROUPS);
        }
        memset(job->busy, 0, (size_t)job->view.pixels * sizeof *job->busy);
        TL_TRY(visit_lanes(request, take_until(&groups, ';'), add_activity, job));
        tl_out_open(&request->out, NULL, '[');
        for (int64_t pixel = 0; pixel < job->view.pixels; pixel++) {
            int64_t percent = job->busy[pixel] > 0 ? TL_MAX(llround(job->busy[pixel] * 100), 1) : 0;
            tl_out_integers(&request->out, &percent, 1);
        }
        tl_out_close(&request->out, ']');
    }
    return TL_OK;
}

tl_status tl_route_activity(tl_request *request) {
    activity_job job;
    const char *groups;
    TL_TRY(read_window(request, &job.view));
    TL_TRY(tl_request_required(request, "groups", &groups));
    job.busy = tl_alloc(request->memory, (size_t)job.view.pixels, sizeof *job.busy);
    if (!job.busy) {
        return TL_ERROR_MEMORY;
    }
    tl_out_open(&request->out, NULL, '{');
    tl_out_open(&request->out, "groups", '[');
    tl_status status = write_groups(request, &job, tl_text_of(groups));
    tl_out_close(&request->out, ']');
    tl_out_close(&request->out, '}');
    tl_free(job.busy);
    return status;
}

/* ---- Totals ---- */

typedef struct total {
    int64_t count;
    int64_t sum;
    int64_t longest;
    uint32_t longest_row;
    tl_lane_source source;
} total;

typedef struct totals_job {
    tl_request *request;
    window view;
    name_list names;
    TL_VECTOR(total) totals; /* in the order of `names` */
} totals_job;

static tl_status add_totals(void *context, size_t track, size_t place, const tl_lane *lane) {
    (void)track;
    (void)place;
    totals_job *job = context;
    if (lane->source == TL_SOURCE_COUNTER) {
        return TL_OK;
    }
    const tl_lane_item *items = lane->items.items;
    size_t first = tl_lane_first_from(lane, job->view.from);
    first -= first && items[first - 1].end > job->view.from;
    for (size_t i = first; i < lane->items.count && items[i].start <= job->view.to; i++) {
        if (items[i].start == job->view.to && items[i].end > items[i].start) {
            break;
        }
        uint32_t name;
        TL_TRY(place_name(job->request->memory, &job->names, items[i].name, &name));
        if (name == job->totals.count) {
            TL_TRY(TL_PUSH(job->request->memory, &job->totals, (total){.longest = -1}));
        }
        total *into = &job->totals.items[name];
        int64_t inside = TL_MIN(items[i].end, job->view.to) - TL_MAX(items[i].start, job->view.from);
        into->count++;
        into->sum = TL_MIN(into->sum + inside, TL_LATEST_TIME);
        if (inside > into->longest) {
            *into = (total){into->count, into->sum, inside, items[i].row, lane->source};
        }
    }
    return TL_OK;
}

static int compare_totals(const void *context, uint32_t a, uint32_t b) {
    const total *totals = context;
    return TL_COMPARE(totals[b].sum, totals[a].sum);
}

static tl_status write_totals(totals_job *job, size_t limit, uint32_t *order) {
    tl_output *out = &job->request->out;
    int64_t events = 0;
    for (size_t i = 0; i < job->totals.count; i++) {
        order[i] = (uint32_t)i;
        events += job->totals.items[i].count;
    }
    TL_TRY(tl_sort_with(out->memory, order, job->totals.count, compare_totals, job->totals.items));
    tl_out_open(out, NULL, '{');
    tl_out_integer(out, "events", events);
    tl_out_bool(out, "truncated", job->totals.count > limit);
    tl_out_open(out, "totals", '[');
    for (size_t i = 0; i < TL_MIN(job->totals.count, limit); i++) {
        const total *row = &job->totals.items[order[i]];
        tl_out_open(out, NULL, '{');
        tl_out_text(out, "name", job->request->timeline->names.items[job->names.names.items[order[i]]]);
        tl_out_integer(out, "count", row->count);
        tl_out_integer(out, "total", row->sum);
        tl_out_integer(out, "longest", row->longest);
        tl_out_string(out, "table", tl_source_tables[row->source]);
        tl_out_integer(out, "id", row->longest_row);
        tl_out_close(out, '}');
        TL_TRY(check_size(job->request));
    }
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    return TL_OK;
}

tl_status tl_route_totals(tl_request *request) {
    totals_job job = {request};
    int64_t limit = 10000;
    TL_TRY(read_window(request, &job.view));
    TL_TRY(tl_request_integer(request, "limit", 0, UINT32_MAX, &limit));
    tl_status status = visit_lanes(request, track_list(request), add_totals, &job);
    if (status == TL_OK) {
        uint32_t *order = tl_alloc(request->memory, job.totals.count + 1, sizeof *order);
        status = order ? write_totals(&job, (size_t)limit, order) : TL_ERROR_MEMORY;
        tl_free(order);
    }
    free_names(&job.names);
    TL_VECTOR_FREE(&job.totals);
    return status;
}
