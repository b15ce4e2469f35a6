"""Every learned component is saved as a dict of named arrays."""

from typing import Any

import numpy as np

Arrays = dict[str, np.ndarray]


def with_prefix(arrays: Arrays, prefix: str) -> Arrays:
    """Select the arrays whose names start with ``prefix``, and strip it from their names."""
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def as_rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Turn arrays and Polars series into a dict for each row. For a few rows, a table would cost far more."""
    lists = (each.tolist() if isinstance(each, np.ndarray) else each.to_list() for each in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]
