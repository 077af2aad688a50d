#include "cache/column.h"
#include "cache/kernel_name.h"
#include "harness/test.h"

TL_TEST(every_table_is_declared_soundly)
{
    for (tl_table_id id = 0; id < TL_TABLE_COUNT; id++) {
        const tl_table_def *table = tl_table_def_of(id);
        CHECK(table->column_count <= TL_MAX_COLUMNS);
        for (unsigned c = 0; c < table->column_count; c++) {
            const tl_column_def *column = &table->columns[c];
            tl_test_context("%s, column %u", table->name, c);
            CHECK(column->name && column->description);
            CHECK_EQ(!!(column->flags & TL_HIDDEN), c >= tl_visible_columns(table));
            CHECK(column->storage != TL_FOLLOWS || (tl_column_origin(table, column->via)->flags & TL_REFERENCE));
            CHECK(!(column->flags & TL_SORTED) || !(column->flags & TL_REFERENCE) || column->target < id);
        }
    }
}

TL_TEST(short_names_keep_the_function_alone)
{
    const char *const cases[][2] = {
        {"void at::native::(anonymous namespace)::fill<4, at::F<float> >(int, at::F<float>)", "fill"},
        {"std::enable_if<!(1 > 2), void>::type internal::gemvx::kernel<int>(params<int>)", "kernel"},
        {"void run(int)::{lambda(int)#1}::inner<char>(char*)", "inner"},
        {"(anonymous namespace)::softmax(float*) [clone .kd]", "softmax"},
        {"ncclDevKernel_Generic(ncclDevComm*)", "ncclDevKernel_Generic"},
        {"ampere_sgemm_128x64_nn", "ampere_sgemm_128x64_nn"},
        {"Memcpy HtoD (Pinned -> Device)", "Memcpy HtoD (Pinned -> Device)"},
        {"cut<off", "cut"},
        {"", ""},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        tl_text name = tl_short_name(tl_text_of(cases[i][0]));
        CHECK_STR(tl_test_printf("%.*s", (int)name.length, name.data), cases[i][1]);
    }
}
