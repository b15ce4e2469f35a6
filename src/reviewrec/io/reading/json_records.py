"""This module reads records: JSON lines, JSON documents, and lines of named fields."""

import ast
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice, takewhile
from typing import Any, TextIO

import polars as pl

from reviewrec.data import memory_mapping
from reviewrec.errors import DataError
from reviewrec.io.reading import limits
from reviewrec.io.reading.table import (
    CUT_OFF,
    MALFORMED,
    RawTable,
    ReadOptions,
    WrongTable,
    flattened,
    numbered,
)
from reviewrec.io.reading.words import PLATFORM, UNKNOWN, meanings

BATCH_RECORDS = 4_000
MOST_NESTED_KEYS = 30
_NEXT_VALUE = re.compile(r"[^\s,]")
_OWNERS = ("person", "item", "thing", "shop")
_OF_REVIEWS = ("rating", "score", "time", "text", "description")
_FIELD = re.compile(r"(\w[\w/ ]{0,30}):.*", re.DOTALL)
_NO_FIELD = re.compile(r"(?i)[-=_*\s]*(review #?\d+:?[-=_*\s]*)?")
_INLINE_KEY = re.compile(r"(?:^|[,;|])\s*(\w[\w ]{0,30}): ")
_LANGUAGE = r"[a-z]{2}([-_][A-Za-z]{2,4})?"
_PYTHON = r"""^\s*(\[?\s*\{\s*u?'|\[u?['"])"""
_LONGEST_PYTHON = 2**22  # Its parser takes a hundred times the text's size.
_STRING = r'"(?:[^"\\]|\\.)*"'
_BY_HAND = re.compile(rf"({_STRING}?)|//.*|```.*|,(?=\s*[\]}}])")
Place = tuple[str, ...]
Collection = tuple[Place, Mapping[str, Any], list[Any]]


def read_json(name: str, text: TextIO, options: ReadOptions) -> RawTable:
    """Read JSON lines or JSON documents as a table of strings, with nested objects flattened."""
    head = pl.Series(text.readlines(2**16), dtype=pl.String).str.strip_chars()
    head = head.filter(head.str.contains(r"^[\[{]"))
    text.seek(0)
    is_followed = head[1:2].str.starts_with('{"').any() and not head[0].endswith("[")
    if head[0].startswith("{") and (head[0].endswith(("}", "},")) or is_followed):
        _check_nesting(name, head[:1])
        if not _is_page(head[0], options):
            return read_lines(name, text, "line")
    if text.seek(0, io.SEEK_END) > limits.DOCUMENT_BYTES:
        raise DataError(
            f"{name} is a JSON array of more than {limits.DOCUMENT_BYTES >> 30} GB, which is the limit. "
            "Save it as JSON lines."
        )
    text.seek(0)
    records = map(json.dumps, _records(name, from_python(text.read()), options))
    return read_lines(name, records, "record")


def has_fields(start: str, options: ReadOptions) -> bool:
    """Tell whether a file starts with lines such as ``review/score: 5.0``, as Stanford's data sets do."""
    lines = list(_field_lines(start.splitlines()[:12], options))
    step = 2 if lines and lines[0].rstrip().endswith(":") else 1  # Each value may have a line of its own.
    fields = takewhile(bool, map(_FIELD.fullmatch, lines[::step]))
    return not options.is_list and options.count_known(field[1] for field in fields if field) > 1


def _field_lines(lines: Iterable[str], options: ReadOptions) -> Iterator[str]:
    """Leave out rules and headings such as "Review 2:", and split lines such as ``Name: Ann, Rating: 5``."""
    inline = None
    for line in filter(lambda line: not _NO_FIELD.fullmatch(line), lines):
        if inline is None:
            keys = _INLINE_KEY.findall(line)
            inline = options.count_known(keys) > 1 and re.compile(rf"\s*[,;|]\s*(?=(?:{'|'.join(keys)}):)")
        yield from inline.split(line) if inline else [line]


