"""This module defines how an experiment splits and filters reviews, and the two papers' protocols."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from reviewrec.checks import MOST_COUNTED, check_number
from reviewrec.data.splits import SplitKind, check_split
from reviewrec.errors import SettingsError


@dataclass(frozen=True)
class ExperimentDesign:
    """A design holds the split and filters of an ``Experiment``, and a protocol's models and preset."""

    split: SplitKind | None = None
    replay: bool = False
    core: int = 0
    min_days: int = 0
    models: tuple[str, ...] = ()
    preset: str | None = None

    def __post_init__(self) -> None:
        if self.split is not None:
            check_split(self.split)
        if self.replay and self.split == "random":
            raise SettingsError("Only a test period can be replayed. Split by time, or leave it frozen.")
        check_number("core", self.core, 0, MOST_COUNTED)
        check_number("min_days", self.min_days, 0, MOST_COUNTED)


PROTOCOLS = {
    "mahr": ExperimentDesign(
        split="random",
        core=5,
        models=("pmf", "nmf", "lda", "ctr", "deepconn", "narre", "dattn", "mahr"),
        preset="paper",
    ),
    "drr": ExperimentDesign(
        split="time",
        replay=True,
        min_days=5,
        models=(
            *("pmf", "rrn", "deepconn", "dattn", "ahn", "drr-bow", "drr-lm-c"),
            *("deepconn:reads_target=true", "dattn:reads_target=true", "ahn:reads_target=true", "drr-lm-nc"),
        ),
        preset="paper",
    ),
}


def choose_design(protocol: str | None, **options: Any) -> ExperimentDesign:
    """Return a protocol's design, or the default, overridden by the ``options`` that are not ``None``."""
    if protocol is not None and protocol not in PROTOCOLS:
        raise SettingsError(f"Unknown protocol {protocol!r}. Choose {' or '.join(PROTOCOLS)}.")
    given = {key: value for key, value in options.items() if value is not None}
    return replace(PROTOCOLS[protocol] if protocol else ExperimentDesign(), **given)
