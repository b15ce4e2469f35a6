"""Work out who wrote each review. A review by an unknown author gets a person of its own."""

import secrets

import polars as pl

from reviewrec.data.guests import ANONYMOUS, IS_DISTINCTIVE
from reviewrec.io.reading.layouts import Layout
from reviewrec.io.reading.words import PLATFORM, VOCABULARY

_PERSON = "|".join(word for word in VOCABULARY["person"].split() if len(word) > 4 or not word.isascii())
_PLACEHOLDER = (
    r"(?i)^(anon(ymous)?( user| customer| reviewer)?|an[oôó]nim[oa]?|anonyme?|匿名(用户)?|guest|unknown|"
    r"n/?a|nan|null|none|-+|\[deleted\]|"
    r"(an? )?(verified )?(customer|buyer|shopper|travell?er|reviewer|user|member)|"
    # A platform's name with its word for a person, as in "Cliente de Amazon".
    rf"(an? |un |ein )?({PLATFORM}.?(user|{_PERSON})|(user|usuário|{_PERSON}) (d..? |d.)?{PLATFORM})|"
    r"[^*]{0,3}\*{2,}[^*]{0,3}( [^*]{0,3}\*+[^*]{0,3})*|"  # Masked, as in "n*****1".
    r"(no-?reply|anonymous|guest|unknown|none|no-?email)@.*)$"
)
_TEXTS_PER_ITEM, _FEWEST_ITEMS = 3, 20
_FEWEST_NAMES, _FEWEST_TEXTS = 3, 6
_FEWEST_NAMESAKES, _NAMESAKE_SHARE = 5, 0.05


def is_anonymous(ids: pl.Series, layout: Layout) -> pl.Series:
    """Say which ids are blank, or are placeholders such as "Guest"."""
    anonymous = ids.str.contains(_PLACEHOLDER).fill_null(True)
    zero = (ids == "0").fill_null(False)
    return anonymous | zero if zero.any() and not _numbered_from_zero(ids, layout) else anonymous


def _numbered_from_zero(ids: pl.Series, layout: Layout) -> bool:
    """Whether user 0 is a person like user 1, rather than every guest of a shop."""
    busiest_other = ids.filter(ids != "0").unique_counts().to_numpy().max(initial=0)
    return layout.numbered_users or bool((ids == "1").any() and (ids == "0").sum() <= 2 * busiest_other)


def with_aliases_as_users(rows: pl.DataFrame) -> pl.DataFrame:
    """Name an author who lacks one of id and address by the other, or by the name that goes with it."""
    user, alias = pl.col("user"), pl.col("alias")
    only_user = pl.when(user.drop_nulls().n_unique() == 1).then(user.drop_nulls().first()).over(alias)
    named = rows.with_columns(user.fill_null(pl.when(alias.is_not_null()).then(only_user.fill_null(alias))))
    return named.with_columns(pl.when(alias != user).then(alias), anonymous=user.is_null())


