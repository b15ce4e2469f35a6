"""Implement non-negative matrix factorization (NMF)."""

from reviewrec.models.baselines.pmf import PMFPredictor


class NMFPredictor(PMFPredictor):
    """Predict r = p_u · q_i with p_u, q_i ≥ 0, fitted on observed ratings: a missing one is not a zero.

    The priors are those of ``PMFPredictor``. A scale that reaches below zero is shifted to start there.
    """

    non_negative = True
