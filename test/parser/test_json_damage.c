/* Each kind of damage, at each place in a trace and in each layout: what is around it survives, and it is counted. */
#include "harness/query.h"

#define GOOD "{\"ph\":\"X\",\"cat\":\"c\",\"name\":\"good\",\"pid\":1,\"tid\":1,\"ts\":%d,\"dur\":1,\"args\":{\"a\":1}}"
#define NAMED(name) "{\"ph\":\"X\",\"cat\":\"c\",\"name\":\"" name "\",\"pid\":2,\"tid\":1,\"ts\":5,\"dur\":1}"
#define WITH(args) \
    "{\"ph\":\"X\",\"cat\":\"c\",\"name\":\"n\",\"pid\":2,\"tid\":1,\"ts\":5,\"dur\":1,\"args\":{" args "}}"

static const struct {
    const char *event;
    const char *issue;
    const char *rows; /* the damaged event's name and arguments */
} cases[] = {
    {NAMED("f({\"a\": \"b\", \"name\": \"c\"})"), "unescaped_quote", "f({\"a\": \"b\", \"name\": \"c\"})"},
    {NAMED("join(\", \", x)"), "unescaped_quote", "join(\", \", x)"},
    {NAMED("5\" disk"), "unescaped_quote", "5\" disk"},
    {"{\"ph\":\"X\",\"pid\":2,\"ts\":5,\"dur\":1,\"name\":\"say \"hi\"\"}", "unescaped_quote", "say \"hi\""},
    {WITH("\"a\":\"x = {\"k\": \"v\", \"l\": 1}\",\"b\":2"), "unescaped_quote",
     "n\na=x = {\"k\": \"v\", \"l\": 1}\nb=2"},
    {WITH("\"a\":[\"[\"x\"]!\", \"y\"]"), "unescaped_quote", "n\na[0]=[\"x\"]!\na[1]=y"},
    {NAMED("C:\\data"), "bad_escape", "C:\\data"},
    {NAMED("two\nlines"), "control_character", "two\nlines"},
    {NAMED("cut\xe2\x82"), "invalid_utf8", "cut\uFFFD"},
    {NAMED("half \\ud83d"), "invalid_utf8", "half \uFFFD"},
    {WITH("\"k\xff\":1"), "invalid_utf8", "n\nk\uFFFD=1"},
    {WITH("\"a\":[-inf, NaN]"), "non_finite_number", "n\na[0]=-Inf\na[1]=NULL"},
    {WITH("\"a\": ,\"b\":2"), "missing_value", "n\na=NULL\nb=2"},
    {WITH("\"a\":[1,],"), "extra_comma", "n\na[0]=1"},
    {WITH("\"a\":<tensor>"), "bad_event", ""},
    {WITH("\"a\":[1,2"), "bad_event", ""},
    {"{\"ph\":\"X\",\"pid\":2,\"ts\":5", "bad_event", ""},
    {"garbage", "bad_event", ""},
};

static const char *trace_with(const char *event, int place, const char *separator) {
    const char *events = "";
    for (int i = 0; i < 4; i++) {
        events = tl_test_printf("%s%s%s", events, i ? separator : "",
                                i == place ? event : tl_test_printf(GOOD, 10 * i + 10));
    }
    return tl_test_printf("{\"traceEvents\":[%s\n],\"distributedInfo\":{\"rank\":6}}", events);
}

TL_TEST(damage_stays_within_its_event)
{
    const char *const separators[] = {",", ",\n", "\r\n  ,\r\n  "};
    for (size_t i = 0; i < TL_COUNT(cases) * 12; i++) {
        const char *text = trace_with(cases[i / 12].event, (int)(i % 4), separators[i / 4 % 3]);
        tl_test_context("%s", text);
        tl_test_trace trace = tl_test_open_text(text);
        CHECK_QUERY(trace, "SELECT count(*) FROM slice WHERE name = 'good' AND rank = 6 AND arg(id, 'a') = 1", "3");
        CHECK_QUERY(trace, "SELECT kind, count FROM load_issue", tl_test_printf("%s|1", cases[i / 12].issue));
        CHECK_QUERY(
            trace,
            "SELECT name FROM slice WHERE ts = 5000;"
            "SELECT key || '=' || ifnull(value, 'NULL') FROM slice_arg JOIN slice ON id = slice_id WHERE ts = 5000",
            cases[i / 12].rows);
        tl_test_close(trace);
        const char *refusal =
            tl_test_open_error(tl_test_path("trace"), &(tl_open_options){sizeof(tl_open_options), .strict = true});
        CHECK_CONTAINS(refusal, "--strict");
    }
}

