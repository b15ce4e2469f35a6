"""Decide on the validation set how much of a network's correction to its base rating to use."""

import numpy as np

from reviewrec.training.examples import Validation


def fit_trust(base_rating: np.ndarray, ratings: np.ndarray, validation: Validation) -> float:
    """Fit the correction's least-squares coefficient, from 0 to 1, shrunk by its relative variance."""
    base_rating = base_rating.clip(*validation.scale)
    correction, residual = ratings.clip(*validation.scale) - base_rating, validation.ratings - base_rating
    covariance = float((correction * residual).sum())
    if not covariance > 0:
        return 0.0
    slope = covariance / np.square(correction).sum()
    relative_variance = np.square(correction * (residual - slope * correction)).sum() / covariance**2
    return float(np.clip(slope * (1 - relative_variance), 0, 1))


def shrink(base_rating: np.ndarray, ratings: np.ndarray, trust: float) -> np.ndarray:
    """Keep the share ``trust`` of the ratings' distance from the base rating."""
    return base_rating + trust * (ratings - base_rating)
