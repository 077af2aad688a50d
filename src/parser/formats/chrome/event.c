#include "parser/formats/chrome/event.h"

#include "parser/formats/chrome/predictor.h"

/* The objects and arrays that are open in an event of `traceEvents`. */
enum { EVENT_DEPTH = 3 };

tl_status tl_json_reader_init(tl_json_reader *reader, tl_memory *memory, tl_pools *pools, bool plain) {
    *reader =
        (tl_json_reader){.blank = {.ts = TL_NULL_I64, .dur = TL_NULL_I64, .correlation = TL_NULL_I64, .rank = TL_NONE}};
    TL_TRY(tl_json_scanner_init(&reader->scanner, memory, &pools->strings));
    TL_TRY(tl_arg_writer_init(&reader->args, memory, pools));
    TL_TRY(tl_pool_add(&pools->strings, TL_LITERAL("correlation"), &reader->correlation_key));
    TL_TRY(tl_pool_add(&pools->strings, TL_LITERAL("rank"), &reader->rank_key));
    TL_TRY(tl_pool_add(&pools->strings, TL_LITERAL("thread_ts"), &reader->thread_ts_key));
    TL_TRY(tl_pool_add(&pools->strings, TL_LITERAL("thread_dur"), &reader->thread_dur_key));
    return plain ? TL_OK : tl_json_predictor_new(memory, pools, &reader->predictor);
}

void tl_json_reader_free(tl_json_reader *reader) {
    tl_json_scanner_free(&reader->scanner);
    tl_arg_writer_free(&reader->args);
    TL_VECTOR_FREE(&reader->sightings);
    tl_json_predictor_free(reader->predictor);
}

void tl_json_batch_free(tl_json_batch *batch) {
    TL_VECTOR_FREE(&batch->events);
    TL_VECTOR_FREE(&batch->device_events);
    TL_VECTOR_FREE(&batch->words);
    TL_VECTOR_FREE(&batch->passing_words);
}

/* ---- Fields ---- */

static bool parse_hex(tl_text text, int64_t *number) {
    return tl_text_starts_with(text, "0x") && tl_parse_hexadecimal(tl_text_after(text, 2), number);
}

/* "5555" and 5555 are one id; so is 5555.0, which comes from files that went through a data frame. */
static tl_status set_id(tl_json_reader *reader, tl_json_scalar value, int64_t *id, tl_event_flag is_text) {
    reader->event->flags &= (uint16_t)~is_text;
    *id = 0;
    bool is_whole = value.text.length > 2 && tl_text_is(tl_text_after(value.text, value.text.length - 2), ".0");
    if (value.type == TL_JSON_NULL || parse_hex(value.text, id) ||
        tl_parse_integer((tl_text){value.text.data, value.text.length - (is_whole ? 2 : 0)}, id)) {
        return TL_OK;
    }
    tl_string text;
    TL_TRY(tl_intern(&reader->scanner.strings, value.text, &text));
    *id = text;
    reader->event->flags |= is_text;
    return TL_OK;
}

static tl_status set_text(tl_json_reader *reader, tl_json_scalar value, tl_string *text) {
    *text = TL_NO_STRING;
    return value.type == TL_JSON_NULL ? TL_OK : tl_intern(&reader->scanner.strings, value.text, text);
}

static void set_flag(tl_json_event *event, tl_event_flag flag, bool is_set) {
    event->flags = (uint16_t)(is_set ? event->flags | flag : event->flags & ~flag);
}

static tl_status set_time(tl_json_scalar value, int64_t *time) {
    if (!tl_parse_scaled(tl_text_trim(value.text), 3, time)) {
        *time = TL_NULL_I64;
    }
    return TL_OK;
}

static tl_status set_field(tl_json_reader *reader, tl_json_field field, tl_json_scalar value) {
    tl_json_event *event = reader->event;
    char letter = (char)(value.text.length == 1 ? value.text.data[0] : 0);
    switch (field) {
    case TL_FIELD_NAME:
        return set_text(reader, value, &event->name);
    case TL_FIELD_CATEGORY:
        return set_text(reader, value, &event->category);
    case TL_FIELD_ID_SCOPE:
        return set_text(reader, value, &event->id_scope);
    case TL_FIELD_PID:
        return set_id(reader, value, &event->pid, TL_EVENT_PID_IS_TEXT);
    case TL_FIELD_TID:
        return set_id(reader, value, &event->tid, TL_EVENT_TID_IS_TEXT);
    case TL_FIELD_ID:
        set_flag(event, TL_EVENT_HAS_ID, value.type != TL_JSON_NULL);
        return set_id(reader, value, &event->id, TL_EVENT_ID_IS_TEXT);
    case TL_FIELD_BIND_ID:
        return set_id(reader, value, &event->bind_id, TL_EVENT_BIND_ID_IS_TEXT);
    case TL_FIELD_TS:
        return set_time(value, &event->ts);
    case TL_FIELD_DUR:
        return set_time(value, &event->dur);
    case TL_FIELD_THREAD_TS:
        return set_time(value, &reader->thread_ts);
    case TL_FIELD_THREAD_DUR:
        return set_time(value, &reader->thread_dur);
    case TL_FIELD_PHASE:
        event->phase = letter;
        return TL_OK;
    case TL_FIELD_INSTANT_SCOPE:
        event->instant_scope = letter;
        return TL_OK;
    case TL_FIELD_BINDING:
        set_flag(event, TL_EVENT_BINDS_ENCLOSING, letter == 'e');
        return TL_OK;
    case TL_FIELD_FLOW_IN:
    case TL_FIELD_FLOW_OUT:
        set_flag(event, field == TL_FIELD_FLOW_IN ? TL_EVENT_FLOW_IN : TL_EVENT_FLOW_OUT, letter == '1');
        return TL_OK;
    default:
        return TL_OK;
    }
}

