"""Implement AHN, the asymmetrical hierarchical network with attentive interactions."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from reviewrec.data.reviews import SIDES, Reviews, documents_of
from reviewrec.models.baselines.neural import CappedPredictor, CappedSettings
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import NetworkSpec
from reviewrec.nn.heads import Dropout, FactorizationMachine
from reviewrec.nn.latest_reviews import CappedNetwork, padded
from reviewrec.nn.towers import IdEmbedding, PairInputs
from reviewrec.text.sentences import first_sentences
from reviewrec.text.tokens import Texts
from reviewrec.text.vocabulary import Documents
from reviewrec.training.tower_data import ReviewSource

_MASKED_SCORE = -1e4  # a score that a softmax or a maximum passes over


class AHNSettings(CappedSettings):
    """These settings configure AHN."""

    paper: ClassVar[dict[str, Any]] = CappedSettings.paper | {"id_dropout": 0.0}

    max_sentences: int = Field(5, ge=1, le=100, description="Sentences read from the start of each review.")
    sentence_words: int = Field(16, ge=1, le=200, description="Tokens read from the start of each sentence.")
    attention_size: int = Field(16, ge=1, le=1024, description="The hidden size of each attention.")
    id_size: int = MAHRSettings.with_default("id_size", 16)
    id_dropout: float = MAHRSettings.with_default("id_dropout", 0.2)
    fm_rank: int = MAHRSettings.with_default("fm_rank", 8)


class SentenceEncoder(nn.Module):
    """Encode sentences ``[N, W]``, as ``padded`` gives them, by a max-pooled BiLSTM: ``[N, size]``."""

    def __init__(self, vector_size: int, size: int) -> None:
        super().__init__()
        # One LSTM per direction, with the padding last for both: packed sequences are far slower on a CPU.
        self.size = size
        self.forwards, self.backwards = (nn.LSTM(vector_size, -(-size // 2)) for _ in range(2))

    def forward(self, vectors: Tensor, words: Tensor) -> Tensor:
        result = vectors.new_zeros(len(words), self.size)
        nonempty = words[:, 0].nonzero()[:, 0]
        if not len(nonempty):
            return result
        words = words[nonempty].T
        lengths, steps = (words > 0).sum(0), torch.arange(len(words), device=words.device)[:, None]
        reverse = words.gather(0, (lengths - 1 - steps).clamp(min=0))
        padding = _MASKED_SCORE * (steps >= lengths)[..., None].to(vectors.dtype)
        maxima = [
            (lstm(nn.functional.embedding((ids - 1).clamp(min=0), vectors))[0] + padding).max(dim=0).values
            for lstm, ids in ((self.forwards, words), (self.backwards, reverse))
        ]
        return result.index_copy(0, nonempty, torch.cat(maxima, dim=1)[:, : self.size])


class CoAttentionPooling(nn.Module):
    """Pool both sides' next-to-last axis by co-attention: sentences, or else reviews."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.gated, self.score = nn.Linear(size, 2 * hidden), nn.Linear(hidden, 1, bias=False)
        self.mapping, self.affinity = nn.Linear(size, hidden), nn.Linear(hidden, hidden, bias=False)

    def forward(self, user: Tensor, item: Tensor) -> tuple[Tensor, Tensor]:
        content, gate = self.gated(item).chunk(2, dim=-1)
        item_weights = _softmax(self.score(content.tanh() * gate.sigmoid())[..., 0], item)
        queries, keys = (self.mapping(side.flatten(1, -2)).tanh() for side in (user, item))
        # ReLU and the maximum commute with weights that are not negative.
        affinities = self.affinity(queries) @ (keys * item_weights.flatten(1)[..., None]).mT
        user_weights = _softmax(affinities.max(dim=-1).values.relu().view(user.shape[:-1]), user)
        return (user_weights[..., None] * user).sum(-2), (item_weights[..., None] * item).sum(-2)


def _softmax(scores: Tensor, vectors: Tensor) -> Tensor:
    """Take the softmax over the last axis, with no weight for a zero vector."""
    present = vectors.detach().abs().sum(-1) > 0
    return scores.masked_fill(~present, _MASKED_SCORE).softmax(-1) * present


class AHNNetwork(CappedNetwork):
    """This network computes the equations of ``AHNPredictor``."""

    def __init__(self, settings: AHNSettings, spec: NetworkSpec) -> None:
        super().__init__()
        self.settings, self.max_reviews = settings, settings.max_reviews
        self.vectors = nn.Parameter(spec.vectors, requires_grad=settings.train_vectors)
        self.encoder = SentenceEncoder(self.vectors.shape[1], settings.factors)
        self.sentences, self.reviews = (
            CoAttentionPooling(settings.factors, settings.attention_size) for _ in range(2)
        )
        self.ids = nn.ModuleList(
            IdEmbedding(spec.ids[side], settings.id_size, settings.id_dropout) for side in SIDES
        )
        self.dropout = Dropout(settings.dropout)
        self.head = FactorizationMachine(2 * (settings.factors + settings.id_size), settings.fm_rank)

    def encode_reviews(self, documents: Documents) -> Tensor:
        shape = self.settings.max_sentences, self.settings.sentence_words
        words = torch.as_tensor(padded(documents, shape[0] * shape[1]), device=self.vectors.device)
        return self.encoder(self.vectors, words.view(-1, shape[1])).unflatten(0, (len(documents), shape[0]))

    def score_pairs(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        texts = self.reviews(*self.sentences(user, item))
        ids = [embedding(column) for embedding, column in zip(self.ids, pairs.ids.T, strict=True)]
        return self.settings.rating(self.head(self.dropout(torch.cat([*texts, *ids], dim=1))), pairs)


class AHNPredictor(CappedPredictor[AHNSettings]):
    """AHN encodes each history's latest ``max_reviews`` reviews, from words to sentences to reviews.

    A sentence is the maximum ``[factors]`` of a bidirectional LSTM's states. Then, for sentences within a
    review and again for reviews within a history, with v the item's vectors and u the user's:

        α_k = softmax_k(hᵀ(tanh(W v_k) ⊙ σ(Ŵ v_k)))                   the item's gated self-attention
        β_j = softmax_j(max_k α_k ReLU(f(u_j)ᵀ M f(v_k)))             the user's, by affinity with the item
        y   = FM([Σ β u ; Σ α v ; the two ID embeddings])

    The rating follows from y as in ``DeepCoNNPredictor``. An empty history is a zero vector.
    """

    Settings = AHNSettings

    def _build(self, spec: NetworkSpec) -> CappedNetwork:
        return AHNNetwork(self.settings, spec)

    def encode(self, texts: Texts) -> Documents:
        """Tokenise each review as ``max_sentences`` rows of ``sentence_words`` words, padded with -1."""
        texts = documents_of(texts)
        count, length = self.settings.max_sentences, self.settings.sentence_words
        words = padded(self.vocabulary.encode(first_sentences(texts, count), length), length) - 1
        return Documents.from_lengths(words.ravel(), np.full(len(texts), count * length))

    def review_source(self, reviews: Reviews, documents: Callable[[np.ndarray], Documents]) -> ReviewSource:
        # The documents that come with the vocabulary have no sentence ends.
        return super().review_source(reviews, lambda rows: self.encode(reviews.documents(rows)))
