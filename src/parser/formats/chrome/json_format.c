/*
 * Chrome trace JSON, and PyTorch's use of it: the document around the events.
 *
 * Chunks are cut where an event seems to end, and each is read in parallel on the guess that it starts between two.
 * Committing a chunk checks that guess: the one before must have ended there. If not, the chunk is read again, in turn,
 * together with what was left over. So a wrong guess costs time, and never changes a result.
 */
#include "parser/formats/chrome/header.h"
#include "parser/formats/chrome/importer.h"
#include "parser/formats/format.h"
#include "parser/readers/input/chunks.h"
#include "parser/trackers/restore/restore.h"

typedef enum stage { AT_START, IN_HEADER, IN_EVENTS, AT_END, IGNORING } stage;

typedef struct document {
    tl_builder *builder;
    tl_json_importer importer;
    tl_json_headers headers;
    stage stage;
    bool is_object;
    bool is_first_key;
    bool has_events_key;
    bool is_cut_off;
    /* For what is read in turn. */
    tl_json_reader reader;
    tl_json_batch batch;
    tl_buffer left_over;
    uint64_t left_over_offset;
    uint64_t last_event_end; /* of the last chunk that gave an event, or that was outside the events */
    size_t retry_size; /* what is left over must double before it is tried again, which keeps huge values linear */
} document;

typedef struct worker {
    tl_json_reader reader;
    bool is_ready;
} worker;

static tl_status report_repair(const document *self, tl_json_repair repair, uint64_t count, uint64_t offset) {
    static const char *const issues[TL_REPAIR_COUNT][2] = {
        [TL_REPAIR_QUOTE] = {"unescaped_quote", "a string holds quotes that are not escaped; they are kept as text"},
        [TL_REPAIR_CONTROL] = {"control_character", "a string holds raw control characters; they are kept"},
        [TL_REPAIR_ESCAPE] = {"bad_escape", "a string holds a backslash that escapes nothing; it is kept"},
        [TL_REPAIR_UTF8] = {"invalid_utf8", "a string is not valid UTF-8; its bad bytes became U+FFFD"},
        [TL_REPAIR_NOT_FINITE] = {"non_finite_number", "JSON has no nan or inf; they are read as NULL and infinity"},
        [TL_REPAIR_MISSING_VALUE] = {"missing_value", "a key has no value; it is read as NULL"},
        [TL_REPAIR_COMMA] = {"extra_comma", "there is a comma too many; it is ignored"},
        [TL_REPAIR_BAD_EVENT] = {"bad_event", "an event is no valid JSON; skipped"},
    };
    return tl_build_issue(self->builder, TL_SEVERITY_WARNING, issues[repair][0], count, (int64_t)offset, "%s",
                          issues[repair][1]);
}

static tl_status check_limits(const document *self, tl_json_result result, uint64_t offset) {
    const char *limit = result == TL_JSON_TOO_DEEP        ? "512 levels of nesting"
                        : result == TL_JSON_TOO_LONG      ? "64 MiB for one string"
                        : result == TL_JSON_PATH_TOO_LONG ? "16 KiB for the keys that lead to a nested argument"
                                                          : NULL;
    if (limit) {
        return tl_fail(self->builder->error, TL_ERROR_LIMIT, "the value after byte %s passes the limit of %s",
                       TL_GROUPED(offset), limit);
    }
    return result == TL_JSON_FAILED ? self->reader.scanner.status : TL_OK;
}

/* Imports a batch that was read from `text`, and takes what it used from the front of that. */
static tl_status take_batch(document *self, tl_json_batch *batch, tl_text *text, uint64_t offset) {
    for (tl_json_repair repair = 0; repair < TL_REPAIR_COUNT; repair++) {
        TL_TRY(report_repair(self, repair, batch->repairs[repair].count, offset + batch->repairs[repair].first_offset));
    }
    TL_TRY(tl_json_import(&self->importer, batch, offset));
    TL_TRY(check_limits(self, batch->result, offset + batch->stop));
    bool is_closed = batch->result == TL_JSON_OK && batch->stop < text->length;
    *text = tl_text_after(*text, batch->stop + is_closed);
    if (is_closed) {
        self->stage = self->is_object ? IN_HEADER : AT_END;
    }
    return TL_OK;
}

