/*
 * Most of a line has been seen shortly before: the same few threads run, wake each other and write the same markers,
 * all within the same second. So this remembers, by their text, what the columns before the CPU and what the event
 * after the time came to, and checks what lies between them against the last line's.
 *
 * A sched_switch seldom recurs as a whole, so its two halves are remembered apart.
 *
 * Lines differ in length and kind at random, and a branch on either would often be mispredicted. So the common steps
 * take a fixed number of vectors, and each step is done for all lines of a group that need it before the next one.
 */
#include "parser/readers/ftrace/fast_path.h"

#include "base/digits.h"
#include "parser/readers/ftrace/layouts.h"
#include "parser/readers/ftrace/vectors.h"

#ifdef TL_HAVE_LINE_VECTORS

enum {
    CACHE_LINE = 64,
    TASK_MEMOS = 4096,
    TASK_TEXT = 56,
    EVENT_MEMOS = 4096,
    EVENT_TEXT = 3 * TL_VECTOR_BYTES,
    STRETCH = 6144,                   /* line ends are found for this many bytes at a time */
    LOOK_AHEAD = 4 * TL_VECTOR_BYTES, /* how far past a line's end a step may read */
    GROUP = 64                        /* lines; a set of them is a word with a bit for each */
};

/* Memos are whole cache lines. */
typedef struct task_memo {
    char text[TASK_TEXT];
    uint32_t length;
    tl_task_id task;
} task_memo;

enum { EVENT_CONTENT = sizeof(tl_event) - offsetof(tl_event, kind) };

/* What an event's text, or half of it, came to. */
typedef struct event_memo {
    uint32_t tag;
    char content[EVENT_CONTENT];                      /* of the tl_event, from `kind` on */
    _Alignas(TL_VECTOR_BYTES) uint64_t windows[3][4]; /* see windows_of */
} event_memo;

typedef enum text_part { WHOLE_EVENT = 1, PREVIOUS_HALF, NEXT_HALF } text_part;

/* A text of at most EVENT_TEXT bytes, and the memo that may hold it. */
typedef struct memo_key {
    const char *text;
    uint8_t length;
    uint8_t part; /* text_part */
    event_memo *memo;
} memo_key;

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
    time_shape shape;
    tl_layout layouts[TL_LAYOUTS];
    char spelled[GROUP * TL_LAYOUT_ROOM]; /* the texts that layouts make of a group */
} memos;

