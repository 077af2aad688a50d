/* Tasks, scheduling events and the states of threads. */
#include "parser/trackers/system/writer.h"
#include "parser/trackers/system/tracker.h"

tl_status tl_system_writer_init(tl_system_writer *writer, tl_system *system) {
    *writer = (tl_system_writer){.offset = TL_NULL_I64};
    writer->state = tl_alloc_zero(system->memory, 1, sizeof *writer->state);
    if (!writer->state) {
        return TL_ERROR_MEMORY;
    }
    writer->state->memory = system->memory;
    TL_TRY(tl_interner_init(&writer->state->strings, &system->cache->pools->strings, true));
    return tl_interner_init(&writer->state->tasks, &system->task_pool, false);
}

void tl_system_writer_free(tl_system_writer *writer) {
    if (writer->state) {
        tl_interner_free(&writer->state->strings);
        tl_interner_free(&writer->state->tasks);
        TL_VECTOR_FREE(&writer->state->scratch);
        TL_VECTOR_FREE(&writer->state->deferred);
        tl_slabs_close(&writer->state->store.slabs);
        tl_free(writer->state);
        writer->state = NULL;
    }
}

void tl_system_defer_texts(tl_system_writer *writer) {
    writer->state->defers = true;
    writer->state->deferred.count = 0;
}

