/* The stack of open slices of each thread, and the markers and work items that are on it. */
#include "parser/trackers/system/tracker.h"

tl_status tl_add_thread_track(tl_system *system, uint32_t itid) {
    uint32_t known = TL_ROWS(system->cache, TRACK);
    uint32_t *track = &system->threads.items[itid].track;
    if (*track != TL_NONE) {
        return TL_OK;
    }
    tl_track_spec spec = tl_track_of_kind(TL_THREAD_TRACK);
    spec.itid = itid;
    spec.flags = TL_TRACK_OWN_NESTING;
    TL_TRY(tl_build_track(system->builder, &spec, track));
    if (*track >= known) {
        return TL_OK;
    }
    /* The file's other part has slices of this thread, which are nested by other rules. */
    spec.key = known;
    return tl_build_track(system->builder, &spec, track);
}

static tl_status add_to_thread(tl_system *system, uint32_t itid, tl_slice *slice, uint32_t *id) {
    tl_thread *thread = &system->threads.items[itid];
    if (TL_UNLIKELY(thread->track == TL_NONE)) {
        TL_TRY(tl_add_thread_track(system, itid));
    }
    slice->track = thread->track;
    TL_TRY(tl_build_slice(system->builder, slice, id));
    const tl_open_slice *parent = tl_innermost_slice(system, itid);
    return parent ? tl_build_parent(system->builder, *id, parent->slice) : TL_OK;
}

tl_status tl_begin_slice(tl_system *system, uint32_t itid, tl_slice *slice, uint32_t *id, uint32_t *row) {
    TL_TRY(add_to_thread(system, itid, slice, id));
    TL_TRY(TL_ADD_ROW(system->cache, CALLSTACK, row));
    TL_U32S(system->cache, CALLSTACK, ID)[*row] = *id;
    return slice->dur == TL_NULL_I64 ? tl_push_slice(system, itid, *id) : TL_OK;
}

tl_status tl_push_slice(tl_system *system, uint32_t itid, uint32_t slice) {
    uint32_t place = system->free_open_slice;
    if (place == TL_NONE) {
        TL_TRY(TL_RESERVE(system->memory, &system->open_slices, 1));
        place = (uint32_t)system->open_slices.count++;
    } else {
        system->free_open_slice = system->open_slices.items[place].below;
    }
    tl_thread *thread = &system->threads.items[itid];
    system->open_slices.items[place] = (tl_open_slice){.slice = slice, .below = thread->innermost, .note = TL_NONE};
    thread->innermost = place;
    return TL_OK;
}

tl_open_slice tl_pop_slice(tl_system *system, uint32_t itid) {
    tl_thread *thread = &system->threads.items[itid];
    uint32_t place = thread->innermost;
    tl_open_slice open = system->open_slices.items[place];
    thread->innermost = open.below;
    system->open_slices.items[place].below = system->free_open_slice;
    system->free_open_slice = place;
    return open;
}

void tl_end_slice(tl_system *system, uint32_t itid, int64_t ts) {
    tl_cache *cache = system->cache;
    tl_thread *thread = &system->threads.items[itid];
    tl_open_slice open = tl_pop_slice(system, itid);
    TL_I64S(cache, SLICE, DUR)[open.slice] = tl_time_between(TL_I64S(cache, SLICE, TS)[open.slice], ts);
    thread->has_slices = true;
    thread->open_work -= open.is_work;
    if (open.role != TL_ROLE_NONE) {
        tl_frames_slice_ended(system, &open, ts);
    }
}

/* ---- What markers say besides their names ---- */

enum { DETAIL_COLUMNS = TL_MARKER_DETAIL_ARGS + 1 };

/* Takes what is before the next bar, if `text` is not used up, which NULL data marks. */
static tl_text take_piece(tl_text *text) {
    const char *bar = text->data ? memchr(text->data, '|', text->length) : NULL;
    tl_text piece = bar ? tl_text_between(text->data, bar) : *text;
    *text = bar ? tl_text_after(*text, piece.length + 1) : (tl_text){0};
    return piece;
}

