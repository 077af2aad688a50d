#include <stdio.h>
#include <strings.h>

#include "parser/formats/nsys/nsys.h"

enum { MAX_TABLE_NAME = 96 };

/* Some exports put a version after a table's name. */
static bool find_table(const tl_nsys *nsys, const char *name, char found[MAX_TABLE_NAME]) {
    static const char *const suffixes[] = {"", "_V3", "_V2"};
    for (size_t suffix = 0; suffix < TL_COUNT(suffixes); suffix++) {
        snprintf(found, MAX_TABLE_NAME, "%s%s", name, suffixes[suffix]);
        if (tl_database_has_table(nsys->database, found)) {
            return true;
        }
    }
    return false;
}

static bool was_read(const tl_nsys *nsys, const char *name) {
    for (size_t place = 0; place < nsys->tables_read.count; place++) {
        if (strcasecmp(nsys->tables_read.items[place], name) == 0) {
            return true;
        }
    }
    return false;
}

static tl_status table_issue(tl_nsys *nsys, tl_severity severity, const char *kind, const char *table, uint64_t count,
                             const char *message) {
    tl_buffer full_kind = {0};
    tl_status status = tl_buffer_printf(nsys->memory, &full_kind, "%s:%s", kind, table);
    if (status == TL_OK) {
        status = tl_build_issue(nsys->builder, severity, full_kind.items, count, TL_NULL_I64, message, table);
    }
    TL_VECTOR_FREE(&full_kind);
    return status;
}

tl_status tl_nsys_read(tl_nsys *nsys, tl_nsys_table table) {
    char name[MAX_TABLE_NAME];
    if (!find_table(nsys, table.name, name)) {
        return TL_OK;
    }
    const char *kept_name = tl_arena_copy(nsys->memory, &nsys->string_bytes, name, strlen(name));
    TL_TRY(kept_name ? TL_PUSH(nsys->memory, &nsys->tables_read, kept_name) : TL_ERROR_MEMORY);
    table.first_arg = table.first_arg ? table.first_arg : table.column_count;
    nsys->table = table;
    nsys->skipped_rows = 0;
    TL_TRY(tl_build_string(nsys->builder, tl_text_of(table.name), &nsys->category));
    for (size_t column = table.first_arg; column < table.column_count; column++) {
        TL_TRY(tl_build_string(nsys->builder, tl_text_of(table.columns[column]), &nsys->keys[column]));
    }
    TL_TRY(tl_database_scan_with(nsys->database, name, table.columns, table.column_count, table.visit,
                                 (tl_scan_shortcuts){table.repeats, table.is_wanted}, nsys));
    if (!nsys->skipped_rows) {
        return TL_OK;
    }
    return table_issue(nsys, TL_SEVERITY_INFO, "rows_not_loaded", table.name, nsys->skipped_rows,
                       "rows of %s that are the profiler's own bookkeeping, or repeat a call, were not loaded");
}

/* Tables that describe the session, or that only spell out numbers. */
static bool holds_no_events(tl_text name) {
    static const char *const prefixes[] = {"ENUM_",     "TARGET_INFO_",   "META_DATA_",       "EXPORT_META_DATA",
                                           "ANALYSIS_", "ProcessStreams", "UnwindMethodType", "NVTX_PAYLOAD_"};
    for (size_t prefix = 0; prefix < TL_COUNT(prefixes); prefix++) {
        if (tl_text_starts_with(name, prefixes[prefix])) {
            return true;
        }
    }
    return false;
}

tl_status tl_nsys_report_other_tables(tl_nsys *nsys) {
    const char *name;
    for (size_t place = 0; (name = tl_database_table(nsys->database, place)); place++) {
        uint64_t rows = 0;
        if (!holds_no_events(tl_text_of(name)) && !was_read(nsys, name)) {
            TL_TRY(tl_database_count(nsys->database, name, &rows));
        }
        if (rows) {
            TL_TRY(table_issue(nsys, TL_SEVERITY_INFO, "table_not_loaded", name, rows, "the table %s was not loaded"));
        }
    }
    return TL_OK;
}

tl_status tl_nsys_lacks_time(tl_nsys *nsys) {
    return table_issue(nsys, TL_SEVERITY_WARNING, "missing_time", nsys->table.name, 1,
                       "rows of %s that have no time were skipped");
}

tl_status tl_nsys_odd_interval(tl_nsys *nsys, int64_t start, int64_t end, tl_slice *slice) {
    if (start == TL_NULL_I64) {
        return tl_nsys_lacks_time(nsys);
    }
    if (end == TL_NULL_I64) {
        slice->dur = TL_NULL_I64;
        return TL_OK;
    }
    slice->dur = 0;
    return table_issue(nsys, TL_SEVERITY_WARNING, "negative_duration", nsys->table.name, 1,
                       "rows of %s end before they start, or impossibly late, and were given no length");
}

tl_status tl_nsys_add_arg(tl_nsys *nsys, tl_string key, const tl_row *row, size_t column) {
    tl_arg_writer *args = &nsys->builder->args;
    tl_string text;
    switch (tl_row_type(row, column)) {
    case TL_INTEGER:
        return tl_arg_add_integer(args, key, tl_row_integer(row, column));
    case TL_REAL:
        return tl_arg_add_real(args, key, tl_row_real(row, column));
    case TL_TEXT:
        TL_TRY(tl_row_string(nsys->builder, row, column, &text));
        return tl_arg_add_text(args, key, text);
    default:
        return TL_OK;
    }
}

tl_status tl_nsys_finish_args(tl_nsys *nsys, const tl_row *row, tl_args *args) {
    for (size_t column = nsys->table.first_arg; column < nsys->table.column_count; column++) {
        if (tl_row_type(row, column) != TL_NULL) {
            TL_TRY(tl_nsys_add_arg(nsys, nsys->keys[column], row, column));
        }
    }
    return nsys->builder->args.count ? tl_build_args(nsys->builder, args) : TL_OK;
}
