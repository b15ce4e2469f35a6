"""This module opens the tables in a file. The content decides the format, as extensions mislead."""

import codecs
import io
import os
import re
import stat
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import BadZipFile, ZipFile

import polars as pl
from isal import igzip, isal_zlib

from reviewrec.data import memory_mapping
from reviewrec.errors import DataError, ReviewrecError, StorageError
from reviewrec.io.reading import limits
from reviewrec.io.reading.database import without_password
from reviewrec.io.reading.json_records import has_fields, read_fields, read_json
from reviewrec.io.reading.table import Opener, RawTable, ReadOptions, WrongTable, numbered

WINDOWS_CODE_PAGES = (1250, 1251, 1252, 1253, 1254, 1255, 1256, 932, 949)
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030", *(f"cp{n}" for n in WINDOWS_CODE_PAGES)]
ENCODING_SAMPLE_BYTES = 2**24
_BLOCK_BYTES = 2**17
FORMATS = "CSV, TSV, JSON, Parquet or .xlsx, which may be in gzip or zip"
_CORRUPTION_ERRORS: tuple[type[Exception], ...] = (
    EOFError,
    OSError,
    BadZipFile,
    RuntimeError,
    zlib.error,
    isal_zlib.error,
)  # type: ignore[assignment]


def open_file(path: Path, options: ReadOptions) -> Iterator[Opener]:
    """Yield a function for each table in the file, which reads it. A zip or a workbook can hold several."""
    name = str(path)
    with ExitStack() as stack:
        try:
            file: IO[bytes] = stack.enter_context(path.open("rb"))
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                file = stack.enter_context(_spooled(name, file, None))
        except StorageError:
            raise
        except OSError as error:
            shown = without_password(name)  # It may be a database's address in a form that is not known.
            raise DataError(f"Cannot read {shown}: {error.strerror}. Give the path of a file.") from None
        size = _size(file)
        limits.check_unpacked(name, size, size)
        with _explaining_damage(name):
            if not _starts_with(file, b"PK\x03\x04"):
                yield partial(_read_table, name, file, options, size)
                return
            archive = ZipFile(file)
            limits.check_unpacked(name, size, sum(member.file_size for member in archive.infolist()))
            if "xl/workbook.xml" in archive.namelist():
                from reviewrec.io.reading.workbook import open_sheets  # Other formats need not wait for it.

                file.seek(0)
                yield from open_sheets(name, file.read(), archive, options)
                return
            for member in archive.infolist():
                if not member.is_dir() and not PurePosixPath(member.filename).name.startswith("."):
                    label = f"{name}/{member.filename}"
                    with archive.open(member) as stream, _spooled(label, stream, None) as content:
                        yield partial(_read_table, label, content, options, member.compress_size)


def _damaged(name: str) -> DataError:
    return DataError(f"{name} is cut off, damaged or locked by a password. Download or export it again.")


@contextmanager
def _explaining_damage(name: str) -> Iterator[None]:
    try:
        yield
    except ReviewrecError:
        raise
    except _CORRUPTION_ERRORS:
        raise _damaged(name) from None


def _size(file: IO[bytes]) -> int:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    return size


def _starts_with(file: IO[bytes], mark: bytes) -> bool:
    file.seek(0)
    start = file.read(len(mark))
    file.seek(0)
    return start == mark


def _blocks(stream: IO[bytes] | io.BufferedIOBase) -> Iterator[bytes]:
    """Small blocks reuse their memory, which is quicker than taking fresh pages."""
    return iter(partial(stream.read, _BLOCK_BYTES), b"")


@contextmanager
def _spooled(
    name: str, stream: IO[bytes] | io.BufferedIOBase, source: IO[bytes] | None
) -> Iterator[IO[bytes]]:
    """Make a seekable copy. One that unpacks a ``source`` stops once it grows out of proportion."""
    # Through SpooledTemporaryFile, each line that is read would cost a call in Python.
    with ExitStack() as stack:
        content: IO[bytes] = stack.enter_context(io.BytesIO())
        for block in _blocks(stream):
            try:
                if isinstance(content, io.BytesIO) and content.tell() > memory_mapping.LARGE // 4:
                    with content as held:
                        content = stack.enter_context(tempfile.TemporaryFile())
                        content.write(held.getvalue())
                content.write(block)
            except OSError as error:
                raise memory_mapping.disk_full_error(error) from error
            limits.check_unpacked(name, (source or content).tell(), content.tell())
        content.seek(0)
        yield content


