"""Write and view files in the safetensors format. Its library would copy every array twice each way."""

import json
from typing import IO, Any

import numpy as np

from reviewrec.data.arrays import Arrays

_TYPES = {"BOOL": np.dtype(bool), "F16": np.dtype("<f2"), "F32": np.dtype("<f4"), "F64": np.dtype("<f8")}
_TYPES |= {f"{kind.upper()}{8 * size}": np.dtype(f"<{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)}
_NAMES = {dtype: name for name, dtype in _TYPES.items()}


def write_arrays(arrays: Arrays, file: IO[bytes]) -> None:
    """Write a header and then the arrays, the widest types first, so that each is aligned."""
    names = sorted(arrays, key=lambda name: (-arrays[name].itemsize, name))
    entries, end = {}, 0
    for name in names:
        array = arrays[name]
        offsets = end, (end := end + array.nbytes)
        entries[name] = {"dtype": _NAMES[array.dtype], "shape": array.shape, "data_offsets": offsets}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    file.write(len(header).to_bytes(8, "little") + header)
    for name in names:
        file.write(np.ascontiguousarray(arrays[name]).ravel().data)


def arrays_in(content: Any) -> Arrays:
    """Give the arrays in a file's bytes, as views of them. A false header raises ``ValueError``."""
    data = np.frombuffer(content, np.uint8)
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    try:
        return {
            name: data[start:][slice(*entry["data_offsets"])]
            .view(_TYPES[entry["dtype"]])
            .reshape(entry["shape"])
            for name, entry in json.loads(data[8:start].tobytes()).items()
        }
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"a file of arrays has a false header ({error!r})") from error
