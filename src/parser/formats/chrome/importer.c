#include "parser/formats/chrome/importer.h"

#include "parser/formats/chrome/collectives.h"

#include "parser/trackers/restore/restore.h"

tl_status tl_json_importer_init(tl_json_importer *importer, tl_builder *builder) {
    *importer = (tl_json_importer){.builder = builder, .async_spans.is_async = true};
    return tl_json_intern_words(importer);
}

void tl_json_importer_free(tl_json_importer *importer) {
    tl_map *maps[] = {&importer->pid_map,      &importer->thread_map,     &importer->scopes,
                      &importer->async_stacks, &importer->counter_tracks, &importer->label_places};
    for (size_t i = 0; i < TL_COUNT(maps); i++) {
        tl_map_free(maps[i]);
    }
    tl_free(importer->word_of);
    tl_free(importer->is_made_up);
    tl_restore_close(importer->restore);
    tl_spans_free(&importer->thread_spans);
    tl_spans_free(&importer->async_spans);
    TL_VECTOR_FREE(&importer->pids);
    TL_VECTOR_FREE(&importer->rank_labels);
    TL_VECTOR_FREE(&importer->threads);
    TL_VECTOR_FREE(&importer->flows);
    TL_VECTOR_FREE(&importer->memory_changes);
}

TL_INLINE tl_status add_host_slice(tl_json_importer *importer, const tl_json_event *event, tl_json_word category,
                                   uint32_t *slice) {
    tl_builder *builder = importer->builder;
    tl_slice row = {event->ts,       event->dur, event->name,
                    event->category, TL_NONE,    tl_json_host_kind(importer, event, category),
                    event->args};
    TL_TRY(tl_json_find_track(importer, event, TL_FOR_HOST, 0, 0, &row.track));
    TL_TRY(tl_build_slice(builder, &row, slice));
    if (row.kind == TL_KIND_API) {
        if (!importer->has_correlated_calls && event->correlation != TL_NULL_I64) {
            importer->has_correlated_calls = true;
        }
        return tl_build_api_call(builder, *slice, event->correlation, TL_NULL_I64);
    }
    if (row.kind == TL_KIND_ANNOTATION) {
        uint32_t annotation;
        bool is_range = event->phase == 'X' || event->phase == 'B';
        return tl_build_annotation(builder, *slice, TL_NO_STRING, is_range ? TL_STYLE_PUSH_POP : TL_STYLE_MARK,
                                   &annotation);
    }
    return TL_OK;
}

/* A slice on the track of its pid and tid. */
TL_INLINE tl_status add_slice(tl_json_importer *importer, const tl_json_event *event, tl_json_word category,
                              uint32_t *slice) {
    bool is_on_device =
        tl_is_device_category(category) && !importer->batch->device_events.items[event->device_event].is_on_host;
    TL_TRY(is_on_device ? tl_json_import_device_slice(importer, event, slice)
                        : add_host_slice(importer, event, category, slice));
    return TL_UNLIKELY(event->flags & (TL_EVENT_FLOW_IN | TL_EVENT_FLOW_OUT))
               ? tl_json_import_bound_flow(importer, event, *slice)
               : TL_OK;
}

/* -1 is how several producers write a slice that never ended. */
static tl_status repair_duration(tl_json_importer *importer, tl_json_event *event) {
    if (event->dur == -1000) {
        event->dur = TL_NULL_I64;
        return TL_OK;
    }
    bool is_missing = event->dur == TL_NULL_I64;
    event->dur = 0;
    return tl_build_issue(importer->builder, TL_SEVERITY_WARNING, is_missing ? "missing_duration" : "negative_duration",
                          1, importer->offset, "a slice %s; kept with no length",
                          is_missing ? "has no readable `dur`" : "ends before it begins");
}

static tl_status add_edge(tl_json_importer *importer, tl_json_event *event, tl_json_word category) {
    tl_span_edge edge = {event->ts, importer->offset, .slice = TL_NONE, .args = event->args};
    TL_TRY(tl_json_find_thread(importer, event, &edge.stack));
    if (event->phase == 'B') {
        event->dur = TL_NULL_I64;
        TL_TRY(add_slice(importer, event, category, &edge.slice));
    }
    return tl_spans_add(importer->builder, &importer->thread_spans, edge);
}

static tl_status add_instant(tl_json_importer *importer, tl_json_event *event, tl_json_word category) {
    tl_builder *builder = importer->builder;
    uint32_t slice;
    event->dur = 0;
    if (tl_word_of(importer, event->name) == TL_WORD_MEMORY) {
        TL_TRY(tl_json_import_memory(importer, event));
    }
    if (event->instant_scope != 'g' && event->instant_scope != 'p') {
        return add_slice(importer, event, category, &slice);
    }
    tl_slice row = {event->ts, 0, event->name, event->category, TL_NONE, TL_KIND_OTHER, event->args};
    tl_track_spec spec = tl_track_of_kind(TL_ASYNC_TRACK);
    spec.key = 1;
    TL_TRY(event->instant_scope == 'p' ? tl_json_find_process(importer, event, &spec.ipid) : TL_OK);
    TL_TRY(tl_build_string(builder, TL_LITERAL("instants"), &spec.name));
    TL_TRY(tl_build_track(builder, &spec, &row.track));
    return tl_build_slice(builder, &row, &slice);
}