static void check_document(const char *format, const char *rows) {
    const char *event = tl_test_printf(GOOD, 1);
    const char *text = tl_test_printf(format, event, event);
    tl_test_context("%s", text);
    tl_test_trace trace = tl_test_open_text(text);
    CHECK_QUERY(trace, "SELECT count(*), max(rank) FROM slice; SELECT kind FROM load_issue", rows);
    tl_test_close(trace);
}

TL_TEST(documents_may_be_open_lines_or_damaged)
{
    check_document("[%s,%s,\n", "2|NULL");
    check_document("%s\n%s\n", "2|NULL");
    check_document("{\"traceEvents\":[%s,%s]", "2|NULL\ntruncated");
    check_document("{\"traceEvents\":[%s,%s],\"baseTimeNanoseconds\":17500", "2|NULL\ntruncated");
    check_document("[%s][%s]", "1|NULL\ntrailing_data");
    check_document("{\"traceName\":\"my \"best\" run\",\"traceEvents\":[%s,%s]}", "2|NULL\nunescaped_quote");
    check_document("{\"user\": <object>, \"distributedInfo\":{\"rank\":1},\"traceEvents\":[%s,%s]}", "2|1\nbad_header");
}

TL_TEST(json_that_is_no_trace_is_refused)
{
    const char *const texts[] = {"{\"name\":\"package\",\"version\":1}", "[{\"a\":1},{\"a\":2}]", "{}"};
    for (size_t i = 0; i < TL_COUNT(texts); i++) {
        CHECK_CONTAINS(tl_test_open_error(tl_test_write("other.json", tl_text_of(texts[i])), NULL),
                       "other.json: this is JSON, but holds no trace events");
    }
    CHECK_CONTAINS(tl_test_open_error(tl_test_write("cut.json", TL_LITERAL("{\"traceEvents\":[{\"ph")), NULL),
                   "cut off at byte 20, before any event");
    CHECK_CONTAINS(tl_test_open_error(tl_test_write("log.json", TL_LITERAL("saving\n{\"traceEvents\":[]}")), NULL),
                   "other text before its JSON");
}

TL_TEST(whole_numbers_may_have_a_point_or_quotes)
{
    tl_test_trace trace = tl_test_open_text(
        "{\"distributedInfo\":{\"rank\":3.0},\"deviceProperties\":[{\"id\":1.0,\"numSms\":\"20\"}],\"traceEvents\":["
        "{\"ph\":\"X\",\"cat\":\"cuda_runtime\",\"ts\":1,\"dur\":1,\"args\":{\"correlation\":\"8\"}},"
        "{\"ph\":\"X\",\"cat\":\"kernel\",\"pid\":1.0,\"ts\":2,\"dur\":1,\"args\":{\"correlation\":8.0,\"stream\":7.0}}"
        ","
        "{\"ph\":\"X\",\"cat\":\"kernel\",\"pid\":1.0,\"ts\":3,\"dur\":1,\"args\":{\"correlation\":8.0,\"stream\":7.0}}"
        ","
        "{\"ph\":\"X\",\"cat\":\"kernel\",\"pid\":1.0,\"ts\":4,\"dur\":1,\"args\":{\"correlation\":8.0,\"stream\":7.0}}"
        "]}");
    CHECK_QUERY(trace, "SELECT DISTINCT rank, device, stream, launch_id FROM gpu_kernel; SELECT sm_count FROM gpu",
                "3|1|7|0\n20");
    tl_test_close(trace);
}
