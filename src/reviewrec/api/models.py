"""This module holds the built-in models. Each is a facade over a predictor, which documents the equations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from reviewrec.api.model import Model
from reviewrec.data.history import History
from reviewrec.errors import SettingsError
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.models import PREDICTORS
from reviewrec.models.attention import AttentionReader, WordAttentionReader
from reviewrec.models.attention_model import AttentionModel
from reviewrec.training.progress import Progress

if TYPE_CHECKING:
    from reviewrec.models.blend.predictor import BlendPredictor
    from reviewrec.models.blend.text_features import ReviewTextFeatures
    from reviewrec.models.drr.forecaster import Forecaster


class Blend(Model[Any], predictor="blend"):
    """The blend, the default, is a regression with boosted trees on both histories' ratings and words.

    ``predict`` adds ``low`` and ``high``, an 80% interval, and a probability for each rating, as ``p_1`` to
    ``p_5``. Attention comes from a small MAHR, which has no part in the ratings. It is learned when
    ``useful(by="attention")`` first needs it. With ``attention=True``, ``fit`` learns it for timelines too.
    """

    _always_skips_bursts = True

    @property
    def attention_reader(self) -> AttentionReader | None:
        """This reads the attention of the small MAHR, which is learned on first use."""
        return self._attention_model().reader(self.history, self.device) if self._reads_text else None

    @property
    def word_attention_reader(self) -> WordAttentionReader | None:
        """This reads that MAHR's attention on words, if the setting ``attention`` is on."""
        shown = self.settings.attention and self._reads_text
        return self._attention_model().gates_in(self.history.reviews) if shown else None

    @property
    def _shared_lsa(self) -> ItemLSA | None:
        return self._text.lsa if self._text else None

    @property
    def _shared_lexicon(self) -> SentimentLexicon | None:
        return self._text.lexicon if self._text else None

    @property
    def _text(self) -> ReviewTextFeatures | None:
        return cast("BlendPredictor", self.predictor).text

    def _fit_auxiliary(self, progress: Progress) -> None:
        if self.settings.attention and self._reads_text:
            self._attention_model(progress)
        elif self.predictor.job.workers:
            progress.note("No worker was used: a blend has work for them only with attention=true.")

    def _attention_model(self, progress: Progress | None = None) -> AttentionModel:
        def learn() -> AttentionModel:
            fitted = History(self.auxiliary.reviews, self.history.rule)
            return AttentionModel.learn(fitted, self.predictor, progress or Progress())

        return self.auxiliary.get(AttentionModel, learn)


class MAHR(Model[Any], predictor="mahr"):
    """MAHR is the multi-level attentional and hybrid-prediction-based recommender."""


class DRR(Model[Any]):
    """Each form of the dynamic review-based recommender can forecast the next review."""

    def forecast(
        self, *, item: Any = None, user: Any = None, as_of: Any = None, words: int = 10, level: float = 0.8
    ) -> dict[str, Any]:
        """Forecast when an item's or a user's next review comes, and what it will say.

        Args:
            as_of: The forecast is made at the end of this day, and reads nothing later. By default it is the
                shop's present day, or that of the item's or the user's own last review if that is later.
            words: How many words to list.
            level: The chance that the wait lies from ``low_days`` to ``high_days``.

        Returns:
            ``expected_days``, ``median_days``, ``low_days`` and ``high_days`` until the next day with a
            review, given the ``idle_days`` already passed; and the ``words`` that are likelier than usual.
        """
        return self._forecaster.forecast(item=item, user=user, as_of=as_of, words=words, level=level)

    def score_text(self, pairs: Any) -> pl.DataFrame:
        """Score how likely each pair's text is, given the reviews from earlier days.

        One row per pair: ``user``, ``item``, ``tokens``, ``log_likelihood`` (natural) and ``perplexity``.
        Words outside the vocabulary count as one unknown word.
        """
        return self._forecaster.score_text(pairs)

    def score_arrivals(self, after: Any, level: float = 0.8) -> pl.DataFrame:
        """Score each wait for a review that was open after the given day, as forecast and as it ended.

        A wait is forecast from that day or, if later, from the review that began it. One row per wait:
        ``side``, ``id``, ``as_of``, ``idle_days``, ``days`` (the further wait), ``arrived`` (false: still
        waiting on the shop's present day), ``log_likelihood``, ``low_days`` and ``high_days``.
        """
        return self._forecaster.score_arrivals(after, level)

    @property
    def _forecaster(self) -> Forecaster:
        from reviewrec.models.drr.forecaster import Forecaster

        return Forecaster(self.predictor, self.history)


