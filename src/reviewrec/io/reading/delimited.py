"""This module reads CSV, TSV and other delimited text.

The standard parser is used as it takes what people type: a bare 5" in a field, a space after the separator,
and rows of unequal length.
"""

import csv
import gc
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice, permutations, zip_longest
from operator import itemgetter, methodcaller
from typing import NamedTuple, TextIO

import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.errors import DataError
from reviewrec.io.reading import limits
from reviewrec.io.reading.header import ROWS_SEARCHED, find_header, name_columns, wants_ids
from reviewrec.io.reading.layouts import layout_of
from reviewrec.io.reading.nested_cells import unnested
from reviewrec.io.reading.table import CUT_OFF, RawTable, ReadOptions, numbered
from reviewrec.io.writing import FORMULA

SEPARATORS = (",", "\t", ";", "|", "::", " ", " - ")
_MARK = r"[#~^;|\t]"
_RULE = r"-{2,}( +-{2,})+\s*"
_FRAME = rf"{_RULE}|\(\d+ rows? affected\)\s*"
_INNER_QUOTES = re.compile(r'(?<=[^,;\t|] )"[^"]+"(?!"[^,;\t|\n])')
_UNCLOSED_QUOTES = re.compile(r'(?<=[^,;\t|] )"(?:[^"]+"(?!"[^,;\t|\n]|[,;\t|]\S|\r?$)|(?=\w))')
SAMPLE_CHARACTERS = 2**20
BATCH_ROWS = 5_000
_ROWS_COMPARED = 200


class _StrayQuote(DataError):
    """A quotation mark is out of place."""


