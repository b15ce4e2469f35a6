"""This module loads the built-in example clauses and word lists from ``examples.toml``."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import polars as pl

ANY_SHOP = "any"
_SENTIMENTS = {"good": 1.0, "bad": -1.0, "plain": 0.0}


class Examples(NamedTuple):
    """These are clauses and words whose meaning is known before any review is read.

    Attributes:
        texts: All the clauses and then the single words of praise and blame, with their ``sentiments``.
        topics: The clauses of each built-in topic.
        domains: The kind of shop that each topic belongs to, or ``ANY_SHOP``.
        other_names: Each topic's synonyms and broader names.
        general: The clauses of each kind that is about no topic, such as bare verdicts.
    """

    texts: pl.Series
    sentiments: np.ndarray
    topics: dict[str, list[str]]
    domains: dict[str, str]
    other_names: dict[str, list[str]]
    general: list[list[str]]
    polar_words: dict[str, float]
    negations: frozenset[str]
    function_words: dict[str, frozenset[str]]

    def is_negation(self, word: str) -> bool:
        """Say whether a word negates those that follow it."""
        return word in self.negations or word.endswith("n't")


@cache
def examples() -> Examples:
    """Read the file, once."""
    tables = tomllib.loads(files(__package__).joinpath("examples.toml").read_text(encoding="utf-8"))
    labelled: list[tuple[str, float]] = []

    def clauses(table: dict[str, str]) -> list[str]:
        own = [(text, value) for key, value in _SENTIMENTS.items() for text in _parts(table.get(key, ""))]
        labelled.extend(own)
        return [text for text, _ in own]

    general = list(map(clauses, tables["general"].values()))
    of_topics = {name: table for domain in tables["topics"].values() for name, table in domain.items()}
    topics = {name: clauses(table) for name, table in of_topics.items()}
    words = {key: text.split() for key, text in tables["words"].items()}
    polar = {word: value for key, value in _SENTIMENTS.items() for word in words.get(key, [])}
    texts, sentiments = zip(*labelled, *polar.items(), strict=True)
    return Examples(
        pl.Series(texts),
        np.array(sentiments),
        topics,
        {name: domain for domain, names in tables["topics"].items() for name in names},
        {name: _parts(table.get("also", "")) for name, table in of_topics.items()},
        general,
        polar,
        frozenset(words["negations"]),
        {language: frozenset(text.split()) for language, text in tables["function"].items()},
    )


def _parts(text: str) -> list[str]:
    return [" ".join(part.split()) for part in text.split(";") if part]
