/* Finds a file's blocks, and reads the two lists of each from libyaml's events. */
#include <yaml.h>

#include "pvar/lax_yaml.h"

/* libyaml takes no allocator, so it is kept from ever holding much: it gets only so many bytes for one event, and its
 * stacks only grow with the depth. Aliases are events like any other, and are never expanded. */
enum { MAX_DEPTH = 512, MAX_EVENT_BYTES = 1 << 20, READ_AHEAD = 1 << 16 };

typedef TL_VECTOR(tl_pvar_line) line_vector;

/* Functions on a reader return TL_ERROR_FORMAT, once the problem is noted, to give up the block. */
typedef struct reader {
    tl_pvar_set *set;
    const line_vector *lines;
    tl_text yaml;
    size_t fed;       /* how much of `yaml` libyaml has taken */
    size_t allowance; /* how much more it may take for the next event */
    bool is_starved;
    yaml_parser_t parser;
    yaml_event_t event;
} reader;

static tl_pvar_place place_of(const reader *r, size_t yaml_line) {
    return r->lines->items[TL_MIN(yaml_line, r->lines->count - 1)].place;
}

static tl_pvar_place event_place(const reader *r) {
    return place_of(r, r->event.start_mark.line);
}

static tl_text event_text(const reader *r) {
    bool is_scalar = r->event.type == YAML_SCALAR_EVENT;
    return is_scalar ? (tl_text){(const char *)r->event.data.scalar.value, r->event.data.scalar.length}
                     : TL_LITERAL("");
}

static tl_status give_up(reader *r, size_t yaml_line, const char *cause) {
    TL_TRY(tl_pvar_error(r->set, "bad_yaml", place_of(r, yaml_line), "this is no valid YAML: %s", cause));
    return TL_ERROR_FORMAT;
}

static tl_status refuse(reader *r, size_t yaml_line, const char *what) {
    TL_TRY(tl_pvar_error(r->set, "bad_yaml", place_of(r, yaml_line), "%s", what));
    return TL_ERROR_FORMAT;
}

static size_t line_at(const reader *r, size_t offset) {
    size_t line = 0;
    for (size_t at = 0; at < TL_MIN(offset, r->yaml.length); at++) {
        line += r->yaml.data[at] == '\n';
    }
    return line;
}

static int feed(void *context, unsigned char *buffer, size_t size, size_t *count) {
    reader *r = context;
    *count = TL_MIN(size, r->yaml.length - r->fed);
    r->is_starved = *count > r->allowance;
    if (r->is_starved) {
        return false;
    }
    memcpy(buffer, r->yaml.data + r->fed, *count);
    r->fed += *count;
    r->allowance -= *count;
    return true;
}

static tl_status advance(reader *r) {
    size_t last_line = r->event.end_mark.line;
    yaml_event_delete(&r->event);
    r->allowance = MAX_EVENT_BYTES + READ_AHEAD;
    if (yaml_parser_parse(&r->parser, &r->event)) {
        return TL_OK;
    }
    if (r->parser.error == YAML_MEMORY_ERROR) {
        return TL_ERROR_MEMORY;
    }
    if (r->is_starved) {
        return refuse(r, last_line, "a value passes the limit of 1 MiB");
    }
    size_t line = r->parser.problem_mark.line;
    if (r->parser.error == YAML_READER_ERROR) {
        line += line_at(r, r->parser.problem_offset);
    } else if (r->parser.error == YAML_SCANNER_ERROR && r->parser.context) {
        line = r->parser.context_mark.line; /* where the key or the quotation began that never ended */
    }
    return give_up(r, line, r->parser.problem);
}

/* Moves from a value's first event to its last. */
static tl_status skip_value(reader *r) {
    for (size_t depth = 0;;) {
        depth += r->event.type == YAML_SEQUENCE_START_EVENT || r->event.type == YAML_MAPPING_START_EVENT;
        depth -= r->event.type == YAML_SEQUENCE_END_EVENT || r->event.type == YAML_MAPPING_END_EVENT;
        if (depth == 0) {
            return TL_OK;
        }
        if (depth > MAX_DEPTH) {
            return give_up(r, r->event.start_mark.line, "it is nested more than 512 deep");
        }
        TL_TRY(advance(r));
    }
}

