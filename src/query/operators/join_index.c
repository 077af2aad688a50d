#include "query/operators/join_index.h"

#include <math.h>

#include "query/operators/pipeline.h"

enum { SLOTS_PER_ROW = 8, FREE_SLOTS = 1 << 16 };

/* The outputs that are collected. The keys follow. */
enum { ROW, SORTED, REACH };

typedef struct builder {
    tl_bound_plan *bound;
    tl_join_index *index;
    tl_plan_result *found;
    int64_t *keys[TL_MAX_JOIN_KEYS];
    const int64_t *sorted;
    const int64_t *reaches;
    uint32_t *partitions; /* per row that was found; TL_NONE for one that can match nothing */
    uint32_t *order;
} builder;

/* ---- What the domains allow ---- */

static tl_status match_key(tl_bound_plan *bound, struct tl_join_key key, tl_key_matching *matching) {
    tl_domain inner = bound->nodes[key.inner].domain;
    tl_domain outer = bound->nodes[key.outer].domain;
    *matching = (tl_key_matching){inner.kind == TL_KEYS_MIXED || !tl_domains_share_keys(&inner, &outer), TL_ANY_CLASS,
                                  inner, outer};
    if (tl_node_converts(&bound->plan, key.inner) || tl_node_converts(&bound->plan, key.outer)) {
        matching->allowed = tl_domain_is_number(&inner) || tl_domain_is_number(&outer) ? TL_NUMBERS : TL_TEXTS;
    }
    TL_TRY(matching->mixes ? tl_prepare_mixing(bound, &matching->inner) : TL_OK);
    return matching->mixes ? tl_prepare_mixing(bound, &matching->outer) : TL_OK;
}

static bool make_comparable(const tl_key_matching *matching, const tl_domain *domain, const int64_t *keys, size_t count,
                            int64_t *comparable) {
    bool fits = tl_domain_mix(domain, keys, count, matching->allowed, comparable);
    tl_mixed_make_canonical(comparable, count, comparable);
    return fits;
}

/* A difference is exact only between integers. */
static bool is_usable(const tl_bound_plan *bound, const tl_inequality *it) {
    const tl_domain *inner = &bound->nodes[it->inner].domain;
    const tl_domain *outer = &bound->nodes[it->outer].domain;
    return it->exists && tl_domain_is_number(inner) && tl_domain_is_number(outer) &&
           (!it->sign || (inner->kind == TL_KEYS_INTEGER && outer->kind == TL_KEYS_INTEGER &&
                          tl_domain_is_number(&bound->nodes[it->offset].domain)));
}

static bool is_exact(const tl_bound_plan *bound, const tl_inequality *it) {
    return !it->sign && bound->nodes[it->inner].domain.kind == bound->nodes[it->outer].domain.kind;
}

static tl_status choose_tests(tl_bound_plan *bound, tl_join_index *index) {
    const tl_join *join = index->join;
    const tl_domain *sorted = &bound->nodes[join->sorted].domain;
    index->is_sorted = join->is_sorted && (tl_domain_is_number(sorted) || sorted->texts);
    index->residual = join->residual;
    for (size_t i = 0; i < TL_BOUNDS; i++) {
        const tl_inequality *it = &join->bounds[i];
        index->has_bound[i] = is_usable(bound, it);
        if (it->exists && !it->is_implied && !(index->has_bound[i] && is_exact(bound, it))) {
            tl_conditions_add(&index->residual, it->condition);
        }
    }
    for (size_t key = 0; key < join->key_count; key++) {
        TL_TRY(match_key(bound, join->keys[key], &index->keys[key]));
    }
    return TL_OK;
}

/* ---- Building ---- */

static tl_status collect_entries(builder *self, unsigned relation) {
    const tl_join_index *index = self->index;
    const tl_join *join = index->join;
    uint8_t nodes[REACH + 1 + TL_MAX_JOIN_KEYS] = {TL_ROW_NUMBERS, join->sorted};
    size_t reach = SORTED + index->is_sorted;
    size_t first_key = reach + index->has_bound[TL_SECOND_BOUND];
    nodes[reach] = join->bounds[TL_SECOND_BOUND].inner;
    for (size_t key = 0; key < join->key_count; key++) {
        nodes[first_key + key] = join->keys[key].inner;
    }
    TL_TRY(tl_collect(self->bound, relation, nodes, first_key + join->key_count, &self->found));
    self->sorted = index->is_sorted ? self->found->outputs[SORTED].keys : NULL;
    self->reaches = index->has_bound[TL_SECOND_BOUND] ? self->found->outputs[reach].keys : NULL;
    for (size_t key = 0; key < join->key_count; key++) {
        const tl_key_matching *matching = &index->keys[key];
        int64_t *keys = self->keys[key] = self->found->outputs[first_key + key].keys;
        TL_TRY(!matching->mixes || make_comparable(matching, &matching->inner, keys, self->found->count, keys)
                   ? TL_OK
                   : TL_NEEDS_SQLITE);
    }
    return TL_OK;
}

