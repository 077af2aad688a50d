#include "query/operators/accumulate.h"

#include <math.h>

#include "base/dispatch.h"
#include "query/statistics.h"

enum { FEW_GROUPS = 24, FEW_VALUES = 16, BANKS = 8, TALLY_SUM_BITS = 53 };

/* ---- The layout ---- */

static unsigned words_for(const tl_accumulator *it) {
    size_t bytes = it->kind == TL_KEEP_MOMENTS              ? sizeof(tl_integer_moments)
                   : it->kind == TL_KEEP_COVERAGE           ? sizeof(tl_coverage)
                   : it->kind == TL_KEEP_SUM && it->is_real ? 2 * sizeof(double)
                                                            : sizeof(int64_t);
    return (unsigned)(bytes / sizeof(int64_t));
}

static unsigned add_accumulator(tl_layout *self, tl_accumulator it) {
    for (unsigned i = 0; i < self->count; i++) {
        const tl_accumulator *known = &self->accumulators[i];
        if (known->kind == it.kind && known->node == it.node && known->second == it.second) {
            return i;
        }
    }
    it.is_real = self->bound->nodes[it.node].domain.kind == TL_KEYS_REAL;
    it.word = it.kind == TL_KEEP_MOMENTS ? (self->width + 1) / 2 * 2 : self->width;
    it.nulls_word = it.kind == TL_KEEP_NULLS ? it.word : it.nulls_word;
    for (; self->width < it.word + words_for(&it); self->width++) {
        self->blank[self->width] = it.kind == TL_KEEP_LEAST ? INT64_MAX : it.kind == TL_KEEP_GREATEST ? TL_NULL_I64 : 0;
    }
    self->needs_row_order |=
        it.kind == TL_KEEP_COVERAGE || (it.is_real && (it.kind == TL_KEEP_SUM || it.kind == TL_KEEP_MOMENTS));
    self->keeps_values |= it.kind == TL_KEEP_VALUES;
    self->accumulators[self->count] = it;
    return self->count++;
}

static tl_status add_aggregate(tl_layout *self, unsigned number) {
    static const tl_accumulator_kind kinds[] = {
        [TL_COUNT_VALUES] = TL_KEEP_NULLS,
        [TL_COUNT_DISTINCT] = TL_KEEP_VALUES,
        [TL_SUM] = TL_KEEP_SUM,
        [TL_TOTAL] = TL_KEEP_SUM,
        [TL_AVG] = TL_KEEP_SUM,
        [TL_LEAST] = TL_KEEP_LEAST,
        [TL_GREATEST] = TL_KEEP_GREATEST,
        [TL_STDDEV] = TL_KEEP_MOMENTS,
        [TL_STDDEV_POP] = TL_KEEP_MOMENTS,
        [TL_MEDIAN] = TL_KEEP_VALUES,
        [TL_PERCENTILE] = TL_KEEP_VALUES,
        [TL_BUSY_TIME] = TL_KEEP_COVERAGE,
    };
    const tl_aggregate *aggregate = &self->bound->plan.aggregates[number];
    const tl_bound_node *first = &self->bound->nodes[aggregate->first];
    tl_accumulator it = {kinds[aggregate->kind], aggregate->first};
    if (it.kind == TL_KEEP_SUM || it.kind == TL_KEEP_VALUES) {
        it.nulls_word = self->accumulators[add_accumulator(self, (tl_accumulator){TL_KEEP_NULLS, it.node})].word;
    } else if (it.kind == TL_KEEP_COVERAGE) {
        it.second = aggregate->second;
        TL_TRY(self->bound->nodes[it.second].domain.kind == TL_KEYS_INTEGER ? TL_OK : TL_NEEDS_SQLITE);
    } else if (it.kind != TL_KEEP_NULLS && first->domain.kind == TL_KEYS_MIXED) {
        return TL_NEEDS_SQLITE;
    } else if (it.kind != TL_KEEP_NULLS && first->domain.column) {
        TL_TRY(tl_index_ranks(tl_engine_index_user(self->bound->engine), first->domain.column, &it.ranks));
    }
    self->of_aggregate[number] = (uint8_t)add_accumulator(self, it);
    return TL_OK;
}

