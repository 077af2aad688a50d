#include "query/operators/evaluate.h"

#include "base/dispatch.h"
#include "base/sort.h"
#include "query/operators/arguments.h"
#include "query/operators/probe.h"
#include "query/operators/subquery.h"

#define NEAR ((int64_t)1 << 48)

/* A node's block of work. */
typedef struct block {
    const int64_t *a;
    const int64_t *b;
    const int64_t *c;
    int64_t *out;
    size_t count;
    bool is_a_real;
    bool is_b_real;
    bool needs_sqlite;
} block;

/* ---- Arithmetic ---- */

/* The result INT64_MIN counts as an overflow, since it stands for NULL. */
TL_INLINE void add_loop(block *it, bool subtracts) {
    const int64_t *a = it->a;
    const int64_t *b = it->b;
    int64_t *restrict out = it->out;
    int64_t overflows = 0;
    for (size_t i = 0, count = it->count; i < count; i++) {
        int64_t known = -(int64_t)((a[i] != TL_NULL_I64) & (b[i] != TL_NULL_I64));
        int64_t term = subtracts ? (int64_t)(0 - (uint64_t)b[i]) : b[i];
        int64_t sum = (int64_t)((uint64_t)a[i] + (uint64_t)term);
        overflows |= known & (((a[i] ^ sum) & (term ^ sum)) | -(int64_t)(sum == TL_NULL_I64));
        out[i] = (sum & known) | (TL_NULL_I64 & ~known);
    }
    it->needs_sqlite = overflows < 0;
}
TL_VECTORISED(add, (block * it, bool subtracts), (it, subtracts))

static void multiply(block *it) {
    for (size_t i = 0; i < it->count; i++) {
        int64_t product = TL_NULL_I64;
        if (it->a[i] != TL_NULL_I64 && it->b[i] != TL_NULL_I64) {
            it->needs_sqlite |= __builtin_mul_overflow(it->a[i], it->b[i], &product) || product == TL_NULL_I64;
        }
        it->out[i] = product;
    }
}

static void divide(block *it, bool wants_remainder) {
    for (size_t i = 0; i < it->count; i++) {
        int64_t a = it->a[i];
        int64_t b = it->b[i];
        it->out[i] = a == TL_NULL_I64 || b == TL_NULL_I64 || !b ? TL_NULL_I64 : wants_remainder ? a % b : a / b;
    }
}

/* Multiplies by the reciprocal, rounded up, which is exact for 63 bits (Granlund and Montgomery). */
static void divide_by_constant(block *it, uint64_t divisor, bool wants_remainder) {
    unsigned shift = 63 - (unsigned)__builtin_clzll(divisor - 1);
    uint64_t reciprocal = (uint64_t)(((unsigned __int128)1 << (64 + shift)) / divisor) + 1;
    const int64_t *a = it->a;
    int64_t *restrict out = it->out;
    for (size_t i = 0, count = it->count; i < count; i++) {
        uint64_t size = a[i] < 0 ? 0 - (uint64_t)a[i] : (uint64_t)a[i];
        uint64_t quotient = (uint64_t)((unsigned __int128)size * reciprocal >> 64) >> shift;
        uint64_t result = wants_remainder ? size - quotient * divisor : quotient;
        out[i] = TL_LIKELY(a[i] >= 0) ? (int64_t)result : a[i] == TL_NULL_I64 ? TL_NULL_I64 : -(int64_t)result;
    }
}

/* Where a block's values lie near each other, their distances from a multiple of the divisor are exact as doubles, and
 * vectors can divide those. Half a unit keeps each quotient further from a whole number than its rounding error. */
TL_INLINE void divide_near_loop(const block *it, uint64_t divisor, bool *is_done) {
    const int64_t *a = it->a;
    int64_t *restrict out = it->out;
    uint64_t skipped = a[0] > NEAR / 2 ? (uint64_t)(a[0] - NEAR / 2) / divisor : 0;
    uint64_t base = skipped * divisor;
    double reciprocal = 1 / (double)divisor;
    double centre = 0.5 - (double)divisor / 2;
    uint64_t distances = 0;
    uint64_t signs = 0;
    for (size_t i = 0, count = it->count; i < count; i++) {
        uint64_t distance = (uint64_t)a[i] - base;
        distances |= distance;
        signs |= (uint64_t)a[i];
        /* The low bits of a double from 2^52 on are an integer, which adding rounds to. */
        uint64_t bits = (distance & (NEAR - 1)) | 0x4330000000000000U;
        double real;
        memcpy(&real, &bits, sizeof real);
        real = (real - 0x1p52 + centre) * reciprocal + 0x1.8p52;
        out[i] = (int64_t)(tl_load_u64(&real) - 0x4338000000000000U + skipped);
    }
    *is_done = distances < (uint64_t)NEAR && !(signs >> 63);
}
TL_VECTORISED(divide_near, (const block *it, uint64_t divisor, bool *is_done), (it, divisor, is_done))

