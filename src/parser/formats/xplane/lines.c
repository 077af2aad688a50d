/* A line and its events, which are decoded in pieces on all threads, and then loaded in turn. */
#include "parser/formats/xplane/plane.h"
#include "parser/trackers/draft/row_pipeline.h"

enum { LINE_ID = 1, LINE_NAME, LINE_START, LINE_EVENT, LINE_DISPLAY_ID = 10, LINE_DISPLAY_NAME };

/* The first launch of a graph in a profile may have lost its beginning. */
enum { MOST_GRAPH_OFFERS = 2 };

typedef struct line_reader {
    tl_plane *plane;
    tl_xla_line line;
    int64_t start;
    int64_t launch; /* the correlation id of the last event that was in a graph */
    size_t next_piece;
} line_reader;

static size_t batch_count(const tl_space *space) {
    return tl_pipeline_slots(space->builder->threads) + 1;
}

void tl_space_free_batches(tl_space *space) {
    for (size_t i = 0; space->batches && i < batch_count(space); i++) {
        tl_interner_free(&space->batches[i].strings);
        TL_VECTOR_FREE(&space->batches[i].events);
        TL_VECTOR_FREE(&space->batches[i].stats);
    }
    tl_free(space->batches);
    TL_VECTOR_FREE(&space->cuts);
}

/* Collects the kernels of the launch that begins at `first`, which may go on into later pieces. */
static tl_status offer_graph(const line_reader *self, const char *first, int64_t program) {
    tl_space *space = self->plane->space;
    tl_xevent_batch *ahead = &space->batches[batch_count(space) - 1];
    tl_proto events =
        tl_proto_open(tl_text_between(first, space->cuts.items[space->cuts.count - 1]), &ahead->is_damaged);
    space->graph_kernels.count = 0;
    for (tl_proto_field field; tl_proto_next(&events, &field) && field.number == LINE_EVENT;) {
        ahead->events.count = ahead->stats.count = 0;
        TL_TRY(tl_plane_decode_event(self->plane, NULL, tl_proto_enter(&events, &field), ahead));
        const tl_xevent *next = ahead->events.items;
        TL_TRY(next->type == TL_NONE ? TL_OK : tl_plane_take_stats(self->plane, ahead, next));
        if (next->type == TL_NONE || tl_xla_integer(&space->xla, TL_XSTAT_CORRELATION) != self->launch) {
            break;
        }
        if (tl_xla_has(&space->xla, TL_XSTAT_KERNEL)) {
            tl_graph_kernel kernel = {self->plane->event_types.items[next->type].name,
                                      tl_xla_integer(&space->xla, TL_XSTAT_GRAPH_NODE)};
            TL_TRY(TL_PUSH(space->builder->memory, &space->graph_kernels, kernel));
        }
    }
    return tl_hlo_match_graph(&space->hlo, program, space->graph_kernels.items, space->graph_kernels.count);
}

/* Whether the event at hand begins a launch of a graph that is still to be offered. */
static tl_status begins_new_graph(line_reader *self, int64_t program, bool *is_new) {
    tl_space *space = self->plane->space;
    int64_t launch = tl_xla_integer(&space->xla, TL_XSTAT_CORRELATION);
    *is_new = launch != self->launch;
    self->launch = launch;
    if (*is_new) {
        uint32_t *offers;
        TL_TRY(tl_map_entry(space->builder->memory, &space->graphs, (uint64_t)program,
                            (uint64_t)tl_xla_integer(&space->xla, TL_XSTAT_GRAPH), &offers));
        *offers = *offers == TL_NONE ? 0 : *offers;
        *is_new = *offers < MOST_GRAPH_OFFERS;
        *offers += *is_new;
    }
    return TL_OK;
}

static tl_status find_operator(line_reader *self, const tl_xevent_batch *batch, const tl_xevent *event, tl_string name,
                               const tl_xla_operator **op) {
    tl_space *space = self->plane->space;
    tl_xla *xla = &space->xla;
    int64_t program = tl_xla_integer(xla, TL_XSTAT_PROGRAM);
    *op = NULL;
    if (self->line.role != TL_XLA_STREAM || program == TL_NULL_I64 || !space->hlo.programs.count) {
        return TL_OK;
    }
    if (!tl_xla_is_in_command_buffer(xla)) {
        return tl_hlo_find_instruction(&space->hlo, program, tl_xla_text(xla, TL_XSTAT_HLO_OP), op);
    }
    bool is_new;
    TL_TRY(begins_new_graph(self, program, &is_new));
    if (is_new) {
        TL_TRY(offer_graph(self, event->field, program));
        TL_TRY(tl_plane_take_stats(self->plane, batch, event));
    }
    return tl_xla_has(xla, TL_XSTAT_KERNEL)
               ? tl_hlo_find_kernel(&space->hlo, program, name, tl_xla_integer(xla, TL_XSTAT_GRAPH_NODE), op)
               : TL_OK;
}

