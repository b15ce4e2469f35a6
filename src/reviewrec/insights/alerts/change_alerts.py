"""This module turns changes into alerts, whose figures all come from the reviews on each side of one day."""

from __future__ import annotations

import math

import numpy as np

from reviewrec.insights.alerts.alert import (
    COMPLAINT,
    MOST_QUOTES,
    NEW,
    ONGOING,
    RATING_DROP,
    RESOLVED,
    Alert,
    date_of,
    distinct,
    in_turn,
    moved,
    written,
)
from reviewrec.insights.alerts.change_points import LEAST_MARKS, YEAR
from reviewrec.insights.alerts.changes import ITEM, Change, ChangeFinder
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.evidence import MOST_WORDS, Evidence
from reviewrec.insights.alerts.period import QUARTER, Period
from reviewrec.insights.alerts.signals import LOST_STARS, STARS, Complaint
from reviewrec.text.sentences import counted, listed

_LEAST_GIFTED = 0.1  # of the reviews, as many more do not say so
_GIFTED_FALL, _GIFTED_ENDED = 3, 0.05
_LEAST_COST = 0.1  # of the scale, so that a complaint has some harm before the stars move
_WORDS_NAMED, _LEAST_QUOTES = 3, 2
_MAIN_CAUSE = 0.5  # of the fall
_SMALL_FALL, _SMALL_RISE, _FEW_REVIEWS, _LEAST_LATELY = 0.15, 0.05, 5, 2


def change_alerts(finder: ChangeFinder, period: Period) -> list[Alert]:
    """List the changes that are open now, and those that were open before the period and no longer are."""
    now = finder.open_on(period.last_day, period.today)
    then = finder.open_on(period.since - 1, min(period.since - 1, period.today))
    was_open, is_open = ({key for change in changes for key in change.keys} for changes in (then, now))
    alerts = [
        _alert(change, NEW if was_open.isdisjoint(change.own_keys) else ONGOING, period) for change in now
    ]
    return alerts + [_alert(change, RESOLVED, period) for change in then if is_open.isdisjoint(change.keys)]


def _alert(change: Change, status: str, period: Period) -> Alert:
    comparison, signals = change.comparison, change.comparison.signals
    (before, after), shown = comparison.ratings, [Evidence.of(comparison, each) for each in change.complaints]
    shares = [comparison.shares(complaint) for complaint in change.complaints]
    alert = Alert(
        RATING_DROP if change.key.family == STARS else COMPLAINT,
        change.items,
        date_of(comparison.day),
        "",
        len(comparison.after),
        0.0,
        status,
        rating_before=before,
        rating_after=after,
        group=change.group_name,
    )
    alert.complainers = set().union(*map(change.reviews_making, change.complaints))
    commonest = _commonest(change, alert.complainers)
    if signals.reader is not None:
        complaints = [*commonest, *change.complaints] or [LOST_STARS]
        evidence = [Evidence.of(comparison, each) for each in complaints]
        if shown:
            alert.topic = evidence[0].topic
            alert.share_before, alert.share_after = comparison.shares(complaints[0])
        new_words = change.causes.new_words() if alert.kind == RATING_DROP else []
        alert.words = in_turn(
            [evidence[0].words, new_words, *(each.words for each in evidence[1:])], 2 * MOST_WORDS
        )
        quotes = in_turn([each.quotes(MOST_QUOTES) for each in evidence], MOST_QUOTES)
        if alert.kind == RATING_DROP and len(quotes) < _LEAST_QUOTES:
            quotes = distinct(quotes + Evidence.of(comparison, LOST_STARS).quotes(MOST_QUOTES))
        alert.quotes = quotes or evidence[0].quotes(1, needs_blame=False)

    has, have = ("had", "had") if status == RESOLVED else ("has", "have")
    if alert.kind == RATING_DROP:
        alert.stars_lost = weight = before - after
        news = f"the rating {has} fallen from {before:.1f} to {after:.1f}"
        reasons = ", and ".join(_reasons(change, shown, shares))
        if commonest:
            share = comparison.shares(commonest[0])[1]
            lead = f"the commonest complaint, in {share:.0%} of reviews, is about {_named(evidence[0])}"
            news += f"; {lead}, and {reasons}" if reasons else f", with no one cause, though {lead}"
        elif signals.reader is not None:
            news += f", as {reasons}" if reasons else ", with no one cause"
        alert.can_wait = _can_wait(change, period)
    else:
        rise, cost = _rise_and_cost(comparison, change.risen)
        alert.stars_lost = float(rise * np.maximum(cost, 0))
        weight = float(rise * np.fmax(cost, _LEAST_COST * signals.span))
        news = f"complaints about {_named(shown[0])} {have} risen from {moved(shares[0])} of reviews"
        if f"{before:.1f}" == f"{after:.1f}" != "nan":
            news += f", while the rating {has} stayed at {after:.1f}"
        elif not math.isnan(before - after):
            news += f", and the rating {has} gone from {before:.1f} to {after:.1f}"
        alert.can_wait = change.key.scope == ITEM and rise < _SMALL_RISE
    volume = len(period.of_quarter(signals.reviews, comparison.after))
    if status != RESOLVED and period.today - comparison.day > YEAR // 2:
        lately, goes_on = _lately(change, period)
        news += f"; in the last {QUARTER} days, {lately}"
        if not goes_on:
            alert.can_wait, volume = True, 0
    extent = counted(alert.reviews, "review")
    extent += "" if change.key.scope == ITEM else f", across {counted(len(change.items), 'item')}"
    opening = "No longer clear: from" if status == RESOLVED else "Since"
    alert.summary = f"{opening} {written(date_of(comparison.day))} ({extent}), {news}."
    alert.harm = weight * max(volume, 1)
    return alert


