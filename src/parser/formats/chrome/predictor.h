/*
 * The fast path for events. A trace repeats a few layouts, so the text between two values (a comma, white space, the
 * next key) is learned from the plain reader, kept in a tree, and checked with one vector comparison. Common values
 * are decoded on the spot. Whatever is unusual goes to the plain reader, so the two cannot disagree about repairs.
 * Its templates (templates.h) take most events of a long trace before any of that.
 */
#ifndef TL_FORMATS_CHROME_PREDICTOR_H
#define TL_FORMATS_CHROME_PREDICTOR_H

#include "parser/formats/chrome/templates.h"

/* The text before a value, and what that value is. */
typedef struct tl_json_gap {
    struct tl_json_gap *next;        /* the first gap that has followed the value */
    struct tl_json_gap *alternative; /* another that has stood in this one's place */
    uint32_t length;
    uint32_t first_bytes; /* a bit for each of its bytes in the first vector */
    tl_json_field field;
    tl_string key;
    uint32_t brace; /* in an event's first gap, where the event opens */
    /* The last short string here, with its quotes: categories and many arguments repeat. */
    uint32_t last_bytes;
    uint32_t last_length;
    tl_string last_id; /* after an event, the shape of the last one's arguments */
    char last[TL_VECTOR_BYTES];
    char text[]; /* padded to whole vectors */
} tl_json_gap;

/* An array that was an argument before. `text` runs on to the next key, whose end is quicker found than the array's. */
typedef struct tl_json_known_array {
    const char *text; /* padded by a vector */
    uint32_t length;
    uint32_t array_length;
    tl_string key;
    tl_args group;
} tl_json_known_array;

/* Where a gap starts, which is all that its meaning depends on. */
typedef enum tl_gap_start { TL_BEFORE_EVENT, TL_AFTER_FIELD, TL_AFTER_ARG, TL_GAP_STARTS } tl_gap_start;

TL_INLINE tl_gap_start tl_gap_start_after(tl_json_field field) {
    return field == TL_FIELD_ARG ? TL_AFTER_ARG : TL_AFTER_FIELD;
}

typedef struct tl_json_predictor {
    tl_memory *memory;
    tl_json_gap *first;
    /* Once the tree is full, as when each event has its keys in another order, gaps are listed by their start alone. */
    tl_json_gap *loose[TL_GAP_STARTS];
    size_t loose_matches;
    tl_arena gaps;
    tl_json_known_array *arrays;
    size_t array_mask;
    size_t array_misses;
    tl_arena array_texts;
    tl_arg_writer group_writer;
    uint64_t seed;
    tl_json_templates templates;
} tl_json_predictor;

/* Gives NULL on a machine without vector instructions. */
tl_status tl_json_predictor_new(tl_memory *memory, tl_pools *pools, tl_json_predictor **predictor);
void tl_json_predictor_free(tl_json_predictor *predictor);

/* Learns the layout of the event that the plain reader has just read. The previous one ended at `before`. */
tl_status tl_json_learn(tl_json_reader *reader, const char *before);

/* Between events: starts afresh if the full tree has long been of no use, since the trace may have changed. */
void tl_json_review_gaps(tl_json_predictor *predictor);

/* Reads the array at the scanner as a group, and remembers it by `text` if that holds all of it. */
tl_json_result tl_json_learn_array(tl_json_reader *reader, tl_string key, tl_text text, uint64_t hash);

/* Reads events for as long as they have learned layouts. Offsets count from `text`. */
tl_status tl_json_predict(tl_json_reader *reader, tl_json_batch *batch, const char *text);

#endif
