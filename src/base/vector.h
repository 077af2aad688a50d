/* Growable arrays of any type. All zero is an empty one. The macros evaluate `vector` more than once. */
#ifndef TL_BASE_VECTOR_H
#define TL_BASE_VECTOR_H

#include <stdarg.h>

#include "base/memory.h"

#define TL_VECTOR(type)                                       \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }

typedef TL_VECTOR(uint32_t) tl_u32_vector;
typedef TL_VECTOR(int64_t) tl_i64_vector;

/* Bytes. The functions below keep a NUL after them, which `count` leaves out. */
typedef TL_VECTOR(char) tl_buffer;

/* A vector of any type, for code that only manages its room. */
typedef struct tl_any_vector {
    void *items; /* the address of its pointer */
    const size_t *count;
    size_t *capacity;
    size_t item_size;
} tl_any_vector;

#define TL_ANY_VECTOR(vector) \
    ((tl_any_vector){&(vector)->items, &(vector)->count, &(vector)->capacity, sizeof *(vector)->items})

/* `items` is the address of the vector's pointer. */
tl_status tl_vector_grow(tl_memory *memory, void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `extra` more items. */
#define TL_RESERVE(memory, vector, extra)                                                                   \
    (TL_LIKELY((size_t)(extra) <= (vector)->capacity - (vector)->count)                                     \
         ? TL_OK                                                                                            \
         : tl_vector_grow(memory, &(vector)->items, &(vector)->capacity, (vector)->count + (size_t)(extra), \
                          sizeof *(vector)->items))

#define TL_PUSH(memory, vector, ...)                                                                      \
    (TL_RESERVE(memory, vector, 1) == TL_OK ? ((vector)->items[(vector)->count++] = (__VA_ARGS__), TL_OK) \
                                            : TL_ERROR_MEMORY)

#define TL_VECTOR_FREE(vector) \
    (tl_free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

tl_status tl_buffer_append(tl_memory *memory, tl_buffer *buffer, const void *bytes, size_t length);
tl_status tl_buffer_printf(tl_memory *memory, tl_buffer *buffer, const char *format, ...) TL_PRINTF(3, 4);
tl_status tl_buffer_vprintf(tl_memory *memory, tl_buffer *buffer, const char *format, va_list arguments)
    TL_PRINTF(3, 0);

#endif
