/* Decodes a track event, of today's types or with one of the phases of Chrome's JSON. */
#include <inttypes.h>

#include "parser/perfetto/importer.h"

enum {
    LEGACY_NAME_IID = 1,
    LEGACY_PHASE = 2,
    LEGACY_DURATION_US = 3,
    LEGACY_ID = 6,
    LEGACY_ID_SCOPE = 7,
    LEGACY_BIND_ID = 8,
    LEGACY_LOCAL_ID = 10,
    LEGACY_GLOBAL_ID = 11,
    LEGACY_BINDS_ENCLOSING = 12,
    LEGACY_FLOW_DIRECTION = 13,
    LEGACY_INSTANT_SCOPE = 14,
    LEGACY_PID = 18,
    LEGACY_TID = 19,
    LEGACY_FIELDS
};
enum { SCOPE_GLOBAL = 1, SCOPE_PROCESS = 2 };
enum { SOURCE_FILE = 2, SOURCE_FUNCTION = 3, SOURCE_LINE = 4 };
enum { TASK_POSTED_FROM = 1, LOG_SOURCE = 1, LOG_BODY = 2, CORRELATION_SUBMITS = 1, CORRELATION_AWAITS = 2 };

typedef struct decoded {
    tl_queued event;
    uint64_t type;
    uint64_t uuid;
    double value;
    bool names_track;
    bool has_extra_counters;
    tl_proto legacy;
} decoded;

/* ---- Arguments that are no annotations ---- */

static tl_status add_text(tl_importer *self, const char *key, tl_string value) {
    tl_string id;
    TL_TRY(tl_build_string(self->builder, tl_text_of(key), &id));
    return tl_arg_add_text(&self->builder->args, id, value);
}

static tl_status add_number(tl_importer *self, const char *key, uint64_t value) {
    tl_string id;
    TL_TRY(tl_build_string(self->builder, tl_text_of(key), &id));
    return tl_perfetto_add_unsigned(self, id, value);
}

static tl_status add_source(tl_importer *self, tl_proto location) {
    for (tl_proto_field field; tl_proto_next(&location, &field);) {
        if (field.number == SOURCE_FILE || field.number == SOURCE_FUNCTION) {
            tl_string text;
            TL_TRY(tl_build_string(self->builder, field.bytes, &text));
            TL_TRY(add_text(self, field.number == SOURCE_FILE ? "source.file_name" : "source.function_name", text));
        } else if (field.number == SOURCE_LINE) {
            TL_TRY(add_number(self, "source.line_number", field.value));
        }
    }
    return TL_OK;
}

static tl_status add_interned_source(tl_importer *self, uint64_t iid) {
    return add_source(self, tl_perfetto_message(self, TL_PB_INTERNED_SOURCE, iid));
}

static tl_status read_rare_field(tl_importer *self, const tl_proto_field *field, tl_proto inner) {
    tl_string text;
    switch (field->number) {
    case TL_PB_EVENT_SOURCE:
        return add_source(self, inner);
    case TL_PB_EVENT_SOURCE_IID:
        return add_interned_source(self, field->value);
    case TL_PB_EVENT_TASK:
        return add_interned_source(self, tl_proto_find(inner, TASK_POSTED_FROM).value);
    case TL_PB_EVENT_LOG:
        TL_TRY(tl_perfetto_text(self, TL_PB_INTERNED_LOG, tl_proto_find(inner, LOG_BODY).value, &text));
        TL_TRY(add_text(self, "message", text));
        return add_interned_source(self, tl_proto_find(inner, LOG_SOURCE).value);
    case TL_PB_EVENT_CORRELATION:
        return add_number(self, "correlation_id", field->value);
    case TL_PB_EVENT_CORRELATION_TEXT:
        TL_TRY(tl_build_string(self->builder, field->bytes, &text));
        return add_text(self, "correlation_id", text);
    case TL_PB_EVENT_CORRELATION_IID:
        TL_TRY(tl_perfetto_text(self, TL_PB_INTERNED_CORRELATION, field->value, &text));
        return add_text(self, "correlation_id", text);
    case TL_PB_EVENT_GPU_CORRELATION:
        TL_TRY(tl_perfetto_add_extras(self, TL_EXTRA_SUBMITS,
                                      tl_proto_list_of(inner, CORRELATION_SUBMITS, TL_WIRE_VARINT)));
        return tl_perfetto_add_extras(self, TL_EXTRA_AWAITS,
                                      tl_proto_list_of(inner, CORRELATION_AWAITS, TL_WIRE_VARINT));
    default:
        return field->type != TL_WIRE_BYTES
                   ? TL_OK
                   : tl_build_issue(self->builder, TL_SEVERITY_INFO, "unsupported_field", 1, self->offset,
                                    "arguments that are messages of the producer's own types are not loaded");
    }
}

