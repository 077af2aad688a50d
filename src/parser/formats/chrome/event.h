/* From text to events: the part of loading JSON that runs on many threads. */
#ifndef TL_FORMATS_CHROME_EVENT_H
#define TL_FORMATS_CHROME_EVENT_H

#include "parser/readers/json/fields.h"
#include "parser/readers/json/scanner.h"

typedef enum tl_event_flag {
    TL_EVENT_PID_IS_TEXT = 1, /* the field then holds a tl_string */
    TL_EVENT_TID_IS_TEXT = 2,
    TL_EVENT_ID_IS_TEXT = 4,
    TL_EVENT_HAS_ID = 8,
    TL_EVENT_ID_IS_LOCAL = 16, /* to its process */
    TL_EVENT_BINDS_ENCLOSING = 32,
    TL_EVENT_FLOW_IN = 64,
    TL_EVENT_FLOW_OUT = 128,
    TL_EVENT_BIND_ID_IS_TEXT = 256,
} tl_event_flag;

/* What is absent is TL_NULL_I64, TL_NONE or TL_NO_STRING; an absent pid or tid is 0. */
typedef struct tl_json_event {
    int64_t ts;
    int64_t dur;
    int64_t pid;
    int64_t tid;
    int64_t id;
    int64_t bind_id;
    int64_t correlation;               /* this and `rank` are copies of arguments that most events are asked for */
    size_t offset;                     /* of its opening brace, in the batch's text */
    struct tl_json_template *template; /* if it was read by one; alive until its reader reads again */
    tl_string name;
    tl_string category;
    tl_string id_scope;
    uint32_t rank;
    uint32_t device_event; /* its place in the batch's `device_events`, if it has one */
    tl_args args;          /* in the batch's `words` if tl_phase_keeps_args, else in its `passing_words` */
    uint16_t flags;
    char phase;
    char instant_scope;
} tl_json_event;

/* Whether an event's arguments end up on a slice. */
TL_INLINE bool tl_phase_keeps_args(char phase) {
    return TL_LIKELY(phase == 'X') || (phase && strchr("BEiIRbenSTpF", phase));
}

TL_INLINE bool tl_phase_is_flow(char phase) {
    return phase == 's' || phase == 't' || phase == 'f';
}

typedef struct tl_json_batch {
    TL_VECTOR(tl_json_event) events;
    TL_VECTOR(struct tl_json_device_event) device_events; /* from tl_json_study_device_events */
    /* From tl_json_take_repeats, which leaves the other events in `events`. */
    struct tl_repeats *repeats; /* or NULL */
    size_t taken_events;
    tl_u32_vector words;
    tl_u32_vector passing_words;
    struct {
        uint64_t count;
        size_t first_offset;
    } repairs[TL_REPAIR_COUNT];
    /* Where reading stopped, and why: OK at the text's end or at a closing bracket; else at an event's start. */
    size_t stop;
    tl_json_result result;
} tl_json_batch;

/* Where a value was found. The predictor learns the text between them. */
typedef struct tl_json_sighting {
    const char *begin;
    const char *end;
    tl_json_field field;
    tl_string key;
    uint32_t word; /* where an argument begins in the record */
} tl_json_sighting;

typedef struct tl_json_reader {
    tl_json_scanner scanner;
    tl_arg_writer args;
    tl_json_event *event; /* the one being read, at the batch's end */
    tl_json_event blank;  /* copying it is quicker than the `rep stos` that GCC clears an event with */
    int64_t thread_ts;
    int64_t thread_dur;
    tl_string correlation_key, rank_key, thread_ts_key, thread_dur_key;
    TL_VECTOR(tl_json_sighting) sightings;
    bool is_learnable;
    uint64_t predicted_events;           /* for tests: how many took a fast path ... */
    uint64_t templated_events;           /* ... and how many of those fitted a template */
    struct tl_json_predictor *predictor; /* NULL where there is no fast path */
} tl_json_reader;

tl_status tl_json_reader_init(tl_json_reader *reader, tl_memory *memory, tl_pools *pools, bool plain);
void tl_json_reader_free(tl_json_reader *reader);
void tl_json_batch_free(tl_json_batch *batch);

/* Replaces the batch's content with the events of `text`, which starts between two and has TL_PADDING after it. */
tl_status tl_json_read_events(tl_json_reader *reader, tl_text text, bool is_last, tl_json_batch *batch);

/* ---- What the predictor shares with the plain reader ---- */

/* Reads the value at the scanner into the event. `key` is for TL_FIELD_ARG. */
tl_json_result tl_json_read_field(tl_json_reader *reader, tl_json_field field, tl_string key);

TL_INLINE void tl_json_begin_event(tl_json_reader *reader, tl_json_batch *batch, size_t offset) {
    reader->event = &batch->events.items[batch->events.count];
    *reader->event = reader->blank;
    reader->event->offset = offset;
    reader->thread_ts = reader->thread_dur = TL_NULL_I64;
    reader->sightings.count = 0;
    reader->scanner.repairs = 0;
    reader->scanner.strings.repairs = 0;
    tl_arg_reset(&reader->args);
}

TL_INLINE void tl_json_note_integer(const tl_json_reader *reader, tl_string key, int64_t value) {
    if (key == reader->correlation_key) {
        reader->event->correlation = value;
    } else if (TL_UNLIKELY(key == reader->rank_key) && value >= 0 && value < TL_NONE) {
        reader->event->rank = (uint32_t)value;
    }
}

TL_INLINE bool tl_json_keeps_thread_ts(const tl_json_reader *reader) {
    return TL_UNLIKELY(reader->thread_ts != TL_NULL_I64) && reader->event->phase != 'E' && reader->event->phase != 'C';
}

TL_INLINE bool tl_json_keeps_thread_dur(const tl_json_reader *reader) {
    return TL_UNLIKELY(reader->thread_dur != TL_NULL_I64) && reader->event->phase == 'X';
}

/* `shape` is as for tl_arg_finish_like. */
TL_INLINE tl_status tl_json_end_event(tl_json_reader *reader, tl_json_batch *batch, tl_string *shape) {
    if (tl_json_keeps_thread_ts(reader)) {
        TL_TRY(tl_arg_add_integer(&reader->args, reader->thread_ts_key, reader->thread_ts));
    }
    if (tl_json_keeps_thread_dur(reader)) {
        TL_TRY(tl_arg_add_integer(&reader->args, reader->thread_dur_key, reader->thread_dur));
    }
    batch->events.count++;
    if (!reader->args.count) {
        return TL_OK;
    }
    return tl_arg_finish_like(&reader->args, shape,
                              tl_phase_keeps_args(reader->event->phase) ? &batch->words : &batch->passing_words,
                              &reader->event->args);
}

#endif
