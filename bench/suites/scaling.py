"""Time and memory per slice at 1 GB, at 10 GB and on 64 ranks; and the whole run on a small trace."""

from __future__ import annotations

import re
from pathlib import Path

from harness import PROGRAM, ROOT, WORK, best, print_table, run_once, workload

from .pytorch import LOADED

RANKS = 64
SMALL_RUNS = 20


def folder_of_ranks() -> Path:
    folder = WORK / f"ranks-{RANKS}"
    if not (folder / f"rank{RANKS - 1}.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        text = workload("pytorch", 0.02).read_bytes()
        for rank in range(RANKS):
            (folder / f"rank{rank}.json").write_bytes(re.sub(rb'"rank": \d+', b'"rank": %d' % rank, text, count=1))
    return folder


def main() -> None:
    traces = {"1 GB": workload("pytorch"), f"{RANKS} ranks": folder_of_ranks(), "10 GB": workload("pytorch", 10)}
    rows = []
    per_slice = []
    for name, trace in traces.items():
        run = best([PROGRAM, trace, "-e", LOADED])
        slices = int(run.stdout.splitlines()[-1].split(",")[0])
        per_slice.append((run.seconds / slices, run.peak_mb / slices))
        time, memory = (f"{now / first:.2f}" for now, first in zip(per_slice[-1], per_slice[0]))
        rows.append([name, f"{slices / 1e6:.1f} M", f"{run.seconds:.2f} s", f"{run.peak_mb:.0f} MB", time, memory])
    print_table(["Trace", "Slices", "Load", "Peak", "Time per slice", "Memory per slice"], rows)

    small = [PROGRAM, str(ROOT / "examples" / "training"), "-e", "SELECT name, sum(dur) FROM gpu_kernel GROUP BY name"]
    times = sorted(run_once(small).seconds for _ in range(SMALL_RUNS))
    print(f"The example trace, from start to exit: {times[SMALL_RUNS // 2] * 1000:.1f} ms (median)\n")
