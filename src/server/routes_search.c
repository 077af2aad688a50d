/* Steps through the slices whose name holds a text, in order of time and then from the top; or through a lane. */
#include "base/sort.h"
#include "server/routes.h"

/* No two items of a lane start together, so start, track and lane tell one from all others. */
typedef struct position {
    int64_t start;
    int64_t track;
    int64_t lane;
    const tl_lane_item *item; /* NULL for the cursor, and where nothing is found yet */
} position;

typedef struct search {
    const bool *matches; /* by name */
    position cursor;
    int direction; /* 1 forwards, -1 backwards */
    int64_t count;
    int64_t passed;   /* matches at the cursor or behind it */
    position nearest; /* beyond the cursor */
    position wrapped; /* where the search goes on if there is none */
} search;

static bool is_beyond(const search *self, const position *a, const position *b) {
    int order = TL_COMPARE(a->start, b->start);
    order = order ? order : TL_COMPARE(a->track, b->track);
    order = order ? order : TL_COMPARE(a->lane, b->lane);
    return order == self->direction;
}

static void search_lane(search *self, const tl_lane *lane, size_t track, size_t place) {
    /* A thread's states have a handful of names, whose matches would drown the slices. */
    bool is_searched = lane->source != TL_SOURCE_COUNTER && lane->source != TL_SOURCE_STATE;
    for (size_t i = 0; is_searched && i < lane->items.count; i++) {
        const tl_lane_item *item = &lane->items.items[i];
        if (!self->matches[item->name]) {
            continue;
        }
        position here = {item->start, (int64_t)track, (int64_t)place, item};
        bool beyond = is_beyond(self, &here, &self->cursor);
        position *best = beyond ? &self->nearest : &self->wrapped;
        if (!best->item || is_beyond(self, best, &here)) {
            *best = here;
        }
        self->count++;
        self->passed += !beyond;
    }
}

static tl_status read_cursor(tl_request *request, search *self) {
    static const char *const directions[] = {"next", "previous", NULL};
    size_t backwards;
    TL_TRY(tl_request_choice(request, "direction", directions, &backwards));
    int64_t edge = backwards ? INT64_MAX : INT64_MIN;
    *self = (search){.cursor = {edge, edge, edge}, .direction = backwards ? -1 : 1};
    TL_TRY(tl_request_integer(request, "start", INT64_MIN, INT64_MAX, &self->cursor.start));
    TL_TRY(tl_request_integer(request, "track", 0, UINT32_MAX, &self->cursor.track));
    return tl_request_integer(request, "lane", 0, UINT32_MAX, &self->cursor.lane);
}

static void write_match(tl_request *request, const search *self) {
    tl_output *out = &request->out;
    const position *found = self->nearest.item ? &self->nearest : &self->wrapped;
    tl_out_open(out, NULL, '{');
    tl_out_integer(out, "count", self->count);
    if (found->item) {
        int64_t passed = self->nearest.item ? self->passed : 0;
        tl_out_integer(out, "index", self->direction > 0 ? passed : self->count - 1 - passed);
        tl_out_open(out, "match", '{');
        tl_request_write_place(request, (size_t)found->track, (size_t)found->lane, found->item);
        tl_out_close(out, '}');
    } else {
        tl_out_null(out, "index");
        tl_out_null(out, "match");
    }
    tl_out_close(out, '}');
}

tl_status tl_route_search(tl_request *request) {
    const tl_lane_index *timeline = request->timeline;
    const char *text;
    search self;
    TL_TRY(tl_request_required(request, "text", &text));
    TL_TRY(read_cursor(request, &self));
    bool *matches = tl_alloc(request->memory, timeline->names.count + 1, sizeof *matches);
    if (!matches) {
        return TL_ERROR_MEMORY;
    }
    bool any = false;
    for (size_t name = 0; name < timeline->names.count; name++) {
        matches[name] = tl_text_find_any_case(timeline->names.items[name], text) != NULL;
        any |= matches[name];
    }
    self.matches = matches;
    for (size_t track = 0; any && track < timeline->track_count; track++) {
        for (size_t lane = 0; lane < timeline->tracks[track].count; lane++) {
            search_lane(&self, &timeline->tracks[track].items[lane], track, lane);
        }
    }
    tl_free(matches);
    write_match(request, &self);
    return TL_OK;
}

tl_status tl_route_neighbor(tl_request *request) {
    const tl_lane_index *timeline = request->timeline;
    const char *given;
    search self;
    TL_TRY(tl_request_required(request, "track", &given));
    TL_TRY(tl_request_required(request, "lane", &given));
    TL_TRY(read_cursor(request, &self));
    size_t track = (size_t)self.cursor.track;
    size_t place = (size_t)self.cursor.lane;
    if (track >= timeline->track_count || place >= timeline->tracks[track].count ||
        timeline->tracks[track].items[place].source == TL_SOURCE_COUNTER) {
        return tl_fail(&request->error, TL_ERROR_USAGE, "track %zu has no lane %zu of slices", track, place);
    }
    const tl_lane *lane = &timeline->tracks[track].items[place];
    size_t found = self.direction > 0 ? tl_lane_first_from(lane, TL_MIN(self.cursor.start, TL_LATEST_TIME) + 1)
                                      : tl_lane_first_from(lane, self.cursor.start) - 1;
    tl_out_open(&request->out, NULL, '{');
    if (found < lane->items.count) {
        tl_out_open(&request->out, "match", '{');
        tl_request_write_place(request, track, place, &lane->items.items[found]);
        tl_out_close(&request->out, '}');
    } else {
        tl_out_null(&request->out, "match");
    }
    tl_out_close(&request->out, '}');
    return TL_OK;
}