tl_status tl_layout_init(tl_layout *layout, const tl_bound_plan *bound) {
    const tl_plan *plan = &bound->plan;
    layout->bound = bound;
    layout->rows_word = plan->key_count;
    layout->first_row_word = layout->rows_word + 1;
    layout->width = layout->first_row_word + (plan->kind == TL_PLAN_DISTINCT);
    layout->needs_row_order = layout->keeps_values = false;
    layout->count = 0;
    memset(layout->blank, 0, layout->width * sizeof *layout->blank);
    for (unsigned number = 0; number < plan->aggregate_count; number++) {
        layout->of_aggregate[number] = 0;
        TL_TRY(plan->aggregates[number].kind == TL_COUNT_ROWS ? TL_OK : add_aggregate(layout, number));
    }
    layout->blank[layout->width] = 0;
    layout->width += layout->width % 2; /* moments are aligned to 16 */
    return TL_OK;
}

/* ---- A block ---- */

/* The least is kept as one less than it is, which makes NULL the greatest of all. */
TL_INLINE int64_t null_last(int64_t key) {
    return (int64_t)((uint64_t)key - 1);
}

typedef struct summary {
    uint64_t nulls;
    uint64_t sum;
    uint64_t size_low; /* the halves of the sizes, summed apart so that neither overflows */
    uint64_t size_high;
    int64_t signs;
} summary;

TL_INLINE void summarise_loop(const int64_t *values, size_t count, summary *result) {
    /* Nearly always no value is NULL, negative or huge, and then the sum is all there is to know. */
    uint64_t sum = 0;
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        sum += (uint64_t)values[i];
        bits |= (uint64_t)values[i];
    }
    if (bits < UINT64_MAX / TL_BLOCK) {
        *result = (summary){.sum = sum, .size_low = sum};
        return;
    }
    summary all = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t is_null = values[i] == TL_NULL_I64;
        uint64_t value = (uint64_t)values[i] & (is_null - 1);
        uint64_t sign = 0 - (value >> 63);
        uint64_t size = (value ^ sign) - sign;
        all.nulls += is_null;
        all.sum += value;
        all.size_low += (uint32_t)size;
        all.size_high += size >> 32;
        all.signs |= (int64_t)sign;
    }
    *result = all;
}
TL_VECTORISED(summarise, (const int64_t *values, size_t count, summary *result), (values, count, result))

/* One accumulator's words in the records of a block's rows. */
typedef struct targets {
    int64_t *words;
    size_t width;
    const tl_grouped *grouped;
    size_t count;
} targets;

/* Of a run, or without runs of a row. */
TL_INLINE int64_t *target(targets all, size_t i) {
    return all.words + all.grouped->groups[i] * all.width;
}

TL_INLINE int64_t fold(tl_accumulator_kind kind, int64_t state, int64_t value) {
    switch (kind) {
    case TL_KEEP_NULLS:
        return state + (value == TL_NULL_I64);
    case TL_KEEP_SUM: /* wraps around; the bound tells in the end whether it can have */
        return (int64_t)((uint64_t)state + (value == TL_NULL_I64 ? 0 : (uint64_t)value));
    case TL_KEEP_LEAST:
        return TL_MIN(state, null_last(value));
    default:
        return TL_MAX(state, value);
    }
}

TL_INLINE void fold_as(tl_accumulator_kind kind, targets all, const int64_t *values) {
    for (size_t run = 0, row = 0; run < all.grouped->run_count; run++) {
        int64_t state = *target(all, run);
        for (size_t end = TL_MIN((size_t)all.grouped->run_ends[run], all.count); row < end; row++) {
            state = fold(kind, state, values[row]);
        }
        *target(all, run) = state;
    }
#pragma GCC unroll 4
    for (size_t row = all.grouped->run_count ? all.count : 0; row < all.count; row++) {
        int64_t *word = target(all, row);
        int64_t state = fold(kind, *word, values[row]);
        /* A new extreme is rare, so there a branch is cheaper than a store. */
        if (kind <= TL_KEEP_SUM || TL_UNLIKELY(state != *word)) {
            *word = state;
        }
    }
}