/* A line on its way through the steps. */
typedef struct pending_line {
    tl_text line;
    size_t task_length; /* up to the first bracket */
    const task_memo *task_memo;
    const char *event; /* NULL if the line has other columns */
    tl_origin origin;
    memo_key keys[2]; /* the event's, or those of a switch's halves */
    tl_text info;     /* a switch's */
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

TL_SIMD TL_INLINE void find_task_memo(memos *known, tl_text line, pending_line *pending) {
    pending->line = tl_without_return(line);
    pending->task_length = tl_first_bit(tl_find_in_64(line.data, '['));
    pending->task_memo = task_memo_of(known, line.data, pending->task_length);
    __builtin_prefetch(pending->task_memo);
}

/* No memo and no shape holds a line end, so what fits them lies within the line. */
TL_SIMD TL_INLINE const char *read_known_columns(const memos *known, pending_line *pending) {
    const char *line = pending->line.data;
    const task_memo *memo = pending->task_memo;
    size_t length = pending->task_length;
    uint64_t differences = tl_differ_in_64(line, (const char *)memo) & tl_bits_below(length);
    if (TL_UNLIKELY(memo->length != length || !memo->task || differences)) {
        return NULL;
    }
    pending->origin.task = memo->task;
    return read_known_time(&known->shape, line + length, &pending->origin);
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

/* ---- Memos of events ---- */

/* The 32 bytes at a text's start, middle and end. With its length, they tell it from every other. */
TL_SIMD TL_INLINE void windows_of(const memo_key *key, tl_vector_words windows[3]) {
    size_t width = TL_MIN((size_t)key->length, (size_t)TL_VECTOR_BYTES);
    size_t last = key->length - width;
    tl_vector_words mask = *tl_vector_mask(width);
    windows[0] = *(const tl_vector_words *)key->text & mask;
    windows[1] = *(const tl_vector_words *)(key->text + last / 2) & mask;
    windows[2] = *(const tl_vector_words *)(key->text + last) & mask;
}

TL_INLINE uint32_t tag_of(const memo_key *key) {
    return (uint32_t)key->part << 8 | key->length;
}

/* Starts to fetch the memo. */
TL_SIMD TL_INLINE void make_key(memos *known, tl_text text, text_part part, memo_key *key) {
    tl_vector_words windows[3];
    *key = (memo_key){text.data, (uint8_t)text.length, (uint8_t)part};
    windows_of(key, windows);
    tl_vector_words sum = windows[0] + (windows[1] << 1) + (windows[2] << 2);
    uint64_t hash = tl_fold_multiply(sum[0] ^ TL_MEMO_SEED, sum[1] ^ ~TL_MEMO_SEED) +
                    tl_fold_multiply(sum[2] + TL_MEMO_SEED, sum[3] - TL_MEMO_SEED);
    key->memo = &known->events[(hash ^ hash >> 32) % EVENT_MEMOS];
    __builtin_prefetch(key->memo);
    __builtin_prefetch((const char *)key->memo + CACHE_LINE);
}

/* The event gets the memo's content in any case. */
TL_SIMD TL_INLINE bool recall(const memo_key *key, tl_event *event) {
    tl_vector_words windows[3];
    windows_of(key, windows);
    const tl_vector_words *kept = (const tl_vector_words *)key->memo->windows;
    tl_vector_words differences = (windows[0] ^ kept[0]) | (windows[1] ^ kept[1]) | (windows[2] ^ kept[2]);
    memcpy((char *)event + offsetof(tl_event, kind), key->memo->content, EVENT_CONTENT);
    return (tl_bytes_are(tl_bytes_at((const char *)&differences), 0) == UINT32_MAX) & (key->memo->tag == tag_of(key));
}

TL_SIMD TL_INLINE void remember(const memo_key *key, const tl_event *event) {
    windows_of(key, (tl_vector_words *)key->memo->windows);
    key->memo->tag = tag_of(key);
    memcpy(key->memo->content, (const char *)event + offsetof(tl_event, kind), EVENT_CONTENT);
}

TL_INLINE tl_text event_text(const pending_line *pending) {
    return tl_text_between(pending->event, pending->line.data + pending->line.length);
}

/* ---- Switches, as the kernel prints them ---- */

#define SWITCH_HEAD "sched_switch: prev_comm="
#define SWITCH_MIDDLE " ==> next_comm="
#define SWITCH_TAIL " next_info="

/* `literal` holds no line end, so what equals it lies within the line. */
#define IS_AT(at, literal) (memcmp(at, literal, sizeof(literal) - 1) == 0)

/* Only a guess at where its halves are: no memo holds a text that is not a half. */
TL_SIMD TL_INLINE bool split_switch(memos *known, pending_line *pending) {
    const char *end = pending->line.data + pending->line.length;
    const char *previous = pending->event + strlen(SWITCH_HEAD);
    const char *from = previous + TL_VECTOR_BYTES; /* no half is shorter */
    const char *middle = from + tl_first_bit(tl_find_in_64(from, '=') & tl_find_in_64(from, '>') >> 1) - strlen(" =");
    const char *next = middle + strlen(SWITCH_MIDDLE);
    if (TL_UNLIKELY(next > end || !IS_AT(middle, SWITCH_MIDDLE))) {
        return false;
    }
    uint64_t signs = tl_find_in_64(next, '=');
    signs &= signs - 1;
    const char *info = next + tl_first_bit(signs & (signs - 1)) + 1;
    bool has_info = info <= end && IS_AT(info - strlen(SWITCH_TAIL), SWITCH_TAIL);
    tl_text next_half = tl_text_between(next, has_info ? info - strlen(SWITCH_TAIL) : end);
    pending->info = (tl_text){has_info ? info : end, 0};
    pending->info.length =
        TL_MIN(tl_first_bit(tl_find_in_64(pending->info.data, ' ')), (size_t)(end - pending->info.data));
    if (TL_UNLIKELY(next_half.length > EVENT_TEXT || pending->info.length == 63)) {
        return false;
    }
    make_key(known, tl_text_between(previous, middle), PREVIOUS_HALF, &pending->keys[0]);
    make_key(known, next_half, NEXT_HALF, &pending->keys[1]);
    return true;
}

TL_SIMD static tl_status learn_half(tl_system_writer *writer, const memo_key *key, tl_event *half, bool *is_read) {
    tl_text text = {key->text, key->length};
    uint64_t repairs = writer->batch->repaired_texts;
    TL_TRY(key->part == PREVIOUS_HALF ? tl_read_previous_half(writer, text, half, is_read)
                                      : tl_read_next_half(writer, text, half, is_read));
    /* The plain path counts what had to be repaired. */
    *is_read &= writer->batch->repaired_texts == repairs;
    writer->batch->repaired_texts = repairs;
    if (*is_read) {
        remember(key, half);
    }
    return TL_OK;
}

TL_SIMD TL_INLINE tl_status write_switch(tl_system_writer *writer, const pending_line *pending, bool *is_written) {
    tl_event halves[2];
    *is_written = true;
    for (size_t i = 0; i < 2 && *is_written; i++) {
        TL_TRY(recall(&pending->keys[i], &halves[i]) ? TL_OK
                                                     : learn_half(writer, &pending->keys[i], &halves[i], is_written));
    }
    return *is_written ? tl_system_named_switch(writer, pending->origin, halves[0].change.previous, halves[0].flag,
                                                halves[1].change.next, halves[1].change.priority, pending->info)
                       : TL_OK;
}

/* ---- Groups of lines. Each line has its place among the events, and sets of lines pass from step to step. ---- */

typedef struct progress {
    tl_line_reader *reader;
    memos *known;
    tl_line_batch *batch;
    const char *text;
    int64_t offset;   /* of `text` */
    const char *line; /* the next one */
    pending_line lines[GROUP];
    size_t first; /* the place of the group's first event */
} progress;

#define FOR_EACH_LINE(i, set) \
    for (uint64_t rest = (set), i; rest && ((i) = (uint64_t)__builtin_ctzll(rest), true); rest &= rest - 1)

TL_INLINE uint64_t line_if(bool is_in, size_t line) {
    return (uint64_t)is_in << line;
}

TL_SIMD TL_INLINE tl_status read_all_columns(progress *self, const char *const *ends, size_t count, uint64_t *switches,
                                             uint64_t *short_events) {
    static const char head[TL_VECTOR_BYTES] = SWITCH_HEAD;
    const char *line = self->line;
    for (size_t i = 0; i < count; line = ends[i++] + 1) {
        find_task_memo(self->known, tl_text_between(line, ends[i]), &self->lines[i]);
    }
    for (size_t i = 0; i < count; i++) {
        pending_line *pending = &self->lines[i];
        pending->event = read_known_columns(self->known, pending);
        TL_TRY(TL_LIKELY(pending->event) ? TL_OK : learn_columns(self->reader, self->known, pending));
        if (TL_LIKELY(pending->event)) {
            uint32_t others = ~tl_bytes_equal(tl_bytes_at(pending->event), tl_bytes_at(head));
            *switches |= line_if(!(others & bits_below(strlen(SWITCH_HEAD))), i);
            *short_events |= line_if(event_text(pending).length <= EVENT_TEXT, i);
        }
    }
    self->line = line;
    *short_events &= ~*switches;
    return TL_OK;
}

TL_SIMD TL_INLINE uint64_t recall_events(progress *self, uint64_t lines) {
    tl_event *events = self->batch->events.events.items + self->first;
    uint64_t found = 0;
    FOR_EACH_LINE(i, lines) {
        const pending_line *pending = &self->lines[i];
        events[i].ts = pending->origin.ts;
        events[i].task = pending->origin.task;
        events[i].cpu = (uint16_t)pending->origin.cpu;
        found |= line_if(recall(&pending->keys[0], &events[i]), i);
    }
    return found;
}

TL_INLINE tl_status parse_event(progress *self, const pending_line *pending, char **room) {
    tl_line_reader *reader = self->reader;
    tl_layout *layouts = self->known->layouts;
    bool is_written = false;
    reader->writer.offset = self->offset + (pending->line.data - self->text);
    if (pending->event) {
        TL_TRY(tl_write_by_layout(layouts, &reader->writer, pending->origin, event_text(pending), room, &is_written));
    }
    if (is_written) {
        return TL_OK;
    }
    reader->fields.count = 0;
    TL_TRY(tl_read_line_event(reader, pending->line, pending->origin, pending->event, self->batch));
    if (reader->fields.count) {
        const tl_event_vector *events = &self->batch->events.events;
        tl_learn_layout(layouts, event_text(pending), &reader->fields, &events->items[events->count - 1]);
    }
    return TL_OK;
}

/* `written` gains the lines that prove to hold an event. */
TL_SIMD TL_INLINE tl_status write_events(progress *self, uint64_t switches, uint64_t lines, uint64_t *written) {
    tl_event_vector *events = &self->batch->events.events;
    char *room = self->known->spelled;
    tl_system_defer_texts(&self->reader->writer);
    FOR_EACH_LINE(i, switches) {
        bool is_written;
        events->count = self->first + i;
        TL_TRY(write_switch(&self->reader->writer, &self->lines[i], &is_written));
        *written |= line_if(is_written, i);
    }
    FOR_EACH_LINE(i, lines & ~*written) {
        events->count = self->first + i;
        TL_TRY(parse_event(self, &self->lines[i], &room));
        *written |= line_if(events->count > self->first + i, i);
    }
    return tl_system_intern_texts(&self->reader->writer);
}

/* Events without a table are mostly about addresses and blocks, and would only push out what does recur. */
TL_SIMD TL_INLINE void remember_events(const progress *self, uint64_t lines) {
    const tl_event *events = self->batch->events.events.items + self->first;
    uint64_t others = 0;
    FOR_EACH_LINE(i, lines) {
        others |= line_if(events[i].kind == TL_EVENT_OTHER, i);
    }
    FOR_EACH_LINE(i, lines & ~others) {
        remember(&self->lines[i].keys[0], &events[i]);
    }
}

TL_SIMD static tl_status read_group(progress *self, const char *const *ends, size_t count) {
    tl_system_batch *batch = &self->batch->events;
    uint64_t all = UINT64_MAX >> (GROUP - count);
    uint64_t switches = 0;
    uint64_t short_events = 0;
    TL_TRY(TL_RESERVE(self->reader->memory, &batch->events, count));
    self->first = batch->events.count;
    TL_TRY(read_all_columns(self, ends, count, &switches, &short_events));
    FOR_EACH_LINE(i, short_events) {
        make_key(self->known, event_text(&self->lines[i]), WHOLE_EVENT, &self->lines[i].keys[0]);
    }
    FOR_EACH_LINE(i, switches) {
        switches &= ~line_if(!split_switch(self->known, &self->lines[i]), i);
    }
    uint64_t recalled = recall_events(self, short_events);
    uint64_t written = recalled;
    uint64_t problems = tl_system_problems(batch);
    TL_TRY(write_events(self, switches, all, &written));
    remember_events(self, problems == tl_system_problems(batch) ? short_events & written & ~recalled : 0);
    batch->events.count = self->first + (written == all ? count : 0);
    FOR_EACH_LINE(i, written == all ? 0 : written) {
        batch->events.items[batch->events.count++] = batch->events.items[self->first + i];
    }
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
        for (size_t first = 0; first < count; first += GROUP) {
            TL_TRY(read_group(self, ends + first, TL_MIN(count - first, (size_t)GROUP)));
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
