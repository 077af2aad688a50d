/* Links GPU work and waits to the API call with their correlation id. Ids count within a scope: a process or a rank.
 * Threads share the work, unless an id was used twice: its calls must then be met in order of time. */
#include "base/dispatch.h"
#include "base/sort.h"
#include "parser/finish/finish.h"

/* Neighbouring correlation ids share a block of slots, and so a few cache lines. */
enum { BLOCK_BITS = 5, BLOCK = 1 << BLOCK_BITS };

enum { GRAIN = 1 << 14 };

/* The rows of api_call by scope and correlation id. */
typedef struct call_index {
    tl_finisher *finisher;
    const int64_t *correlation;
    const uint32_t *slice;
    const uint32_t *track;
    const int64_t *ts;
    uint32_t *scope; /* per track */
    uint32_t scope_count;
    uint32_t only_scope; /* that of all calls, or TL_NONE */
    uint32_t *slots;
    size_t slot_count;
    uint32_t *later; /* per call, the next with the same key; NULL while no two have one */
    uint64_t seed;
    /* Profilers count their ids up, so few numbers are missing between a scope's lowest and highest. Then each of those
     * numbers has a bit, a call's slot is the count of the bits that are set before its own, and nothing is hashed. */
    struct id_span *spans; /* per scope; at first, per worker and scope */
    struct id_word *words; /* NULL where ids lie too far apart */
    const uint32_t *wait_order;
    size_t share_count; /* of the work and the waits */
} call_index;

typedef struct id_span {
    int64_t lowest;
    int64_t highest;
    uint64_t calls;
    uint64_t first_bit;
} id_span;

typedef struct id_word {
    uint64_t bits;
    uint32_t set_before;
} id_word;

/* The words then take no more memory than the hash table would. */
enum { MOST_BITS_PER_CALL = 32 };

TL_INLINE uint32_t look_up_scope(const call_index *index, uint32_t call) {
    return index->scope[TL_READ_AHEAD(index->track, TL_READ_AHEAD(index->slice, call))];
}

TL_INLINE uint64_t bit_of(const id_span *span, int64_t correlation) {
    return span->first_bit + ((uint64_t)correlation - (uint64_t)span->lowest);
}

TL_INLINE uint32_t bits_before(const id_word *words, uint64_t bit) {
    id_word word = words[bit / 64];
    return word.set_before + (unsigned)__builtin_popcountll(word.bits & (((uint64_t)1 << bit % 64) - 1));
}

/* The last slot stays empty. */
TL_INLINE uint32_t *counted_slot_of(const call_index *index, uint32_t scope, int64_t correlation) {
    const id_span *span = &index->spans[scope];
    if (correlation >= span->lowest && correlation <= span->highest) {
        uint64_t bit = bit_of(span, correlation);
        if (index->words[bit / 64].bits >> bit % 64 & 1) {
            return &index->slots[bits_before(index->words, bit)];
        }
    }
    return &index->slots[index->slot_count - 1];
}

TL_INLINE bool has_key(const call_index *index, uint32_t call, uint32_t scope, int64_t correlation) {
    return index->correlation[call] == correlation && look_up_scope(index, call) == scope;
}

TL_INLINE uint32_t *slot_of(const call_index *index, uint32_t scope, int64_t correlation) {
    if (index->words) {
        return counted_slot_of(index, scope, correlation);
    }
    uint64_t hash = tl_hash_pair((uint64_t)correlation >> BLOCK_BITS, scope, index->seed);
    size_t at =
        (size_t)((hash >> 32) * (index->slot_count / BLOCK) >> 32) * BLOCK + (hash + (uint64_t)correlation) % BLOCK;
    for (;;) {
        uint32_t call = __atomic_load_n(&index->slots[at], __ATOMIC_RELAXED);
        if (call == TL_NONE || has_key(index, call, scope, correlation)) {
            return &index->slots[at];
        }
        at = at + BLOCK < index->slot_count ? at + BLOCK : (at + 1) % BLOCK;
    }
}

/* ---- Building the index ---- */

static tl_status find_scopes(call_index *index, const tl_cache *cache) {
    tl_map scopes = {0};
    tl_status status = TL_OK;
    for (uint32_t track = 0; track < TL_ROWS(cache, TRACK) && status == TL_OK; track++) {
        uint32_t ipid = TL_U32S(cache, TRACK, IPID)[track];
        bool by_process = index->finisher->draft->correlates_by_process && ipid != TL_NONE;
        uint32_t *scope;
        status = tl_map_entry(cache->memory, &scopes, by_process,
                              by_process ? ipid : TL_U32S(cache, TRACK, RANK)[track], &scope);
        if (status == TL_OK) {
            index->scope[track] = *scope = *scope == TL_NONE ? index->scope_count++ : *scope;
        }
    }
    tl_map_free(&scopes);
    return status;
}

