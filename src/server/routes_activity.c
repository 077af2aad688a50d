/* How busy groups of tracks are, pixel by pixel. */
#include <math.h>

#include "server/routes.h"
#include "server/window.h"

typedef struct activity_job {
    tl_window view;
    double *busy; /* per pixel: how many tracks are at work, on average */
} activity_job;

static tl_status add_activity(void *context, size_t track, size_t place, const tl_lane *lane) {
    (void)track;
    activity_job *job = context;
    const tl_window *view = &job->view;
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
        if (summary->busy || lane->source != TL_SOURCE_STATE) {
            job->busy[pixel] += 1e-9; /* so that an instant shows */
        }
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
        TL_TRY(tl_visit_lanes(request, tl_take_until(&groups, ';'), add_activity, job));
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
    TL_TRY(tl_window_read(request, &job.view));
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