/* An empty value stands for an empty list or map. */
static tl_status skip_unexpected(reader *r, const char *expected) {
    if (r->event.type != YAML_SCALAR_EVENT || event_text(r).length) {
        TL_TRY(tl_pvar_error(r->set, "bad_yaml", event_place(r), "expected %s", expected));
    }
    return skip_value(r);
}

static tl_status read_field(reader *r, tl_pvar *item) {
    unsigned key = 0;
    while (key < TL_KEY_COUNT && !tl_text_is(event_text(r), tl_pvar_key_name(key))) {
        key++;
    }
    tl_pvar_place place = event_place(r);
    TL_TRY(skip_value(r));
    TL_TRY(advance(r));
    if (key == TL_KEY_COUNT) {
        return skip_value(r);
    }
    if (r->event.type != YAML_SCALAR_EVENT) {
        TL_TRY(tl_pvar_error(r->set, "bad_yaml", place, "the value of `%s` must be text", tl_pvar_key_name(key)));
        return skip_value(r);
    }
    tl_pvar_field *field = &item->fields[key];
    if (field->text.data) {
        TL_TRY(tl_pvar_warning(r->set, "repeated_key", place, "`%s` was given on line %zu already; the last one counts",
                               tl_pvar_key_name(key), field->place.line));
    }
    tl_text text = event_text(r);
    *field =
        (tl_pvar_field){{tl_arena_copy(r->set->memory, &r->set->arena, text.data, text.length), text.length}, place};
    return field->text.data ? TL_OK : TL_ERROR_MEMORY;
}

static tl_status read_item(reader *r, tl_pvar_list *list) {
    if (r->event.type != YAML_MAPPING_START_EVENT) {
        return skip_unexpected(r, "lines of the form `key : value`");
    }
    tl_pvar item = {.place = event_place(r)};
    for (;;) {
        TL_TRY(advance(r));
        if (r->event.type == YAML_MAPPING_END_EVENT) {
            return TL_PUSH(r->set->memory, list, item);
        }
        TL_TRY(read_field(r, &item));
    }
}

static tl_status read_list(reader *r, tl_pvar_list *list) {
    if (r->event.type != YAML_SEQUENCE_START_EVENT) {
        return skip_unexpected(r, "a list, each of whose items begins with `- `");
    }
    for (;;) {
        TL_TRY(advance(r));
        if (r->event.type == YAML_SEQUENCE_END_EVENT) {
            return TL_OK;
        }
        TL_TRY(read_item(r, list));
    }
}

static tl_status read_document(reader *r) {
    if (r->event.type != YAML_MAPPING_START_EVENT) {
        return skip_unexpected(r, "`pvars:` or `categories:`");
    }
    for (;;) {
        TL_TRY(advance(r));
        if (r->event.type == YAML_MAPPING_END_EVENT) {
            return TL_OK;
        }
        tl_text key = event_text(r);
        tl_pvar_list *list = tl_text_is(key, "pvars")        ? &r->set->variables
                             : tl_text_is(key, "categories") ? &r->set->categories
                                                             : NULL;
        if (!list) {
            TL_TRY(tl_pvar_warning(r->set, "unknown_list", event_place(r),
                                   "`%.80s` is neither `pvars` nor `categories`, and is left out", key.data));
        }
        TL_TRY(skip_value(r));
        TL_TRY(advance(r));
        TL_TRY(list ? read_list(r, list) : skip_value(r));
    }
}

/* libyaml compares each %TAG directive with all before it, and copies its prefix at every use. MVAPICH's reader knows
 * none. Bytes above ASCII end YAML's further line breaks. */
static tl_status refuse_tag_directives(reader *r) {
    tl_text rest = r->yaml;
    for (const char *at; (at = tl_text_find(rest, "%TAG"));) {
        size_t offset = (size_t)(at - r->yaml.data);
        if (!offset || at[-1] == '\n' || (unsigned char)at[-1] > 0x7f) {
            return refuse(r, line_at(r, offset), "%TAG directives are not supported");
        }
        rest = tl_text_after(r->yaml, offset + 1);
    }
    return TL_OK;
}