class Dialect(NamedTuple):
    """A dialect says how a file's lines are split into fields.

    Attributes:
        outer: Each row was saved as one cell of a file with this separator, as a spreadsheet saves a file
            that it did not split. That is undone first.
        width: If given, a row with more fields may have a text that was typed without quotes.
        starts: Where each column starts, in a table that a database's client has aligned with spaces.
        loose: This finds the quotation marks inside a quoted field that should have been doubled.
    """

    separator: str
    quoted: bool = True
    escape: str | None = None
    outer: str = ""
    mark: str = '"'
    width: int = 0
    starts: tuple[int, ...] = ()
    loose: re.Pattern[str] | None = None

    def parse(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """Split lines into rows of fields with the standard CSV parser."""
        separator, quoted, escape, outer, mark, width, starts, loose = self
        if loose:
            lines = (loose.sub(lambda found: found[0].replace('"', '""'), line) for line in lines)
        if starts:
            spans = list(zip_longest(starts, starts[1:]))
            rows = ("" if re.fullmatch(_FRAME, line) else line for line in lines)
            return ([row[start:end].strip() for start, end in spans] for row in rows)
        if outer:
            whole = (outer.join(row).rstrip(outer) for row in csv.reader(lines, delimiter=outer, strict=True))
            if not quoted:
                return (line.split(separator) for line in whole)
            lines = (f"{line}\n" for line in whole)
        if len(separator) > 1:
            lines, separator = map(methodcaller("replace", separator, "\x1f"), lines), "\x1f"
        fields = csv.reader(
            lines,
            delimiter=separator,
            quotechar=mark if quoted else None,
            escapechar=escape,
            skipinitialspace=not width,
            strict=True,
        )
        return map(self._rejoined, fields) if width else fields

    def _rejoined(self, row: list[str]) -> list[str]:
        """Take the separators before a space, or in the last words, as punctuation, if the row then fits."""
        if len(row) <= self.width:
            return row
        cells = row[:1]
        for cell in row[1:]:
            cells.append(cells.pop() + self.separator + cell if cell.startswith(" ") else cell)
        rest = cells[self.width - 1 :]
        if len(rest) > 1 and " " in rest[0] and all(re.search(r"[^\W\d]{2}", cell) for cell in rest):
            cells[self.width - 1 :] = [self.separator.join(rest)]
        return cells if len(cells) == self.width else row


def read_delimited(name: str, text: TextIO, options: ReadOptions) -> RawTable:
    """Detect a delimited file's dialect and header, and read it as a table of strings."""
    sample = text.readlines(SAMPLE_CHARACTERS)
    if sample and len(sample[-1]) > limits.LINE_CHARACTERS:
        raise limits.long_field(f"{name}, line {len(sample)}")
    text.seek(0)
    with _parser_settings():
        dialect = _choose_dialect(sample, options)
        head = _parse_sample(sample, dialect, ROWS_SEARCHED)
        at, known = find_header(head, options)
        if not options.is_list:
            _check_one_separator(name, sample)
        if wants_ids(options) and not _is_table(head[at:], known, dialect):
            return name_columns(_read_list(name, text), options)
        width = len(head[at]) if known else max(map(len, head), default=1)
        limits.check_width(name, width)
        if known > 1 and not options.required:
            dialect = _with_fewest_surplus_fields(sample, dialect, width)
        grid = _read_forgivingly(name, text, dialect, width)
    table = name_columns(grid, options)
    return table if options.required else unnested(table, options)


def _with_fewest_surplus_fields(lines: list[str], dialect: Dialect, width: int) -> Dialect:
    """Where rows have more fields than the header, try texts in single quotes, and texts with none."""

    def whole(each: Dialect) -> int:
        return sum(len(row) == width for row in _parse_sample(lines, each, _ROWS_COMPARED))

    if dialect.outer or dialect.separator not in ",;":
        return dialect
    if all(len(row) <= width for row in _parse_sample(lines, dialect, _ROWS_COMPARED)):
        return dialect
    return max(dialect, dialect._replace(mark="'"), dialect._replace(width=width), key=whole)


@contextmanager
def _parser_settings() -> Iterator[None]:
    before, collects = csv.field_size_limit(limits.FIELD_CHARACTERS), gc.isenabled()
    gc.disable()  # Rows hold no cycles, yet their many lists set off collections that take a tenth of a read.
    try:
        yield
    finally:
        csv.field_size_limit(before)
        if collects:
            gc.enable()


def _take(reader: Iterator[list[str]], count: int | None) -> tuple[list[list[str]], str]:
    """Read the next rows, up to the first that does not parse, and the parser's complaint about that one."""
    rows: list[list[str]] = []
    try:
        rows.extend(islice(reader, count))
    except csv.Error as error:
        return rows, str(error)
    return rows, ""


def _parse_sample(lines: list[str], dialect: Dialect, count: int | None = None) -> list[list[str]]:
    return _take(filter(None, dialect.parse(lines)), count)[0]


def _choose_dialect(lines: list[str], options: ReadOptions) -> Dialect:
    """Choose the dialect that brings out the most column names, or else the most rows of equal length.

    Where two do equally well, the one with fewer columns, or with a space after it, has found punctuation.
    """

    def fit(dialect: Dialect) -> tuple[int, ...]:
        rows = _parse_sample(lines, dialect, ROWS_SEARCHED)
        width, regular = (Counter(len(row) for row in rows if len(row) > 1).most_common(1) or [(0, 0)])[0]
        # Spaces and other marks are found in names and prose too, so they count only in a regular grid.
        filled = sum(not line.isspace() for line in lines[:ROWS_SEARCHED])  # A parser may have stopped early.
        least = dict.fromkeys((" ", " - "), max(filled, len(rows))).get(
            dialect.separator, 0 if dialect.quoted or not dialect.outer else 5
        )
        if least and (options.is_list or regular < max(least, 0.9 * len(rows))):
            return -1, 0
        known = find_header(rows, options)[1]
        if dialect.quoted and dialect.outer and known < 2:
            return -1, 0
        is_open = not least and not dialect.outer and not known and not options.is_list
        is_tight = not all(
            cell[:1].isspace() for line in lines[:3] for cell in line.split(dialect.separator)[1:]
        )
        return known, regular, width * is_open, is_open and (is_tight or dialect.separator == "|")

    if rule := next((line for line in lines[1:3] if re.fullmatch(_RULE, line)), None):
        return Dialect(" ", starts=tuple(dashes.start() for dashes in re.finditer("-+", rule)))
    first = lines[0] if lines else ""
    usual, rewrapped = [Dialect(each, quoted=each != "\t") for each in SEPARATORS], Dialect(",", outer=";")
    marks = [
        Dialect(mark, False, outer=",") for mark, n in Counter(re.findall(_MARK, first)).items() if n > 1
    ]
    is_padded = first.rstrip().endswith(";")
    best = max(usual if options.is_list else [*[rewrapped] * is_padded, *usual, rewrapped, *marks], key=fit)
    if best == usual[1]:
        best = best._replace(quoted=_tabs_are_quoted(lines, options))
    escaped = [best._replace(escape="\\")] * any('\\"' in line for line in lines)  # As MySQL and Spark write.
    loose = [best._replace(loose=_INNER_QUOTES)] * any(map(_INNER_QUOTES.search, lines[:_ROWS_COMPARED]))
    if best.quoted and (escaped or loose):
        best = max(best, *escaped, *loose, key=lambda each: len(_parse_sample(lines, each)))
    is_prose = (
        best.separator in ",;" and options.required in ((), ("text",)) and _is_prose(lines, best, options)
    )
    return Dialect("\x1f", False, outer=best.separator) if is_prose else best


def _is_prose(lines: list[str], dialect: Dialect, options: ReadOptions) -> bool:
    """Tell whether each line is one text, so that its commas are punctuation, with a space after them."""
    rows = _take(filter(None, csv.reader(lines, delimiter=dialect.separator)), ROWS_SEARCHED)[0]
    rests = [cell for row in rows for cell in row[1:]]
    if not rests or sum(re.match(r" \D", cell) is not None for cell in rests) < 0.8 * len(rests):
        return False
    return len(rests) > 1 and any(len(row) == 1 for row in rows[1:]) and find_header(rows, options)[1] < 2


def _check_one_separator(name: str, lines: list[str]) -> None:
    """Refuse a file whose header was typed with one separator, above rows that have another."""
    if len(lines) < 2:
        return
    for first, second in permutations(SEPARATORS[:4], 2):
        if first not in lines[0] or second in lines[0] or second not in lines[1]:
            continue
        width = len(next(iter(_parse_sample(lines[:1], Dialect(first))), ""))
        by_first, by_second = (
            [len(row) == width for row in _parse_sample(lines[1:], Dialect(separator), ROWS_SEARCHED)]
            for separator in (first, second)
        )
        if width > 1 and by_second and all(by_second) and 2 * sum(by_first) < len(by_second):
            raise DataError(
                f"{name}: the header and the rows have different separators, {first!r} and {second!r}. "
                f"Use {second!r} in the first line too."
            )


def _tabs_are_quoted(lines: list[str], options: ReadOptions) -> bool:
    """Many tab-separated files use no quoting, and heeding a stray mark would merge their rows."""
    bare, quoted = (_parse_sample(lines, Dialect("\t", quoted)) for quoted in (False, True))
    header = bare[find_header(bare[:ROWS_SEARCHED], options)[0]] if bare else []
    whole_bare, whole_quoted = (list(map(len, rows)).count(len(header)) for rows in (bare, quoted))
    if whole_bare == whole_quoted:
        return not layout_of(header).unquoted or '""' in "".join(lines)
    # Where fields span lines, the sample may end inside one.
    return whole_bare <= whole_quoted + (whole_bare < len(bare))


def _is_table(rows: list[list[str]], known: int, dialect: Dialect) -> bool:
    """Tell whether a file of ids has columns, given its rows from the likeliest header on.

    One known name is not enough, as "Book, Pen and Ink" has one too. No id holds a tab.
    """
    if not rows or len(rows[0]) < 2:
        return False
    fitting = sum(1 < len(row) <= len(rows[0]) for row in rows[1:])
    return known > 1 or dialect.separator == "\t" or (known == 1 and 2 * fitting > len(rows[1:]))


def _read_list(name: str, text: TextIO) -> RawTable:
    """Each line is one id, whatever separators it holds."""
    lines = pl.Series("0", [line.strip() for line in text], pl.String).str.replace("^(sep=.?|[,;]+)$", "")
    # A spreadsheet pads rows with empty cells, and quotes a cell that holds a separator.
    if (lines.str.contains("^[,;]|[,;]$") | lines.str.contains("^$|^```")).all():
        lines = lines.str.strip_chars(",;")
    quoted = lines.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    return RawTable(name, _without_formula_guard(quoted.fill_null(lines)).to_frame(), numbered(len(lines)))


def _read_forgivingly(name: str, text: TextIO, dialect: Dialect, width: int) -> RawTable:
    """Where a quotation mark stops the parser, take those that open a phrase as text, if all then parses."""
    try:
        return _read_grid(name, text, dialect, width)
    except _StrayQuote:
        for loose in (_INNER_QUOTES, _UNCLOSED_QUOTES):
            text.seek(0)
            with suppress(_StrayQuote):
                grid = _read_grid(name, text, dialect._replace(loose=loose), width)
                if grid.rejected[CUT_OFF].is_empty():
                    return grid
        raise


def _read_grid(name: str, text: TextIO, dialect: Dialect, width: int) -> RawTable:
    reader = dialect.parse(text)
    starts, line, failure = [], 1, ""

    def batches() -> Iterator[pl.DataFrame]:
        nonlocal line, failure
        while True:
            rows, failure = _take(reader, BATCH_ROWS)
            limits.check_cells(name, text.buffer.tell(), width * line)
            frame = _as_frame(rows, width)
            line_breaks = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            spans = frame.select(line_breaks.cast(pl.Int64) + 1).to_series()
            starts.append(spans.cum_sum() - spans + line)
            line += int(spans.sum())
            yield pl.DataFrame([_without_formula_guard(cells) for cells in frame])
            if len(rows) < BATCH_ROWS:
                return

    frame, lines = memory_mapping.concat_frames(batches()), pl.concat(starts).alias("line")
    if "field limit" in failure:
        raise limits.long_field(f"{name}, line {line}")
    if failure and "end of data" not in failure:
        raise _StrayQuote(
            f"{name}, line {line}: a quotation mark is out of place. "
            'Put the whole field in quotes, and write each mark inside it as "".'
        )
    cut_off = [line] if failure else []
    if not failure and _ends_mid_row(frame[:, :width], text):
        frame, lines, cut_off = frame[:-1], lines[:-1], [lines[-1]]
    return RawTable(name, frame, lines, rejected={CUT_OFF: pl.Series(cut_off, dtype=pl.Int64)})


def _as_frame(rows: list[list[str]], width: int) -> pl.DataFrame:
    """Whatever a row has beyond ``width`` goes into one more column."""
    beyond = []
    if max(map(len, rows), default=0) > width:
        beyond = [tuple(map("".join, map(itemgetter(slice(width, None)), rows)))]
    columns = [*islice(zip_longest(*rows), width), *beyond] or [("",) * len(rows)]
    return pl.DataFrame({str(at): pl.Series(cells, dtype=pl.String) for at, cells in enumerate(columns)})


def _ends_mid_row(frame: pl.DataFrame, text: TextIO) -> bool:
    """Tell whether the last row has no line end, and fewer fields than each of the rows before it."""
    widths = frame.tail(20).select(pl.sum_horizontal(pl.all().is_not_null())).to_series()
    if len(widths) < 2 or not (widths[:-1].filter(widths[:-1] > 1) > widths[-1]).all() or widths[-2] < 2:
        return False
    text.buffer.seek(-2, io.SEEK_END)
    return not set(text.buffer.read()) & set(b"\r\n")


def _without_formula_guard(cells: pl.Series) -> pl.Series:
    return cells.str.replace(f"^'({FORMULA})", "${1}") if cells.str.starts_with("'").any() else cells
