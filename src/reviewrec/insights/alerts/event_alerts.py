"""This module makes the alerts that need no change in a trend: watched reports, and bursts."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np
from scipy.special import bdtrc

from reviewrec.data.history import History
from reviewrec.features.bursts import bursts_of
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions
from reviewrec.insights.alerts.alert import (
    BURST,
    MOST_QUOTES,
    NEW,
    ONGOING,
    RESOLVED,
    WATCHED,
    Alert,
    date_of,
    distinct,
    in_turn,
    written,
)
from reviewrec.insights.alerts.change_points import YEAR
from reviewrec.insights.alerts.changes import ITEM, ChangeFinder
from reviewrec.insights.alerts.comparison import Comparison
from reviewrec.insights.alerts.evidence import MOST_WORDS
from reviewrec.insights.alerts.period import Period
from reviewrec.insights.alerts.signals import Signals
from reviewrec.insights.alerts.watch_list import Concern, WatchList
from reviewrec.insights.alerts.watched import Mention, Report, clumsiness, find_mentions, reports_among
from reviewrec.text.sentences import counted, listed

_EVERYDAY_ITEMS, _LEVEL, _LEAST_JOINED = 4, 0.05, 2
_MEDIA, _LATEST = "media", 30
_LEAST_FALL, _SAME_WORDS, _LOOKBACK = 0.1, 0.75, 100
_MINOR, _GRAVE, _OLD, _ALONE = 0.25, 0.5, 0.5, 0.5  # of a serious, recent report's weight


def watched_alerts(
    signals: Signals, finder: ChangeFinder, mentions: list[Mention], watch: WatchList, period: Period
) -> list[Alert]:
    """Make an alert for each item and concern with a recent report. Items that share the reports share it.

    One of safety is urgent, unless many items have its concern and this one is not far above the shop's rate,
    or it is one report that is a month old and not serious. Such a report lapses if its concern is minor,
    unless the item has had others like it.
    """
    reviews = signals.reviews
    if signals.reader is None:
        return []
    is_recent = period.is_recent(reviews)
    items, original = reviews.ids["item"].codes, reviews.copies.original
    found: dict[tuple[Concern, int], dict[int, Report]] = defaultdict(dict)
    for report in reports_among(signals.reader, signals.history, mentions):
        if not (report.is_slight and period.has_aged(reviews, report.row)):
            found[report.concern, int(items[report.row])].setdefault(int(original[report.row]), report)
    stories = _stories(signals.reader, signals.history, np.unique([item for _, item in found]).astype(int))
    found = {key: each for key, each in found.items() if key[1] not in stories or key[0].name in watch.edits}

    earlier = _earlier_reports(signals, finder, list(found), is_recent, period)

    alerts: list[Alert] = []
    holders: dict[tuple[Concern, int], Alert] = {}
    sizes, recent = np.bincount(items), np.bincount(items[is_recent])
    recent_total, level = recent.sum(), _LEVEL / (int(np.count_nonzero(recent)) or 1)
    affected, totals = Counter(concern for concern, _ in found), Counter[Concern]()
    for (concern, _), reports in found.items():
        totals[concern] += len(reports)
    for (concern, item), reports in sorted(
        found.items(), key=lambda each: (-len(each[1]), -sizes[each[0][1]])
    ):
        holder = holders.get((concern, next(iter(reports))))
        if holder and holder.complainers >= reports.keys():
            holder.items.append(item)
            continue
        ordered = sorted(reports.values(), key=lambda report: -reviews.worded_days[report.row])
        is_old = period.has_aged(reviews, ordered[0].row)
        has_passed = is_old and len(ordered) == 1 and not ordered[0].aggravation
        if has_passed and concern.is_minor and not earlier[concern, item]:
            continue
        rows = finder.rows_of(ITEM, item, period.last_day)
        alert = _watched(signals, rows, item, ordered, earlier[concern, item], period)
        chance = bdtrc(len(reports) - 1, recent[item], totals[concern] / recent_total)
        stands_out = affected[concern] < _EVERYDAY_ITEMS or chance <= level
        alert.is_urgent = concern.is_safety and stands_out and not has_passed
        alert.can_wait, alert.complainers = has_passed, set(reports)
        holders |= {(concern, row): alert for row in reports}
        alerts.append(alert)
    return alerts


def _earlier_reports(
    signals: Signals,
    finder: ChangeFinder,
    wanted: list[tuple[Concern, int]],
    is_recent: np.ndarray,
    period: Period,
) -> dict[tuple[Concern, int], list[Report]]:
    """Find each concern's earlier reports, oldest first, in the item's latest reviews of the past year."""
    assert signals.reader is not None
    reviews, found, parts = signals.reviews, defaultdict(list), defaultdict(list)
    for concern, item in wanted:
        parts[concern].append(finder.rows_of(ITEM, item, period.last_day)[-_LOOKBACK:])
    mentions = []
    for concern, own in parts.items():
        rows = np.concatenate(own)
        rows = rows[~is_recent[rows] & (reviews.days[rows] > period.today - YEAR)]
        mentions += find_mentions(reviews, rows, [concern])
    for report in reports_among(signals.reader, signals.history, mentions):
        if not report.is_slight:
            found[report.concern, int(reviews.ids["item"].codes[report.row])].append(report)
    return found


def _stories(reader: OpinionReader, history: History, items: np.ndarray) -> set[int]:
    """Find the films, books and games among some items, whose reviews tell of the harm in a plot.

    Most of the opinions in their latest reviews are on topics such as the story and the acting.
    """
    is_media = np.array([examples().domains.get(name) == _MEDIA for name in reader.topics])
    if not is_media.any() or not len(items):
        return set()
    windows = history.full_windows("item", items)
    places, offsets = windows.latest(_LATEST)
    records, texts = Opinions.of_rows(reader, history, windows.rows[places]).records()
    topical = records["topic"] >= 0
    owners = offsets.searchsorted(texts[topical], "right") - 1
    lead = np.bincount(owners, np.where(is_media[records["topic"][topical]], 1, -1), len(items))
    return set(items[lead > 0].tolist())


def _watched(
    signals: Signals,
    rows: np.ndarray,
    item: int,
    reports: list[Report],
    earlier: list[Report],
    period: Period,
) -> Alert:
    """Describe an item's recent reports of one concern, which come newest first."""
    reviews, concern = signals.reviews, reports[0].concern.name
    reported = np.array([report.row for report in reports])
    first, last = (int(day) for day in reviews.worded_days[reported[[-1, 0]]])
    comparison = Comparison(signals, rows, first)
    before, after = comparison.ratings
    count, total = len(reports), len({*comparison.after.tolist(), *reported.tolist()})
    reports = sorted(reports, key=lambda report: not report.aggravation)
    words = [word for word, _ in Counter(report.words for report in reports).most_common(MOST_WORDS)]
    adds_nothing = _is_nearly(words[0], concern.lower())
    shown = words[:1] * (not adds_nothing)
    shown += [sign for sign in [reports[0].aggravation] if sign not in "".join(shown)]
    day = date_of(first) if reviews.dated.any() else None
    if day is None:
        summary = f"There {'is' if count == 1 else 'are'} {counted(count, 'report')} of"
    elif count == 1:
        summary = f"On {written(day)}, there was a {'serious ' * bool(reports[0].aggravation)}report of"
    else:
        summary = f"Since {written(day)}, {count:,} of {counted(total, 'review')} were reports of"
    summary += f" {concern.lower()}" + ' ("{}")'.format('", "'.join(shown)) * bool(shown)
    in_brief = f"{counted(count, 'recent report')} of {concern.lower()}"
    if earlier:
        summary += ", after another on " if len(earlier) == 1 else f", after {len(earlier)} others since "
        summary += written(date_of(reviews.days[earlier[0].row]))
        in_brief += f" (after {counted(len(earlier), 'other')})"
    if count > 1 and before - after >= _LEAST_FALL * signals.span:
        summary += f", and the rating fell from {before:.1f} to {after:.1f}"
    # Each report costs what its own stars fall short of the item's others.
    others = signals.mean_rating(rows[(rows[:, None] != reported).all(axis=1)])
    lost = float(np.maximum(others - signals.mean_rating(reported), 0)) * count / total
    weight = sum(_weight(signals, report, period) for report in reports)
    weight += _OLD * sum(_weight(signals, report, period) for report in earlier)
    if count == 1 and not earlier and not reports[0].aggravation:
        weight *= _ALONE  # as one report may be chance, and two are a pattern
    quoted = sorted(reports, key=clumsiness) + earlier[::-1]
    return Alert(
        WATCHED,
        [item],
        day,
        summary + ".",
        total,
        weight * signals.span,
        NEW if last >= period.since or day is None else ONGOING,
        concern,
        words,
        [report.sentence for report in quoted if report.sentence][:MOST_QUOTES],
        before,
        after,
        lost,
        share_after=count / total,
        in_brief=in_brief,
    )