static tl_status widen_spans(void *context, size_t begin, size_t end, unsigned worker) {
    const call_index index = *(const call_index *)context;
    id_span *spans = index.spans + (size_t)worker * index.scope_count;
    for (uint32_t call = (uint32_t)begin; call < end;) {
        uint32_t scope = look_up_scope(&index, call);
        id_span span = spans[scope];
        for (; call < end && look_up_scope(&index, call) == scope; call++) {
            int64_t correlation = TL_READ_AHEAD(index.correlation, call);
            span.lowest = correlation == TL_NULL_I64 ? span.lowest : TL_MIN(span.lowest, correlation);
            span.highest = TL_MAX(span.highest, correlation);
            span.calls += correlation != TL_NULL_I64;
        }
        spans[scope] = span;
    }
    return TL_OK;
}

static tl_status find_spans(call_index *index, const tl_cache *cache) {
    size_t scopes = index->scope_count;
    tl_threads threads = tl_threads_at_most(index->finisher->threads, TL_ROWS(cache, API_CALL) / (scopes + GRAIN));
    index->spans = tl_alloc(cache->memory, threads.count * scopes, sizeof *index->spans);
    if (!index->spans) {
        return TL_ERROR_MEMORY;
    }
    for (size_t i = 0; i < threads.count * scopes; i++) {
        index->spans[i] = (id_span){INT64_MAX, INT64_MIN};
    }
    TL_TRY(tl_parallel_ranges(threads, TL_ROWS(cache, API_CALL), GRAIN, widen_spans, index));
    size_t used = 0;
    for (uint32_t scope = 0; scope < scopes; scope++) {
        id_span *all = &index->spans[scope];
        for (unsigned worker = 1; worker < threads.count; worker++) {
            const id_span *part = &index->spans[worker * scopes + scope];
            *all = (id_span){TL_MIN(all->lowest, part->lowest), TL_MAX(all->highest, part->highest),
                             all->calls + part->calls};
        }
        index->only_scope = !all->calls ? index->only_scope : used++ ? TL_NONE : scope;
    }
    return TL_OK;
}

TL_INLINE uint32_t scope_of(const call_index *index, uint32_t call) {
    return index->only_scope != TL_NONE ? index->only_scope : look_up_scope(index, call);
}

static tl_status set_bits(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const call_index index = *(const call_index *)context;
    uint64_t word = 0;
    uint64_t bits = 0;
    for (uint32_t call = (uint32_t)begin; call < end; call++) {
        if (index.correlation[call] == TL_NULL_I64) {
            continue;
        }
        uint64_t bit = bit_of(&index.spans[scope_of(&index, call)], index.correlation[call]);
        if (bit / 64 != word) {
            __atomic_fetch_or(&index.words[word].bits, bits, __ATOMIC_RELAXED);
            word = bit / 64;
            bits = 0;
        }
        bits |= (uint64_t)1 << bit % 64;
    }
    __atomic_fetch_or(&index.words[word].bits, bits, __ATOMIC_RELAXED);
    return TL_OK;
}

TL_INLINE void count_bits_loop(id_word *words, size_t count) {
    uint32_t total = 0;
    for (size_t i = 0; i < count; i++) {
        words[i].set_before = total;
        total += (uint32_t)__builtin_popcountll(words[i].bits);
    }
}

TL_VECTORISED(count_bits, (id_word * words, size_t count), (words, count))

/* Leaves `words` NULL if the ids lie too far apart, and `are_distinct` false unless each call has its own. */
static tl_status count_ids(call_index *index, const tl_cache *cache, bool *are_distinct) {
    uint64_t bits = 0;
    uint64_t calls = 0;
    for (id_span *span = index->spans; span < index->spans + index->scope_count; span++) {
        uint64_t width = span->calls ? (uint64_t)span->highest - (uint64_t)span->lowest + 1 : 0;
        if (width > (uint64_t)TL_ROWS(cache, API_CALL) * MOST_BITS_PER_CALL - bits) {
            return TL_OK;
        }
        span->first_bit = bits;
        bits += width;
        calls += span->calls;
    }
    index->words = tl_alloc_zero(cache->memory, bits / 64 + 2, sizeof(id_word));
    if (!index->words) {
        return TL_ERROR_MEMORY;
    }
    TL_TRY(tl_parallel_ranges(index->finisher->threads, TL_ROWS(cache, API_CALL), GRAIN, set_bits, index));
    count_bits(index->words, bits / 64 + 2);
    *are_distinct = index->words[bits / 64 + 1].set_before == calls;
    return TL_OK;
}

