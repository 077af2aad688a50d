/* ftrace text: its spellings, its wrappings and its damage. */
#include <stdio.h>
#include <zlib.h>

#include "harness/query.h"
#include "harness/soundness.h"

#define SAMPLE "test/data/ftrace/phone.txt"
#define MARKER "app-7 (7) [001] .... 1.000001: tracing_mark_write: B|7|draw\n"
#define END "app-7 (7) [001] .... 1.000003: tracing_mark_write: E|7\n"
#define SLICES "SELECT ts, dur, name FROM slice"
#define ISSUES "SELECT kind, count, first_offset FROM load_issue"

static void check(const char *text, const char *sql, const char *rows) {
    tl_test_context("%s", text);
    tl_test_trace trace = tl_test_open_text(text);
    CHECK_QUERY(trace, sql, rows);
    tl_test_close(trace);
}

TL_TEST(columns_are_read_in_every_spelling)
{
    const char *const cases[][2] = {
        {"  app-7   (   5) [001] d..3  1.5: x: a=1", "1500000000|1|7|5|app"},
        {"app-7 [001] 1.000000001: x: a=1", "1000000001|1|7|7|app"},
        {"\t <...>-7 (-------) [12] dNh2.1. 34579.450647: x: a=1", "34579450647000|12|7|7|NULL"},
        {"tppmgr-idle-2-272 (2) [002] .... 2.1234567899: x:   a=1\r", "2123456789|2|272|2|tppmgr-idle-2"},
        {"Acquire Fence-9(8)[3] 0.000001: x: a=1", "1000|3|9|8|Acquire Fence"},
        {"a[1] (b)-3 [000] 1111 5.0: x: a=1", "5000000000|0|3|3|a[1] (b)"},
        {" #pool-1-4 [000] 5.0: x: a-5 [001] 6.0: y: a=1", "5000000000|0|4|4|#pool-1"},
        {"-4 [000] 5.0: x:", "5000000000|0|4|4|NULL"},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        check(tl_test_printf("\n%s\n", cases[i][0]),
              "SELECT ts, cpu, tid, pid, t.name FROM ftrace_event JOIN thread t USING (itid) JOIN process USING (ipid)",
              cases[i][1]);
    }
}

TL_TEST(other_events_keep_their_fields_as_json)
{
    const char *const cases[][2] = {
        {"e: comm=Present Fence pid=-3 cpu=007 mask=0x1f", "e|{\"comm\":\"Present Fence\",\"pid\":-3,\"cpu\":7,"
                                                           "\"mask\":\"0x1f\"}"},
        {"e: vec=9 [action=RCU]", "e|{\"vec\":9,\"action\":\"RCU\"}"},
        {"e: a=1, b=, c=x=y", "e|{\"a\":1,\"b\":\"\",\"c\":\"x=y\"}"},
        {"e: dev 8,1 ino 12 page=00001234", "e|{\"dev\":\"8,1\",\"ino\":12,\"page\":\"00001234\"}"},
        {"e: 8,0 R () \"long\\quoted\"\tend", "e|{\"text\":\"8,0 R () \\\"long\\\\quoted\\\"\\u0009end\"}"},
        {"e: n=99999999999999999999 m=- z=-0", "e|{\"n\":\"99999999999999999999\",\"m\":\"-\",\"z\":\"-0\"}"},
        {"e:", "e|{}"},
        {"schedule <-worker_thread", "schedule|{\"text\":\"<-worker_thread\"}"},
        {"print: 0xffff0819s: hello", "tracing_mark_write|{\"text\":\"hello\"}"},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        check(tl_test_printf("a-1 [000] 1.0: %s\n", cases[i][0]),
              "SELECT name, fields FROM ftrace_event WHERE json_valid(fields)", cases[i][1]);
    }
}

