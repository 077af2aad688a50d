"""--cache: opening a trace of 1 GB and of 10 GB again, and a job whose tables are four times --max-memory.

The page's figure needs `npm ci` in ui/, and chromium.
"""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from harness import PROGRAM, ROOT, RUNS, WORK, Run, best, peer, print_table, run_once, workload

from suites.serve import PIXELS, Client, measure_page, serving

COUNT = "SELECT count(*) FROM slice"
QUERIES = {
    "count the slices": COUNT,
    "the slices of 10 ms": "SELECT id, dur, name FROM slice, (SELECT ts AS t FROM slice WHERE id = 1000000)"
    " WHERE ts BETWEEN t AND t + 10000000",
    "time by kernel": "SELECT name, sum(dur) FROM gpu_kernel GROUP BY name",
    "time by name of all slices": "SELECT name, sum(dur) FROM slice GROUP BY name",
}
REPORTS = "summary,gpu_breakdown,op_sum,step_sum,collectives,stragglers,critical_path,advice"
RANKS, STEPS = 8, 1000


def shown(run: Run) -> str:
    return f"{run.seconds * 1000:,.0f} ms, {run.peak_mb:,.0f} MB"


def images_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.glob("*.image"))


def first_picture_ms(trace: Path) -> tuple[float, float]:
    """From the server's start until it listens, and until it has sent the tracks and the marks of the whole trace."""
    start = time.perf_counter()
    with serving(trace) as url, closing(Client(url)) as client:
        listening = time.perf_counter()
        client.ask("trace")
        client.ask(f"timeline?pixels={PIXELS}")
        return (listening - start) * 1000, (time.perf_counter() - start) * 1000


def reopen(trace: Path, folder: Path) -> dict[str, str]:
    """Each figure is from the program's start."""
    os.environ["TRACELITH_CACHE"] = str(folder)
    figures = {"load, and write the image": shown(run_once([PROGRAM, trace, "-e", COUNT]))}
    figures["the image"] = f"{images_size(folder) / 1e6:,.0f} MB"
    for name, query in QUERIES.items():
        figures[f"again: {name}"] = shown(best([PROGRAM, trace, "-e", query]))
    figures["serve, and write the timeline's index"] = f"{first_picture_ms(trace)[1]:,.0f} ms"
    listening, sent = min(first_picture_ms(trace) for _ in range(RUNS))
    figures["again: the first picture is sent"] = f"{sent:,.0f} ms"
    if (ROOT / "ui/node_modules/playwright-core").exists() and shutil.which("chromium"):
        drawn = listening + measure_page(trace)["end of the load to the drawn timeline"]
        figures["again: the first picture is drawn"] = f"{drawn:,.0f} ms"
    del os.environ["TRACELITH_CACHE"]
    return figures


def beside_perfetto(perfetto: str, trace: Path, folder: Path) -> None:
    archive = folder / "archive.tar"
    run_once([perfetto, "export", "perfetto", "-o", archive, trace])
    theirs = best([perfetto, "query", archive, COUNT])
    ours = best([PROGRAM, trace, "--cache", folder, "-e", COUNT])
    row = [trace.name, shown(ours), shown(theirs), f"{theirs.seconds / ours.seconds:.0f}x"]
    print_table(["Open again", "Tracelith", "Perfetto, from its archive", "Ratio"], [row])


def generated_job() -> Path:
    """The workloads have one rank, and so no collectives to match."""
    folder = WORK / f"training-{RANKS}x{STEPS}"
    if not (folder / f"rank{RANKS - 1}.json").exists():
        script = ROOT / "examples" / "generate_training.py"
        run_once([sys.executable, script, "--ranks", str(RANKS), "--steps", str(STEPS), folder])
    return folder


def larger_than_memory(job: Path, folder: Path) -> None:
    """The cap is RLIMIT_DATA. It counts all memory that no file backs, and leaves the file cache to the system.

    Unlike a container's limit, it counts the whole of each thread's stack, so the threads are few.
    """
    report: list[str | Path] = [PROGRAM, "report", REPORTS, job, "--threads", "2"]
    free = run_once(report)
    run_once([PROGRAM, job, "--cache", folder / "measured", "-e", COUNT])
    tables = images_size(folder / "measured")
    budget = tables // 4
    cap = budget * 5 // 4  # as --max-memory is 80% of a container's limit by default
    capped = ["prlimit", f"--data={cap}", *report, "--max-memory", str(budget), "--cache", folder / "capped"]
    runs = {"no limit, no cache": free, "capped: load and write": run_once(capped), "capped: again": run_once(capped)}
    if any(run.stdout != free.stdout for run in runs.values()):
        sys.exit("bench: the reports differ under a cap on memory")
    print_table([job.name, "Load and reports"], [[name, f"{run.seconds:.1f} s"] for name, run in runs.items()])
    print(
        f"Tables of {tables / 1e6:.0f} MB, --max-memory {budget / 1e6:.0f} MB, RLIMIT_DATA {cap / 1e6:.0f} MB."
        f" These reports are the same: {REPORTS}.\n"
    )


def main() -> None:
    perfetto = peer("TRACE_PROCESSOR")
    traces = [workload("pytorch"), workload("pytorch", 10)]
    with tempfile.TemporaryDirectory(dir=WORK) as name:
        folder = Path(name)
        short, long = (reopen(trace, folder / trace.stem) for trace in traces)
        print_table(["", *(trace.name for trace in traces)], [[row, short[row], long[row]] for row in short])
        if perfetto:
            beside_perfetto(perfetto, traces[0], folder / traces[0].stem)
        larger_than_memory(generated_job(), folder)