/* ---- The event's own fields ---- */

/* Several categories are joined by commas, as in Chrome's JSON. */
static tl_status add_category(tl_importer *self, tl_string category, tl_string *all) {
    if (!*all || !category) {
        *all = *all ? *all : category;
        return TL_OK;
    }
    enum { LONGEST = 4096 };
    tl_text before = tl_cache_text(self->builder->cache, *all);
    self->damaged |= before.length > LONGEST;
    return self->damaged ? TL_OK
                         : tl_build_printf(self->builder, all, "%s,%s", before.data,
                                           tl_cache_text(self->builder->cache, category).data);
}

static tl_status add_interned_categories(tl_importer *self, tl_proto_list iids, tl_string *all) {
    for (uint64_t iid; tl_proto_list_next(&iids, &iid);) {
        tl_string category;
        TL_TRY(tl_perfetto_text(self, TL_PB_INTERNED_CATEGORY, iid, &category));
        TL_TRY(add_category(self, category, all));
    }
    return TL_OK;
}

/* Events that carry their own time count microseconds of the monotonic clock. */
static tl_status use_own_time(tl_importer *self, uint64_t microseconds) {
    self->ts = (int64_t)(microseconds * 1000);
    return tl_clock_find(&self->clocks, self->sequence->scope, TL_PB_MONOTONIC, &self->clock);
}

/* `alone` reads that one field again. */
TL_INLINE tl_status read_field(tl_importer *self, const tl_proto_field *field, tl_proto alone, decoded *into) {
    tl_string text;
    switch (field->number) {
    case TL_PB_EVENT_TYPE:
        into->type = field->value;
        return TL_OK;
    case TL_PB_EVENT_TRACK:
        into->uuid = field->value;
        into->names_track = true;
        return TL_OK;
    case TL_PB_EVENT_NAME_IID:
        return tl_perfetto_text(self, TL_PB_INTERNED_NAME, field->value, &into->event.name);
    case TL_PB_EVENT_NAME:
        return tl_build_string(self->builder, field->bytes, &into->event.name);
    case TL_PB_EVENT_CATEGORY_IIDS:
        return add_interned_categories(self, tl_proto_list_of(alone, field->number, TL_WIRE_VARINT),
                                       &into->event.category);
    case TL_PB_EVENT_CATEGORY:
        TL_TRY(tl_build_string(self->builder, field->bytes, &text));
        return add_category(self, text, &into->event.category);
    case TL_PB_EVENT_ANNOTATION:
        return tl_perfetto_add_annotation(self, tl_proto_enter(&alone, field));
    case TL_PB_EVENT_VALUE:
        into->value = (double)(int64_t)field->value;
        return TL_OK;
    case TL_PB_EVENT_REAL_VALUE:
        into->value = tl_proto_real(field);
        return TL_OK;
    case TL_PB_EVENT_FLOWS:
    case TL_PB_EVENT_ENDING_FLOWS:
        return tl_perfetto_add_extras(self, field->number == TL_PB_EVENT_FLOWS ? TL_EXTRA_FLOW : TL_EXTRA_FLOW_END,
                                      tl_proto_list_of(alone, field->number, TL_WIRE_FIXED64));
    case TL_PB_EVENT_OLD_FLOWS:
    case TL_PB_EVENT_OLD_ENDING_FLOWS:
        return tl_perfetto_add_extras(self, field->number == TL_PB_EVENT_OLD_FLOWS ? TL_EXTRA_FLOW : TL_EXTRA_FLOW_END,
                                      tl_proto_list_of(alone, field->number, TL_WIRE_VARINT));
    case TL_PB_EVENT_LEGACY:
        into->legacy = tl_proto_enter(&alone, field);
        return TL_OK;
    case TL_PB_EVENT_DELTA_US:
        return use_own_time(self, self->sequence->microseconds += field->value);
    case TL_PB_EVENT_ABSOLUTE_US:
        return use_own_time(self, field->value);
    case TL_PB_EVENT_EXTRA_VALUES:
    case TL_PB_EVENT_EXTRA_REAL_VALUES:
    case TL_PB_EVENT_EXTRA_TRACKS:
    case TL_PB_EVENT_EXTRA_REAL_TRACKS:
        into->has_extra_counters = true;
        return TL_OK;
    default:
        return read_rare_field(self, field, tl_proto_enter(&alone, field));
    }
}

