/* Opens and exports traces for a command, and tells what loading had to repair. */
#include <stdio.h>

#include "api/html.h"
#include "shell/internal.h"

enum { MOST_WARNINGS = 50 };

static void print_load_issue(tl_shell *shell, tl_statement *issue) {
    tl_value path = tl_result_value(issue, 0);
    tl_value message = tl_result_value(issue, 1);
    tl_value count = tl_result_value(issue, 2);
    char times[TL_GROUPED_SIZE + 16] = "";
    if (count.type == TL_INTEGER && count.integer > 1) {
        snprintf(times, sizeof times, " (%s times)", TL_GROUPED((uint64_t)count.integer));
    }
    bool needs_path = path.type == TL_TEXT;
    tl_shell_message(shell, "%s%s%s%s", needs_path ? path.text : "", needs_path ? ": " : "",
                     message.type == TL_TEXT ? message.text : "", times);
}

static tl_status print_load_issues(tl_shell *shell, tl_connection *connection, tl_error *error) {
    static const char sql[] = "SELECT (SELECT path FROM trace WHERE id = trace_id), coalesce(message, kind), count "
                              "FROM load_issue WHERE severity IN ('warning', 'error') ORDER BY severity != 'error'";
    tl_statement *issues;
    TL_TRY(tl_prepare(connection, sql, NULL, &issues, error));
    uint64_t count = 0;
    bool has_row;
    tl_status status;
    while ((status = tl_step(issues, &has_row, error)) == TL_OK && has_row) {
        if (++count <= MOST_WARNINGS) {
            print_load_issue(shell, issues);
        }
    }
    tl_finalize(issues);
    if (count > MOST_WARNINGS) {
        tl_shell_message(shell, "and %s more; the table load_issue has them all", TL_GROUPED(count - MOST_WARNINGS));
    }
    return status;
}

tl_status tl_shell_open(tl_shell *shell, const char *const *paths, size_t path_count, tl_traces **traces,
                        tl_error *error) {
    if (!path_count) {
        return tl_shell_usage_error(shell, error, "no trace was given");
    }
    if (shell->client) {
        TL_TRY(shell->client->open(shell->client, paths, path_count, traces, error));
        return print_load_issues(shell, (*traces)->connection, error);
    }
    tl_traces *opened = tl_alloc_zero(&shell->memory, 1, sizeof *opened);
    if (!opened) {
        return tl_error_complete(error, TL_ERROR_MEMORY);
    }
    opened->earlier = shell->traces;
    *traces = shell->traces = opened;

    double started = tl_shell_now();
    tl_open_options options = shell->open_options;
    options.progress = tl_shell_progress;
    options.progress_context = shell;
    tl_shell_progress_begin(shell, "loading");
    tl_status status = tl_open(paths, path_count, &options, &opened->dataset, error);
    tl_shell_progress_end(shell);
    TL_TRY(status);
    tl_connect_options connect_options = {.size = sizeof connect_options, .plain = options.plain};
    TL_TRY(tl_connect(opened->dataset, &connect_options, &opened->connection, error));
    TL_TRY(print_load_issues(shell, opened->connection, error));
    tl_shell_print_time(shell, "load", started);
    return TL_OK;
}

static tl_status has_selected_row(tl_connection *connection, const char *table, bool *found, tl_error *error) {
    char sql[128];
    snprintf(sql, sizeof sql, "SELECT 1 FROM selected_%s LIMIT 1", table);
    tl_statement *statement;
    TL_TRY(tl_prepare(connection, sql, NULL, &statement, error));
    tl_status status = tl_step(statement, found, error);
    tl_finalize(statement);
    return status;
}

/* A selection chooses among events that have a time. Some formats, such as LLFI's, have only rows without one. */
static tl_status has_events(const tl_traces *traces, const tl_selection *part, bool is_part, bool *found,
                            tl_error *error) {
    TL_TRY(tl_select(traces->connection, part, error));
    *found = false;
    tl_table_info table;
    for (size_t i = 0, column; !*found && tl_schema_table(i, &table); i++) {
        bool counts = is_part ? tl_schema_find_column(i, "ts", &column)
                              : strcmp(table.name, "trace") != 0 && strcmp(table.name, "load_issue") != 0;
        if (counts && !table.is_view && tl_table_rows(traces->dataset, i)) {
            TL_TRY(has_selected_row(traces->connection, table.name, found, error));
        }
    }
    return TL_OK;
}

tl_status tl_shell_write_file(tl_shell *shell, const tl_traces *traces, const char *path, tl_export_options options,
                              tl_text comparison, tl_error *error) {
    for (const tl_traces *other = shell->traces; other; other = other->earlier) {
        if (other != traces && tl_dataset_has_input(other->dataset, path)) {
            return tl_fail(error, TL_ERROR_USAGE, "%s: this is one of the inputs; export to another name", path);
        }
    }
    options.size = sizeof options;
    options.progress = tl_shell_progress;
    options.progress_context = shell;
    double started = tl_shell_now();
    tl_shell_catch_signals();
    tl_shell_progress_begin(shell, "exporting");
    tl_status status = tl_export_with_comparison(traces->dataset, path, &options, comparison, error);
    tl_shell_progress_end(shell);
    tl_shell_stop_catching_signals();
    TL_TRY(status);
    tl_shell_print_time(shell, "export", started);
    return TL_OK;
}

tl_status tl_shell_export(tl_shell *shell, const tl_traces *traces, const char *path, const char *weight,
                          tl_error *error) {
    tl_export_options options = {.selection = &shell->selection,
                                 .gpu_time = weight && strcmp(weight, "gpu") == 0,
                                 .cpu_samples = weight && strcmp(weight, "samples") == 0};
    const tl_selection *part = &shell->selection;
    bool is_part = part->from || part->to || part->range || part->rank || part->gpu;
    bool found;
    TL_TRY(has_events(traces, part, is_part, &found, error)); /* nothing may fail once the file is written */
    TL_TRY(tl_shell_write_file(shell, traces, path, options, (tl_text){0}, error));
    if (!found) {
        tl_shell_message(shell, "%s: nothing was exported: %s", path,
                         is_part ? "the selected part of the trace has no events" : "the trace has no events");
    }
    return TL_OK;
}

void tl_shell_close_traces(tl_shell *shell) {
    while (shell->traces) {
        tl_traces *traces = shell->traces;
        shell->traces = traces->earlier;
        tl_disconnect(traces->connection);
        tl_close(traces->dataset);
        tl_free(traces);
    }
}
