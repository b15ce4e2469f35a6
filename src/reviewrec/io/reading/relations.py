"""Compare two columns of one table, on a sample of its rows."""

import re
from statistics import fmean

import polars as pl

from reviewrec.io.reading.numbers import parse_ratings
from reviewrec.io.reading.profiles import SAMPLE_ROWS, Profile, spread

_FIRST_ROWS, _FEWEST_CHANGES = 200, 2
_ENOUGH_WORDS = 100
_WORD = r"[\u0e00-\u0eff\u3040-\ud7af]|[^\W\d]+"  # In Thai and East Asian scripts, each character counts.


def determines(first: Profile, second: Profile) -> bool:
    """Tell whether rows that agree in the first column all but always agree in the second, blanks aside."""
    cells = {"first": spread(first.column, SAMPLE_ROWS), "second": spread(second.column, SAMPLE_ROWS)}
    pairs = pl.DataFrame(cells).drop_nulls().filter(pl.all_horizontal(True, pl.col(pl.String) != ""))
    pairs = pairs.select(pl.all().hash())
    return pairs.n_unique() <= 1.02 * pairs["first"].n_unique()


def varies_within(items: pl.Series, column: pl.Series) -> bool:
    """Tell whether the first rows already show items with several values, which spares a longer look."""
    pairs = {
        pair
        for pair in zip(*(each.head(_FIRST_ROWS).to_list() for each in (items, column)), strict=True)
        if all(cell and cell == cell for cell in pair)
    }
    return len(pairs) > _FEWEST_CHANGES + len({item for item, _ in pairs})


def describes(content: Profile, item: Profile) -> bool:
    """Tell whether a column is the same each time that an item recurs, as the item's mean rating is."""
    if (
        content is item
        or not (content.is_flat and item.is_flat)
        or varies_within(item.column, content.column)
    ):
        return False
    if not item.cells or len(content.cells) < 10:
        return False
    return content.unique < 0.5 and item.unique < 0.5 and determines(item, content)


def is_name_of(content: Profile, item: Profile) -> bool:
    """Tell whether a column has one value for each item, in a table where some items recur."""
    if content is item or not item.cells:
        return False
    if item.unique == 1:
        return content.are_names and content.column.name.lower() == "title"
    return content.distinct > max(1, item.distinct / 2) and determines(item, content)


def overlap(first: Profile, second: Profile) -> bool:
    """Tell whether one column repeats the words of another, as a shortened or a cleaned copy does."""
    rows = zip(spread(first.column, 50), spread(second.column, 50), strict=True)
    words = [[set(re.findall(r"\w+", str(cell).lower())) - {"none"} for cell in row] for row in rows]
    shares = [len(one & two) / min(len(one), len(two)) for one, two in words if one and two]
    return bool(shares) and fmean(shares) > 0.6


def in_other_language(first: Profile, second: Profile) -> bool:
    """Tell whether the first column has hardly a word that the second uses anywhere."""
    one, two = (re.findall(_WORD, " ".join(each.cells).lower()) for each in (first, second))
    shared = sum(map(set(two).__contains__, one))
    return min(len(one), len(two)) >= _ENOUGH_WORDS and shared < len(one) / 20


def agree(role: str, first: Profile, second: Profile) -> bool:
    """Tell whether two columns would give much the same reading in a role, or the second only has less."""
    if role in ("user", "item"):
        return determines(first, second) or determines(second, first)
    if role == "text":
        return overlap(first, second)
    both = pl.DataFrame({"first": spread(first.column, 100), "second": spread(second.column, 100)})
    both = both.filter(pl.all_horizontal(pl.all().cast(pl.String) != ""))
    one, two = map(Profile, both)
    if not one.cells or len(one.cells) != len(two.cells):
        return first.filled > second.filled
    if role == "time":
        apart = (one.times - two.times).dt.total_hours().abs()
        return (apart <= 24).sum() >= 0.8 * apart.count()
    return parse_ratings(one.sample).equals(parse_ratings(two.sample))
