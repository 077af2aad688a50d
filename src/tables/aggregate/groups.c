#include "tables/aggregate/groups.h"

#include "base/dispatch.h"
#include "tables/aggregate/plan.h"

/* While the slots fit the CPU's cache, they stay so sparse that the first probe is nearly always right. */
enum { FIRST_SLOTS = 256, SPARSE_SLOTS = 1 << 16, SPARSENESS = 32 };
enum { MOST_DIRECT = 1 << 19, SHORTEST_RUN = 8, RUN_PIECE = 128 };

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

static tl_status add_group(tl_groups *self, size_t key_count, const int64_t *const *keys, size_t row, size_t slot) {
    TL_TRY(tl_groups_add_only(self));
    for (size_t key = 0; key < key_count; key++) {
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

static tl_status find_by_hash(tl_groups *groups, size_t key_count, const int64_t *const *keys, size_t count,
                              uint32_t *found) {
    TL_TRY(groups->slots ? TL_OK : grow_slots(groups));
    for (size_t row = 0;; row++) {
        size_t slot = 0;
        row = key_count == 1   ? find_known(groups, 1, keys, row, count, found, &slot)
              : key_count == 2 ? find_known(groups, 2, keys, row, count, found, &slot)
                               : find_known(groups, key_count, keys, row, count, found, &slot);
        if (row == count) {
            return TL_OK;
        }
        found[row] = (uint32_t)groups->count;
        TL_TRY(add_group(groups, key_count, keys, row, slot));
    }
}

tl_status tl_groups_find(tl_groups *groups, const int64_t *const *keys, size_t count, uint32_t *found) {
    return find_by_hash(groups, groups->key_count, keys, count, found);
}

static tl_status grow_direct(tl_groups *self, size_t place) {
    size_t count = (size_t)2 << (63 - __builtin_clzll(place | FIRST_SLOTS));
    uint32_t *direct = tl_realloc(self->memory, self->direct, count, sizeof *direct);
    if (!direct) {
        return TL_ERROR_MEMORY;
    }
    memset(direct + self->direct_count, 0, (count - self->direct_count) * sizeof *direct);
    self->direct = direct;
    self->direct_count = count;
    return TL_OK;
}

/* The sign goes to the lowest bit, so that NULL is small too without a branch. */
TL_INLINE uint64_t direct_place(int64_t key) {
    return (uint64_t)key << 1 | (uint64_t)key >> 63;
}

/* Strings, labels and most ids are small numbers, which need no hash. */
static tl_status find_directly(tl_groups *self, const int64_t *keys, size_t count, uint32_t *found) {
    for (size_t row = 0; row < count; row++) {
        const uint32_t *direct = self->direct;
        for (uint64_t limit = direct ? self->direct_count : 0; row < count; row++) {
            uint64_t place = direct_place(keys[row]);
            if (TL_UNLIKELY(place >= limit || !direct[place])) {
                break;
            }
            found[row] = direct[place] - 1;
        }
        uint64_t place = row < count ? direct_place(keys[row]) : UINT64_MAX;
        bool is_small = place < MOST_DIRECT;
        TL_TRY(find_by_hash(self, 1, &(const int64_t *){keys + row}, is_small ? 1 : count - row, found + row));
        if (!is_small) {
            break;
        }
        TL_TRY(self->direct && place < self->direct_count ? TL_OK : grow_direct(self, place));
        self->direct[place] = found[row] + 1;
    }
    return TL_OK;
}

/* Sets `changes[row]` where the next row's key is another. */
TL_INLINE void mark_changes_loop(const int64_t *keys, size_t count, uint8_t *restrict changes) {
    for (size_t row = 0; row + 1 < count; row++) {
        changes[row] |= keys[row] != keys[row + 1];
    }
}
TL_VECTORISED(mark_changes, (const int64_t *keys, size_t count, uint8_t *changes), (keys, count, changes))

/* Gives 0 as soon as the runs turn out to be short. */
static size_t find_runs(size_t key_count, const int64_t *const *keys, size_t count, uint16_t *ends) {
    size_t runs = 0;
    for (size_t first = 0; first < count; first += RUN_PIECE) {
        size_t size = TL_MIN(count - first, (size_t)RUN_PIECE + 1);
        uint8_t changes[RUN_PIECE] = {0};
        for (size_t key = 0; key < key_count; key++) {
            mark_changes(keys[key] + first, size, changes);
        }
        for (size_t at = 0; at < RUN_PIECE; at += sizeof(uint64_t)) {
            for (uint64_t word = tl_load_u64(changes + at); word; word &= word - 1) {
                ends[runs++] = (uint16_t)(first + at + (size_t)__builtin_ctzll(word) / 8 + 1);
            }
        }
        if (runs * SHORTEST_RUN > first + size) {
            return 0;
        }
    }
    ends[runs] = (uint16_t)count;
    return runs + 1;
}

tl_status tl_groups_sort_out(tl_groups *groups, const int64_t *const *keys, size_t count, tl_grouped *grouped) {
    if (!groups->key_count) {
        grouped->run_count = 1;
        grouped->run_ends[0] = (uint16_t)count;
        grouped->groups[0] = 0;
        return TL_OK;
    }
    grouped->run_count = find_runs(groups->key_count, keys, count, grouped->run_ends);
    if (!grouped->run_count) {
        return groups->key_count == 1 && (groups->direct || count == TL_BLOCK)
                   ? find_directly(groups, keys[0], count, grouped->groups)
                   : tl_groups_find(groups, keys, count, grouped->groups);
    }
    int64_t run_keys[TL_MAX_KEYS][TL_BLOCK / SHORTEST_RUN + 2];
    const int64_t *columns[TL_MAX_KEYS];
    for (size_t key = 0; key < groups->key_count; key++) {
        columns[key] = run_keys[key];
        for (size_t run = 0; run < grouped->run_count; run++) {
            run_keys[key][run] = keys[key][grouped->run_ends[run] - 1];
        }
    }
    return tl_groups_find(groups, columns, grouped->run_count, grouped->groups);
}

void tl_groups_free(tl_groups *groups) {
    tl_free(groups->direct);
    groups->direct = NULL;
    TL_VECTOR_FREE(&groups->words);
    tl_free(groups->slots);
    groups->slots = NULL;
}
