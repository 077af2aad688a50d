"""Real JSON traces against their reference results, and against Python's own reading of them."""

import csv
import gzip
import json
from decimal import Decimal

from support import CORPUS, TestCase, needs_corpus, query, run


def reference(name):
    with (CORPUS / name).open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def events_of(path):
    return json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]


def leaves(value):
    if isinstance(value, (dict, list)):
        return sum(map(leaves, value.values() if isinstance(value, dict) else value))
    return 1


@needs_corpus
class Kineto(TestCase):
    def test_totals(self):
        sql = """SELECT count(*), ifnull(sum(dur), 0), (SELECT count(*) FROM gpu_memcpy),
                 (SELECT count(*) FROM gpu_memset), (SELECT count(launch_id) FROM gpu_slice),
                 (SELECT ifnull(max(ts + dur) - min(ts), 0) FROM gpu_slice) FROM gpu_kernel"""
        for row in reference("kineto/expected/totals.tsv"):
            with self.subTest(row["file"]):
                columns = ("kernels", "kernel_dur", "memcpys", "memsets", "launched", "span")
                expected = tuple(int(row[column]) for column in columns)
                self.assertEqual(query(CORPUS / "kineto" / row["file"], sql, "--strict"), [expected])

    def test_no_slice_or_argument_is_lost(self):
        complete = {row["file"]: int(row["complete_events"]) for row in reference("kineto/expected/totals.tsv")}
        sql = "SELECT count(*), sum(dur), (SELECT count(*) FROM slice_arg) FROM slice"
        for path in [*(CORPUS / "kineto").glob("*.gz"), *(CORPUS / "kineto").glob("hta-*/*.gz")]:
            with self.subTest(path.name):
                events = [event for event in events_of(path) if event.get("ph") in ("X", "i")]
                durations = [round(event["dur"] * 1000) for event in events if event["ph"] == "X"]
                self.assertEqual(len(durations), complete.get(str(path.relative_to(CORPUS / "kineto")), len(durations)))
                arguments = sum(leaves(event.get("args", {})) for event in events)
                self.assertEqual(query(path, sql, "--strict"), [(len(events), sum(durations), arguments)])

    def test_values_that_hta_asserts(self):
        cases = [
            (
                "hta-triton",
                "SELECT min(ts) FROM step",
                [(1727743122000000000 + 2413669096090100,)],
            ),
            (
                "hta-nccl-args",
                "SELECT count(*), max(name = 'allreduce' AND bytes = 2049000 * 4) FROM collective",
                [(21, 1)],
            ),
            (
                "hta-cupti-counters",
                "SELECT count(DISTINCT slice_id), max(value = 86114304) FROM gpu_counter",
                [(77, 1)],
            ),
            ("tl-vllm-decode", "SELECT max(n) FROM (SELECT count(*) n FROM gpu_kernel GROUP BY launch_id)", [(421,)]),
            ("amd-merged-ranks-nccl", "SELECT DISTINCT rank FROM gpu_kernel ORDER BY 1", [(0,), (1,), (2,), (3,)]),
        ]
        for name, sql, rows in cases:
            with self.subTest(name):
                self.assertEqual(query(CORPUS / "kineto" / f"{name}.json.gz", sql), rows)


@needs_corpus
class Chrome(TestCase):
    def test_counts_equal_those_of_perfetto(self):
        sql = "SELECT count(*), sum(dur), (SELECT count(*) FROM counter), (SELECT count(*) FROM flow) FROM slice"
        rows = [row for row in reference("perfetto-counts.tsv") if row["file"].startswith("chrome/")]
        self.assertEqual(len(rows), len(list((CORPUS / "chrome").iterdir())))
        for row in rows:
            with self.subTest(row["file"]):
                expected = [int(row[column]) for column in ("slices", "slice_dur", "counters", "flows")]
                if "bazel" in row["file"]:  # Perfetto loses one of its slices, so count them in the file.
                    slices = [event for event in events_of(CORPUS / row["file"]) if event["ph"] in "Xi"]
                    self.assertEqual(len(slices), expected[0] + 1)
                    expected[:2] = len(slices), sum(event.get("dur", 0) for event in slices) * 1000
                self.assertEqual(query(CORPUS / row["file"], sql), [tuple(expected)])


