""".htrace files, written here field by field."""

import struct
import unittest

from support import CORPUS, TestCase, needs_corpus, query

SECOND = 10**9
BOOT, REAL, MONOTONIC = 500 * SECOND, 1_700_000_000 * SECOND, 100 * SECOND


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """From (number, value) pairs. As in proto3, a zero is left out."""
    result = b""
    for number, value in fields:
        if isinstance(value, int):
            result += varint(number << 3) + varint(value) if value else b""
        else:
            content = value.encode() if isinstance(value, str) else value
            result += varint(number << 3 | 2) + varint(len(content)) + content
    return result


def numbered(*values):
    return message(*enumerate(values, 1))


def event(ts, tid, kind, *values):
    return message((1, ts), (2, 10), (3, f"t{tid}"), (50, message((4, tid))), (kind, numbered(*values)))


def marker(ts, text):
    return event(ts, 10, 1109, 0, text + "\n")


def cpu(number, *events):
    return message((2, message((1, number), *((2, content) for content in events))))


def plugin(name, data):
    content = message((1, name), (3, data))
    return struct.pack("<I", len(content)) + content


def section(payload, kind=0, clocks=(BOOT, REAL, REAL, MONOTONIC, MONOTONIC, MONOTONIC), name=b"", length=None):
    length = 1024 + len(payload) if length is None else length
    return struct.pack("<8sQ40xI6Q128s", b"OHOSPROF", length, kind, *clocks, name).ljust(1024, b"\0") + payload


COUNTERS = message(
    (1, numbered(0, "load")),
    (1, numbered(2, "draws")),
    (2, numbered(0, 40, REAL + 5)),
    (2, numbered(2, -7, REAL + 6)),
    (3, numbered(1, "passes")),
    (4, numbered(1, 3, REAL + 1, REAL + 9)),
)
KERNEL = (
    cpu(1, event(BOOT + 9, 10, 2417, "t10", 10, 120, 130, "other", 11, -2), event(BOOT + 10, 11, 4002, 10, 77, 1))
    + cpu(
        0,
        event(BOOT + 1, 12, 2420, "t10", 10, 120, 1, 1),
        event(BOOT + 2, 12, 3102, 1, 77),
        event(BOOT + 3, 12, 1500, 4, "timer"),
        event(BOOT + 4, 12, 1501, 4, 1),
        event(BOOT + 5, 12, 3101, 1, 77),
        event(BOOT + 6, 12, 2005, 2**32 - 1, 0),
        event(BOOT + 7, 12, 2402, "moved", 13, -1, 0, 1),
        event(BOOT + 8, 12, 9999, 5, "text"),
    )
    + cpu(1, event(BOOT + 3, 0, 2417, "idle", 0, 120, 0, "t10", 10, 120))
    + message((5, numbered(77, "flush")))
)
SAMPLE = section(plugin("ftrace-plugin", KERNEL) + plugin("mock-plugin", COUNTERS))
ISSUES = "SELECT kind, count FROM load_issue ORDER BY 1"
SAMPLES = "SELECT counter_name, ts, value FROM gpu_counter JOIN gpu_counter_object USING (counter_id) ORDER BY ts"


