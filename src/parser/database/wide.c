#include "parser/database/wide.h"

#include "base/cpu.h"

void tl_wide_reader_free(tl_wide_reader *reader) {
    for (size_t place = 0; place < TL_COUNT(reader->shapes); place++) {
        tl_free(reader->shapes[place]);
    }
}

#if TL_X86
#include <immintrin.h>

/* A record that is shorter than this has its size in one byte. */
enum { REGISTER_BYTES = 64, LONG_RECORD = 2 * REGISTER_BYTES };

_Static_assert(TL_RECORD_PADDING >= LONG_RECORD + 1 + sizeof(uint64_t), "registers are loaded whole");
_Static_assert(TL_RECORD_BLOCK * sizeof(int64_t) == REGISTER_BYTES, "a block of cells is a register");

typedef struct block {
    uint8_t sources[REGISTER_BYTES]; /* per byte of the cells, a place in the record */
    int64_t settled[TL_RECORD_BLOCK];
    uint8_t shifts[TL_RECORD_BLOCK]; /* an integer is shuffled to the top of its cell, and shifted down with its sign */
    uint8_t types[TL_RECORD_BLOCK];
    uint8_t integers; /* a bit per cell that is not settled by the header */
} block;

typedef struct tl_wide_shape {
    uint8_t header[REGISTER_BYTES]; /* zeros follow it */
    uint32_t size;
    bool has_others;
    block blocks[];
} tl_wide_shape;

static size_t block_count(const tl_record_plan *plan) {
    return (plan->column_count + TL_RECORD_BLOCK - 1) / TL_RECORD_BLOCK;
}

/* TL_ERROR_FORMAT if the record is corrupt. */
static tl_status learn_shape(tl_wide_shape **place, tl_record_reader *reader, const uint8_t *record, size_t size) {
    size_t blocks = block_count(reader->plan);
    const tl_record_shape *known;
    TL_TRY(tl_record_shape_of(reader, record, size, &known));
    *place = *place ? *place : tl_alloc(reader->memory, 1, sizeof(tl_wide_shape) + blocks * sizeof(block));
    tl_wide_shape *shape = *place;
    if (!shape) {
        return TL_ERROR_MEMORY;
    }
    memset(shape, 0, sizeof *shape + blocks * sizeof(block));
    memcpy(shape->header, record, record[0]);
    shape->size = known->size;
    shape->has_others = known->has_others;
    for (size_t i = 0; i < blocks; i++) {
        memcpy(shape->blocks[i].settled, known->cells + i * TL_RECORD_BLOCK, sizeof shape->blocks[i].settled);
        memcpy(shape->blocks[i].types, known->types + i * TL_RECORD_BLOCK, sizeof shape->blocks[i].types);
    }
    for (size_t i = 0; i < known->integer_count; i++) {
        struct tl_integer_field field = known->integers[i];
        block *target = &shape->blocks[field.column / TL_RECORD_BLOCK];
        size_t cell = field.column % TL_RECORD_BLOCK;
        for (size_t byte = 0; byte < sizeof(int64_t); byte++) {
            target->sources[(cell + 1) * sizeof(int64_t) - 1 - byte] = (uint8_t)(field.offset + byte);
        }
        target->shifts[cell] = (uint8_t)field.shift;
        target->integers |= 1U << cell;
    }
    return TL_OK;
}

/* Its first 32 bytes tell most headers apart. */
TL_AVX512 TL_INLINE size_t place_of(__m512i header) {
    __m256i words = _mm512_castsi512_si256(header);
    __m128i folded =
        _mm_xor_si128(_mm256_castsi256_si128(words), _mm_slli_epi64(_mm256_extracti128_si256(words, 1), 4));
    uint64_t hash = (uint64_t)_mm_cvtsi128_si64(folded) + (uint64_t)_mm_extract_epi64(folded, 1) * 0x2545f4914f6cdd1dU;
    return hash * 0x9e3779b97f4a7c15U >> (64 - TL_SHAPE_BITS);
}