TL_TEST(trace_cmd_short_forms_are_read)
{
    check("cpus=2\nCPU 1 is empty\n"
          "<idle>-0 [000] 1.000001: sched_wakeup:   kworker/0:1:9 [120] success=1 CPU:000\n"
          "<idle>-0 [000] 1.000002: sched_switch:   swapper/0:0 [120] R ==> kworker/0:1:9 [100]\n"
          "<...>-9  [000] 1.000003: print:          tracing_mark_write: B|9|work\n"
          "<...>-9  [000] 1.000005: sched_switch:   kworker/0:1:9 [100] D|K ==> a b:10 [-1]\n",
          "SELECT name, priority FROM (SELECT itid, priority FROM sched_slice) JOIN (SELECT itid, name FROM thread) "
          "USING (itid); SELECT tid, state, dur FROM thread_state ORDER BY tid, ts; SELECT name FROM slice;" ISSUES,
          "kworker/0:1|100\na b|-1\n9|R|1000\n9|Running|3000\n9|DK|NULL\n10|Running|NULL\nwork");
}

TL_TEST(states_are_read_as_letters_and_as_numbers)
{
    const char *const cases[][2] = {{"R", "R"},  {"R+", "R+"},  {"S", "S"},     {"D|K", "DK"}, {"x", "X"},
                                    {"I", "I"},  {"t|K", "TK"}, {"0", "R"},     {"1", "S"},    {"2", "D"},
                                    {"64", "P"}, {"256", "R+"}, {"4096", "R+"}, {"1026", "I"}, {"?", "U"}};
    const char *line = "a-%d [000] 1.%d: sched_switch: prev_comm=a prev_pid=%d prev_prio=1 prev_state=%s "
                       "next_comm=swapper next_pid=0 next_prio=1\n";
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        check(tl_test_printf(line, 1, 1, 1, cases[i][0]), "SELECT state FROM thread_state", cases[i][1]);
    }
    /* 4096 shows that the kernel is one in which 64 is a dead task. */
    check(tl_test_printf("%s%s", tl_test_printf(line, 1, 1, 1, "64"), tl_test_printf(line, 2, 2, 2, "4096")),
          "SELECT state FROM thread_state", "X\nR+");
}

TL_TEST(lines_are_sorted_and_ties_keep_their_order)
{
    check("a-1 [000] 3.0: print: E|1\n"
          "a-1 [000] 1.0: print: B|1|outer\n"
          "a-1 [000] 3.0: print: E|1\n"
          "a-1 [000] 4.0: print: B|1|last\n"
          "a-1 [000] 1.0: print: B|1|inner\n"
          "a-1 [000] 3.0: print: B|1|next\n",
          "SELECT name, dur, depth FROM slice", "outer|2000000000|0\ninner|2000000000|1\nnext|NULL|0\nlast|NULL|1");
}

TL_TEST(what_cannot_be_read_is_counted_with_its_place)
{
    size_t length = strlen(MARKER);
    check(MARKER "rubbish\nmore [1]\n" END, SLICES ";" ISSUES,
          tl_test_printf("1000001000|2000|draw\nbad_line|2|%zu", length));
    check("# tracer: nop\n#\n", ISSUES, "no_events|1|NULL");
    CHECK_CONTAINS(tl_test_open_error(tl_test_write("cr", TL_LITERAL("# tracer: nop\r#\r")), NULL), "carriage return");
    check(MARKER "CPU:2 [LOST 123 EVENTS]\n" END, ISSUES, tl_test_printf("lost_events|123|%zu", length));
    check(MARKER "a-1 [000] 1.1: cpu_idle: state=1\n", "SELECT name FROM ftrace_event;" ISSUES,
          tl_test_printf("cpu_idle\nbad_event|1|%zu", length));
    check(MARKER "a-1 [000] 1.1: print: C|1|name|many\n", ISSUES, tl_test_printf("bad_marker|1|%zu", length));
    check(MARKER "a-1 [000] 99999999999.1: print: E\n", ISSUES, tl_test_printf("bad_line|1|%zu", length));
}

