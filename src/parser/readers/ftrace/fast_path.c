/*
 * Most of a line has been seen shortly before: the same few threads run, wake each other and write the same markers,
 * all within the same second. So this remembers, by their text, what the columns before the CPU and what the event
 * after the time came to, and checks what lies between them against the last line's. The memos fit a core's own cache.
 *
 * Lines differ in length at random, and a loop over one would end in a mispredicted branch. So the common steps take a
 * fixed number of vectors.
 */
#include "parser/readers/ftrace/fast_path.h"

#include "base/digits.h"
#include "parser/readers/ftrace/layouts.h"
#include "parser/readers/ftrace/vectors.h"

#ifdef TL_HAVE_LINE_VECTORS

enum {
    CACHE_LINE = 64,
    TASK_MEMOS = 2048,
    TASK_TEXT = 56,
    EVENT_MEMOS = 2048,
    EVENT_TEXT = 7 * TL_VECTOR_BYTES,
    SHORT_TEXT = 3 * TL_VECTOR_BYTES, /* what a memo's first two cache lines hold */
    STRETCH = 2048,                   /* line ends are found for this many bytes at a time */
    LOOK_AHEAD = 4 * TL_VECTOR_BYTES, /* how far past a line's end a step may read */
    LINES_AT_ONCE = 32
};

/* Memos are whole cache lines. */
typedef struct task_memo {
    char text[TASK_TEXT];
    uint32_t length;
    tl_task_id task;
} task_memo;

enum { EVENT_CONTENT = sizeof(tl_event) - offsetof(tl_event, kind) };

typedef struct event_memo {
    uint32_t length;
    char content[EVENT_CONTENT]; /* of the tl_event, from `kind` on */
    _Alignas(TL_VECTOR_BYTES) char text[EVENT_TEXT];
} event_memo;

/* What lies from the bracket to the event's first letter, such as `[003] d..2 13762.842408: p`. The masks have a bit
 * per byte. A line fits if it has the model's blanks, signs and seconds; its CPU, flags and fraction may differ. */
typedef struct time_shape {
    char model[TL_VECTOR_BYTES];
    uint32_t same;
    uint32_t digits;
    uint32_t letters; /* neither blank nor bracket */
    uint32_t no_digits;
    uint32_t length; /* up to the event; 0 while there is no model */
    uint32_t decimals;
    uint32_t scale;
    int64_t second; /* in nanoseconds */
} time_shape;

typedef struct memos {
    task_memo tasks[TASK_MEMOS];
    event_memo events[EVENT_MEMOS];
    uint32_t event_hashes[EVENT_MEMOS];
    time_shape shape;
    tl_layout layouts[TL_LAYOUTS];
} memos;

/* A line whose columns have been read. */
typedef struct pending_line {
    tl_text line;
    const char *event; /* NULL if the line has other columns */
    tl_origin origin;
    uint32_t hash; /* of the event's text; 0 if that is not to be remembered */
} pending_line;

/* ---- The columns ---- */

/* For the 32 bytes of a shape. */
TL_INLINE uint32_t bits_below(size_t count) {
    return (uint32_t)tl_bits_below(count);
}

/* The ids stand last. */
TL_INLINE task_memo *task_memo_of(memos *known, const char *line, size_t length) {
    const char *last = line + (length > 16 ? length - 16 : 0);
    return &known->tasks[tl_hash_pair(tl_load_u64(last), tl_load_u64(last + 8), TL_MEMO_SEED) % TASK_MEMOS];
}

