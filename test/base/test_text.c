#include <math.h>
#include <stdlib.h>

#include "harness/test.h"

static int64_t scaled(const char *text, int scale) {
    int64_t number = 0;
    tl_test_context("%s", text);
    CHECK(tl_parse_scaled(tl_text_of(text), scale, &number));
    return number;
}

TL_TEST(microseconds_become_exact_nanoseconds)
{
    CHECK_EQ(scaled("1750000000000000.001", 3), 1750000000000000001);
    CHECK_EQ(scaled("1.750000000000000123e+15", 3), 1750000000000000123);
    CHECK_EQ(scaled("138.31899999999999", 3), 138319);
    CHECK_EQ(scaled("9.9999999999999995e-07", 3), 0);
    CHECK_EQ(scaled("0.0005", 3), 1);
    CHECK_EQ(scaled("-2.5", 3), -2500);
    CHECK_EQ(scaled("0e999999999999", 3), 0);
}

TL_TEST(numbers_that_do_not_fit_are_refused)
{
    const char *const bad[] = {"", "-", ".", "1e", "1x", "1 ", "9223372036854775.808", "1e30", "nan"};
    for (size_t i = 0; i < TL_COUNT(bad); i++) {
        int64_t number;
        tl_test_context("%s", bad[i]);
        CHECK(!tl_parse_scaled(tl_text_of(bad[i]), 3, &number));
    }
    int64_t number;
    CHECK(tl_parse_integer(TL_LITERAL("-9223372036854775808"), &number) && number == INT64_MIN);
    CHECK(!tl_parse_integer(TL_LITERAL("9223372036854775808"), &number));
}

TL_TEST(reals_equal_those_of_strtod)
{
    uint64_t random = 1;
    for (int i = 0; i < 20000; i++) {
        double exact = (double)(int64_t)tl_random_next(&random) * pow(10, (double)(tl_random_next(&random) % 60) - 45);
        const char *text = tl_test_printf(i % 2 ? "%.*g" : "%.*f", (int)(tl_random_next(&random) % 20), exact);
        double number;
        tl_test_context("%s", text);
        CHECK(tl_parse_real(tl_text_of(text), &number) && number == strtod(text, NULL));
    }
    double number;
    CHECK(tl_parse_real(TL_LITERAL("-Infinity"), &number) && number == -INFINITY);
    CHECK(tl_parse_real(TL_LITERAL("NaN"), &number) && isnan(number));
}

TL_TEST(durations_take_a_unit)
{
    int64_t nanoseconds;
    CHECK(tl_parse_duration(TL_LITERAL("1.5s"), &nanoseconds) && nanoseconds == 1500000000);
    CHECK(tl_parse_duration(TL_LITERAL("20 ms"), &nanoseconds) && nanoseconds == 20000000);
    CHECK(tl_parse_duration(TL_LITERAL("7"), &nanoseconds) && nanoseconds == 7);
    CHECK(!tl_parse_duration(TL_LITERAL("7h"), &nanoseconds));
}

TL_TEST(each_broken_sequence_becomes_one_replacement)
{
    tl_buffer repaired = {0};
    CHECK_OK(tl_utf8_append_repaired(tl_test_memory(), &repaired, TL_LITERAL("a\xff\xfe é \xe2\x82 \xed\xa0\x80")));
    CHECK_STR(repaired.items, "a\uFFFD\uFFFD é \uFFFD \uFFFD\uFFFD\uFFFD");
    TL_VECTOR_FREE(&repaired);
}

TL_TEST(digits_are_grouped)
{
    CHECK_STR(TL_GROUPED(0), "0");
    CHECK_STR(TL_GROUPED(999), "999");
    CHECK_STR(TL_GROUPED(UINT64_MAX), "18,446,744,073,709,551,615");
}
