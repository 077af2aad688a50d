"""The Python package: whole tables into Arrow, and a worker's memory on Dask as the ranks grow to 256."""

from __future__ import annotations

import os
import subprocess

from harness import ROOT, WORK, workload


def main() -> None:
    """The measurements run in the tests' Python environment, on the package that scripts/test-python assembles."""
    package, environment = ROOT / "build" / "python", ROOT / ".tools" / "python"
    python = os.path.join(os.environ.get("TRACELITH_PYTHON_ENV", environment), "bin", "python")
    if not package.is_dir() or not os.path.exists(python):
        print("left out: run scripts/test-python first, which builds the package\n")
        return
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, [package, ROOT / "bench", ROOT / "examples"]))}
    for module, argument in (("arrow_tables", workload("pytorch")), ("dask_ranks", WORK / "ranks")):
        script = ROOT / "bench" / "python" / f"{module}.py"
        subprocess.run([python, "-B", str(script), str(argument)], env=variables, check=True)