/* A text without data is NULL. */
static void split_detail(const tl_cache *cache, const tl_marker *marker, tl_text texts[DETAIL_COLUMNS]) {
    tl_text rest;
    if (marker->role == TL_ROLE_DISTRIBUTED &&
        tl_split_distributed(tl_cache_text(cache, marker->name), &texts[TL_MARKER_DETAIL_CHAIN], &rest)) {
        texts[TL_MARKER_DETAIL_FLAG] = (tl_text){rest.data[0] == '#' ? NULL : rest.data, 1};
    }
    rest = marker->extra ? tl_cache_text(cache, marker->extra) : (tl_text){0};
    tl_text level = take_piece(&rest);
    if (level.length) {
        /* The level is one letter, and the texts are UTF-8. */
        size_t length = TL_MAX(tl_utf8_sequence_length(level), 1);
        texts[TL_MARKER_DETAIL_LEVEL] = (tl_text){level.data, length};
        texts[TL_MARKER_DETAIL_TAG] = level.length > length ? tl_text_after(level, length) : (tl_text){0};
    }
    if (marker->phase == 'S') {
        texts[TL_MARKER_DETAIL_CATEGORY] = take_piece(&rest);
    }
    texts[TL_MARKER_DETAIL_ARGS] = rest;
}

/* The slice gets as arguments what callstack has as columns, under the same names. */
static tl_status add_detail(tl_system *system, const tl_marker *marker, tl_marker_detail *detail) {
    tl_builder *builder = system->builder;
    tl_table *table = &system->cache->tables[TL_TABLE_MARKER_DETAIL];
    tl_text texts[DETAIL_COLUMNS] = {0};
    split_detail(system->cache, marker, texts);
    TL_TRY(tl_table_add(table, &detail->row));
    for (unsigned column = 0; column < DETAIL_COLUMNS; column++) {
        if (texts[column].data) {
            tl_string key;
            tl_string *value = &tl_u32s(table, column)[detail->row];
            TL_TRY(tl_build_string(builder, texts[column], value));
            const char *name = tl_callstack_table.columns[TL_CALLSTACK_CHAIN_ID + column].name;
            TL_TRY(tl_build_string(builder, tl_text_of(name), &key));
            TL_TRY(tl_arg_add_text(&builder->args, key, *value));
        }
    }
    return tl_build_args(builder, &detail->args);
}

tl_status tl_detail_of_marker(tl_system *system, const tl_marker *marker, tl_marker_detail *detail) {
    tl_string chain = marker->role == TL_ROLE_DISTRIBUTED ? marker->name : TL_NO_STRING;
    if (!marker->extra && !chain) {
        *detail = (tl_marker_detail){.row = TL_NONE};
        return TL_OK;
    }
    uint64_t texts = (uint64_t)chain << 32 | marker->extra;
    uint32_t place = tl_map_get(&system->detail_places, texts, marker->phase == 'S');
    if (TL_LIKELY(place != TL_NONE)) {
        *detail = system->details.items[place];
        return TL_OK;
    }
    TL_TRY(add_detail(system, marker, detail));
    TL_TRY(TL_PUSH(system->memory, &system->details, *detail));
    return tl_map_put(system->memory, &system->detail_places, texts, marker->phase == 'S',
                      (uint32_t)system->details.count - 1);
}

/* ---- Markers ---- */

/* An instant is no row of callstack, as trace_streamer has none. */
tl_status tl_begin_marker(tl_system *system, const tl_event *event, uint32_t itid) {
    const tl_marker *marker = &event->marker;
    tl_marker_detail detail;
    uint32_t id;
    uint32_t row;
    TL_TRY(tl_detail_of_marker(system, marker, &detail));
    tl_slice slice = {.ts = event->ts, .name = marker->name, .kind = TL_KIND_OTHER, .args = detail.args};
    if (marker->phase == 'I') {
        return add_to_thread(system, itid, &slice, &id);
    }
    slice.dur = TL_NULL_I64;
    TL_TRY(tl_begin_slice(system, itid, &slice, &id, &row));
    TL_U32S(system->cache, CALLSTACK, DETAIL)[row] = detail.row;
    return TL_OK;
}