TL_INLINE void fold_block_loop(tl_accumulator_kind kind, targets all, const int64_t *values) {
    if (kind == TL_KEEP_NULLS) {
        fold_as(TL_KEEP_NULLS, all, values);
    } else if (kind == TL_KEEP_SUM) {
        fold_as(TL_KEEP_SUM, all, values);
    } else if (kind == TL_KEEP_LEAST) {
        fold_as(TL_KEEP_LEAST, all, values);
    } else {
        fold_as(TL_KEEP_GREATEST, all, values);
    }
}
TL_VECTORISED(fold_block, (tl_accumulator_kind kind, targets all, const int64_t *values), (kind, all, values))

void tl_real_sum_add(void *sum, double real, bool compensates) {
    double state[2];
    memcpy(state, sum, sizeof state);
    double next = state[0] + real;
    if (compensates) {
        state[1] += fabs(state[0]) > fabs(real) ? (state[0] - next) + real : (real - next) + state[0];
    }
    state[0] = next;
    memcpy(sum, state, sizeof state);
}

static void add_slowly(const tl_layout *layout, const tl_accumulator *it, targets all, const int64_t *values,
                       const int64_t *seconds) {
    for (size_t i = 0, run = 0; i < all.count; i++) {
        run += all.grouped->run_count && i == all.grouped->run_ends[run];
        void *state = target(all, all.grouped->run_count ? run : i);
        if (values[i] == TL_NULL_I64) {
            continue;
        }
        if (it->kind == TL_KEEP_MOMENTS && !it->is_real) {
            tl_integer_moments_add(state, values[i]);
        } else if (it->kind == TL_KEEP_MOMENTS) {
            tl_real_moments_add(state, tl_real_of_key(values[i]));
        } else if (it->kind == TL_KEEP_SUM) {
            tl_real_sum_add(state, tl_real_of_key(values[i]), layout->bound->engine->compensates);
        } else if (seconds[i] >= 0) {
            tl_coverage_add(state, (tl_interval){values[i], tl_end_of(values[i], seconds[i])});
        }
    }
}

static void add_extremes(const tl_accumulator *it, targets all, const int64_t *values) {
    int64_t ranked[TL_BLOCK];
    for (size_t i = 0; it->ranks && i < all.count; i++) {
        ranked[i] = values[i] == TL_NULL_I64 ? TL_NULL_I64 : it->ranks->rank_of_key[values[i]];
    }
    fold_block(it->kind, all, it->ranks ? ranked : values);
}

/* With few groups, nearly every row would wait for another's store, so neighbours get tallies of their own. A tally has
 * the count above the sum. */
static void count_few(targets all, size_t groups, const int64_t *summed, size_t sum_offset) {
    static const int64_t zeros[TL_BLOCK];
    const uint64_t one = (uint64_t)1 << TALLY_SUM_BITS;
    const int64_t *values = summed ? summed : zeros;
    const uint32_t *found = all.grouped->groups;
    uint64_t tallies[BANKS][FEW_GROUPS] = {{0}};
    size_t row = 0;
    for (; row + BANKS <= all.count; row += BANKS) {
        tl_prefetch_next_block(values + row, sizeof *values);
        for (size_t bank = 0; bank < BANKS; bank++) {
            tallies[bank][found[row + bank]] += one + (uint64_t)values[row + bank];
        }
    }
    for (; row < all.count; row++) {
        tallies[0][found[row]] += one + (uint64_t)values[row];
    }
    for (size_t group = 0; group < groups; group++) {
        uint64_t tally = 0;
        for (size_t bank = 0; bank < BANKS; bank++) {
            tally += tallies[bank][group];
        }
        uint64_t *words = (uint64_t *)all.words + group * all.width;
        words[0] += tally / one;
        words[sum_offset] += tally % one;
    }
}

/* With a sum, which has no NULL, in the same loop: each waits for its last store to the record, and so they overlap. */
static void count_rows(targets all, bool are_few, size_t groups, const int64_t *summed, size_t sum_offset) {
    if (are_few) {
        count_few(all, groups, summed, sum_offset);
        return;
    }
    for (size_t run = 0; run < all.grouped->run_count; run++) {
        *target(all, run) += all.grouped->run_ends[run] - (run ? all.grouped->run_ends[run - 1] : 0);
    }
    for (size_t row = all.grouped->run_count ? all.count : 0; row < all.count; row++) {
        uint64_t *words = (uint64_t *)target(all, row);
        words[0]++;
        if (summed) {
            tl_prefetch_next_block(summed + row, sizeof *summed);
            words[sum_offset] += (uint64_t)summed[row];
        }
    }
}

