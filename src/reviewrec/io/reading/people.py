"""Tell people's names from the names of things, which have the same capitals and recur as often."""

import re
from collections.abc import Iterable

from reviewrec.io.reading.words import folded
from reviewrec.text.given_names import COMMONEST

_GIVEN_NAMES = frozenset(folded(COMMONEST).split())
# These are an address, a masked name, a surname's initial and a handle.
_ONLY_PEOPLE = r"\S+@\S+\.\w+|.*\w\*+\w?\**|\*+\w+|[^\W\d]{2,} [^\W\da-z]\.|(@|u/)\w+|(?i:anonym\w*)"
_SEVERAL, _MOST_WORDS = 0.25, 4


def are_signatures(cells: Iterable[str]) -> bool:
    """Tell whether most of the different cells have a form that only an author's name takes."""
    names = set(cells)
    return 2 * sum(len(name) < 60 and bool(re.fullmatch(_ONLY_PEOPLE, name)) for name in names) > len(names)


def have_given_names(cells: Iterable[str]) -> bool:
    """Tell whether several of the different cells start with a common given name, as few things' names do."""
    names = [re.split(r"[\s_.\d]+", folded(name[:60]).strip(".")) for name in set(cells)]
    known = sum(words[0] in _GIVEN_NAMES and len(words) <= _MOST_WORDS for words in names)
    return known >= max(2, _SEVERAL * len(names))
