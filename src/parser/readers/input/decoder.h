/* gzip, zlib and zstd behind one interface. */
#ifndef TL_READERS_INPUT_DECODER_H
#define TL_READERS_INPUT_DECODER_H

#include "base/text.h"

typedef enum tl_compression { TL_UNCOMPRESSED, TL_GZIP, TL_ZLIB, TL_ZSTD } tl_compression;

tl_compression tl_compression_of(tl_text head);

typedef struct tl_decoder tl_decoder;

typedef enum tl_decoded {
    TL_DECODED_SOME,   /* it needs more input, or more room */
    TL_DECODED_MEMBER, /* a member or frame is whole; another may follow */
    TL_DECODED_CORRUPT,
    TL_DECODED_NO_MEMORY,
} tl_decoded;

/* NULL if there is no memory. */
tl_decoder *tl_decoder_new(tl_memory *memory, tl_compression compression, bool plain);
void tl_decoder_free(tl_decoder *decoder);

/* Takes from the front of `input`, and writes `written` of the `room` bytes at `output`. Both sizes are below 2^31. */
tl_decoded tl_decode(tl_decoder *decoder, tl_text *input, char *output, size_t room, size_t *written);

/* Others may inflate the first blocks of a gzip member in a new decoder's place. This gives the size of the header that
 * begins `head`; 0 if that is not whole and sound, or if the decoder cannot take over. */
size_t tl_decoder_header_size(tl_decoder *decoder, tl_text head);

/* It must be shown all their output, for the checksum. */
void tl_decoder_count(tl_decoder *decoder, tl_text output);

/* It takes over with the end of that output, and skips so many bits, below 8, of the next byte that it gets. */
void tl_decoder_take_over(tl_decoder *decoder, tl_text window, unsigned skipped_bits);

typedef enum tl_ending {
    TL_ENDING_WHOLE,
    TL_ENDING_OPEN, /* the data ran out before its end mark */
    TL_ENDING_CORRUPT,
    TL_ENDING_TOO_LONG,
} tl_ending;

/* For a stream that is in memory: appends what it can unpack, and stops once that passes `limit` bytes. */
tl_status tl_unpack(tl_memory *memory, tl_compression compression, bool plain, tl_text packed, size_t limit,
                    tl_buffer *bytes, tl_ending *ending);

#endif
