"""This module takes dot products of the rows of matrices: of one row with many, or of pairs of rows."""

from __future__ import annotations

import numpy as np

from reviewrec.data.codes import pair_keys
from reviewrec.data.ragged import owners_of, ranges
from reviewrec.features.item_descriptions import TermMatrix
from reviewrec.features.linalg import row_dots

Numbers = int | np.ndarray | slice
"""Products are compared as one with a slice or an array of others, or as the pairs of two arrays."""


def dots(vectors: np.ndarray, own: Numbers, others: Numbers) -> np.ndarray:
    """Give the dot products of one row with others, or of each of some rows with its other."""
    if isinstance(own, np.ndarray):
        return row_dots(vectors[own], vectors[others])
    return (vectors @ vectors[own])[others]


def products_of_rows(first: TermMatrix, second: TermMatrix, own: Numbers, others: Numbers) -> np.ndarray:
    """Give the dot products of the ``own`` rows of one matrix with the ``others`` of a second."""
    if isinstance(own, int):
        return first.cosines(own, second)[others]
    (left, offsets), (right, other_offsets) = (
        ranges(terms.offsets[:-1][each], terms.offsets[1:][each])
        for terms, each in ((first, own), (second, others))
    )
    keys = [
        pair_keys(owners_of(ends), terms)
        for terms, ends in ((first.terms[left], offsets), (second.terms[right], other_offsets))
    ]
    places = keys[1].searchsorted(keys[0])
    shared = np.append(keys[1], -1)[places] == keys[0]
    products = first.weights[left[shared]] * second.weights[right[places[shared]]]
    return np.bincount(keys[0][shared] >> 32, products, len(offsets) - 1)