/* ---- Counters ---- */

static tl_status queue_sample(tl_importer *self, uint64_t uuid, double value) {
    uint32_t place;
    TL_TRY(tl_perfetto_lane(self, TL_KEY_BY_UUID, 0, uuid, &place));
    const tl_lane *lane = &self->lanes.items[place];
    if (lane->is_owner) {
        return tl_build_issue(self->builder, TL_SEVERITY_WARNING, "invalid_event:counter", 1, self->offset,
                              "skipped counter samples that lie on a thread's or a process's track");
    }
    value *= (double)lane->multiplier;
    if (lane->is_incremental) {
        tl_sequence *sequence = self->sequence;
        uint32_t *total;
        TL_TRY(tl_map_entry(self->memory, &sequence->totals, place, 0, &total));
        if (*total == TL_NONE) {
            TL_TRY(TL_PUSH(self->memory, &sequence->total_values, 0.0));
            *total = (uint32_t)sequence->total_values.count - 1;
        }
        value = sequence->total_values.items[*total] += value;
    }
    return tl_perfetto_queue_sample(self, place, value);
}

/* Values that ride on another event, for the tracks that it or its sequence's defaults list. */
static tl_status queue_extra_samples(tl_importer *self, tl_proto event, bool are_real) {
    uint32_t tracks_field = are_real ? TL_PB_EVENT_EXTRA_REAL_TRACKS : TL_PB_EVENT_EXTRA_TRACKS;
    tl_proto defaults = tl_proto_open(self->sequence->event_defaults, &self->damaged);
    tl_proto_list tracks =
        tl_proto_list_of(tl_proto_find(event, tracks_field).number ? event : defaults, tracks_field, TL_WIRE_VARINT);
    tl_proto_list values = are_real ? tl_proto_list_of(event, TL_PB_EVENT_EXTRA_REAL_VALUES, TL_WIRE_FIXED64)
                                    : tl_proto_list_of(event, TL_PB_EVENT_EXTRA_VALUES, TL_WIRE_VARINT);
    for (uint64_t bits, uuid; tl_proto_list_next(&values, &bits);) {
        if (!tl_proto_list_next(&tracks, &uuid)) {
            return tl_build_issue(self->builder, TL_SEVERITY_WARNING, "invalid_event:extra_counter", 1, self->offset,
                                  "skipped counter values for which no track is named");
        }
        tl_proto_field real = {.type = TL_WIRE_FIXED64, .value = bits};
        TL_TRY(queue_sample(self, uuid, are_real ? tl_proto_real(&real) : (double)(int64_t)bits));
    }
    return TL_OK;
}

