"""Loading ftrace text, beside trace_streamer and Perfetto."""

from __future__ import annotations

import tempfile
from pathlib import Path

from harness import PROGRAM, Run, best, peer, print_table, workload

# A load counts only when every table can be queried.
TABLES = ("slice", "slice_arg", "flow", "gpu_kernel", "callstack", "sched_slice", "thread_state", "frame_slice")
STREAMER_TABLES = ("callstack", "sched_slice", "thread_state", "frame_slice")


def count_rows(tables: tuple[str, ...]) -> str:
    return "SELECT " + ", ".join(f"(SELECT count(*) FROM {table})" for table in tables) + ";"


def run_trace_streamer(program: str, trace: Path) -> Run:
    """It takes SQL only from a file, and leaves files in its working folder."""
    with tempfile.TemporaryDirectory() as folder:
        sql = Path(folder, "count.sql")
        sql.write_text(count_rows(STREAMER_TABLES) + "\n")
        return best([program, trace.resolve(), "-q", sql], cwd=Path(folder))


def main() -> None:
    trace = workload("ftrace")
    ours = best([PROGRAM, trace, "-e", count_rows(TABLES)])
    runs = {
        "Tracelith": ours,
        "Tracelith, one thread": best([PROGRAM, trace, "--threads", "1", "-e", count_rows(TABLES)]),
    }
    if program := peer("TRACE_STREAMER"):
        runs["trace_streamer"] = run_trace_streamer(program, trace)
    if program := peer("TRACE_PROCESSOR"):
        runs["Perfetto"] = best([program, "query", trace, count_rows(("slice", "sched", "thread_state"))])
    print_table(
        [f"Load ftrace, {trace.stat().st_size / 1e6:.0f} MB", "Time", "Peak memory", "Time ratio", "Memory ratio"],
        [
            [
                name,
                f"{run.seconds:.2f} s",
                f"{run.peak_mb:.0f} MB",
                f"{run.seconds / ours.seconds:.1f}x",
                f"{run.peak_mb / ours.peak_mb:.1f}x",
            ]
            for name, run in runs.items()
        ],
    )
