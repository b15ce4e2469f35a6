"""Keep cleaned reviews in the disk cache."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.data.account import Account, Recipe
from reviewrec.data.disk_cache import cached
from reviewrec.data.reviews import SCHEMA, Reviews, Scale
from reviewrec.io.reading.sources import Source, places_in


class _NotCached(Exception):
    pass


def _missing() -> Reviews:
    raise _NotCached


def cached_reviews(
    source: Source, options: object, recipes: Sequence[Recipe], read: Callable[[], Reviews]
) -> Reviews:
    """Read through the cache. A file counts as unchanged while its place, size and times are."""
    places = places_in(source)
    paths = [place for place in places if isinstance(place, Path) and place.is_file()]
    if not paths or len(paths) < len(places):
        return read()

    def key(recipes: Sequence[Recipe]) -> object:
        facts = ((path, path.stat()) for path in paths)
        return (
            options,
            list(recipes),
            SCHEMA,
            [
                (path, path.resolve(), each.st_size, each.st_ctime_ns, each.st_mtime_ns)
                for path, each in facts
            ],
        )

    # A second run has the recipes that the first one made, and following them would give the same again.
    with suppress(_NotCached):
        if recipes and (first := cached(partial(key, ()), _missing, _save, _load)).recipes == list(recipes):
            return first
    return cached(partial(key, recipes), read, _save, _load)


def _save(reviews: Reviews, entry: Path) -> None:
    assert reviews.account is not None
    reviews.frame.write_ipc(entry / "reviews.arrow", compression="uncompressed")
    reviews.withdrawn.write_parquet(entry / "withdrawn.parquet")
    reviews.written_earlier.write_parquet(entry / "written.parquet")
    reviews.item_names.write_parquet(entry / "items.parquet")
    reviews.item_keys.write_parquet(entry / "keys.parquet")
    reviews.attributes.write_parquet(entry / "attributes.parquet")
    (entry / "recipes.json").write_text(json.dumps([asdict(recipe) for recipe in reviews.recipes]))
    (entry / "scale.json").write_text(json.dumps(reviews.scale))
    (entry / "written.txt").write_text(str(reviews.written))
    (entry / "account.json").write_bytes(_account_format().dump_json(reviews.account))


def _load(entry: Path) -> Reviews:
    with (entry / "reviews.arrow").open("rb") as file:
        return Reviews(
            memory_mapping.frame_in(memory_mapping.mapped(file)),
            Scale(*json.loads((entry / "scale.json").read_text())),
            pl.read_parquet(entry / "items.parquet"),
            _account_format().validate_json((entry / "account.json").read_bytes()),
            item_keys=pl.read_parquet(entry / "keys.parquet"),
            attributes=pl.read_parquet(entry / "attributes.parquet"),
            recipes=[Recipe(**recipe) for recipe in json.loads((entry / "recipes.json").read_text())],
            withdrawn=pl.read_parquet(entry / "withdrawn.parquet"),
            written_earlier=pl.read_parquet(entry / "written.parquet"),
            written=datetime.fromisoformat((entry / "written.txt").read_text()),
        )


def _account_format() -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(Account)
