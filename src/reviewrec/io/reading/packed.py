"""Split a file that has each row in one cell, joined by a mark that is not among the usual separators."""

from dataclasses import replace

from reviewrec.io.reading import limits
from reviewrec.io.reading.table import RawTable

_MARK = r"[^\w\s.,:/'\"!?()\[\]{}<>@&%$*+=\-\x{80}-\x{10ffff}]|\t"
_FEWEST_ROWS, _SAMPLE_ROWS = 5, 200


def unpacked(grid: RawTable) -> RawTable:
    """Split a lone column at a mark that nearly every row holds as often as the first, and at least twice."""
    if grid.frame.width > 1 or grid.frame.height < _FEWEST_ROWS:
        return grid
    cells = grid.frame.to_series()
    head = cells.head(_SAMPLE_ROWS)
    for mark in head[:1].str.extract_all(_MARK).explode().drop_nulls().unique(maintain_order=True):
        counts = head.str.count_matches(mark, literal=True)
        if counts[0] > 1 and (counts == counts[0]).sum() > 0.9 * len(head):
            limits.check_width(grid.name, width := counts[0] + 1)
            fields = cells.str.splitn(mark, width).struct.rename_fields(list(map(str, range(width))))
            return replace(grid, frame=fields.struct.unnest())
    return grid
