"""The blend: how its parts are learned, run and saved."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from pydantic import Field, field_validator

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.ragged import slices
from reviewrec.data.reviews import SIDES, Reviews, Side
from reviewrec.features.biases import pair_biases, tune_shrinkage
from reviewrec.models.blend.attribution import BlendAttributor
from reviewrec.models.blend.bias_statistics import BiasStatistics
from reviewrec.models.blend.features import features
from reviewrec.models.blend.history_summaries import DAY, summarize
from reviewrec.models.blend.rating_distribution import RatingDistribution
from reviewrec.models.blend.regressor import RatingRegressor
from reviewrec.models.blend.text_features import ReviewTextFeatures, evidence_of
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
    """The default model: who is generous and what is good, told from stars and words, now and lately.

        1. evidence   per review: the rating that its words imply, its length, its subject ``[48]``
        2. marks      per review: its rating and that verdict, less the other party's bias, and whether it is
                      a top or a low rating
        3. summary    per side: shrunk means of the marks that the pair may read, and sums that fade over half
                      a day to 500 days; the user's taste t = Σ residual · subject; the item's mean subject s
        4. features   both summaries, and matches such as ⟨t, s⟩ ``[62]``
        5. rating     = w · x + b, plus boosted trees on what is left, where validation shows that they help

    ``predict`` adds ``low`` and ``high``, an 80% interval, and a probability for each rating, as ``p_1`` to
    ``p_5``. Without text or times, the features that need them are zero. An unknown user or item has an empty
    summary.
    """

    Settings = BlendSettings
    trains_on_workers = True
    cost = BLEND
    evidence: ReviewTextFeatures | None = None

    @property
    def reads_text(self) -> bool:
        return self.evidence is not None

    def fit(self, history: History, validation: Validation, progress: Progress) -> np.ndarray:
        from reviewrec.models.blend.training_rows import learn_ground, training_rows

        reviews, settings, seed = history.reviews, self.settings, self.settings.seed
        rated = reviews.ratings[reviews.targets]
        centre, spread = rated.mean(), rated.std() or 1.0
        if settings.text and reviews.has_text:
            progress.note("Weighing words.")
            self.evidence = ReviewTextFeatures.learn(
                history, (reviews.ratings - centre) / spread, seed, self._encoder()
            )
        progress.note("Blending.")
        evidence = evidence_of(self.evidence, history, np.arange(len(reviews)))
        self.ground = learn_ground(reviews, np.array([centre, spread, *reviews.scale]), evidence, seed)
        rows = self._standardized(training_rows(self.ground, history, evidence, validation, seed))
        held_out = np.concatenate(list(self._features(history, validation.pairs)))
        checks = self._standardized(TrainingRows(held_out, validation.ratings))
        self.combiner = RatingRegressor.learn(rows).with_trees(rows, settings.trees, seed, checks)
        plain = pair_biases(history, validation.pairs, tune_shrinkage(history, validation))
        self.scores["mse_of_bias"] = validation.mse(plain.prediction)
        self._held_over = evidence, validation
        return self.ground.unstandardized(self.combiner.predict(held_out))

    def refit(self, history: History) -> None:
        """Everything but the text models is learned again, with as many trees as validation chose."""
        from reviewrec.models.blend.training_rows import learn_ground, training_rows

        reviews, seed = history.reviews, self.settings.seed
        evidence, validation = self._held_over
        del self._held_over
        self._remember(history, evidence)
        evidence = evidence_of(self.evidence, history, np.arange(len(reviews)))
        self.ground = learn_ground(
            reviews, np.array([*self.ground.scale[:2], *reviews.scale]), evidence, seed
        )
        examples = training_rows(self.ground, history, evidence, validation, seed)
        rows = self._standardized(examples)
        self.combiner = RatingRegressor.learn(rows).with_trees(rows, len(self.combiner.trees), seed)
        self.stars = RatingDistribution.learn(examples, self.combiner.predict(rows.features), reviews.scale)

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        parts = map(self.combiner.predict, self._features(history, pairs))
        return self.ground.unstandardized(np.concatenate(list(parts)))

    def predict_distribution(self, history: History, pairs: Pairs) -> tuple[np.ndarray, Arrays]:
        table, start = np.empty((1 + len(self.stars.columns), len(pairs))), 0
        for part in self._features(history, pairs):
            columns = table[:, start : (start := start + len(part))]
            columns[0] = self.combiner.predict(part)
            columns[1:] = self.stars.predict(part, columns[0])
        ratings = self.ground.unstandardized(table[0])
        return ratings, dict(zip(self.stars.columns, table[1:], strict=True))

    def attributor(self, history: History, pair: Pairs) -> BlendAttributor:
        return BlendAttributor(history, pair, self.predict, self.evidence, self.ground, self.combiner)

    def _features(self, history: History, pairs: Pairs) -> Iterator[np.ndarray]:
        """Of each run of pairs in turn."""
        for part in slices(len(pairs), _PAIRS_SUMMARIZED_AT_ONCE):
            some = pairs.take(part)
            today = history.days_of(some)
            (users, user_of), (items, item_of) = (
                self._summaries(history, side, some, today) for side in SIDES
            )
            for run in slices(len(some), _PAIRS_AT_ONCE):
                user, item = users[user_of[run]], items[item_of[run]]
                yield features(self.ground, user, item, some.codes["item"][run], today[run])

    def _summaries(
        self, history: History, side: Side, pairs: Pairs, today: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Summaries, and the one that each pair has. That of a whole history is remembered."""
        of = partial(
            summarize, self.ground, side, history.reviews, partial(evidence_of, self.evidence, history)
        )
        codes, windows = pairs.codes[side], history.windows(side, pairs)
        whole = windows.hide_from == windows.hide_to
        entities, places = np.unique(np.where(whole, codes, -1), return_inverse=True)
        summaries = history.whole(side, self.ground, entities, of)
        # Sums can be faded onwards from an entity's last review, but not back into its history.
        rest = np.flatnonzero(~whole | (today < summaries[places, DAY]))
        if len(rest):
            places[rest] = len(summaries) + np.arange(len(rest))
            summaries = np.concatenate([summaries, of(windows.take(rest), today[rest])])
        return summaries, places

    def _encoder(self) -> SentenceEncoder | None:
        return SentenceEncoder(self.settings.encoder, self.device) if self.settings.encoder else None

    def forget_texts(self, reviews: Reviews, rows: np.ndarray) -> None:
        if self.settings.encoder:
            forget_vectors(reviews.documents(rows))

    def _standardized(self, rows: TrainingRows) -> TrainingRows:
        centre, spread = self.ground.scale[:2]
        return rows._replace(labels=(rows.labels - centre) / spread)

    def _remember(self, history: History, evidence: np.ndarray) -> None:
        if self.evidence:
            history.cache.per_review.put(self.evidence, np.arange(len(evidence)), evidence)

    def to_arrays(self) -> Arrays:
        arrays = self.ground.to_arrays() | self.combiner.to_arrays() | self.stars.to_arrays()
        return arrays | (self.evidence.to_arrays() if self.evidence else {})

    def load_arrays(self, arrays: Arrays) -> None:
        self.ground = BiasStatistics.from_arrays(arrays)
        self.combiner, self.stars = (
            RatingRegressor.from_arrays(arrays),
            RatingDistribution.from_arrays(arrays),
        )
        if "vocabulary" in arrays:
            self.evidence = ReviewTextFeatures.from_arrays(arrays, self._encoder())

    def review_arrays(self, history: History) -> Arrays:
        rows = np.arange(len(history.reviews))
        return {"evidence": evidence_of(self.evidence, history, rows)} if self.evidence else {}

    def load_review_arrays(self, history: History, arrays: Arrays) -> None:
        if self.evidence:
            self._remember(history, arrays["evidence"])