TL_INLINE double real_of(int64_t key, bool is_real) {
    return is_real ? tl_real_of_key(key) : (double)key;
}

static void compute_reals(block *it, tl_node_kind kind) {
    for (size_t i = 0; i < it->count; i++) {
        double a = real_of(it->a[i], it->is_a_real);
        double b = real_of(it->b[i], it->is_b_real);
        bool is_null = it->a[i] == TL_NULL_I64 || it->b[i] == TL_NULL_I64 || (kind == TL_NODE_DIVIDE && b == 0);
        it->out[i] = is_null ? TL_NULL_I64
                             : tl_key_of_real(kind == TL_NODE_ADD        ? a + b
                                              : kind == TL_NODE_SUBTRACT ? a - b
                                              : kind == TL_NODE_MULTIPLY ? a * b
                                                                         : a / b);
    }
}

static void compute_arithmetic(block *it, tl_node_kind kind, const tl_bound_node *b) {
    if (it->is_a_real || it->is_b_real) {
        compute_reals(it, kind);
    } else if (kind <= TL_NODE_SUBTRACT) {
        add(it, kind == TL_NODE_SUBTRACT);
    } else if (kind == TL_NODE_MULTIPLY) {
        multiply(it);
    } else if (b->is_constant && b->constant > 1) {
        bool is_done = false;
        if (kind == TL_NODE_DIVIDE && b->constant < NEAR / 2 && it->count) {
            divide_near(it, (uint64_t)b->constant, &is_done);
        }
        if (!is_done) {
            divide_by_constant(it, (uint64_t)b->constant, kind == TL_NODE_REMAINDER);
        }
    } else {
        divide(it, kind == TL_NODE_REMAINDER);
    }
}

static void convert(block *it, bool to_real) {
    for (size_t i = 0; i < it->count; i++) {
        int64_t key = it->a[i];
        if (key != TL_NULL_I64 && to_real && !it->is_a_real) {
            key = tl_key_of_real((double)key);
        } else if (key != TL_NULL_I64 && !to_real && it->is_a_real) {
            double real = tl_real_of_key(key);
            it->needs_sqlite |= real <= -0x1p63;
            key = real > -0x1p63 && real < 0x1p63 ? (int64_t)real : INT64_MAX;
        }
        it->out[i] = key;
    }
}

/* ---- Logic and choice: these need not tell reals from integers ---- */

TL_INLINE bool holds(int64_t key) {
    return ((uint64_t)key << 1) != 0;
}

TL_INLINE int64_t choose_one(tl_node_kind kind, int64_t a, int64_t b, int64_t c) {
    switch (kind) {
    case TL_NODE_ABS:
        return a < 0 ? (int64_t)(0 - (uint64_t)a) : a;
    case TL_NODE_NOT:
        return a == TL_NULL_I64 ? a : !a;
    case TL_NODE_AND:
        return (!a | !b) ? 0 : ((a == TL_NULL_I64) | (b == TL_NULL_I64)) ? TL_NULL_I64 : 1;
    case TL_NODE_OR:
        return holds(a | b) ? 1 : a | b;
    case TL_NODE_COALESCE:
        return a == TL_NULL_I64 ? b : a;
    case TL_NODE_LEAST:
        return TL_MIN(a, b);
    case TL_NODE_GREATEST:
        return ((a == TL_NULL_I64) | (b == TL_NULL_I64)) ? TL_NULL_I64 : TL_MAX(a, b);
    default:
        return holds(a) ? b : c;
    }
}

TL_INLINE void choose_as(tl_node_kind kind, const block *it) {
    const int64_t *a = it->a;
    const int64_t *b = it->b;
    const int64_t *c = it->c;
    int64_t *restrict out = it->out;
    for (size_t i = 0, count = it->count; i < count; i++) {
        out[i] = choose_one(kind, a[i], b[i], c[i]);
    }
}

