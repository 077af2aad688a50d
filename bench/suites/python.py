"""The Python package: whole tables into Arrow, and a Dask worker's memory as a job grows to 256 ranks."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from harness import PROGRAM, ROOT, WORK, print_table, run_once, workload

# The measurements run in the tests' Python environment, on the package that scripts/test-python assembles.
PACKAGE = ROOT / "build" / "python"
PYTHON = Path(os.environ.get("TRACELITH_PYTHON_ENV", ROOT / ".tools" / "python")) / "bin" / "python"

RANKS = (16, 64, 256)
STEPS = 16
REPORTS = "cuda_gpu_kern_sum,gpu_breakdown,stragglers"


def run_script(name: str, *arguments: str | Path) -> str:
    script = ROOT / "bench" / "python" / name
    return run_once(
        ["env", f"PYTHONPATH={PACKAGE}{os.pathsep}{ROOT / 'bench'}", PYTHON, "-B", script, *arguments]
    ).stdout


def measure_ranks() -> None:
    folder = WORK / "ranks"
    paths = [folder / f"rank{rank}.json" for rank in range(max(RANKS))]
    if not all(path.exists() for path in paths):
        generator = str(ROOT / "examples" / "generate_training.py")
        subprocess.run(
            [sys.executable, generator, str(folder), f"--ranks={max(RANKS)}", f"--steps={STEPS}"], check=True
        )
    rows = []
    for count in RANKS:
        size = sum(path.stat().st_size for path in paths[:count]) / 1e6
        worker, seconds = run_script("dask_ranks.py", REPORTS, *paths[:count]).split()
        alone = run_once([PROGRAM, "report", REPORTS, *paths[:count]])
        rows.append([count, f"{size:,.0f} MB", f"{worker} MB", f"{seconds} s", f"{alone.peak_mb:.0f} MB"])
    print_table(["Ranks", "Traces", "A Dask worker's peak", "Three reports on Dask", "One process's peak"], rows)


def main() -> None:
    if not PACKAGE.is_dir() or not PYTHON.exists():
        print("left out: run scripts/test-python first, which builds the package\n")
        return
    print(run_script("arrow_tables.py", workload("pytorch")), end="", flush=True)
    measure_ranks()
