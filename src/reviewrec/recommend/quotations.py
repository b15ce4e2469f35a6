"""This module picks praise that a shop can print: whole, well-formed sentences in common words."""

from __future__ import annotations

import re

import numpy as np

from reviewrec.data.memo import while_alive
from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.evidence import OpinionGroups
from reviewrec.features.opinions.ngrams import BIGRAM, stems_of
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import OpinionStore
from reviewrec.text.clauses import CLAUSE, CONTRASTS, JOINERS, SENTENCE, Words
from reviewrec.text.vocabulary import UNKNOWN_WORD, Vocabulary

_SHORTEST, _LONGEST = 4, 24  # words
_BREVITY = (_SHORTEST, 7, 13, _LONGEST), (0.7, 1, 1, 0.3)
# A quotation needs this sentiment and this confidence in its topic, or the lower ones if no other has.
_BARS = (0.5, 0.75), (CLEAR, 0.6)
_COMMON_SHARE = 5e-6  # of all the words that the reader learned from
_MISSPELLING_RATIO, _MISSPELLING_SHARE = 10, 1e-4
# With one of these words, a sentence is a hope, a claim, or about some other product.
_HEDGES = """if hope hoping hopefully wish would might maybe probably supposed claims claim says advertised
    expected expecting thought want wanted looking trying than other others another instead unless until yet
    usually prone"""
# With one of these anywhere, a review may be gifted in words that no pattern knows, and others can be quoted.
_GIFT_WORDS = "gifted gifting gift complimentary sample samples sampling received recieved sent exchange"
_CONTINUING = "|".join(sorted({*JOINERS, "also", "because", "especially", "or", "then", "which"}))
# A sentence has only words and plain punctuation, starts with a capital, and ends with its mark or its line.
_WELL_FORMED = re.compile(
    r"[^\W\d_][\w\u0300-\u036f\u0900-\u0e7f ,'’%，、-]*[!！]{0,2}"
)  # with combining marks
_END = re.compile(r"(?<=[!！])|[.。](?!\.)|[ \t]?(?:\r|\n|$)")
_ILL_FORMED = re.compile(rf"\bi\b|[A-Z]{{4}}|[a-z][A-Z]| [ ,!-]|,\S|[a-z] It\b|^(?i:{_CONTINUING})\b")
# A comma may splice two sentences, a capital may be stray, and these words lean on another sentence.
_AWKWARD_MARKS = re.compile(r",| [A-Z]\w|\b(?:also|as well|too|them)\b|ooo")
_AWKWARD, _UNUSUAL = 0.6, 0.55  # factors for each such mark, and for each unusual pair of words


def quotations(
    store: OpinionStore,
    records: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray,
    count: int,
    reviews: Reviews,
) -> np.ndarray:
    """Give the best sentence to quote for each of ``count`` cells, or ``None``.

    Args:
        records: All the opinions of some reviews, in order.
        rows: The review that each opinion is in.
        cells: The cell that each may be quoted for, or -1.
    """
    if not (cells >= 0).any():
        return np.full(count, None)
    starts = np.flatnonzero((records["opener"] == SENTENCE) | (np.diff(rows, prepend=-1) != 0))
    sentence = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(records)))
    doubtful, tells_of_gift = _word_flags(store, records)
    # A clause starts after a colon, at a "but", and where contact details were masked.
    doubtful |= (records["sentiment"] <= -CLEAR) | (records["opener"] == CLAUSE)
    lengths = np.add.reduceat(records["length"], starts)
    fits = (lengths >= _SHORTEST) & (lengths <= _LONGEST) & ~np.logical_or.reduceat(doubtful, starts)
    sure, likely = (
        (records["sentiment"] >= warm) & (records["confidence"] >= least) for warm, least in _BARS
    )
    found = np.flatnonzero((cells >= 0) & fits[sentence] & likely & ~np.isin(rows, rows[tells_of_gift]))

    first, last = starts[sentence[found]], np.append(starts[1:], len(records))[sentence[found]] - 1
    spans = records["start"][first].tolist(), records["end"][last].tolist()
    texts = np.array(list(map(_well_formed, reviews.documents(rows[found]).to_list(), *spans)), dtype=object)
    kept = texts.astype(bool)
    sure = sure[found] & kept
    kept = np.flatnonzero(sure | (kept & ~np.isin(cells[found], cells[found[sure]])))
    chosen = found[kept]

    # Each opinion stands for its whole sentence, and its start for that sentence's place among the texts.
    wholes = records[chosen]
    wholes["opener"], wholes["start"] = SENTENCE, kept
    groups = OpinionGroups.of(store, wholes, rows[chosen], cells[chosen], count)
    places = groups.records["start"]
    length = lengths[sentence[found[places]]]
    on_topic = np.sqrt(groups.records["length"] / length)
    fluency = _AWKWARD ** np.array([len(_AWKWARD_MARKS.findall(text)) for text in texts[places]])
    fluency *= _UNUSUAL ** _unusual_pairs(store, records["first"][first[places]], length)
    fit = (0.3 + groups.words()[1]) * np.interp(length, *_BREVITY) * on_topic * fluency
    best = groups.typical(fit, reviews)
    return np.append(texts[places], np.array([None]))[best]


