"""This module lazily learns and keeps the models that go with a predictor, such as the ranker."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast

import numpy as np

from reviewrec.data.arrays import Arrays, with_prefix
from reviewrec.data.changes import Revision
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError


class AuxiliaryModel(Protocol):
    """An auxiliary model holds weights only. Like a predictor, it takes the reviews from its caller."""

    name: ClassVar[str]

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give the arrays to save."""

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        """Take back what ``to_arrays`` gave."""


C = TypeVar("C", bound=AuxiliaryModel)
_LEARNING = threading.RLock()


class AuxiliaryModels:
    """This holds them by kind. Each learns from the reviews that ``fit`` knew, whenever it is asked for."""

    def __init__(
        self,
        reviews: Reviews,
        seed: int,
        saved: dict[str, np.ndarray] | None = None,
        extent: dict[str, int] | None = None,
    ) -> None:
        """``extent`` says how many of the reviews, users and items ``fit`` knew: they come first."""
        self.extent = extent or {
            "reviews": len(reviews),
            **{f"{side}s": len(ids) for side, ids in reviews.ids.items()},
        }
        self.reviews, self._seed = _fitted_part(reviews, extent) if extent else reviews, seed
        self._saved = {name: array for name, array in (saved or {}).items() if "/" in name}
        self._ready: dict[str, Any] = {}

    def get(self, kind: type[C], learn: Callable[[], C] | None = None) -> C:
        """Give the saved model of a kind, or else learn one, by default with ``kind.learn``."""
        if self.learned(kind) is None:
            with _LEARNING:  # so that requests on several threads learn it once
                if kind.name not in self._ready:
                    self._ready[kind.name] = (
                        learn() if learn else cast(Any, kind).learn(self.reviews, self._seed)
                    )
        return self._ready[kind.name]

    def learned(self, kind: type[C]) -> C | None:
        """Give the model of a kind, if one has been saved or learned."""
        if kind.name not in self._ready and (saved := with_prefix(self._saved, f"{kind.name}/")):
            self._ready.setdefault(kind.name, kind.from_arrays(saved))
        return self._ready.get(kind.name)

    def put(self, model: AuxiliaryModel) -> None:
        """Add a model, or replace the one of its kind."""
        self._ready[model.name] = model

    def revised(self, revision: Revision, learned: Arrays, blanked: Arrays) -> AuxiliaryModels:
        """Give the models whose arrays are ``learned`` for revised reviews, with some arrays replaced."""
        if not (fitted := int((~revision.gone[: self.extent["reviews"]]).sum())):
            raise DataError(
                "That would remove every review that the model learned from. Delete the model instead, "
                "or train into a new folder."
            )
        extent = self.extent | {"reviews": fitted}
        revised = AuxiliaryModels(revision.rest, self._seed, learned | blanked, extent)
        kept = {name.partition("/")[0] for name in learned} - {name.partition("/")[0] for name in blanked}
        revised._ready = {name: ready for name, ready in self._ready.copy().items() if name in kept}
        return revised

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Give the arrays of all that are saved or learned, each under its model's name."""
        return self._saved | {
            f"{kind}/{name}": array
            for kind, ready in self._ready.copy().items()
            for name, array in ready.to_arrays().items()
        }


def _fitted_part(known: Reviews, extent: dict[str, int]) -> Reviews:
    roster = {side: names.head(extent[f"{side}s"]) for side, names in known.roster.items()}
    return replace(known, frame=known.frame.head(extent["reviews"]), roster=roster)
