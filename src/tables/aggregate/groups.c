#include "tables/aggregate/groups.h"

#include "base/hash.h"

/* While the slots fit the CPU's cache, they stay so sparse that the first probe is nearly always right. */
enum { FIRST_SLOTS = 256, SPARSE_SLOTS = 1 << 16, SPARSENESS = 32 };

TL_INLINE uint64_t mix(uint64_t hash, int64_t key) {
    return tl_fold_multiply(hash ^ (uint64_t)key, 0x9e3779b97f4a7c15U);
}

static tl_status grow_slots(tl_groups *self) {
    size_t size = self->slots ? (self->mask + 1) * 4 : FIRST_SLOTS;
    uint32_t *slots = tl_alloc_zero(self->memory, size, sizeof *slots);
    if (!slots) {
        return TL_ERROR_MEMORY;
    }
    for (size_t group = 0; group < self->count; group++) {
        uint64_t at = self->seed;
        for (size_t key = 0; key < self->key_count; key++) {
            at = mix(at, tl_group_record(self, group)[key]);
        }
        for (; slots[at & (size - 1)]; at++) {
        }
        slots[at & (size - 1)] = (uint32_t)group + 1;
    }
    tl_free(self->slots);
    self->slots = slots;
    self->mask = size - 1;
    return TL_OK;
}

tl_status tl_groups_add_only(tl_groups *groups) {
    TL_TRY(TL_RESERVE(groups->memory, &groups->words, groups->width));
    memcpy(tl_group_record(groups, groups->count++), groups->blank, groups->width * sizeof *groups->blank);
    groups->words.count += groups->width;
    return TL_OK;
}

static tl_status add_group(tl_groups *self, const int64_t *const *keys, size_t row, size_t slot) {
    TL_TRY(tl_groups_add_only(self));
    for (size_t key = 0; key < self->key_count; key++) {
        tl_group_record(self, self->count - 1)[key] = keys[key][row];
    }
    self->slots[slot] = (uint32_t)self->count;
    return self->count * (self->mask < SPARSE_SLOTS - 1 ? SPARSENESS : 2) > self->mask ? grow_slots(self) : TL_OK;
}

/* Goes on until a row has no group; `slot` is then where that belongs. `key_count` is a constant where it is small. */
TL_INLINE size_t find_known(const tl_groups *self, size_t key_count, const int64_t *const *keys, size_t row,
                            size_t count, uint32_t *restrict found, size_t *slot) {
    const tl_groups table = *self;
    for (; row < count; row++) {
        uint64_t at = table.seed;
        for (size_t key = 0; key < key_count; key++) {
            at = mix(at, keys[key][row]);
        }
        for (;; at++) {
            uint32_t entry = table.slots[at & table.mask];
            if (TL_UNLIKELY(!entry)) {
                *slot = at & table.mask;
                return row;
            }
            const int64_t *record = tl_group_record(&table, entry - 1);
            int64_t difference = 0;
            for (size_t key = 0; key < key_count; key++) {
                difference |= record[key] ^ keys[key][row];
            }
            if (TL_LIKELY(!difference)) {
                found[row] = entry - 1;
                break;
            }
        }
    }
    return row;
}

tl_status tl_groups_find(tl_groups *groups, const int64_t *const *keys, size_t count, uint32_t *found) {
    TL_TRY(groups->slots ? TL_OK : grow_slots(groups));
    for (size_t row = 0;; row++) {
        size_t slot = 0;
        row = groups->key_count == 1   ? find_known(groups, 1, keys, row, count, found, &slot)
              : groups->key_count == 2 ? find_known(groups, 2, keys, row, count, found, &slot)
                                       : find_known(groups, groups->key_count, keys, row, count, found, &slot);
        if (row == count) {
            return TL_OK;
        }
        found[row] = (uint32_t)groups->count;
        TL_TRY(add_group(groups, keys, row, slot));
    }
}

void tl_groups_free(tl_groups *groups) {
    TL_VECTOR_FREE(&groups->words);
    tl_free(groups->slots);
    groups->slots = NULL;
}
