"""Training from a model folder, or into one, without losing what was added to it or erased from it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np

from reviewrec.data.erasures import covered
from reviewrec.data.reading.additions import repeats
from reviewrec.data.reviews import Reviews
from reviewrec.models import folder, journal


def load_reviews(path: str | PathLike[str]) -> Reviews:
    """All the reviews that a model folder knows, additions included."""
    path = Path(path).expanduser()
    with folder.explaining_misfit(path):
        contents = folder.read(path, weights=False)
    return with_additions(contents.reviews, path, contents.position)


def with_additions(reviews: Reviews, path: Path, since: journal.Position | None = None) -> Reviews:
    """Some reviews with those that were added to a folder, and without the people who were erased from it."""
    with journal.reading(path) as log:
        changes = log.changes(since)
    if len(changes.erasures):
        reviews = reviews.erase(changes.erasures)[0]
    if len(changes.entries):
        reviews = reviews.extend(changes.new_to(reviews))
    return reviews.recoded()


def merged(parts: Sequence[Reviews]) -> Reviews:
    """Each review once, and nobody who was erased from any of the parts."""
    whole = parts[0]
    for part in parts[1:]:
        whole = whole.extend(part.take(np.flatnonzero(~repeats(part.frame, whole))))
    return whole.erase(whole.erased)[0].recoded() if parts[1:] else whole


def hand_over(source: Path, target: Path) -> None:
    """Put one folder's additions and erasures into another's journal, so that they last there too."""
    with journal.reading(source) as log:
        entries, erasures, *_ = log.changes()
    if len(entries) or len(erasures):
        with folder.locked(target), journal.writing(target) as log:
            log.erase(erasures)
            own = log.changes()
            missing = entries.join(
                own.entries, entries.columns, "anti", nulls_equal=True, maintain_order="left"
            )
            log.append(missing.filter(~covered(missing, own.erasures)))
