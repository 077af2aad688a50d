/* Makes templates. Their memory is bounded: when it is full and events have long missed, it starts afresh. */
#include "parser/formats/chrome/templates.h"

enum {
    FEWEST_SLOTS = 256,
    MOST_SLOTS = 1 << 15,
    MOST_BYTES = 3 << 20,
    SIGHTINGS = 7, /* making a template costs what dozens of hits save, so only a common event gets one */
    MISSES_PER_REVIEW = MOST_SLOTS / 2,
    LONGEST_PAUSE = 32 * MISSES_PER_REVIEW,
};

/* ---- The table ---- */

static tl_status resize(tl_json_templates *self, size_t size) {
    tl_json_template_slot *old = self->slots;
    size_t old_size = old ? self->mask + 1 : 0;
    tl_json_template_slot *slots = tl_alloc_zero(self->memory, size, sizeof *slots);
    if (!slots) {
        return TL_ERROR_MEMORY;
    }
    self->slots = slots;
    self->mask = size - 1;
    for (size_t i = 0; i < old_size; i++) {
        if (old[i].length) {
            *tl_json_template_slot_of(self, old[i].hash, old[i].length) = old[i];
        }
    }
    tl_free(old);
    return TL_OK;
}

tl_status tl_json_templates_init(tl_json_templates *self, tl_memory *memory) {
    *self = (tl_json_templates){memory, tl_random_seed(), .next_pause = MISSES_PER_REVIEW};
    tl_json_describe_forms(self->forms);
    return resize(self, FEWEST_SLOTS);
}

void tl_json_templates_free(tl_json_templates *self) {
    tl_free(self->slots);
    tl_arena_free(&self->arena);
}

static bool is_full(const tl_json_templates *self) {
    return self->used == MOST_SLOTS / 2 || self->arena.total > MOST_BYTES;
}

/* A miss costs about half of what a hit saves. Where templates lose by that, they are left out for ever longer. */
void tl_json_review_templates(tl_json_templates *self) {
    self->next_outline = self->outline_count = 0;
    if (self->misses < MISSES_PER_REVIEW) {
        return;
    }
    bool are_of_use = 2 * self->hits > self->misses;
    self->pause = are_of_use ? 0 : self->next_pause;
    self->next_pause = are_of_use ? MISSES_PER_REVIEW : TL_MIN(2 * self->next_pause, (size_t)LONGEST_PAUSE);
    self->hits = self->misses = 0;
    if (is_full(self)) {
        memset(self->slots, 0, (self->mask + 1) * sizeof *self->slots);
        tl_arena_free(&self->arena);
        self->used = 0;
    }
}

/* ---- Templates ---- */

static size_t size_of_record(const tl_json_batch *batch, const tl_json_event *event) {
    const tl_u32_vector *words = tl_phase_keeps_args(event->phase) ? &batch->words : &batch->passing_words;
    return event->args.count ? words->count - event->args.place : 0;
}

static tl_status make_template(tl_json_templates *self, const tl_json_reader *reader, const tl_json_batch *batch,
                               tl_text text, size_t offset, tl_json_template **made) {
    const tl_json_event *event = reader->event;
    size_t size = size_of_record(batch, event);
    tl_json_hole holes[TL_MOST_HOLES];
    size_t count;
    if (text.length <= TL_VECTOR_BYTES || memchr(text.data, 0, text.length) || size > UINT16_MAX / sizeof(uint32_t) ||
        !tl_json_find_numbers(reader, text.data, size, holes, &count)) {
        return TL_OK;
    }
    size_t record_start = (offsetof(tl_json_template, text) + text.length + 7) / 8 * 8;
    size_t holes_start = record_start + (size + 1) / 2 * 2 * sizeof(uint32_t);
    /* The record is read two vectors at a time. */
    size_t room = holes_start + TL_MAX(count * sizeof(tl_json_hole), 2 * (size_t)TL_VECTOR_BYTES);
    char *block = tl_arena_alloc(self->memory, &self->arena, room);
    if (!block) {
        return TL_ERROR_MEMORY;
    }
    tl_json_template *template = *made = (void *)block;
    *template = (tl_json_template){.event = *event,
                                   .record = (void *)(block + record_start),
                                   .holes = (void *)(block + holes_start),
                                   .record_size = (uint16_t)size,
                                   .number_count = (uint16_t)count,
                                   .keeps_args = tl_phase_keeps_args(event->phase)};
    template->event.template = template;
    template->event.offset -= offset;
    memcpy(template->text, text.data, text.length);
    if (size) {
        memcpy(template->record, (template->keeps_args ? batch->words : batch->passing_words).items + event->args.place,
               size * sizeof(uint32_t));
    }
    memcpy(template->holes, holes, count * sizeof(tl_json_hole));
    return TL_OK;
}

