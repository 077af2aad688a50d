"""Statements: splitting, binding and running them. `handle` is a trace of the library, whose turn the caller has."""

from __future__ import annotations

import ctypes
import numbers
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Union

from . import _native
from ._errors import SQLError, UsageError
from ._native import Value, call, library
from ._result import Result

Parameters = Union[Sequence[object], Mapping[str, object], None]

_SKIPPED = re.compile(rb"(?:[\s;]|--[^\n]*|/\*.*?(?:\*/|\Z))*", re.DOTALL)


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


def collect(handle: int, statement: ctypes.c_void_p) -> Result:
    frame = ctypes.c_void_p()
    call(library.tl_python_collect, handle, statement, frame)
    note = library.tl_result_note(statement)
    return Result._adopt(frame, note.decode(errors="replace") if note else None)


def run_sql(handle: int, sql: bytes, parameters: Parameters = None) -> Result:
    text = ctypes.create_string_buffer(sql)
    start, used = ctypes.addressof(text), 0
    rest = ctypes.c_void_p(start)
    while True:
        statement, at = ctypes.c_void_p(), (rest.value or start) - start
        try:
            call(library.tl_prepare, library.tl_python_connection(handle), start + at, rest, statement)
            end = (rest.value or start) - start
            last = _is_blank(sql, end)
            if not statement and (last or end == at):
                raise UsageError("the SQL holds no statement")
            used = _bind_all(statement, parameters, used)
            if last and isinstance(parameters, Sequence) and used < len(parameters):
                raise UsageError(f"{len(parameters)} values were given for {used} parameters")
            if last:
                return collect(handle, statement)
            if statement:
                collect(handle, statement)
        except SQLError as error:
            if error.offset is not None:
                error.offset = len(sql[: at + error.offset].decode(errors="replace"))
            raise
        finally:
            library.tl_finalize(statement)


def _is_blank(sql: bytes, start: int) -> bool:
    skipped = _SKIPPED.match(sql, start)
    return skipped is not None and skipped.end() == len(sql)


def is_shadowed(handle: int, table: str) -> bool:
    """Whether the user has made a table or view of this name, in any attached database."""
    sql = b"SELECT 1 FROM pragma_table_list WHERE name = ? COLLATE NOCASE AND type != 'virtual'"
    return len(run_sql(handle, sql, [table])) > 0