static tl_status load_event(line_reader *self, const tl_xevent_batch *batch, tl_xevent found) {
    tl_space *space = self->plane->space;
    int64_t place = found.field - space->start;
    if (found.type == TL_NONE) {
        space->unnamed_events++;
        return TL_OK;
    }
    TL_TRY(tl_plane_take_stats(self->plane, batch, &found));
    if (TL_UNLIKELY(found.is_total)) {
        return tl_build_issue(space->builder, TL_SEVERITY_INFO, "unsupported_totals", 1, place,
                              "events that are only totals, with no time, are not loaded");
    }
    if (TL_UNLIKELY(found.duration < 0)) {
        found.duration = 0;
        TL_TRY(tl_build_issue(space->builder, TL_SEVERITY_WARNING, "negative_duration", 1, place,
                              "a slice ends before it begins; kept with no length"));
    }
    /* Both ends are rounded, and not the length: what touches or nests in picoseconds still does. */
    int64_t begin = found.offset / 1000;
    int64_t end = tl_end_of(found.offset, found.duration) / 1000;
    tl_slice slice = {tl_time_plus(self->start, begin), end - begin, self->plane->event_types.items[found.type].name};
    const tl_xla_operator *op;
    uint32_t id = TL_NONE;
    TL_TRY(find_operator(self, batch, &found, slice.name, &op));
    return tl_xla_add_event(&space->xla, &self->line, slice, op, &id);
}

/* ---- Pieces ---- */

static tl_status next_piece(void *context, size_t slot, bool *filled) {
    line_reader *self = context;
    const tl_space *space = self->plane->space;
    *filled = self->next_piece + 1 < space->cuts.count;
    if (*filled) {
        const char *const *cut = &space->cuts.items[self->next_piece++];
        space->batches[slot].bytes = tl_text_between(cut[0], cut[1]);
    }
    return TL_OK;
}

static tl_status decode_piece(void *context, size_t slot, unsigned worker) {
    (void)worker;
    const tl_plane *plane = ((const line_reader *)context)->plane;
    tl_xevent_batch *batch = &plane->space->batches[slot];
    tl_proto piece = tl_proto_open(batch->bytes, &batch->is_damaged);
    tl_proto_field field;
    batch->events.count = batch->stats.count = 0;
    for (const char *at = piece.at; tl_proto_next(&piece, &field); at = piece.at) {
        TL_TRY(field.number == LINE_EVENT ? tl_plane_decode_event(plane, at, tl_proto_enter(&piece, &field), batch)
                                          : TL_OK);
    }
    return TL_OK;
}

static tl_status load_piece(void *context, size_t slot) {
    line_reader *self = context;
    tl_space *space = self->plane->space;
    tl_xevent_batch *batch = &space->batches[slot];
    space->is_damaged |= batch->is_damaged;
    space->builder->strings.repairs += batch->strings.repairs;
    batch->strings.repairs = 0;
    for (size_t i = 0; i < batch->events.count; i++) {
        TL_TRY(load_event(self, batch, batch->events.items[i]));
    }
    return TL_OK;
}

/* Cuts the line between its fields, and keeps the last of each that is no event. Decoded events take several times the
 * room of their bytes, so a piece is a part of a chunk. */
static tl_status cut_line(tl_space *space, tl_proto line, tl_proto_field fields[LINE_DISPLAY_NAME + 1]) {
    size_t piece_size = space->builder->chunk_size / 4 + 1;
    const char *cut = line.at;
    const char *end = line.at;
    space->cuts.count = 0;
    TL_TRY(TL_PUSH(space->builder->memory, &space->cuts, cut));
    for (tl_proto_field field; tl_proto_next(&line, &field); end = line.at) {
        if (field.number != LINE_EVENT && field.number <= LINE_DISPLAY_NAME) {
            fields[field.number] = field;
        }
        if ((size_t)(end - cut) >= piece_size) {
            cut = end;
            TL_TRY(TL_PUSH(space->builder->memory, &space->cuts, cut));
        }
    }
    return TL_PUSH(space->builder->memory, &space->cuts, end);
}

static tl_status begin_line(line_reader *self, tl_proto line, uint32_t ipid) {
    tl_space *space = self->plane->space;
    tl_proto_field fields[LINE_DISPLAY_NAME + 1] = {0};
    TL_TRY(cut_line(space, line, fields));
    tl_text text = fields[fields[LINE_DISPLAY_NAME].bytes.length ? LINE_DISPLAY_NAME : LINE_NAME].bytes;
    tl_string name = TL_NO_STRING;
    TL_TRY(text.length ? tl_build_string(space->builder, text, &name) : TL_OK);
    self->line = tl_xla_line_of(&space->xla, self->plane->name, name);
    self->start = (int64_t)fields[LINE_START].value;
    space->earliest_line = TL_MIN(space->earliest_line, self->start);
    if (self->line.role != TL_XLA_THREAD) {
        return TL_OK;
    }
    /* A thread's id may be a hash of 64 bits. The JSON keeps its lower half, and so do we. */
    uint32_t tid = (uint32_t)fields[fields[LINE_DISPLAY_ID].value ? LINE_DISPLAY_ID : LINE_ID].value;
    TL_TRY(tl_build_thread(space->builder, ipid, TL_OS_ID(tid), &self->line.itid));
    TL_U32S(space->builder->cache, THREAD, NAME)[self->line.itid] = name;
    return TL_OK;
}

tl_status tl_plane_load_line(tl_plane *plane, tl_proto line, uint32_t ipid) {
    line_reader self = {plane, .launch = TL_NULL_I64};
    TL_TRY(begin_line(&self, line, ipid));
    tl_space *space = plane->space;
    tl_builder *builder = space->builder;
    space->batches =
        space->batches ? space->batches : tl_alloc_zero(builder->memory, batch_count(space), sizeof *space->batches);
    tl_pipeline stages = {&self,        tl_threads_at_most(builder->threads, space->cuts.count / 4),
                          false,        next_piece,
                          decode_piece, load_piece};
    return space->batches ? tl_row_pipeline_run(&(tl_row_pipeline){stages, builder, .input_size = UINT64_MAX})
                          : TL_ERROR_MEMORY;
}
