"""Forecast with a trained DRR when the next review comes, and what it will say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from reviewrec.checks import check_number
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.finite import check_finite
from reviewrec.data.history import History, Pairs
from reviewrec.data.reviews import SIDES, Side, days_of
from reviewrec.data.sequences import NO_STEP, Sequences
from reviewrec.errors import DataError, SettingsError
from reviewrec.io.reading import read_pairs
from reviewrec.models.drr.attention_timeline import timeline
from reviewrec.text.masking import MASK, personal_words
from reviewrec.text.vocabulary import UNKNOWN_WORD

_DAY_ZERO = date(1970, 1, 1)
_MAX_SAMPLES = 1000


class Forecaster:
    """Forecast and score arrivals and words, from a DRR predictor and the known reviews.

    The classes ``DRR``, ``DRRLM`` and ``DRRLMNC`` document these calls.
    """

    def __init__(self, predictor: Any, history: History) -> None:
        self.predictor, self.history = predictor, history

    def forecast(
        self, *, item: Any = None, user: Any = None, as_of: Any = None, words: int = 10, level: float = 0.8
    ) -> dict[str, Any]:
        """Forecast when an item's or a user's next review comes, and what it will say."""
        if (item is None) == (user is None):
            raise SettingsError("A forecast is for one item or one user. Give exactly one of them.")
        check_number("words", words, 0)
        side: Side = "item" if user is None else "user"
        name, known = user if item is None else item, self.predictor.tokenized(self.history)
        pairs = self._next_pair(user, item, as_of)
        (sequences, last), today = Sequences.of(known.history, side, pairs), pairs.days - 1
        if last[0] == NO_STEP:
            raise DataError(
                f"The model knows no review for the {side} {name!r} up to {_date(today[0])}. "
                "A forecast needs one: check the id and the day."
            )
        with torch.no_grad():
            state = self.predictor.state_before(known, side, pairs)
            # While the whole shop is silent, this one's silence says nothing about it.
            idle = self.predictor.steps.days_since(
                known.history, sequences, last, known.history.clock.at(today)
            )
            gaps = self.predictor.network.arrivals[side](state)
            low, high = gaps.interval(level, idle)
            probabilities, usual = self.predictor.word_probabilities(side, state)
        return {
            side: name,
            "as_of": _date(today[0]),
            "idle_days": int(sequences.days_since(last, today)[0]),
            "expected_days": float(gaps.mean(idle)[0]),
            "median_days": int(gaps.quantile(0.5, idle)[0]),
            "low_days": int(low[0]),
            "high_days": int(high[0]),
            "level": level,
            "words": self._unusual_words(probabilities, usual, words, self._personal_words(pairs)),
        }

    def score_text(self, pairs: Any) -> pl.DataFrame:
        """Compute the log-likelihood and perplexity of each pair's text, given earlier days' reviews."""
        table = read_pairs(pairs)
        coded = self.history.pairs(table, with_documents=True)
        tokens, likelihood = self.predictor.text_scores(
            self.predictor.tokenized(self.history), coded, self.predictor.target_documents(coded)
        )
        return table.select(
            user="given_user",
            item="given_item",
            tokens=pl.Series(tokens),
            log_likelihood=pl.Series(check_finite(likelihood, "text likelihoods")),
        ).with_columns(perplexity=(-pl.col("log_likelihood") / pl.col("tokens")).exp().fill_nan(None))

    def score_arrivals(self, after: Any, level: float = 0.8) -> pl.DataFrame:
        """Compare each wait for a review that was open after the given day with its forecast."""
        known, tables = self.predictor.tokenized(self.history), []
        day = int(self._next_pair(None, None, after).days[0]) - 1
        for side in SIDES:
            sequences, waits, gaps = self.predictor.waits(known, side, day)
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
        """Sample reviews of an item by a user, as lower-case tokens. Either may be left out or unknown."""
        check_number("count", count, 1, _MAX_SAMPLES)
        check_number("temperature", temperature, 0.001, 1000, whole=False)
        check_number("seed", seed, 0)
        pair = self._next_pair(user, item, as_of)
        states, hidden = (
            self.predictor.states_before(self.predictor.tokenized(self.history), pair),
            self._personal_words(pair),
        )
        generated = self.predictor.generate(
            states, count, self.predictor.settings.max_words, temperature, seed
        )
        words = np.array([MASK if w in hidden else w for w in self.predictor.vocabulary.words], object)[
            generated.ids
        ]
        return [" ".join(filter(None, review)) for review in generated.split(words)]

    def attention_timeline(
        self, item: Any, words: Sequence[str] | int = 10, period: str = "quarter"
    ) -> pl.DataFrame:
        """Tabulate the attention that words drew in an item's reviews, by period."""
        reviews, code = self.history.reviews, self._next_pair(None, item, None).codes["item"][0]
        if code == UNKNOWN:
            raise DataError(f"The model knows no review of the item {item!r}. Check the id.")
        rows = np.flatnonzero((reviews.ids["item"].codes == code) & reviews.dated & ~reviews.copies.is_repeat)
        documents, weights = self.predictor.word_attention(self.history, rows)
        hidden = [
            self.predictor.vocabulary.numbers.get(word, -1)
            for word in personal_words(reviews.signed_texts(rows))
        ]
        shown = replace(documents, ids=np.where(np.isin(documents.ids, hidden), UNKNOWN_WORD, documents.ids))
        return timeline(self.predictor.vocabulary, shown, weights, reviews.days[rows], words, period)

    def _next_pair(self, user: Any, item: Any, as_of: Any) -> Pairs:
        """Build a pair on the day after ``as_of``, whose default ``DRR.forecast`` describes."""
        names = {side: ["" if name is None else name] for side, name in zip(SIDES, (user, item), strict=True)}
        table = read_pairs(names if as_of is None else names | {"time": [as_of]})
        history, codes = self.history, self.history.pairs(table).codes
        rows = np.concatenate([history.full_windows(side, codes[side]).rows for side in SIDES])
        own = history.reviews.days[rows[history.reviews.dated[rows]]]
        return Pairs(codes, days_of(table["time"], missing=own.max(initial=history.clock.present)) + 1)

    def _personal_words(self, pair: Pairs) -> set[str]:
        """Collect the words of personal details: the shop's and a pair's own."""
        history, inherited = self.history, self.history.cache.inherited
        if personal_words not in inherited:
            inherited[personal_words] = personal_words(history.reviews.signed_texts())
        rows = np.concatenate([history.full_windows(side, pair.codes[side]).rows for side in SIDES])
        return inherited[personal_words] | personal_words(history.reviews.signed_texts(rows))

    def _unusual_words(self, probabilities: Tensor, usual: Tensor, count: int, hidden: set[str]) -> list[str]:
        """Rank words by their excess probability over the square root of the usual one.

        A ratio alone would favour rare words, by chance.
        """
        excess = check_finite(((probabilities - usual) / usual.sqrt()).cpu().numpy(), "word forecasts")
        best = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 1e-6)]
        # The unknown word is blank, and so is an erased person's.
        words = (self.predictor.vocabulary.words[number] for number in best)
        return list(islice((word for word in words if word and word not in hidden), min(count, len(best))))


def _date(day: int) -> date:
    return _DAY_ZERO + timedelta(days=int(day))
