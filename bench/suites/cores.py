"""How much of a load cannot use more cores. It needs two of them, and nothing else running there."""

from __future__ import annotations

import os
from statistics import median

from harness import PROGRAM, RUNS, Run, best, print_table, run_once, workload


def command(name: str, scale: int, threads: int) -> list[str]:
    return [PROGRAM, str(workload(name, scale)), "-e", "SELECT tl_pool_times()", "--threads", str(threads)]


def shares(run: Run) -> list[float]:
    """For all but the first, a thread that polls for work is not at work."""
    serial, in_turn, polling = (int(nanoseconds) / 1e9 for nanoseconds in run.stdout.split()[-3:])
    work = run.cpu_seconds - polling
    return [2 * run.seconds / run.cpu_seconds - 1, 2 * run.seconds / work - 1, in_turn / work, serial / work]


def median_shares(runs: list[Run]) -> list[str]:
    """A few milliseconds decide a share, so that of one run says little, even of the fastest."""
    return [f"{median(column):.1%}" for column in zip(*map(shares, runs))]


def main() -> None:
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        print("left out: there is only one core")
        return
    names = ("pytorch", "stacks", "nsys", "ftrace")
    os.sched_setaffinity(0, sorted(cores)[:2])
    # The long ones come last: the system takes a core for a while to reclaim the memory that they used.
    usual = [[run_once(command(name, 1, 2)) for _ in range(7 * RUNS)] for name in names]
    longer = [best(command(name, 10, 2)) for name in names]
    os.sched_setaffinity(0, cores)
    rows = []
    for name, runs, long_run in zip(names, usual, longer, strict=True):
        peaks = median(run.peak_mb for run in runs), best(command(name, 1, 64)).peak_mb
        rows.append([name, *median_shares(runs), *median_shares([long_run]), *(f"{peak:.0f} MB" for peak in peaks)])
    header = ["Alone", "Alone or polling", "In turn", "Serial"]
    longer_header = ["Ten times as long: alone", "or polling", "in turn", "serial"]
    print_table(["Workload", *header, *longer_header, "Peak with 2 threads", "With 64"], rows)
