"""Tell the item and the user by how a column behaves, where its name does not say.

No vocabulary has every kind of thing that is reviewed, or every word for a person.
"""

import re
from collections.abc import Mapping

import polars as pl

from reviewrec.io.reading.cells import FILLER
from reviewrec.io.reading.numbers import parse_ratings
from reviewrec.io.reading.profiles import INITIALS, POOR, SHORT, TYPICAL, Profile, spread
from reviewrec.io.reading.relations import determines
from reviewrec.io.reading.words import UNKNOWN, meanings, plain

ENOUGH = 2.0
"""A column with this much evidence is taken as the item. One with less is only mentioned."""
_SLIGHT = 0.1
_OFTEN, _FEW_OPTIONS, _MOST_STEPS = 4, 8, 10
_AUTHOR, _WORK = r"(author|writer|aut(o|eu)re?)(name)?", r"book(title|name)?|tit(le|re|ulo)|li[bv]r[oe]"
_AUTHORS = r"authors|writers|aut(ores|eurs|oren|ori)"
_HANDLE = r"[a-z@]\S*|\w+ [A-Z]\.?|.*\*.*"
_KEYS, _NAMES = {"id", "number", "link"}, {"name", "title", "subject", "item", "thing", "shop"}
_OF_ITEMS = {UNKNOWN, "review", "place", "location", "brand", "maker", *_KEYS, *_NAMES}
_OF_KEYS = {"created", "published", "reply", "person"}
_CODE = r"(?!(19|20)\d\d$)\d{4,}|(?=.*[A-Za-z])(?=.*\d)[-_A-Za-z\d]+"
_PERSON = r"(?![\da-f-]{12})(?=.*[^\W\d])([-@\w.*]*[\w*]|[^\W\da-z]\S*( [^\W\da-z]\S*){1,2})"
Roles = Mapping[str, Profile]


def item_evidence(content: Profile, roles: Roles, table: Roles) -> float:
    """Add up the signs that a column holds the items, given the other roles and all the table's columns.

    Tables put their subject first, crawlers fetch one item after another, and a person reviews several.
    """
    name, order, user = content.column.name, list(table), roles.get("user")
    said = meanings(name)
    if said & {"shop", "thing", "item"}:
        # "Product purchased" is the product, and a chain's branches go by their addresses.
        narrowing = {"other", "location"} if "location" in said else {"secondary", "order"}
        said = said - narrowing | {"name"} if said & narrowing and not said & _KEYS else said
    elif name.rstrip().endswith("?"):  # As in "Which cafe did you visit?"
        said -= {"secondary", "order"}
    # A key may be a seller's, or that of a second person, who is the one reviewed.
    if not said <= _OF_ITEMS | (_OF_KEYS if "id" in said else {"reply"}) or content.fit("item") <= POOR:
        return 0
    if ("reply" in said and "id" not in said and not content.are_proper) or is_employer(content, table):
        return 0
    if content.are_signatures or content.are_quantities or content.share(FILLER) > 0.5:
        return 0
    if not said & _KEYS and content.share(r"\d(\.\d)?") > 0.9 and content.fit("rating") >= TYPICAL:
        return 0  # It rates an aspect, such as the service.
    is_typical = content.recurs or content.fit("item") >= TYPICAL
    if "person" in said and (not user or determines(user, content) or content.distinct > user.distinct):
        return 0
    if said & _KEYS:
        is_foreign = bool("link" not in said and said - {"id", "number", "review"})
        # The rows' own key never recurs. One that seldom does is the item's, unless it may be the author's.
        is_likely = content.unique < 0.9 and (user or "id" not in said)
        is_likely = is_likely or ("id" in said and name != order[0] and len(content.column) <= SHORT)
        is_named = said == {"id"} and not user and content.share(r"[^\W\d]{3,}([- ][^\W\d]+)*") > 0.8
        if not (content.recurs or (is_foreign and is_likely) or is_named):
            return _SLIGHT * (is_foreign and (name != order[0] or content.unique < 1))
        if "link" in said and content.filled < 0.9:
            return 0
        evidence = ENOUGH
    elif said - {"review"} in ({"title"}, {"subject"}):
        if is_title_of_work(content, table):
            return 3 * ENOUGH
        if _follows(content, roles.get("rating")):
            return 0
        if not content.names_things and ("text" in roles or content.are_verdicts or not is_typical):
            return _SLIGHT * content.are_proper
        evidence = ENOUGH
    elif said - {"review"} == {"name"}:
        if (
            not (is_typical or _have_own_facts(content, table))
            or content.are_verdicts
            or "full" in name.lower()
            or (user in (None, content) and not _are_things(content, table))
        ):
            return 0
        evidence = ENOUGH
    elif content.are_jobs or content.are_verdicts or _follows(content, roles.get("rating")):
        return 0
    elif _is_detail(content):
        return _SLIGHT * (said == {UNKNOWN} and content.are_serials)
    elif content.recurs or content.are_names or (content.are_proper and _may_come_once(content, user)):
        evidence = (
            1 if said & {"name", "title", "subject"} and "reply" not in said else 0.4 * bool(said & _NAMES)
        )
    else:
        return _SLIGHT * content.are_proper
    if content.distinct == 1:
        return evidence * (UNKNOWN not in said)
    if user and user is not content and user.unique < 0.9 and len(user.column) - user.distinct > 2:
        if determines(user, content) and not wrote_the_item(user, content, table):
            return 0  # It says who the person is, as a name or a country does.
        evidence += 1
    ahead = {role for role, other in roles.items() if order.index(other.column.name) < order.index(name)}
    if ahead.isdisjoint(("rating", "text")):
        evidence += 1.5 if "user" not in ahead else -1 if said & {"location", "place"} else 1
        evidence += 0.5 * (name == order[0] and content.recurs and content.are_proper)
    elif "user" in ahead and said & {"location", "place"} and "review" in said:
        evidence -= 1  # It is where the review was written.
    is_sentence = content.is_prose and content.share(".* .* .*") > 0.5
    shape = 1 if content.share(_CODE) > 0.9 else -1 if is_sentence else 0.5 * (content.words > 1.4)
    shape += 0.5 * (shape == 0.5 and content.are_proper)
    shape -= 0.5 * _are_options(content)
    # The rows that it leaves blank would be lost.
    evidence = max(0, evidence + shape + 1.5 * content.comes_in_runs - 2 * (content.filled < 0.9))
    # A brand or a seller does only for want of a product.
    return min(evidence, ENOUGH) if said & {"brand", "maker", "reply"} else evidence