class Htrace(TestCase):
    def query(self, content, sql):
        return query(self.write("trace", content), sql)

    def test_kernel_events_of_all_cpus_are_merged(self):
        self.assertEqual(
            self.query(SAMPLE, "SELECT state, dur FROM thread_state WHERE tid = 10"),
            [("R", 2), ("Running", 6), ("DK-IO", None)],
        )
        self.assertEqual(self.query(SAMPLE, "SELECT cpu, priority FROM sched_slice"), [(1, 120), (1, -2)])
        self.assertEqual(self.query(SAMPLE, "SELECT name, dur FROM callstack"), [("flush", 3)])
        self.assertEqual(
            self.query(SAMPLE, "SELECT keyName, strValue FROM args_view ORDER BY 1"),
            [("caller", "flush"), ("iowait", 1), ("irq", 4), ("irq_ret", "handled")],
        )
        self.assertEqual(
            self.query(SAMPLE, "SELECT name, fields FROM ftrace_event"),
            [
                ("sched_migrate_task", '{"comm":"moved","pid":13,"prio":-1,"orig_cpu":0,"dest_cpu":1}'),
                ("event_9999", '{"field_1":5,"field_2":"text"}'),
            ],
        )
        self.assertEqual(self.query(SAMPLE, ISSUES), [])

    def test_counters_move_from_real_time_alone_or_in_a_batch(self):
        batch = message((1, message((2, numbered(2, -7, REAL + 6)))), (1, COUNTERS))
        expected = [("load", BOOT + 5, 40.0), ("draws", BOOT + 6, -7.0)]
        self.assertEqual(self.query(SAMPLE, SAMPLES), expected)
        self.assertEqual(self.query(section(plugin("mock-plugin", batch)), SAMPLES), [*expected, expected[1]])
        self.assertEqual(
            self.query(SAMPLE, "SELECT ts, dur, arg(id, 'value') FROM slice WHERE name = 'passes'"), [(BOOT + 1, 8, 3)]
        )

    def test_monotonic_times_move_to_boot_time(self):
        vsync = f"B|10|H:ReceiveVsync now:{MONOTONIC + 1} expectedEnd:{MONOTONIC + 17} vsyncId:1"
        clocks = message(
            *((6, numbered(number, numbered(time // SECOND))) for number, time in [(1, BOOT), (4, MONOTONIC)])
        )
        for trace_clock, base in [("boot", BOOT), ("mono", MONOTONIC)]:
            data = message((1, message((3, trace_clock)))) + cpu(0, marker(base + 2, vsync), marker(base + 5, "E|10"))
            messages = plugin("ftrace-plugin", data) + plugin("/data/local/tmp/libftrace_plugin.z.so", clocks)
            self.assertEqual(
                self.query(section(messages, clocks=[0] * 6), "SELECT ts, dur FROM frame_slice"),
                [(BOOT + 2, 3), (BOOT + 1, 16)],
            )

    def test_other_sections_and_plugins_are_named(self):
        content = section(b"x" * 9, kind=1) + section(b"", kind=1000, name=b"ebpf") + section(plugin("hilog", b"") * 2)
        self.assertEqual(
            self.query(content + SAMPLE, ISSUES),
            [("unsupported_plugin:ebpf", 1), ("unsupported_plugin:hilog", 2), ("unsupported_plugin:hiperf", 1)],
        )
        self.assertEqual(len(self.query(content + SAMPLE, SAMPLES)), 2)

    def test_damage_loses_only_what_it_touches(self):
        first, second = (plugin("ftrace-plugin", cpu(0, marker(ts, "I|10|a"))) for ts in (1, 2))
        broken = plugin("ftrace-plugin", cpu(0, b"\xff", marker(3, "I|10|a")))
        for content, slices, issues in [
            (section(first + second)[:-3], 1, [("truncated", 1)]),
            (section(first + second, length=0), 2, []),
            (section(b"") + section(first, length=0) + section(second), 2, []),
            (section(first, length=0) + section(second)[:9], 1, [("truncated", 1)]),
            (section(plugin("ftrace-plugin", cpu(0, event(1, 10, 999, *range(40))))), 0, [("unsupported_field", 1)]),
            (section(plugin("mock-plugin", message((4, numbered(1, 3, 9, 5))))), 1, [("negative_duration", 1)]),
            (section(first + broken + second), 3, [("bad_packet", 1)]),
            (section(first + b"\xff\xff\xff\x7f" + second), 1, [("corrupt", 1)]),
            (section(first) + b"?" * 2000, 1, [("corrupt", 1)]),
            (section(first)[:100], 0, [("truncated", 1)]),
        ]:
            with self.subTest(slices=slices, issues=issues):
                self.assertEqual(self.query(content, "SELECT count(*) FROM slice"), [(slices,)])
                self.assertEqual(self.query(content, ISSUES), issues)

    @needs_corpus
    def test_real_files_name_their_plugins(self):
        for name, plugins in [
            ("cpu-disk-net-process-mem", {"cpu-plugin", "diskio-plugin", "network-plugin", "process-plugin"}),
            ("ffrt-profiler", {"ffrt-profiler"}),
        ]:
            issues = query(CORPUS / "htrace" / f"{name}.htrace", "SELECT kind, severity FROM load_issue")
            self.assertLessEqual(plugins, {kind.removeprefix("unsupported_plugin:") for kind, _ in issues})
            self.assertEqual({severity for _, severity in issues}, {"info"})

    @needs_corpus
    def test_the_corpus_file_has_its_counters(self):
        self.assertEqual(
            query(CORPUS / "htrace" / "synthetic-frames-gpu.htrace", SAMPLES + ", 1"),
            [
                ("draw_calls", 100010000000, 7.0),
                ("gpu_active", 100010000000, 40.0),
                ("draw_calls", 100020000000, 12.0),
                ("gpu_active", 100020000000, 95.0),
            ],
        )


if __name__ == "__main__":
    unittest.main()
