"""Memoise a function of objects that never change but cannot be hashed, such as tables."""

import weakref
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def while_alive(function: F) -> F:
    """Keep each result, by the identity of the arguments, until one of them is freed.

    What follows from a catalogue thus outlasts the many histories that share it. A result must not refer to
    an argument, or neither would ever go.
    """
    results: dict[tuple[int, ...], tuple[Any, list[weakref.ref[Any]]]] = {}

    @wraps(function)
    def memoised(*arguments: Any) -> Any:
        key = tuple(map(id, arguments))
        if (found := results.get(key)) is None:
            watchers = [weakref.ref(each, lambda _: results.pop(key, None)) for each in arguments]
            found = results[key] = function(*arguments), watchers
        return found[0]

    return cast(F, memoised)
