/*
 * Slices that belong to a process rather than a thread: S and F, G and H, and N.
 *
 * They do not nest. Those of one process and name (or track, where the marker gives one) share a group of lanes, each
 * a track that holds one slice at a time.
 */
#include "parser/trackers/system/tracker.h"

static tl_status find_group(tl_system *system, uint32_t owner, tl_string name, bool is_track, uint32_t *group) {
    uint32_t *entry;
    TL_TRY(tl_map_entry(system->memory, &system->lane_groups, (uint64_t)owner << 32 | name, is_track, &entry));
    if (*entry == TL_NONE) {
        TL_TRY(TL_PUSH(system->memory, &system->free_lanes, TL_NONE));
        *entry = (uint32_t)system->free_lanes.count - 1;
    }
    *group = *entry;
    return TL_OK;
}

static tl_status take_lane(tl_system *system, uint32_t group, uint32_t *lane) {
    *lane = system->free_lanes.items[group];
    if (*lane != TL_NONE) {
        system->free_lanes.items[group] = system->lanes.items[*lane].next;
        return TL_OK;
    }
    *lane = (uint32_t)system->lanes.count;
    return TL_PUSH(system->memory, &system->lanes, (tl_async_lane){.track = TL_NONE, .group = group});
}

static void release_lane(tl_system *system, uint32_t lane) {
    uint32_t *first_free = &system->free_lanes.items[system->lanes.items[lane].group];
    system->lanes.items[lane].next = *first_free;
    *first_free = lane;
}

static tl_status lane_track(tl_system *system, uint32_t lane, uint32_t owner, tl_string name, uint32_t *track) {
    if (system->lanes.items[lane].track == TL_NONE) {
        tl_track_spec spec = tl_track_of_kind(TL_ASYNC_TRACK);
        spec.name = name;
        spec.itid = owner;
        spec.flags = TL_TRACK_OWN_NESTING;
        spec.key = (uint64_t)lane + 1;
        TL_TRY(tl_build_track(system->builder, &spec, &system->lanes.items[lane].track));
    }
    *track = system->lanes.items[lane].track;
    return TL_OK;
}

/* The category of an S marker's name `category$$rest`. */
static tl_status category_of_name(tl_system *system, tl_string name, tl_string *category) {
    tl_text text = tl_cache_text(system->cache, name);
    for (size_t end = text.length; end >= 4; end--) {
        if (text.data[end - 3] == '$' && text.data[end - 2] == '$') {
            return tl_build_string(system->builder, tl_text_trim((tl_text){text.data, end - 3}), category);
        }
    }
    return TL_OK;
}

static tl_status add_slice(tl_system *system, const tl_event *event, uint32_t itid, tl_slice *slice, uint32_t *id) {
    tl_cache *cache = system->cache;
    tl_builder *builder = system->builder;
    const tl_marker *marker = &event->marker;
    tl_marker_detail detail = {.row = TL_NONE};
    if (marker->phase == 'S') {
        TL_TRY(category_of_name(system, marker->name, &slice->category));
        TL_TRY(tl_detail_of_marker(system, marker, &detail));
    }
    TL_TRY(tl_arg_add_integer(&builder->args, system->words[TL_WORD_COOKIE], marker->value));
    if (detail.args.count) {
        TL_TRY(tl_arg_add_record(&builder->args, tl_build_arg_words(builder)->items + detail.args.place));
    }
    TL_TRY(tl_build_args(builder, &slice->args));
    TL_TRY(tl_build_slice(builder, slice, id));
    uint32_t row;
    TL_TRY(TL_ADD_ROW(cache, CALLSTACK, &row));
    TL_U32S(cache, CALLSTACK, ID)[row] = *id;
    TL_I64S(cache, CALLSTACK, COOKIE)[row] = marker->value;
    TL_U32S(cache, CALLSTACK, DETAIL)[row] = detail.row;
    TL_U32S(cache, CALLSTACK, CHILD_CALLID)[row] = marker->phase == 'S' ? itid : TL_NONE;
    return TL_OK;
}