static tl_status read_stream(reader *r) {
    TL_TRY(refuse_tag_directives(r));
    do {
        TL_TRY(advance(r));
        if (r->event.type == YAML_DOCUMENT_START_EVENT) {
            TL_TRY(advance(r));
            TL_TRY(read_document(r));
        }
    } while (r->event.type != YAML_STREAM_END_EVENT);
    return TL_OK;
}

/* Empties `lines`. */
static tl_status read_block(tl_pvar_set *set, line_vector *lines) {
    if (lines->count == 0) {
        return TL_OK;
    }
    tl_buffer yaml = {0};
    tl_status status = tl_lax_yaml_rewrite(set->memory, lines->items, lines->count, &yaml);
    reader r = {.set = set, .lines = lines, .yaml = {yaml.items, yaml.count}};
    if (status == TL_OK && !yaml_parser_initialize(&r.parser)) {
        status = TL_ERROR_MEMORY;
    }
    if (status == TL_OK) {
        yaml_parser_set_input(&r.parser, feed, &r);
        status = read_stream(&r);
        yaml_event_delete(&r.event);
        yaml_parser_delete(&r.parser);
    }
    TL_VECTOR_FREE(&yaml);
    lines->count = 0;
    return status == TL_ERROR_FORMAT ? TL_OK : status;
}

/* Takes a line off `rest`. It ends with LF, CR LF or CR. */
static tl_text take_line(tl_text *rest) {
    tl_text line = {rest->data, 0};
    while (line.length < rest->length && line.data[line.length] != '\n' && line.data[line.length] != '\r') {
        line.length++;
    }
    *rest = tl_text_after(*rest, line.length);
    *rest = tl_text_after(*rest, tl_text_starts_with(*rest, "\r\n") ? 2 : rest->length > 0);
    return line;
}

static tl_status keep_line(tl_pvar_set *set, line_vector *lines, tl_text line, tl_pvar_place place) {
    tl_text text = tl_text_trim(line);
    if (text.length == 0 || text.data[0] == '#') {
        return TL_OK;
    }
    if (!tl_utf8_is_valid(text)) {
        TL_TRY(tl_pvar_warning(set, "invalid_utf8", place, "bytes that are no UTF-8 become U+FFFD"));
    }
    return TL_PUSH(set->memory, lines, (tl_pvar_line){text, (size_t)(text.data - line.data), place});
}

static tl_status read_blocks(tl_pvar_set *set, tl_pvar_place place, tl_text content, line_vector *lines) {
    tl_pvar_place opened = {0};
    for (tl_text rest = content; rest.length;) {
        place.line++;
        place.offset = content.length - rest.length;
        tl_text line = take_line(&rest);
        bool begins = tl_text_find(line, TL_PVAR_BLOCK_BEGIN);
        if (begins || tl_text_find(line, TL_PVAR_BLOCK_END)) {
            TL_TRY(read_block(set, lines));
            opened = begins ? place : (tl_pvar_place){0};
            set->block_count += begins;
        } else if (opened.line) {
            TL_TRY(keep_line(set, lines, line, place));
        }
    }
    if (opened.line) {
        TL_TRY(tl_pvar_warning(set, "unclosed_block", opened,
                               "this block has no " TL_PVAR_BLOCK_END " line; it is read to the end of the file"));
    }
    return read_block(set, lines);
}

tl_status tl_pvar_read(tl_pvar_set *set, const char *file, tl_text content) {
    tl_pvar_place place = {tl_arena_copy(set->memory, &set->arena, file, strlen(file))};
    if (!place.file) {
        return TL_ERROR_MEMORY;
    }
    size_t blocks_before = set->block_count;
    line_vector lines = {0};
    tl_status status = read_blocks(set, place, content, &lines);
    TL_VECTOR_FREE(&lines);
    if (status == TL_OK && set->block_count == blocks_before && tl_text_trim(content).length) {
        status = tl_pvar_warning(set, "no_block", place, "no line holds " TL_PVAR_BLOCK_BEGIN ", so nothing is read");
    }
    return status;
}
