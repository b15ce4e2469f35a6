"""A fold is one seed's training, validation and test reviews, which every model shares."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.history import History, Rule, default_rule
from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.data.splits import RULE_OF_SPLIT, SPLIT_OF_RULE, SplitKind, split
from reviewrec.errors import DataError, SettingsError

Part = Literal["test", "validation"]


class Fold(NamedTuple):
    """A fold holds the reviews that a model learns from, and those that it is scored on.

    Attributes:
        readable: The history to predict from, where it is not ``train`` and ``validation``.
        scored: The reviews to predict, with how many reviews each may read in ``user_history`` and
            ``item_history``.
        part: Which part those are.
    """

    seed: int
    rule: Rule
    train: Reviews
    validation: Reviews
    readable: Reviews | None
    scored: pl.DataFrame
    part: Part = "test"


class Parts(NamedTuple):
    """These are the parts of a split, and the history rule that suits them. Tuning needs no ``test``."""

    rule: Rule
    train: Reviews
    validation: Reviews
    test: Reviews | None


def split_parts(reviews: Reviews, by: SplitKind, seed: int) -> Parts:
    """Split the reviews 80/10/10, or hold out each user's last two."""
    rest, test = split(reviews, by, 1 / 10, seed)
    return Parts(RULE_OF_SPLIT[by], *split(rest, by, 1 / 9, seed), test)


def given_parts(train: Reviews, validation: Reviews | None, test: Reviews | None, seed: int) -> Parts:
    """Take the user's own parts. Without a validation part, a ninth of the training part is held out.

    A held-out review that repeats or copies one in an earlier part is dropped, as its rating is known.
    """
    known, parts = train, {}
    for name, part in (("validation", validation), ("test", test)):
        if part is not None:
            groups = (longer := known.extend(part)).copies.group
            parts[name] = part.take(np.flatnonzero(~np.isin(groups[len(known) :], groups[: len(known)])))
            if not len(parts[name]) or not len(parts[name].targets):
                raise DataError(
                    f"The {name} part has no rated review that an earlier part lacks. "
                    "Give each review in one part only."
                )
            known = longer
    is_ordered = default_rule(known) == "past" and all(_follows(train, part) for part in parts.values())
    rule: Rule = "past" if is_ordered else "others"
    # A small part may lack the lowest or the highest rating.
    train, parts = (
        replace(train, scale=known.scale),
        {n: replace(p, scale=known.scale) for n, p in parts.items()},
    )
    if validation is None:
        train, parts["validation"] = split(train, SPLIT_OF_RULE[rule], 1 / 9, seed)
    return Parts(rule, train, parts["validation"], parts.get("test"))


def _follows(train: Reviews, held_out: Reviews) -> bool:
    """Tell whether each held-out review is from the day of its user's last training review, or later.

    That holds for a split by time and for leave-last-out. A new user's must follow all the training reviews.
    """
    day = pl.col("time").dt.date()
    latest = train.frame.group_by("user").agg(latest=day.max())
    joined = held_out.frame.select("user", "time").join(latest, on="user", how="left")
    follows = day >= pl.col("latest").fill_null(latest["latest"].max() or day)
    return joined.select(follows.fill_null(False).all()).item()


def fold_of(parts: Parts, replay: bool, seed: int, part: Part) -> Fold:
    """Make the fold that scores one part. If that is the validation part, it holds nothing of the test."""
    rule, train, validation, test = parts
    known = train.extend(validation)
    earlier, held_out = (known, test) if part == "test" else (train, validation)
    if held_out is None:
        raise SettingsError("There is a validation part and no test part. Give that too, with --test FILE.")
    readable = earlier.extend(held_out) if replay else earlier

    history = History(readable, rule)
    scored = held_out.frame[held_out.targets]
    pairs = history.pairs(scored)
    counts = (pl.Series(f"{side}_history", history.windows(side, pairs).counts) for side in SIDES)
    changed = None if readable is known else readable
    return Fold(seed, history.rule, train, validation, changed, scored.with_columns(counts), part)
