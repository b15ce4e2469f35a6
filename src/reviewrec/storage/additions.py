"""Read reviews that are to join known ones, and work out what they change."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from reviewrec.data.account import Account, TableRead
from reviewrec.data.appending import rows_holding
from reviewrec.data.catalogue import updated as updated_attributes
from reviewrec.data.changes import PUT_SCHEMA, Changes, as_puts, has_key, rows_with, with_rows
from reviewrec.data.codes import UNKNOWN
from reviewrec.data.guests import IS_GUEST
from reviewrec.data.reviews import SCHEMA, SIDES, Reviews, days_of, documents_of
from reviewrec.data.tombstones import FURTHEST_ZONE, by_erased_people, now, removed_before
from reviewrec.errors import ConfirmationNeeded, DataError
from reviewrec.io.reading.authors import with_users_of
from reviewrec.io.reading.identity import NONE, STATES_A_REVIEW, MatchedRows, compare, match
from reviewrec.io.reading.redating import earlier_versions
from reviewrec.io.reading.reviews import ParsedRows, account_of, parse_source
from reviewrec.io.reading.roles import ONLY_ITEM
from reviewrec.io.reading.rows import NOTES, WITHDRAWN, mark, mark_rows
from reviewrec.io.reading.sources import Source, with_query
from reviewrec.io.reading.table import CUT_OFF, MALFORMED, ColumnChoices, ReadOptions, numbered, quote
from reviewrec.io.reading.versions import REPEAT, REPLACED, SAME_MOMENT
from reviewrec.storage.erasure import tombstones_for

KNOWN = "already known"
OUTDATED = "changed since this file was written"
REMOVED = "removed earlier"
ERASED = "by a person who was erased"
FUTURE = "dated in the future"
_HARMLESS = (KNOWN, OUTDATED, REMOVED, REPEAT, REPLACED, WITHDRAWN)
_MOST_REMOVED = 0.1
_FEW_ROWS = 20


def propose(
    source: Source,
    known: Reviews,
    *,
    posted: bool = False,
    query: str | None = None,
    columns: ColumnChoices | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    allow_truncated: bool = False,
) -> ParsedRows:
    """Read rows on the known rating scale. The options are those of ``read_reviews``.

    Rows that are ``posted`` hold plain text, and were written just now if they have no time.
    """
    if isinstance(source, Reviews):
        found = as_parsed(source).checked(known.scale)
    else:
        request = ReadOptions(
            ("user", "item", "rating") if posted else (),
            columns=columns or {},
            day_first=day_first,
            encoding=encoding,
            allow_truncated=allow_truncated,
            # Among a few rows, nothing else tells user 0 from a guest.
            numbered_users=bool(known.ids["user"].lookup(pl.Series(["0"]))[0] != UNKNOWN),
            posted=posted,
            expected=() if posted else _roles_in(known),
            recipes=() if posted else known.recipes,
            attributes=known.attributes.columns[1:],
        )
        found = parse_source(with_query(source, query), request, known.scale)
    time, rows = pl.col("time"), found.rows
    if posted:
        rows = rows.with_columns(time.fill_null(now()), stamped=time.is_null(), posted=True)
    return found._replace(rows=mark(rows, FUTURE, time > now() + FURTHEST_ZONE))


def _roles_in(known: Reviews) -> tuple[str, ...]:
    """List the roles that the known reviews have. An export that lacks one has probably been misread."""
    has = known.frame.select(
        user=(~IS_GUEST).any(), item=(pl.col("item") != ONLY_ITEM).all(), rating=pl.col("rating").count() > 0
    )
    return tuple(role for role in has.columns if has[role].item())


class AdditionResult(NamedTuple):
    """The result holds the changes, the account, and masks of the rows that added, updated or removed.

    Attributes:
        attributes: Those of the rows' items, or ``None`` if they fill no blank in the catalogue.
    """

    changes: Changes
    account: Account
    added: np.ndarray
    updated: np.ndarray
    removed: np.ndarray
    attributes: pl.DataFrame | None = None


def admit(
    found: ParsedRows, known: Reviews, *, complete: bool = False, confirm: bool = False
) -> AdditionResult:
    """Work out which rows add a review, which replace an older version, and which remove one.

    A post is taken whole or not at all. Other input is refused only if every row is faulty.

    Args:
        complete: Also remove the known reviews that the rows lack.
        confirm: Go ahead even if the rows look like the wrong export.
    """
    posted, written = "posted" in found.rows, found.written or now()
    rows = with_users_of(known.frame, found.rows).with_columns(changed=pl.col("written").fill_null(written))
    near = _near(rows, known) if posted else None
    dated = with_export_time(known if near is None else known.take(near))
    linked = link(rows, dated, known.tombstones, restore=posted)
    rows, partners, is_kept = linked.rows, linked.partners, linked.rows["reason"].is_null().to_numpy()
    is_new, replaced = is_kept & (partners == NONE), linked.replaced(dated)
    added = is_new & (replaced == NONE)
    updated = is_kept & ~added
    account = account_of(found._replace(rows=rows))
    _refuse_faults(account, known, posted)

    gone = np.concatenate([partners[linked.withdraws], replaced[replaced != NONE]])
    if complete:
        lacking = np.setdiff1d(_lacking(rows, partners, dated, written), replaced[is_new])
        if not confirm:
            _check_complete(account, len(lacking), len(known))
        gone = np.union1d(gone, lacking)
    if not confirm and not posted and (found.written or len(rows) > _FEW_ROWS):
        _check_items(rows.filter(added), rows, known)
    puts = rows.filter(is_kept).with_columns(pl.col("name").replace("", None)).select(*PUT_SCHEMA)
    changes = Changes(_with_unused_keys(puts, is_new[is_kept], dated, known.frame))
    if len(gone):
        tombstones = tombstones_for(
            known.frame[gone if near is None else near[gone]], "withdrawn", written, known.tombstones
        )
        changes = changes._replace(tombstones=tombstones)
    account = replace(account, updated=int(updated.sum()), removed=len(gone) - int((is_new & updated).sum()))
    reviewed = rows["item"].filter(is_kept | rows["reason"].eq_missing(KNOWN).to_numpy())
    own = found.attributes.filter(pl.col("item").is_in(reviewed.implode()))
    attributes = own if len(own) and _fills_blanks(own, known.attributes) else None
    return AdditionResult(changes, account, added, updated, linked.withdraws, attributes)


def _near(posts: pl.DataFrame, known: Reviews) -> np.ndarray:
    """Give the known rows that a post could be a version of, which spares comparing it with all.

    They have its key, its id or its item. Unless a guest posts, those of the item share its user or its day.
    This must cover every rule of ``identity.match``.
    """
    users, items = (known.ids[side] for side in SIDES)
    rows = rows_holding(items.codes, items.lookup(posts["item"].drop_nulls().unique()))
    if not posts.select(IS_GUEST.any()).item():
        by_user = np.isin(users.codes[rows], users.lookup(posts["user"]))
        rows = rows[by_user | np.isin(known.days[rows], days_of(posts["time"], missing=0))]
    by_name = (rows_with(known.frame[name], posts[name]) for name in ("key", "review_id"))
    return np.unique(np.concatenate([rows, *by_name]))


def _fills_blanks(found: pl.DataFrame, known: pl.DataFrame) -> bool:
    """Say whether some attributes have a value for which the known ones have none."""
    for name in found.columns[1:]:
        held = known["item"].filter(known[name].is_not_null()) if name in known else known["item"].clear()
        if (found[name].is_not_null() & ~found["item"].is_in(held.implode())).any():
            return True
    return False


def with_blanks_filled(known: Reviews, attributes: pl.DataFrame) -> Reviews:
    """Fill the blanks in the catalogue. An export of reviews may be old, so it overwrites nothing."""
    both = updated_attributes(known.attributes, attributes)
    return replace(known, attributes=both.update(known.attributes, on="item"))


class LinkedRows(NamedTuple):
    """Each row is completed from the known review that it is, and has any reason to pass it over.

    Attributes:
        partners: That known review's row, or ``NONE``.
        withdraws: Which rows say that their partner must go.
    """

    rows: pl.DataFrame
    partners: np.ndarray
    withdraws: np.ndarray

    def replaced(self, known: pl.DataFrame) -> np.ndarray:
        """Give the known review that each row replaces under a later date, or ``NONE``."""
        standing = self.rows.with_columns(pl.col("reason").replace(KNOWN, None))
        return earlier_versions(standing, self.partners, known)


def link(
    rows: pl.DataFrame, known: pl.DataFrame, tombstones: pl.DataFrame, restore: bool = False
) -> LinkedRows:
    """Link rows to known reviews. The version with the later time ``changed`` wins, and else the row.

    Removed reviews stay out, unless the rows are to ``restore`` them.
    """
    partners = np.full(len(rows), NONE)
    if both := compare(rows, known):
        partners[both.rows] = both.partners
        is_live = both.merged["reason"].is_null().to_numpy()
        newer = both.old["changed"] > both.merged["changed"].fill_null(datetime.min)
        outdated = newer.fill_null(False).to_numpy() & (both.differs | ~is_live)
        merged = both.merged.with_columns(_reworded(both, len(known)))
        rows = mark_rows(with_rows(rows, both.rows, merged), OUTDATED, both.rows[outdated])
    if len(tombstones):
        usable = rows.select(STATES_A_REVIEW).to_series().to_numpy()
        rows = mark_rows(rows, ERASED, np.flatnonzero(usable & by_erased_people(rows, tombstones)))
        if not restore:
            new = np.flatnonzero(rows["reason"].is_null().to_numpy() & (partners == NONE))
            rows = mark_rows(rows, REMOVED, new[removed_before(rows[new], tombstones)])
    if not both:
        return LinkedRows(rows, partners, np.zeros(len(rows), dtype=bool))
    reasons = rows["reason"]
    withdraws = (partners != NONE) & reasons.is_in([WITHDRAWN, ERASED]).fill_null(False).to_numpy()
    unchanged = both.rows[~both.differs & reasons.is_null().to_numpy()[both.rows]]
    return LinkedRows(mark_rows(rows, KNOWN, unchanged), partners, withdraws)


def _reworded(both: MatchedRows, known: int) -> pl.Series:
    """Give when each linked review last gained words. For the edits that are seen here first, that is now.

    If most of the ``known`` reviews gain words, the export has been read in another way, as with its titles.
    """
    times, differing = both.merged["reworded"], np.flatnonzero(both.differs)
    if not len(differing):
        return times
    new, old = (documents_of(table.select("title", "text")[differing]) for table in (both.merged, both.old))
    edited = (new != old).to_numpy()
    words = [texts.filter(edited).str.to_lowercase().str.extract_all(r"\w+") for texts in (new, old)]
    gained = differing[edited][(words[0].list.set_difference(words[1]).list.len() > 0).to_numpy()]
    if len(gained) > max(_FEW_ROWS, known / 2) and "posted" not in both.merged:
        return times
    is_noted = times.gather(gained).ne_missing(both.old["reworded"].gather(gained)).to_numpy()
    return times.clone().scatter(gained[~is_noted], now())


def with_export_time(known: Reviews) -> pl.DataFrame:
    """Give the reviews with the time of their export as ``changed``, where they have not changed since."""
    if known.written is None:
        return known.frame
    return known.frame.with_columns(pl.col("changed").fill_null(known.written - SAME_MOMENT))


def as_parsed(reviews: Reviews) -> ParsedRows:
    """Give the reviews and then the withdrawn rows, uncleaned, as a text must not be decoded twice."""
    rows = pl.concat(
        as_puts(frame, reviews.item_names).with_columns(reason=pl.lit(reason, pl.String))
        for frame, reason in ((reviews.frame, None), (reviews.withdrawn, WITHDRAWN))
    )
    earlier = reviews.written_earlier.unique("key")
    rows = rows.join(earlier, on="key", how="left", maintain_order="left").with_columns(
        pl.col("written").fill_null(pl.lit(reviews.written, SCHEMA["changed"])),
        **dict.fromkeys(NOTES, False) | {"unrated": pl.col("rating").is_null()},
        **{f"no_{name}": (pl.col(name) == "").all() for name in ("title", "text")},
        line=numbered(len(rows)),
        file=0,
    )
    table = TableRead("the table", len(rows), {}, "row", None, None)
    return ParsedRows(rows, [table], [], reviews.written, attributes=reviews.attributes)


def _with_unused_keys(
    puts: pl.DataFrame, is_new: np.ndarray, near: pl.DataFrame, known: pl.DataFrame
) -> pl.DataFrame:
    """Give new reviews keys that are free. An edited review keeps its key, which a new one may hash to.

    ``near`` holds all the known rows that have one of their present keys.
    """
    while (clashes := is_new & has_key(puts, near["key"])).any():
        rehashed, near = pl.col("key").hash().reinterpret(signed=True), known
        puts = puts.with_columns(pl.when(pl.Series(clashes)).then(rehashed).otherwise("key"))
    return puts


def _lacking(rows: pl.DataFrame, partners: np.ndarray, known: pl.DataFrame, written: datetime) -> np.ndarray:
    """Give the known reviews that are older than the export and match no row, not even a faulty one."""
    lacks = ~(known["changed"] > written).fill_null(False).to_numpy()
    lacks[partners[partners != NONE]] = False
    lacking = np.flatnonzero(lacks)
    faulty = rows.filter(pl.Series(partners == NONE), ~pl.col("reason").is_in([*_HARMLESS, ERASED]))
    listed = match(faulty.drop_nulls("key").drop("reason"), known[lacking])
    return np.delete(lacking, listed[listed != NONE])


def _refuse_faults(account: Account, known: Reviews, posted: bool) -> None:
    harmless = _HARMLESS if posted else (*_HARMLESS, ERASED)
    faults = [aside for aside in account.set_aside if aside.reason not in harmless]
    if faults and (posted or sum(fault.count for fault in faults) == account.rows):
        unit, (low, high) = account.files[0].unit, known.scale
        causes = (f"{f.count:,} × {f.reason} (first: {unit} {f.examples[0].line})" for f in faults)
        raise DataError(
            f"Nothing was added: {'; '.join(causes)}. A review needs an item, a rating from {low:g} to "
            f"{high:g} or a text, and a time that has passed and follows any erasure of its author."
        )


def _check_complete(account: Account, lacking: int, known: int) -> None:
    unread = sum(aside.count for aside in account.set_aside if aside.reason in (MALFORMED, CUT_OFF))
    if lacking > _MOST_REMOVED * known or (lacking and unread):
        raise ConfirmationNeeded(
            f"The export lacks {lacking:,} of the {known:,} known reviews, which would be removed. "
            + (f"They may be among its {unread:,} lines that cannot be read." if unread else "Is it whole?")
        )


def _check_items(new: pl.DataFrame, rows: pl.DataFrame, known: Reviews) -> None:
    if len(new) and (known.ids["item"].lookup(rows["item"].drop_nulls().unique()) == UNKNOWN).all():
        raise ConfirmationNeeded(
            f"The model knows none of the items in this export, such as {quote(new['item'][0])}. Its own are "
            f"like {quote(known.frame['item'][0])}. Is it the right shop, and the right item column?"
        )
