"""A sweep shows how the validation error moves with one hyperparameter at a time."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from reviewrec.errors import SettingsError
from reviewrec.evaluation.comparison import AGAINST_COLUMNS
from reviewrec.evaluation.experiment import Experiment
from reviewrec.evaluation.model_specs import Models, ModelSpec

PAPER_VALUES: dict[str, Sequence[Any]] = {
    "dropout": (0.1, 0.3, 0.5, 0.7, 0.9),
    "hidden_layers": (1, 2, 3, 4),
    "factors": (10, 20, 40, 60, 80, 100),
}


def sweep(
    reviews: Any,
    models: Models | None = None,
    vary: Mapping[str, Sequence[Any] | None] | None = None,
    **options: Any,
) -> pl.DataFrame:
    """Change one setting at a time, in each model that has it, and score on the validation rows.

    Args:
        models: As in ``evaluate``. By default the protocol's, or ``mahr``.
        vary: The values for each setting. ``None`` stands for the MAHR paper's, which it has for ``dropout``,
            ``hidden_layers`` and ``factors``. By default, those three.
        options: Those of ``Experiment``.

    Returns:
        The table of ``evaluate``, with a row per model, ``setting`` and ``value``, and one for ``bias``.
    """
    experiment = Experiment(reviews, **options)
    specs = experiment.build_specs(models or experiment.design.models or "mahr")
    points = []
    variants: dict[tuple[str, str], ModelSpec] = {}
    for setting, values in (vary or PAPER_VALUES).items():
        if not (values := values or PAPER_VALUES.get(setting)):
            raise SettingsError(f"Give the values of {setting} to try, as in {setting}=1,2,4.")
        having = [spec for spec in specs if spec.has(setting)]
        if vary and not having:
            raise SettingsError(f"None of the models has the setting {setting!r}. Check its spelling.")
        for spec in having:
            for value in dict.fromkeys(values):
                variant = spec.changed(**{setting: value})
                # The sweeps cross at a model's own values, and that point is trained once.
                variant = variants.setdefault((spec.label, str(variant.settings)), variant)
                points.append((spec.label, setting, str(value), variant.label))
    if not points:
        raise SettingsError(f"None of the models has {', '.join(PAPER_VALUES)}. Name a setting to vary.")
    if left_out := [s.label for s in specs if not s.built_in and s.label not in {p[0] for p in points}]:
        raise SettingsError(f"{left_out[0]} has none of the settings to vary. Name one, or leave it out.")
    scores = experiment.run(list(variants.values()), "validation").table().rename({"model": "run"})
    schema = dict.fromkeys(("model", "setting", "value", "run"), pl.String)
    labels = pl.DataFrame([*points, ("bias", None, None, "bias")], schema, orient="row")
    return labels.join(scores, on="run", maintain_order="left").drop("run", *AGAINST_COLUMNS)
