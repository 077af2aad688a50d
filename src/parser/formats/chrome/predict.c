/* The predictor's inner loop. Each reader of a value returns what follows it, or NULL to give the event up. The zero
 * bytes after the text match no gap and end every scan, so nothing here checks for the end. */
#include "parser/formats/chrome/predictor.h"

#if TL_HAVE_SIMD

enum { LONGEST_ARRAY = 4096 };

TL_SIMD TL_INLINE bool matches(const tl_json_gap *gap, const char *at, tl_bytes first) {
    if (~tl_bytes_equal(first, tl_bytes_at(gap->text)) & gap->first_bytes) {
        return false;
    }
    if (TL_LIKELY(gap->length <= TL_VECTOR_BYTES)) {
        return true;
    }
    for (size_t done = TL_VECTOR_BYTES; done < gap->length; done += TL_VECTOR_BYTES) {
        uint32_t differences = ~tl_bytes_equal(tl_bytes_at(at + done), tl_bytes_at(gap->text + done));
        if (differences && done + (uint32_t)__builtin_ctz(differences) < gap->length) {
            return false;
        }
    }
    return true;
}

/* ---- Numbers ---- */

TL_SIMD TL_INLINE uint64_t non_digits(const char *at) {
    return ~(uint64_t)tl_bytes_within(tl_bytes_at(at), '0', '9');
}

TL_INLINE bool ends_number(char c) {
    static const bool ends[256] = {
        [','] = true, ['}'] = true, [' '] = true, ['\n'] = true, ['\r'] = true, ['\t'] = true, ['\0'] = true};
    return ends[(unsigned char)c];
}

TL_SIMD TL_INLINE const char *read_integer(const char *at, int64_t *value) {
    unsigned count = (unsigned)__builtin_ctzll(non_digits(at));
    if (TL_UNLIKELY(count - 1 >= 16 || !ends_number(at[count]))) {
        return NULL;
    }
    *value = (int64_t)tl_digits_at(at, count);
    return at + count;
}

/* Microseconds with up to three decimals, as nanoseconds. */
TL_SIMD TL_INLINE const char *read_time(const char *at, int64_t *time) {
    static const uint64_t scales[] = {0, 100, 10, 1};
    uint64_t others = non_digits(at);
    unsigned whole = (unsigned)__builtin_ctzll(others);
    if (TL_UNLIKELY(whole - 1 >= 16 || (whole == 16 && *at == '9'))) {
        return NULL;
    }
    uint64_t value = tl_digits_at(at, whole) * 1000;
    at += whole;
    if (*at == '.') {
        unsigned decimals = (unsigned)__builtin_ctzll(others >> (whole + 1));
        if (TL_UNLIKELY(decimals - 1 >= 3)) {
            return NULL;
        }
        value += tl_digits_at(at + 1, decimals) * scales[decimals];
        at += decimals + 1;
    }
    *time = (int64_t)value;
    return TL_LIKELY(ends_number(*at)) ? at : NULL;
}

/* ---- Strings and arrays ---- */

/* A string with no escape and no control character. */
TL_SIMD TL_INLINE const char *read_string(tl_json_scanner *scanner, const char *at, tl_string *id) {
    if (TL_UNLIKELY(*at != '"')) {
        return NULL;
    }
    const char *end = at + 1;
    for (;; end += TL_VECTOR_BYTES) {
        tl_bytes bytes = tl_bytes_at(end);
        uint32_t stops = tl_bytes_are(bytes, '"') | tl_bytes_are(bytes, '\\') | tl_bytes_within(bytes, 0, 0x1f);
        if (stops) {
            end += __builtin_ctz(stops);
            break;
        }
    }
    tl_text text = tl_text_between(at + 1, end);
    bool is_read = *end == '"' && text.length <= TL_MAX_STRING &&
                   tl_json_check(scanner, tl_intern(&scanner->strings, text, id)) == TL_JSON_OK;
    return TL_LIKELY(is_read) ? end + 1 : NULL;
}

