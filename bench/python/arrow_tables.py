"""Times a trace's largest tables on their way into Python: arrow_tables.py TRACE"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable

import tracelith
from harness import RUNS, print_table


def seconds(work: Callable[[], object]) -> str:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{min(times):.2f} s"


def measure(trace: tracelith.Trace, name: str) -> list[object]:
    return [
        name,
        f"{len(trace.table(name)):,}",
        seconds(lambda: trace.table(name).to_arrow()),
        seconds(lambda: trace.query(f"SELECT * FROM {name} WHERE 1").to_arrow()),
        seconds(lambda: sum(1 for _ in trace.table(name))),
    ]


if __name__ == "__main__":
    with tracelith.open(sys.argv[1]) as loaded:
        header = ["Table", "Rows", "To Arrow by column", "To Arrow through SQL", "As tuples"]
        print_table(header, [measure(loaded, name) for name in ("slice", "gpu_kernel")])
