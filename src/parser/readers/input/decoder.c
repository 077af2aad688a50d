#include "parser/readers/input/decoder.h"

#define ZLIB_CONST
#define ZSTD_STATIC_LINKING_ONLY /* for its allocator hooks, which shared builds export too */
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>
#ifdef TL_HAVE_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#endif

#include "base/zlib_memory.h"

struct tl_decoder {
    z_stream zlib;
    bool has_zlib;
    ZSTD_DStream *zstd;
    struct inflate_state *isal;
    bool is_past_header; /* of a gzip member that ISA-L inflates */
    unsigned skipped_bits;
};

tl_compression tl_compression_of(tl_text head) {
    const unsigned char *bytes = (const unsigned char *)head.data;
    if (tl_text_starts_with(head, "\x1f\x8b")) {
        return TL_GZIP;
    }
    /* zlib's fourth header, "x^", could begin a text too. */
    if (head.length > 2 && bytes[0] == 0x78 &&
        (bytes[1] == 0x01 || bytes[1] == 0x9c || bytes[1] == 0xda || (bytes[1] == 0x5e && !tl_utf8_is_valid(head)))) {
        return TL_ZLIB;
    }
    bool is_skippable_frame = head.length > 4 && bytes[0] >> 4 == 5 && memcmp(bytes + 1, "\x2a\x4d\x18", 3) == 0;
    return is_skippable_frame || tl_text_starts_with(head, "\x28\xb5\x2f\xfd") ? TL_ZSTD : TL_UNCOMPRESSED;
}

static void *zstd_allocate(void *memory, size_t size) {
    return tl_alloc(memory, size, 1);
}

static bool start(tl_decoder *self, tl_memory *memory, tl_compression compression, bool plain) {
    if (compression == TL_ZSTD) {
        self->zstd = ZSTD_createDStream_advanced((ZSTD_customMem){zstd_allocate, tl_zlib_release, memory});
        /* What `zstd --long=31` writes. The window that a frame asks for counts against the budget in full. */
        return self->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(self->zstd, ZSTD_d_windowLogMax, 31));
    }
#ifdef TL_HAVE_ISAL
    if (!plain) {
        self->isal = tl_alloc(memory, 1, sizeof *self->isal);
        if (!self->isal) {
            return false;
        }
        isal_inflate_init(self->isal);
        self->isal->crc_flag = compression == TL_GZIP ? ISAL_GZIP_NO_HDR_VER : ISAL_ZLIB;
        if (compression != TL_GZIP) {
            return true;
        }
    }
#else
    (void)plain;
#endif
    self->zlib = (z_stream){.zalloc = tl_zlib_allocate, .zfree = tl_zlib_release, .opaque = memory};
    self->has_zlib = inflateInit2(&self->zlib, MAX_WBITS + (compression == TL_GZIP ? 16 : 0)) == Z_OK;
    return self->has_zlib;
}

tl_decoder *tl_decoder_new(tl_memory *memory, tl_compression compression, bool plain) {
    tl_decoder *self = tl_alloc_zero(memory, 1, sizeof *self);
    if (self && !start(self, memory, compression, plain)) {
        tl_decoder_free(self);
        return NULL;
    }
    return self;
}

void tl_decoder_free(tl_decoder *decoder) {
    if (!decoder) {
        return;
    }
    if (decoder->has_zlib) {
        inflateEnd(&decoder->zlib);
    }
    ZSTD_freeDStream(decoder->zstd);
    tl_free(decoder->isal);
    tl_free(decoder);
}

static tl_decoded decode_zlib(z_stream *stream, int flush, tl_text *input, char *output, size_t room, size_t *written) {
    stream->next_in = (const Bytef *)input->data;
    stream->avail_in = (uInt)input->length;
    stream->next_out = (Bytef *)output;
    stream->avail_out = (uInt)room;
    int result = inflate(stream, flush);
    *input = tl_text_after(*input, input->length - stream->avail_in);
    *written = room - stream->avail_out;
    if (result == Z_STREAM_END) {
        inflateReset(stream);
        return TL_DECODED_MEMBER;
    }
    if (result == Z_MEM_ERROR) {
        return TL_DECODED_NO_MEMORY;
    }
    return result == Z_OK || result == Z_BUF_ERROR ? TL_DECODED_SOME : TL_DECODED_CORRUPT;
}

static tl_decoded decode_zstd(ZSTD_DStream *stream, tl_text *input, char *output, size_t room, size_t *written) {
    ZSTD_inBuffer from = {input->data, input->length, 0};
    ZSTD_outBuffer to = {output, room, 0};
    size_t result = ZSTD_decompressStream(stream, &to, &from);
    *input = tl_text_after(*input, from.pos);
    *written = to.pos;
    if (ZSTD_isError(result)) {
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? TL_DECODED_NO_MEMORY : TL_DECODED_CORRUPT;
    }
    return result ? TL_DECODED_SOME : TL_DECODED_MEMBER;
}

#ifdef TL_HAVE_ISAL
static tl_decoded decode_isal(struct inflate_state *state, tl_text *input, char *output, size_t room, size_t *written) {
    state->next_in = (uint8_t *)input->data;
    state->avail_in = (uint32_t)input->length;
    state->next_out = (uint8_t *)output;
    state->avail_out = (uint32_t)room;
    int result = isal_inflate(state);
    /* A code that runs past the input's end leaves less than nothing of it. */
    bool has_overrun = state->avail_in > input->length;
    *input = tl_text_after(*input, has_overrun ? input->length : input->length - state->avail_in);
    *written = room - state->avail_out;
    if (result < 0 || result == ISAL_NEED_DICT || has_overrun) {
        return TL_DECODED_CORRUPT;
    }
    if (state->block_state != ISAL_BLOCK_FINISH) {
        return TL_DECODED_SOME;
    }
    uint32_t wrapper = state->crc_flag;
    isal_inflate_reset(state);
    state->crc_flag = wrapper;
    return TL_DECODED_MEMBER;
}

