/* Events that have no table of their own: their fields become JSON, for ftrace_event. */
#include "base/digits.h"
#include "base/json_string.h"
#include "parser/trackers/system/writer.h"

enum { MOST_NUMBER_BYTES = 24 };

/* Whether the text is an integer that fits 64 bits, as JSON would spell it. */
static bool is_json_integer(tl_text text) {
    size_t sign = text.length > 1 && text.data[0] == '-';
    if (!text.length || text.length - sign > 18 || (text.data[sign] == '0' && text.length > 1)) {
        return false;
    }
    for (size_t i = sign; i < text.length; i++) {
        if (!tl_is_digit(text.data[i])) {
            return false;
        }
    }
    return true;
}

char *tl_system_put_value(char *out, const tl_field *field) {
    if (!field->text.data) {
        return out + tl_format_integer(field->number, out);
    }
    /* A CPU's number is padded to three digits. Longer runs of digits with a leading zero are masks and pointers. */
    tl_text digits = field->text;
    while (field->text.length <= 3 && digits.length > 1 && digits.data[0] == '0' && tl_is_digit(digits.data[1])) {
        digits = tl_text_after(digits, 1);
    }
    if (is_json_integer(digits)) {
        memcpy(out, digits.data, digits.length);
        return out + digits.length;
    }
    return tl_write_json_string(out, field->text);
}

tl_status tl_system_other(tl_system_writer *writer, tl_origin at, tl_string name, tl_text json) {
    tl_event event = tl_event_at(at, TL_EVENT_OTHER);
    event.other.meant = TL_EVENT_OTHER;
    event.other.name = name;
    TL_TRY(tl_writer_field(writer, json, &event, &event.other.fields));
    return tl_writer_push(writer, &event);
}

tl_status tl_write_other(tl_system_writer *writer, tl_origin at, tl_event_kind meant, tl_text name,
                         const tl_field *fields, size_t count) {
    tl_buffer *json = &writer->state->scratch;
    size_t most = sizeof "{}";
    for (size_t i = 0; i < count; i++) {
        most +=
            tl_json_string_size(fields[i].key) + tl_json_string_size(fields[i].text) + MOST_NUMBER_BYTES + sizeof ":,";
    }
    json->count = 0;
    TL_TRY(TL_RESERVE(writer->state->memory, json, most));
    char *out = json->items;
    *out++ = '{';
    for (size_t i = 0; i < count; i++) {
        if (i) {
            *out++ = ',';
        }
        out = tl_write_json_string(out, fields[i].key);
        *out++ = ':';
        out = tl_system_put_value(out, &fields[i]);
    }
    *out++ = '}';
    tl_event event = tl_event_at(at, TL_EVENT_OTHER);
    event.other.meant = (uint8_t)meant;
    TL_TRY(tl_writer_string(writer, name, &event.other.name));
    TL_TRY(tl_writer_string(writer, tl_text_between(json->items, out), &event.other.fields));
    return tl_writer_push(writer, &event);
}
