"""This module finds reports of watched concerns, by phrases and a check for negation as in NegEx."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.errors import SettingsError
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.text.clauses import CONTRASTS
from reviewrec.text.masking import blanked

Watch = str | PathLike[str] | Sequence[str | PathLike[str]] | Mapping[str, Any]
"""This is more phrases to watch, or a dict or TOML file whose concerns replace those of the same name."""

_MOST_CHARACTERS, _MOST_WORDS = 200, 12
_HAPPY, _GLOWING = 0.75, 0.85  # of the way along the scale, and a sentiment
_SCOPE, _REACH = 9, 200  # words and characters
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")
_SENTENCE_END = re.compile(r"[!?\n。！？]+|\.+(?!\d)| {3}")
_NEW_CLAUSE = re.compile(
    rf"[;:]|\b(?:{'|'.join(sorted(CONTRASTS))}|until|then|yet)\b"
    r"|(?:[,(–—-]|\b(?:and|because|as|so|since|after|now))\s*(?=(?:i|it|this|my|the|we|there|these)\b)"
    r"|\b(?:don't|dont|never|wouldn't|not) (?:buy|recommend|stay|purchase|only|worth|happy)\b"
    r"|\b(?:not sure|don't know|can't believe) (?:if|why|what)\b"
)
_SOLVING = (
    r"help(?:s|ed)?|sooth\w+|calm\w*|heal(?:s|ed|ing)?|clear(?:s|ed)|cure[sd]?|treat(?:s|ing)?"
    r"|repair(?:s|ed)|rid of|remov(?:es|ing)|kills?|clean(?:s|ing) (?:off|up)|(?:great|good|perfect) for"
)
_SOLVED = re.compile(rf"\b(?:{_SOLVING})\b")
_THIS_PRODUCT = re.compile(r"\b(?:it|this|mine|these|they)\b(?: \w+){0,3} $")
# These make it a fear, a habit, hearsay or another product's fault.
_NOT_THIS = re.compile(
    r"\b(?:if|unless|in case|whether|worr\w+|afraid|scared|fear\w*|nervous|concern\w*|risk|might|could|may"
    r"|can|would|avoids?|prevent\w*|protect\w*|resist\w*|anti|against|free of|prone|history|tends?|usually"
    r"|often|typically|normally|sometimes|always get|others?|another|previous\w*|different|most|many|old one"
    r"|reviews?|reviewers?|read|reading|heard|reports?|people|check\w*|look\w* for|expect\w*|rumou?rs?"
    rf"|comments?|injection|smel\w+(?: \w+){{0,3}} like|{_SOLVING})\b"
)
_NOT_THIS_AFTER = re.compile(
    r"[ -]?(?:free|resistant|proof|remover|prone|risk)\b|\W*(?:none|nope)\b"
    r"| (?:to|from|with) (?:\w+ )?(?:other|another|most|many|some|certain|a lot|lots|a different|every\w*)\b"
)
_FIRST_TIME = re.compile(r"[^,;]*\b(?:until|till|like this|this bad)\b")


class Report(NamedTuple):
    """The known review ``row`` reports a concern in these ``words``.

    Its ``sentence`` holds no contact details, and is blank if the review may not be quoted.
    """

    concern: str
    row: int
    words: str
    sentence: str


def default_list() -> str:
    """Give the built-in list, as a TOML file to edit."""
    return files(__package__).joinpath("watched.toml").read_text(encoding="utf-8")


def watch_list(watch: Watch | None) -> dict[str, str]:
    """Give each concern's regular expression, after the user's changes to the built-in list."""
    concerns: dict[str, Any] = tomllib.loads(default_list())
    entries = [] if watch is None else watch if isinstance(watch, list | tuple) else [watch]
    for entry in entries:
        changes = _changes_of(entry)
        replaced = {str(name).casefold() for name in changes}
        concerns = {
            name: each for name, each in concerns.items() if name.casefold() not in replaced
        } | changes
    patterns = {str(name): "|".join(map(_pattern, _phrases(name, each))) for name, each in concerns.items()}
    return {name: pattern for name, pattern in patterns.items() if pattern}


def find_reports(
    reader: OpinionReader, history: History, rows: np.ndarray, patterns: dict[str, str]
) -> list[Report]:
    """Find the reports in some known reviews, at most one of each concern in each."""
    reviews, reports = history.reviews, []
    texts, (low, high) = reviews.documents(rows), reviews.scale
    for concern, found in _candidates(texts, patterns).items():
        opinions, search = (
            Opinions.of_rows(reader, history, rows[found]),
            re.compile(patterns[concern], re.IGNORECASE),
        )
        for at, text in enumerate(_plain(blanked(texts[found]))):
            row, credible = int(rows[found[at]]), []
            clauses = opinions.store.records[opinions.starts[at] : opinions.ends[at]]
            stars = (reviews.ratings[row] - low) / (high - low or np.nan)
            for match, before, after in _asserted(search, text):
                own = clauses[(clauses["start"] < match.end()) & (clauses["end"] > match.start())]
                if len(own) and _is_credible(stars, own["sentiment"].min(), before.lower(), after.lower()):
                    sentence = _around(before, match[0], after) if opinions.quotable[at] else ""
                    credible.append(Report(concern, row, " ".join(match[0].lower().split()), sentence))
            reports += sorted(credible, key=lambda report: len(report.sentence))[-1:]  # a title says less
    return reports


def _candidates(texts: pl.Series, patterns: dict[str, str]) -> dict[str, np.ndarray]:
    """Find the texts that may hold each concern. Polars is quick, but cannot check where words end."""
    loose = {
        name: pattern.replace(r"(?<!\w)", "").replace(r"(?!\w)", "") for name, pattern in patterns.items()
    }
    lower = _plain(texts).str.to_lowercase()
    try:
        return {name: lower.str.contains(pattern).arg_true().to_numpy() for name, pattern in loose.items()}
    except pl.exceptions.ComputeError as error:
        raise SettingsError("A watched concern has too many phrases. Split it up.") from error


def _is_credible(stars: float, sentiment: float, before: str, after: str) -> bool:
    """Those who rate highly mostly name a concern that the product solved, so they must be plainer."""
    if not stars >= _HAPPY:
        return sentiment <= _GLOWING
    is_solved = _SOLVED.search(before + after)
    return sentiment <= -CLEAR / 3 and not is_solved and (stars < 1 or bool(_THIS_PRODUCT.search(before)))


def _asserted(search: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Yield the matches that are said of this product as a fact, with the sentence before and after each."""
    for match in search.finditer(text):
        before = _SENTENCE_END.split(text[max(0, match.start() - _REACH) : match.start()])[-1]
        after = _SENTENCE_END.split(text[match.end() : match.end() + _REACH])[0]
        scope = re.findall(r"[\w']+", _NEW_CLAUSE.split((before + match[0]).lower())[-1])
        inside = match[0].lower().split()
        # A phrase such as "not genuine" may hold a negation of its own.
        words = [
            word for word in scope[-_SCOPE - len(inside) :] if not (word in inside and _names(search, word))
        ]
        is_denied = any(map(examples().is_negation, words)) and not _FIRST_TIME.match(after.lower())
        if not (is_denied or _NOT_THIS.search(" ".join(words)) or _NOT_THIS_AFTER.match(after.lower())):
            yield match, before, after


def _names(search: re.Pattern[str], word: str) -> bool:
    """Say whether the phrases spell out this word."""
    return f"(?:{re.escape(word)})" in search.pattern


def _around(before: str, words: str, after: str) -> str:
    """Join the parts of a sentence, and cut a long one at spaces."""
    half = _REACH * 2 // 3
    before = before if len(before) <= half else "…" + before[-half:].split(" ", 1)[-1]
    after = after if len(after) <= half else after[:half].rsplit(" ", 1)[0] + "…"
    return " ".join(re.sub("•+", "•••", before + words + after).split())


def _plain(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all("’", "'", literal=True)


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
    return [phrase for phrase in phrases if phrase.strip()]


def _pattern(phrase: str) -> str:
    """Turn a phrase into a regular expression that both Python and Polars read."""
    words = phrase.lower().replace("’", "'").split()
    choices = [choice for word in words if word != "..." for choice in word.split("|")]
    if (
        len(phrase) > _MOST_CHARACTERS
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

    body = "".join("(?:[a-z']+,? ){0,3}" if word == "..." else either(word) + "[ -]+" for word in words)
    body = body.removesuffix("[ -]+")
    return body if _UNSPACED.search(phrase) else rf"(?<!\w){body}(?!\w)"
