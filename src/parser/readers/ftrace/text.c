#include "parser/readers/ftrace/text.h"

#include "base/pipeline.h"
#include "parser/readers/ftrace/ftrace.h"

typedef struct piece {
    tl_text text;
    tl_line_batch batch;
} piece;

typedef struct text_reading {
    tl_system *system;
    tl_builder *builder;
    tl_text whole;
    int64_t offset;
    tl_text rest;
    piece *pieces;
    tl_line_reader *readers;
} text_reading;

static tl_status cut_piece(void *context, size_t slot, bool *filled) {
    text_reading *reading = context;
    tl_text rest = reading->rest;
    *filled = rest.length > 0;
    if (*filled) {
        size_t least = TL_MIN(reading->builder->chunk_size, rest.length - 1);
        const char *line_end = memchr(rest.data + least, '\n', rest.length - least);
        reading->pieces[slot].text = line_end ? tl_text_between(rest.data, line_end + 1) : rest;
        reading->rest = tl_text_after(rest, reading->pieces[slot].text.length);
    }
    return TL_OK;
}

static tl_status read_piece(void *context, size_t slot, unsigned worker) {
    const text_reading *reading = context;
    piece *own = &reading->pieces[slot];
    return tl_read_lines(&reading->readers[worker], reading->system, reading->builder, own->text,
                         reading->offset + (own->text.data - reading->whole.data), &own->batch);
}

static tl_status commit_piece(void *context, size_t slot) {
    const text_reading *reading = context;
    return tl_commit_lines(reading->system, reading->builder, &reading->pieces[slot].batch);
}

tl_status tl_read_text(tl_system *system, tl_builder *builder, tl_text text, int64_t offset) {
    tl_threads threads = text.length > builder->chunk_size ? builder->threads : TL_ONE_THREAD;
    size_t slots = tl_pipeline_slots(threads);
    text_reading reading = {system, builder, text, offset, text};
    reading.pieces = tl_alloc_zero(builder->memory, slots, sizeof *reading.pieces);
    reading.readers = tl_alloc_zero(builder->memory, threads.count, sizeof *reading.readers);
    tl_status status = TL_ERROR_MEMORY;
    if (reading.pieces && reading.readers) {
        status = tl_pipeline_run(&(tl_pipeline){&reading, threads, false, cut_piece, read_piece, commit_piece});
        for (size_t slot = 0; slot < slots; slot++) {
            tl_system_batch_free(&reading.pieces[slot].batch.events);
        }
        for (unsigned worker = 0; worker < threads.count; worker++) {
            tl_line_reader_free(&reading.readers[worker]);
        }
    }
    tl_free(reading.pieces);
    tl_free(reading.readers);
    return status;
}

tl_status tl_open_text_system(tl_builder *builder, tl_system **system) {
    TL_TRY(tl_system_open(builder, system));
    tl_system_follow_trace_streamer(*system);
    tl_system_expect_named_tasks(*system);
    return TL_OK;
}

bool tl_has_event_line(tl_text text) {
    while (text.length) {
        const char *end = memchr(text.data, '\n', text.length);
        tl_text line = end ? tl_text_between(text.data, end) : text;
        tl_line_task task;
        tl_origin origin;
        if (tl_read_columns(line, &task, &origin)) {
            return true;
        }
        text = tl_text_after(text, line.length + (end != NULL));
    }
    return false;
}

tl_status tl_ftrace_parse_text(tl_builder *builder, tl_text text, int64_t offset) {
    tl_system *system;
    TL_TRY(tl_open_text_system(builder, &system));
    tl_status status = tl_read_text(system, builder, text, offset);
    if (status == TL_OK) {
        status = tl_system_finish(system);
    }
    tl_system_close(system);
    return status;
}