EPOCH = 1750000000000000000
SLICES = "SELECT name, ts, dur FROM slice"
DAMAGED = {
    "unescaped-quotes": (
        "unescaped_quote",
        {
            SLICES: [
                ("before", 10000, 5000),
                ('opts = {"mode": "fast", "pad": "same"}(3): build', 20000, 5000),
                ('say "hi"', 30000, 5000),
                ("after", 40000, 5000),
            ]
        },
    ),
    "control-characters": (
        "control_character",
        {SLICES: [("two\nlines", 10000, 1000), ("tab\there\x01", 20000, 1000), ("after", 30000, 1000)]},
    ),
    "invalid-utf8": (
        "invalid_utf8",
        {"SELECT name FROM slice": [("bad\ufffd\ufffdname",), ("cut\ufffd",), ("café é \U0001f680",)]},
    ),
    "nan-inf": (
        "non_finite_number",
        {
            "SELECT key, sign(value) FROM slice_arg WHERE length(key) = 1": list(
                zip("abcdefg", (None, 1, -1, None, 1, None, 1))
            ),
            "SELECT ts, value FROM counter": [(10000, 1.5), (11000, None), (12000, 2.5)],
        },
    ),
    "missing-value": (
        "missing_value,extra_comma",
        {
            "SELECT correlation_id, arg(slice_id, 'Group size'), arg(slice_id, 'Process Group Description') "
            "FROM gpu_kernel": [
                (1, 4, None),
                (2, None, None),
            ]
        },
    ),
    "truncated": ("truncated", {SLICES: [("first", 10000, 5000), ("open", 12000, None), ("second", 20000, 5000)]}),
    "overlapping-kernels": (
        None,
        {
            "SELECT launch_id FROM gpu_kernel": [(0,), (1,), (2,)],
            "SELECT sum(dur), busy_time(ts, dur), max(depth) FROM slice WHERE kind = 'gpu'": [(27500, 25000, 0)],
        },
    ),
    "epoch-nanoseconds": (
        None,
        {f"SELECT ts - {EPOCH}, dur, depth FROM slice": [(1, 99, 0), (100, 23, 0), (123, 1500, 0), (2999, 1, 0)]},
    ),
    "same-tid-and-order": (
        None,
        {
            "SELECT p.name, t.name FROM track t JOIN process p USING (ipid) ORDER BY sort_index": [
                ("loader", "reader"),
                ("trainer", "helper"),
                ("trainer", "main"),
            ],
            "SELECT max(depth) FROM slice": [(0,)],
        },
    ),
    "zero-timestamp": (
        "no_timestamp",
        {"SELECT end_ts - start_ts FROM trace": [(30000,)], "SELECT name FROM slice WHERE ts = 0": [("no_time",)]},
    ),
    "empty-last-event": (
        None,
        {
            "SELECT s.name, ts, dur, category, p.name FROM slice s JOIN process p USING (ipid)": [
                ("fusion.1", 2500, 750, None, "/device:GPU:0")
            ]
        },
    ),
    "no-rank-no-comm": (
        None,
        {"SELECT rank, step_id, ts, dur FROM gpu_kernel": [(None, 0, 20000, 30000), (None, 1, 120000, 40000)]},
    ),
}


@needs_corpus
class Damaged(TestCase):
    def test_each_file_loads_as_described(self):
        for name, (issues, checks) in DAMAGED.items():
            with self.subTest(name):
                path = CORPUS / "damaged-json" / f"{name}.json"
                self.assertEqual(query(path, "SELECT group_concat(kind) FROM load_issue"), [(issues,)])
                self.assertEqual(path.name in run(path, "-e", "SELECT 1").stderr, issues is not None)
                run(path, "-e", "SELECT 1", "--strict", status=1 if issues else 0)
                for sql, rows in checks.items():
                    self.assertEqual(query(path, sql), rows)

    def test_two_ranks_share_one_clock_and_nothing_else(self):
        first, second = (CORPUS / "damaged-json" / f"merge-rank{rank}.json" for rank in (0, 1))
        sql = f"SELECT rank, ts - {EPOCH}, dur FROM gpu_kernel"
        self.assertEqual(query(first, sql, second), [(0, 1000110000, 90000), (1, 1000170000, 30000)])
        sql = "SELECT a.rank, b.rank FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"
        self.assertEqual(query(first, sql, second), [(0, 0), (1, 1)])
        self.assertEqual(query(first, "SELECT count(*) FROM track", second), [(4,)])
