/* The events that wait for the replay. */
#include "parser/perfetto/importer.h"

enum { MAX_CLOCKS = 1 << 24 };

tl_status tl_perfetto_add_extra(tl_importer *self, tl_extra_kind kind, uint64_t value) {
    return TL_PUSH(self->memory, &self->extras, (tl_extra){value, (uint8_t)kind, false});
}

tl_status tl_perfetto_add_extras(tl_importer *self, tl_extra_kind kind, tl_proto_list values) {
    for (uint64_t value; tl_proto_list_next(&values, &value);) {
        TL_TRY(tl_perfetto_add_extra(self, kind, value));
    }
    return TL_OK;
}

static tl_status push(tl_importer *self, tl_queued event) {
    if (TL_UNLIKELY(self->events.count >= TL_NONE || self->extras.count >= TL_NONE || self->clock >= MAX_CLOCKS)) {
        return tl_fail(self->builder->error, TL_ERROR_LIMIT, "more than %s events or %s clocks",
                       TL_GROUPED(TL_NONE - 1), TL_GROUPED(MAX_CLOCKS));
    }
    event.clock = self->clock & (MAX_CLOCKS - 1);
    TL_TRY(TL_PUSH(self->memory, &self->times, self->ts));
    return TL_PUSH(self->memory, &self->events, event);
}

tl_status tl_perfetto_queue(tl_importer *self, tl_queued event) {
    if (self->damaged) {
        return TL_OK;
    }
    event.extras = TL_NONE;
    if (self->extras.count > self->first_extra) {
        event.extras = (uint32_t)self->first_extra;
        self->extras.items[self->extras.count - 1].is_last = true;
        self->first_extra = self->extras.count;
    }
    self->lanes.items[event.lane].has_slices = true;
    self->lanes.items[event.lane].has_legacy_slices |=
        event.phase == 'X' || event.phase == 's' || event.phase == 't' || event.phase == 'f';
    return push(self, event);
}

tl_status tl_perfetto_queue_sample(tl_importer *self, uint32_t lane, double value) {
    if (self->damaged) {
        return TL_OK;
    }
    self->lanes.items[lane].is_counter = true;
    return push(self, (tl_queued){.value = value, .lane = lane, .extras = TL_NONE, .phase = 'C'});
}

bool tl_perfetto_find_extra(const tl_importer *self, const tl_queued *event, tl_extra_kind kind, uint64_t *value) {
    for (uint32_t at = event->extras; at != TL_NONE; at = self->extras.items[at].is_last ? TL_NONE : at + 1) {
        if (self->extras.items[at].kind == kind) {
            *value = self->extras.items[at].value;
            return true;
        }
    }
    return false;
}

tl_status tl_perfetto_take_args(tl_importer *self, const uint32_t **record) {
    tl_args args;
    self->record.count = 0;
    TL_TRY(tl_arg_finish(&self->builder->args, &self->record, &args));
    *record = args.count ? self->record.items + args.place : NULL;
    return TL_OK;
}
