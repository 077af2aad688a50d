#include "query/operators/probe.h"

tl_status tl_probe_of(tl_evaluator *outer, unsigned relation, tl_probe **probe) {
    tl_probe *self = outer->probes[relation];
    if (!self) {
        self = outer->probes[relation] = tl_alloc(outer->bound->engine->memory, 1, sizeof *self);
        if (!self) {
            return TL_ERROR_MEMORY;
        }
        self->index = outer->bound->relations[relation].index;
        self->pairs = tl_evaluator_create(outer->bound, relation, outer);
        self->is_left = tl_role_is_outer(outer->bound->plan.relations[relation].role);
        self->tally = (tl_tally){0};
        self->known = (tl_groups){0};
    }
    self->place = 0;
    self->quota = SIZE_MAX;
    self->has_match = false;
    *probe = self;
    return self->pairs ? TL_OK : TL_ERROR_MEMORY;
}

tl_status tl_probe_begin(tl_evaluator *outer, unsigned relation, tl_probe **probe) {
    TL_TRY(tl_probe_of(outer, relation, probe));
    (*probe)->count = outer->rows.count;
    tl_join_index_find((*probe)->index, outer, (*probe)->stretches);
    return *outer->status;
}

void tl_probe_free(tl_probe *probe) {
    if (probe) {
        tl_evaluator_free(probe->pairs);
        tl_tally_free(&probe->tally);
        tl_groups_free(&probe->known);
        tl_free(probe);
    }
}

/* Gives how many it took, of at most `room`. */
TL_INLINE size_t take_entries(const tl_join_index *index, tl_stretch *stretch, size_t room, uint32_t place,
                              uint32_t *restrict rows, uint32_t *restrict places) {
    uint32_t at = stretch->at;
    uint32_t end = stretch->end;
    size_t count = 0;
    for (; count < room; count++) {
        at = index->reaches ? tl_join_index_skip(index->reaches, at, end, stretch->least) : at;
        if (at >= end) {
            break;
        }
        rows[count] = index->rows[at++];
        places[count] = place;
    }
    stretch->at = TL_MIN(at, end);
    return count;
}

/* A LEFT JOIN keeps a place free for each outer row that it finishes. */
static uint32_t take_candidates(tl_probe *self) {
    tl_evaluator *pairs = self->pairs;
    size_t count = 0;
    size_t place = self->place;
    for (size_t limit = TL_BLOCK - self->is_left; place < self->count && count < limit;
         place++, limit -= self->is_left) {
        tl_stretch *stretch = &self->stretches[place];
        size_t room = TL_MIN(limit - count, self->quota);
        count +=
            take_entries(self->index, stretch, room, (uint32_t)place, pairs->passed + count, pairs->places + count);
        if (stretch->at < stretch->end && self->quota == SIZE_MAX) {
            break;
        }
    }
    self->place = place;
    return (uint32_t)count;
}

/* Adds a pair with no row for each outer row, from `first` on, that is done and had no match. */
static void add_unmatched(tl_probe *self, size_t first) {
    tl_evaluator *pairs = self->pairs;
    uint32_t rows[TL_BLOCK];
    uint32_t places[TL_BLOCK];
    uint32_t count = 0;
    for (size_t place = first, pair = 0; place <= self->place; place++) {
        for (; pair < pairs->rows.count && pairs->places[pair] == place; pair++) {
            self->has_match = true;
            rows[count] = pairs->passed[pair];
            places[count++] = (uint32_t)place;
        }
        if (place < self->place && !self->has_match) {
            rows[count] = TL_NONE;
            places[count++] = (uint32_t)place;
        }
        self->has_match &= place == self->place;
    }
    memcpy(pairs->places, places, count * sizeof *places);
    tl_evaluator_set(pairs, (tl_rows){memcpy(pairs->passed, rows, count * sizeof *rows), 0, count});
}

/* Threads that only read a mark share its cache line. */
static void mark_matched(atomic_bool *matched, tl_rows rows) {
    for (size_t i = 0; i < rows.count; i++) {
        if (!atomic_load_explicit(&matched[rows.list[i]], memory_order_relaxed)) {
            atomic_store_explicit(&matched[rows.list[i]], true, memory_order_relaxed);
        }
    }
}

bool tl_probe_next(tl_probe *probe) {
    size_t first = probe->place;
    if (first == probe->count) {
        return false;
    }
    tl_evaluator_set(probe->pairs, (tl_rows){probe->pairs->passed, 0, take_candidates(probe)});
    tl_evaluator_filter(probe->pairs, &probe->index->residual);
    if (probe->index->matched) {
        mark_matched(probe->index->matched, probe->pairs->rows);
    }
    if (probe->is_left) {
        add_unmatched(probe, first);
    }
    return true;
}
