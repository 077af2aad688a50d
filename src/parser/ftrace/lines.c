/*
 * Most of a line has been seen shortly before: the same few threads run, switch to each other and write the same
 * markers. So the fast path remembers, by their text, what the columns before the CPU and what the event after the time
 * came to, and reads only the CPU and the time between them. Both memos are small enough for a core's own cache.
 */
#include "parser/ftrace/lines.h"

enum { TASK_MEMOS = 2048, TASK_MEMO_TEXT = 56, EVENT_MEMOS = 2048, EVENT_MEMO_TEXT = 204, LINES_AT_ONCE = 16 };

/* Memos are whole cache lines. */
enum { CACHE_LINE = 64 };

typedef struct task_memo {
    uint32_t length;
    tl_task_id task;
    char text[TASK_MEMO_TEXT];
} task_memo;

typedef struct event_memo {
    uint64_t hash;
    tl_event event;
    uint32_t length;
    char text[EVENT_MEMO_TEXT];
} event_memo;

typedef struct tl_line_memo {
    task_memo tasks[TASK_MEMOS];
    event_memo events[EVENT_MEMOS];
    uint64_t seed;
} tl_line_memo;

void tl_line_reader_free(tl_line_reader *reader) {
    tl_system_writer_free(&reader->writer);
    TL_VECTOR_FREE(&reader->fields);
    tl_free(reader->memo_block);
    reader->memo_block = NULL;
    reader->memo = NULL;
}

