"""Declare the settings of MAHR."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from reviewrec.data.history import Rule
from reviewrec.models.settings import Unused
from reviewrec.models.towers import TowerSettings
from reviewrec.nn.heads import HeadKind


class MAHRSettings(TowerSettings):
    """These settings configure MAHR."""

    paper: ClassVar[dict[str, Any]] = TowerSettings.paper | {
        "filters": 100,
        "least_epochs": 0,
        "review_rating_weight": 0.0,
        "vote_weight": 0.0,
        "words_share": 0.0,
        "history_ratings": False,
        "center_features": False,
        "prior": False,
    }

    # The attention is trained, and has a part in the rating, even where validation cannot show that it helps.
    least_epochs: int = TowerSettings.with_default("least_epochs", 3)
    least_trust: float = TowerSettings.with_default("least_trust", 0.25)
    patience: int | None = TowerSettings.with_default("patience", 2)
    attention: Literal["multi", "word", "review", "none"] = Field(
        "multi", description="Which attention levels are on. One that is off gives constant weights."
    )
    head: HeadKind = Field("hybrid", description="FM plus net, either alone, or a dot product.")
    factors: int = Field(60, ge=1, le=1024, description="The size of a user's or an item's vector.")
    filters: int = Field(64, ge=2, le=1024, description="Convolution filters.")
    filter_width: int = Field(3, ge=1, le=11, description="Words under a filter.")
    word_window: int = Field(5, ge=1, le=11, description="Words that decide a word's attention.")
    word_threshold: float = Field(0.0, ge=0, lt=1, description="Words with less attention are dropped.")
    word_sparsity: float = Field(
        0.0, ge=0, description="A penalty on the mean word attention, which leaves it to the telling words."
    )
    attention_size: int = Field(32, ge=1, le=1024, description="The hidden size of review attention.")
    id_size: int = Field(16, ge=1, le=1024, description="The size of an ID embedding.")
    id_dropout: float = Field(
        0.2, ge=0, le=1, description="How often training swaps an id for the shared one."
    )
    fm_rank: int = Field(8, ge=1, le=1024, description="The rank of the factorization machine.")
    hidden_layers: int = Field(2, ge=1, le=8, description="Hidden layers of the head's net.")
    hidden_size: int = Field(64, ge=1, le=4096, description="The first one's size. Each next one is half.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout after each hidden layer.")
    joint_training: bool = Field(
        False, description="Train both towers in every step, exactly. Otherwise they alternate, far faster."
    )
    review_rating_weight: float = Field(
        0.5, ge=0, description="The weight of a side task: tell each review's rating from its own words."
    )
    stop_on_words: bool = Field(
        False, description="Early stopping counts the side task too, so that the attention is worth showing."
    )
    vote_weight: float = Field(
        0.5,
        ge=0,
        description="The weight of a side task: tell helpful votes from the item's review attention.",
    )
    words_share: float = Field(
        0.2,
        ge=0,
        le=1,
        description="How far a history's implied ratings stand in for its own in the residual.",
    )
    history_ratings: bool = Field(True, description="Pool the ratings of a history along with its words.")
    center_features: bool = Field(True, description="Take each review's mean filter value off its features.")
    prior: bool = Field(True, description="Shrink a short history's vector towards the empty history's.")

    @property
    def learns_votes(self) -> bool:
        """Tell whether the item tower has review attention that learns from helpful votes."""
        return self.vote_weight > 0 and self.attention in ("multi", "review")

    @property
    def shares_words(self) -> bool:
        """Tell whether the ratings that words imply have a direct path to the prediction."""
        return self.words_share > 0 and self.history_ratings and self.residual

    def unused(self, rule: Rule) -> Iterator[Unused]:
        yield from super().unused(rule)
        if self.attention in ("review", "none"):
            yield Unused("word_window word_threshold word_sparsity", "word attention is off")
        if self.attention in ("word", "none"):
            yield Unused("attention_size id_size id_dropout vote_weight", "review attention is off")
        if self.head in ("fm", "dot"):
            yield Unused("hidden_layers hidden_size dropout", f"the head {self.head} has no hidden layer")
        if self.head in ("nn", "dot"):
            yield Unused("fm_rank", f"the head {self.head} has no factorization machine")
        if not (self.history_ratings and self.residual):
            yield Unused("words_share", "it needs both history_ratings and residual")
        if self.patience is None:
            yield Unused("stop_on_words", "validation decides nothing without patience")


READER_SETTINGS: dict[str, Any] = {
    # A gate that sees one word, on vectors that can move, under a penalty, shuts on "the" and "and".
    "word_window": 1,
    "train_vectors": True,
    "word_sparsity": 3.0,
    "review_rating_weight": 4.0,
    "stop_on_words": True,
    "least_epochs": 0,
    # The rest only saves time.
    "signals": False,
    "filters": 48,
    "batch_size": 768,
    "learning_rate": 8e-3,
    "epochs": 6,
    "patience": 1,
}
"""These suit a MAHR that is kept for its attention. Its ratings are a little worse than by default."""
