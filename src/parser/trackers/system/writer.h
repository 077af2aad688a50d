/* What the files that write events share. */
#ifndef TL_TRACKERS_SYSTEM_WRITER_H
#define TL_TRACKERS_SYSTEM_WRITER_H

#include "parser/trackers/system/system.h"

/* What a tl_task_id stands for. */
typedef struct tl_task_key {
    int32_t tid;
    int32_t tgid;
    tl_string comm;
} tl_task_key;

/* Bit 64 is P since Linux 4.14, and was x before. The numbers that only the older kernels use tell which. */
enum { TL_STATE_PARKED_OR_DEAD = TL_STATE_UNKNOWN + 1 };

/* A task whose name, as the kernel's do, fits two words. */
typedef struct tl_recent_task {
    uint64_t comm[2];
    uint64_t ids;
    uint32_t length;
    tl_task_id task;
} tl_recent_task;

enum { TL_RECENT_TASKS = 4096 };

/* A text of an event, which has yet to be interned. */
typedef struct tl_deferred_text {
    tl_text text;
    size_t place; /* of its id: a byte of the batch's events */
    uint64_t hash;
} tl_deferred_text;

typedef struct tl_writer_state {
    tl_recent_task recent_tasks[TL_RECENT_TASKS];
    tl_memory *memory;
    tl_interner strings;
    tl_interner tasks;
    tl_buffer scratch;
    tl_event_store store;
    bool defers;
    TL_VECTOR(tl_deferred_text) deferred;
} tl_writer_state;

TL_INLINE tl_status tl_writer_string(tl_system_writer *writer, tl_text text, tl_string *id) {
    tl_interner *strings = &writer->state->strings;
    tl_status status = tl_intern(strings, text, id);
    if (TL_UNLIKELY(strings->repairs)) {
        writer->batch->repaired_texts += strings->repairs;
        strings->repairs = 0;
    }
    return status;
}

/* An empty text is none. */
TL_INLINE tl_status tl_writer_optional_string(tl_system_writer *writer, tl_text text, tl_string *id) {
    *id = TL_NO_STRING;
    return text.length ? tl_writer_string(writer, text, id) : TL_OK;
}

/* The same for a field of the event that is pushed next, and a text that the parser gave. */
TL_INLINE tl_status tl_writer_field(tl_system_writer *writer, tl_text text, const tl_event *event, tl_string *field) {
    tl_writer_state *state = writer->state;
    if (!state->defers || !text.length) {
        return tl_writer_optional_string(writer, text, field);
    }
    size_t place = writer->batch->events.count * sizeof *event + (size_t)((const char *)field - (const char *)event);
    return TL_PUSH(state->memory, &state->deferred, (tl_deferred_text){text, place});
}

TL_INLINE tl_event tl_event_at(tl_origin at, tl_event_kind kind) {
    return (tl_event){.ts = at.ts, .task = at.task, .cpu = (uint16_t)at.cpu, .kind = (uint8_t)kind};
}

TL_INLINE tl_status tl_writer_push(tl_system_writer *writer, const tl_event *event) {
    return TL_PUSH(writer->state->memory, &writer->batch->events, *event);
}

/* Writes a row of ftrace_event. `meant` is the kind that it failed to be, or TL_EVENT_OTHER. */
tl_status tl_write_other(tl_system_writer *writer, tl_origin at, tl_event_kind meant, tl_text name,
                         const tl_field *fields, size_t count);

/* The kernel's name for a kind of event, which is also that of its rows in `stat`. */
const char *tl_event_name(tl_event_kind kind);

/* The parts of `H:[chain,span,parent]#rest`. False if the name has another shape. */
bool tl_split_distributed(tl_text name, tl_text ids[3], tl_text *rest);

#endif
