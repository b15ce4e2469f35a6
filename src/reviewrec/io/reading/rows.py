"""Parse one table's columns into candidate reviews, each with any reason to set it aside."""

import numpy as np
import polars as pl

from reviewrec.data.account import ReasonCount, TableRead, tally
from reviewrec.data.ids import canonical_ids, user_keys
from reviewrec.data.reviews import FIRST_KEY, HAS_TEXT, KEY_PREFIX, SCHEMA
from reviewrec.errors import DataError
from reviewrec.io.reading.authors import (
    is_anonymous,
    shared_names,
    with_aliases_as_users,
    with_one_off_users,
    without_shared_addresses,
)
from reviewrec.io.reading.cells import as_text, on_distinct, unlisted
from reviewrec.io.reading.dates import are_ages
from reviewrec.io.reading.moderation import NO, NOT_SHOWN, YES
from reviewrec.io.reading.naming import ORDER_ROLES, REVIEW_ROLES
from reviewrec.io.reading.numbers import on_one_scale, parse_counts, parse_ratings, without_placeholder
from reviewrec.io.reading.profiles import Profile
from reviewrec.io.reading.roles import TEXT_ROLES, Columns, item_ids
from reviewrec.io.reading.table import RawTable, ReadOptions, shortened
from reviewrec.io.reading.texts import parse_text, parse_texts, without_star_titles
from reviewrec.io.reading.times import parse_times
from reviewrec.io.reading.translations import are_translations
from reviewrec.io.reading.words import meanings
from reviewrec.text.names import own_names

_NO_ID = r"(?i)^(0|-+|n/?a|nan|null|none|\\N)$"
_SHOP_ITSELF = ["yotpo_site_reviews", "judgeme-shop-reviews"]
STRAY = "rating outside the scale"
WITHDRAWN = "spam or unpublished"
EMPTY = "neither rating nor text"
NOTES = {
    "anonymous": "no known author: each counts as a different person",
    "address": "e-mail address replaced by a key",
    "zero": "0 on a scale from 1: taken as no rating",
    "unrated": "no rating: the text still informs histories",
    "bad_time": "unreadable time: kept as undated",
    "star_title": "title only spells the rating: left out",
}


