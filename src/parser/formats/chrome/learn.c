/* What the predictor remembers. All of it is bounded: when a store is full, it starts afresh. */
#include "parser/formats/chrome/predictor.h"

enum {
    MOST_TREE_BYTES = 1 << 19,
    MOST_LOOSE_GAPS = 128,
    MOST_LOOSE_MATCHES = 1 << 21,
    LONGEST_GAP = 1024,
    MOST_ALTERNATIVES = 48,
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
    TL_TRY(tl_json_templates_init(&self->templates, memory));
    return forget_arrays(self, FEWEST_ARRAYS);
}

void tl_json_predictor_free(tl_json_predictor *predictor) {
    if (predictor) {
        tl_arena_free(&predictor->gaps);
        tl_arena_free(&predictor->array_texts);
        tl_arg_writer_free(&predictor->group_writer);
        tl_json_templates_free(&predictor->templates);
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

/* Finds the gap with this text among the alternatives at `link`, or adds it before any that begins it, which would
 * match in its place. `gap` is NULL if there is no room. */
static tl_status find_gap(tl_json_predictor *self, tl_json_gap **link, unsigned most, tl_text text,
                          tl_json_sighting value, tl_json_gap **gap) {
    *gap = NULL;
    for (; *link && most && ((*link)->length > text.length || memcmp((*link)->text, text.data, (*link)->length) != 0);
         most--) {
        link = &(*link)->alternative;
    }
    if (!most || text.length > LONGEST_GAP) {
        return TL_OK;
    }
    if (!*link || (*link)->length != text.length) {
        tl_json_gap *added = new_gap(self, text, value);
        if (!added) {
            return TL_ERROR_MEMORY;
        }
        added->alternative = *link;
        *link = added;
    }
    *gap = *link;
    return TL_OK;
}

tl_status tl_json_learn(tl_json_reader *reader, const char *before) {
    tl_json_predictor *self = reader->predictor;
    bool is_loose = self->gaps.total > MOST_TREE_BYTES;
    tl_json_sighting end = {reader->scanner.at, reader->scanner.at, TL_FIELD_END};
    tl_json_gap **link = is_loose ? &self->loose[TL_BEFORE_EVENT] : &self->first;
    for (size_t i = 0; i <= reader->sightings.count; i++) {
        tl_json_sighting value = i < reader->sightings.count ? reader->sightings.items[i] : end;
        tl_json_gap *gap;
        TL_TRY(find_gap(self, link, is_loose ? MOST_LOOSE_GAPS : MOST_ALTERNATIVES,
                        tl_text_between(before, value.begin), value, &gap));
        if (!gap) {
            break;
        }
        link = is_loose ? &self->loose[tl_gap_start_after(value.field)] : &gap->next;
        before = value.end;
    }
    return TL_OK;
}

void tl_json_review_gaps(tl_json_predictor *predictor) {
    if (predictor->loose_matches > MOST_LOOSE_MATCHES || predictor->gaps.total > 4 * MOST_TREE_BYTES) {
        tl_arena_free(&predictor->gaps);
        predictor->first = NULL;
        predictor->loose_matches = 0;
        memset(predictor->loose, 0, sizeof predictor->loose);
    }
}

static tl_status remember_array(tl_json_predictor *self, tl_json_known_array array, uint64_t hash) {
    bool is_crowded = ++self->array_misses > self->array_mask / 2 && self->array_mask + 1 < MOST_ARRAYS;
    if (is_crowded || self->array_texts.total > MOST_ARRAY_BYTES) {
        TL_TRY(forget_arrays(self, is_crowded ? TL_MIN((self->array_mask + 1) * 8, (size_t)MOST_ARRAYS)
                                              : self->array_mask + 1));
    }
    array.text = tl_arena_copy(self->memory, &self->array_texts, array.text, array.length + TL_VECTOR_BYTES);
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
