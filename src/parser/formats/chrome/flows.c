/* Flow events, and flows that are written on slices. */
#include "base/sort.h"
#include "parser/formats/chrome/importer.h"

/* No scope from tl_json_id_scope is as large. */
#define BIND_ID_SCOPE ((uint64_t)1 << 32)

tl_status tl_json_id_scope(tl_json_importer *importer, const tl_json_event *event, tl_string name, bool is_local,
                           uint32_t *scope) {
    uint32_t pid = TL_NONE >> 1;
    if (is_local) {
        TL_TRY(tl_json_find_pid(importer, event, &pid));
    }
    uint64_t within = (uint64_t)event->id_scope << 32 | pid << 1 | !!(event->flags & TL_EVENT_ID_IS_TEXT);
    uint32_t *known;
    TL_TRY(tl_map_entry(importer->builder->memory, &importer->scopes, (uint64_t)event->category << 32 | name, within,
                        &known));
    *scope = *known = TL_MIN(*known, (uint32_t)importer->scopes.count);
    return TL_OK;
}

/* Sets the flow's scope and thread, which are mostly those of a recent one. */
static tl_status find_owners(tl_json_importer *importer, const tl_json_event *event, tl_json_word category,
                             tl_json_flow *flow) {
    tl_json_flow_key key = {event->pid,  event->tid,      event->category,
                            event->name, event->id_scope, (uint32_t)event->flags + 1};
    struct tl_recent_flow *recent =
        &importer
             ->recent_flows[((uint64_t)event->tid + event->name) * 0x9e3779b97f4a7c15U >> (64 - TL_RECENT_FLOW_BITS)];
    if (TL_UNLIKELY(memcmp(&recent->key, &key, sizeof key) != 0 || event->rank != TL_NONE)) {
        bool is_local = (event->flags & TL_EVENT_ID_IS_LOCAL) || category == TL_WORD_BACKWARD_FLOW;
        TL_TRY(tl_json_id_scope(importer, event, event->name, is_local, &recent->scope));
        TL_TRY(tl_json_find_thread(importer, event, &recent->thread));
        recent->key = key;
    }
    flow->scope = recent->scope;
    flow->thread = recent->thread;
    return TL_OK;
}

tl_status tl_json_import_flow(tl_json_importer *importer, const tl_json_event *event) {
    tl_json_word category = tl_word_of(importer, event->category);
    tl_json_flow flow = {event->ts, event->id};
    flow.is_launch = tl_json_is_launch_flow(importer, event, category);
    if (flow.is_launch && importer->has_correlated_calls) {
        return TL_OK;
    }
    TL_TRY(find_owners(importer, event, category, &flow));
    flow.role = event->phase == 's' ? TL_FLOW_START : event->phase == 't' ? TL_FLOW_STEP : TL_FLOW_END;
    flow.binding = event->phase == 'f' && !(event->flags & TL_EVENT_BINDS_ENCLOSING) ? TL_BIND_NEXT : TL_BIND_ENCLOSING;
    TL_TRY(tl_build_grow_list(importer->builder, TL_ANY_VECTOR(&importer->flows), 1));
    importer->flows.items[importer->flows.count++] = flow;
    return TL_OK;
}

tl_status tl_json_import_bound_flow(tl_json_importer *importer, const tl_json_event *event, uint32_t slice) {
    tl_flow_point point = {event->ts, .slice = slice, .binding = TL_BIND_SLICE};
    point.role = !(event->flags & TL_EVENT_FLOW_IN) ? TL_FLOW_START
                 : event->flags & TL_EVENT_FLOW_OUT ? TL_FLOW_STEP
                                                    : TL_FLOW_END;
    uint64_t scope = BIND_ID_SCOPE + !!(event->flags & TL_EVENT_BIND_ID_IS_TEXT);
    TL_TRY(tl_build_flow_chain(importer->builder, scope, (uint64_t)event->bind_id, &point.chain));
    return tl_build_flow_point(importer->builder, point);
}

/* ---- Placing flow events ---- */

enum { GRAIN = 1 << 14 };