def read_fields(name: str, text: TextIO, options: ReadOptions) -> RawTable:
    """Read a field from each line. A record ends where its first field comes again."""
    head = _field_lines(text.readlines(2**16), options)
    seen = Counter(field[1] for line in head if (field := _FIELD.fullmatch(line)))
    keys = {key for key, count in seen.items() if 2 * count >= next(iter(seen.values()))}
    text.seek(0)

    def records() -> Iterator[dict[str, str]]:
        record: dict[str, str] = {}
        for line in _field_lines(text, options):
            key, _, value = line.partition(":")
            if key == next(iter(record), None):
                yield record
                record = {}
            # Any other line goes on with a text, even if it has a colon.
            if key in keys and key not in record:
                record[key] = value.strip()
            elif record:
                record[next(reversed(record))] += "\n" + line.rstrip()
        yield record

    return read_lines(name, map(json.dumps, records()), "record")


def _is_page(line: str, options: ReadOptions) -> bool:
    try:
        document = json.loads(_BY_HAND.sub(r"\1", line) if re.search(r",\s*[\]}]", line) else line)
    except ValueError:
        return False
    return _unwrap(document, options) != [document]


def _unwrap(document: Any, options: ReadOptions) -> list[Any]:
    """Extract the records from an array, a table, the collections in a wrapper, or a lone record."""

    def fit(place: Place, records: list[Any]) -> int:
        if not records or not isinstance(records[0], dict):
            return -1
        known = options.count_known(_keys(records[0]))
        # A product may have a title, a rating and a description too, but what it calls its reviews are those.
        is_full = known or len(records[0]) > 2
        return known + 9 * bool(is_full and place and not options.required and names_reviews(place[-1]))

    if table := _as_table(document, options):
        return table
    plain = document if isinstance(document, list) else [document]
    own = fit((), plain) - (len(plain) > 1)
    # A look at the first records is enough to tell that there are no better ones inside.
    if all(fit(at, records) <= own for at, _, records in _collections(plain[:20])) and (
        isinstance(document, list) or own > 1
    ):
        return plain
    found = list(_collections(document))
    place, _, best = max(found, key=lambda each: fit(each[0], each[2]), default=((), {}, plain))
    if fit(place, best) <= own:
        return plain
    # Where each product has its own list of reviews, they take on the product's fields.
    keys = _sibling_keys(place, best, found)
    if others := _other_places(best, found, keys):
        # Groups at several depths have no key in common, so each record must speak for itself.
        return [record for at, _, records in found if at in keys or at in others for record in records]
    return [
        record | {key: value for key, value in {**outer, **keys[at]}.items() if key not in record}
        if isinstance(record, dict)
        else record
        for at, outer, records in found
        if at in keys
        for record in records
    ]


def _sibling_keys(place: Place, best: list[Any], found: list[Collection]) -> dict[Place, dict[str, str]]:
    """Find the places of records like the best, whose paths differ in one key, and give each that key.

    The keys are taken for items, unless they are languages, states of moderation or other known words.
    """
    fields, step, places = set(best[0]), None, {place}
    for at, _, records in found:
        steps = [n for n, key in enumerate(at) if len(at) == len(place) and key != place[n]]
        if len(steps) != 1 or step not in (None, *steps) or not (records and isinstance(records[0], dict)):
            continue
        own, other = place[steps[0]], at[steps[0]]
        is_alike = _are_alike(fields, records[0])
        if is_alike and names_reviews(other) >= names_reviews(own) and "reply" not in meanings(other):
            step, places = steps[0], places | {at}
    if step is None:
        return {place: {}}
    keys = " ".join(at[step] for at in places).lower()
    is_source = meanings(keys) & {"review", "positive", "secondary"} or re.search(PLATFORM, keys)
    lists = [records for at, _, records in found if at in places and records and isinstance(records[0], dict)]
    are_codes = all(re.fullmatch(_LANGUAGE, at[step]) for at in places) and len(set(map(len, lists))) == 1
    if are_codes or _are_parallel(lists):
        return {at: {"language": at[step]} for at in places}
    name = "status" if "published" in meanings(keys) else "source" if is_source else "target.id"
    return {at: {name: at[step]} for at in places}


