"""From one table's columns to candidate reviews, each with the reason, if any, to set it aside."""

import polars as pl

from reviewrec.data.ids import canonical_ids, user_keys
from reviewrec.data.reading.authors import is_anonymous, with_one_off_users
from reviewrec.data.reading.cells import as_text, on_distinct
from reviewrec.data.reading.numbers import parse_ratings, parse_votes
from reviewrec.data.reading.roles import Columns, item_ids
from reviewrec.data.reading.table import Table
from reviewrec.data.reading.texts import parse_texts, without_star_titles
from reviewrec.data.reading.times import parse_times
from reviewrec.errors import DataError

_NOT_SHOWN = (
    r"^(post.|on.|marked.as.)?(spam|pending|reject|unpublish|unapproved|disapproved|not.?(published|approved)|"
    r"hidden|trash|delet|remov|draft|inactive|disabled|declined|denied|archived|"
    r"flagged|blocked|submitted|hold|awaiting)"
)
_SHOP_ITSELF = ["yotpo_site_reviews", "judgeme-shop-reviews"]
STRAY = "rating outside the scale"
NOTES = {
    "anonymous": "no known author: each counts as a different person",
    "address": "e-mail address replaced by a key",
    "unrated": "no rating: the text still informs histories",
    "bad_time": "unreadable time: kept as undated",
    "star_title": "title only spells the rating: left out",
}


def parse_rows(columns: Columns, day_first: bool | None, five_stars: bool) -> pl.DataFrame:
    """The columns of ``Reviews``, with ``name``, ``line``, ``reason`` and a flag for each of ``NOTES``."""
    table = columns.table
    ratings = parse_ratings(columns["rating"])
    _refuse_mostly_unreadable(table, columns["rating"], ratings.is_finite(), ~ratings.is_finite(), "rating")
    if columns.layout.five_stars:
        ratings = ratings.replace(0, None)
    times, bad_times = parse_times(table, columns["time"], day_first)
    _refuse_mostly_unreadable(table, columns["time"], times.is_not_null(), bad_times, "time")
    authors = canonical_ids(columns["user"])
    anonymous, users = is_anonymous(authors, columns.layout), user_keys(authors)
    titles = parse_texts(columns, "title")
    helpful, votes = parse_votes(columns)
    frame = pl.DataFrame(
        {
            "user": users.set(anonymous, None),
            "item": item_ids(columns),
            "rating": ratings,
            "time": times,
            "title": without_star_titles(titles),
            "text": parse_texts(columns, "text"),
            "helpful": helpful,
            "votes": votes,
            "name": parse_texts(columns, "name"),
            "line": table.lines,
            "anonymous": anonymous,
            "address": (users != authors) & ~anonymous,
            "unrated": ratings.is_null(),
            "bad_time": bad_times,
        }
    )
    rating = pl.col("rating")
    reasons = {
        "reply, not a review": _matches(columns, "parent", r"^0*[1-9]"),
        "spam or unpublished": _matches(columns, "status", _NOT_SHOWN)
        | _matches(columns, "published", rf"^(0(\.0)?|false|no?)$|{_NOT_SHOWN}"),
        "no item": pl.col("item").is_null() | pl.col("item").is_in(_SHOP_ITSELF),
        "unreadable rating": ~rating.is_finite(),
        STRAY: ~rating.is_between(1, 5) & five_stars,
        "neither rating nor text": rating.is_null() & (pl.col("title") == "") & (pl.col("text") == ""),
    }
    return with_one_off_users(frame).with_columns(
        star_title=pl.col("title") != titles,
        reason=pl.coalesce(pl.when(applies).then(pl.lit(reason)) for reason, applies in reasons.items()),
    )


def _matches(columns: Columns, role: str, pattern: str) -> pl.Expr:
    """Whether any column of the role says so."""
    said = (
        on_distinct(column, lambda cells: as_text(cells).str.contains(pattern))
        for column in columns.all(role)
    )
    return pl.any_horizontal(False, *said)


def _refuse_mostly_unreadable(
    table: Table, column: pl.Series, readable: pl.Series, unreadable: pl.Series, role: str
) -> None:
    if unreadable.sum() > readable.sum():
        example = {"rating": "4 or 4.5", "time": "2024-01-31"}[role]
        raise DataError(
            f"{table.cite(column, unreadable)} cannot be read as a {role}, nor can most of that column. "
            f"Write it like {example}, choose another column with --column {role}=NAME, "
            f"or none with --column {role}=."
        )
