"""This module strips markup from titles and texts."""

import html
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.data.changes import with_rows
from reviewrec.data.ragged import slices
from reviewrec.io.reading import limits
from reviewrec.io.reading.cells import FILLER, apply_where, strings, unlisted
from reviewrec.io.reading.roles import Columns

SLICE_ROWS = 20_000
_MANY_TEXTS = 200
_ENTITY = r"&(?:amp;)*(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,9});"
# Only known tags go, so that "<3" and "a <better> one" stay.
_ATTRIBUTES = r"(?:\s+[-:\w]+\s*=[^<>]*)?\s*/?>"
_BREAK = rf"[ \t]*(?:</?(?i:br|p|div|li|ul|ol|h[1-6]|hr|tr|blockquote){_ATTRIBUTES}\s*)+"
_TAG = rf"</?(?i:a|b|i|u|s|em|strong|span|font|img|input|sub|sup|small|table|td|th|code|pre){_ATTRIBUTES}"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\u200b]"
_STAR_TITLE = (
    r"(?i)^(?:(?:one|two|three|four|five|[0-9]{1,2}(?:[.,]5|\.0)?)"
    r"(?:[ -]*(?:stars?|[★⭐*])|(?: stars?)? ?(?:/|out of) ?(?:5|10|five|ten)(?: stars?)?)"
    r"|[★☆⭐\x{fe0f} ]+)[.!]*$"
)
# This is a script's call or a link that a crawler took after the text.
_SCRIPT = r"(?:(?:^|\s+)[a-z]+[A-Z][a-zA-Z]*\([0-9]{4,}[^()]*\);|\s*READ MORE|\s*Read more)$"
_STARS_THEN_TITLE = r"^[0-5][.,][0-9] \pL+(?: of)? 5 \pL+\s+"
SIDE_LABELS = {"pros": "Pros: ", "cons": "Cons: "}
_NO_SIDE = r"(?i)^(?:no (?:posi|nega)tive|none|nothing|n/?a|-+)\.?$"


def parse_text(columns: Columns, plain: bool = False) -> pl.Series:
    """Join the text columns, a line for each. Pros and cons are labelled, and so keep their meaning."""
    parts = [_parse(columns, column, plain) for column in columns.all("text")]
    for role, label in SIDE_LABELS.items():
        for column in columns.all(role):
            parts.append(
                _parse(columns, column, plain).str.replace(_NO_SIDE, "").str.replace("^(.)", label + "${1}")
            )
    if len(parts) < 2:
        return parts[0] if parts else parse_texts(columns, "text")
    frame = pl.DataFrame({str(at): part.replace("", None) for at, part in enumerate(parts)})
    return frame.select(text=pl.concat_str(pl.all(), separator="\n", ignore_nulls=True)).to_series()


def parse_texts(columns: Columns, role: str, plain: bool = False) -> pl.Series:
    """Return the clean titles or names, "" where there is none. In ``plain`` text, nothing is markup."""
    if role not in columns:
        return pl.Series(role, [""]).new_from_index(0, columns.table.frame.height)
    return _parse(columns, columns[role], plain)


def _parse(columns: Columns, column: pl.Series, plain: bool) -> pl.Series:
    if column.name == "review_sentences":
        column = _joined_sentences(column)
    elif column.dtype == pl.List(pl.String):
        column = column.list.join("\n")
    texts = strings(column).fill_null("")
    too_long = texts.str.len_bytes() > limits.FIELD_CHARACTERS
    if too_long.any() and (too_long := texts.str.len_chars() > limits.FIELD_CHARACTERS).any():
        table = columns.table
        raise limits.long_field(f"{table.name}, {table.unit} {table.lines.filter(too_long)[0]}")
    return _trimmed(texts) if plain else without_markup(texts)


