/*
 * The plain path cuts a body at its blanks and `=` signs, and drops a comma or bracket after a value. So two bodies are
 * cut alike if they have the same text between their values, and those values are simple: see simple_length.
 */
#include "parser/readers/ftrace/layouts.h"

#include "parser/readers/ftrace/vectors.h"

#ifdef TL_HAVE_LINE_VECTORS

enum { NAME_TO_BODY = sizeof ": " - 1, AROUND_KEY = sizeof ",\"\":" - 1 };

TL_SIMD TL_INLINE uint32_t simple_bytes(const char *at) {
    tl_bytes bytes = tl_bytes_at(at);
    return tl_bytes_within(bytes, '#', '~') & ~(tl_bytes_are(bytes, '=') | tl_bytes_are(bytes, '\\'));
}

/* A simple value is a word of ASCII with no `=`, nothing that JSON escapes, and no comma at its end. 0 for another. */
TL_SIMD TL_INLINE size_t simple_length(const char *at) {
    size_t length = tl_first_bit(~(simple_bytes(at) | (uint64_t)simple_bytes(at + TL_VECTOR_BYTES) << 32));
    return length > TL_LAYOUT_VALUE || (at + length)[-1] == ',' ? 0 : length;
}

/* The name ends at the first colon. */
TL_SIMD TL_INLINE size_t place_of(tl_text text, size_t *name_length) {
    *name_length = tl_first_bit(tl_find_in_64(text.data, ':'));
    uint64_t first = tl_load_u64(text.data) & tl_bits_below(8 * TL_MIN(*name_length, (size_t)7));
    uint64_t last = *name_length >= 8 ? tl_load_u64(text.data + *name_length - 8) : 0;
    return tl_hash_pair(first + *name_length, last, TL_MEMO_SEED) % TL_LAYOUTS;
}

TL_SIMD TL_INLINE bool split(const tl_layout *layout, tl_text text, tl_field *fields) {
    const char *at = text.data + layout->name_length + NAME_TO_BODY;
    for (size_t i = 0; i < layout->field_count; i++) {
        const tl_layout_field *field = &layout->fields[i];
        if (~tl_bytes_equal(tl_bytes_at(at), tl_bytes_at(field->before)) & tl_bits_below(field->before_length)) {
            return false;
        }
        at += field->before_length;
        fields[i] = (tl_field){{field->json + 2, (size_t)field->json_length - AROUND_KEY}, {at, simple_length(at)}, 0};
        if (!fields[i].text.length) {
            return false;
        }
        at += fields[i].text.length;
    }
    return at == text.data + text.length;
}

/* `out` has room for 64 bytes more than it needs. */
TL_SIMD TL_INLINE char *put_value(char *out, const tl_field *field) {
    enum { MOST_DIGITS = 18 };
    tl_text text = field->text;
    uint64_t others = ~(uint64_t)tl_bytes_within(tl_bytes_at(text.data), '0', '9') & tl_bits_below(text.length);
    if (TL_UNLIKELY(others <= 1 && text.length > 1 && (others || text.data[0] == '0' || text.length > MOST_DIGITS))) {
        return tl_system_put_value(out, field);
    }
    size_t is_quoted = others != 0;
    *out = '"';
    out = (char *)memcpy(out + is_quoted, text.data, 2 * (size_t)TL_VECTOR_BYTES) + text.length;
    *out = '"';
    return out + is_quoted;
}

TL_SIMD tl_status tl_write_by_layout(const tl_layout layouts[TL_LAYOUTS], tl_system_writer *writer, tl_origin at,
                                     tl_text text, char **room, bool *is_written) {
    size_t name_length;
    const tl_layout *layout = &layouts[place_of(text, &name_length)];
    tl_field fields[TL_LAYOUT_FIELDS];
    *is_written = layout->field_count &&
                  !(tl_differ_in_64(text.data, layout->name) & tl_bits_below(layout->name_length + NAME_TO_BODY)) &&
                  split(layout, text, fields);
    if (!*is_written) {
        return TL_OK;
    }
    if (!layout->other_name) {
        return tl_system_event(writer, at, (tl_text){text.data, name_length}, fields, layout->field_count);
    }
    char *json = *room;
    char *out = json;
    for (size_t i = 0; i < layout->field_count; i++) {
        memcpy(out, layout->fields[i].json, TL_LAYOUT_TEXT);
        out = put_value(out + layout->fields[i].json_length, &fields[i]);
    }
    json[0] = '{';
    *out++ = '}';
    *room = out;
    return tl_system_other(writer, at, layout->other_name, tl_text_between(json, out));
}

/* How these are read depends on more than the text between their values. */
static bool has_own_rules(tl_text name) {
    return tl_text_starts_with(name, "sched_switch") || tl_text_starts_with(name, "sched_wak") ||
           tl_text_is(name, "workqueue_execute_start") || tl_text_is(name, "clk_set_rate");
}

/* `at` is where the last value ends, or the body begins. */
TL_SIMD static bool learn_field(tl_layout_field *into, const char *at, const tl_field *field, bool is_first) {
    tl_text before = tl_text_between(at, field->text.data);
    if (!field->text.length || field->text.length != simple_length(field->text.data) ||
        before.length > TL_LAYOUT_TEXT || field->key.length + AROUND_KEY > TL_LAYOUT_TEXT ||
        (!is_first && *at != ' ') || memchr(at, '[', before.length)) {
        return false;
    }
    memcpy(into->before, at, TL_LAYOUT_TEXT);
    memcpy(into->json, ",\"", 2);
    memcpy(into->json + 2, field->key.data, field->key.length);
    memcpy(into->json + 2 + field->key.length, "\":", 2);
    into->before_length = (uint8_t)before.length;
    into->json_length = (uint8_t)(field->key.length + AROUND_KEY);
    return true;
}

TL_SIMD void tl_learn_layout(tl_layout layouts[TL_LAYOUTS], tl_text text, const tl_field_vector *fields,
                             const tl_event *event) {
    size_t name_length;
    size_t place = place_of(text, &name_length);
    if (fields->count > TL_LAYOUT_FIELDS || name_length + NAME_TO_BODY >= sizeof layouts->name ||
        text.data[name_length + 1] != ' ' || has_own_rules((tl_text){text.data, name_length})) {
        return;
    }
    tl_layout_field learned[TL_LAYOUT_FIELDS];
    const char *at = text.data + name_length + NAME_TO_BODY;
    for (size_t i = 0; i < fields->count; i++) {
        if (!learn_field(&learned[i], at, &fields->items[i], i == 0)) {
            return;
        }
        at = fields->items[i].text.data + fields->items[i].text.length;
    }
    if (at == text.data + text.length) {
        tl_layout *layout = &layouts[place];
        bool is_other = event->kind == TL_EVENT_OTHER && event->other.meant == TL_EVENT_OTHER;
        memcpy(layout->name, text.data, sizeof layout->name);
        memcpy(layout->fields, learned, fields->count * sizeof *learned);
        layout->name_length = (uint8_t)name_length;
        layout->field_count = (uint8_t)fields->count;
        layout->other_name = is_other ? event->other.name : TL_NO_STRING;
    }
}

#endif
