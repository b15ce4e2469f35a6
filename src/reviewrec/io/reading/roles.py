"""Work out which column of a table plays which role, and refuse a table of the wrong kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from reviewrec.data.account import Recipe
from reviewrec.data.ids import canonical_ids
from reviewrec.io.reading.assignment import Assignment
from reviewrec.io.reading.cells import nulls, unlisted
from reviewrec.io.reading.composites import with_composites
from reviewrec.io.reading.dates import are_ages
from reviewrec.io.reading.doubts import doubts
from reviewrec.io.reading.headerless import by_position
from reviewrec.io.reading.keys import is_product_fact
from reviewrec.io.reading.layouts import Layout, layout_of
from reviewrec.io.reading.moderation import MODERATION_ROLES, is_moderation
from reviewrec.io.reading.naming import REVIEW_ROLES
from reviewrec.io.reading.profiles import POOR, Profile
from reviewrec.io.reading.relations import determines, overlap
from reviewrec.io.reading.table import RawTable, ReadOptions, WrongTable, quote
from reviewrec.io.reading.words import UNKNOWN, meanings, plain

ONLY_ITEM = "all"
TEXT_ROLES = ("text", "pros", "cons")
_LONGEST_TITLE = 12


@dataclass(frozen=True)
class Columns:
    """This is a table with, for each role that it has, the columns that can play it, best first.

    Attributes:
        names: A role that is switched off has an empty list.
        remarks: What the reader should know about the choice.
        recipe: How a table like this was read before, if that was followed.
        only_item: What the item is called if no column gives it.
        place: The file or database that it came from.
    """

    table: RawTable
    layout: Layout
    names: dict[str, list[str]]
    remarks: list[str] = field(default_factory=list)
    recipe: Recipe | None = None
    only_item: str = ONLY_ITEM
    place: object = None

    def __contains__(self, role: str) -> bool:
        return bool(self.names.get(role))

    def __getitem__(self, role: str) -> pl.Series:
        """The column of a role, or nulls if there is none."""
        if role in self:
            return self.table.frame[self.names[role][0]]
        return nulls(role, pl.String, self.table.frame.height)

    def all(self, role: str) -> list[pl.Series]:
        """Give every column that can play a role, best first."""
        return [self.table.frame[name] for name in self.names.get(role, [])]

    @property
    def has_text(self) -> bool:
        """Whether any column holds the reviews' words."""
        return any(role in self for role in TEXT_ROLES)

    @property
    def unused(self) -> list[pl.Series]:
        """The columns that have no role."""
        used = {name for found in self.names.values() for name in found}
        return [column for column in self.table.frame if column.name not in used]


def find_columns(table: RawTable, request: ReadOptions) -> Columns:
    """Assign the roles: by the caller's choices, an earlier reading, a layout, and then names and content."""
    table = table if request.required else with_composites(table)
    layout = layout_of(table.frame.columns) if request.roles is REVIEW_ROLES else Layout()
    if request.numbered_users:
        layout = replace(layout, numbered_users=True)
    given = {role: _given_columns(table, role, names) for role, names in request.columns.items()}
    recipe = next(
        (each for each in request.recipes if each.fits(table.frame.columns, table.headerless)), None
    )
    usual = _as_before(table, recipe) if recipe else _usual_columns(table, layout, request)
    taken = {name for role, found in given.items() if role != "name" for name in found}
    usual = {role: found for role, found in usual.items() if role == "name" or taken.isdisjoint(found[:1])}
    wants_reviews = not request.required
    assignment = Assignment(table, request.roles, usual | given, guess=wants_reviews and not recipe)
    assignment.choose()
    names, remarks = assignment.names, []
    if request.roles is REVIEW_ROLES:
        _settle(assignment, usual | given)
    if wants_reviews:
        remarks = _drop_unusable(assignment, usual | given)
    if wants_reviews and table.headerless and usual and not recipe and "text" in assignment.guessed:
        assignment.guessed += usual  # Such a file has no usual order.
    remarks += doubts(assignment)
    if wants_reviews and not request.posted and _heads_groups(assignment):
        item = table.frame[names["item"][0]]
        item = item.replace("", None) if item.dtype == pl.String else item
        table = replace(table, frame=table.frame.with_columns(item.forward_fill()))
        remarks.append(f"Column {item.name!r} names each item once, so a blank takes the item above it.")
    if recipe and (options := recipe.options):
        remarks.append(f"Read as before, with {options}.")
    columns = Columns(table, layout, names, remarks, recipe)
    if missing := [
        role
        for role in (*request.required, *(() if recipe else request.expected))
        if role not in columns and role not in given
    ]:
        raise _missing(table, missing, request)
    if wants_reviews:
        _check_holds_reviews(columns, assignment, bool(given or recipe))
    return columns


