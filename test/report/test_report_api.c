/* The reports' part of the public API, and what the program's tests cannot reach. */
#include "api/handles.h"
#include "harness/query.h"
#include "report/report.h"

static const char *const own_reports[] = {
    "summary",
    "gpu_breakdown",
    "gpu_idle",
    "gpu_gaps",
    "op_sum",
    "op_sum:shapes",
    "step_sum",
    "launch_latency",
    "launch_latency:trace",
    "queue_length",
    "memcpy_bandwidth",
    "gpu_memory",
    "collectives",
    "stragglers",
    "stragglers:trace",
    "critical_path",
    "critical_path:chain",
    "advice",
    "advice:evidence",
};

static tl_test_trace open_example(void) {
    return tl_test_open(tl_test_source("examples/training"));
}

static const tl_view *report_named(const char *name) {
    size_t report;
    CHECK_OK(tl_report_find(name, &report, NULL));
    return tl_report_at(report);
}

static tl_status run_report(tl_connection *connection, const char *name, tl_error *error) {
    tl_statement *statement = NULL;
    tl_status status = tl_report(connection, name, &statement, error);
    for (bool has_row = true; status == TL_OK && has_row;) {
        status = tl_step(statement, &has_row, error);
    }
    tl_finalize(statement);
    return status;
}

TL_TEST(tags_name_columns_that_exist)
{
    const tl_view *report;
    for (size_t i = 0; (report = tl_report_at(i)); i++) {
        tl_test_context("%s", report->name);
        size_t named = 0;
        size_t found = 0;
        for (const tl_view_tag *tag = report->tags; tag->key; tag++) {
            for (const char *at = tag->value; strcmp(tag->key, "decimals") == 0 && *at; at++) {
                named += *at == ',' || at == tag->value;
            }
        }
        for (size_t column = 0; column < report->column_count; column++) {
            found += tl_report_decimals(report, column) >= 0;
        }
        CHECK_EQ(found, named);
        CHECK(report_named(tl_report_name(report)) == report && report_named(report->name) == report);
    }
}

TL_TEST(a_selection_covers_views_and_leaves_tables_whole)
{
    tl_test_trace trace = open_example();
    const char *counts = "SELECT (SELECT count(*) FROM gpu_breakdown), (SELECT count(*) FROM GpuTraceView), "
                         "(SELECT count(*) FROM gpu_slice)";
    CHECK_QUERY(trace, counts, "2|464|464");
    CHECK_OK(tl_select(trace.connection, &(tl_selection){sizeof(tl_selection), .rank = "1"}, NULL));
    CHECK_QUERY(trace, counts, "1|232|464");
    CHECK_EQ(tl_select(trace.connection, &(tl_selection){sizeof(tl_selection), .from = "soon"}, NULL), TL_ERROR_USAGE);
    CHECK_QUERY(trace, counts, "1|232|464");
    CHECK_QUERY(trace, "SELECT is_selected(-1), is_selected(1e9), is_selected(NULL), is_selected(99999, 0)", "0|0|0|0");
    CHECK_OK(tl_select(trace.connection, NULL, NULL));
    CHECK_QUERY(trace, counts, "2|464|464");
    tl_test_close(trace);
}

TL_TEST(summaries_of_a_selection_stay_on_the_columns)
{
    static const char *const summaries[] = {
        "SELECT * FROM nsys_kernel_times",
        "SELECT name, count(*), sum(dur) FROM selected_gpu_slice GROUP BY name",
        "SELECT name, count(*), median(dur) FROM selected_api_call GROUP BY name",
    };
    tl_test_trace trace = open_example();
    CHECK_OK(tl_select(trace.connection, &(tl_selection){sizeof(tl_selection), .from = "20ms"}, NULL));
    for (size_t i = 0; i < TL_COUNT(summaries); i++) {
        tl_statement *statement;
        bool has_row;
        tl_test_context("%s", summaries[i]);
        CHECK_OK(tl_explain(trace.connection, summaries[i], &statement, NULL));
        CHECK_OK(tl_step(statement, &has_row, NULL));
        CHECK_CONTAINS(tl_result_value(statement, 0).text, "on the columns");
        tl_finalize(statement);
    }
    tl_test_close(trace);
}

TL_TEST(the_selection_stays_while_a_statement_runs)
{
    tl_test_trace trace = open_example();
    tl_statement *statement;
    bool has_row;
    CHECK_OK(tl_report(trace.connection, "step_sum", &statement, NULL));
    CHECK_OK(tl_step(statement, &has_row, NULL));
    CHECK_EQ(tl_select(trace.connection, &(tl_selection){sizeof(tl_selection), .rank = "1"}, NULL), TL_ERROR_USAGE);
    tl_finalize(statement);
    CHECK_EQ(tl_report(trace.connection, "nonsense", &statement, NULL), TL_ERROR_USAGE);
    CHECK(statement == NULL);
    tl_test_close(trace);
}

