"""What DRR's forms share: the three losses, and forecasts of the next review."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from datetime import date, timedelta
from itertools import islice
from typing import Any, ClassVar, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
import torch
from torch import Tensor

from reviewrec.api.model import Arrays
from reviewrec.checks import check_number
from reviewrec.data.finite import finite
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Reviews, Side, days_of
from reviewrec.data.sequences import NO_STEP, Sequences, Waits
from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading import read_pairs
from reviewrec.models.drr.network import DRRNetwork
from reviewrec.models.drr.settings import DRRSettings
from reviewrec.models.drr.tasks import DRRTask
from reviewrec.models.sequential.predictor import SequencePredictor
from reviewrec.models.sequential.steps import TokenizedHistory
from reviewrec.nn.arrivals import GapDistribution
from reviewrec.text.masking import contact_words
from reviewrec.text.vocabulary import Documents, Vocabulary
from reviewrec.training.checkpoint import checkpointer_of
from reviewrec.training.examples import Validation
from reviewrec.training.loop import train
from reviewrec.training.progress import Epoch, Progress
from reviewrec.training.sequences import SequenceTrainingData

_TEXTS_TO_VALIDATE = 400
_SAY_IN_STOPPING = 0.1  # a heavier loss may steer the gradients, but the rating picks the epoch
_DAY_ZERO = date(1970, 1, 1)
_contact_words_in: WeakKeyDictionary[Reviews, set[str]] = WeakKeyDictionary()

S = TypeVar("S", bound=DRRSettings)


class DRRPredictor(SequencePredictor[S]):
    """Predicts the next review of a user or an item: its rating, when it arrives and what it says.

    The equations are reconstructed from the paper's prose. Each user and each item is a sequence of days with
    reviews. Day t has the time τ_t, the gap δ_t and the hashed rating vector ỹ_t:

        z_t = w_τ τ_t + w_δ δ_t + W_y ỹ_t + b     ``[E]``
        h_t = LSTM(z_t, h_{t-1})                  ``[H]``, one LSTM for users and one for items
        δ_{t+1} ~ Exponential(λ(h_t))             the open gap at the end of the data is censored
        r = FM([h_user ; h_item])                 from strictly earlier days

    That is the ``paper`` preset. By default the gap is a discrete Weibull; z_t also reads the day's mean
    rating, count and words; and the machine corrects a ``BaseRating``, which it reads along with the days
    since each side's last review. An unknown user or item has the zero state.
    """

    needs: ClassVar = frozenset({"text", "times"})
    network: DRRNetwork
    vocabulary: Vocabulary
    Task: ClassVar[type[DRRTask]]

    def forecast(
        self, *, item: Any = None, user: Any = None, as_of: Any = None, words: int = 10, level: float = 0.8
    ) -> dict[str, Any]:
        """When an item's or a user's next review comes, and what it will say.

        Args:
            as_of: The forecast is made at the end of this day, and reads nothing later. By default it is the
                shop's present day, or that of the item's or the user's own last review if that is later.
            words: How many words to list.
            level: The chance that the wait lies from ``low_days`` to ``high_days``.

        Returns:
            ``expected_days``, ``median_days``, ``low_days`` and ``high_days`` until the next day with a
            review, given the ``idle_days`` already passed; and the ``words`` that are likelier than usual.
        """
        if (item is None) == (user is None):
            raise SettingsError("A forecast is for one item or one user. Give exactly one of them.")
        check_number("words", words, 0)
        side: Side = "item" if user is None else "user"
        name, known = user if item is None else item, self._known(self.history)
        pairs = self._next_pair(user, item, as_of)
        (sequences, last), today = Sequences.of(known.history, side, pairs), pairs.days - 1
        if last[0] == NO_STEP:
            raise DataError(
                f"The model knows no review for the {side} {name!r} up to {_date(today[0])}. "
                "A forecast needs one: check the id and the day."
            )
        with torch.no_grad():
            state = self._state_before(known, side, pairs)
            # While the whole shop is silent, this one's silence says nothing about it.
            idle = self._steps.days_since(known.history, sequences, last, known.history.clock.at(today))
            gaps = self.network.arrivals[side](state)
            low, high = gaps.interval(level, idle)
            chances, usual = self._word_chances(side, state)
        return {
            side: name,
            "as_of": _date(today[0]),
            "idle_days": int(sequences.days_since(last, today)[0]),
            "expected_days": float(gaps.mean(idle)[0]),
            "median_days": int(gaps.quantile(0.5, idle)[0]),
            "low_days": int(low[0]),
            "high_days": int(high[0]),
            "level": level,
            "words": self._unusual_words(chances, usual, words, self._contact_words(pairs)),
        }

    def score_text(self, pairs: Any) -> pl.DataFrame:
        """How likely each pair's text is, given the reviews from earlier days.

        One row per pair: ``user``, ``item``, ``tokens``, ``log_likelihood`` (natural) and ``perplexity``.
        Words outside the vocabulary count as one unknown word.
        """
        table = read_pairs(pairs)
        coded = self.history.pairs(table, with_documents=True)
        tokens, likelihood = self._text_scores(self._known(self.history), coded, self._own_words(coded))
        return table.select(
            user="given_user",
            item="given_item",
            tokens=pl.Series(tokens),
            log_likelihood=pl.Series(finite(likelihood, "text likelihoods")),
        ).with_columns(perplexity=(-pl.col("log_likelihood") / pl.col("tokens")).exp().fill_nan(None))

    def score_arrivals(self, after: Any, level: float = 0.8) -> pl.DataFrame:
        """Each wait for a review that was open after the given day, as it was forecast and as it ended.

        A wait is forecast from that day or, if later, from the review that began it. One row per wait:
        ``side``, ``id``, ``as_of``, ``idle_days``, ``days`` (the further wait), ``arrived`` (false: still
        waiting on the shop's present day), ``log_likelihood``, ``low_days`` and ``high_days``.
        """
        known, tables = self._known(self.history), []
        day = int(self._next_pair(None, None, after).days[0]) - 1
        for side in SIDES:
            sequences, waits, gaps = self._waits(known, side, day)
            low, high = gaps.interval(level, waits.waited)
            columns = {
                "side": side,
                "id": self.history.reviews.frame[side].gather(
                    sequences.rows[sequences.row_offsets[waits.steps]]
                ),
                "as_of": pl.Series(sequences.days[waits.steps] + waits.waited).cast(pl.Date),
                "idle_days": waits.waited,
                "days": waits.days - waits.waited,
                "arrived": waits.arrived,
                "log_likelihood": gaps.log_likelihood(waits).cpu().numpy(),
            }
            tables.append(pl.DataFrame(columns | {"low_days": low, "high_days": high}))
        return pl.concat(tables)

    @abstractmethod
    def _word_chances(self, side: Side, state: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's share of the next review after one state, and its usual share: both ``[V]``."""

    @abstractmethod
    def _text_scores(
        self, known: TokenizedHistory, pairs: Pairs, documents: Documents
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pair's number of predicted tokens, and their log-likelihood."""

    def _train(
        self,
        lesson: SequenceTrainingData,
        known: TokenizedHistory,
        validation: Validation,
        progress: Progress,
    ) -> list[Epoch]:
        reviews, other_loss = known.history.reviews, None
        documents = known.words(np.arange(len(reviews)))
        self.network.start_topics(documents, reviews)
        task = self.Task(lesson, documents, np.minimum(reviews.days, known.history.clock.present))
        if self.settings.stop_on == "all" and validation.reviews is not None:
            other_loss = self._other_loss(reviews, validation.reviews)
        return train(
            task, self._schedule(documents, progress), progress, other_loss, checkpointer_of(self.job)
        )

    def _schedule(self, documents: Documents, progress: Progress) -> S:
        """The settings that the training loop follows for these reviews."""
        return self.settings

    def _other_loss(self, reviews: Reviews, more: Reviews) -> Callable[[], float]:
        """Gives the loss on arrivals and words, as the held-out reviews are replayed."""
        later = self._known(History(reviews.extend(more), "past"))
        everything = later.words(np.arange(len(later.history.reviews)))
        later = TokenizedHistory(later.history, everything.take)
        held_out = np.arange(len(reviews), len(everything), -(-len(more) // _TEXTS_TO_VALIDATE))

        def other_loss() -> float:
            tokens, text = self._text_scores(later, later.history.own_pairs(held_out), later.words(held_out))
            loss = -min(self.settings.text_weight, _SAY_IN_STOPPING) * text.sum() / max(tokens.sum(), 1)
            for side in SIDES:
                _, waits, gaps = self._waits(later, side, int(self.scaling.last_day))
                arrival = float(gaps.log_likelihood(waits).sum()) / max(waits.arrived.sum(), 1)
                loss -= min(self.settings.arrival_weight, _SAY_IN_STOPPING) * arrival / len(SIDES)
            return float(loss) * self.scaling.spread**2  # on the scale of the rating error, as in training

        return other_loss

    def _known(self, history: History) -> TokenizedHistory:
        def words(rows: np.ndarray) -> Documents:
            return self.vocabulary.encode(history.reviews.documents(rows), self.settings.max_words)

        return TokenizedHistory(history, words, settled=True)

    def _own_words(self, pairs: Pairs) -> Documents:
        assert pairs.documents is not None
        return self.vocabulary.encode(pairs.documents, self.settings.max_words)

    @torch.no_grad()
    def _waits(
        self, known: TokenizedHistory, side: Side, after: int
    ) -> tuple[Sequences, Waits, GapDistribution]:
        """The waits that were open after a day, and their distributions."""
        track = self._steps.whole_track(known, side)
        waits = track.sequences.waits(after, known.history.clock.present)
        waits = waits.take(waits.days > waits.waited)
        return track.sequences, waits, self.network.arrivals[side](self._states(side, track)[waits.steps])

    def _next_pair(self, user: Any, item: Any, as_of: Any) -> Pairs:
        """A pair on the day after ``as_of``, whose default ``forecast`` describes."""
        names = {side: ["" if name is None else name] for side, name in zip(SIDES, (user, item), strict=True)}
        table = read_pairs(names if as_of is None else names | {"time": [as_of]})
        history, codes = self.history, self.history.pairs(table).codes
        rows = np.concatenate([history.whole_windows(side, codes[side]).rows for side in SIDES])
        own = history.reviews.days[rows[history.reviews.dated[rows]]]
        return Pairs(codes, days_of(table["time"], missing=own.max(initial=history.clock.present)) + 1)

    def _contact_words(self, pair: Pairs) -> set[str]:
        """The parts of addresses, phone numbers and links: the shop's, and those in a pair's own reviews."""
        fitted, history = self.companions.reviews, self.history
        if fitted not in _contact_words_in:
            _contact_words_in[fitted] = contact_words(fitted.documents())
        rows = np.concatenate([history.whole_windows(side, pair.codes[side]).rows for side in SIDES])
        return _contact_words_in[fitted] | contact_words(history.reviews.documents(rows))

    def _unusual_words(self, chances: Tensor, usual: Tensor, count: int, hidden: set[str]) -> list[str]:
        """Ranked by excess over the root of the usual share: a ratio alone favours rare words, by chance."""
        excess = finite(((chances - usual) / usual.sqrt()).cpu().numpy(), "word forecasts")
        best = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 1e-6)]
        # The unknown word is blank, and so is an erased person's.
        words = (self.vocabulary.words[number] for number in best)
        return list(islice((word for word in words if word and word not in hidden), min(count, len(best))))

    def _arrays(self) -> Arrays:
        return super()._arrays() | {"vocabulary": self.vocabulary.to_array()}

    def _restore(self, arrays: Arrays) -> None:
        self.vocabulary = Vocabulary.from_array(arrays["vocabulary"])
        super()._restore(arrays)


def _date(day: int) -> date:
    return _DAY_ZERO + timedelta(days=int(day))
