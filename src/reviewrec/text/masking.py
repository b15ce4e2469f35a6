"""Mask e-mail addresses, phone numbers and links in reviews that are shown to other people.

Mask a text before it is cut or split, as a part of an address no longer looks like one.
"""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain

import numpy as np
import polars as pl

from reviewrec.text.tokens import number_tokens, tokenize

MASK = "•••"
"""It holds no token, so it is never counted, highlighted or listed as a word."""

_ORDINARY_TEXTS = 5_000

# Scripts without spaces are left out, or an address would take the sentence around it along.
_LETTER = "a-z0-9\u00c0-\u052f\u1e00-\u1eff"
_LABEL = rf"[{_LETTER}][{_LETTER}-]{{0,62}}+"
_DOT = r"(?:\.|\s?[(\[]dot[)\]]\s?|\sdot\s)"
_MAIL_HOSTS = "gmail|googlemail|hotmail|yahoo|outlook|icloud|aol|protonmail|gmx|yandex"
# Many endings are also words, which follow a full stop wherever a writer leaves out the space.
_ENDINGS = "com|net|org|edu|gov|info|biz|xyz|(?-i:io|uk|ru|cn|vn|de|fr|nl|pl|br|jp|au|ca|eu)"
_ENDINGS_BEFORE_A_PATH = (
    "(?!oz|ml|lb|kg|ft|cm|mm)[a-z]{2}|app|blog|club|dev|link|online|page|shop|site|store|top"
)
_BEYOND_A_LINK = '\\s<>"“”\u3000-\u303f\uff01-\uff1f'
_PATH = rf"[^{_BEYOND_A_LINK}]*[^{_BEYOND_A_LINK}.,;:!?'’)\]]"

_ADDRESS = rf"""
    (?<![{_LETTER}_]) [{_LETTER}_][{_LETTER}_.%+'-]{{0,63}}+ (?:\sdot\s{_LABEL}){{0,3}} (?:
        (?:[@＠]|\s?[(\[]at[)\]]\s?) (?:{_LABEL}{_DOT}){{1,5}} [a-z]{{2,24}}
      | (?:\s?@\s?|\sat\s) (?:{_MAIL_HOSTS}) (?:{_DOT}[a-z]{{2,3}}){{1,2}}
      | @(?:{_MAIL_HOSTS})
      | \sat\s {_LABEL} \sdot\s (?:com|net|org)
    ) (?![a-z])"""
_LINK = rf"""
    (?:https?|ftp)://{_PATH}
  | (?<![a-z]) www\.(?=[{_LETTER}]){_PATH}
  | (?<![{_LETTER}-]) (?:{_LABEL}\.){{1,5}} (?:
        (?:{_ENDINGS}) (?-i:\.[a-z]{{2}})? (?![{_LETTER}]) (?:(?::\d+)?[/?]{_PATH})?
      | (?-i:{_ENDINGS_BEFORE_A_PATH}) /{_PATH}
    )"""