/* ---- Legacy events ---- */

typedef struct legacy {
    tl_proto_field fields[LEGACY_FIELDS];
    const tl_proto_field *id; /* NULL without one */
} legacy;

static void read_legacy(tl_proto message, legacy *into) {
    memset(into, 0, sizeof *into);
    for (tl_proto_field field; tl_proto_next(&message, &field);) {
        if (field.number < LEGACY_FIELDS) {
            into->fields[field.number] = field;
        }
        if (field.number == LEGACY_ID || field.number == LEGACY_LOCAL_ID || field.number == LEGACY_GLOBAL_ID) {
            into->id = &into->fields[field.number];
        }
    }
}

static tl_status thread_lane(tl_importer *self, int32_t pid, int64_t tid, uint32_t *lane) {
    uint32_t ipid;
    uint32_t itid;
    TL_TRY(tl_build_process(self->builder, TL_OS_ID(pid), self->sequence->scope.machine, &ipid));
    TL_TRY(tl_build_thread(self->builder, ipid, TL_OS_ID(tid), &itid));
    return tl_perfetto_owner_lane(self, ipid, itid, lane);
}

/* The process of a lane, as far as the descriptors so far tell. */
static uint32_t process_of(const tl_importer *self, uint32_t lane) {
    enum { ANCESTORS_TO_TRY = 16 };
    for (unsigned step = 0; step < ANCESTORS_TO_TRY && lane != TL_NONE; step++) {
        if (self->lanes.items[lane].ipid != TL_NONE) {
            return self->lanes.items[lane].ipid;
        }
        lane = tl_map_get(&self->lane_places, TL_KEY_BY_UUID, self->lanes.items[lane].parent_uuid);
    }
    return TL_NONE;
}

static tl_status find_legacy_lane(tl_importer *self, const legacy *old, uint32_t *lane) {
    const tl_proto_field *pid = &old->fields[LEGACY_PID];
    const tl_proto_field *tid = &old->fields[LEGACY_TID];
    uint32_t ipid = process_of(self, *lane);
    if (pid->number) {
        TL_TRY(tl_build_process(self->builder, TL_OS_ID((int32_t)pid->value), self->sequence->scope.machine, &ipid));
    }
    uint64_t scope = old->fields[LEGACY_INSTANT_SCOPE].value;
    if (scope == SCOPE_GLOBAL) {
        return tl_perfetto_lane(self, TL_KEY_BY_UUID, 0, 0, lane);
    }
    if (ipid == TL_NONE || !(pid->number || tid->number || scope == SCOPE_PROCESS)) {
        return TL_OK;
    }
    uint32_t itid = TL_NONE;
    if (tid->number && scope != SCOPE_PROCESS) {
        TL_TRY(tl_build_thread(self->builder, ipid, TL_OS_ID((int32_t)tid->value), &itid));
    }
    return tl_perfetto_owner_lane(self, ipid, itid, lane);
}

static tl_status number_pair(tl_importer *self, uint64_t a, uint64_t b, uint64_t *number) {
    uint32_t *entry;
    TL_TRY(tl_map_entry(self->memory, &self->legacy_ids, a, b, &entry));
    *entry = *entry == TL_NONE ? (uint32_t)self->legacy_ids.count : *entry;
    *number = *entry;
    return TL_OK;
}

/* An id counts within its category and scope; within its name too, but for nestable async events; and a local one
 * within its process. Each step of the numbering has a tag of its own in the top bits. */
