"""Merge two tables of one shop's reviews, such as an export and what a model folder knows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from reviewrec.data.catalogue import updated
from reviewrec.data.changes import PUT_SCHEMA, Changes, Revision, apply, as_puts, has_key, unseen
from reviewrec.data.reviews import SCHEMA, Reviews, united, united_keys, united_names
from reviewrec.data.tombstones import by_erased_people, now, removed_before
from reviewrec.io.reading.authors import with_users_of
from reviewrec.io.reading.identity import NONE
from reviewrec.io.reading.rows import WITHDRAWN
from reviewrec.io.reading.versions import SAME_MOMENT
from reviewrec.storage.additions import ERASED, KNOWN, OUTDATED, REMOVED, as_parsed, link, with_export_time
from reviewrec.storage.erasure import tombstones_for


def merge(reviews: Reviews, other: Reviews, everything: bool = False) -> Revision:
    """Bring into ``reviews`` what has happened to ``other``.

    A review that both have takes the key that it has in ``other``, and the newer version. One that either has
    removed goes. Of the rest of ``other``, those that were added or changed come too, or else ``everything``.
    """
    changed, written = pl.col("changed"), _written(reviews)
    other = _as_in(reviews, other)
    rows = as_parsed(reviews).rows.with_columns(changed.fill_null(written), own_change=changed)
    theirs = unseen(other.tombstones, reviews.tombstones)
    dated = with_export_time(other)
    rows, partners, withdraws = linked = link(rows, dated if everything else other.frame, theirs)
    replaced = np.setdiff1d(linked.replaced(dated), NONE)
    outdated, same, dropped = (
        rows["reason"].is_in(reasons).fill_null(False).to_numpy()
        for reasons in ([OUTDATED], [KNOWN], [REMOVED, ERASED])
    )
    stands = same | rows["reason"].is_null().to_numpy()

    wanted = np.flatnonzero(other.frame["changed"].is_not_null().to_numpy() | everything)
    alone = np.setdiff1d(wanted, np.append(partners, replaced))
    alone = alone[~removed_before(other.frame[alone], unseen(reviews.tombstones, other.tombstones))]
    from_other = other.frame[np.union1d(alone, partners[outdated])]

    # A review counts as changed only if it did on one side: reading an export changes nothing.
    shared = np.flatnonzero(stands & np.isin(partners, wanted))
    their_change = other.frame["changed"].gather(partners[shared])
    newest = pl.when(pl.Series(same[shared])).then(their_change).otherwise(changed)
    merged = rows[shared].with_columns(
        changed=pl.when(their_change.is_null()).then("own_change").otherwise(newest)
    )

    own = reviews.frame.with_columns(rows.select("key", "reworded").head(len(reviews)))
    published_again = has_key(own, theirs["key"]) & stands[: len(own)] & ~has_key(own, merged["key"])
    puts = [
        merged.select(*PUT_SCHEMA),
        as_puts(from_other, other.item_names),
        as_puts(own.filter(published_again), reviews.item_names),
    ]
    until = reviews.written or now()
    gone = other.frame[np.append(partners[withdraws], replaced)]
    withdrawn = tombstones_for(gone, "withdrawn", until, other.tombstones)
    # The export's other withdrawn rows get tombstones too, so that an older export cannot publish them.
    unknown = rows.filter(pl.Series(partners == NONE), reason=WITHDRAWN).with_columns(
        changed=pl.lit(None, SCHEMA["changed"])
    )
    earlier = united(other.tombstones, reviews.tombstones)
    unknown = unknown.filter(~removed_before(unknown, earlier) & ~has_key(unknown, own["key"]))
    noted = tombstones_for(unknown, "withdrawn", until - SAME_MOMENT, earlier)
    is_same = all(own[name].equals(reviews.frame[name]) for name in ("key", "reworded"))
    rekeyed = reviews if is_same else replace(reviews, frame=own)
    return apply(
        Changes(pl.concat(puts), pl.concat([theirs, withdrawn, noted])), rekeyed, dropped[: len(own)]
    )


def union(parts: Sequence[Reviews]) -> Reviews:
    """Give each review of several tables once, with their orders and catalogues. Later tables win a tie."""
    whole = parts[-1]
    for part in reversed(parts[:-1]):
        part = _as_in(whole, part)
        written = max(filter(None, (whole.written, part.written)), default=None)
        whole = merge(whole, part, everything=True).reviews
        rest = replace(
            part,
            frame=part.frame.clear(),
            orders=part.orders.filter(~by_erased_people(part.orders, whole.tombstones)),
            item_names=united_names(part.item_names, whole.item_names),
            attributes=updated(part.attributes, whole.attributes),
            item_keys=united_keys(part.item_keys, whole.item_keys),
        )
        whole = replace(whole, written=written).extend(rest)
    return whole.recoded()


def _as_in(reviews: Reviews, other: Reviews) -> Reviews:
    """Name the other table's people as ``reviews`` does, and take 0 as no rating if the scale is 1 to 5."""
    frame, scale = with_users_of(reviews.frame, other.frame), other.scale
    if reviews.scale == (1, 5) and scale == (0, 5) and not frame["rating"].is_between(0, 1, "none").any():
        frame, scale = frame.with_columns(pl.col("rating").replace(0, None)), reviews.scale
    return replace(other, frame=frame, scale=scale)


def _written(reviews: Reviews) -> pl.Expr:
    """Give the time at which each row was exported. For a table from memory, it is the newest review's."""
    if reviews.written is None and reviews.account:
        return pl.col("time").filter(pl.col("changed").is_null()).max()
    return pl.col("written")
