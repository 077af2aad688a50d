/* Failures: a status passed up by TL_TRY, and a message written where the cause is known. */
#ifndef TL_BASE_ERROR_H
#define TL_BASE_ERROR_H

#include "tracelith.h"

#define TL_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define TL_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define TL_INLINE static inline __attribute__((always_inline))
#define TL_PRINTF(format_index, first_argument) __attribute__((format(printf, format_index, first_argument)))
#define TL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TL_MAX(a, b) ((a) > (b) ? (a) : (b))

/* No row, no id, and NULL in a 32-bit column. */
#define TL_NONE UINT32_MAX

#define TL_TRY(call)                              \
    do {                                          \
        tl_status tried_status = (call);          \
        if (TL_UNLIKELY(tried_status != TL_OK)) { \
            return tried_status;                  \
        }                                         \
    } while (0)

void tl_error_clear(tl_error *error);

/* Describes a failure in `error`, which may be NULL. */
void tl_error_set(tl_error *error, tl_status status, const char *format, ...) TL_PRINTF(3, 4);

/* The same as an expression whose value is the status: `return tl_fail(error, TL_ERROR_IO, "...");`. */
#define tl_fail(error, status, ...) (tl_error_set(error, status, __VA_ARGS__), (tl_status)(status))

/* Containers return a bare status. This gives `error` the status's stock message unless it describes it already. */
tl_status tl_error_complete(tl_error *error, tl_status status);

/* Puts "PREFIX: " before the message. */
void tl_error_prefix(tl_error *error, const char *prefix);

#endif
