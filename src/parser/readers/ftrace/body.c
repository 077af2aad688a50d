/* Reads `EVENT: BODY`, as the kernel and trace-cmd print it. */
#include "parser/readers/ftrace/line.h"

TL_INLINE bool is_in_name(char c) {
    static const bool in_name[256] = {['0' ... '9'] = true, ['A' ... 'Z'] = true, ['_'] = true, ['a' ... 'z'] = true};
    return in_name[(unsigned char)c];
}

TL_INLINE size_t name_length(tl_text text) {
    size_t length = 0;
    while (length < text.length && is_in_name(text.data[length])) {
        length++;
    }
    return length;
}

TL_INLINE tl_text after_blanks(tl_text text, size_t count) {
    const char *end = text.data + text.length;
    return tl_text_between(tl_skip_blanks(text.data + count, end), end);
}

/* ---- Cursors: each takes what it names from the front of the text, or is false ---- */

TL_INLINE bool take(tl_text *text, tl_text literal) {
    if (text->length < literal.length || memcmp(text->data, literal.data, literal.length) != 0) {
        return false;
    }
    *text = tl_text_after(*text, literal.length);
    return true;
}

TL_INLINE bool take_number(tl_text *text, int32_t *number) {
    size_t sign = text->length && text->data[0] == '-';
    size_t end = sign;
    int64_t value = 0;
    for (; end < text->length && tl_is_digit(text->data[end]) && value <= INT32_MAX; end++) {
        value = value * 10 + (text->data[end] - '0');
    }
    *number = (int32_t)(sign ? -value : value);
    *text = tl_text_after(*text, end);
    return end > sign && value <= INT32_MAX;
}

TL_INLINE tl_text take_word(tl_text *text) {
    const char *blank = tl_find_byte(text->data, text->data + text->length, ' ');
    tl_text word = blank ? tl_text_between(text->data, blank) : *text;
    *text = tl_text_after(*text, word.length);
    return word;
}

/* Takes all up to and with the first `key`, which ends in `=`. A name may hold blanks and anything else. */
TL_INLINE bool take_until(tl_text *text, tl_text key, tl_text *before) {
    const char *end = text->data + text->length;
    *before = (tl_text){text->data, 0};
    if (take(text, key)) {
        return true;
    }
    for (const char *at = text->data; (at = tl_find_byte(at, end, '='));) {
        at++;
        if ((size_t)(at - text->data) >= key.length && memcmp(at - key.length, key.data, key.length) == 0) {
            *before = tl_text_between(text->data, at - key.length);
            *text = tl_text_between(at, end);
            return true;
        }
    }
    return false;
}

/* ---- Scheduling ---- */

typedef struct thread_text {
    tl_text comm;
    int32_t tid;
    int32_t priority;
} thread_text;

/* trace-cmd's short form: `comm:tid [priority]`. */
static bool take_short_thread(tl_text *text, thread_text *thread) {
    const char *end = text->data + text->length;
    for (const char *at = text->data; (at = memchr(at, ':', (size_t)(end - at))); at++) {
        tl_text rest = tl_text_between(at + 1, end);
        if (take_number(&rest, &thread->tid) && take(&rest, TL_LITERAL(" [")) &&
            take_number(&rest, &thread->priority) && take(&rest, TL_LITERAL("]"))) {
            thread->comm = tl_text_between(text->data, at);
            *text = after_blanks(rest, 0);
            return true;
        }
    }
    return false;
}

static bool take_previous(tl_text *text, thread_text *thread, tl_text *state) {
    tl_text skipped;
    if (!take_until(text, TL_LITERAL(" prev_pid="), &thread->comm) || !take_number(text, &thread->tid) ||
        !take_until(text, TL_LITERAL(" prev_state="), &skipped)) {
        return false;
    }
    *state = take_word(text);
    return true;
}

static bool take_next(tl_text *text, thread_text *thread) {
    tl_text skipped;
    return take_until(text, TL_LITERAL(" next_pid="), &thread->comm) && take_number(text, &thread->tid) &&
           take_until(text, TL_LITERAL(" next_prio="), &skipped) && take_number(text, &thread->priority);
}

tl_status tl_read_previous_half(tl_system_writer *writer, tl_text text, tl_event *event, bool *is_read) {
    thread_text thread;
    tl_text state;
    *is_read = take_previous(&text, &thread, &state) && !text.length;
    if (!*is_read) {
        return TL_OK;
    }
    event->flag = (uint8_t)tl_system_state_of_text(writer, state);
    return tl_system_task(writer, thread.tid, TL_NO_PID, thread.comm, &event->change.previous);
}

