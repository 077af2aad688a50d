"""Loaded traces."""

from __future__ import annotations

import ctypes
import numbers
import os
import re
import struct
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar, Union

from . import _native
from ._errors import OutOfMemoryError, SQLError, TraceWarning, UsageError
from ._native import Value, call, encode, library
from ._result import Result

T = TypeVar("T")

AnyPath = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]
Paths = Union[AnyPath, Iterable[AnyPath]]
Parameters = Union[Sequence[object], Mapping[str, object], None]
Time = Union[int, str, None]  # nanoseconds, or text with a unit: "1.5s"
Numbers = Union[int, str, Iterable[int], None]  # 3, [0, 1] or "0,4-7"

_WHOLE_TABLE = re.compile(r"\s*SELECT\s*\*\s*FROM\s+(\w+)\s*;?\s*", re.IGNORECASE | re.ASCII)
_SKIPPED = re.compile(rb"(?:[\s;]|--[^\n]*|/\*.*?(?:\*/|\Z))*", re.DOTALL)
_MOST_WARNINGS = 20


def list_paths(paths: Paths) -> list[str]:
    return [os.fsdecode(path) for path in ([paths] if isinstance(paths, (str, bytes, os.PathLike)) else paths)]


def _encode_path(path: AnyPath) -> bytes:
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise UsageError("a path holds a NUL character")
    return encoded


def _selection(from_: Time, to: Time, range: str | None, rank: Numbers, gpu: Numbers) -> _native.Selection:
    def text(value: Numbers) -> bytes | None:
        if isinstance(value, Iterable) and not isinstance(value, str):
            value = ",".join(map(str, value))
        return None if value is None else encode(str(value), "a selection")

    return _native.Selection(ctypes.sizeof(_native.Selection), *map(text, (from_, to, range, rank, gpu)))


def _bind(statement: ctypes.c_void_p, place: int, value: object) -> None:
    if value is None:
        bound = Value(_native.NULL)
    elif isinstance(value, numbers.Integral):
        if not -(2**63) <= int(value) < 2**63:
            raise UsageError(f"parameter {place} does not fit in 64 bits")
        bound = Value(_native.INTEGER, 0, int(value))
    elif isinstance(value, numbers.Real):
        bound = Value(_native.REAL, 0, *struct.unpack("q", struct.pack("d", float(value))))
    elif isinstance(value, (str, bytes, bytearray, memoryview)):
        data = value.encode(errors="surrogateescape") if isinstance(value, str) else bytes(value)
        if len(data) >= 2**31:
            raise UsageError(f"parameter {place} is longer than 2 GiB")
        address = ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value
        bound = Value(_native.TEXT if isinstance(value, str) else _native.BLOB, len(data), address)
    else:
        raise TypeError(f"parameter {place} is a {type(value).__name__}; SQL takes None, numbers, str and bytes")
    call(library.tl_bind, statement, place, bound)


def _bind_all(statement: ctypes.c_void_p, parameters: Parameters, used: int) -> int:
    """A sequence is shared out among the statements in order, of which the earlier ones took `used` values."""
    count: int = library.tl_parameter_count(statement)
    for place in range(1, count + 1):
        name = (library.tl_parameter_name(statement, place) or b"?").decode(errors="replace")
        if isinstance(parameters, Mapping):
            if name[1:] not in parameters:
                raise UsageError(f"there is no value for the parameter {name}")
            _bind(statement, place, parameters[name[1:]])
        elif parameters is None or used + place > len(parameters):
            raise UsageError(f"there is no value for parameter {used + place} ({name})")
        else:
            _bind(statement, place, parameters[used + place - 1])
    return used + count


def _collect(statement: ctypes.c_void_p) -> Result:
    frame = ctypes.c_void_p()
    call(library.tl_python_collect, statement, frame)
    note = library.tl_result_note(statement)
    return Result(frame, note.decode(errors="replace") if note else None)


def _run_sql(connection: int, sql: bytes, parameters: Parameters = None) -> Result:
    text = ctypes.create_string_buffer(sql)
    start, used = ctypes.addressof(text), 0
    rest = ctypes.c_void_p(start)
    while True:
        statement, at = ctypes.c_void_p(), (rest.value or start) - start
        try:
            call(library.tl_prepare, connection, start + at, rest, statement)
            end = (rest.value or start) - start
            last = _is_blank(sql, end)
            if not statement and (last or end == at):
                raise UsageError("the SQL holds no statement")
            used = _bind_all(statement, parameters, used)
            if last and isinstance(parameters, Sequence) and used < len(parameters):
                raise UsageError(f"{len(parameters)} values were given for {used} parameters")
            if last:
                return _collect(statement)
            if statement:
                _collect(statement)
        except SQLError as error:
            if error.offset is not None:
                error.offset = len(sql[: at + error.offset].decode(errors="replace"))
            raise
        finally:
            library.tl_finalize(statement)