static void try_dense(tl_join_index *index, const int64_t *keys, size_t count) {
    int64_t least = INT64_MAX;
    int64_t greatest = TL_NULL_I64;
    for (size_t i = 0; i < count; i++) {
        least = keys[i] != TL_NULL_I64 && keys[i] < least ? keys[i] : least;
        greatest = TL_MAX(greatest, keys[i]);
    }
    uint64_t span = greatest < least ? 0 : (uint64_t)greatest - (uint64_t)least;
    index->is_dense = span < TL_MIN(count * SLOTS_PER_ROW + FREE_SLOTS, (size_t)TL_NONE - 2);
    index->least = greatest < least ? 0 : least;
    index->partition_count = span + 1;
}

/* `keys` are comparable. A NULL that must match nothing has its partition, but no entries in it. */
static void look_up(const tl_join_index *index, const int64_t *const *keys, size_t count, uint32_t *partitions) {
    if (!index->join->key_count) {
        memset(partitions, 0, count * sizeof *partitions);
    } else if (index->is_dense) {
        for (size_t i = 0; i < count; i++) {
            uint64_t slot = (uint64_t)keys[0][i] - (uint64_t)index->least;
            partitions[i] = slot < index->partition_count ? (uint32_t)slot : TL_NONE;
        }
    } else {
        tl_groups_seek(&index->partitions, keys, count, partitions);
    }
}

static void drop_nulls(const int64_t *keys, size_t count, uint32_t *partitions) {
    for (size_t i = 0; keys && i < count; i++) {
        partitions[i] = keys[i] == TL_NULL_I64 ? TL_NONE : partitions[i];
    }
}

static tl_status find_partitions(builder *self) {
    static const int64_t blank[TL_MAX_JOIN_KEYS];
    tl_join_index *index = self->index;
    const tl_join *join = index->join;
    const int64_t *const *keys = (const int64_t *const *)self->keys;
    size_t count = self->found->count;
    index->partition_count = 1;
    if (join->key_count == 1 && !join->keys[0].matches_null) {
        try_dense(index, keys[0], count);
    }
    if (join->key_count && !index->is_dense) {
        index->partitions = (tl_groups){self->bound->engine->memory, join->key_count, join->key_count, blank,
                                        self->bound->engine->seed};
        TL_TRY(tl_groups_find(&index->partitions, keys, count, self->partitions));
        TL_TRY(tl_groups_prepare_seeking(&index->partitions));
        index->partition_count = index->partitions.count;
    } else {
        look_up(index, keys, count, self->partitions);
    }
    for (size_t key = 0; key < join->key_count; key++) {
        drop_nulls(join->keys[key].matches_null ? NULL : keys[key], count, self->partitions);
    }
    drop_nulls(self->reaches, count, self->partitions);
    return TL_OK;
}

static tl_status sort_entries(builder *self, unsigned relation) {
    const tl_join *join = self->index->join;
    size_t count = self->found->count;
    bool backwards = self->sorted && join->descends && tl_node_ascends(&self->bound->plan, join->sorted, relation);
    for (size_t i = 0; i < count; i++) {
        self->order[i] = (uint32_t)(backwards ? count - 1 - i : i);
    }
    return self->sorted ? tl_order_by_keys(self->bound->engine, &(tl_domain){0}, join->descends, self->sorted,
                                           self->order, count)
                        : TL_OK;
}

