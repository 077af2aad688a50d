/* Finds the lines of a file that come after a later one, by reading no more of each than its time. */
#ifndef TL_READERS_FTRACE_LATE_LINES_H
#define TL_READERS_FTRACE_LATE_LINES_H

#include "parser/readers/input/input.h"
#include "parser/trackers/system/system.h"

/* Reads the input to its end, and has `system` foresee those lines' events. `found` is false, and `system` has been
 * told nothing, if there are none, or more than `most_bytes` of them. */
tl_status tl_foresee_late_lines(tl_system *system, tl_builder *builder, tl_input *input, uint64_t most_bytes,
                                bool *found);

#endif