TL_TEST(a_cut_off_last_line_is_dropped_and_a_whole_one_kept)
{
    check(MARKER "a-1 [000] 1.1: sched_switch: prev_comm=a prev_p", "SELECT count(*) FROM ftrace_event;" ISSUES,
          tl_test_printf("0\ntruncated|1|%zu", strlen(MARKER)));
    check(MARKER "app-7 (7) [001] .... 1.000003: tracing_mark_write: E|7", SLICES ";" ISSUES,
          tl_test_printf("1000001000|2000|draw\nno_line_end|1|%zu", strlen(MARKER)));
    check(MARKER "a-1 [000] 2.0: tracing_mark_write: B|1|dr", "SELECT severity, kind FROM load_issue",
          "info|no_line_end");
    check(MARKER "# the end", ISSUES, "");
}

TL_TEST(both_forms_of_systrace_page_are_read)
{
    check("<!DOCTYPE html>\n<script>var x = '<script class=\"trace-data\">';\n</script>\n"
          "  <script class=\"trace-data\" type=\"application/text\">\n# tracer: nop\n" MARKER "  </script>\n"
          "  <script class=\"trace-data\" type=\"application/text\">\n{\"traceEvents\": []}  </script>\n"
          "  <script class=\"trace-data\" type=\"application/text\">\n" END "</script></html>",
          SLICES "; SELECT kind FROM load_issue", "1000001000|2000|draw\nunsupported_block");
    check("<HTML>\n<script>\n  var linuxPerfData = \"\\\n# tracer: nop\\n\\\n"
          "a-1 [000] 1.0: tracing_mark_write: B|1|draw\\n\\\r\n"
          "a-1 [000] 2.0: tracing_mark_write: E\\n\";\n  other();\n</script>",
          SLICES ";" ISSUES, "1000000000|1000000000|draw");
    check("<html>\n<script class=\"trace-data\">\n" MARKER "</script><script class=\"trace-data\">\n"
          "app-7 (7) [001] .... 1.000003: tracing_mark_write: E|7</script>",
          SLICES ";" ISSUES, "1000001000|2000|draw");
    const char *page = tl_test_write("page.html", TL_LITERAL("<html><body>hello</body></html>"));
    CHECK_CONTAINS(tl_test_open_error(page, NULL), "holds no ftrace text");
}

TL_TEST(compressed_atrace_output_is_unpacked)
{
    const char preamble[] = "capturing trace... done\nTRACE:\n";
    tl_text text = tl_test_read(tl_test_source(SAMPLE));
    uLongf length = compressBound(text.length);
    char *file = tl_test_alloc(sizeof preamble + length);
    memcpy(file, preamble, sizeof preamble);
    CHECK_EQ(compress((Bytef *)file + strlen(preamble), &length, (const Bytef *)text.data, text.length), Z_OK);
    tl_test_trace plain = tl_test_open(tl_test_source(SAMPLE));
    tl_test_trace packed = tl_test_open(tl_test_write("whole", (tl_text){file, strlen(preamble) + length}));
    tl_test_check_same(plain, packed, "trace.path meta");
    tl_test_trace cut = tl_test_open(tl_test_write("cut", (tl_text){file, strlen(preamble) + length / 2}));
    CHECK_QUERY(cut, "SELECT count(*) > 0 FROM sched_slice; SELECT kind FROM load_issue WHERE severity = 'error'",
                "1\ntruncated");
    tl_test_close(plain);
    tl_test_close(packed);
    tl_test_close(cut);
}

static void check_paths_agree(const char *path) {
    tl_open_options options = {.size = sizeof options, .threads = 3};
    tl_test_trace fast = tl_test_open_with(&path, 1, &options);
    options.threads = 1;
    options.plain = true;
    tl_test_trace plain = tl_test_open_with(&path, 1, &options);
    tl_test_check_same(fast, plain, "");
    tl_test_close(fast);
    tl_test_close(plain);
}

TL_TEST(the_fast_path_agrees_with_the_plain_one_on_real_traces)
{
    check_paths_agree(tl_test_corpus("ftrace/harmony-rs-11-frames.ftrace"));
    check_paths_agree(tl_test_corpus("ftrace/tracecmd-sched.txt"));
}

