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

tl_status tl_json_import_flow(tl_json_importer *importer, const tl_json_event *event) {
    tl_json_word category = tl_word_of(importer, event->category);
    tl_json_flow flow = {event->ts, event->id};
    flow.is_launch = tl_json_is_launch_flow(importer, event, category);
    if (flow.is_launch && importer->has_correlated_calls) {
        return TL_OK;
    }
    bool is_local = (event->flags & TL_EVENT_ID_IS_LOCAL) || category == TL_WORD_BACKWARD_FLOW;
    TL_TRY(tl_json_id_scope(importer, event, event->name, is_local, &flow.scope));
    TL_TRY(tl_json_find_thread(importer, event, &flow.thread));
    flow.role = event->phase == 's' ? TL_FLOW_START : event->phase == 't' ? TL_FLOW_STEP : TL_FLOW_END;
    flow.binding = event->phase == 'f' && !(event->flags & TL_EVENT_BINDS_ENCLOSING) ? TL_BIND_NEXT : TL_BIND_ENCLOSING;
    return TL_PUSH(importer->builder->memory, &importer->flows, flow);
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

static int compare_scopes(const void *flows, uint32_t a, uint32_t b) {
    return TL_COMPARE(((const tl_json_flow *)flows)[a].scope, ((const tl_json_flow *)flows)[b].scope);
}

/* Flows with one id and scope are a chain. Sorting finds those on all threads, as a map could not. */
static tl_status number_chains(tl_builder *builder, tl_json_flow *flows, size_t count) {
    int64_t *ids = tl_alloc(builder->memory, count, sizeof *ids);
    uint32_t *order = tl_alloc(builder->memory, count, sizeof *order);
    tl_status status = TL_ERROR_MEMORY;
    if (ids && order) {
        for (size_t i = 0; i < count; i++) {
            ids[i] = flows[i].id;
        }
        status = tl_sort_by_key_then(builder->memory, builder->threads, ids, NULL, count, order, compare_scopes, flows);
    }
    tl_json_flow last = {0};
    for (size_t i = 0; status == TL_OK && i < count; i++) {
        tl_json_flow *flow = &flows[order[i]];
        builder->draft.links.chain_count += !i || flow->id != last.id || flow->scope != last.scope;
        last = *flow;
        flow->chain = builder->draft.links.chain_count - 1;
    }
    tl_free(ids);
    tl_free(order);
    return status;
}

tl_status tl_json_place_flows(tl_json_importer *importer) {
    tl_builder *builder = importer->builder;
    TL_TRY(number_chains(builder, importer->flows.items, importer->flows.count));
    TL_TRY(TL_RESERVE(builder->memory, &builder->draft.links.points, importer->flows.count));
    for (size_t i = 0; i < importer->flows.count; i++) {
        const tl_json_flow *flow = &importer->flows.items[i];
        tl_flow_point point = {flow->ts, flow->chain, .track = importer->threads.items[flow->thread].track,
                               flow->binding, flow->role};
        if (flow->is_launch && importer->has_correlated_calls) {
            continue;
        }
        TL_TRY(point.track != TL_NONE ? tl_build_flow_point(builder, point)
                                      : tl_build_issue(builder, TL_SEVERITY_INFO, "flow_without_track", 1, TL_NULL_I64,
                                                       "an end of an arrow is on a thread that has no slices"));
    }
    return TL_OK;
}
