/* Finishing in parallel, merging, and caches that borrow their memory. */
#include "base/map.h"
#include "cache/derived.h"
#include "harness/query.h"
#include "harness/soundness.h"
#include "harness/test.h"

static unsigned below(uint64_t *random, unsigned limit) {
    return (unsigned)(tl_random_next(random) % limit);
}

static void add_event(tl_buffer *text, const char *category, unsigned name, unsigned tid, unsigned ts, unsigned dur,
                      unsigned correlation) {
    bool is_kernel = strcmp(category, "kernel") == 0;
    CHECK_OK(
        tl_buffer_printf(tl_test_memory(), text,
                         "{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s%u\",\"pid\":%d,\"tid\":%u,\"ts\":%u,\"dur\":%u,"
                         "\"args\":{\"correlation\":%u%s}},\n",
                         category, name % 97 ? "n" : "ProfilerStep#", name, is_kernel ? 0 : 50, tid, ts, dur,
                         correlation, is_kernel ? ",\"device\":0,\"stream\":7" : ""));
}

/* Operators, annotations and launches in no order, with many ties, partial overlaps and a few very long slices.
 * Correlation ids lie `id_step` apart, and `id_uses` events in a row have the same. */
static const char *random_trace(unsigned rank, unsigned events, unsigned id_step, unsigned id_uses) {
    uint64_t random = rank;
    tl_buffer text = {0};
    CHECK_OK(tl_buffer_printf(tl_test_memory(), &text,
                              "{\"distributedInfo\":{\"rank\":%u},\"beginningOfTime\":%u,\"traceEvents\":[\n", rank,
                              1000000 + rank % 3 * 40));
    for (unsigned event = 1; event <= events; event++) {
        unsigned ts = 1 + below(&random, events);
        unsigned dur = below(&random, below(&random, 300) ? 12 : events);
        unsigned tid = 1 + below(&random, 3);
        unsigned id = (1 + event / id_uses) * id_step;
        unsigned kind = below(&random, 4);
        add_event(&text,
                  kind == 0   ? "cpu_op"
                  : kind == 1 ? "user_annotation"
                              : "cuda_runtime",
                  below(&random, 200), tid, ts, kind < 2 ? dur : dur % 3, id);
        if (kind >= 2) {
            add_event(&text, "kernel", below(&random, 9), 7, ts + 3 + below(&random, 50), dur % 7, id);
        }
    }
    CHECK_OK(
        tl_buffer_printf(tl_test_memory(), &text, "{\"ph\":\"B\",\"name\":\"open\",\"pid\":50,\"tid\":1,\"ts\":9}]}"));
    const char *path = tl_test_write(tl_test_printf("%u.json", rank), (tl_text){text.items, text.count});
    TL_VECTOR_FREE(&text);
    return path;
}

static tl_test_digest digest_of(const char *path, unsigned threads) {
    tl_test_load load;
    tl_test_digest digest;
    CHECK_OK(tl_test_load_file(&load, path, (tl_test_way){.threads = threads}));
    CHECK(tl_test_is_sound(&load, &digest));
    CHECK(TL_ROWS(&load.cache, STEP) > 1 && TL_ROWS(&load.cache, FLOW) == TL_ROWS(&load.cache, GPU_SLICE));
    CHECK_EQ(tl_test_unload(&load), 0);
    return digest;
}

static void check_threads_change_nothing(const char *path) {
    tl_test_digest alone = digest_of(path, 1);
    tl_test_digest shared = digest_of(path, 64);
    const char *difference = tl_test_difference(&alone, &shared, false);
    CHECK_STR(difference ? difference : "", "");
}

TL_TEST(one_sweep_and_many_periods_finish_a_trace_alike)
{
    for (unsigned way = 0; way < 4; way++) {
        tl_test_context("way %u", way);
        check_threads_change_nothing(random_trace(1, 70000, way % 2 ? 5000 : 1, way / 2 ? 8 : 1));
    }
}

/* Each thread has a slice at every multiple of its stride, for half of it. The thread with the longest stride has few,
 * so the slice of an arrow's end there lies far from the others of its share. */
