/*
 * The fastest path for events. Most events of a long trace are an earlier one over again, but for the digits of their
 * times and ids. A template is such an event's text with holes for those digits, and all that was read from it. An
 * event that fits one is a copy of that, with the numbers in the holes put in their places.
 *
 *  1. An event's outline is its length, and a hash of its text in which all digits are alike. It is found without
 *     parsing, on the guess that the event is followed by the text that precedes it, such as ",\n  {".
 *  2. The outline leads to a template, and the whole text is compared with that. So a wrong guess only costs time.
 *  3. If none fits, the predictor reads the event. Once enough events have led to a slot, the next is its template.
 *
 * A template starts without holes, and gets one for each number that proves to vary. Where any other byte varies, such
 * as a digit of a shape, its slot becomes a fork: that byte is added to the hash, which then leads to another slot.
 */
#ifndef TL_FORMATS_CHROME_TEMPLATES_H
#define TL_FORMATS_CHROME_TEMPLATES_H

#include "base/simd.h"
#include "parser/formats/chrome/event.h"

typedef enum tl_hole_target { TL_INTO_EVENT, TL_INTO_RECORD, TL_INTO_NOTHING, TL_HOLE_TARGETS } tl_hole_target;

/* A number of the text. An integer or a time is `base` plus what its last digits give, and those are the hole. */
typedef struct tl_json_hole {
    uint64_t base;
    uint16_t offset; /* in the text */
    uint16_t place;  /* in the target, in bytes */
    uint8_t length;
    uint8_t form;       /* in `forms`; TL_REAL_FORM for a real, which is read whole */
    uint8_t target;     /* tl_hole_target */
    uint8_t upper_half; /* where that goes, counted from `place`; 0 if the number takes one word */
} tl_json_hole;

enum { TL_HOLE_BYTES = 16, TL_TIME_DECIMALS = 3, TL_REAL_FORM = 0 };

typedef struct tl_hole_form {
    int8_t digit_places[TL_HOLE_BYTES];
    uint64_t scale;
} tl_hole_form;

/* By the digits before the point, and then: times with 0 to 3 decimals, and integers. */
enum { TL_FORMS_PER_LENGTH = TL_TIME_DECIMALS + 2, TL_HOLE_FORMS = (TL_HOLE_BYTES + 1) * TL_FORMS_PER_LENGTH };

TL_INLINE uint64_t tl_word_bit(size_t word) {
    return (uint64_t)1 << TL_MIN(word, (size_t)63);
}

/* Its text, with a zero byte for each digit in a hole, is followed by its record and its holes. */
typedef struct tl_json_template {
    tl_json_event event; /* whose `offset` counts from the text's start */
    /* For repeats.c, where all its events are repeats of one model. New holes undo it. */
    const struct tl_model *model;
    tl_string model_name;
    bool varies_in_track;   /* whether pid, tid or rank is a hole */
    uint64_t varying_words; /* of the record, from tl_word_bit */
    uint32_t *record;
    tl_json_hole *holes;
    uint16_t record_size;
    uint16_t hole_count;
    uint16_t number_count; /* after the holes come the numbers that have not varied yet */
    bool keeps_args;
    char text[];
} tl_json_template;

typedef struct tl_json_template_slot {
    uint32_t hash;
    unsigned length : 14;   /* 0 in a free slot */
    unsigned fork : 14;     /* the offset of the byte that decides, plus one; or 0 */
    unsigned sightings : 4; /* the events that have led here, while there is no template */
    tl_json_template *template;
} tl_json_template_slot;

typedef struct tl_json_outline {
    const char *start; /* the end of the event before */
    uint32_t length;
    uint32_t hash;
    tl_json_template *template;
} tl_json_outline;

enum { TL_OUTLINES_AHEAD = 16, TL_LONGEST_TEMPLATE = 8192, TL_MOST_FORKS = 12 };

typedef struct tl_json_templates {
    tl_memory *memory;
    uint64_t seed;
    tl_json_template_slot *slots;
    size_t mask;
    size_t used;
    tl_arena arena;
    tl_hole_form forms[TL_HOLE_FORMS];
    /* Those of the events to come are found together, so that their templates can be fetched meanwhile. */
    tl_json_outline outlines[TL_OUTLINES_AHEAD];
    unsigned next_outline;
    unsigned outline_count;
    /* Since the last review. */
    size_t hits;
    size_t misses;
    size_t pause;      /* the events left to be read without templates */
    size_t next_pause; /* how many that will be, if they prove of no use again */
} tl_json_templates;

TL_INLINE tl_json_template_slot *tl_json_template_slot_of(const tl_json_templates *self, uint32_t hash, size_t length) {
    for (size_t at = hash;; at++) {
        tl_json_template_slot *slot = &self->slots[at & self->mask];
        if ((slot->hash == hash && slot->length == length) || !slot->length) {
            return slot;
        }
    }
}

TL_INLINE uint32_t tl_json_hash_after_fork(uint32_t hash, char byte) {
    return (uint32_t)(((uint64_t)hash << 8 | (uint8_t)byte) * 0x9e3779b97f4a7c15U >> 32);
}

/* The slot that an outline leads to, which is a fork only after TL_MOST_FORKS. `hash` is what belongs there. */
TL_INLINE tl_json_template_slot *tl_json_follow_outline(const tl_json_templates *self, const tl_json_outline *outline,
                                                        uint32_t *hash) {
    *hash = outline->hash;
    tl_json_template_slot *slot = tl_json_template_slot_of(self, *hash, outline->length);
    for (unsigned forks = 0; slot->fork && forks < TL_MOST_FORKS; forks++) {
        *hash = tl_json_hash_after_fork(*hash, outline->start[slot->fork - 1]);
        slot = tl_json_template_slot_of(self, *hash, outline->length);
    }
    return slot;
}

/* ---- use_templates.c ---- */

/* Reads the events from `at` on for as long as they fit templates. Offsets count from `text`. */
tl_status tl_json_use_templates(tl_json_templates *self, tl_json_reader *reader, tl_json_batch *batch, const char *text,
                                const char **at);

/* ---- holes.c ---- */

enum { TL_MOST_HOLES = 64 };

void tl_json_describe_forms(tl_hole_form forms[TL_HOLE_FORMS]);

/* Lists the numbers of the event that was just added, whose text begins at `start`, as the holes that they could
 * become. False if it cannot be a template. */
bool tl_json_find_numbers(const tl_json_reader *reader, const char *start, size_t record_size,
                          tl_json_hole holes[TL_MOST_HOLES], size_t *count);

/* ---- learn_templates.c ---- */

tl_status tl_json_templates_init(tl_json_templates *self, tl_memory *memory);
void tl_json_templates_free(tl_json_templates *self);

/* Before each text. */
void tl_json_review_templates(tl_json_templates *self);

/* For the event that tl_json_use_templates stopped at, once the predictor has added it to the batch. `text` is that of
 * the event, from the end of the one before, and `offset` is where it starts. */
tl_status tl_json_learn_template(tl_json_templates *self, const tl_json_reader *reader, const tl_json_batch *batch,
                                 tl_text text, size_t offset);

#endif