TL_SIMD TL_INLINE const char *read_repeated_string(tl_json_scanner *scanner, tl_json_gap *gap, const char *at,
                                                   tl_string *id) {
    if (gap->last_id && !(~tl_bytes_equal(tl_bytes_at(at), tl_bytes_at(gap->last)) & gap->last_bytes)) {
        *id = gap->last_id;
        return at + gap->last_length;
    }
    const char *end = read_string(scanner, at, id);
    if (end && end - at < TL_VECTOR_BYTES && !scanner->strings.repairs) {
        memcpy(gap->last, at, TL_VECTOR_BYTES);
        gap->last_length = (uint32_t)(end - at);
        gap->last_bytes = (1U << gap->last_length) - 1;
        gap->last_id = *id;
    }
    return end;
}

TL_INLINE const char *read_letter(const char *at, char *letter) {
    *letter = at[1];
    return TL_LIKELY(at[0] == '"' && at[2] == '"' && tl_lower(at[1]) >= 'a' && tl_lower(at[1]) <= 'z') ? at + 3 : NULL;
}

/* Up to the end of the next key or object. The hash only chooses a known array to compare with, so it may be weak. */
TL_SIMD TL_INLINE tl_text text_around_array(const char *at, uint64_t seed, uint64_t *hash) {
    tl_vector_words sum = {0};
    size_t length = 0;
    for (; length < LONGEST_ARRAY; length += TL_VECTOR_BYTES) {
        tl_bytes bytes = tl_bytes_at(at + length);
        uint32_t stops = (tl_bytes_are(bytes, '"') & tl_bytes_are(tl_bytes_at(at + length + 1), ':')) |
                         tl_bytes_are(bytes, '}') | tl_bytes_are(bytes, 0);
        sum = (sum << 5) - sum;
        if (stops) {
            size_t rest = (size_t)__builtin_ctz(stops);
            sum += *(const tl_vector_words *)(at + length) & *tl_vector_mask(rest);
            length += rest;
            break;
        }
        sum += *(const tl_vector_words *)(at + length);
    }
    *hash = tl_hash_vector(&sum, seed);
    return (tl_text){at, length};
}

/* Both are followed by a vector of readable bytes. */
TL_SIMD TL_INLINE bool is_same_text(const char *a, const char *b, size_t length) {
    uint32_t differences = 0;
    size_t done = 0;
    for (; done + TL_VECTOR_BYTES <= length; done += TL_VECTOR_BYTES) {
        differences |= ~tl_bytes_equal(tl_bytes_at(a + done), tl_bytes_at(b + done));
    }
    return !(differences |
             (~tl_bytes_equal(tl_bytes_at(a + done), tl_bytes_at(b + done)) & ((1U << (length - done)) - 1)));
}

TL_SIMD TL_INLINE const char *read_array(tl_json_reader *reader, tl_string key, const char *at) {
    const tl_json_predictor *self = reader->predictor;
    uint64_t hash;
    tl_text text = text_around_array(at, self->seed + 2 * (uint64_t)key, &hash);
    const tl_json_known_array *known = &self->arrays[hash & self->array_mask];
    if (TL_LIKELY(known->length == text.length && known->key == key && is_same_text(known->text, at, text.length))) {
        return tl_json_check(&reader->scanner, tl_arg_add_group(&reader->args, known->group)) == TL_JSON_OK
                   ? at + known->array_length
                   : NULL;
    }
    reader->scanner.at = at;
    return tl_json_learn_array(reader, key, text, hash) == TL_JSON_OK ? reader->scanner.at : NULL;
}