tl_status tl_read_next_half(tl_system_writer *writer, tl_text text, tl_event *event, bool *is_read) {
    thread_text thread;
    *is_read = take_next(&text, &thread) && !text.length;
    if (!*is_read) {
        return TL_OK;
    }
    event->change.priority = thread.priority;
    return tl_system_task(writer, thread.tid, TL_NO_PID, thread.comm, &event->change.next);
}

static bool read_switch(tl_text text, thread_text threads[2], tl_text *state, tl_text *info) {
    tl_text skipped;
    *info = TL_LITERAL("");
    if (!take(&text, TL_LITERAL("prev_comm="))) {
        if (!take_short_thread(&text, &threads[0])) {
            return false;
        }
        *state = take_word(&text);
        return take(&text, TL_LITERAL(" ==> ")) && take_short_thread(&text, &threads[1]);
    }
    if (!take_previous(&text, &threads[0], state)) {
        return false;
    }
    take(&text, TL_LITERAL(" ==>"));
    if (!take_until(&text, TL_LITERAL(" next_comm="), &skipped) || !take_next(&text, &threads[1])) {
        return false;
    }
    if (take_until(&text, TL_LITERAL(" next_info="), &skipped)) {
        *info = take_word(&text);
    }
    return true;
}

static tl_status write_switch(tl_system_writer *writer, tl_origin at, tl_text text, bool *is_written) {
    thread_text threads[2];
    tl_task_id tasks[2];
    tl_text state;
    tl_text info;
    *is_written = read_switch(text, threads, &state, &info);
    if (!*is_written) {
        return TL_OK;
    }
    TL_TRY(tl_system_task(writer, threads[0].tid, TL_NO_PID, threads[0].comm, &tasks[0]));
    TL_TRY(tl_system_task(writer, threads[1].tid, TL_NO_PID, threads[1].comm, &tasks[1]));
    return tl_system_named_switch(writer, at, tasks[0], tl_system_state_of_text(writer, state), tasks[1],
                                  threads[1].priority, info);
}

static tl_status write_wakeup(tl_system_writer *writer, tl_origin at, tl_event_kind kind, tl_text text,
                              bool *is_written) {
    thread_text thread;
    tl_task_id task;
    *is_written = take(&text, TL_LITERAL("comm="))
                      ? take_until(&text, TL_LITERAL(" pid="), &thread.comm) && take_number(&text, &thread.tid)
                      : take_short_thread(&text, &thread);
    if (!*is_written) {
        return TL_OK;
    }
    TL_TRY(tl_system_task(writer, thread.tid, TL_NO_PID, thread.comm, &task));
    return tl_system_wakeup(writer, at, kind, task);
}

static tl_status write_scheduling(tl_system_writer *writer, tl_origin at, tl_text text, bool *is_written) {
    *is_written = false;
    if (take(&text, TL_LITERAL("sched_switch:"))) {
        return write_switch(writer, at, after_blanks(text, 0), is_written);
    }
    tl_event_kind kind = take(&text, TL_LITERAL("sched_wakeup:"))       ? TL_EVENT_WAKEUP
                         : take(&text, TL_LITERAL("sched_waking:"))     ? TL_EVENT_WAKING
                         : take(&text, TL_LITERAL("sched_wakeup_new:")) ? TL_EVENT_WAKEUP_NEW
                                                                        : TL_EVENT_OTHER;
    return kind == TL_EVENT_OTHER ? TL_OK : write_wakeup(writer, at, kind, after_blanks(text, 0), is_written);
}

/* ---- Fields ---- */

/* A value ends where the next key begins, less what stands between the two. */
TL_INLINE tl_text trim_value(const char *start, const char *end, bool is_bracketed) {
    end -= end > start && end[-1] == ' ';
    tl_text value = tl_text_between(start, end);
    if (TL_UNLIKELY(value.length && (tl_is_space(*start) || tl_is_space(end[-1])))) {
        value = tl_text_trim(value);
    }
    if (value.length && value.data[value.length - 1] == (is_bracketed ? ']' : ',')) {
        value.length--;
    }
    return value;
}

