"""How much of a load cannot use more cores. It needs two of them, and nothing else running there."""

from __future__ import annotations

import os

from harness import PROGRAM, Run, best, print_table, workload


def command(name: str, scale: int, threads: int) -> list[str]:
    return [PROGRAM, str(workload(name, scale)), "-e", "SELECT tl_pool_times()", "--threads", str(threads)]


def shares(run: Run) -> list[str]:
    """A thread that polls for work is not at work."""
    serial, in_turn, polling = (int(nanoseconds) / 1e9 for nanoseconds in run.stdout.split()[-3:])
    work = run.cpu_seconds - polling
    return [f"{2 * run.seconds / work - 1:.1%}", f"{in_turn / work:.1%}", f"{serial / work:.1%}"]


def main() -> None:
    cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        print("left out: there is only one core")
        return
    rows = []
    for name in ("pytorch", "stacks", "nsys", "ftrace"):
        os.sched_setaffinity(0, sorted(cores)[:2])
        two = best(command(name, 1, 2))
        longer = best(command(name, 10, 2))
        os.sched_setaffinity(0, cores)
        many = best(command(name, 1, 64))
        rows.append([name, *shares(two), *shares(longer), f"{two.peak_mb:.0f} MB", f"{many.peak_mb:.0f} MB"])
    longer_header = ["Ten times as long: alone", "in turn", "serial"]
    print_table(["Workload", "Alone", "In turn", "Serial", *longer_header, "Peak with 2 threads", "With 64"], rows)
