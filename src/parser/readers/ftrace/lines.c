#include "parser/readers/ftrace/lines.h"

#include "parser/readers/ftrace/fast_path.h"

void tl_line_reader_free(tl_line_reader *reader) {
    tl_system_writer_free(&reader->writer);
    TL_VECTOR_FREE(&reader->fields);
    tl_free(reader->memos);
    reader->memos = NULL;
}

/* ---- Lines that hold no event ---- */

bool tl_is_preamble(tl_text line) {
    static const char *const starts[] = {"#", "version = ", "cpus=", "TRACE:", "capturing trace", "done"};
    line = tl_text_trim(line);
    for (size_t i = 0; i < TL_COUNT(starts); i++) {
        if (tl_text_starts_with(line, starts[i])) {
            return true;
        }
    }
    return !line.length || (tl_text_starts_with(line, "CPU ") && tl_text_find(line, " is empty"));
}

/* `CPU:2 [LOST 123 EVENTS]` from the kernel, `CPU:2 [123 EVENTS DROPPED]` from trace-cmd. 0 for another line. */
static uint64_t lost_events(tl_text line) {
    line = tl_text_trim(line);
    const char *end = line.data + line.length;
    const char *at = tl_text_starts_with(line, "CPU:") && tl_text_find(line, "EVENTS") ? tl_text_find(line, "[") : NULL;
    if (!at) {
        return 0;
    }
    uint64_t count = 0;
    for (; at < end && count < UINT32_MAX; at++) {
        count = tl_is_digit(*at) ? count * 10 + (uint64_t)(*at - '0') : count;
    }
    return TL_MAX(count, 1);
}

static void skip_line(tl_line_batch *batch, tl_text line, int64_t offset) {
    uint64_t lost = lost_events(line);
    if (lost) {
        tl_tally_add(&batch->lost_events, lost, offset);
    } else if (!tl_is_preamble(line)) {
        tl_tally_add(&batch->bad_lines, 1, offset);
    }
}

/* ---- Lines that do ---- */

tl_status tl_read_line_columns(tl_line_reader *reader, tl_text line, tl_line_task *task, tl_origin *origin,
                               const char **event) {
    *event = line.length && line.data[0] == '#' ? NULL : tl_read_columns(line, task, origin);
    return *event ? tl_system_task(&reader->writer, task->tid, task->tgid, task->comm, &origin->task) : TL_OK;
}

tl_status tl_read_line_event(tl_line_reader *reader, tl_text line, tl_origin origin, const char *event,
                             tl_line_batch *batch) {
    bool is_event = false;
    if (event) {
        tl_text text = tl_text_between(event, line.data + line.length);
        TL_TRY(tl_write_event_text(&reader->writer, reader->memory, &reader->fields, origin, text, &is_event));
    }
    if (!is_event) {
        skip_line(batch, line, reader->writer.offset);
    }
    return TL_OK;
}

static tl_status read_line(tl_line_reader *reader, tl_text line, tl_line_batch *batch) {
    tl_line_task task;
    tl_origin origin = {0};
    const char *event;
    line = tl_without_return(line);
    TL_TRY(tl_read_line_columns(reader, line, &task, &origin, &event));
    return tl_read_line_event(reader, line, origin, event, batch);
}

/* Many whole files lack their last line end, so such a line counts as cut off only if it cannot be read. */
static tl_status read_last_line(tl_line_reader *reader, tl_text line, tl_line_batch *batch) {
    tl_line_batch before = *batch;
    TL_TRY(read_line(reader, line, batch));
    if (batch->bad_lines.count + batch->events.bad_events.count + batch->events.bad_markers.count >
        before.bad_lines.count + before.events.bad_events.count + before.events.bad_markers.count) {
        batch->events.events.count = before.events.events.count;
        batch->bad_lines = before.bad_lines;
        batch->events.bad_events = before.events.bad_events;
        batch->events.bad_markers = before.events.bad_markers;
        tl_tally_add(&batch->cut_lines, 1, reader->writer.offset);
    } else if (batch->events.events.count > before.events.events.count) {
        tl_tally_add(&batch->unended_lines, 1, reader->writer.offset);
    }
    return TL_OK;
}

tl_status tl_read_lines(tl_line_reader *reader, tl_system *system, const tl_builder *builder, tl_text text,
                        int64_t offset, tl_line_batch *batch) {
    if (!text.length) {
        return TL_OK;
    }
    if (!reader->memory) {
        tl_line_reader_free(reader);
        TL_TRY(tl_system_writer_init(&reader->writer, system));
        reader->memory = builder->memory;
    }
    reader->writer.batch = &batch->events;
    size_t done = 0;
    TL_TRY(builder->plain ? TL_OK : tl_read_lines_fast(reader, text, offset, batch, &done));
    for (const char *end; done < text.length; done = (size_t)(end + 1 - text.data)) {
        tl_text rest = tl_text_after(text, done);
        reader->writer.offset = offset + (int64_t)done;
        end = memchr(rest.data, '\n', rest.length);
        if (!end) {
            TL_TRY(read_last_line(reader, rest, batch));
            break;
        }
        TL_TRY(read_line(reader, tl_text_between(rest.data, end), batch));
    }
    return tl_system_pack(&reader->writer);
}

static tl_status report(tl_builder *builder, tl_tally *tally, const char *kind, const char *message) {
    tl_tally found = *tally;
    *tally = (tl_tally){0};
    return found.count ? tl_build_issue(builder, TL_SEVERITY_WARNING, kind, found.count, found.offset, "%s", message)
                       : TL_OK;
}

tl_status tl_commit_lines(tl_system *system, tl_builder *builder, tl_line_batch *batch) {
    TL_TRY(report(builder, &batch->bad_lines, "bad_line", "skipped a line that is no ftrace event"));
    TL_TRY(report(builder, &batch->lost_events, "lost_events",
                  "the kernel's buffer overflowed and events were lost; record with a larger one"));
    TL_TRY(report(builder, &batch->cut_lines, "truncated", "the last line is cut off; loaded the events before it"));
    batch->unended_lines = (tl_tally){0};
    return tl_system_commit(system, &batch->events);
}
