"""The ablation study measures what each part of MAHR contributes."""

from itertools import product
from typing import Any

import polars as pl

from reviewrec.evaluation.experiment import Experiment

ATTENTIONS = ("multi", "word", "review", "none")
HEADS = ("hybrid", "fm", "nn", "dot")


def ablate(reviews: Any, *, crossed: bool = True, **options: Any) -> pl.DataFrame:
    """Score MAHR on the test rows with each kind of attention and each head.

    Args:
        crossed: Try all 16 pairs. Otherwise change one part at a time, as the paper does, in 7 runs.
        options: Those of ``Experiment``.

    Returns:
        The table of ``evaluate``, with ``attention``, ``head``, and ``vs_full``: the MSE less that of the
        model with both attention levels and the hybrid head, bounded by ``vs_full_low`` and ``vs_full_high``.
    """
    experiment = Experiment(reviews, **options)
    (mahr,) = experiment.build_specs("mahr")
    parts = [
        {"attention": attention, "head": head}
        for attention, head in product(ATTENTIONS, HEADS)
        if crossed or attention == ATTENTIONS[0] or head == HEADS[0]
    ]
    variants = [mahr.changed(**chosen) for chosen in parts]
    comparison = experiment.run(variants, "test")
    labels = pl.DataFrame(parts).insert_column(0, pl.Series("model", [each.label for each in variants]))
    table = labels.join(
        comparison.table(variants[0].label),
        on="model",
        how="full",
        coalesce=True,
        maintain_order="left_right",
    )
    if variants[0].label in comparison.failures:
        return table
    return table.with_columns(vs_full="gap", vs_full_low="gap_low", vs_full_high="gap_high")
