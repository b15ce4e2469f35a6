"""This module describes items by the terms of their catalogue entries, as in content-based filtering.

An item's peers are the items that share its terms. What is true of them is the best guess for an item of
which nothing else is known.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.attribute_roles import Role, columns_for
from reviewrec.data.attributes import NO, YES, as_numbers
from reviewrec.data.catalogue import elements
from reviewrec.data.codes import Ids, pair_keys
from reviewrec.data.families import SIZE_WORDS
from reviewrec.data.memo import while_alive
from reviewrec.data.ragged import offsets_of, ranges
from reviewrec.features.linalg import unit, weighted_sums

_LONGEST_LABEL = 40  # characters, on average. Longer values are prose.
_CHARACTERS_READ = 600
_PRICE_STEP = 1.5
_ID_BANDS = 8
_PEER_PRIOR = 3.0  # peers, at which a term's mean counts half
_SLOPE_PRIOR, _SLOPE_PRECISION = 0.3, 0.1
_NO_DETAILS: tuple[Role, ...] = ("parent", "sold_out", "in_stock", "backorder", "bookkeeping")


class TermMatrix(NamedTuple):
    """This sparse matrix of items by terms has TF-IDF rows of unit length.

    Attributes:
        items, terms, weights: The entries, sorted by item. Item ``i``'s start at ``offsets[i]``.
        postings: The entries' places, sorted by term. Term ``t``'s start at ``term_offsets[t]``.
    """

    items: np.ndarray
    terms: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    postings: np.ndarray
    term_offsets: np.ndarray

    @classmethod
    def of(cls, items: np.ndarray, terms: np.ndarray, size: int) -> TermMatrix:
        """Build it for so many items from pairs of item and term codes, each of which counts once."""
        keys = np.sort(pair_keys(items, terms))
        keys = keys[np.diff(keys, prepend=-1) > 0]
        items, terms = keys >> 32, keys & (2**32 - 1)
        frequency = np.bincount(terms)
        weights = np.log((size + 1) / frequency[terms])
        weights /= np.sqrt(np.bincount(items, weights**2))[items]
        return cls(
            items,
            terms,
            weights.astype(np.float32),
            offsets_of(np.bincount(items, minlength=size)),
            np.sort(pair_keys(terms, np.arange(len(terms)))) & (2**32 - 1),
            offsets_of(frequency),
        )

    def cosines(self, item: int, other: TermMatrix | None = None) -> np.ndarray:
        """Compare one item with all, in this matrix or in an ``other`` that has the same terms."""
        other, own = other or self, slice(*self.offsets[item : item + 2])
        places, offsets = ranges(
            *(other.term_offsets.take(self.terms[own] + end, mode="clip") for end in (0, 1))
        )
        entries = other.postings[places]
        products = other.weights[entries] * np.repeat(self.weights[own], np.diff(offsets))
        return np.bincount(other.items[entries], products, len(other.offsets) - 1)

    def peer_means(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Give each item the weighted mean of the other items' values over its terms, shrunk towards 0."""
        sums, totals = (
            np.bincount(self.terms, each)[self.terms] - each
            for each in ((values * weights)[self.items], weights[self.items])
        )
        return np.bincount(self.items, self.weights**2 * sums / (totals + _PEER_PRIOR), len(values))

    def peer_vectors(self, vectors: np.ndarray, weights: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Give some items the mean over their terms of each term's mean vector, as Rocchio's method does.

        ``weights`` is 0 for an item that has no row in ``vectors``.
        """
        peers = self.items[self.postings]
        shares = (
            weights[peers] / (np.bincount(self.terms, weights[self.items]) + 1)[self.terms[self.postings]]
        )
        centroids = weighted_sums(
            vectors, peers.clip(max=len(vectors) - 1), shares.astype(np.float32)[:, None], self.term_offsets
        )[:, 0]
        entries, offsets = ranges(self.offsets[items], self.offsets[items + 1])
        return weighted_sums(centroids, self.terms[entries], self.weights[entries, None] ** 2, offsets)[:, 0]


class ItemDescriptions(NamedTuple):
    """Each kind of term has its own matrix. ``details`` are tags, other labels and the words of prose.

    Of numbers only the price is read: a catalogue's ratings and counts of sales are outcomes, and would tell
    an evaluation the future.
    """

    brand: TermMatrix
    category: TermMatrix
    name: TermMatrix
    details: TermMatrix
    price: TermMatrix
    flags: TermMatrix

    @classmethod
    def of(cls, items: Ids, names: pl.DataFrame, attributes: pl.DataFrame) -> ItemDescriptions:
        """Describe some items, under their codes."""
        described, kinds = _entries(names, attributes)
        codes = items.lookup(described)
        return cls(
            *(
                TermMatrix.of(codes[rows[codes[rows] >= 0]], terms[codes[rows] >= 0], len(items))
                for rows, terms in kinds
            )
        )

    def peer_vectors(self, vectors: np.ndarray, weights: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Guess the directions of some items' vectors from those of their peers of every kind."""
        return unit(np.sum([terms.peer_vectors(vectors, weights, items) for terms in self], axis=0))


def id_bands(items: Ids) -> TermMatrix:
    """Cut the ids, in numerical order, into overlapping bands.

    Shops number their products as they list them, so the bands tell new launches from old products that
    nobody happened to review. An id is fixed before any rating, unlike a flag such as ``new``.
    """
    ids, size = items.names.to_frame("id"), len(items)
    order = ids.select(pl.arg_sort_by(pl.col("id").str.len_chars(), "id")).to_series().to_numpy()
    halves = 2 * _ID_BANDS * np.arange(size) // size
    return TermMatrix.of(np.tile(order.astype(np.int64), 2), np.r_[halves, halves + 1], size)


def peer_regression(
    kinds: Sequence[TermMatrix], values: np.ndarray, weights: np.ndarray, importance: np.ndarray | None = None
) -> np.ndarray:
    """Predict how far each item's value lies from the mean, from other items alone: stacked target encoding.

    Each kind of term gives the mean of the item's peers, and a ridge regression weighs those means. No item
    is its own peer, so a kind that tells nothing gets no weight. ``weights`` is 0 for an unknown value.
    ``importance`` takes their place in the regression, and the predictions then average zero under it.
    """
    values = values - weights @ values / max(weights.sum(), 1e-9)
    table = np.column_stack([terms.peer_means(values, weights) for terms in kinds])
    if importance is not None:
        shares = importance / max(importance.sum(), 1e-9)
        table, weights = table - shares @ table, shares * weights.sum()
    weighted = table.T * weights
    gram = weighted @ table + _SLOPE_PRECISION * np.eye(len(kinds))
    return table @ np.linalg.solve(gram, weighted @ values + _SLOPE_PRECISION * _SLOPE_PRIOR).clip(0, 1)


@while_alive
def _entries(
    names: pl.DataFrame, attributes: pl.DataFrame
) -> tuple[pl.Series, list[tuple[np.ndarray, np.ndarray]]]:
    """Give the ids of the described items and, for each kind of term, its entries' rows and term codes."""
    items = Ids(pl.concat([attributes["item"], names["item"]])).names
    table, named = (
        items.to_frame("item").join(each, on="item", how="left", maintain_order="left")
        for each in (attributes, names)
    )
    brands, categories, prices = (columns_for(table, role) for role in ("brand", "category", "price"))
    used = {
        *brands,
        *categories,
        *prices,
        *(name for role in _NO_DETAILS for name in columns_for(table, role)),
    }
    others = [table[name] for name in table.columns[1:] if name not in used]
    kinds = (
        [table[name].str.to_lowercase() for name in brands[:1]],
        [_path_parts(table[name]) for name in categories],
        [_words(named["name"].str.replace_all(SIZE_WORDS, " "))],
        [_details(column) for column in others if _describes(column)],
        [band for name in prices[:1] for band in _price_bands(table[name])],
        [_flag(column) for column in others if column.drop_nulls().str.to_lowercase().is_in(YES + NO).all()],
    )
    return items, list(map(_coded, kinds))


def _coded(columns: list[pl.Series]) -> tuple[np.ndarray, np.ndarray]:
    """Give the row and the code of each term, in columns that hold a term or a list of terms in each cell."""
    parts = [pl.DataFrame(schema={"row": pl.UInt32, "term": pl.String})]
    for column in columns:
        part = column.to_frame("term").with_row_index("row")
        parts.append(part.explode("term") if column.dtype.is_nested() else part)
    entries = pl.concat(parts).filter(pl.col("term") != "")
    return entries["row"].to_numpy(), Ids(entries["term"]).codes


def _flag(cells: pl.Series) -> pl.Series:
    return f"{cells.name}=" + cells.str.to_lowercase().is_in(YES).cast(pl.String)


def _words(texts: pl.Series) -> pl.Series:
    words = texts.str.replace_all("<[^>]*>", " ").str.head(_CHARACTERS_READ).str.to_lowercase()
    return words.str.replace_all(r"(\p{L}{3})s\b", "$1").str.extract_all(r"\p{Han}|[\p{L}\p{N}&&\P{Han}]{2,}")


def _path_parts(cells: pl.Series) -> pl.Series:
    """Split categories such as ``Home > Kitchen`` and ``Drama|War``."""
    return (
        elements(cells).list.join("|").str.to_lowercase().str.extract_all(r"[^>|/,\s](?:[^>|/,]*[^>|/,\s])?")
    )


def _describes(cells: pl.Series) -> bool:
    """Say whether a column holds words, and not mostly numbers or flags."""
    values = cells.drop_nulls().head(1000)
    is_word = as_numbers(values).is_null() & ~values.str.to_lowercase().is_in(YES + NO)
    return bool(2 * is_word.sum() > len(values))


def _details(cells: pl.Series) -> pl.Series:
    values = elements(cells)
    lengths = values.explode().drop_nulls().str.len_chars().to_numpy()
    if lengths.sum() > _LONGEST_LABEL * len(lengths):
        return _words(values.list.join(" "))
    return values.list.eval(f"{cells.name}=" + pl.element().str.to_lowercase())


def _price_bands(cells: pl.Series) -> list[pl.Series]:
    """Give each price two overlapping bands, so that neighbours across the edge of one share the other."""
    steps = as_numbers(elements(cells).list.first()).clip(lower_bound=0.01).log(_PRICE_STEP)
    return [((steps + shift).floor() - shift).cast(pl.String) for shift in (0, 0.5)]
