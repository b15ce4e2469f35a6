"""Score a column's name for each role, from the meanings of its words."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from reviewrec.io.reading.words import UNKNOWN, meanings

CLEAR = 0.5
"""A name that scores less is only a hint, and the column's content must be typical of the role."""
PLAIN = 0.75
"""A name that scores as much says nothing but the role."""
_SUBJECTS = {"person", "item", "thing", "shop"}
_DISCOUNTS = dict.fromkeys((UNKNOWN, "subject", "place"), 0.72) | {"secondary": 0.7, "my": 1.0}
_HARMLESS = 0.98


@dataclass(frozen=True, eq=False)
class Naming:
    """This says what the columns of one role are called.

    Attributes:
        patterns: The score of a name that has all of some meanings.
        harmless: Further meanings that a name may have. Any other shows that the column holds something else.
        strict: An unknown word shows that too.
    """

    patterns: Mapping[str, float]
    harmless: str = ""
    strict: bool = False

    @cached_property
    def needs(self) -> list[tuple[set[str], float]]:
        """Each pattern as a set of meanings, with its score."""
        return [(set(pattern.split()), score) for pattern, score in self.patterns.items()]

    def score(self, name: str) -> float:
        """Score a name from 0 to about 1."""
        return _score(self, meanings(name))


@lru_cache(8192)
def _score(naming: Naming, found: frozenset[str]) -> float:
    best = 0.0
    for needed, score in naming.needs:
        if not needed <= found:
            continue
        harmless = [*naming.harmless.split(), "external"] if score >= CLEAR else ()
        # In "user_karma" the unknown word is what the column holds, but in "food_rating" it only narrows it.
        discounts = {} if naming.strict or needed <= _SUBJECTS or needed == {"name"} else _DISCOUNTS
        for meaning in found - needed:
            score *= _HARMLESS if meaning in harmless else discounts.get(meaning, 0)
        best = max(best, score)
    return round(best, 6)


def _of_things(patterns: Mapping[str, float]) -> dict[str, float]:
    """A product is likelier to be what is reviewed than a hotel is, and a hotel than a shop."""
    kinds = {"item": 1.0, "thing": 0.96, "shop": 0.8}
    return {f"{kind} {rest}": share * of for kind, share in kinds.items() for rest, of in patterns.items()}


_PERSON = {
    "person id": 1.0,
    "uid id": 0.9,
    "email": 0.94,
    "person email": 0.96,
    "person number": 0.86,
    "login": 0.85,
    "person handle": 0.85,
    "person name": 0.8,
    "person": 0.79,
    "person link": 0.6,
}
_ITEM = _of_things({"id": 1.0, "number": 0.86, "": 0.82, "name": 0.8, "title": 0.79, "link": 0.65}) | {
    "parent item id": 1.05,
    "handle": 0.9,
    "sku": 0.88,
}
_NAME = _of_things({"name": 0.78, "title": 0.77}) | {"place name": 0.7}
_TIME = {"created time": 1.0, "time": 0.92, "created": 0.88, "published": 0.85}
_OF_REVIEW = "review comment "
_OF_VOTES = _OF_REVIEW + "count vote total up helpfulness"
_OF_TEXT = _OF_REVIEW + "text person description"
_OF_SIDE = _OF_TEXT + " score recommend top item thing shop"