static tl_json_result read_scalar_field(tl_json_reader *reader, tl_json_field field, tl_json_place place) {
    tl_json_scanner *scanner = &reader->scanner;
    tl_json_scalar value;
    TL_JSON_TRY(tl_json_read_scalar(scanner, place, &value));
    return value.type == TL_JSON_NESTED ? tl_json_flatten(scanner, place, EVENT_DEPTH, TL_LITERAL(""), NULL)
                                        : tl_json_check(scanner, set_field(reader, field, value));
}

/* {"local": ID} or {"global": ID} */
static tl_json_result read_id2(tl_json_reader *reader) {
    reader->scanner.at++;
    for (bool is_first = true;; is_first = false) {
        tl_text key;
        TL_JSON_TRY(tl_json_next_key(&reader->scanner, is_first, &key));
        if (!key.data) {
            return TL_JSON_OK;
        }
        set_flag(reader->event, TL_EVENT_ID_IS_LOCAL, tl_text_is(key, "local"));
        TL_JSON_TRY(read_scalar_field(reader, TL_FIELD_ID, TL_JSON_IN_OBJECT));
    }
}

static tl_json_result read_arg(tl_json_reader *reader, tl_string key) {
    tl_json_scanner *scanner = &reader->scanner;
    const char *begin = scanner->at;
    TL_JSON_TRY(tl_json_flatten(scanner, TL_JSON_IN_OBJECT, EVENT_DEPTH + 1, tl_pool_get(scanner->strings.pool, key),
                                &reader->args));
    size_t quote = *begin == '"';
    int64_t number;
    if ((key == reader->correlation_key || key == reader->rank_key) &&
        tl_parse_scaled(tl_text_between(begin + quote, scanner->at - quote), 0, &number)) {
        tl_json_note_integer(reader, key, number);
    }
    return TL_JSON_OK;
}

tl_json_result tl_json_read_field(tl_json_reader *reader, tl_json_field field, tl_string key) {
    tl_json_scanner *scanner = &reader->scanner;
    if (field == TL_FIELD_ARG) {
        return read_arg(reader, key);
    }
    if (field == TL_FIELD_ARGS && *scanner->at != 'n') { /* null is no arguments; a list or a scalar is called "args" */
        return tl_json_flatten(scanner, TL_JSON_IN_EVENT, EVENT_DEPTH,
                               *scanner->at == '{' ? TL_LITERAL("") : TL_LITERAL("args"), &reader->args);
    }
    return field == TL_FIELD_ID2 && *scanner->at == '{' ? read_id2(reader)
                                                        : read_scalar_field(reader, field, TL_JSON_IN_EVENT);
}

/* ---- Events ---- */

static tl_json_result read_and_note(tl_json_reader *reader, tl_json_field field, tl_string key) {
    tl_json_scanner *scanner = &reader->scanner;
    const char *begin = scanner->at;
    TL_JSON_TRY(tl_json_read_field(reader, field, key));
    return tl_json_check(
        scanner, TL_PUSH(scanner->memory, &reader->sightings, (tl_json_sighting){begin, scanner->at, field, key}));
}

static tl_json_result read_object(tl_json_reader *reader) {
    tl_json_scanner *scanner = &reader->scanner;
    bool in_args = false;
    bool is_first = true;
    for (scanner->at++;;) {
        tl_text key;
        TL_JSON_TRY(tl_json_next_key(scanner, is_first, &key));
        tl_json_field field = in_args ? TL_FIELD_ARG : tl_json_field_of(key);
        tl_string arg = TL_NO_STRING;
        is_first = field == TL_FIELD_ARGS && *scanner->at == '{';
        if (!key.data && !in_args) {
            return TL_JSON_OK;
        }
        if (!key.data || is_first) {
            in_args = is_first;
            scanner->at += is_first;
            continue;
        }
        TL_JSON_TRY(tl_json_check(scanner, in_args ? tl_intern(&scanner->strings, key, &arg) : TL_OK));
        /* "args" that are no object here may be one in the next event, which must then not be read this way. */
        reader->is_learnable &= field != TL_FIELD_ARGS;
        TL_JSON_TRY(read_and_note(reader, field, arg));
    }
}