/* Flows with one id and scope are a chain. Sorting finds those on all threads, as a map could not. A chain's number is
 * the place of its first flow in that order. */
typedef struct placer {
    const tl_json_importer *importer;
    const tl_json_flow *flows;
    int64_t *ids;
    uint32_t *order;
    tl_flow_point *points; /* one for each flow */
    uint32_t first_chain;
    _Atomic uint64_t without_track;
} placer;

static int compare_scopes(const void *flows, uint32_t a, uint32_t b) {
    return TL_COMPARE(((const tl_json_flow *)flows)[a].scope, ((const tl_json_flow *)flows)[b].scope);
}

/* A point that is left out is a step without a slice, which has no effect. */
static tl_status make_points(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    placer *self = context;
    bool drops_launches = self->importer->has_correlated_calls;
    uint64_t without_track = 0;
    for (size_t i = begin; i < end; i++) {
        const tl_json_flow *flow = &self->flows[i];
        uint32_t track = self->importer->threads.items[flow->thread].track;
        bool is_dropped = flow->is_launch && drops_launches;
        without_track += !is_dropped && track == TL_NONE;
        self->ids[i] = flow->id;
        self->points[i] = is_dropped || track == TL_NONE
                              ? (tl_flow_point){flow->ts, .slice = TL_NONE, TL_BIND_SLICE, TL_FLOW_STEP}
                              : (tl_flow_point){flow->ts, .track = track, flow->binding, flow->role};
    }
    self->without_track += without_track;
    return TL_OK;
}

static bool are_one_chain(const placer *self, size_t a, size_t b) {
    const tl_json_flow *first = &self->flows[self->order[a]];
    const tl_json_flow *second = &self->flows[self->order[b]];
    return first->id == second->id && first->scope == second->scope;
}

static tl_status number_chains(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const placer *self = context;
    size_t first = 0;
    for (size_t high = begin; first < high;) {
        size_t middle = first + (high - first) / 2;
        bool is_within = are_one_chain(self, middle, begin);
        high = is_within ? middle : high;
        first = is_within ? first : middle + 1;
    }
    for (size_t i = begin; i < end; i++) {
        first = are_one_chain(self, first, i) ? first : i;
        self->points[self->order[i]].chain = self->first_chain + (uint32_t)first;
    }
    return TL_OK;
}

static tl_status place(placer *self, tl_builder *builder, size_t count) {
    tl_pending_links *links = &builder->draft.links;
    if (links->points.count + count >= TL_NONE || links->chain_count + count >= TL_NONE) {
        return tl_fail(builder->error, TL_ERROR_LIMIT, "its flow events pass the limit of 2^32");
    }
    TL_TRY(TL_RESERVE(builder->memory, &links->points, count));
    self->points = links->points.items + links->points.count;
    self->first_chain = links->chain_count;
    tl_prefault_block(builder->threads, links->points.items, (links->points.count + count) * sizeof *self->points);
    tl_prefault_block(builder->threads, self->ids, count * sizeof *self->ids);
    tl_parallel_ranges(builder->threads, count, GRAIN, make_points, self);
    TL_TRY(tl_sort_by_key_then(builder->memory, builder->threads, self->ids, NULL, count, self->order, compare_scopes,
                               self->flows));
    tl_parallel_ranges(builder->threads, count, GRAIN, number_chains, self);
    links->points.count += count;
    links->chain_count += (uint32_t)count;
    return tl_build_issue(builder, TL_SEVERITY_INFO, "flow_without_track", self->without_track, TL_NULL_I64,
                          "an end of an arrow is on a thread that has no slices");
}

tl_status tl_json_place_flows(tl_json_importer *importer) {
    tl_builder *builder = importer->builder;
    size_t count = importer->flows.count;
    if (!count) {
        return TL_OK;
    }
    placer self = {importer, importer->flows.items, tl_alloc(builder->memory, count, sizeof *self.ids),
                   tl_alloc(builder->memory, count, sizeof *self.order)};
    tl_status status = self.ids && self.order ? place(&self, builder, count) : TL_ERROR_MEMORY;
    tl_free(self.ids);
    tl_free(self.order);
    return status;
}