TL_TEST(arrows_find_their_slices_on_any_number_of_threads)
{
    enum { END = 100000, ARROWS = 5000 };
    static const unsigned strides[] = {10, 700, 30000};
    uint64_t random = 9;
    tl_buffer text = {0};
    CHECK_OK(tl_buffer_printf(tl_test_memory(), &text, "["));
    for (unsigned tid = 0; tid < TL_COUNT(strides); tid++) {
        for (unsigned ts = strides[tid]; ts < END; ts += strides[tid]) {
            CHECK_OK(tl_buffer_printf(tl_test_memory(), &text,
                                      "{\"ph\":\"X\",\"name\":\"s\",\"pid\":1,\"tid\":%u,\"ts\":%u,\"dur\":%u},\n",
                                      tid + 1, ts, strides[tid] / 2));
        }
    }
    tl_map arrows = {0};
    uint64_t expected = 0;
    for (unsigned id = 1; id <= ARROWS; id++) {
        unsigned from = below(&random, 3);
        unsigned to = (from + 1 + below(&random, 2)) % 3;
        unsigned start = 1 + below(&random, END - 1);
        unsigned end = start + below(&random, 50);
        for (int is_end = 0; is_end < 2; is_end++) {
            CHECK_OK(tl_buffer_printf(
                tl_test_memory(), &text,
                "{\"ph\":\"%c\",\"cat\":\"c\",\"name\":\"a\",\"id\":%u,\"pid\":1,\"tid\":%u,\"ts\":%u},\n",
                "sf"[is_end], id, 1 + (is_end ? to : from), is_end ? end : start));
        }
        uint64_t out = start - start % strides[from];
        uint64_t in = end + (strides[to] - end % strides[to]) % strides[to];
        bool is_bound = out && start - out <= strides[from] / 2 && in < END;
        if (is_bound && tl_map_get(&arrows, 3 * out + from, 3 * in + to) == TL_NONE) {
            CHECK_OK(tl_map_put(tl_test_memory(), &arrows, 3 * out + from, 3 * in + to, 0));
            expected += out * (in % 1009);
        }
    }
    text.items[text.count - 2] = ']';
    const char *path = tl_test_write("arrows.json", (tl_text){text.items, text.count});
    for (unsigned threads = 1; threads <= 16; threads *= 4) {
        tl_test_trace trace =
            tl_test_open_with(&path, 1, &(tl_open_options){sizeof(tl_open_options), .threads = threads});
        CHECK_EQ(tl_test_integer(trace, "SELECT count(*) FROM flow"), arrows.count);
        CHECK_EQ(tl_test_integer(trace, "SELECT sum(a.ts / 1000 * (b.ts / 1000 % 1009)) FROM flow"
                                        " JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"),
                 expected);
        tl_test_close(trace);
    }
    CHECK(arrows.count > ARROWS / 10);
    tl_map_free(&arrows);
    TL_VECTOR_FREE(&text);
}

/* What a trace's rows say of each other, in terms that do not depend on the other traces. */
static const char *describe(tl_test_trace trace, unsigned rank) {
    return tl_test_query(
        trace,
        tl_test_printf("WITH own AS (SELECT s.id, s.parent_id, s.depth, row_number() OVER (ORDER BY s.id) AS place,"
                       " s.ts - t.ts_offset + coalesce(s.dur, 5) * 3 + arg(s.id, 'correlation') AS mark"
                       " FROM slice s JOIN trace t ON t.id = s.trace_id WHERE s.rank = %u)"
                       "SELECT count(*), sum(a.place * a.mark %% 1009), sum(a.depth * a.place), sum(p.ts - s.ts), "
                       "sum(l.ts - s.ts),"
                       " sum(o.dur * a.place), sum(n.dur * a.place), sum(step.number * a.place),"
                       " sum((SELECT slice_out = w.launch_id FROM flow WHERE slice_in = a.id))"
                       " FROM own a JOIN slice s ON s.id = a.id LEFT JOIN slice p ON p.id = a.parent_id"
                       " LEFT JOIN gpu_kernel w ON w.slice_id = a.id LEFT JOIN slice l ON l.id = w.launch_id"
                       " LEFT JOIN slice o ON o.id = w.op_id LEFT JOIN slice n ON n.id = w.annotation_id"
                       " LEFT JOIN step ON step.id = w.step_id",
                       rank));
}

TL_TEST(merging_interleaves_traces_and_changes_none)
{
    enum { RANKS = 7 };
    const char *paths[RANKS];
    for (unsigned rank = 0; rank < RANKS; rank++) {
        paths[rank] = random_trace(rank, rank == 4 ? 20000 : 4000, 1, 1);
    }
    check_threads_change_nothing(tl_test_path("."));
    tl_test_trace all = tl_test_open_with(paths, RANKS, &(tl_open_options){sizeof(tl_open_options), .threads = 3});
    CHECK_STR(tl_test_query(all, "SELECT group_concat(ts_offset) FROM trace"), "0,40000,80000,0,40000,80000,0");
    CHECK_STR(tl_test_query(all,
                            "SELECT count(*) FROM slice a JOIN slice b ON b.id = a.id + 1 AND b.ts = a.ts"
                            " WHERE (coalesce(-a.dur, -1e18), a.track_id) > (coalesce(-b.dur, -1e18), b.track_id)"),
              "0");
    for (unsigned rank = 0; rank < RANKS; rank += 2) {
        tl_test_trace alone = tl_test_open_with(&paths[rank], 1, NULL);
        CHECK_STR(describe(all, rank), describe(alone, rank));
        tl_test_close(alone);
    }
    tl_test_close(all);
}