/* Takes the model from a line that the plain path has read. */
static void learn_shape(time_shape *shape, const char *bracket, const char *event, int64_t ts) {
    static const uint32_t scales[] = {0, 100000000, 10000000, 1000000, 100000, 10000, 1000, 100, 10, 1};
    size_t length = (size_t)(event - bracket);
    if (length >= TL_VECTOR_BYTES || strspn(bracket + 1, "0123456789") != 3 || event[-2] != ':') {
        return;
    }
    size_t point = length - 3;
    while (tl_is_digit(bracket[point])) {
        point--;
    }
    size_t decimals = length - 3 - point;
    size_t flags = (size_t)(tl_skip_blanks(bracket + 5, event) - bracket);
    size_t flags_end = flags;
    while (!tl_is_digit(bracket[flags]) && (unsigned char)bracket[flags_end] > ' ') {
        flags_end++;
    }
    if (decimals >= TL_COUNT(scales) || flags_end >= point) {
        return;
    }
    *shape = (time_shape){.digits = (bits_below(4) - 1) | (bits_below(length - 2) - bits_below(point + 1)),
                          .letters = (bits_below(flags_end) - bits_below(flags)) | 1U << length,
                          .no_digits = flags_end > flags ? 1U << flags : 0,
                          .length = (uint32_t)length,
                          .decimals = (uint32_t)decimals,
                          .scale = scales[decimals],
                          .second = ts - ts % TL_NANOSECONDS_PER_SECOND};
    shape->same = bits_below(length) & ~shape->digits & ~shape->letters;
    memcpy(shape->model, bracket, TL_VECTOR_BYTES);
}

/* The number that the last `count` bytes before `end` spell; there are at most nine. */
TL_INLINE uint64_t digits_before(const char *end, uint32_t count) {
    uint64_t word = tl_load_u64(end - 8) & (uint64_t)0x0f0f0f0f0f0f0f0fU << 8 * (8 - TL_MIN(count, 8U));
    return tl_join_digits(word) + (count > 8 ? (uint64_t)(end[-9] - '0') * 100000000 : 0);
}

TL_SIMD TL_INLINE const char *read_known_time(const time_shape *shape, const char *bracket, tl_origin *origin) {
    tl_bytes bytes = tl_bytes_at(bracket);
    uint32_t digits = tl_bytes_within(bytes, '0', '9');
    uint32_t letters = tl_bytes_within(bytes, '!', '~') & ~tl_bytes_are(bytes, '[');
    uint32_t faults = (shape->same & ~tl_bytes_equal(bytes, tl_bytes_at(shape->model))) | (shape->digits & ~digits) |
                      (shape->letters & ~letters) | (shape->no_digits & digits);
    if (TL_UNLIKELY(faults || !shape->length)) {
        return NULL;
    }
    const char *event = bracket + shape->length;
    origin->cpu = (uint32_t)((bracket[1] - '0') * 100 + (bracket[2] - '0') * 10 + (bracket[3] - '0'));
    origin->ts = shape->second + (int64_t)(digits_before(event - 2, shape->decimals) * shape->scale);
    return event;
}

/* No memo and no shape holds a line end, so what fits them lies within the line. */
TL_SIMD TL_INLINE const char *read_known_columns(memos *known, const char *line, tl_origin *origin) {
    size_t length = tl_first_bit(tl_find_in_64(line, '['));
    const task_memo *memo = task_memo_of(known, line, length);
    uint64_t differences = tl_differ_in_64(line, (const char *)memo) & tl_bits_below(length);
    if (TL_UNLIKELY(memo->length != length || !memo->task || differences)) {
        return NULL;
    }
    origin->task = memo->task;
    return read_known_time(&known->shape, line + length, origin);
}

static tl_status learn_columns(tl_line_reader *reader, memos *known, pending_line *pending) {
    tl_line_task task;
    uint64_t problems = tl_system_problems(reader->writer.batch);
    TL_TRY(tl_read_line_columns(reader, pending->line, &task, &pending->origin, &pending->event));
    if (!pending->event) {
        return TL_OK;
    }
    size_t length = (size_t)(task.bracket - pending->line.data);
    if (length <= TASK_TEXT && problems == tl_system_problems(reader->writer.batch)) {
        task_memo *memo = task_memo_of(known, pending->line.data, length);
        memcpy(memo->text, pending->line.data, TASK_TEXT);
        memo->length = (uint32_t)length;
        memo->task = pending->origin.task;
    }
    learn_shape(&known->shape, task.bracket, pending->event, pending->origin.ts);
    return TL_OK;
}

TL_SIMD TL_INLINE tl_status read_columns(tl_line_reader *reader, memos *known, tl_text line, pending_line *pending) {
    pending->line = tl_without_return(line);
    pending->event = read_known_columns(known, line.data, &pending->origin);
    return TL_LIKELY(pending->event) ? TL_OK : learn_columns(reader, known, pending);
}

/* ---- The event ---- */

