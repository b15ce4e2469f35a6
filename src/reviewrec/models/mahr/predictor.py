"""Train and run MAHR, the multi-level attentional and hybrid-prediction-based recommender."""

from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import Reviews, Side
from reviewrec.errors import SettingsError
from reviewrec.models.mahr.attention import MAHRAttentionReader
from reviewrec.models.mahr.attribution import MAHRAttributor
from reviewrec.models.mahr.network import MAHRNetwork, Tower
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.mahr.votes import VoteRegression
from reviewrec.models.towers import NetworkSpec, TowerPredictor
from reviewrec.nn.towers import ReviewInputs, TowerNetwork
from reviewrec.text.vocabulary import Documents
from reviewrec.training.examples import Validation
from reviewrec.training.joint_task import JointTask
from reviewrec.training.loop import TrainingTask
from reviewrec.training.progress import Progress
from reviewrec.training.tower_data import ReviewSource, TowerTrainingData

_VALIDATION_SAMPLE = 4000


class MAHRPredictor(TowerPredictor[MAHRSettings]):
    """MAHR rates a pair from the words of the user's and the item's other reviews.

    Two towers of one shape, with separate weights, read the two histories. For review l, with word vectors
    x_t ``[D]`` and the ID embedding e_l of its other party:

        1. s_t  = σ(Σ_j a_j · x_{t+j} + b)                     word attention
        2. O_l  = max_t ReLU(Σ_k W_k s_{t+k} x_{t+k} + b)      ``[filters]``
        3. a_l  = softmax_l(hᵀ ReLU(W_O O_l + W_u e_l + b_1) + b_2)   review attention
        4. Y    = W_0 Σ_l a_l O_l + b_0                        ``[factors]``; learned for an empty history
        5. z    = [X_user ; Y_item],  y = FM(z) + NN(z)

    The ``paper`` preset rates low + (high - low) · σ(y). By default the rating is a
    ``BaseRating`` plus 0.1 y standard deviations; O_l is centred and joined by the review's rating and the
    rating that its words imply; and the empty history's vector takes part in every softmax. The item tower's
    attention scores correct those of a ``VoteRegression``, and are trained to predict helpful votes too.
    ``words_share`` of the gap between a history's implied and actual ratings is added to the rating, and
    validation decides how much of the whole correction to use.

    An unknown user or item has an empty history. Reviews without any text are refused.
    """

    Settings = MAHRSettings
    network: MAHRNetwork
    votes: VoteRegression | None = None

    def fit(self, history: History, validation: Validation, progress: Progress) -> np.ndarray | None:
        if self.settings.joint_training and self.job.workers:
            raise SettingsError("Workers train the towers in turn. Leave out either them or joint_training.")
        return super().fit(history, validation, progress)

    def _new_task(self, network: TowerNetwork, data: TowerTrainingData) -> TrainingTask:
        return JointTask(network, data) if self.settings.joint_training else super()._new_task(network, data)

    def _training_source(self, reviews: Reviews, documents: Documents) -> ReviewSource:
        if not self.settings.learns_votes:
            return super()._training_source(reviews, documents)
        self.votes, votes = VoteRegression.learn(reviews)
        source = self.review_source(reviews, documents.take)
        items = source("item", np.arange(len(reviews)))
        items = items._replace(votes=torch.as_tensor(votes, dtype=torch.float32, device=self.device))
        return lambda side, rows: items.take(rows) if side == "item" else source(side, rows)

    def review_source(self, reviews: Reviews, documents: Callable[[np.ndarray], Documents]) -> ReviewSource:
        plain = super().review_source(reviews, documents)

        def source(side: Side, rows: np.ndarray) -> ReviewInputs:
            inputs = plain(side, rows)
            if side == "user" or self.votes is None:
                return inputs
            scores = self.votes.predict(reviews, rows, inputs.documents.lengths > 0)
            return inputs._replace(base_scores=torch.from_numpy(scores).float().to(self.device))

        return source

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | (self.votes.to_arrays() if self.votes else {})

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self.votes = VoteRegression.from_arrays(arrays) if self.settings.learns_votes else None

    def attention_reader(self, history: History) -> MAHRAttentionReader:
        return MAHRAttentionReader(self, history)

    def _build(self, spec: NetworkSpec) -> TowerNetwork:
        return MAHRNetwork(self.settings, spec)

    def attributor(self, history: History, pair: Pairs) -> MAHRAttributor:
        return MAHRAttributor(self, history, pair)

    def _other_loss(self, validation: Validation, progress: Progress) -> Callable[[], float] | None:
        if not self.settings.stop_on_words or validation.reviews is None:
            return None
        progress.note("The best epoch is also judged by how well it tells a review's rating from its words.")
        sample = slice(None, None, 1 + len(validation.ratings) // _VALIDATION_SAMPLE)
        documents = self.encode(validation.reviews.documents(validation.reviews.targets[sample]))
        ratings = self.standardized(validation.ratings[sample])

        def error(tower: Tower) -> float:
            implied = tower.implied_rating(tower.encoder(self.network.vectors, documents).features)
            return self.spread**2 * float(nn.functional.mse_loss(implied, ratings))

        return lambda: (error(self.network.user) + error(self.network.item)) / 2
