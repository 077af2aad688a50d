/* The predictor and its templates read the same events and arguments as the plain reader, and do take part. */
#include "harness/test.h"
#include "parser/formats/chrome/predictor.h"
#include "parser/readers/input/input.h"

enum { EVENTS = 20000 };

static const char *digits(uint64_t *random, unsigned most) {
    char text[32] = "";
    for (size_t i = 0, count = 1 + tl_random_next(random) % most; i < count; i++) {
        text[i] = (char)('0' + tl_random_next(random) % 10);
    }
    return tl_test_printf("%s", text);
}

/* Some are longer than the predictor takes, before or after the point. */
static const char *number(uint64_t *random, unsigned most_whole, unsigned most_decimals) {
    const char *whole = digits(random, most_whole);
    return tl_random_next(random) % 2 ? whole : tl_test_printf("%s.%s", whole, digits(random, most_decimals));
}

typedef struct shares {
    double predicted;
    double templated;
} shares;

/* Nested values are groups on the fast path alone, so records are compared by what they hold. */
static void check_same_args(const tl_pools *pools, const tl_json_batch batches[2], size_t event) {
    tl_arg_reader readers[2];
    for (size_t i = 0; i < 2; i++) {
        const tl_json_event *read = &batches[i].events.items[event];
        const tl_u32_vector *words = tl_phase_keeps_args(read->phase) ? &batches[i].words : &batches[i].passing_words;
        readers[i] = tl_arg_read(pools, read->args.count ? words->items + read->args.place : NULL);
    }
    tl_arg fast;
    tl_arg plain;
    while (tl_arg_next(&readers[1], &plain)) {
        CHECK(tl_arg_next(&readers[0], &fast));
        CHECK_EQ(fast.key, plain.key);
        CHECK_EQ(fast.type, plain.type);
        CHECK_EQ(fast.bits, plain.bits);
    }
    CHECK(!tl_arg_next(&readers[0], &fast));
}

static void check_same_events(const tl_pools *pools, const tl_json_batch batches[2]) {
    CHECK_EQ(batches[0].events.count, batches[1].events.count);
    CHECK_EQ(batches[0].stop, batches[1].stop);
    CHECK(!memcmp(batches[0].repairs, batches[1].repairs, sizeof batches[0].repairs));
    for (size_t i = 0; i < batches[0].events.count; i++) {
        tl_json_event fast = batches[0].events.items[i];
        const tl_json_event *plain = &batches[1].events.items[i];
        CHECK_EQ(fast.offset, plain->offset);
        CHECK_EQ(fast.ts, plain->ts);
        fast.template = NULL;
        fast.args.place = plain->args.place;
        CHECK(!memcmp(&fast, plain, sizeof fast));
        check_same_args(pools, batches, i);
    }
}

typedef const char *(*event_writer)(uint64_t *random, unsigned number);

/* Has both readers take `texts` texts of EVENTS events. Gives the fast paths' shares of the last. */
static shares read_both_ways(event_writer write_event, const char *separator, unsigned texts) {
    tl_memory memory = {0};
    tl_pools pools;
    tl_buffer text = {0};
    tl_json_reader readers[2];
    tl_json_batch batches[2] = {0};
    uint64_t random = 1;
    tl_pools_init(&pools, &memory);
    CHECK_OK(tl_json_reader_init(&readers[0], &memory, &pools, false));
    CHECK_OK(tl_json_reader_init(&readers[1], &memory, &pools, true));
    for (unsigned number = 0; number < texts * EVENTS;) {
        text.count = readers[0].predicted_events = readers[0].templated_events = 0;
        for (unsigned end = number + EVENTS; number < end; number++) {
            CHECK_OK(tl_buffer_printf(&memory, &text, "%s%s", separator, write_event(&random, number)));
        }
        CHECK_OK(TL_RESERVE(&memory, &text, TL_PADDING));
        memset(text.items + text.count, 0, TL_PADDING);
        for (char *mark = text.items; (mark = strchr(mark, '~'));) {
            *mark++ = '\0';
        }
        for (size_t i = 0; i < 2; i++) {
            CHECK_OK(tl_json_read_events(&readers[i], (tl_text){text.items, text.count}, true, &batches[i]));
        }
        CHECK(batches[1].events.count > EVENTS * 9 / 10);
        check_same_events(&pools, batches);
    }
    CHECK_EQ(readers[1].predicted_events, 0);
    shares found = {(double)readers[0].predicted_events / EVENTS, (double)readers[0].templated_events / EVENTS};
    for (size_t i = 0; i < 2; i++) {
        tl_json_reader_free(&readers[i]);
        tl_json_batch_free(&batches[i]);
    }
    TL_VECTOR_FREE(&text);
    tl_pools_free(&pools);
    return found;
}

static void check_share(double share, double least) {
    if (tl_simd_is_usable() ? share < least : share > 0) {
        FAIL("a fast path took %.3f of the events, and should take %.3f", share, least);
    }
}

/* One layout, whose arguments change their types and so their shape. */
static const char *any_numbers(uint64_t *random, unsigned i) {
    const char *values[5];
    values[0] = digits(random, 17);
    values[1] = number(random, 15, 4);
    values[2] = number(random, 8, 9);
    values[3] = number(random, 19, 20);
    values[4] = i % 7 ? "\"t\"" : i % 2 ? "null" : "-0.5";
    return tl_test_printf("{\"ph\":\"X\",\"pid\":%s,\"ts\":%s,\"args\":{\"a\":%s,\"b\":%s,\"c\":%s}}", values[0],
                          values[1], values[2], values[3], values[4]);
}

TL_TEST(numbers_of_every_length_are_read_alike)
{ check_share(read_both_ways(any_numbers, ",", 1).predicted, 0.999); }

