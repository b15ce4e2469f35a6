"""The blend, the default model. ``model.py`` says how its parts fit together."""

from reviewrec.models.blend.model import Blend

__all__ = ["Blend"]
