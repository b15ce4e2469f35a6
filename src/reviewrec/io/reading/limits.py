"""These limits bound the size of an input. Each is far above real files."""

from reviewrec.errors import DataError

FIELD_CHARACTERS = 1_000_000
LINE_CHARACTERS = 10 * FIELD_CHARACTERS
COLUMNS = 2_000
NESTING = 64
SHEET_CELLS = 50_000_000
FILE_BYTES = 64 * 2**30
DOCUMENT_BYTES = 4 * 2**30
CELL_BYTES = 16
EXPANSION = 100
ALWAYS_UNPACKED_BYTES = 64 * 2**20


def check_unpacked(name: str, packed: int, unpacked: int) -> None:
    """Refuse a file that is too large, or that unpacks out of proportion, as a zip bomb does."""
    limit = min(FILE_BYTES, max(ALWAYS_UNPACKED_BYTES, EXPANSION * packed))
    if unpacked > limit:
        raise DataError(
            f"{name} holds more than {limit >> 20:,} MB of data, the limit for a file of its size. "
            "If it really holds reviews, unpack it or split it into several files."
        )


def check_cells(name: str, size: int, cells: int) -> None:
    """Refuse a table with too many cells for its file's size. A cell takes memory even when it is empty."""
    check_unpacked(name, size, CELL_BYTES * cells)


def check_width(name: str, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > COLUMNS:
        raise DataError(f"{name} has more than {COLUMNS:,} columns, which is the limit. Remove unused ones.")


def long_field(place: str) -> DataError:
    """Build the error for a field that is too long."""
    return DataError(
        f"{place}: a field is longer than the limit of {FIELD_CHARACTERS:,} characters. "
        "Shorten it, or look for a quotation mark that is never closed."
    )


def deep_nesting(name: str) -> DataError:
    """Build the error for records that are nested too deeply."""
    return DataError(f"{name} is nested deeper than the limit of {NESTING} levels. Export flat records.")