TL_INLINE void choose_loop(const block *it, tl_node_kind kind) {
#define CASE(name)           \
    case name:               \
        choose_as(name, it); \
        break;
    switch (kind) {
        CASE(TL_NODE_ABS)
        CASE(TL_NODE_NOT)
        CASE(TL_NODE_AND)
        CASE(TL_NODE_OR)
        CASE(TL_NODE_COALESCE)
        CASE(TL_NODE_LEAST)
        CASE(TL_NODE_GREATEST)
    default:
        choose_as(TL_NODE_IF, it);
    }
}
TL_VECTORISED(choose, (const block *it, tl_node_kind kind), (it, kind))

/* Bits for less, equal and greater. */
static const uint8_t accepted[] = {[TL_OP_EQ] = 2, [TL_OP_NE] = 5, [TL_OP_LT] = 1, [TL_OP_LE] = 3,
                                   [TL_OP_GT] = 4, [TL_OP_GE] = 6, [TL_OP_IS] = 2, [TL_OP_IS_NOT] = 5};

TL_INLINE void compare_keys_loop(const block *it, tl_op op) {
    const int64_t *a = it->a;
    const int64_t *b = it->b;
    int64_t *restrict out = it->out;
    int64_t if_less = accepted[op] & 1;
    int64_t if_equal = accepted[op] >> 1 & 1;
    int64_t if_greater = accepted[op] >> 2;
    int64_t minds_null = op < TL_OP_IS;
    for (size_t i = 0, count = it->count; i < count; i++) {
        int64_t result = (if_less & (a[i] < b[i])) | (if_equal & (a[i] == b[i])) | (if_greater & (a[i] > b[i]));
        out[i] = minds_null & ((a[i] == TL_NULL_I64) | (b[i] == TL_NULL_I64)) ? TL_NULL_I64 : result;
    }
}
TL_VECTORISED(compare_keys, (const block *it, tl_op op), (it, op))

/* `step` is 0 where `b` is one key for all rows. With `converts`, SQLite would turn a text into a number or the
 * reverse.
 */
static void compare_values(block *it, tl_op op, const tl_domain *of_a, const tl_domain *of_b, size_t step,
                           bool converts) {
    for (size_t i = 0; i < it->count; i++) {
        tl_value a = tl_domain_value(of_a, it->a[i]);
        tl_value b = tl_domain_value(of_b, it->b[i * step]);
        bool has_null = a.type == TL_NULL || b.type == TL_NULL;
        it->needs_sqlite |= converts && !has_null && (a.type == TL_TEXT) != (b.type == TL_TEXT);
        int order = tl_value_compare(a, b);
        it->out[i] = has_null && op < TL_OP_IS ? TL_NULL_I64 : accepted[op] >> (TL_COMPARE(order, 0) + 1) & 1;
    }
}

static void compare(block *it, const tl_bound_plan *bound, const tl_node *node) {
    const tl_domain *a = &bound->nodes[node->a].domain;
    const tl_domain *b = &bound->nodes[node->b].domain;
    bool is_order = tl_op_is_order(node->op);
    if (tl_domains_share_keys(a, b) && a->kind != TL_KEYS_MIXED && !(is_order && a->column)) {
        compare_keys(it, node->op);
    } else {
        compare_values(it, node->op, a, b, 1,
                       tl_node_converts(&bound->plan, node->a) || tl_node_converts(&bound->plan, node->b));
    }
}

TL_INLINE void test_loop(const block *it, const tl_predicate *predicate) {
    uint64_t bitmap[TL_BLOCK / 64];
    tl_predicate_test(predicate, it->a, it->count, bitmap);
    int64_t miss = predicate->miss_is_unknown ? TL_NULL_I64 : 0;
    int64_t null_miss = predicate->null_is_unknown ? TL_NULL_I64 : miss;
    for (size_t at = 0; at < it->count; at += 64) {
        const int64_t *a = it->a + at;
        int64_t *restrict out = it->out + at;
        uint64_t word = bitmap[at / 64];
        for (uint64_t i = 0, count = TL_MIN(it->count - at, (size_t)64); i < count; i++) {
            int64_t bit = (int64_t)(word >> i & 1);
            out[i] = bit | ((bit - 1) & (a[i] == TL_NULL_I64 ? null_miss : miss));
        }
    }
}
TL_VECTORISED(test, (const block *it, const tl_predicate *predicate), (it, predicate))

/* ---- Nodes ---- */