@lru_cache
def _is_nearly(words: str, others: str) -> bool:
    return SequenceMatcher(None, words, others).ratio() >= _SAME_WORDS


def _weight(signals: Signals, report: Report, period: Period) -> float:
    """A report weighs less if it is not serious, if it is old, and if its writer still gave many stars."""
    severity = 1 if report.aggravation else _MINOR if report.concern.is_minor else _GRAVE
    shortfall = float(signals.shortfall[report.row])
    stars = 1 if math.isnan(shortfall) else (1 + shortfall) / 2
    return severity * stars * (_OLD if period.has_aged(signals.reviews, report.row) else 1)


def with_changes(watched: list[Alert], changes: list[Alert]) -> list[Alert]:
    """Give both lists as one, in which an item's trouble is told once.

    Reports join the change whose complaints they make. It keeps its figures and becomes a watched alert, so
    that no filter by kind hides a report. Then an item's leading watched alert takes in its lesser ones.
    """
    open_changes, hosts, apart = defaultdict(list), dict[int, Alert](), list[Alert]()
    joined: dict[Alert, list[Alert]] = defaultdict(list)
    for change in changes:
        if change.status != RESOLVED and change.group is None:
            open_changes[change.items[0]].append(change)
    for alert in sorted(watched, key=lambda alert: (not alert.is_urgent, -alert.harm)):
        item, rows = alert.items[0], alert.complainers
        holding = (each for each in open_changes[item] if rows <= each.complainers and each not in joined)
        host = next(holding, None) if len(rows) >= _LEAST_JOINED else None
        host = host or (None if alert.is_urgent else hosts.get(item))
        (apart if host is None else joined[host]).append(alert)
        hosts.setdefault(item, host or alert)
    for host, parts in joined.items():
        _join(host, parts)
    return apart + changes


def _join(host: Alert, parts: list[Alert]) -> None:
    told = [part.in_brief for part in parts]
    host.summary = f"{host.summary[:-1]}; it {'also ' * (host.kind == WATCHED)}has {listed(told)}."
    quotes = [host.quotes, *(part.quotes for part in parts)]
    if host.kind != WATCHED:
        host.kind, host.topic, quotes = WATCHED, parts[0].topic, [*quotes[1:], host.quotes]
    every = [host, *parts]
    host.quotes = distinct(in_turn(quotes, 2 * MOST_QUOTES))
    host.words = in_turn([each.words for each in every], 2 * MOST_WORDS)
    host.items = list(dict.fromkeys(item for each in every for item in each.items))
    host.harm, host.is_urgent = max(each.harm for each in every), any(each.is_urgent for each in every)
    host.can_wait = all(each.can_wait for each in every)
    host.status = NEW if any(each.status == NEW for each in every) else ONGOING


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
