/* A hash map from a pair of numbers to a row or id. All zero is an empty map. It has no order to depend on. */
#ifndef TL_BASE_MAP_H
#define TL_BASE_MAP_H

#include "base/hash.h"
#include "base/memory.h"

typedef struct tl_map_slot {
    uint64_t a;
    uint64_t b;
    uint32_t value;
    bool used;
} tl_map_slot;

typedef struct tl_map {
    tl_map_slot *slots;
    size_t mask;
    size_t count;
    uint64_t seed;
} tl_map;

/* The key's slot, or the free one where it belongs. The map must have slots. */
TL_INLINE tl_map_slot *tl_map_probe(const tl_map *map, uint64_t a, uint64_t b) {
    for (size_t at = tl_hash_pair(a, b, map->seed);; at++) {
        tl_map_slot *slot = &map->slots[at & map->mask];
        if (!slot->used || (slot->a == a && slot->b == b)) {
            return slot;
        }
    }
}

/* The key's value, or TL_NONE. */
TL_INLINE uint32_t tl_map_get(const tl_map *map, uint64_t a, uint64_t b) {
    if (!map->slots) {
        return TL_NONE;
    }
    const tl_map_slot *slot = tl_map_probe(map, a, b);
    return slot->used ? slot->value : TL_NONE;
}

/* Points `value` at the key's value, which is TL_NONE for a new key. Valid until another key is added. */
tl_status tl_map_entry(tl_memory *memory, tl_map *map, uint64_t a, uint64_t b, uint32_t **value);

tl_status tl_map_put(tl_memory *memory, tl_map *map, uint64_t a, uint64_t b, uint32_t value);
void tl_map_remove(tl_map *map, uint64_t a, uint64_t b);
void tl_map_free(tl_map *map);

#endif