static tl_status begin(tl_system *system, const tl_event *event, uint32_t itid, uint32_t owner, uint32_t group) {
    const tl_marker *marker = &event->marker;
    bool is_track = marker->phase != 'S';
    uint32_t earlier = tl_map_get(&system->open_lanes, group, (uint64_t)marker->value);
    if (earlier != TL_NONE && !is_track) {
        system->fates[TL_EVENT_MARKER][TL_FATE_DATA_LOST]++;
        return TL_OK;
    }
    tl_slice slice = {.ts = event->ts,
                      .dur = TL_NULL_I64,
                      .name = marker->name,
                      .category = is_track ? marker->extra : TL_NO_STRING,
                      .track = TL_NONE,
                      .kind = TL_KIND_OTHER};
    uint32_t place;
    uint32_t frame = TL_NONE;
    TL_TRY(take_lane(system, group, &place));
    if (marker->role == TL_ROLE_FRAME_QUEUED && !is_track) {
        TL_TRY(tl_frames_gpu_began(system, owner, &frame, &slice.track));
    }
    if (slice.track == TL_NONE) {
        TL_TRY(lane_track(system, place, owner, is_track ? marker->extra : marker->name, &slice.track));
    }
    tl_async_lane *lane = &system->lanes.items[place];
    if (marker->phase == 'N') {
        slice.dur = 0;
        release_lane(system, place);
        return tl_build_slice(system->builder, &slice, &lane->slice);
    }
    lane->next = earlier;
    lane->frame = frame;
    TL_TRY(add_slice(system, event, itid, &slice, &lane->slice));
    return tl_map_put(system->memory, &system->open_lanes, group, (uint64_t)marker->value, place);
}

static tl_status end(tl_system *system, const tl_event *event, uint32_t owner, uint32_t group) {
    tl_cache *cache = system->cache;
    uint64_t cookie = (uint64_t)event->marker.value;
    uint32_t place = tl_map_get(&system->open_lanes, group, cookie);
    if (place == TL_NONE) {
        system->fates[TL_EVENT_MARKER][TL_FATE_NOT_MATCH]++;
        return TL_OK;
    }
    tl_async_lane lane = system->lanes.items[place];
    if (lane.next == TL_NONE) {
        tl_map_remove(&system->open_lanes, group, cookie);
    } else {
        TL_TRY(tl_map_put(system->memory, &system->open_lanes, group, cookie, lane.next));
    }
    release_lane(system, place);
    TL_I64S(cache, SLICE, DUR)[lane.slice] = tl_time_between(TL_I64S(cache, SLICE, TS)[lane.slice], event->ts);
    system->threads.items[owner].has_slices |= event->marker.phase == 'F';
    return lane.frame == TL_NONE ? TL_OK : tl_frames_gpu_ended(system, lane.frame, lane.slice, event->ts);
}

tl_status tl_async_match(tl_system *system, tl_event *event, uint32_t owner) {
    const tl_marker *marker = &event->marker;
    uint64_t name = (uint64_t)owner << 32 | marker->name;
    if (marker->phase == 'S') {
        event->flag = tl_map_get(&system->open_cookies, name, (uint64_t)marker->value) != TL_NONE;
        return tl_map_put(system->memory, &system->open_cookies, name, (uint64_t)marker->value, 0);
    }
    if (marker->phase == 'F') {
        tl_map_remove(&system->open_cookies, name, (uint64_t)marker->value);
    }
    return TL_OK;
}

tl_status tl_track_async(tl_system *system, const tl_event *event, uint32_t itid, uint32_t owner) {
    const tl_marker *marker = &event->marker;
    bool is_track = marker->phase != 'S' && marker->phase != 'F';
    uint32_t group;
    TL_TRY(find_group(system, owner, is_track ? marker->extra : marker->name, is_track, &group));
    bool is_end = marker->phase == 'F' || marker->phase == 'H';
    return is_end ? end(system, event, owner, group) : begin(system, event, itid, owner, group);
}
