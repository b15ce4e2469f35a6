"""Work out which column of a table plays which role."""

from dataclasses import dataclass, replace

import polars as pl

from reviewrec.data.ids import canonical_ids
from reviewrec.io.reading.cells import nulls
from reviewrec.io.reading.layouts import PRODUCT_LIST_SIGNS, ROLES, Layout, layout_of, plain
from reviewrec.io.reading.table import RawTable, ReadOptions, WrongTable, cached_names, quote

ONLY_ITEM = "all"
_USUAL = ("user", "item", "rating")
_ASIN = r"^(B[0-9A-Z]{9}|[0-9]{9}[0-9X])$"
_AMAZON_USER = r"^A[0-9A-Z]{8,}$"


@dataclass(frozen=True)
class Columns:
    """This is a table with, for each role that it has, the columns that can play it, best first."""

    table: RawTable
    layout: Layout
    names: dict[str, list[str]]

    def __contains__(self, role: str) -> bool:
        return role in self.names

    def __getitem__(self, role: str) -> pl.Series:
        """The column of a role, or nulls if there is none."""
        if role in self:
            return self.table.frame[self.names[role][0]]
        return nulls(role, pl.String, self.table.frame.height)

    def all(self, role: str) -> list[pl.Series]:
        """Give every column that can play a role, best first."""
        return [self.table.frame[name] for name in self.names.get(role, [])]


def find_columns(table: RawTable, request: ReadOptions) -> Columns:
    """Assign the roles by the caller's choices and the known names, and refuse a table that lacks one."""
    layout = layout_of(table.frame.columns)
    if request.numbered_users:
        layout = replace(layout, numbered_users=True)
    by_plain_name = {plain(name): name for name in reversed(table.frame.columns)}
    given = {role: _given_column(table, role, name, by_plain_name) for role, name in request.columns.items()}
    if table.headerless:
        names = {role: [name] for role, name in _by_position(table.frame, request).items()}
    else:
        names = {}
        for role, usual in request.roles.items():
            known = dict.fromkeys(cached_names(layout.roles.get(role, "")) + cached_names(usual))
            names[role] = _best_first(
                table.frame, role, [by_plain_name[n] for n in known if n in by_plain_name]
            )
    taken = {name for role, found in given.items() if role != "name" for name in found}
    names = {
        role: [name for name in found if name not in taken or role == "name"] for role, found in names.items()
    }
    names = {role: found for role, found in (names | given).items() if found}
    for role in layout.optional:
        if role in names and _is_empty(table.frame[names[role][0]]):
            del names[role]
    if (
        "votes" in names
        and "votes" not in given
        and names.get("helpful", names["votes"])[0] == names["votes"][0]
    ):
        del names["votes"]  # A lone count of votes is no total.
    _settle_identity(table, names, given, by_plain_name.get("id"))
    missing = [role for role in request.required if role not in (*names, *given, *layout.optional)]
    if not request.required and ("rating" not in names or "user" not in names) and "text" not in names:
        signs = set(by_plain_name).intersection(cached_names(PRODUCT_LIST_SIGNS))
        if signs or "rating" not in names:
            raise _missing(table, ["user"] if signs else ["rating"], replace(request, required=_USUAL))
    if missing:
        raise _missing(table, missing, request)
    return Columns(table, layout, names)


def _settle_identity(
    table: RawTable, names: dict[str, list[str]], given: dict[str, list[str]], bare_id: str | None
) -> None:
    """Choose the columns that name a review, and its author in a second way."""
    # Elsewhere a bare id is often the row's number, but a table with moderation comes from a review platform.
    is_moderated = not names.keys().isdisjoint(("status", "published", "deleted"))
    is_free = not any(bare_id in found for found in names.values())
    if bare_id and is_free and is_moderated and "review_id" not in names | given:
        names["review_id"] = [bare_id]
    if "alias" in names and "alias" not in given:
        by_address = "user" in names and _holds_addresses(table.frame[names["user"][0]])
        columns = (table.frame[name] for name in names.pop("alias"))
        others = [c.name for c in columns if not c.dtype.is_nested() and _holds_addresses(c) != by_address]
        if others:
            names["alias"] = others[:1]


