#include <sys/resource.h>

#include "base/map.h"
#include "base/pipeline.h"
#include "base/sort.h"
#include "harness/test.h"

TL_TEST(the_budget_holds_and_is_given_back)
{
    tl_memory memory = {.limit = 10 << 20};
    char *block = tl_alloc(&memory, 1000, 1);
    CHECK(block);
    block[999] = 'x';
    CHECK(!tl_realloc(&memory, block, 11, 1 << 20));
    CHECK(!tl_alloc(&memory, SIZE_MAX / 2, 4));
    block = tl_realloc(&memory, block, 9, 1 << 20);
    CHECK(block && block[999] == 'x');
    tl_free(block);
    CHECK_EQ(memory.used, 0);
}

TL_TEST(a_large_block_keeps_its_content_at_every_size)
{
    static const size_t sizes[] = {
        1000, TL_LARGE_BLOCK - 16, TL_LARGE_BLOCK + 65520, TL_LARGE_BLOCK + 65521, 9 << 20, 5 << 20, 700};
    tl_memory memory = {0};
    uint8_t *block = NULL;
    for (size_t i = 0; i < TL_COUNT(sizes); i++) {
        block = tl_realloc(&memory, block, sizes[i], 1);
        CHECK(block);
        size_t kept = i ? TL_MIN(sizes[i - 1], sizes[i]) : 0;
        CHECK(!kept || (block[0] == i && memcmp(block, block + 1, kept - 1) == 0));
        memset(block, (int)i + 1, sizes[i]);
        tl_trim(block, sizes[i]);
        size_t page = tl_huge_page_from(block, 1);
        CHECK(page == SIZE_MAX || ((uintptr_t)block + page) % TL_LARGE_BLOCK == 0);
    }
    tl_free(block);
    CHECK_EQ(memory.used, 0);
}

TL_TEST(room_is_reserved_only_far_below_every_limit)
{
    tl_memory memory = {.limit = 400 << 20};
    CHECK(tl_memory_can_reserve(&memory, 90 << 20));
    CHECK(!tl_memory_can_reserve(&memory, 110 << 20));
    struct rlimit before;
    struct rlimit lowered;
    CHECK_EQ(getrlimit(RLIMIT_DATA, &before), 0);
    CHECK_EQ(setrlimit(RLIMIT_DATA, &(struct rlimit){200 << 20, before.rlim_max}), 0);
    getrlimit(RLIMIT_DATA, &lowered); /* an emulator may ignore it */
    bool can = tl_memory_can_reserve(&memory, 90 << 20);
    CHECK_EQ(setrlimit(RLIMIT_DATA, &before), 0);
    CHECK_EQ(can, lowered.rlim_cur != 200 << 20);
}

TL_TEST(a_trimmed_block_keeps_its_start_and_grows_again)
{
    enum { WHOLE = 40 << 20, KEPT = (5 << 20) + 3 };
    tl_memory memory = {0};
    uint8_t *block = tl_alloc(&memory, WHOLE, 1);
    CHECK(block);
    memset(block, 7, KEPT);
    bool is_mapped = tl_huge_page_from(block, 0) != SIZE_MAX;
    tl_trim(block, KEPT);
    CHECK_EQ(memory.used >> 20, (is_mapped ? KEPT : WHOLE) >> 20);
    block = tl_realloc(&memory, block, WHOLE, 1);
    CHECK(block && block[0] == 7 && memcmp(block, block + 1, KEPT - 1) == 0);
    block[WHOLE - 1] = 1;
    tl_free(block);
    CHECK_EQ(memory.used, 0);
}

TL_TEST(discarding_a_block_leaves_its_neighbours_whole)
{
    enum { BLOCKS = 9 };
    static const size_t sizes[] = {100, 70001, TL_LARGE_BLOCK - 17, TL_LARGE_BLOCK + 65520};
    tl_memory memory = {0};
    for (size_t i = 0; i < 2 * TL_COUNT(sizes); i++) {
        size_t size = sizes[i / 2];
        tl_slabs slabs = {0};
        uint8_t *blocks[BLOCKS];
        for (size_t n = 0; n < BLOCKS; n++) {
            blocks[n] = i % 2 ? tl_slabs_alloc(&memory, &slabs, size, BLOCKS) : tl_alloc(&memory, size, 1);
            CHECK(blocks[n]);
            memset(blocks[n], 1, size);
        }
        tl_slabs_close(&slabs);
        for (size_t n = 1; n < BLOCKS; n += 2) {
            tl_discard(blocks[n]);
        }
        for (size_t n = 0; n < BLOCKS; n++) {
            CHECK(n % 2 || (blocks[n][0] == 1 && memcmp(blocks[n], blocks[n] + 1, size - 1) == 0));
            tl_free(blocks[n]);
        }
    }
    CHECK_EQ(memory.used, 0);
}

