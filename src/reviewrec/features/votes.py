"""This module gives the target that models of a review's usefulness learn from."""

import numpy as np
import polars as pl

from reviewrec.data.reviews import Reviews


def log_votes_of(reviews: Reviews) -> np.ndarray:
    """Return log(1 + helpful votes), so that no review outweighs the rest.

    It is NaN if unknown, for a repeat, and in a shop where no review has a vote.
    """
    helpful = np.where(reviews.copies.is_repeat, np.nan, reviews.frame["helpful"].cast(pl.Float64).to_numpy())
    return np.log1p(helpful) if (helpful > 0).any() else np.full(len(helpful), np.nan)
