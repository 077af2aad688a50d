"""The reports that have Nsight Systems' names, against its output and against their definitions."""

import contextlib
import csv
import gzip
import io
import json
import random
import re
import shlex
import shutil
import sqlite3
import statistics
from collections import defaultdict
from pathlib import Path

from support import CORPUS, ROOT, TestCase, needs_corpus, query, run

SAMPLE = ROOT / "test" / "data" / "nsys" / "two-ranks.sqlite"
SECTIONS = Path(__file__).with_name("nsys_reports.expected").read_text().split("\n## ")[1:]
EXPECTED = dict(section.split("\n", 1) for section in SECTIONS)

# Rows that tie on these columns may come in any order.
SORT_KEYS = {
    "cuda_gpu_mem_size_sum": ["Total (MB)"],
    "cuda_kern_exec_sum": ["TAvg (ns)"],
    "cuda_kern_exec_trace": ["API Start (ns)"],
    "mpi_msg_size_sum": ["Instances"],
    "nvtx_gpu_proj_sum": ["Total Proj Time (ns)"],
    "nvtx_gpu_proj_trace": ["RangeId"],
    "nvtx_kern_sum": ["NVTX Range", "PID", "TID", "Total Time (ns)"],
}


def cells(text):
    return list(csv.reader(io.StringIO(text)))


def report(name, trace, *options):
    """The rows, as dictionaries."""
    return list(csv.DictReader(io.StringIO(run("report", name, trace, "--format", "csv", *options).stdout)))


def column(name, heading, *options, trace=SAMPLE):
    return [row[heading] for row in report(name, trace, *options)]


class Reference(TestCase):
    def check(self, name, trace, expected, *options):
        ours = cells(run("report", name, trace, "--format", "csv", *options).stdout)
        theirs = cells(expected)
        self.assertEqual(ours[0], theirs[0])
        self.assertEqual(len(ours), len(theirs))
        for our_row, their_row in zip(sorted(ours), sorted(theirs)):
            self.assertEqual(our_row, their_row)
        default = ["Start (ns)" if name.endswith("_trace") else "Total Time (ns)"]
        for key in map(ours[0].index, SORT_KEYS.get(name, default)):
            self.assertTrue([row[key] for row in ours] == [row[key] for row in theirs], "the order differs")

    def test_every_report_of_the_sample(self):
        self.assertEqual(len(EXPECTED), 23)
        for name, expected in EXPECTED.items():
            with self.subTest(name):
                self.check(name, SAMPLE, expected)
                self.check(name, SAMPLE, expected, "--no-fast-paths")

    @needs_corpus
    def test_every_report_of_the_corpus(self):
        checked = set()
        for path in sorted((CORPUS / "nsys" / "expected").glob("*/*.csv*")):
            name, _, suffix = path.name.replace("_base", ":base").partition(".")
            if suffix in ("csv", "csv.gz"):
                with self.subTest(str(path)):
                    content = gzip.decompress(path.read_bytes()) if suffix == "csv.gz" else path.read_bytes()
                    self.check(name, CORPUS / "nsys" / f"{path.parent.name}.sqlite", content.decode())
                    checked.add(name)
        self.assertEqual(checked, set(EXPECTED))

    @needs_corpus
    def test_an_old_export_agrees_with_the_statistics_that_were_left_in_it(self):
        trace = CORPUS / "nsys" / "old2020-cudf-osrt-memset.sqlite"
        tables = {
            "cuda_api_sum": "cudaAPIStats",
            "cuda_gpu_mem_time_sum": "cudaMemoryOperationTimeStats",
            "nvtx_pushpop_sum": "nvtxPushPopRangeStats",
            "osrt_sum": "osrtAPIStats",
        }
        with contextlib.closing(sqlite3.connect(f"file:{trace}?immutable=1", uri=True)) as database:
            for name, table in tables.items():
                theirs = database.execute(f"SELECT total, min, max FROM {table} ORDER BY 1").fetchall()
                ours = query(trace, f'SELECT "Total Time (ns)", "Min (ns)", "Max (ns)" FROM {name} ORDER BY 1')
                self.assertEqual(ours, theirs, name)


