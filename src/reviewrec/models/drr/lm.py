"""Implement DRR with an LSTM language model for content, in its causal and its non-causal form."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from reviewrec.data.arrays import Arrays
from reviewrec.data.history import History, Pairs
from reviewrec.data.history_cache import RowCache
from reviewrec.data.reviews import SIDES, Side
from reviewrec.data.sequences import NO_STEP, Sequences
from reviewrec.models.attention import WordAttentionReader
from reviewrec.models.baselines.ridge import TfidfRidge, require_texts
from reviewrec.models.drr.network import LanguageNetwork
from reviewrec.models.drr.predictor import DRRPredictor
from reviewrec.models.drr.settings import LMSettings, NonCausalSettings
from reviewrec.models.drr.tasks import LanguageTask
from reviewrec.models.sequential.predictor import parts_of
from reviewrec.models.sequential.steps import TokenizedHistory
from reviewrec.models.text_settings import learn_words
from reviewrec.nn.bag_of_words import mean_groups
from reviewrec.nn.language_model import TokenStates
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.examples import Validation
from reviewrec.training.progress import Progress

_SAMPLES, _SAMPLE_WORDS = 12, 20


class _WordAttention(NamedTuple):
    vocabulary: Vocabulary
    word_attention: Callable[[np.ndarray], tuple[Documents, np.ndarray]]


class DRRLMPredictor(DRRPredictor[LMSettings]):
    """In this form of DRR, a word LSTM reads each review with both states from before its day.

    ``LanguageModel`` gives the equations of its summary s̄ ``[S]``. The rating is FM([h̃_user ; h̃_item]), with
    h̃ = W_3 [h ; s̄] ``[H']``. A text's score includes the token that ends it.
    """

    Settings: ClassVar[type[LMSettings]] = LMSettings
    Task = LanguageTask
    network: LanguageNetwork

    def word_attention_reader(self, history: History) -> WordAttentionReader:
        return _WordAttention(self.vocabulary, partial(self.word_attention, history))

    @torch.no_grad()
    def word_attention(self, history: History, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        """Return some known reviews' words, and each word's attention α, which sums to 1 per review.

        ``rows`` index ``history.reviews``. The weights lie as the documents' ``ids`` do, and ``vocabulary``
        names those. Each review is read with its user's and its item's state from before its day.
        """
        known = self.tokenized(history)
        documents = known.words(rows)
        parts = self._token_states(documents, *self.states_before(known, history.training_pairs(rows)))
        return documents, torch.cat(list(map(self.network.language.attention, parts))).cpu().numpy()

    def generate(
        self, states: list[Tensor], count: int, length: int, temperature: float, seed: int
    ) -> Documents:
        """Sample ``count`` reviews of up to ``length`` words from one user's and one item's state."""
        user, item = (self.network.text_states * state.expand(count, -1) for state in states)
        return self.network.language.generate(user, item, length, temperature, np.random.default_rng(seed))

    def _schedule(self, documents: Documents, progress: Progress) -> LMSettings:
        settings, per_epoch = self.settings, len(SIDES) * int((documents.lengths + 1).sum())
        if settings.token_budget is None or settings.epochs * per_epoch <= settings.token_budget:
            return settings
        epochs = max(1, round(settings.token_budget / per_epoch))
        progress.note(f"An epoch reads {per_epoch:,} tokens, so the token_budget allows {epochs}.")
        return settings.model_copy(update={"epochs": epochs})

    def _initialize(self, history: History, progress: Progress) -> TokenizedHistory:
        self.vocabulary, documents, vectors = learn_words(history.reviews, self.settings, progress)
        counts = np.append(np.bincount(documents.ids, minlength=len(vectors)), len(documents))
        self.network = LanguageNetwork(
            self.settings, vectors, torch.tensor(counts, dtype=torch.float32), self.causal
        )
        return TokenizedHistory(history, documents.take)

    def _restore(self, arrays: Arrays, weights: dict[str, Tensor]) -> None:
        vectors = weights["language.vectors"]
        self.network = LanguageNetwork(self.settings, vectors[:-1], torch.ones(len(vectors)), self.causal)

    def word_probabilities(self, side: Side, state: Tensor) -> tuple[Tensor, Tensor]:
        """Average the next-word probabilities over a fixed sample of generated reviews.

        The same sample is read with this state and with the mean state, so only the state differs.
        """
        samples, usual = self._samples
        states = [
            state if each == side else mean for each, mean in zip(SIDES, self.network.typical, strict=True)
        ]
        return self._next_word_probabilities(samples, states), usual

    @cached_property
    def _samples(self) -> tuple[Documents, Tensor]:
        mean_states = list(self.network.typical)
        samples = self.generate(mean_states, _SAMPLES, _SAMPLE_WORDS, temperature=1, seed=0)
        return samples, self._next_word_probabilities(samples, mean_states)

    def _next_word_probabilities(self, samples: Documents, states: list[Tensor]) -> Tensor:
        tokens = self.network.encode(samples, *(state.expand(len(samples), -1) for state in states))
        return self.network.language.softmax(tokens.softmax_inputs()).softmax(1).mean(0)[:-1]

    @torch.no_grad()
    def text_scores(
        self, known: TokenizedHistory, pairs: Pairs, documents: Documents
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = []
        for tokens in self._token_states(documents, *self.states_before(known, pairs)):
            words = self.network.language.softmax.likelihood(tokens.softmax_inputs(), tokens.next_words)
            scores.append(np.add.reduceat(words.cpu().double().numpy(), tokens.offsets[:-1]))
        return documents.lengths + 1, np.concatenate(scores)

    def _token_states(self, documents: Documents, user: Tensor, item: Tensor) -> Iterator[TokenStates]:
        return (
            self.network.encode(documents.take(part), user[part], item[part]) for part in parts_of(len(user))
        )

    def _summaries(self, documents: Documents, user: Tensor, item: Tensor) -> Tensor:
        return torch.cat(
            list(map(self.network.language.summarize, self._token_states(documents, user, item)))
        )


class DRRLMCPredictor(DRRLMPredictor):
    """In the causal form, each side's s̄ is the mean summary of the last earlier day's reviews."""

    def _head_inputs(self, known: TokenizedHistory, pairs: Pairs) -> list[Tensor]:
        return [
            torch.cat([self.state_before(known, side, pairs), self._last_day(known, side, pairs)], dim=1)
            for side in SIDES
        ]

    def _last_day(self, known: TokenizedHistory, side: Side, pairs: Pairs) -> Tensor:
        """Return s̄ of the last step before each pair, and zero where there is none."""

        def summarize(rows: np.ndarray) -> np.ndarray:
            states = self.states_before(known, known.history.training_pairs(rows))
            return self._summaries(known.words(rows), *states).cpu().numpy()

        sequences, last = Sequences.of(known.history, side, pairs)
        steps = np.setdiff1d(last, NO_STEP)
        places, step = sequences.places(steps)
        rows = sequences.rows[places]
        if known.cacheable:
            # A summary depends on two other histories, which any new review may change.
            cache = known.history.cache.get(self.network, lambda: RowCache(len(known.history.reviews)))
            summaries = cache.get(self.network, rows, summarize)
        else:
            summaries = summarize(rows)
        days = mean_groups(self.steps.tensor(summaries), step, len(steps) + 1)
        return days[np.where(last == NO_STEP, len(steps), steps.searchsorted(last))]


class DRRLMNCPredictor(DRRLMPredictor):
    """In the non-causal form, s̄ is the summary of the very review whose rating is predicted.

    Its pairs therefore need their text, and it cannot recommend. It shows which words carry a rating.

    An LSTM needs many reviews to learn what a linear model learns from few, and the two err differently. So
    by default its rating is shrunk towards that of a ``TfidfRidge``, and not towards the base rating.
    """

    Settings = NonCausalSettings
    settings: NonCausalSettings

    @property
    def causal(self) -> bool:
        return False

    def predict(self, history: History, pairs: Pairs) -> np.ndarray:
        require_texts(pairs.documents, "drr-lm-nc", "drr-lm-c")
        return super().predict(history, pairs)

    def _validator(self, known: TokenizedHistory, validation: Validation) -> Callable[[], float]:
        if self.settings.uses_ridge:
            self.ridge = TfidfRidge.learn(known.history, validation, self.base_rating, self.settings.seed)
        return super()._validator(known, validation)

    def _fallback(self, pairs: Pairs, base_rating: np.ndarray) -> np.ndarray:
        return self.ridge.predict(pairs, base_rating) if self.settings.uses_ridge else base_rating

    def to_arrays(self) -> Arrays:
        return super().to_arrays() | (self.ridge.to_arrays() if self.settings.uses_ridge else {})

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        if self.settings.uses_ridge:
            self.ridge = TfidfRidge.from_arrays(arrays)

    def _head_inputs(self, known: TokenizedHistory, pairs: Pairs) -> list[Tensor]:
        states = self.states_before(known, pairs)
        summary = self._summaries(self.target_documents(pairs), *states)
        return [torch.cat([state, summary], dim=1) for state in states]
