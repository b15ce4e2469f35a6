"""This module gathers the alerts of every kind into one table, the most urgent first."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.attributes import Where, matching
from reviewrec.data.history import History
from reviewrec.errors import DataError
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.insights.alerts.alert import NEW, RESOLVED, Alert
from reviewrec.insights.alerts.change_alerts import change_alerts
from reviewrec.insights.alerts.change_points import YEAR
from reviewrec.insights.alerts.changes import ChangeFinder
from reviewrec.insights.alerts.event_alerts import burst_alerts, watched_alerts, with_changes
from reviewrec.insights.alerts.period import Period
from reviewrec.insights.alerts.signals import Signals
from reviewrec.insights.alerts.watch_list import WatchList
from reviewrec.insights.alerts.watched import find_mentions

SCHEMA = pl.Schema(
    {
        "item": pl.String(),
        "kind": pl.String(),
        "topic": pl.String(),
        "words": pl.List(pl.String),
        "time": pl.Date(),
        "rating_before": pl.Float64(),
        "rating_after": pl.Float64(),
        "stars_lost": pl.Float64(),
        "status": pl.String(),
        "quote": pl.String(),
        "summary": pl.String(),
        "name": pl.String(),
        "items": pl.List(pl.String),
        "quotes": pl.List(pl.String),
        "reviews": pl.Int64(),
        "share_before": pl.Float64(),
        "share_after": pl.Float64(),
        "harm": pl.Float64(),
    }
)


def alerts(
    reader: OpinionReader | None, history: History, since: Any, where: Where | None, watch: WatchList
) -> pl.DataFrame:
    """List what needs attention: see ``Model.alerts``. Reviews with no text have no ``reader``."""
    reviews = history.reviews
    period, wanted = Period.of(reviews, since), matching(reviews, where)
    if reader is None and not reviews.dated.any():
        raise DataError(
            "Alerts need the reviews' times or their text, and these have neither. "
            "Name the time column and train again."
        )
    found = history.cache.get(alerts, lambda: _find(reader, history, period, watch), (reader, period, watch))
    ids, names = reviews.ids["item"].names.to_list(), dict(reviews.item_names.iter_rows())
    shown = ((alert, [ids[item] for item in alert.items if wanted[item]]) for alert in found)
    rows = [_row(alert, items, names) for alert, items in shown if items]
    return pl.DataFrame(rows, schema=SCHEMA).fill_nan(None)


def _find(reader: OpinionReader | None, history: History, period: Period, watch: WatchList) -> list[Alert]:
    reviews = history.reviews
    is_of_last_year = reviews.worded_days >= period.recent - YEAR - 1
    active = np.flatnonzero(np.bincount(reviews.ids["item"].codes[is_of_last_year]))
    with ThreadPoolExecutor(1) as other:
        # Matching phrases is mostly Python's work, and the signals are mostly the kernels', so they overlap.
        mentions = other.submit(
            find_mentions, reviews, np.flatnonzero(period.is_recent(reviews)), watch.concerns
        )
        signals = Signals(reader, history, active)
        finder = ChangeFinder(signals)
        changes = change_alerts(finder, period)
    found = with_changes(watched_alerts(signals, finder, mentions.result(), watch, period), changes)
    found += burst_alerts(signals, finder, active, period)
    ids = reviews.ids["item"].names.to_list()
    return sorted(found, key=lambda alert: (_urgency(alert), ids[alert.items[0]]))


def _urgency(alert: Alert) -> tuple[bool, bool, bool, float, bool]:
    tier = alert.status == RESOLVED, not alert.is_urgent, alert.can_wait
    return *tier, -round(alert.harm, 6), alert.status != NEW


def _row(alert: Alert, items: list[str], names: dict[str, str]) -> dict[str, Any]:
    item = None if alert.group else items[0]
    own = {
        "item": item,
        "items": items,
        "name": alert.group or names.get(items[0]),
        "quote": next(iter(alert.quotes), None),
    }
    return {column: own[column] if column in own else getattr(alert, column) for column in SCHEMA}
