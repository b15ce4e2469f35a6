"""This module chooses a shop's topics, and labels a sample of clauses with them.

Every candidate topic is a few example clauses: built in, the user's, or found around a word of the shop's.
They are chosen greedily, by how much better each explains the sample than those before it do (facility
location). So a twin of a chosen topic adds nothing and is left out, and so is a topic that the shop's reviews
lack.
"""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reviewrec.errors import SettingsError
from reviewrec.features.linalg import unit
from reviewrec.features.opinions.candidates import Term
from reviewrec.features.opinions.examples import ANY_SHOP, examples
from reviewrec.features.opinions.plan import TopicPlan
from reviewrec.features.opinions.similarity import TopicSimilarity

_MOST_TOPICS, _MOST_BUILT_IN, _MOST_FOUND, _MOST_COVERED = 40, 36, 15, 0.55
_PRESENT, _RELEVANT = 0.33, 0.25
"""These are the scores from which a clause shows that a topic exists, and from which it is on the topic."""
_LEAST_GAIN, _LEAST_GAIN_PER_CLAUSE = 0.3, 3e-4
_FOUND_HANDICAP, _EARLIER_BONUS = 0.1, 3.0
_SAME_TOPIC, _OTHER_NAME_WEIGHT = 0.5, 0.9
_SURE_TOPICS, _LEAST_BREADTH, _LEAST_DOMAIN_SHARE = 8, 0.77, 0.07
_TEMPERATURE = 0.04
_ABOUT_A_NAME = ("{}", "the {} is good", "the {} is bad")
_ABOUT_A_PRODUCT = ("I love this {}", "this {} is not good", "I bought this {}")


class Candidate(NamedTuple):
    """A candidate is a possible topic.

    One that was found in the reviews has the shop's ``term`` for it, and the sample's clauses that use that.
    """

    name: str
    examples: Sequence[str]
    term: Term | None = None
    uses: Sequence[int] = ()


class TopicLabels(NamedTuple):
    """These are the chosen topics and the labels that teach them. The last column stands for no topic.

    Attributes:
        sources: The built-in and found topics that were chosen, before the user's changes.
        clauses: The probability of each topic, for each clause of the sample.
        words: How much each of the first words speaks for each topic.
        example_texts: The examples of all that was chosen, with their ``example_topics``.
    """

    names: list[str]
    sources: list[Candidate]
    clauses: np.ndarray
    words: np.ndarray
    example_texts: list[str]
    example_topics: np.ndarray


def label_topics(
    similarity: TopicSimilarity,
    found: Sequence[Candidate],
    product_types: Sequence[str],
    plan: TopicPlan,
    earlier: Sequence[str],
    margin: float,
) -> TopicLabels:
    """Choose among the built-in and the ``found`` topics, favouring ``earlier`` ones, and apply the plan."""
    known = examples()
    general = [*known.general, *filter(None, [_filled(_ABOUT_A_PRODUCT, product_types)])]
    built_in = {name.casefold(): texts for name, texts in known.topics.items()}
    own = [
        Candidate(
            name,
            [*_filled(_ABOUT_A_NAME, [name.lower()]), *plan.add.get(name, built_in.get(name.casefold(), []))],
        )
        for name in plan.own
    ]
    offered = [Candidate(*topic) for topic in known.topics.items()]
    offered += [candidate for candidate in found if candidate.name.casefold() not in built_in]
    every = [*(candidate.examples for candidate in (*offered, *own)), *general]
    of_clauses, of_words = similarity.scores(every)
    of_clauses[:, len(known.topics) : len(offered)] -= _FOUND_HANDICAP  # their examples are in the sample

    favoured = {name.casefold() for name in earlier} | plan.outcomes.keys()
    floor = of_clauses[:, -len(general) :].max(axis=1, initial=_PRESENT + margin)
    chosen = _choose(offered, of_clauses[:, : len(offered)], floor, favoured, similarity)
    sources = [offered[at] for at in chosen]
    outcomes = _outcomes(sources, own, plan, similarity)
    names = list(dict.fromkeys([*plan.own, *filter(None, outcomes)]))

    columns = np.r_[chosen, len(offered) : len(every)].astype(np.int64)
    targets = [
        names.index(name) if name else len(names) for name in (*outcomes, *plan.own, *[""] * len(general))
    ]
    pooled = np.zeros((len(of_clauses), len(names) + 1), dtype=np.float32)
    pooled[:, -1] = _RELEVANT
    words = np.zeros((len(of_words), len(names) + 1), dtype=np.float32)
    for column, target in zip(columns, targets, strict=True):
        pooled[:, target] = np.maximum(pooled[:, target], of_clauses[:, column])
        words[:, target] = np.maximum(words[:, target], of_words[:, column])
    odds = np.exp((pooled - pooled.max(axis=1, keepdims=True)) / _TEMPERATURE)
    return TopicLabels(
        names,
        sources,
        odds / odds.sum(axis=1, keepdims=True),
        words,
        [text for column in columns for text in every[column]],
        np.repeat(targets, [len(every[column]) for column in columns]),
    )


