/*
 * Binder transactions, as slices joined by arrows.
 *
 * A call that wants a reply is `binder transaction` on the caller, from its sending until the reply is received, and
 * `binder reply` on the server, from its receipt until the reply is sent. A one-way call is an instant on each side.
 * Their arguments come from several events, so they are written at the end.
 */
#include "parser/trackers/system/binder.h"

typedef tl_binder_side side;

/* A receipt's `flag`. For a call, `values.first` is the side that sent it. */
enum { RECEIVES_UNKNOWN, RECEIVES_CALL, RECEIVES_REPLY };

void tl_binder_free(tl_binder *binder) {
    if (binder) {
        TL_VECTOR_FREE(&binder->sides);
        tl_map_free(&binder->in_flight);
        tl_free(binder);
    }
}

static void match_receipt(tl_map *in_flight, tl_event *event) {
    uint32_t transaction = (uint32_t)event->values.id;
    bool is_reply = tl_map_get(in_flight, transaction, true) != TL_NONE;
    event->values.first = tl_map_get(in_flight, transaction, is_reply);
    event->flag = is_reply ? RECEIVES_REPLY : event->values.first != TL_NONE ? RECEIVES_CALL : RECEIVES_UNKNOWN;
    if (event->flag != RECEIVES_UNKNOWN) {
        tl_map_remove(in_flight, transaction, is_reply);
    }
}

bool tl_binder_adds_slice(const tl_event *event) {
    return event->kind == TL_EVENT_BINDER_SEND ? !event->flag
                                               : event->kind == TL_EVENT_BINDER_RECEIVE && event->flag == RECEIVES_CALL;
}

tl_status tl_binder_match(tl_system *system, tl_event *event) {
    system->binder = system->binder ? system->binder : tl_alloc_zero(system->memory, 1, sizeof *system->binder);
    tl_binder *binder = system->binder;
    if (!binder) {
        return TL_ERROR_MEMORY;
    }
    if (event->kind == TL_EVENT_BINDER_SEND) {
        TL_TRY(tl_map_put(system->memory, &binder->in_flight, (uint32_t)event->binder.transaction, event->flag,
                          event->flag ? 0 : binder->matched_sides));
    } else if (event->kind == TL_EVENT_BINDER_RECEIVE) {
        match_receipt(&binder->in_flight, event);
    }
    binder->matched_sides += tl_binder_adds_slice(event);
    return TL_OK;
}

static tl_status add_side(tl_system *system, int64_t ts, uint32_t itid, tl_system_word name, uint32_t *place) {
    side added = {.itid = itid,
                  .peer = TL_NONE,
                  .data_size = TL_NULL_I64,
                  .is_server = name == TL_WORD_BINDER_REPLY || name == TL_WORD_BINDER_DELIVERY,
                  .is_one_way = name == TL_WORD_BINDER_POST || name == TL_WORD_BINDER_DELIVERY};
    tl_slice slice = {.ts = ts,
                      .dur = added.is_one_way ? 0 : TL_NULL_I64,
                      .name = system->words[name],
                      .category = system->words[TL_WORD_BINDER],
                      .kind = TL_KIND_OTHER};
    TL_TRY(tl_begin_slice(system, itid, &slice, &added.slice, &added.row));
    *place = (uint32_t)system->binder->sides.count;
    if (!added.is_one_way) {
        tl_open_slice *open = tl_innermost_slice(system, itid);
        open->is_binder = true;
        open->note = *place;
    }
    return TL_PUSH(system->memory, &system->binder->sides, added);
}

/* The side that is the thread's innermost slice, if that is a server's or a caller's as asked. */
static side *innermost_side(const tl_system *system, uint32_t itid, bool is_server) {
    const tl_open_slice *open = tl_innermost_slice(system, itid);
    side *found = open && open->is_binder ? &system->binder->sides.items[open->note] : NULL;
    return found && found->is_server == is_server ? found : NULL;
}

