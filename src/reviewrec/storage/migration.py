"""Migrate a model folder from format version 1 to version 2.

Opening a folder migrates it in memory and writes nothing. The journal is migrated on disk by the first
change to it, and the other files by the first save.
"""

import hashlib
import json
import sqlite3
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from reviewrec.data.reviews import SCHEMA, Reviews, Scale
from reviewrec.data.tombstones import TOMBSTONE_SCHEMA
from reviewrec.io.reading.identity import NONE, match
from reviewrec.io.reading.scales import usual_scale
from reviewrec.storage.manifest import journal_lost

_LONG_AGO = datetime(1970, 1, 1)  # version 1 did not note when a review came, so any export is newer

# The settings that came after version 1 and change how weights are read, at the values that it acted on.
_LATER_SETTINGS: dict[str, dict[str, Any]] = {
    "mahr": {"vote_weight": 0.0, "words_share": 0.0},
    "narre": {"learned_biases": False},
    "rrn": {"learned_biases": False},
    "deepconn": {"damp_target": True},
    "ahn": {"damp_target": True},
    "dattn": {"damp_target": True, "local_filters": None},
    "drr-lm-nc": {"with_ridge": False},
}


def upgrade_journal(database: sqlite3.Connection, tables: tuple[str, ...]) -> None:
    """Move a version 1 journal's rows into version 2's ``tables``, inside the caller's transaction."""
    database.create_function("key_of", -1, _key_of, deterministic=True)
    for statement in (
        *(f"ALTER TABLE {name} RENAME TO old_{name}" for name in ("reviews", "erasures", "saves")),
        *tables,
        """INSERT INTO reviews SELECT id, user, item, rating, time, title, text, helpful, votes, NULL, NULL,
            key_of(id, user, item, time, text), stamped, 0, NULL, NULL, NULL, name FROM old_reviews""",
        "DELETE FROM sqlite_sequence WHERE name = 'reviews'",
        "INSERT INTO sqlite_sequence SELECT 'reviews', seq FROM sqlite_sequence WHERE name = 'old_reviews'",
        "INSERT INTO tombstones SELECT id, key, digest, until, 'person', NULL FROM old_erasures",
        # A version 1 save holds no tombstones, so it has taken in none.
        "INSERT INTO saves SELECT stamp, reviews, 0 FROM old_saves",
        *(f"DROP TABLE old_{name}" for name in ("reviews", "erasures", "saves")),
    ):
        database.execute(statement)


def upgrade_model(
    path: Path,
    manifest: dict[str, Any],
    tables: dict[str, pl.DataFrame],
    arrays: dict[str, np.ndarray],
    taken_in: pl.DataFrame | None,
    has_journal: bool,
) -> None:
    """Change a version 1 manifest, tables and arrays in place. ``taken_in`` are the saved entries."""
    if tables["ids"]["name"].has_nulls() and not has_journal:  # only an erasure leaves a code with no name
        raise journal_lost(path)
    reviews = tables["reviews"]
    # The journal may come to name these keys, so they must not depend on the version of Polars.
    keys = _key_of(manifest["stamp"]) + np.arange(len(reviews))
    blanks = dict.fromkeys(name for name in SCHEMA if name not in reviews)
    reviews = reviews.with_columns(**blanks).with_columns(key=keys, stamped=False).cast(SCHEMA)
    if taken_in is not None and len(taken_in):
        partners = match(taken_in, reviews)
        rows, entries = partners[partners != NONE], taken_in.filter(partners != NONE)
        stamped = (entries["stamped"] & (entries["time"] == reviews["time"].gather(rows))).fill_null(False)
        reviews = reviews.with_columns(
            changed=pl.when(pl.int_range(pl.len()).is_in(rows)).then(pl.lit(_LONG_AGO)),
            stamped=pl.int_range(pl.len()).is_in(rows[stamped.to_numpy()]),
        )
    tables |= {"reviews": reviews, "tombstones": TOMBSTONE_SCHEMA.to_frame()}

    # Version 1 took the scale to end at the lowest and the highest rating so far.
    ratings = reviews["rating"]
    if manifest["scale"] == [ratings.min(), ratings.max()]:
        manifest["scale"] = usual_scale(ratings)

    manifest["settings"] = _LATER_SETTINGS.get(manifest["model"], {}) | settings_of(manifest)
    # A version 1 blend always carried a MAHR, which is now an auxiliary model.
    for name in [name for name in arrays if name.startswith("mahr.")]:
        arrays[f"attention/{name.removeprefix('mahr.')}"] = arrays.pop(name)
    if "attention/settings" in arrays:
        settings = _LATER_SETTINGS["mahr"] | json.loads(arrays["attention/settings"].tobytes())
        arrays["attention/settings"] = np.frombuffer(json.dumps(settings).encode(), np.uint8)
    manifest["word_arrays"] = [name for name in arrays if name.endswith("vocabulary")]
    # A version 1 blend had an LSA of single reviews, with their mean as the last row of its components.
    if "subjects.vectors" in arrays:
        vectors = arrays.pop("subjects.vectors")
        arrays |= {"directions": vectors[:-1], "centre": vectors[-1], "review_mean": vectors[-1].copy()}
        arrays |= {"rarity": arrays.pop("subjects.rarity"), "text_weights": arrays.pop("verdicts")}
    if "ground.scale" in arrays:
        fitted = Reviews(reviews.head(manifest["fitted"]["reviews"]), Scale(*manifest["scale"]))
        arrays["ground.period"] = fitted.clock.period


def settings_of(manifest: dict[str, Any]) -> dict[str, Any]:
    """Give the settings that make such a model today, from a manifest of any version."""
    settings = manifest.get("settings", {})
    had_attention = manifest.get("format_version") == 1 and manifest.get("model") == "blend"
    return settings | {"attention": True} if had_attention else settings


def _key_of(*values: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=8).digest()) >> 2