def _are_options(content: Profile) -> bool:
    """A few common nouns or adjectives, in no order, are more often colours or kinds than items."""
    is_few = content.distinct <= _FEW_OPTIONS and meanings(content.column.name) == {UNKNOWN}
    return is_few and all(c.isalpha() and c.islower() for c in content.cells) and not content.comes_in_runs


def _may_come_once(names: Profile, user: Profile | None) -> bool:
    """Proper names that never recur may be items in a short table, or where they cannot be the authors."""
    return len(names.column) <= SHORT or (bool(user) and names.words > 1.4 and not names.are_people)


def is_title_of_work(title: Profile, table: Roles) -> bool:
    """Tell whether a bare title stands beside those who made the work, such as its director or authors."""
    if meanings(title.column.name) != {"title"} or not any(map(names_makers, table)):
        return False
    is_plural = title.column.name.lower().endswith("s")  # Then "authors" may be just the header's style.
    return not is_plural and bool(title.cells) and not title.are_verdicts


def names_makers(name: str) -> bool:
    """Tell whether a column is named for a work's makers. Only a book has several authors."""
    return meanings(name) - {"name"} == {"maker"} or re.fullmatch(_AUTHORS, plain(name)) is not None


def _are_things(names: Profile, table: Roles) -> bool:
    """A bare "name" is the author's, unless it is long, comes often or in runs, or has its own price."""
    if names.share(_HANDLE) > 0.5 and names.mean_count < _OFTEN:
        return False
    if (names.are_people and not names.comes_in_runs) or names.share(INITIALS) > 0.5:
        return False
    if not names.recurs or names.distinct == 1:
        return names.distinct == 1 or names.are_names or _have_own_facts(names, table)
    facts = (each for name, each in table.items() if is_product_fact(name) and each.is_flat)
    is_described = names.repeats and any(each.distinct > 1 and determines(names, each) for each in facts)
    return names.mean_count >= _OFTEN or names.words >= 3 or names.comes_in_runs or is_described


def _have_own_facts(names: Profile, table: Roles) -> bool:
    """Names that come once, with no given name among them, are things' if a year or a price follows."""
    order = list(table)
    after = order[order.index(names.column.name) + 1 :]
    is_dated = any("time" in meanings(name) for name in order)
    has_facts = any(re.search("price|genre", plain(name)) for name in after)
    has_facts |= is_dated and any(meanings(name) == {"year"} for name in after[:1])
    return has_facts and names.words > 1.4 and names.are_proper and not names.are_people


def is_product_fact(name: str) -> bool:
    """Tell whether a column's name is one that catalogues have."""
    counts_reviews = meanings(name) in ({"count", "review"}, {"total", "review"})
    return counts_reviews or bool(re.search("price|brand|categor|genre|average|description", plain(name)))


