"""`report cuda_gpu_trace` in the formats nvprof, nvprofcsv and pretty."""

import json
import os
import re

import support
from support import CORPUS, ROOT, needs_corpus, run

EXPORTS = ["old-a100x4-callchains", "old2020-cudf-osrt-memset"]


def report(trace, name, *options, width=None, status=0):
    environment = {**os.environ, "NSYS_CUDAGPUTRACE_NAME_WIDTH": str(width or "")}
    return run("report", "cuda_gpu_trace", trace, "--format", name, *options, env=environment, status=status).stdout


def cells(text):
    """The cells of an aligned format, less the legend."""
    return [re.split("  +", line.strip()) for line in text.split("\n\n")[0].splitlines()]


@needs_corpus
class AgainstTheScript(support.TestCase):
    def each(self, suffix):
        for name in EXPORTS:
            (trace,) = (CORPUS / "nsys").glob(f"{name}.sqlite*")
            yield trace, (CORPUS / "nsys" / "expected" / name / f"cuda_gpu_trace.{suffix}").read_bytes().decode()

    def test_nvprofcsv_byte_for_byte(self):
        for trace, expected in self.each("nvprofcsv.csv"):
            self.assertEqual(report(trace, "nvprofcsv").split("\n"), expected.split("\n"))

    def test_the_aligned_formats_cell_for_cell(self):
        for name in ("nvprof", "pretty"):
            for trace, expected in self.each(f"{name}.tsv"):
                rows = [line.split("\t") for line in expected.replace("Thru(MiB/s)", "Thru(MB/s)").splitlines()]
                self.assertEqual(cells(report(trace, name, width=10000)), rows)


class Rules(support.TestCase):
    def copies(self, *works):
        """A trace with a copy for each (start, duration, bytes); times are in nanoseconds."""
        events = [
            {"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy HtoD (Pinned -> Device)", "pid": 0, "tid": 7}
            | {"ts": ts / 1000, "dur": dur / 1000, "args": {"device": 0, "stream": 7, "bytes": size}}
            for ts, dur, size in works
        ]
        return self.write("copies.json", json.dumps({"traceEvents": events}))

    def test_a_unit_must_be_exceeded_and_digits_are_cut(self):
        trace = self.copies(
            (1000, 1000, 1024), (1_000_000, 1001, 1025), (1_999_999_999, 10**9, 3), (12345678 * 10**9, 0, 0)
        )
        self.assertEqual(
            [(row[0], row[1], row[7], row[8]) for row in cells(report(trace, "nvprof"))[1:]],
            [
                ("1000ns", "1000ns", "1024B", "976.56MB/s"),
                ("1000.0us", "1.0010us", "1.0009KB", "976.53MB/s"),
                ("2.00000s", "1000.0ms", "3B", "3B/s"),
                ("12345678s", "0ns", "0B", "-"),
            ],
        )

    def test_columns_line_up_and_names_are_cut(self):
        for name, heading in (("nvprof", "Stream"), ("pretty", "Strm")):
            header, *rows = report(ROOT / "examples" / "training", name, width=30).split("\n\n")[0].splitlines()
            end = header.index(heading) + len(heading)
            self.assertEqual({row[end - 3 : end + 2] for row in rows}, {"  7  ", " 20  "})
            self.assertEqual(max(map(len, rows)), end + 2 + 30)

    def test_nvprof_has_correlations_and_a_legend(self):
        rows, legend = report(ROOT / "examples" / "training", "nvprof").split("\n\n")
        self.assertRegex(rows, r"stages_64x3_tn \[\d+\]\n")
        self.assertIn("[CUDA memset]\n", rows)
        terms = [line.split(":")[0] for line in legend.splitlines()]
        self.assertEqual(terms, ["Regs", "SSMem", "DSMem", "SrcMemType", "DstMemType"])

    def test_start_counts_from_the_start_of_a_trace_on_an_epoch_clock(self):
        training = ROOT / "examples" / "training"
        ((first,),) = support.query(training, "SELECT min(ts) - (SELECT min(start_ts) FROM trace) FROM gpu_slice")
        self.assertEqual(report(training, "nvprofcsv").split("\r\n")[2].split(",")[0], f"{first / 1e9:.6f}")

    def test_it_covers_only_the_selection(self):
        training = ROOT / "examples" / "training"
        self.assertEqual({row[16][-3:] for row in cells(report(training, "pretty", "--rank", "1"))[1:]}, {"(1)"})

    def test_exit_statuses(self):
        host = self.write("host.json", '[{"ph":"X","name":"a","pid":1,"tid":1,"ts":1,"dur":1}]')
        for name in ("nvprof", "nvprofcsv", "pretty"):
            self.assertEqual(report(host, name, status=2), "")
        report(self.folder / "missing.json", "nvprof", status=1)
        report(host, "prettier", status=1)
        report(self.copies((1, 1, 1)), "pretty", width="wide", status=1)