static tl_status start_reader(tl_line_reader *reader, tl_system *system, const tl_builder *builder) {
    TL_TRY(tl_system_writer_init(&reader->writer, system));
    if (!builder->plain) {
        char *block = tl_alloc_zero(builder->memory, 1, sizeof *reader->memo + CACHE_LINE);
        if (!block) {
            return TL_ERROR_MEMORY;
        }
        reader->memo_block = block;
        reader->memo = (tl_line_memo *)(block + CACHE_LINE - (uintptr_t)block % CACHE_LINE);
        reader->memo->seed = tl_random_seed();
    }
    reader->memory = builder->memory;
    return TL_OK;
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

/* memcmp without the call, for texts that are nearly always equal. */
TL_INLINE bool same_text(const char *bytes, tl_text text) {
    if (text.length < 16) {
        return tl_same_bytes(bytes, text.data, text.length);
    }
    typedef uint64_t block __attribute__((vector_size(16), aligned(1), may_alias));
    size_t last = text.length - sizeof(block);
    block difference = *(const block *)(bytes + last) ^ *(const block *)(text.data + last);
    for (size_t at = 0; at < last; at += sizeof(block)) {
        difference |= *(const block *)(bytes + at) ^ *(const block *)(text.data + at);
    }
    return !(difference[0] | difference[1]);
}

TL_INLINE task_memo *task_memo_of(tl_line_memo *memo, tl_text text) {
    return &memo->tasks[tl_hash_bytes(text.data, text.length, memo->seed) % TASK_MEMOS];
}

/* `event` is where the event's name begins, or NULL. */
static tl_status read_columns(tl_line_reader *reader, tl_text line, tl_origin *origin, const char **event) {
    tl_line_task task;
    *event = line.length && line.data[0] == '#' ? NULL : tl_read_columns(line, &task, origin);
    if (!*event) {
        return TL_OK;
    }
    uint64_t problems = tl_system_problems(reader->writer.batch);
    TL_TRY(tl_system_task(&reader->writer, task.tid, task.tgid, task.comm, &origin->task));
    tl_text text = tl_text_between(line.data, task.bracket);
    if (reader->memo && text.length <= TASK_MEMO_TEXT && problems == tl_system_problems(reader->writer.batch)) {
        task_memo *memo = task_memo_of(reader->memo, text);
        memo->length = (uint32_t)text.length;
        memo->task = origin->task;
        memcpy(memo->text, text.data, text.length);
    }
    return TL_OK;
}

TL_INLINE const char *recall_columns(tl_line_memo *memos, tl_text line, tl_origin *origin) {
    const char *bracket = memchr(line.data, '[', line.length);
    if (!bracket) {
        return NULL;
    }
    tl_text text = tl_text_between(line.data, bracket);
    const task_memo *memo = task_memo_of(memos, text);
    if (memo->length != text.length || !memo->task || !same_text(memo->text, text)) {
        return NULL;
    }
    origin->task = memo->task;
    return tl_read_cpu_and_time(bracket, line.data + line.length, origin);
}

/* A line whose columns have been read. */
typedef struct pending_line {
    tl_text line;
    tl_text event; /* its data is NULL if the line has other columns */
    tl_origin origin;
    uint64_t hash; /* of `event`; 0 if that is not to be remembered */
} pending_line;

TL_INLINE tl_status begin_line(tl_line_reader *reader, tl_text line, pending_line *pending) {
    tl_line_memo *memos = reader->memo;
    line.length -= line.length && line.data[line.length - 1] == '\r';
    const char *event = memos ? recall_columns(memos, line, &pending->origin) : NULL;
    if (TL_UNLIKELY(!event)) {
        TL_TRY(read_columns(reader, line, &pending->origin, &event));
    }
    size_t length = event ? (size_t)(line.data + line.length - event) : 0;
    pending->line = line;
    pending->event = (tl_text){event, length};
    pending->hash = 0;
    if (memos && length && length <= EVENT_MEMO_TEXT) {
        pending->hash = tl_hash_bytes(event, length, memos->seed);
        const char *memo = (const char *)&memos->events[pending->hash % EVENT_MEMOS];
        __builtin_prefetch(memo);
        __builtin_prefetch(memo + CACHE_LINE);
        __builtin_prefetch(memo + 2 * CACHE_LINE);
    }
    return TL_OK;
}

TL_INLINE bool recall_event(tl_line_reader *reader, const pending_line *pending) {
    const event_memo *memo = &reader->memo->events[pending->hash % EVENT_MEMOS];
    if (memo->hash != pending->hash || memo->length != pending->event.length ||
        !same_text(memo->text, pending->event)) {
        return false;
    }
    tl_system_batch *batch = reader->writer.batch;
    tl_event *event = &batch->events.items[batch->events.count++];
    *event = memo->event;
    event->ts = pending->origin.ts;
    event->task = pending->origin.task;
    event->cpu = (uint16_t)pending->origin.cpu;
    return true;
}

static tl_status read_event(tl_line_reader *reader, const pending_line *pending, tl_line_batch *batch) {
    uint64_t problems = tl_system_problems(&batch->events);
    bool is_event = false;
    if (pending->event.data) {
        TL_TRY(tl_write_event_text(&reader->writer, reader->memory, &reader->fields, pending->origin, pending->event,
                                   &is_event));
    }
    if (!is_event) {
        skip_line(batch, pending->line, reader->writer.offset);
        return TL_OK;
    }
    /* Events without a table are mostly about addresses and blocks, and would only push out what does recur. */
    const tl_event *event = &batch->events.events.items[batch->events.events.count - 1];
    if (pending->hash && event->kind != TL_EVENT_OTHER && problems == tl_system_problems(&batch->events)) {
        event_memo *memo = &reader->memo->events[pending->hash % EVENT_MEMOS];
        memo->hash = pending->hash;
        memo->length = (uint32_t)pending->event.length;
        memcpy(memo->text, pending->event.data, memo->length);
        memo->event = *event;
    }
    return TL_OK;
}

/* Reads some lines from the front of `text`, which ends with a line end. Their columns are all read first, and their
 * memos fetched meanwhile. `offset` is that of `text`. */
static tl_status read_some_lines(tl_line_reader *reader, tl_text *text, int64_t offset, tl_line_batch *batch) {
    pending_line lines[LINES_AT_ONCE];
    const char *at = text->data;
    const char *end = at + text->length;
    size_t count = 0;
    for (; count < LINES_AT_ONCE && at < end; count++) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        TL_TRY(begin_line(reader, tl_text_between(at, line_end), &lines[count]));
        at = line_end + 1;
    }
    TL_TRY(TL_RESERVE(reader->memory, &batch->events.events, count));
    for (size_t i = 0; i < count; i++) {
        if (!lines[i].hash || !recall_event(reader, &lines[i])) {
            reader->writer.offset = offset + (lines[i].line.data - text->data);
            TL_TRY(read_event(reader, &lines[i], batch));
        }
    }
    *text = tl_text_between(at, end);
    return TL_OK;
}

/* Many whole files lack their last line end, so such a line counts as cut off only if it cannot be read. */
static tl_status read_last_line(tl_line_reader *reader, tl_text line, tl_line_batch *batch) {
    tl_line_batch before = *batch;
    pending_line pending;
    TL_TRY(begin_line(reader, line, &pending));
    TL_TRY(read_event(reader, &pending, batch));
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
        TL_TRY(start_reader(reader, system, builder));
    }
    reader->writer.batch = &batch->events;
    size_t whole = text.length;
    while (whole && text.data[whole - 1] != '\n') {
        whole--;
    }
    for (tl_text rest = {text.data, whole}; rest.length;) {
        TL_TRY(read_some_lines(reader, &rest, offset + (rest.data - text.data), batch));
    }
    reader->writer.offset = offset + (int64_t)whole;
    return whole < text.length ? read_last_line(reader, tl_text_after(text, whole), batch) : TL_OK;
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
