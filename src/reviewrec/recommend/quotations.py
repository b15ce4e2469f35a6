"""This module picks praise that a shop can print: a whole, well-formed sentence that says something specific.

A reason reads well with no quotation, so a doubtful sentence is never used. A quotation:

- names what the reason claims, and has a second word that belongs to some topic, unlike "I love the jar";
- holds no complaint, hedge or shouting, and does not lean on the sentence before it;
- has only words that are common in the shop's reviews, in pairs that other reviewers have used too, which
  keeps out most slips and run-on sentences. A wrong word that is spelled correctly can still get through.
"""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reviewrec.data.memo import while_alive
from reviewrec.data.ragged import places_in_groups, ranges
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.costs import CLEAR
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.ngrams import BIGRAM, SIGNED_WORD, stems_of
from reviewrec.features.opinions.reader import OpinionReader
from reviewrec.features.opinions.table import OpinionStore
from reviewrec.recommend.wording import praised_for
from reviewrec.text.clauses import CLAUSE, CONTRASTS, JOINERS, SENTENCE, Words
from reviewrec.text.vocabulary import UNKNOWN_WORD, Vocabulary

_SHORTEST, _LONGEST = 4, 18  # words
_BREVITY = (_SHORTEST, 7, 11, _LONGEST), (0.7, 1, 1, 0.4)
_WARM, _SURE = 0.5, 0.6  # the least sentiment, and the least confidence in the topic
_TOPICAL, _ON_TOPIC = 0.35, 0.45  # the least relevance of a word to some topic, and to the one claimed
_DESCRIPTIVE = 0.35  # the least sentiment of a word that praises
_NAMING, _NAMED = 0.25, 0.7  # the least relevance of a topic's name, and the least that it then counts for
_ROOT = 5  # letters, which "moisture" and "moisturizing" share
_LIGHT_WORDS = ("feel", "feeling", "gives", "keeping", "leaving")  # these claim nothing by themselves
_DETAIL = 0, 0, 0.7, 1  # the factors for none, one, two and more topical words
_FLUENCY = 1, 0.3, 0  # and for none, one and more unusual pairs of words
_AWKWARD = 0.6  # the factor for each comma, stray capital, second "and", missing subject or bare verdict
_AFTERTHOUGHT = 0.6  # the factor where a sentence opens on another topic
_MOST_READ = 12  # sentences of a cell
_LEAST_SCORE = 0.06
_ZIPF, _BELOW_CHANCE = 1 / 8, 0.3  # the nth commonest pair of words is about 1 / 8n of all
_COMMON_SHARE = 1e-5  # of all the words that the reader learned from
_MISSPELLING_RATIO, _MISSPELLING_SHARE = 10, 1e-4
_VERB_SHARE = 0.02  # of a word's uses, that its form in "ing" has if it is a verb
_JOINED_SHARE = 0.1  # of the uses of a compound's rarer part
# With one of these words, a sentence is a hope, a claim or faint praise, or is about something else.
_HEDGES = """if hope hoping hopefully wish would might maybe probably supposed claims claim says advertised
    expected expecting thought want wanted looking trying than other others another instead unless until yet
    usually prone excited seem seems seemed slight slightly somewhat almost nearly fairly ok okay decent
    enough wait will continue also too both he she his her"""
# These are often written for "supple", "lose", "effect" and "definitely", or lack an apostrophe.
_CONFUSED = "subtle loose affect affective defiantly cant wont dont doesnt didnt isnt im ive"
# With one of these anywhere, a review may be gifted in words that no pattern knows, and others can be quoted.
_GIFT = re.compile(r"gift|complimentary|sampl|rec(?:ei|ie)ved|\bsent\b|exchange")
_CONTINUING = (
    "|".join(sorted(JOINERS)) + r"|because|especially|even|first|now|or|second|so\sfar|still|then|which"
)
_SUBJECTS = "It|Th|My|Our"
_LINKS = "and|as|because|how|like|since|so|that|think|what|when|which|while|after|before|time|way"
# A sentence has only words, combining marks and plain punctuation, and ends with its mark or its line.
_WELL_FORMED = re.compile(r"[^\W\d_][\w\u0300-\u036f\u0900-\u0e7f ,'’%，、-]*[!！]?")
_END = re.compile(r"(?<=[!！])|[.。](?!\.)|[ \t]?(?:\r|\n|$)")
_ILL_FORMED = re.compile(
    rf"""\bi\b | [A-Z]{{4}} | [a-z][A-Z] | \s[\s,!-] | ,\S | (\w)\1\1 | ^Its\b  # badly typed
    | \s[A-Z][a-z]$  # cut at an abbreviation
    | (?i:\b(\w+),?\s\2\b | \b(\w{{5,}})\b.*\b\3\b)  # a word twice
    | ^(?i:{_CONTINUING})\b | as\swell!*$  # leaning on another sentence
    | \b(?:an?|the)\s\w+\slike\s  # with no hyphen, as in "a gel like texture"
    | ^I\s(?:am|had|have|use)\b  # about its writer
    | ^(?:It|This|My\s\w+(?<!s))\s(?:feel|look|make|leave|so|very)\b  # with no verb that agrees
    | \w[^isu'’]s\s(?:appears|feels|has|is|looks|was)\b
    | \b(?:for|of|with)\sthis\s\w+\s\w+[^su]s!*$  # "this" before a plural
    # Two sentences run together:
    | ,\s(?:I|it|its|my|the|they|this|we)\b | \s(?:It|The|This|My|Very|Great|Good)\b
    | ,(?!.*\sand\s) | \b(?:keep|leave|make|left|made)s?\s(?:my|the|your)\s\w+,  # a comma that is in no list
    | \b(?!(?:{_LINKS})\s)\w+\s(?:I|we|they|it['’]s|it\s(?:\w+s(?<!ss)|did|felt|left|made|really))\b
    | \b(?:is|are|was|were)\s(?:(?!(?:{_LINKS})\s)[\w-]+\s)+(?:is|are|was|were)\b
    """,
    re.VERBOSE,
)
_AWKWARD_MARKS = re.compile(
    rf",| which | [A-Z][A-Za-z]| and (?=.* and )|^(?!{_SUBJECTS})|(?:love|recommend) (?:it|this)!*$"
)


