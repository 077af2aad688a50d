/* Interrupts: a slice each, on a track per CPU and kind, and a row of irq. */
#include "parser/trackers/system/tracker.h"

static const tl_system_word categories[] = {
    [TL_HARD_IRQ] = TL_WORD_IRQ, [TL_SOFT_IRQ] = TL_WORD_SOFTIRQ, [TL_IPI] = TL_WORD_IPI};

static tl_status softirq_name(tl_system *system, int32_t vector, tl_string *name) {
    static const char *const names[] = {"HI",           "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
                                        "BLOCK_IOPOLL", "TASKLET", "SCHED",  "HRTIMER", "RCU"};
    if ((uint32_t)vector < TL_COUNT(names)) {
        return tl_build_string(system->builder, tl_text_of(names[vector]), name);
    }
    return tl_build_printf(system->builder, name, "softirq %d", vector);
}

static tl_status add_track(tl_system *system, uint32_t cpu, tl_interrupt_kind kind) {
    tl_track_spec spec = tl_track_of_kind(TL_ASYNC_TRACK);
    spec.name = system->words[categories[kind]];
    spec.flags = TL_TRACK_OWN_NESTING;
    spec.sort_index = kind;
    TL_TRY(tl_cpu_track(system, cpu, &spec.parent_id));
    return tl_build_track(system->builder, &spec, &system->cpus.items[cpu].interrupt_tracks[kind]);
}

tl_status tl_track_interrupt_entry(tl_system *system, const tl_event *event, tl_interrupt_kind kind) {
    tl_cache *cache = system->cache;
    tl_cpu *cpu = &system->cpus.items[event->cpu];
    if (cpu->interrupt_tracks[kind] == TL_NONE) {
        TL_TRY(add_track(system, event->cpu, kind));
    }
    /* Handlers take microseconds: one whose end is missing is better shown with no length than as endless. */
    tl_slice slice = {.ts = event->ts,
                      .name = event->values.text,
                      .category = system->words[categories[kind]],
                      .track = cpu->interrupt_tracks[kind],
                      .kind = TL_KIND_OTHER};
    if (kind == TL_SOFT_IRQ) {
        TL_TRY(softirq_name(system, event->values.id, &slice.name));
    } else {
        cpu->inner_ipi = TL_NONE;
    }
    system->fates[event->kind][TL_FATE_DATA_LOST] += cpu->interrupts[kind] != TL_NONE;
    uint32_t row;
    TL_TRY(TL_ADD_ROW(cache, IRQ, &row));
    TL_U32S(cache, IRQ, CALLID)[row] = event->cpu;
    TL_U32S(cache, IRQ, FLAG)[row] = system->words[TL_WORD_EMPTY];
    cpu->interrupts[kind] = row;
    return tl_build_slice(system->builder, &slice, &TL_U32S(cache, IRQ, SLICE_ID)[row]);
}

static tl_status add_args(tl_system *system, const tl_event *event, uint32_t row, tl_system_word key,
                          tl_string result) {
    const tl_set_arg list[] = {{TL_WORD_IRQ_RET, TL_DATATYPE_TEXT, result},
                               {key, TL_DATATYPE_INTEGER, event->values.id}};
    tl_cache *cache = system->cache;
    uint32_t *set = &TL_U32S(cache, IRQ, ARGSETID)[row];
    TL_TRY(tl_arg_set_new(system, set));
    for (size_t i = 0; i < TL_COUNT(list); i++) {
        TL_TRY(tl_arg_set_add(system, *set, list[i].key, list[i].type, list[i].value));
        TL_TRY(tl_record_set_arg(system, &system->builder->args, list[i]));
    }
    tl_args args;
    uint32_t slice = TL_U32S(cache, IRQ, SLICE_ID)[row];
    TL_TRY(tl_build_args(system->builder, &args));
    TL_U32S(cache, SLICE, ARGS)[slice] = args.place;
    TL_U32S(cache, SLICE, ARG_COUNT)[slice] = args.count;
    return TL_OK;
}

tl_status tl_track_interrupt_exit(tl_system *system, const tl_event *event, tl_interrupt_kind kind) {
    tl_cache *cache = system->cache;
    tl_cpu *cpu = &system->cpus.items[event->cpu];
    uint32_t row = cpu->interrupts[kind];
    if (row == TL_NONE) {
        system->fates[event->kind][TL_FATE_NOT_MATCH]++;
        return TL_OK;
    }
    cpu->interrupts[kind] = TL_NONE;
    uint32_t slice = TL_U32S(cache, IRQ, SLICE_ID)[row];
    TL_I64S(cache, SLICE, DUR)[slice] = tl_time_between(TL_I64S(cache, SLICE, TS)[slice], event->ts);
    if (kind == TL_SOFT_IRQ) {
        return add_args(system, event, row, TL_WORD_VEC, TL_U32S(cache, SLICE, NAME)[slice]);
    }
    if (kind == TL_IPI) {
        TL_U32S(cache, IRQ, FLAG)[row] = system->words[TL_WORD_ONE];
        cpu->inner_ipi = row;
        return TL_OK;
    }
    TL_TRY(add_args(system, event, row, TL_WORD_IRQ, event->values.text));
    /* Newer kernels handle an IPI within a hardware interrupt. The flag marks the one row of the two that counts. */
    if (cpu->inner_ipi == TL_NONE) {
        TL_U32S(cache, IRQ, FLAG)[row] = system->words[TL_WORD_ONE];
    } else {
        TL_U32S(cache, IRQ, ARGSETID)[cpu->inner_ipi] = TL_U32S(cache, IRQ, ARGSETID)[row];
    }
    cpu->inner_ipi = TL_NONE;
    return TL_OK;
}