enum { AT_FIRST_BLOCK = 128 };

/* ISA-L forgets the part of a gzip header that an earlier call gave it. So zlib reads each header, and stops there. */
static tl_decoded decode_member(tl_decoder *self, tl_text *input, char *output, size_t room, size_t *written) {
    if (!self->is_past_header) {
        tl_decoded result = decode_zlib(&self->zlib, Z_BLOCK, input, output, room, written);
        if (result != TL_DECODED_SOME || !(self->zlib.data_type & AT_FIRST_BLOCK)) {
            return result;
        }
        inflateReset(&self->zlib);
    }
    if (self->skipped_bits && input->length) {
        self->isal->read_in = (uint8_t)input->data[0] >> self->skipped_bits;
        self->isal->read_in_length = 8 - (int32_t)self->skipped_bits;
        self->skipped_bits = 0;
        *input = tl_text_after(*input, 1);
    }
    tl_decoded result = decode_isal(self->isal, input, output, room, written);
    self->is_past_header = result != TL_DECODED_MEMBER;
    return result;
}

size_t tl_decoder_header_size(tl_decoder *decoder, tl_text head) {
    if (!decoder->isal || !decoder->has_zlib) {
        return 0;
    }
    tl_text rest = head;
    size_t written;
    bool is_whole = decode_zlib(&decoder->zlib, Z_BLOCK, &rest, &(char){0}, 0, &written) == TL_DECODED_SOME &&
                    decoder->zlib.data_type & AT_FIRST_BLOCK;
    inflateReset(&decoder->zlib);
    return is_whole ? head.length - rest.length : 0;
}

void tl_decoder_count(tl_decoder *decoder, tl_text output) {
    decoder->isal->crc = crc32_gzip_refl(decoder->isal->crc, (const uint8_t *)output.data, output.length);
    decoder->isal->total_out += (uint32_t)output.length;
}

void tl_decoder_take_over(tl_decoder *decoder, tl_text window, unsigned skipped_bits) {
    isal_inflate_set_dict(decoder->isal, (uint8_t *)window.data, (uint32_t)window.length);
    decoder->is_past_header = true;
    decoder->skipped_bits = skipped_bits;
}
#endif

tl_decoded tl_decode(tl_decoder *decoder, tl_text *input, char *output, size_t room, size_t *written) {
#ifdef TL_HAVE_ISAL
    if (decoder->isal) {
        return decoder->has_zlib ? decode_member(decoder, input, output, room, written)
                                 : decode_isal(decoder->isal, input, output, room, written);
    }
#endif
    return decoder->zstd ? decode_zstd(decoder->zstd, input, output, room, written)
                         : decode_zlib(&decoder->zlib, Z_NO_FLUSH, input, output, room, written);
}

static tl_status unpack_with(tl_decoder *decoder, tl_memory *memory, tl_text packed, size_t limit, tl_buffer *bytes,
                             tl_ending *ending) {
    enum { STEP = 256 * 1024 };
    *ending = TL_ENDING_TOO_LONG;
    for (size_t start = bytes->count; bytes->count - start < limit;) {
        TL_TRY(TL_RESERVE(memory, bytes, STEP));
        tl_text some = {packed.data, TL_MIN(packed.length, (size_t)STEP)};
        size_t written;
        tl_decoded result = tl_decode(decoder, &some, bytes->items + bytes->count, STEP, &written);
        packed = tl_text_after(packed, (size_t)(some.data - packed.data));
        bytes->count += written;
        if (result == TL_DECODED_NO_MEMORY) {
            return TL_ERROR_MEMORY;
        }
        /* Only zstd's frames may follow each other. */
        bool is_whole = result == TL_DECODED_MEMBER && !(decoder->zstd && packed.length);
        if (is_whole || result == TL_DECODED_CORRUPT || (!packed.length && written < STEP)) {
            *ending = is_whole ? TL_ENDING_WHOLE : result == TL_DECODED_CORRUPT ? TL_ENDING_CORRUPT : TL_ENDING_OPEN;
            break;
        }
    }
    return TL_OK;
}

static bool ends_with_flush(tl_text packed) {
    return packed.length >= 4 && memcmp(packed.data + packed.length - 4, "\0\0\xff\xff", 4) == 0;
}

tl_status tl_unpack(tl_memory *memory, tl_compression compression, bool plain, tl_text packed, size_t limit,
                    tl_buffer *bytes, tl_ending *ending) {
    /* ISA-L takes headers that zlib refuses, so it gets only the usual one. */
    plain |= !tl_text_starts_with(packed, "\x78");
    for (size_t start = bytes->count;; plain = true) {
        tl_decoder *decoder = tl_decoder_new(memory, compression, plain);
        tl_status status = decoder ? unpack_with(decoder, memory, packed, limit, bytes, ending) : TL_ERROR_MEMORY;
        /* zlib saves more of a damaged stream than ISA-L does. One that was flushed at its end has lost nothing. */
        bool is_final = status != TL_OK || !decoder->isal || *ending == TL_ENDING_WHOLE ||
                        *ending == TL_ENDING_TOO_LONG || (*ending == TL_ENDING_OPEN && ends_with_flush(packed));
        tl_decoder_free(decoder);
        if (is_final) {
            return status;
        }
        bytes->count = start;
    }
}
