"""This module turns changes into alerts, whose figures all come from the reviews on each side of one day."""

from __future__ import annotations

import math

import numpy as np

from reviewrec.insights.alerts.alert import (
    COMPLAINT,
    NEW,
    ONGOING,
    RATING_DROP,
    RESOLVED,
    Alert,
    counted,
    date_of,
    listed,
    moved,
    written,
)
from reviewrec.insights.alerts.changes import BRAND, ITEM, Change, ChangeFinder
from reviewrec.insights.alerts.comparison import Comparison, Complaint
from reviewrec.insights.alerts.period import Period
from reviewrec.insights.alerts.signals import STARS, TOPIC

_LEAST_GIFTED, _LEAST_COST = 0.1, 0.1  # of the reviews, as many more do not say so, and of the scale
_WORDS_NAMED = 3


def change_alerts(finder: ChangeFinder, period: Period) -> list[Alert]:
    """List the changes that are open now, and those that were open before the period and no longer are."""
    now = finder.open_on(period.last_day, period.today)
    then = finder.open_on(period.since - 1, min(period.since - 1, period.today))
    was_open, is_open = ({key for change in changes for key in change.keys} for changes in (then, now))
    alerts = []
    for change in now:
        # A drop is news even if its cause was known, and a shared change even if one item had it.
        own = [
            key
            for key in change.keys
            if key[0] == change.scope.name and (key[2] == STARS or change.family != STARS)
        ]
        alerts.append(_alert(change, ONGOING if was_open.intersection(own) else NEW, period))
    return alerts + [_alert(change, RESOLVED, period) for change in then if is_open.isdisjoint(change.keys)]


def _alert(change: Change, status: str, period: Period) -> Alert:
    comparison, complaints = change.comparison, change.complaints
    reviews, (before, after) = comparison.signals.reviews, comparison.ratings
    words, quotes = ([], []) if comparison.signals.reader is None else comparison.show(complaints)
    making = comparison.making(complaints[0]) if complaints else comparison.rows[:0]
    shares = comparison.shares(making) if complaints else (math.nan, math.nan)
    day, span = date_of(comparison.day), reviews.scale.high - reviews.scale.low or 1
    opening = f"Since {written(day)} ({counted(len(comparison.after), 'review')}"
    opening += ")" if change.scope.name == ITEM else f", across {counted(len(change.items), 'item')})"
    if change.family == STARS:
        lost = weight = before - after
        words = list(dict.fromkeys([*words, *comparison.new_words()])) if words else []
        summary = (
            f"{opening}, the rating has fallen from {before:.1f} to {after:.1f}{_reasons(change, words)}."
        )
    else:
        is_making = np.isin(comparison.rows, making)
        cost = comparison.mean_rating(comparison.rows[~is_making]) - comparison.mean_rating(making)
        lost = (shares[1] - shares[0]) * np.maximum(cost, 0)
        weight = (shares[1] - shares[0]) * np.fmax(cost, _LEAST_COST * span)
        rating = (
            ""
            if math.isnan(before - after)
            else f", and the rating has gone from {before:.1f} to {after:.1f}"
        )
        named = _named(comparison, complaints[0], words)
        summary = f"{opening}, complaints about {named} have risen from {moved(shares)} of reviews{rating}."
    if status == RESOLVED:
        summary = "This has passed: " + summary.replace("Since", "from", 1).replace(" has ", " had ").replace(
            " have ", " had "
        )
    return Alert(
        RATING_DROP if change.family == STARS else COMPLAINT,
        change.items,
        day,
        summary,
        len(comparison.after),
        float(weight) * period.volume(reviews.days[comparison.after]),
        status,
        comparison.topic_of(complaints[0]) if complaints else None,
        words,
        quotes,
        before,
        after,
        float(lost),
        *shares,
        None
        if change.scope.name == ITEM
        else change.scope.names[change.rise.group]
        if change.scope.name == BRAND
        else "The shop",
    )


def _reasons(change: Change, words: list[str]) -> str:
    comparison, reasons = change.comparison, []
    if change.complaints:
        risen = [
            f"{_named(comparison, complaint, comparison.show([complaint])[0])} from {moved(comparison.shares(comparison.making(complaint)))}"
            for complaint in change.complaints
        ]
        reasons.append(f"complaints rose about {listed([risen[0] + ' of reviews', *risen[1:]])}")
    before, after = gifted = comparison.shares(comparison.gifted)
    if (
        before >= _LEAST_GIFTED
        and after <= before / 3
        and comparison.mean_rating(comparison.gifted) > comparison.ratings[1]
    ):
        reasons.append(
            f"gifted reviews {'ended' if after < 0.05 else 'tailed off'} (from {moved(gifted)} of reviews)"
        )
    return f", as {', and '.join(reasons)}" if reasons else ", with no one complaint behind it" * bool(words)


def _named(comparison: Comparison, complaint: Complaint, words: list[str]) -> str:
    """Name a topic or a word, with a few words that go with it."""
    name = (
        str(comparison.topic_of(complaint)).lower()
        if complaint.family == TOPIC
        else f'"{comparison.spelled(complaint)}"'
    )
    others = [word for word in words if word[:4] != name.strip('"')[:4]][:_WORDS_NAMED]
    return f"{name} ({', '.join(others)})" if others else name
