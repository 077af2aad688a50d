#include "query/operators/top_ranks.h"

#include "query/groups.h"

enum { MOST_RANKS = 256 }; /* a row that is kept costs up to so many moves */

static bool is_rank(const tl_plan *input, int64_t output) {
    const tl_node *node = &input->nodes[input->keys[output]];
    return node->kind == TL_NODE_WINDOW && input->windows[node->number].kind <= TL_RANK;
}

size_t tl_wanted_ranks(const tl_bound_plan *reader, unsigned relation) {
    const tl_relation *own = &reader->plan.relations[relation];
    const tl_plan *input = &reader->tree->plans[own->input]->plan;
    bool may_drop = input->window_count == 1 && !input->next_arm && own->role != TL_ROLE_FULL;
    for (size_t i = 0; may_drop && i < own->join.local.count; i++) {
        const tl_node *test = &reader->plan.nodes[own->join.local.nodes[i]];
        const tl_node *tested = &reader->plan.nodes[test->a];
        if (test->kind == TL_NODE_TEST && (test->op == TL_OP_EQ || test->op == TL_OP_LT || test->op == TL_OP_LE) &&
            tested->kind == TL_NODE_INPUT && tested->relation == relation && is_rank(input, tested->number)) {
            tl_value most = reader->engine->dialect->value_of(reader->tree->operands[test->number]);
            return most.type == TL_INTEGER && most.integer > 0 && most.integer <= MOST_RANKS ? (size_t)most.integer : 0;
        }
    }
    return 0;
}

typedef struct selector {
    const tl_window *window;
    const uint8_t *output_of;
    const tl_plan_result *rows;
    size_t ranks;
    tl_groups partitions;
    tl_i64_vector bests; /* per partition, the least `ranks` keys so far, in order */
} selector;

/* Whether the key is among the least, or ties with the last of them. */
TL_INLINE bool admit(int64_t *bests, size_t ranks, int64_t key) {
    size_t at = ranks - 1;
    if (TL_LIKELY(key > bests[at])) {
        return false;
    }
    for (; at && bests[at - 1] > key; at--) {
        bests[at] = bests[at - 1];
    }
    bests[at] = key;
    return true;
}

static tl_status find_partitions(selector *self, tl_rows block, uint32_t *partitions) {
    const tl_terms *terms = &self->window->partition;
    const int64_t *keys[TL_MAX_ORDER_TERMS];
    for (size_t key = 0; key < terms->count; key++) {
        keys[key] = self->rows->outputs[self->output_of[terms->of[key]]].keys + block.first;
    }
    TL_TRY(terms->count ? tl_groups_find(&self->partitions, keys, block.count, partitions) : TL_OK);
    size_t needed = (terms->count ? self->partitions.count : 1) * self->ranks;
    TL_TRY(TL_RESERVE(self->partitions.memory, &self->bests, needed - self->bests.count));
    while (self->bests.count < needed) {
        self->bests.items[self->bests.count++] = INT64_MAX;
    }
    return TL_OK;
}

/* Narrows the block to the rows that may stay. Once the partitions prove too small for that to pay, all do. */
static tl_status select_block(selector *self, tl_rows *block, uint32_t *kept) {
    if (self->bests.count > self->rows->count) {
        return TL_OK;
    }
    uint32_t partitions[TL_BLOCK] = {0};
    TL_TRY(find_partitions(self, *block, partitions));
    const int64_t *keys = self->rows->outputs[self->output_of[self->window->order.of[0]]].keys + block->first;
    int64_t flip = self->window->order.descends[0] ? -1 : 0;
    uint32_t count = 0;
    for (uint32_t i = 0; i < block->count; i++) {
        if (admit(self->bests.items + partitions[i] * self->ranks, self->ranks, keys[i] ^ flip)) {
            kept[count++] = block->first + i;
        }
    }
    *block = (tl_rows){kept, 0, count};
    return TL_OK;
}

tl_status tl_keep_top_ranks(const tl_bound_plan *bound, const uint8_t *output_of, size_t width, tl_plan_result *rows) {
    static const int64_t blank[TL_MAX_ORDER_TERMS];
    const tl_window *window = &bound->plan.windows[0];
    if (!bound->wanted_ranks || !window->order.count ||
        !tl_domain_is_number(&bound->nodes[window->order.of[0]].domain)) {
        return TL_OK;
    }
    size_t keys = window->partition.count;
    selector self = {
        window, output_of, rows, bound->wanted_ranks, {bound->engine->memory, keys, keys, blank, bound->engine->seed}};
    tl_status status = TL_OK;
    size_t total = 0;
    for (size_t first = 0; status == TL_OK && first < rows->count; first += TL_BLOCK) {
        uint32_t kept[TL_BLOCK];
        tl_rows block = tl_rows_part((tl_rows){.count = (uint32_t)rows->count}, first, TL_BLOCK);
        status = select_block(&self, &block, kept);
        for (size_t output = 0; output < width; output++) {
            int64_t *cells = rows->outputs[output].keys;
            for (size_t i = 0; i < block.count; i++) {
                cells[total + i] = cells[tl_row_at(block, i)];
            }
        }
        total += block.count;
    }
    bound->engine->paths[TL_PATH_TOP_RANKS] += total < rows->count;
    rows->count = total;
    tl_groups_free(&self.partitions);
    TL_VECTOR_FREE(&self.bests);
    return status;
}
