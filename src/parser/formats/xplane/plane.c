#include "parser/formats/xplane/plane.h"

enum { ENTRY_KEY = 1, ENTRY_VALUE, STAT_TYPE_NAME = 2 };
enum { EVENT_TYPE = 1, EVENT_OFFSET, EVENT_DURATION, EVENT_STAT, EVENT_OCCURRENCES };
enum { STAT_TYPE = 1, STAT_REAL, STAT_UNSIGNED, STAT_SIGNED, STAT_TEXT, STAT_BYTES, STAT_REFERENCE };

/* Every event of a type has the type's stats, so their number multiplies the work of whatever reads arguments. */
enum { MOST_TYPE_STATS = 256 };

static tl_status index_id(tl_memory *memory, tl_id_index *index, uint64_t id, size_t place) {
    enum { SLACK = 4096 };
    TL_TRY(tl_map_put(memory, &index->others, id, 0, (uint32_t)place));
    while (id < SLACK + 8 * place && index->small.count <= id) {
        TL_TRY(TL_PUSH(memory, &index->small, TL_NONE));
    }
    if (id < index->small.count) {
        index->small.items[id] = (uint32_t)place;
    }
    return TL_OK;
}

TL_INLINE uint32_t place_of(const tl_id_index *index, uint64_t id) {
    uint32_t place = id < index->small.count ? index->small.items[id] : TL_NONE;
    return TL_LIKELY(place != TL_NONE) ? place : tl_map_get(&index->others, id, 0);
}

static tl_status add_type(tl_plane *plane, const tl_proto_field *entry) {
    tl_builder *builder = plane->space->builder;
    tl_proto message = tl_proto_enter(&plane->message, entry);
    uint64_t id = tl_proto_find(message, ENTRY_KEY).value;
    tl_proto_field value = tl_proto_find(message, ENTRY_VALUE);
    if (entry->number == TL_PLANE_EVENT_TYPE) {
        TL_TRY(index_id(builder->memory, &plane->event_places, id, plane->event_types.count));
        return TL_PUSH(builder->memory, &plane->event_types, (tl_event_type){value.bytes});
    }
    tl_xstat_type type;
    TL_TRY(tl_build_string(builder, tl_proto_find(tl_proto_enter(&message, &value), STAT_TYPE_NAME).bytes, &type.name));
    type.meaning = tl_xla_stat_of(&plane->space->xla, type.name);
    TL_TRY(index_id(builder->memory, &plane->stat_places, id, plane->stat_types.count));
    return TL_PUSH(builder->memory, &plane->stat_types, type);
}

tl_status tl_plane_open(tl_plane *plane, tl_space *space, tl_text message) {
    *plane = (tl_plane){space, tl_proto_open(message, &space->is_damaged), TL_LITERAL("")};
    tl_proto fields = plane->message;
    for (tl_proto_field field; tl_proto_next(&fields, &field);) {
        plane->name = field.number == TL_PLANE_NAME ? field.bytes : plane->name;
        if (field.number == TL_PLANE_EVENT_TYPE || field.number == TL_PLANE_STAT_TYPE) {
            TL_TRY(add_type(plane, &field));
        }
    }
    return TL_OK;
}

void tl_plane_close(tl_plane *plane) {
    TL_VECTOR_FREE(&plane->stat_types);
    TL_VECTOR_FREE(&plane->event_types);
    TL_VECTOR_FREE(&plane->known_stats);
    TL_VECTOR_FREE(&plane->stat_places.small);
    TL_VECTOR_FREE(&plane->event_places.small);
    tl_map_free(&plane->stat_places.others);
    tl_map_free(&plane->event_places.others);
}

TL_INLINE tl_xstat_type stat_type_of(const tl_plane *plane, uint64_t id) {
    uint32_t place = place_of(&plane->stat_places, id);
    return place == TL_NONE ? (tl_xstat_type){0} : plane->stat_types.items[place];
}

TL_INLINE tl_xstat_type split_stat(const tl_plane *plane, tl_proto stat, tl_proto_field *value) {
    uint64_t id = 0;
    *value = (tl_proto_field){.bytes = TL_LITERAL("")};
    for (tl_proto_field field; tl_proto_next(&stat, &field);) {
        if (field.number == STAT_TYPE) {
            id = field.value;
        } else {
            *value = field;
        }
    }
    return stat_type_of(plane, id);
}

tl_proto_field tl_plane_find_stat(const tl_plane *plane, tl_proto message, uint32_t number, const char *key) {
    const tl_cache *cache = plane->space->builder->cache;
    tl_proto_field value;
    for (tl_proto_field field; tl_proto_next(&message, &field);) {
        if (field.number == number &&
            tl_text_is(tl_cache_text(cache, split_stat(plane, tl_proto_enter(&message, &field), &value).name), key)) {
            if (value.number == STAT_REFERENCE) {
                value.bytes = tl_cache_text(cache, stat_type_of(plane, value.value).name);
            }
            return value;
        }
    }
    return (tl_proto_field){.bytes = TL_LITERAL("")};
}

