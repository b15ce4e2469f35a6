"""This module reads what a user asks of the topics: their own names, or changes to the found ones."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from reviewrec.errors import SettingsError

MOST_TOPICS = 100
TopicsArgument = str | PathLike[str] | Sequence[str] | Mapping[str, Any]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80, pattern=r"^[^\n]*$")
]
Clause = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]


class TopicPlan(BaseModel):
    """A plan is a user's choice of topics. The empty plan leaves them all to be found.

    Attributes:
        names: Use exactly these topics, and find none.
        add: More topics, each with any number of example words or clauses.
        rename: A new name for each of some found topics.
        merge: For each name, the found topics that become one under it.
        hide: Found topics whose clauses get no topic.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    names: list[Name] = Field(default=[], max_length=MOST_TOPICS // 2)
    add: dict[Name, Annotated[list[Clause], Field(max_length=200)]] = Field(
        default={}, max_length=MOST_TOPICS // 2
    )
    rename: dict[Name, Name] = {}
    merge: dict[Name, list[Name]] = {}
    hide: list[Name] = []

    @classmethod
    def parse(cls, given: TopicsArgument) -> TopicPlan:
        """Read ``auto``, names as a list or joined by commas, a TOML file, or a dict like that file."""
        if isinstance(given, PathLike) or (isinstance(given, str) and _is_file_name(given)):
            given = _read(Path(given).expanduser())
        elif isinstance(given, str):
            names = [name for name in given.split(",") if name.strip()]
            if not names:
                raise SettingsError("The topics hold no name. Give some, as in Price,Smell, or give auto.")
            given = {} if given == "auto" else {"names": names}
        try:
            plan = cls.model_validate(given if isinstance(given, Mapping) else {"names": given})
        except ValidationError as error:
            fault = error.errors()[0]
            raise SettingsError(
                f"Bad topics, at {'.'.join(map(str, fault['loc']))}: {fault['msg']}. Give names, or a TOML "
                "file with any of names, hide, [rename], [merge] and [add]."
            ) from None
        own = [name.casefold() for name in plan.own]
        if twice := [name for name in own if own.count(name) > 1]:
            raise SettingsError(f"The topic {twice[0]!r} is named twice. Name each once.")
        return plan

    @property
    def own(self) -> list[str]:
        """List the topics that the user defines."""
        return [*self.names, *(name for name in self.add if name not in self.names)]

    @property
    def outcomes(self) -> dict[str, str | None]:
        """Say what becomes of each found topic that the plan mentions, by its case-folded name."""
        merged = {old: new for new, olds in self.merge.items() for old in olds}
        outcomes: dict[str, str | None] = {**self.rename, **merged, **dict.fromkeys(self.hide)}
        return {old.casefold(): new for old, new in outcomes.items()}


def _is_file_name(text: str) -> bool:
    suffixes = (".toml", ".txt", ".json", ".yaml", ".yml", ".csv")
    return text.lower().endswith(suffixes) or ("," not in text and len(text) < 250 and Path(text).is_file())


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read the topics file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise SettingsError(f"The topics file {path} is not TOML in UTF-8: {error}.") from error
