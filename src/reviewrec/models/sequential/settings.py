"""Declare the settings of the sequential models."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field, field_validator

from reviewrec.data.history import Rule
from reviewrec.models.settings import NeuralSettings, Unused
from reviewrec.nn.sequences import BySide, SequenceEncoder


class SequenceSettings(NeuralSettings):
    """Every sequential model takes these settings."""

    paper: ClassVar[dict[str, Any]] = {
        "residual": False,
        "signals": False,
        "averaging": 0.0,
        "epochs": 200,
        "patience": 10,
    }

    history: Rule | None = Field("past", description="Always `past`: the states follow time.")
    embedding_size: int = Field(64, ge=1, le=4096, description="E, the size of a step's input.")
    state_size: int = Field(32, ge=16, le=1024, multiple_of=16, description="H, the size of a state.")
    buckets: int = Field(1024, ge=1, le=2**20, description="The size to which rating vectors are hashed.")
    sparse_pace: float = Field(
        1.0, ge=0, description="Scales the hashed ratings and words in a step's input."
    )
    residual: bool = Field(True, description="Predict the residual over the bias model.")
    signals: bool = Field(True, description="Add recent ratings and shared taste to that bias model.")
    favour_recent: bool = Field(False, description="Weigh a review by the square of its rank in time.")

    @field_validator("history")
    @classmethod
    def _only_past(cls, rule: Rule | None) -> Rule:
        if rule == "others":
            raise ValueError("a model of time reads only the past. Use the rule past, and a split by time")
        return "past"

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if not self.reads_base_rating:
            yield Unused("signals", "residual is off")
        if not self.sparse_pace:
            yield Unused("buckets", "sparse_pace is 0")

    @property
    def reads_base_rating(self) -> bool:
        """Tell whether the base rating has any part in the predictions."""
        return self.residual

    @property
    def step_features(self) -> tuple[str, ...]:
        """Name the features of a step that the LSTMs read. ``StepBuilder`` computes them."""
        return ("time", "gap")

    @property
    def step_days(self) -> int:
        """Return the number of days in one step."""
        return 1

    def encoders(self, words: int = 0) -> BySide[SequenceEncoder]:
        """Build a user and an item encoder, which read bags over a vocabulary of ``words``."""
        sizes = len(self.step_features), self.buckets, words, self.embedding_size, self.state_size
        return BySide(lambda _: SequenceEncoder(*sizes, self.sparse_pace))