tl_rows tl_evaluator_rows(tl_evaluator *evaluator, unsigned relation) {
    if (relation == evaluator->relation) {
        return evaluator->rows;
    }
    uint32_t *rows = evaluator->joined_rows[relation];
    uint32_t count = evaluator->rows.count;
    const tl_relation *it = &evaluator->bound->plan.relations[relation];
    if (evaluator->joined >> relation & 1) {
        return (tl_rows){rows, 0, count};
    }
    if (it->is_by_id) {
        tl_column_find_rows(&evaluator->bound->nodes[it->id].column, tl_evaluate(evaluator, it->key), count,
                            &evaluator->near[relation], rows);
    } else {
        tl_rows outer = tl_evaluator_rows(evaluator->outer, relation);
        for (size_t i = 0; i < count; i++) {
            rows[i] = tl_row_at(outer, evaluator->places[i]);
        }
    }
    evaluator->joined |= 1U << relation;
    return (tl_rows){rows, 0, count};
}

static const int64_t *read_input(tl_evaluator *self, unsigned number, block *it) {
    const tl_node *node = &self->bound->plan.nodes[number];
    const tl_output *input = &self->bound->relations[node->relation].input->outputs[node->number];
    tl_rows rows = tl_evaluator_rows(self, node->relation);
    for (size_t i = 0; rows.list && i < rows.count; i++) {
        it->out[i] = TL_UNLIKELY(rows.list[i] == TL_NONE) ? TL_NULL_I64 : input->keys[rows.list[i]];
    }
    const int64_t *keys = rows.list ? it->out : input->keys + rows.first;
    for (size_t i = 0; input->domain.kind != self->bound->nodes[number].domain.kind && i < rows.count; i++) {
        it->needs_sqlite |= keys[i] != TL_NULL_I64 && !tl_mixed_is_integer(keys[i]);
    }
    return keys;
}

static const int64_t *read_column(tl_evaluator *self, unsigned number, block *it) {
    const tl_bound_node *bound = &self->bound->nodes[number];
    tl_rows rows = tl_evaluator_rows(self, self->bound->plan.nodes[number].relation);
    if (tl_node_converts(&self->bound->plan, (int)number)) {
        return tl_column_keys(&bound->column, rows, &self->walkers[0], it->out);
    }
    it->needs_sqlite =
        !tl_read_arg_values(bound->column.cache, rows, &self->walkers[1], bound->domain.kind == TL_KEYS_MIXED, it->out);
    return it->out;
}

static void compute(tl_evaluator *self, unsigned number, block *it) {
    const tl_engine *engine = self->bound->engine;
    const tl_node *node = &self->bound->plan.nodes[number];
    const tl_bound_node *bound = &self->bound->nodes[number];
    if (node->kind == TL_NODE_SUBQUERY) {
        tl_evaluator_fail(self, tl_evaluate_subquery(self, node->relation, it->out));
    } else if (node->kind == TL_NODE_TO_INTEGER || node->kind == TL_NODE_TO_REAL) {
        convert(it, node->kind == TL_NODE_TO_REAL);
    } else if (node->kind == TL_NODE_TEST && bound->has_predicate) {
        test(it, &bound->predicate);
    } else if (node->kind == TL_NODE_TEST) {
        it->b = &bound->constant;
        compare_values(it, node->op, &self->bound->nodes[node->a].domain,
                       &(tl_domain){TL_KEYS_MIXED, .ids = self->bound->tree->text_ids}, 0,
                       tl_node_converts(&self->bound->plan, node->a));
    } else if (node->kind == TL_NODE_CALL) {
        engine->functions->items[node->number]->apply(engine->connection, bound->context, it->a, it->count, it->out);
    } else if (node->kind == TL_NODE_MAP) {
        for (size_t i = 0; i < it->count; i++) {
            it->out[i] = tl_text_map_apply(&bound->map, it->a[i]);
        }
    } else if (node->kind == TL_NODE_ARG) {
        it->needs_sqlite = !tl_read_args(engine->cache, (tl_string)bound->constant, bound->arg_places, it->a, it->count,
                                         bound->domain.kind == TL_KEYS_MIXED, it->out);
    } else if (node->kind >= TL_NODE_ADD && node->kind <= TL_NODE_REMAINDER) {
        compute_arithmetic(it, node->kind, &self->bound->nodes[node->b]);
    } else if (node->kind == TL_NODE_COMPARE) {
        compare(it, self->bound, node);
    } else {
        choose(it, node->kind);
    }
}

