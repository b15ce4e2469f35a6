"""This module writes the notes under a results table, which say how its figures were made."""

from typing import Any

import polars as pl

LEVELS = (0.05, 0.01, 0.001)
"""A figure gets a star for each of these that its corrected p-value is below."""

_SPLITS = {"time": "a time split", "random": "a random split", "last": "a leave-last-out split"}


def notes_on(table: pl.DataFrame, with_stars: bool) -> list[str]:
    """List what a reader must know of a table, or of each data set in it."""
    notes = [_stars_note(table)] if with_stars else []
    if "ranked_by" in table and (shared := _models(table.filter(ranked_by="shared ranker"))):
        notes.append(
            f"The lists of {shared} come from reviewrec's shared ranker, whose candidates a model's ratings "
            "only reorder. To compare the rating models themselves, rank by prediction."
        )
    if "dataset" not in table:
        return notes + _run_notes(table)
    parts = table.partition_by("dataset", as_dict=True).items()
    return notes + [f"{name}: {note}" for (name,), part in parts for note in _run_notes(part)]


def _models(table: pl.DataFrame) -> str:
    return ", ".join(table["model"].unique(maintain_order=True))


def _stars_note(table: pl.DataFrame) -> str:
    is_ranking, against = "ndcg" in table, " or ".join(table["against"].unique(maintain_order=True))
    if "rival" in table and (table["against"] == table["rival"]).all():
        against = "the best rival"
    return (
        f"Stars mark an {'NDCG' if is_ranking else 'MSE'} that differs from that of {against} at p < "
        "0.05 (*), 0.01 (**) or 0.001 (***), by a paired t-test clustered by user, with Holm's correction."
    )


def _run_notes(table: pl.DataFrame) -> list[str]:
    notes = []
    if "epoch" in table and (untrained := _models(table.filter(epoch=0))):
        notes.append(f"No epoch beat the untrained start, which was kept, in: {untrained}.")
    failed = table.select("model", "error").drop_nulls().unique(maintain_order=True)
    notes += [f"{model} failed: {error}" for model, error in failed.rows()]
    return notes + list(filter(None, [method(table)]))


def method(table: pl.DataFrame) -> str:
    """Describe the design, the seeds and the data's fingerprint. A table cut down to its figures has none."""
    try:
        row = table.row(0, named=True)
        last = row["seed"] + row["seeds"] - 1
        seeds = f"seeds {row['seed']} to {last}" if row["seeds"] > 1 else f"seed {last}"
        design = _votes_design(row) if "min_votes" in row else _split_design(row)
        if "ndcg" in row:
            design += _ranking_design(table, row)
        return f"{design}; {seeds}. Data {row['fingerprint']}, reviewrec {row['version']}."
    except (KeyError, pl.exceptions.PolarsError):
        return ""


def _split_design(row: dict[str, Any]) -> str:
    split = (
        _SPLITS.get(row["split"]) or f"the given parts ({row['sizes']} reviews, history rule {row['rule']})"
    )
    if row.get("split_seed") is not None:
        split += f" fixed by seed {row['split_seed']}"
    period = ", replayed" if row["replay"] else ", frozen" if row["split"] == "time" else ""
    filters = "".join(f", {name} {row[name]}" for name in ("core", "min_days") if row[name])
    return f"{row['part'].capitalize()} rows of {split}{period}{filters}"


def _ranking_design(table: pl.DataFrame, row: dict[str, Any]) -> str:
    best = table.select("k", "rival").unique(maintain_order=True)
    rivals = ", ".join(f"{rival} at {k}" for k, rival in best.rows())
    users = f"{round(row['users'] / row['seeds']):,} users" + " per seed" * (row["seeds"] > 1)
    hits = "every held-out item" if row["relevant"] == "all" else "liked items"
    return (
        f"; top {', '.join(map(str, best['k']))} for {users}, counting {hits}, "
        f"and the best rival is {rivals if best['rival'].n_unique() > 1 else row['rival']}"
    )


def _votes_design(row: dict[str, Any]) -> str:
    return (
        f"{row['precision_1_items']:,} items with a review of {row['min_votes']} or more helpful votes, each "
        f"ranked with its votes hidden. The best rival is {row['rival']}. Same age is P@1 among an item's "
        f"reviews of the same 30 days, for {row['same_age_items']:,} items"
    )
