#include "base/sort.h"

#include <string.h>

#include "base/hash.h"
#include "base/parallel.h"
#include "base/vector.h"

enum { SHORT_RUN = 16, BUCKET_TARGET = 8192, SAMPLES_PER_BUCKET = 8, MOST_BUCKETS = 1 << 15, DIGIT_BITS = 11 };
enum { SPARE_MOVES = 1024, MOST_MERGED_RUNS = 8, FEWEST_PARTS = 32, INSERTION_GRAIN = 1 << 16 };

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

tl_status tl_sort_all_with(tl_memory *memory, uint32_t *order, size_t count, tl_compare compare, const void *context) {
    for (size_t item = 0; item < count; item++) {
        order[item] = (uint32_t)item;
    }
    return tl_sort_with(memory, order, count, compare, context);
}

/* ---- By a key ---- */

typedef TL_VECTOR(uint64_t) entry_vector;

/* One of the two is NULL. */
typedef struct key_array {
    const int64_t *wide;
    const uint32_t *narrow;
} key_array;

typedef struct sorter {
    tl_memory *memory;
    key_array keys;
    size_t count;
    uint32_t *order;
    tl_compare compare_ties; /* or NULL */
    const void *context;
    size_t bucket_count; /* a power of two */
    int64_t *lowest;     /* per bucket, the least key that it takes */
    size_t part_size;    /* the input is counted and scattered in parts */
    uint32_t *cursors;   /* per part and bucket: first a count, then where its next item goes */
    uint32_t *starts;    /* per bucket, and one more */
    entry_vector scratch[TL_MAX_THREADS];
} sorter;

TL_INLINE int64_t key_at(key_array keys, size_t item) {
    return keys.wide ? keys.wide[item] : (int64_t)keys.narrow[item];
}

static void counts_to_places(uint32_t *places, size_t digits) {
    uint32_t total = 0;
    for (size_t digit = 0; digit < digits; digit++) {
        uint32_t size = places[digit];
        places[digit] = total;
        total += size;
    }
}

/* By `bits` bits from `shift` on, the least significant digit first. Returns which of the arrays holds the result. */
static uint64_t *radix_sort(uint64_t *from, uint64_t *to, size_t count, unsigned shift, unsigned bits) {
    unsigned widest = count < 512 ? 6 : DIGIT_BITS;
    unsigned passes = (bits + widest - 1) / widest;
    unsigned width = (bits + passes - 1) / passes;
    uint64_t mask = ((uint64_t)1 << width) - 1;
    uint32_t tables[2][1 << DIGIT_BITS];
    memset(tables[0], 0, sizeof **tables << width);
    for (size_t i = 0; i < count; i++) {
        tables[0][from[i] >> shift & mask]++;
    }
    for (unsigned pass = 0; pass < passes; pass++, shift += width) {
        uint32_t *places = tables[pass % 2];
        uint32_t *next_counts = tables[1 - pass % 2];
        counts_to_places(places, mask + 1);
        if (pass + 1 < passes) {
            memset(next_counts, 0, sizeof *next_counts << width);
            for (size_t i = 0; i < count; i++) {
                uint64_t entry = from[i];
                to[places[entry >> shift & mask]++] = entry;
                next_counts[entry >> shift >> width & mask]++;
            }
        } else {
            for (size_t i = 0; i < count; i++) {
                to[places[from[i] >> shift & mask]++] = from[i];
            }
        }
        uint64_t *filled = to;
        to = from;
        from = filled;
    }
    return from;
}

/* Runs take turns in a pattern that a processor foresees, so branches are quicker here than arithmetic. */
static void merge_entries(uint64_t *entries, size_t middle, size_t end, uint64_t *left) {
    memcpy(left, entries, middle * sizeof *entries);
    for (size_t a = 0, b = middle, to = 0; a < middle; a++) {
        uint64_t first = left[a];
        while (b < end && entries[b] < first) {
            entries[to++] = entries[b++];
        }
        entries[to++] = first;
    }
}

static unsigned bit_length(uint64_t number) {
    return 64 - (unsigned)__builtin_clzll(number | 1);
}

/* Sorted `entries` may stand in for the items' keys, which saves fetching those. */
TL_INLINE tl_status sort_ties(const sorter *self, uint32_t *order, size_t count, const uint64_t *entries,
                              unsigned item_bits) {
    for (size_t first = 0, next = 1; self->compare_ties && next < count; first = next++) {
        while (next < count &&
               TL_UNLIKELY(entries ? !((entries[first] ^ entries[next]) >> item_bits)
                                   : key_at(self->keys, order[first]) == key_at(self->keys, order[next]))) {
            next++;
        }
        if (next - first > 1) {
            TL_TRY(tl_sort_with(self->memory, order + first, next - first, self->compare_ties, self->context));
        }
    }
    return TL_OK;
}

