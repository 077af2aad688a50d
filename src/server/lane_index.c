#include "server/lane_index.h"

#include <math.h>
#include <stdio.h>

#include "base/map.h"
#include "base/pipeline.h"
#include "base/sort.h"
#include "server/packer.h"

const char *const tl_source_tables[TL_SOURCE_COUNT] = {
    [TL_SOURCE_SCHED] = "sched_slice",
    [TL_SOURCE_FRAME] = "frame_slice",
    [TL_SOURCE_SLICE] = "slice",
    [TL_SOURCE_COUNTER] = "counter",
};

enum { ROWS_AT_ONCE = 4096, MOST_READERS = 3, MOST_NAMES = INT32_MAX };
enum { TS, TRACK, SIZE, LABEL, DETAIL, KIND, COLUMN_COUNT };

static const char *const source_columns[TL_SOURCE_COUNT][COLUMN_COUNT] = {
    [TL_SOURCE_SCHED] = {"ts", "track_id", "dur", "itid"},
    [TL_SOURCE_FRAME] = {"ts", "track_id", "dur", "flag", "type"},
    [TL_SOURCE_SLICE] = {"ts", "track_id", "dur", "name", "parent_id", "kind"},
    [TL_SOURCE_COUNTER] = {"ts", "track_id", "value"},
};

/* Lanes that are packed together. Each table adds its bands below what the track has. A stream's annotations span its
 * idle time, so they are a band of their own, and its first lane says when the GPU is at work. */
typedef struct band {
    tl_packer packer;
    tl_track_lanes lanes;
} band;

enum { MAIN_BAND, ANNOTATION_BAND, BAND_COUNT };

typedef struct row_place {
    uint32_t lane_below : 31; /* 0 for a row that is not shown */
    uint32_t band : 1;
} row_place;

typedef struct piece {
    uint64_t first;
    size_t count;
    tl_value *cells; /* one column after another */
} piece;

typedef struct builder {
    tl_memory *memory;
    unsigned threads;
    const tl_dataset *dataset;
    tl_lane_index *timeline;
    tl_error *error;
    tl_map names_by_address;
    tl_map names_by_thread;
    /* The rest is for one table. */
    tl_lane_source source;
    size_t table;
    uint64_t rows;
    uint64_t rows_taken;
    size_t rows_at_once;
    piece *pieces;
    band *bands;                         /* BAND_COUNT for each track */
    row_place *places;                   /* so that a slice goes below its parent */
    const tl_value *cells[COLUMN_COUNT]; /* of the piece that is being added */
} builder;

size_t tl_find_table(const char *name) {
    tl_table_info info;
    for (size_t table = 0; tl_schema_table(table, &info); table++) {
        if (!info.is_view && strcmp(info.name, name) == 0) {
            return table;
        }
    }
    return SIZE_MAX;
}

/* A column that the table lacks reads as NULL. */
static tl_status read_cells(const builder *self, size_t table, const char *name, uint64_t first, size_t count,
                            tl_value *cells) {
    tl_column_info info;
    for (size_t column = 0; name && tl_schema_column(table, column, &info); column++) {
        if (strcmp(info.name, name) == 0) {
            return tl_table_read(self->dataset, table, column, first, count, cells, NULL);
        }
    }
    memset(cells, 0, count * sizeof *cells);
    return TL_OK;
}

int64_t tl_lane_index_time(const tl_lane_index *timeline, int64_t ts) {
    if (ts < timeline->origin) {
        return -1;
    }
    return (int64_t)TL_MIN((uint64_t)ts - (uint64_t)timeline->origin, (uint64_t)TL_LATEST_TIME);
}

static tl_status read_bounds(builder *self) {
    size_t table = tl_find_table("trace");
    int64_t first = INT64_MAX;
    int64_t last = INT64_MIN;
    for (uint64_t row = 0; row < tl_table_rows(self->dataset, table); row++) {
        tl_value start;
        tl_value end;
        TL_TRY(read_cells(self, table, "start_ts", row, 1, &start));
        TL_TRY(read_cells(self, table, "end_ts", row, 1, &end));
        if (start.type == TL_INTEGER && end.type == TL_INTEGER) {
            first = TL_MIN(first, start.integer);
            last = TL_MAX(last, end.integer);
        }
    }
    if (first <= last) {
        self->timeline->origin = first;
        self->timeline->duration = tl_lane_index_time(self->timeline, last);
    }
    return TL_OK;
}

/* ---- Names ---- */

