"""This module reads the selling points that a catalogue lists for its products, and words them."""

import re
from functools import lru_cache
from itertools import chain

import polars as pl

from reviewrec.data.attributes import words_of
from reviewrec.data.catalogue import elements
from reviewrec.text.sentences import listed

# Tags are not among these, as a shop often keeps them for its own use.
_NAMES = frozenset({"highlight", "highlights", "features", "benefits", "bullets"})
_LONGEST, _MOST_PURPOSES, _MOST_LEADS = 80, 3, 2
_UNFIT = r"[\[\]<>{};]"
_PURPOSE = r"^(\w+ for):? (.+)"
# A statement is in sentence case. "Vegan" and "Hyaluronic Acid" are labels, which make no sentence.
_STATEMENT = r"^\p{Lu}\S* (?:\S+ )*\p{Ll}\S*$"
# A product is not "good for" one of these, but against it.
_TROUBLE = re.compile(
    r"(dry|dull|oili|puffi|red|rough)ness|(dark |loss of |uneven ).+|.+ loss|anti-age?ing"
    r"|acne|blemishes|breakouts|damage|dandruff|fine lines|frizz|pores|wrinkles"
)
_LIST = re.compile(r",? (?:and|&) |, ")
_SEPARATOR = "; "


def highlight_columns(attributes: pl.DataFrame) -> list[str]:
    """List the attributes that hold selling points."""
    return [name for name in attributes.columns[1:] if _NAMES.intersection(words_of(name)[-1:])]


def shown_highlights(attributes: pl.DataFrame) -> pl.Series:
    """Join each row's selling points that state a purpose or make a statement, or give null for none."""
    if not (names := highlight_columns(attributes)):
        return pl.Series(dtype=pl.String).extend_constant(None, len(attributes))
    point = pl.element().str.strip_chars(" .")
    is_fit = ~point.str.contains(_UNFIT) & (point.str.len_chars() <= _LONGEST)
    is_fit &= point.str.contains(f"{_PURPOSE}|{_STATEMENT}")
    return (
        elements(attributes[names[0]]).list.eval(point.filter(is_fit)).list.join(_SEPARATOR).replace("", None)
    )


def stated_purposes(points: pl.Series) -> pl.DataFrame:
    """Split each selling point such as "Good for: Bread" into a ``lead`` and a ``purpose``, or give nulls.

    A list stands for its first part, so "Gas, Electric, Ceramic Hobs" is for "gas hobs".
    """
    parts = points.str.to_lowercase().str.strip_chars(" .").str.extract_groups(_PURPOSE)
    table = parts.struct.rename_fields(["lead", "purpose"]).struct.unnest()
    return table.with_columns(pl.col("purpose").str.replace(",.* ", " "))


def each_point(highlights: str) -> list[str]:
    """Split some ``shown_highlights``."""
    return highlights.split(_SEPARATOR)


@lru_cache(2**12)
def as_sentence(highlights: str, subject: str | None = None) -> str:
    """Word the first of some ``shown_highlights`` or, if it states a purpose, the purposes of two leads.

    So "Good for: Pores; Best for Oily Skin; Good for: Acne" is "Targets pores and acne. Best for oily skin."
    """
    points = each_point(highlights)
    stated = [re.match(_PURPOSE, point) for point in points]
    if not stated[0]:
        return f"{points[0]}."
    purposes = dict[str, list[str]]()
    for found in filter(None, stated):
        purposes.setdefault(found[1], []).append(found[2])
    first, *others = list(purposes.items())[:_MOST_LEADS]
    return " ".join([_of_purposes(*first, subject), *(_of_purposes(*each, None) for each in others)])


def _of_purposes(lead: str, purposes: list[str], subject: str | None) -> str:
    # A list may end in the noun of all its parts, as "Dry, Combo, Normal Skin" does, so it stands alone.
    parts = _LIST.split(purposes[0])
    if len(parts) == 1:
        single = (re.split(r"(?<=\w\w)/(?=\w\w)", each) for each in purposes if not _LIST.search(each))
        parts = list(dict.fromkeys(chain(*single)))[:_MOST_PURPOSES]
    parts = [re.sub(r"\b[A-Z][a-z]+\b", lambda word: word[0].lower(), part) for part in parts]
    if all(map(_TROUBLE.fullmatch, parts)):
        troubles = listed([re.sub("^anti-", "signs of ", part) for part in parts])
        return f"{subject} targets {troubles}." if subject else f"Targets {troubles}."
    return f"{subject} is {lead.lower()} {listed(parts)}." if subject else f"{lead} {listed(parts)}."