tl_status tl_system_intern_texts(tl_system_writer *writer) {
    tl_interner *strings = &writer->state->strings;
    tl_deferred_text *texts = writer->state->deferred.items;
    size_t count = writer->state->deferred.count;
    writer->state->defers = false;
    for (size_t i = 0; i < count; i++) {
        texts[i].hash = tl_hash_bytes(texts[i].text.data, texts[i].text.length, strings->pool->seed);
        __builtin_prefetch(&strings->recent[texts[i].hash & strings->mask]);
    }
    for (size_t i = 0; i < count; i++) {
        const struct tl_recent_string *recent = &strings->recent[texts[i].hash & strings->mask];
        recent =
            recent->length == texts[i].text.length ? recent : &strings->recent[(texts[i].hash ^ 1) & strings->mask];
        if (recent->id) {
            __builtin_prefetch(recent->data);
            __builtin_prefetch(recent->data + recent->length);
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct tl_recent_string *recent = &strings->recent[texts[i].hash & strings->mask];
        tl_string id = recent->id;
        TL_TRY(tl_recent_holds(recent, texts[i].text) ? TL_OK
                                                      : tl_intern_slowly(strings, texts[i].text, texts[i].hash, &id));
        memcpy((char *)writer->batch->events.items + texts[i].place, &id, sizeof id);
    }
    writer->batch->repaired_texts += strings->repairs;
    strings->repairs = 0;
    return TL_OK;
}

tl_status tl_system_pack(tl_system_writer *writer) {
    return tl_pack_events(writer->state->memory, &writer->state->store, &writer->batch->events, &writer->batch->packed);
}

void tl_system_batch_free(tl_system_batch *batch) {
    tl_free(batch->packed.events);
    batch->packed = (tl_packed_events){0};
    TL_VECTOR_FREE(&batch->events);
}

static tl_status intern_task(tl_system_writer *writer, int32_t tid, int32_t tgid, tl_text comm, tl_task_id *task) {
    tl_task_key key = {tid, tgid > 0 ? tgid : TL_NO_PID, TL_NO_STRING};
    /* The kernel prints <...> for a name that it has forgotten. */
    if (!tl_text_equal(comm, TL_LITERAL("<...>"))) {
        TL_TRY(tl_writer_optional_string(writer, comm, &key.comm));
    }
    return tl_intern(&writer->state->tasks, (tl_text){(const char *)&key, sizeof key}, task);
}

/* With its length, the words tell a text of up to 16 bytes from every other. */
TL_INLINE void pack_text(tl_text text, uint64_t words[2]) {
    const unsigned char *at = (const unsigned char *)text.data;
    if (text.length >= 8) {
        words[0] = tl_load_u64(at);
        words[1] = tl_load_u64(at + text.length - 8);
    } else if (text.length >= 4) {
        words[0] = tl_load_u32(at);
        words[1] = tl_load_u32(at + text.length - 4);
    } else {
        words[0] = text.length ? (uint64_t)at[0] << 16 | (uint64_t)at[text.length / 2] << 8 | at[text.length - 1] : 0;
        words[1] = 0;
    }
}

tl_status tl_system_task(tl_system_writer *writer, int32_t tid, int32_t tgid, tl_text comm, tl_task_id *task) {
    tl_recent_task key = {.ids = (uint64_t)(uint32_t)tgid << 32 | (uint32_t)tid, .length = (uint32_t)comm.length};
    pack_text(comm, key.comm);
    tl_recent_task *recent =
        &writer->state->recent_tasks[tl_fold_multiply(key.ids ^ key.comm[1], 0x9e3779b97f4a7c15U) % TL_RECENT_TASKS];
    if (TL_LIKELY(recent->task && recent->ids == key.ids && recent->length == key.length &&
                  recent->comm[0] == key.comm[0] && recent->comm[1] == key.comm[1])) {
        *task = recent->task;
        return TL_OK;
    }
    uint64_t repairs = writer->batch->repaired_texts;
    TL_TRY(intern_task(writer, tid, tgid, comm, task));
    if (comm.length <= sizeof key.comm && repairs == writer->batch->repaired_texts) {
        key.task = *task;
        *recent = key;
    }
    return TL_OK;
}

tl_status tl_system_named_switch(tl_system_writer *writer, tl_origin at, tl_task_id previous, tl_thread_state state,
                                 tl_task_id next, int32_t next_priority, tl_text info) {
    tl_event event = tl_event_at(at, TL_EVENT_SWITCH);
    event.flag = (uint8_t)state;
    event.change.previous = previous;
    event.change.next = next;
    event.change.priority = next_priority;
    event.change.info = TL_NO_STRING;
    TL_TRY(tl_writer_field(writer, info, &event, &event.change.info));
    return tl_writer_push(writer, &event);
}

tl_status tl_system_wakeup(tl_system_writer *writer, tl_origin at, tl_event_kind kind, tl_task_id woken) {
    tl_event event = tl_event_at(at, kind);
    event.woken = woken;
    return tl_writer_push(writer, &event);
}

enum {
    BIT_SLEEPING = 1,
    BIT_BLOCKED = 2,
    BIT_STOPPED = 4,
    BIT_TRACED = 8,
    BIT_DEAD = 16,
    BIT_ZOMBIE = 32,
    BIT_PARKED = 64,
    BIT_IDLE = 128, /* alone; beside another bit it is the older kernels' K */
    BIT_PREEMPTED = 256,
    OLD_BIT_NO_LOAD = 1024
};

/* Whatever the kernel's version, the bit for preemption is above all states, and never comes with one. */
static tl_thread_state state_of_bits(uint64_t bits) {
    if (bits & BIT_SLEEPING) {
        return TL_STATE_SLEEPING;
    }
    if (bits & BIT_BLOCKED) {
        return bits & OLD_BIT_NO_LOAD ? TL_STATE_IDLE : bits & BIT_IDLE ? TL_STATE_KILLABLE : TL_STATE_BLOCKED;
    }
    if (bits & BIT_TRACED) {
        return bits & BIT_IDLE ? TL_STATE_TRACED_KILLABLE : TL_STATE_TRACED;
    }
    static const struct {
        unsigned bit;
        tl_thread_state state;
    } rest[] = {{BIT_STOPPED, TL_STATE_STOPPED},
                {BIT_DEAD, TL_STATE_DEAD},
                {BIT_ZOMBIE, TL_STATE_ZOMBIE},
                {BIT_PARKED, TL_STATE_PARKED},
                {BIT_IDLE, TL_STATE_IDLE}};
    for (size_t i = 0; i < TL_COUNT(rest); i++) {
        if (bits & rest[i].bit) {
            return rest[i].state;
        }
    }
    return bits ? TL_STATE_PREEMPTED : TL_STATE_RUNNABLE;
}

static tl_thread_state state_of_kernel_bits(tl_system_writer *writer, uint64_t bits) {
    writer->batch->has_old_states |= bits > BIT_PREEMPTED || (bits > BIT_IDLE && bits < BIT_PREEMPTED);
    return bits == BIT_PARKED ? (tl_thread_state)TL_STATE_PARKED_OR_DEAD : state_of_bits(bits);
}

tl_status tl_system_switch(tl_system_writer *writer, tl_origin at, tl_task_id previous, uint32_t state, tl_task_id next,
                           int32_t next_priority) {
    return tl_system_named_switch(writer, at, previous, state_of_kernel_bits(writer, state), next, next_priority,
                                  TL_LITERAL(""));
}

tl_thread_state tl_system_state_of_code(uint64_t code) {
    switch (code) {
    case 21:
        return TL_STATE_BLOCKED_IO;
    case 22:
        return TL_STATE_BLOCKED_NO_IO;
    case 131:
        return TL_STATE_KILLABLE_IO;
    case 132:
        return TL_STATE_KILLABLE_NO_IO;
    case 2049:
        return TL_STATE_BINDER;
    case 4096:
        return TL_STATE_SLEEPING;
    case 32768:
        return TL_STATE_UNKNOWN;
    default:
        return state_of_bits(code);
    }
}

tl_thread_state tl_system_state_of_text(tl_system_writer *writer, tl_text text) {
    static const uint16_t bits_of_letter[128] = {
        ['S'] = BIT_SLEEPING, ['D'] = BIT_BLOCKED, ['T'] = BIT_STOPPED,     ['t'] = BIT_TRACED,
        ['X'] = BIT_DEAD,     ['x'] = BIT_DEAD,    ['Z'] = BIT_ZOMBIE,      ['P'] = BIT_PARKED,
        ['I'] = BIT_IDLE,     ['K'] = BIT_IDLE,    ['N'] = OLD_BIT_NO_LOAD, ['+'] = BIT_PREEMPTED};
    int64_t number;
    if (text.length && tl_is_digit(text.data[0]) && tl_parse_integer(text, &number)) {
        return state_of_kernel_bits(writer, (uint64_t)number);
    }
    if (tl_text_equal(text, TL_LITERAL("K"))) {
        return TL_STATE_KILLABLE;
    }
    unsigned bits = 0;
    for (size_t i = 0; i < text.length; i++) {
        bits |= bits_of_letter[text.data[i] & 0x7f];
    }
    return bits || (text.length && text.data[0] == 'R') ? state_of_bits(bits) : TL_STATE_UNKNOWN;
}
