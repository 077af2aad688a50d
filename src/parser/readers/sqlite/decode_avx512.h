/* Decodes a page's short records with AVX-512: a record lies in two registers, and one shuffle gives eight cells. */
#ifndef TL_READERS_SQLITE_DECODE_AVX512_H
#define TL_READERS_SQLITE_DECODE_AVX512_H

#include "parser/readers/sqlite/record.h"

/* One thread's recent shapes, by the hash of their headers. All zero is empty. */
typedef struct tl_avx512_reader {
    struct tl_avx512_shape *shapes[1 << TL_SHAPE_BITS];
} tl_avx512_reader;

void tl_avx512_reader_free(tl_avx512_reader *reader);

/* Moves `leaf->pointer` over the cells that it can decode, and stops before one that is long or corrupt; without the
 * instructions, at once. Each gives a row with a spare cell after its columns: its rowid, of type 0. */
tl_status tl_avx512_decode(tl_avx512_reader *avx512, tl_record_reader *reader, tl_leaf *leaf, uint8_t *types,
                           int64_t *cells);

#endif
