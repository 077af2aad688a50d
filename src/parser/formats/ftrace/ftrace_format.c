/* ftrace text: hitrace, bytrace, atrace, tracefs, `trace-cmd report` and systrace pages. */
#include "parser/formats/format.h"
#include "parser/readers/ftrace/text.h"
#include "parser/readers/input/chunks.h"

static tl_match detect(tl_text head) {
    tl_text start = tl_text_trim(head);
    if (tl_text_starts_with(start, "# tracer") || tl_text_starts_with(start, "# TRACE") ||
        tl_atrace_stream_start(head)) {
        return TL_MATCH_MAGIC;
    }
    if (tl_is_html(head)) {
        return TL_MATCH_LIKELY;
    }
    /* Other formats may hold ftrace text, so it must be there on a line of its own, in what is not JSON. */
    bool is_json = tl_text_starts_with(start, "{") || (tl_text_starts_with(start, "[") && tl_text_find(start, "{\""));
    return !is_json && tl_has_event_line(head) ? TL_MATCH_LIKELY : TL_MATCH_NO;
}

typedef struct stream {
    tl_system *system;
    tl_builder *builder;
    uint64_t size;
} stream;

static tl_status parse_chunk(void *context, const tl_chunk *chunk, void *worker) {
    const stream *from = context;
    return tl_read_lines(worker, from->system, from->builder, chunk->text, (int64_t)chunk->offset, chunk->batch);
}

static tl_status commit_chunk(void *context, const tl_chunk *chunk) {
    stream *from = context;
    from->size = chunk->offset + chunk->text.length;
    /* Text within a page or an archive needs no such warning: its wrapping shows whether it is whole. */
    tl_tally unended = ((const tl_line_batch *)chunk->batch)->unended_lines;
    TL_TRY(
        tl_build_issue(from->builder, TL_SEVERITY_INFO, "no_line_end", unended.count, unended.offset,
                       "the last line has no line end; it was loaded, but its last name or number may be cut short"));
    return tl_commit_lines(from->system, from->builder, chunk->batch);
}

static void free_batch(void *batch) {
    tl_system_batch_free(&((tl_line_batch *)batch)->events);
}

static void free_worker(void *worker) {
    tl_line_reader_free(worker);
}

static tl_status read_stream(stream *from, tl_input *input) {
    tl_chunk_parser parser = {from,         tl_split_lines, sizeof(tl_line_batch), sizeof(tl_line_reader), parse_chunk,
                              commit_chunk, free_batch,     free_worker,           .splits_by_end = true};
    return tl_parse_chunks(from->builder, input, &parser);
}

/* A page, or with `zlib_start` the output of `atrace -z`. Both are bounded by the size of a device's trace buffer. */
static tl_status read_whole(stream *from, tl_input *input, size_t zlib_start) {
    tl_buffer bytes = {0};
    tl_buffer text = {0};
    tl_status status = tl_input_read_all(input, &bytes);
    from->size = bytes.count;
    if (status == TL_OK && zlib_start) {
        status =
            tl_inflate_atrace(from->builder, tl_text_after((tl_text){bytes.items, bytes.count}, zlib_start), &text);
        if (status == TL_OK) {
            status = tl_read_text(from->system, from->builder, (tl_text){text.items, text.count}, 0);
        }
    } else if (status == TL_OK) {
        status = tl_read_html(from->system, from->builder, &bytes);
    }
    TL_VECTOR_FREE(&bytes);
    TL_VECTOR_FREE(&text);
    return status;
}

static tl_status read_events(stream *from, tl_input *input) {
    TL_TRY(tl_open_text_system(from->builder, &from->system));
    tl_text head = tl_input_head(input);
    size_t zlib_start = tl_atrace_stream_start(head);
    return zlib_start || tl_is_html(head) ? read_whole(from, input, zlib_start) : read_stream(from, input);
}

static tl_status parse(tl_builder *builder, tl_input *input) {
    tl_text head = tl_input_head(input);
    if (tl_text_find(tl_text_trim(head), "\r") && !tl_text_find(head, "\n") && !tl_atrace_stream_start(head)) {
        return tl_fail(builder->error, TL_ERROR_FORMAT,
                       "its lines end in a carriage return alone; convert it with `tr '\\r' '\\n'`");
    }
    stream from = {.builder = builder};
    tl_status status = read_events(&from, input);
    if (status == TL_OK && !tl_system_event_count(from.system)) {
        status = tl_build_issue(builder, TL_SEVERITY_WARNING, "no_events", 1, TL_NULL_I64,
                                "no line holds an event; check that tracing was on and that events were enabled");
    }
    if (status == TL_OK) {
        status = tl_system_finish(from.system);
    }
    if (status == TL_OK) {
        status = tl_system_describe(from.system, tl_input_path(input), "txt-based-trace", from.size);
    }
    tl_system_close(from.system);
    return status;
}

const tl_format tl_ftrace_format = {.name = "ftrace", .detect = detect, .parse = parse};