tl_status tl_begin_role(tl_system *system, uint32_t itid, tl_marker_role role) {
    tl_open_slice *open = tl_innermost_slice(system, itid);
    open->role = (uint8_t)role;
    return tl_frames_slice_began(system, itid, open);
}

void tl_end_marker(tl_system *system, uint32_t itid, int64_t ts) {
    if (tl_innermost_slice(system, itid)) {
        tl_end_slice(system, itid, ts);
    } else {
        system->fates[TL_EVENT_MARKER][TL_FATE_NOT_MATCH]++;
    }
}

/* The idle thread is in no other process. */
tl_status tl_find_thread_alias(tl_system *system, const tl_event *event, uint32_t itid) {
    uint32_t alias = itid;
    if (tl_tid_of(system, itid)->number) {
        uint32_t ipid;
        TL_TRY(tl_process_of_pid(system, event->marker.pid, event->ts, &ipid));
        TL_TRY(tl_thread_in_process(system, itid, event->marker.pid, &alias));
    }
    system->threads.items[itid].alias_pid = event->marker.pid;
    system->threads.items[itid].alias = alias;
    return TL_OK;
}

/* A marker that gives no pid belongs to the process of its thread. */
static int32_t pid_of_marker(const tl_system *system, const tl_event *event, uint32_t itid) {
    int32_t pid = event->marker.pid ? event->marker.pid : system->threads.items[itid].pid;
    return pid == TL_NO_PID ? tl_tid_of(system, itid)->number : pid;
}

tl_status tl_process_of_marker(tl_system *system, const tl_event *event, uint32_t itid, uint32_t *ipid) {
    return tl_process_of_pid(system, pid_of_marker(system, event, itid), event->ts, ipid);
}

tl_status tl_owner_of_marker(tl_system *system, const tl_event *event, uint32_t itid, uint32_t *owner) {
    int32_t pid = pid_of_marker(system, event, itid);
    uint32_t ipid;
    TL_TRY(tl_process_of_pid(system, pid, event->ts, &ipid));
    return tl_thread_in_process(system, tl_find_thread(system, pid), pid, owner);
}

tl_status tl_track_marker(tl_system *system, const tl_event *event, uint32_t itid) {
    const tl_marker *marker = &event->marker;
    if (tl_is_on_stack(marker)) {
        TL_TRY(tl_thread_of_marker(system, event, &itid));
        if (marker->phase == 'E') {
            tl_end_marker(system, itid, event->ts);
            return TL_OK;
        }
        if (event->task != TL_UNKNOWN_TASK) {
            tl_give_name(system, &system->threads.items[itid].naming, system->tasks.items[event->task].comm);
        }
        TL_TRY(tl_begin_marker(system, event, itid));
        return tl_has_role(marker) ? tl_begin_role(system, itid, marker->role) : TL_OK;
    }
    if (tl_is_sample(marker)) {
        tl_samples samples;
        TL_TRY(tl_marker_samples(system, event, itid, &samples));
        return tl_add_samples(system, &samples, event->ts);
    }
    uint32_t owner;
    TL_TRY(tl_owner_of_marker(system, event, itid, &owner));
    return tl_track_async(system, event, itid, owner);
}

/* ---- Work items ---- */

tl_status tl_track_work_start(tl_system *system, const tl_event *event, uint32_t itid) {
    tl_slice slice = {.ts = event->ts,
                      .dur = TL_NULL_I64,
                      .name = event->values.text,
                      .category = system->words[TL_WORD_WORKQUEUE],
                      .kind = TL_KIND_OTHER};
    uint32_t id;
    uint32_t row;
    TL_TRY(tl_begin_slice(system, itid, &slice, &id, &row));
    tl_innermost_slice(system, itid)->is_work = true;
    system->threads.items[itid].open_work++;
    return TL_OK;
}

/* What the work item began and did not end, ends with it. */
tl_status tl_track_work_end(tl_system *system, const tl_event *event, uint32_t itid) {
    uint32_t open_work = system->threads.items[itid].open_work;
    system->fates[TL_EVENT_WORK_END][TL_FATE_NOT_MATCH] += !open_work;
    while (open_work && system->threads.items[itid].open_work == open_work) {
        tl_end_slice(system, itid, event->ts);
    }
    return TL_OK;
}
