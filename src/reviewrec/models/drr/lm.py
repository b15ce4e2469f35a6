"""DRR with a language model for content: the causal form and the non-causal one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
import torch
from torch import Tensor

from reviewrec.api.model import Arrays
from reviewrec.checks import check_number
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.history import History, Pairs
from reviewrec.data.history_cache import RowCache
from reviewrec.data.reviews import SIDES, Side
from reviewrec.data.sequences import NO_STEP, Sequences
from reviewrec.errors import DataError
from reviewrec.models.drr.network import LanguageNetwork
from reviewrec.models.drr.predictor import DRRPredictor
from reviewrec.models.drr.settings import LMSettings
from reviewrec.models.drr.tasks import LanguageTask
from reviewrec.models.drr.timeline import timeline
from reviewrec.models.sequential.predictor import parts_of
from reviewrec.models.sequential.steps import TokenizedHistory
from reviewrec.models.text_settings import learn_words
from reviewrec.nn.bags import mean_groups
from reviewrec.nn.language import TokenStates
from reviewrec.text.masking import MASK, contact_words
from reviewrec.text.vocabulary import UNKNOWN_WORD, Documents
from reviewrec.training.progress import Progress

_DRAFTS, _DRAFT_WORDS = 12, 20
_MOST_SAMPLES = 1000

# A summary depends on two other histories, which any new review may change. So a longer history starts anew.
_summaries_read: WeakKeyDictionary[History, RowCache] = WeakKeyDictionary()


class DRRLMPredictor(DRRPredictor[LMSettings]):
    """``DRRPredictor`` whose word LSTM reads each review with both states from before its day.

    ``LanguageModel`` gives the equations of its summary s̄ ``[S]``. The rating is FM([h̃_user ; h̃_item]), with
    h̃ = W_3 [h ; s̄] ``[H']``. A text's score includes the token that ends it.
    """

    Settings = LMSettings
    Task = LanguageTask
    network: LanguageNetwork

    @property
    def word_reader(self) -> DRRLMPredictor:
        return self

    @torch.no_grad()
    def sample_text(
        self,
        *,
        item: Any = None,
        user: Any = None,
        as_of: Any = None,
        count: int = 1,
        temperature: float = 1.0,
        seed: int = 0,
    ) -> list[str]:
        """Make up reviews of an item by a user, as lower-case tokens. Either may be left out, or unknown.

        ``as_of`` is as in ``forecast``. A ``temperature`` below 1 favours likelier words.
        """
        check_number("count", count, 1, _MOST_SAMPLES)
        check_number("temperature", temperature, 0.001, 1000, whole=False)
        check_number("seed", seed, 0)
        pair = self._next_pair(user, item, as_of)
        states, hidden = self._states_before(self._known(self.history), pair), self._contact_words(pair)
        written = self._write(states, count, self.settings.max_words, temperature, seed)
        words = np.array([MASK if w in hidden else w for w in self.vocabulary.words], object)[written.ids]
        return [" ".join(filter(None, review)) for review in np.split(words, written.ends[:-1])]

    @torch.no_grad()
    def word_attention(self, rows: np.ndarray) -> tuple[Documents, np.ndarray]:
        """Some known reviews' words, and each word's attention α, which adds up to 1 in a review.

        ``rows`` index ``history.reviews``. The weights lie as the documents' ``ids`` do, and ``vocabulary``
        names those. Each review is read with its user's and its item's state from before its day.
        """
        known = self._known(self.history)
        documents = known.words(rows)
        passages = self._passages(documents, *self._states_before(known, self.history.own_pairs(rows)))
        return documents, torch.cat(list(map(self.network.language.attention, passages))).cpu().numpy()

    def _write(
        self, states: list[Tensor], count: int, length: int, temperature: float, seed: int
    ) -> Documents:
        user, item = (self.network.text_states * state.expand(count, -1) for state in states)
        return self.network.language.write(user, item, length, temperature, np.random.default_rng(seed))

    def _schedule(self, documents: Documents, progress: Progress) -> LMSettings:
        settings, per_epoch = self.settings, len(SIDES) * int((documents.lengths + 1).sum())
        if settings.token_budget is None or settings.epochs * per_epoch <= settings.token_budget:
            return settings
        epochs = max(1, round(settings.token_budget / per_epoch))
        progress.note(f"An epoch reads {per_epoch:,} tokens, so the token_budget allows {epochs}.")
        return settings.model_copy(update={"epochs": epochs})

    def _start(self, history: History, progress: Progress) -> TokenizedHistory:
        self.vocabulary, documents, vectors = learn_words(history.reviews, self.settings, progress)
        counts = np.append(np.bincount(documents.ids, minlength=len(vectors)), len(documents))
        self.network = LanguageNetwork(
            self.settings, vectors, torch.tensor(counts, dtype=torch.float32), self.causal
        )
        return TokenizedHistory(history, documents.take)

    def _rebuild(self, arrays: Arrays, weights: dict[str, Tensor]) -> None:
        vectors = weights["language.vectors"]
        self.network = LanguageNetwork(self.settings, vectors[:-1], torch.ones(len(vectors)), self.causal)

    def _word_chances(self, side: Side, state: Tensor) -> tuple[Tensor, Tensor]:
        """The same drafts are read with this state and with the typical one, so only the state differs."""
        drafts, usual = self._drafts
        states = [
            state if each == side else mean for each, mean in zip(SIDES, self.network.typical, strict=True)
        ]
        return self._next_words(drafts, states), usual

    @cached_property
    def _drafts(self) -> tuple[Documents, Tensor]:
        typical = list(self.network.typical)
        drafts = self._write(typical, _DRAFTS, _DRAFT_WORDS, temperature=1, seed=0)
        return drafts, self._next_words(drafts, typical)

    def _next_words(self, drafts: Documents, states: list[Tensor]) -> Tensor:
        passage = self.network.read(drafts, *(state.expand(len(drafts), -1) for state in states))
        return self.network.language.softmax(passage.softmax_inputs()).softmax(1).mean(0)[:-1]

    @torch.no_grad()
    def _text_scores(
        self, known: TokenizedHistory, pairs: Pairs, documents: Documents
    ) -> tuple[np.ndarray, np.ndarray]:
        scores = []
        for passage in self._passages(documents, *self._states_before(known, pairs)):
            words = self.network.language.softmax.likelihood(passage.softmax_inputs(), passage.following)
            scores.append(np.add.reduceat(words.cpu().double().numpy(), passage.offsets[:-1]))
        return documents.lengths + 1, np.concatenate(scores)

    def _passages(self, documents: Documents, user: Tensor, item: Tensor) -> Iterator[TokenStates]:
        return (
            self.network.read(documents.take(part), user[part], item[part]) for part in parts_of(len(user))
        )

    def _summaries(self, documents: Documents, user: Tensor, item: Tensor) -> Tensor:
        return torch.cat(list(map(self.network.language.summarize, self._passages(documents, user, item))))


class DRRLMCPredictor(DRRLMPredictor):
    """The causal form: on each side, s̄ is the mean summary of the last earlier day's reviews."""

    name = "drr-lm-c"

    def _represent(self, known: TokenizedHistory, pairs: Pairs) -> list[Tensor]:
        return [
            torch.cat([self._state_before(known, side, pairs), self._last_day(known, side, pairs)], dim=1)
            for side in SIDES
        ]

    def _last_day(self, known: TokenizedHistory, side: Side, pairs: Pairs) -> Tensor:
        """s̄ of the last step before each pair, and zero where there is none."""

        def summarize(rows: np.ndarray) -> np.ndarray:
            states = self._states_before(known, known.history.own_pairs(rows))
            return self._summaries(known.words(rows), *states).cpu().numpy()

        sequences, last = Sequences.of(known.history, side, pairs)
        steps = np.setdiff1d(last, NO_STEP)
        places, step = sequences.places(steps)
        rows = sequences.rows[places]
        if known.settled:
            if known.history not in _summaries_read:
                _summaries_read[known.history] = RowCache(len(known.history.reviews))
            summaries = _summaries_read[known.history].get(self.network, rows, summarize)
        else:
            summaries = summarize(rows)
        days = mean_groups(self._steps.tensor(summaries), step, len(steps) + 1)
        return days[np.where(last == NO_STEP, len(steps), steps.searchsorted(last))]


class DRRLMNCPredictor(DRRLMPredictor):
    """The non-causal form: s̄ is the summary of the very review whose rating is predicted.

    Its pairs therefore need their text, and it cannot recommend. It shows which words carry a rating.
    """

    name = "drr-lm-nc"

    @property
    def causal(self) -> bool:
        return False

    def attention_timeline(
        self, item: Any, words: Sequence[str] | int = 10, period: str = "quarter"
    ) -> pl.DataFrame:
        """The attention that words drew in an item's reviews, through time.

        Args:
            words: The words to follow, or how many to pick: those whose attention changed most.
            period: ``day``, ``week``, ``month``, ``quarter`` or ``year``.

        Returns:
            A row per word and period with reviews: ``word``, ``time`` (the period's first day), ``reviews``,
            ``mentions``, ``weight`` (the word's mean share of a review's attention) and ``even_weight`` (what
            that would be if all words drew the same).
        """
        reviews, code = self.history.reviews, self._next_pair(None, item, None).codes["item"][0]
        if code == UNKNOWN:
            raise DataError(f"The model knows no review of the item {item!r}. Check the id.")
        rows = np.flatnonzero((reviews.ids["item"].codes == code) & reviews.dated & ~reviews.copies.is_repeat)
        documents, weights = self.word_attention(rows)
        hidden = [self.vocabulary.numbers.get(word, -1) for word in contact_words(reviews.documents(rows))]
        shown = replace(documents, ids=np.where(np.isin(documents.ids, hidden), UNKNOWN_WORD, documents.ids))
        return timeline(self.vocabulary, shown, weights, reviews.days[rows], words, period)

    def _predict(self, history: History, pairs: Pairs) -> np.ndarray:
        if pairs.documents is None or (pairs.documents == "").all():
            raise DataError(
                f"The model {self.name} is non-causal: it reads the review whose rating it predicts, "
                "and these pairs have no text. Add a text column, or use drr-lm-c."
            )
        return super()._predict(history, pairs)

    def _represent(self, known: TokenizedHistory, pairs: Pairs) -> list[Tensor]:
        states = self._states_before(known, pairs)
        summary = self._summaries(self._own_words(pairs), *states)
        return [torch.cat([state, summary], dim=1) for state in states]
