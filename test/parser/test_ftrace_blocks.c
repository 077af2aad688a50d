/* Tracking in blocks on many threads, against its plain twin. Few threads and times, and events in no sensible order,
 * so that every kind of edge falls on the border of some block. */
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "harness/query.h"
#include "harness/soundness.h"

/* In these, `~` is a tid or pid, `^` a small number, and `{a,b}` one of a and b. */
#define SWITCH                                                                                                   \
    "sched_switch: prev_comm={a,a,a,b,<...>} prev_pid=~ prev_prio=1 prev_state={S,D,D|K,R,R+,64} ==> next_comm=" \
    "{a,a,a,c} next_pid=~ next_prio=^{, next_info=^}"

static const char *const scheduling[] = {SWITCH,
                                         SWITCH,
                                         SWITCH,
                                         "sched_{wakeup,wakeup,waking,wakeup_new}: comm={a,d} pid=~ prio=1",
                                         "sched_{wakeup,wakeup,waking,wakeup_new}: comm={a,d} pid=~ prio=1",
                                         "sched_blocked_reason: pid=~ iowait={0,1} caller=f^{, delay=^}",
                                         NULL};

static const char *const stacks[] = {"print: B|~|n^{,,|I^,|M0538|k=^}",
                                     "print: B|~|n^",
                                     "print: {I|~|i^,B|~|H:[a^;b;c]#C##d}",
                                     "print: {E,E|~}",
                                     "print: {E,E|~}",
                                     "workqueue_execute_{start: work struct 1: function w^,end: work struct 1}",
                                     NULL};

static const char *const binder[] = {"binder_transaction: transaction=^ dest_node=1 dest_proc=~ dest_thread=~ "
                                     "reply={0,1} flags={0x10,0x10,0x1} code=0x^",
                                     "binder_transaction_received: transaction=^",
                                     "binder_transaction_alloc_buf: transaction=^ data_size=^ offsets_size=0",
                                     "{task_rename: pid=~ oldcomm=a newcomm=r^,task_rename: oldcomm=a "
                                     "newcomm=s,sched_process_exit: comm=x pid=~ prio=1}",
                                     NULL};

static const char *const counters[] = {"print: C|~|c^|{^,^.5}",
                                       "cpu_{idle,frequency}: state=^ cpu_id=^",
                                       "cpu_frequency_limits: min=^ max=^ cpu_id=^",
                                       "{clock_set_rate,clock_enable}: {gpufreq,ddr} state=^ cpu_id=^",
                                       "{gpu_mem_total: gpu_id=0 pid=~ size=^,gpu_frequency: state=^ gpu_id=^}",
                                       "{unknown: a=^,cpu_idle: state=x,print: text}",
                                       NULL};

static const char *const interrupts[] = {"irq_handler_{entry: irq=^ name=h^,exit: irq=^ ret=handled}",
                                         "softirq_{entry,exit}: vec=^ [action=X]", "ipi_{entry,exit}: (Call)", NULL};

static const char *const frames[] = {
    "print: {S,F}|~|{a,H:M: Frame queued}|^{,|I^|c}",
    "print: {G|~|t|n|^,H|~|t|^,N|~|t|n}",
    "print: B|~|H:ReceiveVsync now:1^ expectedEnd:2^ vsyncId:1^",
    "print: B|{0,~}|{H:OnVsyncEvent,H:UIVsyncTask[timestamp:1^][vsyncID:1^]}",
    "print: B|~|H:MarshRSTransactionData transactionFlag:[~;^]{,; tid:~; timestamp:1^}",
    "print: B|~|H:RSMainThread::{DoComposition,ProcessCommandUni [~;^]}",
    "print: B|~|{waiting for GPU completion,H:Waiting for Acquire Fence}",
    "print: {E,E|~}",
    "print: {E,E|~}",
    "print: {E,E|~}",
    NULL};

static const char *const *const topics[] = {scheduling, stacks, binder, counters, interrupts, frames};

typedef struct author {
    uint64_t random;
    unsigned tids;
    char *out;
} author;

static unsigned below(author *self, size_t count) {
    return (unsigned)(tl_random_next(&self->random) % count);
}

/* A semicolon stands for a comma. */
static void expand(author *self, const char *text, const char *end) {
    for (; text < end; text++) {
        if (*text == '~' || *text == '^') {
            self->out += snprintf(self->out, 12, "%u", below(self, *text == '~' ? self->tids : 3));
        } else if (*text == '{') {
            const char *close = strchr(text, '}');
            size_t choices = 1;
            for (const char *at = text; at < close; at++) {
                choices += *at == ',';
            }
            for (unsigned skipped = below(self, choices); skipped; skipped--) {
                text = strchr(text + 1, ',');
            }
            expand(self, text + 1, text + 1 + strcspn(text + 1, ",}"));
            text = close;
        } else {
            *self->out++ = (char)(*text == ';' ? ',' : *text);
        }
    }
}