void tl_accumulate(const tl_layout *layout, tl_evaluator *evaluator, const tl_groups *groups, const tl_grouped *grouped,
                   tl_sum_bound *bounds) {
    targets rows = {groups->words.items + layout->rows_word, layout->width, grouped, evaluator->rows.count};
    bool is_counted = layout->bound->plan.kind == TL_PLAN_DISTINCT;
    bool are_few = !grouped->run_count && groups->count <= FEW_GROUPS && rows.count >= BANKS * FEW_GROUPS;
    summary block = {0};
    const int64_t *summarised = NULL;
    for (unsigned i = 0; i < layout->count; i++) {
        const tl_accumulator *it = &layout->accumulators[i];
        const int64_t *values = tl_evaluate(evaluator, it->node);
        targets all = {groups->words.items + it->word, rows.width, grouped, rows.count};
        bool is_integer_sum = it->kind == TL_KEEP_SUM && !it->is_real;
        if ((it->kind == TL_KEEP_NULLS || is_integer_sum) && summarised != values) {
            summarise(summarised = values, all.count, &block);
        }
        if (is_integer_sum) {
            bounds[i].magnitude += block.size_low + ((unsigned __int128)block.size_high << 32);
            bounds[i].has_negative |= block.signs < 0;
        }
        if (is_integer_sum && grouped->run_count == 1) {
            *(uint64_t *)target(all, 0) += block.sum;
        } else if (is_integer_sum && !is_counted && !grouped->run_count && !block.nulls) {
            bool fits = block.signs >= 0 && !block.size_high && !(block.size_low >> TALLY_SUM_BITS);
            count_rows(rows, are_few && fits, groups->count, values, it->word - layout->rows_word);
            is_counted = true;
        } else if (is_integer_sum || (it->kind == TL_KEEP_NULLS && block.nulls)) {
            fold_block(it->kind, all, values);
        } else if (it->kind == TL_KEEP_LEAST || it->kind == TL_KEEP_GREATEST) {
            add_extremes(it, all, values);
        } else if (it->kind != TL_KEEP_NULLS && it->kind != TL_KEEP_VALUES) {
            add_slowly(layout, it, all, values,
                       it->kind == TL_KEEP_COVERAGE ? tl_evaluate(evaluator, it->second) : values);
        }
    }
    if (!is_counted) {
        count_rows(rows, are_few, groups->count, NULL, 0);
    }
}

/* ---- The end ---- */

void tl_record_merge(const tl_layout *layout, int64_t *into, const int64_t *from) {
    into[layout->rows_word] += from[layout->rows_word];
    for (unsigned i = 0; i < layout->count; i++) {
        unsigned word = layout->accumulators[i].word;
        switch (layout->accumulators[i].kind) {
        case TL_KEEP_LEAST:
            into[word] = TL_MIN(into[word], from[word]);
            break;
        case TL_KEEP_GREATEST:
            into[word] = TL_MAX(into[word], from[word]);
            break;
        case TL_KEEP_MOMENTS:
            tl_integer_moments_merge((void *)(into + word), (const void *)(from + word));
            break;
        default:
            into[word] = (int64_t)((uint64_t)into[word] + (uint64_t)from[word]);
        }
    }
}

/* SQLite fails where a running sum of integers overflows, and rounds total and avg once they pass 53 bits. */
tl_status tl_sum_result(tl_aggregate_kind kind, bool is_real, const void *kept, size_t count, const tl_sum_bound *bound,
                        int64_t *key) {
    int64_t integer = (int64_t)tl_load_u64(kept);
    double sum = (double)integer;
    if (is_real) {
        double state[2];
        memcpy(state, kept, sizeof state);
        sum = isfinite(state[1]) ? state[0] + state[1] : state[0];
    } else if (bound->magnitude >> 63 ||
               (kind != TL_SUM && (bound->has_negative ? bound->magnitude : (uint64_t)integer) >> 53)) {
        return TL_NEEDS_SQLITE;
    }
    if (!count && kind != TL_TOTAL) {
        *key = TL_NULL_I64;
    } else {
        *key = kind == TL_SUM && !is_real ? integer : tl_key_of_real(kind == TL_AVG ? sum / (double)count : sum);
    }
    return TL_OK;
}

