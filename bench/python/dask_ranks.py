"""Runs reports on two Dask workers, and prints a worker's peak memory and the time: dask_ranks.py NAME,... TRACE..."""

from __future__ import annotations

import sys
import time
from pathlib import Path

import distributed
import tracelith.dask


def peak_mb() -> float:
    """Not getrusage, whose peak a process inherits from the one that started it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def main() -> None:
    names, paths = sys.argv[1].split(","), sys.argv[2:]
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, distributed.Client(cluster) as client:
        tracelith.dask.report(paths[:4], names[0])  # the workers import the package
        start = time.perf_counter()
        for name in names:
            len(tracelith.dask.report(paths, name))
        seconds = time.perf_counter() - start
        print(f"{max(client.run(peak_mb).values()):.0f} {seconds:.1f}")


if __name__ == "__main__":
    main()
