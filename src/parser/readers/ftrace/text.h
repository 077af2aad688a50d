/* ftrace text that is in memory as a whole, and the wrappings that bring it there. */
#ifndef TL_READERS_FTRACE_TEXT_H
#define TL_READERS_FTRACE_TEXT_H

#include "parser/readers/ftrace/lines.h"

/* tl_system_open, for the events of ftrace text. */
tl_status tl_open_text_system(tl_builder *builder, tl_system **system);

/* Parses it in parallel, and commits its events to `system`. */
tl_status tl_read_text(tl_system *system, tl_builder *builder, tl_text text, int64_t offset);

/* Whether some line of it is an event. */
bool tl_has_event_line(tl_text text);

bool tl_is_html(tl_text head);

/* Reads every block of ftrace text in a systrace page, which it may change. */
tl_status tl_read_html(tl_system *system, tl_builder *builder, tl_buffer *page);

/* Where the zlib stream starts that `atrace -z` writes after its `TRACE:` line, or 0 if the input is none such. */
size_t tl_atrace_stream_start(tl_text head);

/* Appends what the stream unpacks to. Damage is an issue. */
tl_status tl_inflate_atrace(tl_builder *builder, tl_text stream, tl_buffer *text);

#endif