static void *copy_of(const void *bytes, size_t size) {
    void *copy = tl_test_alloc(size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

static void borrow_pool(tl_pool *pool, const tl_pool *from) {
    size_t size = tl_pool_image_size(from);
    void *image = tl_test_alloc(size);
    tl_pool_write_image(from, image);
    tl_pool_borrow(pool, copy_of(image, size), size);
    memset(image, 0xee, size);
}

static void borrow_all(tl_test_load *to, const tl_test_load *from) {
    to->memory = (tl_memory){0};
    tl_pools_init(&to->pools, &to->memory);
    tl_cache_init(&to->cache, &to->memory, &to->pools);
    borrow_pool(&to->pools.strings, &from->pools.strings);
    borrow_pool(&to->pools.arg_shapes, &from->pools.arg_shapes);
    borrow_pool(&to->pools.arg_groups, &from->pools.arg_groups);
    const tl_u32_vector *words = &from->cache.arg_words;
    to->cache.arg_words = (tl_u32_vector){copy_of(words->items, words->count * sizeof *words->items), words->count};
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        const tl_table *table = &from->cache.tables[id];
        to->cache.tables[id].rows = table->rows;
        to->cache.tables[id].absent = table->absent;
        for (unsigned column = 0; column < table->def->column_count; column++) {
            size_t width = tl_table_width(table, column);
            if (width) {
                tl_table_borrow_column(&to->cache.tables[id], column,
                                       copy_of(table->cells[column], table->rows * width));
            }
        }
    }
}

TL_TEST(a_cache_reads_the_same_from_borrowed_memory_at_another_address)
{
    tl_test_load owner;
    tl_test_load borrower;
    tl_test_digest digests[2];
    CHECK_OK(tl_test_load_file(&owner, tl_test_source("examples/training"), (tl_test_way){0}));
    CHECK(tl_test_is_sound(&owner, &digests[0]));
    borrow_all(&borrower, &owner);
    CHECK_EQ(tl_test_unload(&owner), 0);
    CHECK_EQ(borrower.memory.used, 0);
    CHECK_OK(tl_derived_create(&borrower.memory, &borrower.cache.derived));
    CHECK(tl_test_is_sound(&borrower, &digests[1]));
    CHECK(!tl_test_difference(&digests[0], &digests[1], false));

    tl_string id;
    CHECK_OK(tl_pool_add(&borrower.pools.strings, TL_LITERAL("pytorch"), &id));
    CHECK_EQ(id, TL_U32S(&borrower.cache, TRACE, FORMAT)[0]);
    for (int more = 0; more < 5000; more++) {
        const char *text = tl_test_printf("not in the image %d", more);
        CHECK_OK(tl_pool_add(&borrower.pools.strings, tl_text_of(text), &id));
        CHECK_STR(tl_cache_text(&borrower.cache, id).data, text);
    }
    CHECK_EQ(tl_pool_find(&borrower.pools.strings, TL_LITERAL("pytorch")), TL_U32S(&borrower.cache, TRACE, FORMAT)[0]);

    const uint32_t *lent = TL_U32S(&borrower.cache, TRACE, RANK);
    uint32_t row;
    CHECK_OK(TL_ADD_ROW(&borrower.cache, TRACE, &row));
    TL_U32S(&borrower.cache, TRACE, RANK)[0] = 9;
    CHECK(lent[0] == 0 && TL_U32S(&borrower.cache, TRACE, RANK)[1] == 1);
    CHECK_EQ(tl_test_unload(&borrower), 0);
}

TL_TEST(a_slab_goes_with_its_last_block)
{
    tl_memory memory = {0};
    tl_slabs slabs = {0};
    char *blocks[3];
    for (size_t i = 0; i < TL_COUNT(blocks); i++) {
        blocks[i] = tl_slabs_alloc(&memory, &slabs, 1000, TL_COUNT(blocks) - i);
        CHECK(blocks[i]);
        memset(blocks[i], (int)i, 1000);
    }
    tl_slabs_close(&slabs);
    CHECK_EQ(memory.allocations, 1);
    char *grown = tl_realloc(&memory, blocks[1], 5000, 1);
    CHECK(grown && grown[0] == 1 && grown[999] == 1);
    tl_free(grown);
    tl_free(blocks[0]);
    CHECK(memory.used > 3000 && blocks[2][999] == 2);
    tl_free(blocks[2]);
    CHECK_EQ(memory.used, 0);
}
