"""The models by name. A model's module, and so torch, is imported only when the model is asked for."""

from __future__ import annotations

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from reviewrec.errors import SettingsError

if TYPE_CHECKING:
    from reviewrec.api.model import Model

MODELS = {
    "blend": "blend.Blend",
    "mahr": "mahr.MAHR",
    "drr-bow": "drr.DRRBoW",
    "drr-lm-c": "drr.DRRLMC",
    "drr-lm-nc": "drr.DRRLMNC",
    "rrn": "rrn.RRN",
    "mean": "mean.Mean",
    "bias": "bias.Bias",
    "pmf": "pmf.PMF",
    "mf": "mf.MF",
    "nmf": "nmf.NMF",
    "lda": "lda.LDA",
    "ctr": "ctr.CTR",
    "deepconn": "deepconn.DeepCoNN",
    "narre": "narre.NARRE",
    "dattn": "dattn.DAttn",
    "ahn": "ahn.AHN",
    "timesvdpp": "timesvdpp.TimeSVDpp",
}
"""Each model's name, and its module and class."""

DEFAULT_MODEL = "blend"


def model_class(name: str) -> type[Model[Any]]:
    if name not in MODELS:
        raise SettingsError(f"There is no model {name!r}. Choose from: {', '.join(MODELS)}.")
    module, _, attribute = MODELS[name].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)


def load(path: str | PathLike[str], *, device: str = "cpu") -> Model[Any]:
    """Open a folder that ``Model.save`` wrote, with all that has been added to it since."""
    from reviewrec.api.live import LiveModel

    return LiveModel(path, device=device).model
