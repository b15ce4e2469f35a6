"""Say which of the main roles rest on little, and which other columns could play them."""

import shlex

import polars as pl

from reviewrec.io.reading.assignment import LEAST_HINT, Assignment, Candidate
from reviewrec.io.reading.keys import may_be_user
from reviewrec.io.reading.moderation import MODERATION_ROLES, may_mark_shown
from reviewrec.io.reading.naming import CLEAR, PLAIN
from reviewrec.io.reading.numbers import parse_ratings
from reviewrec.io.reading.profiles import POOR, SHORT, TYPICAL, Profile
from reviewrec.io.reading.relations import agree, describes, determines, overlap
from reviewrec.io.reading.tone import agreement, tones
from reviewrec.io.reading.words import UNKNOWN, meanings

_SURE = {"user": 0.84, "item": 0.95, "rating": 0.96, "time": 0.92, "text": 0.94}
"""A name that scores as much leaves no doubt, unless another scores about the same."""
_CLOSE, _MOST_RIVALS = 0.03, 3
_OF_PROSE = {UNKNOWN, "review", "comment", "text", "description", "summary", "score", "positive", "negative"}
_OF_PROSE |= {"like", "dislike", "recommend", "overall", "subject", "rating"}
_OF_VOTES = ("helpful", "helpfulness", "vote", "like", "up", "published")
_KEY = r"\S+@\S+|(?=.*[A-Za-z]{2})(?=.*\d)[-\w]{8,}"
_SPREADSHEET_DAY = r"4\d{4}(\.\d+)?"
_SENTENCE = r"(\S+\s+){4}.*|.*[。，].*"


def doubts(assignment: Assignment) -> list[str]:
    """Give a line for the roles chosen by content, and one for each other role that may be wrong."""
    names, lines = assignment.names, []
    if guessed := [f"{role}={_listed(role, names[role])}" for role in assignment.guessed if names.get(role)]:
        lines.append(f"Chosen by content: {', '.join(guessed)}. If that is wrong, use --column ROLE=NAME.")
    for role in _SURE if assignment.guess else ():
        best = assignment.chosen.get(role)
        if role not in names and role == "item":
            if able := assignment.groups or _may_be_items(assignment):
                lines.append(f"If a column does name the item, use {_options(role, able)}.")
        elif role not in names:
            if able := _unclaimed(assignment, role):
                lines.append(f"If a column does hold the {role}, use {_options(role, able)}.")
        elif best and names.get(role) and best.column in names[role]:
            rivals = _rivals(assignment, best)
            if rivals or (
                role not in assignment.guessed and _is_weak(best, assignment.profiles[best.column])
            ):
                options = _options(role, rivals) if rivals else f"--column {role}=NAME"
                lines.append(f"The {role} is taken from {best.column!r}. If that is wrong, use {options}.")
    if assignment.guess and "rating" in assignment.chosen:
        lines += _odd_ratings(assignment, assignment.chosen["rating"])
    if assignment.guess and "helpful" not in names and (votes := _tallies(assignment)):
        lines.append(f"If a column counts helpful votes, use {_options('helpful', votes)}.")
    lacks_marks = assignment.guess and names.keys().isdisjoint(MODERATION_ROLES)
    if lacks_marks and (flags := [each.column.name for each in assignment.free if may_mark_shown(each)]):
        lines.append(f"If a column marks the approved reviews, use {_options('published', flags)}.")
    if assignment.guess and (more := _more_prose(assignment)):
        options = _options("text", [*names.get("text", []), *more], joined=True)
        lines.append(f"More prose is left out of the text. To join it, use {options}.")
    return lines


def _is_weak(best: Candidate, content: Profile) -> bool:
    """A shop or a recommendation gives way to other columns, but alone it leaves no doubt."""
    is_enough = meanings(best.column) <= {"shop", "name", "recommend", "like"} and content.recurs
    return not best.is_mean and (best.of_item or (best.named < PLAIN and not is_enough))


def _listed(role: str, columns: list[str]) -> str:
    return " + ".join(columns) if role == "text" else columns[0]


