/* Slices that repeat an earlier one are added out of turn. The tables must be those that the plain path gives. */
#include "harness/soundness.h"
#include "harness/test.h"
#include "parser/databases.h"
#include "parser/readers/sqlite/database.h"

static void check_ways(const char *path, uint32_t fewest_slices) {
    static const tl_test_way ways[] = {{1, true}, {1, false, 900}, {2, false, 5000}, {5, false, 20000}, {3}};
    tl_test_digest plain;
    for (size_t i = 0; i < TL_COUNT(ways); i++) {
        tl_test_load load;
        tl_test_digest digest;
        if (tl_test_load_file(&load, path, ways[i]) != TL_OK || !tl_test_is_sound(&load, i ? &digest : &plain)) {
            FAIL("%s", load.error.message);
        }
        const char *difference = i ? tl_test_difference(&digest, &plain, false) : NULL;
        if (difference) {
            FAIL("%s differs with %u threads and chunks of %zu", difference, ways[i].threads, ways[i].chunk_size);
        }
        CHECK(TL_ROWS(&load.cache, SLICE) >= fewest_slices);
        CHECK_EQ(tl_test_unload(&load), 0);
    }
}

/* The first choice seven times in eight, so that most items differ from an earlier one in one thing at most. */
static const char *pick(uint64_t *random, const char *const *choices, size_t count) {
    return choices[tl_random_next(random) % 8 ? 0 : tl_random_next(random) % count];
}

#define PICK(...) pick(random, (const char *const[]){__VA_ARGS__}, TL_COUNT(((const char *const[]){__VA_ARGS__})))

static void add_event(tl_buffer *text, uint64_t *random, unsigned number) {
    static const char *const categories[] = {"cpu_op",
                                             "cuda_runtime",
                                             "kernel",
                                             "gpu_memcpy",
                                             "gpu_memset",
                                             "user_annotation",
                                             "cuda_sync",
                                             "Kernel",
                                             "gpu_user_annotation",
                                             "collective_comm",
                                             "ac2g",
                                             "fwdbwd",
                                             "other"};
    const char *category = categories[tl_random_next(random) % TL_COUNT(categories)];
    bool is_flow = strcmp(category, "ac2g") == 0 || strcmp(category, "fwdbwd") == 0;
    const char *correlation = tl_test_printf("\"correlation\":%u,", number / 8);
    const char *parts[] = {
        is_flow ? PICK("s", "f", "t") : PICK("X", "B", "E", "i"),
        category,
        PICK("\"name\":\"a\",", "\"name\":\"Memcpy HtoD (Pinned -> Device)\",", "\"name\":\"ProfilerStep#1\",",
             "\"name\":\"metrics: a\",", "\"name\":\"ncclAllReduce\",", ""),
        PICK("1", "2", "\"host\""),
        PICK("7", "8", "\"stream 7\""),
        PICK(tl_test_printf("\"ts\":%u,", number / 16), ""),
        PICK("\"dur\":1,", "\"dur\":0,", "\"dur\":-1,", "\"dur\":-5,", "\"dur\":2,", ""),
        PICK("", "\"flow_out\":true,\"bind_id\":1,", "\"flow_in\":true,\"bind_id\":1,"),
        PICK(correlation, ""),
        PICK("", "\"rank\":0,", "\"rank\":1,"),
        PICK("\"device\":0,\"stream\":7,", "\"device\":1,\"stream\":7,", "\"stream\":8,", ""),
        PICK("", "\"grid\":[2,1,1],", "\"bytes\":64,", "\"context\":2,", "\"op_name\":\"Conv\","),
    };
    CHECK_OK(tl_buffer_printf(tl_test_memory(), text,
                              "%c{\"ph\":\"%s\",\"cat\":\"%s\",%s\"pid\":%s,\"tid\":%s,%s%s%s\"id\":%u,"
                              "\"args\":{%s%s%s%s\"n\":%u}}\n",
                              number ? ',' : '[', parts[0], parts[1], parts[2], parts[3], parts[4], parts[5], parts[6],
                              parts[7], number / 40, parts[8], parts[9], parts[10], parts[11], number));
}