static tl_status add_async(tl_json_importer *importer, const tl_json_event *event) {
    tl_builder *builder = importer->builder;
    tl_span_edge edge = {event->ts, importer->offset, .slice = TL_NONE, .name = event->name, .args = event->args};
    uint32_t scope;
    uint32_t *stack;
    TL_TRY(tl_json_id_scope(importer, event, TL_NO_STRING, event->flags & TL_EVENT_ID_IS_LOCAL, &scope));
    TL_TRY(tl_map_entry(builder->memory, &importer->async_stacks, scope, (uint64_t)event->id, &stack));
    edge.stack = *stack = TL_MIN(*stack, (uint32_t)importer->async_stacks.count - 1);
    if (event->phase != 'e' && event->phase != 'F') {
        int64_t dur = event->phase == 'b' || event->phase == 'S' ? TL_NULL_I64 : 0;
        TL_TRY(tl_json_find_process(importer, event, &edge.ipid));
        TL_TRY(tl_build_slice(
            builder, &(tl_slice){event->ts, dur, event->name, event->category, TL_NONE, TL_KIND_OTHER, event->args},
            &edge.slice));
    }
    return tl_spans_add(builder, &importer->async_spans, edge);
}

static tl_status skip_event(const tl_json_importer *importer, const tl_json_event *event) {
    if (!event->phase || !strchr("NODPvVc()=", event->phase)) {
        return tl_build_issue(importer->builder, TL_SEVERITY_WARNING, "unknown_phase", 1, importer->offset,
                              "an event has no known `ph`; skipped");
    }
    char kind[] = "unsupported_phase:?";
    kind[sizeof kind - 2] = event->phase;
    return tl_build_issue(importer->builder, TL_SEVERITY_INFO, kind, 1, importer->offset,
                          "events of phase %c (objects, samples, memory dumps, clock marks) are not loaded",
                          event->phase);
}

TL_INLINE tl_status import_event(tl_json_importer *importer, tl_json_event *event) {
    tl_json_word category = tl_word_of(importer, event->category);
    uint32_t slice;
    bool is_pytorch = tl_is_pytorch_category(category);
    importer->is_pytorch |= is_pytorch;
    event->rank = is_pytorch ? event->rank : TL_NONE; /* elsewhere, `rank` may mean anything */
    if (TL_UNLIKELY(event->ts == TL_NULL_I64) && event->phase && strchr("XBEiIRCbenSTpFstf", event->phase)) {
        return tl_build_issue(importer->builder, TL_SEVERITY_WARNING, "missing_time", 1, importer->offset,
                              "an event has no readable `ts`; skipped");
    }
    importer->event_count += event->phase != 0;
    if (TL_LIKELY(event->phase == 'X')) {
        TL_TRY(TL_UNLIKELY(event->dur < 0) ? repair_duration(importer, event) : TL_OK);
        return add_slice(importer, event, category, &slice);
    }
    switch (event->phase) {
    case 's':
    case 't':
    case 'f':
        return tl_json_import_flow(importer, event);
    case 'B':
    case 'E':
        return add_edge(importer, event, category);
    case 'i':
    case 'I':
    case 'R':
        return add_instant(importer, event, category);
    case 'C':
        return tl_json_import_counter(importer, event);
    case 'M':
        return tl_json_import_metadata(importer, event);
    default:
        return tl_phase_keeps_args(event->phase) ? add_async(importer, event) : skip_event(importer, event);
    }
}

static tl_status import_events(void *context, size_t begin, size_t end) {
    tl_json_importer *importer = context;
    const tl_json_batch *batch = importer->batch;
    for (size_t i = begin; i < end; i++) {
        tl_json_event *event = &batch->events.items[i];
        importer->offset = (int64_t)(importer->batch_offset + event->offset);
        importer->record = NULL;
        if (event->args.count) {
            importer->record =
                (tl_phase_keeps_args(event->phase) ? batch->words : batch->passing_words).items + event->args.place;
            event->args.place += importer->args_base;
        }
        TL_TRY(import_event(importer, event));
    }
    return TL_OK;
}

tl_status tl_json_import(tl_json_importer *importer, tl_json_batch *batch, uint64_t offset) {
    if (!importer->event_count && batch->events.count) {
        TL_TRY(tl_json_notice_export(importer, batch->events.items));
    }
    if (importer->restore) {
        return tl_json_restore(importer, batch, offset);
    }
    importer->batch = batch;
    importer->batch_offset = offset;
    if (!batch->repeats) {
        TL_TRY(tl_build_append_args(importer->builder, &batch->words, &importer->args_base));
        return import_events(importer, 0, batch->events.count);
    }
    importer->event_count += batch->taken_events;
    TL_TRY(tl_commit_args(batch->repeats, &batch->words));
    importer->args_base = batch->repeats->args_base;
    return tl_commit_repeats(batch->repeats, batch->events.count, import_events, importer);
}

tl_status tl_json_import_end(tl_json_importer *importer) {
    TL_TRY(tl_spans_resolve(importer->builder, &importer->thread_spans));
    TL_TRY(tl_spans_resolve(importer->builder, &importer->async_spans));
    TL_TRY(tl_json_sum_memory_changes(importer));
    TL_TRY(tl_json_complete_from_calls(importer));
    TL_TRY(tl_json_describe_collectives(importer->builder));
    TL_TRY(tl_json_apply_metadata(importer));
    TL_TRY(tl_json_apply_dialect(importer));
    TL_TRY(tl_json_place_flows(importer));
    return tl_json_settle_rank_labels(importer);
}