def _odd_ratings(assignment: Assignment, best: Candidate) -> list[str]:
    """Say where the ratings themselves speak against their reading, whatever their column is called."""
    content, texts = assignment.profiles[best.column], assignment.names.get("text")
    if best.is_mean:
        return [
            f"Column {best.column!r} is the same for all reviews of an item, and may be its mean. "
            "To go without ratings, use --column rating=."
        ]
    if content.is_usual("rating") or len(content.cells) < SHORT or best.fit <= POOR:
        return []
    values = parse_ratings(content.sample).fill_nan(None).drop_nulls().to_numpy()
    zeros, top = (values == 0).mean(), values.max()
    if 4 < top <= 10 and zeros > max(0.15, 3 * ((values > 0) & (values <= 1)).mean()):
        return [f"Many ratings are 0. If that means no rating, use --scale 1 {5 if top <= 5 else 10}."]
    if (
        texts
        and 2 * values.mean() < values.min() + top
        and agreement(content, tones(assignment.profiles[texts[0]])) < 0
    ):
        return [
            f"Higher values of {best.column!r} go with harsher texts, yet they count as better. "
            "Reverse them in the export, or go without by --column rating=."
        ]
    return []


def _tallies(assignment: Assignment) -> list[str]:
    """Find counts that fall off as votes do, under names that do not say what else they count."""
    unclear = (e for e in assignment.free if not meanings(e.column.name).isdisjoint((UNKNOWN, *_OF_VOTES)))
    return [
        each.column.name
        for each in unclear
        if meanings(each.column.name) <= {UNKNOWN, "count", "total", "review", "person", *_OF_VOTES}
        and each.are_tallies
    ]


def _leading(assignment: Assignment) -> list[Profile]:
    """Find the unused columns ahead of the review itself, where tables put the keys, whatever their names."""
    order = list(assignment.profiles)
    firsts = [found[0] for role in ("rating", "text") if (found := assignment.names.get(role))]
    ahead = order[: min(map(order.index, firsts), default=0)]
    return [each for each in assignment.free if each.column.name in ahead]


def _may_be_items(assignment: Assignment) -> list[str]:
    """Find leading columns of proper names or recurring numbers, or else recurring keys under any name."""
    first = next(iter(assignment.profiles.values()))
    users = [assignment.profiles[name] for name in assignment.names.get("user", [])[:1]]

    def are_names(each: Profile) -> bool:
        is_open = not users or (each is first and each.recurs)
        return is_open and each.are_proper and each.share(r"[-\d.]+") < 0.5

    leading = [
        each.column.name
        for each in _leading(assignment)
        if meanings(each.column.name) <= {UNKNOWN, "other", "status", "location", "name"}
        and each.fit("item") > POOR
        and each.distinct > 1
        and (_are_keys(each) or are_names(each))
    ]
    return leading or [
        each.column.name
        for each in assignment.free
        if each.is_flat
        and meanings(each.column.name).isdisjoint(("person", "reply", "order"))
        and each.share(_KEY) > 0.9
        and each.repeats
        and each.distinct > 1
        and not any(describes(each, user) for user in users)
    ]


def _are_keys(content: Profile) -> bool:
    """Numbers or codes under an unknown name may be keys if some recur."""
    if meanings(content.column.name) != {UNKNOWN} or content.share(r"(?=.*\d)[-\w]{2,}") < 0.5:
        return False
    return (
        content.distinct > 1
        and content.unique < 1
        and not content.are_tallies
        and not content.are_flags
        and content.fit("time") < TYPICAL
    )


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
    items = [assignment.profiles[name] for name in assignment.names.get("item", [])[:1] if role == "user"]
    keys = [e for item in items for e in _leading(assignment) if _are_keys(e) and not describes(e, item)]
    free = [each for each in assignment.free if role != "user" or each in keys or may_be_user(each)]
    if role == "user" and assignment.table.headerless and "item" in assignment.guessed:
        free.append(assignment.profiles[assignment.names["item"][0]])  # A lone key may be either.
    least = CLEAR if role == "user" else TYPICAL
    able = [each for each in free if each.fit(role) >= least and (role != "text" or each.is_prose)]
    if role == "time" and not able:
        able = [e for e in free if meanings(e.column.name) == {UNKNOWN} and e.share(_SPREADSHEET_DAY) == 1]
    if role == "rating" and not able:  # It may be on an unusual scale, or be the mark of a fake.
        vague = (each for each in free if meanings(each.column.name) <= {UNKNOWN, "vague"})
        able = [
            each for each in vague if each.may_be_verdicts and not (each.are_row_numbers or each.are_tallies)
        ]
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
    if (
        content.share(r"-?\w(\.0)?") > 0.8
        or content.are_moods
        or content.are_flags
        or content.fit("item") < (CLEAR if named >= CLEAR else TYPICAL)
    ):
        return False
    if content.distinct < 2 or (item.unique < 1 and determines(item, content)):
        return False
    return is_peer or named >= CLEAR or determines(content, item)