TL_TEST(json_events_that_differ_in_little)
{
    uint64_t random = 11;
    tl_buffer text = {0};
    for (unsigned number = 0; number < 12000; number++) {
        add_event(&text, &random, number);
    }
    check_ways(tl_test_write("trace.json", (tl_text){text.items, text.count}), 8000);
    TL_VECTOR_FREE(&text);
}

/* A template remembers its model, until a number that decides it begins to vary. */
TL_TEST(json_events_that_begin_to_differ_late)
{
    enum { NUMBERS = 6, EVENTS_EACH = 1500 };
    tl_buffer text = {0};
    for (unsigned number = 0; number < NUMBERS * EVENTS_EACH; number++) {
        unsigned varying = number / EVENTS_EACH;
        unsigned values[NUMBERS] = {0};
        values[varying] = number % EVENTS_EACH > EVENTS_EACH / 2 ? number / 2 % 3 : 0;
        CHECK_OK(
            tl_buffer_printf(tl_test_memory(), &text,
                             "%c{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"n%c\",\"pid\":%u,\"tid\":%u,\"ts\":%u,"
                             "\"dur\":1,\"args\":{\"rank\":%u,\"stream\":%u,\"registers per thread\":%u,\"n\":%u}}",
                             number ? ',' : '[', number % 2 ? "kernel" : "cpu_op", 'a' + varying, values[0], values[1],
                             10000 + number, values[2], values[3], values[4], values[5]));
    }
    check_ways(tl_test_write("trace.json", (tl_text){text.items, text.count}), NUMBERS * EVENTS_EACH);
    TL_VECTOR_FREE(&text);
}

TL_TEST(more_kinds_of_event_than_there_can_be_models)
{
    tl_buffer text = {0};
    for (unsigned number = 0; number < 40000; number++) {
        CHECK_OK(tl_buffer_printf(tl_test_memory(), &text, "%c{\"ph\":\"X\",\"cat\":\"c%u\",\"ts\":%u,\"dur\":1}",
                                  number ? ',' : '[', number % 20000, number));
    }
    check_ways(tl_test_write("trace.json", (tl_text){text.items, text.count}), 40000);
    TL_VECTOR_FREE(&text);
}

/* The rows cross every width of a stored integer, and of a rowid up to three bytes. */
#define ROWS(count) "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n LIMIT " #count ") "
#define START \
    "CASE i % 97 WHEN 0 THEN NULL WHEN 1 THEN -i WHEN 2 THEN i + 0.5 WHEN 3 THEN 1 ELSE (i - 1000) / 2 * i END"
#define END "CASE i % 79 WHEN 0 THEN NULL WHEN 1 THEN 2 ELSE (i - 1000) / 2 * i + i % 31 / 4 END"
#define WORK      \
    START "," END \
          ", i % 2, iif(i % 73, 1, -1), iif(i % 71, 0, 4), iif(i % 67, 7, NULL), iif(i % 61, i, NULL), 1677721600"

