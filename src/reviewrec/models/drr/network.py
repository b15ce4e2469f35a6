"""Define DRR's networks. ``DRRPredictor`` and its subclasses give the equations."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from reviewrec.data.reviews import SIDES, Reviews
from reviewrec.models.drr.settings import DRRSettings, LMSettings
from reviewrec.nn.arrivals import ArrivalModel
from reviewrec.nn.bag_of_words import leading_topics
from reviewrec.nn.heads import FactorizationMachine, zero_linear
from reviewrec.nn.language_model import LanguageModel, TokenStates, WordSoftmax
from reviewrec.nn.sequences import BySide, PairFeatures, SequenceNetwork
from reviewrec.text.vocabulary import Documents

# A history says little beyond the base rating, so the causal forms correct it in small steps.
_CAUSAL_SCALE = 0.3


class DRRNetwork(SequenceNetwork):
    """This network has two LSTMs, two arrival models, and a factorization machine.

    The machine reads ``size`` numbers from each side.
    """

    def __init__(self, settings: DRRSettings, words: int, size: int, output_scale: float) -> None:
        super().__init__(settings.encoders(words * settings.day_words))
        self.settings, self.pace = settings, output_scale if settings.residual else 1.0
        self.arrivals = BySide(lambda _: ArrivalModel(settings.state_size, settings.arrivals))
        self.head = FactorizationMachine(2 * size + 3 * settings.step_figures, settings.fm_rank)
        self.bag_rating = zero_linear(settings.embedding_size)

    def initialize_topics(self, documents: Documents, reviews: Reviews) -> None:
        """Initialise the first columns of W_x with the reviews' leading topics.

        With W_x and R both at zero, neither would give the other a gradient to learn what is talked of.
        """
        size = min(self.settings.topics, self.settings.embedding_size)
        for side in SIDES:
            encoder = self.encoders[side]
            if size and len(encoder.words) and encoder.sparse_scale:
                topics = leading_topics(documents, reviews.ids[side].codes, len(encoder.words), size)
                encoder.words.detach()[:, :size] = topics / encoder.sparse_scale

    def forward(self, user: Tensor, item: Tensor, pairs: PairFeatures) -> Tensor:
        features = [pairs.idle.log1p() / 2 - 1, pairs.base_rating] if self.settings.step_figures else []
        output = self.head(torch.column_stack([user, item, *features]))
        return self.settings.residual * pairs.base_rating + self.pace * output


class BagNetwork(DRRNetwork):
    """This network adds a softmax over words for each side, which predicts the next bag of words."""

    def __init__(self, settings: DRRSettings, counts: Tensor) -> None:
        super().__init__(settings, len(counts), settings.state_size, _CAUSAL_SCALE)
        self.content = BySide(lambda _: WordSoftmax(settings.state_size, counts))


class LanguageNetwork(DRRNetwork):
    """This network adds a language model, and its head reads [h ; s̄] on each side.

    Attributes:
        typical: A running mean of the user's and the item's state in training, ``[2, H]``.
    """

    settings: LMSettings
    typical: Tensor

    def __init__(self, settings: LMSettings, vectors: Tensor, counts: Tensor, causal: bool) -> None:
        super().__init__(settings, len(vectors), settings.joint_size, _CAUSAL_SCALE if causal else 1.0)
        self.causal, self.text_states = causal, settings.text_states
        self.language = LanguageModel(
            vectors,
            counts,
            settings.state_size,
            settings.text_size,
            settings.attention_size,
            settings.word_dropout,
            settings.shortcut,
        )
        self.language.vectors.requires_grad_(settings.train_vectors)
        size = settings.state_size + settings.text_size
        self.joins = BySide(lambda _: nn.Linear(size, settings.joint_size, bias=False))
        self.own_rating = zero_linear(settings.text_size)
        self.register_buffer("typical", torch.zeros(2, settings.state_size))

    def encode(self, documents: Documents, user: Tensor, item: Tensor) -> TokenStates:
        """Run the language model over documents, conditioned on the states if ``text_states``."""
        return self.language.encode(documents, self.text_states * user, self.text_states * item)

    def forward(self, user: Tensor, item: Tensor, pairs: PairFeatures) -> Tensor:
        return super().forward(self.joins.user(user), self.joins.item(item), pairs)
