"""Profile what a column holds, from a sample, and score how well that fits each role."""

import math
import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from statistics import fmean

import polars as pl

from reviewrec.io.reading.cells import BLANKS, FILLER
from reviewrec.io.reading.numbers import MOODS, parse_counts, parse_ratings
from reviewrec.io.reading.people import are_signatures, have_given_names
from reviewrec.io.reading.times import times_of

TYPICAL = 0.6
"""Content that fits a role this well can play it on a hint, or with no name at all."""
POOR = 0.01
"""Content that fits this badly plays a role only if it is plainly named for it, and no other column is."""
SAMPLE_ROWS, SAMPLE_CELLS = 20_000, 100
SHORT = 30
"""In a table of so few rows, it says little that no value comes twice."""
INITIALS = r"[^\W\d]\W*[A-Z]\W*"
_FEW = 8
_YES_OR_NO = "true|false|yes|no|oui|non|sí|sim|não|ja|nein|да|нет"
_FLAG = rf"(?i)[01](\.0)?|{_YES_OR_NO}|[tfyn]"
_NUMBERS = r"[-+\d\s.,:/TZ\[\]]*\d[-+\d\s.,:/TZ\[\]]*"
_BARE_NUMBER = r"[0-9]+(\.[0-9]*)?"
_NAME = r"[A-ZÀ-ÞΑ-ΩА-Я\d]\S*( ([A-ZÀ-ÞΑ-ΩА-Я\d&(]\S*|[a-z]{1,4})){0,9}(?<![.!?])"
_CAPITAL = r"[(&\-–|]?([^\Wa-zß-ÿа-я]\S*)?"
_PROPER = rf"({_CAPITAL} +(([a-z]{{1,3}}|with|from) +){{0,2}})*{_CAPITAL}"
_VERDICT = (
    r"(?i).*(\w\w[.!?。！]|\b(great|good|best|bad|worst|poor|nice|love\w*|amazing|aw[ef]\w+|excel+en\w+|"
    r"super[b]?|perfe[ck]t\w*|(terr|horr)ible|disappoint\w+|recommend\w*|very|not|quality|value|stars?)\b.*)"
    r"|.*[好差不很太良悪좋].*"
)
_JOB = (
    r"(?i).*\b(c[eoftm]o|vp|head|lead|(found|own|manag|engine|design|develop)er|director|clerk|student)\b.*"
)
_CODE = r"(?i)(https?://|www\.)\S+|\S+@\S+|\{.*\}|\[\s*(\{.*|['\"]http.*)?\]|(?=[!-~]*\d)[!-~]{6,}"
_OPTION = r"(?![-:\w]*\d[-:\w]{5}\w*$)[^:：]{1,20}[:：](?!//).*"
"""This matches "Colour: red", and not an id with a colon in it."""
_LIST_OF_IDS = r"\[(['\"][-\w]*\d[-\w]*['\"],? ?)*\]"
_RELATIVE = r"\D*(\d\d? ?|\b(an?|un[ae]?|uma?|eine[mr]|một) |\bse)[^\W\d]\D*"
_YEARLESS = r"(?=.*[^\d.,])\D{0,30}(\d\d?(\D{1,12}\d\d?)??)?\D{0,20}(\d\d?:[\d:]+\D{0,4})?"
_BLANK = rf"(?i)^\s*(?:{'|'.join(map(pl.escape_regex, BLANKS))})\s*$"
_GLANCE_CELLS = 20
_COUNTS = ("helpful", "unhelpful", "votes")
_ID = r"[-_A-Za-z]+[0-9][-_A-Za-z0-9]*|[0-9]{3,}[A-Z]?"
_SPELLINGS = dict.fromkeys(_COUNTS, 0) | {"title": _FEW, "text": _FEW}
"""A usual column has more different cells than this at a glance, or else more than one."""
_USUAL = dict.fromkeys(_COUNTS, r"[0-9]{1,6}(\.0)?|\[[0-9]+, ?[0-9]+\]") | {
    "user": _ID,
    "item": _ID,
    "title": r"(?s).*[A-Za-z]{2}.*",
    "text": r"(?s)[^\d\[{].*? [a-z]+ [a-z]+ [a-z].*",
    "rating": r"[1-5](\.0)?",
    "time": r"20\d\d-[01]\d-[0-3]\d([ T].*)?|1\d{9}",
}
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]")


