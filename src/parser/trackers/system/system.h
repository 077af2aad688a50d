/*
 * System traces, whatever their format: kernel events and markers go in, in any order, and scheduling, thread states,
 * slices, interrupts, binder calls, frames and counters come out through the builder.
 *
 *     tl_system_open, then tl_system_writer_init for each thread that parses
 *     tl_system_switch, tl_system_marker, ... on a writer; they append to its batch
 *     tl_system_commit for each batch, in file order, which is the order of events that share a time
 *     tl_system_finish; tl_system_writer_free, tl_system_batch_free and tl_system_close
 *
 * Texts are copied. Times are nanoseconds on the builder's clock.
 */
#ifndef TL_TRACKERS_SYSTEM_SYSTEM_H
#define TL_TRACKERS_SYSTEM_SYSTEM_H

#include "parser/trackers/draft/builder.h"
#include "parser/trackers/system/event.h"

typedef struct tl_system tl_system;

/* The kernel's symbols and threads' names are shorter. A format that lists them once takes a longer one for damage:
 * each event that refers to it would cost its length. */
enum { TL_MAX_SYMBOL = 512 };

/* One thread's means to write events. All zero may be freed. */
typedef struct tl_system_writer {
    tl_system_batch *batch; /* for the parser to set: where events go */
    int64_t offset;         /* for the parser to set: the byte of the input to blame for an event that is unreadable */
    struct tl_writer_state *state;
} tl_system_writer;

/* ---- On the builder's thread ---- */

tl_status tl_system_open(tl_builder *builder, tl_system **system);

/* Takes the batch's events, and leaves it empty for more. */
tl_status tl_system_commit(tl_system *system, tl_system_batch *batch);

/* What a list of processes says, before tl_system_finish. Events that give no tgid then get this one. `tgid` may be
 * TL_NO_PID and `name` empty. A name that the builder's process or thread has already is kept in any case. */
tl_status tl_system_declare_thread(tl_system *system, int32_t tid, int32_t tgid, tl_text name);

/* What to add to the CLOCK_MONOTONIC times inside vsync markers to put them on the events' clock. 0 unless set. */
void tl_system_set_monotonic_offset(tl_system *system, int64_t offset);

/* What to add to every event's time, for a format that learns its clock late. 0 unless set. */
void tl_system_set_clock_offset(tl_system *system, int64_t offset);

/* In a trace without any sched_wakeup, as Perfetto records them, sched_waking makes a thread runnable. After this call
 * it never does, as in trace_streamer. */
void tl_system_follow_trace_streamer(tl_system *system);

/* Promises that every event names its task, and that a switch or wakeup names its threads by tid alone; and that no
 * clock offset will be set. Many threads can then share the tracking. */
void tl_system_expect_named_tasks(tl_system *system);

/* How many events have been committed. */
size_t tl_system_event_count(const tl_system *system);

/* Adds the rows of `meta`, after tl_system_finish. `type` is trace_streamer's word for the format, and `size` that of
 * the unpacked input. */
tl_status tl_system_describe(tl_system *system, const char *path, const char *type, uint64_t size);

/* Sorts the committed events and builds all that follows from them. Without events it adds nothing. Threads that the
 * builder has by then are shared, so call it after all else. */
tl_status tl_system_finish(tl_system *system);

/* `system` may be NULL. Its writers must not be used again. */
void tl_system_close(tl_system *system);

/* ---- On any thread ---- */

tl_status tl_system_writer_init(tl_system_writer *writer, tl_system *system);
void tl_system_writer_free(tl_system_writer *writer);

/* Optional. Between these two calls, the texts that are given must stay where they are, no event may be taken back,
 * and events may lack their texts. The second call interns them all at once, which hides the wait for memory. */
void tl_system_defer_texts(tl_system_writer *writer);
tl_status tl_system_intern_texts(tl_system_writer *writer);

/* Optional, after the batch's last event: does the part of tl_system_commit that need not wait for its turn. */
tl_status tl_system_pack(tl_system_writer *writer);

/* A batch starts as all zero. */
void tl_system_batch_free(tl_system_batch *batch);

/* A thread as an event names it. `tgid` is TL_NO_PID and `comm` empty where the event does not say. */
tl_status tl_system_task(tl_system_writer *writer, int32_t tid, int32_t tgid, tl_text comm, tl_task_id *task);

/* `state` has the kernel's bits. `previous` is TL_UNKNOWN_TASK where the format leaves it out (as `at.task` may be
 * here): it is then whatever ran on that CPU. */
tl_status tl_system_switch(tl_system_writer *writer, tl_origin at, tl_task_id previous, uint32_t state, tl_task_id next,
                           int32_t next_priority);

/* The same where the state is known by name. `info` is HarmonyOS's next_info, or empty. */
tl_status tl_system_named_switch(tl_system_writer *writer, tl_origin at, tl_task_id previous, tl_thread_state state,
                                 tl_task_id next, int32_t next_priority, tl_text info);

/* A state as the kernel prints it: `S`, `R+`, `D|K`, or its bits as a number. */
tl_thread_state tl_system_state_of_text(tl_system_writer *writer, tl_text text);

/* A state by OpenHarmony's code for it. */
tl_thread_state tl_system_state_of_code(uint64_t code);

/* `kind` is TL_EVENT_WAKEUP, TL_EVENT_WAKEUP_NEW or TL_EVENT_WAKING. `at.task` woke it; with TL_UNKNOWN_TASK that is
 * whatever ran on that CPU. */
tl_status tl_system_wakeup(tl_system_writer *writer, tl_origin at, tl_event_kind kind, tl_task_id woken);

/* What was written to trace_marker: `B|12|name` and the like. Other text becomes a row of ftrace_event. */
tl_status tl_system_marker(tl_system_writer *writer, tl_origin at, tl_text text);

typedef struct tl_field {
    tl_text key;
    tl_text text; /* the value, unless its data is NULL: then `number` is */
    int64_t number;
} tl_field;

#define TL_NUMBER_FIELD(key, value) ((tl_field){TL_LITERAL(key), {NULL, 0}, value})
#define TL_TEXT_FIELD(key, value) ((tl_field){TL_LITERAL(key), value, 0})

/* Any event, by the kernel's names for it and its fields: cpu_idle, irq_handler_entry, binder_transaction, ... One that
 * has no table of its own, or lacks a field that its table needs, becomes a row of ftrace_event. */
tl_status tl_system_event(tl_system_writer *writer, tl_origin at, tl_text name, const tl_field *fields, size_t count);

/* For a parser that spells the JSON itself, of an event whose name tl_system_event has found to have no table. The
 * first writes one value, and returns its end. */
char *tl_system_put_value(char *out, const tl_field *field);
tl_status tl_system_other(tl_system_writer *writer, tl_origin at, tl_string name, tl_text json);

/* A parser may copy an event, rather than write it again, if writing it did not change this number. */
static inline uint64_t tl_system_problems(const tl_system_batch *batch) {
    return batch->bad_events.count + batch->bad_markers.count + batch->repaired_texts;
}

#endif
