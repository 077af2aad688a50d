#include "pvar/lax_yaml.h"

/* A line of the form `- key : value`, with any number of dashes. */
typedef struct key_line {
    size_t key_column;
    tl_text key;
    tl_text before_value;
    tl_text value;
} key_line;

static bool split_key(const tl_pvar_line *line, key_line *parts) {
    tl_text rest = line->text;
    while (rest.length > 1 && rest.data[0] == '-' && tl_is_space(rest.data[1])) {
        rest = tl_text_trim(tl_text_after(rest, 1));
    }
    const char *colon = memchr(rest.data, ':', rest.length);
    const char *end = rest.data + rest.length;
    if (!colon || colon + 1 == end || !tl_is_space(colon[1]) || strchr("'\"[{", rest.data[0])) {
        return false;
    }
    parts->key_column = line->indent + (size_t)(rest.data - line->text.data);
    parts->key = tl_text_trim(tl_text_between(rest.data, colon));
    parts->value = tl_text_trim(tl_text_between(colon + 1, end));
    parts->before_value = tl_text_between(line->text.data, parts->value.data);
    return true;
}

static tl_text without_comment(tl_text value) {
    for (size_t at = 1; at < value.length; at++) {
        if (value.data[at] == '#' && tl_is_space(value.data[at - 1])) {
            return tl_text_trim((tl_text){value.data, at});
        }
    }
    return value;
}

static tl_status append_indent(tl_memory *memory, tl_buffer *yaml, size_t count) {
    for (size_t column = 0; column < count; column++) {
        TL_TRY(tl_buffer_append(memory, yaml, " ", 1));
    }
    return TL_OK;
}

static tl_status append_line(tl_memory *memory, tl_buffer *yaml, size_t indent, tl_text text) {
    TL_TRY(append_indent(memory, yaml, indent));
    TL_TRY(tl_utf8_append_repaired(memory, yaml, text));
    return tl_buffer_append(memory, yaml, "\n", 1);
}

/* The line up to its value, with blanks for tabs. */
static tl_status append_key(tl_memory *memory, tl_buffer *yaml, const tl_pvar_line *line, const key_line *parts) {
    TL_TRY(append_indent(memory, yaml, line->indent));
    size_t start = yaml->count;
    TL_TRY(tl_utf8_append_repaired(memory, yaml, parts->before_value));
    for (size_t at = start; at < yaml->count; at++) {
        if (yaml->items[at] == '\t') {
            yaml->items[at] = ' ';
        }
    }
    return TL_OK;
}

static tl_status append_quoted(tl_memory *memory, tl_buffer *yaml, tl_text value) {
    TL_TRY(tl_buffer_append(memory, yaml, "'", 1));
    for (const char *quote; (quote = memchr(value.data, '\'', value.length));) {
        tl_text piece = tl_text_between(value.data, quote + 1);
        TL_TRY(tl_utf8_append_repaired(memory, yaml, piece));
        TL_TRY(tl_buffer_append(memory, yaml, "'", 1));
        value = tl_text_after(value, piece.length);
    }
    TL_TRY(tl_utf8_append_repaired(memory, yaml, value));
    return tl_buffer_append(memory, yaml, "'\n", 2);
}

/* `|` or `>`, alone or with the signs that say how to indent and end the value. */
static bool opens_block(tl_text value) {
    return (value.data[0] == '|' || value.data[0] == '>') && value.length <= 3 &&
           (value.length < 2 || strchr("+-123456789", value.data[1])) &&
           (value.length < 3 || strchr("+-123456789", value.data[2]));
}

/* `lines` are a key's line and the deeper ones after it. */
static tl_status append_entry(tl_memory *memory, tl_buffer *yaml, const tl_pvar_line *lines, size_t count,
                              const key_line *parts) {
    tl_text value = without_comment(parts->value);
    TL_TRY(append_key(memory, yaml, lines, parts));
    if (opens_block(value)) {
        TL_TRY(tl_buffer_printf(memory, yaml, "%c%s\n", value.data[0], tl_text_find(value, "-") ? "-" : ""));
        for (size_t line = 1; line < count; line++) {
            TL_TRY(append_line(memory, yaml, parts->key_column + 1, lines[line].text));
        }
        return TL_OK;
    }
    if (count == 1 && !strchr("'\"&!", value.data[0])) {
        return append_quoted(memory, yaml, value);
    }
    /* A value of several lines is left to YAML's rules, which tell it from a key that is indented too far. */
    TL_TRY(append_line(memory, yaml, 0, parts->value));
    for (size_t line = 1; line < count; line++) {
        TL_TRY(append_line(memory, yaml, lines[line].indent, lines[line].text));
    }
    return TL_OK;
}

tl_status tl_lax_yaml_rewrite(tl_memory *memory, const tl_pvar_line *lines, size_t count, tl_buffer *yaml) {
    for (size_t line = 0, next; line < count; line = next) {
        key_line parts;
        next = line + 1;
        if (!split_key(&lines[line], &parts) || parts.value.data[0] == '#' || tl_text_is(parts.key, "pvars") ||
            tl_text_is(parts.key, "categories")) {
            TL_TRY(append_line(memory, yaml, lines[line].indent, lines[line].text));
            continue;
        }
        while (next < count && lines[next].indent > parts.key_column) {
            next++;
        }
        TL_TRY(append_entry(memory, yaml, &lines[line], next - line, &parts));
    }
    return TL_OK;
}
