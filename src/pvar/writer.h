/* Appends text to a buffer, and remembers the first failure, so that a template reads as the text that it makes. */
#ifndef TL_PVAR_WRITER_H
#define TL_PVAR_WRITER_H

#include "base/text.h"

typedef struct tl_pvar_writer {
    tl_memory *memory;
    tl_buffer *text;
    tl_status status;
} tl_pvar_writer;

void tl_pvar_print(tl_pvar_writer *writer, const char *format, ...) TL_PRINTF(2, 3);

/* A C string literal with exactly these bytes. */
void tl_pvar_print_string(tl_pvar_writer *writer, tl_text text);

#endif
