"""Blank the words of saved vocabularies that only removed reviews held."""

import numpy as np
import polars as pl

from reviewrec.data.reviews import documents_of
from reviewrec.features.opinions.corpus import MOST_CHARACTERS
from reviewrec.text.clauses import WordSplitter
from reviewrec.text.masking import blanked
from reviewrec.text.tokens import number_tokens
from reviewrec.text.vocabulary import Vocabulary, WordArray

_ROWS_AT_ONCE = 5_000


def without_own_words(
    arrays: dict[str, np.ndarray], erased: pl.DataFrame, remaining: pl.DataFrame
) -> dict[str, np.ndarray]:
    """Give the word arrays that spell a word found only in the erased reviews, with it blank.

    The words keep their numbers. No remaining review holds them, so no prediction changes.
    """
    vocabularies = {
        name: Vocabulary.from_array(arrays[name]) for name in arrays if isinstance(arrays[name], WordArray)
    }
    if not vocabularies:
        return {}
    own = _words(erased) & set().union(*(vocabulary.words for vocabulary in vocabularies.values()))
    # Searching is far quicker than tokenising, and finds nearly every other use. The second pass makes sure.
    for searching in (True, False):
        for part in remaining.iter_slices(_ROWS_AT_ONCE):
            if not own:
                return {}
            spelled = pl.col("title", "text").str.contains_any(list(own), ascii_case_insensitive=True)
            own -= _words(part.filter(pl.any_horizontal(spelled))) if searching else _tokens(part)
    return {
        name: Vocabulary(["" if word in own else word for word in vocabulary.words[1:]]).to_array()
        for name, vocabulary in vocabularies.items()
        if not own.isdisjoint(vocabulary.words)
    }


def _words(frame: pl.DataFrame) -> set[str]:
    """Give the tokens, and the words as topics are learned from them.

    Those differ where Chinese characters are joined, where personal details are masked, and where a long
    review is cut off.
    """
    documents, splitter = documents_of(frame), WordSplitter([])
    cuts = [frame.select("signed", text=texts) for texts in (documents, documents.str.head(MOST_CHARACTERS))]
    distinct = pl.concat(cuts).unique()
    splitter.split_all(blanked(distinct["text"], distinct["signed"]))
    return _tokens(frame).union(splitter.words)


def _tokens(frame: pl.DataFrame) -> set[str]:
    seen: dict[str, int] = {}
    number_tokens(documents_of(frame), None, lambda word: seen.setdefault(word, 0))
    return set(seen)