def _is_blank(sql: bytes, start: int) -> bool:
    skipped = _SKIPPED.match(sql, start)
    return skipped is not None and skipped.end() == len(sql)


def _table_names() -> list[str]:
    names: list[str] = []
    info, place = _native.TableInfo(), 0
    while library.tl_schema_table(place, info):
        names += [] if info.is_view else [info.name.decode()]
        place += 1
    return names


_TABLES = _table_names()


def reports() -> dict[str, str]:
    """The name of each report, and what it tells."""
    found: dict[str, str] = {}
    info = _native.ReportInfo()
    while library.tl_report_describe(len(found), info):
        found[info.name.decode()] = info.summary.decode()
    return found


class Trace:
    """One or more trace files on one timeline. `tracelith.open` makes it. Threads may share it, and take turns."""

    def __init__(self, paths: list[str], options: _native.OpenOptions) -> None:
        self._paths = paths
        self._selected = False  # the connection may still have a report's selection
        self._turn = threading.Lock()  # held while the library works
        self._closing = threading.Lock()  # held for a moment, so that interrupt() never meets a freed handle
        self._handle = library.tl_python_new()
        if not self._handle:
            raise OutOfMemoryError("out of memory")
        self._free = _native.free_with(self, library.tl_python_close, self._handle)
        encoded = (ctypes.c_char_p * len(paths))(*map(_encode_path, paths))
        try:
            self._run(lambda _: call(library.tl_python_open, self._handle, encoded, len(paths), options))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        more = f" and {len(self._paths) - 1} more" if len(self._paths) > 1 else ""
        return f"<tracelith.Trace {self._paths[0]!r}{more}{'' if self._free.alive else ', closed'}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Trace cannot be copied or pickled; pass its paths, or see tracelith.dask")

    def close(self) -> None:
        """Frees the trace. While the result of a whole table is alive, which reads it in place, its memory stays."""
        with self._turn, self._closing:
            self._free()

    def interrupt(self) -> None:
        """From another thread: makes the running query, report or export raise CancelledError."""
        with self._closing:
            if self._free.alive:
                library.tl_python_cancel(self._handle)

    def _run(self, work: Callable[[int], T]) -> T:
        with self._turn:
            if not self._free.alive:
                raise UsageError("the trace is closed")
            return _native.interruptibly(lambda: work(library.tl_python_connection(self._handle)), self.interrupt)

    def _load_warnings(self) -> list[str]:
        issues = self.query(
            "SELECT (SELECT path || ': ' FROM trace WHERE id = trace_id), coalesce(message, kind), count "
            "FROM load_issue WHERE severity IN ('warning', 'error') ORDER BY severity != 'error'"
        )
        lines = [
            f"{path or ''}{text}{f' ({count:,} times)' if (count or 0) > 1 else ''}" for path, text, count in issues
        ]
        if len(lines) > _MOST_WARNINGS:
            lines[_MOST_WARNINGS:] = [f"and {len(lines) - _MOST_WARNINGS:,} more; the table load_issue has them all"]
        return lines

    @property
    def tables(self) -> list[str]:
        """The names of the built-in tables."""
        return list(_TABLES)

    def query(self, sql: str, params: Parameters = None) -> Result:
        """Runs SQL to its end. Of several statements, the last gives the result.

        `params` is a sequence for `?`, or a mapping for `:name`.
        """
        encoded = encode(sql, "the SQL")
        if isinstance(params, (str, bytes)):
            raise TypeError("params must be a sequence of values or a mapping; for one value, write [value]")
        values = params if params is None or isinstance(params, Mapping) else list(params)
        whole = None if values else _WHOLE_TABLE.fullmatch(sql)

        def work(connection: int) -> Result:
            if whole and whole[1].lower() in map(str.lower, _TABLES) and not _is_shadowed(connection, whole[1]):
                return self._table(whole[1])
            if self._selected:
                self._select(connection, None)
            return _run_sql(connection, encoded, values)

        return self._run(work)

    def _table(self, name: str) -> Result:
        frame = ctypes.c_void_p()
        call(library.tl_python_table, self._handle, encode(name, "the table's name"), frame)
        return Result(frame)

    def table(self, name: str) -> Result:
        """A whole built-in table. Nothing is copied until it is read, and Arrow gets it column by column."""
        return self._run(lambda _: self._table(name))

    def report(
        self,
        name: str,
        *,
        from_: Time = None,
        to: Time = None,
        range: str | None = None,
        rank: Numbers = None,
        gpu: Numbers = None,
    ) -> Result:
        """Runs one of `tracelith.reports()`. The keywords select as the command's options of the same names do."""
        result = self._report(name, _selection(from_, to, range, rank, gpu))
        if result.note:
            warnings.warn(result.note, TraceWarning, stacklevel=2)
        return result

    def _select(self, connection: int, selection: _native.Selection | None) -> None:
        """A selection is undone before the next query rather than after its report, which Ctrl-C could cut short."""
        _run_sql(connection, b"SELECT 1")  # a new statement forgets an interrupt that came when nothing ran
        self._selected = True
        call(library.tl_select, connection, selection)
        self._selected = selection is not None

    def _report(self, name: str, selection: _native.Selection | None = None) -> Result:
        encoded = encode(name, "the report's name")

        def work(connection: int) -> Result:
            statement = ctypes.c_void_p()
            try:
                self._select(connection, selection)
                call(library.tl_report, connection, encoded, statement)
                return _collect(statement)
            finally:
                library.tl_finalize(statement)

        return self._run(work)

    def export(
        self, path: AnyPath, *, from_: Time = None, to: Time = None, rank: Numbers = None, gpu_time: bool = False
    ) -> None:
        """Writes the trace as `tracelith export` does, in the format that the extension names."""
        arguments = _encode_path(path), _selection(from_, to, None, rank, None), gpu_time
        self._run(lambda _: call(library.tl_python_export, self._handle, *arguments))

    def to_parquet(self, folder: AnyPath, tables: Iterable[str] | None = None) -> list[Path]:
        """Writes each table, or those named, to FOLDER/NAME.parquet through pyarrow. Each file appears whole."""
        import pyarrow
        import pyarrow.parquet

        results = {name: self.table(name) for name in (_TABLES if tables is None else tables)}
        paths = [Path(os.fsdecode(folder), f"{name}.parquet") for name in results]
        os.makedirs(folder, exist_ok=True)
        for path, result in zip(paths, results.values()):
            partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
            batches = pyarrow.RecordBatchReader.from_stream(result)
            try:
                with pyarrow.parquet.ParquetWriter(partial, batches.schema) as writer:
                    for batch in batches:
                        writer.write_batch(batch)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        return paths