/* The end of the number that `offset` lies in; `offset` itself if there is none. */
static size_t end_of_number(const tl_json_template *template, size_t offset) {
    for (const tl_json_hole *hole = template->holes; hole < template->holes + template->number_count; hole++) {
        if (offset - hole->offset < hole->length) {
            return (size_t)hole->offset + hole->length;
        }
    }
    return offset;
}

/* The first byte in which a text differs from the template, outside its numbers; else its length. */
static size_t find_difference(const tl_json_template *template, tl_text text) {
    for (size_t at = 0;; at = end_of_number(template, at)) {
        while (at + 8 <= text.length && tl_load_u64(template->text + at) == tl_load_u64(text.data + at)) {
            at += 8;
        }
        while (at < text.length && template->text[at] == text.data[at]) {
            at++;
        }
        if (end_of_number(template, at) == at) {
            return at;
        }
    }
}

static void note_hole(tl_json_template *template, tl_json_hole hole) {
    template->model = NULL;
    template->varying_words |= hole.target == TL_INTO_RECORD ? tl_word_bit(hole.place / sizeof(uint32_t)) : 0;
    template->varies_in_track |= hole.target == TL_INTO_EVENT && (hole.place == offsetof(tl_json_event, pid) ||
                                                                  hole.place == offsetof(tl_json_event, tid) ||
                                                                  hole.place == offsetof(tl_json_event, rank));
}

/* Makes a hole of each number that is another in `text`, which the predictor has read. Where two holes take the same
 * digits, the second finds them gone, and so differs too. */
static void add_holes(tl_json_template *template, const char *text) {
    for (size_t i = template->hole_count; i < template->number_count; i++) {
        tl_json_hole hole = template->holes[i];
        char *digits = template->text + hole.offset;
        if (!digits[0] || memcmp(digits, text + hole.offset, hole.length) != 0) {
            for (size_t at = 0; at < hole.length; at++) {
                digits[at] = digits[at] == '.' ? '.' : '\0';
            }
            template->holes[i] = template->holes[template->hole_count];
            template->holes[template->hole_count++] = hole;
            note_hole(template, hole);
        }
    }
}

/* `slot` is free. */
static tl_status take_slot(tl_json_templates *self, tl_json_template_slot *slot, tl_json_template_slot content) {
    *slot = content;
    return ++self->used > self->mask / 4 && self->mask + 1 < MOST_SLOTS ? resize(self, 2 * (self->mask + 1)) : TL_OK;
}

static tl_status fork_at(tl_json_templates *self, tl_json_template_slot *slot, size_t offset) {
    tl_json_template_slot moved = *slot;
    moved.hash = tl_json_hash_after_fork(slot->hash, slot->template->text[offset]);
    slot->fork = (unsigned)offset + 1;
    slot->template = NULL;
    tl_json_template_slot *branch = tl_json_template_slot_of(self, moved.hash, moved.length);
    return branch->length ? TL_OK : take_slot(self, branch, moved);
}

tl_status tl_json_learn_template(tl_json_templates *self, const tl_json_reader *reader, const tl_json_batch *batch,
                                 tl_text text, size_t offset) {
    const tl_json_outline *outline = &self->outlines[self->next_outline];
    if (self->next_outline >= self->outline_count || outline->start != text.data || outline->length != text.length ||
        is_full(self)) {
        return TL_OK;
    }
    uint32_t hash;
    tl_json_template_slot *slot = tl_json_follow_outline(self, outline, &hash);
    if (!slot->length) {
        return take_slot(self, slot, (tl_json_template_slot){hash, (unsigned)text.length, .sightings = 1});
    }
    if (!slot->template && slot->sightings < SIGHTINGS) {
        slot->sightings++;
        return TL_OK;
    }
    if (!slot->template) {
        return slot->fork ? TL_OK : make_template(self, reader, batch, text, offset, &slot->template);
    }
    size_t difference = find_difference(slot->template, text);
    if (difference < text.length) {
        return fork_at(self, slot, difference);
    }
    add_holes(slot->template, text.data);
    return TL_OK;
}