/* An entry is one word: the item, and above it the key's distance from some base. */
static unsigned item_bits_of(const sorter *self) {
    return bit_length(self->count - 1);
}

/* Puts the items of sorted entries into `order`. */
static tl_status take_items(const sorter *self, const uint64_t *entries, size_t count, uint32_t *order) {
    unsigned item_bits = item_bits_of(self);
    uint64_t mask = ((uint64_t)1 << item_bits) - 1;
    uint64_t ties = 0; /* in its sign */
    order[0] = (uint32_t)(entries[0] & mask);
    for (size_t i = 1; i < count; i++) {
        order[i] = (uint32_t)(entries[i] & mask);
        ties |= ((entries[i] ^ entries[i - 1]) >> item_bits) - 1;
    }
    return ties >> 63 ? sort_ties(self, order, count, entries, item_bits) : TL_OK;
}

/* Stretches whose keys are in order. */
typedef struct runs {
    size_t count;
    size_t starts[MOST_MERGED_RUNS + 1];
} runs;

/* A profiler's tables are each in order, so a trace is often a few runs. Makes their entries. False if there are more,
 * or if a key is too far from the first for an entry to hold it. */
static bool find_runs(const sorter *self, const uint32_t *order, size_t count, uint64_t *entries, runs *found) {
    unsigned item_bits = item_bits_of(self);
    uint64_t reach = (uint64_t)1 << (63 - item_bits);
    int64_t first = key_at(self->keys, order[0]);
    uint64_t base = (uint64_t)TL_MAX(first, INT64_MIN + (int64_t)reach) - reach;
    size_t i = 0;
    for (found->count = 0; i < count && found->count < MOST_MERGED_RUNS; found->starts[++found->count] = i) {
        int64_t least = key_at(self->keys, order[i]);
        int64_t most = least;
        for (int64_t key; i < count && (key = key_at(self->keys, order[i])) >= most; most = key, i++) {
            entries[i] = ((uint64_t)key - base) << item_bits | order[i];
        }
        if (least < (int64_t)base || (uint64_t)most - base >= 2 * reach) {
            return false;
        }
    }
    return i == count;
}

/* The shortest neighbours first. */
static void merge_runs(uint64_t *entries, uint64_t *spare, runs *all) {
    for (size_t *starts = all->starts; all->count > 1; all->count--) {
        size_t *pair = starts;
        for (size_t *other = starts + 1; other + 1 < starts + all->count; other++) {
            pair = other[2] - other[0] < pair[2] - pair[0] ? other : pair;
        }
        merge_entries(entries + pair[0], pair[1] - pair[0], pair[2] - pair[0], spare);
        memmove(pair + 1, pair + 2, (size_t)(starts + all->count - 1 - pair) * sizeof *pair);
    }
}

/* Where the keys' distances do not fit into entries, their low bits are sorted first, and then the rest. */
static tl_status sort_by_digits(const sorter *self, uint32_t *order, size_t count, uint64_t *entries) {
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = TL_MIN(least, key_at(self->keys, order[i]));
        most = TL_MAX(most, key_at(self->keys, order[i]));
    }
    unsigned item_bits = item_bits_of(self);
    unsigned bits = bit_length((uint64_t)most - (uint64_t)least);
    for (unsigned done = 0; done < bits; done += 64 - item_bits) {
        for (size_t i = 0; i < count; i++) {
            entries[i] = ((uint64_t)key_at(self->keys, order[i]) - (uint64_t)least) >> done << item_bits | order[i];
        }
        const uint64_t *result =
            radix_sort(entries, entries + count, count, item_bits, TL_MIN(bits - done, 64 - item_bits));
        if (bits <= 64 - item_bits) {
            return take_items(self, result, count, order);
        }
        for (size_t i = 0; i < count; i++) {
            order[i] = (uint32_t)(result[i] & (((uint64_t)1 << item_bits) - 1));
        }
    }
    return sort_ties(self, order, count, NULL, 0);
}

/* The items come in ascending order. */
static tl_status sort_items(sorter *self, uint32_t *order, size_t count, unsigned worker) {
    size_t sorted = 1;
    while (sorted < count && key_at(self->keys, order[sorted - 1]) <= key_at(self->keys, order[sorted])) {
        sorted++;
    }
    if (sorted >= count) {
        return sort_ties(self, order, count, NULL, 0);
    }
    TL_TRY(TL_RESERVE(self->memory, &self->scratch[worker], 2 * count));
    uint64_t *entries = self->scratch[worker].items;
    runs found = {0};
    if (!find_runs(self, order, count, entries, &found)) {
        return sort_by_digits(self, order, count, entries);
    }
    merge_runs(entries, entries + count, &found);
    return take_items(self, entries, count, order);
}