_GAP = r"[ \u00a0.\-\u2010-\u2013]"
_NUMBER = re.compile(
    rf"(?=[(+\d])(?:\((?=\+?\d{{1,5}}\))|(?<![a-zA-Z\d$€£¥₹])(?<!\d[,:/]))(?:\+ ?)?"
    rf"\d(?:(?:\)?{_GAP}?\(?| - |(?<=\d{{3}})/)\d){{6,}}+"
)
_PHONE_FORMS = re.compile(
    r"""(?:\(?\+\ ?|00(?=\d{1,3}\D))[1-9](?:\D{0,3}\d){7,14}          # international
      | (?:1\D{0,2})? \(?\d{3} \D{1,3} \d{3} [^\d/]{1,3} \d{4}       # North America
      | (?=(?:\D*\d){10,11}$) (?!\d{3}\D\d{4}\D\d{2,3}\b)             # that grouping is usual in part numbers
        \(?0[1-9]\d{0,3} (?:\D{1,3}\d{2,8})+                          # a trunk prefix, and groups
      | 0[35-9]\d{8,9} | 1[3-9]\d\D?\d{4}\D?\d{4}                     # mobile numbers
      | [2-9]\d\d[2-9]\d{6} | [6-9]\d{4}\ \d{5}                       # North America and India
    """,
    re.VERBOSE,
)
# A run may go on past a phone number, as in "555-010-4477 24 hours a day".
_AMONG_OTHER_NUMBERS = re.compile(
    r"^\(?\+[1-9]\d{0,2}\D.{14}|(?:^|\ )(?:1-)?(?:\(\d{3}\)\ ?|\d{3}[-.])\d{3}[-.]\d{4}(?:[ ./]|$)"
    r"|(?:^|\ )0[1-9]\d{1,3}\ (?:\d{3,4}\ \d{4}|\d{6,7})\ "
)
_DATE_OR_AMOUNT = re.compile(
    r"""\(?(?: \d\d?([./-])\d\d?\1(?:19|20)?\d\d (?:\ .*)? | (?:19|20)\d\d([./-]?)[01]\d\2[0-3]\d (?:\ .*)?
      | (?:\D*(?:19|20)\d\d)+ | [+ ]*\d{1,3}(?:[ .]?000)+ | \+?\d+0{6} | \d+\.\d\d?(?:\D+\d+\.\d\d?)*
      | \d+00\D+\d+00 | (\d)\3+ | (?:19|20)\d\d\ \d{3,4} | \d{3}-\d{3}\ (?:19|20)\d\d )""",
    re.VERBOSE,
)
_PHONE_WORDS = re.compile(
    r"(?:\b(?:call(?:ed|ing|s)?|ring|dial|te?xt|sms|t[eé]l|(?:tele|cell)?phone|cell|mobile|fax|contact|reach"
    r"|whats ?app|telegram|viber|wechat|zalo|hotline|tel[eé]fono?|sđt|sdt|số|liên hệ|gọi|тел|телефон)\b"
    r"|电话|電話|手机|微信|联系)[^\d.!?\n]{0,25}\.? ?$",
    re.IGNORECASE,
)
_PRODUCT_WORDS = re.compile(
    r"\b(?:isbn(?:-?1[03])?|upc|ean|asin|sku|model|part|p/?n|oem|item|serial|order|tracking|batch"
    r"|(?<!\ba )lot)"
    r"[ :#(]{0,3}(?:(?:number|no\.?|is)[ :#(]{1,3}){0,2}$",
    re.IGNORECASE,
)
_TO_ORDER = re.compile(r"\bto order\W*$", re.IGNORECASE)
_LOOK_BACK = 40

# Each match of a pattern holds its sign. Signs are found many times faster, by Python and by Polars alike.
_ADDRESS_SIGN = rf"[@＠]|[(\[]at[)\]]| dot (?:com|net|org)| at (?:{_MAIL_HOSTS})"
_LINK_SIGN = rf"://|www\.|\.(?:{_ENDINGS})(?:[^a-z]|$)|\.[a-z]{{2,6}}/"
_NUMBER_SIGN = rf"[0-9０-９](?:(?:{_GAP}|[()/]){{0,3}}[0-9０-９]){{6}}"
_SIGNS = f"(?i){_ADDRESS_SIGN}|{_LINK_SIGN}|{_NUMBER_SIGN}"
_ADDRESSES_AND_LINKS = [
    (re.compile(sign), re.compile(pattern, re.IGNORECASE | re.VERBOSE))
    for sign, pattern in ((_ADDRESS_SIGN, _ADDRESS), (_LINK_SIGN, _LINK))
]
_HAS_NUMBER = re.compile(_NUMBER_SIGN).search


def masked_text(text: str) -> str:
    """Put ``MASK`` in place of each e-mail address, phone number and link."""
    return _without(text, contact_spans(text))


def masked(texts: pl.Series) -> pl.Series:
    """Apply ``masked_text`` to each of many texts."""
    return _where_possible(texts, masked_text)


def blanked(texts: pl.Series) -> pl.Series:
    """Overwrite each character of the contact details with one of ``MASK``, so that no span moves."""
    return _where_possible(texts, _blanked_text)


