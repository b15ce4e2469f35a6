"""This module finds reports of watched concerns, by phrases and a check for negation as in NegEx."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.alerts.watch_list import Concern, any_ending
from reviewrec.text.clauses import CONTRASTS
from reviewrec.text.masking import blanked

_UNHAPPY, _HAPPY = 0.5, 0.75  # of the way along the scale
_GLOWING = 0.85  # a sentiment
_SCOPE, _SCOPE_AFTER, _REACH = 9, 3, 200  # words, words and characters
_BEST_LENGTH = 85  # characters
_SENTENCE_END = re.compile(r"[!?\n。！？]+|\.+(?!\d)| {3}")
_NEW_CLAUSE = re.compile(
    rf"[;:]|\b(?:{'|'.join(sorted(CONTRASTS))}|until|then|yet)\b"
    r"|(?:[,(–—-]|\b(?:and|because|as|so|since|after|now))\s*(?=(?:i|it|this|my|the|we|there|these)\b)"
    r"|\b(?:don't|dont|never|wouldn't|not) (?:buy|recommend|stay|purchase|only|worth|happy)\b"
    r"|\b(?:not sure|don't know|can't believe) (?:why|what)\b"
)
# A denial ends at the "and" of "no key and we were robbed".
_ENDS_DENIAL = re.compile(r"\band (?=(?:\w+ ){0,4}(?:was|were|had|got) )")
_SOLVING = (
    r"help(?:s|ed)?|sooth\w+|calm\w*|heal(?:s|ed|ing)?|clear(?:s|ed)|cure[sd]?|treat(?:s|ing)?"
    r"|repair(?:s|ed)|rid of|remov(?:es|ing)|kills?|clean(?:s|ing) (?:off|up)|(?:great|good|perfect) for"
)
_SOLVED = re.compile(rf"\b(?:{_SOLVING})\b")
# After "and", an "it" is mostly something that the sentence has named.
_THIS_PRODUCT = re.compile(r"\b(?:(?<!and )it|this|mine|these|they)\b(?: \w+){0,3} $")
# These make it a fear, a habit, hearsay, another product's fault or a sensation. "I feel like it" is not one.
_NOT_THIS = re.compile(
    r"\b(?:if|unless|in case|whether|worr\w+|afraid|scared|fear\w*|nervous|concern\w*|risk|might|could|may"
    r"|maybe|perhaps|can|would|avoids?|prevent\w*|protect\w*|resist\w*|anti|against|free of|prone"
    r"|history|tends?|usually|often|typically|normally|sometimes|always get|others?|another|previous\w*"
    r"|different|most|many|old one|reviews?|reviewers?|read|reading|heard|reports|reported|people|comments?"
    r"|check\w*|look\w* for|expect\w*|rumou?rs?|thoughts?|no-?one|nobody|imagine|must have|wonder\w*"
    rf"|almost (?:like|an?)|as though|possib\w+|potential\w*|{_SOLVING}"
    r"|(?!(?<=\bi )fe\w+ like (?:it|this))(?:smel\w+|feel\w*|felt)(?: \w+){0,3} like)\b"
)
# These end the words before a match, and make it a near miss, a guess, a comparison or advice to the reader.
_HEDGED = re.compile(
    r"\b(?:(?:almost|nearly)(?: had to| got)?|or(?: an?| it was)?|(?<!some )(?:kind|sort) of|kinda"
    r"|(?<!looks )(?<!look )(?<!looked )like an?|like being|will (?:get|have|be)|(?:get|hav)\w* your \w+"
    r"|(?:if|unless) you(?: [\w']+)*|(?:read|heard)(?: \w+){0,6} (?:stating|saying)(?: [\w']+)*) $"
)
# A simile for a smell may run on beyond the scope, and through a row of adjectives. Any other comma ends it.
_SIMILE = re.compile(
    r"\b(?:smel|st[iau]nk|reek)\w*(?: \w+){0,3} like (?:an?|it|its|it's|they|something)"
    r"(?: (?!and |with )[\w'-]+){0,10}(?:(?:, \w+)+,(?: [\w-]+)?)? [\w-]*$"
)
_NEAR_MISS = re.compile(r"\b(?:almost|nearly) (?:had to|went|ended|needed|called|sent)(?: \w+){0,4} $")
_SLIGHT_BEFORE = re.compile(r"\b(?:(?:bit|hint|trace|touch|spot|speck)s? of|a little|slight|minor|mild) $")
_SLIGHT_AFTER = re.compile(r" (?:stain|spot|mark)(?:s|ed)?\b(?! everywhere| all over)")
_NOT_THIS_AFTER = re.compile(
    r"[ -]?(?:free|resistant|proof|remover|prone|risk|reviews?|reports?|comments?)\b|\W*(?:none|nope)\b"
    r"| (?:is|was|are|were)(?: not|n't) (?:growing|present|visible|there|an? (?:issue|problem))\b"
    r"| (?:to|from|with) (?:\w+ )?(?:other|another|most|many|some|certain|a lot|lots|a different|every\w*)\b"
)
# This is left of a list's numbering, or of brackets that the last sentence opened.
_STRAY_OPENING = re.compile(r"^\s*(?:\d*\)|[,;:*-])[\s),;:*-]*")
_FIRST_TIME = re.compile(r"[^,;]*\b(?:until|till|like this|this bad)\b")
_SERIOUS = re.compile(
    r"\b(?:emergency (?:room|care|ward|treatment|services)|ambulance|urgent care|the er"
    r"|hospital(?:i[sz]ed)?|doctor|dermatologist|police|steroids?|stitches"
    r"|antihistamines?|benadryl|(?:swollen|swelled) shut|throat|blister\w*|scar(?:s|red|ring)|bleeding|severe"
    r"|anaphyla\w+|(?:whole|entire|full) body|lasted (?:\w+ ){0,3}(?:week|month)s?)\b",
    re.IGNORECASE,
)


class Report(NamedTuple):
    """The known review ``row`` reports a concern in these ``words``.

    Attributes:
        sentence: It holds no personal details, and is blank if the review may not be quoted.
        aggravation: Words near the report that make it serious, such as "hospital", or none.
        is_slight: Whether its writer plays it down, as in "a bit of mould" or "mould stains".
    """

    concern: Concern
    row: int
    words: str
    sentence: str
    aggravation: str
    is_slight: bool


class Mention(NamedTuple):
    """A mention is a report by its words alone, at a ``span`` of its review, inside a sentence."""

    report: Report
    span: tuple[int, int]
    before: str
    after: str


def find_mentions(reviews: Reviews, rows: np.ndarray, concerns: list[Concern]) -> list[Mention]:
    """Find where some known reviews state a concern as a fact. This reads only their texts."""
    texts, mentions = _plain(reviews.documents(rows)), []
    possible = texts.str.contains(any_ending(concerns))
    rows, texts = rows[possible.to_numpy()], texts.filter(possible)
    lower = texts.str.to_lowercase()
    for concern in concerns:
        found = lower.str.contains(concern.loose).arg_true().to_numpy()
        shown = blanked(texts[found], reviews.frame["signed"][rows[found]])
        for row, text in zip(rows[found].tolist(), shown, strict=True):
            for match, before, after in _asserted(concern, text):
                words, sign = " ".join(match[0].lower().split()), _aggravation(text, match)
                is_slight = not sign and _is_played_down(before.lower(), after.lower())
                report = Report(concern, row, words, _around(before, match[0], after), sign, is_slight)
                mentions.append(Mention(report, match.span(), before.lower(), after.lower()))
    return mentions


def reports_among(reader: OpinionReader, history: History, mentions: list[Mention]) -> list[Report]:
    """Keep the mentions that their stars and sentiment bear out, at most one of each concern in a review."""
    rows, (low, high) = np.array([each.report.row for each in mentions], dtype=int), history.reviews.scale
    opinions, stars = Opinions.of_rows(reader, history, rows), history.reviews.ratings[rows] - low
    credible = defaultdict(list)
    for at, (report, (start, end), before, after) in enumerate(mentions):
        clauses = opinions.store.records[opinions.starts[at] : opinions.ends[at]]
        own = clauses["sentiment"][(clauses["start"] < end) & (clauses["end"] > start)]
        liking = stars[at] / (high - low or np.nan)
        if report.concern.is_grievance and liking > _UNHAPPY:
            continue
        if len(own) and _is_credible(liking, own.min(), before, after):
            shown = report if opinions.quotable[at] else report._replace(sentence="")
            credible[report.concern, report.row].append(shown)
    return [min(own, key=lambda each: (each.is_slight, clumsiness(each))) for own in credible.values()]


def clumsiness(report: Report) -> float:
    """Say how badly a report reads when quoted. A title says too little, and a run-on sentence too much."""
    return abs(math.sqrt(len(report.sentence)) - math.sqrt(_BEST_LENGTH))


def _aggravation(text: str, match: re.Match[str]) -> str:
    """Find a sign of a serious case, from the report's own sentence to a little after it."""
    start = match.start() - len(_sentence_before(text, match.start()))
    for sign in _SERIOUS.finditer(text, start, match.end() + _REACH):
        before = _sentence_before(text, sign.start())
        if _is_fact(_scope(before)[-_SCOPE_AFTER:]) and not _NEAR_MISS.search(before.lower()):
            return sign[0].lower()
    return ""