TL_INLINE size_t bucket_of(const sorter *self, int64_t key) {
    size_t bucket = 0;
    for (size_t step = self->bucket_count / 2; step; step /= 2) {
        bucket += self->lowest[bucket + step] <= key ? step : 0;
    }
    return bucket;
}

/* Traces come in long runs that are nearly sorted, so the items after `first` usually share its bucket. */
TL_INLINE size_t end_of_run(const sorter *self, size_t bucket, size_t first, size_t end) {
    uint64_t lowest = (uint64_t)self->lowest[bucket];
    uint64_t width = (uint64_t)self->lowest[bucket + 1] - lowest;
    size_t next = first + 1;
    while (next < end && (uint64_t)key_at(self->keys, next) - lowest < width) {
        next++;
    }
    return next;
}

static tl_status count_part(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const sorter *self = context;
    uint32_t *counts = self->cursors + begin / self->part_size * self->bucket_count;
    for (size_t i = begin; i < end;) {
        size_t bucket = bucket_of(self, key_at(self->keys, i));
        size_t next = end_of_run(self, bucket, i, end);
        counts[bucket] += (uint32_t)(next - i);
        i = next;
    }
    return TL_OK;
}

static tl_status scatter_part(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const sorter *self = context;
    uint32_t *cursors = self->cursors + begin / self->part_size * self->bucket_count;
    for (size_t i = begin; i < end;) {
        size_t bucket = bucket_of(self, key_at(self->keys, i));
        size_t next = end_of_run(self, bucket, i, end);
        uint32_t *place = self->order + cursors[bucket];
        cursors[bucket] += (uint32_t)(next - i);
        for (; i < next; i++) {
            *place++ = (uint32_t)i;
        }
    }
    return TL_OK;
}

static tl_status sort_bucket(void *context, size_t bucket, unsigned worker) {
    sorter *self = context;
    uint32_t *order = self->order + self->starts[bucket];
    size_t count = self->starts[bucket + 1] - self->starts[bucket];
    return sort_items(self, order, count, worker);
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
    tl_compare compare_ties = self->compare_ties;
    self->compare_ties = NULL;
    TL_TRY(sort_items(self, samples, sample_count, 0));
    self->compare_ties = compare_ties;
    for (size_t bucket = 0; bucket < self->bucket_count; bucket++) {
        self->lowest[bucket] = bucket ? key_at(self->keys, samples[bucket * SAMPLES_PER_BUCKET]) : INT64_MIN;
    }
    self->lowest[self->bucket_count] = INT64_MAX;
    return TL_OK;
}

static size_t parts_for(tl_threads threads) {
    return threads.count > 1 ? TL_MAX(threads.count, (size_t)FEWEST_PARTS) : 1;
}

