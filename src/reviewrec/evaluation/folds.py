"""A fold is one seed's 80/10/10 train, validation and test split, which every model shares."""

from typing import Literal, NamedTuple

import polars as pl

from reviewrec.data.history import History, Rule
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.data.splits import RULE_OF_SPLIT, SplitKind, split

Part = Literal["test", "validation"]


class Fold(NamedTuple):
    """A fold holds the reviews that a model learns from, and those that it is scored on.

    Attributes:
        readable: The history to predict from, where it is not ``train`` and ``validation``.
        scored: The reviews to predict, with how many reviews each may read in ``user_history`` and
            ``item_history``.
    """

    seed: int
    rule: Rule
    train: Reviews
    validation: Reviews
    readable: Reviews | None
    scored: pl.DataFrame


def make_fold(reviews: Reviews, by: SplitKind, replay: bool, seed: int, part: Part) -> Fold:
    """Split the reviews 80/10/10. A fold that scores the validation part holds nothing of the test part."""
    rest, test = split(reviews, by, 1 / 10, seed)
    train, validation = split(rest, by, 1 / 9, seed)
    known = train.extend(validation)
    earlier, held_out = (known, test) if part == "test" else (train, validation)
    readable = earlier.extend(held_out) if replay else earlier

    history = History(readable, RULE_OF_SPLIT[by])
    scored = held_out.frame[held_out.targets]
    pairs = history.pairs(scored)
    counts = (pl.Series(f"{side}_history", history.windows(side, pairs).counts) for side in SIDES)
    changed = None if readable is known else readable
    return Fold(seed, history.rule, train, validation, changed, scored.with_columns(counts))
