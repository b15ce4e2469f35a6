"""What an item's reviews talk about, as a vector: latent semantic analysis with one document per item."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reviewrec.data.history import Windows
from reviewrec.data.ragged import offsets_of, ranges, runs
from reviewrec.data.reviews import Reviews
from reviewrec.features.linalg import leading, unit
from reviewrec.kernels.jit import kernel
from reviewrec.recommend.interactions import weighted_sums
from reviewrec.text.vocabulary import Documents, Vocabulary

SIZE = 128
_WORDS = 16_000
_TOKENS_PER_REVIEW = 200
_REVIEWS_PER_ITEM = 48
_FEWEST_PER_ITEM = 4
_ENOUGH_REVIEWS = 400_000
_ENOUGH_ITEMS = 4_000
_TOKENS_AT_ONCE = 2**22


@dataclass(frozen=True)
class Excerpts:
    """Some rows of a table in words, sorted by item."""

    rows: np.ndarray
    items: np.ndarray
    documents: Documents

    def take(self, index: np.ndarray | slice) -> Excerpts:
        return Excerpts(self.rows[index], self.items[index], self.documents.take(index))


@dataclass(frozen=True, eq=False)
class Wording:
    """An item's vector is unit(Σ_w t_w · directions[w] - centre).

    Here t = unit(rarity_w · log(1 + the item's reviews that hold w)).

    Attributes:
        vocabulary: As ``Vocabulary.to_array`` gives it.
        rarity: Each word's inverse item frequency, ``[V]``.
        directions: ``[V, SIZE]``.
        centre: ``[SIZE]``.
    """

    vocabulary: np.ndarray
    rarity: np.ndarray
    directions: np.ndarray
    centre: np.ndarray

    @classmethod
    def learn(cls, reviews: Reviews, rng: np.random.Generator) -> tuple[Wording, Excerpts]:
        """From each item's earliest reviews, which are returned too."""
        from scipy.sparse import csr_array

        codes = reviews.ids["item"].codes
        counts = np.bincount(codes)
        caps = range(_REVIEWS_PER_ITEM, _FEWEST_PER_ITEM, -1)
        cap = next((cap for cap in caps if counts.clip(max=cap).sum() <= _ENOUGH_REVIEWS), _FEWEST_PER_ITEM)
        rows = np.lexsort((reviews.days, codes))[_first(offsets_of(counts), cap)[0]]
        vocabulary, documents = Vocabulary.learn(reviews.documents(rows), _WORDS, _TOKENS_PER_REVIEW)
        excerpts = Excerpts(rows, codes[rows], documents)

        busiest = np.argsort(-counts, kind="stable")[:_ENOUGH_ITEMS]
        sample = excerpts.take(np.isin(excerpts.items, busiest))
        _, offsets, words, _ = _weigh(sample, np.ones(len(vocabulary), np.float32))
        spread = np.bincount(words, minlength=len(vocabulary))
        rarity = (np.log(len(offsets) / (spread + 1)) * (spread > 1)).astype(np.float32)
        _, offsets, words, weights = _weigh(sample, rarity)
        table = csr_array((weights, words, offsets), (len(offsets) - 1, len(vocabulary)))

        def back(vectors: np.ndarray) -> np.ndarray:
            return table.T @ (vectors - vectors.mean(axis=0))

        def gram(vectors: np.ndarray) -> np.ndarray:
            product = table @ back(vectors)
            return product - product.mean(axis=0)

        directions = np.ascontiguousarray(unit(back(leading(gram, table.shape[0], SIZE, rng)[0]).T).T)
        return cls(vocabulary.to_array(), rarity, directions, table.mean(axis=0) @ directions), excerpts

    def vectors(self, excerpts: Excerpts, items: int) -> np.ndarray:
        """``[items, SIZE]``, and zero for an item with no known word."""
        vectors = np.zeros((items, SIZE), np.float32)
        offsets = offsets_of(np.bincount(excerpts.items, minlength=items))
        tokens = np.diff(offsets_of(excerpts.documents.lengths)[offsets])
        for run in runs(tokens, _TOKENS_AT_ONCE):
            part = excerpts.take(slice(offsets[run.start], offsets[run.stop]))
            owners, bounds, words, weights = _weigh(part, self.rarity)
            sums = weighted_sums(self.directions, words, weights[:, None], bounds)[:, 0]
            vectors[owners] = unit(sums - self.centre) * (np.diff(bounds) > 0)[:, None]
        return vectors

    def read(self, reviews: Reviews, windows: Windows) -> np.ndarray:
        """The vectors of the items that own these windows."""
        places, offsets = _first(windows.offsets, _REVIEWS_PER_ITEM)
        rows = windows.rows[places]
        documents = self._vocabulary.encode(reviews.documents(rows), _TOKENS_PER_REVIEW)
        excerpts = Excerpts(rows, np.repeat(windows.entity, np.diff(offsets)), documents)
        return self.vectors(excerpts, len(windows.entity))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary.from_array(self.vocabulary)


def _first(offsets: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    return ranges(offsets[:-1], np.minimum(offsets[1:], offsets[:-1] + most))


def _weigh(excerpts: Excerpts, rarity: np.ndarray) -> tuple[np.ndarray, ...]:
    """The items that occur, and their t as a sparse table: offsets, words and weights."""
    owners, counts = np.unique(excerpts.items, return_counts=True)
    documents = excerpts.documents
    offsets, words, reviews = _count(
        documents.ids, documents.starts, documents.ends, offsets_of(counts), rarity, documents.lengths.sum()
    )
    weights = np.log1p(reviews) * rarity[words]
    owner = np.repeat(np.arange(len(owners)), np.diff(offsets))
    lengths = np.sqrt(np.bincount(owner, weights**2)).astype(np.float32)
    return owners, offsets, words, weights / lengths[owner]


@kernel
def _count(
    ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, bounds: np.ndarray, rarity: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each run of documents, the words that carry weight, and how many of the documents hold each."""
    offsets, words, counts = (
        np.zeros(len(bounds), np.int64),
        np.zeros(most, np.int64),
        np.zeros(most, np.float32),
    )
    # Both count from 1, so that 0 means never.
    last_document, last_place = np.zeros(len(rarity), np.int64), np.zeros(len(rarity), np.int64)
    filled = 0
    for item in range(len(bounds) - 1):
        for document in range(bounds[item], bounds[item + 1]):
            for token in range(starts[document], ends[document]):
                word = ids[token]
                if word == 0 or rarity[word] == 0 or last_document[word] == document + 1:
                    continue
                last_document[word] = document + 1
                if last_place[word] <= offsets[item]:
                    words[filled] = word
                    filled += 1
                    last_place[word] = filled
                counts[last_place[word] - 1] += 1
        offsets[item + 1] = filled
    return offsets, words[:filled], counts[:filled]