/* The sample's lines in random order and number, with some bytes changed. */
TL_TEST(the_fast_path_agrees_with_the_plain_one_on_damaged_text)
{
    enum { LINES = 300, LONGEST_LINE = 256 };
    static const char changes[] = "0123456789 |:=[]-.\n\xff";
    tl_text sample = tl_test_read(tl_test_source(SAMPLE));
    char *text = tl_test_alloc((LINES + 1) * LONGEST_LINE);
    for (uint64_t seed = 0; seed < 40; seed++) {
        uint64_t random = seed;
        size_t length = strlen(strcpy(text, "# tracer: nop\n"));
        for (int line = 0; line < LINES; line++) {
            const char *start = sample.data + tl_random_next(&random) % sample.length;
            while (start > sample.data && start[-1] != '\n') {
                start--;
            }
            size_t size = strcspn(start, "\n") + 1;
            memcpy(text + length, start, size);
            if (tl_random_next(&random) % 3 == 0) {
                size_t place = length + tl_random_next(&random) % size;
                text[place] = changes[tl_random_next(&random) % sizeof changes];
            }
            length += size;
        }
        tl_test_context("seed %" PRIu64, seed);
        check_paths_agree(tl_test_write("damaged", (tl_text){text, length}));
    }
}

static size_t append_changed(char *text, const char *line, uint64_t *random) {
    static const char changes[] = "0123456789-x ,=:[]\"\\\t\r\xff";
    size_t length = strlen(strcpy(text, line));
    for (uint64_t count = tl_random_next(random) % 4; count > 1; count--) {
        size_t place = tl_random_next(random) % (length - 1);
        size_t kept = place + tl_random_next(random) % 3;
        kept = TL_MIN(kept, length - 1);
        memmove(text + place + 1, text + kept, length - kept);
        length = place + 1 + length - kept;
        text[place] = changes[tl_random_next(random) % (sizeof changes - 1)];
    }
    return length;
}

/* Each line nearly fits what the fast path has learned from those before it. */
TL_TEST(the_fast_path_agrees_with_the_plain_one_on_lines_that_resemble_each_other)
{
    enum { LINES = 4000, LONGEST_LINE = 256 };
    static const char *const lines[] = {
        "  a-1 (1) [001] d..2 7.000001: page: dev 8,1 ino 0x2 n=007 m=-1 o=0\n",
        "a-1 [001] 7.123456789: e: a=1 bb=123456789012345678 c=0123456789012345678901234567890123456789\r\n",
        "a-1 [000] x 7.5: clock_set_rate: gpu state=5 cpu_id=1\n",
        "a-1 [000] .... 7.000001: softirq_entry: vec=1 [action=TIMER]\n",
        "a-1 [000] .... 7.000001: clk_set_rate: name=a rate=1\n",
        "a-1 [000] .... 7.000001: workqueue_execute_start: a=function b=1\n",
        "a-1 [000] .... 7.000001: sched_wakeup: comm=b pid=2 prio=1\n",
        ("a-1 [000] .... 7.000001: sched_switch: prev_comm=a prev_pid=1 prev_prio=2 prev_state=S ==> next_comm=b c "
         "next_pid=2 next_prio=3 next_info=f,1\r\n"),
        ("a-1 [000] .... 7.000001: sched_switch: prev_comm=<a> ==> next_comm=b next_pid=7 next_prio=1 prev_pid=1 "
         "prev_state=64 ==> next_comm=x=y next_pid=2 next_prio=3\n"),
        "a-1 [000] .... 7.000001: print: S|1|H:[a,b,c]#name|12|I33|x\n",
    };
    char *text = tl_test_alloc((LINES + 1) * LONGEST_LINE);
    for (uint64_t seed = 0; seed < TL_COUNT(lines); seed++) {
        uint64_t random = seed;
        size_t length = strlen(strcpy(text, "# tracer: nop\n"));
        for (int line = 0; line < LINES; line++) {
            length += append_changed(text + length, lines[seed], &random);
        }
        tl_test_context("%s", lines[seed]);
        check_paths_agree(tl_test_write("similar", (tl_text){text, length}));
    }
}