/* Bytes, which hold further messages, are NULL. */
TL_INLINE tl_status read_stat(const tl_plane *plane, tl_interner *strings, tl_proto message, tl_known_stat *stat) {
    tl_proto_field value;
    tl_xstat_type type = split_stat(plane, message, &value);
    tl_string text = TL_NO_STRING;
    *stat = (tl_known_stat){type.meaning, {type.name, TL_ARG_NULL, 0}};
    switch (value.number) {
    case STAT_UNSIGNED:
    case STAT_SIGNED:
        stat->value = (tl_arg){type.name, value.value <= UINT32_MAX ? TL_ARG_U32 : TL_ARG_I64, value.value};
        return TL_OK;
    case STAT_REAL: {
        double real = tl_proto_real(&value);
        stat->value = (tl_arg){type.name, __builtin_isnan(real) ? TL_ARG_NULL : TL_ARG_REAL, tl_load_u64(&real)};
        return TL_OK;
    }
    case STAT_TEXT:
        TL_TRY(tl_intern(strings, value.bytes, &text));
        break;
    case STAT_REFERENCE:
        text = stat_type_of(plane, value.value).name;
        break;
    default:
        break;
    }
    stat->value = (tl_arg){type.name, text ? TL_ARG_TEXT : TL_ARG_NULL, text};
    return TL_OK;
}

TL_INLINE tl_status add_argument(tl_builder *builder, tl_arg arg) {
    return arg.key ? tl_arg_add(&builder->args, arg.key, arg.type, arg.bits) : TL_OK;
}

/* A TPU's instruction has its whole text as its name, and a short name for display. */
static tl_status name_event_type(tl_builder *builder, tl_proto message, tl_event_type *type) {
    tl_text name = tl_proto_find(message, TL_EVENT_TYPE_NAME).bytes;
    tl_text shown = tl_proto_find(message, TL_EVENT_TYPE_DISPLAY_NAME).bytes;
    if (shown.length && !tl_text_equal(shown, name)) {
        tl_string key;
        TL_TRY(tl_build_string(builder, TL_LITERAL("long_name"), &key));
        TL_TRY(tl_build_string(builder, name, &type->name));
        TL_TRY(tl_arg_add_text(&builder->args, key, type->name));
    }
    return tl_build_string(builder, shown.length ? shown : name, &type->name);
}

static tl_status read_event_type(tl_plane *plane, tl_event_type *type) {
    tl_builder *builder = plane->space->builder;
    tl_proto message = tl_proto_open(type->message, &plane->space->is_damaged);
    type->is_read = true;
    type->first_known = plane->known_stats.count;
    TL_TRY(name_event_type(builder, message, type));
    size_t count = 0;
    for (tl_proto_field field; tl_proto_next(&message, &field);) {
        tl_known_stat stat;
        if (field.number == TL_EVENT_TYPE_STAT && count++ < MOST_TYPE_STATS) {
            TL_TRY(read_stat(plane, &builder->strings, tl_proto_enter(&message, &field), &stat));
            TL_TRY(add_argument(builder, stat.value));
            TL_TRY(stat.meaning ? TL_PUSH(builder->memory, &plane->known_stats, stat) : TL_OK);
        }
    }
    type->known_count = plane->known_stats.count - type->first_known;
    TL_TRY(tl_build_issue(builder, TL_SEVERITY_WARNING, "too_many_arguments", count > MOST_TYPE_STATS,
                          type->message.data - plane->space->start,
                          "a type of event has more than %d stats; the others are skipped", MOST_TYPE_STATS));
    return tl_arg_finish_group(&builder->args, &type->stats);
}

tl_status tl_plane_decode_event(const tl_plane *plane, const char *field, tl_proto message, tl_xevent_batch *batch) {
    const tl_builder *builder = plane->space->builder;
    TL_TRY(batch->strings.recent ? TL_OK : tl_interner_init(&batch->strings, &builder->cache->pools->strings, true));
    tl_xevent event = {field, .first_stat = batch->stats.count};
    uint64_t type = 0;
    for (tl_proto_field next; tl_proto_next(&message, &next);) {
        if (next.number == EVENT_STAT) {
            TL_TRY(TL_RESERVE(builder->memory, &batch->stats, 1));
            TL_TRY(read_stat(plane, &batch->strings, tl_proto_enter(&message, &next),
                             &batch->stats.items[batch->stats.count++]));
            continue;
        }
        type = next.number == EVENT_TYPE ? next.value : type;
        event.offset = next.number == EVENT_OFFSET ? (int64_t)next.value : event.offset;
        event.duration = next.number == EVENT_DURATION ? (int64_t)next.value : event.duration;
        event.is_total |= next.number == EVENT_OCCURRENCES;
    }
    event.type = place_of(&plane->event_places, type);
    event.stat_count = batch->stats.count - event.first_stat;
    return TL_PUSH(builder->memory, &batch->events, event);
}

tl_status tl_plane_take_stats(tl_plane *plane, const tl_xevent_batch *batch, const tl_xevent *event) {
    tl_xla *xla = &plane->space->xla;
    tl_event_type *type = &plane->event_types.items[event->type];
    tl_xla_begin_event(xla);
    TL_TRY(type->is_read ? TL_OK : read_event_type(plane, type));
    for (size_t i = type->first_known; i < type->first_known + type->known_count; i++) {
        tl_xla_note(xla, plane->known_stats.items[i].meaning, plane->known_stats.items[i].value);
    }
    for (size_t i = event->first_stat; i < event->first_stat + event->stat_count; i++) {
        TL_TRY(add_argument(xla->builder, batch->stats.items[i].value));
        tl_xla_note(xla, batch->stats.items[i].meaning, batch->stats.items[i].value);
    }
    return tl_arg_add_group(&xla->builder->args, type->stats);
}
