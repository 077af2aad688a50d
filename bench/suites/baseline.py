"""Loads and queries beside another build of Tracelith, which TRACELITH_BASELINE names. The two take turns."""

from __future__ import annotations

import tempfile
from pathlib import Path

from harness import PROGRAM, RUNS, peer, print_table, run_once, workload

from .pytorch import LOADED
from .queries import QUERIES, queries_for, time_tracelith


def compare_queries(baseline: str) -> None:
    trace = workload("pytorch")
    queries = queries_for(trace)
    with tempfile.TemporaryDirectory() as folder:
        pairs = [
            [time_tracelith(trace, queries, Path(folder), one) for one in (PROGRAM, baseline)] for _ in range(RUNS)
        ]
    rows = []
    for number, name in enumerate(QUERIES):
        ours, theirs = (min(run[number].best_ms for run in runs) for runs in zip(*pairs, strict=True))
        rows.append([name, f"{ours:.2f} ms", f"{ours / theirs:.2f}"])
    print_table(["Query", "Best", "Time against the baseline's"], rows)


def main() -> None:
    baseline = peer("TRACELITH_BASELINE")
    if not baseline:
        return
    rows = []
    for name in ("pytorch", "pytorch-gz", "stacks", "recommender", "nsys", "ftrace"):
        trace = workload(name)
        pairs = [[run_once([program, trace, "-e", LOADED]) for program in (PROGRAM, baseline)] for _ in range(RUNS)]
        ours, theirs = (min(runs, key=lambda run: run.seconds) for runs in zip(*pairs, strict=True))
        ratios = f"{ours.seconds / theirs.seconds:.2f}", f"{ours.peak_mb / theirs.peak_mb:.2f}"
        rows.append([name, f"{ours.seconds:.2f} s", f"{ours.peak_mb:.0f} MB", *ratios])
    print_table(["Workload", "Load", "Peak", "Time against the baseline's", "Memory"], rows)
    compare_queries(baseline)