def _well_formed(document: str, start: int, end: int) -> str | None:
    """Cut a sentence out of a document, or give ``None`` if it is broken off or badly written."""
    text = document[start:end]
    is_whole = _WELL_FORMED.fullmatch(text) and not text[0].islower() and _END.match(document, end)
    return text if is_whole and not _ILL_FORMED.search(text) else None


def _unusual_pairs(store: OpinionStore, firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Count each sentence's pairs of words that the reader has not learned, or that are one word twice."""
    places, offsets = ranges(firsts, firsts + lengths)
    ids, breaks = store.ids[places], np.zeros(len(places), np.uint8)
    breaks[offsets[:-1]] = SENTENCE
    known = np.where(ids < len(store.reader.words.counts), ids, UNKNOWN_WORD)
    pairs = store.reader.ngrams.features(Words(known, np.empty((0, 2)), breaks, offsets))[:, BIGRAM]
    is_unusual = (pairs == 0) | ((ids == np.roll(ids, 1)) & (breaks == 0))
    return np.diff(np.append(0, is_unusual.cumsum())[offsets])


def _word_flags(store: OpinionStore, records: np.ndarray) -> np.ndarray:
    """Flag the opinions with a word that is unfit to quote, and those with one that tells of a gift."""
    places, offsets = ranges(records["first"], records["first"] + records["length"])
    numbers, common = store.splitter.numbers, _common_words_of(store.reader)
    listed = np.zeros((2, len(store.splitter.words)), dtype=bool)
    listed[0] = ~np.pad(common, (0, listed.shape[1] - len(common)))
    listed[0, [numbers[mark] for mark in "!！" if mark in numbers]] = False
    for own, words in zip(listed, ([*_HEDGES.split(), *CONTRASTS], _GIFT_WORDS.split()), strict=True):
        own[[numbers[word] for word in words if word in numbers]] = True
    return np.logical_or.reduceat(listed[:, store.ids[places]], offsets[:-1], axis=1)


@while_alive
def _common_words_of(reader: OpinionReader) -> np.ndarray:
    return common_words(reader.ngrams.vocabulary, reader.words.counts)


def common_words(vocabulary: Vocabulary, counts: np.ndarray) -> np.ndarray:
    """Flag the words that are in common use and are no likely misspellings.

    A misspelling is a fairly rare word that is a far commoner one with a letter dropped or two swapped.
    """
    stems, total = stems_of(vocabulary.words), counts.sum()
    common = counts >= _COMMON_SHARE * total
    for number in np.flatnonzero(counts >= _MISSPELLING_RATIO * max(1, _COMMON_SHARE * total)).tolist():
        most = min(counts[number] / _MISSPELLING_RATIO, _MISSPELLING_SHARE * total)
        for slip in _slips(vocabulary.words[number]):
            other = vocabulary.numbers.get(slip)
            if other and counts[other] <= most and stems[other] != stems[number]:
                common[other] = False
    return common


def _slips(word: str) -> list[str]:
    """Spell a word in each way that drops a letter or swaps two. A short word's would be other words."""
    cuts = [(word[:at], word[at:]) for at in range(1, len(word))] if len(word) > 3 else []
    dropped = [head + tail[1:] for head, tail in cuts]
    return dropped + [head[:-1] + tail[0] + head[-1] + tail[1:] for head, tail in cuts]
