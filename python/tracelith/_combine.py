"""Reports of a whole job, put together from what each file contributes. Tests hold each against the report itself."""

from __future__ import annotations

import math
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy
import pandas
import pyarrow

from ._errors import NoDataError
from ._tasks import Reader, Report
from ._trace import Trace, open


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
        with open([empty], warn=False) as trace:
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
        """The last step is SQL in the engine, so that rounding and order are exactly the report's."""
        columns = [*self._keys, "count", "total", "median", "min", "max", "deviation"]
        with _scratch_trace("kernels", columns, self._rows()) as trace:
            return trace.query(f"""
                SELECT round(100.0 * total / sum(total) OVER (), 1) AS "Time (%)", total AS "Total Time (ns)",
                       count AS Instances, round(1.0 * total / count, 1) AS "Avg (ns)", round(median, 1) AS "Med (ns)",
                       min AS "Min (ns)", max AS "Max (ns)", round(coalesce(deviation, 0), 1) AS "StdDev (ns)",
                       {self._labels}
                FROM gathered.kernels k ORDER BY total DESC, k.{", k.".join(self._keys)}
            """).to_arrow()


# ---- Rows per GPU ----


class _Breakdown:
    """A GPU's row depends on its own file alone; only the order is the job's."""

    def __init__(self) -> None:
        self.reader: Reader = Report("gpu_breakdown")
        self._tables: dict[int, pyarrow.Table] = {}

    def add(self, place: int, table: pyarrow.Table) -> None:
        self._tables[place] = table

    def result(self) -> pyarrow.Table:
        table = pyarrow.concat_tables([table for _, table in sorted(self._tables.items())], promote_options="default")
        ranks = table["rank"].to_pylist()
        return table.take(sorted(range(len(ranks)), key=lambda row: _nulls_first(ranks[row])))


def _nulls_first(value: int | None) -> tuple[bool, int]:
    return value is not None, value or 0


def _collectives(trace: Trace, warnings: list[str]) -> pyarrow.Table:
    result = trace.query("""
        SELECT c.rank, w.device, c.gpu_id, c.group_name, c.seq, c.name, c.ts, c.dur, w.slice_id,
               row_number() OVER (PARTITION BY c.gpu_id, c.rank, group_name, seq, c.name ORDER BY c.id) AS repetition
        FROM collective c JOIN gpu_slice w ON w.id = c.gpu_slice_id WHERE c.dur IS NOT NULL ORDER BY c.id
    """)
    if not len(result):
        raise NoDataError("the trace has no collectives")
    return result.to_arrow()


class _Stragglers:
    """Matches collectives across files as the views stragglers_trace and stragglers do within one load."""

    _MATCH = ("group_name", "seq", "name", "repetition")
    _MEMBER = ("path", "rank", "device", "gpu_id")

    def __init__(self, each_collective: bool) -> None:
        self.reader: Reader = _collectives
        self._each_collective = each_collective
        self._matches: dict[tuple[Any, ...], int] = {}
        self._members: dict[tuple[Any, ...], int] = {}  # with the file's place first
        self._kernels: dict[int, pyarrow.Table] = {}

    def add(self, place: int, table: pyarrow.Table) -> None:
        matches = zip(*(table[name].to_pylist() for name in self._MATCH))
        members = zip(*(table[name].to_pylist() for name in self._MEMBER))
        numbers = {
            "match": [self._matches.setdefault(key, len(self._matches)) for key in matches],
            "member": [self._members.setdefault((place, *key), len(self._members)) for key in members],
        }
        self._kernels[place] = pyarrow.table({**numbers, **{name: table[name] for name in ("ts", "dur", "slice_id")}})

    def _waits(self) -> pandas.DataFrame:
        if len(self._members) < 2:
            raise NoDataError("the traces have no collectives on a second GPU; give the traces of all ranks")
        rows: pandas.DataFrame = pyarrow.concat_tables(t for _, t in sorted(self._kernels.items())).to_pandas()
        same = rows.groupby("match")["dur"]
        rows = rows.assign(members=same.transform("size"), least=same.transform("min"), total=same.transform("sum"))
        rows = rows[rows["members"] > 1]
        others_wait = (rows["total"] - rows["dur"]) // (rows["members"] - 1) - rows["dur"]
        return rows.assign(
            waited=rows["dur"] - rows["least"], kept_waiting=others_wait * (rows["dur"] == rows["least"])
        )

    def _by_collective(self, rows: pandas.DataFrame) -> pyarrow.Table:
        rows = rows.sort_values(["ts", "dur"], ascending=[True, False], kind="stable")
        members = _table_of(["place", *self._MEMBER], self._members).take(rows["member"].to_numpy())
        matches = _table_of(self._MATCH, self._matches).take(rows["match"].to_numpy())
        columns = {name: members[name] for name in ("path", "rank", "device")}
        columns |= {name: matches[name] for name in ("group_name", "seq", "name")}
        columns |= {name: rows[name].to_numpy() for name in ("ts", "dur", "members", "waited", "kept_waiting")}
        return pyarrow.table({**columns, "gpu_id": members["gpu_id"], "slice_id": rows["slice_id"].to_numpy()})

    def _by_gpu(self, rows: pandas.DataFrame) -> pyarrow.Table:
        members, found = list(self._members), []
        for _, own in rows.groupby("member"):
            place, path, rank, device, gpu_id = members[own["member"].iloc[0]]
            kept = own["kept_waiting"].to_numpy()
            sums = len(kept), int((kept > 0).sum()), int(kept.sum()), int(own["waited"].sum()), int(kept.max())
            worst = int(own["slice_id"].iloc[kept.argmax()]) if kept.max() else None
            order = -int(kept.sum()), _nulls_first(rank), _nulls_first(device), place, _nulls_first(gpu_id)
            found.append((order, (path, rank, device, *sums, worst)))
        names = ["collectives", "times_last", "kept_waiting", "waited", "worst_delay", "slice_id"]
        return _table_of(["path", "rank", "device", *names], (row for _, row in sorted(found)))

    def result(self) -> pyarrow.Table:
        return self._by_collective(self._waits()) if self._each_collective else self._by_gpu(self._waits())


def _table_of(names: Sequence[str], rows: Iterable[Sequence[object]]) -> pyarrow.Table:
    columns = list(zip(*rows)) or [()] * len(names)
    types = ("string" if name in ("path", "group_name", "name") else "int64" for name in names)
    return pyarrow.table([pyarrow.array(cells, kind) for cells, kind in zip(columns, types)], names=list(names))


def combiner_for(name: str) -> Combiner | None:
    """None for a report whose rows each belong to one file."""
    if name == "gpu_breakdown":
        return _Breakdown()
    if name in ("stragglers", "stragglers:trace"):
        return _Stragglers(each_collective=name != "stragglers")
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
