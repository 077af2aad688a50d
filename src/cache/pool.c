#include "cache/pool.h"

enum { FEWEST_RECENT = 256, MOST_RECENT = 1 << 15 };

void tl_pool_init(tl_pool *pool, tl_memory *memory) {
    *pool = (tl_pool){.memory = memory, .seed = tl_random_seed(), .count = 1};
    pthread_mutex_init(&pool->lock, NULL);
}

void tl_pool_free(tl_pool *pool) {
    for (size_t i = 0; i < TL_COUNT(pool->segments); i++) {
        tl_free((void *)pool->segments[i]);
    }
    tl_free(pool->slots);
    tl_arena_free(&pool->bytes);
    pthread_mutex_destroy(&pool->lock);
}

static uint64_t *probe(const tl_pool *pool, tl_text bytes, uint64_t hash) {
    for (size_t at = hash >> 32;; at++) {
        uint64_t *slot = &pool->slots[at & pool->mask];
        if (!*slot || (*slot >> 32 == hash >> 32 && tl_text_equal(tl_pool_get(pool, (tl_string)*slot), bytes))) {
            return slot;
        }
    }
}

static tl_status grow_slots(tl_pool *pool) {
    size_t mask = pool->slots ? pool->mask * 2 + 1 : 1023;
    uint64_t *slots = tl_alloc_zero(pool->memory, mask + 1, sizeof *slots);
    if (!slots) {
        return TL_ERROR_MEMORY;
    }
    for (size_t i = 0; pool->slots && i <= pool->mask; i++) {
        if (pool->slots[i]) {
            size_t at = pool->slots[i] >> 32;
            while (slots[at & mask]) {
                at++;
            }
            slots[at & mask] = pool->slots[i];
        }
    }
    tl_free(pool->slots);
    pool->slots = slots;
    pool->mask = mask;
    return TL_OK;
}

static tl_status store(tl_pool *pool, tl_text bytes) {
    if (pool->count == UINT32_MAX || bytes.length > UINT32_MAX) {
        return TL_ERROR_LIMIT;
    }
    uint64_t place = (uint64_t)pool->count + (1U << TL_POOL_FIRST_SEGMENT_BITS);
    int top = 63 - __builtin_clzll(place);
    const char ***segment = &pool->segments[top - TL_POOL_FIRST_SEGMENT_BITS];
    if (!*segment) {
        *segment = tl_alloc(pool->memory, (size_t)1 << top, sizeof **segment);
    }
    uint32_t length = (uint32_t)bytes.length;
    char *copy = *segment ? tl_arena_alloc(pool->memory, &pool->bytes, sizeof length + bytes.length + 1) : NULL;
    if (!copy) {
        return TL_ERROR_MEMORY;
    }
    memcpy(copy, &length, sizeof length);
    copy += sizeof length;
    if (length) {
        memcpy(copy, bytes.data, length);
    }
    copy[length] = '\0';
    (*segment)[place - ((uint64_t)1 << top)] = copy;
    pool->count++;
    return TL_OK;
}

static tl_status add_locked(tl_pool *pool, tl_text bytes, uint64_t hash, tl_string *id) {
    if ((size_t)pool->count * 8 >= pool->mask * 5) {
        TL_TRY(grow_slots(pool));
    }
    uint64_t *slot = probe(pool, bytes, hash);
    if (!*slot) {
        TL_TRY(store(pool, bytes));
        *slot = (hash >> 32 << 32) | (pool->count - 1);
    }
    *id = (tl_string)*slot;
    return TL_OK;
}

/* An addition takes far less time than going to sleep and being woken, so a thread first waits awake. */
static void lock_pool(tl_pool *pool) {
    enum { TRIES = 64, PAUSES = 4 };
    for (unsigned try = 0; try < TRIES; try++) {
        if (pthread_mutex_trylock(&pool->lock) == 0) {
            return;
        }
        for (unsigned pause = 0; pause < PAUSES; pause++) {
#if defined(__x86_64__)
            __builtin_ia32_pause();
#elif defined(__aarch64__)
            __asm__ volatile("isb");
#endif
        }
    }
    pthread_mutex_lock(&pool->lock);
}

static tl_status add_hashed(tl_pool *pool, tl_text bytes, uint64_t hash, tl_string *id) {
    lock_pool(pool);
    tl_status status = add_locked(pool, bytes, hash, id);
    pthread_mutex_unlock(&pool->lock);
    return status;
}

tl_status tl_pool_add(tl_pool *pool, tl_text bytes, tl_string *id) {
    return add_hashed(pool, bytes, tl_hash_bytes(bytes.data, bytes.length, pool->seed), id);
}

tl_status tl_pool_add_repaired(tl_pool *pool, tl_text bytes, tl_string *id) {
    tl_buffer repaired = {0};
    tl_status status = tl_utf8_append_repaired(pool->memory, &repaired, bytes);
    if (status == TL_OK) {
        status = tl_pool_add(pool, (tl_text){repaired.items, repaired.count}, id);
    }
    TL_VECTOR_FREE(&repaired);
    return status;
}

tl_string tl_pool_find(const tl_pool *pool, tl_text bytes) {
    uint64_t hash = tl_hash_bytes(bytes.data, bytes.length, pool->seed);
    pthread_mutex_t *lock = (pthread_mutex_t *)&pool->lock;
    pthread_mutex_lock(lock);
    tl_string id = pool->slots ? (tl_string)*probe(pool, bytes, hash) : TL_NO_STRING;
    pthread_mutex_unlock(lock);
    return id;
}

static tl_status make_recent(tl_interner *interner, size_t size) {
    struct tl_recent_string *recent = tl_alloc_zero(interner->pool->memory, size, sizeof *recent);
    if (!recent) {
        return TL_ERROR_MEMORY;
    }
    tl_free(interner->recent);
    interner->recent = recent;
    interner->mask = size - 1;
    interner->misses = 0;
    return TL_OK;
}

tl_status tl_interner_init(tl_interner *interner, tl_pool *pool, bool is_text) {
    *interner = (tl_interner){.pool = pool, .is_text = is_text};
    return make_recent(interner, FEWEST_RECENT);
}

void tl_interner_free(tl_interner *interner) {
    tl_free(interner->recent);
    interner->recent = NULL;
}

tl_status tl_intern_slowly(tl_interner *interner, tl_text bytes, uint64_t hash, tl_string *id) {
    /* A string that lost its slot has moved to the next, in the same cache line. */
    const struct tl_recent_string *second = &interner->recent[(hash ^ 1) & interner->mask];
    if (tl_recent_holds(second, bytes)) {
        *id = second->id;
        return TL_OK;
    }
    if (interner->is_text && !tl_utf8_is_valid(bytes)) {
        /* A repaired string is never remembered, so that each occurrence is counted however the work is divided. */
        interner->repairs++;
        return tl_pool_add_repaired(interner->pool, bytes, id);
    }
    /* The table grows with the misses: a small trace pays for a small one. */
    if (++interner->misses > interner->mask && interner->mask + 1 < MOST_RECENT) {
        TL_TRY(make_recent(interner, (interner->mask + 1) * 2));
    }
    TL_TRY(add_hashed(interner->pool, bytes, hash, id));
    if (interner->recent[hash & interner->mask].id) {
        interner->recent[(hash ^ 1) & interner->mask] = interner->recent[hash & interner->mask];
    }
    interner->recent[hash & interner->mask] =
        (struct tl_recent_string){tl_pool_get(interner->pool, *id).data, (uint32_t)bytes.length, *id};
    return TL_OK;
}