/* Where each call has its own counted slot. */
TL_INLINE void put_distinct_calls_loop(const call_index *shared, size_t begin, size_t end) {
    const call_index index = *shared; /* a copy, whose fields can stay in registers */
    for (uint32_t call = (uint32_t)begin; call < end; call++) {
        if (TL_LIKELY(index.correlation[call] != TL_NULL_I64)) {
            uint64_t bit = bit_of(&index.spans[scope_of(&index, call)], index.correlation[call]);
            index.slots[bits_before(index.words, bit)] = call;
        }
    }
}

/* For the instruction that counts bits. */
TL_VECTORISED(put_distinct_calls, (const call_index *shared, size_t begin, size_t end), (shared, begin, end))

static tl_status fill_slots(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    put_distinct_calls(context, begin, end);
    return TL_OK;
}

static tl_status clear_slots(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    memset(((const call_index *)context)->slots + begin, 0xff, (end - begin) * sizeof(uint32_t));
    return TL_OK;
}

/* False if its id was used before. Another thread may take the empty slot first. */
static bool hash_call(const call_index *index, uint32_t call) {
    int64_t correlation = index->correlation[call];
    uint32_t scope = scope_of(index, call);
    for (;;) {
        uint32_t *slot = slot_of(index, scope, correlation);
        uint32_t other = TL_NONE;
        bool is_mine = __atomic_compare_exchange_n(slot, &other, call, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        if (is_mine || has_key(index, other, scope, correlation)) {
            return is_mine;
        }
    }
}

/* Ends the job with TL_ERROR_CANCELLED at an id that was used twice. */
static tl_status hash_calls(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const call_index *index = context;
    for (uint32_t call = (uint32_t)begin; call < end; call++) {
        if (index->correlation[call] != TL_NULL_I64 && !hash_call(index, call)) {
            return TL_ERROR_CANCELLED;
        }
    }
    return TL_OK;
}

static tl_status chain_calls(call_index *index, const tl_cache *cache) {
    for (uint32_t call = TL_ROWS(cache, API_CALL); call-- > 0;) {
        if (index->correlation[call] == TL_NULL_I64) {
            continue;
        }
        uint32_t *slot = slot_of(index, scope_of(index, call), index->correlation[call]);
        if (TL_UNLIKELY(*slot != TL_NONE)) {
            index->later = index->later ? index->later : tl_alloc_none(cache->memory, TL_ROWS(cache, API_CALL));
            if (!index->later) {
                return TL_ERROR_MEMORY;
            }
            index->later[call] = *slot;
        }
        *slot = call;
    }
    return TL_OK;
}

static tl_status build_index(call_index *index, const tl_cache *cache) {
    bool are_distinct = false;
    TL_TRY(find_scopes(index, cache));
    TL_TRY(find_spans(index, cache));
    TL_TRY(count_ids(index, cache, &are_distinct));
    size_t calls = TL_ROWS(cache, API_CALL);
    index->slot_count = index->words ? calls + 1 : (calls * 2 / BLOCK + 1) * BLOCK;
    index->slots = tl_alloc(cache->memory, index->slot_count, sizeof *index->slots);
    if (!index->slots) {
        return TL_ERROR_MEMORY;
    }
    tl_prefault_block(index->finisher->threads, index->slots, index->slot_count * sizeof *index->slots);
    tl_threads threads = index->finisher->threads;
    if (are_distinct) {
        index->slots[index->slot_count - 1] = TL_NONE;
        return tl_parallel_ranges(threads, calls, GRAIN, fill_slots, index);
    }
    if (!index->words && threads.count > 1) {
        tl_parallel_ranges(threads, index->slot_count, GRAIN, clear_slots, index);
        if (tl_parallel_ranges(threads, calls, GRAIN, hash_calls, index) == TL_OK) {
            return TL_OK;
        }
    }
    tl_parallel_ranges(threads, index->slot_count, GRAIN, clear_slots, index);
    return chain_calls(index, cache);
}

/* ---- Asking it ---- */

/* The slice of the call that `slice` belongs to. Where an id was used again, that is the last call before it, which
 * relies on being asked in order of time. */
TL_INLINE uint32_t call_of(const call_index *index, uint32_t slice, int64_t correlation) {
    uint32_t *slot = slot_of(index, index->scope[TL_READ_AHEAD(index->track, slice)], correlation);
    if (*slot == TL_NONE) {
        return TL_NONE;
    }
    while (index->later && index->later[*slot] != TL_NONE &&
           index->ts[index->slice[index->later[*slot]]] <= index->ts[slice]) {
        *slot = index->later[*slot];
    }
    return TL_READ_AHEAD(index->slice, *slot);
}

static int compare_waits(const void *context, uint32_t a, uint32_t b) {
    const tl_correlated_slice *waits = context;
    return TL_COMPARE(waits[a].slice, waits[b].slice);
}

/* Goes through a share of the GPU work and of the waits together, in order of time. */
TL_INLINE void find_calls_loop(const call_index *shared, size_t share) {
    const call_index index = *shared;
    tl_cache *cache = index.finisher->cache;
    const tl_correlated_slice *waits = index.finisher->draft->links.waits.items;
    uint32_t *wait_calls = index.finisher->wait_calls.items;
    const uint32_t *slice = TL_U32S(cache, GPU_SLICE, SLICE_ID);
    const int64_t *correlation = TL_I64S(cache, GPU_SLICE, CORRELATION_ID);
    uint32_t *launch = TL_U32S(cache, GPU_SLICE, LAUNCH_ID);
    size_t wait = index.finisher->wait_calls.count * share / index.share_count;
    size_t wait_end = index.finisher->wait_calls.count * (share + 1) / index.share_count;
    size_t work = TL_ROWS(cache, GPU_SLICE) * share / index.share_count;
    size_t work_end = TL_ROWS(cache, GPU_SLICE) * (share + 1) / index.share_count;
    while (work < work_end || wait < wait_end) {
        if (wait < wait_end && (work == work_end || waits[index.wait_order[wait]].slice < slice[work])) {
            uint32_t next = index.wait_order[wait++];
            wait_calls[next] = call_of(&index, waits[next].slice, waits[next].correlation);
            continue;
        }
        if (TL_READ_AHEAD(launch, work) == TL_NONE && TL_READ_AHEAD(correlation, work) != TL_NULL_I64) {
            launch[work] = call_of(&index, slice[work], correlation[work]);
        }
        work++;
    }
}

TL_VECTORISED(find_calls, (const call_index *shared, size_t share), (shared, share))

static tl_status match_share(void *context, size_t share, unsigned worker) {
    (void)worker;
    find_calls(context, share);
    return TL_OK;
}

/* `order` is room for a number per wait. */
static tl_status match_all(call_index *index, uint32_t *order) {
    tl_finisher *finisher = index->finisher;
    size_t waits = finisher->draft->links.waits.count;
    for (size_t i = 0; i < waits; i++) {
        order[i] = (uint32_t)i;
    }
    if (index->later) {
        TL_TRY(tl_sort_with(finisher->cache->memory, order, waits, compare_waits, finisher->draft->links.waits.items));
    }
    TL_TRY(TL_RESERVE(finisher->cache->memory, &finisher->wait_calls, waits));
    finisher->wait_calls.count = waits;
    index->wait_order = order;
    index->share_count = index->later ? 1 : (TL_ROWS(finisher->cache, GPU_SLICE) + waits) / GRAIN + 1;
    return tl_parallel_for(finisher->threads, index->share_count, match_share, index);
}

tl_status tl_correlate_launches(tl_finisher *finisher) {
    const tl_cache *cache = finisher->cache;
    if (!TL_ROWS(cache, GPU_SLICE) && !finisher->draft->links.waits.count) {
        return TL_OK;
    }
    call_index index = {
        .finisher = finisher,
        .correlation = TL_I64S(cache, API_CALL, CORRELATION_ID),
        .slice = TL_U32S(cache, API_CALL, SLICE_ID),
        .track = TL_U32S(cache, SLICE, TRACK_ID),
        .ts = TL_I64S(cache, SLICE, TS),
        .scope = tl_alloc(cache->memory, TL_ROWS(cache, TRACK), sizeof *index.scope),
        .only_scope = TL_NONE,
        .seed = tl_random_seed(),
    };
    uint32_t *order = tl_alloc(cache->memory, finisher->draft->links.waits.count, sizeof *order);
    tl_status status = index.scope && order ? build_index(&index, cache) : TL_ERROR_MEMORY;
    status = status == TL_OK ? match_all(&index, order) : status;
    tl_free(order);
    tl_free(index.scope);
    tl_free(index.spans);
    tl_free(index.words);
    tl_free(index.slots);
    tl_free(index.later);
    return status;
}