def with_users_of(known: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Swap a row's user and alias where the known reviews have that person the other way round."""
    if not known["alias"].count() and not rows["alias"].count():
        return rows
    user, alias = pl.col("user"), pl.col("alias")
    names = pl.concat([rows["user"], rows["alias"]]).drop_nulls().unique().implode()
    people = known.select(user, alias).filter(user.is_in(names) | alias.is_in(names)).unique()
    owners, users = people.drop_nulls().filter(alias.is_unique()), people["user"].implode()
    by_user = user.replace_strict(owners["alias"], owners["user"], default=None, return_dtype=pl.String)
    by_alias = pl.when(alias.is_in(users) & (user.n_unique().over(alias) == 1)).then(alias)
    own = pl.when(~user.is_in(users)).then(pl.coalesce(by_user, by_alias))
    return rows.with_columns(
        user=own.fill_null(user), alias=pl.when(own.is_null()).then(alias).otherwise(user)
    )


def without_shared_addresses(ids: pl.Series, names: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Find the addresses that several people sign under, as a shop's own, and put each one's name instead.

    "Ann" and "Ann Lee" may be one person, so only the initials are counted. The mask of those rows comes too.
    """
    address, initial = pl.col("id"), pl.col("name").str.head(1).str.to_lowercase()
    is_shared = address.str.contains("@", literal=True) & (
        initial.drop_nulls().n_unique().over(address) >= _FEWEST_NAMES
    )
    shared = pl.DataFrame({"id": ids, "name": names}).select(is_shared.fill_null(False)).to_series()
    return names.zip_with(shared, ids), shared


def shared_names(rows: pl.DataFrame, are_names: bool) -> pl.Series:
    """Find the users that stand for several people. ``are_names`` says that they are display names."""
    defaults = _default_names(rows, are_names)
    return defaults.append(_namesakes(rows)) if are_names else defaults


def _default_names(rows: pl.DataFrame, are_names: bool) -> pl.Series:
    """Find names that stand for many people, as a scraper's fault or a default does.

    Nobody reviews most things thrice. Where users are known only by the names that they show, a name is also
    shared if it gives things three texts each and differing ratings, while most people review a thing once.
    """
    counts = rows["user"].drop_nulls().value_counts()
    least = _FEWEST_TEXTS if are_names else _TEXTS_PER_ITEM * _FEWEST_ITEMS
    busy = counts["user"].filter(counts["count"] >= least)
    if busy.is_empty():
        return busy
    own = rows.filter(pl.col("user").is_in(busy.implode()))
    own = own.filter(pl.struct("user", "item").hash().is_duplicated())
    pairs = own.group_by("user", "item").agg(pl.col("text").hash().n_unique(), pl.col("rating").n_unique())
    pairs = pairs.filter(pl.col("text") >= _TEXTS_PER_ITEM)
    users = pairs.group_by("user").agg(pl.sum("text"), pl.max("rating"), items=pl.len())
    shared = pl.col("items") >= max(_FEWEST_ITEMS, rows["item"].n_unique() / 4)
    if are_names and len(users) < (len(counts) + rows["user"].null_count()) / 4:
        most = users.join(counts, on="user", maintain_order="left")["count"] / 2
        shared |= (pl.col("text") >= most.clip(_FEWEST_TEXTS)) & (pl.col("rating") >= 3)
    return users.filter(shared)["user"]


def _namesakes(rows: pl.DataFrame) -> pl.Series:
    """Find the given names or initials that several reviewers of one item have in common.

    People seldom review a thing twice, so many one-word names that do are not unique. A panel of regulars
    does too, but most of its names review several things. Another text at the same time is an edit.
    """
    bare = rows.select("user", "item", "time", "text").filter(pl.col("user").str.contains(r"^\pL+$"))
    bare = bare.filter(pl.struct("user", "item").hash().is_duplicated(), pl.col("text") != "")
    bare = bare.filter(pl.col("time").is_null() | pl.struct("user", "item", "time").is_first_distinct())
    pairs = bare.group_by("user", "item").agg(further=pl.col("text").hash().n_unique() - 1)
    names = pairs.filter(pl.col("further") > 0)["user"].unique()
    if len(names) < _FEWEST_NAMESAKES or pairs["further"].sum() < _NAMESAKE_SHARE * len(rows):
        return names.clear()
    items = rows.group_by("user").agg(pl.col("item").n_unique())["item"]
    return names if items.median() == 1 else names.clear()


def with_one_off_users(frame: pl.DataFrame, unique: bool = False) -> pl.DataFrame:
    """Fill each null user with an id that comes from the content, so that separate files share none.

    Rows with the same distinctive text share an id, and are then found as repeats or copies like any others.
    Other rows get the same ids whenever the same table is read, unless they are to be ``unique``.
    """
    if not frame["user"].has_nulls():
        return frame
    whole_table = pl.struct("user", "item", "rating", "time", "text").hash().bitwise_xor()
    if unique:
        whole_table = pl.lit(secrets.randbits(63))
    by_place = pl.struct(pl.int_range(pl.len()), table=whole_table, rows=pl.len()).hash()
    key = pl.when(IS_DISTINCTIVE).then(pl.struct("time", "title", "text", "rating").hash()).otherwise("place")
    is_guest = frame["user"].is_null()
    guests = frame.select("time", "title", "text", "rating", place=by_place).filter(is_guest)
    ids = guests.select(ANONYMOUS + key.cast(pl.String)).to_series()
    return frame.with_columns(frame["user"].clone().scatter(is_guest.arg_true(), ids))