def _is_shadowed(connection: int, table: str) -> bool:
    """Whether the user has made a table or view of this name, in any attached database."""
    sql = b"SELECT 1 FROM pragma_table_list WHERE name = ? COLLATE NOCASE AND type != 'virtual'"
    return len(_run_sql(connection, sql, [table])) > 0


def open(
    paths: Paths,
    *,
    threads: int | None = None,
    max_memory: int | None = None,
    strict: bool = False,
    step_pattern: str | None = None,
    comm_pattern: str | None = None,
    unix_clock: bool = False,
    fast_paths: bool = True,
    warn: bool = True,
) -> Trace:
    """Loads a file, a folder of traces, or several of either, onto one timeline.

    What is repaired or skipped is in the table load_issue. It gives a TraceWarning unless `warn` is false, and with
    `strict` an error. `max_memory` is in bytes. Annotations that match `step_pattern` are steps, and kernels that match
    `comm_pattern` are communication; both are POSIX extended regular expressions. `unix_clock` puts even a single file
    on Unix time, if it says when it was recorded.
    """
    listed = list_paths(paths)
    if not listed:
        raise UsageError("no trace was given")
    for name, number, limit in (("threads", threads, 2**31), ("max_memory", max_memory, 2**63)):
        if number is not None and not 0 < number < limit:
            raise UsageError(f"{name} must be a positive number, not {number}")
    options = _native.OpenOptions(
        size=ctypes.sizeof(_native.OpenOptions),
        threads=threads or 0,
        max_memory=int(max_memory or 0),
        strict=strict,
        plain=not fast_paths,
        step_pattern=None if step_pattern is None else encode(step_pattern, "step_pattern"),
        comm_pattern=None if comm_pattern is None else encode(comm_pattern, "comm_pattern"),
        unix_clock=unix_clock,
    )
    trace = Trace(listed, options)
    for message in trace._load_warnings() if warn else []:
        warnings.warn(message, TraceWarning, stacklevel=2)
    return trace
