"""This module reads the selling points that a catalogue lists for its products."""

import polars as pl

from reviewrec.data.attributes import words_of
from reviewrec.data.catalogue import elements

# Tags are not among these, as a shop often keeps them for its own use.
_NAMES = frozenset({"highlight", "highlights", "features", "benefits", "bullets"})
_MOST_SHOWN, _LONGEST = 3, 80
_MARKUP = r"[\[\]<>{}]"


def highlight_columns(attributes: pl.DataFrame) -> list[str]:
    """List the attributes that hold selling points."""
    return [name for name in attributes.columns[1:] if _NAMES.intersection(words_of(name)[-1:])]


def shown_highlights(attributes: pl.DataFrame) -> pl.Series:
    """Give the first few selling points in each row of the attributes as one text, or null for none."""
    if not (names := highlight_columns(attributes)):
        return pl.Series(dtype=pl.String).extend_constant(None, len(attributes))
    point = pl.element().str.strip_chars(" .").str.replace_all(": ", " ")
    is_fit = point.str.contains(r"\p{L}") & ~point.str.contains(_MARKUP) & (point.str.len_chars() <= _LONGEST)
    points = elements(attributes[names[0]]).list.eval(point.filter(is_fit))
    return points.list.head(_MOST_SHOWN).list.join("; ").replace("", None)
