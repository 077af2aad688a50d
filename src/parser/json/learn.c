/* What the predictor remembers. All of it is bounded: when a store is full, it starts afresh. */
#include "parser/json/predictor.h"

enum {
    MOST_GAP_BYTES = 1 << 20,
    LONGEST_GAP = 1024,
    MOST_ALTERNATIVES = 24,
    FEWEST_ARRAYS = 256,
    MOST_ARRAYS = 1 << 14,
    MOST_ARRAY_BYTES = 4 << 20,
    ARGS_DEPTH = 4,
};

static tl_status forget_arrays(tl_json_predictor *self, size_t slots) {
    tl_json_known_array *arrays = tl_alloc_zero(self->memory, slots, sizeof *arrays);
    if (!arrays) {
        return TL_ERROR_MEMORY;
    }
    tl_free(self->arrays);
    tl_arena_free(&self->array_texts);
    self->arrays = arrays;
    self->array_mask = slots - 1;
    self->array_misses = 0;
    return TL_OK;
}

tl_status tl_json_predictor_new(tl_memory *memory, tl_pools *pools, tl_json_predictor **predictor) {
    if (!tl_simd_is_usable()) {
        return TL_OK;
    }
    tl_json_predictor *self = *predictor = tl_alloc_zero(memory, 1, sizeof *self);
    if (!self) {
        return TL_ERROR_MEMORY;
    }
    self->memory = memory;
    self->seed = tl_random_seed();
    TL_TRY(tl_arg_writer_init(&self->group_writer, memory, pools));
    return forget_arrays(self, FEWEST_ARRAYS);
}

void tl_json_predictor_free(tl_json_predictor *predictor) {
    if (predictor) {
        tl_arena_free(&predictor->gaps);
        tl_arena_free(&predictor->array_texts);
        tl_arg_writer_free(&predictor->group_writer);
        tl_free(predictor->arrays);
        tl_free(predictor);
    }
}

static tl_json_gap *new_gap(tl_json_predictor *self, tl_text text, tl_json_sighting value) {
    size_t size = sizeof(tl_json_gap) + (text.length / TL_VECTOR_BYTES + 1) * TL_VECTOR_BYTES;
    tl_json_gap *gap = tl_arena_alloc(self->memory, &self->gaps, size);
    if (gap) {
        memset(gap, 0, size);
        memcpy(gap->text, text.data, text.length);
        gap->length = (uint32_t)text.length;
        gap->first_bytes = text.length < TL_VECTOR_BYTES ? (1U << text.length) - 1 : UINT32_MAX;
        gap->field = value.field;
        gap->key = value.key;
        gap->brace = (uint32_t)strcspn(gap->text, "{");
    }
    return gap;
}

/* The link to the gap with this text among its alternatives, or to where it belongs: before any that begins it, which
 * would match in its place. NULL if there are too many. */
static tl_json_gap **place_among(tl_json_gap **link, tl_text text) {
    for (unsigned tried = 0; *link; link = &(*link)->alternative) {
        if ((*link)->length <= text.length && memcmp((*link)->text, text.data, (*link)->length) == 0) {
            break;
        }
        if (++tried == MOST_ALTERNATIVES) {
            return NULL;
        }
    }
    return link;
}

tl_status tl_json_learn(tl_json_reader *reader, const char *before) {
    tl_json_predictor *self = reader->predictor;
    if (self->gaps.total > MOST_GAP_BYTES) {
        tl_arena_free(&self->gaps);
        self->first = NULL;
    }
    tl_json_sighting end = {reader->scanner.at, reader->scanner.at, TL_FIELD_END};
    tl_json_gap **link = &self->first;
    for (size_t i = 0; i <= reader->sightings.count; i++) {
        tl_json_sighting value = i < reader->sightings.count ? reader->sightings.items[i] : end;
        tl_text text = tl_text_between(before, value.begin);
        link = text.length <= LONGEST_GAP ? place_among(link, text) : NULL;
        if (!link) {
            break;
        }
        if (!*link || (*link)->length != text.length) {
            tl_json_gap *gap = new_gap(self, text, value);
            if (!gap) {
                return TL_ERROR_MEMORY;
            }
            gap->alternative = *link;
            *link = gap;
        }
        link = &(*link)->next;
        before = value.end;
    }
    return TL_OK;
}

static tl_status remember_array(tl_json_predictor *self, tl_json_known_array array, uint64_t hash) {
    bool is_crowded = ++self->array_misses > self->array_mask / 2 && self->array_mask + 1 < MOST_ARRAYS;
    if (is_crowded || self->array_texts.total > MOST_ARRAY_BYTES) {
        TL_TRY(forget_arrays(self, is_crowded ? TL_MIN((self->array_mask + 1) * 8, (size_t)MOST_ARRAYS)
                                              : self->array_mask + 1));
    }
    array.text = tl_arena_copy(self->memory, &self->array_texts, array.text, array.length);
    if (!array.text) {
        return TL_ERROR_MEMORY;
    }
    self->arrays[hash & self->array_mask] = array;
    return TL_OK;
}

tl_json_result tl_json_learn_array(tl_json_reader *reader, tl_string key, tl_text text, uint64_t hash) {
    tl_json_scanner *scanner = &reader->scanner;
    tl_json_predictor *self = reader->predictor;
    tl_json_known_array array = {text.data, (uint32_t)text.length, .key = key};
    tl_arg_reset(&self->group_writer);
    TL_JSON_TRY(tl_json_flatten(scanner, TL_JSON_IN_OBJECT, ARGS_DEPTH, tl_pool_get(scanner->strings.pool, key),
                                &self->group_writer));
    TL_JSON_TRY(tl_json_check(scanner, tl_arg_finish_group(&self->group_writer, &array.group)));
    TL_JSON_TRY(tl_json_check(scanner, tl_arg_add_group(&reader->args, array.group)));
    if (scanner->at > text.data + text.length || scanner->repairs || scanner->strings.repairs) {
        return TL_JSON_OK;
    }
    array.array_length = (uint32_t)(scanner->at - text.data);
    return tl_json_check(scanner, remember_array(self, array, hash));
}
