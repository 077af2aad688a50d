/*
 * Slices that repeat an earlier one, added on many threads.
 *
 * Rows must come in the order of the file, and finding a track or a kernel's config may add one, so a format adds its
 * items in turn. But nearly every item of a large trace is like an earlier one: the same call on the same thread, at
 * another time. So a worker makes a key of all that decides an item's rows, and looks for a model with that key.
 *
 *  - If there is one, the item is a repeat. Committing only reserves its rows, and a worker writes them afterwards.
 *  - If not, the format adds the item in turn, as it would without any of this. Its rows become the key's model.
 *
 * Which items are repeats depends on the threads' timing. So a format gives a key only where adding a second item with
 * it would do nothing but add the same rows.
 */
#ifndef TL_TRACKERS_DRAFT_REPEATS_H
#define TL_TRACKERS_DRAFT_REPEATS_H

#include "base/arena.h"
#include "parser/trackers/draft/builder.h"

/* The tables that a repeat adds to. The last three also stand for their row of gpu_slice. */
typedef enum tl_repeat_table {
    TL_REPEAT_SLICE,
    TL_REPEAT_API_CALL,
    TL_REPEAT_ANNOTATION,
    TL_REPEAT_GPU_SLICE,
    TL_REPEAT_KERNEL,
    TL_REPEAT_MEMCPY,
    TL_REPEAT_MEMSET,
    TL_REPEAT_TABLES
} tl_repeat_table;

/* `size` words, which is an even number. */
typedef struct tl_model_key {
    const uint64_t *words;
    size_t size;
} tl_model_key;

typedef struct tl_model {
    tl_string name;
    tl_string category;
    uint32_t track;
    tl_args args;
    uint32_t row; /* in `table` */
    uint32_t context;
    uint32_t green_context;
    uint8_t kind;      /* tl_slice_kind */
    uint8_t table;     /* tl_repeat_table: what it is besides a slice */
    uint8_t work_kind; /* tl_work_kind */
    uint32_t key_size;
    int64_t value; /* a call's result, or a kernel's config */
    uint64_t key[];
} tl_model;

enum { TL_MODEL_BITS = 15, TL_MOST_MODELS = 1 << (TL_MODEL_BITS - 1) };

/* A hash table that only grows. The committer adds to it while workers read it. */
typedef struct tl_models {
    uint64_t seed;
    atomic_bool is_full;
    _Atomic(const tl_model *) places[1 << TL_MODEL_BITS];
    size_t count;
    tl_arena arena;
} tl_models;

typedef struct tl_repeat {
    const tl_model *model;
    int64_t ts;
    int64_t dur;
    int64_t id; /* its correlation id; an annotation's range_id */
    tl_string name;
    tl_args args;
} tl_repeat;

/* Repeats with no other item between them. */
typedef struct tl_repeat_run {
    size_t others_before;
    size_t first; /* in `list` */
    uint32_t counts[TL_REPEAT_TABLES];
    uint32_t rows[TL_REPEAT_TABLES]; /* the first of those, once committed */
} tl_repeat_run;

/* Those of one piece of the input. Its other items are numbered from 0. */
typedef struct tl_repeats {
    tl_builder *builder;
    tl_models *models; /* NULL on the plain path */
    TL_VECTOR(tl_repeat) list;
    TL_VECTOR(tl_repeat_run) runs;
    TL_VECTOR(uint64_t) offers; /* per item that may become a model: its number, its key's size, and its key */
    const tl_u32_vector *args;  /* from tl_commit_args; or NULL */
    uint32_t args_base;         /* what to add to the places of arguments */
    bool is_committed;
} tl_repeats;

/* ---- On a worker ---- */

TL_INLINE bool tl_model_has_key(const tl_model *model, tl_model_key key) {
    uint64_t difference = model->key_size != key.size;
    for (size_t i = 0, size = difference ? 0 : key.size; i < size; i += 2) {
        difference |= (model->key[i] ^ key.words[i]) | (model->key[i + 1] ^ key.words[i + 1]);
    }
    return !difference;
}

/* The model with that key, or else NULL. `place` is where it is, or would be. */
TL_INLINE const tl_model *tl_find_model(const tl_models *models, tl_model_key key, size_t *place) {
    uint64_t hash = 0;
    uint64_t seed = models->seed;
    for (size_t i = 0; i < key.size; i += 2, seed += 0x9e3779b97f4a7c15U) {
        hash += tl_fold_multiply(key.words[i] ^ seed, key.words[i + 1] + ~seed);
    }
    for (*place = hash * 0xd6e8feb86659fd93U >> (64 - TL_MODEL_BITS);; *place = (*place + 1) % (1 << TL_MODEL_BITS)) {
        const tl_model *model = atomic_load_explicit(&models->places[*place], memory_order_acquire);
        if (TL_LIKELY(!model || tl_model_has_key(model, key))) {
            return model;
        }
    }
}

/* Adds the `count` repeats that the caller has reserved room for in `list`, and written after its last. `others` is how
 * many items of the piece before them were no repeats. */
tl_status tl_add_repeats(tl_repeats *self, size_t others, size_t count);

/* For an item whose key has no model. It becomes one if it adds one slice, and leaves builder->is_repeatable set. */
tl_status tl_offer_model(tl_repeats *self, size_t item, tl_model_key key);

/* ---- In turn ---- */

/* Before the repeats, for a piece whose worker has written records of arguments. Gives them their place, at
 * `args_base`. They are copied there with the repeats' rows, and must last until then. */
tl_status tl_commit_args(tl_repeats *self, const tl_u32_vector *words);

/* Has `add` add the `others` items, some at a time, and reserves the repeats' rows between them. */
typedef tl_status (*tl_item_adder)(void *context, size_t begin, size_t end);
tl_status tl_commit_repeats(tl_repeats *self, size_t others, tl_item_adder add, void *context);

/* ---- For row_pipeline.c ---- */

tl_status tl_models_new(tl_memory *memory, tl_models **models);
void tl_models_free(tl_models *models);

/* Writes the rows that were reserved, if any were, and leaves it empty. No table may grow meanwhile. */
void tl_write_repeats(tl_repeats *self);

void tl_repeats_free(tl_repeats *self);

#endif
