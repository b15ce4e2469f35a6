"""Find e-mail addresses, links, handles and phone numbers by their shapes."""

import re
from collections.abc import Iterable

from reviewrec.text.shapes import LETTER, Shape, Span

_LABEL = rf"[{LETTER}][{LETTER}-]{{0,62}}+"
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
    (?<![{LETTER}_]) [{LETTER}_][{LETTER}_.%+'-]{{0,63}}+ (?:\sdot\s{_LABEL}){{0,3}} (?:
        (?:[@＠]|\s?[(\[]at[)\]]\s?) (?:{_LABEL}{_DOT}){{1,5}} [a-z]{{2,24}}
      | (?:\s?@\s?|\sat\s) (?:{_MAIL_HOSTS}) (?:{_DOT}[a-z]{{2,3}}){{1,2}}
      | @(?:{_MAIL_HOSTS})
      | \sat\s {_LABEL} \sdot\s (?:com|net|org)
    ) (?![a-z])"""
_LINK = rf"""
    (?:https?|ftp)://{_PATH}
  | (?<![a-z]) www\.(?=[{LETTER}]){_PATH}
  | (?<![{LETTER}-]) (?:{_LABEL}\.){{1,5}} (?:
        (?:{_ENDINGS}) (?-i:\.[a-z]{{2}})? (?![{LETTER}]) (?:(?::\d+)?[/?]{_PATH})?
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


def _phone_numbers(text: str) -> Iterable[Span]:
    return filter(None, map(_phone_number, _NUMBER.finditer(text)))


def _phone_number(match: re.Match[str]) -> Span | None:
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
    if _PHONE_FORMS.fullmatch(number):
        return match.span()
    return match.span() if _AMONG_OTHER_NUMBERS.search(number) else None


def _is_isbn_13(number: str) -> bool:
    return re.fullmatch(r"97[89](?:\D?\d){10}", number) is not None


CONTACTS = (
    Shape.of(rf"(?i)[@＠]|[(\[]at[)\]]| dot (?:com|net|org)| at (?:{_MAIL_HOSTS})", f"(?ix){_ADDRESS}"),
    Shape.of(rf"(?i)://|www\.|\.(?:{_ENDINGS})(?:[^a-z]|$)|\.[a-z]{{2,6}}/", f"(?ix){_LINK}"),
    Shape.of("@[A-Za-z_]", rf"(?i)@(?<![{LETTER}_@#$%*!]@)[a-z_](?:\.?[a-z0-9_]){{2,29}}+"),
    Shape(rf"[0-9０-９](?:(?:{_GAP}|[()/]){{0,3}}[0-9０-９]){{6}}", _phone_numbers),
)
