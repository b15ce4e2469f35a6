"""This module embeds text by latent semantic analysis: a truncated SVD of the items' TF-IDF matrix."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.ragged import offsets_of, runs
from reviewrec.data.reviews import Reviews
from reviewrec.features.item_documents import ItemDocuments
from reviewrec.features.linalg import randomized_eigh, unit, weighted_sums
from reviewrec.kernels.allocation import empty, full, zeros
from reviewrec.kernels.jit import kernel
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents, Vocabulary

_COMPONENTS = 128
_ENOUGH_ITEMS = 4_000
_TOKENS_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class ItemLSA:
    """The vector of a group of reviews is Σ_w t_w · components[w] - mean, or zero if it has no known word.

    Here t = unit(idf_w · log(1 + the group's reviews that hold w)). The components are learned with one group
    for each item, so they tell items apart. The ranker embeds such groups, and the blend single reviews.

    Attributes:
        idf: Each word's inverse item frequency, ``[V]``.
        components: The leading right singular vectors, ``[V, size]``.
        mean: The projection of the average group, ``[size]``.
    """

    vocabulary: Vocabulary
    idf: np.ndarray
    components: np.ndarray
    mean: np.ndarray

    @classmethod
    def learn(cls, reviews: Reviews, sample: ItemDocuments, rng: np.random.Generator) -> ItemLSA:
        """Factor the TF-IDF matrix of the most reviewed items in a sample of the reviews."""
        from scipy.sparse import csr_array

        busiest = np.argsort(-np.bincount(reviews.ids["item"].codes), kind="stable")[:_ENOUGH_ITEMS]
        sample, size = sample.take(np.isin(sample.items, busiest)), len(sample.vocabulary)
        groups = offsets_of(np.unique(sample.items, return_counts=True)[1])
        _, words, _ = _tf_idf(sample.documents, groups, np.ones(size, np.float32))
        frequency = np.bincount(words, minlength=size)
        idf = (np.log(len(groups) / (frequency + 1)) * (frequency > 1)).astype(np.float32)
        table = csr_array(_tf_idf(sample.documents, groups, idf), (len(groups) - 1, size))

        def transposed(vectors: np.ndarray) -> np.ndarray:
            return table.T @ (vectors - vectors.mean(axis=0))

        def gram(vectors: np.ndarray) -> np.ndarray:
            product = table @ transposed(vectors)
            return product - product.mean(axis=0)

        left, _ = randomized_eigh(gram, table.shape[0], _COMPONENTS, rng)
        components = np.ascontiguousarray(unit(transposed(left).T).T)
        return cls(sample.vocabulary, idf, components, table.mean(axis=0) @ components)

    def truncated(self, mean: np.ndarray) -> ItemLSA:
        """Keep as many of the leading components as another ``mean`` has, and centre on that."""
        return ItemLSA(self.vocabulary, self.idf, np.ascontiguousarray(self.components[:, : len(mean)]), mean)

    def transform(self, documents: Documents, groups: np.ndarray | None = None) -> np.ndarray:
        """Embed each run of documents between two of the offsets ``groups``, or else each document."""
        groups = np.arange(len(documents) + 1) if groups is None else groups
        vectors = np.zeros((len(groups) - 1, len(self.mean)), np.float32)
        for run in runs(np.diff(offsets_of(documents.lengths)[groups]), _TOKENS_AT_ONCE):
            weights, words, offsets = _tf_idf(documents, groups[run.start : run.stop + 1], self.idf)
            sums = weighted_sums(self.components, words, weights[:, None], offsets)[:, 0]
            vectors[run] = (sums - self.mean) * (np.diff(offsets) > 0)[:, None]
        return vectors

    def item_vectors(self, sample: ItemDocuments, items: int) -> np.ndarray:
        """Embed each of so many items' reviews together, at unit length."""
        return unit(self.transform(sample.documents, sample.offsets(items)))

    def word_effects(self, ids: np.ndarray) -> np.ndarray:
        """Give one document's vector less that without each of its tokens, ``[T, size]``."""
        words, places, counts = np.unique(ids, return_inverse=True, return_counts=True)
        idf, size = self.idf[words].astype(float)[:, None], len(self.mean)
        terms = np.hstack([idf * self.components[words], idf**2, idf > 0])
        # A word that is repeated stays in the document without any one of its tokens.
        sums = terms.sum(axis=0) - np.vstack([np.zeros(terms.shape[1]), terms * (counts == 1)[:, None]])
        totals, squares, known = np.hsplit(sums, [size, size + 1])
        vectors = (totals / np.sqrt(squares.clip(min=1e-12)) - self.mean) * (known > 0)
        return (vectors[0] - vectors[1:])[places].astype(np.float32)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        weights = {"rarity": self.idf, "directions": self.components, "centre": self.mean}
        return {"vocabulary": self.vocabulary.to_array(), **weights}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> ItemLSA:
        """Take back what ``to_arrays`` gave."""
        vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        return cls(vocabulary, arrays["rarity"], arrays["directions"], arrays["centre"])


def _tf_idf(documents: Documents, groups: np.ndarray, idf: np.ndarray) -> tuple[np.ndarray, ...]:
    """Give each group's t as a row of a CSR matrix: weights, words and offsets."""
    tokens = documents.take(slice(groups[0], groups[-1])).lengths.sum()
    return _weigh(documents.ids, documents.starts, documents.ends, groups, idf, tokens)


@kernel
def _weigh(
    ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, groups: np.ndarray, idf: np.ndarray, tokens: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights, words = empty(tokens + 1, np.float32), empty(tokens + 1, np.int64)
    offsets, filled = zeros(len(groups), np.int64), 0
    last_document, counts = full(len(idf), -1, np.int32), zeros(len(idf), np.int32)
    for group in range(len(groups) - 1):
        for document in range(groups[group], groups[group + 1]):
            for word in ids[starts[document] : ends[document]]:
                # Branch-free: a word that is not new to the group is overwritten by the next one.
                new = (word != UNKNOWN_WORD) & (idf[word] != 0) & (last_document[word] != document)
                words[filled], last_document[word] = word, document
                filled += new & (counts[word] == 0)
                counts[word] += new
        squares = 0.0
        for place in range(offsets[group], filled):
            word = words[place]
            weights[place] = idf[word] if counts[word] == 1 else idf[word] * np.log2(1 + counts[word])
            squares += weights[place] ** 2
            counts[word] = 0
        for place in range(offsets[group], filled):
            weights[place] /= np.sqrt(squares)
        offsets[group + 1] = filled
    return weights[:filled], words[:filled], offsets
