"""This module warns the caller about input that had no effect, where that is no reason to refuse it."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str]] = ContextVar("notes")


def warn(message: str) -> None:
    """Raise a ``UserWarning`` at the caller's own line, unless the notes are being collected."""
    if (notes := _collected.get(None)) is not None:
        notes.append(message)
        return
    level = 1
    while sys._getframe(level - 1).f_globals.get("__name__", "").startswith("reviewrec."):
        level += 1
    warnings.warn(message, stacklevel=level)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Collect the notes of this thread or task. ``warnings.catch_warnings`` would mix all requests'."""
    notes: list[str] = []
    token = _collected.set(notes)
    try:
        yield notes
    finally:
        _collected.reset(token)
