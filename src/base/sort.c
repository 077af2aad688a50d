#include "base/sort.h"

#include <string.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/vector.h"

enum { SHORT_RUN = 16, BUCKET_TARGET = 8192, SAMPLES_PER_BUCKET = 8, MOST_BUCKETS = 1 << 15, DIGIT_BITS = 11 };

/* ---- By a comparison ---- */

static void insertion_sort(uint32_t *order, size_t count, tl_compare compare, const void *context) {
    for (size_t i = 1; i < count; i++) {
        uint32_t item = order[i];
        size_t at = i;
        for (; at > 0 && compare(context, order[at - 1], item) > 0; at--) {
            order[at] = order[at - 1];
        }
        order[at] = item;
    }
}

static void merge(uint32_t *order, size_t middle, size_t end, uint32_t *left, tl_compare compare, const void *context) {
    if (compare(context, order[middle - 1], order[middle]) <= 0) {
        return;
    }
    memcpy(left, order, middle * sizeof *order);
    size_t to = 0;
    for (size_t a = 0, b = middle; a < middle;) {
        order[to++] = b < end && compare(context, order[b], left[a]) < 0 ? order[b++] : left[a++];
    }
}

tl_status tl_sort_with(tl_memory *memory, uint32_t *order, size_t count, tl_compare compare, const void *context) {
    for (size_t at = 0; at < count; at += SHORT_RUN) {
        insertion_sort(order + at, TL_MIN(count - at, (size_t)SHORT_RUN), compare, context);
    }
    if (count <= SHORT_RUN) {
        return TL_OK;
    }
    uint32_t *scratch = tl_alloc(memory, count, sizeof *scratch);
    if (!scratch) {
        return TL_ERROR_MEMORY;
    }
    for (size_t width = SHORT_RUN; width < count; width *= 2) {
        for (size_t at = 0; at + width < count; at += 2 * width) {
            merge(order + at, width, TL_MIN(count - at, 2 * width), scratch, compare, context);
        }
    }
    tl_free(scratch);
    return TL_OK;
}

/* ---- By a key ---- */

typedef struct entry {
    uint64_t key; /* above the bucket's least */
    uint32_t item;
} entry;

typedef TL_VECTOR(entry) entry_vector;

typedef struct sorter {
    tl_memory *memory;
    const int64_t *wide_keys;
    const uint32_t *narrow_keys;
    size_t count;
    uint32_t *order;
    size_t bucket_count; /* a power of two */
    int64_t *lowest;     /* per bucket, the least key that it takes */
    size_t part_size;    /* the input is counted and scattered in parts, one per thread */
    uint32_t *cursors;   /* per part and bucket: first a count, then where its next item goes */
    uint32_t *starts;    /* per bucket, and one more */
    entry_vector scratch[TL_MAX_THREADS];
} sorter;

TL_INLINE int64_t key_of(const sorter *self, size_t item) {
    return self->wide_keys ? self->wide_keys[item] : (int64_t)self->narrow_keys[item];
}

/* Least significant digit first. Returns which of the two arrays holds the result. */
static entry *radix_sort(entry *from, entry *to, size_t count, unsigned bits) {
    unsigned widest = count < 512 ? 6 : DIGIT_BITS;
    unsigned passes = (bits + widest - 1) / widest;
    unsigned width = (bits + passes - 1) / passes;
    uint64_t mask = ((uint64_t)1 << width) - 1;
    uint32_t places[1 << DIGIT_BITS];
    for (unsigned shift = 0; shift < bits; shift += width) {
        memset(places, 0, sizeof *places << width);
        for (size_t i = 0; i < count; i++) {
            places[from[i].key >> shift & mask]++;
        }
        uint32_t total = 0;
        for (size_t digit = 0; digit <= mask; digit++) {
            uint32_t size = places[digit];
            places[digit] = total;
            total += size;
        }
        for (size_t i = 0; i < count; i++) {
            to[places[from[i].key >> shift & mask]++] = from[i];
        }
        entry *filled = to;
        to = from;
        from = filled;
    }
    return from;
}

static tl_status sort_run(sorter *self, uint32_t *order, size_t count, unsigned worker) {
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        int64_t key = key_of(self, order[i]);
        sorted &= key >= most;
        least = TL_MIN(least, key);
        most = TL_MAX(most, key);
    }
    if (sorted) {
        return TL_OK;
    }
    TL_TRY(TL_RESERVE(self->memory, &self->scratch[worker], 2 * count));
    entry *entries = self->scratch[worker].items;
    for (size_t i = 0; i < count; i++) {
        entries[i] = (entry){(uint64_t)key_of(self, order[i]) - (uint64_t)least, order[i]};
    }
    unsigned bits = 64 - (unsigned)__builtin_clzll((uint64_t)most - (uint64_t)least);
    const entry *result = radix_sort(entries, entries + count, count, bits);
    for (size_t i = 0; i < count; i++) {
        order[i] = result[i].item;
    }
    return TL_OK;
}

