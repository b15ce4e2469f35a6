"""Find the edits that also moved a review's date, where no review id ties the two versions together.

A person's later review of an item may be an edit or a second review. It is taken as an edit on either sign:

- The newer table lacks the earlier review, though it ``covers`` it.
- It is new, says something else, and still holds nine tenths of the earlier review's bigrams.

The earlier version is only withdrawn, so a later export that holds both brings it back.
"""

import re
from collections.abc import Iterable
from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl

from reviewrec.data.changes import rows_with
from reviewrec.data.guests import IS_GUEST
from reviewrec.io.reading.coverage import covers
from reviewrec.io.reading.identity import NONE, are_set_aside

_LEAST_BIGRAMS, _LEAST_KEPT = 5, 0.9
_COLUMNS = ("user", "item", "time", "changed", "review_id", "rating", "text")


def earlier_versions(new: pl.DataFrame, partners: np.ndarray, old: pl.DataFrame) -> np.ndarray:
    """Give for each new row the old row that it replaces under a later date, or ``NONE``.

    ``partners`` are the old rows that ``match`` has linked. Rows with a ``reason`` take no part.
    """
    found = np.full(len(new), NONE)
    is_held = are_set_aside(old).copy()
    is_held[partners[partners != NONE]] = True
    lacking = np.flatnonzero(~is_held)
    if not len(lacking := lacking[rows_with(old["user"].gather(lacking), new["user"])]):
        return found
    later = (
        new.select(*_COLUMNS, "reason").with_row_index("new").filter(pl.col("reason").is_null(), ~IS_GUEST)
    )
    pairs = later.join(old.select(_COLUMNS)[lacking].with_columns(old=lacking), on=["user", "item"]).filter(
        pl.col("time") > pl.col("time_right"),
        pl.col("changed_right").is_null() | (pl.col("changed") >= pl.col("changed_right")),
        pl.col("review_id").is_null() | pl.col("review_id_right").is_null(),
    )
    if pairs.is_empty():
        return found
    is_edit = covers(new, old, is_held, pairs["old"].to_numpy()) & ("posted" not in new)
    is_new = partners[pairs["new"].to_numpy()] == NONE
    differs = (pairs["text"] != pairs["text_right"]) | pairs["rating"].ne_missing(pairs["rating_right"])
    is_open = ~is_edit & is_new & differs.to_numpy()
    is_edit[is_open] = _keep_words(pairs.filter(is_open).select("text", "text_right").iter_rows())
    edits = pairs.filter(is_edit).sort("time", "time_right", "new", "old", descending=True)
    edits = edits.unique("new", keep="first", maintain_order=True).unique("old", keep="first")
    found[edits["new"].to_numpy()] = edits["old"].to_numpy()
    return found


def _keep_words(texts: Iterable[tuple[str, str]]) -> list[bool]:
    """Say of each text and its earlier one whether nearly all of the earlier's bigrams are still there."""

    @cache  # a person's many reviews of one item are all compared with each other
    def bigrams(text: str) -> set[tuple[str, str]]:
        return set(pairwise(re.findall(r"\w+", text.lower())))

    return [
        len(before) >= _LEAST_BIGRAMS and len(before & now) >= _LEAST_KEPT * len(before)
        for now, before in (map(bigrams, pair) for pair in texts)
    ]
