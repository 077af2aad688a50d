#include "parser/trackers/memory/allocations.h"

tl_status tl_add_allocation(tl_cache *cache, tl_allocation allocation, uint32_t *row) {
    TL_TRY(TL_ADD_ROW(cache, ALLOCATION, row));
    TL_I64S(cache, ALLOCATION, TS)[*row] = allocation.ts;
    TL_I64S(cache, ALLOCATION, BYTES)[*row] = allocation.bytes;
    TL_I64S(cache, ALLOCATION, ADDRESS)[*row] = allocation.address;
    TL_U32S(cache, ALLOCATION, TRACK_ID)[*row] = allocation.track;
    TL_U32S(cache, ALLOCATION, IS_EARLIER)[*row] = allocation.is_earlier;
    return TL_OK;
}

void tl_end_allocation(tl_cache *cache, uint32_t row, int64_t ts) {
    TL_I64S(cache, ALLOCATION, DUR)[row] = tl_time_plus(ts, -TL_I64S(cache, ALLOCATION, TS)[row]);
}

/*
 * ---- The profiler's events ----
 *
 * Each has an address, a size that is negative for a release, and the allocator's total after it. A first sweep finds
 * what is older than the recording: the blocks that are released without having been allocated, and the rest of the
 * first total. Those rows come first. A second sweep adds the others, so the table is in order of time as it is made.
 */

enum { BYTES, ADDRESS, TOTAL, DEVICE_TYPE, DEVICE, KEY_COUNT };

typedef struct pairing {
    tl_cache *cache;
    tl_string event_name;
    tl_string keys[KEY_COUNT];
    int64_t start;
    tl_map tracks;  /* by process and device */
    tl_map live;    /* by track and address: its row, or 0 in the first sweep; TL_NONE once it is released */
    int64_t *older; /* by track: the bytes from before the recording that no row has; TL_NULL_I64 at first */
    uint64_t unpaired;
} pairing;

typedef struct event {
    uint32_t slice;
    uint32_t track;
    int64_t ts;
    int64_t values[KEY_COUNT];
} event;

static bool read_event(const pairing *self, uint32_t slice, event *found) {
    const tl_cache *cache = self->cache;
    for (size_t key = 0; key < KEY_COUNT; key++) {
        tl_value value = tl_arg_find(cache->pools, tl_slice_record(cache, slice), self->keys[key]);
        found->values[key] = self->keys[key] && value.type == TL_INTEGER ? value.integer : TL_NULL_I64;
    }
    const int64_t *values = found->values;
    uint32_t ipid = TL_U32S(cache, TRACK, IPID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]];
    found->slice = slice;
    found->ts = TL_I64S(cache, SLICE, TS)[slice];
    found->track = tl_map_get(&self->tracks, ipid,
                              (uint64_t)(values[DEVICE_TYPE] > 0 && values[DEVICE] >= 0 ? values[DEVICE] : -1));
    return found->track != TL_NONE && values[ADDRESS] != TL_NULL_I64 && values[BYTES] &&
           values[BYTES] > -TL_MAX_ALLOCATION && values[BYTES] < TL_MAX_ALLOCATION;
}

static tl_status find_older(pairing *self, const event *one) {
    int64_t bytes = one->values[BYTES];
    int64_t total = one->values[TOTAL];
    int64_t *older = &self->older[one->track];
    if (*older == TL_NULL_I64) {
        *older = total >= 0 && total < TL_MAX_ALLOCATION ? total - bytes : 0;
    }
    size_t known = self->live.count;
    TL_TRY(tl_map_put(self->cache->memory, &self->live, one->track, (uint64_t)one->values[ADDRESS], 0));
    if (bytes < 0 && self->live.count > known) {
        uint32_t row;
        TL_TRY(tl_add_allocation(self->cache,
                                 (tl_allocation){self->start, -bytes, one->values[ADDRESS], one->track, true}, &row));
        tl_end_allocation(self->cache, row, one->ts);
        *older = TL_MAX(*older + bytes, 0);
    }
    return TL_OK;
}