/* ---- The top-level object ---- */

static tl_json_result read_member(document *self, const char *begin, uint64_t offset, bool is_lenient) {
    tl_json_scanner *scanner = &self->reader.scanner;
    tl_text key;
    scanner->at = begin;
    scanner->repairs = 0;
    TL_JSON_TRY(tl_json_next_key(scanner, self->is_first_key, &key));
    tl_json_header header = tl_json_header_of(key);
    if (!key.data) {
        self->stage = AT_END;
        return TL_JSON_OK;
    }
    if (header == TL_HEADER_EVENTS && *scanner->at == '[') {
        scanner->at++;
        self->stage = IN_EVENTS;
        self->has_events_key = true;
        return TL_JSON_OK;
    }
    scanner->is_lenient = is_lenient;
    tl_json_result result = tl_json_read_header(self->builder, scanner, header, (int64_t)offset, &self->headers);
    scanner->is_lenient = false;
    TL_JSON_TRY(result);
    /* What follows tells whether a string ended where it seemed to. */
    const char *next = tl_json_skip_space(scanner->at);
    if (next == scanner->end) {
        return scanner->is_last ? TL_JSON_OK : TL_JSON_INCOMPLETE;
    }
    return *next == ',' || *next == '}' ? TL_JSON_OK : TL_JSON_BAD;
}

/* Passes over a member that cannot be read, up to the next known key. */
static tl_json_result skip_member(document *self, const char *begin, uint64_t offset) {
    tl_json_scanner *scanner = &self->reader.scanner;
    const char *at = begin + 1;
    for (tl_text key; at < scanner->end &&
                      !(*at == '"' && tl_json_key_follows(at, &key) && tl_json_header_of(key) != TL_HEADER_UNKNOWN);) {
        at++;
    }
    if (at >= scanner->end && !scanner->is_last) {
        return TL_JSON_INCOMPLETE;
    }
    scanner->at = TL_MIN(at, scanner->end);
    scanner->repairs = 0;
    self->stage = at >= scanner->end ? AT_END : IN_HEADER;
    return tl_json_check(scanner, tl_build_issue(self->builder, TL_SEVERITY_WARNING, "bad_header", 1, (int64_t)offset,
                                                 "a part beside the events is no valid JSON; skipped"));
}

static tl_status take_member(document *self, tl_text *text, uint64_t offset, bool is_last) {
    tl_json_scanner *scanner = &self->reader.scanner;
    scanner->end = text->data + text->length;
    scanner->is_last = is_last;
    tl_json_result result = read_member(self, text->data, offset, false);
    result = result == TL_JSON_BAD ? read_member(self, text->data, offset, true) : result;
    bool is_skipped = result == TL_JSON_BAD;
    result = is_skipped ? skip_member(self, text->data, offset) : result;
    if (result != TL_JSON_OK) {
        return check_limits(self, result, offset);
    }
    for (tl_json_repair repair = 0; repair < TL_REPAIR_COUNT; repair++) {
        TL_TRY(report_repair(self, repair, scanner->repairs >> repair & 1, offset));
    }
    self->is_first_key = is_skipped;
    *text = tl_text_between(scanner->at, scanner->end);
    return TL_OK;
}

/* ---- Reading in turn ---- */

/* Takes something from the front of `text`, which is not empty, unless it needs more. */
static tl_status take_some(document *self, tl_text *text, uint64_t offset, bool is_last) {
    if (tl_is_space(text->data[0]) || self->stage == IGNORING) {
        *text = self->stage == IGNORING ? tl_text_after(*text, text->length)
                                        : tl_text_after(*text, (size_t)(tl_json_skip_space(text->data) - text->data));
        return TL_OK;
    }
    switch (self->stage) {
    case AT_START:
        self->is_object = self->is_first_key = text->data[0] == '{';
        self->stage = self->is_object ? IN_HEADER : IN_EVENTS;
        *text = tl_text_after(*text, 1);
        return TL_OK;
    case IN_HEADER:
        return take_member(self, text, offset, is_last);
    case IN_EVENTS:
        TL_TRY(tl_json_read_events(&self->reader, *text, is_last, &self->batch));
        TL_TRY(tl_json_study_device_events(&self->importer, &self->batch));
        return take_batch(self, &self->batch, text, offset);
    default:
        self->stage = IGNORING;
        *text = tl_text_after(*text, 1);
        return tl_build_issue(
            self->builder, TL_SEVERITY_ERROR, "trailing_data", 1, (int64_t)offset,
            "the JSON ends at byte %s, and what follows is not loaded; give each trace as a file of its own",
            TL_GROUPED(offset));
    }
}

