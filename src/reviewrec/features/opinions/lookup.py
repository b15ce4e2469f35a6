"""This module finds the topic that a caller means."""

import polars as pl

from reviewrec.errors import DataError
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import Opinions


def topic_number(reader: OpinionReader, asked: str) -> int:
    """Find a topic by its name in any letter case, or else by words that are on it, such as "the pump"."""
    names, asked = [name.casefold() for name in reader.topics], str(asked)
    if asked.strip().casefold() in names:
        return names.index(asked.strip().casefold())
    if len(found := Opinions.of_texts(reader, pl.Series([asked])).mentions().topic):
        return int(found[0])
    raise DataError(f"There is no topic {asked[:50]!r}. The topics are {', '.join(reader.topics) or 'none'}.")
