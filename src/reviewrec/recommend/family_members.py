"""This module goes from a family to its members: the one to show for it, and the reviews of them all."""

import numpy as np

from reviewrec.data.codes import pair_keys
from reviewrec.data.ragged import owners_of, ranges
from reviewrec.features.bursts import in_burst
from reviewrec.recommend.catalogue import Catalogue


def leading_members(catalogue: Catalogue, allowed: np.ndarray) -> np.ndarray:
    """Give, by each family's number, its allowed member of the usual size that is picked most."""

    def ranked_members() -> np.ndarray:
        members = np.flatnonzero(np.bincount(catalogue.families)[catalogue.families] > 1)
        return members[np.lexsort((-catalogue.counts[members], np.isin(members, catalogue.products.sized)))]

    members, leading = catalogue.cached(leading_members, ranked_members), np.arange(len(catalogue.items))
    members = members[allowed[members]]
    families, first = np.unique(catalogue.families[members], return_index=True)
    leading[families] = members[first]
    return leading


def usual_members(catalogue: Catalogue) -> np.ndarray:
    """Give the ``leading_members`` of all the items, available or not."""
    return catalogue.cached(usual_members, lambda: leading_members(catalogue, catalogue.exists))


def reviews_of(catalogue: Catalogue, families: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the rows of some families' reviews, a shared one or a burst once, and their families' places."""

    def by_family() -> tuple[np.ndarray, np.ndarray]:
        of_codes = catalogue.families[catalogue.numbers]
        codes = np.argsort(of_codes, kind="stable")
        return codes, of_codes[codes]

    if not len(families):
        return families, families
    codes, heads = catalogue.cached(reviews_of, by_family)
    places, offsets = ranges(heads.searchsorted(families), heads.searchsorted(families, "right"))
    windows = catalogue.history.full_windows("item", codes[places])
    owners = np.repeat(owners_of(offsets), np.diff(windows.offsets))
    keys = pair_keys(owners, catalogue.history.reviews.copies.original[windows.rows])
    once = np.sort(np.unique(keys, return_index=True)[1])
    once = once[~in_burst(catalogue.history, windows.rows[once], but_first=True)]
    return windows.rows[once], owners[once]