TL_AVX512 static tl_status decode(tl_wide_reader *wide, tl_record_reader *reader, tl_leaf *rest,
                                  uint8_t *restrict types, int64_t *restrict cells) {
    const tl_leaf leaf = *rest;
    const uint8_t *page = leaf.bytes + leaf.start;
    const size_t columns = reader->plan->column_count;
    uint32_t pointer = leaf.pointer;
    tl_status status = TL_OK;
    for (; pointer < leaf.pointers_end; pointer += 2, types += columns + 1, cells += columns + 1) {
        size_t offset = tl_big_endian_16(page + pointer);
        if (TL_UNLIKELY(offset < leaf.pointers_end || offset >= leaf.usable)) {
            break;
        }
        size_t size = page[offset];
        uint64_t rowid = tl_big_endian_64(page + offset + 1);
        uint64_t last_bytes = ~rowid & 0x8080808080808080U;
        if (TL_UNLIKELY(size >= LONG_RECORD || !last_bytes)) {
            break;
        }
        unsigned rowid_size = (unsigned)__builtin_clzll(last_bytes) / 8 + 1;
        rowid = _pext_u64(rowid >> (64 - 8 * rowid_size), 0x7f7f7f7f7f7f7f7fU);
        offset += 1 + rowid_size;
        const uint8_t *record = page + offset;
        if (TL_UNLIKELY(offset + size > leaf.usable || record[0] - 1U >= TL_MIN(size, (size_t)REGISTER_BYTES))) {
            break;
        }
        __m512i low = _mm512_loadu_si512(record);
        __m512i high = _mm512_loadu_si512(record + REGISTER_BYTES);
        __m512i header = _mm512_maskz_mov_epi8(_bzhi_u64(UINT64_MAX, record[0]), low);
        tl_wide_shape **place = &wide->shapes[place_of(header)];
        bool is_known = *place && !_mm512_cmpneq_epi64_mask(header, _mm512_loadu_si512((*place)->header));
        status = TL_LIKELY(is_known) ? TL_OK : learn_shape(place, reader, record, size);
        if (TL_UNLIKELY(status != TL_OK || (*place)->size > size)) {
            break;
        }
        const tl_wide_shape *shape = *place;
        const block *next = shape->blocks;
        for (size_t column = 0; column < columns; column += TL_RECORD_BLOCK, next++) {
            __m512i shuffled = _mm512_permutex2var_epi8(low, _mm512_loadu_si512(next->sources), high);
            __m512i shifts = _mm512_cvtepu8_epi64(_mm_loadu_si64(next->shifts));
            __m512i settled = _mm512_loadu_si512(next->settled);
            _mm512_storeu_si512(cells + column, _mm512_mask_srav_epi64(settled, next->integers, shuffled, shifts));
            memcpy(types + column, next->types, TL_RECORD_BLOCK);
        }
        if (TL_UNLIKELY(shape->has_others)) {
            tl_record_finish(reader->plan, (tl_record){leaf.bytes, leaf.start + offset, size, (int64_t)rowid}, types,
                             cells);
        }
        types[columns] = 0;
        cells[columns] = (int64_t)rowid;
    }
    rest->pointer = pointer;
    return status == TL_ERROR_FORMAT ? TL_OK : status;
}

tl_status tl_wide_decode(tl_wide_reader *wide, tl_record_reader *reader, tl_leaf *leaf, uint8_t *types,
                         int64_t *cells) {
    return tl_cpu_has_avx512() ? decode(wide, reader, leaf, types, cells) : TL_OK;
}
#else
tl_status tl_wide_decode(tl_wide_reader *wide, tl_record_reader *reader, tl_leaf *leaf, uint8_t *types,
                         int64_t *cells) {
    (void)wide, (void)reader, (void)leaf, (void)types, (void)cells;
    return TL_OK;
}
#endif