/* The dataset keeps each text once, so its address tells it from all others. */
static tl_status intern(builder *self, tl_text text, uint32_t *name) {
    *name = tl_map_get(&self->names_by_address, (uintptr_t)text.data, text.length);
    if (TL_LIKELY(*name != TL_NONE)) {
        return TL_OK;
    }
    if (self->timeline->names.count == MOST_NAMES) {
        return tl_fail(self->error, TL_ERROR_LIMIT, "the timeline takes at most %s names", TL_GROUPED(MOST_NAMES));
    }
    *name = (uint32_t)self->timeline->names.count;
    TL_TRY(TL_PUSH(self->memory, &self->timeline->names, text));
    return tl_map_put(self->memory, &self->names_by_address, (uintptr_t)text.data, text.length, *name);
}

/* Leaves `name` alone for the idle thread, whose time is shown as a gap. */
static tl_status name_thread(builder *self, uint64_t itid, uint32_t *name) {
    static const uint32_t idle = TL_NONE - 1;
    uint32_t *known;
    TL_TRY(tl_map_entry(self->memory, &self->names_by_thread, itid, 0, &known));
    if (*known == TL_NONE) {
        size_t table = tl_find_table("thread");
        tl_value tid;
        tl_value text;
        TL_TRY(read_cells(self, table, "tid", itid, 1, &tid));
        TL_TRY(read_cells(self, table, "name", itid, 1, &text));
        if (tid.type == TL_INTEGER && tid.integer == 0) {
            *known = idle;
        } else {
            char label[160];
            snprintf(label, sizeof label, tid.type == TL_INTEGER ? "%.128s [%lld]" : "%.128s",
                     text.type == TL_TEXT ? text.text : "thread", (long long)tid.integer);
            const char *kept = tl_arena_copy(self->memory, &self->timeline->made_names, label, strlen(label));
            TL_TRY(kept ? intern(self, tl_text_of(kept), known) : TL_ERROR_MEMORY);
        }
    }
    *name = *known == idle ? *name : *known;
    return TL_OK;
}

static const char *frame_name(tl_value flag, tl_value type) {
    static const char *const by_flag[] = {"frame", "late frame", "invalid frame", "frame in another period"};
    if (type.type == TL_INTEGER && type.integer == 1) {
        return "expected frame";
    }
    return by_flag[flag.type == TL_INTEGER && (uint64_t)flag.integer < TL_COUNT(by_flag) ? flag.integer : 0];
}

/* TL_NONE for a row that is not shown. */
static tl_status name_row(builder *self, size_t place, uint32_t *name) {
    tl_value label = self->cells[LABEL][place];
    *name = TL_NONE;
    if (self->source == TL_SOURCE_SCHED) {
        return label.type == TL_INTEGER ? name_thread(self, (uint64_t)label.integer, name) : TL_OK;
    }
    if (self->source == TL_SOURCE_FRAME) {
        return intern(self, tl_text_of(frame_name(label, self->cells[DETAIL][place])), name);
    }
    return intern(self, label.type == TL_TEXT ? (tl_text){label.text, label.length} : TL_LITERAL(""), name);
}

/* ---- Rows ---- */

static tl_status add_item(builder *self, band *into, uint32_t place, tl_lane_item item) {
    tl_track_lanes *lanes = &into->lanes;
    while (lanes->count <= place) {
        TL_TRY(TL_PUSH(self->memory, lanes, (tl_lane){.source = self->source}));
    }
    return TL_PUSH(self->memory, &lanes->items[place].items, item);
}

static tl_status add_interval(builder *self, size_t track, size_t place, tl_lane_item item) {
    uint32_t name;
    TL_TRY(name_row(self, place, &name));
    if (name == TL_NONE) {
        return TL_OK;
    }
    tl_value dur = self->cells[SIZE][place];
    item.name = name & MOST_NAMES;
    item.unfinished = dur.type != TL_INTEGER;
    int64_t length = item.unfinished ? self->timeline->duration - item.start : dur.integer;
    item.end = item.start + TL_MAX(0, TL_MIN(length, TL_LATEST_TIME - item.start));

    tl_value parent = self->cells[DETAIL][place];
    tl_value kind = self->cells[KIND][place];
    bool is_annotation =
        kind.type == TL_TEXT && tl_text_equal((tl_text){kind.text, kind.length}, TL_LITERAL("gpu_annotation"));
    unsigned which = is_annotation ? ANNOTATION_BAND : MAIN_BAND;
    band *into = &self->bands[track * BAND_COUNT + which];
    bool is_nested = self->source == TL_SOURCE_SLICE && parent.type == TL_INTEGER && parent.integer < item.row &&
                     self->places[parent.integer].band == which;
    uint32_t lane;
    /* An instant holds its lane for a nanosecond, so that two at the same time do not hide each other. */
    TL_TRY(tl_packer_take(self->memory, &into->packer, is_nested ? self->places[parent.integer].lane_below : 0,
                          item.start, TL_MAX(item.end, item.start + 1), &lane));
    self->places[item.row] = (row_place){(lane + 1) & INT32_MAX, which & 1};
    return add_item(self, into, lane, item);
}

