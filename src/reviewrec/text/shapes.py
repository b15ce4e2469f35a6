"""Describe a kind of personal detail by the shape that it has in a text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

Span = tuple[int, int]
ENDING = 120
"""A signature is looked for in so many of a text's last characters."""

# Scripts without spaces are left out, or a detail would take the sentence around it along.
LETTER = "a-z0-9\u00c0-\u052f\u1e00-\u1eff"
CAPITAL = "[A-ZÀ-ÖØ-ÞĐŁŠŽА-Я]"
_SMALL = "[a-zß-öø-\u024fа-я\u1e00-\u1eff]"
CAPITALISED = rf"(?:O['’])?{CAPITAL}{_SMALL}{{1,20}}+(?:-?{CAPITAL}{_SMALL}{{1,20}}+){{0,2}}+"


class Shape(NamedTuple):
    """A shape is a function that finds some details in a text, and a sign that every such text has.

    The sign is a regular expression for Polars, which finds it many times faster than Python could.
    A shape that is ``final`` lies within the last ``ENDING`` characters.
    """

    sign: str
    find: Callable[[str], Iterable[Span]]
    final: bool = False

    @classmethod
    def of(cls, sign: str, pattern: str, final: bool = False) -> Shape:
        """Find a pattern's group, or with none its whole match."""

        def find(text: str) -> Iterable[Span]:
            # Compiling waits for the first sign, which many commands never meet.
            matches = re.compile(pattern).finditer(text, max(0, len(text) - ENDING) if final else 0)
            return (match.span(match.lastindex or 0) for match in matches)

        return cls(sign, find, final)
