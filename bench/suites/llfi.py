"""An LLFI-GPU profile of ten million lines: loading it, its report, and drawing fault sites."""

from __future__ import annotations

import os
import random
from pathlib import Path

from harness import PROGRAM, WORK, best, peer, print_table

LAUNCHES = 100
THREADS = 100_000


def profile() -> Path:
    path = WORK / f"llfi-{LAUNCHES * THREADS}.txt"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        numbers = random.Random(1)
        starts = [f" -- threadIndex {thread} -- instCount {numbers.randrange(1, 20000)}" for thread in range(THREADS)]
        partial = WORK / f"partial-{os.getpid()}"
        with partial.open("w") as output:
            for launch in range(LAUNCHES):
                end = f" -- dynamicKernelIndex {launch} -- staticKernelIndex {launch % 7} -- \n"
                output.write(end.join(starts) + end)
        partial.rename(path)
    return path


def main() -> None:
    path = profile()
    total = "SELECT count(*), sum(InstructionCount) FROM"
    runs = {
        "load and sum": best([PROGRAM, path, "-e", f"{total} profiling"]),
        "report llfi_kernels": best([PROGRAM, "report", "llfi_kernels", path]),
        "faults -n 100000": best([PROGRAM, "faults", path, "-n", "100000", "--seed", "1"]),
    }
    duckdb = peer("DUCKDB")
    if duckdb:
        # DuckDB is told the layout, and reads the lines as CSV with blanks between the fields.
        table = f"read_csv('{path}', delim = ' ', header = false)"
        sql = f"CREATE TABLE p AS SELECT #4, #7 AS InstructionCount, #10, #13 FROM {table}; {total} p"
        runs["DuckDB: load and sum"] = theirs = best([duckdb, "-csv", "-c", sql])
        if theirs.stdout.split()[-1] != runs["load and sum"].stdout.split()[-1]:
            raise SystemExit("bench: DuckDB and Tracelith disagree about the profile")
    print(f"{LAUNCHES * THREADS:,} lines, {path.stat().st_size / 1e6:.0f} MB\n")
    rows = [(work, f"{run.seconds:.2f} s", f"{run.peak_mb:.0f} MB") for work, run in runs.items()]
    print_table(("Work", "Time", "Peak memory"), rows)