static tl_status add_row(builder *self, size_t place, uint64_t row) {
    tl_value ts = self->cells[TS][place];
    tl_value track = self->cells[TRACK][place];
    if (track.type != TL_INTEGER || (uint64_t)track.integer >= self->timeline->track_count) {
        return TL_OK;
    }
    tl_lane_item item = {ts.type == TL_INTEGER ? tl_lane_index_time(self->timeline, ts.integer) : -1,
                         .row = (uint32_t)row};
    if (item.start < 0) {
        self->timeline->untimed++;
        return TL_OK;
    }
    if (self->source != TL_SOURCE_COUNTER) {
        return add_interval(self, (size_t)track.integer, place, item);
    }
    tl_value sample = self->cells[SIZE][place];
    item.value = sample.type == TL_REAL ? sample.real : NAN;
    return isfinite(item.value) ? add_item(self, &self->bands[track.integer * BAND_COUNT], 0, item) : TL_OK;
}

static int compare_times(const void *context, uint32_t a, uint32_t b) {
    const tl_value *times = context;
    return TL_COMPARE(times[a].type ? times[a].integer : INT64_MIN, times[b].type ? times[b].integer : INT64_MIN);
}

static tl_status add_rows_by_time(builder *self, size_t count) {
    uint32_t *order = tl_alloc(self->memory, count, sizeof *order);
    if (!order) {
        return TL_ERROR_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        order[i] = (uint32_t)i;
    }
    tl_status status = tl_sort_with(self->memory, order, count, compare_times, self->cells[TS]);
    for (size_t i = 0; i < count && status == TL_OK; i++) {
        status = add_row(self, order[i], order[i]);
    }
    tl_free(order);
    return status;
}

/* Pieces of the table are read on several threads, and added in their order. */
static tl_status take_piece(void *context, size_t slot, bool *filled) {
    builder *self = context;
    piece *next = &self->pieces[slot];
    next->first = self->rows_taken;
    next->count = (size_t)TL_MIN(self->rows - self->rows_taken, self->rows_at_once);
    self->rows_taken += next->count;
    *filled = next->count != 0;
    if (*filled && !next->cells) {
        next->cells = tl_alloc(self->memory, self->rows_at_once, COLUMN_COUNT * sizeof *next->cells);
        return next->cells ? TL_OK : TL_ERROR_MEMORY;
    }
    return TL_OK;
}

static tl_status read_piece(void *context, size_t slot, unsigned worker) {
    (void)worker;
    const builder *self = context;
    const piece *rows = &self->pieces[slot];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        TL_TRY(read_cells(self, self->table, source_columns[self->source][i], rows->first, rows->count,
                          rows->cells + i * rows->count));
    }
    return TL_OK;
}

static tl_status add_piece(void *context, size_t slot) {
    builder *self = context;
    const piece *rows = &self->pieces[slot];
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        self->cells[i] = rows->cells + i * rows->count;
    }
    if (self->source == TL_SOURCE_FRAME) {
        return add_rows_by_time(self, rows->count);
    }
    for (size_t i = 0; i < rows->count; i++) {
        TL_TRY(add_row(self, i, rows->first + i));
    }
    return TL_OK;
}

/* Moves a band's lanes to its track, unless there is or has been a failure, and frees the rest. */
static tl_status close_band(builder *self, band *from, tl_track_lanes *track, tl_status status) {
    if (status == TL_OK) {
        status = TL_RESERVE(self->memory, track, from->lanes.count);
    }
    for (size_t i = 0; i < from->lanes.count; i++) {
        if (status == TL_OK) {
            track->items[track->count++] = from->lanes.items[i];
        } else {
            tl_lane_free(&from->lanes.items[i]);
        }
    }
    TL_VECTOR_FREE(&from->lanes);
    tl_packer_free(&from->packer);
    return status;
}