/* Of 32 bytes each from its start, its middle and its end. Never 0. */
TL_SIMD TL_INLINE uint32_t hash_event(tl_text text) {
    size_t width = TL_MIN(text.length, (size_t)TL_VECTOR_BYTES);
    size_t last = text.length - width;
    tl_vector_words mask = *tl_vector_mask(width);
    tl_vector_words sum = (*(const tl_vector_words *)text.data & mask) +
                          ((*(const tl_vector_words *)(text.data + last / 2) & mask) << 1) +
                          ((*(const tl_vector_words *)(text.data + last) & mask) << 2);
    uint64_t hash = tl_fold_multiply(sum[0] ^ TL_MEMO_SEED, sum[1] ^ ~TL_MEMO_SEED) +
                    tl_fold_multiply(sum[2] + TL_MEMO_SEED, sum[3] - TL_MEMO_SEED);
    return (uint32_t)(hash ^ hash >> 32) | 1U << 31;
}

TL_INLINE tl_text event_text(const pending_line *pending) {
    return tl_text_between(pending->event, pending->line.data + pending->line.length);
}

TL_SIMD TL_INLINE bool read_known_event(const memos *known, const pending_line *pending, tl_event_vector *events) {
    if (!pending->hash || known->event_hashes[pending->hash % EVENT_MEMOS] != pending->hash) {
        return false;
    }
    const event_memo *memo = &known->events[pending->hash % EVENT_MEMOS];
    tl_text text = event_text(pending);
    if (memo->length != text.length ||
        (text.length < 64 ? tl_differ_in_64(text.data, memo->text) & tl_bits_below(text.length)
                          : memcmp(text.data, memo->text, text.length) != 0)) {
        return false;
    }
    tl_event *event = &events->items[events->count++];
    event->ts = pending->origin.ts;
    event->task = pending->origin.task;
    event->cpu = (uint16_t)pending->origin.cpu;
    memcpy((char *)event + offsetof(tl_event, kind), memo->content, EVENT_CONTENT);
    return true;
}

TL_INLINE tl_status write_event(tl_line_reader *reader, memos *known, const pending_line *pending,
                                tl_line_batch *batch) {
    bool is_written = false;
    if (pending->event) {
        TL_TRY(tl_write_by_layout(known->layouts, &reader->writer, pending->origin, event_text(pending), &is_written));
    }
    if (is_written) {
        return TL_OK;
    }
    reader->fields.count = 0;
    TL_TRY(tl_read_line_event(reader, pending->line, pending->origin, pending->event, batch));
    if (reader->fields.count) {
        const tl_event_vector *events = &batch->events.events;
        tl_learn_layout(known->layouts, event_text(pending), &reader->fields, &events->items[events->count - 1]);
    }
    return TL_OK;
}

TL_SIMD TL_INLINE tl_status learn_event(tl_line_reader *reader, memos *known, const pending_line *pending,
                                        tl_line_batch *batch) {
    const tl_event_vector *events = &batch->events.events;
    size_t place = events->count;
    uint64_t problems = tl_system_problems(&batch->events);
    TL_TRY(write_event(reader, known, pending, batch));
    /* Events without a table are mostly about addresses and blocks, and would only push out what does recur. */
    if (!pending->hash || events->count == place || events->items[place].kind == TL_EVENT_OTHER ||
        problems != tl_system_problems(&batch->events)) {
        return TL_OK;
    }
    event_memo *memo = &known->events[pending->hash % EVENT_MEMOS];
    tl_text text = event_text(pending);
    known->event_hashes[pending->hash % EVENT_MEMOS] = pending->hash;
    memo->length = (uint32_t)text.length;
    memcpy(memo->content, (const char *)&events->items[place] + offsetof(tl_event, kind), EVENT_CONTENT);
    memcpy(memo->text, text.data, SHORT_TEXT);
    if (text.length > SHORT_TEXT) {
        memcpy(memo->text + SHORT_TEXT, text.data + SHORT_TEXT, EVENT_TEXT - SHORT_TEXT);
    }
    return TL_OK;
}

/* ---- Lines ---- */

typedef struct progress {
    tl_line_reader *reader;
    memos *known;
    tl_line_batch *batch;
    const char *text;
    int64_t offset;   /* of `text` */
    const char *line; /* the next one */
} progress;

