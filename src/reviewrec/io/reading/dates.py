"""Parse dates that have words in them, in any of the main languages, with dateparser.

The library takes a millisecond for a value. So it is shown each distinct wording once, with stand-ins for the
numbers, and where it puts those says how to read every date that is worded so.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import Any

import polars as pl

_LANGUAGES = 40
_WORD = r"\p{L}[\p{L}\p{M}]*"
_GAP = rf"(?:[^\p{{L}}0-9]*{_WORD}){{0,3}}[^\p{{L}}0-9]{{0,3}}"
# These cut a date out of a phrase: up to the year, after the year, or with a short year.
_DATES = (
    rf"(?:{_WORD}[^\p{{L}}0-9]{{0,3}})?(?:\b[0-9]{{1,2}}{_GAP}){{0,2}}(?:19|20)[0-9]{{2}}\b",
    rf"^(?:19|20)[0-9]{{2}}\W+{_WORD}(?:\W+[0-9]{{1,2}}\b)?",
    rf"\b(?:[0-9]{{1,2}}\W+{_WORD}|{_WORD}\W+[0-9]{{1,2}})\W+[0-9]{{2}}$",
)
_ENGLISH = ("%d %B %Y", "%B %d %Y")
_STAND_INS = (11, 12, 2021)
_BASE = datetime(2021, 7, 15, 12)
_MOST_FAILURES = 12
_LONGEST_RELATIVE = 60


def worded_dates(cells: pl.Series) -> pl.Series:
    """Find the date in each of some lower-case cells. A month with no day gives its first."""
    cell = pl.col("cell")
    date = pl.coalesce(cell.str.extract(_DATES[at], 0) for at in (1, 0, 2))
    dates = cells.to_frame("cell").select(date.str.replace_all(r"[^\p{L}\p{M}0-9]+", " ")).to_series()
    # Polars knows the commonest wordings, which spares loading the library.
    core = dates.str.extract(r"([0-9]{1,2} [a-z]+|[a-z]+ [0-9]{1,2}) [0-9]{4}$", 0)
    first, second = (core.str.to_date(spelling, strict=False) for spelling in _ENGLISH)
    known = first.fill_null(second)
    rest = dates.set(known.is_not_null(), None)
    return known.fill_null(_by_wording(rest)) if rest.count() else known


def _by_wording(dates: pl.Series) -> pl.Series:
    wordings = dates.str.replace_all("[0-9]{4}", "@").str.replace_all("[0-9]+", "#")
    found, failures = [], 0
    for wording in wordings.drop_nulls().value_counts(sort=True)[:, 0]:
        if places := _places(wording):
            found.append((wording, *places))
        elif (failures := failures + 1) > _MOST_FAILURES + 2 * len(found):
            break
    schema = {"wording": pl.String} | dict.fromkeys(("year", "month", "day"), pl.Int64)
    table = pl.DataFrame({"wording": wordings, "numbers": dates.str.extract_all("[0-9]+")}).join(
        pl.DataFrame(found, schema, orient="row"), on="wording", how="left", maintain_order="left"
    )

    def part(name: str) -> pl.Expr:
        number = pl.col("numbers").list.get(-pl.col(name).fill_null(0), null_on_oob=True)
        return pl.when(pl.col(name) <= 0).then(number).otherwise(pl.col(name).cast(pl.String))

    spelled = pl.concat_str(part("year"), part("month"), part("day"), separator=" ")
    return table.select(year_month_day(spelled)).to_series()


def year_month_day(spelled: pl.Expr) -> pl.Expr:
    """Parse three numbers with spaces between them. The year may have two digits."""
    short, full = (spelled.str.to_date(f"{year} %m %d", strict=False) for year in ("%y", "%Y"))
    return pl.when(spelled.str.contains("^.. ")).then(short).otherwise(full)


@lru_cache(4096)
def _places(wording: str) -> tuple[int, int, int] | None:
    """Give the year, month and day: each as itself, or as minus the place of the number that holds it."""
    marks = re.findall("[#@]", wording)
    if marks.count("#") > 2:
        return None
    small = iter(_STAND_INS)
    numbers = [_STAND_INS[2] if mark == "@" else next(small) for mark in marks]
    example = re.sub("[#@]", "{}", wording).format(*numbers)
    # The first word is either the month or the end of a phrase.
    attempts = [
        each for each in dict.fromkeys((example, re.sub(r"^\D+", "", example))) if re.search(r"[^\d ]", each)
    ]
    for found in (found for attempt in attempts for found in _readings(attempt, "absolute-time")):
        date, unused = found.date_obj, {number % 100: -at for at, number in enumerate(numbers)}
        year = unused.pop(date.year % 100, None)
        day = unused.pop(date.day, None) if "day" in found.parts else 1
        month = unused.pop(date.month, date.month)
        # One language's March is another's Tuesday, which would leave a day to be taken for the month.
        names_month = "month" in found.parts and (month > 0 or len(numbers) == 3)
        if year is not None and day is not None and names_month and "year" in found.parts and not unused:
            return year, month, day
    return None


def ages(cells: pl.Series) -> pl.Series:
    """Parse lower-case cells such as "2 months ago" into offsets for ``Series.dt.offset_by``."""
    # A longer phrase ends in the age, as in "Ann Lee wrote a review yesterday".
    cells, found, failures = cells.str.replace(r"^(?:\S+ ){2,}((?:\S+ ){3}\S+)$", "${1}"), {}, 0
    for cell in cells.drop_nulls().value_counts(sort=True)[:, 0]:
        if age := _age(cell):
            found[cell] = age
        elif (failures := failures + 1) > _MOST_FAILURES // 4 + 2 * len(found):
            break
    return cells.replace_strict(found, default=None, return_dtype=pl.String)


def are_ages(cells: pl.Series) -> bool:
    """Tell whether most of some cells are times such as "a week ago"."""
    return cells.dtype == pl.String and 2 * ages(cells.str.to_lowercase()).count() > len(cells)


@lru_cache(4096)
def _age(cell: str) -> str | None:
    if len(cell) > _LONGEST_RELATIVE or re.search(r"[0-9]{4}|^[\W\d]*$", cell):
        return None
    words = cell.split()
    # The first words may be no part of it, as in "Edited a week ago".
    attempts = (" ".join(words[start:]) for start in range(min(4, len(words))))
    for found in (found for attempt in attempts for found in _readings(attempt, "relative-time")):
        if not (time := found.date_obj).tzinfo and time <= _BASE:
            if found.period in ("month", "year"):
                return f"-{12 * (_BASE.year - time.year) + _BASE.month - time.month}mo"
            return f"-{(_BASE - time) // timedelta(seconds=1)}s"
    return None


def _readings(text: str, kind: str) -> Iterator[Any]:
    """Yield what the library makes of a text in each language, from the most used on."""
    from dateparser.data import language_order

    readings = (_parser(language, kind).get_date_data(text) for language in language_order[:_LANGUAGES])
    return (found for found in readings if found.date_obj)


@cache
def _parser(language: str, kind: str) -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser([language], settings={"PARSERS": [kind], "RELATIVE_BASE": _BASE, "TIMEZONE": "UTC"})
