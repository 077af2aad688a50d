/* Requests to a server on loopback. An input's first line is the method and the URL, and the rest is the body. */
#include "../server/client.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char trace[] =
    "[{\"ph\":\"X\",\"cat\":\"cpu_op\",\"name\":\"op\",\"pid\":1,\"tid\":1,\"ts\":1,\"dur\":90,\"args\":{\"a\":[1]}},"
    "{\"ph\":\"X\",\"cat\":\"cuda_runtime\",\"name\":\"cudaLaunchKernel\",\"pid\":1,\"tid\":1,\"ts\":2,\"dur\":3,"
    "\"args\":{\"correlation\":1}},"
    "{\"ph\":\"X\",\"cat\":\"kernel\",\"name\":\"k\\\"\\u00e9\",\"pid\":0,\"tid\":7,\"ts\":9,\"dur\":5,"
    "\"args\":{\"correlation\":1,\"device\":0,\"stream\":7}},"
    "{\"ph\":\"X\",\"name\":\"overlap\",\"pid\":1,\"tid\":1,\"ts\":80,\"dur\":30},"
    "{\"ph\":\"B\",\"name\":\"open\",\"pid\":1,\"tid\":2,\"ts\":5},"
    "{\"ph\":\"C\",\"name\":\"c\",\"pid\":1,\"ts\":3,\"args\":{\"v\":2}},"
    "{\"ph\":\"C\",\"name\":\"c\",\"pid\":1,\"ts\":4,\"args\":{\"v\":-1}}]";

static const char system_trace[] =
    "# tracer: nop\n"
    "a-7 (7) [000] .... 0.000001: sched_switch: prev_comm=s prev_pid=0 prev_prio=1 prev_state=R ==> next_comm=a "
    "next_pid=7 next_prio=1\n"
    "a-7 (7) [000] .... 0.000002: tracing_mark_write: B|7|H:ReceiveVsync dataCount:1bytes now:1000 expectedEnd:9000 "
    "vsyncId:1\n"
    "a-7 (7) [000] .... 0.000003: tracing_mark_write: B|7|H:RSMainThread::DoComposition\n"
    "a-7 (7) [000] .... 0.000004: sched_switch: prev_comm=a prev_pid=7 prev_prio=1 prev_state=S ==> next_comm=b "
    "next_pid=8 next_prio=1\n"
    "b-8 (8) [000] .... 0.000020: sched_wakeup: comm=a pid=7 prio=1 target_cpu=000\n"
    "b-8 (8) [000] .... 0.000030: sched_switch: prev_comm=b prev_pid=8 prev_prio=1 prev_state=D ==> next_comm=a "
    "next_pid=7 next_prio=1\n"
    "a-7 (7) [000] .... 0.000040: tracing_mark_write: E|7|\n"
    "a-7 (7) [000] .... 0.000050: tracing_mark_write: E|7|\n";

static tl_memory memory;
static tl_dataset *dataset;
static tl_server *server;

static void stop(void) {
    tl_server_destroy(server);
    tl_close(dataset);
    if (memory.used) {
        abort();
    }
}

static bool write_temporary(char *path, const char *text) {
    int file = mkstemp(path);
    return file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text) && close(file) == 0;
}

static void start(void) {
    static const tl_server_options options = {"127.0.0.1", .query_time = 100000000, .query_memory = 64 << 20};
    char first[] = "/tmp/tracelith-fuzz-XXXXXX";
    char second[] = "/tmp/tracelith-fuzz-XXXXXX";
    bool loaded = write_temporary(first, trace) && write_temporary(second, system_trace) &&
                  tl_open((const char *[]){first, second}, 2, NULL, &dataset, NULL) == TL_OK;
    unlink(first);
    unlink(second);
    if (!loaded || tl_server_create(&memory, &options, &server, NULL) != TL_OK ||
        tl_server_start(server, dataset, NULL) != TL_OK || atexit(stop)) {
        abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!server) {
        start();
    }
    tl_text input = {(const char *)data, size};
    const char *line_end = size ? memchr(data, '\n', size) : NULL;
    tl_text line = line_end ? tl_text_between(input.data, line_end) : input;
    /* These would end the headers early, and leave each side waiting for the other. */
    if (!line.length || memchr(line.data, '\r', line.length) || memchr(line.data, 0, line.length)) {
        return 0;
    }
    char answer[1 << 16];
    int status =
        tl_client_ask(server, line, tl_text_after(input, line.length + (line_end != NULL)), answer, sizeof answer);
    bool is_whole_json = strlen(answer) < sizeof answer - 1 && strstr(answer, "Content-Type: application/json");
    if (status == 500 || (is_whole_json && !tl_utf8_is_valid(tl_text_of(answer)))) {
        abort();
    }
    return 0;
}