def _heads_groups(assignment: Assignment) -> bool:
    """Tell whether each item stands only in the first of its rows, as in a spreadsheet's merged cells."""
    names = assignment.names
    if len(names.get("item", [])) != 1 or not names.keys().isdisjoint(MODERATION_ROLES):
        return False  # On a review platform, a review with no product is of the shop.
    item = assignment.profiles[names["item"][0]]
    starts_so = item.is_flat and len(item.column) > 5 and item.column[0] and not all(item.column[:5])
    return bool(starts_so) and item.filled <= 0.5 and item.distinct > 1 and item.unique == 1


def _as_before(table: RawTable, recipe: Recipe) -> dict[str, list[str]]:
    """A lesser role whose column has gone is open again, and one that was switched off stays off."""
    left = {role: [name for name in names if name in table.frame] for role, names in recipe.columns.items()}
    return {role: names for role, names in left.items() if names or not recipe.columns[role]}


def _usual_columns(table: RawTable, layout: Layout, request: ReadOptions) -> dict[str, list[str]]:
    if table.headerless:
        return {role: [name] for role, name in by_position(table.frame, request).items()}
    by_plain_name = {plain(name): name for name in table.frame.columns}
    found = {role: by_plain_name.get(plain(name)) for role, name in layout.roles.items()}
    usual = {role: [name] for role, name in found.items() if name and Profile(table.frame[name]).cells}
    if usual.get("item") == ["id"] and Profile(table.frame["id"]).are_row_numbers:
        del usual["item"]
    if layout.rates_the_business:
        usual.setdefault("item", [])
    if layout.item_suffix:
        usual["name"] = usual.get("item", [])
    return usual


def _given_columns(table: RawTable, role: str, names: str | Sequence[str] | None) -> list[str]:
    """The columns that the caller named, by name or by position. No name switches the role off."""
    columns, found = table.frame.columns, []
    by_plain_name = {plain(name): name for name in reversed(columns)}
    for each in names if isinstance(names, list | tuple) else [names]:
        name = "" if each is None else str(each)
        if name in columns or (plain(name) and plain(name) in by_plain_name):
            found.append(name if name in columns else by_plain_name[plain(name)])
        elif name.isdecimal() and 0 < int(name) <= len(columns):
            found.append(columns[int(name) - 1])
        elif name:
            raise WrongTable(f"{table.name} has no column {name!r} to use as {role}. {_listing(table)}")
    return found if role in ("text", "pros", "cons", "item") else found[-1:]


def _settle(assignment: Assignment, settled: dict[str, list[str]]) -> None:
    """Mend the roles that make sense only beside another."""
    names, profiles = assignment.names, assignment.profiles
    statuses = [] if "status" in settled else names.pop("status", [])
    if statuses := [name for name in statuses if is_moderation(profiles[name].column)]:
        names["status"] = statuses
    if assignment.guess and names.keys().isdisjoint(("helpful", "unhelpful")):
        _guess_votes(assignment)
    if "votes" in names and "votes" not in settled and not names.get("helpful"):
        del names["votes"]
    if "cons" not in names and "pros" in assignment.guessed:
        del names["pros"]
    if names.get("rating") and "my" in meanings(names["rating"][0]) and "user" not in settled:
        names.pop("user", None)  # In one person's list of books, the authors are the books'.
    if assignment.guess and names.get("title") and names.keys().isdisjoint(TEXT_ROLES):
        # With no text beside it, a "summary" in free words is the text.
        summary = profiles[names["title"][0]]
        is_all = "rating" not in names and "user" in names
        is_open = "title" not in settled and (is_all or "title" not in meanings(summary.column.name))
        if is_open and summary.is_prose:
            names["text"] = names.pop("title")
            assignment.guessed.append("text")
    if names.get("title") and names.get("text") and settled.keys().isdisjoint(("title", "text")):
        title, text = (profiles[names[role][0]] for role in ("title", "text"))
        is_clear = "title" in meanings(names["title"][0]) or "text" in meanings(names["text"][0])
        if not is_clear and title.cells and text.cells and title.words > 1.5 * text.words:
            names["title"], names["text"] = names["text"][:1], names["title"] + names["text"][1:]
    if assignment.guess and "title" not in names and names.get("text"):
        _guess_beside(assignment, "title", "text", _holds_titles)
    if "item" in assignment.guessed and "name" not in names:
        _guess_beside(assignment, "name", "item", _holds_names)
    if names.get("review_id") and names.get("text") and "review_id" not in settled:
        ids, text = (profiles[names[role][0]] for role in ("review_id", "text"))
        # Rows that mostly share their id with other texts are sentences or answers, and not versions.
        if len(ids.column) >= 20 and ids.cells and ids.mean_count > 2.5 and not determines(ids, text):
            del names["review_id"]
    # Elsewhere a bare id is often the row's number, but a table with moderation comes from a review platform.
    is_moderated = not names.keys().isdisjoint(MODERATION_ROLES)
    bare_id = next((name for name in profiles if plain(name) == "id" and assignment.is_free(name)), None)
    if bare_id and is_moderated and "review_id" not in names:
        names["review_id"] = [bare_id]
    if "alias" in names and "alias" not in settled:
        by_address = bool(names.get("user")) and _holds_addresses(profiles[names["user"][0]])
        able = (name for name in profiles if REVIEW_ROLES["alias"].score(name) > 0.5)
        others = [n for n in able if profiles[n].is_flat and _holds_addresses(profiles[n]) != by_address]
        del names["alias"]
        if others := [name for name in others if assignment.is_free(name) and profiles[name].cells]:
            names["alias"] = others[:1]