/* A counting sort. Counts stand two places late, so that the cursors of the second pass end up as the starts. */
static tl_status place_entries(const builder *self) {
    tl_join_index *index = self->index;
    tl_memory *memory = self->bound->engine->memory;
    size_t count = self->found->count;
    uint32_t *starts = index->starts = tl_alloc_zero(memory, index->partition_count + 2, sizeof *starts);
    index->rows = tl_alloc(memory, count, sizeof *index->rows);
    index->sorted = self->sorted ? tl_alloc(memory, count, sizeof *index->sorted) : NULL;
    index->reaches = self->reaches ? tl_alloc(memory, count + 1, sizeof *index->reaches) : NULL;
    if (!starts || !index->rows || (self->sorted && !index->sorted) || (self->reaches && !index->reaches)) {
        return TL_ERROR_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        starts[self->partitions[i] == TL_NONE ? 0 : self->partitions[i] + 2]++;
    }
    starts[0] = 0;
    for (size_t partition = 2; partition < index->partition_count + 2; partition++) {
        starts[partition] += starts[partition - 1];
    }
    int64_t sorted_flip = index->join->descends ? -1 : 0;
    int64_t reach_flip = index->join->bounds[TL_SECOND_BOUND].is_lower ? 0 : -1;
    for (size_t i = 0; i < count; i++) {
        uint32_t found = self->order[i];
        if (self->partitions[found] == TL_NONE) {
            continue;
        }
        uint32_t entry = starts[self->partitions[found] + 1]++;
        index->rows[entry] = (uint32_t)self->found->outputs[ROW].keys[found];
        if (self->sorted) {
            index->sorted[entry] = self->sorted[found] ^ sorted_flip;
        }
        if (self->reaches) {
            index->reaches[entry].value = self->reaches[found] ^ reach_flip;
        }
    }
    return TL_OK;
}

/* From the last entry back. `depths` has room for one more than the entries. */
static void link_reaches(tl_reach *reaches, uint32_t count, uint32_t *depths) {
    reaches[count] = (tl_reach){INT64_MAX, count, count};
    depths[count] = 0;
    for (uint32_t entry = count; entry--;) {
        uint32_t next = entry + 1;
        for (; next < count && reaches[next].value <= reaches[entry].value; next = reaches[next].next) {
        }
        uint32_t far = reaches[next].jump;
        bool are_even = depths[next] - depths[far] == depths[far] - depths[reaches[far].jump];
        reaches[entry].next = next;
        reaches[entry].jump = are_even ? reaches[far].jump : next;
        depths[entry] = depths[next] + 1;
    }
}

/* Where a bound is on a sorted column of the root, the rows beyond the furthest entry need no scan. */
static void narrow_root(const builder *self, size_t number) {
    const tl_plan *plan = &self->bound->plan;
    const tl_inequality *it = &self->index->join->bounds[number];
    if (!self->index->has_bound[number] || !is_exact(self->bound, it) || !tl_node_is_sorted(plan, it->outer) ||
        tl_plan_has_full_join(plan)) {
        return;
    }
    const int64_t *inner = number == TL_SECOND_BOUND ? self->reaches : self->sorted;
    int64_t furthest = it->is_lower ? TL_NULL_I64 : INT64_MAX;
    for (size_t i = 0; i < self->found->count; i++) {
        furthest = inner[i] != TL_NULL_I64 && (inner[i] > furthest) == it->is_lower ? inner[i] : furthest;
    }
    tl_rows *rows = &self->bound->relations[plan->joins[0]].scan.candidates;
    size_t before = 0;
    for (size_t end = rows->count; before < end;) {
        size_t middle = before + (end - before) / 2;
        int64_t key = 0;
        tl_column_copy_keys(&self->bound->nodes[it->outer].column, tl_rows_part(*rows, middle, 1), &key);
        bool is_before = key < furthest || (key == furthest && it->is_lower);
        *(is_before ? &before : &end) = middle + is_before;
    }
    *rows = it->is_lower ? tl_rows_part(*rows, 0, before) : tl_rows_part(*rows, before, rows->count - before);
    self->bound->engine->paths[TL_PATH_NARROWED_ROOT]++;
}

static tl_status prepare_marks(tl_bound_plan *bound, unsigned relation, tl_join_index *index) {
    const tl_plan_result *input = bound->relations[relation].input;
    index->row_count = input ? input->count : bound->engine->cache->tables[bound->plan.relations[relation].table].rows;
    index->matched = tl_alloc_zero(bound->engine->memory, index->row_count, sizeof *index->matched);
    bound->engine->paths[TL_PATH_FULL_JOIN]++;
    return index->matched ? TL_OK : TL_ERROR_MEMORY;
}

