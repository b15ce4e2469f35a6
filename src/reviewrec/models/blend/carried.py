"""The MAHR that a blend carries for its attention."""

from __future__ import annotations

import json
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reviewrec.data.history import History
from reviewrec.models.base import Arrays
from reviewrec.training.examples import Validation
from reviewrec.training.job import Job
from reviewrec.training.progress import Progress

if TYPE_CHECKING:
    from reviewrec.models.mahr import MAHR


class Carried:
    """Kept as arrays until it is asked for, since rating and recommending need no torch."""

    def __init__(self, arrays: Arrays, device: str) -> None:
        self.arrays, self._device = arrays, device

    @classmethod
    def learn(
        cls,
        history: History,
        validation: Validation,
        progress: Progress,
        device: str,
        job: Job,
        **settings: object,
    ) -> Carried:
        from reviewrec.models.mahr import MAHR, READER_SETTINGS

        mahr = MAHR(device=device, **READER_SETTINGS | settings)
        mahr.job = job
        mahr._learn(history, validation, progress)
        written = np.frombuffer(mahr.settings.model_dump_json().encode(), np.uint8)
        return cls(mahr._arrays() | {"settings": written}, device)

    @cached_property
    def mahr(self) -> MAHR:
        """With its weights, and no history yet."""
        from reviewrec.models.mahr import MAHR

        mahr = MAHR(device=self._device, **json.loads(self.arrays["settings"].tobytes()))
        mahr._restore(self.arrays)
        return mahr
