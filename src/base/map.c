#include "base/map.h"

static tl_status grow(tl_memory *memory, tl_map *map) {
    size_t size = map->slots ? (map->mask + 1) * 2 : 16;
    tl_map grown = {tl_alloc_zero(memory, size, sizeof(tl_map_slot)), size - 1, map->count, tl_random_seed()};
    if (!grown.slots) {
        return TL_ERROR_MEMORY;
    }
    for (size_t i = 0; map->slots && i <= map->mask; i++) {
        if (map->slots[i].used) {
            *tl_map_probe(&grown, map->slots[i].a, map->slots[i].b) = map->slots[i];
        }
    }
    tl_free(map->slots);
    *map = grown;
    return TL_OK;
}

tl_status tl_map_entry(tl_memory *memory, tl_map *map, uint64_t a, uint64_t b, uint32_t **value) {
    tl_map_slot *slot = map->slots ? tl_map_probe(map, a, b) : NULL;
    if (!slot || !slot->used) {
        if (!slot || map->count * 8 >= map->mask * 5) {
            TL_TRY(grow(memory, map));
            slot = tl_map_probe(map, a, b);
        }
        *slot = (tl_map_slot){a, b, TL_NONE, true};
        map->count++;
    }
    *value = &slot->value;
    return TL_OK;
}

tl_status tl_map_put(tl_memory *memory, tl_map *map, uint64_t a, uint64_t b, uint32_t value) {
    uint32_t *entry;
    TL_TRY(tl_map_entry(memory, map, a, b, &entry));
    *entry = value;
    return TL_OK;
}

void tl_map_remove(tl_map *map, uint64_t a, uint64_t b) {
    tl_map_slot *found = map->slots ? tl_map_probe(map, a, b) : NULL;
    if (!found || !found->used) {
        return;
    }
    /* Close the hole with each later key of the run whose home slot is not after it. */
    size_t hole = (size_t)(found - map->slots);
    for (size_t at = (hole + 1) & map->mask; map->slots[at].used; at = (at + 1) & map->mask) {
        size_t home = tl_hash_pair(map->slots[at].a, map->slots[at].b, map->seed);
        if (((at - home) & map->mask) >= ((at - hole) & map->mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].used = false;
    map->count--;
}

void tl_map_free(tl_map *map) {
    tl_free(map->slots);
    *map = (tl_map){0};
}
