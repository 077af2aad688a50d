/* What is loaded: files, tracks, one slice in full, and the lists of tables and reports. */
#include <microhttpd.h>
#include <stdio.h>

#include "server/request.h"

enum { MOST_LINKS = 500 };

tl_status tl_route_trace(tl_request *request) {
    tl_output *out = &request->out;
    tl_out_open(out, NULL, '{');
    tl_out_string(out, "version", tl_version());
    tl_out_integer(out, "start_ts", request->timeline->origin);
    tl_out_integer(out, "duration", request->timeline->duration);
    tl_out_integer(out, "untimed", (int64_t)request->timeline->untimed);
    TL_TRY(tl_request_write_rows(request, "files", "SELECT id, path, format, rank FROM trace", 0));
    TL_TRY(tl_request_write_rows(request, "issues", "SELECT * FROM load_issue", 0));
    tl_out_close(out, '}');
    return TL_OK;
}

static void write_lanes(tl_output *out, const tl_track_lanes *lanes) {
    size_t events = 0;
    for (size_t i = 0; i < lanes->count; i++) {
        events += lanes->items[i].items.count;
    }
    tl_out_integer(out, "lanes", (int64_t)lanes->count);
    tl_out_integer(out, "events", (int64_t)events);
}

tl_status tl_route_tracks(tl_request *request) {
    tl_output *out = &request->out;
    tl_out_open(out, NULL, '{');
    TL_TRY(tl_request_write_rows(request, "processes", "SELECT id, pid, name, rank FROM process", 0));
    TL_TRY(tl_request_write_rows(request, "threads", "SELECT id, tid, name, ipid FROM thread", 0));
    TL_TRY(tl_request_write_rows(request, "gpus", "SELECT id, device, name, rank FROM gpu", 0));
    TL_TRY(tl_request_prepare(request,
                              "SELECT id, name, kind, parent_id, trace_id, rank, ipid, itid, gpu_id, stream, unit "
                              "FROM track ORDER BY id",
                              0));
    tl_out_open(out, "tracks", '[');
    for (size_t track = 0; track < request->timeline->track_count; track++) {
        bool has_row;
        TL_TRY(tl_request_step(request, &has_row));
        tl_out_open(out, NULL, '{');
        tl_request_write_row(request);
        write_lanes(out, &request->timeline->tracks[track]);
        tl_out_close(out, '}');
    }
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    return TL_OK;
}

/* ---- One slice ---- */

/* Writes the place of the statement's row, whose columns start with id, track_id and ts. */
static void write_place_of_row(tl_request *request, const char *key, tl_lane_source source, const char *relation) {
    tl_value id = tl_result_value(request->statement, 0);
    tl_value track = tl_result_value(request->statement, 1);
    tl_value ts = tl_result_value(request->statement, 2);
    size_t lane = 0;
    const tl_lane_item *item = NULL;
    if (track.type == TL_INTEGER && ts.type == TL_INTEGER) {
        item = tl_lane_index_find(request->timeline, source, (uint32_t)id.integer, (size_t)track.integer, ts.integer,
                                  &lane);
    }
    if (item) {
        tl_out_open(&request->out, key, '{');
        tl_request_write_place(request, (size_t)track.integer, lane, item);
        if (relation) {
            tl_out_string(&request->out, "relation", relation);
        }
        tl_out_close(&request->out, '}');
    } else if (key) {
        tl_out_null(&request->out, key);
    }
}

static const struct link {
    const char *relation;
    tl_lane_source from;
    tl_lane_source to;
    const char *ids;
} links[] = {
    {"launch", TL_SOURCE_SLICE, TL_SOURCE_SLICE, "SELECT launch_id FROM gpu_slice WHERE slice_id = ?1"},
    {"launched", TL_SOURCE_SLICE, TL_SOURCE_SLICE, "SELECT slice_id FROM gpu_slice WHERE launch_id = ?1"},
    {"flow_in", TL_SOURCE_SLICE, TL_SOURCE_SLICE,
     "SELECT slice_out FROM flow WHERE slice_in = ?1 EXCEPT SELECT launch_id FROM gpu_slice WHERE slice_id = ?1"},
    {"flow_out", TL_SOURCE_SLICE, TL_SOURCE_SLICE,
     "SELECT slice_in FROM flow WHERE slice_out = ?1 EXCEPT SELECT slice_id FROM gpu_slice WHERE launch_id = ?1"},
    {"operator", TL_SOURCE_SLICE, TL_SOURCE_SLICE, "SELECT op_id FROM gpu_slice WHERE slice_id = ?1"},
    {"annotation", TL_SOURCE_SLICE, TL_SOURCE_SLICE, "SELECT annotation_id FROM gpu_slice WHERE slice_id = ?1"},
    {"parent", TL_SOURCE_SLICE, TL_SOURCE_SLICE, "SELECT parent_id FROM slice WHERE id = ?1"},
    {"flow_in", TL_SOURCE_FRAME, TL_SOURCE_FRAME, "SELECT id FROM frame_slice WHERE dst = ?1"},
    {"flow_out", TL_SOURCE_FRAME, TL_SOURCE_FRAME, "SELECT dst FROM frame_slice WHERE id = ?1"},
    {"slice", TL_SOURCE_FRAME, TL_SOURCE_SLICE, "SELECT callstack_id FROM frame_slice WHERE id = ?1"},
};

