/* The content of compressed packets. */
#ifndef TL_PARSER_PERFETTO_UNPACK_H
#define TL_PARSER_PERFETTO_UNPACK_H

#include "base/text.h"

/* Each appends what it can unpack, up to TL_MAX_STRING bytes; `is_whole` says whether that was all. */
tl_status tl_perfetto_unpack_zlib(tl_memory *memory, tl_text packed, tl_buffer *bytes, bool *is_whole);
tl_status tl_perfetto_unpack_zstd(tl_memory *memory, tl_text packed, tl_buffer *bytes, bool *is_whole);

#endif
