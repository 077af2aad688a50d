/* The events of a window, summed by name. */
#include "base/sort.h"
#include "server/routes.h"
#include "server/window.h"

typedef struct total {
    int64_t count;
    int64_t sum;
    int64_t longest;
    uint32_t longest_row;
    tl_lane_source source;
} total;

typedef struct totals_job {
    tl_request *request;
    tl_window view;
    tl_name_list names;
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
        TL_TRY(tl_name_list_place(job->request->memory, &job->names, items[i].name, &name));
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
        events += job->totals.items[i].count;
    }
    TL_TRY(tl_sort_all_with(out->memory, order, job->totals.count, compare_totals, job->totals.items));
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
        TL_TRY(tl_check_answer_size(job->request));
    }
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    return TL_OK;
}

tl_status tl_route_totals(tl_request *request) {
    totals_job job = {request};
    int64_t limit = 10000;
    TL_TRY(tl_window_read(request, &job.view));
    TL_TRY(tl_request_integer(request, "limit", 0, UINT32_MAX, &limit));
    tl_status status = tl_visit_asked_lanes(request, add_totals, &job);
    if (status == TL_OK) {
        uint32_t *order = tl_alloc(request->memory, job.totals.count + 1, sizeof *order);
        status = order ? write_totals(&job, (size_t)limit, order) : TL_ERROR_MEMORY;
        tl_free(order);
    }
    tl_name_list_free(&job.names);
    TL_VECTOR_FREE(&job.totals);
    return status;
}