def parse_rows(columns: Columns, request: ReadOptions, scale: tuple[float, float] | None) -> pl.DataFrame:
    """Give the columns of ``Reviews``, ``name``, ``line``, ``reason`` and a flag for each of ``NOTES``.

    The flags ``no_title`` and ``no_text`` say that the row is silent on these, which differs from a blank.
    """
    table, plain = columns.table, request.posted
    five_stars = columns.layout.five_stars and scale is None
    ratings = parse_ratings(columns["rating"], scale[1] if scale else None)
    ratings = ratings if plain else without_placeholder(ratings, columns["rating"])
    _refuse_mostly_unreadable(table, columns["rating"], ratings.is_finite(), ~ratings.is_finite(), "rating")
    if "out_of" in columns:
        ratings = on_one_scale(ratings, parse_ratings(columns["out_of"]).fill_nan(None))
    zero = (ratings == 0).fill_null(False) & columns.layout.five_stars
    ratings = ratings.set(zero, None)
    retrieved = next(iter(columns.all("retrieved")), None)
    times, bad_times = parse_times(table, columns["time"], request.day_first, retrieved)
    if bad_times.sum() > times.count() and not _are_recent(columns["time"].filter(bad_times), times):
        _refuse_mostly_unreadable(table, columns["time"], times.is_not_null(), bad_times, "time")
    authors, aliases, names = _authors(columns)
    anonymous, users = is_anonymous(authors, columns.layout), user_keys(authors)
    titles = parse_texts(columns, "title", plain)
    helpful, votes = _votes(columns)
    frame = pl.DataFrame(
        {
            "user": users.set(anonymous, None),
            "item": item_ids(columns),
            "rating": ratings,
            "time": times,
            "title": without_star_titles(titles),
            "text": parse_text(columns, plain),
            "helpful": helpful,
            "votes": votes,
            "review_id": _review_ids(columns),
            "alias": aliases,
            "name": parse_texts(columns, "name", plain),
            "line": table.lines,
            "anonymous": anonymous,
            "address": (users != authors) & ~anonymous,
            "zero": zero,
            "unrated": ratings.is_null(),
            "bad_time": bad_times,
        }
    )
    if "alias" in columns:
        frame = with_aliases_as_users(frame)
    translated = are_translations(frame, columns)
    originals = frame if translated is None else frame.filter(~translated)
    if len(shared := shared_names(originals, _is_display_name(columns["user"].name))):
        is_shared = pl.col("user").is_in(shared.implode()).fill_null(False)
        frame = frame.with_columns(pl.when(~is_shared).then("user"), pl.col("anonymous") | is_shared)
    rating = pl.col("rating")
    reasons = {
        "reply, not a review": matches(columns, "parent", r"^0*[1-9]"),
        WITHDRAWN: matches(columns, "status", NOT_SHOWN)
        | _is_switched_off(columns)
        | matches(columns, "deleted", YES)
        | matches(columns, "published", f"{NO}|{NOT_SHOWN}"),
        "no item": pl.col("item").is_null() | pl.col("item").is_in(_SHOP_ITSELF),
        "translation of another row": pl.lit(False if translated is None else translated),
        "unreadable rating": ~rating.is_finite(),
        STRAY: ~rating.is_between(1, 5) & five_stars,
        EMPTY: rating.is_null() & ~HAS_TEXT,
    }
    silent = {
        f"no_{role}": columns[role].is_null() if plain else pl.lit(not is_there)
        for role, is_there in (("title", "title" in columns), ("text", columns.has_text))
    }
    # The id that ``SHOWN_ID`` gives a review with none is read back as its key.
    review_id = pl.col("review_id")
    given_key = review_id.str.extract(f"^{KEY_PREFIX}(-?[0-9]+)$").cast(pl.Int64, strict=False)
    return with_one_off_users(frame, unique=plain).with_columns(
        review_id=pl.when(given_key.is_null()).then(review_id),
        key=given_key.fill_null(FIRST_KEY),
        stamped=False,
        changed=pl.lit(None, SCHEMA["changed"]),
        gifted=_gifted(columns),
        reworded=pl.lit(None, SCHEMA["reworded"]),
        signed=own_names(names, frame),
        star_title=pl.col("title") != titles,
        reason=first_reason(reasons),
        **silent,
    )


def _are_recent(unreadable: pl.Series, times: pl.Series) -> bool:
    """Pages give only older reviews a full date, and the rest an age or a day with no year."""
    content = Profile(unreadable)
    return (times.count() > 0 and content.lack_years) or are_ages(content.sample)


def first_reason(reasons: dict[str, pl.Expr]) -> pl.Expr:
    """Give each row the first of the reasons that applies to it, or null."""
    return pl.coalesce(pl.when(applies).then(pl.lit(reason)) for reason, applies in reasons.items())


def tally_reasons(rows: pl.DataFrame, files: list[TableRead]) -> list[ReasonCount]:
    """Count the rows that are set aside, by their reason."""
    groups = rows.drop_nulls("reason").group_by("reason", maintain_order=True)
    return [tally(str(reason), group, files) for (reason,), group in groups]


def mark(rows: pl.DataFrame, reason: str, applies: pl.Expr) -> pl.DataFrame:
    """Give a reason to the rows that have none yet."""
    return rows.with_columns(pl.col("reason").fill_null(pl.when(applies).then(pl.lit(reason))))


def mark_rows(rows: pl.DataFrame, reason: str, numbers: np.ndarray) -> pl.DataFrame:
    """Give some rows a reason, in place of any that they have."""
    return (
        rows.with_columns(rows["reason"].clone().scatter(np.sort(numbers), reason)) if len(numbers) else rows
    )


def _is_switched_off(columns: Columns) -> pl.Expr:
    """Where the status is 1 in most rows and 0 in the rest, 0 is a review that is not shown."""
    if "status" not in columns:
        return pl.lit(False)
    off, on = (matches(columns, "status", f"^{digit}$") for digit in "01")
    return off & (off | on).all() & (on.mean() > 0.5)


