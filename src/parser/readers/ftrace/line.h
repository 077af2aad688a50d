/*
 * The columns of a line of ftrace text:
 *
 *     COMM-TID  (TGID)  [CPU]  FLAGS  SECONDS.FRACTION: EVENT: BODY
 *
 * TGID and FLAGS may be missing. Nothing here reads outside the line.
 */
#ifndef TL_READERS_FTRACE_LINE_H
#define TL_READERS_FTRACE_LINE_H

#include "parser/trackers/system/system.h"

/* What comes before the CPU. */
typedef struct tl_line_task {
    tl_text comm;
    int32_t tid;
    int32_t tgid;
    const char *bracket;
} tl_line_task;

enum { TL_NANOSECONDS_PER_SECOND = 1000000000 };

TL_INLINE const char *tl_skip_blanks(const char *at, const char *end) {
    while (at < end && (*at == ' ' || *at == '\t')) {
        at++;
    }
    return at;
}

/* memchr, for a byte that is likely to be near: eight at a time, without a call. */
TL_INLINE const char *tl_find_byte(const char *at, const char *end, char byte) {
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint64_t ones = 0x0101010101010101U;
    for (; end - at >= 8; at += 8) {
        uint64_t word = tl_load_u64(at) ^ ones * (unsigned char)byte;
        uint64_t zeros = (word - ones) & ~word & ones * 0x80;
        if (zeros) {
            return at + __builtin_ctzll(zeros) / 8;
        }
    }
#endif
    while (at < end && *at != byte) {
        at++;
    }
    return at < end ? at : NULL;
}

/* Reads `SECONDS.FRACTION:` exactly; digits past the ninth are dropped. Returns what follows, or NULL. */
TL_INLINE const char *tl_read_time(const char *at, const char *end, int64_t *ts) {
    static const uint32_t scales[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    const char *start = at;
    uint64_t seconds = 0;
    for (; at < end && tl_is_digit(*at); at++) {
        seconds = seconds * 10 + (uint64_t)(*at - '0');
    }
    if (at == start || at - start > 19 || seconds >= INT64_MAX / TL_NANOSECONDS_PER_SECOND || at == end || *at != '.') {
        return NULL;
    }
    start = ++at;
    uint64_t fraction = 0;
    for (const char *last = end - at > 9 ? at + 9 : end; at < last && tl_is_digit(*at); at++) {
        fraction = fraction * 10 + (uint64_t)(*at - '0');
    }
    *ts = (int64_t)(seconds * TL_NANOSECONDS_PER_SECOND + fraction * scales[at - start]);
    while (at < end && tl_is_digit(*at)) {
        at++;
    }
    return at > start && at < end && *at == ':' ? at + 1 : NULL;
}

/* Reads from the bracket before the CPU to the time. Returns where the event's name begins, or NULL. */
TL_INLINE const char *tl_read_cpu_and_time(const char *at, const char *end, tl_origin *origin) {
    const char *digits = ++at;
    uint32_t cpu = 0;
    for (; at < end && tl_is_digit(*at) && cpu <= TL_MAX_CPU; at++) {
        cpu = cpu * 10 + (uint32_t)(*at - '0');
    }
    if (at == digits || cpu > TL_MAX_CPU || at == end || *at != ']') {
        return NULL;
    }
    origin->cpu = cpu;
    at = tl_skip_blanks(at + 1, end);
    const char *event = tl_read_time(at, end, &origin->ts);
    if (!event) {
        while (at < end && (unsigned char)*at > ' ' && *at != '[') {
            at++;
        }
        event = tl_read_time(tl_skip_blanks(at, end), end, &origin->ts);
    }
    return event ? tl_skip_blanks(event, end) : NULL;
}

/* Reads all that comes before the event's name, and returns where that begins, or NULL if the line has another shape.
 * COMM may hold anything, so the leftmost bracket counts around which the other columns fit. */
const char *tl_read_columns(tl_text line, tl_line_task *task, tl_origin *origin);

/* Each writes to `event` what one half of a sched_switch says: the text after `prev_comm=` up to the arrow, or that
 * after `next_comm=` up to any next_info. `is_read` is false unless the text is just such a half. */
tl_status tl_read_previous_half(tl_system_writer *writer, tl_text text, tl_event *event, bool *is_read);
tl_status tl_read_next_half(tl_system_writer *writer, tl_text text, tl_event *event, bool *is_read);

/* Writes the event of `EVENT: BODY`. `fields` is room to work in. `is_event` is false for other text. */
typedef TL_VECTOR(tl_field) tl_field_vector;
tl_status tl_write_event_text(tl_system_writer *writer, tl_memory *memory, tl_field_vector *fields, tl_origin at,
                              tl_text text, bool *is_event);

#endif
