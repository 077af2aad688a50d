"""A Dask worker's peak memory as a job grows to 256 ranks, beside one process that loads all: dask_ranks.py FOLDER"""

from __future__ import annotations

import resource
import sys
import time
from pathlib import Path

import distributed
import tracelith.dask
from generate_training import write_job
from harness import PROGRAM, print_table, run_once

RANKS = (16, 64, 256)
STEPS = 16
REPORTS = ("cuda_gpu_kern_sum", "gpu_breakdown", "stragglers")


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(paths: list[Path]) -> list[object]:
    """On a new cluster, so that a peak is this job's own."""
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, distributed.Client(cluster) as client:
        tracelith.dask.report(paths[:4], REPORTS[0])  # the workers import the package
        start = time.perf_counter()
        for name in REPORTS:
            len(tracelith.dask.report(paths, name))
        seconds = time.perf_counter() - start
        worker = max(client.run(peak_mb).values())
    size = sum(path.stat().st_size for path in paths) / 1e6
    return [len(paths), f"{size:,.0f} MB", f"{worker:.0f} MB", f"{seconds:.1f} s"]


def main() -> None:
    folder = Path(sys.argv[1])
    paths = [folder / f"rank{rank}.json" for rank in range(max(RANKS))]
    if not all(path.exists() for path in paths):
        write_job(folder, max(RANKS), STEPS)
    rows = [measure(paths[:count]) for count in RANKS]
    for row, count in zip(rows, RANKS):
        row.append(f"{run_once([PROGRAM, 'report', ','.join(REPORTS), *paths[:count]]).peak_mb:.0f} MB")
    print_table(["Ranks", "Traces", "A worker's peak", "Three reports on Dask", "One process's peak"], rows)


if __name__ == "__main__":
    main()