def without_markup(texts: pl.Series) -> pl.Series:
    """Decode HTML entities, and remove tags, control characters and outer spaces."""
    parts = slices(len(texts), SLICE_ROWS)
    if len(parts) < 2:
        return _clean(texts)

    def changes(part: slice) -> pl.DataFrame:
        cleaned = _clean(texts[part])
        rows = cleaned.ne_missing(texts[part]).arg_true()
        return pl.DataFrame({"row": rows + part.start, "text": cleaned.gather(rows)})

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        if texts.estimated_size() < memory_mapping.LARGE:
            return pl.concat(pool.map(lambda part: _clean(texts[part]), parts), rechunk=False)
        changed = memory_mapping.concat_frames(pool.map(changes, parts))  # the others are on disk already
    if changed.is_empty():
        return texts
    return with_rows(texts.to_frame("text"), changed["row"].to_numpy(), changed)["text"].alias(texts.name)


def without_star_titles(titles: pl.Series) -> pl.Series:
    """Blank titles such as "Five Stars", which leak the rating and are not the reviewer's words."""
    return titles.str.replace(f"{_STARS_THEN_TITLE}|{_STAR_TITLE}", "")


def _clean(texts: pl.Series) -> pl.Series:
    texts = apply_where(unlisted(texts), _ENTITY, _unescaped)
    texts = _trimmed(apply_where(texts, r"<|\[\[", _without_tags))
    texts = apply_where(texts, r"(?:\);|MORE|more)$", lambda found: found.str.replace(_SCRIPT, ""))
    return apply_where(texts, FILLER, lambda found: found.str.head(0))


def _trimmed(texts: pl.Series) -> pl.Series:
    texts = apply_where(texts, _beyond_plain_ascii(texts), _printable)
    texts = apply_where(texts, r"^\s", lambda found: found.str.strip_chars_start())
    return apply_where(texts, r"\s$", lambda found: found.str.strip_chars_end())


def _beyond_plain_ascii(texts: pl.Series) -> pl.Series:
    if len(texts) < _MANY_TEXTS:
        return texts.str.contains(r"[^\t\n -~]")
    # A class of at most ten characters is searched with vector instructions, which is five times as quick.
    found = texts.str.len_bytes() != texts.str.len_chars()
    for controls in (r"[\x00-\x08\x7f]", r"[\x0b-\x14]", r"[\x15-\x1e]", r"\x1f"):
        found |= texts.str.contains(controls)
    return found


def _unescaped(texts: pl.Series) -> pl.Series:
    entities = texts.str.extract_all(_ENTITY).explode().drop_nulls().unique().sort(descending=True)
    # In that order, "&amp;quot;" is tried before "&amp;".
    once_escaped = entities.str.replace("^&(amp;)+(.+;)", "&${2}")
    characters = dict(zip(entities, map(html.unescape, once_escaped), strict=True))
    return texts.str.replace_many(characters, leftmost=True)


def _without_tags(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all(_BREAK, "\n").str.replace_all(_TAG, "")
    return texts.str.replace_all(r"\[\[(?:ASIN|VIDEOID):\S+?(?: ([^\]]*))?\]\]", "${1}")


def _printable(texts: pl.Series) -> pl.Series:
    texts = apply_where(texts, rf"{_CONTROL}|[\u00a0\u202f]", _without_controls)
    return apply_where(texts, r"[\p{M}\u1100-\u11ff]", lambda found: found.str.normalize("NFC"))


def _without_controls(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_many({"\r\n": "\n", "\r": "\n", "\u00a0": " ", "\u202f": " "}, leftmost=True)
    return texts.str.replace_all(rf"\x1b\[[0-9;]*[a-zA-Z]|{_CONTROL}", "")


def _joined_sentences(column: pl.Series) -> pl.Series:
    """Goodreads' spoiler edition gives a review as pairs of a flag and a sentence."""
    pairs = column.str.json_decode(pl.List(pl.List(pl.String))) if column.dtype == pl.String else column
    return pairs.list.eval(pl.element().list.last()).list.join(" ")
