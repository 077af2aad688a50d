#include "query/groups.h"

#include "base/dispatch.h"
#include "base/sort.h"
#include "query/plan.h"

/* While the slots fit the CPU's cache, they stay so sparse that the first probe is nearly always right. */
enum { FIRST_SLOTS = 256, SPARSE_SLOTS = 1 << 16, SPARSENESS = 32 };
enum { MOST_CODES = 1 << 19, CODES_PER_LINE = 16 };
enum { SHORTEST_RUN = 8, RUN_PIECE = 128, MOST_RUNS = TL_BLOCK / SHORTEST_RUN + 2 };

/* ---- By keys ---- */

TL_INLINE uint64_t mix(uint64_t hash, int64_t key) {
    return tl_fold_multiply(hash ^ (uint64_t)key, 0x9e3779b97f4a7c15U);
}

static bool is_crowded(size_t groups, size_t slots) {
    return groups * (slots < SPARSE_SLOTS ? SPARSENESS : 2) >= slots;
}

static tl_status grow_slots(tl_groups *self) {
    size_t size = FIRST_SLOTS;
    for (; is_crowded(self->count, size); size *= 4) {
    }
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

TL_INLINE tl_status add_group(tl_groups *self, size_t key_count, const int64_t *const *keys, size_t row) {
    TL_TRY(tl_groups_add_only(self));
    for (size_t key = 0; key < key_count; key++) {
        tl_group_record(self, self->count - 1)[key] = keys[key][row];
    }
    return TL_OK;
}

/* Keys that ascend, as buckets of time do, can only be the last group's or new. Goes on until one descends. */
static tl_status find_ascending(tl_groups *self, const int64_t *const *keys, size_t *row, size_t end, uint32_t *found) {
    for (; *row < end; ++*row) {
        int order = !self->count;
        for (size_t key = 0; !order && key < self->key_count; key++) {
            order = TL_COMPARE(keys[key][*row], tl_group_record(self, self->count - 1)[key]);
        }
        if (order < 0) {
            return grow_slots(self);
        }
        TL_TRY(order ? add_group(self, self->key_count, keys, *row) : TL_OK);
        found[*row] = (uint32_t)self->count - 1;
    }
    return TL_OK;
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

static tl_status find_by_keys(tl_groups *self, const int64_t *const *keys, size_t row, size_t end, uint32_t *found) {
    size_t key_count = self->key_count;
    TL_TRY(self->slots ? TL_OK : find_ascending(self, keys, &row, end, found));
    for (; row < end; row++) {
        size_t slot = 0;
        row = key_count == 1   ? find_known(self, 1, keys, row, end, found, &slot)
              : key_count == 2 ? find_known(self, 2, keys, row, end, found, &slot)
                               : find_known(self, key_count, keys, row, end, found, &slot);
        if (row < end) {
            found[row] = (uint32_t)self->count;
            TL_TRY(add_group(self, key_count, keys, row));
            self->slots[slot] = (uint32_t)self->count;
            TL_TRY(is_crowded(self->count, self->mask + 1) ? grow_slots(self) : TL_OK);
        }
    }
    return TL_OK;
}

tl_status tl_groups_find(tl_groups *groups, const int64_t *const *keys, size_t count, uint32_t *found) {
    return find_by_keys(groups, keys, 0, count, found);
}

tl_status tl_groups_prepare_seeking(tl_groups *groups) {
    return groups->slots ? TL_OK : grow_slots(groups);
}

void tl_groups_seek(const tl_groups *groups, const int64_t *const *keys, size_t count, uint32_t *found) {
    for (size_t row = 0, slot; row < count; row++) {
        row = groups->key_count == 1 ? find_known(groups, 1, keys, row, count, found, &slot)
                                     : find_known(groups, groups->key_count, keys, row, count, found, &slot);
        if (row < count) {
            found[row] = TL_NONE;
        }
    }
}

/* ---- By codes: strings, labels and most ids are small numbers, which need no hash ---- */

static tl_status make_room_for_code(tl_groups *self, uint32_t place) {
    if (place < self->code_count) {
        return TL_OK;
    }
    size_t count = (size_t)2 << (63 - __builtin_clzll(place | FIRST_SLOTS));
    uint32_t *grown = tl_realloc(self->memory, self->by_code, count, sizeof *grown);
    if (!grown) {
        return TL_ERROR_MEMORY;
    }
    memset(grown + self->code_count, 0, (count - self->code_count) * sizeof *grown);
    self->by_code = grown;
    self->code_count = count;
    return TL_OK;
}

static tl_status find_by_codes(tl_groups *self, const int64_t *const *keys, const uint32_t *codes, size_t count,
                               uint32_t *found) {
    for (size_t row = 0; row < count; row++) {
        uint32_t place = codes[row] + 1;
        if (place >= MOST_CODES) {
            self->tries_key_as_code = false;
            return find_by_keys(self, keys, row, count, found);
        }
        TL_TRY(make_room_for_code(self, place));
        if (TL_UNLIKELY(!self->by_code[place])) {
            TL_TRY(find_by_keys(self, keys, row, row + 1, found));
            self->by_code[place] = found[row] + 1;
        }
        found[row] = self->by_code[place] - 1;
    }
    return TL_OK;
}

/* `bits` gets every bit that is set in a word plus `added`. */
TL_INLINE void unite_loop(const uint32_t *words, size_t count, uint32_t added, uint32_t *bits) {
    uint32_t all = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        all |= words[i] + added;
    }
    *bits = all;
}
TL_VECTORISED(unite, (const uint32_t *words, size_t count, uint32_t added, uint32_t *bits), (words, count, added, bits))

/* Checks before and after, in vectors, so that the loop between has no branch. */
static bool look_up(const tl_groups *self, const uint32_t *codes, size_t count, uint32_t *restrict found) {
    uint32_t bits = 0;
    unite(codes, count, 1, &bits);
    if (bits >= self->code_count) {
        return false;
    }
    const uint32_t *by_code = self->by_code;
    size_t row = 0;
    for (; row + CODES_PER_LINE <= count; row += CODES_PER_LINE) {
        tl_prefetch_next_block(codes + row, sizeof *codes);
#pragma GCC unroll 16
        for (size_t i = row; i < row + CODES_PER_LINE; i++) {
            found[i] = by_code[(uint32_t)(codes[i] + 1)] - 1;
        }
    }
    for (; row < count; row++) {
        found[row] = by_code[(uint32_t)(codes[row] + 1)] - 1;
    }
    unite(found, count, 0, &bits);
    return bits != TL_NONE;
}

/* A key that is not small gets a code that is not either. */
TL_INLINE void make_codes_loop(const int64_t *keys, size_t count, uint32_t *restrict codes) {
    for (size_t row = 0; row < count; row++) {
        int64_t key = keys[row];
        codes[row] = (uint32_t)(key == TL_NULL_I64 ? -1 : (uint64_t)key < MOST_CODES ? key : MOST_CODES);
    }
}
TL_VECTORISED(make_codes, (const int64_t *keys, size_t count, uint32_t *codes), (keys, count, codes))

/* ---- Runs ---- */

/* Each sets `changes[row]` where the next row's is another. */
TL_INLINE void mark_new_keys_loop(const int64_t *keys, size_t count, uint8_t *restrict changes) {
    for (size_t row = 0; row + 1 < count; row++) {
        changes[row] |= keys[row] != keys[row + 1];
    }
}
TL_VECTORISED(mark_new_keys, (const int64_t *keys, size_t count, uint8_t *changes), (keys, count, changes))

TL_INLINE void mark_new_codes_loop(const uint32_t *codes, size_t count, uint8_t *restrict changes) {
    for (size_t row = 0; row + 1 < count; row++) {
        changes[row] = codes[row] != codes[row + 1];
    }
}
TL_VECTORISED(mark_new_codes, (const uint32_t *codes, size_t count, uint8_t *changes), (codes, count, changes))

/* A bit for each of 64 bytes that are 0 or 1. */
static uint64_t pack_bytes(const uint8_t *bytes) {
    uint64_t bits = 0;
    for (size_t at = 0; at < 64; at += 8) {
        bits |= tl_load_u64(bytes + at) * 0x0102040810204080U >> 56 << at;
    }
    return bits;
}

/* Of codes if there are any, else of keys. Gives 0 as soon as the runs turn out to be short. */
static size_t find_runs(size_t key_count, const int64_t *const *keys, const uint32_t *codes, size_t count,
                        uint16_t *ends) {
    size_t runs = 0;
    for (size_t first = 0; first < count; first += RUN_PIECE) {
        size_t size = TL_MIN(count - first, (size_t)RUN_PIECE + 1);
        uint8_t changes[RUN_PIECE] = {0};
        if (codes) {
            mark_new_codes(codes + first, size, changes);
        }
        for (size_t key = 0; !codes && key < key_count; key++) {
            mark_new_keys(keys[key] + first, size, changes);
        }
        for (size_t at = 0; at < RUN_PIECE; at += 64) {
            for (uint64_t word = pack_bytes(changes + at); word; word &= word - 1) {
                ends[runs++] = (uint16_t)(first + at + (size_t)__builtin_ctzll(word) + 1);
            }
        }
        if (runs * SHORTEST_RUN > first + size) {
            return 0;
        }
    }
    ends[runs] = (uint16_t)count;
    return runs + 1;
}

static const uint32_t *codes_of_runs(const uint32_t *codes, const tl_grouped *grouped, uint32_t *buffer) {
    for (size_t run = 0; run < grouped->run_count; run++) {
        buffer[run] = codes[grouped->run_ends[run] - 1];
    }
    return grouped->run_count ? buffer : codes;
}

static tl_status assign_runs(tl_groups *self, const int64_t *const *keys, const uint32_t *codes, tl_grouped *grouped) {
    int64_t run_keys[TL_MAX_KEYS][MOST_RUNS];
    uint32_t run_codes[MOST_RUNS];
    const int64_t *columns[TL_MAX_KEYS];
    for (size_t key = 0; key < self->key_count; key++) {
        columns[key] = run_keys[key];
        for (size_t run = 0; run < grouped->run_count; run++) {
            run_keys[key][run] = keys[key][grouped->run_ends[run] - 1];
        }
    }
    return codes ? find_by_codes(self, columns, codes_of_runs(codes, grouped, run_codes), grouped->run_count,
                                 grouped->groups)
                 : tl_groups_find(self, columns, grouped->run_count, grouped->groups);
}

/* ---- Blocks ---- */

bool tl_groups_look_up(const tl_groups *groups, const uint32_t *codes, size_t count, tl_grouped *grouped) {
    uint32_t run_codes[MOST_RUNS];
    grouped->run_count = find_runs(0, NULL, codes, count, grouped->run_ends);
    return look_up(groups, codes_of_runs(codes, grouped, run_codes), grouped->run_count ? grouped->run_count : count,
                   grouped->groups);
}

tl_status tl_groups_assign(tl_groups *groups, const int64_t *const *keys, const uint32_t *codes, size_t count,
                           tl_grouped *grouped) {
    if (!groups->key_count) {
        grouped->run_count = 1;
        grouped->run_ends[0] = (uint16_t)count;
        grouped->groups[0] = 0;
        return TL_OK;
    }
    grouped->run_count = find_runs(groups->key_count, keys, codes, count, grouped->run_ends);
    if (grouped->run_count) {
        return assign_runs(groups, keys, codes, grouped);
    }
    uint32_t made[TL_BLOCK];
    if (!codes && groups->key_count == 1 && groups->tries_key_as_code) {
        make_codes(keys[0], count, made);
        if (look_up(groups, made, count, grouped->groups)) {
            return TL_OK;
        }
        codes = made;
    }
    return codes ? find_by_codes(groups, keys, codes, count, grouped->groups)
                 : tl_groups_find(groups, keys, count, grouped->groups);
}

void tl_groups_free(tl_groups *groups) {
    TL_VECTOR_FREE(&groups->words);
    tl_free(groups->by_code);
    tl_free(groups->slots);
    groups->by_code = groups->slots = NULL;
}
