"""Find people's names: by the words around them, or because the name is the author's own.

A capital alone is no evidence, and nor is a title, as most such words in reviews are brands: "Mr. Clean".
"""

import re
from collections.abc import Iterable, Sequence

import polars as pl

from reviewrec.text.shapes import CAPITAL, CAPITALISED, LETTER, Shape, Span

# These start the sentence that follows with no full stop, or make a closing remark.
_NO_NAMES = """a after again all also an and as at awesome bad best both but customer don excellent five folks
    for from good great guest guys he her highly his hotel if im in is it its love manager my nice no not of
    on one our overall perfect recommended she so staff terrible thank thanks that the then there they this to
    too very was we what when which with would you your"""
NO_NAME = f"(?!(?i:{'|'.join(_NO_NAMES.split())})\\b)"
_INITIAL = r"(?:[A-Z]\.|[B-HJ-Z](?![\w'’/-]))"
_NAME = rf"(?:(?:Mrs?|Ms|Dr)\.? )?{NO_NAME}{CAPITALISED}(?: (?:{NO_NAME}{CAPITALISED}|{_INITIAL})){{0,2}}+"
_NAMES = rf"{_NAME}(?: (?:and|&) {_NAME})?"

_INTRODUCTIONS = (
    "(?i:name is|name['’]s|mein name ist|je m['’]appelle|me llamo|mi chiamo|meu nome é|меня зовут)"
)
_RELATIVES = (
    "husband|wife|partner|fianc[eé]e?|friend|son|daughter|sister|brother|mother|father|mom|mum|dad|niece|nephew"
    "|neighbou?r|colleague"
)
STAFF = (
    "manager|concierge|receptionist|clerk|waiter|waitress|bartender|doorman|bellman|maid|housekeeper|courier"
    "|representative|employee"
)
_PERSON = (
    f"(?:(?:boy|girl|grand)?(?:{_RELATIVES})|{STAFF}|(?:lady|man|woman|gentleman|girl|guy) (?:named|called))"
)
_AFTER_PERSON = r"(?:,| named| called)? \(?"
_ROLE_AFTER = rf"(?:(?:, | \()(?:the|our) (?:{STAFF})| (?:at|on|from) (?:the )?(?:front desk|reception))"

_CLOSINGS = "(?i:sincerely|regards|cheers|yours truly|best wishes|xoxo|cordialement|saludos|grüße)"
# Brands are thanked too, but with no comma, or with an exclamation mark.
_BEFORE_SIGNATURE = (
    rf"(?:{_CLOSINGS}[ ,.!]*|(?:(?i:thanks|thank you)|Best|Love)[,.\n]|[.!?\n] *[-~–—])[\s~–—-]*"
)

NAMES = (
    Shape.of(
        f"{_INTRODUCTIONS} {CAPITAL}",
        rf"(?:\b(?i:my|his|her) |(?!(?i:name))){_INTRODUCTIONS} ({_NAME})",
    ),
    Shape.of(f" {_PERSON}{_AFTER_PERSON}{CAPITAL}[^ ]", f" {_PERSON}{_AFTER_PERSON}({_NAMES})"),
    Shape.of(
        f"sk for {CAPITAL}", rf"\b[Aa]sk for ({_NAMES})(?=,? (?:s?he|who|(?:at|in) (?:the|reception))\b)"
    ),
    # The one capital that starts a sentence says nothing.
    Shape.of(
        _ROLE_AFTER,
        rf"(?={CAPITAL})(?:(?<=[a-z,] )|\b(?={CAPITALISED} {CAPITAL}))({_NAMES}){_ROLE_AFTER}\b",
    ),
    Shape.of(
        f"{_BEFORE_SIGNATURE}{CAPITAL}",
        rf"{_BEFORE_SIGNATURE}({_NAMES})(?:(?:,| from) (?:{CAPITAL}[\w.]*[ ,]*){{1,4}})?[.\s]*\Z",
        final=True,
    ),
)

_NAME_WORD = r"\p{L}{2,}"
_EDGE_BEFORE, _EDGE_AFTER = f"(?<![A-Z{LETTER}])", f"(?![A-Z{LETTER}])"
_ENDS_A_SIGNATURE = re.compile(r"(?: \w\.?| [^\W\d]+)?\W*\Z")


def own_names(clues: Sequence[pl.Series], rows: pl.DataFrame) -> pl.Series:
    """Give the words of each author's name that their review uses as a name, or null for none.

    The name is the first of the ``clues`` that has no digit, or that is an e-mail address. An address stands
    for its words before the @. ``rows`` has each review's ``title`` and ``text``, and its item's ``name``.
    """
    found = names = pl.repeat(None, len(rows), dtype=pl.String, eager=True)
    for clue in reversed(clues):
        names = clue.zip_with(clue.str.contains(r"^[^0-9]+$|@").fill_null(False), names)
    if not names.count():
        return found
    words = pl.col("author").str.replace("@.*", "").str.extract_all(_NAME_WORD)
    ends = (pl.col("words").list.get(end, null_on_oob=True).str.to_titlecase() for end in (0, -1))
    uses = [pl.col(part).str.contains(word, literal=True) for word in ends for part in ("title", "text")]
    table = rows.lazy().with_columns(author=names).with_row_index().drop_nulls("author")
    table = table.with_columns(words=words).filter(pl.any_horizontal(uses))
    possible = table.select("index", "words", "title", "text", pl.col("name").fill_null("")).collect()
    used = [_used_as_name(*row) for row in possible.drop("index").rows()]
    return found.clone().scatter(possible["index"], pl.Series(used, dtype=pl.String)) if used else found


def _used_as_name(words: list[str], title: str, text: str, item: str) -> str | None:
    """Many names are words too, as in "Will buy again".

    So a use counts if it is the whole name, or signs the text, or has a capital in the middle of a sentence.
    """
    words = [word.title() for word in words if re.match(NO_NAME, word)]
    words = [word for word in words if word not in item.title().split()]
    whole, used = " ".join(words), []
    if (words[1:] or (whole.isalpha() and not whole.istitle())) and (whole in title or whole in text):
        return whole
    for start, end in own_name_spans(text, whole) if words else ():
        before, after = text[max(0, start - 30) : start], text[end:]
        signs = re.search(r"[^\w\s] *$|\n *$", before) and _ENDS_A_SIGNATURE.match(after)
        if signs or (re.search(r"\b[a-zß-ÿа-я]+,? $", before) and not re.match(f" {CAPITALISED}", after)):
            used += text[start:end].split()
    return " ".join(word for word in words if word in used) or None


def names_after_edit(rows: pl.DataFrame, earlier: pl.Series) -> pl.Series:
    """Give the rows' column ``signed``. A row with no name keeps the ``earlier`` words that it uses."""
    unnamed = (rows["signed"].is_null() & earlier.is_not_null()).arg_true()
    if unnamed.is_empty():
        return rows["signed"]
    kept = [
        " ".join(word for word in name.split() if word in title or word in text) or None
        for name, (title, text) in zip(earlier[unnamed], rows["title", "text"][unnamed].rows(), strict=True)
    ]
    return rows["signed"].clone().scatter(unnamed, pl.Series(kept, dtype=pl.String))


def own_name_spans(text: str, name: str) -> Iterable[Span]:
    """Find each run of the words that ``own_names`` gave."""
    word = f"(?:{'|'.join(map(re.escape, name.split()))})"
    return (match.span() for match in re.finditer(f"{_EDGE_BEFORE}{word}(?: {word})*{_EDGE_AFTER}", text))