class Behaviour(TestCase):
    def changed(self, sql):
        path = shutil.copy(SAMPLE, self.folder / "changed.sqlite")
        with contextlib.closing(sqlite3.connect(path)) as database:
            database.executescript(sql)
        return path

    def test_hidden_graph_time_is_noted(self):
        self.assertIn("4.50 us of GPU time in 1 launch of CUDA graphs", run("report", "cuda_gpu_sum", SAMPLE).stderr)
        self.assertEqual(run("report", "cuda_gpu_sum", SAMPLE, "--rank", "1").stderr, "")
        self.assertEqual(run("report", "cuda_api_sum", SAMPLE).stderr, "")

    def test_copies_without_a_size_are_counted_and_noted(self):
        trace = self.changed("UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET bytes = NULL WHERE copyKind = 1")
        done = run("report", "cuda_gpu_mem_size_sum", trace)
        self.assertIn("\n,1,,,,,,[CUDA memcpy Host-to-Device]\n", done.stdout)
        self.assertIn("no recorded size, and are in no total: 1", done.stderr)

    def test_a_trace_that_lacks_the_data_says_how_to_record_it(self):
        bare = self.folder / "bare.sqlite"
        with contextlib.closing(sqlite3.connect(bare)) as database:
            database.execute("CREATE TABLE StringIds(id, value)")
        for name in EXPECTED:
            self.assertRegex(run("report", name, bare, status=2).stderr, "has no .*`nsys profile -t ", name)
            self.assertEqual(query(bare, f"SELECT count(*) FROM {name.replace(':', '_')}"), [(0,)])

    def test_a_piped_export(self):
        piped = run("report", "cuda_api_sum", "-", stdin=gzip.compress(SAMPLE.read_bytes()))
        self.assertEqual(piped.stdout, run("report", "cuda_api_sum", SAMPLE).stdout)

    def test_the_manual_shows_real_output(self):
        manual = (ROOT / "docs" / "nsys-reports.md").read_text()
        examples = re.findall(r"^\$ tracelith (.*)\n((?:[^$`].*\n)*)", manual, re.MULTILINE)
        self.assertGreater(len(examples), 5)
        for command, output in examples:
            done = run(*shlex.split(command.replace("$SAMPLE", shlex.quote(str(SAMPLE)))))
            self.assertEqual(done.stdout + done.stderr, output)
        for command in re.findall(r"^tracelith (.*)", manual, re.MULTILINE):
            arguments = shlex.split(command.replace("run.sqlite", shlex.quote(str(SAMPLE))), comments=True)
            self.assertTrue(run(*arguments).stdout)
        for name in EXPECTED:
            self.assertIn(f"`{name}`", manual)

    def test_a_pytorch_trace(self):
        def event(category, name, ts, dur, pid=1, tid=1, **args):
            return {
                "ph": "X",
                "cat": category,
                "name": name,
                "ts": ts,
                "dur": dur,
                "pid": pid,
                "tid": tid,
                "args": args,
            }

        gpu = {"pid": 0, "tid": 7, "device": 0, "stream": 7}
        events = [
            event("user_annotation", "forward", 10, 20),
            event("cuda_runtime", "cudaLaunchKernel", 11, 2, correlation=1),
            event("cuda_runtime", "cudaMemcpyAsync", 15, 2, correlation=2),
            event("kernel", "gemm", 14, 30, **gpu, correlation=1, grid=[8, 1, 1], block=[64, 1, 1]),
            event("gpu_memcpy", "Memcpy DtoH (Device -> Pinned)", 50, 4, **gpu, correlation=2, bytes=8000),
        ]
        trace = self.write("trace.json", json.dumps({"traceEvents": events}))
        expected = {
            "nvtx_gpu_proj_trace": ":forward,14000,40000,10000,20000,PushPop,1,1,2,0,0,0,,:0",
            "nvtx_kern_sum": ":forward,PushPop,1,1,1,1,30000,30000.0,30000.0,30000,30000,0.0,gemm",
            "cuda_gpu_mem_size_sum": "0.008,1,0.008,0.008,0.008,0.008,0.000,[CUDA memcpy Device-to-Host]",
            "cuda_kern_exec_trace": "11000,2000,13000,1000,14000,30000,33000,1,1,0,cudaLaunchKernel,"
            "   8    1    1,  64    1    1,gemm",
        }
        for name, row in expected.items():
            self.assertEqual(run("report", name, trace).stdout.splitlines()[1:], [row])

    def test_selection(self):
        self.assertEqual(column("cuda_gpu_kern_sum", "Total Time (ns)", "--gpu", "1"), ["1450"])
        self.assertEqual(column("cuda_gpu_kern_sum:base", "Instances", "--range", "forward", "--rank", "0"), ["3", "1"])
        self.assertEqual(column("cuda_gpu_trace", "Start (ns)", "--from", "9us", "--to", "10us"), ["9500", "9900"])
        self.assertEqual(column("cuda_api_trace", "Start (ns)", "--rank", "1"), ["2000", "12000"])
        self.assertEqual(column("cuda_kern_exec_sum", "DevId", "--gpu", "1"), ["1", "1"])
        self.assertEqual(column("nvtx_sum", "Range", "--rank", "1"), [":open", "other:forward", ":nodes"])
        self.assertEqual(column("nvtx_gpu_proj_sum", "Range", "--gpu", "1"), ["other:forward", ":nodes", ":open"])
        self.assertEqual(column("nvtx_kern_sum", "NVTX Range", "--from", "11us"), [":nodes", ":open"])
        self.assertEqual(column("nvtx_pushpop_trace", "RangeStack", "--range", "backward"), [":1:4", ":1:4:5"])
        self.assertEqual(column("mpi_event_sum", "Instances", "--rank", "0"), ["2", "1", "1", "1"])

    def test_every_report_honours_the_selection(self):
        for name in EXPECTED:
            part = (
                ("--from", "3.5us") if name in ("osrt_sum", "nvtx_startend_sum") or "mem" in name else ("--rank", "1")
            )
            part = ("--to", "4us") if name == "osrt_sum" else part
            self.assertLess(len(report(name, SAMPLE, *part)), len(report(name, SAMPLE)), name)

    def test_ranges_with_equal_times_nest(self):
        """Nsight Systems drops both of them."""
        trace = self.changed("INSERT INTO NVTX_EVENTS SELECT * FROM NVTX_EVENTS WHERE text = 'replay'")
        rows = query(trace, "SELECT RangeStack FROM nvtx_pushpop_trace WHERE Name = ':replay'")
        self.assertEqual(rows, [(":1:4:5",), (":1:4:5:16",)])

    def test_events_that_never_ended_or_have_no_thread(self):
        tables = ("CUPTI_ACTIVITY_KIND_RUNTIME", "NVTX_EVENTS", "OSRT_API", "MPI_P2P_EVENTS")
        trace = self.changed(
            "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = NULL WHERE rowid % 2;"
            + "".join(f"UPDATE {table} SET end = NULL WHERE rowid % 3 = 0;" for table in tables)
            + "".join(f"UPDATE {table} SET globalTid = NULL WHERE rowid % 4 = 0;" for table in tables)
        )
        for name in EXPECTED:
            self.assertEqual(report(name, trace), report(name, trace, "--no-fast-paths"), name)
        self.assertEqual(sum(map(int, column("cuda_gpu_kern_sum", "Instances", trace=trace))), 4)


