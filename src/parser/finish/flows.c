/* The table `flow`: the arrows that the files gave, and those from launches and to waits. */
#include "parser/finish/finish.h"

static uint64_t arrow_of(uint32_t slice_out, uint32_t slice_in) {
    return (uint64_t)slice_out << 32 | slice_in;
}

/* The table's arrows and those from launches are each in order. They are merged from the last on, in place. */
static void add_launch_arrows(const tl_finisher *finisher) {
    tl_cache *cache = finisher->cache;
    uint32_t *out = TL_U32S(cache, FLOW, SLICE_OUT);
    uint32_t *in = TL_U32S(cache, FLOW, SLICE_IN);
    const uint32_t *launch = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    const uint32_t *slice = TL_U32S(cache, GPU_SLICE, SLICE_ID);
    size_t given = TL_ROWS(cache, FLOW);
    for (size_t left = finisher->launches.count; left > 0; left--) {
        uint32_t work = finisher->launches.items[left - 1];
        for (; given > 0 && arrow_of(out[given - 1], in[given - 1]) > arrow_of(launch[work], slice[work]); given--) {
            out[given + left - 1] = out[given - 1];
            in[given + left - 1] = in[given - 1];
        }
        out[given + left - 1] = launch[work];
        in[given + left - 1] = slice[work];
    }
    TL_ROWS(cache, FLOW) += (uint32_t)finisher->launches.count;
}

static void drop_repeated_flows(tl_cache *cache) {
    uint32_t *out = TL_U32S(cache, FLOW, SLICE_OUT);
    uint32_t *in = TL_U32S(cache, FLOW, SLICE_IN);
    uint32_t kept = 0;
    uint64_t last = UINT64_MAX;
    for (uint32_t row = 0, count = TL_ROWS(cache, FLOW); row < count; row++) {
        uint64_t arrow = arrow_of(out[row], in[row]);
        out[kept] = out[row];
        in[kept] = in[row];
        kept += arrow != last;
        last = arrow;
    }
    tl_table_truncate(&cache->tables[TL_TABLE_FLOW], kept);
}

tl_status tl_finish_flows(tl_finisher *finisher) {
    tl_cache *cache = finisher->cache;
    for (size_t i = 0; i < finisher->wait_calls.count; i++) {
        if (finisher->wait_calls.items[i] != TL_NONE) {
            TL_TRY(tl_add_flow(cache, finisher->wait_calls.items[i], finisher->links.waits.items[i].slice));
        }
    }
    TL_TRY(tl_order_table(finisher, TL_TABLE_FLOW));
    TL_TRY(tl_table_reserve(&cache->tables[TL_TABLE_FLOW], finisher->launches.count));
    add_launch_arrows(finisher);
    drop_repeated_flows(cache);
    return TL_OK;
}
