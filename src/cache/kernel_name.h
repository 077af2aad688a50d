/* What can be read from a kernel's name. */
#ifndef TL_CACHE_KERNEL_NAME_H
#define TL_CACHE_KERNEL_NAME_H

#include "base/text.h"

/* The part of a demangled name that is left without return type, namespaces, template and function arguments. */
tl_text tl_short_name(tl_text name);

/* Replaces the content of `result` with the demangled name, or with `name` itself if that is not mangled or too long.
 */
tl_status tl_demangle(tl_memory *memory, tl_text name, tl_buffer *result);

/* Whether the name is that of a collective library's kernel. */
bool tl_is_comm_name(tl_text name);

#endif
