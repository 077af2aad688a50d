"""Workloads, peers and timing for the benchmark suites."""

from __future__ import annotations

import contextlib
import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("TRACELITH", str(ROOT / "build" / "tracelith"))
CORPUS = Path(os.environ.get("TRACELITH_CORPUS", ROOT.parent / "shared" / "corpus"))
GROW_TRACE = CORPUS.parent / "tools" / "grow-trace"
WORK = Path(os.environ.get("TRACELITH_BENCH_DIR", ROOT / "build-bench"))
RUNS = int(os.environ.get("TRACELITH_BENCH_RUNS", "3"))
TIME_LIMIT_S = 900

# Each workload is a real trace, repeated along the time axis.
WORKLOADS = {
    "pytorch": ("kineto/hta-nccl-args.json.gz", 100, ".json"),
    "stacks": ("planted/gpt-stacks.json.zst", 200, ".json"),
    "recommender": ("kineto/hta-diff/control.json.gz", 10, ".json"),
    "nsys": ("nsys/2025.3-cupy-nvtx-nested.sqlite", 300, ".sqlite"),
    "ftrace": ("ftrace/harmony-rs-11-frames.ftrace", 100, ".ftrace"),
}


def workload(name: str, scale: float = 1) -> Path:
    """The workload's file, `scale` times as long as usual. It is made on first use. NAME-gz is NAME through gzip."""
    WORK.mkdir(parents=True, exist_ok=True)
    partial = WORK / f"partial-{os.getpid()}"
    if name.endswith("-gz"):
        plain = workload(name[: -len("-gz")], scale)
        path = plain.with_name(plain.name + ".gz")
        if not path.exists():
            with partial.open("wb") as output:
                subprocess.run(["gzip", "-6", "-c", plain], stdout=output, check=True)
            partial.rename(path)
        return path
    source, copies, suffix = WORKLOADS[name]
    copies = max(1, round(copies * scale))
    path = WORK / f"{name}-{copies}{suffix}"
    if not path.exists():
        if not GROW_TRACE.exists():
            sys.exit(f"bench: there is no {GROW_TRACE}; set TRACELITH_CORPUS to the corpus of real traces")
        original = CORPUS / source
        if original.suffix == ".zst":
            original = WORK / original.stem
            subprocess.run(["zstd", "-dqf", CORPUS / source, "-o", original], check=True)
        subprocess.run([sys.executable, str(GROW_TRACE), str(original), str(copies), str(partial)], check=True)
        partial.rename(path)
        os.sync()  # or writing it to the disk takes a core from the runs that follow
    return path


def peer(variable: str) -> str | None:
    """The program that an environment variable names. If there is none, says that this peer is left out."""
    path = shutil.which(os.environ.get(variable, ""))
    if not path:
        print(f"left out: {variable} names no program")
    return path


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    stdout: str
    stderr: str
    cpu_seconds: float


def spawn_and_wait(command: list[str], stdout: int, stderr: int) -> tuple[float, int, resource.struct_rusage]:
    """Gives the wall time, the exit status and the usage. Nothing else of this process runs on the clock, as
    `subprocess` and a timer's thread would."""
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_DUP2, stdout, 1),
        (os.POSIX_SPAWN_DUP2, stderr, 2),
    ]
    environment = dict(os.environb)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(pid, signal.SIGKILL))
    start = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, environment, file_actions=streams, setsigdef=[signal.SIGPIPE])
    signal.alarm(TIME_LIMIT_S)
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    signal.alarm(0)
    return seconds, os.waitstatus_to_exitcode(status), usage


def run_once(command: Sequence[str | Path], cwd: Path | None = None) -> Run:
    """Wall time and peak resident memory of a command, from its start to its exit."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr, contextlib.chdir(cwd or "."):
        seconds, status, usage = spawn_and_wait(list(map(str, command)), stdout.fileno(), stderr.fileno())
        stdout.seek(0)
        stderr.seek(0)
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        texts = (stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))
        run = Run(seconds, peak_bytes / 1e6, *texts, usage.ru_utime + usage.ru_stime)
    if status:
        sys.exit(f"bench: {command[0]} ended with {status}:\n{run.stderr[-2000:]}")
    return run


def best(command: Sequence[str | Path], cwd: Path | None = None) -> Run:
    """The fastest of RUNS runs."""
    return min((run_once(command, cwd) for _ in range(RUNS)), key=lambda run: run.seconds)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """A Markdown table, as the manual has them."""
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
