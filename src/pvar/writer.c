#include "pvar/writer.h"

void tl_pvar_print(tl_pvar_writer *writer, const char *format, ...) {
    if (writer->status == TL_OK) {
        va_list arguments;
        va_start(arguments, format);
        writer->status = tl_buffer_vprintf(writer->memory, writer->text, format, arguments);
        va_end(arguments);
    }
}

void tl_pvar_print_string(tl_pvar_writer *writer, tl_text text) {
    tl_pvar_print(writer, "\"");
    for (size_t at = 0; at < text.length; at++) {
        unsigned char c = (unsigned char)text.data[at];
        bool could_be_trigraph = c == '?' && at > 0 && text.data[at - 1] == '?';
        if (c == '"' || c == '\\' || could_be_trigraph) {
            tl_pvar_print(writer, "\\%c", c);
        } else if (c == '\n' || c == '\t') {
            tl_pvar_print(writer, c == '\n' ? "\\n" : "\\t");
        } else {
            /* Three octal digits, unlike hexadecimal ones, cannot run into what follows. */
            tl_pvar_print(writer, c < ' ' || c == 0x7f ? "\\%03o" : "%c", c);
        }
    }
    tl_pvar_print(writer, "\"");
}