/* Traces come in long runs that are nearly sorted, so the previous key's bucket is usually right. */
TL_INLINE size_t bucket_of(const sorter *self, int64_t key, size_t guess) {
    if (key >= self->lowest[guess] && key < self->lowest[guess + 1]) {
        return guess;
    }
    size_t bucket = 0;
    for (size_t step = self->bucket_count / 2; step; step /= 2) {
        bucket += self->lowest[bucket + step] <= key ? step : 0;
    }
    return bucket;
}

static tl_status count_part(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const sorter *self = context;
    uint32_t *counts = self->cursors + begin / self->part_size * self->bucket_count;
    for (size_t i = begin, bucket = 0; i < end; i++) {
        bucket = bucket_of(self, key_of(self, i), bucket);
        counts[bucket]++;
    }
    return TL_OK;
}

static tl_status scatter_part(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const sorter *self = context;
    uint32_t *cursors = self->cursors + begin / self->part_size * self->bucket_count;
    for (size_t i = begin, bucket = 0; i < end; i++) {
        bucket = bucket_of(self, key_of(self, i), bucket);
        self->order[cursors[bucket]++] = (uint32_t)i;
    }
    return TL_OK;
}

static tl_status sort_bucket(void *context, size_t bucket, unsigned worker) {
    sorter *self = context;
    return sort_run(self, self->order + self->starts[bucket], self->starts[bucket + 1] - self->starts[bucket], worker);
}

/* Bucket borders are quantiles of a sample, so bursts and outliers fill the buckets as evenly as a steady load. */
static tl_status choose_borders(sorter *self) {
    size_t sample_count = self->bucket_count * SAMPLES_PER_BUCKET;
    uint32_t *samples = self->order;
    size_t stride = self->count / sample_count;
    uint64_t random = self->count;
    for (size_t i = 0; i < sample_count; i++) {
        samples[i] = (uint32_t)(i * stride + tl_random_next(&random) % stride);
    }
    TL_TRY(sort_run(self, samples, sample_count, 0));
    for (size_t bucket = 0; bucket < self->bucket_count; bucket++) {
        self->lowest[bucket] = bucket ? key_of(self, samples[bucket * SAMPLES_PER_BUCKET]) : INT64_MIN;
    }
    self->lowest[self->bucket_count] = INT64_MAX;
    return TL_OK;
}

static tl_status sort_in_buckets(sorter *self, unsigned threads) {
    self->bucket_count = 2;
    while (self->bucket_count * BUCKET_TARGET < self->count && self->bucket_count < MOST_BUCKETS) {
        self->bucket_count *= 2;
    }
    self->part_size = self->count / threads + 1;
    self->lowest = tl_alloc(self->memory, self->bucket_count + 1, sizeof *self->lowest);
    self->starts = tl_alloc(self->memory, self->bucket_count + 1, sizeof *self->starts);
    self->cursors = tl_alloc_zero(self->memory, threads * self->bucket_count, sizeof *self->cursors);
    if (!self->lowest || !self->starts || !self->cursors) {
        return TL_ERROR_MEMORY;
    }
    TL_TRY(choose_borders(self));
    TL_TRY(tl_parallel_ranges(threads, self->count, self->part_size, count_part, self));
    uint32_t total = 0;
    for (size_t bucket = 0; bucket < self->bucket_count; bucket++) {
        self->starts[bucket] = total;
        for (size_t part = 0; part < threads; part++) {
            uint32_t *cursor = &self->cursors[part * self->bucket_count + bucket];
            uint32_t size = *cursor;
            *cursor = total;
            total += size;
        }
    }
    self->starts[self->bucket_count] = total;
    TL_TRY(tl_parallel_ranges(threads, self->count, self->part_size, scatter_part, self));
    return tl_parallel_for(threads, self->bucket_count, sort_bucket, self);
}

static tl_status sort_by_key(sorter *self, unsigned threads) {
    size_t sorted = 1;
    while (sorted < self->count && key_of(self, sorted - 1) <= key_of(self, sorted)) {
        sorted++;
    }
    tl_status status = TL_OK;
    if (sorted >= self->count || self->count <= 4 * BUCKET_TARGET) {
        for (size_t i = 0; i < self->count; i++) {
            self->order[i] = (uint32_t)i;
        }
        status = sorted >= self->count ? TL_OK : sort_run(self, self->order, self->count, 0);
    } else {
        status = sort_in_buckets(self, TL_MAX(threads, 1U));
    }
    tl_free(self->lowest);
    tl_free(self->starts);
    tl_free(self->cursors);
    for (size_t i = 0; i < TL_MAX_THREADS; i++) {
        tl_free(self->scratch[i].items);
    }
    return status;
}

tl_status tl_sort_by_i64(tl_memory *memory, unsigned threads, const int64_t *keys, size_t count, uint32_t *order) {
    return sort_by_key(&(sorter){.memory = memory, .wide_keys = keys, .count = count, .order = order}, threads);
}

tl_status tl_sort_by_u32(tl_memory *memory, unsigned threads, const uint32_t *keys, size_t count, uint32_t *order) {
    return sort_by_key(&(sorter){.memory = memory, .narrow_keys = keys, .count = count, .order = order}, threads);
}
