/* Turns pieces of ftrace text, cut at line ends, into batches of events. */
#ifndef TL_READERS_FTRACE_LINES_H
#define TL_READERS_FTRACE_LINES_H

#include "parser/readers/ftrace/line.h"

/* All zero is an empty batch. */
typedef struct tl_line_batch {
    tl_system_batch events;
    tl_tally bad_lines;
    tl_tally lost_events;
    tl_tally cut_lines;
    tl_tally unended_lines; /* that were read all the same; tl_commit_lines does not report them */
} tl_line_batch;

/* One thread's state. All zero is one that has not been used. */
typedef struct tl_line_reader {
    tl_memory *memory;
    tl_system_writer writer;
    tl_field_vector fields;
    void *memos; /* the fast path's */
} tl_line_reader;

/* Runs on any thread. `offset` is where `text` lies in the input. If it does not end with a line end, its last line
 * may have been cut off. */
tl_status tl_read_lines(tl_line_reader *reader, tl_system *system, const tl_builder *builder, tl_text text,
                        int64_t offset, tl_line_batch *batch);

/* Hands the batch's events to `system`, reports its issues, and leaves it empty. */
tl_status tl_commit_lines(tl_system *system, tl_builder *builder, tl_line_batch *batch);

void tl_line_reader_free(tl_line_reader *reader);

/* Whether a line that holds no event is one that the tools print around the events. */
bool tl_is_preamble(tl_text line);

#endif