static tl_status keep_left_over(document *self, tl_text text, uint64_t offset) {
    tl_buffer *left = &self->left_over;
    if (left->count) { /* the text is its own end */
        memmove(left->items, text.data, text.length);
        left->count = text.length;
    } else if (text.length) {
        TL_TRY(tl_buffer_append(self->builder->memory, left, text.data, text.length));
    }
    self->left_over_offset = offset;
    self->retry_size = 2 * text.length;
    return TL_OK;
}

static tl_status commit_chunk(void *context, const tl_chunk *chunk) {
    document *self = context;
    tl_buffer *left = &self->left_over;
    tl_text text = chunk->text;
    uint64_t end = chunk->offset + text.length;
    uint64_t events_before = self->importer.event_count;
    if (left->count) {
        TL_TRY(tl_buffer_append(self->builder->memory, left, text.data, text.length));
        if (left->count < self->retry_size && !chunk->is_last) {
            return TL_OK;
        }
        TL_TRY(TL_RESERVE(self->builder->memory, left, TL_PADDING));
        memset(left->items + left->count, 0, TL_PADDING);
        text = (tl_text){left->items, left->count};
    } else if (self->stage == IN_EVENTS && chunk->offset) {
        TL_TRY(take_batch(self, chunk->batch, &text, chunk->offset));
    }
    for (size_t before = 0; text.length && text.length != before;) {
        before = text.length;
        TL_TRY(take_some(self, &text, end - text.length, chunk->is_last));
    }
    if (self->importer.event_count != events_before || self->stage == IN_HEADER) {
        self->last_event_end = end - text.length;
    }
    /* Only an archive made to unpack without end has so much white space or garbage in a row. */
    bool is_in_value = text.length && (self->stage == IN_HEADER || text.data[0] == '{');
    if (end - (is_in_value ? text.length : 0) - self->last_event_end > TL_MAX_STRING + 2 * self->builder->chunk_size) {
        return tl_fail(self->builder->error, TL_ERROR_LIMIT,
                       "the text after byte %s passes the limit of 64 MiB with no event",
                       TL_GROUPED(self->last_event_end));
    }
    /* A bare list may lack its closing bracket: tools that append to a trace never write it. */
    self->is_cut_off = text.length || (self->is_object && self->stage < AT_END);
    return keep_left_over(self, text, end - text.length);
}

/* ---- Reading in parallel ---- */

/* A whole chunk without a boundary is cut anywhere. */
static size_t split_chunk(void *context, tl_text text) {
    const document *self = context;
    const char *boundary = tl_json_last_boundary(text.data, text.data + text.length);
    return boundary ? (size_t)(boundary - text.data) : text.length < self->builder->chunk_size ? 0 : text.length;
}

static tl_status parse_chunk(void *context, const tl_chunk *chunk, void *state) {
    const tl_json_importer *importer = &((const document *)context)->importer;
    const tl_builder *builder = importer->builder;
    worker *self = state;
    if (!chunk->offset) {
        return TL_OK;
    }
    if (!self->is_ready) {
        tl_json_reader_free(&self->reader);
        TL_TRY(tl_json_reader_init(&self->reader, builder->memory, builder->cache->pools, builder->plain));
        self->is_ready = true;
    }
    TL_TRY(tl_json_read_events(&self->reader, chunk->text, chunk->is_last, chunk->batch));
    TL_TRY(chunk->repeats->models ? tl_json_take_repeats(importer, chunk->batch, chunk->repeats) : TL_OK);
    return tl_json_study_device_events(importer, chunk->batch);
}

static void free_batch(void *batch) {
    tl_json_batch_free(batch);
}

static void free_worker(void *state) {
    tl_json_reader_free(&((worker *)state)->reader);
}

/* ---- The format ---- */