const int64_t *tl_evaluate(tl_evaluator *evaluator, unsigned node) {
    const tl_node *it = &evaluator->bound->plan.nodes[node];
    const tl_bound_node *nodes = evaluator->bound->nodes;
    const int64_t **values = &evaluator->values[node];
    if (*values) {
        return *values;
    }
    if (nodes[node].is_constant) {
        return evaluator->buffers[node];
    }
    block work = {.out = evaluator->buffers[node], .count = evaluator->rows.count};
    if (it->kind == TL_NODE_COLUMN || it->kind == TL_NODE_INPUT) {
        *values = it->kind == TL_NODE_COLUMN ? read_column(evaluator, node, &work) : read_input(evaluator, node, &work);
    } else {
        work.a = it->kind >= TL_NODE_ABS ? tl_evaluate(evaluator, it->a) : work.out;
        work.b = it->kind >= TL_NODE_ADD ? tl_evaluate(evaluator, it->b) : work.a;
        work.c = it->kind == TL_NODE_IF ? tl_evaluate(evaluator, it->c) : work.a;
        work.is_a_real = nodes[it->a].domain.kind == TL_KEYS_REAL;
        work.is_b_real = nodes[it->b].domain.kind == TL_KEYS_REAL;
        compute(evaluator, node, &work);
        *values = work.out;
    }
    if (TL_UNLIKELY(work.needs_sqlite)) {
        tl_evaluator_fail(evaluator, TL_NEEDS_SQLITE);
    }
    return *values;
}

const uint32_t *tl_evaluate_codes(tl_evaluator *evaluator, uint32_t *buffer) {
    const tl_bound_plan *bound = evaluator->bound;
    return tl_column_codes(&bound->code_column, tl_evaluator_rows(evaluator, bound->code_relation), buffer);
}

tl_evaluator *tl_evaluator_create(const tl_bound_plan *bound, unsigned relation, tl_evaluator *outer) {
    tl_evaluator *self =
        tl_alloc(bound->engine->memory, 1, sizeof *self + bound->plan.node_count * sizeof *self->buffers);
    if (!self) {
        return NULL;
    }
    self->bound = bound;
    self->relation = relation;
    self->outer = outer;
    self->status = outer ? outer->status : &self->own_status;
    self->own_status = TL_OK;
    self->buffers = (int64_t(*)[TL_BLOCK])(self + 1);
    memset(self->walkers, 0, sizeof self->walkers);
    memset((void *)self->probes, 0, sizeof self->probes);
    memset(self->near, 0, sizeof self->near);
    size_t most_rows = outer ? TL_BLOCK : TL_MIN(bound->relations[relation].scan.candidates.count, (uint32_t)TL_BLOCK);
    for (size_t node = 0; node < bound->plan.node_count; node++) {
        for (size_t i = 0, count = bound->nodes[node].is_constant ? most_rows : 0; i < count; i++) {
            self->buffers[node][i] = bound->nodes[node].constant;
        }
    }
    return self;
}

void tl_evaluator_free(tl_evaluator *evaluator) {
    for (size_t relation = 0; evaluator && relation < TL_MAX_RELATIONS; relation++) {
        tl_probe_free(evaluator->probes[relation]);
    }
    tl_free(evaluator);
}

void tl_evaluator_set(tl_evaluator *evaluator, tl_rows rows) {
    evaluator->rows = rows;
    evaluator->joined = 0;
    memset((void *)evaluator->values, 0, evaluator->bound->plan.node_count * sizeof *evaluator->values);
}

void tl_evaluator_filter(tl_evaluator *evaluator, const tl_conditions *conditions) {
    for (size_t i = 0; i < conditions->count && evaluator->rows.count; i++) {
        static const tl_predicate is_not_zero = {.negated = true};
        uint64_t bitmap[TL_BLOCK / 64];
        uint32_t before = evaluator->rows.count;
        tl_predicate_test(&is_not_zero, tl_evaluate(evaluator, conditions->nodes[i]), before, bitmap);
        tl_rows kept = tl_rows_where(evaluator->rows, bitmap, evaluator->passed);
        if (kept.count != before) {
            tl_rows_where((tl_rows){evaluator->places, 0, evaluator->outer ? before : 0}, bitmap, evaluator->places);
            tl_evaluator_set(evaluator, kept);
        }
    }
}