/* Where the keys lie close together, as ids do, a bit for each value serves. Leaves `distinct` 0 if they do not. */
static tl_status count_by_bits(tl_memory *memory, const int64_t *keys, size_t count, int64_t *distinct) {
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = TL_MIN(least, keys[i]);
        greatest = TL_MAX(greatest, keys[i]);
    }
    uint64_t words = ((uint64_t)greatest - (uint64_t)least) / 64 + 1;
    uint64_t *bits = words <= count ? tl_alloc_zero(memory, words, sizeof *bits) : NULL;
    if (!bits) {
        return words <= count ? TL_ERROR_MEMORY : TL_OK;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = (uint64_t)keys[i] - (uint64_t)least;
        bits[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    for (size_t word = 0; word < words; word++) {
        *distinct += __builtin_popcountll(bits[word]);
    }
    tl_free(bits);
    return TL_OK;
}

tl_status tl_count_distinct(const tl_engine *engine, tl_key_kind kind, int64_t *keys, size_t count, int64_t *distinct) {
    tl_mixed_make_canonical(keys, kind == TL_KEYS_MIXED ? count : 0, keys);
    *distinct = 0;
    if (count <= FEW_VALUES) {
        for (size_t i = 0; i < count; i++) {
            size_t first = 0;
            for (; keys[first] != keys[i]; first++) {
            }
            *distinct += first == i;
        }
        return TL_OK;
    }
    TL_TRY(count_by_bits(engine->memory, keys, count, distinct));
    if (*distinct) {
        return TL_OK;
    }
    tl_groups seen = {engine->memory, 1, 1, &(int64_t){0}, engine->seed};
    tl_status status = TL_OK;
    for (size_t at = 0; status == TL_OK && at < count; at += TL_BLOCK) {
        uint32_t found[TL_BLOCK];
        status = tl_groups_find(&seen, &(const int64_t *){keys + at}, TL_MIN(count - at, (size_t)TL_BLOCK), found);
        status = status == TL_OK ? tl_engine_check(engine) : status;
    }
    *distinct = (int64_t)seen.count;
    tl_groups_free(&seen);
    return status;
}

tl_status tl_record_result(const tl_layout *layout, unsigned aggregate, const int64_t *record,
                           const tl_sum_bound *bounds, int64_t *key) {
    tl_aggregate_kind kind = layout->bound->plan.aggregates[aggregate].kind;
    if (kind == TL_COUNT_ROWS) {
        *key = record[layout->rows_word];
        return TL_OK;
    }
    const tl_accumulator *it = &layout->accumulators[layout->of_aggregate[aggregate]];
    const int64_t *words = record + it->word;
    const void *state = words;
    switch (it->kind) {
    case TL_KEEP_SUM:
        TL_TRY(tl_sum_result(kind, it->is_real, words, tl_record_values(layout, it, record),
                             &bounds[layout->of_aggregate[aggregate]], key));
        *key = *key == TL_NULL_I64 && layout->bound->plan.aggregates[aggregate].is_count ? 0 : *key;
        break;
    case TL_KEEP_LEAST:
    case TL_KEEP_GREATEST:
        *key = (int64_t)((uint64_t)*words + (it->kind == TL_KEEP_LEAST));
        *key = it->ranks && *key != TL_NULL_I64 ? it->ranks->key_of_rank[*key] : *key;
        break;
    case TL_KEEP_MOMENTS:
        *key = tl_key_of_real(tl_deviation(it->is_real ? NULL : state, it->is_real ? state : NULL, kind == TL_STDDEV));
        break;
    case TL_KEEP_COVERAGE:
        *key = tl_coverage_length(state);
        break;
    default:
        *key = (int64_t)tl_record_values(layout, it, record);
    }
    return TL_OK;
}