TL_TEST(a_late_line_changes_nothing_however_late_it_is)
{
    enum { LINES = 40000, LONGEST_LINE = 128 };
    static const struct {
        unsigned line;
        const char *text;
    } surprises[] = {
        {0, ""},
        {20000, "b-2 [000] 19990.0: print: C|1|n|-1\n"},
        {20000, "b-2 [000] 17000.0: print: C|1|n|-1\n"},
        {20000, "b-2 [000] 5.0: print: C|1|n|-1\n"},
        {LINES - 1, "b-2 [000] 5.0: print: C|1|n|-1\n"},
        {LINES - 1, "b-2 [000] 50000.0: sched_switch: b:2 [1] 130 ==> a:1 [1]\n"},
    };
    char *text = tl_test_alloc(LINES * LONGEST_LINE);
    for (size_t i = 0; i < TL_COUNT(surprises); i++) {
        size_t length = strlen(strcpy(text, "a-1 [000] 0.0: sched_switch: a:1 [1] 64 ==> b:2 [1]\nno event\n"));
        for (unsigned line = 0; line < LINES; line++) {
            length += (size_t)snprintf(text + length, LONGEST_LINE, "a-1 [000] %u.0: print: C|1|n|%u\n%s", line, line,
                                       line == surprises[i].line ? surprises[i].text : "");
        }
        tl_test_context("%s", surprises[i].text);
        check_paths_agree(tl_test_write("late", (tl_text){text, length}));
        const char *packed = tl_test_write("late.gz", TL_LITERAL(""));
        gzFile file = gzopen(packed, "wb1");
        CHECK(gzwrite(file, text, (unsigned)length) > 0 && gzclose(file) == Z_OK);
        check_paths_agree(packed);
    }
}

TL_TEST(every_failed_allocation_is_an_error_without_a_leak)
{
    const char *const paths[] = {tl_test_source(SAMPLE), tl_test_source("test/data/htrace/phone.htrace")};
    tl_open_options options = {.size = sizeof options, .threads = 1};
    tl_status status = TL_ERROR_MEMORY;
    for (uint64_t failing = 1; status != TL_OK; failing++) {
        tl_memory memory = {.fail_at = failing};
        tl_pools pools;
        tl_cache cache;
        tl_error error = {0};
        tl_test_context("allocation %" PRIu64, failing);
        tl_pools_init(&pools, &memory);
        tl_cache_init(&cache, &memory, &pools);
        status = tl_test_load_paths(&cache, paths, TL_COUNT(paths), &options, 1024, &error);
        CHECK(status == TL_ERROR_MEMORY || (status == TL_OK && failing > 100));
        status = memory.allocations >= failing ? TL_ERROR_MEMORY : status;
        tl_cache_free(&cache);
        tl_pools_free(&pools);
        CHECK_EQ(memory.used, 0);
    }
}

/* Enough events to fill several blocks of the log, both in order and late. Each counts its line. */
TL_TEST(a_large_trace_in_any_order_is_sorted_stably)
{
    enum { LINES = 160000, LONGEST_LINE = 48 };
    char *text = tl_test_alloc(LINES * LONGEST_LINE);
    size_t length = 0;
    uint64_t random = 1;
    for (unsigned line = 0; line < LINES; line++) {
        unsigned ts = tl_random_next(&random) % 2 ? line / 4 : (unsigned)(tl_random_next(&random) % (line / 4 + 1));
        length += (size_t)snprintf(text + length, LONGEST_LINE, "a-1 [0] %u.0: print: C|1|n|%u\n", ts, line);
    }
    tl_test_trace trace = tl_test_open(tl_test_write("shuffled", (tl_text){text, length}));
    CHECK_QUERY(
        trace,
        "SELECT count(*), sum(dur IS NOT next_ts - ts) FROM (SELECT ts, dur, lead(ts) OVER (ORDER BY ts, value) "
        "AS next_ts FROM process_measure)",
        "160000|0");
    tl_test_close(trace);
}
