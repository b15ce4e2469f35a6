"""This module fits, runs and saves the blend, a regression on features of the two review histories."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field, field_validator

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import SIDES, Reviews, Side
from reviewrec.features.biases import pair_biases, tune_shrinkage
from reviewrec.models.blend.attribution import BlendAttributor
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.catalogue_prior import catalogue_prior
from reviewrec.models.blend.feature_matrix import feature_matrix
from reviewrec.models.blend.history_summaries import DAY, summarize
from reviewrec.models.blend.rating_distribution import RatingDistribution
from reviewrec.models.blend.regressor import RatingRegressor
from reviewrec.models.blend.text_features import ReviewTextFeatures, text_features_of
from reviewrec.models.blend.training_rows import learn_statistics, training_rows
from reviewrec.models.predictor import Predictor
from reviewrec.models.settings import Settings
from reviewrec.text.sentence_encoder import SentenceEncoder, forget_vectors
from reviewrec.training.boosted_trees import TrainingRows
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress
from reviewrec.training.resource_estimate import BLEND

_PAIRS_SUMMARIZED_AT_ONCE = 2**18
_PAIRS_AT_ONCE = 2**11  # whose features stay in a core's cache


class BlendSettings(Settings):
    """These are the blend's settings."""

    text: bool = Field(True, description="Read the reviews' words.")
    attention: bool = Field(False, description="Train a small MAHR too, so that timelines show attention.")
    trees: int = Field(200, ge=0, le=5000, description="The most boosted trees. Validation picks how many.")
    epochs: int = Field(6, ge=1, description="The most passes of that MAHR over the training reviews.")
    encoder: str | None = Field(
        None, min_length=1, description="The name or the folder of a pretrained sentence-transformers model."
    )

    @field_validator("encoder", mode="before")
    @classmethod
    def _found_from_anywhere(cls, name: object) -> object:
        if name and isinstance(name, str | Path):
            return str(Path(name).resolve() if Path(name).is_dir() else name)
        return name


