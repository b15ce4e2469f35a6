"""DRR: the dynamic review-based recommender, in its three forms."""

from reviewrec.models.drr.bow import DRRBoWPredictor
from reviewrec.models.drr.lm import DRRLMCPredictor, DRRLMNCPredictor, DRRLMPredictor
from reviewrec.models.drr.predictor import DRRPredictor

__all__ = ["DRRPredictor", "DRRLMPredictor", "DRRLMCPredictor", "DRRLMNCPredictor", "DRRBoWPredictor"]
