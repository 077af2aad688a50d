/* Reads what programs write to trace_marker, in Android's and OpenHarmony's forms. */
#include "parser/trackers/system/writer.h"

typedef struct marker_text {
    tl_text name;
    tl_text extra;
    int64_t value;
} marker_text;

/* Takes what is before the first bar, and leaves what is after it. Without a bar, takes all and is false. */
static bool take_piece(tl_text *text, tl_text *piece) {
    const char *bar = memchr(text->data, '|', text->length);
    *piece = (tl_text){text->data, bar ? (size_t)(bar - text->data) : text->length};
    *text = tl_text_after(*text, piece->length + (bar != NULL));
    return bar != NULL;
}

static tl_text trim_end(tl_text text) {
    while (text.length && (tl_is_space(text.data[text.length - 1]) || !text.data[text.length - 1])) {
        text.length--;
    }
    return text;
}

/* Whether the text begins with a piece such as `M0538`: hitrace's level and tags. */
static bool starts_with_level(tl_text text) {
    if (text.length < 2 || !text.data[0] || !strchr("DICM", text.data[0])) {
        return false;
    }
    size_t end = 1;
    while (end < text.length && tl_is_digit(text.data[end])) {
        end++;
    }
    return end > 1 && (end == text.length || text.data[end] == '|');
}

/* A name may hold bars of its own, so it ends only at one that a level follows. */
static void read_name(tl_text text, marker_text *marker) {
    marker->name = text;
    for (tl_text rest = text, piece; take_piece(&rest, &piece);) {
        if (starts_with_level(rest)) {
            marker->name = trim_end(tl_text_between(text.data, rest.data - 1));
            marker->extra = rest;
            return;
        }
    }
}

/* Cookies are often pointers or hashes, printed without a sign. */
static bool read_value(tl_text text, int64_t *value) {
    text = tl_text_trim(text);
    if (tl_parse_integer(text, value)) {
        return true;
    }
    uint64_t number = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!tl_is_digit(text.data[i]) || __builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, (uint64_t)(text.data[i] - '0'), &number)) {
            return false;
        }
    }
    *value = (int64_t)number;
    return text.length > 0;
}

/* `name|value[|extra]`, or the older `name value`. */
static bool split_name_and_value(tl_text text, marker_text *marker, tl_text *value) {
    if (take_piece(&text, &marker->name)) {
        take_piece(&text, value);
        marker->extra = text;
        return marker->name.length > 0;
    }
    size_t start = marker->name.length;
    while (start && marker->name.data[start - 1] != ' ') {
        start--;
    }
    *value = tl_text_after(marker->name, start);
    marker->name.length = start ? start - 1 : 0;
    return marker->name.length > 0;
}

/* A counter's value is an integer, or else a real, whose bits `value` then holds. */
static bool read_sample(tl_text text, marker_text *marker, char *phase) {
    tl_text value;
    double real;
    if (!split_name_and_value(text, marker, &value)) {
        return false;
    }
    marker->extra.length = 0;
    value = tl_text_trim(value);
    if (tl_parse_integer(value, &marker->value)) {
        return true;
    }
    if (!tl_parse_real(value, &real) || !__builtin_isfinite(real)) {
        return false;
    }
    *phase = TL_PHASE_REAL_COUNTER;
    memcpy(&marker->value, &real, sizeof real);
    return true;
}

/* What follows `PHASE|pid|`. */
static bool read_rest(tl_text text, marker_text *marker, char *phase) {
    tl_text value;
    switch (*phase) {
    case 'B':
    case 'I':
        read_name(text, marker);
        return true;
    case 'E':
        return true;
    case 'C':
        return read_sample(text, marker, phase);
    case 'S':
    case 'F':
        return split_name_and_value(text, marker, &value) && read_value(value, &marker->value);
    case 'N':
        marker->name = take_piece(&text, &marker->extra) ? text : TL_LITERAL("");
        return marker->name.length > 0;
    case 'G':
    case 'H': {
        /* `track|name|cookie`; since Android 14, H has no name. */
        if (!take_piece(&text, &marker->extra)) {
            return false;
        }
        size_t start = text.length;
        while (start && text.data[start - 1] != '|') {
            start--;
        }
        marker->name = (tl_text){text.data, start ? start - 1 : 0};
        return (start || *phase == 'H') && read_value(tl_text_after(text, start), &marker->value);
    }
    default:
        return false;
    }
}

static bool read_pid(tl_text *text, int32_t *pid) {
    int64_t number = 0;
    size_t end = 0;
    for (; end < text->length && tl_is_digit(text->data[end]) && number <= INT32_MAX; end++) {
        number = number * 10 + (text->data[end] - '0');
    }
    bool has_bar = end < text->length && text->data[end] == '|';
    if (number > INT32_MAX || (!has_bar && end < text->length)) {
        return false;
    }
    *pid = (int32_t)number;
    *text = tl_text_after(*text, end + has_bar);
    return true;
}

bool tl_split_distributed(tl_text name, tl_text ids[3], tl_text *rest) {
    if (!tl_text_starts_with(name, "H:[")) {
        return false;
    }
    size_t at = strlen("H:[");
    for (unsigned id = 0; id < 3; id++, at++) {
        size_t start = at;
        while (at < name.length && (tl_is_digit(name.data[at]) || (name.data[at] >= 'a' && name.data[at] <= 'z'))) {
            at++;
        }
        if (at == start || at == name.length || name.data[at] != (id < 2 ? ',' : ']')) {
            return false;
        }
        ids[id] = (tl_text){name.data + start, at - start};
    }
    if (at == name.length || name.data[at] != '#') {
        return false;
    }
    *rest = tl_text_after(name, at + 1);
    return true;
}

