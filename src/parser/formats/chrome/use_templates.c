/* Reads events by their templates. */
#include "parser/formats/chrome/templates.h"

#if TL_HAVE_SIMD

/* The cache lines of a usual template. */
enum { FETCHED_LINES = 9 };

/* ---- Outlines ---- */

/* What lies between two events, as far as it is looked at. */
typedef struct separator {
    tl_bytes first;
    size_t length; /* up to the next opening brace */
} separator;

/* False if the event's end is not found within `most` bytes. */
TL_SIMD TL_INLINE bool find_outline(const char *at, size_t most, const separator *between, uint64_t seed,
                                    tl_json_outline *outline) {
    tl_vector_words sum = {0};
    for (size_t done = 0; done < most; done += TL_VECTOR_BYTES) {
        tl_bytes bytes = tl_bytes_at(at + done);
        tl_bytes digits_alike = tl_bytes_or(bytes, tl_flags_digits(bytes));
        tl_vector_words blurred;
        memcpy(&blurred, &digits_alike, sizeof blurred);
        tl_bytes separators =
            tl_bytes_and(tl_flags_equal(tl_bytes_at(at + done + 1), between->first),
                         tl_flags_equal(tl_bytes_at(at + done + 1 + between->length), tl_bytes_of('{')));
        uint32_t ends = tl_flags_as_bits(tl_bytes_and(tl_flags_equal(bytes, tl_bytes_of('}')), separators));
        sum = (sum << 5) - sum;
        if (ends) {
            size_t rest = (size_t)__builtin_ctz(ends) + 1;
            sum += blurred & *tl_vector_mask(rest);
            uint64_t hash = tl_hash_vector(&sum, seed);
            *outline = (tl_json_outline){at, (uint32_t)(done + rest), (uint32_t)(hash ^ hash >> 32)};
            return done + rest <= most;
        }
        sum += blurred;
    }
    return false;
}

TL_SIMD static void look_ahead(tl_json_templates *self, const char *at, const char *end) {
    uint32_t braces = tl_bytes_are(tl_bytes_at(at), '{');
    separator between = {tl_bytes_of(*at), braces ? (size_t)__builtin_ctz(braces) : 0};
    unsigned count = 0;
    for (tl_json_outline *next = self->outlines;
         count < TL_OUTLINES_AHEAD &&
         find_outline(at, TL_MIN((size_t)(end - at), (size_t)TL_LONGEST_TEMPLATE), &between, self->seed, next);
         next++, count++) {
        __builtin_prefetch(&self->slots[next->hash & self->mask]);
        at += next->length;
    }
    for (tl_json_outline *next = self->outlines; next < self->outlines + count; next++) {
        next->template = tl_json_follow_outline(self, next, &(uint32_t){0})->template;
        for (size_t line = 0; next->template && line < FETCHED_LINES; line++) {
            __builtin_prefetch((const char *)next->template + 64 * line);
        }
    }
    self->outline_count = count;
}

/* ---- Fitting ---- */

TL_SIMD TL_INLINE tl_bytes fitting_bytes(const char *at, const char *pattern_text) {
    tl_bytes bytes = tl_bytes_at(at);
    tl_bytes pattern = tl_bytes_at(pattern_text);
    return tl_bytes_choose(tl_flags_equal(pattern, (tl_bytes){0}), tl_flags_digits(bytes),
                           tl_flags_equal(bytes, pattern));
}

/* A template is longer than a vector. */
TL_SIMD TL_INLINE bool fits(const tl_json_template *template, const char *at, size_t length) {
    size_t last = length - TL_VECTOR_BYTES;
    tl_bytes fitting = fitting_bytes(at + last, template->text + last);
    size_t done = 0;
    do {
        fitting = tl_bytes_and(fitting, fitting_bytes(at + done, template->text + done));
        done += TL_VECTOR_BYTES;
    } while (done < last);
    return tl_flags_as_bits(fitting) == UINT32_MAX;
}

