"""Queries on a loaded PyTorch trace, beside DuckDB on the same rows."""

from __future__ import annotations

import csv
import math
import re
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from harness import PROGRAM, RUNS, peer, print_table, run_once, workload

# {middle} is a moment halfway through the trace. `//` is DuckDB's integer division, and SQLite's `/`.
QUERIES = {
    "group by name": "SELECT name, count(*), sum(dur), max(dur) FROM slice GROUP BY name ORDER BY 3 DESC LIMIT 10",
    "LIKE": "SELECT count(*), sum(dur) FROM slice WHERE name LIKE '%nccl%'",
    "filter": "SELECT count(*), sum(dur) FROM slice WHERE dur > 100000",
    "top 10": "SELECT id FROM slice ORDER BY dur DESC LIMIT 10",
    "median": "SELECT name, median(dur) FROM slice GROUP BY name",
    "kernel-to-launch join": "SELECT s.name, count(*), sum(k.ts - s.ts) FROM gpu_kernel k"
    " JOIN slice s ON s.id = k.launch_id GROUP BY s.name",
    "time window": "SELECT id, dur, name FROM slice WHERE ts >= {middle} AND ts < {middle} + 10000000",
    "histogram": "SELECT ts // 1000000 AS ms, count(*), sum(dur) FROM slice GROUP BY ms ORDER BY ms",
    "group by a following column": "SELECT itid, count(*), sum(dur) FROM slice GROUP BY itid",
    "kernel statistics": "SELECT name, count(*), avg(dur), median(dur), stddev(dur) FROM gpu_kernel GROUP BY name",
}

TABLES = {
    "slice": {"id": "INTEGER", "ts": "BIGINT", "dur": "BIGINT", "name": "VARCHAR", "itid": "INTEGER"},
    "gpu_kernel": {"id": "INTEGER", "ts": "BIGINT", "dur": "BIGINT", "name": "VARCHAR", "launch_id": "INTEGER"},
}

# Rows that tie may be any, so of these queries only the number of rows is compared.
WITH_TIES = {"top 10"}

# A query is repeated in one session. DuckDB's timer counts whole milliseconds, so a time is the mean of a batch.
BATCH = 10
REPEATS = RUNS * BATCH


@dataclass(frozen=True)
class Timing:
    first_ms: float
    best_ms: float


def timings(seconds: list[str]) -> list[Timing]:
    if len(seconds) != len(QUERIES) * REPEATS:
        sys.exit(f"bench: {len(seconds)} timings for {len(QUERIES) * REPEATS} statements")
    runs = [[float(text) * 1000 for text in seconds[at : at + REPEATS]] for at in range(0, len(seconds), REPEATS)]
    return [Timing(ms[0], min(fmean(ms[at : at + BATCH]) for at in range(0, REPEATS, BATCH))) for ms in runs]


def script(queries: list[str], folder: Path, engine: str) -> str:
    """Both shells write each result to a CSV file of its own."""
    return "".join(f".output {folder}/{engine}-{n}.csv\n{query};\n" * REPEATS for n, query in enumerate(queries))


def queries_for(trace: Path) -> list[str]:
    middle = "SELECT ts FROM slice WHERE id = (SELECT count(*) / 2 FROM slice)"
    moment = run_once([PROGRAM, trace, "-e", middle]).stdout.split()[1]
    return [query.format(middle=moment) for query in QUERIES.values()]


def time_tracelith(trace: Path, queries: list[str], folder: Path, program: str | Path = PROGRAM) -> list[Timing]:
    path = folder / "tracelith.sql"
    path.write_text(script([query.replace("//", "/") for query in queries], folder, "tracelith"))
    run = run_once([program, trace, "--time", "--raw", "-q", path])
    return timings(re.findall(r"^query ([\d.]+) s", run.stderr, re.MULTILINE))


def time_duckdb(duckdb: str, trace: Path, queries: list[str], folder: Path) -> list[Timing]:
    """Its tables are in memory, with the types that suit them, and loading them is not timed."""
    export = "".join(f".output {folder}/{t}.csv\nSELECT {', '.join(c)} FROM {t};\n" for t, c in TABLES.items())
    (folder / "export.sql").write_text(export)
    run_once([PROGRAM, trace, "--raw", "-q", folder / "export.sql"])
    load = "".join(
        f"CREATE TABLE {table} AS FROM read_csv('{folder}/{table}.csv', header = true, columns = {columns});\n"
        for table, columns in TABLES.items()
    )
    path = folder / "duckdb.sql"
    path.write_text(load + ".mode csv\n.nullvalue ''\n.timer on\n" + script(queries, folder, "duckdb"))
    run = run_once([duckdb, "-f", path])
    return timings(re.findall(r"real ([\d.]+)", run.stdout + run.stderr))


def same_cell(a: str, b: str) -> bool:
    return a == b or ("." in a and "." in b and math.isclose(float(a), float(b), rel_tol=1e-9))


def check_same_rows(folder: Path) -> None:
    for number, name in enumerate(QUERIES):
        ours, theirs = (
            sorted(list(csv.reader((folder / f"{engine}-{number}.csv").read_text().splitlines()))[1:])
            for engine in ("tracelith", "duckdb")
        )
        same_cells = name in WITH_TIES or all(all(map(same_cell, a, b)) for a, b in zip(ours, theirs))
        if len(ours) != len(theirs) or not same_cells:
            sys.exit(f"bench: DuckDB gives other rows for `{name}`")


def main() -> None:
    duckdb = peer("DUCKDB")
    trace, tenth = workload("pytorch"), workload("pytorch", 0.1)
    queries = queries_for(trace)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        small = time_tracelith(tenth, queries_for(tenth), folder)
        ours = time_tracelith(trace, queries, folder)
        theirs = time_duckdb(duckdb, trace, queries, folder) if duckdb else []
        if theirs:
            check_same_rows(folder)
    rows = []
    for number, query in enumerate(QUERIES):
        best = ours[number].best_ms
        growth = f"{best / small[number].best_ms:.1f}x" if small[number].best_ms else ""
        row = [query, f"{ours[number].first_ms:.2f}", f"{best:.2f}", growth]
        if theirs:
            row += [f"{theirs[number].best_ms:.1f}", f"{theirs[number].best_ms / best:.1f}x" if best else ""]
        rows.append(row)
    header = ["Query", "First run (ms)", "Best (ms)", "Against a tenth of the rows"]
    print_table(header + (["DuckDB (ms)", "Ratio"] if theirs else []), rows)
