/* Which digits of an event may become holes of its template: those that change nothing but one value. */
#include "parser/formats/chrome/templates.h"

enum { LONGEST_NUMBER = 32 };

static uint8_t form_of(size_t whole, size_t decimals, bool is_time) {
    return (uint8_t)(whole * TL_FORMS_PER_LENGTH + (is_time ? decimals : TL_TIME_DECIMALS + 1));
}

static uint64_t scale_of(size_t decimals, bool is_time) {
    static const uint64_t scales[TL_TIME_DECIMALS + 1] = {1000, 100, 10, 1};
    return is_time ? scales[decimals] : 1;
}

static void describe_form(tl_hole_form *forms, size_t whole, size_t decimals, bool is_time) {
    tl_hole_form *form = &forms[form_of(whole, decimals, is_time)];
    form->scale = scale_of(decimals, is_time);
    for (int i = 0; i < TL_HOLE_BYTES; i++) {
        int digit = i + (int)(whole + decimals) - TL_HOLE_BYTES;
        form->digit_places[i] = (int8_t)(digit < 0 ? -1 : digit + (digit >= (int)whole));
    }
}

void tl_json_describe_forms(tl_hole_form forms[TL_HOLE_FORMS]) {
    for (size_t whole = 1; whole <= TL_HOLE_BYTES; whole++) {
        describe_form(forms, whole, 0, false);
        for (size_t decimals = 0; decimals <= TL_TIME_DECIMALS; decimals++) {
            describe_form(forms, whole, decimals, true);
        }
    }
}

/* A value that is digits, with perhaps a point and more digits. */
typedef struct number {
    tl_text text;
    size_t offset;
    size_t whole;
    size_t decimals;
    bool is_time; /* microseconds, which are kept as nanoseconds */
} number;

static bool measure(const tl_json_sighting *value, const char *start, number *found) {
    const char *point = value->begin;
    while (point < value->end && tl_is_digit(*point)) {
        point++;
    }
    const char *end = point + (point < value->end && *point == '.');
    while (end < value->end && tl_is_digit(*end)) {
        end++;
    }
    *found = (number){tl_text_between(value->begin, end), (size_t)(value->begin - start),
                      (size_t)(point - value->begin), end > point ? (size_t)(end - point - 1) : 0};
    return end == value->end && found->whole && (found->decimals || end == point) &&
           found->text.length <= LONGEST_NUMBER;
}

/* Where a number goes, and the values that are kept there in the same way. */
typedef struct destination {
    tl_hole_target target;
    size_t place;
    uint64_t least;
    uint64_t most;
} destination;

/* The hole takes as many of the last digits as leave the value within the destination's limits, whatever they are.
 * Gives the count of holes, 0 or 1. */
static size_t make_hole(number digits, destination to, tl_json_hole *hole) {
    int shift = digits.is_time ? TL_TIME_DECIMALS : 0;
    int64_t value;
    if (digits.decimals > (size_t)shift || !tl_parse_scaled(digits.text, shift, &value) || (uint64_t)value > to.most) {
        return 0;
    }
    size_t count = TL_MIN(digits.whole + digits.decimals, (size_t)TL_HOLE_BYTES - !!digits.decimals);
    uint64_t range = scale_of(digits.decimals, digits.is_time);
    for (size_t i = 0; i < count; i++) {
        range *= 10;
    }
    uint64_t base = 0;
    for (; count > digits.decimals; count--, range /= 10) {
        base = (uint64_t)value / range * range;
        if (base >= to.least && range - 1 <= to.most - base) {
            break;
        }
    }
    if (count == digits.decimals) {
        return 0;
    }
    size_t fixed = digits.whole + digits.decimals - count;
    *hole = (tl_json_hole){base,
                           (uint16_t)(digits.offset + fixed),
                           (uint16_t)to.place,
                           (uint8_t)(digits.text.length - fixed),
                           form_of(digits.whole - fixed, digits.decimals, digits.is_time),
                           to.target,
                           to.most > UINT32_MAX ? sizeof(uint32_t) : 0};
    return 1;
}

/* An integer takes one word if it can. */
static size_t make_argument_hole(number digits, size_t word, tl_json_hole *hole) {
    size_t place = word * sizeof(uint32_t);
    return make_hole(digits, (destination){TL_INTO_RECORD, place, 0, UINT32_MAX}, hole) ||
           make_hole(digits, (destination){TL_INTO_RECORD, place, UINT32_MAX + (uint64_t)1, INT64_MAX}, hole);
}

