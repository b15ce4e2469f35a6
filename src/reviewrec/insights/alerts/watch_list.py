"""This module holds the watch list: the built-in concerns, and a shop's edits, which its model keeps."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from reviewrec.errors import SettingsError

Watch = str | PathLike[str] | Sequence[str | PathLike[str]] | Mapping[str, Any]
"""This is more phrases to watch, or a dict or TOML file whose concerns replace those of the same name."""

_MOST_CHARACTERS, _MOST_WORDS = 200, 12
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")
_EXCEPTION = "-"
_ROUTINE = frozenset({"rudeness", "dirt", "failed orders"})
_GRIEVANCES = _ROUTINE | {"outages", "false claims", "abuse"}
_NUISANCES = _ROUTINE | {"pests", "poor hygiene", "outages", "false claims"}
_NOT_SAFETY = _GRIEVANCES | _NUISANCES | {"bed bugs", "theft", "wrong charges"}
_MINOR = _NUISANCES | {"allergic reaction", "mould", "illness"}


class Concern(NamedTuple):
    """A concern is reported by a match of its ``phrases``, unless one of its ``exceptions`` is beside it.

    Both are regular expressions for Python. Polars rules out most texts first, by two that match more: the
    phrases with no word boundaries, as ``loose``, and quicker still their ``endings``.
    """

    name: str
    phrases: str
    loose: str
    endings: str
    exceptions: str

    @property
    def is_safety(self) -> bool:
        """Say whether its reports can go before all other alerts."""
        return self.name.casefold() not in _NOT_SAFETY

    @property
    def is_minor(self) -> bool:
        """Say whether even a sound product gets such a report now and then."""
        return self.name.casefold() in _MINOR

    @property
    def is_grievance(self) -> bool:
        """Say whether it counts only from an unhappy customer, as a happy one's is a joke or an aside."""
        return self.name.casefold() in _GRIEVANCES

    @property
    def is_routine(self) -> bool:
        """Say whether it is so common that only several reports are news."""
        return self.name.casefold() in _ROUTINE


@dataclass(frozen=True)
class WatchList:
    """This keeps only the ``edits``, so that a later release's better phrases reach the other concerns."""

    edits: dict[str, list[str]] = field(default_factory=dict)

    def edited(self, watch: Watch | None) -> WatchList:
        """Give the list after more edits. A mistake in them is refused now, and not at the next run."""
        edits = self.edits
        for entry in [] if watch is None else watch if isinstance(watch, list | tuple) else [watch]:
            changes = {str(name): _phrases(name, each) for name, each in _changes_of(entry).items()}
            edits = _replaced(edits, changes)
        edited = WatchList({name: own for name, own in edits.items() if own != _built_in().get(name)})
        if edited != self:
            _check(edited.concerns)
        return edited

    @property
    def concerns(self) -> list[Concern]:
        """List the concerns that have phrases."""
        every = (_concern(*each) for each in _replaced(_built_in(), self.edits).items())
        return [concern for concern in every if concern.phrases]

    def to_toml(self) -> str:
        """Write the whole list as a file to edit."""
        lines = [_built_in_text().split("\n\n")[0]]
        for name, phrases in _replaced(_built_in(), self.edits).items():
            key, value = (json.dumps(each, ensure_ascii=False, indent=4) for each in (name, phrases))
            lines.append(f"{key} = {value}")
        return "\n\n".join(lines)


def any_ending(concerns: list[Concern]) -> str:
    """Give a Polars pattern that matches every text with a report, in one pass."""
    return "(?i)" + "|".join(concern.endings for concern in concerns)


def _built_in_text() -> str:
    return files(__package__).joinpath("watched.toml").read_text(encoding="utf-8")


@cache
def _built_in() -> dict[str, list[str]]:
    return {name: _phrases(name, each) for name, each in tomllib.loads(_built_in_text()).items()}


def _replaced(concerns: dict[str, list[str]], changes: dict[str, list[str]]) -> dict[str, list[str]]:
    names = {name.casefold() for name in changes}
    return {name: each for name, each in concerns.items() if name.casefold() not in names} | changes


def _concern(name: str, phrases: list[str]) -> Concern:
    wanted = [phrase for phrase in phrases if not phrase.startswith(_EXCEPTION)]
    exceptions = [phrase[1:] for phrase in phrases if phrase.startswith(_EXCEPTION)]
    loose = "|".join(map(_pattern, wanted))
    endings = (_pattern(phrase.split(" ... ")[-1]) for phrase in wanted)
    bounded = (rf"(?-u:\b){each}" if each.isascii() else each for each in endings)
    return Concern(name, _any_of(wanted), loose, "|".join(bounded), _any_of(exceptions))


def _any_of(phrases: list[str]) -> str:
    """Match any phrase as whole words, or anywhere if its script has no spaces."""
    unspaced = [_pattern(phrase) for phrase in phrases if _UNSPACED.search(phrase)]
    spaced = "|".join(_pattern(phrase) for phrase in phrases if not _UNSPACED.search(phrase))
    return "|".join([rf"(?<!\w)(?:{spaced})(?!\w)"] * bool(spaced) + unspaced)


def _check(concerns: list[Concern]) -> None:
    try:
        for pattern in (any_ending(concerns), *(concern.loose for concern in concerns)):
            pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        raise SettingsError("The watch list has too many phrases. Shorten it.") from error


def _changes_of(entry: Any) -> dict[str, Any]:
    if isinstance(entry, Mapping):
        return dict(entry)
    if isinstance(entry, str) and not entry.endswith(".toml"):
        return {entry.strip(): entry}
    if not isinstance(entry, str | PathLike):
        raise SettingsError(f"Watch a phrase, a list of them, a dict or a TOML file, not {entry!r}.")
    try:
        return tomllib.loads(Path(entry).expanduser().read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read the watch list {entry}: {error}. It is a TOML file.") from error


def _phrases(name: str, given: Any) -> list[str]:
    phrases = given.split(";") if isinstance(given, str) else given or []
    if not isinstance(phrases, list | tuple) or not all(isinstance(phrase, str) for phrase in phrases):
        raise SettingsError(f'Give the watched concern {name!r} a list of phrases, as in ["broken glass"].')
    return [" ".join(phrase.split()) for phrase in phrases if phrase.strip()]


def _pattern(phrase: str) -> str:
    """Turn a phrase into a regular expression that both Python and Polars read."""
    words = phrase.lower().replace("’", "'").split()
    choices = [choice for word in words if word != "..." for choice in word.split("|")]
    if (
        not words
        or len(phrase) > _MOST_CHARACTERS
        or len(words) > _MOST_WORDS
        or "..." in (words[0], words[-1])
        or not all(re.match(r"\w", choice) and choice.count("*") <= 1 for choice in choices)
        or phrase.count("...") > 2
    ):
        raise SettingsError(
            f"Cannot watch {phrase.strip()[:_MOST_CHARACTERS]!r}. A phrase is up to {_MOST_WORDS} words, "
            'each starting with a letter or a digit, as in "glass|metal ... shard*".'
        )

    def either(word: str) -> str:
        spelled = (re.escape(choice).replace(r"\*", "[a-z]*") for choice in word.split("|"))
        return f"(?:{'|'.join(spelled)})"

    body = "".join("(?:[a-z0-9$£€']+,? ){0,3}" if word == "..." else either(word) + "[ -]+" for word in words)
    return body.removesuffix("[ -]+")