static void write_text(author *self, const char *text) {
    expand(self, text, text + strlen(text));
}

enum { LINES = 1000, LONGEST_LINE = 256 };

/* The seed's bits choose the topics. New tids keep coming, so that who is who changes all along. */
static tl_text write_trace(char *text, uint64_t seed) {
    author self = {seed, .out = text};
    unsigned chosen = (unsigned)(seed % ((1U << TL_COUNT(topics)) - 1) + 1);
    unsigned most_tids = 2 + below(&self, 3) * below(&self, 12);
    unsigned lines_per_tick = 1 + below(&self, 6);
    unsigned lines_per_late_line = 2 + below(&self, 2) * below(&self, 200);
    write_text(&self, "# tracer: nop\n");
    for (unsigned line = 0; line < LINES; line++) {
        unsigned topic;
        do {
            topic = below(&self, TL_COUNT(topics));
        } while (!(chosen >> topic & 1));
        size_t count = 1;
        while (topics[topic][count]) {
            count++;
        }
        unsigned tick =
            below(&self, lines_per_late_line) ? line / lines_per_tick : below(&self, line / lines_per_tick + 1);
        self.tids = 2 + most_tids * line / LINES;
        write_text(&self, seed % 3 ? "{a,a,a,e,<...>}-~ ({-----,-----,1,~}) [00^] " : "a-~ [00^] ");
        self.out += snprintf(self.out, 24, "1.%06u: ", tick);
        write_text(&self, topics[topic][below(&self, count)]);
        *self.out++ = '\n';
    }
    return tl_text_between(text, self.out);
}

static tl_test_digest digest_of(const char *path, tl_test_way way) {
    tl_test_load load;
    tl_test_digest digest;
    CHECK_EQ(tl_test_load_file(&load, path, way), TL_OK);
    CHECK(tl_test_is_sound(&load, &digest));
    CHECK_EQ(tl_test_unload(&load), 0);
    return digest;
}

static void check_same(const tl_test_digest *plain, const char *path, tl_test_way way) {
    tl_test_digest fast = digest_of(path, way);
    const char *table = tl_test_difference(plain, &fast, false);
    CHECK_STR(table ? table : "", "");
}

TL_TEST(random_events_give_the_same_tables_in_blocks_of_any_size)
{
    static const size_t chunk_sizes[] = {16, 200, 1500};
    char *text = tl_test_alloc((LINES + 1) * LONGEST_LINE);
    for (uint64_t seed = 0; seed < 126; seed++) {
        const char *path = tl_test_write("random", write_trace(text, seed));
        tl_test_digest plain = digest_of(path, (tl_test_way){.threads = 1, .plain = true});
        for (size_t i = 0; i < TL_COUNT(chunk_sizes); i++) {
            tl_test_context("seed %" PRIu64 ", chunks of %zu", seed, chunk_sizes[i]);
            check_same(&plain, path,
                       (tl_test_way){.threads = 2 + (unsigned)(seed + i) % 3, .chunk_size = chunk_sizes[i]});
        }
    }
}

TL_TEST(real_traces_give_the_same_tables_in_blocks)
{
    static const char *const names[] = {"ftrace/harmony-rs-11-frames.ftrace", "ftrace/ohos-markers-5-flags.txt",
                                        "ftrace/tracecmd-sched.txt", "ftrace/synthetic-frames-gpu.txt"};
    for (size_t i = 0; i < TL_COUNT(names); i++) {
        const char *path = tl_test_corpus(names[i]);
        tl_test_digest plain = digest_of(path, (tl_test_way){.threads = 1, .plain = true});
        tl_test_context("%s", names[i]);
        check_same(&plain, path, (tl_test_way){.threads = 3, .chunk_size = 64});
        check_same(&plain, path, (tl_test_way){.threads = 8, .chunk_size = 4000});
    }
}

TL_TEST(a_failed_allocation_in_any_block_is_an_error_without_a_leak)
{
    enum { ALL_TOPICS = 62, SOME_LINES = 12000 };
    char *text = tl_test_alloc((LINES + 1) * LONGEST_LINE);
    write_trace(text, ALL_TOPICS);
    const char *path = tl_test_write("random", tl_text_between(text, strchr(text + SOME_LINES, '\n') + 1));
    bool has_failed = true;
    for (uint64_t failing = 1; has_failed; failing++) {
        tl_test_load load;
        tl_test_context("allocation %" PRIu64, failing);
        tl_status status =
            tl_test_load_file(&load, path, (tl_test_way){.threads = 2, .chunk_size = 400, .fail_at = failing});
        has_failed = load.memory.allocations >= failing;
        CHECK(status == TL_OK || (status == TL_ERROR_MEMORY && has_failed));
        CHECK_EQ(tl_test_unload(&load), 0);
    }
}
