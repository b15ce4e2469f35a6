"""Find the users and the items where no name says which columns they are."""

from itertools import takewhile

import polars as pl

from reviewrec.io.reading.assignment import Assignment
from reviewrec.io.reading.naming import CATALOGUE_ROLES
from reviewrec.io.reading.profiles import POOR, TYPICAL, Profile
from reviewrec.io.reading.relations import determines
from reviewrec.io.reading.table import ReadOptions
from reviewrec.io.reading.words import UNKNOWN, meanings

_ASIN = r"B[0-9A-Z]{9}|[0-9]{9}[0-9X]"
_AMAZON_USER = r"A[0-9A-Z]{8,}"
_FEWEST_USERS = 20
_RATING = r"-?[0-9]{0,3}([.,][0-9]+)?"


def by_position(frame: pl.DataFrame, request: ReadOptions) -> dict[str, str]:
    """Follow the usual order of a file with no header: user, item, rating, time.

    In a file of reviews, the content must bear it out.
    """
    if request.roles is CATALOGUE_ROLES:
        return dict(zip(("item", "name"), frame.columns, strict=False))
    if request.required == ("text",):
        return {"text": frame.columns[0]} if frame.width == 1 else {}
    if request.required and "user" not in request.required:
        return dict(zip(("item", "rating", "time"), frame.columns, strict=False))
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
    return dict(zip(roles[: 3 + is_dated], frame.columns, strict=False))


def _may_be_id(content: Profile) -> bool:
    """The words of a name have capitals, and those of a sentence do not."""
    is_sentence = content.is_prose and content.unique > 0.5 and content.share(r".*\s[a-z]\w{2}.*") > 0.5
    return bool(content.fit("item")) and not is_sentence and content.fit("time") < TYPICAL


def guess_ids(assignment: Assignment) -> None:
    """Take the repeating ids among the nameless columns: the most varied as users, and the next as items."""
    names = assignment.names
    free = [
        content
        for name, content in assignment.profiles.items()
        if assignment.is_free(name)
        and meanings(name) <= {UNKNOWN}
        and content.cells
        and content.filled > 0.95
    ]
    ids = [each for each in free if each.fit("item") and each.distinct > 1 and each.unique < 0.9]
    # Small numbers are likelier to be counts.
    ids = [each for each in ids if each.share(r"-?\d{1,3}(\.0)?|\[.*|[YN]") < 0.9]
    ids.sort(key=lambda each: -each.distinct)
    roles = [role for role in ("user", "item") if role not in names]
    if len(ids) == 1 and len(roles) == 2 and assignment.table.headerless:
        roles = ["item"] if ids[0].repeats and not ids[0].share(".*@.*") else ["user"]
    elif len(ids) != 2 or len(roles) != 2 or ids[0].distinct < _FEWEST_USERS:
        return
    for role, content in zip(roles, ids, strict=True):
        names[role] = [content.column.name]
        assignment.guessed.append(role)


def guess_item(assignment: Assignment) -> None:
    """Take as the item the one column of recurring names that comes before the rating and the text.

    No vocabulary has every kind of thing that is reviewed, but tables put their subject first.
    """
    names, profiles = assignment.names, assignment.profiles
    verdicts = [names[role][0] for role in ("rating", "text") if names.get(role)]
    before = [profiles[name] for name in takewhile(lambda name: name not in verdicts, profiles)]
    found = [
        each
        for each in before
        if assignment.is_free(each.column.name)
        and meanings(each.column.name) == {UNKNOWN}
        and each.fit("item") > 0.95
        and each.repeats
        and each.distinct > 2
        and each.share(r".*[^\W\d]{2}.*") > 0.9
        # A label such as "satisfied" follows from the rating.
        and not (names.get("rating") and determines(profiles[names["rating"][0]], each))
    ]
    if verdicts and len(found) == 1:
        names["item"] = [found[0].column.name]
        assignment.guessed.append("item")