/* Up to 15 digits around a point. They and the power of ten are exact doubles, so one division rounds correctly. */
TL_SIMD TL_INLINE bool read_fraction(const char *at, double *value) {
    static const uint32_t powers[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
    uint64_t others = non_digits(at);
    unsigned whole = (unsigned)__builtin_ctzll(others);
    if (whole - 1 >= 7 || at[whole] != '.') {
        return false;
    }
    unsigned decimals = (unsigned)__builtin_ctzll(others >> (whole + 1));
    const char *fraction = at + whole + 1;
    if (decimals - 1 >= 8 || !ends_number(fraction[decimals])) {
        return false;
    }
    int64_t digits = (int64_t)(tl_digits_at(at, whole) * powers[decimals] + tl_digits_at(fraction, decimals));
    *value = (double)digits / powers[decimals];
    return true;
}

/* Such as 0.34 and -1: a number that needs no scanner. */
TL_SIMD static const char *read_other_number(tl_json_reader *reader, tl_string key, const char *at) {
    tl_bytes bytes = tl_bytes_at(at);
    tl_text text = {
        at, (size_t)__builtin_ctzll(~(uint64_t)(tl_bytes_within(bytes, '0', '9') | tl_bytes_within(bytes, '-', '.')))};
    int64_t integer;
    double real;
    tl_status status;
    if (!ends_number(at[text.length]) || key == reader->correlation_key || key == reader->rank_key) {
        return NULL;
    }
    bool is_fraction = read_fraction(at, &real);
    if (!is_fraction && tl_parse_integer(text, &integer)) {
        status = tl_arg_add_integer(&reader->args, key, integer);
    } else if (is_fraction || tl_parse_real(text, &real)) {
        status = tl_arg_add_real(&reader->args, key, real);
    } else {
        return NULL;
    }
    return tl_json_check(&reader->scanner, status) == TL_JSON_OK ? at + text.length : NULL;
}

/* ---- Values ---- */

static const char *read_plainly(tl_json_reader *reader, const tl_json_gap *gap, const char *at) {
    reader->scanner.at = at;
    return reader->scanner.status == TL_OK && tl_json_read_field(reader, gap->field, gap->key) == TL_JSON_OK
               ? reader->scanner.at
               : NULL;
}

TL_SIMD TL_INLINE const char *read_arg(tl_json_reader *reader, tl_json_gap *gap, const char *at) {
    tl_json_scanner *scanner = &reader->scanner;
    int64_t integer;
    tl_string text;
    const char *end = NULL;
    tl_status status = TL_OK;
    if (*at == '[') {
        return read_array(reader, gap->key, at);
    }
    if (*at != '"') {
        end = read_integer(at, &integer);
        if (TL_LIKELY(end)) {
            tl_json_note_integer(reader, gap->key, integer);
            status = tl_arg_add_integer(&reader->args, gap->key, integer);
        } else {
            end = read_other_number(reader, gap->key, at);
        }
    } else if (gap->key != reader->correlation_key && gap->key != reader->rank_key) {
        end = read_repeated_string(scanner, gap, at, &text);
        status = end ? tl_arg_add_text(&reader->args, gap->key, text) : TL_OK;
    }
    if (TL_UNLIKELY(!end)) {
        return read_plainly(reader, gap, at);
    }
    return tl_json_check(scanner, status) == TL_JSON_OK ? end : NULL;
}

TL_SIMD TL_INLINE const char *read_id(tl_json_event *event, const char *at, int64_t *id, tl_event_flag is_text) {
    event->flags &= (uint16_t)~is_text;
    if (TL_LIKELY(*at != '"')) {
        return read_integer(at, id);
    }
    unsigned count = (unsigned)__builtin_ctzll(non_digits(at + 1));
    if (count - 1 >= 16 || at[count + 1] != '"') {
        return NULL;
    }
    *id = (int64_t)tl_digits_at(at + 1, count);
    return at + count + 2;
}

TL_SIMD TL_INLINE const char *read_value(tl_json_reader *reader, tl_json_event *event, tl_json_gap *gap,
                                         const char *at) {
    const char *end = NULL;
    char letter;
    switch (gap->field) {
    case TL_FIELD_PHASE:
        end = read_letter(at, &event->phase);
        break;
    case TL_FIELD_NAME:
        end = read_string(&reader->scanner, at, &event->name);
        break;
    case TL_FIELD_CATEGORY:
        end = read_repeated_string(&reader->scanner, gap, at, &event->category);
        break;
    case TL_FIELD_PID:
        end = read_id(event, at, &event->pid, TL_EVENT_PID_IS_TEXT);
        break;
    case TL_FIELD_TID:
        end = read_id(event, at, &event->tid, TL_EVENT_TID_IS_TEXT);
        break;
    case TL_FIELD_ID:
        event->flags |= TL_EVENT_HAS_ID;
        end = read_id(event, at, &event->id, TL_EVENT_ID_IS_TEXT);
        break;
    case TL_FIELD_TS:
        end = read_time(at, &event->ts);
        break;
    case TL_FIELD_DUR:
        end = read_time(at, &event->dur);
        break;
    case TL_FIELD_THREAD_TS:
        end = read_time(at, &reader->thread_ts);
        break;
    case TL_FIELD_THREAD_DUR:
        end = read_time(at, &reader->thread_dur);
        break;
    case TL_FIELD_INSTANT_SCOPE:
        end = read_letter(at, &event->instant_scope);
        break;
    case TL_FIELD_BINDING:
        event->flags |= TL_EVENT_BINDS_ENCLOSING;
        end = read_letter(at, &letter);
        end = letter == 'e' ? end : NULL;
        break;
    default:
        break;
    }
    return TL_LIKELY(end) ? end : read_plainly(reader, gap, at);
}

TL_SIMD static tl_json_gap *match_loosely(tl_json_predictor *self, const tl_json_gap *previous, const char *at) {
    tl_json_gap *gap = self->loose[previous ? tl_gap_start_after(previous->field) : TL_BEFORE_EVENT];
    for (tl_bytes bytes = tl_bytes_at(at); gap && !matches(gap, at, bytes);) {
        gap = gap->alternative;
    }
    self->loose_matches += gap != NULL;
    return gap;
}

/* The gap at `at` among `gap` and its alternatives; NULL if it is none that has been learned. */
TL_SIMD TL_INLINE tl_json_gap *match(tl_json_predictor *self, const tl_json_gap *previous, tl_json_gap *gap,
                                     const char *at) {
    for (tl_bytes bytes = tl_bytes_at(at); gap; gap = gap->alternative) {
        if (matches(gap, at, bytes)) {
            return gap;
        }
    }
    return match_loosely(self, previous, at);
}

TL_SIMD TL_INLINE const char *read_event(tl_json_reader *reader, const char *at, tl_json_gap **last) {
    tl_json_event *event = reader->event;
    tl_json_gap *gap = match(reader->predictor, NULL, reader->predictor->first, at);
    event->offset += gap ? gap->brace : 0;
    for (; TL_LIKELY(gap); gap = match(reader->predictor, gap, gap->next, at)) {
        at += gap->length;
        tl_json_sighting value = {at, NULL, gap->field, gap->key, (uint32_t)reader->args.words.count};
        if (gap->field == TL_FIELD_ARG) {
            at = read_arg(reader, gap, at);
        } else if (gap->field < TL_FIELD_ARG) {
            at = read_value(reader, event, gap, at);
        } else {
            *last = gap;
            return TL_UNLIKELY(reader->scanner.repairs || reader->scanner.strings.repairs) ? NULL : at;
        }
        value.end = at;
        if (TL_UNLIKELY(!at || tl_json_check(&reader->scanner, TL_PUSH(reader->scanner.memory, &reader->sightings,
                                                                       value)) != TL_JSON_OK)) {
            break;
        }
    }
    return NULL;
}

TL_SIMD tl_status tl_json_predict(tl_json_reader *reader, tl_json_batch *batch, const char *text) {
    tl_json_review_gaps(reader->predictor);
    tl_json_templates *templates = &reader->predictor->templates;
    for (const char *at = reader->scanner.at;;) {
        bool uses_templates = !templates->pause;
        templates->pause -= !uses_templates;
        TL_TRY(uses_templates ? tl_json_use_templates(templates, reader, batch, text, &at) : TL_OK);
        TL_TRY(TL_RESERVE(reader->scanner.memory, &batch->events, 1));
        tl_json_begin_event(reader, batch, (size_t)(at - text));
        tl_json_gap *last;
        const char *end = read_event(reader, at, &last);
        if (TL_UNLIKELY(!end)) {
            reader->scanner.at = at;
            return reader->scanner.status;
        }
        TL_TRY(tl_json_end_event(reader, batch, &last->last_id));
        TL_TRY(uses_templates
                   ? tl_json_learn_template(templates, reader, batch, tl_text_between(at, end), (size_t)(at - text))
                   : TL_OK);
        reader->predicted_events++;
        at = end;
    }
}

#else

tl_status tl_json_predict(tl_json_reader *reader, tl_json_batch *batch, const char *text) {
    (void)batch;
    (void)text;
    return reader->scanner.status; /* never called: such a machine has no predictor */
}

#endif