static tl_status sort_in_buckets(sorter *self, tl_threads threads) {
    self->bucket_count = 2;
    while (self->bucket_count * BUCKET_TARGET < self->count && self->bucket_count < MOST_BUCKETS) {
        self->bucket_count *= 2;
    }
    size_t parts = parts_for(threads);
    self->part_size = self->count / parts + 1;
    self->lowest = tl_alloc(self->memory, self->bucket_count + 1, sizeof *self->lowest);
    self->starts = tl_alloc(self->memory, self->bucket_count + 1, sizeof *self->starts);
    self->cursors = tl_alloc_zero(self->memory, parts * self->bucket_count, sizeof *self->cursors);
    if (!self->lowest || !self->starts || !self->cursors) {
        return TL_ERROR_MEMORY;
    }
    TL_TRY(choose_borders(self));
    TL_TRY(tl_parallel_ranges(threads, self->count, self->part_size, count_part, self));
    uint32_t total = 0;
    for (size_t bucket = 0; bucket < self->bucket_count; bucket++) {
        self->starts[bucket] = total;
        for (size_t part = 0; part < parts; part++) {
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

/* Puts `item` at place `at` of the order, or as far back towards `begin` as it belongs. Gives how far that is. */
TL_INLINE size_t insert(const sorter *self, size_t begin, size_t at, uint32_t item) {
    size_t place = at;
    for (int64_t key = key_at(self->keys, item); place > begin && key_at(self->keys, self->order[place - 1]) > key;
         place--) {
        self->order[place] = self->order[place - 1];
    }
    self->order[place] = item;
    return at - place;
}

/* Insertion sort, for keys that are in order or nearly so. It ends the job with TL_ERROR_CANCELLED if they are not. */
static tl_status insert_range(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const sorter *self = context;
    uint32_t *order = self->order;
    int64_t most = INT64_MIN;
    size_t moves = 0;
    for (size_t i = begin; i < end; i++) {
        int64_t key = key_at(self->keys, i);
        order[i] = (uint32_t)i;
        if (TL_UNLIKELY(key < most)) {
            moves += insert(self, begin, i, (uint32_t)i);
            if (moves > (i - begin) / 2 + SPARE_MOVES) {
                return TL_ERROR_CANCELLED;
            }
        }
        most = TL_MAX(most, key);
    }
    return TL_OK;
}

/* Goes on inserting where sorted ranges meet. False if too much would have to move. */
static bool join_ranges(const sorter *self) {
    size_t moves = 0;
    for (size_t border = INSERTION_GRAIN; border < self->count; border += INSERTION_GRAIN) {
        size_t end = TL_MIN(border + INSERTION_GRAIN, self->count);
        for (size_t i = border, moved = 1; i < end && moved && moves <= self->count / 2; i++) {
            moved = insert(self, 0, i, self->order[i]);
            moves += moved;
        }
    }
    return moves <= self->count / 2;
}

/* The first place in the sorted order, from `at` on, whose key is not that of the place before. */
static size_t end_of_tie(const sorter *self, size_t at) {
    while (at && at < self->count && key_at(self->keys, self->order[at - 1]) == key_at(self->keys, self->order[at])) {
        at++;
    }
    return at;
}

typedef struct tie_ranges {
    const sorter *sorter;
    size_t starts[TL_MAX_THREADS + 1];
} tie_ranges;

static tl_status sort_ties_in_range(void *context, size_t range, unsigned worker) {
    (void)worker;
    const tie_ranges *self = context;
    return sort_ties(self->sorter, self->sorter->order + self->starts[range],
                     self->starts[range + 1] - self->starts[range], NULL, 0);
}

static tl_status sort_all_ties(const sorter *self, tl_threads threads) {
    threads = tl_threads_at_most(threads, self->count / INSERTION_GRAIN);
    size_t parts = parts_for(threads);
    tie_ranges ranges = {self};
    for (size_t range = 1; range <= parts; range++) {
        ranges.starts[range] = end_of_tie(self, TL_MAX(ranges.starts[range - 1], self->count * range / parts));
    }
    return tl_parallel_for(threads, parts, sort_ties_in_range, &ranges);
}

/* Inserting would find out the same, but may get far before it does. */
static bool is_far_from_sorted(const sorter *self) {
    enum { SAMPLES = 64 };
    size_t stride = self->count / SAMPLES;
    bool falls = false;
    for (size_t i = 1; stride > SPARE_MOVES && i < SAMPLES; i++) {
        falls |= key_at(self->keys, (i - 1) * stride) > key_at(self->keys, i * stride);
    }
    return falls;
}

static tl_status sort_by_key(sorter *self, tl_threads threads) {
    if (!is_far_from_sorted(self) &&
        tl_parallel_ranges(threads, self->count, INSERTION_GRAIN, insert_range, self) == TL_OK && join_ranges(self)) {
        return self->compare_ties ? sort_all_ties(self, threads) : TL_OK;
    }
    tl_status status;
    if (self->count <= 4 * BUCKET_TARGET) {
        for (size_t i = 0; i < self->count; i++) {
            self->order[i] = (uint32_t)i;
        }
        status = sort_items(self, self->order, self->count, 0);
    } else {
        status = sort_in_buckets(self, threads);
    }
    tl_free(self->lowest);
    tl_free(self->starts);
    tl_free(self->cursors);
    for (size_t i = 0; i < TL_MAX_THREADS; i++) {
        tl_free(self->scratch[i].items);
    }
    return status;
}

tl_status tl_sort_by_i64(tl_memory *memory, tl_threads threads, const int64_t *keys, size_t count, uint32_t *order) {
    return sort_by_key(&(sorter){.memory = memory, .keys.wide = keys, .count = count, .order = order}, threads);
}

tl_status tl_sort_by_u32(tl_memory *memory, tl_threads threads, const uint32_t *keys, size_t count, uint32_t *order) {
    return sort_by_key(&(sorter){.memory = memory, .keys.narrow = keys, .count = count, .order = order}, threads);
}

tl_status tl_sort_by_key_then(tl_memory *memory, tl_threads threads, const int64_t *wide_keys,
                              const uint32_t *narrow_keys, size_t count, uint32_t *order, tl_compare compare,
                              const void *context) {
    return sort_by_key(&(sorter){memory, {wide_keys, narrow_keys}, count, order, compare, context}, threads);
}