static tl_status add_table(builder *self, tl_lane_source source) {
    size_t track_count = self->timeline->track_count;
    self->source = source;
    self->table = tl_find_table(tl_source_tables[source]);
    self->rows = tl_table_rows(self->dataset, self->table);
    self->rows_taken = 0;
    if (!self->rows || !track_count) {
        return TL_OK;
    }
    self->rows_at_once = source == TL_SOURCE_FRAME ? self->rows : ROWS_AT_ONCE; /* frames are not in order of time */
    tl_pipeline pipeline = {self, TL_MIN(self->threads, MOST_READERS), .fill = take_piece, .work = read_piece,
                            .commit = add_piece};
    size_t slots = tl_pipeline_slots(pipeline.threads);
    self->pieces = tl_alloc_zero(self->memory, slots, sizeof *self->pieces);
    self->bands = tl_alloc_zero(self->memory, track_count * BAND_COUNT, sizeof *self->bands);
    self->places = tl_alloc_zero(self->memory, source == TL_SOURCE_COUNTER ? 1 : self->rows, sizeof *self->places);
    tl_status status = TL_ERROR_MEMORY;
    if (self->pieces && self->bands && self->places) {
        status = tl_pipeline_run(&pipeline);
        for (size_t i = 0; i < track_count * BAND_COUNT; i++) {
            status = close_band(self, &self->bands[i], &self->timeline->tracks[i / BAND_COUNT], status);
        }
        for (size_t slot = 0; slot < slots; slot++) {
            tl_free(self->pieces[slot].cells);
        }
    }
    tl_free(self->pieces);
    tl_free(self->bands);
    tl_free(self->places);
    return status;
}

static tl_status seal_track(void *context, size_t track, unsigned worker) {
    (void)worker;
    const builder *self = context;
    for (size_t i = 0; i < self->timeline->tracks[track].count; i++) {
        TL_TRY(tl_lane_seal(self->memory, &self->timeline->tracks[track].items[i]));
    }
    return TL_OK;
}

static tl_status build(builder *self) {
    tl_lane_index *timeline = self->timeline;
    TL_TRY(read_bounds(self));
    size_t track_count = tl_table_rows(self->dataset, tl_find_table("track"));
    timeline->tracks = tl_alloc_zero(self->memory, track_count + 1, sizeof *timeline->tracks);
    if (!timeline->tracks) {
        return TL_ERROR_MEMORY;
    }
    timeline->track_count = track_count;
    for (tl_lane_source source = 0; source < TL_SOURCE_COUNT; source++) {
        TL_TRY(add_table(self, source));
    }
    for (size_t track = 0; track < track_count; track++) {
        for (size_t i = 0; i < timeline->tracks[track].count; i++) {
            const tl_lane *lane = &timeline->tracks[track].items[i];
            if (lane->items.count) { /* an expected frame may end after everything that happened */
                const tl_lane_item *last = &lane->items.items[lane->items.count - 1];
                int64_t end = lane->source == TL_SOURCE_COUNTER ? last->start : last->end;
                timeline->duration = TL_MAX(timeline->duration, end);
            }
        }
    }
    return tl_parallel_for(self->threads, track_count, seal_track, self);
}

tl_status tl_lane_index_build(tl_memory *memory, unsigned threads, const tl_dataset *dataset, tl_lane_index *timeline,
                              tl_error *error) {
    *timeline = (tl_lane_index){0};
    builder self = {memory, threads, dataset, timeline, error};
    tl_status status = build(&self);
    tl_map_free(&self.names_by_address);
    tl_map_free(&self.names_by_thread);
    return tl_error_complete(error, status);
}

void tl_lane_index_free(tl_lane_index *timeline) {
    for (size_t track = 0; track < timeline->track_count; track++) {
        for (size_t lane = 0; lane < timeline->tracks[track].count; lane++) {
            tl_lane_free(&timeline->tracks[track].items[lane]);
        }
        TL_VECTOR_FREE(&timeline->tracks[track]);
    }
    tl_free(timeline->tracks);
    TL_VECTOR_FREE(&timeline->names);
    tl_arena_free(&timeline->made_names);
    *timeline = (tl_lane_index){0};
}

const tl_lane_item *tl_lane_index_find(const tl_lane_index *timeline, tl_lane_source source, uint32_t row, size_t track,
                                       int64_t ts, size_t *lane) {
    int64_t start = tl_lane_index_time(timeline, ts);
    for (*lane = 0; track < timeline->track_count && *lane < timeline->tracks[track].count; ++*lane) {
        const tl_lane *candidate = &timeline->tracks[track].items[*lane];
        size_t place = tl_lane_first_from(candidate, start);
        if (candidate->source == source && place < candidate->items.count && candidate->items.items[place].row == row) {
            return &candidate->items.items[place];
        }
    }
    return NULL;
}
