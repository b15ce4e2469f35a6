"""This module makes the alerts that need no change in a trend: watched reports, and bursts."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from datetime import date
from difflib import SequenceMatcher
from functools import lru_cache

import numpy as np
from scipy.special import bdtrc

from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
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

_EVERYDAY_ITEMS, _LEVEL, _LEAST_JOINED, _LEAST_RUN = 4, 0.05, 2, 2
_LEAST_ROUTINE, _ROUTINE_SHARE = 2, 0.1  # reports, and their share of an item's recent reviews
_BARE_VERB = re.compile(r"^(?:is|are|was|were|had) (?=no |not |an? )")
_BAD = 0.7  # a shortfall, which sets apart 2 stars or fewer
_FIRST_PAGE, _MANY_BAD = 10, 4
_MEDIA, _LATEST = "media", 30
_LEAST_FALL, _SAME_WORDS, _LOOKBACK = 0.1, 0.75, 100
_MINOR, _GRAVE, _OLD, _ALONE = 0.25, 0.5, 0.5, 0.5  # of a serious, recent report's weight


def watched_alerts(
    signals: Signals, finder: ChangeFinder, mentions: list[Mention], watch: WatchList, period: Period
) -> list[Alert]:
    """Make an alert for each item and concern with a recent report. Items that share the reports share it.

    One of safety is urgent, unless many items have its concern and this one is not far above the shop's rate,
    or its reports are a month old, not serious, and minor or lone. A lone one lapses if its concern is minor,
    unless the item has had others like it. A lone, minor report in a review that is not bad can wait. A run
    of reports cannot. A routine concern needs several reports to stand alone.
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
    sizes, recent = np.bincount(items), np.bincount(items[is_recent])
    stories = _stories(signals.reader, signals.history, np.unique([item for _, item in found]).astype(int))
    found = {key: each for key, each in found.items() if key[1] not in stories or key[0].name in watch.edits}

    # Any busy item has had a routine concern before, so that says nothing.
    earlier = _earlier_reports(
        signals, finder, [key for key in found if not key[0].is_routine], is_recent, period
    )

    alerts: list[Alert] = []
    holders: dict[tuple[Concern, int], Alert] = {}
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
        is_lone = len(ordered) == 1 and not ordered[0].aggravation
        has_passed = is_old and is_lone
        if has_passed and concern.is_minor and not earlier[concern, item]:
            continue
        needs_host = concern.is_routine and len(reports) < max(_LEAST_ROUTINE, _ROUTINE_SHARE * recent[item])
        if needs_host and is_old:
            continue
        rows = finder.rows_of(ITEM, item, period.last_day)
        alert = _watched(signals, rows, item, ordered, earlier[concern, item], period)
        chance = bdtrc(len(reports) - 1, recent[item], totals[concern] / recent_total)
        stands_out = affected[concern] < _EVERYDAY_ITEMS or chance <= level
        is_aside = is_lone and concern.is_minor and bool(signals.shortfall[ordered[0].row] < _BAD)
        is_weak = has_passed or is_aside or (is_old and concern.is_routine)
        has_cooled = is_old and concern.is_minor and not any(report.aggravation for report in ordered)
        alert.is_urgent = concern.is_safety and stands_out and not (is_weak or has_cooled)
        alert.can_wait = is_weak and len(earlier[concern, item]) < _LEAST_RUN
        alert.needs_host, alert.complainers = needs_host, set(reports)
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
    day = date_of(first) if reviews.dated.any() else None
    summary = _told(reviews, reports, words[0], earlier, day, total)
    if count > 1 and before - after >= _LEAST_FALL * signals.span:
        summary += f", and the rating fell from {before:.1f} to {after:.1f}"
    else:
        summary += _among_bad_reviews(signals, rows)
    in_brief = f"{counted(count, 'recent report')} of {concern.lower()}"
    in_brief += f" (after {counted(len(earlier), 'other')})" * bool(earlier)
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


def _among_bad_reviews(signals: Signals, rows: np.ndarray) -> str:
    """Say so if many of an item's latest reviews are bad, as a report is then no odd case."""
    ratings, is_bad = (
        signals.reviews.ratings[rows[-_FIRST_PAGE:]],
        signals.shortfall[rows[-_FIRST_PAGE:]] > _BAD,
    )
    if is_bad.sum() < _MANY_BAD:
        return ""
    return f", and {is_bad.sum()} of the latest {len(ratings)} ratings are {ratings[is_bad].max():g} or lower"