THREAD = 100 << 24


class Definitions(TestCase):
    """Random ranges that nest and overlap, against the definitions written out as loops."""

    def make(self, seed):
        generator = random.Random(seed)
        self.launches = []
        for correlation in range(700):
            start = correlation * 10 + generator.randrange(5)
            end = start + generator.choice([3, 3, 3, 5, 60])
            kernels = [(start + generator.randrange(300), generator.randrange(1 << generator.randrange(1, 40)))]
            kernels *= generator.choice([0, 1, 1, 1, 2])
            self.launches.append((THREAD + generator.randrange(2), start, end, kernels))
        self.ranges = []
        for _ in range(150):
            start = generator.randrange(7000)
            end = start + generator.randrange(1 << generator.randrange(1, 14))
            self.ranges.append((THREAD + generator.randrange(2), start, end, generator.choice("abc")))
        path = self.folder / f"{seed}.sqlite"
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.executescript(
                "PRAGMA synchronous = OFF; CREATE TABLE StringIds(id, value); INSERT INTO StringIds VALUES (1, 'k');"
                "CREATE TABLE NVTX_EVENTS(globalTid, start, end, text, eventType);"
                "CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME(globalTid, start, end, correlationId);"
                "CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL(globalPid, start, end, correlationId, demangledName);"
            )
            database.executemany("INSERT INTO NVTX_EVENTS VALUES (?, ?, ?, ?, 60)", self.ranges)
            for correlation, (*call, kernels) in enumerate(self.launches):
                database.execute("INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, ?, ?)", (*call, correlation))
                rows = [(THREAD, start, start + dur, correlation) for start, dur in kernels]
                database.executemany("INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES (?, ?, ?, ?, 1)", rows)
        return path

    def launched_in(self, thread, start, end):
        return [
            call[3] for call in self.launches if call[0] == thread and call[1] >= start and call[2] <= end and call[3]
        ]

    def test_projections(self):
        for seed in range(4):
            trace = self.make(seed)
            expected = []
            for number, (thread, start, end, _) in enumerate(self.ranges, 1):
                if calls := self.launched_in(thread, start, end):
                    first = min(ts for kernels in calls for ts, _ in kernels)
                    last = max(ts + dur for kernels in calls for ts, dur in kernels)
                    expected.append((number, first, last - first, len(calls)))
            sql = (
                'SELECT RangeId, "Projected Start (ns)", "Projected Duration (ns)", NumGPUOps FROM nvtx_gpu_proj_trace'
            )
            self.assertEqual(query(trace, sql), expected)
            self.assertEqual(query(trace, sql, "--no-fast-paths"), expected)

    def test_statistics_of_kernels_by_range(self):
        for seed in range(4):
            rows = [row for row in report("nvtx_kern_sum", self.make(seed)) if row["Style"]]
            durations = defaultdict(list)
            for thread, start, end, name in self.ranges:
                calls = self.launched_in(thread, start, end)
                durations[f":{name}", thread - THREAD] += [dur for kernels in calls for _, dur in kernels]
            self.assertEqual(len(rows), len(durations))
            for row in rows:
                values = durations[row["NVTX Range"], int(row["TID"])]
                self.assertEqual(
                    [float(row[f"{name} (ns)"]) for name in ("Total Time", "Min", "Med", "Max")],
                    [sum(values), min(values), statistics.median(values), max(values)],
                )
                self.assertAlmostEqual(float(row["StdDev (ns)"]), statistics.stdev(values), delta=0.06)