class BlendPredictor(Predictor[BlendSettings]):
    """The blend regresses a rating on the user's and the item's past ratings and texts, overall and lately.

        1. text       per review: the rating that its words imply, its log length, its LSA vector ``[48]``
        2. residuals  per review: its rating and that text rating, less the other side's bias, and whether
                      it is a top or a low rating
        3. summary    per side: shrunk means of the residuals that the pair may read, and sums that decay
                      over half a day to 500 days; the user's profile t = Σ residual · item vector; the
                      item's mean LSA vector s
        4. features   both summaries, and matches such as ⟨t, s⟩ ``[66]``, as ``features.py`` lists them
        5. rating     = w · x + b, shrunk towards the two biases as far as validation suggests, plus boosted
                      trees on the residuals, where validation shows that they help

    ``predict`` adds ``low`` and ``high``, an 80% interval, and a probability for each rating, as ``p_1`` to
    ``p_5``. Without text or times, the features that need them are zero. An unknown user or item has an empty
    summary. Ages are scaled back once a shop has outlived its training period by a quarter, and none exceeds
    that period.
    """

    Settings = BlendSettings
    trains_on_workers = True
    cost = BLEND
    text: ReviewTextFeatures | None = None

    @property
    def reads_text(self) -> bool:
        """The blend reads text if it was allowed to and training had any."""
        return self.text is not None

    def fit(self, history: History, validation: Validation, progress: Progress) -> np.ndarray:
        """Fit the text models, the biases and the regression, and predict the validation pairs."""
        reviews, settings, seed = history.reviews, self.settings, self.settings.seed
        rated = reviews.ratings[reviews.targets]
        mean, std = rated.mean(), rated.std() or 1.0
        if settings.text and reviews.has_text:
            progress.note("Weighing words.")
            self.text = ReviewTextFeatures.learn(
                history, (reviews.ratings - mean) / std, seed, self._encoder()
            )
        progress.note("Blending.")
        text_features = text_features_of(self.text, history, np.arange(len(reviews)))
        self.statistics = learn_statistics(reviews, np.array([mean, std, *reviews.scale]), text_features)
        examples, _ = training_rows(self.statistics, history, text_features, validation, seed)
        rows = self._standardized(examples)
        held_out = np.concatenate(list(self._features(history, validation.pairs)))
        held_out_rows = self._standardized(TrainingRows(held_out, validation.ratings))
        linear = RatingRegressor.learn(rows)
        share = linear.supported_share(held_out_rows)
        self.regressor = linear.shrunk_to_biases(share).with_trees(rows, settings.trees, seed, held_out_rows)
        plain = pair_biases(history, validation.pairs, tune_shrinkage(history, validation))
        self.scores["mse_of_bias"] = validation.mse(plain.prediction)
        self._for_refit = text_features, validation, share
        return self.statistics.unstandardized(self.regressor.predict(held_out))

    def refit(self, history: History) -> None:
        """Learn all but the text models again, with the share and trees that validation chose."""
        reviews, seed = history.reviews, self.settings.seed
        text_features, validation, share = self._for_refit
        del self._for_refit
        self._remember(history, text_features)
        text_features = text_features_of(self.text, history, np.arange(len(reviews)))
        scale = np.array([*self.statistics.scale[:2], *reviews.scale])
        statistics = learn_statistics(reviews, scale, text_features)
        examples, exposure = training_rows(statistics, history, text_features, validation, seed)
        self.statistics = replace(statistics, exposure=exposure)
        rows = self._standardized(examples)
        linear = RatingRegressor.learn(rows).shrunk_to_biases(share)
        self.regressor = linear.with_trees(rows, len(self.regressor.trees), seed)
        self.distribution = RatingDistribution.learn(
            examples, self.regressor.predict(rows.features), reviews.scale
        )

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        """Predict a rating for each pair."""
        parts = map(self.regressor.predict, self._features(history, pairs))
        return self.statistics.unstandardized(np.concatenate(list(parts)))

    def catalogue_effects(self, history: History, pairs: Pairs, items: pl.Series) -> np.ndarray:
        """Give what each item's peers in the catalogue add to its rating. That fades as it gets reviews."""
        reviews, statistics = history.reviews, self.statistics
        if reviews.attributes.is_empty():
            return np.zeros(len(pairs))
        prior = catalogue_prior(statistics, reviews)
        share = statistics.prior_share(history.windows("item", pairs).counts)
        return statistics.scale[1] * share * prior.biases[prior.items.lookup(items)]

    def predict_distribution(
        self, history: History, pairs: Pairs, effects: np.ndarray
    ) -> tuple[np.ndarray, Arrays]:
        """Predict the ratings with the catalogue's ``effects``, and their intervals and probabilities."""
        table, start = np.empty((1 + len(self.distribution.columns), len(pairs))), 0
        table[0] = effects / self.statistics.scale[1]
        for part in self._features(history, pairs):
            columns = table[:, start : (start := start + len(part))]
            columns[0] += self.regressor.predict(part)
            columns[1:] = self.distribution.predict(part, columns[0])
        ratings = self.statistics.unstandardized(table[0])
        return ratings, dict(zip(self.distribution.columns, table[1:], strict=True))

    def attributor(self, history: History, pair: Pairs) -> BlendAttributor:
        """Give the occlusion attributor of one pair."""
        return BlendAttributor(history, pair, self.predict, self.text, self.statistics, self.regressor)

    def _features(self, history: History, pairs: Pairs) -> Iterator[np.ndarray]:
        """Compute the feature matrix of each run of pairs in turn."""
        for part in slices(len(pairs), _PAIRS_SUMMARIZED_AT_ONCE):
            some = pairs.take(part)
            today = history.days_of(some)
            (users, user_of), (items, item_of) = (
                self._summaries(history, side, some, today) for side in SIDES
            )
            for run in slices(len(some), _PAIRS_AT_ONCE):
                user, item = users[user_of[run]], items[item_of[run]]
                yield feature_matrix(self.statistics, user, item, some.codes["item"][run], today[run])

    def _summaries(
        self, history: History, side: Side, pairs: Pairs, today: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Give summaries, and the one that each pair has. That of a whole history is cached."""
        of = partial(summarize, self.statistics, side, history, partial(text_features_of, self.text, history))
        codes, windows = pairs.codes[side], history.windows(side, pairs)
        whole = windows.hide_from == windows.hide_to
        entities, places = np.unique(np.where(whole, codes, -1), return_inverse=True)
        summaries = history.cached_summary(side, self.statistics, entities, of)
        # Sums can be decayed onwards from an entity's last review, but not back into its history.
        rest = np.flatnonzero(~whole | (today < summaries[places, DAY]))
        if len(rest):
            places[rest] = len(summaries) + np.arange(len(rest))
            summaries = np.concatenate([summaries, of(windows.take(rest), today[rest])])
        return summaries, places

    def _encoder(self) -> SentenceEncoder | None:
        return SentenceEncoder(self.settings.encoder, self.device) if self.settings.encoder else None

    def forget_texts(self, reviews: Reviews, rows: np.ndarray) -> None:
        """Delete these rows' sentence embeddings from the encoder's cache."""
        if self.settings.encoder:
            forget_vectors(reviews.documents(rows))

    def _standardized(self, rows: TrainingRows) -> TrainingRows:
        mean, std = self.statistics.scale[:2]
        return rows._replace(labels=(rows.labels - mean) / std)

    def _remember(self, history: History, text_features: np.ndarray) -> None:
        if self.text:
            history.cache.per_review.put(self.text, np.arange(len(text_features)), text_features)

    def to_arrays(self) -> Arrays:
        """Give the arrays to save."""
        arrays = self.statistics.to_arrays() | self.regressor.to_arrays() | self.distribution.to_arrays()
        return arrays | (self.text.to_arrays() if self.text else {})

    def load_arrays(self, arrays: Arrays) -> None:
        """Take back what ``to_arrays`` gave."""
        self.statistics = BiasStatistics.from_arrays(arrays)
        self.regressor = RatingRegressor.from_arrays(arrays)
        self.distribution = RatingDistribution.from_arrays(arrays)
        if "vocabulary" in arrays:
            self.text = ReviewTextFeatures.from_arrays(arrays, self._encoder())

    def review_arrays(self, history: History) -> Arrays:
        """Give every review's text features, so that a loaded model need not compute them."""
        rows = np.arange(len(history.reviews))
        return {"evidence": text_features_of(self.text, history, rows)} if self.text else {}

    def load_review_arrays(self, history: History, arrays: Arrays) -> None:
        """Put the saved text features into the history's cache."""
        if self.text:
            self._remember(history, arrays["evidence"])