static void set_peer_thread(const tl_system *system, side *of, uint32_t itid) {
    of->has_peer_thread = true;
    of->peer_tid = tl_tid_of(system, itid)->number;
    of->peer_name = tl_thread_name(system, itid);
}

static tl_status send_reply(tl_system *system, const tl_event *event, uint32_t itid) {
    tl_binder *binder = system->binder;
    side *server = innermost_side(system, itid, true);
    if (!server) {
        system->fates[TL_EVENT_BINDER_SEND][TL_FATE_NOT_MATCH]++;
        return TL_OK;
    }
    server->send = event->binder;
    server->has_send = true;
    uint32_t caller = binder->sides.items[server->peer].itid;
    if (tl_tid_of(system, caller)->number == event->binder.thread) {
        set_peer_thread(system, server, caller);
    }
    tl_end_slice(system, itid, event->ts);
    return TL_OK;
}

static tl_status send_call(tl_system *system, const tl_event *event, uint32_t itid) {
    uint32_t place;
    bool is_one_way = event->binder.flags & TL_BINDER_ONE_WAY;
    TL_TRY(add_side(system, event->ts, itid, is_one_way ? TL_WORD_BINDER_POST : TL_WORD_BINDER_CALL, &place));
    system->binder->sides.items[place].send = event->binder;
    system->binder->sides.items[place].has_send = true;
    return TL_OK;
}

static tl_status receive_call(tl_system *system, int64_t ts, uint32_t itid, uint32_t sender) {
    bool is_one_way = system->binder->sides.items[sender].is_one_way;
    uint32_t place;
    TL_TRY(add_side(system, ts, itid, is_one_way ? TL_WORD_BINDER_DELIVERY : TL_WORD_BINDER_REPLY, &place));
    side *caller = &system->binder->sides.items[sender];
    side *server = &system->binder->sides.items[place];
    caller->peer = place;
    server->peer = sender;
    if (!is_one_way) {
        set_peer_thread(system, caller, itid);
    }
    return tl_build_flow(system->builder, caller->slice, server->slice);
}

static tl_status receive(tl_system *system, const tl_event *event, uint32_t itid) {
    if (event->flag == RECEIVES_REPLY && innermost_side(system, itid, false)) {
        tl_end_slice(system, itid, event->ts);
        return TL_OK;
    }
    if (event->flag == RECEIVES_CALL) {
        return receive_call(system, event->ts, itid, (uint32_t)event->values.first);
    }
    system->fates[TL_EVENT_BINDER_RECEIVE][TL_FATE_NOT_MATCH]++;
    return TL_OK;
}

tl_status tl_track_binder(tl_system *system, const tl_event *event, uint32_t itid) {
    if (event->kind == TL_EVENT_BINDER_SEND) {
        return event->flag ? send_reply(system, event, itid) : send_call(system, event, itid);
    }
    if (event->kind == TL_EVENT_BINDER_RECEIVE) {
        return receive(system, event, itid);
    }
    side *caller = innermost_side(system, itid, false);
    if (caller && caller->data_size == TL_NULL_I64) {
        caller->data_size = event->values.first;
        caller->offsets_size = event->values.second;
    }
    return TL_OK;
}

tl_status tl_binder_reserve(tl_system *system, size_t other_args) {
    tl_binder *binder = system->binder;
    if (binder) {
        TL_TRY(TL_RESERVE(system->memory, &binder->sides, binder->matched_sides));
        TL_TRY(tl_table_reserve(&system->cache->tables[TL_TABLE_FLOW], binder->matched_sides / 2));
        TL_TRY(tl_table_reserve(&system->cache->tables[TL_TABLE_ARGS],
                                other_args + (size_t)binder->matched_sides * TL_MOST_BINDER_ARGS));
        tl_prefault_block(system->builder->threads, binder->sides.items, binder->matched_sides * sizeof(side));
    }
    return TL_OK;
}