def masked_reviews(table: pl.DataFrame) -> pl.DataFrame:
    """Mask a table's ``title`` and its ``text``."""
    return table.with_columns(masked(table["title"]), masked(table["text"]))


def masked_with_spans(text: str, spans: np.ndarray) -> tuple[str, np.ndarray]:
    """Mask one text, and move some spans ``[T, 2]`` with it. A span that is masked becomes empty."""
    contacts, moved = contact_spans(text), spans.copy()
    for start, end in contacts:
        moved[spans[:, 0] >= end] += len(MASK) - (end - start)
    for start, end in contacts:
        moved[(spans[:, 0] < end) & (spans[:, 1] > start)] = 0
    return _without(text, contacts), moved


def contact_words(texts: pl.Series) -> set[str]:
    """Find the words that some texts use mostly as parts of addresses, phone numbers and links.

    A model's vocabulary holds such parts as words, with no text around them that could be masked.
    """
    possible = texts.str.contains(_SIGNS)
    found = (text[start:end] for text in texts.filter(possible) for start, end in contact_spans(text))
    inside = Counter(token.word for token in tokenize("\n".join(found)))
    if not inside:
        return set()
    numbers = {word: number for number, word in enumerate(inside, 1)}
    ordinary = texts.filter(~possible).gather_every(1 + len(texts) // _ORDINARY_TEXTS)
    ids, _ = number_tokens(pl.concat([texts.filter(possible), ordinary]), None, lambda w: numbers.get(w, 0))
    uses = np.bincount(ids, minlength=len(numbers) + 1)
    return {word for word, count in inside.items() if 2 * count >= uses[numbers[word]]}


def contact_spans(text: str) -> list[tuple[int, int]]:
    """Find where addresses, phone numbers and links start and end, in order and without overlaps."""
    lower = text.lower()
    patterns = (pattern for sign, pattern in _ADDRESSES_AND_LINKS if sign.search(lower))
    found = [match.span() for pattern in patterns for match in pattern.finditer(text)]
    if _HAS_NUMBER(text):
        found += filter(None, map(_phone_number, _NUMBER.finditer(text)))
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def _where_possible(texts: pl.Series, change: Callable[[str], str]) -> pl.Series:
    rows = texts.str.contains(_SIGNS).arg_true()
    return texts.clone().scatter(rows, list(map(change, texts[rows]))) if len(rows) else texts


def _blanked_text(text: str) -> str:
    for start, end in contact_spans(text):
        text = text[:start] + MASK[0] * (end - start) + text[end:]
    return text


def _phone_number(match: re.Match[str]) -> tuple[int, int] | None:
    """The span of a run of digit groups, if its form or the words before it say that it holds one."""
    number, before = match[0], match.string[max(0, match.start() - _LOOK_BACK) : match.start()]
    if _DATE_OR_AMOUNT.fullmatch(number):
        return None
    after_phone_word = _PHONE_WORDS.search(before)
    # "Call to order" leads up to a phone number, and no part number starts with a country or an area code.
    to_order = after_phone_word and _TO_ORDER.search(before)
    if _PRODUCT_WORDS.search(before) and not to_order and not number.startswith(("+", "(")):
        return None
    if after_phone_word and not _is_isbn_13(number):
        return match.span()
    if not _is_isbn_10(number) and _PHONE_FORMS.fullmatch(number):
        return match.span()
    return match.span() if _AMONG_OTHER_NUMBERS.search(number) else None


def _is_isbn_10(number: str) -> bool:
    """Of the numbers that are written without groups, one phone number in eleven passes too."""
    checksum = (int(digit) * place for place, digit in enumerate(number, 1))
    return len(number) == 10 and number.isdecimal() and sum(checksum) % 11 == 0


def _is_isbn_13(number: str) -> bool:
    return re.fullmatch(r"97[89](?:\D?\d){10}", number) is not None


def _without(text: str, spans: list[tuple[int, int]]) -> str:
    bounds = [0, *chain.from_iterable(spans), len(text)]
    return MASK.join(text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True))
