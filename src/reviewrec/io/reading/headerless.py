"""Give the roles of a file with no header by the usual order of columns."""

import polars as pl

from reviewrec.io.reading.naming import CATALOGUE_ROLES
from reviewrec.io.reading.profiles import POOR, TYPICAL, Profile
from reviewrec.io.reading.table import ReadOptions

_ASIN = r"B[0-9A-Z]{9}|[0-9]{9}[0-9X]"
_AMAZON_USER = r"A[0-9A-Z]{8,}"
_RATING = r"-?[0-9]{0,3}([.,][0-9]+)?"


def by_position(frame: pl.DataFrame, request: ReadOptions) -> dict[str, str]:
    """Follow the usual order of a file with no header: user, item, rating, time.

    In a file of reviews, the content must bear it out.
    """
    if request.roles is CATALOGUE_ROLES:
        return dict(zip(("item", "name"), frame.columns, strict=False))
    if request.required == ("text",):
        return {"text": frame.columns[0]} if frame.width == 1 and Profile(frame[:, 0]).fit("text") else {}
    if request.required and "user" not in request.required:
        return dict(zip(("item", "rating", "time"), frame.columns, strict=False))
    if not request.required and _is_numbered(frame):
        return by_position(frame[:, 1:], request)
    roles = ["user", "item", "rating", "time"]
    head = [Profile(column) for column in frame.head(100)[:, :4]]
    if len(head) > 1 and head[0].share(_ASIN) == head[1].share(_AMAZON_USER) == 1:
        roles[:2] = ["item", "user"]  # Amazon's 2018 ratings.
    is_rated = len(head) > 2 and head[2].share(_RATING) > 0.5
    if request.required:
        if len(head) > 3 and is_rated and head[3].share(r".*[^\W\d]{2}\s+[^\W\d]{2}.*") > 0.5:
            roles[3] = "text"
        return dict(zip(roles if is_rated else [*roles[:2], "time"], frame.columns, strict=False))
    if not is_rated or not all(map(_may_be_id, head[:2])):
        return {}
    is_dated = len(head) > 3 and head[3].fit("time") > POOR
    if max(each.fit("rating") for each in head) > head[2].fit("rating") + 0.3 and frame.height > 20:
        return {}
    if len(head) > 3 and head[3].fit("rating") >= TYPICAL and head[0].are_row_numbers:
        return {}
    return dict(zip(roles[: 3 + is_dated], frame.columns, strict=False))


def _is_numbered(frame: pl.DataFrame) -> bool:
    """A database's table has the rows' own key ahead of two others, which are numbers too."""
    if frame.width < 4:
        return False
    own, *keys, rating = map(Profile, frame.head(100)[:, :4])
    are_keys = all(key.share(r"\d+") == 1 and key.fit("rating") < TYPICAL for key in keys)
    return own.are_row_numbers and are_keys and rating.fit("rating") >= TYPICAL


def _may_be_id(content: Profile) -> bool:
    """The words of a name have capitals, and those of a sentence do not."""
    is_sentence = content.is_prose and content.unique > 0.5 and content.share(r".*\s[a-z]\w{2}.*") > 0.5
    return bool(content.fit("item")) and not is_sentence and content.fit("time") < TYPICAL
