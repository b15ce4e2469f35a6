"""This module appends to a Polars table repeatedly, without letting its chunks pile up."""

import io

import numpy as np
import polars as pl

_MOST_CHUNKS = 8
_RATIO = 4
_SMALL_ROWS = 1_000


def append_rows(frame: pl.DataFrame, more: pl.DataFrame) -> pl.DataFrame:
    """Append rows to a table.

    Once there are many chunks, the last ones are merged, so that sizes fall off geometrically.
    """
    frame = frame.vstack(more)
    if frame.n_chunks() <= _MOST_CHUNKS:
        return frame
    lengths = np.array(frame.to_series().chunk_lengths())
    after = len(frame) - np.cumsum(lengths)
    start = int(lengths[: np.argmax(lengths <= _RATIO * after)].sum())
    tail = frame[start:].rechunk()
    if len(tail) <= _SMALL_ROWS:  # rechunking leaves each text in the buffer that it arrived in
        tail = pl.read_ipc(io.BytesIO(tail.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue()))
    return frame[:start].vstack(tail) if start else tail
