#include "parser/readers/csv/fields.h"

/* A title is short. Looking further would only slow down the detection of every other format. */
enum { MOST_TITLE_LINES = 32 };

tl_text tl_csv_take_line(tl_csv_dialect dialect, tl_text *rest) {
    const char *end = memchr(rest->data, dialect.line_end, rest->length);
    tl_text line = end ? tl_text_between(rest->data, end) : *rest;
    *rest = tl_text_after(*rest, line.length + (end != NULL));
    while (line.length && line.data[line.length - 1] == '\r') {
        line.length--;
    }
    return line;
}

TL_INLINE const char *skip_blanks(const char *at, const char *end, char delimiter) {
    while (at < end && (*at == ' ' || *at == '\t') && *at != delimiter) {
        at++;
    }
    return at;
}

/* Returns the delimiter or the end after a quoted field; NULL if it is not closed. A single quote that stands before
 * neither is text, since rocprofv3 does not double those in names. */
TL_INLINE const char *take_quoted(const char *first, const char *end, char delimiter, tl_text *field) {
    for (const char *at = first; (at = memchr(at, '"', (size_t)(end - at)));) {
        const char *next = skip_blanks(at + 1, end, delimiter);
        if (next == end || *next == delimiter) {
            *field = tl_text_between(first, at);
            return next;
        }
        at += 1 + (at[1] == '"');
    }
    return NULL;
}

TL_INLINE const char *take_plain(const char *first, const char *end, char delimiter, tl_text *field) {
    const char *at = first;
    while (at < end && *at != delimiter) {
        at++;
    }
    *field = tl_text_between(first, at);
    while (field->length && tl_is_space(first[field->length - 1])) {
        field->length--;
    }
    return at;
}

TL_INLINE const char *take_field(char delimiter, const char *at, const char *end, tl_text *field) {
    at = skip_blanks(at, end, delimiter);
    return at < end && *at == '"' ? take_quoted(at + 1, end, delimiter, field) : take_plain(at, end, delimiter, field);
}

const char *tl_csv_take_field(char delimiter, const char *at, const char *end, tl_text *field) {
    return take_field(delimiter, at, end, field);
}

bool tl_csv_split(tl_csv_dialect dialect, tl_text text, tl_csv_record *record) {
    record->count = record->filled = 0;
    for (const char *at = text.data, *end = at + text.length;; at++) {
        tl_text field;
        at = take_field(dialect.delimiter, at, end, &field);
        if (!at) {
            return false;
        }
        if (record->count < TL_CSV_MAX_COLUMNS) {
            record->fields[record->count] = field;
        }
        record->count++;
        record->filled = field.length ? record->count : record->filled;
        if (at == end) {
            return true;
        }
    }
}

static bool counts_in_name(char c) {
    return tl_is_digit(c) || (tl_lower(c) >= 'a' && tl_lower(c) <= 'z');
}

bool tl_csv_is_same_name(tl_text a, tl_text b) {
    for (size_t i = 0, k = 0;; i++, k++) {
        while (i < a.length && !counts_in_name(a.data[i])) {
            i++;
        }
        while (k < b.length && !counts_in_name(b.data[k])) {
            k++;
        }
        if (i == a.length || k == b.length) {
            return i == a.length && k == b.length;
        }
        if (tl_lower(a.data[i]) != tl_lower(b.data[k])) {
            return false;
        }
    }
}

size_t tl_csv_place(const tl_csv_header *header, const char *names) {
    for (;; names++) {
        tl_text name = {names, strcspn(names, "|")};
        for (size_t place = 0; place < header->count; place++) {
            if (tl_csv_is_same_name(header->names[place], name)) {
                return place;
            }
        }
        names += name.length;
        if (!*names) {
            return TL_CSV_ABSENT;
        }
    }
}

tl_text tl_csv_before_binary(tl_text head) {
    const char *zeros = head.length ? memmem(head.data, head.length, "\0\0", 2) : NULL;
    return zeros ? tl_text_between(head.data, zeros) : head;
}

bool tl_csv_find_header(tl_text head, bool (*is_header)(const tl_csv_header *header), tl_csv_header *header) {
    head = tl_csv_before_binary(head);
    header->dialect.line_end = memchr(head.data, '\n', head.length) ? '\n' : '\r';
    header->part = NULL;
    tl_text rest = head;
    for (header->lines = 1; rest.length && header->lines <= MOST_TITLE_LINES; header->lines++) {
        tl_text line = tl_csv_take_line(header->dialect, &rest);
        header->end = head.length - rest.length;
        for (const char *delimiter = ",;\t|"; *delimiter; delimiter++) {
            tl_csv_record record;
            header->dialect.delimiter = *delimiter;
            if (tl_csv_split(header->dialect, line, &record) && record.filled > 1 &&
                record.filled <= TL_CSV_MAX_COLUMNS) {
                header->count = record.filled;
                memcpy(header->names, record.fields, record.filled * sizeof *record.fields);
                if (is_header(header)) {
                    return true;
                }
            }
        }
    }
    return false;
}
