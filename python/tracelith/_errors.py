"""An exception for each status of the library, and warnings."""

from __future__ import annotations

import warnings

_MOST_WARNINGS = 20


class Error(Exception):
    """The base of every error that Tracelith raises."""


class OutOfMemoryError(Error, MemoryError):
    """Memory ran out, or would have passed `max_memory`."""


class FileError(Error, OSError):
    """A file cannot be read or written."""


class FormatError(Error):
    """An input is no trace, or is damaged past repair."""


class LimitError(Error):
    """An input passes one of the documented limits."""


class SQLError(Error):
    """A statement is wrong, or failed while it ran."""

    offset: int | None = None
    """The character of the SQL that the error is about, if it is about one."""


class UsageError(Error, ValueError):
    """An argument is wrong, or the trace is closed."""


class NoDataError(Error):
    """The trace lacks what a report needs."""


class CancelledError(Error):
    """`Trace.interrupt` stopped the work."""


class TraceWarning(UserWarning):
    """Loading repaired or skipped something, or a report leaves something out."""


BY_STATUS: dict[int, type[Error]] = dict(
    enumerate(
        [OutOfMemoryError, FileError, FormatError, LimitError, SQLError, UsageError, NoDataError, CancelledError],
        start=1,
    )
)


def printable(text: str) -> str:
    """Messages quote traces and file names, and end up on terminals, so control characters are spelt out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def warn_of(lines: list[str], stacklevel: int) -> None:
    """`stacklevel` counts as if the caller called warnings.warn itself."""
    if len(lines) > _MOST_WARNINGS:
        lines = [
            *lines[:_MOST_WARNINGS],
            f"and {len(lines) - _MOST_WARNINGS:,} more; the table load_issue has the repairs",
        ]
    for line in lines:
        warnings.warn(printable(line), TraceWarning, stacklevel=stacklevel + 1)