def _holds_addresses(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool(column.str.contains("@", literal=True).any())


def _given_column(table: RawTable, role: str, name: str | None, by_plain_name: dict[str, str]) -> list[str]:
    """The column that the caller named, by name or by position. No name switches the role off."""
    if name is None or name == "":
        return []
    name, columns = str(name), table.frame.columns
    if name in columns or plain(name) in by_plain_name:
        return [name if name in columns else by_plain_name[plain(name)]]
    if name.isdecimal() and 0 < int(name) <= len(columns):
        return [columns[int(name) - 1]]
    raise WrongTable(f"{table.name} has no column {name!r} to use as {role}. {_listing(table)}")


def _best_first(frame: pl.DataFrame, role: str, names: list[str]) -> list[str]:
    """Pass over empty columns, a time of day, and one dummy address that a converter gave to all."""
    if len(names) < 2:
        return names
    if role not in ("user", "item"):
        return sorted(names, key=lambda name: _is_empty(frame[name]) or _is_time_of_day(frame[name]))
    names = sorted(
        (name for name in names if not frame[name].dtype.is_nested()), key=lambda n: _is_empty(frame[n])
    )
    if role == "user" and names[1:] and frame[names[0]].n_unique() == 1 and frame[names[-1]].n_unique() > 2:
        return _best_first(frame, role, names[1:])
    return names


def _is_empty(column: pl.Series) -> bool:
    return not (column.str.contains(r"\S") if column.dtype == pl.String else column.is_not_null()).any()


def _is_time_of_day(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype == pl.Time
    return bool(column.head(100).str.contains(r"^\s*[0-9]{1,2}:[0-9:]+\s*(?i:[ap]m)?\s*$").any())


def _by_position(frame: pl.DataFrame, request: ReadOptions) -> dict[str, str]:
    """The usual order of a file with no header: user, item, rating, time."""
    if "name" in request.required:
        return dict(zip(("item", "name"), frame.columns, strict=False))
    if (
        request.required
        and "user" not in request.required
        and (frame.width == 1 or "rating" in request.required)
    ):
        return dict(zip(("item", "rating", "time"), frame.columns, strict=False))
    roles = ["user", "item", "rating", "time"]
    head = [
        column.cast(pl.String).drop_nulls()
        for column in frame.head(100)[:, :4]
        if not column.dtype.is_nested()
    ]
    if len(head) > 1 and head[0].str.contains(_ASIN).all() and head[1].str.contains(_AMAZON_USER).all():
        roles[:2] = ["item", "user"]  # Amazon's 2018 ratings.
    if len(head) > 2:
        rating_like = head[2].str.contains(r"^\s*-?[0-9]{0,3}([.,][0-9]+)?\s*$")
        if 2 * rating_like.sum() <= len(rating_like):
            roles[2:] = ["time"]
    if len(head) > 3 and 2 * head[3].str.contains(r"\p{L}{2}\s+\p{L}{2}").sum() > len(head[3]):
        roles[3:] = ["text"]
    elif (
        frame.width > 4
        and frame.dtypes[4] == pl.String
        and frame[:100, 4].str.contains(r"\p{L}\s+\p{L}").any()
    ):
        roles.append("text")
    return dict(zip(roles, frame.columns, strict=False))


def _missing(table: RawTable, roles: list[str], request: ReadOptions) -> WrongTable:
    names = set(map(plain, table.frame.columns))
    signs = names.intersection(cached_names(PRODUCT_LIST_SIGNS))
    has_text = names.intersection(cached_names(request.roles.get("text", "")))
    if "rating" in request.required and "user" in roles and signs and not has_text:
        return WrongTable(
            f"{table.name} looks like a list of products, not reviews: it has no user column. Give the file "
            "of reviews, and this one as --items; or name the column with --column user=NAME. "
            + _listing(table)
        )
    options = " ".join(f"--column {role}=NAME" for role in roles)
    if request.required[:2] == ("user", "item"):
        reader = "read_reviews" if "rating" in request.required else "read_pairs"
        options += f" (in Python, rr.{reader}(source, columns={dict.fromkeys(roles, 'NAME')}))"
    remedy = (
        f"Put it in the header, or name it with {options}"
        if request.roles is ROLES
        else f"Name the column{'s' * (len(request.required) > 1)} {' and '.join(request.required)}"
    )
    if roles == ["user"] and "rating" in request.required:
        remedy += ", or take each review as from a different person with --column user="
    return WrongTable(f"{table.name} has no {' or '.join(roles)} column. {remedy}. {_listing(table)}")


def _listing(table: RawTable) -> str:
    if table.headerless:
        return f"It has no header, so its columns go by position, from 1 to {table.frame.width}."
    more = ", …" if table.frame.width > 30 else ""
    return f"Its columns are {', '.join(map(quote, table.frame.columns[:30]))}{more}."


def item_ids(columns: Columns) -> pl.Series:
    """Give each row's item. Shops fill only some of id, handle and SKU, so a blank takes the next."""
    if "item" not in columns:
        return columns["item"].fill_null(ONLY_ITEM)
    first, *others = columns.all("item")
    ids = canonical_ids(first)
    for other in others:
        if ids.has_nulls():
            both = pl.DataFrame({"id": ids, "other": canonical_ids(other)})
            known = pl.when(pl.col("other").is_not_null()).then(
                pl.col("id").drop_nulls().first().over("other")
            )
            ids = both.select(pl.coalesce("id", known, "other")).to_series()
    for column in columns.table.frame if columns.layout.item_suffix else ():
        if plain(column.name) == columns.layout.item_suffix and plain(first.name) == "name":
            ids = (ids + ", " + canonical_ids(column)).fill_null(ids)
    return ids