static tl_status build(builder *self, unsigned relation) {
    tl_join_index *index = self->index;
    TL_TRY(choose_tests(self->bound, index));
    TL_TRY(self->bound->plan.relations[relation].role == TL_ROLE_FULL ? prepare_marks(self->bound, relation, index)
                                                                      : TL_OK);
    TL_TRY(collect_entries(self, relation));
    self->partitions = tl_alloc(self->bound->engine->memory, self->found->count + 1, 2 * sizeof(uint32_t));
    if (!self->partitions) {
        return TL_ERROR_MEMORY;
    }
    self->order = self->partitions + self->found->count + 1;
    TL_TRY(find_partitions(self));
    TL_TRY(sort_entries(self, relation));
    TL_TRY(place_entries(self));
    if (index->reaches) {
        link_reaches(index->reaches, index->starts[index->partition_count], self->order);
    }
    for (size_t i = 0; i < TL_BOUNDS && self->bound->plan.relations[relation].role == TL_ROLE_INNER; i++) {
        narrow_root(self, i);
    }
    uint64_t *paths = self->bound->engine->paths;
    paths[TL_PATH_KEY_JOIN] += index->join->key_count > 0;
    paths[TL_PATH_RANGE_JOIN] += index->has_bound[TL_LOWER_BOUND] || index->has_bound[TL_UPPER_BOUND];
    paths[TL_PATH_INTERVAL_JOIN] += index->has_bound[TL_SECOND_BOUND];
    paths[TL_PATH_LEFT_JOIN] += self->bound->plan.relations[relation].role == TL_ROLE_LEFT;
    return tl_engine_check(self->bound->engine);
}

tl_status tl_join_index_build(tl_bound_plan *bound, unsigned relation, tl_join_index **index) {
    builder self = {bound, *index = tl_alloc_zero(bound->engine->memory, 1, sizeof **index)};
    if (!self.index) {
        return TL_ERROR_MEMORY;
    }
    self.index->join = &bound->plan.relations[relation].join;
    tl_status status = build(&self, relation);
    tl_free(self.found);
    tl_free(self.partitions);
    return status;
}

void tl_join_index_free(tl_join_index *index) {
    if (index) {
        tl_groups_free(&index->partitions);
        tl_free(index->starts);
        tl_free(index->rows);
        tl_free(index->sorted);
        tl_free(index->reaches);
        tl_free((void *)index->matched);
        tl_free(index->values);
        tl_free(index->running);
        tl_free(index);
    }
}

/* ---- Finding ---- */

void tl_join_index_find_partitions(const tl_join_index *index, tl_evaluator *outer, uint32_t *partitions) {
    size_t count = outer->rows.count;
    int64_t comparable[TL_MAX_JOIN_KEYS][TL_BLOCK];
    const int64_t *keys[TL_MAX_JOIN_KEYS] = {comparable[0]};
    for (size_t key = 0; key < index->join->key_count; key++) {
        const tl_key_matching *matching = &index->keys[key];
        keys[key] = tl_evaluate(outer, index->join->keys[key].outer);
        if (matching->mixes) {
            bool fits = make_comparable(matching, &matching->outer, keys[key], count, comparable[key]);
            tl_evaluator_fail(outer, fits ? TL_OK : TL_NEEDS_SQLITE);
            keys[key] = comparable[key];
        }
    }
    look_up(index, keys, count, partitions);
}

/* A number as an integer that is not above it, or not below it. */
static __int128 round_outwards(int64_t key, bool is_real, bool downwards) {
    double real = is_real ? fmax(-0x1p65, fmin(tl_real_of_key(key), 0x1p65)) : 0;
    return is_real ? (__int128)(downwards ? floor(real) : ceil(real)) : key;
}

/* The least or the greatest key that the inner side may have, where the outer one is not of its kind or has an offset.
 */
static __int128 inexact_limit(const tl_bound_plan *bound, const tl_inequality *it, int64_t outer, int64_t offset) {
    if (bound->nodes[it->inner].domain.kind == TL_KEYS_REAL) {
        return tl_key_of_real((double)outer) + (it->is_lower ? -1 : 1);
    }
    __int128 limit = round_outwards(outer, bound->nodes[it->outer].domain.kind == TL_KEYS_REAL, it->is_lower);
    bool is_real = bound->nodes[it->offset].domain.kind == TL_KEYS_REAL;
    return it->sign ? limit + it->sign * round_outwards(offset, is_real, it->is_lower == (it->sign > 0)) : limit;
}