def _read_table(name: str, file: IO[bytes], options: ReadOptions, packed: int) -> RawTable:
    with ExitStack() as stack:
        if _starts_with(file, b"\x1f\x8b"):
            with _explaining_damage(name):
                file = stack.enter_context(_spooled(name, igzip.IGzipFile(fileobj=file), file))
        if _starts_with(file, b"PAR1"):
            return _read_parquet(name, file, packed)
        if limits.CELL_BYTES * _size(file) > limits.EXPANSION * packed:
            limits.check_cells(name, packed, sum(b.count(b"\n") + b.count(b",") for b in _blocks(file)))
        return _read_text(name, file, options)


def _read_parquet(name: str, file: IO[bytes], packed: int) -> RawTable:
    def checked(parts: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        total = 0
        for part in parts:
            sizes = part.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum())
            limits.check_unpacked(name, packed, total := total + sum(column.item() for column in sizes))
            yield part

    try:
        scan = pl.scan_parquet(file)
        limits.check_width(name, len(scan.collect_schema()))
        limits.check_cells(name, packed, scan.select(pl.len()).collect().item())
        frame = memory_mapping.concat_frames(checked(memory_mapping.parquet_parts(scan)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise _damaged(name) from None
    return RawTable(name, frame, numbered(frame.height), "row")


def _read_text(name: str, file: IO[bytes], options: ReadOptions) -> RawTable:
    file.seek(0)
    encoding = options.encoding or _encoding_of(name, file)
    # UTF is recognised exactly, so an encoding that was named before replaces only a guess.
    if not options.encoding and not encoding.lower().startswith("utf"):
        encoding = next((recipe.encoding for recipe in options.recipes if recipe.encoding), encoding)
    encoding = codecs.lookup(encoding).name
    file.seek(0)
    try:
        text = io.TextIOWrapper(file, "utf-8-sig" if encoding == "utf-8" else encoding)
        start = text.read(2**12)
        text.seek(0)
        if len(re.findall(r"[\x00-\x08\x0e-\x1a]", start)) > 4 + len(start) // 50:
            raise _not_text(name)
        if re.match(r"\s*<(!doctype|html|\?xml)", start, re.IGNORECASE):
            raise WrongTable(f"{name} is a web page or XML, not a table. Give a file in {FORMATS}.")
        is_json = re.match(r"(\s|//.*\n|```.*\n)*(\{|\[\s*([\[\]{\"]|//))", start)
        with text:
            if is_json or has_fields(start, options):
                table = (read_json if is_json else read_fields)(name, text, options)
            else:
                from reviewrec.io.reading.delimited import read_delimited  # JSON need not wait for it.

                table = read_delimited(name, text, options)
        return replace(table, encoding=encoding)
    except UnicodeError as error:
        if re.search("unexpected end|truncated data|incomplete", str(error)):
            raise _damaged(name) from None
        raise DataError(
            f"{name} is not in the encoding {encoding} throughout. Save it as UTF-8, or name its encoding, "
            "as in --encoding cp1252."
        ) from None


def _encoding_of(name: str, file: IO[bytes]) -> str:
    if all(map(bytes.isascii, islice(_blocks(file), ENCODING_SAMPLE_BYTES // _BLOCK_BYTES))):
        return "utf-8"
    file.seek(0)
    data = file.read(ENCODING_SAMPLE_BYTES + 4)
    if _is_plain_utf8(data[:ENCODING_SAMPLE_BYTES]):
        return "utf-8"
    import chardet

    found = chardet.detect(
        data, max_bytes=ENCODING_SAMPLE_BYTES, include_encodings=ENCODINGS, no_match_encoding=None
    )
    if found["encoding"] is None:
        raise _not_text(name)
    return found["encoding"]


def _is_plain_utf8(sample: bytes) -> bool:
    """Tell whether some bytes are UTF-8 beyond doubt, which spares loading chardet. Their end may be cut."""
    if sample.startswith(codecs.BOM_UTF8) or b"\0" in sample:
        return False
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(sample).isascii()
    except UnicodeDecodeError:
        return False


def _not_text(name: str) -> WrongTable:
    return WrongTable(
        f"{name} is a binary file, or text in an unusual encoding. Give a file in {FORMATS}, "
        "or name the encoding, as in --encoding cp1251."
    )