class DRRBoW(DRR, predictor="drr-bow"):
    """This DRR has a bag-of-words model of what a review says."""


class DRRLM(DRR):
    """The forms of DRR that have a language model can sample text."""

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
        return self._forecaster.sample_text(
            item=item, user=user, as_of=as_of, count=count, temperature=temperature, seed=seed
        )


class DRRLMC(DRRLM, predictor="drr-lm-c"):
    """This DRR has a language model and is causal: it reads only reviews from earlier days."""


class DRRLMNC(DRRLM, predictor="drr-lm-nc"):
    """This DRR has a language model and is non-causal: it reads the review whose rating it predicts."""

    def attention_timeline(
        self, item: Any, words: Sequence[str] | int = 10, period: str = "quarter"
    ) -> pl.DataFrame:
        """Follow the attention that words drew in an item's reviews through time.

        Args:
            words: The words to follow, or how many to pick: those whose attention changed most.
            period: ``day``, ``week``, ``month``, ``quarter`` or ``year``.

        Returns:
            A row per word and period with reviews: ``word``, ``time`` (the period's first day), ``reviews``,
            ``mentions``, ``weight`` (the word's mean share of a review's attention) and ``even_weight`` (what
            that would be if all words drew the same).
        """
        return self._forecaster.attention_timeline(item, words, period)


class Mean(Model[Any], predictor="mean"):
    """This baseline predicts the mean rating."""


class Bias(Model[Any], predictor="bias"):
    """This baseline predicts the mean rating, plus a shrunk bias for the user and one for the item."""


class PMF(Model[Any], predictor="pmf"):
    """PMF is probabilistic matrix factorization."""


class MF(Model[Any], predictor="mf"):
    """MF is matrix factorization with biases."""


class NMF(Model[Any], predictor="nmf"):
    """NMF is non-negative matrix factorization."""


class LDA(Model[Any], predictor="lda"):
    """This baseline rates from the topics of an item's reviews, found by latent Dirichlet allocation."""


class CTR(Model[Any], predictor="ctr"):
    """CTR is collaborative topic regression."""


class DeepCoNN(Model[Any], predictor="deepconn"):
    """DeepCoNN has two cooperating text CNNs, one for the user's reviews and one for the item's."""


class NARRE(Model[Any], predictor="narre"):
    """NARRE is neural attentional rating regression with review-level explanations."""


class DAttn(Model[Any], predictor="dattn"):
    """D-Attn is a text CNN with local and global word attention."""


class AHN(Model[Any], predictor="ahn"):
    """AHN is the asymmetrical hierarchical network with attentive interactions."""


class RRN(Model[Any], predictor="rrn"):
    """RRN is the recurrent recommender network, which reads ratings through time and no text."""


class TimeSVDpp(Model[Any], predictor="timesvdpp"):
    """timeSVD++ is matrix factorization with implicit feedback, and biases that drift."""


class Ridge(Model[Any], predictor="ridge"):
    """This non-causal baseline is a ridge regression on the TF-IDF vector of the review that it rates."""


def model_class(name: str) -> type[Model[Any]]:
    """Find a built-in model by its name."""
    if name not in PREDICTORS:
        raise SettingsError(f"There is no model {name!r}. Choose from: {', '.join(PREDICTORS)}.")
    return next(
        kind for kind in globals().values() if isinstance(kind, type) and getattr(kind, "name", "") == name
    )
