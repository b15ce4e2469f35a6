"""Implement D-Attn, a CNN with local and global word attention."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.utils import parametrize

from reviewrec.data.reviews import SIDES
from reviewrec.models.baselines.neural import CappedPredictor, CappedSettings
from reviewrec.models.mahr.settings import MAHRSettings
from reviewrec.models.towers import NetworkSpec
from reviewrec.nn.heads import Dropout
from reviewrec.nn.latest_reviews import CappedNetwork, padded
from reviewrec.nn.text_cnn import TextEncoder
from reviewrec.nn.towers import PairInputs
from reviewrec.text.vocabulary import Documents

_GLOBAL_WIDTHS = (2, 3, 4)


class DAttnSettings(CappedSettings):
    """These settings configure D-Attn."""

    paper: ClassVar[dict[str, Any]] = CappedSettings.paper | {
        "filters": 100,
        "local_filters": 200,
        "hidden_size": 500,
        "factors": 50,
        "max_reviews": 100,  # of 100 words each, which makes the published 10,000
    }

    max_words: int = CappedSettings.with_default("max_words", 100)
    filters: int = Field(16, ge=2, le=1024, description="Convolution filters of each width.")
    local_filters: int | None = Field(
        None, ge=2, le=1024, description="Filters after the local gate. Unset: as many as of each width."
    )
    word_window: int = MAHRSettings.with_default("word_window", 5)
    hidden_size: int = Field(64, ge=1, le=4096, description="The size of the first dense layer.")


class _TapMask(nn.Module):
    """Zero the last taps of some filters, so that one convolution serves all the global widths."""

    def forward(self, weight: Tensor) -> Tensor:
        widths = weight.new_tensor(_GLOBAL_WIDTHS).repeat_interleave(weight.shape[1] // len(_GLOBAL_WIDTHS))
        return weight * (torch.arange(len(weight), device=weight.device)[:, None] < widths)[..., None]


class DAttnTower(nn.Module):
    """Encode one side's history with a local-attention and a global-attention CNN."""

    def __init__(self, settings: DAttnSettings, size: int) -> None:
        super().__init__()
        global_filters = len(_GLOBAL_WIDTHS) * settings.filters
        local_filters = settings.local_filters or settings.filters
        self.local = TextEncoder(size, local_filters, width=1, gate_width=settings.word_window)
        self.overall = TextEncoder(size, global_filters, width=max(_GLOBAL_WIDTHS), gate_width=1)
        parametrize.register_parametrization(self.overall, "weight", _TapMask())
        self.query = nn.Parameter(torch.zeros(size, size))
        self.dense = nn.Sequential(
            nn.Linear(local_filters + global_filters, settings.hidden_size),
            nn.ReLU(),
            Dropout(settings.dropout),
            nn.Linear(settings.hidden_size, settings.factors),
        )

    def forward(self, vectors: Tensor, history: Tensor) -> Tensor:
        words = history.flatten(1).cpu().numpy()
        present = words > 0
        documents = Documents.from_lengths(words[present] - 1, present.sum(axis=1))
        ids, starts = (
            torch.as_tensor(part, device=vectors.device) for part in (documents.ids, documents.starts)
        )
        context = nn.functional.embedding_bag(ids, vectors, starts.to(ids.dtype), mode="mean")
        local = self.local(vectors, documents)
        overall = self.overall(vectors, documents, context @ self.query / len(self.query) ** 0.5)
        return self.dense(torch.cat([local.features, overall.features], dim=1))


class DAttnNetwork(CappedNetwork):
    """This network computes the equations of ``DAttnPredictor``."""

    def __init__(self, settings: DAttnSettings, spec: NetworkSpec) -> None:
        super().__init__()
        self.settings, self.max_reviews = settings, settings.max_reviews
        self.vectors = nn.Parameter(spec.vectors, requires_grad=settings.train_vectors)
        self.user, self.item = (DAttnTower(settings, self.vectors.shape[1]) for _ in SIDES)
        for weight in self.user.dense[-1].parameters():  # so that the untrained product is zero
            nn.init.zeros_(weight)

    def encode_reviews(self, documents: Documents) -> Tensor:
        # A word's gate depends on the whole history, so nothing can be worked out from one review.
        return torch.from_numpy(padded(documents, self.settings.max_words))

    def score_pairs(self, user: Tensor, item: Tensor, pairs: PairInputs) -> Tensor:
        product = torch.linalg.vecdot(self.user(self.vectors, user), self.item(self.vectors, item))
        return self.settings.rating(product, pairs)


class DAttnPredictor(CappedPredictor[DAttnSettings]):
    """D-Attn reads a history's latest ``max_reviews`` reviews as one document, with vectors x_t:

        s_t = σ(Σ_{j=-2..2} a_j · x_{t+j} + b)     local gate, feeding a CNN of width 1
        g_t = σ((a + A x̄) · x_t + b)               global gate, x̄ being the document's mean vector,
                                                   feeding CNNs of widths 2, 3 and 4
        γ   = two dense layers on all the filters' maxima, giving ``[factors]``
        y   = γ_user · γ_item

    The rating follows from y as in ``DeepCoNNPredictor``. An unknown user or item has an empty document.
    """

    Settings = DAttnSettings

    def _build(self, spec: NetworkSpec) -> CappedNetwork:
        return DAttnNetwork(self.settings, spec)
