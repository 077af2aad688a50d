#include "parser/perfetto/unpack.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/zlib_memory.h"
#include "cache/pool.h"

enum { STEP = 256 * 1024, ZLIB_OR_GZIP = 15 + 32 };

tl_status tl_perfetto_unpack_zlib(tl_memory *memory, tl_text packed, tl_buffer *bytes, bool *is_whole) {
    z_stream stream = {.zalloc = tl_zlib_allocate, .zfree = tl_zlib_release, .opaque = memory};
    stream.next_in = (const Bytef *)packed.data;
    stream.avail_in = (uInt)packed.length;
    if (inflateInit2(&stream, ZLIB_OR_GZIP) != Z_OK) {
        return TL_ERROR_MEMORY;
    }
    int result = Z_OK;
    while (result == Z_OK && stream.total_out < TL_MAX_STRING) {
        if (TL_RESERVE(memory, bytes, STEP) != TL_OK) {
            result = Z_MEM_ERROR;
            break;
        }
        stream.next_out = (Bytef *)bytes->items + bytes->count;
        stream.avail_out = STEP;
        result = inflate(&stream, Z_NO_FLUSH);
        bytes->count += STEP - stream.avail_out;
    }
    /* Perfetto's service once only flushed its streams, and never finished them. */
    *is_whole = result == Z_STREAM_END || (result == Z_BUF_ERROR && stream.avail_in == 0);
    inflateEnd(&stream);
    return result == Z_MEM_ERROR ? TL_ERROR_MEMORY : TL_OK;
}

tl_status tl_perfetto_unpack_zstd(tl_memory *memory, tl_text packed, tl_buffer *bytes, bool *is_whole) {
    ZSTD_DCtx *stream = ZSTD_createDCtx();
    tl_status status = stream ? TL_OK : TL_ERROR_MEMORY;
    ZSTD_inBuffer in = {packed.data, packed.length, 0};
    *is_whole = false;
    for (size_t start = bytes->count; status == TL_OK && !*is_whole && bytes->count - start < TL_MAX_STRING;) {
        status = TL_RESERVE(memory, bytes, STEP);
        if (status != TL_OK) {
            break;
        }
        ZSTD_outBuffer out = {bytes->items + bytes->count, STEP, 0};
        size_t result = ZSTD_decompressStream(stream, &out, &in);
        bytes->count += out.pos;
        *is_whole = result == 0 && in.pos == in.size;
        if (ZSTD_isError(result) || (in.pos == in.size && out.pos < STEP)) {
            break;
        }
    }
    ZSTD_freeDCtx(stream);
    return status;
}
