"""Predict ratings from the latent Dirichlet allocation (LDA) topics of an item's reviews."""

from typing import Any, ClassVar, TypeVar

import numpy as np
from pydantic import Field

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews, Side
from reviewrec.features.lda import LDATopics
from reviewrec.models.baselines.als import FactorPredictor, FactorSettings
from reviewrec.models.baselines.bias import BiasSettings
from reviewrec.text.vocabulary import Vocabulary
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress


class LDASettings(FactorSettings, BiasSettings):
    """These settings configure the LDA topics and the regression on them."""

    paper: ClassVar[dict[str, Any]] = {"factors": 10, "alpha": 0.1, "residual": False}

    factors: int = Field(10, ge=1, le=1024, description="The number of topics.")
    alpha: float = Field(0.1, gt=0, le=1, description="The Dirichlet prior on an item's topic mix.")
    vocabulary_size: int = Field(3000, ge=1, le=200_000, description="The commonest words to keep.")
    max_words: int = Field(300, ge=1, le=100_000, description="Tokens read from the start of each review.")
    residual: bool = Field(True, description="Predict the residual over the bias model.")


L = TypeVar("L", bound=LDASettings)


class TopicPredictor(FactorPredictor[L]):
    """This factor model centres an item vector's prior on the topic mix of its readable reviews."""

    needs = frozenset({"text"})

    @property
    def _biased(self) -> bool:
        return self.settings.residual

    def fit(self, history: History, validation: Validation, progress: Progress) -> None:
        reviews, settings = history.reviews, self.settings
        self.topics = LDATopics.learn(
            reviews.documents(),
            reviews.ids["item"].codes,
            topics=settings.factors,
            alpha=settings.alpha,
            words=settings.vocabulary_size,
            max_words=settings.max_words,
            seed=settings.seed,
        )
        super().fit(history, validation, progress)

    def _prior_means(
        self, reviews: Reviews, side: Side, rows: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray | float:
        if side == "user":
            return 0.0
        distinct, members = np.unique(rows, return_inverse=True)
        return self.topics.mixes(reviews.documents(distinct), members, offsets)

    def to_arrays(self) -> Arrays:
        topics = {"vocabulary": self.topics.vocabulary.to_array(), "topics": self.topics.counts}
        return super().to_arrays() | topics

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        self.topics = LDATopics(vocabulary, arrays["topics"], self.settings.alpha, self.settings.max_words)


class LDAPredictor(TopicPredictor[LDASettings]):
    """Predict r = μ + b_u + b_i + p_u · θ_i; the ``paper`` preset has no b_u or b_i.

    θ_i ``[factors]`` is the topic mix of the item's reviews, read as one document, and p_u is the user's
    preference for each topic, by ridge regression. An item without words has an even mix.
    """

    Settings = LDASettings

    def _penalties(self, penalty: float) -> dict[Side, float]:
        return {"user": penalty, "item": np.inf}
