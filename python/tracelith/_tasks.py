"""What a Dask worker does with one file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas
import pyarrow
import pyarrow.compute
from distributed import get_worker

from ._errors import Error, FileError, FormatError, LimitError, NoDataError, OutOfMemoryError
from ._sql import Parameters
from ._trace import Trace, open

# These are about one file. Any other error, such as one in the SQL, would be the same for all.
FILE_ERRORS = (FileError, FormatError, LimitError, NoDataError, OutOfMemoryError)

# Takes a loaded file and a list to add warnings to.
Reader = Callable[[Trace, list[str]], pyarrow.Table]

_EXACT_IN_A_DOUBLE = 2**53


@dataclass(frozen=True)
class Query:
    sql: str
    params: Parameters = None

    def __call__(self, trace: Trace, warnings: list[str]) -> pyarrow.Table:
        return trace.query(self.sql, self.params).to_arrow()


@dataclass(frozen=True)
class Report:
    name: str

    def __call__(self, trace: Trace, warnings: list[str]) -> pyarrow.Table:
        result = trace._report(self.name)
        warnings += [f"{trace._paths[0]}: {result.note}"] if result.note else []
        return result.to_arrow()


@dataclass
class Piece:
    """One file's rows, or why there are none."""

    table: pyarrow.Table | None = None
    error: Error | None = None
    warnings: list[str] = field(default_factory=list)
    wide: set[str] = field(default_factory=set)  # the columns with an integer that a double cannot hold


def with_origin(table: pyarrow.Table, path: str | None, rank: int | None) -> pyarrow.Table:
    """Puts `path` and `rank` first. A result's own columns of those names stand: a file may hold several ranks."""
    for name, value in (("rank", pyarrow.scalar(rank, pyarrow.int64())), ("path", pyarrow.scalar(path, "string"))):
        own = name in table.column_names
        column = table[name] if own else pyarrow.repeat(value, len(table))
        table = (table.drop_columns(name) if own else table).add_column(0, name, column)
    return table


def read_file(path: str, absolute_path: str, reader: Reader, options: dict[str, Any]) -> Piece:
    piece = Piece()
    # An error that names the file is better than the nanny's killing the worker.
    limit = get_worker().memory_manager.memory_limit
    options = {"threads": 1, "max_memory": limit * 4 // 5 if limit else None, "unix_clock": True, **options}
    try:
        with open([absolute_path], **{**options, "warn": False}) as trace:
            piece.warnings += trace._load_warnings() if options.get("warn", True) else []
            ranks = "SELECT iif(min(rank) = max(rank), min(rank), NULL), min(epoch_offset IS NOT NULL) FROM trace"
            rank, has_anchor = trace.query(ranks)[0]
            if not has_anchor:
                piece.warnings.append(f"{path}: it does not say when its clock started, so it keeps its own times")
            piece.table = with_origin(reader(trace, piece.warnings), path, rank)
    except FILE_ERRORS as error:
        piece.error = type(error)(str(error))  # without the traceback, which holds on to the trace
        return piece
    for name, column in zip(piece.table.column_names, piece.table.columns):
        if column.type == pyarrow.int64():
            extremes = pyarrow.compute.min_max(column).as_py().values()
            piece.wide |= {name for extreme in extremes if abs(extreme or 0) > _EXACT_IN_A_DOUBLE}
    return piece


def without_rows(piece: Piece) -> Piece:
    table = None if piece.table is None else piece.table.schema.empty_table()
    return Piece(table, piece.error, piece.warnings, piece.wide)


def common_schema(pieces: list[Piece]) -> pyarrow.Schema:
    """Gives each column the type that it would have had in one result of all the rows."""
    tables = [piece.table for piece in pieces if piece.table is not None]
    fields = []
    for name in tables[0].column_names:
        seen = {table.schema.field(name).type for table in tables}
        if pyarrow.float64() in seen and any(name in piece.wide for piece in pieces):
            seen.add(pyarrow.string())
        widest_first = (pyarrow.binary(), pyarrow.string(), pyarrow.float64(), pyarrow.int64())
        fields.append((name, next((kind for kind in widest_first if kind in seen), pyarrow.string())))
    return pyarrow.schema(fields)


def to_pandas(table: pyarrow.Table, schema: pyarrow.Schema) -> pandas.DataFrame:
    """The types are those that can hold NULL, whether or not this partition has one, so all partitions agree."""
    dtypes = {
        pyarrow.int64(): pandas.Int64Dtype(),
        pyarrow.string(): pandas.StringDtype("pyarrow"),
        pyarrow.binary(): pandas.ArrowDtype(pyarrow.binary()),
    }
    columns = []
    for column, kind in zip(table.columns, schema.types):
        by_way_of_text = kind == pyarrow.binary() and column.type != kind
        columns.append((column.cast(pyarrow.string()) if by_way_of_text else column).cast(kind))
    frame: pandas.DataFrame = pyarrow.table(columns, schema=schema).to_pandas(types_mapper=dtypes.get)
    return frame


def to_partition(piece: Piece, schema: pyarrow.Schema) -> pandas.DataFrame:
    if piece.error:  # it was read once, its worker was lost, and now it cannot be read again
        raise piece.error
    return to_pandas(piece.table, schema)
