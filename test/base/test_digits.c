#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/digits.h"
#include "base/names.h"
#include "harness/test.h"

static uint64_t next_random(uint64_t *state) {
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}

/* Any bits, short decimals, powers of two and their neighbours, and ties between two decimals. */
static double random_real(uint64_t *state) {
    uint64_t bits = next_random(state);
    double number;
    switch (next_random(state) % 5) {
    case 0:
        memcpy(&number, &bits, sizeof number);
        return isfinite(number) ? number : 1;
    case 1:
        return (double)(bits % 10000000) / pow(10, (double)(bits >> 60));
    case 2:
        number = ldexp(1, (int)(bits % 80) - 20);
        return bits >> 63 ? number : nextafter(number, bits >> 62 ? 0 : INFINITY);
    case 3:
        return (double)(bits % 100000) / 128;
    default:
        return -ldexp((double)(bits >> 11), -(int)(bits % 70));
    }
}

TL_TEST(every_group_of_four_digits_is_right_in_every_place)
{
    for (int64_t four = 0; four < 10000; four++) {
        for (int64_t place = 1; place <= 1000000000000; place *= 10000) {
            char actual[21];
            char expected[21];
            tl_format_integer(four * place, actual);
            snprintf(expected, sizeof expected, "%" PRId64, four * place);
            CHECK_STR(actual, expected);
        }
    }
}

TL_TEST(integers_are_as_printf_has_them)
{
    char actual[21];
    uint64_t state = 1;
    const int64_t edges[] = {0, 9, 10, 99, 100, -1, -10, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < 20000; i++) {
        int64_t number = i < TL_COUNT(edges) ? edges[i] : (int64_t)next_random(&state) >> i % 64;
        char expected[21];
        CHECK_EQ(tl_format_integer(number, actual), snprintf(expected, sizeof expected, "%" PRId64, number));
        CHECK_STR(actual, expected);
    }
}

TL_TEST(reals_have_the_fewest_digits_that_read_back)
{
    uint64_t state = 2;
    for (int i = 0; i < 40000; i++) {
        double number = random_real(&state);
        char actual[32];
        size_t length = tl_format_real(number, actual);
        tl_test_context("%a as %s", number, actual);
        CHECK_EQ(length, strlen(actual));
        CHECK(strtod(actual, NULL) == number);
        char expected[40];
        for (int precision = 15; precision == 15 || strtod(expected, NULL) != number; precision++) {
            snprintf(expected, sizeof expected, "%.*g", precision, number);
        }
        CHECK(strlen(expected) + (strpbrk(expected, ".e") ? 0 : 2) == length);
    }
}

TL_TEST(reals_look_like_reals)
{
    const struct {
        double number;
        const char *text;
    } cases[] = {
        {0, "0.0"},       {2, "2.0"},        {0.1, "0.1"},        {1e15, "1e+15"}, {1e-5, "1e-05"},
        {-0.25, "-0.25"}, {INFINITY, "Inf"}, {-INFINITY, "-Inf"}, {NAN, "NaN"},    {0.1 + 0.2, "0.30000000000000004"}};
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        char text[32];
        tl_format_real(cases[i].number, text);
        CHECK_STR(text, cases[i].text);
    }
}

TL_TEST(fixed_decimals_round_as_printf_does)
{
    uint64_t state = 3;
    for (int i = 0; i < 40000; i++) {
        double number = i == TL_MAX_DECIMALS ? -DBL_MAX : random_real(&state);
        int decimals = i % (TL_MAX_DECIMALS + 1);
        char actual[TL_DIGITS_SIZE];
        char expected[TL_DIGITS_SIZE];
        size_t length = tl_format_fixed(number, decimals, actual);
        snprintf(expected, sizeof expected, "%.*f", decimals, number);
        bool negative_zero = expected[0] == '-' && !strpbrk(expected, "123456789");
        CHECK_STR(actual, expected + negative_zero);
        CHECK_EQ(length, strlen(actual));
    }
}

TL_TEST(repeated_names_get_suffixes_that_are_free)
{
    const char *names[] = {"id", "id", "id_1", "ts", "id"};
    tl_arena arena = {0};
    CHECK_OK(tl_make_names_unique(tl_test_memory(), &arena, names, TL_COUNT(names)));
    CHECK_STR(tl_test_printf("%s %s %s %s %s", names[0], names[1], names[2], names[3], names[4]),
              "id id_3 id_1 ts id_2");
    tl_arena_free(&arena);
}