/* For a size that is a constant. GCC's memcpy would take half vectors. */
TL_SIMD TL_INLINE void copy_vectors(void *to, const void *from, size_t size) {
    size_t whole = size / TL_VECTOR_BYTES;
    for (size_t i = 0; i < whole; i++) {
        ((tl_vector_words *)to)[i] = ((const tl_vector_words *)from)[i];
    }
    memcpy((tl_vector_words *)to + whole, (const tl_vector_words *)from + whole, size % TL_VECTOR_BYTES);
}

static uint64_t bits_of_real(const char *at, size_t length) {
    double real = 0;
    tl_parse_real((tl_text){at, length}, &real);
    return tl_load_u64(&real);
}

TL_SIMD TL_INLINE tl_status add_event(const tl_json_templates *self, const tl_json_template *template, const char *at,
                                      size_t offset, tl_json_batch *batch) {
    enum { STEP = 2 * TL_VECTOR_BYTES / sizeof(uint32_t) };
    tl_u32_vector *words = template->keeps_args ? &batch->words : &batch->passing_words;
    size_t size = template->record_size;
    TL_TRY(TL_RESERVE(self->memory, &batch->events, 1));
    TL_TRY(words->count + size < TL_NONE ? TL_RESERVE(self->memory, words, size + STEP) : TL_ERROR_LIMIT);
    tl_json_event *event = &batch->events.items[batch->events.count++];
    uint32_t *record = words->items + words->count;
    copy_vectors(event, &template->event, sizeof *event);
    event->offset = template->event.offset + offset;
    event->args.place = size ? (uint32_t)words->count : 0;
    words->count += size;
    size_t done = 0;
    do {
        copy_vectors(record + done, template->record + done, STEP * sizeof *record);
        done += STEP;
    } while (TL_UNLIKELY(done < size));
    uint64_t nothing;
    char *targets[TL_HOLE_TARGETS] = {(char *)event, (char *)record, (char *)&nothing};
    for (const tl_json_hole *hole = template->holes, *end = hole + template->hole_count; hole < end; hole++) {
        const tl_hole_form *form = &self->forms[hole->form];
        uint64_t bits = TL_LIKELY(hole->form != TL_REAL_FORM)
                            ? hole->base + form->scale * tl_chosen_digits_at(at + hole->offset, form->digit_places)
                            : bits_of_real(at + hole->offset, hole->length);
        char *place = targets[hole->target] + hole->place;
        memcpy(place + hole->upper_half, &(uint32_t){(uint32_t)(bits >> 32)}, sizeof(uint32_t));
        memcpy(place, &(uint32_t){(uint32_t)bits}, sizeof(uint32_t));
    }
    return TL_OK;
}

TL_SIMD tl_status tl_json_use_templates(tl_json_templates *self, tl_json_reader *reader, tl_json_batch *batch,
                                        const char *text, const char **at) {
    size_t count_before = batch->events.count;
    const char *next = *at;
    const tl_json_outline *outline = self->outlines + self->next_outline;
    const tl_json_outline *last = self->outlines + self->outline_count;
    while (outline < last && outline->start < next) {
        outline++;
    }
    for (;; next += outline++->length) {
        if (outline == last) {
            look_ahead(self, next, reader->scanner.end);
            outline = self->outlines;
            last = outline + self->outline_count;
        }
        if (TL_UNLIKELY(outline == last || outline->start != next || !outline->template ||
                        !fits(outline->template, next, outline->length))) {
            break;
        }
        TL_TRY(add_event(self, outline->template, next, (size_t)(next - text), batch));
    }
    self->next_outline = (unsigned)(outline - self->outlines);
    *at = next;
    self->hits += batch->events.count - count_before;
    self->misses++;
    reader->predicted_events += batch->events.count - count_before;
    reader->templated_events += batch->events.count - count_before;
    return TL_OK;
}

#endif
