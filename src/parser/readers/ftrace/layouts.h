/* Events of one name print the same keys in the same order. A layout is the text between their values, learned from an
 * event that the plain path has split. Only for where the vectors of ftrace/vectors.h are usable. */
#ifndef TL_READERS_FTRACE_LAYOUTS_H
#define TL_READERS_FTRACE_LAYOUTS_H

#include "parser/readers/ftrace/line.h"

enum { TL_LAYOUTS = 128, TL_LAYOUT_FIELDS = 14, TL_LAYOUT_TEXT = 32, TL_LAYOUT_VALUE = 62 };
enum { TL_LAYOUT_ROOM = (TL_LAYOUT_FIELDS + 1) * (TL_LAYOUT_TEXT + TL_LAYOUT_VALUE + 2) };

typedef struct tl_layout_field {
    char before[TL_LAYOUT_TEXT]; /* from the last value to this one */
    char json[TL_LAYOUT_TEXT];   /* `,"key":` */
    uint8_t before_length;
    uint8_t json_length;
} tl_layout_field;

/* All zero is none. */
typedef struct tl_layout {
    char name[2 * TL_LAYOUT_TEXT];
    uint8_t name_length;
    uint8_t field_count;
    tl_string other_name; /* if such events have no table of their own */
    tl_layout_field fields[TL_LAYOUT_FIELDS];
} tl_layout;

/* In both, `text` is `EVENT: BODY`, and is followed by its line end and at least 64 more bytes. */

/* Writes the event as tl_write_event_text would, if it fits a layout. It may spell a text at `room`, of at most
 * TL_LAYOUT_ROOM bytes, and then moves `room` past it. */
tl_status tl_write_by_layout(const tl_layout layouts[TL_LAYOUTS], tl_system_writer *writer, tl_origin at, tl_text text,
                             char **room, bool *is_written);

/* `fields` and `event` are what tl_write_event_text made of the text. */
void tl_learn_layout(tl_layout layouts[TL_LAYOUTS], tl_text text, const tl_field_vector *fields, const tl_event *event);

#endif
