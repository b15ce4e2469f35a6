"""DRR: the dynamic review-based recommender, in its three forms."""

from reviewrec.models.drr.bow import DRRBoW
from reviewrec.models.drr.dynamic import DRR
from reviewrec.models.drr.lm import DRRLM, DRRLMC, DRRLMNC

__all__ = ["DRR", "DRRLM", "DRRLMC", "DRRLMNC", "DRRBoW"]
