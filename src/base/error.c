#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void tl_error_clear(tl_error *error) {
    if (error) {
        error->status = TL_OK;
        error->sql_offset = -1;
        error->message[0] = '\0';
    }
}

void tl_error_set(tl_error *error, tl_status status, const char *format, ...) {
    if (!error) {
        return;
    }
    error->status = status;
    error->sql_offset = -1;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

static const char *stock_message(tl_status status) {
    switch (status) {
    case TL_ERROR_MEMORY:
        return "out of memory; raise --max-memory, or load fewer files at once";
    case TL_ERROR_LIMIT:
        return "a table would pass the limit of 4,294,967,295 rows, or the arguments that of 16 GiB";
    case TL_ERROR_CANCELLED:
        return "cancelled";
    default:
        return "failed";
    }
}

tl_status tl_error_complete(tl_error *error, tl_status status) {
    if (error && status != TL_OK && error->status != status) {
        tl_error_set(error, status, "%s", stock_message(status));
    }
    return status;
}

void tl_error_prefix(tl_error *error, const char *prefix) {
    if (error) {
        tl_error before = *error;
        tl_error_set(error, before.status, "%s: %s", prefix, before.message);
        error->sql_offset = before.sql_offset;
    }
}
