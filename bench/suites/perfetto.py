"""Loading Perfetto's protobuf beside its own trace processor, and exporting."""

from __future__ import annotations

import tempfile
from pathlib import Path

from harness import CORPUS, PROGRAM, WORK, best, peer, print_table, workload

COUNT = "SELECT count(*), sum(dur) FROM slice"
COPIES = 10


def repeated(name: str) -> Path:
    """A trace is a list of packets, so copies of one may follow each other. They lie on top of each other in time."""
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / f"{COPIES}-{name}"
    if not path.exists():
        path.write_bytes((CORPUS / "perfetto" / name).read_bytes() * COPIES)
    return path


def loading() -> None:
    processor = peer("TRACE_PROCESSOR")
    rows: list[list[object]] = []
    for name in ("lynx-track-events.pftrace", "chrome-page-loads.pftrace"):
        path = repeated(name)
        ours = best([PROGRAM, path, "-e", COUNT])
        row: list[object] = [f"{name} x {COPIES}", f"{ours.seconds:.2f} s", f"{ours.peak_mb:.0f} MB"]
        if processor:
            theirs = best([processor, "query", path, COUNT])
            row += [f"{theirs.seconds:.2f} s", f"{theirs.peak_mb:.0f} MB", f"{theirs.seconds / ours.seconds:.1f}x"]
        rows.append(row)
    print_table(["Load", "Tracelith", "Memory", *(["Perfetto", "Memory", "Ratio"] if processor else [])], rows)


def exporting() -> None:
    trace = workload("pytorch", 0.1)
    rows = []
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        for extension in ("db", "pftrace", "json", "json.gz", "folded"):
            path = Path(folder, f"out.{extension}")
            written = best([PROGRAM, "export", trace, "-o", path])
            again = "" if extension == "folded" else f"{best([PROGRAM, path, '-e', COUNT]).seconds:.2f} s"
            rows.append([f".{extension}", f"{written.seconds:.2f} s", f"{path.stat().st_size / 1e6:.1f} MB", again])
    print_table([f"{trace.name} to", "Load and export", "Size", "Load again"], rows)


def main() -> None:
    loading()
    exporting()
