"""This module parses times to UTC, from numbers and the usual spellings.

A time with no zone is taken as UTC.
"""

import re
from collections.abc import Callable
from datetime import datetime

import polars as pl

from reviewrec.errors import Ambiguous, DataError
from reviewrec.io.reading.cells import as_text, nulls, on_distinct
from reviewrec.io.reading.dates import ages, worded_dates, year_month_day
from reviewrec.io.reading.table import RawTable, quote

TIME = pl.Datetime("us")
FIRST_TIME, LAST_TIME = datetime(1899, 12, 31), datetime(2200, 1, 1)
_SECOND = 10**6
_SERIAL_OF_1970 = 25_569
_BUDDHIST_ERA = 543
_USUAL = {
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$": "%Y-%m-%d",
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9:.]{8,}$": "%Y-%m-%d %H:%M:%S%.f",
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}$": "%Y-%m-%dT%H:%M:%S%.f",
    r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:.]{8,}Z$": "%Y-%m-%dT%H:%M:%S%.fZ",
    r"^[0-9]{1,2} [A-Za-z]+ [0-9]{4}$": "%d %B %Y",
    r"^[A-Za-z]+ [0-9]{1,2}, [0-9]{4}$": "%B %d, %Y",
}
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
_ZONE_HOURS |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "bst": 1, "jst": 9, "aest": 10, "aedt": 11}
_CLOCK = (
    r"(?:^|t|,?\s+(?:at\s+)?)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:\.[0-9]+)?))?"
    rf"\s*(?:(?<half>[ap])\.?m\.?)?\s*(?<zone>{'|'.join(_ZONE_HOURS)})?"
    r"\s*(?:(?<sign>[-+])(?<zone_hour>[0-9]{1,2}):?(?<zone_minute>[0-9]{2})?)?(?:\s*\(.*\)|\s+utc)?"
)
_PROGRAMS = {
    r"^/?date\(([0-9]{12,13})[-+0-9]*\)/?$": "${1}",
    r"^(\d{4})(\d\d)(\d\d)[t_ ](\d\d):?(\d\d):?(\d\d)": "${1}-${2}-${3} ${4}:${5}:${6}",
    r"^timestamp\(seconds=([0-9]{10}),.*": "${1}",
    r"^(?:datetime\.date\w*\(|\[)([0-9]{4}), ?([0-9]+), ?([0-9]+).*": "${1}-${2}-${3}",
}
"""These rewrite .NET's and Firestore's times, ISO's basic format, Python's ``repr`` and Java's lists."""
_ALONE = r"(?:^|[^0-9./-]){}(?:$|[^0-9:])"
_YEAR_FIRST = _ALONE.format(r"([0-9]{4})[-/.年년 ]+([0-9]{1,2})[-/.月월 ]+([0-9]{1,2})")
_DAY_AND_MONTH = _ALONE.format(
    r"(?<first>[0-9]{1,2})[-/. ]+(?<second>[0-9]{1,2})[-/. ]+(?<year>[0-9]{4}|[0-9]{2})"
)
_EARLIEST_SERIAL, _EARLIEST_UNIX = 26_665, 10**8
"""Both are in 1973. A smaller number is a count, a month or the like."""


def parse_times(
    table: RawTable, column: pl.Series, day_first: bool | None, retrieved: pl.Series | None = None
) -> tuple[pl.Series, pl.Series]:
    """Return the parsed times, null where blank or unreadable, and a mask of the unreadable ones.

    A time such as "a week ago" or "Jan 21" is counted back from the row's time in ``retrieved``.
    """
    times = times_of(column, lambda dates: _is_day_first(table, column.name, dates, day_first))
    if column.dtype == pl.String and column.str.ends_with(")").any():
        times = _counted_back(column, times)
    unreadable = times.is_null() & column.is_not_null()
    if unreadable.any():
        unreadable &= as_text(column).is_not_null()
    if retrieved is not None and unreadable.any():
        cells, ends = as_text(column).set(~unreadable, None), parse_times(table, retrieved, day_first)[0]
        times = times.fill_null(_latest_until(cells, ends))
        times = times.fill_null(ends.dt.offset_by(ages(cells.set(times.is_not_null(), None))))
        unreadable &= times.is_null()
    return times, unreadable


def _latest_until(cells: pl.Series, ends: pl.Series) -> pl.Series:
    """Give a day with no year, such as "Jan 21", the year that puts it last before the end."""
    day = cells.str.extract(r"(?:\b[0-9]{1,2}\.? \pL+|\pL+\.? [0-9]{1,2})\.?$", 0)
    times = on_distinct(day + " " + ends.dt.year().cast(pl.String), worded_dates).cast(TIME)
    return times.dt.offset_by("-1y").zip_with((times > ends).fill_null(False), times)


