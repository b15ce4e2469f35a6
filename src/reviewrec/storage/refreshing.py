"""Take a newer catalogue into known reviews, and keep a folder's when an older one is saved there."""

from dataclasses import replace
from typing import NamedTuple

import polars as pl

from reviewrec.data.availability import unavailable
from reviewrec.data.catalogue import delisting, no_attributes, updated
from reviewrec.data.reviews import Reviews
from reviewrec.data.tombstones import now
from reviewrec.errors import ConfirmationNeeded
from reviewrec.io.reading.catalogue import with_catalogue
from reviewrec.io.reading.sources import Source
from reviewrec.io.reading.table import quote

_FEW_PRODUCTS = 20
_MOST_DELISTED = 0.5


class CatalogueCounts(NamedTuple):
    """These count the products ``read``, the ``new`` among them, and all that are now ``unavailable``."""

    read: int
    new: int
    unavailable: int


def refreshed(
    known: Reviews, source: Source, complete: bool, confirm: bool, encoding: str | None
) -> tuple[Reviews, CatalogueCounts]:
    """Give the reviews with a catalogue's names and attributes: see ``Model.update_catalogue``."""
    before = pl.concat([known.items_sold, known.attributes["item"]]).unique(maintain_order=True)
    blank = replace(known, attributes=no_attributes(), catalogued=now())
    blank.adopt(known.ids)
    read = with_catalogue(blank, source, encoding, linked=False)
    listed = read.attributes["item"]
    new = int((~listed.is_in(before.implode())).sum())
    attributes = updated(known.attributes, read.attributes)
    attributes = delisting(attributes, listed, before if complete else before.clear())
    was, will_be = (int(unavailable(each).sum()) for each in (known.attributes, attributes))
    if not confirm and new == len(listed) and new > _FEW_PRODUCTS:
        raise ConfirmationNeeded(
            f"The model knows none of the products in this catalogue, such as {quote(listed[0])}. Its own "
            f"are like {quote(before[0])}. Is it the right shop, and the right id column?"
        )
    if not confirm and complete and will_be - was > _MOST_DELISTED * (len(before) - was):
        raise ConfirmationNeeded(
            f"The catalogue would take {will_be - was:,} of the {len(before) - was:,} available products "
            "off the lists. Is it whole?"
        )
    return replace(read, attributes=attributes), CatalogueCounts(len(listed), new, will_be)


def with_newer_catalogue(reviews: Reviews, saved: Reviews) -> Reviews:
    """Lay a folder's newer catalogue over that of some reviews, unless it is another shop's."""
    if not saved.attributes["item"].is_in(reviews.items_sold.implode()).any():
        return reviews
    newer = Reviews(reviews.frame.clear(), reviews.scale, saved.item_names, attributes=saved.attributes)
    return reviews.extend(replace(newer, item_keys=saved.item_keys, catalogued=saved.catalogued))
