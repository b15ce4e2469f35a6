"""Predict a review's rating from its own words, by ridge regression on TF-IDF vectors."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from pydantic import Field
from scipy import sparse

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.errors import DataError
from reviewrec.models.base_rating import BaseRating
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import Settings
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents, Vocabulary
from reviewrec.training.examples import Validation, training_examples
from reviewrec.training.progress import Progress

_VOCABULARY_SIZE, _MAX_WORDS = 30_000, 1000
_MAX_REVIEWS = 100_000  # bounds the memory of the matrix
_PENALTIES = 16 / 2.0 ** np.arange(8)


@dataclass(frozen=True)
class TfidfRidge:
    """This is the regression of ``RidgePredictor``.

    Attributes:
        terms: The sorted keys of the words and word pairs that two or more training reviews hold.
        idf: Each term's inverse document frequency.
        weights: One for each term, then the base rating's, then the intercept.
    """

    vocabulary: Vocabulary
    terms: np.ndarray
    idf: np.ndarray
    weights: np.ndarray

    @classmethod
    def learn(
        cls,
        history: History,
        validation: Validation,
        base_rating: BaseRating,
        seed: int,
        penalty: float | None = None,
    ) -> TfidfRidge:
        """Fit the regression. Without a ``penalty``, halve it until the validation error rises."""
        from sklearn.linear_model import Ridge  # a slow import, which predicting does without

        reviews = history.reviews
        rows = np.sort(np.random.default_rng(seed).permutation(reviews.targets)[:_MAX_REVIEWS])
        vocabulary, documents = Vocabulary.learn(reviews.texts(rows), _VOCABULARY_SIZE, _MAX_WORDS)
        term_counts = _count_terms(documents, len(vocabulary))
        keys, counts = np.unique(term_counts.indices, return_counts=True)
        idf = 1 + np.log((1 + len(rows)) / (1 + counts[counts > 1]))
        model = cls(vocabulary, keys[counts > 1], idf.astype(np.float32), np.zeros(0))
        inputs = model._inputs(term_counts, base_rating.predict(history, history.training_pairs(rows)))
        held_out = model._inputs(
            model._count(validation.pairs), base_rating.predict(history, validation.pairs)
        )
        fits: list[tuple[float, Ridge]] = []
        for alpha in [penalty] if penalty else _PENALTIES:
            ridge = Ridge(alpha, solver="sparse_cg", tol=1e-3).fit(inputs, reviews.ratings[rows])
            fits.append((validation.mse(ridge.predict(held_out)), ridge))
            if len(fits) > 1 and fits[-1][0] > fits[-2][0]:
                break
        best = min(fits, key=lambda fit: fit[0])[1]
        return replace(model, weights=np.append(best.coef_, best.intercept_))

    def predict(self, pairs: Pairs, base_rating: np.ndarray) -> np.ndarray:
        """Predict a rating for each pair, from its own review and its base rating."""
        return self._inputs(self._count(pairs), base_rating) @ self.weights[:-1] + self.weights[-1]

    def _count(self, pairs: Pairs) -> sparse.csr_array:
        assert pairs.documents is not None
        return _count_terms(self.vocabulary.encode(pairs.documents, _MAX_WORDS), len(self.vocabulary))

    def _inputs(self, term_counts: sparse.csr_array, base_rating: np.ndarray) -> sparse.csr_array:
        counts = term_counts.tocoo()
        columns = np.searchsorted(self.terms, counts.col)
        known = np.append(self.terms, -1)[columns] == counts.col
        columns = columns[known]
        values = (1 + np.log(counts.data[known])) * self.idf[columns]
        rows = counts.row[known]
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        tfidf = sparse.csr_array((values, (rows, columns)), (len(base_rating), len(self.terms)))
        return sparse.hstack([tfidf, sparse.csr_array(base_rating[:, None])], format="csr")

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        arrays = {"terms": self.terms, "idf": self.idf, "weights": self.weights}
        return {f"ridge.{k}": v for k, v in (arrays | {"vocabulary": self.vocabulary.to_array()}).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> TfidfRidge:
        """Take back what ``to_arrays`` gave."""
        vocabulary = Vocabulary.from_array(arrays["ridge.vocabulary"])
        return cls(vocabulary, *(arrays[f"ridge.{name}"] for name in ("terms", "idf", "weights")))


def _count_terms(documents: Documents, words: int) -> sparse.csr_array:
    """Count each document's known words, in column w, and its pairs of them, in column ``words`` · v + w."""
    ids, owner = documents.ids.astype(np.int64), documents.owners
    known = ids != UNKNOWN_WORD
    paired = known[:-1] & known[1:] & (owner[:-1] == owner[1:])
    rows = np.r_[owner[known], owner[1:][paired]]
    columns = np.r_[ids[known], (words * ids[:-1] + ids[1:])[paired]]
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(documents), words**2))


def require_texts(documents: pl.Series | None, model: str, instead: str) -> None:
    """Refuse pairs that come without the reviews that a non-causal model reads."""
    if documents is None or (documents == "").all():
        raise DataError(
            f"The model {model} is non-causal: it reads the review whose rating it predicts, "
            f"and these pairs have no text. Add a text column, or use {instead}."
        )


class RidgeSettings(Settings):
    """These settings configure the ridge regression."""

    penalty: float | None = Field(None, gt=0, le=1e6, description="λ. Unset: chosen on validation.")
    signals: bool = Field(True, description="Add recent ratings and shared taste to the bias model.")


class RidgePredictor(Predictor[RidgeSettings]):
    """Predict r = w · x + a · base rating + b, by ridge regression on the review that is being rated.

    x has (1 + log count) · idf for each word and each pair of adjacent words, and is scaled to length 1. The
    ``BaseRating`` stands for the user and the item, as it does in the networks. The model is non-causal.
    """

    Settings = RidgeSettings
    needs = frozenset({"text"})

    @property
    def causal(self) -> bool:
        return False

    def fit(self, history: History, validation: Validation, progress: Progress) -> None:
        settings = self.settings
        examples = training_examples(history, validation, rehearse_future=False, seed=settings.seed)
        self.base_rating, _ = BaseRating.learn(history, examples, validation, settings.signals)
        self.ridge = TfidfRidge.learn(history, validation, self.base_rating, settings.seed, settings.penalty)

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        require_texts(pairs.documents, "ridge", "bias")
        return self.ridge.predict(pairs, self.base_rating.predict(history, pairs))

    def to_arrays(self) -> Arrays:
        return self.base_rating.to_arrays() | self.ridge.to_arrays()

    def load_arrays(self, arrays: Arrays) -> None:
        self.base_rating, self.ridge = BaseRating.from_arrays(arrays), TfidfRidge.from_arrays(arrays)