/* The lines' columns are all read first, and their memos fetched meanwhile. */
TL_SIMD static tl_status read_some_lines(progress *self, const char *const *ends, size_t count) {
    tl_line_reader *reader = self->reader;
    memos *known = self->known;
    pending_line lines[LINES_AT_ONCE];
    const char *line = self->line;
    for (size_t i = 0; i < count; line = ends[i++] + 1) {
        pending_line *pending = &lines[i];
        TL_TRY(read_columns(reader, known, tl_text_between(line, ends[i]), pending));
        pending->hash =
            pending->event && event_text(pending).length <= EVENT_TEXT ? hash_event(event_text(pending)) : 0;
        const char *memo = (const char *)&known->events[pending->hash % EVENT_MEMOS];
        __builtin_prefetch(memo);
        __builtin_prefetch(memo + CACHE_LINE);
    }
    self->line = line;
    TL_TRY(TL_RESERVE(reader->memory, &self->batch->events.events, count));
    for (const pending_line *pending = lines; pending < lines + count; pending++) {
        if (!read_known_event(known, pending, &self->batch->events.events)) {
            reader->writer.offset = self->offset + (pending->line.data - self->text);
            TL_TRY(learn_event(reader, known, pending, self->batch));
        }
    }
    return TL_OK;
}

TL_SIMD static tl_status read_some_times(progress *self, const char *const *ends, size_t count) {
    tl_line_batch *batch = self->batch;
    TL_TRY(TL_RESERVE(self->reader->memory, &batch->times, count));
    size_t kept = batch->times.count;
    const char *line = self->line;
    for (size_t i = 0; i < count; line = ends[i++] + 1) {
        pending_line pending;
        TL_TRY(read_columns(self->reader, self->known, tl_text_between(line, ends[i]), &pending));
        if (TL_LIKELY(pending.event)) {
            batch->times.items[kept++] = (tl_line_time){pending.origin.ts, line};
        }
    }
    batch->times.count = kept;
    self->line = line;
    return TL_OK;
}

/* `size` is a multiple of 64. `ends` has room for one more than that. */
TL_SIMD TL_INLINE size_t find_line_ends(const char *at, size_t size, const char **ends) {
    size_t count = 0;
    for (const char *end = at + size; at < end; at += 64) {
        uint64_t found = tl_find_in_64(at, '\n');
        do {
            ends[count] = at + tl_first_bit(found);
            count += found != 0;
            found &= found - 1;
        } while (TL_UNLIKELY(found));
    }
    return count;
}

TL_SIMD static tl_status read_stretches(progress *self, size_t size) {
    const char *ends[STRETCH + 1];
    for (size_t start = 0; start < size; start += STRETCH) {
        size_t count = find_line_ends(self->text + start, TL_MIN(size - start, (size_t)STRETCH), ends);
        for (size_t first = 0; first < count; first += LINES_AT_ONCE) {
            size_t some = TL_MIN(count - first, (size_t)LINES_AT_ONCE);
            TL_TRY(self->batch->is_times_only ? read_some_times(self, ends + first, some)
                                              : read_some_lines(self, ends + first, some));
        }
    }
    return TL_OK;
}

tl_status tl_read_lines_fast(tl_line_reader *reader, tl_text text, int64_t offset, tl_line_batch *batch, size_t *done) {
    *done = 0;
    if (text.length <= LOOK_AHEAD || !tl_simd_is_usable()) {
        return TL_OK;
    }
    reader->memos = reader->memos ? reader->memos : tl_alloc_zero(reader->memory, 1, sizeof(memos) + CACHE_LINE);
    if (!reader->memos) {
        return TL_ERROR_MEMORY;
    }
    memos *known = (memos *)((char *)reader->memos + CACHE_LINE - (uintptr_t)reader->memos % CACHE_LINE);
    progress self = {reader, known, batch, text.data, offset, text.data};
    TL_TRY(read_stretches(&self, (text.length - LOOK_AHEAD) / 64 * 64));
    *done = (size_t)(self.line - text.data);
    return TL_OK;
}

#else

tl_status tl_read_lines_fast(tl_line_reader *reader, tl_text text, int64_t offset, tl_line_batch *batch, size_t *done) {
    (void)reader, (void)text, (void)offset, (void)batch;
    *done = 0;
    return TL_OK;
}

#endif