def _counted_back(cells: pl.Series, times: pl.Series) -> pl.Series:
    """Read "2 months ago (as of 2024-05-01)". A date that goes with several ages is the day of retrieval."""
    offsets = ages(as_text(cells).str.extract(r"^\W*([^()]*\pL)\s*\(.*[0-9]{4}.*\)$"))
    time, age = pl.col("time"), pl.col("age")
    is_retrieval = age.drop_nulls().n_unique().over(time) > 1
    back = pl.when(is_retrieval).then(time.dt.offset_by(age)).fill_null(time)
    return pl.DataFrame({"time": times, "age": offsets}).select(back).to_series()


def times_of(column: pl.Series, is_day_first: Callable[[pl.Series], bool]) -> pl.Series:
    """Parse times, and give null for any other cell. ``is_day_first`` is shown the distinct dates."""
    if column.null_count() == len(column):
        return nulls("time", TIME, len(column))
    if isinstance(column.dtype, pl.Datetime | pl.Date):
        zoned = getattr(column.dtype, "time_zone", None)
        times = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if zoned else column
    elif column.dtype.is_numeric() or _holds_integers(column):
        times = _from_numbers(column.cast(pl.Float64).fill_nan(None))
    else:
        times = on_distinct(column, lambda cells: _from_text(cells, is_day_first))
    plausible = pl.when(pl.col("time").is_between(FIRST_TIME, LAST_TIME)).then("time")
    return times.cast(TIME).to_frame("time").select(plausible).to_series()


def _holds_integers(column: pl.Series) -> bool:
    return column.dtype == pl.String and column.cast(pl.Int64, strict=False).count() == column.count()


def proven_day_first(column: pl.Series) -> bool | None:
    """Say whether the day comes first in a column's dates, if a day above 12 shows it."""
    if column.dtype != pl.String or not column.drop_nulls().head(100).str.contains(_DAY_AND_MONTH).any():
        return None
    day_first, month_first = _proofs(_with_century(column.unique()))
    return None if bool(day_first) == bool(month_first) else bool(day_first)


def _from_numbers(numbers: pl.Series) -> pl.Series:
    """Their size says whether they are years, 20240131, spreadsheet days or Unix times."""
    typical, number = numbers.median(), pl.col("number")
    if not isinstance(typical, float):
        return numbers.cast(TIME)
    digits = number.cast(pl.Int64, strict=False).cast(pl.String)
    if numbers.is_between(1900, 2100).all():
        time = (digits + "0101").str.to_date("%Y%m%d", strict=False)
    elif numbers.is_between(1990_01, 2100_12).all() and (numbers % 100).is_between(1, 12).all():
        time = (digits + "01").str.to_date("%Y%m%d", strict=False)
    elif 1900_01_01 <= typical <= 2100_12_31 and (numbers % 100 <= 31).all():
        time = digits.str.to_date("%Y%m%d", strict=False)
    elif 1900_01_01_000000 <= typical <= 2100_12_31_235959:
        time = digits.str.to_datetime("%Y%m%d%H%M%S", strict=False)
    elif typical < 80_000 and (numbers < 1e6).all():
        seconds = pl.when(number >= _EARLIEST_SERIAL).then((number - _SERIAL_OF_1970) * 86_400)
        time = (seconds.round() * _SECOND).cast(pl.Int64, strict=False)
    else:
        size = number.abs()
        unit = (
            pl.when(size < 1e11)
            .then(1e6)
            .when(size < 1e14)
            .then(1e3)
            .when(size < 1e17)
            .then(1)
            .otherwise(1e-3)
        )
        time = pl.when(number >= _EARLIEST_UNIX).then(number * unit).round().cast(pl.Int64, strict=False)
    return numbers.to_frame("number").select(time.cast(TIME)).to_series()


def _from_text(cells: pl.Series, is_day_first: Callable[[pl.Series], bool]) -> pl.Series:
    filled = len(cells) - cells.null_count()
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.count() == filled:
        return _from_numbers(numbers.fill_nan(None))
    for pattern, spelling in _USUAL.items():
        if cells.str.contains(pattern).all():
            times = cells.str.to_datetime(spelling, time_unit="us", strict=False, cache=False)
            if "%B" not in spelling or times.count() == filled:
                return times
    text = as_text(cells)
    for pattern, spelling in _PROGRAMS.items():
        text = text.str.replace(pattern, spelling)
    numbers = text.str.replace(r"^([0-9]+),([0-9]+)$", "${1}.${2}").cast(pl.Float64, strict=False)
    dates = text.str.replace(_CLOCK, " ").str.strip_chars(" ,.")
    days = on_distinct(dates, lambda distinct: _days(distinct, is_day_first))
    return (days.cast(TIME) + _since_midnight(text)).fill_null(_from_numbers(numbers))