/* Each ? becomes a digit. */
static char *fill_in(uint64_t *random, const char *pattern) {
    char *text = (char *)tl_test_printf("%s", pattern);
    for (char *mark = text; (mark = strchr(mark, '?'));) {
        *mark = (char)('0' + tl_random_next(random) % 10);
    }
    return text;
}

/* Numbers that lie around each limit of a hole, in every place that takes one, and digits that are none. */
static const char *const patterns[] = {
    "{\"ph\": \"X\", \"name\": \"f\", \"pid\": ??, \"tid\": 1??, \"ts\": ?????????????.???, \"dur\": ??.?}",
    "{\"ph\": \"X\", \"name\": \"f\", \"ts\": 1???????????????.??, \"dur\": ????????????????}",
    "{\"ph\": \"X\", \"name\": \"g\", \"ts\": 922337203685477?.???, \"dur\": 922337203685477?}",
    "{\"ph\": \"f\", \"id\": ????????????????, \"bind_id\": ???, \"ts\": ?.?, \"bp\": \"e\", \"other\": ??.?}",
    "{\"ph\": \"b\", \"id\": 922337203685477580?, \"pid\": ?.0, \"tid\": \"?\", \"ts\": 0??}",
    "{\"ph\": \"X\", \"ts\": ???, \"args\": {\"a\": 42949672??, \"b\": ?????????, \"c\": 1??????????????????}}",
    "{\"ph\": \"X\", \"ts\": ???, \"args\": {\"a\": ??????????, \"b\": ?, \"c\": 0??????????}}",
    "{\"ph\": \"X\", \"ts\": ???, \"args\": {\"correlation\": ???, \"rank\": ??, \"real\": ??.??????????????????}}",
    "{\"ph\": \"X\", \"ts\": ???, \"args\": {\"rank\": 429496729?, \"correlation\": 1???????????}}",
    "{\"ph\": \"X\", \"ts\": ???, \"args\": {\"rank\": ?.0, \"correlation\": \"?\", \"b\": -?}}",
    "{\"ph\": \"C\", \"ts\": ???, \"tts\": ???, \"args\": {\"value\": ???.?, \"nothing\": null, \"n\": ??}}",
    "{\"ph\": \"X\", \"ts\": ???, \"tts\": 429496?.???, \"tdur\": ??, \"args\": {\"n\": ??}}",
    "{\"ph\": \"X\", \"ts\": ???, \"tdur\": 1????????, \"tts\": ???.?}",
    "{\"ph\": \"B\", \"ts\": ???, \"tts\": 1????????, \"tdur\": ??}",
    "{\"ph\": \"E\", \"ts\": ???, \"tts\": ????, \"args\": {\"thread_ts\": ??}}",
    "{\"ph\": \"X\", \"name\": \"a.py(?): {b#?}, {\", \"ts\": ???, \"args\": {\"dims\": [[1?, 2], []], \"n\": ??}}",
    "{\"ph\": \"X\", \"name\": \"twice\", \"ts\": ??, \"ts\": 5, \"dur\": 7, \"dur\": ?}",
    "{\"ph\": \"b\", \"name\": \"twice\", \"id\": ??, \"id2\": {\"local\": 5}, \"ts\": 5}",
    "{\"ph\": \"X\", \"ts\": 1, \"args\": {\"correlation\": ??, \"correlation\": 5, \"n\": ?, \"n\": 1}}",
    "{\"ph\": \"X\", \"ts\": ?, \"args\": {\"list\": [{\"a\": ?}, {\"a\": 1}], \"n\": ??}}",
    "{\"ts\": ??}",
};

static const char *patterned(uint64_t *random, unsigned number) {
    (void)number;
    return fill_in(random, patterns[tl_random_next(random) % TL_COUNT(patterns)]);
}

/* A third of the patterns can have no template, or only one for each value. */
TL_TEST(events_that_differ_in_digits_are_read_by_templates)
{
    const char *const separators[] = {",", ", ", ",\n  ", "\n"};
    for (size_t i = 0; i < TL_COUNT(separators); i++) {
        check_share(read_both_ways(patterned, separators[i], 2).templated, 0.35);
    }
}

static const char *indented(uint64_t *random, unsigned number) {
    (void)number;
    return fill_in(random, "{\n    \"args\": {\n      \"n\": ???\n    },\n    \"ph\": \"X\",\n    \"ts\": ????\n  }");
}

TL_TEST(an_inner_brace_is_not_taken_for_the_end)
{ check_share(read_both_ways(indented, ",\n  ", 1).templated, 0.99); }

/* A ~ becomes a zero byte. */
static const char *damaged(uint64_t *random, unsigned number) {
    static const char bytes[] = "~/:.-e0x\xff\" ";
    char *text = (char *)patterned(random, number);
    if (number % 16 == 0) {
        text[tl_random_next(random) % strlen(text)] = bytes[tl_random_next(random) % strlen(bytes)];
    }
    return text;
}

TL_TEST(a_template_takes_no_event_with_another_byte)
{ check_share(read_both_ways(damaged, ",\n", 2).templated, 0.3); }

static const char *unlike_then_alike(uint64_t *random, unsigned number) {
    return fill_in(random, number < 2 * EVENTS ? "{\"ph\": \"X\", \"name\": \"request ????????\", \"ts\": ????}"
                                               : "{\"ph\": \"X\", \"name\": \"another name\", \"ts\": ????}");
}

TL_TEST(templates_come_back_after_events_that_were_all_different)
{
    CHECK(read_both_ways(unlike_then_alike, ",\n", 2).templated < 0.01);
    check_share(read_both_ways(unlike_then_alike, ",\n", 6).templated, 0.99);
}