def _guess_votes(assignment: Assignment) -> None:
    """Find counts that are called just "yes" and "no", or that say what they are, as "3 likes" does."""
    free = {meanings(each.column.name): each for each in assignment.free}
    yes, no = (free.get(frozenset({said})) for said in ("up", "down"))
    if yes and no and yes.fit("helpful") == no.fit("helpful") == 1 and not no.are_row_numbers:
        assignment.names |= {"helpful": [yes.column.name], "unhelpful": [no.column.name]}
        assignment.guessed += ["helpful", "unhelpful"]
    elif worded := next(filter(_holds_votes, assignment.free), None):
        assignment.names["helpful"] = [worded.column.name]
        assignment.guessed.append("helpful")


def _holds_votes(content: Profile) -> bool:
    def says_so(cell: str) -> bool:
        return len(cell) < 60 and not meanings(cell).isdisjoint(("helpful", "like"))

    said = meanings(content.column.name)
    if content.column.dtype != pl.String or "person" in said or not says_so(content.example):
        return False
    return sum(map(says_so, content.cells)) > 0.9 * len(content.cells) and content.fit("helpful") == 1


def _guess_beside(
    assignment: Assignment, role: str, beside: str, holds: Callable[[Profile, Profile], bool]
) -> None:
    """Give a role to the first free column that goes with the column of another role."""
    other = assignment.profiles[assignment.names[beside][0]]
    if found := next((each for each in assignment.free if holds(each, other)), None):
        assignment.names[role] = [found.column.name]
        assignment.guessed.append(role)


def _holds_titles(content: Profile, text: Profile) -> bool:
    """Short and varied verdicts beside a longer text are its titles."""
    said = meanings(content.column.name)
    is_open = said <= {UNKNOWN, "name", "review"} or (UNKNOWN in said and said == meanings(text.column.name))
    if not (is_open and content.cells and text.cells):
        return False
    is_short = content.is_flat and 1.5 < content.words < min(_LONGEST_TITLE, text.words / 2)
    is_varied = content.distinct > min(10, len(content.cells) / 2)
    return is_short and is_varied and content.are_verdicts and not overlap(content, text)


def _holds_names(content: Profile, item: Profile) -> bool:
    """Proper names that go one to one with the items' recurring keys are the items' names."""
    if meanings(content.column.name) - {"name"} != {UNKNOWN} or not (content.is_flat and content.cells):
        return False
    is_key = item.repeats and item.distinct > 1 and not meanings(item.column.name).isdisjoint(("id", "link"))
    is_worded = content.are_proper and content.share(r".*\d.*") < 0.5
    return is_key and is_worded and determines(item, content) and determines(content, item)


def _holds_addresses(content: Profile) -> bool:
    return content.share(".*@.*") > 0