static tl_status add_legacy_id(tl_importer *self, const legacy *old, const tl_queued *event) {
    bool is_nestable = event->phase == 'b' || event->phase == 'e' || event->phase == 'n';
    bool is_flow = event->phase == 's' || event->phase == 't' || event->phase == 'f';
    uint32_t ipid = old->id && old->id->number == LEGACY_LOCAL_ID ? process_of(self, event->lane) : TL_NONE;
    tl_string scope = TL_NO_STRING;
    if (old->fields[LEGACY_ID_SCOPE].number) {
        TL_TRY(tl_build_string(self->builder, old->fields[LEGACY_ID_SCOPE].bytes, &scope));
    }
    uint64_t number;
    TL_TRY(number_pair(self, (uint64_t)(1 + is_flow) << 32 | ipid, (uint64_t)event->category << 32 | scope, &number));
    TL_TRY(is_nestable ? TL_OK : number_pair(self, (uint64_t)3 << 32 | number, event->name, &number));
    TL_TRY(number_pair(self, number, old->id ? old->id->value : 0, &number));
    return tl_perfetto_add_extra(self, TL_EXTRA_LEGACY_ID, number);
}

/* One series for each numeric argument. */
static tl_status queue_legacy_samples(tl_importer *self, const legacy *old, const tl_queued *event,
                                      const uint32_t *record) {
    const tl_cache *cache = self->builder->cache;
    uint32_t ipid = process_of(self, event->lane);
    tl_arg_reader reader = tl_arg_read(cache->pools, record);
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        tl_value value = tl_arg_value(cache->pools, arg);
        double real = value.type == TL_REAL ? value.real : (double)value.integer;
        if (value.type == TL_NULL ||
            (value.type == TL_TEXT && !tl_parse_real((tl_text){value.text, value.length}, &real))) {
            TL_TRY(tl_build_issue(self->builder, TL_SEVERITY_WARNING, "invalid_event:counter_value", 1, self->offset,
                                  "skipped counter values that are no numbers"));
            continue;
        }
        const char *name = tl_cache_text(cache, event->name).data;
        const char *key = tl_cache_text(cache, arg.key).data;
        tl_string series;
        TL_TRY(old->id ? tl_build_printf(self->builder, &series, "%s[0x%" PRIx64 "] %s", name, old->id->value, key)
                       : tl_build_printf(self->builder, &series, "%s %s", name, key));
        uint32_t lane;
        TL_TRY(tl_perfetto_lane(self, TL_KEY_LEGACY_COUNTER, ipid, series, &lane));
        self->lanes.items[lane].name = series;
        self->lanes.items[lane].ipid = ipid;
        TL_TRY(tl_perfetto_queue_sample(self, lane, real));
    }
    return TL_OK;
}

static void apply_metadata(tl_importer *self, const tl_queued *event, const uint32_t *record) {
    tl_cache *cache = self->builder->cache;
    const tl_lane *lane = &self->lanes.items[event->lane];
    tl_text what = tl_cache_text(cache, event->name);
    tl_arg_reader reader = tl_arg_read(cache->pools, record);
    tl_arg arg;
    if (!tl_arg_next(&reader, &arg) || arg.type != TL_ARG_TEXT) {
        return;
    }
    if (tl_text_is(what, "thread_name") && lane->itid != TL_NONE) {
        TL_U32S(cache, THREAD, NAME)[lane->itid] = (tl_string)arg.bits;
    } else if (tl_text_is(what, "process_name") && lane->ipid != TL_NONE) {
        TL_U32S(cache, PROCESS, NAME)[lane->ipid] = (tl_string)arg.bits;
    }
}

