/* Seeded hashes. Tables draw their seed at random, so no input can be made to collide in them. */
#ifndef TL_BASE_HASH_H
#define TL_BASE_HASH_H

#include <string.h>

#include "base/error.h"

uint64_t tl_random_seed(void);

TL_INLINE uint64_t tl_load_u64(const void *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

TL_INLINE uint32_t tl_load_u32(const void *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

TL_INLINE uint64_t tl_fold_multiply(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

TL_INLINE uint64_t tl_hash_pair(uint64_t a, uint64_t b, uint64_t seed) {
    uint64_t second_seed = seed * 0x9e3779b97f4a7c15U + 1;
    return tl_fold_multiply(tl_fold_multiply(a ^ seed, b ^ second_seed), 0xd6e8feb86659fd93U);
}

TL_INLINE uint64_t tl_hash_bytes(const void *bytes, size_t length, uint64_t seed) {
    const unsigned char *at = bytes;
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t state = length * 0xd6e8feb86659fd93U;
    if (length >= 16) {
        const unsigned char *last = at + length - 16;
        for (; at < last; at += 16) {
            state = state * 5 + tl_fold_multiply(tl_load_u64(at) ^ seed, tl_load_u64(at + 8) ^ (seed * 3) ^ state);
        }
        a = tl_load_u64(last);
        b = tl_load_u64(last + 8);
    } else if (length >= 8) {
        a = tl_load_u64(at);
        b = tl_load_u64(at + length - 8);
    } else if (length >= 4) {
        a = tl_load_u32(at);
        b = tl_load_u32(at + length - 4);
    } else if (length) {
        a = (uint64_t)at[0] << 16 | (uint64_t)at[length / 2] << 8 | at[length - 1];
    }
    return tl_hash_pair(a, b, seed + state);
}

/* A repeatable stream of random numbers (SplitMix64). */
TL_INLINE uint64_t tl_random_next(uint64_t *state) {
    uint64_t z = (*state += 0x9e3779b97f4a7c15U);
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

#endif