/* File systems print `dev 8,1 ino 12 pos 0`. Other words before the first key are the field `text`. */
static tl_status add_leading_words(tl_memory *memory, tl_field_vector *fields, tl_text text) {
    if (tl_text_starts_with(text, "dev ")) {
        while (text.length) {
            tl_text rest = text;
            tl_text key = take_word(&rest);
            rest = after_blanks(rest, 0);
            if (!rest.length || name_length(key) != key.length || tl_is_digit(key.data[0])) {
                break;
            }
            tl_text value = take_word(&rest);
            TL_TRY(TL_PUSH(memory, fields, (tl_field){key, trim_value(value.data, rest.data, false), 0}));
            text = after_blanks(rest, 0);
        }
    }
    return text.length ? TL_PUSH(memory, fields, TL_TEXT_FIELD("text", text)) : TL_OK;
}

/* The key before the `=` at `sign`: a name at the start of a word, perhaps after a bracket. */
static bool find_key(const char *start, const char *sign, tl_text *key, const char **word) {
    const char *at = sign;
    while (at > start && is_in_name(at[-1])) {
        at--;
    }
    *key = tl_text_between(at, sign);
    *word = at - (at > start && at[-1] == '[');
    return key->length && !tl_is_digit(*at) && (*word == start || (*word)[-1] == ' ');
}

static tl_status split_fields(tl_memory *memory, tl_field_vector *fields, tl_text text) {
    const char *end = text.data + text.length;
    tl_text key = {0};
    const char *value = text.data;
    bool is_bracketed = false;
    for (const char *at = text.data;; at++) {
        at = tl_find_byte(at, end, '=');
        tl_text next_key = {0};
        const char *word = end;
        if (at && (!find_key(text.data, at, &next_key, &word) || word < value)) {
            continue;
        }
        tl_text content = trim_value(value, word, is_bracketed);
        TL_TRY(key.length ? TL_PUSH(memory, fields, (tl_field){key, content, 0})
                          : add_leading_words(memory, fields, content));
        if (!at) {
            return TL_OK;
        }
        key = next_key;
        value = at + 1;
        is_bracketed = word != key.data;
    }
}

/* The two events that have a table and print no keys: `work struct P: function F` and `NAME RATE`. */
static tl_status read_fields(tl_memory *memory, tl_field_vector *fields, tl_text name, tl_text text) {
    fields->count = 0;
    const char *function = tl_text_is(name, "workqueue_execute_start") ? tl_text_find(text, "function ") : NULL;
    if (function) {
        tl_text symbol = tl_text_between(function + strlen("function "), text.data + text.length);
        return TL_PUSH(memory, fields, TL_TEXT_FIELD("function", symbol));
    }
    if (tl_text_is(name, "clk_set_rate") && !memchr(text.data, '=', text.length)) {
        tl_text clock = take_word(&text);
        TL_TRY(TL_PUSH(memory, fields, TL_TEXT_FIELD("name", clock)));
        return TL_PUSH(memory, fields, TL_TEXT_FIELD("rate", after_blanks(text, 0)));
    }
    return split_fields(memory, fields, text);
}

/* trace-cmd prints where a marker was written from before its text: a symbol, or an address. */
static tl_text drop_origin(tl_text text) {
    if (text.length < 2 || text.data[1] == '|') {
        return text;
    }
    size_t length = name_length(text);
    bool is_origin = tl_text_starts_with(text, "0x") || tl_text_starts_with(text, "tracing_mark_write:");
    return is_origin && length < text.length && text.data[length] == ':' ? after_blanks(text, length + 1) : text;
}

tl_status tl_write_event_text(tl_system_writer *writer, tl_memory *memory, tl_field_vector *fields, tl_origin at,
                              tl_text text, bool *is_event) {
    /* Kernels without symbols print 0 for tracing_mark_write. */
    tl_text rest = text;
    if (take(&rest, TL_LITERAL("tracing_mark_write:")) || take(&rest, TL_LITERAL("print:")) ||
        take(&rest, TL_LITERAL("0:"))) {
        *is_event = true;
        return tl_system_marker(writer, at, drop_origin(after_blanks(rest, 0)));
    }
    TL_TRY(write_scheduling(writer, at, text, is_event));
    if (*is_event) {
        return TL_OK;
    }
    tl_text name = {text.data, name_length(text)};
    *is_event = name.length > 0 && name.length < text.length;
    if (!*is_event) {
        return TL_OK;
    }
    if (text.data[name.length] != ':') {
        /* The function tracer's `callee <-caller`, and system calls' `sys_read(fd: 3)` and `sys_read -> 0x1`. */
        return tl_system_event(writer, at, name, &TL_TEXT_FIELD("text", after_blanks(text, name.length)), 1);
    }
    TL_TRY(read_fields(memory, fields, name, after_blanks(text, name.length + 1)));
    return tl_system_event(writer, at, name, fields->items, fields->count);
}