/* An address that is allocated again was released, though that was not recorded. */
static tl_status pair(pairing *self, const event *one) {
    tl_cache *cache = self->cache;
    uint32_t *row;
    TL_TRY(tl_map_entry(cache->memory, &self->live, one->track, (uint64_t)one->values[ADDRESS], &row));
    if (*row != TL_NONE) {
        self->unpaired += one->values[BYTES] > 0;
        tl_end_allocation(cache, *row, one->ts);
        *row = TL_NONE;
    }
    if (one->values[BYTES] > 0) {
        TL_TRY(tl_add_allocation(cache, (tl_allocation){one->ts, one->values[BYTES], one->values[ADDRESS], one->track},
                                 row));
        TL_U32S(cache, ALLOCATION, SLICE_ID)[*row] = TL_U32S(cache, SLICE, PARENT_ID)[one->slice];
    }
    return TL_OK;
}

static tl_status sweep(pairing *self, tl_status (*visit)(pairing *, const event *)) {
    tl_map_free(&self->live);
    for (uint32_t slice = 0; slice < TL_ROWS(self->cache, SLICE); slice++) {
        event one;
        if (TL_U32S(self->cache, SLICE, NAME)[slice] == self->event_name && read_event(self, slice, &one)) {
            self->start = TL_MIN(self->start, one.ts);
            TL_TRY(visit(self, &one));
        }
    }
    return TL_OK;
}

static tl_status pair_all(pairing *self) {
    tl_cache *cache = self->cache;
    tl_string counter = tl_pool_find(&cache->pools->strings, TL_LITERAL("memory allocated"));
    for (uint32_t track = 0; track < TL_ROWS(cache, TRACK); track++) {
        uint32_t gpu = TL_U32S(cache, TRACK, GPU_ID)[track];
        self->older[track] = TL_NULL_I64;
        if (TL_U32S(cache, TRACK, NAME)[track] == counter && TL_LABELS(cache, TRACK, KIND)[track] == TL_COUNTER_TRACK) {
            TL_TRY(tl_map_put(cache->memory, &self->tracks, TL_U32S(cache, TRACK, IPID)[track],
                              (uint64_t)(gpu == TL_NONE ? -1 : TL_I64S(cache, GPU, DEVICE)[gpu]), track));
        }
    }
    TL_TRY(sweep(self, find_older));
    for (uint32_t track = 0, row; track < TL_ROWS(cache, TRACK); track++) {
        tl_allocation rest = {self->start, self->older[track], TL_NULL_I64, track, true};
        TL_TRY(rest.bytes > 0 ? tl_add_allocation(cache, rest, &row) : TL_OK);
    }
    TL_TRY(sweep(self, pair));
    return tl_add_issue(cache, 0, TL_SEVERITY_INFO, "unrecorded_release", self->unpaired,
                        "an address is allocated again with no release in between; the earlier block ends there");
}

tl_status tl_pair_memory_events(tl_cache *cache, tl_threads threads) {
    (void)threads;
    static const char *const keys[KEY_COUNT] = {"Bytes", "Addr", "Total Allocated", "Device Type", "Device Id"};
    const tl_pool *strings = &cache->pools->strings;
    pairing self = {cache, tl_pool_find(strings, TL_LITERAL("[memory]")), .start = INT64_MAX};
    for (size_t key = 0; key < KEY_COUNT; key++) {
        self.keys[key] = tl_pool_find(strings, tl_text_of(keys[key]));
    }
    self.older = tl_alloc(cache->memory, TL_ROWS(cache, TRACK), sizeof *self.older);
    tl_status status = self.older ? pair_all(&self) : TL_ERROR_MEMORY;
    tl_free(self.older);
    tl_map_free(&self.tracks);
    tl_map_free(&self.live);
    return status;
}