class _WordTables(NamedTuple):
    """These tables have a row for each word that a reader knows.

    Attributes:
        is_fit: Whether a quotation may hold it.
        is_topical: Whether it belongs to some topic, as "pump" does and "great" does not.
        evidence: How well it shows each topic, from 0 to 1, ``[V, T]``.
    """

    is_fit: np.ndarray
    is_topical: np.ndarray
    evidence: np.ndarray


def quotations(
    store: OpinionStore,
    records: np.ndarray,
    rows: np.ndarray,
    cells: np.ndarray,
    count: int,
    reviews: Reviews,
) -> tuple[np.ndarray, np.ndarray]:
    """Give the best sentence to quote for each of ``count`` cells, or ``None``, and its score from 0 to 1.

    Args:
        records: All the opinions of some reviews, in order.
        rows: The review that each opinion is in.
        cells: The cell that each may be quoted for, or -1.
    """
    quotes, best = np.full(count, None), np.zeros(count)
    found = np.flatnonzero((cells >= 0) & (records["sentiment"] >= _WARM) & (records["confidence"] >= _SURE))
    if not len(found):
        return quotes, best
    opens = records["opener"] == SENTENCE
    opens[0], opens[1:] = True, opens[1:] | (rows[1:] != rows[:-1])
    starts, sentence = np.flatnonzero(opens), opens.cumsum()[found] - 1
    first, last = starts[sentence], np.append(starts[1:], len(records))[sentence] - 1
    # A clause starts after a colon, at a "but", and where personal details were masked.
    is_broken = (records["sentiment"] <= -CLEAR) | (records["opener"] == CLAUSE)
    lengths = np.add.reduceat(records["length"], starts)[sentence]
    scores = _scores(store, records[found], records["first"][first], lengths)
    scores *= ~np.logical_or.reduceat(is_broken, starts)[sentence]

    order = np.lexsort((-scores, cells[found]))
    ranks = places_in_groups(cells[found[order]])
    read = order[(ranks < _MOST_READ) & (scores[order] > _LEAST_SCORE)]
    for cell, score, document, start, end in zip(
        cells[found[read]].tolist(),
        scores[read].tolist(),
        reviews.documents(rows[found[read]]).to_list(),
        records["start"][first[read]].tolist(),
        records["end"][last[read]].tolist(),
        strict=True,
    ):
        polished = score > best[cell] and score * _polish(document, start, end, store.reader)
        if polished > max(best[cell], _LEAST_SCORE):
            best[cell], quotes[cell] = polished, document[start:end]
    return quotes, best


def name_their_topics(store: OpinionStore, opinions: np.ndarray) -> np.ndarray:
    """Flag the opinions that have a word for what praise on their topic claims."""
    evidence = _word_tables(store.reader).evidence
    ids, owners = store.words_in(opinions)
    names = evidence[np.where(ids < len(evidence), ids, UNKNOWN_WORD), opinions["topic"][owners]] >= _ON_TOPIC
    return np.bincount(owners[names], minlength=len(opinions)) > 0


