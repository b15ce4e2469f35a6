"""From a path to the tables in it. The content decides the format, as extensions mislead."""

import codecs
import io
import re
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

import polars as pl
from isal import igzip, isal_zlib

from reviewrec.data.reading import limits
from reviewrec.data.reading.delimited import read_delimited
from reviewrec.data.reading.json_records import read_json
from reviewrec.data.reading.table import Opener, Request, Table, WrongTable, numbered
from reviewrec.data.reading.workbook import open_sheets
from reviewrec.errors import DataError

WINDOWS_CODE_PAGES = (1250, 1251, 1252, 1253, 1254, 1255, 1256, 932, 949)
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030", *(f"cp{n}" for n in WINDOWS_CODE_PAGES)]
ENCODING_SAMPLE_BYTES = 2**24
FORMATS = "CSV, TSV, JSON, Parquet or .xlsx, which may be in gzip or zip"
_DAMAGE: tuple[type[Exception], ...] = (
    EOFError,
    OSError,
    BadZipFile,
    RuntimeError,
    zlib.error,
    isal_zlib.error,
)  # type: ignore[assignment]


def open_file(path: Path, request: Request) -> Iterator[Opener]:
    """A function for each table in the file, which reads it. A zip or a workbook can hold several."""
    name = str(path)
    try:
        with path.expanduser().open("rb") as file:
            data = _read_all(name, file)
    except OSError as error:
        raise DataError(f"Cannot read {name}: {error.strerror}. Give the path of a file.") from None
    try:
        if not data.startswith(b"PK\x03\x04"):
            yield partial(_read_table, name, data, request, len(data))
            return
        archive = ZipFile(io.BytesIO(data))
        limits.check_unpacked(name, len(data), sum(member.file_size for member in archive.infolist()))
        if "xl/workbook.xml" in archive.namelist():
            yield from open_sheets(name, data, archive, request)
            return
        for member in archive.infolist():
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith("."):
                content = archive.read(member)
                yield partial(
                    _read_table, f"{name}/{member.filename}", content, request, member.compress_size
                )
    except _DAMAGE:
        raise _damaged(name) from None


def _damaged(name: str) -> DataError:
    return DataError(f"{name} is cut off, damaged or locked by a password. Download or export it again.")


def _read_all(name: str, stream: IO[bytes] | io.BufferedIOBase, source: IO[bytes] | None = None) -> bytes:
    """If the stream unpacks a ``source``, it is stopped as soon as it grows out of proportion."""
    content = io.BytesIO()
    while block := stream.read(2**24):
        content.write(block)
        limits.check_unpacked(name, (source or content).tell(), content.tell())
    return content.getvalue()


def _read_table(name: str, data: bytes, request: Request, packed: int) -> Table:
    if data.startswith(b"\x1f\x8b"):
        source = io.BytesIO(data)
        try:
            data = _read_all(name, igzip.IGzipFile(fileobj=source), source)
        except _DAMAGE:
            raise _damaged(name) from None
    if data.startswith(b"PAR1"):
        return _read_parquet(name, data, packed)
    if limits.CELL_BYTES * len(data) > limits.EXPANSION * packed:
        limits.check_cells(name, packed, data.count(b"\n") + data.count(b","))
    return _read_text(name, data, request)


def _read_parquet(name: str, data: bytes, packed: int) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        limits.check_width(name, len(scan.collect_schema()))
        limits.check_cells(name, packed, scan.select(pl.len()).collect().item())
        frame = scan.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise _damaged(name) from None
    text_bytes = frame.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum())
    limits.check_unpacked(name, packed, sum(column.item() for column in text_bytes))
    return Table(name, frame, numbered(frame.height), "row")


def _read_text(name: str, data: bytes, request: Request) -> Table:
    encoding = codecs.lookup(request.encoding or _encoding_of(name, data)).name
    try:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig" if encoding == "utf-8" else encoding)
        start = text.read(2**12)
        text.seek(0)
        if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > 4 + len(start) // 50:
            raise _not_text(name)
        if re.match(r"\s*<(!doctype|html|\?xml)", start, re.IGNORECASE):
            raise WrongTable(f"{name} is a web page or XML, not a table. Give a file in {FORMATS}.")
        is_json = re.match(r"(\s|//.*\n|```.*\n)*(\{|\[\s*[\[\]{])", start)
        return replace((read_json if is_json else read_delimited)(name, text, request), encoding=encoding)
    except UnicodeError as error:
        if re.search("unexpected end|truncated data|incomplete", str(error)):
            raise _damaged(name) from None
        raise DataError(
            f"{name} is not in the encoding {encoding} throughout. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252."
        ) from None


def _encoding_of(name: str, data: bytes) -> str:
    if data[:ENCODING_SAMPLE_BYTES].isascii():
        return "utf-8"
    import chardet

    found = chardet.detect(
        data, max_bytes=ENCODING_SAMPLE_BYTES, include_encodings=ENCODINGS, no_match_encoding=None
    )
    if found["encoding"] is None:
        raise _not_text(name)
    return found["encoding"]


def _not_text(name: str) -> WrongTable:
    return WrongTable(
        f"{name} is a binary file, or text in an unusual encoding. Give a file in {FORMATS}, "
        "or name the encoding, as in --encoding cp1251."
    )
