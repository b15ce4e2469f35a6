"""This module makes the alerts that need no change in a trend: watched reports, and bursts."""

from __future__ import annotations

from collections import Counter, defaultdict
from difflib import SequenceMatcher

import numpy as np
from scipy.special import bdtrc

from reviewrec.features.bursts import bursts_of
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.alerts.alert import (
    BURST,
    MOST_QUOTES,
    NEW,
    ONGOING,
    WATCHED,
    Alert,
    counted,
    date_of,
    written,
)
from reviewrec.insights.alerts.changes import ITEM, ChangeFinder
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.evidence import MOST_WORDS
from reviewrec.insights.alerts.period import Period
from reviewrec.insights.alerts.signals import Signals
from reviewrec.insights.alerts.watched import Report, find_reports

_EVERYDAY_ITEMS, _LEVEL = 4, 0.05
_LEAST_FALL, _SAME_WORDS = 0.1, 0.75


def watched_alerts(
    signals: Signals, finder: ChangeFinder, patterns: dict[str, str], period: Period
) -> list[Alert]:
    """Make an alert for each item and concern with a recent report. Items that share the reports share it.

    Each is urgent, unless many items have its concern and this one is not far above the shop's rate.
    """
    reviews = signals.reviews
    if signals.reader is None:
        return []
    # An undated review may be of any age. It is passed over, unless all are.
    is_recent = (reviews.days >= period.recent) & reviews.dated | ~reviews.dated.any()
    items, original = reviews.ids["item"].codes, reviews.copies.original
    found: dict[tuple[str, int], dict[int, Report]] = defaultdict(dict)
    for report in find_reports(signals.reader, signals.history, np.flatnonzero(is_recent), patterns):
        found[report.concern, int(items[report.row])].setdefault(original[report.row], report)

    alerts: list[Alert] = []
    holders: dict[tuple[str, int], tuple[Alert, set[int]]] = {}
    sizes, recent = np.bincount(items), np.bincount(items[is_recent])
    recent_total, level = recent.sum(), _LEVEL / (int(np.count_nonzero(recent)) or 1)
    affected, totals = Counter(concern for concern, _ in found), Counter[str]()
    for (concern, _), reports in found.items():
        totals[concern] += len(reports)
    for (concern, item), reports in sorted(
        found.items(), key=lambda each: (-len(each[1]), -sizes[each[0][1]])
    ):
        holder = holders.get((concern, next(iter(reports))))
        if holder and holder[1] >= reports.keys():
            holder[0].items.append(item)
            continue
        ordered = sorted(reports.values(), key=lambda report: -reviews.days[report.row])
        alerts.append(_watched(signals, finder.rows_of(ITEM, item, period.last_day), item, ordered, period))
        holders |= {(concern, row): (alerts[-1], set(reports)) for row in reports}
        chance = bdtrc(len(reports) - 1, recent[item], totals[concern] / recent_total)
        alerts[-1].is_urgent = affected[concern] < _EVERYDAY_ITEMS or chance <= level
    return alerts


def _watched(signals: Signals, rows: np.ndarray, item: int, reports: list[Report], period: Period) -> Alert:
    """Describe an item's reports of one concern, which come newest first."""
    reviews, concern = signals.reviews, reports[0].concern
    reported = np.array([report.row for report in reports])
    first, last = (int(day) for day in reviews.days[reported[[-1, 0]]])
    comparison = Comparison(signals, rows, first)
    before, after = comparison.ratings
    count, total = len(reports), len({*comparison.after.tolist(), *reported.tolist()})
    day = date_of(first) if reviews.dated.any() else None
    if day is None:
        summary = f"There {'is' if count == 1 else 'are'} {counted(count, 'report')} of"
    elif count == 1:
        summary = f"On {written(day)}, there was a report of"
    else:
        summary = f"Since {written(day)}, {count:,} of {counted(total, 'review')} were reports of"
    words = [word for word, _ in Counter(report.words for report in reports).most_common(MOST_WORDS)]
    adds_nothing = SequenceMatcher(None, words[0], concern.lower()).ratio() >= _SAME_WORDS
    summary += f" {concern.lower()}" + f' ("{words[0]}")' * (not adds_nothing)
    if count > 1 and before - after >= _LEAST_FALL * signals.span:
        summary += f", and the rating fell from {before:.1f} to {after:.1f}"
    # Each report costs what its own stars fall short of the item's others.
    others = signals.mean_rating(rows[(rows[:, None] != reported).all(axis=1)])
    lost = float(np.maximum(others - signals.mean_rating(reported), 0)) * count / total
    return Alert(
        WATCHED,
        [item],
        day,
        summary + ".",
        total,
        count * signals.span,
        NEW if last >= period.since or day is None else ONGOING,
        concern,
        words,
        [report.sentence for report in reports if report.sentence][:MOST_QUOTES],
        before,
        after,
        lost,
        share_after=count / total,
    )


def burst_alerts(signals: Signals, finder: ChangeFinder, items: np.ndarray, period: Period) -> list[Alert]:
    """Make an alert for each burst that has a recent review. It has no quotation."""
    reviews, bursts, alerts = signals.reviews, bursts_of(signals.history, items), []
    for first in np.unique(bursts.first[reviews.days[bursts.rows] >= period.recent]):
        rows, item = bursts.rows[bursts.first == first], int(reviews.ids["item"].codes[first])
        start, end = (int(day) for day in reviews.days[rows[[0, -1]]])
        comparison = Comparison(signals, finder.rows_of(ITEM, item, end), start)
        before, after = comparison.ratings[0], signals.mean_rating(rows)
        manner = "near-identical" if bursts.alike[bursts.first == first].mean() >= 0.5 else "glowing"
        summary = (
            f"From {written(date_of(start))}, new accounts wrote {len(rows):,} {manner} reviews in "
            f"{counted(end - start + 1, 'day')}"
        )
        summary += "" if np.isnan(after) else f", rated {after:.1f}"
        summary += "" if np.isnan(after - before) else f" against {before:.1f} before"
        gifted = Opinions.of_rows(signals.reader, signals.history, rows).gifted.sum() if signals.reader else 0
        summary += f", of which {gifted:,} were gifted." if gifted else "."
        status = NEW if end >= period.since else ONGOING
        harm = len(rows) * float(np.nan_to_num(abs(after - before)))
        alerts.append(
            Alert(
                BURST,
                [item],
                date_of(start),
                summary,
                len(rows),
                harm,
                status,
                rating_before=before,
                rating_after=after,
            )
        )
    return alerts
