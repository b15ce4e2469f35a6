"""This module writes alerts as a short Markdown digest, to paste into mail or chat."""

from __future__ import annotations

import re
from typing import Any

import polars as pl

from reviewrec.insights.alerts.alert import NEW, ONGOING, RESOLVED

_MOST_OTHERS = 3
_MARKUP = re.compile(r"[\\`*_\[\]<>|~&#]")
_INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def alerts_digest(alerts: pl.DataFrame, most: int = 10) -> str:
    """Write the first ``most`` alerts of each status as Markdown. Whatever a review says stays plain text."""
    lines = ["# Review alerts", ""]
    for status in (NEW, ONGOING, RESOLVED):
        if len(own := alerts.filter(status=status)):
            lines += [f"## {status.capitalize()} ({len(own):,})", ""]
            for alert in own.head(most).iter_rows(named=True):
                lines.append(f"- **{_escaped(heading(alert))}**: {_escaped(alert['summary'])}")
                if alert["quote"] and status != RESOLVED:
                    lines.append(f"  > “{_escaped(alert['quote'])}”")
            lines += [f"- And {len(own) - most:,} more.", ""] if len(own) > most else [""]
    return "\n".join(lines + ["Nothing needs attention.", ""] * alerts.is_empty())


def heading(alert: dict[str, Any]) -> str:
    """Say whose alert a row is: an item's name and id, or a brand's name, with any other items."""
    items = alert["items"]
    ids = ", ".join(items[:_MOST_OTHERS]) + f" and {len(items) - _MOST_OTHERS:,} more" * (
        len(items) > _MOST_OTHERS
    )
    return f"{alert['name']} ({ids})" if alert["name"] else ids


def _escaped(text: str) -> str:
    """Escape markup, and keep "@name" from calling anyone in a chat."""
    return _MARKUP.sub(r"\\\g<0>", _INVISIBLE.sub(" ", text).strip()).replace("@", "@\u200b")