REVIEW_ROLES = {
    "user": Naming(
        _PERSON | {"name": 0.4, "review name": 0.4}, _OF_REVIEW + "person name created published uid"
    ),
    "item": Naming(
        _ITEM
        | {
            "page id": 0.7,
            "place id": 0.9,
            "place name": 0.76,
            "subject id": 0.6,
            "subject name": 0.6,
            "location id": 0.6,
            "location name": 0.6,
        },
        "review item thing id uid",
    ),
    "rating": Naming(
        {"overall": 1.0, "overall rating": 1.04, "overall score": 1.04, "review rating": 1.0, "rating": 0.95}
        | {"person rating": 1.0, "review score": 0.94, "person score": 0.94, "score": 0.88}
        | {"total rating": 0.8, "total score": 0.7, "recommend": 0.55, "recommend up": 0.55}
        | {"recommend like": 0.55, "average rating": 0.45, "average score": 0.45}
        | {"count rating": 0.45, "review": 0.4, "comment": 0.4, "vote": 0.4, "total": 0.4},
        _OF_REVIEW + "person item thing rating score number order",
    ),
    "time": Naming(
        _TIME
        | {"review time": 1.03, "comment time": 1.0, "utc time": 1.12, "utc created": 1.12}
        | {"month": 0.56, "month year": 0.6, "review year": 0.55, "secondary": 0.4, "review": 0.3}
        | {"person review time": 1.0, "person comment time": 0.97},
        _OF_REVIEW + "created published time rating month day text",
    ),
    "title": Naming(
        {"review title": 1.0, "title": 0.92, "summary": 0.8, "review": 0.35, "comment": 0.35},
        _OF_REVIEW + "text rating",
    ),
    "text": Naming(
        {"review text": 1.0, "text": 0.94, "review": 0.9, "comment text": 0.88, "comment": 0.84}
        | {"review description": 0.9, "rating text": 0.7, "description": 0.6}
        | {"summary": 0.35, "secondary": 0.3, "rating": 0.35, "score": 0.3},
        _OF_TEXT + " item thing shop overall",
    ),
    "pros": Naming({"pros": 1.0, "positive": 0.97, "like": 0.8, "recommend": 0.4}, _OF_SIDE),
    "cons": Naming({"cons": 1.0, "negative": 0.97, "dislike": 0.8}, _OF_SIDE),
    "out_of": Naming({"top rating": 1.0, "top score": 1.0}, "other review", strict=True),
    "helpful": Naming(
        {"helpful": 1.0, "positive count": 0.95, "positive vote": 0.95, "vote up": 0.95, "like": 0.85}
        | {"helpfulness": 0.7, "vote": 0.6},
        _OF_VOTES,
    ),
    "unhelpful": Naming(
        {"unhelpful": 1.0, "helpful down": 1.0, "negative count": 0.95, "vote down": 0.95, "dislike": 0.85}
        | {"negative vote": 0.95},
        _OF_VOTES,
    ),
    "votes": Naming(
        {"total vote": 0.9, "total helpfulness": 0.9, "total comment count": 0.8, "vote": 0.58}
        | {"total": 0.55},
        "count",
        strict=True,
    ),
    "name": Naming(_NAME | {"name": 0.41, "title": 0.41}, "review item thing"),
    "status": Naming({"status": 1.0}, _OF_REVIEW + "published", strict=True),
    "published": Naming({"published": 1.0}, _OF_REVIEW, strict=True),
    "deleted": Naming({"deleted": 1.0}, _OF_REVIEW + "time", strict=True),
    "parent": Naming({"comment parent": 1.0}, "id", strict=True),
    "review_id": Naming({"review id": 1.0, "comment id": 0.9}),
    "alias": Naming({"email": 0.6, "person id": 0.6}, _OF_REVIEW + "person"),
    "gifted": Naming({"gifted": 1.0, "free item": 0.9, "free ?": 0.45}, _OF_REVIEW + "item person"),
    "retrieved": Naming({"retrieved": 1.0}, "time utc review"),
}
# In a list of products, a bare id, name or title can only be the product's.
CATALOGUE_ROLES = {
    "item": Naming(_ITEM | {"id": 0.77}, "item thing link id"),
    "name": Naming(_NAME | {"name": 0.76, "title": 0.75}, "item thing"),
}
ORDER_ROLES = {
    "user": Naming(_PERSON, "order person name"),
    "item": Naming(_ITEM | {"? number": 0.5}, "order item thing link id"),
    "time": Naming(_TIME | {"order time": 1.05, "order": 0.5}, "order created time utc"),
    "status": Naming({"status": 1.0}, "order"),
    "cancelled": Naming({"cancelled": 1.0}, "order time"),
    "order": Naming({"order id": 1.0, "order number": 0.95, "name": 0.6}, strict=True),
}
