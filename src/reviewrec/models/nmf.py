"""Non-negative matrix factorization."""

from reviewrec.models.pmf import PMF


class NMF(PMF):
    """r = p_u · q_i with p_u, q_i ≥ 0, fitted on the observed ratings only: a missing one is not a zero.

    The priors are those of ``PMF``. A scale that reaches below zero is shifted to start there.
    """

    name = "nmf"
    non_negative = True
