/* Turns an event's named fields into a typed event. */
#include <inttypes.h>
#include <stdio.h>

#include "parser/trackers/system/writer.h"

/* The fields that fill an event's `values`. Each is a list of the names under which kernels print or record it, parted
 * by blanks; a field whose list begins with `?` may be missing. */
typedef struct event_layout {
    tl_text name;
    const char *id;
    const char *first;
    const char *second;
    const char *text;
} event_layout;

#define NAME(name) \
    { name, sizeof(name) - 1 }

static const event_layout layouts[TL_EVENT_KINDS] = {
    [TL_EVENT_WAKEUP] = {NAME("sched_wakeup")},
    [TL_EVENT_WAKEUP_NEW] = {NAME("sched_wakeup_new")},
    [TL_EVENT_WAKING] = {NAME("sched_waking")},
    [TL_EVENT_SWITCH] = {NAME("sched_switch")},
    [TL_EVENT_MARKER] = {NAME("tracing_mark_write")},
    [TL_EVENT_BINDER_SEND] = {NAME("binder_transaction")},
    [TL_EVENT_BINDER_RECEIVE] = {NAME("binder_transaction_received"), "transaction debug_id"},
    [TL_EVENT_BINDER_BUFFER] = {NAME("binder_transaction_alloc_buf"), NULL, "data_size", "offsets_size"},
    [TL_EVENT_BLOCKED_REASON] = {NAME("sched_blocked_reason"), "pid", "iowait io_wait", "?delay", "?caller"},
    [TL_EVENT_EXIT] = {NAME("sched_process_exit"), "pid", .text = "?comm"},
    [TL_EVENT_RENAME] = {NAME("task_rename"), NULL, "?pid", .text = "newcomm"},
    [TL_EVENT_CPU_IDLE] = {NAME("cpu_idle"), "cpu_id", "state"},
    [TL_EVENT_CPU_FREQUENCY] = {NAME("cpu_frequency"), "cpu_id", "state"},
    [TL_EVENT_CPU_LIMITS] = {NAME("cpu_frequency_limits"), "cpu_id", "max max_freq", "min min_freq"},
    [TL_EVENT_CLOCK_RATE] = {NAME("clock_set_rate"), NULL, "state", .text = "name text"},
    [TL_EVENT_CLOCK_ENABLE] = {NAME("clock_enable"), "?cpu_id", "state", .text = "name text"},
    [TL_EVENT_CLOCK_DISABLE] = {NAME("clock_disable"), "?cpu_id", "state", .text = "name text"},
    [TL_EVENT_CLK_RATE] = {NAME("clk_set_rate"), NULL, "rate", .text = "name"},
    [TL_EVENT_CLK_ENABLE] = {NAME("clk_enable"), .text = "name text"},
    [TL_EVENT_CLK_DISABLE] = {NAME("clk_disable"), .text = "name text"},
    [TL_EVENT_GPU_FREQUENCY] = {NAME("gpu_frequency"), "?gpu_id", "state gpu_freq"},
    [TL_EVENT_GPU_MEMORY] = {NAME("gpu_mem_total"), "?gpu_id", "size", "?pid"},
    [TL_EVENT_IRQ_ENTRY] = {NAME("irq_handler_entry"), "?irq", .text = "name"},
    [TL_EVENT_IRQ_EXIT] = {NAME("irq_handler_exit"), "irq", .text = "ret"},
    [TL_EVENT_SOFTIRQ_ENTRY] = {NAME("softirq_entry"), "vec"},
    [TL_EVENT_SOFTIRQ_EXIT] = {NAME("softirq_exit"), "vec"},
    [TL_EVENT_IPI_ENTRY] = {NAME("ipi_entry"), .text = "reason text"},
    [TL_EVENT_IPI_EXIT] = {NAME("ipi_exit")},
    [TL_EVENT_WORK_START] = {NAME("workqueue_execute_start"), .text = "function"},
    [TL_EVENT_WORK_END] = {NAME("workqueue_execute_end")},
    [TL_EVENT_OTHER] = {NAME("other")},
    [TL_EVENT_VSYNC] = {NAME("trace_vsync")},
    [TL_EVENT_COMPOSITION] = {NAME("trace_on_do_composition")},
    [TL_EVENT_FRAME_QUEUE] = {NAME("trace_frame_queue")},
};

const char *tl_event_name(tl_event_kind kind) {
    return layouts[kind].name.data;
}

typedef struct field_list {
    const tl_field *items;
    size_t count;
} field_list;

/* Names are short, and most differ in their length or their last letter. `name` is not empty. */
TL_INLINE bool is_name(tl_text text, tl_text name) {
    return text.length == name.length && text.data[name.length - 1] == name.data[name.length - 1] &&
           tl_same_bytes(text.data, name.data, name.length);
}

static const tl_field *find_field(field_list fields, const char *names) {
    for (const char *name = names + (*names == '?'); *name;) {
        size_t length = 0;
        while (name[length] > ' ') {
            length++;
        }
        for (size_t i = 0; i < fields.count; i++) {
            if (is_name(fields.items[i].key, (tl_text){name, length})) {
                return &fields.items[i];
            }
        }
        name += length + (name[length] == ' ');
    }
    return NULL;
}

/* Leaves `number` as it is if the event has no such field, or lacks one that it may lack. */
static bool read_number(field_list fields, const char *names, int64_t *number) {
    const tl_field *field = names ? find_field(fields, names) : NULL;
    if (!field) {
        return !names || *names == '?';
    }
    if (!field->text.data) {
        *number = field->number;
        return true;
    }
    /* Some kernels print a unit or a remark after the number. */
    tl_text word = {field->text.data, 0};
    while (word.length < field->text.length && word.data[word.length] != ' ') {
        word.length++;
    }
    return tl_text_starts_with(word, "0x") ? tl_parse_hexadecimal(tl_text_after(word, 2), number)
                                           : tl_parse_integer(word, number);
}

