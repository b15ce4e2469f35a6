"""Find the people whom a reviewer dealt with, and calls by a given name: "ask for Maria".

Places, brands and actors bear given names too. So the name must stand alone, unlike "Santa Maria" or
"the Carmen", and the words around it must speak of service. The names that are listed with it are then
people's too, and so are its other uses in the review.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

from reviewrec.text.given_names import COMMONEST, LESS_COMMON
from reviewrec.text.names import NO_NAME, STAFF
from reviewrec.text.shapes import CAPITALISED, Shape, Span


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.replace("|", " ").split())


_GIVEN = frozenset(filter(str.isascii, _words((COMMONEST + LESS_COMMON).title()))) - {"Jan"}
_REACH = 100  # characters either way
_JOBS = _words(STAFF) | _words(
    "staff desk reception owner host hostess server barman porter butler chef instructor rep associate "
    "bellboy bellhop bellmen doormen waiters bartenders employees hosts owners housekeeping guide coordinator"
)
_DEALINGS = _JOBS | _words(
    "ask thank thanks kudos hello hi helpful helped friendly attentive courteous polite welcoming greeted "
    "served service assisted assistance rude accommodating gracious knowledgeable hospitality spoke arranged "
    "emailed booked reservations tip driver"
)
_BEFORE_THINGS = _words(
    "the a an my at in on near de del da di la le san santa saint st casa villa hotel hurricane"
)
_AFTER_THINGS = _words(
    "street st avenue ave road square station park beach bay island tower building church museum hotel "
    "restaurant"
)
_TITLES = _words("mr mrs ms miss")
_STORIES = ("film", "movie", "characters", " novel ", "album", "episode")  # whose people are not private
_WORD, _AND = f"{NO_NAME}{CAPITALISED}", "(?:,? (?:and|or|&) |, )"
_CAPITALISED, _NOT_LETTERS = re.compile(r"[A-Z][a-z]+\b"), str.maketrans(dict.fromkeys('.,!?;:()-/"', " "))
_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)  # on first use


def _find(text: str) -> Iterable[Span]:
    if any(word in text for word in _STORIES) and "staff" not in text:
        return ()
    uses = [use for use in _CAPITALISED.finditer(text) if use[0] in _GIVEN and _is_alone(text, *use.span())]
    people = {use[0] for use in uses if _is_dealt_with(text, *use.span())}
    return (_listed_with(text, *use.span()) for use in uses if use[0] in people)


def _is_alone(text: str, start: int, end: int) -> bool:
    """Tell whether a name is no part of a longer word or name, and follows no article or word of place."""
    opening, before, last = f". . {text[max(0, start - 30) : start]}".rsplit(" ", 2)
    if last:
        follows_thing = last[-1].isalpha() or last == "St."
    else:
        is_name = before.istitle() and before.isalpha() and opening[-1:].isalpha()
        follows_thing = before == "St." or before.lower() in _BEFORE_THINGS
        follows_thing |= is_name and before.lower() not in _TITLES | _DEALINGS
    after = _compiled(r"(['’]s)? (\w+)").match(text, end)
    leads_thing = after and (after[2].lower() in _AFTER_THINGS or (after[1] and after[2].istitle()))
    return not (follows_thing or leads_thing)


def _is_dealt_with(text: str, start: int, end: int) -> bool:
    """Brands with a person's whole name are thanked and called helpful too, so a surname needs a job."""
    words = text[max(0, start - _REACH) : end + _REACH].lower().translate(_NOT_LETTERS).split()
    return not (_JOBS if _compiled(f" {_WORD}").match(text, end) else _DEALINGS).isdisjoint(words)


def _listed_with(text: str, start: int, end: int) -> Span:
    """Widen a name to its surname, and to the list that it is in, as "Ketut, Maria Lee and Anyl"."""
    name, reach = f"{_WORD}(?: {_WORD})?", max(0, start - _REACH)
    first = start
    if text.endswith((", ", " and ", " & "), 0, start):
        earlier = _compiled(rf"(?<=[a-z,] )(?:{_WORD}{_AND})+\Z").search(text, reach, start)
        first = earlier.start() if earlier else start
    listed = _compiled(rf"{name}(?:, {name}){{0,12}},? (?:and|&) {name}").match(text, first)
    found = listed if listed and listed.end() >= end else _compiled(name).match(text, start)
    return found.span() if found else (start, end)


# The sign leaves out "San Juan" and the like, which are most of the uses.
_AFTER_NO_NAME = (
    rf"(?:^|[^A-Za-z ]| [a-z]+ |[.!?] ?[A-Z][a-z]+ |^[A-Z][a-z]+ |(?i:{'|'.join(sorted(_TITLES))}) ) *"
)
ACQUAINTANCES = Shape(rf"{_AFTER_NO_NAME}(?:{'|'.join(sorted(_GIVEN))})(?-u:\b)", _find)
