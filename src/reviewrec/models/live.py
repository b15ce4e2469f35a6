"""A model that follows its folder, and changes to a folder that need no training."""

from __future__ import annotations

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from reviewrec.data.erasures import now
from reviewrec.data.ids import user_key
from reviewrec.data.reading.account import Account
from reviewrec.data.reading.additions import Admitted, admit, propose
from reviewrec.data.reading.reviews import Parsed
from reviewrec.data.reviews import Reviews
from reviewrec.models import folder, journal, model_class
from reviewrec.models.base import Model


class LiveModel:
    """A saved model with all that has been added to its folder. Several processes may each have one.

    Attributes:
        model: Replaced at each change and never altered, so other threads may go on using an earlier one.
    """

    def __init__(self, path: str | PathLike[str], *, device: str = "cpu") -> None:
        self.path = Path(path).expanduser()
        with folder.explaining_misfit(self.path):
            contents = folder.read(self.path)
            self.model: Model[Any] = model_class(contents.description["model"]).from_contents(
                contents, device
            )
        self._position = contents.position
        self.catch_up()

    def catch_up(self) -> None:
        """Take in what others have added to the folder or erased from it."""
        with journal.reading(self.path) as log:
            changes = log.changes(self._position)
        self._apply(changes)

    def add(self, reviews: Any, **options: Any) -> Account:
        """As ``Model.add``, and the new reviews are on disk when it returns."""
        return self.store(propose(reviews, self.model.history.reviews, **options)).account

    def store(self, found: Parsed, posted: bool = False) -> Admitted:
        """``admit`` rows that have been read. Other writers wait only for this part."""
        with journal.writing(self.path) as log:
            self._apply(log.changes(self._position))
            model, position = self.model, self._position
            admitted = admit(found, model.history.reviews, posted)
            if len(new := admitted.new):
                entries = _entries(new, posted)
                model = model.extended(replace(new, frame=entries.select(new.frame.columns)))
                position = position._replace(reviews=log.append(entries))
        self.model, self._position = model, position
        return admitted

    def _apply(self, changes: journal.Changes) -> None:
        self.model, self._position = self.model.after(changes), changes.position


def forget(path: str | PathLike[str], user: Any) -> int:
    """Erase a person from every file of a model folder, and say how many reviews that was.

    The erasure counts from the moment that it is in the journal. If the save then fails, run it again.
    """
    path, user = Path(path).expanduser(), user_key(user)
    folder.read_manifest(path)
    with folder.locked(path):
        model = LiveModel(path).model
        count = model.forget(user)
        model.save(path)
    return count


def _entries(new: Reviews, posted: bool) -> pl.DataFrame:
    entries = new.frame.join(new.item_names, on="item", how="left", maintain_order="left")
    time = pl.col("time")
    return entries.with_columns(time.fill_null(now()) if posted else time, stamped=time.is_null() & posted)
