#include "parser/readers/sqlite/row_repeats.h"

#include "base/dispatch.h"

enum { HALF_WORDS = 8, PATTERN_WORDS = 2 * HALF_WORDS, CACHE_LINE = 64 };

_Static_assert(TL_RECORD_PADDING >= PATTERN_WORDS * sizeof(uint64_t), "a pattern is compared whole");

/* The cells of a page that repeat a model: a cell's bytes from its first on, which include its size and its header. */
typedef struct tl_row_pattern {
    _Alignas(CACHE_LINE) uint64_t bytes[PATTERN_WORDS];
    uint64_t mask[PATTERN_WORDS];
    const tl_model *model;
    uint32_t place; /* its model's */
    uint32_t size;
    uint32_t rowid_at;
    tl_integer_field own[TL_ID_CELL + 1];
} pattern;

void tl_row_predictor_free(tl_row_predictor *predictor) {
    tl_arena_free(&predictor->arena);
}

TL_INLINE uint64_t difference_in_half(const pattern *known, const uint8_t *cell, size_t first) {
    typedef uint64_t quad __attribute__((vector_size(32), aligned(1), may_alias));
    const quad *given = (const quad *)(cell + 8 * first);
    const quad *bytes = (const quad *)(known->bytes + first);
    const quad *mask = (const quad *)(known->mask + first);
    quad difference = ((given[0] ^ bytes[0]) & mask[0]) | ((given[1] ^ bytes[1]) & mask[1]);
    difference |= (quad){difference[2], difference[3]};
    return difference[0] | difference[1];
}

/* `room` is what is left of the page. */
TL_INLINE bool fits(const pattern *known, const uint8_t *cell, size_t room) {
    return known && known->size <= room && !difference_in_half(known, cell, 0) &&
           (known->size <= HALF_WORDS * sizeof(uint64_t) || !difference_in_half(known, cell, HALF_WORDS));
}

/* `record` counts from its cell. If that is too long to be compared, the pattern fits nothing. */
static void describe(pattern *known, const tl_model *model, tl_record record, const tl_record_shape *shape) {
    uint64_t size;
    *known = (pattern){.model = model,
                       .size = (uint32_t)(record.offset + record.size),
                       .rowid_at = (uint32_t)(tl_record_varint(record.bytes, &size) - record.bytes)};
    for (size_t cell = 0; cell < TL_COUNT(known->own); cell++) {
        known->own[cell] = shape->own[cell];
        known->own[cell].offset += (uint32_t)record.offset;
    }
    if (record.offset + shape->size > sizeof known->bytes) {
        known->size = UINT32_MAX;
        return;
    }
    uint8_t *mask = (uint8_t *)known->mask;
    memcpy(known->bytes, record.bytes, sizeof known->bytes);
    memset(mask, 0xff, known->rowid_at);
    memset(mask + known->rowid_at, 0x80, record.offset - known->rowid_at); /* the bits that tell the rowid's length */
    memcpy(mask + record.offset, shape->shared, shape->size);
}

typedef struct search {
    tl_row_predictor *predictor;
    tl_record_reader *reader;
    tl_repeats *repeats;
    size_t others;
    uint32_t usable;
    tl_status status;
} search;

