"""Say which of the main roles rest on little, and which other columns could play them."""

import shlex

import polars as pl

from reviewrec.io.reading.assignment import LEAST_HINT, Assignment, Candidate
from reviewrec.io.reading.keys import may_be_user
from reviewrec.io.reading.moderation import MODERATION_ROLES, may_mark_shown
from reviewrec.io.reading.naming import CLEAR, PLAIN
from reviewrec.io.reading.profiles import TYPICAL, Profile
from reviewrec.io.reading.relations import agree, describes, determines, overlap
from reviewrec.io.reading.words import UNKNOWN, meanings

_SURE = {"user": 0.84, "item": 0.95, "rating": 0.96, "time": 0.92, "text": 0.94}
"""A name that scores as much leaves no doubt, unless another scores about the same."""
_CLOSE, _MOST_RIVALS = 0.03, 3
_OF_PROSE = {UNKNOWN, "review", "comment", "text", "description", "summary", "score", "positive", "negative"}
_OF_PROSE |= {"like", "dislike", "recommend", "overall", "subject", "rating"}
_SENTENCE = r"(\S+\s+){4}.*|.*[。，].*"


def doubts(assignment: Assignment) -> list[str]:
    """Give a line for the roles chosen by content, and one for each other role that may be wrong."""
    names, lines = assignment.names, []
    if guessed := [f"{role}={_listed(role, names[role])}" for role in assignment.guessed if names.get(role)]:
        lines.append(f"Chosen by content: {', '.join(guessed)}. If that is wrong, use --column ROLE=NAME.")
    for role in _SURE if assignment.guess else ():
        best = assignment.chosen.get(role)
        if role not in names and role == "item" and assignment.groups:
            lines.append(f"If a column does name the item, use {_options(role, assignment.groups)}.")
        elif role not in names and role != "item":
            if able := _unclaimed(assignment, role):
                lines.append(f"If a column does hold the {role}, use {_options(role, able)}.")
        elif best and names.get(role) and best.column in names[role]:
            rivals = _rivals(assignment, best)
            if rivals or (role not in assignment.guessed and (best.named < PLAIN or best.of_item)):
                options = _options(role, rivals) if rivals else f"--column {role}=NAME"
                lines.append(f"The {role} is taken from {best.column!r}. If that is wrong, use {options}.")
    lacks_marks = assignment.guess and names.keys().isdisjoint(MODERATION_ROLES)
    if lacks_marks and (flags := [each.column.name for each in assignment.free if may_mark_shown(each)]):
        lines.append(f"If a column marks the approved reviews, use {_options('published', flags)}.")
    if assignment.guess and (more := _more_prose(assignment)):
        options = _options("text", [*names.get("text", []), *more], joined=True)
        lines.append(f"More prose is left out of the text. To join it, use {options}.")
    return lines


def _listed(role: str, columns: list[str]) -> str:
    return " + ".join(columns) if role == "text" else columns[0]


def _more_prose(assignment: Assignment) -> list[str]:
    """Find the unused columns of free words that are no reply, no copy of the text, and not the item's."""
    names, profiles = assignment.names, assignment.profiles
    if assignment.chosen.keys().isdisjoint(("text", "pros")) or "text" in assignment.guessed:
        return []
    used = [profiles[name] for role in ("text", "title", "pros") for name in names.get(role, [])]
    return [
        each.column.name
        for each in assignment.free
        if each.column.dtype == pl.String
        and meanings(each.column.name) <= _OF_PROSE
        and each.column.name not in names.get("name", ())
        and each.share(_SENTENCE) > 0.5
        and each.is_prose
        and not any(overlap(each, other) for other in used)
        and not any(describes(each, profiles[item]) for item in names.get("item", [])[:1])
    ]


def _unclaimed(assignment: Assignment, role: str) -> list[str]:
    """Find the columns whose content would fill a missing role, but whose names stand against it."""
    if role == "text" and "pros" in assignment.names:
        return []
    free = [each for each in assignment.free if role != "user" or may_be_user(each)]
    if role == "user" and assignment.table.headerless and "item" in assignment.guessed:
        free.append(assignment.profiles[assignment.names["item"][0]])  # A lone key may be either.
    least = CLEAR if role == "user" else TYPICAL
    able = [each for each in free if each.fit(role) >= least and (role != "text" or each.is_prose)]
    if role == "rating" and not able:  # A 0 or 1 may be a verdict, but also the mark of a fake.
        vague = (each for each in free if meanings(each.column.name) <= {UNKNOWN, "vague"})
        able = [each for each in vague if each.are_flags and each.distinct == 2]
    return [each.column.name for each in sorted(able, key=lambda each: -each.fit(role))]


def _options(role: str, columns: list[str], joined: bool = False) -> str:
    options = [f"--column {shlex.quote(f'{role}={name}')}" for name in columns]
    return " ".join(options) if joined else " or ".join(options[:_MOST_RIVALS])


def _rivals(assignment: Assignment, best: Candidate) -> list[str]:
    """Find the columns that could play the role as well, and would give another reading."""
    role, own, is_sure = best.role, assignment.profiles[best.column], best.named >= _SURE[best.role]
    least = best.named - _CLOSE if is_sure else LEAST_HINT if role == "item" else best.named * 0.85
    found = []
    for name, content in assignment.profiles.items():
        # The item's name and its other keys have roles already, but may tell more items apart.
        is_key = role == "item" and not is_sure and name in assignment.names[role]
        if content is own or not (is_key or assignment.is_free(name)):
            continue
        named = assignment.roles[role].score(name)
        is_unknown = (
            not is_sure and UNKNOWN in meanings(name) and meanings(name) <= {UNKNOWN, "name", "id", "subject"}
        )
        # One shop's name on every row may stand beside the addresses of its branches.
        is_unknown |= role == "item" and not is_sure and own.distinct == 1 and "shop" in meanings(name)
        if named < least and not (is_unknown and (role == "item" or best.named < CLEAR)):
            continue
        if not own.cells:
            break
        if role == "item":
            differs = _is_other_item(content, own, named >= best.named - _CLOSE or best.named < PLAIN, named)
        else:
            differs = content.fit(role) >= TYPICAL and not agree(role, own, content)
        if differs:
            found.append((-named, name))
    return [name for _, name in sorted(found, key=lambda each: each[0])]


def _is_other_item(content: Profile, item: Profile, is_peer: bool, named: float) -> bool:
    """Any other grouping of the rows rivals an item that is named no better. Else it must be a finer one."""
    if content.share(r"-?\d(\.0)?") > 0.8 or content.fit("item") < (CLEAR if named >= CLEAR else TYPICAL):
        return False
    if content.distinct < 2 or (item.unique < 1 and determines(item, content)):
        return False
    return is_peer or named >= CLEAR or determines(content, item)