static void count_repairs(tl_json_batch *batch, unsigned repairs, size_t offset) {
    for (unsigned repair = 0; repairs >> repair; repair++) {
        if ((repairs >> repair & 1) && !batch->repairs[repair].count++) {
            batch->repairs[repair].first_offset = offset;
        }
    }
}

static tl_json_result try_event(tl_json_reader *reader, tl_json_batch *batch, const char *brace, size_t offset,
                                bool is_lenient) {
    reader->scanner.at = brace;
    reader->scanner.is_lenient = is_lenient;
    reader->is_learnable = !is_lenient && reader->predictor;
    tl_json_begin_event(reader, batch, offset);
    tl_json_result result = *brace == '{' ? read_object(reader) : TL_JSON_BAD;
    reader->scanner.is_lenient = false;
    return result;
}

/* Passes over what cannot be read, up to the next event, or to the end of the list if that comes first. */
static tl_json_result skip_bad_event(tl_json_scanner *scanner, const char *begin) {
    const char *next = tl_json_next_event(begin, scanner->end);
    const char *array_end = begin + 1;
    for (const char *limit = next ? next : scanner->end;
         (array_end = memchr(array_end, ']', (size_t)(limit - array_end))); array_end++) {
        if (tl_json_can_end_events(array_end, scanner->end, scanner->is_last)) {
            scanner->at = array_end;
            return TL_JSON_OK;
        }
    }
    scanner->at = next ? next : scanner->end;
    return next || scanner->is_last ? TL_JSON_OK : TL_JSON_INCOMPLETE;
}

/* `before` is where the previous event ended. */
static tl_json_result read_plainly(tl_json_reader *reader, tl_json_batch *batch, const char *text, const char *before) {
    tl_json_scanner *scanner = &reader->scanner;
    const char *brace = scanner->at;
    size_t offset = (size_t)(brace - text);
    TL_JSON_TRY(tl_json_check(scanner, TL_RESERVE(scanner->memory, &batch->events, 1)));
    tl_json_result result = try_event(reader, batch, brace, offset, false);
    /* An event cannot be cut off if another follows it. */
    bool is_followed =
        result == TL_JSON_INCOMPLETE && scanner->is_last && tl_json_next_event(scanner->at, scanner->end);
    if (result == TL_JSON_BAD || is_followed) {
        result = try_event(reader, batch, brace, offset, true);
    }
    if (result == TL_JSON_BAD) {
        TL_JSON_TRY(skip_bad_event(scanner, brace));
        count_repairs(batch, 1U << TL_REPAIR_BAD_EVENT, offset);
        return TL_JSON_OK;
    }
    TL_JSON_TRY(result);
    unsigned repairs = scanner->repairs | (scanner->strings.repairs ? 1U << TL_REPAIR_UTF8 : 0);
    count_repairs(batch, repairs, offset);
    if (!reader->sightings.count) { /* {}, with which JAX ends its list */
        return TL_JSON_OK;
    }
    if (reader->is_learnable && !repairs) {
        TL_JSON_TRY(tl_json_check(scanner, tl_json_learn(reader, before)));
    }
    return tl_json_check(scanner, tl_json_end_event(reader, batch, &(tl_string){TL_NO_STRING}));
}

tl_status tl_json_read_events(tl_json_reader *reader, tl_text text, bool is_last, tl_json_batch *batch) {
    tl_json_scanner *scanner = &reader->scanner;
    scanner->at = text.data;
    scanner->end = text.data + text.length;
    scanner->is_last = is_last;
    batch->events.count = batch->words.count = batch->passing_words.count = 0;
    memset(batch->repairs, 0, sizeof batch->repairs);
    if (reader->predictor) {
        tl_json_review_templates(&reader->predictor->templates);
    }
    for (batch->result = TL_JSON_OK; batch->result == TL_JSON_OK;) {
        if (reader->predictor) {
            TL_TRY(tl_json_predict(reader, batch, text.data));
        }
        const char *before = scanner->at;
        while (tl_is_space(*scanner->at) || *scanner->at == ',') {
            scanner->at++;
        }
        batch->stop = (size_t)(scanner->at - text.data);
        if (scanner->at == scanner->end || *scanner->at == ']') {
            break;
        }
        batch->result = read_plainly(reader, batch, text.data, before);
    }
    return scanner->status;
}