static tl_status write_links(tl_request *request, const struct link *link, int64_t id) {
    char sql[512];
    snprintf(sql, sizeof sql, "SELECT id, track_id, ts FROM %s WHERE id IN (%s) ORDER BY id LIMIT %d",
             tl_source_tables[link->to], link->ids, MOST_LINKS);
    TL_TRY(tl_request_prepare(request, sql, id));
    for (;;) {
        bool has_row;
        TL_TRY(tl_request_step(request, &has_row));
        if (!has_row) {
            return TL_OK;
        }
        write_place_of_row(request, NULL, link->to, link->relation);
    }
}

/* Writes the table's row whose `key` is `id`, if it has one, as a member named after the table. */
static tl_status write_row_of(tl_request *request, const char *table, const char *key, int64_t id) {
    char sql[128];
    bool has_row;
    snprintf(sql, sizeof sql, "SELECT * FROM %s WHERE %s = ?1", table, key);
    TL_TRY(tl_request_prepare(request, sql, id));
    TL_TRY(tl_request_step(request, &has_row));
    if (has_row) {
        tl_out_open(&request->out, table, '{');
        tl_request_write_row(request);
        tl_out_close(&request->out, '}');
    }
    return TL_OK;
}

static tl_status write_details(tl_request *request, tl_lane_source source, int64_t id) {
    static const char *const tables[] = {"gpu_kernel", "gpu_memcpy", "gpu_memset", "api_call", "mpi_event"};
    tl_output *out = &request->out;
    tl_out_open(out, "rows", '{');
    TL_TRY(write_row_of(request, tl_source_tables[source], "id", id));
    for (size_t i = 0; source == TL_SOURCE_SLICE && i < TL_COUNT(tables); i++) {
        TL_TRY(write_row_of(request, tables[i], "slice_id", id));
    }
    tl_out_close(out, '}');
    TL_TRY(tl_request_write_rows(request, "args", "SELECT key, value FROM slice_arg WHERE slice_id = ?1",
                                 source == TL_SOURCE_SLICE ? id : -1));
    tl_out_open(out, "links", '[');
    for (size_t i = 0; i < TL_COUNT(links); i++) {
        TL_TRY(links[i].from == source ? write_links(request, &links[i], id) : TL_OK);
    }
    tl_out_close(out, ']');
    return TL_OK;
}

tl_status tl_route_slice(tl_request *request) {
    static const char *const tables[] = {"slice", "sched_slice", "frame_slice", NULL};
    static const tl_lane_source sources[] = {TL_SOURCE_SLICE, TL_SOURCE_SCHED, TL_SOURCE_FRAME};
    size_t choice;
    const char *given;
    int64_t id = 0;
    TL_TRY(tl_request_choice(request, "table", tables, &choice));
    TL_TRY(tl_request_required(request, "id", &given));
    TL_TRY(tl_request_integer(request, "id", 0, INT64_MAX, &id));
    char sql[128];
    bool has_row;
    snprintf(sql, sizeof sql, "SELECT id, track_id, ts FROM %s WHERE id = ?1", tables[choice]);
    TL_TRY(tl_request_prepare(request, sql, id));
    TL_TRY(tl_request_step(request, &has_row));
    if (!has_row) {
        request->http_status = MHD_HTTP_NOT_FOUND;
        return tl_fail(&request->error, TL_ERROR_USAGE, "%s has no row %lld", tables[choice], (long long)id);
    }
    tl_out_open(&request->out, NULL, '{');
    write_place_of_row(request, "place", sources[choice], NULL);
    TL_TRY(write_details(request, sources[choice], id));
    tl_out_close(&request->out, '}');
    return TL_OK;
}

/* ---- Lists ---- */

static void write_columns(tl_output *out, bool (*describe)(size_t, size_t, tl_column_info *), size_t owner) {
    static const char *const types[] = {
        [TL_NULL] = "ANY", [TL_INTEGER] = "INTEGER", [TL_REAL] = "REAL", [TL_TEXT] = "TEXT", [TL_BLOB] = "BLOB"};
    tl_column_info info;
    tl_out_open(out, "columns", '[');
    for (size_t column = 0; describe(owner, column, &info); column++) {
        tl_out_open(out, NULL, '{');
        tl_out_string(out, "name", info.name);
        tl_out_string(out, "type", types[info.type]);
        tl_out_string(out, "unit", info.unit);
        tl_out_string(out, "description", info.description);
        tl_out_close(out, '}');
    }
    tl_out_close(out, ']');
}

tl_status tl_route_schema(tl_request *request) {
    tl_output *out = &request->out;
    tl_table_info info;
    tl_out_open(out, NULL, '{');
    tl_out_open(out, "tables", '[');
    for (size_t table = 0; tl_schema_table(table, &info); table++) {
        tl_out_open(out, NULL, '{');
        tl_out_string(out, "name", info.name);
        tl_out_string(out, "description", info.description);
        if (info.is_view) {
            tl_out_null(out, "rows");
        } else {
            tl_out_integer(out, "rows", (int64_t)tl_table_rows(request->dataset, table));
        }
        write_columns(out, tl_schema_column, table);
        tl_out_close(out, '}');
    }
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    return TL_OK;
}

tl_status tl_route_reports(tl_request *request) {
    tl_output *out = &request->out;
    tl_report_info info;
    tl_out_open(out, NULL, '{');
    tl_out_open(out, "reports", '[');
    for (size_t report = 0; tl_report_describe(report, &info); report++) {
        tl_out_open(out, NULL, '{');
        tl_out_string(out, "name", info.name);
        tl_out_string(out, "view", info.view);
        tl_out_string(out, "summary", info.summary);
        tl_out_string(out, "description", info.description);
        write_columns(out, tl_report_column, report);
        tl_out_close(out, '}');
    }
    tl_out_close(out, ']');
    tl_out_close(out, '}');
    return TL_OK;
}
