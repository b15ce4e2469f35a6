"""This module packs the opinions of the known reviews into arrays for a model folder, and unpacks them."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reviewrec.data.arrays import Arrays
from reviewrec.data.ragged import offsets_of, slices
from reviewrec.features.opinions.classifier import OPINION
from reviewrec.kernels.allocation import empty
from reviewrec.kernels.jit import kernel
from reviewrec.text.vocabulary import Vocabulary

_FIELDS = [name for name in OPINION.names or () if name != "first"]
_RECORDS_IN_CACHE = 16_000  # so that filling them field by field takes one pass through memory


class OpinionBatch(NamedTuple):
    """Text ``t`` has ``records[starts[t]:ends[t]]``, whose ``first`` is a place in the word ``ids``."""

    records: np.ndarray
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    discloses_gift: np.ndarray


def pack(batch: OpinionBatch, words: list[str]) -> Arrays:
    """Give the arrays of these texts alone. They hold no word of any other, such as an erased review."""
    numbers = np.full(len(words), -1, dtype=np.int32)
    own = _compacted(batch, numbers)
    used = np.argsort(numbers)[np.count_nonzero(numbers < 0) :]
    return {name: own.records[name] for name in _FIELDS} | {
        "counts": (own.ends - own.starts).astype(np.int32),
        "discloses_gift": own.discloses_gift > 0,
        "ids": own.ids.astype(np.min_scalar_type(len(used))),
        "words": Vocabulary([words[word] for word in used]).to_array(),
    }


def unpack(arrays: Arrays, texts: np.ndarray, numbers_of: Callable[[list[str]], np.ndarray]) -> OpinionBatch:
    """Take back some of the texts that ``pack`` was given, with their words numbered by ``numbers_of``."""
    records = np.empty(len(arrays["length"]), dtype=OPINION)
    columns = {name: arrays[name] for name in _FIELDS} | {"first": offsets_of(arrays["length"])[:-1]}
    for part in slices(len(records), _RECORDS_IN_CACHE):
        for name, column in columns.items():
            records[name][part] = column[part]
    offsets = offsets_of(arrays["counts"])
    numbers = numbers_of(Vocabulary.from_array(arrays["words"]).words[1:])
    own = offsets[texts], offsets[texts + 1], arrays["discloses_gift"][texts]
    if 2 * len(texts) > len(arrays["counts"]):  # leaving out the others would save little, and cost a copy
        return OpinionBatch(records, _renumbered(arrays["ids"], numbers), *own)
    return _compacted(OpinionBatch(records, arrays["ids"].astype(np.int32), *own), numbers)


def _compacted(batch: OpinionBatch, numbers: np.ndarray) -> OpinionBatch:
    offsets = offsets_of(batch.ends - batch.starts)
    records = np.empty(offsets[-1], dtype=OPINION)
    ids = _copy(batch.records, batch.ids, batch.starts.copy(), batch.ends.copy(), numbers, records)
    return OpinionBatch(records, ids, offsets[:-1], offsets[1:], batch.discloses_gift)


@kernel
def _renumbered(ids: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    return numbers[ids]  # for which NumPy would first copy the ids to 64 bits


@kernel
def _copy(
    records: np.ndarray,
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    numbers: np.ndarray,
    copies: np.ndarray,
) -> np.ndarray:
    """Fill ``copies`` with some texts' records, and return their words. A word numbered -1 gets a number."""
    count = size = unused = 0
    for text in range(len(starts)):
        for place in range(starts[text], ends[text]):
            copies[count] = records[place]
            count, size = count + 1, size + records[place].length
    own, size = empty(size, np.int32), 0
    for place in range(count):
        first, copies[place].first = copies[place].first, size
        for token in range(np.uint64(first), np.uint64(first + copies[place].length)):
            word = np.uint32(ids[token])
            if numbers[word] < 0:
                numbers[word], unused = unused, unused + 1
            own[np.uint64(size)], size = numbers[word], size + 1
    return own
