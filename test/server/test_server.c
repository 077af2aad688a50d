#include "client.h"
#include "harness/query.h"
#include "server/access.h"
#include "server/lane_index.h"

static const tl_server_options options = {"127.0.0.1", .query_time = 60000000000, .query_memory = 1 << 30};

static const char system_trace[] =
    "# tracer: nop\n"
    " app-10 ( 10) [000] .... 1.000001: sched_switch: prev_comm=swapper prev_pid=0 prev_prio=120 prev_state=R ==> "
    "next_comm=app next_pid=10 next_prio=120\n"
    " app-10 ( 10) [000] .... 1.000009: sched_switch: prev_comm=app prev_pid=10 prev_prio=120 prev_state=S ==> "
    "next_comm=swapper next_pid=0 next_prio=120\n";

/* Long enough to have tiers. */
static const char *write_long_lane(void) {
    tl_buffer text = {0};
    for (int i = 1; i <= 3000; i++) {
        CHECK_OK(tl_buffer_printf(tl_test_memory(), &text, "%c{\"ph\":\"X\",\"name\":\"a\",\"ts\":%d,\"dur\":1}",
                                  i > 1 ? ',' : '[', 2 * i));
    }
    const char *path = tl_test_write("long.json", (tl_text){text.items, text.count});
    TL_VECTOR_FREE(&text);
    return path;
}

TL_TEST(each_failed_allocation_of_the_index_is_an_error_without_a_leak)
{
    const char *paths[] = {tl_test_source("examples/training/rank0.json"),
                           tl_test_write("system.txt", tl_text_of(system_trace)), write_long_lane()};
    for (size_t i = 0; i < TL_COUNT(paths); i++) {
        tl_test_trace trace = tl_test_open(paths[i]);
        for (uint64_t failing = 1, allocations = 1; failing <= allocations + 1; failing++) {
            tl_memory memory = {.fail_at = failing};
            tl_lane_index index;
            tl_error error = {0};
            tl_status status = tl_lane_index_build(&memory, 2, trace.dataset, &index, &error);
            allocations = status == TL_OK ? 0 : failing;
            CHECK_EQ(status, memory.allocations >= failing ? TL_ERROR_MEMORY : TL_OK);
            tl_lane_index_free(&index);
            CHECK_EQ(memory.used, 0);
        }
        tl_test_close(trace);
    }
}

/* Returns whether the allocation was reached. */
static bool ask_with_failure(tl_dataset *dataset, const char *line, uint64_t failing) {
    tl_memory memory = {0};
    tl_server *server;
    char answer[4096];
    CHECK_OK(tl_server_create(&memory, &options, &server, NULL));
    CHECK_OK(tl_server_start(server, dataset, NULL));
    memory.fail_at = memory.allocations + failing;
    int status = tl_client_ask(server, tl_text_of(line), TL_LITERAL("SELECT * FROM gpu"), answer, sizeof answer);
    tl_server_destroy(server);
    bool reached = memory.allocations >= memory.fail_at;
    CHECK(reached ? status == 0 || (status == 400 && strstr(answer, "\"kind\":\"memory\"")) : status == 200);
    CHECK_EQ(memory.used, 0);
    return reached;
}

TL_TEST(each_failed_allocation_of_a_request_is_an_error_without_a_leak)
{
    static const char *const lines[] = {
        "POST /api/query?session=a",
        "POST /api/query?format=csv",
        "GET /api/trace",
        "GET /api/tracks",
        "GET /api/timeline?pixels=50",
        "GET /api/activity?groups=0-3;4&pixels=50",
        "GET /api/totals",
        "GET /api/search?text=aten",
        "GET /api/slice?id=20",
        "GET /api/report?name=gpu_breakdown",
    };
    tl_test_trace trace = tl_test_open(tl_test_source("examples/training/rank0.json"));
    for (size_t i = 0; i < TL_COUNT(lines); i++) {
        uint64_t failing = 0;
        do {
            tl_test_context("%s, allocation %" PRIu64, lines[i], ++failing);
        } while (ask_with_failure(trace.dataset, lines[i], failing));
        CHECK(failing > 2);
    }
    tl_test_close(trace);
}

TL_TEST(a_server_for_other_machines_takes_addresses_and_its_own_names_alone)
{
    tl_access access = {.host = "gpu1.example", .machine = "gpu1"};
    static const char *const allowed[] = {"gpu1:7420", "GPU1.example", "192.0.2.7:1", "[2001:db8::1]:80", "localhost"};
    static const char *const refused[] = {"other.example", "gpu1.other.example", "gpu1:x", "[::1", "[::1]x", "", NULL};
    for (size_t i = 0; i < TL_COUNT(allowed); i++) {
        CHECK(tl_access_allows_host(&access, allowed[i]));
    }
    for (size_t i = 0; i < TL_COUNT(refused); i++) {
        CHECK(!tl_access_allows_host(&access, refused[i]));
    }
    access.is_loopback = true;
    CHECK(!tl_access_allows_host(&access, "192.0.2.7:1") && !tl_access_allows_host(&access, "gpu1"));
}