/* Writes those limits, and empties the stretches of the rows that nothing can match. No limit takes NULL in. */
static void find_limits(tl_evaluator *outer, size_t count, const tl_inequality *it, int64_t *limits,
                        tl_stretch *stretches) {
    const int64_t *values = tl_evaluate(outer, it->outer);
    const int64_t *offsets = it->sign ? tl_evaluate(outer, it->offset) : values;
    bool exact = is_exact(outer->bound, it);
    int step = !it->is_strict ? 0 : it->is_lower ? 1 : -1;
    for (size_t i = 0; i < count; i++) {
        bool is_null = values[i] == TL_NULL_I64 || offsets[i] == TL_NULL_I64;
        __int128 limit =
            exact || is_null ? (__int128)values[i] + step : inexact_limit(outer->bound, it, values[i], offsets[i]);
        if (TL_UNLIKELY(is_null || (it->is_lower ? limit > INT64_MAX : limit <= TL_NULL_I64))) {
            stretches[i].end = stretches[i].at;
        }
        limits[i] = (int64_t)TL_MAX(TL_MIN(limit, INT64_MAX), TL_NULL_I64 + 1);
    }
}

/* The first entry from `at` up to `end` that is above `key`. Outer rows mostly come in order of time, so it is often
 * `near` or close by. */
TL_INLINE uint32_t first_above(const int64_t *sorted, uint32_t at, uint32_t end, int64_t key, uint32_t near) {
    enum { CLOSE = 8 };
    if (near - at < end - at && end - at > 4 * CLOSE) {
        uint32_t low = near - at > CLOSE ? near - CLOSE : at;
        uint32_t high = end - near > CLOSE ? near + CLOSE : end - 1;
        at = sorted[low] <= key ? low : at;
        end = sorted[high] > key ? high : end;
    }
    uint32_t size = end - at;
    for (; size > 1; size -= size / 2) {
        at += sorted[at + size / 2 - 1] <= key ? size / 2 : 0;
    }
    return at + (size && sorted[at] <= key);
}

/* Leaves the entries whose `sorted` is from `lows` to `highs`. Without one of them, any value passes on that side, but
 * not NULL. */
static void search_sorted(const tl_join_index *index, const int64_t *lows, const int64_t *highs, size_t count,
                          tl_stretch *stretches) {
    bool descends = index->join->descends;
    const int64_t *firsts = descends ? highs : lows;
    const int64_t *lasts = descends ? lows : highs;
    uint32_t near_first = 0;
    uint32_t near_last = 0;
    for (tl_stretch *it = stretches; it < stretches + count; it++) {
        size_t i = (size_t)(it - stretches);
        if (it->at == it->end) {
            continue;
        }
        int64_t first = !firsts ? TL_NULL_I64 + !descends : descends ? ~firsts[i] : firsts[i];
        int64_t last = !lasts ? INT64_MAX - descends : descends ? ~lasts[i] : lasts[i];
        uint32_t end = it->end;
        if (index->sorted[end - 1] > last) {
            it->end = near_last = first_above(index->sorted, it->at, end, last, near_last);
        }
        if (index->sorted[it->at] < first) {
            near_first = first_above(index->sorted, it->at, end, first - 1, near_first);
            it->at = TL_MIN(near_first, it->end);
        }
    }
}

void tl_join_index_find(const tl_join_index *index, tl_evaluator *outer, tl_stretch *stretches) {
    size_t count = outer->rows.count;
    uint32_t partitions[TL_BLOCK];
    tl_join_index_find_partitions(index, outer, partitions);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *starts = index->starts + (partitions[i] == TL_NONE ? 0 : partitions[i]);
        stretches[i] = (tl_stretch){starts[0], starts[partitions[i] != TL_NONE]};
    }
    int64_t limits[TL_BOUNDS][TL_BLOCK];
    const int64_t *found[TL_BOUNDS] = {NULL};
    for (size_t bound = 0; bound < TL_BOUNDS; bound++) {
        if (index->has_bound[bound]) {
            find_limits(outer, count, &index->join->bounds[bound], limits[bound], stretches);
            found[bound] = limits[bound];
        }
    }
    if (found[TL_LOWER_BOUND] || found[TL_UPPER_BOUND]) {
        search_sorted(index, found[TL_LOWER_BOUND], found[TL_UPPER_BOUND], count, stretches);
    }
    int64_t flip = index->join->bounds[TL_SECOND_BOUND].is_lower ? 0 : -1;
    for (size_t i = 0; found[TL_SECOND_BOUND] && i < count; i++) {
        stretches[i].least = found[TL_SECOND_BOUND][i] ^ flip;
    }
}