static tl_marker_role role_of_slice(tl_text name) {
#define ROLE(head, is_prefix, role) \
    { head, sizeof(head) - 1, is_prefix, role }
    static const struct {
        const char *head;
        size_t length;
        bool is_prefix; /* otherwise a blank or the end must follow */
        tl_marker_role role;
    } roles[] = {
        ROLE("H:ReceiveVsync", false, TL_ROLE_RECEIVE_VSYNC),
        ROLE("H:OnVsyncEvent", false, TL_ROLE_ON_VSYNC),
        ROLE("H:UIVsyncTask", true, TL_ROLE_UI_VSYNC),
        ROLE("H:MarshRSTransactionData", false, TL_ROLE_TRANSACTION),
        ROLE("H:RSMainThread::DoComposition", true, TL_ROLE_COMPOSITION),
        ROLE("H:RSMainThread::ProcessCommandUni", false, TL_ROLE_COMMANDS),
        ROLE("waiting for GPU completion", false, TL_ROLE_GPU_WAIT),
        ROLE("H:waiting for GPU completion", false, TL_ROLE_GPU_WAIT),
        ROLE("H:Waiting for GPU completion", false, TL_ROLE_GPU_WAIT),
        ROLE("H:Waiting for Acquire Fence", false, TL_ROLE_ACQUIRE_WAIT),
        ROLE("H:Acquire Fence", false, TL_ROLE_ACQUIRE_SIGNALED),
    };
#undef ROLE
    tl_text ids[3];
    tl_text rest;
    if (tl_split_distributed(name, ids, &rest)) {
        bool has_flag = tl_text_starts_with(rest, "C##") || tl_text_starts_with(rest, "S##");
        return has_flag || tl_text_starts_with(rest, "##") ? TL_ROLE_DISTRIBUTED : TL_ROLE_NONE;
    }
    for (size_t i = 0; i < TL_COUNT(roles); i++) {
        size_t length = roles[i].length;
        if (name.length >= length && tl_load_u64(name.data) == tl_load_u64(roles[i].head) &&
            memcmp(name.data, roles[i].head, length) == 0 &&
            (roles[i].is_prefix || name.length == length || name.data[length] == ' ')) {
            bool is_other = roles[i].role == TL_ROLE_ACQUIRE_SIGNALED && !tl_text_find(name, "has signaled");
            return is_other ? TL_ROLE_NONE : roles[i].role;
        }
    }
    return TL_ROLE_NONE;
}

/* The two ends of an asynchronous slice may have different spans, so their names leave the ids out. */
static tl_status drop_distributed_ids(tl_writer_state *state, tl_text *name) {
    tl_text ids[3];
    tl_text rest;
    if (tl_split_distributed(*name, ids, &rest)) {
        state->scratch.count = 0;
        TL_TRY(tl_buffer_append(state->memory, &state->scratch, "H:", 2));
        TL_TRY(tl_buffer_append(state->memory, &state->scratch, rest.data, rest.length));
        *name = (tl_text){state->scratch.items, state->scratch.count};
    }
    return TL_OK;
}

/* Any text may be written to trace_marker. Only what begins as a marker does is at fault for not being one. */
static tl_status write_text(tl_system_writer *writer, tl_origin at, tl_text text) {
    if (text.length >= 2 && text.data[1] == '|') {
        tl_tally_add(&writer->batch->bad_markers, 1, writer->offset);
    }
    return tl_write_other(writer, at, TL_EVENT_MARKER, TL_LITERAL("tracing_mark_write"), &TL_TEXT_FIELD("text", text),
                          1);
}

tl_status tl_system_marker(tl_system_writer *writer, tl_origin at, tl_text text) {
    text = text.length ? trim_end(text) : TL_LITERAL("");
    tl_event event = tl_event_at(at, TL_EVENT_MARKER);
    tl_marker *marker = &event.marker;
    *marker = (tl_marker){.phase = (char)(text.length ? text.data[0] : '\0')};
    if (tl_text_equal(text, TL_LITERAL("E"))) {
        return tl_writer_push(writer, &event);
    }
    if (text.length < 2 || text.data[1] != '|') {
        return write_text(writer, at, text);
    }
    tl_text rest = tl_text_after(text, 2);
    marker_text parts = {0};
    /* An end needs no pid, and some programs write a name in its place. */
    bool has_pid = read_pid(&rest, &marker->pid);
    if ((!has_pid && marker->phase != 'E') || !read_rest(rest, &parts, &marker->phase)) {
        return write_text(writer, at, text);
    }
    if (marker->phase == 'B') {
        marker->role = (uint8_t)role_of_slice(parts.name);
    } else if (marker->phase != 'E') {
        TL_TRY(drop_distributed_ids(writer->state, &parts.name));
        marker->role = tl_text_is(parts.name, "H:M: Frame queued") ? TL_ROLE_FRAME_QUEUED : TL_ROLE_NONE;
    }
    marker->value = parts.value;
    parts.name = trim_end(parts.name);
    TL_TRY(parts.name.data == writer->state->scratch.items
               ? tl_writer_optional_string(writer, parts.name, &marker->name)
               : tl_writer_field(writer, parts.name, &event, &marker->name));
    TL_TRY(tl_writer_field(writer, parts.extra, &event, &marker->extra));
    return tl_writer_push(writer, &event);
}
