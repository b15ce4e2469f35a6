"""Define and validate what requests may hold."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated

import polars as pl
from fastapi import Body, Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from reviewrec.io.reading.sources import as_series
from reviewrec.io.reading.times import FIRST_TIME, LAST_TIME
from reviewrec.service import limits

_EARLIEST_UNIX_TIME = 10**8


def _not_a_flag(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number, and not true or false")
    return value


def _not_seconds_in_1970(value: object) -> object:
    """20240131 is a date, as it is in an export. Other small numbers could be years, days or seconds."""
    digits = str(_not_a_flag(value)).strip()
    if not re.fullmatch(r"[-+]?[0-9]+(\.[0-9]*)?", digits):
        return value
    if found := re.fullmatch(r"((?:19|20)[0-9]{6})([0-9]{4}|[0-9]{6})?(\.0*)?", digits):
        return datetime.fromisoformat(f"{found[1]}T{found[2] or '0000'}")
    if float(digits) < _EARLIEST_UNIX_TIME:
        raise ValueError("that number is neither a date nor a Unix time after 1973; write it like 2024-01-31")
    return value


def _in_utc(time: datetime) -> datetime:
    if not FIRST_TIME.year < time.year < LAST_TIME.year - 1:
        raise ValueError("it lies too far in the past or the future")
    return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time


Name = Annotated[str, Query(min_length=1, max_length=limits.ID_CHARACTERS)]
Names = Annotated[list[str] | None, Query(max_length=limits.PAIRS)]
Words = Annotated[str, Query(min_length=1, max_length=limits.TEXT_CHARACTERS)]
Stars = Annotated[list[float] | None, Query(max_length=limits.K)]
Count = Annotated[int, Query(ge=1, le=limits.K)]
Time = Annotated[datetime, BeforeValidator(_not_seconds_in_1970), AfterValidator(_in_utc)]
Id = (
    Annotated[str, Field(min_length=1, max_length=limits.ID_CHARACTERS)]
    | Annotated[int, Field(strict=True, ge=-(2**63), lt=2**63)]
    | Annotated[float, Field(strict=True, gt=-(2**53), lt=2**53)]
)
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Votes = Annotated[int, Field(ge=0, lt=2**31), BeforeValidator(_not_a_flag)]
Rating = Annotated[float, BeforeValidator(_not_a_flag)]


class Record(BaseModel):
    """Every record refuses unknown keys, and numbers that are not finite."""

    # A misspelt key would otherwise lose its value without a word.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Pair(Record):
    """A pair names a user and an item whose rating is wanted."""

    user: Id
    item: Id
    time: Time | None = Field(default=None, description="By default, after every known review.")


class VisitorReview(Record):
    """This is a review by a visitor, which is not kept."""

    user: Id | None = Field(default=None, description="Passed over.")
    item: Id
    rating: Rating | None = Field(description="On the model's scale. Null for a review that has only text.")
    time: Time | None = Field(
        None, description="ISO 8601 or Unix time, in UTC if it has no zone. Default: now."
    )
    title: Text | None = None
    text: Text | None = None


class Review(VisitorReview):
    """This is a new review, or a new version of a known one."""

    user: Id = Field(description="An id, or an e-mail address, which is replaced by a key.")
    helpful: Votes | None = None
    votes: Votes | None = None
    item_name: Text | None = None
    review_id: Id | None = Field(None, description="The shop's id. A later post with it replaces the review.")
    status: Text | None = Field(None, description="Such as spam, rejected or deleted, to remove the review.")


VisitorReviews = Annotated[list[VisitorReview], Field(max_length=limits.REVIEWS, fail_fast=True)]
Items = Annotated[list[Id], Field(max_length=limits.PAIRS, fail_fast=True)]


class Visitor(Record):
    """A visitor is known only by some reviews, and may limit the items to list."""

    reviews: VisitorReviews
    k: Annotated[int, Field(ge=1, le=limits.K), BeforeValidator(_not_a_flag)] | None = None
    allow: Items | None = Field(default=None, description="Only these items may be listed.")
    exclude: Items | None = Field(default=None, description="These may not.")
    orders: Items | None = Field(default=None, description="The items that the visitor has bought.")


class TextRecord(Record):
    """This is a text whose opinions are wanted."""

    text: Text | None


TextsBody = Annotated[
    list[Text | TextRecord], Body(max_length=limits.REVIEWS, fail_fast=True, examples=[["Holds firmly."]])
]
# The examples are rated 1, which lies on every usual scale.
_VISITOR = {"reviews": [{"item": "strap-7", "rating": 1, "text": "It came loose."}], "k": 5}
VisitorBody = Annotated[VisitorReviews | Visitor, Body(examples=[_VISITOR])]
PairsBody = Annotated[
    list[Pair], Body(max_length=limits.PAIRS, fail_fast=True, examples=[[{"user": "ann", "item": "strap-7"}]])
]
Products = Annotated[
    list[dict[str, Id | Text | bool | list[Id] | None]],
    Body(min_length=1, max_length=limits.PAIRS, fail_fast=True, examples=[[{"item": "strap-7", "stock": 0}]]),
]
_EXAMPLE = [{"user": "ann", "item": "strap-7", "rating": 1, "time": "2024-01-31", "text": "It came loose."}]
Posted = Annotated[
    list[Review], Body(min_length=1, max_length=limits.REVIEWS, fail_fast=True, examples=[_EXAMPLE])
]


def table_of(records: Sequence[Record]) -> pl.DataFrame | list[None]:
    """Make a table of the required columns, and of those others that hold anything."""
    if not records:
        return []
    fields = type(records[0]).model_fields
    columns = {name: [getattr(record, name) for record in records] for name in fields}
    used = (
        name
        for name, values in columns.items()
        if fields[name].is_required() or any(v is not None for v in values)
    )
    return pl.DataFrame({name: as_series(columns[name]) for name in used})