/* A log line, a comment or a Markdown fence, and then a trace. A page of systrace may hold one too. */
static bool has_text_before(tl_text head) {
    const char *first = tl_json_skip_space(head.data);
    const char *brace = tl_text_find(head, "\n{");
    tl_text key;
    return !strchr("{[<", *first) && brace && tl_json_key_follows(brace + 2, &key) &&
           tl_json_header_of(key) != TL_HEADER_UNKNOWN;
}

static tl_match detect(tl_text head) {
    const char *first = tl_json_skip_space(head.data);
    if (*first != '{' && *first != '[') {
        return has_text_before(head) ? TL_MATCH_MAGIC : TL_MATCH_NO;
    }
    const char *second = tl_json_skip_space(first + 1);
    if (*second && (*first == '{' ? *second != '"' && *second != '}' : *second != '{' && *second != ']')) {
        return TL_MATCH_NO;
    }
    /* Strings in it may look like any other format. */
    return TL_MATCH_MAGIC;
}

static bool is_one_event_a_line(tl_text head) {
    const char *first = tl_json_skip_space(head.data);
    tl_text key;
    return *first == '{' && tl_json_key_follows(first + 1, &key) && tl_json_field_of(key) != TL_FIELD_UNKNOWN &&
           tl_text_find(head, "\"ph\"") && !tl_text_find(head, "\"traceEvents\"");
}

static tl_status read_document(document *self, tl_input *input) {
    tl_builder *builder = self->builder;
    if (has_text_before(tl_input_head(input))) {
        return tl_fail(builder->error, TL_ERROR_FORMAT,
                       "there is other text before its JSON; delete the lines above the first `{`");
    }
    TL_TRY(tl_json_importer_init(&self->importer, builder));
    self->importer.path = tl_input_path(input);
    TL_TRY(tl_json_reader_init(&self->reader, builder->memory, builder->cache->pools, builder->plain));
    self->stage = is_one_event_a_line(tl_input_head(input)) ? IN_EVENTS : AT_START;
    tl_chunk_parser parser = {self,
                              split_chunk,
                              sizeof(tl_json_batch),
                              sizeof(worker),
                              parse_chunk,
                              commit_chunk,
                              free_batch,
                              free_worker,
                              .splits_by_end = true,
                              .finds_repeats = true,
                              .list = TL_ANY_VECTOR(&self->importer.flows)};
    TL_TRY(tl_parse_chunks(builder, input, &parser));
    uint64_t events = self->importer.event_count;
    uint64_t end = self->left_over_offset + self->left_over.count;
    if (self->is_cut_off && !events) {
        return tl_fail(builder->error, TL_ERROR_FORMAT, "cut off at byte %s, before any event; copy or record it again",
                       TL_GROUPED(end));
    }
    if (!self->has_events_key && !self->headers.system_events.count &&
        (self->is_object || (!events && TL_ROWS(builder->cache, LOAD_ISSUE)))) {
        return tl_fail(
            builder->error, TL_ERROR_FORMAT,
            "this is JSON, but holds no trace events; give what `export_chrome_trace` or a like call writes");
    }
    TL_TRY(tl_build_issue(builder, TL_SEVERITY_ERROR, "truncated", self->is_cut_off, (int64_t)self->left_over_offset,
                          "cut off at byte %s; loaded the %s events before it", TL_GROUPED(end), TL_GROUPED(events)));
    if (self->importer.restore) {
        return tl_restore_finish(self->importer.restore);
    }
    builder->draft.format = self->importer.is_pytorch ? "pytorch" : builder->draft.format;
    TL_TRY(tl_json_import_end(&self->importer));
    TL_TRY(tl_json_apply_headers(builder, &self->headers));
    tl_json_join_gpu_numbers(builder->cache);
    return tl_json_close_dialect(&self->importer);
}

static tl_status parse(tl_builder *builder, tl_input *input) {
    document self = {.builder = builder};
    tl_status status = read_document(&self, input);
    tl_json_importer_free(&self.importer);
    tl_json_headers_free(&self.headers);
    tl_json_reader_free(&self.reader);
    tl_json_batch_free(&self.batch);
    TL_VECTOR_FREE(&self.left_over);
    return status;
}

extern const tl_format tl_json_format;
const tl_format tl_json_format = {"chrome_json", detect, parse};
