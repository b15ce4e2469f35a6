"""The blend, the default model. ``model.py`` says how its parts fit together."""

from reviewrec.models.blend.predictor import BlendPredictor

__all__ = ["BlendPredictor"]
