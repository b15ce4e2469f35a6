"""This module chooses a shop's topics, and labels a sample of clauses with them.

Every candidate topic is a few example clauses: built in, the user's, or found around a word of the shop's.
They are chosen greedily, by how much better each explains the sample than those before it do (facility
location). So a twin of a chosen topic adds nothing and is left out, and so is a topic that the shop's reviews
lack. A rare topic gains little in all, and is chosen if it explains its few clauses far better than others.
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
from reviewrec.features.opinions.ngrams import stems_of
from reviewrec.features.opinions.plan import TopicPlan
from reviewrec.features.opinions.similarity import TopicSimilarity

_MOST_TOPICS, _MOST_BUILT_IN, _MOST_FOUND, _MOST_COVERED = 40, 36, 15, 0.55
_PRESENT, _RELEVANT = 0.33, 0.25
"""These are the scores from which a clause shows that a topic exists, and from which it is on the topic."""
_LEAST_GAIN, _LEAST_GAIN_PER_CLAUSE = 0.3, 3e-4
_FOUND_HANDICAP, _ADDED_BONUS, _EARLIER_BONUS = 0.1, 1.35, 3.0
_SAME_TOPIC, _OTHER_NAME_WEIGHT = 0.5, 0.9
_SURE_TOPICS, _LEAST_BREADTH, _LEAST_DOMAIN_SHARE = 8, 0.77, 0.07
_RARE_MEAN_GAIN, _CLEAR_GAIN, _FEWEST_CLEAR = 0.095, 0.15, 6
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
    of_clauses[:, len(offered) : len(offered) + len(own)] *= [
        _ADDED_BONUS if each.name in plan.add else 1 for each in own
    ]

    favoured = {name.casefold() for name in earlier} | plan.outcomes.keys()
    floor = of_clauses[:, -len(general) :].max(axis=1, initial=_PRESENT + margin)
    chosen = _choose(offered, of_clauses[:, : len(offered)], floor, favoured, similarity, margin)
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
    margin: float,
) -> list[int]:
    """Choose built-in topics, and then found ones for what those leave unexplained."""
    bonus = np.array([_EARLIER_BONUS if each.name.casefold() in favoured else 1.0 for each in offered])
    is_found = np.array([each.term is not None for each in offered])
    gains = _select(scores, floor, bonus * ~is_found, _MOST_TOPICS)

    # One word in another sense can make a topic seem present, as "finish" does for a film's Ending. A real
    # topic comes with others of its kind of shop, and has clauses near most of its examples.
    domains = [examples().domains[each.name] for each in offered if each.term is None]
    shares = np.array([sum(gains[at] for at in gains if domains[at] == name) for name in domains])
    has_company = (np.array(domains) == ANY_SHOP) | (shares > _LEAST_DOMAIN_SHARE * sum(gains.values()))
    breadths = {at: similarity.breadth(offered[at].examples) for at in gains}
    leaders = list(gains)[:_SURE_TOPICS]
    least_breadth = _LEAST_BREADTH * sum(breadths[at] for at in leaders) / _SURE_TOPICS

    def is_real(at: int) -> bool:
        return bonus[at] > 1 or (has_company[at] and (at in leaders or breadths[at] >= least_breadth))

    chosen = list(filter(is_real, gains))
    best = np.maximum(floor, scores[:, chosen].max(axis=1, initial=0))
    chosen = [*chosen, *_rare(scores[:, : len(domains)] * has_company, best, margin)][:_MOST_BUILT_IN]
    best, is_on = scores[:, chosen].max(axis=1, initial=0), scores[:, chosen] > _RELEVANT
    is_new = np.array([_is_new(each, is_on[list(each.uses)]) for each in offered])
    names = (name for at in chosen for name in (offered[at].name, *examples().other_names[offered[at].name]))
    taken = set(stems_of([name.lower() for name in names]))
    is_new &= [stem not in taken for stem in stems_of([each.name.lower() for each in offered])]
    eligible = is_found & (is_new | (bonus > 1))
    most = min(_MOST_FOUND, _MOST_TOPICS - len(chosen))
    return [*chosen, *_select(scores, np.maximum(floor, best), bonus * eligible, most)]


def _is_new(candidate: Candidate, is_on: np.ndarray) -> bool:
    """Say whether a word is a topic of its own, given which chosen topics each of its clauses is on.

    It is not if they mostly have a topic already, as "concierge" has Staff. For a fault that must be one and
    the same topic, as it would be lost among several.
    """
    is_fault = candidate.term is not None and candidate.term.is_fault
    covered = is_on.sum(axis=0).max(initial=0) if is_fault else is_on.any(axis=1).sum()
    return bool(covered < _MOST_COVERED * len(is_on))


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


def _rare(scores: np.ndarray, best: np.ndarray, margin: float) -> list[int]:
    """Add the candidates that win some clauses clearly and few narrowly, as one product's fault does.

    A topic that is only near the shop's subject wins many clauses, each by a little.
    """
    chosen: list[int] = []
    while True:
        gains = (scores - best[:, None]).clip(min=0)
        clear = np.sum(gains > _CLEAR_GAIN, axis=0)
        clear *= gains.sum(axis=0) >= (_RARE_MEAN_GAIN + margin / 2) * np.count_nonzero(gains, axis=0)
        if clear[at := int(clear.argmax())] < _FEWEST_CLEAR:
            return chosen
        chosen, best = [*chosen, at], np.maximum(best, scores[:, at])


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