def _choose(
    offered: list[Candidate],
    scores: np.ndarray,
    floor: np.ndarray,
    favoured: set[str],
    similarity: TopicSimilarity,
) -> list[int]:
    """Choose built-in topics, and then found ones for what those leave unexplained."""
    bonus = np.array([_EARLIER_BONUS if each.name.casefold() in favoured else 1.0 for each in offered])
    is_found = np.array([each.term is not None for each in offered])
    gains = _select(scores, floor, bonus * ~is_found, _MOST_TOPICS)

    # One word in another sense can make a topic seem present, as "finish" does for a film's Ending. A real
    # topic comes with others of its kind of shop, and has clauses near most of its examples.
    domains = {at: examples().domains[offered[at].name] for at in gains}
    shares = {name: sum(gains[at] for at in gains if domains[at] == name) for name in domains.values()}
    breadths = {at: similarity.breadth(offered[at].examples) for at in gains}
    leaders = list(gains)[:_SURE_TOPICS]
    least_breadth = _LEAST_BREADTH * sum(breadths[at] for at in leaders) / _SURE_TOPICS

    def is_real(at: int) -> bool:
        has_company = domains[at] == ANY_SHOP or shares[domains[at]] >= _LEAST_DOMAIN_SHARE * sum(
            gains.values()
        )
        return bonus[at] > 1 or (has_company and (at in leaders or breadths[at] >= least_breadth))

    chosen = list(filter(is_real, gains))[:_MOST_BUILT_IN]
    # A word whose clauses mostly have a topic already, as "concierge" has Staff, is no topic of its own.
    best = scores[:, chosen].max(axis=1, initial=0)
    is_new = np.array(
        [np.sum(best[list(each.uses)] > _RELEVANT) < _MOST_COVERED * len(each.uses) for each in offered]
    )
    eligible = is_found & (is_new | (bonus > 1))
    most = min(_MOST_FOUND, _MOST_TOPICS - len(chosen))
    return [*chosen, *_select(scores, np.maximum(floor, best), bonus * eligible, most)]


def _select(scores: np.ndarray, best: np.ndarray, bonus: np.ndarray, most: int) -> dict[int, float]:
    """Add the candidate that raises the clauses' best scores most, while that gain is worth a topic."""
    least = max(_LEAST_GAIN, _LEAST_GAIN_PER_CLAUSE * len(scores))
    clauses, candidates = np.nonzero(scores > best[:, None])
    values, chosen = scores[clauses, candidates], dict[int, float]()
    while len(chosen) < most:
        gains = bonus * np.bincount(candidates, (values - best[clauses]).clip(min=0), len(bonus))
        if gains[at := int(gains.argmax())] < least:
            break
        chosen[at], best = gains[at] / bonus[at], np.maximum(best, scores[:, at])
    return chosen


def _outcomes(
    sources: list[Candidate], own: list[Candidate], plan: TopicPlan, similarity: TopicSimilarity
) -> list[str | None]:
    """Say under which name each chosen topic comes back, if at all."""
    asked, names = plan.outcomes, [source.name for source in sources]
    usable = {name.casefold(): name for name in (*examples().topics, *names)}
    if unknown := [name for name in asked if name not in usable]:
        close = difflib.get_close_matches(unknown[0], usable, n=1)
        remedy = f"Did you mean {usable[close[0]]!r}?" if close else f"The topics are: {', '.join(names)}."
        raise SettingsError(f"There is no topic {unknown[0]!r} to rename, merge or hide. {remedy}")
    spelled = {name.casefold(): name for name in plan.own}
    outcomes: list[str | None] = [spelled.get(name.casefold(), name) for name in names]
    if plan.names:
        outcomes = [_nearest(source, own, similarity) for source in sources]
    return [asked.get(name.casefold(), outcome) for name, outcome in zip(names, outcomes, strict=True)]


def _nearest(source: Candidate, own: list[Candidate], similarity: TopicSimilarity) -> str | None:
    """Find the user's topic that takes in a chosen one, by the likeness of their names."""

    def vectors(names: Sequence[str]) -> np.ndarray:
        each = similarity.vectors(_filled(_ABOUT_A_NAME, [name.lower() for name in names]))
        return unit(each.reshape(len(names), len(_ABOUT_A_NAME), -1).mean(axis=1))

    cosines = (
        vectors([source.name, *examples().other_names.get(source.name, [])])
        @ vectors([t.name for t in own]).T
    )
    cosines[1:] *= _OTHER_NAME_WEIGHT
    return own[cosines.max(axis=0).argmax()].name if cosines.max() >= _SAME_TOPIC else None


def _filled(templates: Sequence[str], words: Sequence[str]) -> list[str]:
    return [template.format(word) for word in words for template in templates]
