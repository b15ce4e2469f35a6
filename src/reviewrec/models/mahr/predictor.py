"""Train and run MAHR, the multi-level attentional and hybrid-prediction-based recommender."""

from collections.abc import Callable

from torch import nn

from reviewrec.data.history import History, Pairs
from reviewrec.models.mahr.attention import MAHRAttentionReader
from reviewrec.models.mahr.attribution import MAHRAttributor
from reviewrec.models.mahr.network import MAHRNetwork, Tower
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import NetworkSpec, TowerPredictor
from reviewrec.nn.towers import TowerNetwork
from reviewrec.training.examples import Validation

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
    rating that its words imply; and the empty history's vector takes part in every softmax.

    An unknown user or item has an empty history. Reviews without any text are refused.
    """

    Settings = MAHRSettings
    network: MAHRNetwork

    def attention_reader(self, history: History) -> MAHRAttentionReader:
        return MAHRAttentionReader(self, history)

    def _build(self, spec: NetworkSpec) -> TowerNetwork:
        return MAHRNetwork(self.settings, spec)

    def attributor(self, history: History, pair: Pairs) -> MAHRAttributor:
        return MAHRAttributor(self, history, pair)

    def _other_loss(self, validation: Validation) -> Callable[[], float] | None:
        if not self.settings.stop_on_words or validation.reviews is None:
            return None
        sample = slice(None, None, 1 + len(validation.ratings) // _VALIDATION_SAMPLE)
        documents = self.encode(validation.reviews.documents(validation.reviews.targets[sample]))
        ratings = self.standardized(validation.ratings[sample])

        def error(tower: Tower) -> float:
            implied = tower.implied_rating(tower.encoder(self.network.vectors, documents).features)
            return self.spread**2 * float(nn.functional.mse_loss(implied, ratings))

        return lambda: (error(self.network.user) + error(self.network.item)) / 2
