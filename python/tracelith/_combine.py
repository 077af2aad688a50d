"""Reports of a whole job, put together from what each file contributes.

The last step is SQL in the engine, so that rounding and order are exactly those of the report itself.
"""

from __future__ import annotations

import math
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy
import pyarrow

from ._tasks import Reader, Report
from ._trace import Trace, open_quietly


class Combiner(Protocol):
    reader: Reader

    def add(self, place: int, table: pyarrow.Table) -> None:
        """Takes the rows of the file at this place in the job's list. Files come in any order."""

    def result(self) -> pyarrow.Table: ...


@contextmanager
def _scratch_trace(name: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[Trace]:
    """A trace with nothing in it but these rows, as the table gathered.NAME."""
    with tempfile.TemporaryDirectory(prefix="tracelith-") as folder:
        empty, gathered = Path(folder, "empty.json"), Path(folder, "gathered.db")
        empty.write_text('[{"ph": "i", "name": "nothing", "pid": 1, "tid": 1, "ts": 1}]')
        with closing(sqlite3.connect(gathered)) as database, database:
            database.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
            database.executemany(f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})", rows)
        with open_quietly([empty]) as trace:
            trace.query("ATTACH ? AS gathered", [str(gathered)])
            yield trace


# ---- Kernel summaries ----


@dataclass(frozen=True)
class _Durations:
    """How often each duration occurs in each group of kernels: all that exact medians need."""

    report: str
    keys: Sequence[str]

    def __call__(self, trace: Trace, warnings: list[str]) -> pyarrow.Table:
        Report(self.report)(trace, warnings)  # for its note, and its error if there are no kernels
        keys = ", ".join(self.keys)
        return trace.query(f"SELECT {keys}, dur, count(*) AS times FROM gpu_kernel GROUP BY {keys}, dur").to_arrow()


def _statistics(durations: list[int], times: list[int]) -> tuple[object, ...]:
    """Count, total, median, minimum, maximum and sample deviation, of durations in ascending order."""
    count = sum(times)
    if not count:
        return 0, None, None, None, None, None
    total = sum(duration * n for duration, n in zip(durations, times))
    squares = sum(duration * duration * n for duration, n in zip(durations, times))
    lower, upper = numpy.searchsorted(numpy.cumsum(times), [(count - 1) // 2, count // 2], side="right")
    deviation = math.sqrt((count * squares - total * total) / (count * (count - 1))) if count > 1 else None
    return count, total, (durations[lower] + durations[upper]) / 2, durations[0], durations[-1], deviation


class _KernelSummary:
    def __init__(self, report: str, keys: Sequence[str], labels: str) -> None:
        self.reader: Reader = _Durations(report, keys)
        self._keys, self._labels = keys, labels
        self._groups: dict[tuple[object, ...], int] = {}  # numbered, since a kernel's name may be kilobytes long
        self._counts: list[pyarrow.Table] = []  # the first is merged, the others are not yet

    def add(self, place: int, table: pyarrow.Table) -> None:
        grouped = table.group_by(self._keys, use_threads=False).aggregate([("dur", "list"), ("times", "list")])
        keys = zip(*(grouped[key].to_pylist() for key in self._keys))
        numbers = pyarrow.array([self._groups.setdefault(key, len(self._groups)) for key in keys], pyarrow.int64())
        durations, times = grouped["dur_list"].combine_chunks(), grouped["times_list"].combine_chunks()
        columns = [numbers.take(durations.value_parent_indices()), durations.flatten(), times.flatten()]
        self._counts.append(pyarrow.table(columns, names=["group", "dur", "times"]))
        if sum(map(len, self._counts)) > 2 * len(self._counts[0]):
            self._merge()

    def _merge(self) -> None:
        merged = pyarrow.concat_tables(self._counts).group_by(["group", "dur"]).aggregate([("times", "sum")])
        self._counts = [merged.select(["group", "dur", "times_sum"]).rename_columns(["group", "dur", "times"])]

    def _rows(self) -> Iterator[tuple[object, ...]]:
        self._merge()
        counts = self._counts[0].drop_null().sort_by([("group", "ascending"), ("dur", "ascending")])
        groups, durations, times = (column.to_numpy() for column in counts.columns)
        for key, number in self._groups.items():
            first, end = numpy.searchsorted(groups, [number, number + 1])
            yield *key, *_statistics(durations[first:end].tolist(), times[first:end].tolist())

    def result(self) -> pyarrow.Table:
        columns = [*self._keys, "count", "total", "median", "min", "max", "deviation"]
        with _scratch_trace("kernels", columns, self._rows()) as trace:
            return trace.query(f"""
                SELECT round(100.0 * total / sum(total) OVER (), 1) AS "Time (%)", total AS "Total Time (ns)",
                       count AS Instances, round(1.0 * total / count, 1) AS "Avg (ns)", round(median, 1) AS "Med (ns)",
                       min AS "Min (ns)", max AS "Max (ns)", round(coalesce(deviation, 0), 1) AS "StdDev (ns)",
                       {self._labels}
                FROM gathered.kernels k ORDER BY total DESC, k.{", k.".join(self._keys)}
            """).to_arrow()


def combiner_for(name: str) -> Combiner | None:
    """None for a report whose rows each belong to one file."""
    if name == "cuda_gpu_kern_sum":
        return _KernelSummary(name, ["name"], "name AS Name")
    if name == "cuda_gpu_kern_sum:base":
        return _KernelSummary(name, ["short_name"], "short_name AS Name")
    if name == "cuda_gpu_kern_gb_sum":
        sizes = [f"{part}_{axis}" for part in ("grid", "block") for axis in "xyz"]
        triple = "iif({0}_x IS NULL, NULL, printf('%4d %4d %4d', {0}_x, {0}_y, {0}_z)) AS {0}XYZ"
        return _KernelSummary(
            name, ["name", *sizes], f"{triple.format('Grid')}, {triple.format('Block')}, name AS Name"
        )
    return None
