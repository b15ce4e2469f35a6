"""Save what a history derives from its reviews, so that opening a folder need not sort and hash them all."""

import zlib
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from reviewrec.data import codes, copies, history, reviews, sorted_index
from reviewrec.data.arrays import Arrays, with_prefix
from reviewrec.data.reviews import SIDES


def to_arrays(known: history.History) -> Arrays:
    """Give the codes of the ids, the marks of copies, and the sorted indexes."""
    groups = {f"{side}_ids": ids.to_arrays() for side, ids in known.reviews.ids.items()}
    groups |= {"copies": known.reviews.copies._asdict()}
    groups |= {f"by_{side}": known.index(side)._asdict() for side in SIDES}
    arrays = {
        f"{group}/{name}": np.asarray(each) for group, own in groups.items() for name, each in own.items()
    }
    return arrays | {"version": np.array([_version()])}


def history_of(known: reviews.Reviews, rule: history.Rule, arrays: Arrays) -> history.History:
    """Give the history of saved reviews. Arrays that other code has derived are not used."""
    if not arrays or arrays["version"].item() != _version():
        return history.History(known, rule)
    ids = {
        side: codes.Ids.from_arrays(
            with_prefix(arrays, f"{side}_ids/"), known.frame[side], known.roster.get(side)
        )
        for side in SIDES
    }
    known.adopt(ids, copies.Copies(**with_prefix(arrays, "copies/")))
    indexes: dict[history.Order, sorted_index.SortedIndex] = {}
    for side in SIDES:
        own = with_prefix(arrays, f"by_{side}/")
        indexes[side] = sorted_index.SortedIndex(own["rows"], own["offsets"], own["keys"], len(known))
    return history.History(known, rule, indexes)


@cache
def _version() -> int:
    """Give a checksum of the code that derives the arrays. Polars' hashes may change with its version."""
    modules = codes, copies, history, reviews, sorted_index
    sources = (Path(str(module.__file__)).read_bytes() for module in modules)
    return zlib.crc32(b"".join([pl.__version__.encode(), *sources]))
