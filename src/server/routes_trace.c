/* What is loaded: files, tracks, and the lists of tables and reports. */
#include <stdio.h>

#include "server/routes.h"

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
    tl_out_bool(out, "has_states", lanes->count && lanes->items[0].source == TL_SOURCE_STATE);
}

/* The rows that are asked for of each list. */
typedef struct page {
    int64_t offset;
    int64_t limit;
    bool truncated;
} page;

/* Writes the page's share of the rows of `select`, whose first row has the id `first`. */
static tl_status write_page(tl_request *request, page *part, const char *select, int64_t first, bool are_tracks) {
    char sql[1024];
    int64_t id = TL_MAX(part->offset, first);
    snprintf(sql, sizeof sql, "%s LIMIT -1 OFFSET ?1", select);
    TL_TRY(tl_request_prepare(request, sql, id - first));
    for (;; id++) {
        bool has_row;
        TL_TRY(tl_request_step(request, &has_row));
        if (!has_row || id - part->offset >= part->limit) {
            part->truncated |= has_row;
            return TL_OK;
        }
        tl_out_open(&request->out, NULL, '{');
        tl_out_integer(&request->out, "id", id);
        tl_request_write_row(request);
        if (are_tracks) {
            write_lanes(&request->out, &request->timeline->tracks[id]);
        }
        tl_out_close(&request->out, '}');
        TL_TRY(request->out.status);
    }
}

tl_status tl_route_tracks(tl_request *request) {
    static const char *const owners[][2] = {{"processes", "SELECT pid, name, rank FROM process ORDER BY id"},
                                            {"threads", "SELECT tid, name, ipid FROM thread ORDER BY id"},
                                            {"gpus", "SELECT device, name, rank FROM gpu ORDER BY id"}};
    static const char stored[] =
        "SELECT name, kind, parent_id, trace_id, rank, ipid, itid, gpu_id, stream, unit FROM track ORDER BY id";
    static const char made[] = "SELECT thread.name, 'thread' AS kind, NULL AS parent_id, trace_id, rank, thread.ipid, "
                               "itid, NULL AS gpu_id, NULL AS stream, NULL AS unit "
                               "FROM thread LEFT JOIN process ON process.id = thread.ipid " TL_THREADS_WITHOUT_TRACK;
    const tl_lane_index *timeline = request->timeline;
    tl_output *out = &request->out;
    page part = {.limit = INT64_MAX};
    TL_TRY(tl_request_integer(request, "offset", 0, INT64_MAX, &part.offset));
    TL_TRY(tl_request_integer(request, "limit", 0, INT64_MAX, &part.limit));
    tl_out_open(out, NULL, '{');
    for (size_t i = 0; i < TL_COUNT(owners); i++) {
        tl_out_open(out, owners[i][0], '[');
        TL_TRY(write_page(request, &part, owners[i][1], 0, false));
        tl_out_close(out, ']');
    }
    tl_out_open(out, "tracks", '[');
    TL_TRY(write_page(request, &part, stored, 0, true));
    if (timeline->track_count > timeline->stored_tracks) {
        TL_TRY(write_page(request, &part, made, (int64_t)timeline->stored_tracks, true));
    }
    tl_out_close(out, ']');
    tl_out_bool(out, "truncated", part.truncated);
    tl_out_close(out, '}');
    return TL_OK;
}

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
