"""What a review is about, as a short vector whose directions tell items apart."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reviewrec.data.ragged import ranges
from reviewrec.kernels.jit import kernel
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents

SIZE = 48
_ENOUGH_TOKENS = 25_000_000
_MOST_ITEMS = 5000
_FEWEST_DOCUMENTS = 3


@dataclass(frozen=True, eq=False)
class ItemLSA:
    """subject = Σ_w idf_w v_w / √(Σ_w idf_w²) - c, over a document's distinct words; zero without any.

    The v_w come from the leading singular vectors of the items × words matrix. A subject is linear in its
    document, so an item's is the mean of its reviews', for whichever reviews a prediction may read.

    Attributes:
        rarity: idf_w, ``[words]``.
        vectors: v_w, ``[words, SIZE]``, and then c.
    """

    rarity: np.ndarray
    vectors: np.ndarray

    @classmethod
    def learn(cls, documents: Documents, words: int, items: np.ndarray, seed: int) -> ItemLSA:
        from scipy import sparse
        from sklearn.preprocessing import normalize
        from sklearn.utils.extmath import randomized_svd

        popular = np.argsort(-np.bincount(items), kind="stable")[:_MOST_ITEMS]
        rows = np.flatnonzero(np.isin(items, popular))
        rows = rows[:: 1 + int(documents.lengths[rows].sum()) // _ENOUGH_TOKENS]
        places, offsets = ranges(documents.starts[rows], documents.ends[rows])
        distinct, offsets = _distinct(documents.ids[places], offsets, words)
        counts = np.bincount(distinct, minlength=words)
        rarity = np.log1p(len(rows) / (counts + 1)).astype(np.float32) * (counts >= _FEWEST_DOCUMENTS)
        rarity[UNKNOWN_WORD] = 0
        bags = normalize(sparse.csr_array((rarity[distinct], distinct, offsets), shape=(len(rows), words)))
        owners = np.unique(items[rows], return_inverse=True)[1]
        totals = normalize(
            sparse.csr_array((np.ones(len(rows), np.float32), (owners, np.arange(len(rows))))) @ bags
        )

        # Square roots keep an item's few commonest words, such as its name, from deciding everything.
        # A weight per word then comes as near to them as a linear map can.
        damped = normalize(totals.sqrt())
        damping = (damped * totals).sum(axis=0) / ((totals * totals).sum(axis=0) + 1e-9)
        _, strength, basis = randomized_svd(damped, min(SIZE + 1, *damped.shape), n_iter=2, random_state=seed)
        # The first direction is what all reviews share. The rest are half whitened.
        basis = basis[1:] * damping / np.sqrt(strength[1:, None] + 1e-3)
        vectors = np.pad(basis.T, ((0, 0), (0, SIZE - len(basis)))).astype(np.float32)
        centre = np.asarray(bags.sum(axis=0) @ vectors) / max(1, np.count_nonzero(bags.sum(axis=1)))
        return cls(rarity, np.vstack([vectors, centre], dtype=np.float32))

    def read(self, documents: Documents) -> np.ndarray:
        """``[R, SIZE]``."""
        return _read(documents.ids, documents.starts, documents.ends, self.rarity, self.vectors)

    def word_effects(self, ids: np.ndarray) -> np.ndarray:
        """One document's subject less that without each of its tokens, ``[T, SIZE]``. A repeat has none."""
        words, places, counts = np.unique(ids, return_inverse=True, return_counts=True)
        rarity = self.rarity[words].astype(float)[:, None]
        terms = np.hstack([rarity * self.vectors[words], rarity**2, rarity > 0])
        sums = terms.sum(axis=0) - np.vstack([np.zeros(terms.shape[1]), terms * (counts == 1)[:, None]])
        totals, length, weighty = np.hsplit(sums, [SIZE, SIZE + 1])
        subjects = (totals / np.sqrt(length.clip(min=1e-12)) - self.vectors[-1]) * (weighty > 0)
        return (subjects[0] - subjects[1:])[places].astype(np.float32)


@kernel
def _distinct(ids: np.ndarray, offsets: np.ndarray, words: int) -> tuple[np.ndarray, np.ndarray]:
    """Each document's words once. Overwrites ``ids``."""
    last_seen, shorter, kept = np.full(words, -1), np.zeros_like(offsets), 0
    for document in range(len(offsets) - 1):
        for at in range(offsets[document], offsets[document + 1]):
            word = ids[kept] = ids[at]
            kept += last_seen[word] != document
            last_seen[word] = document
        shorter[document + 1] = kept
    return ids[:kept], shorter


@kernel
def _read(
    ids: np.ndarray, starts: np.ndarray, ends: np.ndarray, rarity: np.ndarray, vectors: np.ndarray
) -> np.ndarray:
    subjects, last_seen = np.zeros((len(starts), SIZE), np.float32), np.full(len(rarity), -1, np.int32)
    for document in range(len(starts)):
        subject, length = subjects[document], 0.0
        for word in ids[starts[document] : ends[document]]:
            if last_seen[word] != document:
                last_seen[word], weight = document, rarity[word]
                length += weight**2
                for column in range(SIZE):
                    subject[column] += weight * vectors[word, column]
        for column in range(SIZE if length else 0):
            subject[column] = subject[column] / np.sqrt(length) - vectors[-1, column]
    return subjects
