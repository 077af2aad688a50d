#include "report/report.h"
#include "api/handles.h"
#include "base/spelling.h"

bool tl_report_describe(size_t report, tl_report_info *info) {
    const tl_view *view = tl_report_at(report);
    if (view) {
        *info = (tl_report_info){tl_report_name(view), view->name, view->summary, view->details, view->column_count};
    }
    return view != NULL;
}

bool tl_report_column(size_t report, size_t column, tl_column_info *info) {
    const tl_view *view = tl_report_at(report);
    if (!view || column >= view->column_count) {
        return false;
    }
    *info = view->columns[column];
    info->name = tl_report_heading(view, column);
    return true;
}

tl_status tl_report_find(const char *name, size_t *report, tl_error *error) {
    tl_error_clear(error);
    if (!name || !report) {
        return tl_fail(error, TL_ERROR_USAGE, "tl_report_find: `name` or `report` is NULL");
    }
    tl_spelling nearest = {tl_text_of(name)};
    const tl_view *view;
    for (size_t place = 0; (view = tl_report_at(place)); place++) {
        if (sqlite3_stricmp(tl_report_name(view), name) == 0 || sqlite3_stricmp(view->name, name) == 0) {
            *report = place;
            return TL_OK;
        }
        tl_spelling_consider(&nearest, tl_text_of(tl_report_name(view)));
    }
    return nearest.best[0]
               ? tl_fail(error, TL_ERROR_USAGE, "there is no report `%s`; did you mean %s?", name, nearest.best)
               : tl_fail(error, TL_ERROR_USAGE, "there is no report `%s`; `tracelith report` lists them", name);
}

tl_status tl_select(tl_connection *connection, const tl_selection *selection, tl_error *error) {
    tl_error_clear(error);
    if (!connection) {
        return tl_fail(error, TL_ERROR_USAGE, "tl_select: `connection` is NULL");
    }
    tl_selection copy;
    TL_TRY(tl_copy_options(&copy, sizeof copy, selection, error));
    return tl_error_complete(error, tl_sql_select(&connection->sql, &copy, error));
}

/* `text` is scratch space. */
static tl_status prepare_report(tl_connection *connection, const tl_view *report, tl_buffer *text,
                                tl_statement **statement, tl_error *error) {
    tl_sql *sql = &connection->sql;
    atomic_store(&sql->interrupted, false);
    TL_TRY(tl_report_check_needs(sql, report, error));
    TL_TRY(tl_buffer_printf(sql->memory, text, "SELECT * FROM main.\"%s\"", report->name));
    TL_TRY(tl_prepare(connection, text->items, NULL, statement, error));
    tl_statement *self = *statement;
    if (self->column_count != report->column_count) {
        return tl_fail(error, TL_ERROR_SQL, "%s: a table of yours has this report's name; drop it", report->name);
    }
    for (size_t column = 0; column < self->column_count; column++) {
        self->columns[column] = (tl_result_column){tl_report_heading(report, column), report->columns[column].unit,
                                                   tl_report_decimals(report, column)};
    }
    text->count = 0;
    TL_TRY(tl_report_note(sql, report, text, error));
    self->note = text->count ? tl_statement_keep(self, text->items) : NULL;
    return text->count && !self->note ? TL_ERROR_MEMORY : TL_OK;
}

tl_status tl_report(tl_connection *connection, const char *name, tl_statement **statement, tl_error *error) {
    tl_error_clear(error);
    if (!connection || !name || !statement) {
        return tl_fail(error, TL_ERROR_USAGE, "tl_report: `connection`, `name` or `statement` is NULL");
    }
    *statement = NULL;
    size_t report;
    TL_TRY(tl_report_find(name, &report, error));
    tl_buffer text = {0};
    tl_status status = prepare_report(connection, tl_report_at(report), &text, statement, error);
    TL_VECTOR_FREE(&text);
    if (status != TL_OK) {
        tl_finalize(*statement);
        *statement = NULL;
    }
    return tl_error_complete(error, status);
}