/* Signed or not. */
static bool read_32_bits(field_list fields, const char *names, int32_t *number) {
    int64_t wide = 0;
    bool fits = read_number(fields, names, &wide) && wide >= INT32_MIN && wide <= UINT32_MAX;
    *number = (int32_t)wide;
    return fits;
}

static bool read_binder_send(field_list fields, tl_event *event) {
    tl_binder_send *send = &event->binder;
    int32_t reply = 0;
    bool is_whole = read_32_bits(fields, "transaction debug_id", &send->transaction) &&
                    read_32_bits(fields, "dest_node target_node", &send->node) &&
                    read_32_bits(fields, "dest_proc to_proc", &send->process) &&
                    read_32_bits(fields, "dest_thread to_thread", &send->thread) &&
                    read_32_bits(fields, "reply", &reply) && read_32_bits(fields, "flags", (int32_t *)&send->flags) &&
                    read_32_bits(fields, "code", (int32_t *)&send->code);
    event->flag = reply != 0;
    return is_whole;
}

static tl_status read_values(tl_system_writer *writer, field_list fields, tl_event *event, bool *is_whole) {
    const event_layout *layout = &layouts[event->kind];
    const tl_field *text = layout->text ? find_field(fields, layout->text) : NULL;
    event->values.first = event->values.second = TL_NULL_I64;
    event->values.text = TL_NO_STRING;
    *is_whole = read_32_bits(fields, layout->id, &event->values.id) &&
                read_number(fields, layout->first, &event->values.first) &&
                read_number(fields, layout->second, &event->values.second) &&
                (text || !layout->text || *layout->text == '?');
    if (!*is_whole || !text) {
        return TL_OK;
    }
    if (text->text.data) {
        return tl_writer_field(writer, text->text, event, &event->values.text);
    }
    if (event->kind == TL_EVENT_IRQ_EXIT) {
        return tl_writer_string(writer, tl_text_of(text->number ? "handled" : "unhandled"), &event->values.text);
    }
    /* An address that no symbol explains. */
    char address[24];
    snprintf(address, sizeof address, "0x%" PRIx64, (uint64_t)text->number);
    return tl_writer_string(writer, tl_text_of(address), &event->values.text);
}

static tl_event_kind kind_of(tl_text name) {
    unsigned kind = 0;
    while (kind < TL_EVENT_OTHER && !is_name(name, layouts[kind].name)) {
        kind++;
    }
    return (tl_event_kind)kind;
}

static tl_text text_of_field(field_list fields, const char *names) {
    const tl_field *field = find_field(fields, names);
    return field && field->text.data ? field->text : TL_LITERAL("");
}

static tl_status write_switch(tl_system_writer *writer, tl_origin at, field_list fields, bool *is_whole) {
    int32_t tids[2];
    int32_t priority;
    tl_task_id tasks[2];
    const tl_field *state = find_field(fields, "prev_state");
    *is_whole = state && read_32_bits(fields, "prev_pid", &tids[0]) && read_32_bits(fields, "next_pid", &tids[1]) &&
                read_32_bits(fields, "next_prio", &priority);
    if (!*is_whole) {
        return TL_OK;
    }
    TL_TRY(tl_system_task(writer, tids[0], TL_NO_PID, text_of_field(fields, "prev_comm"), &tasks[0]));
    TL_TRY(tl_system_task(writer, tids[1], TL_NO_PID, text_of_field(fields, "next_comm"), &tasks[1]));
    if (!state->text.data) {
        return tl_system_switch(writer, at, tasks[0], (uint32_t)state->number, tasks[1], priority);
    }
    return tl_system_named_switch(writer, at, tasks[0], tl_system_state_of_text(writer, state->text), tasks[1],
                                  priority, text_of_field(fields, "next_info"));
}

static tl_status write_wakeup(tl_system_writer *writer, tl_origin at, tl_event_kind kind, field_list fields,
                              bool *is_whole) {
    int32_t tid;
    tl_task_id task;
    *is_whole = read_32_bits(fields, "pid", &tid);
    if (!*is_whole) {
        return TL_OK;
    }
    TL_TRY(tl_system_task(writer, tid, TL_NO_PID, text_of_field(fields, "comm"), &task));
    return tl_system_wakeup(writer, at, kind, task);
}

static tl_status write_typed(tl_system_writer *writer, tl_origin at, tl_event_kind kind, field_list fields,
                             bool *is_whole) {
    tl_event event = tl_event_at(at, kind);
    if (kind <= TL_EVENT_WAKING) {
        return write_wakeup(writer, at, kind, fields, is_whole);
    }
    if (kind == TL_EVENT_SWITCH) {
        return write_switch(writer, at, fields, is_whole);
    }
    if (kind == TL_EVENT_BINDER_SEND) {
        *is_whole = read_binder_send(fields, &event);
    } else {
        TL_TRY(read_values(writer, fields, &event, is_whole));
    }
    return *is_whole ? tl_writer_push(writer, &event) : TL_OK;
}

tl_status tl_system_event(tl_system_writer *writer, tl_origin at, tl_text name, const tl_field *fields, size_t count) {
    tl_event_kind kind = kind_of(name);
    if (kind != TL_EVENT_OTHER && kind != TL_EVENT_MARKER) {
        bool is_whole = false;
        TL_TRY(write_typed(writer, at, kind, (field_list){fields, count}, &is_whole));
        if (is_whole) {
            return TL_OK;
        }
        tl_tally_add(&writer->batch->bad_events, 1, writer->offset);
    }
    return tl_write_other(writer, at, kind, name, fields, count);
}