def _scores(store: OpinionStore, praise: np.ndarray, firsts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Score each opinion's sentence, which has these words in the store, with 0 if it is unfit to quote."""
    reader = store.reader
    tables, (places, offsets) = _word_tables(reader), ranges(firsts, firsts + lengths)
    ids, starts = store.ids[places], offsets[:-1]
    is_word = (ids != store.splitter.numbers.get("!", -1)) & (ids != store.splitter.numbers.get("！", -1))
    ids[ids >= len(tables.is_fit)] = UNKNOWN_WORD
    breaks = np.zeros(len(ids), np.uint8)
    breaks[starts] = SENTENCE
    features = reader.ngrams.features(Words(ids, np.empty((0, 2)), breaks, offsets))
    pairs = features[:, BIGRAM]
    is_slip = _are_too_rare(reader.words.counts, ids, pairs) & (breaks == 0)
    unfit, topical, unusual = (
        np.add.reduceat(flags & is_word, starts, dtype=np.int64)
        for flags in (~tables.is_fit[ids] | is_slip, tables.is_topical[ids], pairs == 0)
    )
    # The topic must be shown, and praised, within the opinion's own part of the sentence.
    own = np.repeat(praise, lengths)
    is_own = (places >= own["first"]) & (places < own["first"] + own["length"])
    evidence, warmth = (
        np.maximum.reduceat(is_own * each, starts)
        for each in (tables.evidence[ids, own["topic"]], reader.outspoken.ravel()[features[:, SIGNED_WORD]])
    )
    return (
        ((unfit == 0) & (evidence >= _ON_TOPIC) & (warmth >= _DESCRIPTIVE))
        * (evidence * praise["sentiment"] * praise["confidence"] * praise["length"] / lengths)
        * np.interp(lengths, *_BREVITY, left=0, right=0)
        * np.where(praise["first"] == firsts, 1, _AFTERTHOUGHT)
        * np.take(_DETAIL, topical, mode="clip")
        * np.take(_FLUENCY, unusual, mode="clip")
    )


def _are_too_rare(counts: np.ndarray, ids: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Flag the words that follow the one before far less often than by chance, as in "makes me skin soft".

    A reader numbers its pairs from the commonest, so Zipf's law gives their counts roughly.
    """
    total = counts.sum()
    shares = counts[ids] / total
    uses = np.where(pairs > 0, _ZIPF * total / np.maximum(pairs, 1), 1)
    return uses < _BELOW_CHANCE * total * shares * np.append(0, shares[:-1])


def _polish(document: str, start: int, end: int, reader: OpinionReader) -> float:
    """Give a factor for how a sentence is written, which is 0 if it is broken off, ill-formed or gifted."""
    text = document[start:end]
    is_whole = _WELL_FORMED.fullmatch(text) and not text[0].islower() and _END.match(document, end)
    if not is_whole or _ILL_FORMED.search(text) or _GIFT.search(document.lower()):
        return 0.0
    words = text.lower().rstrip("!").split()
    if any(_is_one_word(*pair, reader) for pair in pairwise(words)):
        return 0.0
    if not re.match(f"{_SUBJECTS}|We ", text) and _is_bare_verb(words[0], reader):
        return 0.0
    return _AWKWARD ** len(_AWKWARD_MARKS.findall(text))


def _is_one_word(first: str, second: str, reader: OpinionReader) -> bool:
    """Say whether reviewers usually write one word for two, as for "light weight" and "more soft"."""
    joined = _uses(f"{second}er" if first == "more" else first + second, reader)
    if not joined or min(len(first), len(second)) < 3:
        return False
    return joined > _JOINED_SHARE * min(_uses(first, reader), _uses(second, reader))


def _is_bare_verb(word: str, reader: OpinionReader) -> bool:
    """Say whether a sentence that opens with this word is an order or a scrap, as "Stay in tune" is."""
    return _uses(f"{word.removesuffix('e')}ing", reader) > _VERB_SHARE * _uses(word, reader)


def _uses(word: str, reader: OpinionReader) -> int:
    number = reader.ngrams.vocabulary.numbers.get(word)
    return int(reader.words.counts[number]) if number else 0


@while_alive
def _word_tables(reader: OpinionReader) -> _WordTables:
    vocabulary, stems = reader.ngrams.vocabulary, np.array(reader.ngrams.stems)
    is_fit = common_words(vocabulary, reader.words.counts)
    unfit = *_HEDGES.split(), *_CONFUSED.split(), *CONTRASTS
    is_fit[[vocabulary.numbers.get(word, UNKNOWN_WORD) for word in unfit]] = False
    is_fit[UNKNOWN_WORD] = False
    relevance = np.zeros((len(stems), len(reader.topics)), np.float32)
    relevance[: len(reader.words.relevance)] = reader.words.relevance / 255
    # "Strings" often comes up with tuning, and "lathers" with cleaning, but neither shows the praise claimed.
    roots = np.array([stem[:_ROOT] for stem in stems])
    is_name = np.column_stack([np.isin(roots, _claimed_roots(topic)) for topic in reader.topics])
    is_name &= relevance >= _NAMING
    # Where no word names a topic, as in another language, words that describe it must do.
    describes = np.where((reader.outspoken[0] >= _DESCRIPTIVE)[:, None], relevance, relevance / 2)
    evidence = np.where(is_name.any(axis=0), is_name * relevance.clip(min=_NAMED), describes)
    return _WordTables(is_fit, relevance.max(axis=1) >= _TOPICAL, evidence)


def _claimed_roots(topic: str) -> list[str]:
    """Give the roots of the words in a topic's names, and in what a reason says that it is praised for."""
    words = re.findall(r"\w+", " ".join([topic, praised_for(topic), *examples().other_names.get(topic, [])]))
    return [stem[:_ROOT] for stem in stems_of([word.lower() for word in words if word not in _LIGHT_WORDS])]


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
