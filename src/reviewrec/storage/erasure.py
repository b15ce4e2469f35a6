"""Find a person's data or one review, and make the tombstones that remove it."""

from datetime import datetime

import polars as pl

from reviewrec.data.guests import IS_GUEST
from reviewrec.data.ids import canonical_ids, user_key
from reviewrec.data.reviews import SHOWN_KEY, Reviews
from reviewrec.data.tombstones import Kind, guest_names, now, person_tombstones, review_tombstones
from reviewrec.errors import DataError
from reviewrec.io.reading.texts import without_markup


def names_of(user: object, known: Reviews) -> set[str]:
    """Give a person's id or address key, and the others that their reviews came with.

    An address under several ids may be the shop's own, so one of those ids does not lead to it.
    """
    name, authors = user_key(user), known.frame.select("user", "alias")
    if authors["alias"].null_count() == len(authors):
        return {name}
    users = {name, *authors.filter(alias=name)["user"]}
    aliases = authors.filter(pl.col("user").is_in(users))["alias"].drop_nulls()
    others = authors.filter(pl.col("alias").is_in(aliases.implode()), ~pl.col("user").is_in(users), ~IS_GUEST)
    return users | (set(aliases) - set(others["alias"]))


def written_by(names: set[str], known: Reviews) -> pl.DataFrame:
    """Give the reviews that have one of these names as their user or their alias."""
    return known.frame.filter(pl.col("user").is_in(names) | pl.col("alias").is_in(names))


def erasure_of(user: object, known: Reviews) -> pl.DataFrame:
    """Make the tombstones for all that a person has written or bought so far."""
    names = names_of(user, known)
    own, orders = written_by(names, known), known.orders.filter(pl.col("user").is_in(names))
    until = max([now(), *own["time"].drop_nulls().top_k(1), *orders["time"].drop_nulls().top_k(1)])
    person = person_tombstones(names.union(guest_names(own)), until, known.tombstones)
    return pl.concat([person, tombstones_for(own, "removed", until, person)])


def removal_of(review: object, known: Reviews) -> pl.DataFrame:
    """Make the tombstones, if any, for the review with this id and for its copies under other items."""
    wanted = canonical_ids(pl.Series("review", [review])).item()
    if wanted is None:
        raise DataError("The review id is blank. Give the review_id of a known review.")
    rows = known.frame.filter((pl.col("review_id") == wanted) | (wanted == SHOWN_KEY))
    if rows.n_unique("text") > 1 and rows.n_unique("user") > 1:
        choices = ", ".join(
            f"{key} (item {item!r})" for key, item in rows.head(5).select(SHOWN_KEY, "item").rows()
        )
        raise DataError(f"Reviews by different people have that id. Name the one to remove: {choices}.")
    return tombstones_for(rows, "removed", now(), known.tombstones)


def tombstones_for(rows: pl.DataFrame, kind: Kind, until: datetime, earlier: pl.DataFrame) -> pl.DataFrame:
    """Make the tombstones for some reviews. A posted text is hashed as it will read in an export."""
    return review_tombstones(rows.with_columns(text=without_markup(rows["text"])), kind, until, earlier)