def is_employer(content: Profile, table: Roles) -> bool:
    """Tell whether a column of companies says where the authors work, as it does under testimonials."""
    if meanings(content.column.name) - {"name"} != {"shop"} or not content.cells or content.unique < 0.7:
        return False
    return any(each.is_flat and each.cells and each.words < 6 and each.are_jobs for each in table.values())


def wrote_the_item(author: Profile, item: Profile, table: Roles) -> bool:
    """Tell whether an "author" is the book's: it follows the title, and never differs for one title."""
    order = list(table)
    if not re.fullmatch(_AUTHOR, plain(author.column.name)) or not re.fullmatch(
        _WORK, plain(item.column.name)
    ):
        return False
    return order.index(author.column.name) == order.index(item.column.name) + 1 and determines(item, author)


def is_user(content: Profile, roles: Roles, others: list[Profile], is_plain: bool) -> bool:
    """Tell whether a column holds people's names, or else recurring ids that are more varied than the items.

    Where the item is not known yet, any of the ``others`` that holds recurring ids stands in for it.
    A language has few words for an author and many for things. So if the header ``is_plain`` in its other
    names, an unknown word is a thing's, unless the item is known or the cells can only be people.
    """
    said = meanings(content.column.name)
    if "text" in roles and _signs(content.column.name, roles["text"].column.name):
        return content.fit("user") >= TYPICAL
    rest = said - {"name", "id", "person"}
    # Where apps or suppliers are reviewed, shops write the reviews.
    may_name_users = said == {"handle"} or rest == {UNKNOWN} or (rest == {"shop"} and "item" in roles)
    if not may_name_users or content.fit("user") < 0.9:
        return False
    if content.are_signatures:
        return True
    things = (each for each in others if each is not content and _may_be_things(each))
    if content.are_people and (
        content.mean_count < _OFTEN
        or "item" in roles
        or (not content.comes_in_runs and any(not determines(content, each) for each in things))
    ):
        return not ("item" in roles and content.recurs and determines(roles["item"], content))
    if "id" not in said and len(content.cells) > 4 and content.mean_count < 2:
        may_be_thing = is_plain and "item" not in roles and "person" not in said
        if may_be_thing and len(content.column) <= SHORT and content.share(_HANDLE) < 0.5:
            return False
        return content.share(_PERSON) > 0.8 and (content.unique < 1 or content.share(_CODE) < 0.9)
    items = [roles["item"]] if "item" in roles else [each for each in others if _holds_ids(each)]
    return _holds_ids(content) and any(
        each.distinct < content.distinct and not determines(content, each) for each in items
    )


def _may_be_things(content: Profile) -> bool:
    is_open = meanings(content.column.name) <= {UNKNOWN} and content.is_flat and bool(content.cells)
    return (
        is_open and content.recurs and content.words > 1.4 and content.are_proper and not content.are_people
    )


def _signs(name: str, text: str) -> bool:
    """Tell whether a name and the text are fields of one person, as under "hotel_guests_"."""
    owner, field = re.split(r"[\W_](?=[^\W_]*$)|$", name)[:2]
    is_beside = text.startswith(name[: len(owner) + 1])
    return is_beside and "person" in meanings(owner) and meanings(field) in ({"name"}, {"id"})


def may_be_user(content: Profile) -> bool:
    """Tell whether a column that was not taken for the authors is enough like them to be mentioned."""
    said = meanings(content.column.name)
    if said in ({UNKNOWN, "id"}, {"person"}, {"name"}) or said - {UNKNOWN} in (
        {"person", "id"},
        {"person", "name"},
    ):
        return True
    if "reply" in said or not content.cells:
        return False
    if said - {"count", "number"} == {UNKNOWN} and content.distinct > _MOST_STEPS and content.are_serials:
        return True
    are_handles = said - {"name"} == {UNKNOWN} and content.distinct > 3 and content.share(_HANDLE) > 0.8
    return content.are_people or (are_handles and not content.comes_in_runs)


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


def _follows(content: Profile, rating: Profile | None) -> bool:
    """Tell whether recurring values account for most of the ratings' variance, as verdicts do."""
    is_few = content.distinct <= 5
    if not rating or not rating.is_flat or not (is_few or content.mean_count >= _OFTEN):
        return False
    stars = parse_ratings(spread(rating.column, 1000)).fill_nan(None)
    rows, value = pl.DataFrame({"group": spread(content.column, 1000), "value": stars}), pl.col("value")
    chance = max(0, 1 - content.distinct / len(rows))  # Any grouping of a few rows accounts for some.
    left = chance / (2 if is_few else 3)  # Many values may well be items, and those differ in merit too.
    return bool(rows.select((value - value.mean().over("group")).var() < value.var() * left).item())