def _other_places(best: list[Any], found: list[Collection], taken: Iterable[Place]) -> set[Place]:
    """Find rated records like the best elsewhere in the document, which would otherwise be lost unseen."""
    fields, taken = set(best[0]), set(taken)
    own = {key for key in fields if not meanings(key).isdisjoint(("rating", "score"))}
    return {
        at
        for at, _, records in found
        if own
        and records
        and isinstance(records[0], dict)
        and own <= records[0].keys()
        and _are_alike(fields, records[0])
        and not any(at[: len(each)] == each or each[: len(at)] == at for each in taken)
        and "reply" not in meanings(at[-1])
        and names_reviews(at[-1]) >= any(names_reviews(each[-1]) for each in taken if each)
    }


def _are_alike(fields: set[str], record: dict[str, Any]) -> bool:
    return len(fields & record.keys()) >= 0.6 * max(len(fields), len(record))


def _are_parallel(lists: list[list[Any]]) -> bool:
    """Tell whether lists have the same authors and the same varied ratings in turn, as translations have."""

    def cells(records: list[Any], *wanted: str) -> list[str]:
        keys = [key for key in lists[0][0] if not meanings(key).isdisjoint(wanted)]
        return [str(each.get(key)) for key in keys[:1] for each in records if isinstance(each, dict)]

    sides = [(cells(each, "person", "name"), cells(each, "rating", "score")) for each in lists]
    return all(side == sides[0] for side in sides) and min(len(set(part)) for part in sides[0]) > 1


def names_reviews(key: str) -> bool:
    """Tell whether a key is what a product would call its reviews."""
    return "review" in meanings(key) and meanings(key) <= {"review", "total", UNKNOWN, *_OWNERS}


def _as_table(document: Any, options: ReadOptions) -> list[Any]:
    """Give the records of a table that is written column by column, or as rows under a header."""
    if isinstance(document, dict) and options.count_known(document) > 1:
        if _is_keyed(document):
            rows = next(iter(document.values()))
            return [{name: column.get(row) for name, column in document.items()} for row in rows]
        if _is_keyed(document, list) and len(set(map(len, document.values()))) == 1:
            document = [list(document), *map(list, zip(*document.values(), strict=True))]
    if isinstance(document, dict) and all(isinstance(document.get(key), list) for key in ("columns", "data")):
        document = [document["columns"], *document["data"]]
    if not (isinstance(document, list) and document and all(isinstance(row, list) for row in document)):
        return []
    header = [name for name in document[0] if isinstance(name, str)]
    is_header = len(header) == len(document[0]) and options.count_known(header)
    return [dict(zip(header, row, strict=False)) for row in document[1:]] if is_header else []


def _keys(record: dict[str, Any]) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from islice(
                (f"{key}.{inner}" for inner in value if not isinstance(value[inner], dict | list)), 3
            )
        elif not (isinstance(value, list) and value and isinstance(value[0], dict)):
            yield key


def _is_keyed(value: dict[str, Any], kind: type = dict) -> bool:
    return bool(value) and all(isinstance(each, kind) for each in value.values())


def _collections(value: Any, place: Place = (), outer: Mapping[str, Any] = {}) -> Iterator[Collection]:
    """Yield each array, and each object of records keyed by id, with its place and its owner's fields."""
    if isinstance(value, list):
        is_texts = (not place or place[-1] == "*" or names_reviews(place[-1])) and _are_texts(value)
        yield place, outer, [{"text": each} for each in value] if is_texts else value
        for each in value:
            if isinstance(each, dict | list):
                yield from _collections(
                    each, (*place, "*"), as_owner(each) if isinstance(each, dict) else outer
                )
    elif isinstance(value, dict):
        is_keyed = (_is_keyed(value) or _is_keyed(value, list)) and not any(map(_is_field, value))
        is_keyed = is_keyed or _are_records(value)
        if is_keyed and _is_keyed(value):
            yield place, outer, [{"id": key} | record for key, record in value.items()]
        for key, each in value.items():
            if is_keyed:
                own = as_owner({"id": key} | (each if isinstance(each, dict) else {}))
                yield from _collections(each, (*place, "*"), own)
            elif isinstance(each, dict | list):
                yield from _collections(each, (*place, key), outer or as_owner(value, named_only=True))


