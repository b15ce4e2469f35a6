"""Tell the item and the user by how a column behaves, where its name does not say.

No vocabulary has every kind of thing that is reviewed, or every word for a person.
"""

from collections.abc import Mapping

import polars as pl

from reviewrec.io.reading.numbers import parse_ratings
from reviewrec.io.reading.profiles import POOR, SAMPLE_ROWS, TYPICAL, Profile, spread
from reviewrec.io.reading.relations import determines
from reviewrec.io.reading.words import UNKNOWN, meanings

ENOUGH = 2.0
"""A column with this much evidence is taken as the item. One with less is only mentioned."""
_SLIGHT = 0.1
_PROPER = r"[A-Z][a-z]+( [A-Z][a-z]+)+"
_KEYS, _NAMES = {"id", "number", "link"}, {"name", "title", "subject", "item", "thing", "shop"}
_OF_ITEMS = {UNKNOWN, "review", "place", "location", "brand", *_KEYS, *_NAMES}
_CODE = r"(?!(19|20)\d\d$)\d{4,}|(?=.*[A-Za-z])(?=.*\d)[-_A-Za-z\d]+"
_PERSON = r"(?![\da-f-]{12})(?=.*[^\W\d])([-@\w.*]*[\w*]|[^\W\da-z]\S*( [^\W\da-z]\S*){1,2})"
Roles = Mapping[str, Profile]


def item_evidence(content: Profile, roles: Roles, order: list[str]) -> float:
    """Add up the signs that a column holds the items, given the other roles and the order of the columns.

    Tables put their subject first, crawlers fetch one item after another, and a person reviews several.
    """
    name = content.column.name
    said = meanings(name)
    is_apt = said <= _OF_ITEMS or ("id" in said and said <= _OF_ITEMS | {"created", "published"})
    if not is_apt or not content.cells or not content.fit("item"):
        return 0
    is_key, is_bare = bool(said & _KEYS), said - {"review"} in ({"name"}, {"title"}, {"subject"})
    if is_key and content.repeats:
        evidence = ENOUGH
    elif content.fit("item") < TYPICAL or not (content.repeats or is_bare or content.are_names):
        # Names that never recur may be of items that have one review each.
        return _SLIGHT * (said == {UNKNOWN} and content.unique > 0.5 and content.share(_PROPER) > 0.8)
    elif is_bare:
        if said == {"title"} and "text" in roles and not content.repeats:
            return _SLIGHT * content.are_names
        evidence = ENOUGH
    elif _is_detail(content) or _follows(content, roles.get("rating")):
        return 0
    else:
        evidence = 1 if said & {"name", "title", "subject"} else 0.4 * bool(said & _NAMES)
    if content.distinct == 1:
        return evidence * (UNKNOWN not in said)
    user = roles.get("user")
    if user and user is not content and user.unique < 0.9:
        if determines(user, content) and not determines(content, user):
            return 0  # It says who the person is, as a country or a job does.
        evidence += 1
    ahead = {role for role, other in roles.items() if order.index(other.column.name) < order.index(name)}
    if ahead.isdisjoint(("rating", "text")):
        evidence += 0.5 if "user" in ahead else 1.5
    is_sentence = content.is_prose and content.share(".* .* .*") > 0.5
    shape = 1 if content.share(_CODE) > 0.9 else -1 if is_sentence else 0.5 * (content.words > 1.4)
    evidence = max(0, evidence + shape + 1.5 * _comes_in_runs(content))
    return min(evidence, ENOUGH) if "brand" in said else evidence  # It does only for want of a product.


def is_user(content: Profile, roles: Roles, others: list[Profile]) -> bool:
    """Tell whether a column holds people's names, or else recurring ids that are more varied than the items.

    Where the item is not known yet, any of the ``others`` that holds recurring ids stands in for it.
    """
    said = meanings(content.column.name)
    # Where apps or suppliers are reviewed, shops write the reviews.
    if (
        said - {"name", "id", "person"} not in ({UNKNOWN}, {"shop"} if "item" in roles else None)
        or content.fit("user") < 0.9
    ):
        return False
    if "id" not in said and len(content.cells) >= 8 and content.mean_count < 2:
        return content.share(_PERSON) > 0.8 and (content.unique < 1 or content.share(_CODE) < 0.9)
    items = [roles["item"]] if "item" in roles else [each for each in others if _holds_ids(each)]
    return _holds_ids(content) and any(
        each.distinct < content.distinct and not determines(content, each) for each in items
    )


def _holds_ids(content: Profile) -> bool:
    said = meanings(content.column.name)
    if not said <= _OF_ITEMS or not content.cells or content.distinct < 2 or content.unique == 1:
        return False
    return bool(content.fit("item")) and ("id" in said or content.share(_CODE) > 0.9)


def _is_detail(content: Profile) -> bool:
    """Tell whether the cells are counts, times, or labelled options such as "Colour: red"."""
    if content.share(_CODE) > 0.9:
        return False
    return content.share(r"[-+\d.,]+|[^:]+: .*") > 0.8 or content.fit("time") > POOR


def _comes_in_runs(content: Profile) -> bool:
    cells = spread(content.column, SAMPLE_ROWS)
    return content.repeats and len(cells.rle()) <= 1.3 * content.distinct


def _follows(content: Profile, rating: Profile | None) -> bool:
    """Tell whether a few values account for most of the ratings' variance, as "satisfied" and the like do."""
    if not rating or content.distinct > 5 or not rating.is_flat:
        return False
    stars = parse_ratings(spread(rating.column, 1000)).fill_nan(None)
    rows, value = pl.DataFrame({"group": spread(content.column, 1000), "value": stars}), pl.col("value")
    return bool(rows.select((value - value.mean().over("group")).var() < value.var() / 2).item())