/* Sets the event's phase to 0 if nothing is left to queue. */
static tl_status apply_phase(tl_importer *self, const legacy *old, tl_queued *event) {
    char phase = (char)event->phase;
    if (phase == 'X') {
        uint64_t microseconds = old->fields[LEGACY_DURATION_US].value;
        self->damaged |= microseconds > INT64_MAX / 1000;
        return tl_perfetto_add_extra(self, TL_EXTRA_DURATION, microseconds * 1000);
    }
    if (phase && strchr("BEiIR", phase)) {
        return TL_OK;
    }
    if (phase && strchr("benSTpFstf", phase)) {
        TL_TRY(old->fields[LEGACY_BINDS_ENCLOSING].value ? tl_perfetto_add_extra(self, TL_EXTRA_BINDS_ENCLOSING, 1)
                                                         : TL_OK);
        return add_legacy_id(self, old, event);
    }
    event->phase = 0;
    if (phase != 'C' && phase != 'M') {
        return tl_build_issue(self->builder, TL_SEVERITY_INFO, "unsupported_event", 1, self->offset,
                              "events for objects, samples, states and memory dumps are not loaded");
    }
    const uint32_t *record;
    TL_TRY(tl_perfetto_take_args(self, &record));
    if (phase == 'M') {
        apply_metadata(self, event, record);
        return TL_OK;
    }
    return queue_legacy_samples(self, old, event, record);
}

static tl_status apply_legacy(tl_importer *self, tl_proto message, tl_queued *event) {
    static const tl_extra_kind directions[] = {[1] = TL_EXTRA_BIND_IN, TL_EXTRA_BIND_OUT, TL_EXTRA_BIND_THROUGH};
    legacy old;
    read_legacy(message, &old);
    if (self->damaged) {
        return TL_OK;
    }
    if (!event->name && old.fields[LEGACY_NAME_IID].number) {
        TL_TRY(tl_perfetto_text(self, TL_PB_INTERNED_NAME, old.fields[LEGACY_NAME_IID].value, &event->name));
    }
    uint64_t direction = old.fields[LEGACY_FLOW_DIRECTION].value;
    if (old.fields[LEGACY_BIND_ID].number && direction && direction < TL_COUNT(directions)) {
        TL_TRY(tl_perfetto_add_extra(self, directions[direction], old.fields[LEGACY_BIND_ID].value));
    }
    TL_TRY(find_legacy_lane(self, &old, &event->lane));
    event->phase = old.fields[LEGACY_PHASE].number ? old.fields[LEGACY_PHASE].value & 0x7f : event->phase;
    return apply_phase(self, &old, event);
}

/* ---- The whole event ---- */

tl_status tl_perfetto_read_event(tl_importer *self, tl_proto event) {
    static const char phases[] = {[TL_PB_BEGIN] = 'B', [TL_PB_END] = 'E', [TL_PB_INSTANT] = 'i', [TL_PB_SAMPLE] = 'C'};
    const tl_sequence *sequence = self->sequence;
    decoded found = {.uuid = sequence->default_track};
    tl_proto rest = event;
    tl_proto_field field;
    for (const char *start = rest.at; tl_proto_next(&rest, &field); start = rest.at) {
        TL_TRY(read_field(self, &field, (tl_proto){start, rest.at, rest.damaged}, &found));
    }
    if (self->damaged) {
        return TL_OK;
    }
    found.event.phase = found.type < TL_COUNT(phases) ? (uint8_t)phases[found.type] : 0;
    if (self->restore) {
        found.event.value = found.value;
        return tl_perfetto_restore_event(self, &found.event, found.uuid);
    }
    if (found.has_extra_counters) {
        TL_TRY(queue_extra_samples(self, event, false));
        TL_TRY(queue_extra_samples(self, event, true));
    }
    if (found.type == TL_PB_SAMPLE) {
        return queue_sample(self, found.uuid, found.value);
    }
    if (!found.uuid && sequence->has_thread && !(found.names_track && found.type)) {
        TL_TRY(thread_lane(self, sequence->pid, sequence->tid, &found.event.lane));
    } else {
        TL_TRY(tl_perfetto_lane(self, TL_KEY_BY_UUID, 0, found.uuid, &found.event.lane));
    }
    if (found.legacy.at || !found.event.phase) {
        TL_TRY(apply_legacy(self, found.legacy, &found.event));
    }
    if (!found.event.phase) {
        return TL_OK;
    }
    TL_TRY(tl_build_args(self->builder, &found.event.args));
    return tl_perfetto_queue(self, found.event);
}