def _are_texts(values: list[Any]) -> bool:
    return all(isinstance(each, str) for each in values) and any(each.count(" ") > 3 for each in values)


def _is_field(key: str) -> bool:
    """Tell a field's name from an id, which has a digit, a capital or a gap."""
    is_word = re.fullmatch(r"[a-z_@$][a-zA-Z_]*|[A-Z][a-z]+", key) is not None
    return is_word or (names_reviews(key) and UNKNOWN not in meanings(key))


def _are_records(value: dict[str, Any]) -> bool:
    """Plain words are ids too, if they mean nothing and several lead to the same fields."""
    if len(value) < 4 or not _is_keyed(value) or len({tuple(each) for each in value.values() if each}) > 1:
        return False
    return 2 * sum(meanings(key) == {UNKNOWN} for key in value) > len(value)


def as_owner(record: dict[str, Any], named_only: bool = False) -> dict[str, Any]:
    """Name a product's fields as the item's. A page's are of no use, unless they name an item."""
    fields: dict[str, Any] = {}
    for key, value in record.items():
        said = meanings(key)
        if isinstance(value, list) or not said.isdisjoint(_OF_REVIEWS):
            continue  # These would be taken for the review's own.
        if not said.isdisjoint(_OWNERS):
            is_flat = not isinstance(value, dict)
            fields |= {key: value} if is_flat else as_owner({f"{key}.{k}": v for k, v in value.items()})
        elif not isinstance(value, dict) and (not named_only or said in ({"name"}, {"title"})):
            fields[f"item.{key}"] = value
    return fields


def _records(name: str, content: str, options: ReadOptions) -> Iterator[Any]:
    """Yield the records of each document in turn, as several pages may follow one another."""
    decoder = json.JSONDecoder(parse_constant=lambda _: None, strict=False)
    end = repairs = 0
    while start := _NEXT_VALUE.search(content, end):
        try:
            document, end = decoder.raw_decode(content, start.start())
            yield from _unwrap(document, options)
        except RecursionError:
            raise limits.deep_nesting(name) from None
        except json.JSONDecodeError as error:
            # A file that was typed by hand may have comments, a fence, and a comma after a last value.
            if len(mended := _BY_HAND.sub(r"\1", content[end:])) < len(content) - end and repairs < 2:
                content, repairs = content[:end] + mended, repairs + 1
                continue
            place = f"{name}, line {error.lineno}"
            if error.msg.startswith("Unterminated") or len(content) - error.pos < 10:
                raise DataError(f"{place}: the file is cut off. Download it again.") from None
            raise DataError(f"{place}: this is not valid JSON ({error.msg}). Correct it.") from None
        except ValueError:
            raise DataError(f"{name} holds a number with thousands of digits. Correct it.") from None


