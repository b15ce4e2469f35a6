"""Follow a model folder, and change it in the ways that need no training."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from reviewrec.api.model import Model
from reviewrec.api.models import model_class
from reviewrec.data.account import Account
from reviewrec.data.changes import Changes, Revision, apply
from reviewrec.data.reviews import Reviews
from reviewrec.io.reading.reviews import ParsedRows
from reviewrec.storage import folder, journal
from reviewrec.storage.additions import AdditionResult, admit, propose
from reviewrec.storage.erasure import erasure_of, removal_of
from reviewrec.storage.manifest import read_manifest
from reviewrec.storage.refreshing import CatalogueCounts

_MANY_ENTRIES = 10_000  # for every later load to go through
NO_SUCH_REVIEW = (
    "Nothing was removed: no known review has that id. Reviews have the shop's ids only if the export had a "
    "column for them, which --column review_id=NAME names."
)
NO_SUCH_PERSON = (
    "Nothing was erased: no known review or order has that id or address. If the person is here under "
    "another one, their data is still here. Rows that carry exactly this one, and are not dated after now, "
    "will be left out of later exports."
)


class DeletedCounts(NamedTuple):
    """These are the numbers of reviews and of orders that went."""

    reviews: int
    orders: int


class LiveModel:
    """A live model opens a model folder and writes each change to it. Processes may share the folder.

    Attributes:
        model: The current model. Each change replaces it, so other threads may go on using an earlier one.
        stamp: This names the save that it comes from.
        needs_purge: Whether that save, or the journal, may hold texts that have been removed or replaced.
    """

    model: Model[Any]

    def __init__(self, path: str | PathLike[str], *, device: str = "cpu") -> None:
        self.path, self._device = Path(path).expanduser(), device
        self._open()

    def catch_up(self) -> None:
        """Take in what others have added to the folder, changed in it or removed from it."""
        self._take_in(self.model, self._position)

    def add(self, reviews: Any, *, complete: bool = False, confirm: bool = False, **options: Any) -> Account:
        """Add reviews as ``Model.add`` does, and store them. Removed and replaced texts leave every file."""
        self._open_if_replaced()
        found = propose(reviews, self.model.history.reviews, **options)
        admitted = self.store(found, complete=complete, confirm=confirm)
        if admitted.attributes is not None:
            with self._locked_and_current():  # the journal holds no attributes, so they need a save
                self._write_folder(self.model.with_attributes(admitted.attributes))
        elif admitted.account.kept >= _MANY_ENTRIES or self.needs_purge:
            self.save()
        return admitted.account

    def update_catalogue(self, items: Any, **options: Any) -> CatalogueCounts:
        """Update the catalogue as ``Model.update_catalogue`` does, and save it in the folder."""
        with self._locked_and_current():
            model = self.model.knowing(self.model.history)
            counts = model.update_catalogue(items, **options)
            self._write_catalogue(model)
        return counts

    def remove(self, review: Any) -> int:
        """Remove a review as ``Model.remove`` does, from every file of the folder."""
        return self._delete(lambda known: removal_of(review, known)).reviews

    def forget(self, user: Any) -> DeletedCounts:
        """Erase a person as ``Model.forget`` does, from every file of the folder."""
        return self._delete(lambda known: erasure_of(user, known))

    def store(self, found: ParsedRows, **choices: bool) -> AdditionResult:
        """Check parsed rows against the known reviews and write the changes, in one transaction."""
        with journal.writing(self.path) as log:
            admitted = admit(found, self._known(log), **choices)
            changed = self._write(log, admitted.changes)
        self.model, self._position = changed
        return admitted

    def save(self) -> None:
        """Write the folder's newest model again with all changes, so that no file holds what was removed."""
        with self._locked_and_current():
            self._write_folder(self.model)

    def purge(self) -> None:
        """Save, if the folder's files may still hold a text that has been removed or replaced."""
        if self.needs_purge:
            self.save()

    @contextmanager
    def _locked_and_current(self) -> Iterator[None]:
        """Hold the folder's lock for a save, with ``model`` as its newest model and all later changes."""
        with folder.locked(self.path):
            self._open_if_replaced()
            self.catch_up()
            yield

    def _write_folder(self, model: Model[Any]) -> None:
        folder.write(self.path, model.history.reviews, lambda: model.to_contents(self._position))
        self.model, self.stamp, self.needs_purge = model, read_manifest(self.path)["stamp"], False

    def _write_catalogue(self, model: Model[Any]) -> None:
        if stamp := folder.write_catalogue(self.path, model.history.reviews):
            self.model, self.stamp = model, stamp
        else:
            self._write_folder(model)

    def _delete(self, tombstones_of: Callable[[Reviews], pl.DataFrame]) -> DeletedCounts:
        """Write tombstones, and save. They take effect even if the save fails; a retry cleans the files."""
        with folder.locked(self.path):
            self._open_if_replaced()
            with journal.writing(self.path) as log:
                before = self._known(log)
                changed = self._write(log, Changes(tombstones=tombstones_of(before)))
            self.model, self._position = changed
            self.save()
        after = changed[0].history.reviews
        return DeletedCounts(len(before) - len(after), len(before.orders) - len(after.orders))

    def _known(self, log: journal.Journal) -> Reviews:
        changes, position = log.changes(self._position)
        self.model, self._position = self._after(changes), position
        return self.model.history.reviews

    def _write(self, log: journal.Journal, changes: Changes) -> tuple[Model[Any], journal.JournalPosition]:
        """Write changes, and give the model and the position that hold once they are committed."""
        return self._after(changes), log.write(changes)

    def _after(self, changes: Changes) -> Model[Any]:
        model = self.model
        return self._revised(model, apply(changes, model.history.reviews)) if changes.any else model

    def _revised(self, model: Model[Any], revision: Revision) -> Model[Any]:
        if len(revision.lost) or len(revision.rest.tombstones) > len(model.history.reviews.tombstones):
            self.needs_purge = True
        return model.revised(revision)

    def _open(self) -> None:
        with folder.reporting_damage(self.path), ThreadPoolExecutor(1) as other:
            reading = other.submit(folder.read, self.path)
            model_class(read_manifest(self.path)["model"]).predictor_class()  # which may import torch
            contents = reading.result()
            model = model_class(contents.description["model"]).from_contents(contents, self._device)
        self.needs_purge = False
        self._take_in(model, contents.position)
        self.stamp = contents.description["stamp"]

    def _open_if_replaced(self) -> None:
        """Open the folder again if it has a newer save, which may know reviews from another export."""
        if read_manifest(self.path)["stamp"] != self.stamp:
            self._open()

    def _take_in(self, model: Model[Any], position: journal.JournalPosition | None) -> None:
        revision, end = folder.caught_up(self.path, model.history.reviews, position)
        self.model, self._position = self._revised(model, revision), end


def load(path: str | PathLike[str], *, device: str = "cpu") -> Model[Any]:
    """Open a saved model, with the reviews that were added, changed or removed since it was saved."""
    return LiveModel(path, device=device).model


def forget(path: str | PathLike[str], user: Any) -> int:
    """Erase a person from every file of a model folder, and say how many reviews that was."""
    return LiveModel(path).forget(user).reviews


def remove(path: str | PathLike[str], review: Any) -> int:
    """Remove a review from every file of a model folder, and say how many rows that was."""
    return LiveModel(path).remove(review)


def load_reviews(path: str | PathLike[str]) -> Reviews:
    """Give all the reviews that a model folder knows, with its changes applied."""
    return folder.known_reviews(Path(path).expanduser())[0].recoded()