TL_TEST(the_map_agrees_with_an_array)
{
    enum { KEYS = 500 };
    uint32_t expected[KEYS];
    memset(expected, 0xff, sizeof expected);
    tl_map map = {0};
    uint64_t random = 2;
    for (uint32_t round = 0; round < 100000; round++) {
        uint64_t key = tl_random_next(&random) % KEYS;
        CHECK_EQ(tl_map_get(&map, key / 20, key % 20), expected[key]);
        expected[key] = tl_random_next(&random) % 2 ? round : TL_NONE;
        if (expected[key] == TL_NONE) {
            tl_map_remove(&map, key / 20, key % 20);
        } else {
            CHECK_OK(tl_map_put(tl_test_memory(), &map, key / 20, key % 20, round));
        }
    }
    tl_map_free(&map);
}

static int compare_keys(const void *keys, uint32_t a, uint32_t b) {
    return TL_COMPARE(((const int64_t *)keys)[a], ((const int64_t *)keys)[b]);
}

static int later_first(const void *context, uint32_t a, uint32_t b) {
    (void)context;
    return TL_COMPARE(b, a);
}

TL_TEST(radix_sort_equals_merge_sort)
{
    enum { KINDS = 11 };
    const size_t sizes[] = {0, 1, 2, 17, 600, 40000, 150001};
    uint64_t random = 3;
    for (size_t round = 0; round < KINDS * TL_COUNT(sizes); round++) {
        size_t count = sizes[round / KINDS];
        int64_t *keys = tl_test_alloc(count * sizeof *keys);
        uint32_t *fast = tl_test_alloc(count * sizeof *fast);
        uint32_t *plain = tl_test_alloc(count * sizeof *plain);
        for (size_t i = 0; i < count; i++) {
            int64_t any = (int64_t)tl_random_next(&random);
            const int64_t extremes[] = {INT64_MIN, INT64_MAX, 0};
            int64_t nearly_sorted = (int64_t)i / 2 - (any % 40 == 0 ? any % 7 : 0);
            const int64_t kinds[KINDS] = {
                any,
                extremes[(uint64_t)any % 3],
                (int64_t)i % 9000 + any % 50,
                nearly_sorted,
                i < count / 4 * 3 ? nearly_sorted : any % 1000,
                any % 3 * (INT64_C(1) << 60) + (any >> 32) % 4,
                (int64_t)((i * i) / (count * count / 5 + 1) * 7 +
                          (i * i) % (count * count / 5 + 1) / count), /* five runs */
                /* Threads insert in ranges of 65,536 items, which overlap a little here, and then much. */
                (int64_t)i - (i % 65536 < 30 ? 40 : 0),
                (int64_t)i - (i % 65536 < 900 ? 800 : 0),
                /* Three runs that span more than an entry holds, and three at the least keys. */
                (int64_t)(i % (count / 3 + 1)) * (INT64_MAX / (int64_t)count),
                INT64_MIN + (int64_t)(i % (count / 3 + 1)),
            };
            keys[i] = kinds[round % KINDS];
            plain[i] = (uint32_t)i;
        }
        CHECK_OK(tl_sort_by_i64(tl_test_memory(), tl_test_threads(3), keys, count, fast));
        CHECK_OK(tl_sort_with(tl_test_memory(), plain, count, compare_keys, keys));
        CHECK(memcmp(fast, plain, count * sizeof *fast) == 0);
        for (size_t i = 1; i < count; i++) {
            CHECK(keys[fast[i - 1]] < keys[fast[i]] || (keys[fast[i - 1]] == keys[fast[i]] && fast[i - 1] < fast[i]));
        }
        CHECK_OK(tl_sort_by_key_then(tl_test_memory(), tl_test_threads(3), keys, NULL, count, fast, later_first, NULL));
        for (size_t i = 1; i < count; i++) {
            CHECK(keys[fast[i - 1]] < keys[fast[i]] || (keys[fast[i - 1]] == keys[fast[i]] && fast[i - 1] > fast[i]));
        }
    }
}

typedef struct squares {
    uint64_t slots[2 * TL_MAX_THREADS];
    uint64_t filled;
    uint64_t committed;
} squares;

static tl_status fill_number(void *context, size_t slot, bool *filled) {
    squares *self = context;
    self->slots[slot] = self->filled++;
    *filled = true;
    return TL_OK;
}

static tl_status square(void *context, size_t slot, unsigned worker) {
    (void)worker;
    uint64_t *number = &((squares *)context)->slots[slot];
    *number *= *number;
    return *number >= 1000 * 1000 ? TL_ERROR_LIMIT : TL_OK;
}

static tl_status commit_square(void *context, size_t slot) {
    squares *self = context;
    CHECK_EQ(self->slots[slot], self->committed * self->committed);
    self->committed++;
    return TL_OK;
}

TL_TEST(a_pipeline_commits_in_order_up_to_a_failure)
{
    for (unsigned round = 0; round < 10; round++) {
        squares self = {0};
        tl_pipeline pipeline = {&self, tl_test_threads(1 + round / 2), round % 2, fill_number, square, commit_square};
        CHECK_EQ(tl_pipeline_run(&pipeline), TL_ERROR_LIMIT);
        CHECK_EQ(self.committed, 1000);
    }
}
