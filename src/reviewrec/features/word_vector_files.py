"""This module reads pretrained word vectors from a GloVe or word2vec file."""

import gzip
import zlib
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np
import torch

from reviewrec.errors import DataError
from reviewrec.features.word_vectors import standardize
from reviewrec.text.tokens import normalize
from reviewrec.text.vocabulary import Vocabulary

MAX_VECTOR_SIZE = 4096
_MAX_LINE = 32 * MAX_VECTOR_SIZE

_Entries = Iterator[tuple[bytes, bytes]]


def read_vectors(path: Path, vocabulary: Vocabulary) -> torch.Tensor:
    """Read the vocabulary's vectors, ``[words, size]``. Of several spellings of a word, the first is taken.

    A name that ends in ``.bin`` is word2vec's binary format. Any other is text: a word and its numbers on
    each line, with or without word2vec's header. ``.gz`` may follow either.
    """
    binary = path.name.lower().removesuffix(".gz").endswith(".bin")
    found: dict[int, np.ndarray] = {}
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            for word, values in (_binary_entries if binary else _text_entries)(cast(BufferedReader, file)):
                number = vocabulary.numbers.get(normalize(word.decode("utf-8-sig", "replace")))
                if number and number not in found:
                    vector = np.frombuffer(values, "<f4") if binary else np.array(values.split(), np.float32)
                    if not np.isfinite(vector).all():
                        raise ValueError("it holds a value that is not a finite number")
                    found[number] = vector
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise DataError(
            f"Cannot read word vectors from {path}: {error}. "
            "Give a GloVe or word2vec text file, or a binary word2vec file whose name ends in .bin."
        ) from error
    if not found:
        raise DataError(f"{path} has none of the reviews' words. Give vectors for the reviews' language.")
    known = torch.from_numpy(np.stack(list(found.values())))
    vectors = torch.zeros(len(vocabulary), known.shape[1])
    vectors[list(found)] = known
    return standardize(vectors, vectors.any(1))


def _checked(size: int) -> int:
    if not 1 <= size <= MAX_VECTOR_SIZE:
        raise ValueError(f"its vectors have {size:,} numbers, and 1 to {MAX_VECTOR_SIZE:,} are allowed")
    return size


def _text_entries(file: BufferedReader) -> _Entries:
    lines = filter(None, map(bytes.rstrip, iter(lambda: file.readline(_MAX_LINE), b"")))
    first = next(lines, b"")
    fields = first.split()
    has_header = len(fields) == 2 and fields[1].isdigit()
    size = _checked(int(fields[1]) if has_header else max(len(fields) - 1, 0))
    for entry, line in enumerate(lines if has_header else chain([first], lines), start=1):
        spaces = line.count(b" ")
        if spaces < size:
            raise ValueError(f"entry {entry:,} has fewer than {size} numbers")
        if spaces == size:  # with more, the entry is a phrase, which no token matches
            word, _, values = line.partition(b" ")
            yield word, values


def _binary_entries(file: BufferedReader) -> _Entries:
    count, size = map(int, file.readline(_MAX_LINE).split())
    width = 4 * _checked(size)
    buffer, at = b"", 0
    for entry in range(1, count + 1):
        if len(buffer) - at < _MAX_LINE:
            buffer, at = buffer[at:] + file.read(16 * _MAX_LINE), 0
        space = buffer.find(b" ", at)
        end = space + 1 + width
        if space < 0 or end > len(buffer):
            raise ValueError(f"it is cut short at entry {entry:,} of {count:,}")
        yield buffer[at:space].strip(), buffer[space + 1 : end]
        at = end