def _told(
    reviews: Reviews, reports: list[Report], words: str, earlier: list[Report], day: date | None, total: int
) -> str:
    """Say what was reported from a day on, in these ``words``. A long run of reports is told first."""
    (lead, *more), count = reports, len(reports)
    subject, words = lead.concern.name.lower(), _BARE_VERB.sub("", lead.words if lead.aggravation else words)
    shown = [words] * (not _is_nearly(words, subject))
    shown += [sign for sign in [lead.aggravation] if sign not in "".join(shown)]
    quoted = ", ".join(f'"{each}"' for each in shown)
    if lead.aggravation and (more or earlier):
        subject += f" (at worst, {quoted})"
    else:
        subject = "a serious case of " * bool(lead.aggravation) + subject + f" ({quoted})" * bool(shown)
    if day is None:
        return f"{counted(count, 'review')} reported {subject}"
    start = written(date_of(reviews.days[earlier[0].row])) if earlier else ""
    if more:
        told = f"Since {written(day)}, {count:,} of {counted(total, 'review')} have reported {subject}"
    elif len(earlier) > 1:
        return (
            f"{len(earlier) + 1} reviews have reported {subject} since {start}, the latest on {written(day)}"
        )
    else:
        stars = reviews.ratings[lead.row]
        rated = "" if np.isnan(stars) else f" rated {stars:g} out of {reviews.scale[1]:g}"
        told = f"On {written(day)}, a review{rated} reported {subject}"
    if earlier:
        told += (
            f", after another on {start}"
            if len(earlier) == 1
            else f", after {len(earlier)} others since {start}"
        )
    return told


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

    Reports join an alert that rests on the same reviews. A change keeps its figures and becomes a watched
    alert, so that no filter by kind hides a report. Then an item's leading watched alert takes in its lesser
    and older ones.
    """
    open_changes, hosts, apart = defaultdict(list), dict[int, Alert](), list[Alert]()
    joined: dict[Alert, list[Alert]] = defaultdict(list)
    own: dict[int, list[Alert]] = defaultdict(list)
    for change in changes:
        if change.status != RESOLVED and change.group is None:
            open_changes[change.items[0]].append(change)
    for alert in sorted(watched, key=lambda alert: (alert.needs_host, alert.can_wait, -alert.harm)):
        item = alert.items[0]
        holding = (each for each in [*open_changes[item], *own[item]] if _overlaps(alert, each))
        host = None if alert.needs_host else next(holding, None)
        host = host or (None if alert.is_urgent else hosts.get(item))
        if host is None and alert.needs_host:
            continue
        (apart if host is None else joined[host]).append(alert)
        hosts.setdefault(item, host or alert)
        own[item] += [alert] * (host is None)
    for host, parts in joined.items():
        _join(host, parts)
    return apart + changes


def _overlaps(alert: Alert, other: Alert) -> bool:
    """Say whether two alerts share a few reviews, which are at least half of either's."""
    fewer = min(len(alert.complainers), len(other.complainers))
    return len(alert.complainers & other.complainers) >= max(_LEAST_JOINED, fewer / 2)


def _join(host: Alert, parts: list[Alert]) -> None:
    """Name the parts in the host's sentence. Those that could wait, or not stand alone, are quoted last."""
    every, others = [host, *parts], parts
    main = [each for each in every if not each.needs_host]
    harm = sum(part.harm for part in parts)
    if host.kind == WATCHED:
        host.harm += harm
        leading, of_change = [host.quotes], []
    else:
        lead, *others = parts
        host.summary = f"There are {lead.in_brief}; s{host.summary[1:]}"
        host.kind, host.topic, host.harm = WATCHED, lead.topic, max(host.harm, harm)
        leading, of_change = [lead.quotes[:1], lead.quotes[1:]], host.quotes
    others = sorted(others, key=lambda part: part.can_wait)
    if others:
        named = listed([str(part.topic).lower() for part in others])
        host.summary = f"{host.summary[:-1]}; recent reviews also report {named}."
    lesser = [part for part in others if part.needs_host or part.can_wait]
    quotes = [*leading, *(part.quotes for part in others if part not in lesser), of_change]
    last = in_turn([part.quotes for part in lesser], MOST_QUOTES)
    host.quotes = distinct(in_turn(quotes, 2 * MOST_QUOTES) + last)
    host.words = in_turn([each.words for each in every], 2 * MOST_WORDS)
    host.items = list(dict.fromkeys(item for each in every for item in each.items))
    host.is_urgent = any(each.is_urgent for each in every)
    host.can_wait = all(each.can_wait for each in main)
    host.status = NEW if any(each.status == NEW for each in main) else ONGOING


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
