"""ftrace text, Perfetto traces, databases and exports at their limits, under a cap on memory and processor time."""

import gzip
import zlib

from perfetto_packets import BEGIN, END, INSTANT, MAIN, event, field, thread, trace, varint
from support import ROOT, TestCase, run
from test_hostile_input import cap_time, capped, last_line

MILLION = 1_000_000
MARKER = "a-1 [000] 1.0: tracing_mark_write: "
DEEPEST = "SELECT max(depth), count(dur) FROM slice"
TRACKS = "SELECT count(DISTINCT track_id) FROM slice"

# Numbers from here on take four bytes as varints, so that one may replace another in a packet.
FIRST = 1 << 21


def numbered_packets(*packets, count=MILLION):
    """The packets again and again, each time with the next number in place of FIRST."""
    pieces = trace(*packets).split(varint(FIRST))
    numbers = range(FIRST, FIRST + count)
    return b"".join(bytes((n & 127 | 128, n >> 7 & 127 | 128, n >> 14 & 127 | 128, 1)).join(pieces) for n in numbers)


class Ftrace(TestCase):
    def lines(self, template, count=MILLION):
        return self.write("trace", "".join(str(n).join(template.split("#")) for n in range(1, count + 1)))

    def test_a_million_nested_slices(self):
        path = self.write("trace", f"{MARKER}B|1|a\n" * MILLION + f"{MARKER}E\n" * MILLION)
        self.assertEqual(last_line(path, DEEPEST), "999999,1000000")

    def test_a_million_threads(self):
        path = self.lines("a-# (1) [000] 1.0: tracing_mark_write: B|1|a\n")
        self.assertEqual(last_line(path, TRACKS), "1000000")

    def test_a_million_open_async_slices(self):
        self.assertEqual(last_line(self.lines(MARKER + "S|1|a|#\n"), TRACKS), "1000000")

    def test_frames_that_never_end(self):
        path = self.lines(MARKER + "B|1|H:ReceiveVsync now:# expectedEnd:999999999 vsyncId:#\n", 50_000)
        self.assertEqual(last_line(path, "SELECT count(*) FROM frame_slice"), "100000")

    def test_a_line_of_things_that_begin_like_columns_and_fields(self):
        for start, piece in [("", "-1 [0] "), ("a-1 [000] 1.0: sched_switch: ", "a:1 ["), ("a-1 [000] 1.0: e: ", "a=")]:
            with self.subTest(piece):
                path = self.write("trace", f"{MARKER}B|1|a\n{start}{piece * MILLION}\n{MARKER}E\n")
                self.assertEqual(last_line(path, DEEPEST), "0,1")

    def test_a_page_of_one_line(self):
        path = self.write("page", "<html>\n" + '<script class="trace-data">{}</script>' * 200_000)
        self.assertIn("holds no ftrace text", capped(path, "SELECT 1", status=1).stderr)


class Perfetto(TestCase):
    def test_a_million_nested_slices(self):
        begin, end = trace(event(1, BEGIN, 2, "a")), trace(event(2, END, 2))
        path = self.write("trace", trace(*MAIN) + begin * MILLION + end * MILLION)
        self.assertEqual(last_line(path, DEEPEST), "999999,1000000")

    def test_a_million_tracks(self):
        path = self.write("trace", numbered_packets({60: {1: FIRST, 2: "t"}}, event(1, INSTANT, FIRST, "a")))
        self.assertEqual(last_line(path, TRACKS), "1000000")

    def test_a_million_threads(self):
        path = self.write("trace", numbered_packets(thread(FIRST, 1, FIRST, "t"), event(1, INSTANT, FIRST, "a")))
        self.assertEqual(last_line(path, "SELECT count(DISTINCT itid) FROM slice"), "1000000")


class Archives(TestCase):
    def check_ends(self, content, memory="40M", cause="--max-memory"):
        self.assertIn(cause, capped(self.write("bomb", content), "SELECT 1", memory, status=1).stderr)

    def test_one_that_unpacks_without_end(self):
        line = f"{MARKER}B|1|a\n".encode()
        cases = {
            "ftrace": (b"# tracer: nop\n", line),
            "page": (b'<html>\n<script class="trace-data">\n', line),
            "perfetto": (trace(*MAIN), trace(event(1, BEGIN, 2, "a"))),
            "htrace": (b"OHOSPROF".ljust(1024, b"\0") + b"\xff\xff\xff\xff", b"\0"),
            "database": ((ROOT / "test" / "data" / "nsys" / "two-ranks.sqlite").read_bytes(), b"\0"),
        }
        for name, (start, piece) in cases.items():
            with self.subTest(name):
                self.check_ends(gzip.compress(start) + gzip.compress(piece * ((4 << 20) // len(piece))) * 1000)

    def test_one_endless_line(self):
        self.check_ends(gzip.compress(b"# tracer: nop\n") + gzip.compress(b"x" * (4 << 20)) * 1000, "400M", "64 MiB")

    def test_atrace_output(self):
        packer = zlib.compressobj()
        text = f"{MARKER}B|1|a\n".encode() * 100_000
        start, piece = (packer.compress(text) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
        self.check_ends(b"TRACE:\n" + start + piece * 1000)

    def test_compressed_packets(self):
        self.check_ends(trace(*MAIN) + field(1, {50: zlib.compress(trace(event(1, BEGIN, 2, "a")) * 200_000)}) * 1000)


class Exports(TestCase):
    def export(self, source, name):
        run("export", source, "-o", self.folder / name, "--max-memory", "1G", preexec_fn=cap_time)
        return self.folder / name

    def test_stacks_end_at_a_depth_and_keep_their_weight(self):
        count = 200_000
        begins = numbered_packets(event(FIRST, BEGIN, 2, "a"), count=count)
        path = self.write("trace", trace(*MAIN) + begins + trace(event(FIRST + count, END, 2)) * count)
        lines = self.export(path, "out.folded").read_text().splitlines()
        self.assertEqual(sum(int(line.rpartition(" ")[2]) for line in lines), count)
        self.assertEqual(lines[-1], f"app;worker;{'a;' * 4096}[deeper] {count - 4096}")

    def test_slices_that_all_overlap_partly(self):
        events = ",".join(f'{{"ph":"X","ts":{n},"dur":100000}}' for n in range(1, 50_001))
        path = self.write("trace", f"[{events}]")
        self.assertEqual(last_line(self.export(path, "out.pftrace"), DEEPEST), last_line(path, DEEPEST))