def _review_ids(columns: Columns) -> pl.Series:
    ids = columns["review_id"]
    if "review_id" not in columns:
        return ids
    ids = canonical_ids(ids)
    return ids.set(ids.str.contains(_NO_ID).fill_null(False), None)


def _authors(columns: Columns) -> tuple[pl.Series, pl.Series, list[pl.Series]]:
    """Give the authors as they are written, the keys of their aliases, and all that may spell their names."""
    authors, aliases = canonical_ids(unlisted(columns["user"])), columns["alias"]
    if "alias" in columns:
        aliases = canonical_ids(aliases)
    names = [c for c in columns.unused if c.dtype == pl.String and REVIEW_ROLES["user"].score(c.name)]
    names = [column for column in names if _is_display_name(column.name)]
    clues = [max(names, key=pl.Series.n_unique)] if names else []
    clues += [aliases.cast(pl.String), authors] if "alias" in columns else [authors]
    if names and any(ids.str.contains("@", literal=True).any() for ids in (authors, aliases)):
        shown = canonical_ids(clues[0])
        authors = without_shared_addresses(authors, shown)[0]
        aliases = aliases.set(without_shared_addresses(aliases, shown)[1], None)
    if "alias" in columns:
        aliases = user_keys(aliases).set(is_anonymous(aliases, columns.layout), None)
    return authors, aliases, [clue.set(is_anonymous(clue, columns.layout), None) for clue in clues]


def _is_display_name(name: str) -> bool:
    """Whether a column is named for what people call themselves, which two of them may share."""
    return name != "user" and meanings(name).isdisjoint(("id", "email", "link", "number"))


def _gifted(columns: Columns) -> pl.Expr:
    if "gifted" not in columns:
        return pl.lit(None, SCHEMA["gifted"])
    return (
        pl.when(matches(columns, "gifted", YES)).then(True).when(matches(columns, "gifted", NO)).then(False)
    )


def _votes(columns: Columns) -> tuple[pl.Series, pl.Series]:
    """Parse each review's helpful votes and total votes."""
    helpful, votes = parse_counts(columns["helpful"])
    if "votes" in columns:
        votes = parse_counts(columns["votes"])[0].fill_null(votes)
    if columns.layout.omits_no_votes:
        helpful = helpful.fill_null(0)
    if "unhelpful" in columns:
        votes = votes.fill_null(helpful + parse_counts(columns["unhelpful"])[0])
    return helpful, votes


def describe(columns: Columns, rows: int) -> TableRead:
    """Describe how a table was read, with a sample of each column that was not used."""
    table = columns.table
    found = (role for role in REVIEW_ROLES | ORDER_ROLES if role in columns)
    roles = {role: " + ".join(columns.names[role][: None if role in TEXT_ROLES else 1]) for role in found}
    unused = {column.name: shortened(Profile(column).example) for column in columns.unused}
    layout, own_item = columns.layout.name or None, None if "item" in columns else columns.only_item
    return TableRead(
        table.name, rows, roles, table.unit, layout, table.encoding, unused, columns.remarks, own_item
    )


def matches(columns: Columns, role: str, pattern: str) -> pl.Expr:
    """Say in which rows any column of the role matches a pattern."""
    said = (
        on_distinct(column, lambda cells: as_text(cells).str.contains(pattern))
        for column in columns.all(role)
    )
    return pl.any_horizontal(*said).fill_null(False) if role in columns else pl.lit(False)


def _refuse_mostly_unreadable(
    table: RawTable, column: pl.Series, readable: pl.Series, unreadable: pl.Series, role: str
) -> None:
    if unreadable.sum() > readable.sum():
        example = {"rating": "4 or 4.5", "time": "2024-01-31"}[role]
        raise DataError(
            f"{table.cite(column, unreadable)} cannot be read as a {role}, nor can most of that column. "
            f"Write it like {example}, choose another column with --column {role}=NAME, "
            f"or none with --column {role}=."
        )