TL_TEST(nsys_rows_that_differ_in_little)
{
    static const char *const changes[] = {
        ROWS(17000) "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT " START "," END ", iif(i % 71, i % 2, 67),"
                    "iif(i % 67, 1677721700 + i % 3 * 64, NULL), iif(i % 61, i, NULL), iif(i % 59, 10 + i % 6, 999),"
                    "CASE i % 53 WHEN 0 THEN 'bad' WHEN 1 THEN 2.5 WHEN 2 THEN 3.5 ELSE i % 5 - 2 END FROM n",
        ROWS(6000) "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL SELECT " WORK ", iif(i % 59, 1 + i % 4, NULL), 2, i, 32,"
                   "i % 70, iif(i % 53, 1, 1.5), iif(i % 47, 1, NULL), 256, 1, 1, 0, i % 2 << 33,"
                   "iif(i % 43, 0, i % 3) FROM n",
        ROWS(3000) "INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY SELECT " WORK ", 100 + i % 3, 1 + i % 13, 0, 2, NULL,"
                   "iif(i % 7, NULL, 1), NULL FROM n",
        ROWS(3000) "INSERT INTO CUPTI_ACTIVITY_KIND_MEMSET SELECT " WORK ", i % 5, 800 + i % 3, 2 FROM n",
        ROWS(3000) "INSERT INTO CUPTI_ACTIVITY_KIND_GRAPH_TRACE SELECT " WORK ", 3 + i % 3, 4 FROM n",
        ROWS(3000) "INSERT INTO OSRT_API SELECT " START "," END ", iif(i % 13, 27, 31), 1677721701, 20 + i % 2,"
                   "i % 3 * 4, i FROM n",
        ROWS(9000) "INSERT INTO NVTX_EVENTS SELECT " START "," END ", CASE i % 11 WHEN 0 THEN 34 WHEN 1 THEN 60 "
                   "ELSE 59 END, i, NULL, NULL, CASE i % 9 WHEN 0 THEN 'ncclAllReduce' WHEN 1 THEN CAST(x'ff' AS TEXT) "
                   "WHEN 2 THEN printf('%.120c%d', 'x', i % 2) WHEN 3 THEN printf('%.300c%d', 'x', i % 2) "
                   "ELSE 'range ' || (i % 4) END, 1677721700, iif(i % 17, NULL, 1677721701), NULL, i % 19 = 0,"
                   "iif(i % 7, NULL, -9223372036854775807 - 1), NULL, iif(i % 5, NULL, i % 2 + 0.25), NULL FROM n",
    };
    const char *path = tl_test_nsys_export("export.sqlite", "");
    for (size_t i = 0; i < TL_COUNT(changes); i++) {
        tl_test_database("export.sqlite", changes[i]);
    }
    check_ways(path, 40000);
}

typedef struct visits {
    tl_builder *builder;
    size_t count;
} visits;

static tl_status add_slice(void *context, const tl_row *row) {
    visits *self = context;
    int64_t start = tl_row_integer(row, TL_START_CELL);
    tl_slice slice = {start, tl_row_integer(row, TL_END_CELL) - start, .track = tl_row_u32(row, 2),
                      .kind = TL_KIND_OTHER};
    uint32_t id;
    self->count++;
    self->builder->is_repeatable &= slice.track != 9;
    return tl_build_slice(self->builder, &slice, &id);
}

TL_TEST(only_new_and_unrepeatable_rows_are_visited)
{
    const char *path = tl_test_database(
        "rows.db", "CREATE TABLE t(unwanted, start, end, track);" ROWS(
                       30000) "INSERT INTO t SELECT i + 40000, i * 100, i * 100 + i % 7, i % 10 FROM n");
    tl_pools pools;
    tl_builder builder;
    tl_error error = {0};
    tl_input *input;
    tl_database *database;
    visits seen = {&builder};
    tl_pools_init(&pools, tl_test_memory());
    CHECK_OK(tl_builder_init(&builder, tl_test_memory(), &pools, &error));
    builder.chunk_size = 1;
    CHECK_OK(tl_input_open(builder.memory, path, false, (tl_input_watcher){0}, &input, &error));
    CHECK_OK(tl_database_open(&builder, input, &database));
    CHECK_OK(tl_database_scan_with(database, "t", (const char *[]){"start", "end", "track"}, 3, add_slice,
                                   (tl_scan_shortcuts){TL_REPEATS_BY_ROWID}, &seen));
    CHECK(seen.count >= 3000 && seen.count < 3500);
    CHECK_EQ(TL_ROWS(builder.cache, SLICE), 30000);
    for (uint32_t row = 0, i = 1000; row < 30000; row++, i++) {
        CHECK_EQ(TL_I64S(builder.cache, SLICE, TS)[row], i * 100);
        CHECK_EQ(TL_I64S(builder.cache, SLICE, DUR)[row], i % 7);
        CHECK_EQ(TL_U32S(builder.cache, SLICE, TRACK_ID)[row], i % 10);
    }
    tl_database_close(database);
    tl_input_close(input);
    tl_builder_free(&builder);
    tl_pools_free(&pools);
}