def _since_midnight(text: pl.Series) -> pl.Series:
    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "p"))
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = sign * (number("zone_hour") * 60 + number("zone_minute"))
    offset += pl.col("zone").replace_strict(_ZONE_HOURS, default=0, return_dtype=pl.Int64) * 60
    seconds = (hour * 60 + number("minute") - offset) * 60 + number("second")
    valid = (number("hour") <= 24) & (number("minute") < 60)
    duration = pl.when(valid).then(seconds * _SECOND).round().cast(pl.Int64).cast(pl.Duration("us"))
    return text.str.extract_groups(_CLOCK).struct.unnest().select(duration).to_series()


def _days(dates: pl.Series, is_day_first: Callable[[pl.Series], bool]) -> pl.Series:
    """Each spelling in numbers is rewritten as year, month and day, and parsed as that."""
    dates = _with_century(dates).str.replace("^([a-z]{3})-([0-9]{2})$", "${1} 20${2}")  # Excel's "Jan-24".
    rewrites = {
        _YEAR_FIRST: "${1} ${2} ${3}",
        r"^([0-9]{4})[-/.年년] ?([0-9]{1,2})(?: ?[\p{Han}\p{Hangul}]+)?$": "${1} ${2} 1",
        r"^([0-9]{1,2})[-/.]([0-9]{4})$": "${2} ${1} 1",
        r"^([0-9]{1,2}) ([0-9]{1,2}), ([0-9]{4})$": "${3} ${1} ${2}",  # Amazon's, always month first.
        _DAY_AND_MONTH: "${year} ${second} ${first}" if is_day_first(dates) else "${year} ${first} ${second}",
    }
    date = pl.col("date")
    ordered = pl.coalesce(date.str.extract(found, 0).str.replace(found, to) for found, to in rewrites.items())
    found = dates.to_frame("date").select(
        days=year_month_day(ordered), worded=pl.when(ordered.is_null() & date.str.contains(r"\pL")).then(date)
    )
    return (
        found["days"].fill_null(worded_dates(found["worded"])) if found["worded"].count() else found["days"]
    )


def _with_century(dates: pl.Series) -> pl.Series:
    """Write years in full and in the Common Era.

    24.03.15 is in 2024 where years vary far less than days do, or under an East Asian name.
    """
    if 2 * dates.str.contains(r"\b25[4-9][0-9]\b").sum() > dates.count():
        return dates.str.replace_many({str(year): str(year - _BUDDHIST_ERA) for year in range(2540, 2600)})
    short = r"^([12][0-9])[-/.] ?([01]?[0-9])[-/.] ?([0-3]?[0-9])(?:[^0-9]|$)"
    first, _, last = (part.drop_nulls() for part in dates.str.extract_groups(short).struct.unnest())
    years, days = first.n_unique(), last.n_unique()
    is_usual_there = years <= days and re.search("[\u3040-\ud7af]", dates.name) is not None
    is_year_first = len(first) > 0.9 * dates.count() and (2 * years < days or is_usual_there)
    return dates.str.replace(short, "20${1}-${2}-${3} ") if is_year_first else dates


def _first_and_second(dates: pl.Series) -> list[pl.Series]:
    dates = dates.set(dates.str.contains(_YEAR_FIRST).fill_null(False), None)
    return dates.str.extract_groups(_DAY_AND_MONTH).struct.unnest().cast(pl.Int32).get_columns()[:2]


def _proofs(dates: pl.Series) -> list[object]:
    """Find a date that can only be day-first, and one that can only be month-first."""
    first, second = _first_and_second(dates)
    return [
        dates.filter((a > 12) & (a <= 31) & (b <= 12)).min() for a, b in ((first, second), (second, first))
    ]


def _is_day_first(table: RawTable, column: str, dates: pl.Series, answer: bool | None) -> bool:
    """Decide once for the table: by a day above 12 if there is one, else by the caller."""
    (first, second), proofs = _first_and_second(dates), _proofs(dates)
    where = f"Column {column!r} of {table.name}"
    if all(proofs):
        raise DataError(
            f"{where} mixes day-first dates, such as {quote(proofs[0])}, with month-first ones, such as "
            f"{quote(proofs[1])}. Write them all one way, best as 2024-01-31."
        )
    if any(proofs):
        return proofs[0] is not None
    example = dates.filter((first != second) & (first <= 12) & (second <= 12)).min()
    if example and answer is None:
        raise Ambiguous(
            f"{where} has dates such as {quote(example)}, which could be day-first or month-first. "
            "Say which with --day-first or --month-first (in Python, day_first=True or False).",
            [["--day-first"], ["--month-first"]],
        )
    return bool(answer)