def _drop_unusable(assignment: Assignment, settled: dict[str, list[str]]) -> list[str]:
    """Go without an item column that is empty, and a time column that gives no dates, and say so."""
    names, profiles = assignment.names, assignment.profiles
    item, time = ((names.get(role) or [""])[0] for role in ("item", "time"))
    if item and item != "item" and "item" not in settled and not profiles[item].example:
        del names["item"]
    content = profiles.get(time)
    if not content or content.is_usual("time"):
        return []
    if not content.cells or not content.is_flat or content.fit("time") > 2 * POOR:
        return []
    is_relative = are_ages(content.sample)
    if is_relative and (names.get("retrieved") or content.times.count()):
        return []
    is_bare = content.share(r"-?\d+([.,]\d+)?|(?i:\d\d?:[\d:.]+ ?([ap]m)?)") > 0.5
    if (time == "time" or time in settled.get("time", ())) and not (is_relative or is_bare):
        return []  # It is refused when its cells are read, by their line.
    del names["time"]
    remedy = " To count back from a column with the date of the export, add --column retrieved=NAME."
    return [
        f"The reviews are undated: column {quote(time)} holds no dates, but values such as "
        f"{quote(content.cells[0])}.{remedy * is_relative}"
    ]


def _check_holds_reviews(columns: Columns, assignment: Assignment, is_chosen: bool) -> None:
    table, profiles = columns.table, assignment.profiles
    if "rating" not in columns and not columns.has_text:
        raise WrongTable(
            f"{table.name} has no rating or text column. Put one in the header, or name it with --column "
            f"rating=NAME or --column text=NAME (in Python, columns={{'rating': NAME}}). {_listing(table)}"
        )
    has_authors = "user" in columns and (
        columns.has_text or "item" in columns or "user" not in assignment.guessed
    )
    if is_chosen or has_authors or "time" in columns:
        return
    if table.headerless and "rating" not in columns and any(each.filled < 0.9 for each in profiles.values()):
        raise WrongTable(
            f"{table.name} has no header, and its lines differ in length. If each is a review, put it in "
            "quotes, under a first line that says text. Or name the columns with --column ROLE=POSITION."
        )
    texts = [name for role in TEXT_ROLES for name in columns.names.get(role, [])]
    named_as_reviews = any(
        meanings(name) & {"review", "comment", "pros"} or plain(name) == "text" for name in texts
    )
    # Where a bare title is taken for the item, a text that is no description is likelier to be a review.
    if "item" in assignment.guessed and any("description" not in meanings(name) for name in texts):
        return
    others = [
        name
        for name in profiles
        if name not in texts or ("item" in columns and "item" not in assignment.guessed)
    ]
    has_facts = any(map(is_product_fact, others))
    items = [profiles[name] for name in columns.names.get("item", [])[:1]]
    once_each = all(item.cells and item.unique > 0.3 for item in items) and (
        items or not texts or "rating" not in columns
    )
    if has_facts and once_each and not named_as_reviews and not _are_headed_as_reviews(columns):
        raise WrongTable(
            f"{table.name} looks like a list of products, not reviews. Give the file of reviews, and this "
            f"one as --items; or name a column with --column text=NAME or --column rating=NAME. "
            + _listing(table)
        )


def _are_headed_as_reviews(columns: Columns) -> bool:
    """A critic reviews each product once, under a heading that says so."""
    headings = (Profile(column).cells for role in ("title", "item") for column in columns.all(role))
    return any(2 * sum("review" in meanings(cell) for cell in cells) > len(cells) for cells in headings)


def _missing(table: RawTable, roles: list[str], request: ReadOptions) -> WrongTable:
    options = " ".join(f"--column {role}=NAME" for role in roles)
    if request.required == ("user", "item"):
        options += f" (in Python, rr.read_pairs(source, columns={dict.fromkeys(roles, 'NAME')}))"
    remedy = (
        f"Put it in the header, or name it with {options}"
        if request.roles is REVIEW_ROLES
        else f"Name the column{'s' * (len(request.required) > 1)} {' and '.join(request.required)}"
    )
    if not request.required:
        remedy += f", or go without by --column {roles[0]}="
    return WrongTable(f"{table.name} has no {' or '.join(roles)} column. {remedy}. {_listing(table)}")


def _listing(table: RawTable) -> str:
    if table.headerless:
        return f"It has no header, so its columns go by position, from 1 to {table.frame.width}."
    more = ", …" if table.frame.width > 30 else ""
    return f"Its columns are {', '.join(map(quote, table.frame.columns[:30]))}{more}."


def item_ids(columns: Columns) -> pl.Series:
    """Give each row's item. Shops fill only some of id, handle and SKU, so a blank takes the next."""
    if "item" not in columns:
        return columns["item"].fill_null(columns.only_item)
    first, *others = columns.all("item")
    ids = canonical_ids(unlisted(first))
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
    return ids.fill_null(ONLY_ITEM) if columns.layout.rates_the_business else ids