def read_lines(name: str, records: Iterator[str], unit: str) -> RawTable:
    """Read a JSON object from each string, and count those that are none as malformed."""
    kept, broken = [], []

    def batches() -> Iterator[pl.DataFrame]:
        names: set[str] = set()
        start, characters = 1, 0
        while batch := list(islice(records, BATCH_RECORDS)):
            lines = pl.DataFrame([pl.Series("json", batch), numbered(len(batch), start)])
            start += len(batch)
            if not lines["json"].str.starts_with("{").all():
                lines = lines.filter(~pl.col("json").str.contains(r"^[[:space:]]*($|//|```)"))
            _check_nesting(name, lines["json"])
            frame, valid = _parse_valid(name, lines["json"], batch)
            broken.append(lines["line"].filter(~valid))
            names.update(frame.columns)
            characters += sum(map(len, batch))
            limits.check_width(name, len(names))
            limits.check_cells(name, characters, len(names) * start)
            if frame.width:
                kept.append(lines["line"].filter(valid))
                yield frame
        if not kept:
            raise WrongTable(
                f"{name} holds no JSON records. Each must be an object with its keys and text in double "
                'quotes, such as {"user": "ann", "item": "kettle", "rating": 5}.'
            )

    table = memory_mapping.concat_frames(batches())
    found, malformed = pl.concat(kept), pl.concat(broken)
    rejected = {MALFORMED: malformed}
    if unit == "line" and (malformed > found[-1]).any():
        rejected = {MALFORMED: malformed[:-1], CUT_OFF: malformed[-1:]}
    return RawTable(name, table, found, unit, rejected)


def _parse_valid(name: str, lines: pl.Series, batch: list[str]) -> tuple[pl.DataFrame, pl.Series]:
    """Return the records, and which of the lines gave one. ``batch`` has blank lines and comments too."""
    try:
        return _parse(name, batch if len(batch) == len(lines) else lines.to_list()), lines.is_not_null()
    except (pl.exceptions.PolarsError, json.JSONDecodeError, TypeError):
        # Forgive a comma after the last value, and the NaN that Python writes for a blank.
        lines = lines.str.strip_chars().str.strip_chars_end(",").str.replace(r",\s*\}$", "}")
        lines = lines.str.replace_all(r'([^\\]":\s*)(NaN|-?Infinity)\b', "${1}null")
        if lines.str.contains(_PYTHON).any():
            lines = pl.Series(map(from_python, lines), dtype=pl.String)
        valid = lines.str.starts_with("{") & lines.str.json_path_match("$").is_not_null()
        return _parse(name, lines.filter(valid).to_list()), valid


def from_python(line: str) -> str:
    """Turn Python's spelling of records into JSON. It is parsed, and never run."""
    if len(line) > _LONGEST_PYTHON or not re.match(_PYTHON, line):
        return line
    try:
        return json.dumps(ast.literal_eval(line.strip()))
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return line


def _parse(name: str, lines: list[str]) -> pl.DataFrame:
    """Read every value as text, so that no guess at a type can alter an id or refuse a later record."""
    if not lines:
        return pl.DataFrame()
    content = b"\n".join(map(str.encode, lines))
    try:
        schema = _as_text(pl.scan_ndjson(content, infer_schema_length=None).collect_schema())
    except pl.exceptions.SchemaError:  # A key holds an object in one record, and something else in another.
        schema = dict.fromkeys(chain.from_iterable(map(json.loads, lines)), pl.String)
    limits.check_width(name, len(schema))
    return flattened(name, pl.read_ndjson(content, schema=schema)) if schema else pl.DataFrame()


def _as_text(schema: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: pl.Struct(_as_text(dtype.to_schema()))
        if isinstance(dtype, pl.Struct) and 0 < len(dtype.fields) <= MOST_NESTED_KEYS
        else pl.String
        for key, dtype in schema.items()
    }


def _check_nesting(name: str, lines: pl.Series) -> None:
    suspects = lines.filter(lines.str.count_matches(r"[\[{]") > limits.NESTING)
    if suspects.is_empty():
        return
    # Each pass removes the innermost level, so a level that outlasts them all lies too deep.
    brackets = suspects.str.replace_all(_STRING, "").str.replace_all(r"[^\[\]{}]+", "")
    too_many = rf"[\[{{]{{{limits.NESTING + 1}}}"
    for _ in range(limits.NESTING):
        if brackets.str.contains(too_many).any():
            raise limits.deep_nesting(name)
        brackets = brackets.str.replace_many({"[]": "", "{}": ""})
    if brackets.str.contains(r"\[\]|\{\}").any():
        raise limits.deep_nesting(name)