/* The event has a copy of two arguments, which a second hole fills from the same digits. */
static size_t holes_of_argument(const tl_json_reader *reader, const tl_json_sighting *value, number digits,
                                tl_json_hole *holes) {
    size_t place = value->word * sizeof(uint32_t);
    bool is_rank = value->key == reader->rank_key;
    if (!is_rank && value->key != reader->correlation_key) {
        *holes = (tl_json_hole){0,
                                (uint16_t)digits.offset,
                                (uint16_t)place,
                                (uint8_t)digits.text.length,
                                TL_REAL_FORM,
                                TL_INTO_RECORD,
                                sizeof(uint32_t)};
        return digits.decimals ? 1 : make_argument_hole(digits, value->word, holes);
    }
    if (is_rank ? !make_hole(digits, (destination){TL_INTO_RECORD, place, 0, TL_NONE - 1}, holes)
                : !make_argument_hole(digits, value->word, holes)) {
        return 0;
    }
    holes[1] = holes[0];
    holes[1].target = TL_INTO_EVENT;
    holes[1].place = is_rank ? offsetof(tl_json_event, rank) : offsetof(tl_json_event, correlation);
    holes[1].upper_half = is_rank ? 0 : sizeof(uint32_t);
    return 2;
}

static size_t words_of(int64_t value) {
    return (uint64_t)value > UINT32_MAX ? 2 : 1;
}

/* A thread's own time and duration are the last arguments of the record, if they are kept. */
static size_t holes_of_thread_time(const tl_json_reader *reader, tl_json_field field, number digits, size_t record_size,
                                   tl_json_hole *hole) {
    bool is_kept = tl_json_keeps_thread_dur(reader);
    size_t word = record_size - (is_kept ? words_of(reader->thread_dur) : 0);
    if (field == TL_FIELD_THREAD_TS) {
        is_kept = tl_json_keeps_thread_ts(reader);
        word -= words_of(reader->thread_ts);
    }
    digits.is_time = true;
    return is_kept ? make_argument_hole(digits, word, hole)
                   : make_hole(digits, (destination){TL_INTO_NOTHING, .most = INT64_MAX}, hole);
}

static size_t holes_of_field(tl_json_field field, number digits, tl_json_hole *hole) {
    static const struct {
        tl_json_field field;
        bool is_time;
        tl_hole_target target;
        size_t place;
    } fields[] = {
        {TL_FIELD_TS, true, TL_INTO_EVENT, offsetof(tl_json_event, ts)},
        {TL_FIELD_DUR, true, TL_INTO_EVENT, offsetof(tl_json_event, dur)},
        {TL_FIELD_PID, false, TL_INTO_EVENT, offsetof(tl_json_event, pid)},
        {TL_FIELD_TID, false, TL_INTO_EVENT, offsetof(tl_json_event, tid)},
        {TL_FIELD_ID, false, TL_INTO_EVENT, offsetof(tl_json_event, id)},
        {TL_FIELD_BIND_ID, false, TL_INTO_EVENT, offsetof(tl_json_event, bind_id)},
        {TL_FIELD_UNKNOWN, true, TL_INTO_NOTHING},
    };
    for (size_t i = 0; i < TL_COUNT(fields); i++) {
        if (fields[i].field == field) {
            digits.is_time = fields[i].is_time;
            return make_hole(digits, (destination){fields[i].target, fields[i].place, 0, INT64_MAX}, hole);
        }
    }
    return 0;
}

/* What a value sets in the event, as a bit. */
static uint32_t bit_of(const tl_json_reader *reader, const tl_json_sighting *value) {
    if (value->field == TL_FIELD_ARG) {
        return (uint32_t)(value->key == reader->correlation_key) << 30 | (uint32_t)(value->key == reader->rank_key)
                                                                             << 31;
    }
    return value->field == TL_FIELD_UNKNOWN ? 0 : 1U << (value->field == TL_FIELD_ID2 ? TL_FIELD_ID : value->field);
}

bool tl_json_find_numbers(const tl_json_reader *reader, const char *start, size_t record_size,
                          tl_json_hole holes[TL_MOST_HOLES], size_t *count) {
    uint32_t bits = 0;
    *count = 0;
    for (size_t i = 0; i < reader->sightings.count; i++) {
        const tl_json_sighting *value = &reader->sightings.items[i];
        number digits;
        if (bits & bit_of(reader, value)) { /* it is set twice, and a hole would overrule what follows it */
            return false;
        }
        bits |= bit_of(reader, value);
        if (*count + 2 > TL_MOST_HOLES || !measure(value, start, &digits)) {
            continue;
        }
        bool is_thread_time = value->field == TL_FIELD_THREAD_TS || value->field == TL_FIELD_THREAD_DUR;
        *count += value->field == TL_FIELD_ARG ? holes_of_argument(reader, value, digits, holes + *count)
                  : is_thread_time ? holes_of_thread_time(reader, value->field, digits, record_size, holes + *count)
                                   : holes_of_field(value->field, digits, holes + *count);
    }
    return true;
}
