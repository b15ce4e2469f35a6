"""This module normalises ids of any type to one spelling, and replaces e-mail addresses by hashed keys."""

import hashlib
import re
import unicodedata

import polars as pl

from reviewrec.data.guests import ANONYMOUS
from reviewrec.errors import DataError

ADDRESS = r"[^\s@<>,;\"]+@[^\s@<>,;\"]+\.[^\s@<>,;\".]+"
_ADDRESS_KEY = "email-"
_ALREADY_CANONICAL = r"^[0-9A-Za-z_-]+$"
_BLANKS = r"^[\s\x00\ufeff\u200b]+|[\s\x00\ufeff\u200b]+$"
_ROUNDED_BY_A_SPREADSHEET = r"^[0-9]([.,][0-9]{1,9})?E\+[1-9][0-9]$"
_PLAIN = re.compile(r"(?![-0-9.,E+]*[.+]|\[)[^ @]([^@]*[^ @])?")
_FEW_IDS = 64  # up to here Python is quicker than setting up a query


def is_plain(name: object) -> bool:
    """Test quickly whether an id needs no cleaning: printable, and no address, decimal or list."""
    is_text = isinstance(name, str) and name.isprintable() and _PLAIN.fullmatch(name) is not None
    return is_text and unicodedata.is_normalized("NFC", str(name))


def canonical_ids(ids: pl.Series) -> pl.Series:
    """Normalise ids as text: 42, 42.0 and " 42" become "42", "007" stays "007", and a blank becomes null."""
    if len(ids) <= _FEW_IDS and ids.dtype == pl.String and all(map(is_plain, ids.to_list())):
        return ids
    if ids.dtype.is_nested() or ids.dtype in (pl.Object, pl.Duration):
        raise DataError(f"Column {ids.name!r} holds {ids.dtype} values. An id must be text or a number.")
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
        _refuse_rounded(ids, ids.abs() > (2.0**53 if ids.dtype == pl.Float64 else 2.0**24))
    try:
        ids = ids.cast(pl.String)
    except pl.exceptions.ComputeError:
        raise DataError(
            f"Column {ids.name!r} holds bytes that are not UTF-8 text. An id must be text or a number, so "
            "convert them first, as to hexadecimal."
        ) from None
    is_odd = ~ids.str.contains(_ALREADY_CANONICAL)
    return ids.clone().scatter(is_odd.arg_true(), _normalised(ids.filter(is_odd))) if is_odd.any() else ids


def _normalised(ids: pl.Series) -> pl.Series:
    ids = ids.str.replace_all(_BLANKS, "").str.replace_all("\u00a0", " ").str.normalize("NFC")
    _refuse_rounded(ids, ids.str.contains(_ROUNDED_BY_A_SPREADSHEET))
    return ids.str.replace(r"^(-?[0-9]+)\.0+$", "${1}").replace("", None)


def user_keys(ids: pl.Series) -> pl.Series:
    """Normalise user ids, and replace each one that holds an e-mail address by a hashed key."""
    ids = canonical_ids(ids)
    if not ids.str.contains("@", literal=True).any():
        return ids
    addresses = ids.str.extract(ADDRESS, 0).str.to_lowercase()
    distinct = addresses.drop_nulls().unique()
    keys = pl.Series(map(_address_key, distinct), dtype=pl.String)
    return addresses.replace(distinct, keys).fill_null(ids)


def user_key(user: object) -> str:
    """Return the id under which a user is stored and listed.

    That is a hashed key for an e-mail address, and otherwise the id as text.

    The key hides the address from a reader, but whoever knows an address can work out its key.
    """
    if is_plain(user):
        return str(user)
    key = user_keys(pl.Series("user", [user])).item()
    if key is None:
        raise DataError("The user id is blank. Give an id or an e-mail address.")
    return key


def unless_key(user: str) -> str | None:
    """Withhold an address's key, which tells a reader nothing but would confirm a guess."""
    return None if user.startswith(_ADDRESS_KEY) else user


def shown_author(user: str | None) -> str:
    """Name a review's author for a reader."""
    return user if user and unless_key(user) and not user.startswith(ANONYMOUS) else "a customer"


def _address_key(address: str) -> str:
    return _ADDRESS_KEY + hashlib.sha256(address.encode()).hexdigest()[:24]


def _refuse_rounded(ids: pl.Series, rounded: pl.Series) -> None:
    if rounded.any():
        raise DataError(
            f"Column {ids.name!r} holds ids such as {ids.filter(rounded)[0]} that have lost digits by being "
            "stored as numbers, so different ids may look alike. Export the column again as text."
        )
