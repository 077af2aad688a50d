/* The marks of a window of the timeline. */
#include "server/routes.h"
#include "server/window.h"

enum { LONGEST_NAME = 1024 }; /* /api/slice has the whole name */

typedef struct marks_job {
    tl_request *request;
    tl_window view;
    tl_name_list names;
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
    TL_TRY(tl_name_list_place(job->request->memory, &job->names, summary->name, &name));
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
    return tl_check_answer_size(job->request);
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
    TL_TRY(tl_window_read(request, &job.view));
    tl_out_open(out, NULL, '{');
    tl_out_integer(out, "from", job.view.from);
    tl_out_integer(out, "to", job.view.to);
    tl_out_open(out, "lanes", '[');
    tl_status status = tl_visit_asked_lanes(request, write_lane, &job);
    tl_out_close(out, ']');
    tl_out_open(out, "names", '[');
    for (size_t i = 0; i < job.names.names.count && status == TL_OK; i++) {
        tl_out_text(out, NULL, shortened(request->timeline->names.items[job.names.names.items[i]]));
        status = tl_check_answer_size(request);
    }
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    tl_name_list_free(&job.names);
    return status;
}
