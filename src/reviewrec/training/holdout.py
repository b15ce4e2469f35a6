"""Check that reviews can be trained on, hold out a validation set, and score predictions on it."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from reviewrec.data.finite import check_finite
from reviewrec.data.history import History, Rule, without_repeats
from reviewrec.data.reviews import Reviews
from reviewrec.data.splits import SPLIT_OF_RULE, split_rows
from reviewrec.errors import DataError
from reviewrec.training.examples import Validation

MIN_RATINGS = 10

Need = Literal["text", "times"]


def is_text_only(reviews: Reviews) -> bool:
    """Say whether there is text to learn from, and ratings on only a few stray rows or on none."""
    return len(reviews.targets) < min(MIN_RATINGS, len(reviews) / 10) and reviews.has_text


def check_reviews(reviews: Reviews, model: str, needs: Collection[Need], rule: Rule) -> None:
    """Raise ``DataError`` if there are too few ratings, or the text or times needed are missing."""
    if len(reviews.targets) < MIN_RATINGS:
        raise DataError(
            f"Too few reviews: training needs at least {MIN_RATINGS} with a rating, "
            f"and there are {len(reviews.targets)}."
        )
    if "text" in needs and not reviews.has_text:
        raise DataError(
            f"The model {model} needs review text, and these reviews have none. "
            "Name the text column, or use the model bias."
        )
    if (rule == "past" or "times" in needs) and not reviews.has_times:
        who, other = (f"model {model}", "model") if "times" in needs else ("history rule past", "rule")
        raise DataError(
            f"The {who} needs times, and most of these reviews have none. "
            f"Name the time column, or use another {other}."
        )


class Holdout(NamedTuple):
    """A holdout is a split of the reviews into a training set and a validation set.

    ``known`` is all the reviews, with ``train`` first, so that ids keep their codes.

    ``train`` holds no repeats, so nothing that is learned from it counts a person twice for one item.
    """

    train: Reviews
    held_out: Reviews
    known: Reviews
    split: str

    @classmethod
    def sample(cls, reviews: Reviews, rule: Rule, share: float, seed: int) -> "Holdout":
        """Hold out a share of the ratings, by the split that suits the history rule."""
        kept, held = split_rows(reviews, SPLIT_OF_RULE[rule], share, seed)
        kept = kept[~reviews.copies.is_repeat[kept]]
        if len(kept) and kept[-1] == len(kept) - 1:  # as in an export by date, which then needs no copy
            train = replace(reviews, frame=reviews.frame.head(len(kept)), roster={})
            return cls(train, reviews.take(held), reviews.recoded(), SPLIT_OF_RULE[rule])
        train, rest = reviews.take(kept), np.setdiff1d(np.arange(len(reviews)), kept, assume_unique=True)
        return cls(train, reviews.take(held), train.extend(reviews.take(rest)), SPLIT_OF_RULE[rule])

    @classmethod
    def given(cls, train: Reviews, held_out: Reviews) -> "Holdout":
        """Use the caller's own training and validation reviews."""
        known = counted = without_repeats(train)
        if counted is not train:
            known = counted.extend(train.take(np.flatnonzero(train.copies.is_repeat)))
        return cls(counted, held_out, known.extend(held_out), "given")

    def validation(self, history: History, with_documents: bool) -> Validation:
        """Code the held-out ratings against the training history."""
        rows = self.held_out.targets
        if not len(rows):
            raise DataError("The validation reviews have no ratings. Give rated ones, or leave them out.")
        pairs = history.pairs(self.held_out.frame[rows], with_documents)
        return Validation(pairs, self.held_out.ratings[rows], self.known.scale, self.held_out)

    def scores(self, validation: Validation, predictions: np.ndarray) -> dict[str, Any]:
        """Compute the validation metrics, and the MSE of always predicting the training mean."""
        errors = (
            check_finite(predictions, "validation predictions").clip(*self.train.scale) - validation.ratings
        )
        of_mean = validation.mse(self.train.ratings[self.train.targets].mean())
        return {"split": self.split, "reviews": len(errors), **metrics(errors), "mse_of_mean": of_mean}


def metrics(errors: np.ndarray) -> dict[str, float]:
    """Compute the RMSE, MSE and MAE of some errors."""
    mse = float(np.mean(errors**2))
    return {"rmse": mse**0.5, "mse": mse, "mae": float(np.mean(np.abs(errors)))}