/* Finds the pattern by the cell's key. Leaves `found` NULL if the cell is no repeat. */
static tl_status look_up(const search *self, const uint8_t *cell, size_t room, pattern **found) {
    tl_record record = tl_record_of_cell(cell, 0);
    const uint8_t *bytes = cell + record.offset;
    const tl_record_shape *shape;
    if (record.size > tl_max_local_size(self->usable) || record.offset + record.size > room) {
        return TL_OK;
    }
    tl_status status = tl_record_shape_of(self->reader, bytes, record.size, &shape);
    if (status != TL_OK || !shape->key_size || shape->size > record.size) {
        return status == TL_ERROR_FORMAT ? TL_OK : status;
    }
    uint64_t words[TL_MODEL_KEY_WORDS];
    tl_model_key key = {words, shape->key_size};
    for (size_t i = 0; i < key.size; i += 2) {
        words[i] = tl_load_u64(bytes + 8 * i) & shape->shared[i];
        words[i + 1] = tl_load_u64(bytes + 8 * i + 8) & shape->shared[i + 1];
    }
    size_t place;
    const tl_model *model = tl_find_model(self->repeats->models, key, &place);
    if (!model) {
        return tl_offer_model(self->repeats, self->others, key);
    }
    pattern **known = &self->predictor->patterns[place % (1 << TL_PATTERN_BITS)];
    bool is_new = !*known;
    if (is_new) {
        char *room_for_it = tl_arena_alloc(self->reader->memory, &self->predictor->arena, sizeof **known + CACHE_LINE);
        if (!room_for_it) {
            return TL_ERROR_MEMORY;
        }
        *known = (void *)(room_for_it + -(uintptr_t)room_for_it % CACHE_LINE);
    }
    if (is_new || (*known)->model != model || !fits(*known, cell, room)) {
        describe(*known, model, record, shape);
        (*known)->place = (uint32_t)place;
    }
    *found = *known;
    return TL_OK;
}

TL_INLINE int64_t id_of(const pattern *known, const uint8_t *cell, bool has_id_cell) {
    uint64_t rowid;
    if (has_id_cell) {
        return tl_record_integer(cell, known->own[TL_ID_CELL]);
    }
    tl_record_varint(cell + known->rowid_at, &rowid);
    return (int64_t)rowid;
}

/* The cell does not fit the first of its guesses. */
__attribute__((noinline)) static pattern *guess_again(search *self, pattern *guesses[2], const uint8_t *cell,
                                                      size_t room) {
    pattern *found = fits(guesses[1], cell, room) ? guesses[1] : NULL;
    self->status = found ? TL_OK : look_up(self, cell, room, &found);
    if (found) {
        guesses[1] = guesses[0];
        guesses[0] = found;
    }
    return found;
}

TL_INLINE void take_rows_loop(search *self, tl_leaf *rest) {
    tl_row_predictor *predictor = self->predictor;
    const tl_leaf leaf = *rest;
    const uint8_t *page = leaf.bytes + leaf.start;
    bool has_id_cell = self->reader->plan->own_cells > TL_ID_CELL;
    uint32_t history = predictor->history;
    uint32_t pointer = leaf.pointer;
    tl_repeat *next = self->repeats->list.items + self->repeats->list.count;
    for (; pointer < leaf.pointers_end; pointer += 2) {
        uint32_t offset = tl_big_endian_16(page + pointer);
        if (TL_UNLIKELY(offset < leaf.pointers_end || offset >= leaf.usable)) {
            break;
        }
        const uint8_t *cell = page + offset;
        size_t room = leaf.usable - offset;
        pattern **guesses = predictor->guesses[history % TL_COUNT(predictor->guesses)];
        pattern *known = guesses[0];
        if (TL_UNLIKELY(!fits(known, cell, room))) {
            known = guess_again(self, guesses, cell, room);
            if (!known) {
                break;
            }
        }
        history = history << 2 ^ known->place;
        int64_t start = tl_record_integer(cell, known->own[TL_START_CELL]);
        int64_t end = tl_record_integer(cell, known->own[TL_END_CELL]);
        if (TL_UNLIKELY(start < 0 || end < start)) {
            break;
        }
        const tl_model *model = known->model;
        *next++ = (tl_repeat){model, start, end - start, id_of(known, cell, has_id_cell), model->name, model->args};
    }
    predictor->history = history;
    rest->pointer = pointer;
}

TL_VECTORISED(take_rows, (search * self, tl_leaf *rest), (self, rest))

tl_status tl_take_repeated_rows(tl_row_predictor *predictor, tl_record_reader *reader, tl_leaf *rest,
                                tl_repeats *repeats, size_t others) {
    uint32_t first = rest->pointer;
    TL_TRY(TL_RESERVE(reader->memory, &repeats->list, (rest->pointers_end - first) / 2));
    search self = {predictor, reader, repeats, others, rest->usable};
    take_rows(&self, rest);
    TL_TRY(self.status);
    return tl_add_repeats(repeats, others, (rest->pointer - first) / 2);
}