def spread(rows: pl.Series, most: int) -> pl.Series:
    """Take about so many rows, evenly from all over."""
    return rows.gather_every(len(rows) // most | 1) if len(rows) > 2 * most else rows


class Profile:
    """A profile describes a column's content. Each fact is worked out only when it is asked for."""

    def __init__(self, column: pl.Series) -> None:
        self.column = column
        self._fits: dict[str, float] = {}

    def fit(self, role: str) -> float:
        """Score the content for a role from 0, which rules it out, to 1."""
        if role not in self._fits:
            self._fits[role] = _FITS.get(role, _as_anything)(self) if self.cells else POOR
        return self._fits[role]

    def is_usual(self, role: str) -> bool:
        """Tell at a glance whether some cells have the role's commonest form, which nothing would veto."""
        if role not in _USUAL or not self.is_flat:
            return False
        rows = range(0, len(self.column), len(self.column) // _GLANCE_CELLS | 1)
        cells = [str(self.column[row])[:100] for row in rows]
        usual = sum(re.fullmatch(_USUAL[role], cell) is not None for cell in cells)
        return usual >= max(_FEW, 0.9 * len(cells)) and len(set(cells)) > _SPELLINGS.get(role, 1)

    @cached_property
    def _some(self) -> tuple[pl.Series, float]:
        """Some cells that are not blank, and their share. A sparse column takes a longer look."""
        for most in (SAMPLE_CELLS, SAMPLE_ROWS, len(self.column)):
            rows = spread(self.column, most)
            filled = rows.filter(_is_filled(rows))
            if len(filled) >= SAMPLE_CELLS / 2 or len(rows) == len(self.column):
                break
        return spread(filled, SAMPLE_CELLS), len(filled) / max(1, len(rows))

    @property
    def sample(self) -> pl.Series:
        """Some of the cells that are not blank."""
        return self._some[0]

    @property
    def example(self) -> str:
        """One cell that is not blank, as text, or else nothing."""
        first = self.column[0] if len(self.column) and self.is_flat else None
        text = "" if first is None else str(first).strip()
        return text if text.lower() not in BLANKS else next(iter(self.cells), "")

    @cached_property
    def cells(self) -> list[str]:
        """The start of each sampled cell, as text."""
        cells = self.sample.to_list()
        return [str(cell)[:1000].strip() for cell in cells]

    @property
    def filled(self) -> float:
        """The share of rows that are not blank."""
        return self._some[1]

    @cached_property
    def _counts(self) -> list[int]:
        counts = []
        if self.is_flat:
            values, times = spread(self.column, SAMPLE_ROWS).alias("value").value_counts()
            counts = times.filter(_is_filled(values)).to_list()
        return counts or list(Counter(self.cells).values())

    @property
    def distinct(self) -> int:
        """The number of different values."""
        return len(self._counts)

    @property
    def mean_count(self) -> float:
        """How often a value occurs, on average."""
        return fmean(self._counts)

    @cached_property
    def unique(self) -> float:
        """The share of cells whose value occurs once."""
        return self._counts.count(1) / sum(self._counts)

    @property
    def repeats(self) -> bool:
        """Whether the values come again and again, as the items of reviews do."""
        return len(self.cells) >= _FEW and self.unique <= 0.3

    @property
    def recurs(self) -> bool:
        """Whether values come again as often as items do, which in a short table is seldom."""
        return self.repeats or self.mean_count >= (1.15 if len(self.column) <= SHORT else 2)

    @property
    def are_proper(self) -> bool:
        """Whether the cells are capitalised as proper names are, and are neither verdicts nor jobs."""
        if self.share(".* [a-z]{5}.*") > 0.2:  # This is much the quicker test.
            return False
        if self.share(_PROPER) < 0.8 or self.are_verdicts or self.are_jobs:
            return False
        # In a script with no capitals, only recurring tells a name from a sentence.
        return 2 * sum(cell != cell.lower() for cell in self.cells) > len(self.cells) or self.recurs

    @cached_property
    def are_signatures(self) -> bool:
        """Whether the cells are addresses, masked names or the like, which are never what is reviewed."""
        return self.is_flat and are_signatures(self.cells)

    @cached_property
    def are_people(self) -> bool:
        """Whether the cells name people, who may be the authors or the ones reviewed."""
        return self.are_signatures or (self.is_flat and have_given_names(self.cells))

    @property
    def are_verdicts(self) -> bool:
        """Whether many cells exclaim, praise or blame, as the titles of reviews do."""
        spellings = {cell for cell in self.cells if len(cell) < 50}
        said = sum(re.fullmatch(_VERDICT, cell, re.DOTALL) is not None for cell in spellings)
        return said > max(len(set(self.cells)) / 4, len(self.cells) > _FEW)

    @property
    def are_moods(self) -> bool:
        """Whether the cells say only that a review is positive, neutral or negative."""
        return self.is_flat and self.share(f"(?i){'|'.join(MOODS)}") > 0.9 and self.distinct > 1

    @property
    def may_be_verdicts(self) -> bool:
        """Whether the cells are ratings on some scale. A model's scores are fractions between -1 and 1."""
        return self.fit("rating") > POOR and self.distinct > 1 and self.share(r"-?0?[.,]\d*[1-9].*") < 0.5

    @property
    def are_tallies(self) -> bool:
        """Whether the cells are counts that fall off from none, as votes do. None may be left blank."""
        if not self.is_flat or self.share(r"\d{1,5}(\.0)?") < 0.9 or self.distinct + (self.filled < 1) <= 3:
            return False
        counts = Counter(cell.removesuffix(".0") for cell in self.cells)
        none = 1 - self.filled * (1 - counts["0"] / len(self.cells))
        return none >= 0.25 and counts["1"] > counts["4"] + counts["5"]

    @property
    def are_labels(self) -> bool:
        """Whether a few short phrases come again and again."""
        return self.words < 5 and self.distinct <= 5 and self.mean_count >= _FEW

    @property
    def are_stock_phrases(self) -> bool:
        """Whether the cells are a fixed notice or label, or list a few short tags again and again."""
        if self.distinct == 1:
            return self.words < 2 or len(self.cells) >= _FEW
        if self.are_labels:
            return True
        tags = [tag for cell in self.cells for tag in re.split(r"\s*[,;|、]\s*", cell)]
        are_short = self.words * len(self.cells) < 2 * len(tags) and len(tags) > 1.5 * len(self.cells)
        return are_short and 4 * len(set(tags)) <= len(tags)

    @property
    def are_quantities(self) -> bool:
        """Whether the cells all count one thing, as "1 follower" and "12 followers" do."""
        units = {cell.split()[-1][:4].lower() for cell in self.cells if cell}
        return len(units) == 1 and self.share(r"\d[\d,.]*[kKM]? [^\W\d]+") > 0.9

    @property
    def are_flags(self) -> bool:
        """Whether the cells say only yes or no."""
        return self.is_flat and self.share(_FLAG) > 0.8

    @property
    def are_jobs(self) -> bool:
        """Whether the cells say what people do, as the title under a testimonial does."""
        return self.share(_JOB) > 0.3

    @property
    def names_things(self) -> bool:
        """Whether titles are of works or products, and not of reviews."""
        if self.are_proper and len(self.cells) > 2:
            return self.recurs or self.share(r".*[^\W\d]{2}.* .*[^\W\d]{2}.*") >= 0.5
        recur = self.repeats and (self.comes_in_runs or self.words >= 5 or self.mean_count >= 2 * _FEW)
        return recur and not self.are_verdicts and not self.are_jobs

    @property
    def comes_in_runs(self) -> bool:
        """Whether equal cells stand together, as when a crawler fetches one item after another."""
        return self.repeats and len(spread(self.column, SAMPLE_ROWS).rle()) <= 1.3 * self.distinct

    @property
    def are_row_numbers(self) -> bool:
        """Whether the first cells count up by one."""
        numbers = self.column.head(_FEW).cast(pl.Int64, strict=False) if self.is_flat else pl.Series()
        return numbers.count() > 4 and not numbers.has_nulls() and (numbers.diff() == 1).all()

    @property
    def are_serials(self) -> bool:
        """Whether the cells are small whole numbers that recur about evenly, as keys do and counts do not."""
        if not self.is_flat or self.share(r"[1-9]\d{0,5}") < 1 or self.distinct <= 5 or not self.recurs:
            return False
        return max(self._counts) <= 4 * self.mean_count and max(map(int, self.cells)) < 3 * self.distinct

    @property
    def are_names(self) -> bool:
        """Whether the cells are several capitalised words, as the names of works and products are."""
        return len(self.cells) >= _FEW and _are_titles(self) and self.share(_NAME) > 0.8

    @property
    def is_prose(self) -> bool:
        """Whether the cells are free words, and not names, dates or ratings that have several words."""
        if self.fit("text") < TYPICAL or self.share(_NAME) > 0.8:
            return False
        is_short = self.words < 15 and self.share(r".*\d.*") > 0.9
        return not is_short or max(self.fit("time"), self.fit("rating")) < TYPICAL

    @cached_property
    def words(self) -> float:
        """The mean number of words. In scripts with no spaces, two characters count as one."""
        unspaced = sum(len(_UNSPACED.findall(cell[:200])) for cell in self.cells if not cell.isascii())
        return (len(" ".join(self.cells).split()) + unspaced / 2) / len(self.cells)

    @property
    def is_flat(self) -> bool:
        """Whether the cells are single values."""
        dtype = self.column.dtype
        return not dtype.is_nested() and dtype not in (pl.Object, pl.Duration, pl.Binary)

    def share(self, pattern: str) -> float:
        """Give the share of cells that match a pattern."""
        match = re.compile(pattern, re.DOTALL).fullmatch
        return sum(map(bool, map(match, self.cells))) / len(self.cells) if self.cells else 0

    @cached_property
    def times(self) -> pl.Series:
        """The sample as times. Day and month may be swapped."""
        times = times_of(self.sample, lambda _: True)
        if times.has_nulls() and self.share(r"(.*\s)?\d\d?[-/. ]\d\d?[-/. ].*"):
            times = max(times, times_of(self.sample, lambda _: False), key=pl.Series.count)
        return times

    @property
    def lack_years(self) -> bool:
        """Whether the cells that give no time are short and have no year, as "6 April" and "Today" do."""
        rest = [cell for cell, time in zip(self.cells, self.times, strict=True) if time is None]
        return sum(re.fullmatch(_YEARLESS, cell) is not None for cell in rest) > 0.9 * len(rest)

    @property
    def has_clock(self) -> bool:
        """Whether the times are more exact than a day."""
        return (self.times != self.times.dt.truncate("1d")).any()


def _is_filled(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return column.is_not_nan().fill_null(False) if column.dtype.is_float() else column.is_not_null()
    if len(column) <= 2 * SAMPLE_CELLS:  # Python is quicker at so few.
        filled = [cell is not None and cell[:16].strip().lower() not in BLANKS for cell in column.to_list()]
        return pl.Series(filled, dtype=pl.Boolean)
    return column.str.contains(_BLANK).not_().fill_null(False)


def _as_anything(content: Profile) -> float:
    return content.filled / 2 if content.is_flat else 0


def _as_id(content: Profile, most_words: int) -> float:
    """Prose, dates, measurements and fillers are not ids."""
    if content.share(FILLER) == 1:
        return 0
    is_prose = content.words >= 2.5 and content.share(r".*\w\w[.!?。！]") > 0.5 and content.unique > 0.5
    if not content.is_flat or content.column.dtype.is_temporal() or content.words > most_words or is_prose:
        return 0
    return 0 if content.share(rf"(?i){_YES_OR_NO}|\d+\.\d*[1-9]\d*|\d{{4}}-\d\d-\d\d([ T].*)?") > 0.8 else 1


def _are_titles(content: Profile) -> bool:
    """The names of works and products are longer than people's, or have small words and punctuation."""
    return content.words >= 4 or content.share(r"(?i)(.* )?(the|a|an|of|and|in|for|with|&) .+|.+: .+") > 0.2


def _as_user(content: Profile) -> float:
    if not _as_id(content, 9):
        return 0
    if len(set(content.cells)) == 1 < len(content.cells) and content.distinct == 1:
        return POOR
    named = content.filled * (1 - content.share("0"))
    is_odd = (_are_titles(content) and not content.are_people) or content.share(".*/.*/.*") > 0.5
    return max(2 * POOR, named * (0.5 if is_odd else 1))


def _as_item(content: Profile) -> float:
    """Items typically recur or have long names. Digits, initials and masked names are seldom items."""
    if content.share(_OPTION) > 0.8 and len({cell[:3] for cell in content.cells}) == 1:
        return POOR
    typical = content.repeats or (_are_titles(content) and content.share(r".*[.!?。！]") <= 0.1)
    typical &= content.share(rf"{_FLAG}|-?\d(\.0)?|{INITIALS}|.*\*\*.*") < 0.8
    return _as_id(content, 45) * content.filled * (1 if typical else 0.55)


def _as_rating(content: Profile) -> float:
    """A rating is typically in whole or half steps up to 5 or 10, with few at 0 and more high than low."""
    if not content.is_flat or content.column.dtype.is_temporal() or content.words > 25:
        return 0
    is_bare = content.share(_BARE_NUMBER) == 1
    parsed = map(float, content.cells) if is_bare else parse_ratings(content.sample)
    values = [value for value in parsed if value is not None and math.isfinite(value)]
    if 2 * len(values) < len(content.cells):
        return POOR if content.words < 4 else 0
    if sum(value > 100 for value in values) > len(values) / 10:
        return POOR
    if len(set(values)) == 1 < len(values) and 2 * values[0] % 1:
        return POOR  # It is the mean of one item's reviews.
    if not is_bare and content.share(r"(?i)[a-f][-+−]?") > 0.5:
        return 0.5 * content.filled  # Letters are grades only under a name that says so.
    stars = [value for value in values if 0.5 <= value <= 10 and 2 * value % 1 == 0]
    top = max(stars, default=0)
    regular = len(stars) / len(content.cells)
    bare = (
        is_bare
        or content.share(_NUMBERS) > 0.5
        or 2 * parse_ratings(content.sample, labelled=False).is_finite().sum() > len(content.cells)
    )
    too_high = sum(value > 10 for value in values) > len(values) / 50
    is_constant = len(set(stars)) < min(2, len(content.column))
    if top < 4 or regular < 0.75 or is_constant or not bare or too_high or content.are_row_numbers:
        return 0.5 * content.filled
    leans_high = fmean(stars) > (2.5 if top <= 5 else 5)
    return 0.07 + 0.6 * regular + 0.2 * content.filled + 0.1 * leans_high + 0.03 * (top in (5, 10))


def _as_time(content: Profile) -> float:
    """Any number may be a time, but only Unix times of our day are typical. More exact times fit better."""
    if not content.is_flat or content.words > 20 or content.column.dtype == pl.Boolean:
        return 0
    dated = content.share(r".*\d.*") > 0.5 and content.times.count() / len(content.cells)
    if dated < 0.5 and not (dated and content.lack_years):
        return 2 * POOR if content.words < 7 and content.share(_RELATIVE) > 0.5 else POOR
    if content.share(_BARE_NUMBER) > 0.5:
        years = content.times.dt.year()
        is_unix = content.share(r"\d{9,}(\.\d+)?") > 0.9 and years.is_between(1995, 2035).sum() > 0.98 * len(
            years
        )
        if not is_unix and content.share(r"(19|20)\d\d[01]\d[0-3]\d") < 1:
            return 0.5 * dated * content.filled
    exact = 0.05 * content.has_clock + 0.01 * (content.share(_BARE_NUMBER) > 0.5)
    return dated * (0.3 + 0.6 * content.filled + exact)


def _as_text(content: Profile) -> float:
    """Prose is the more typical the longer it is, and the less it repeats."""
    if content.column.dtype.is_numeric() or content.column.dtype.is_temporal():
        return 0
    if not (content.is_flat or content.column.dtype == pl.List(pl.String)):
        return 0
    if content.share(rf"{_FLAG}|{_NUMBERS}|{_LIST_OF_IDS}") > 0.8:
        return 0
    if content.share(_CODE) > 0.8 or (content.words < 1.5 and content.repeats and content.distinct <= 5):
        return POOR
    if content.are_labels and len(content.cells) > SHORT and not content.are_verdicts:
        return POOR
    if content.words < 15 and content.share(r".*\b(19|20)\d\d\b.*") > 0.9 and content.fit("time") >= TYPICAL:
        return POOR
    if content.words < 4 and content.are_proper and content.are_people:
        return POOR
    length = min(1, math.log(content.words * content.filled + 1) / math.log(300))
    distinct = len(set(content.cells))
    varied = min(1, 2 * distinct / len(content.cells))
    is_prose = distinct >= min(2, len(content.column)) and (
        content.words >= 2.5 or (distinct > 3 and varied == 1 and content.are_verdicts)
    )
    length *= 1 - content.share(r"<\w.*>") / 2  # A copy with the page's markup has no more to say.
    return (TYPICAL if is_prose else 0.1) + 0.3 * length + 0.1 * varied


def _as_title(content: Profile) -> float:
    fit = _as_text(content) if content.is_flat else 0
    if fit <= POOR:
        return POOR if content.is_flat else 0
    return (1 if content.words < 12 and not content.repeats else 0.5) * max(0.7, content.filled)


def _as_count(content: Profile) -> float:
    if isinstance(content.column.dtype, pl.List | pl.Array):
        return 1
    if not content.is_flat or content.share(r"0?\.\d*[1-9]\d*") > 0.1:
        return 0
    return 1 if 2 * parse_counts(content.sample)[0].count() >= len(content.cells) else 0


def _as_mark(content: Profile) -> float:
    """A mark of moderation is a flag or a word, and not the date of publication or a count of approvals."""
    return 1 if content.is_flat and content.share(r".*\d\d.*") < 0.5 and not content.are_tallies else 0


_FITS: dict[str, Callable[[Profile], float]] = {
    "user": _as_user,
    "alias": lambda content: 1 if content.is_usual("user") else _as_user(content),
    "item": _as_item,
    "name": lambda content: _as_id(content, 45) * content.filled,
    "review_id": lambda content: _as_id(content, 2) * content.filled,
    "rating": _as_rating,
    "time": _as_time,
    "retrieved": _as_time,
    "title": _as_title,
    "text": _as_text,
    "pros": _as_text,
    "cons": _as_text,
    "helpful": _as_count,
    "unhelpful": _as_count,
    "votes": _as_count,
    "out_of": lambda content: 1 if content.share(r"(4|5|10|20|100)(\.0)?") > 0.9 else 0,
    "published": _as_mark,
    "gifted": lambda content: content.are_flags,
}
