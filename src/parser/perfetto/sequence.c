/* The incremental state of a sequence: its interned data and its defaults. */
#include "parser/perfetto/importer.h"

/* A kept message is read again for each event that refers to it, so its size has a bound. */
enum { DEFAULTS_EVENT = 11, LONGEST_KEPT = 256 * 1024 };

tl_status tl_perfetto_select_sequence(tl_importer *self, tl_clock_scope scope) {
    const tl_sequence *current = self->sequence;
    if (current && current->scope.sequence == scope.sequence && current->scope.machine == scope.machine) {
        return TL_OK;
    }
    self->sequence = NULL;
    uint32_t *place;
    TL_TRY(tl_map_entry(self->memory, &self->sequence_places, scope.machine, scope.sequence, &place));
    if (*place == TL_NONE) {
        TL_TRY(TL_PUSH(self->memory, &self->sequences, (tl_sequence){.scope = scope}));
        *place = (uint32_t)self->sequences.count - 1;
    }
    self->sequence = &self->sequences.items[*place];
    return TL_OK;
}

void tl_perfetto_clear_sequence(tl_sequence *sequence) {
    tl_map_free(&sequence->interned);
    tl_map_free(&sequence->totals);
    tl_arena_free(&sequence->arena);
    TL_VECTOR_FREE(&sequence->messages);
    TL_VECTOR_FREE(&sequence->total_values);
    *sequence = (tl_sequence){.scope = sequence->scope, .has_begun = sequence->has_begun, .is_valid = true};
}

static tl_status keep(tl_importer *self, tl_text bytes, tl_text *copy) {
    self->damaged |= bytes.length > LONGEST_KEPT;
    bytes.length = self->damaged ? 0 : bytes.length;
    *copy = (tl_text){tl_arena_copy(self->memory, &self->sequence->arena, bytes.data, bytes.length), bytes.length};
    return copy->data ? TL_OK : TL_ERROR_MEMORY;
}

tl_status tl_perfetto_read_defaults(tl_importer *self, tl_proto defaults) {
    tl_sequence *sequence = self->sequence;
    uint32_t clock_id = (uint32_t)tl_proto_find(defaults, TL_PB_PACKET_CLOCK).value;
    tl_proto_field event = tl_proto_find(defaults, DEFAULTS_EVENT);
    sequence->default_track = tl_proto_find(tl_proto_enter(&defaults, &event), TL_PB_EVENT_TRACK).value;
    if (self->damaged) {
        return TL_OK;
    }
    TL_TRY(keep(self, event.bytes, &sequence->event_defaults));
    return tl_clock_find(&self->clocks, sequence->scope, clock_id, &sequence->default_clock);
}

static tl_status intern_entry(tl_importer *self, uint32_t table, tl_proto entry) {
    tl_sequence *sequence = self->sequence;
    uint64_t iid = tl_proto_find(entry, TL_PB_ENTRY_IID).value;
    if (self->damaged) {
        return TL_OK;
    }
    if (table == TL_PB_INTERNED_GPU_COUNTERS) {
        return tl_perfetto_intern_gpu_counters(self, iid, entry);
    }
    uint32_t value;
    if (table == TL_PB_INTERNED_SOURCE || table == TL_PB_INTERNED_CONTEXT || table == TL_PB_INTERNED_KERNEL) {
        tl_text copy;
        TL_TRY(keep(self, tl_text_between(entry.at, entry.end), &copy));
        value = (uint32_t)sequence->messages.count;
        TL_TRY(TL_PUSH(self->memory, &sequence->messages, copy));
    } else {
        TL_TRY(tl_build_string(self->builder, tl_proto_find(entry, TL_PB_ENTRY_TEXT).bytes, &value));
    }
    return tl_map_put(self->memory, &sequence->interned, table, iid, value);
}

tl_status tl_perfetto_read_interned(tl_importer *self, tl_proto interned) {
    for (tl_proto_field field; tl_proto_next(&interned, &field);) {
        switch (field.number) {
        case TL_PB_INTERNED_CATEGORY:
        case TL_PB_INTERNED_NAME:
        case TL_PB_INTERNED_KEY:
        case TL_PB_INTERNED_SOURCE:
        case TL_PB_INTERNED_LOG:
        case TL_PB_INTERNED_CONTEXT:
        case TL_PB_INTERNED_GPU_NAME:
        case TL_PB_INTERNED_SYMBOL:
        case TL_PB_INTERNED_TEXT:
        case TL_PB_INTERNED_CORRELATION:
        case TL_PB_INTERNED_GPU_COUNTERS:
        case TL_PB_INTERNED_KERNEL:
        case TL_PB_INTERNED_KERNEL_KEY:
            TL_TRY(intern_entry(self, field.number, tl_proto_enter(&interned, &field)));
            break;
        default: /* for packets that we do not read */
            break;
        }
    }
    return TL_OK;
}

tl_status tl_perfetto_count_unknown_iid(tl_importer *self) {
    return tl_build_issue(self->builder, TL_SEVERITY_WARNING, "unknown_interned_id", 1, self->offset,
                          "events refer to interned names that the trace does not define; those are NULL");
}

tl_proto tl_perfetto_message(tl_importer *self, uint32_t table, uint64_t iid) {
    uint32_t place = tl_map_get(&self->sequence->interned, table, iid);
    return tl_proto_open(place == TL_NONE ? TL_LITERAL("") : self->sequence->messages.items[place], &self->damaged);
}

tl_status tl_perfetto_field_text(tl_importer *self, tl_proto message, uint32_t number, tl_string *text) {
    tl_proto_field field = tl_proto_find(message, number);
    *text = TL_NO_STRING;
    return field.number ? tl_build_string(self->builder, field.bytes, text) : TL_OK;
}
