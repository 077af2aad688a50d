#include "base/vector.h"

#include <stdio.h>
#include <string.h>

tl_status tl_vector_grow(tl_memory *memory, void *items, size_t *capacity, size_t wanted, size_t item_size) {
    /* Large blocks grow without a copy, so they can afford small steps, which keep the budget close to real use. */
    size_t step = *capacity * item_size < (8 << 20) ? TL_MAX(*capacity, (size_t)8) : *capacity / 4;
    size_t grown = TL_MAX(wanted, *capacity + step);
    void *block;
    memcpy(&block, items, sizeof block);
    block = tl_realloc(memory, block, grown, item_size);
    if (!block) {
        return TL_ERROR_MEMORY;
    }
    memcpy(items, &block, sizeof block);
    *capacity = grown;
    return TL_OK;
}

tl_status tl_buffer_append(tl_memory *memory, tl_buffer *buffer, const void *bytes, size_t length) {
    TL_TRY(TL_RESERVE(memory, buffer, length + 1));
    if (length) {
        memcpy(buffer->items + buffer->count, bytes, length);
    }
    buffer->count += length;
    buffer->items[buffer->count] = '\0';
    return TL_OK;
}

tl_status tl_buffer_vprintf(tl_memory *memory, tl_buffer *buffer, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    if (length < 0) {
        return TL_ERROR_MEMORY;
    }
    TL_TRY(TL_RESERVE(memory, buffer, (size_t)length + 1));
    vsnprintf(buffer->items + buffer->count, (size_t)length + 1, format, arguments);
    buffer->count += (size_t)length;
    return TL_OK;
}

tl_status tl_buffer_printf(tl_memory *memory, tl_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tl_status status = tl_buffer_vprintf(memory, buffer, format, arguments);
    va_end(arguments);
    return status;
}