def _lately(change: Change, period: Period) -> tuple[str, bool]:
    """Say what the last quarter shows of an old change, and whether it goes on. Only then is it news."""
    comparison, signals = change.comparison, change.comparison.signals
    rows = period.of_quarter(signals.reviews, comparison.after)
    if not len(rows):
        return "no review came", False
    if change.risen != LOST_STARS:
        made = len(period.of_quarter(signals.reviews, comparison.making(change.risen)[1]))
        return f"it came up in {made:,} of {counted(len(rows), 'review')}", made >= _LEAST_LATELY
    if math.isnan(rating := signals.mean_rating(rows)):
        return "no rating came", False
    is_low = rating < sum(comparison.ratings) / 2
    lately = f"the rating was {rating:.1f} in {counted(len(rows), 'review')}"
    return lately, is_low and len(rows) >= _LEAST_LATELY


def _can_wait(change: Change, period: Period) -> bool:
    """Say whether a drop has no main cause, and is small, seen in few reviews, or old and unexplained."""
    comparison, (before, after) = change.comparison, change.comparison.ratings
    shown = (each for each in change.complaints if len(change.reviews_making(each)) >= LEAST_MARKS)
    if any(math.prod(_rise_and_cost(comparison, each)) >= _MAIN_CAUSE * (before - after) for each in shown):
        return False
    return (
        before - after < _SMALL_FALL * comparison.signals.span
        or (period.today - comparison.day > YEAR // 2 and not change.complaints)
        or len(comparison.after) < _FEW_REVIEWS
    )


def _rise_and_cost(comparison: Comparison, complaint: Complaint) -> tuple[float, float]:
    """Give the rise in a complaint's share, and how many stars fewer the reviews that make it give."""
    signals, rows, (before, after) = comparison.signals, comparison.rows, comparison.shares(complaint)
    making = signals.making(complaint)[rows]
    return after - before, signals.mean_rating(rows[~making]) - signals.mean_rating(rows[making])


def _commonest(change: Change, explained: set[int]) -> list[Complaint]:
    """Give a drop's commonest complaint, if more reviews make it than make all those that rose."""
    if change.risen != LOST_STARS or change.comparison.signals.reader is None:
        return []
    topic = change.causes.commonest()
    if topic is None or len(change.reviews_making(topic)) <= len(explained):
        return []
    return [topic]


def _reasons(change: Change, shown: list[Evidence], shares: list[tuple[float, float]]) -> list[str]:
    """Say what accounts for a drop."""
    comparison, signals, reasons = change.comparison, change.comparison.signals, []
    if risen := [
        f"{_named(evidence)} from {moved(own)}" for evidence, own in zip(shown, shares, strict=True)
    ]:
        reasons.append(f"complaints rose about {listed([risen[0] + ' of reviews', *risen[1:]])}")
    before, after = (signals.gifted[side].mean() for side in (comparison.before, comparison.after))
    were_kinder = (
        signals.mean_rating(comparison.rows[signals.gifted[comparison.rows]]) > comparison.ratings[1]
    )
    if before >= max(_LEAST_GIFTED, _GIFTED_FALL * after) and were_kinder:
        ended = "ended" if after < _GIFTED_ENDED else "tailed off"
        reasons.append(f"gifted reviews {ended} (from {moved((before, after))} of reviews)")
    return reasons


def _named(evidence: Evidence) -> str:
    """Name a topic or a word, with a few other words that go with it."""
    others = [word for word in evidence.words if word[:4] != evidence.name.strip('"')[:4]][:_WORDS_NAMED]
    return f"{evidence.name} ({', '.join(others)})" if others else evidence.name