TL_TEST(reports_are_the_same_without_the_fast_paths)
{
    tl_test_trace trace = open_example();
    tl_test_trace plain = {trace.dataset};
    CHECK_OK(tl_connect(trace.dataset, &(tl_connect_options){sizeof(tl_connect_options), .plain = true},
                        &plain.connection, NULL));
    tl_selection selection = {sizeof selection, .from = "20ms", .range = "ProfilerStep#2", .rank = "1"};
    for (size_t i = 0; i < 2 * TL_COUNT(own_reports); i++) {
        CHECK_OK(tl_select(trace.connection, i % 2 ? &selection : NULL, NULL));
        CHECK_OK(tl_select(plain.connection, i % 2 ? &selection : NULL, NULL));
        const char *sql = tl_test_printf("SELECT * FROM %s", report_named(own_reports[i / 2])->name);
        tl_test_context("%s", sql);
        CHECK(*tl_test_query(trace, sql));
        CHECK_STR(tl_test_query(trace, sql), tl_test_query(plain, sql));
    }
    tl_disconnect(plain.connection);
    tl_test_close(trace);
}

TL_TEST(each_allocation_of_a_report_may_fail)
{
    tl_test_trace trace = open_example();
    tl_memory *memory = &trace.dataset->memory;
    tl_selection selection = {sizeof selection, .range = "ProfilerStep#2"};
    for (size_t i = 0; i < TL_COUNT(own_reports); i++) {
        for (uint64_t place = 1; place == 1 || memory->allocations >= memory->fail_at; place++) {
            tl_test_context("%s, allocation %" PRIu64, own_reports[i], place);
            tl_error error;
            memory->fail_at = memory->allocations + place;
            tl_status status = i == 0 ? tl_select(trace.connection, &selection, &error) : TL_OK;
            status = status == TL_OK ? run_report(trace.connection, own_reports[i], &error) : status;
            CHECK(status == TL_OK || (status == TL_ERROR_MEMORY && memory->allocations >= memory->fail_at));
        }
    }
    memory->fail_at = 0;
    tl_test_close(trace);
}

/* A sum in SQL may overflow, which is an error like any other. */
TL_TEST(times_at_the_ends_of_the_range_break_nothing)
{
    static const char *const times[] = {"-9223372036854775", "-5", "0", "7", "9223372036854770"};
    tl_buffer text = {0};
    CHECK_OK(tl_buffer_printf(tl_test_memory(), &text, "[{}"));
    for (size_t i = 0; i < 2 * TL_COUNT(times) * TL_COUNT(times); i++) {
        static const char *const events[][2] = {{"kernel", "nccl"},
                                                {"cuda_runtime", "cudaMemcpy"},
                                                {"cpu_op", "op"},
                                                {"user_annotation", "ProfilerStep#1"},
                                                {"gpu_memcpy", "Memcpy HtoD"}};
        for (size_t event = 0; event < TL_COUNT(events); event++) {
            CHECK_OK(tl_buffer_printf(tl_test_memory(), &text,
                                      ",{\"ph\":\"X\",\"cat\":\"%s\",\"name\":\"%s\",\"pid\":1,\"tid\":%d,\"ts\":%s,"
                                      "\"dur\":%s,\"args\":{\"correlation\":%zu,\"stream\":7,\"device\":%zu}}",
                                      events[event][0], events[event][1], event % 4 ? 1 : 7,
                                      times[(i + event) % TL_COUNT(times)], times[i / 10], i, i % 2));
        }
    }
    CHECK_OK(tl_buffer_printf(tl_test_memory(), &text, "]"));
    tl_test_trace trace = tl_test_open_text(text.items);
    for (size_t i = 0; i < TL_COUNT(own_reports); i++) {
        tl_error error;
        tl_status status = run_report(trace.connection, own_reports[i], &error);
        tl_test_context("%s: %s", own_reports[i], error.message);
        CHECK(status == TL_OK || status == TL_ERROR_NO_DATA || strstr(error.message, "overflow"));
    }
    CHECK_QUERY(trace, "SELECT min(span >= 0 AND idle >= 0 AND compute >= 0) FROM gpu_breakdown", "1");
    tl_test_close(trace);
    TL_VECTOR_FREE(&text);
}
