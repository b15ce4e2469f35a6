"""Declare the settings of DRR's forms."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from reviewrec.data.history import Rule
from reviewrec.models.sequential.settings import SequenceSettings
from reviewrec.models.settings import Unused
from reviewrec.models.text_settings import TextSettings
from reviewrec.nn.arrivals import GapLaw


class DRRSettings(SequenceSettings):
    """Every form of DRR takes these settings."""

    paper: ClassVar[dict[str, Any]] = SequenceSettings.paper | {
        "embedding_size": 100,
        "topics": 0,
        "step_figures": False,
        "arrivals": "exponential",
        "refit_arrivals": False,
        "arrival_weight": 0.1,
        "text_weight": 0.1,
        "review_rating_weight": 0.0,
        "stop_on": "rating",
        "softmax_samples": 0,
        "sparse_pace": 1.0,
        "learning_rate": 2e-4,
        "batch_size": 128,
    }

    epochs: int = SequenceSettings.with_default("epochs", 15)
    patience: int | None = SequenceSettings.with_default("patience", 2)
    batch_size: int = SequenceSettings.with_default("batch_size", 2048)
    learning_rate: float = SequenceSettings.with_default("learning_rate", 0.016)
    sparse_pace: float = SequenceSettings.with_default("sparse_pace", 0.1)
    vocabulary_size: int = TextSettings.with_default("vocabulary_size", 2000)
    max_words: int = TextSettings.with_default("max_words", 150)
    step_figures: bool = Field(
        True, description="Read each day's mean rating, count and position, and rate with the idle time."
    )
    day_words: bool = Field(True, description="Read each day's bag of words into the states.")
    topics: int = Field(
        16, ge=0, le=1024, description="How many of a bag's E numbers start as topics, and not as zero."
    )
    arrivals: GapLaw = Field("log-logistic", description="The law of the next gap.")
    refit_arrivals: bool = Field(True, description="After training, fit that law to all known waits.")
    fm_rank: int = Field(10, ge=1, le=1024, description="The rank of the factorization machine.")
    arrival_weight: float = Field(0.5, ge=0, description="The weight of the arrival loss.")
    text_weight: float = Field(5.0, ge=0, description="The weight of the text loss, which is per token.")
    review_rating_weight: float = Field(
        0.5, ge=0, description="The weight of a side task: tell each review's rating from its own words."
    )
    softmax_samples: int = Field(
        256, ge=0, description="Training sums the softmax over this many common and drawn words each. 0: all."
    )
    stop_on: Literal["all", "rating"] = Field(
        "all", description="Whether validation picks the epoch by all three predictions, or by the rating."
    )

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if not self.day_words:
            yield Unused("topics", "day_words is off")
        if self.patience is None:
            yield Unused("stop_on", "validation decides nothing without patience")

    @property
    def reads_base_rating(self) -> bool:
        return self.residual or self.step_figures

    @property
    def step_features(self) -> tuple[str, ...]:
        if not self.step_figures:
            return super().step_features
        return ("bounded time", "log gap", "first", "log position", "log count", "mean rating")


class LMSettings(DRRSettings, TextSettings):
    """The forms of DRR that have a language model take these settings."""

    paper: ClassVar[dict[str, Any]] = DRRSettings.paper | {
        "day_words": False,
        "shortcut": False,
        "scored_share": 1.0,
        "token_budget": None,
        "attention_size": 64,
        "vector_size": 300,
        "word_sentiment": False,
        "train_vectors": False,
        "word_dropout": 0.0,
    }

    epochs: int = DRRSettings.with_default("epochs", 6)
    batch_size: int = DRRSettings.with_default("batch_size", 256)
    learning_rate: float = DRRSettings.with_default("learning_rate", 0.015)
    text_weight: float = DRRSettings.with_default("text_weight", 2.0)
    vocabulary_size: int = DRRSettings.with_default("vocabulary_size", 5000)
    train_vectors: bool = TextSettings.with_default("train_vectors", True)
    softmax_samples: int = DRRSettings.with_default("softmax_samples", 128)
    text_size: int = Field(32, ge=16, le=1024, multiple_of=16, description="The size of the word LSTM.")
    attention_size: int = Field(16, ge=1, le=1024, description="A, the hidden size of word attention.")
    joint_size: int = Field(64, ge=1, le=1024, description="H', the size of a state joined with a summary.")
    word_dropout: float = Field(0.1, ge=0, lt=1, description="Dropout on the word vectors.")
    text_states: bool = Field(
        True, description="Whether the word LSTM reads the user's and the item's state."
    )
    shortcut: bool = Field(True, description="Whether the softmax reads those states too, beside the LSTM's.")
    scored_share: float = Field(
        0.25, gt=0, le=1, description="The share of a batch's tokens, drawn anew, in the text loss."
    )
    token_budget: int | None = Field(
        40_000_000, ge=1, description="Run no epoch after the word LSTM has read about this many tokens."
    )

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if not self.text_states:
            yield Unused("shortcut", "text_states is off")


class NonCausalSettings(LMSettings):
    """The form of DRR that reads the review whose rating it predicts takes these settings."""

    paper: ClassVar[dict[str, Any]] = LMSettings.paper | {"with_ridge": False}

    with_ridge: bool = Field(
        True,
        description="Average the rating with the model ridge's, in the proportion that validation picks.",
    )

    @property
    def uses_ridge(self) -> bool:
        """Tell whether the ridge regression can have a part in the ratings."""
        return self.with_ridge and self.residual and self.patience is not None

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if not self.residual or self.patience is None:
            yield Unused("with_ridge", "it needs both residual and patience")