def _is_played_down(before: str, after: str) -> bool:
    return bool(_SLIGHT_BEFORE.search(before) or _SLIGHT_AFTER.match(after))


def _is_credible(stars: float, sentiment: float, before: str, after: str) -> bool:
    """Those who rate highly mostly name a concern that the product solved, so they must be plainer."""
    if not stars >= _HAPPY:
        return sentiment <= _GLOWING
    is_solved = _SOLVED.search(before + after)
    return sentiment <= -CLEAR / 3 and not is_solved and (stars < 1 or bool(_THIS_PRODUCT.search(before)))


def _asserted(concern: Concern, text: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Yield the matches that are said of this product as a fact, with the sentence before and after each."""
    for match in re.finditer(concern.phrases, text, re.IGNORECASE):
        before = _sentence_before(text, match.start())
        after = _SENTENCE_END.split(text[match.end() : match.end() + _REACH])[0]
        inside, clause = match[0].lower().split(), _NEW_CLAUSE.split(before.lower())[-1]
        scope = _scope(before + match[0])[-_SCOPE - len(inside) :]
        beside = " ".join(scope + _NEW_CLAUSE.split(after.lower())[0].split()[:_SCOPE_AFTER])
        # A phrase such as "not genuine" may hold a negation of its own.
        words = [word for word in scope if not (word in inside and _names(concern, word))]
        if (
            _is_fact(words, can_deny=not _FIRST_TIME.match(after.lower()))
            and not (_HEDGED.search(clause) or _SIMILE.search(clause))
            and not _NOT_THIS_AFTER.match(after.lower())
            and not (concern.exceptions and re.search(concern.exceptions, beside))
        ):
            yield match, before, after


def _sentence_before(text: str, end: int) -> str:
    return _SENTENCE_END.split(text[max(0, end - _REACH) : end])[-1]


def _scope(text: str) -> list[str]:
    """Give the words of a text's last clause."""
    return re.findall(r"[\w']+", _NEW_CLAUSE.split(text.lower())[-1])


def _is_fact(words: list[str], can_deny: bool = True) -> bool:
    clause = " ".join(words)
    is_denied = can_deny and any(map(examples().is_negation, _ENDS_DENIAL.split(clause)[-1].split()))
    return not is_denied and not _NOT_THIS.search(clause)


def _names(concern: Concern, word: str) -> bool:
    """Say whether the phrases spell out this word."""
    return f"(?:{re.escape(word)})" in concern.phrases


def _around(before: str, words: str, after: str) -> str:
    """Join the parts of a sentence, and cut a long one at spaces."""
    half = _REACH * 2 // 3
    before = before if len(before) <= half else "…" + before[-half:].split(" ", 1)[-1]
    after = after if len(after) <= half else after[:half].rsplit(" ", 1)[0] + "…"
    return " ".join(re.sub("•+", "•••", _STRAY_OPENING.sub("", before) + words + after).split())


def _plain(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all("’", "'", literal=True)
