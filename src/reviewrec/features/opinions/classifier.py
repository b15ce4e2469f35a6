"""This module distils topic labels into a linear classifier on words and bigrams, and runs it on any text.

A span of ``n`` tokens has the logits ``bias + Σ rows / n^0.25``, where the last class stands for no topic.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from reviewrec.features.opinions.corpus import Corpus, Spans
from reviewrec.features.opinions.discovery import TopicLabels
from reviewrec.features.opinions.ngrams import BIGRAM, SIGNED_WORD, WORD
from reviewrec.features.opinions.sentiment import LENGTH_POWER
from reviewrec.kernels.allocation import empty, full
from reviewrec.kernels.jit import inlined_kernel, kernel
from reviewrec.kernels.simd import LANES, broadcast, load, store
from reviewrec.text.clauses import CLAUSE

NO_TOPIC = -1
OPINION = np.dtype(
    [
        ("first", np.int64),  # the place of its first word
        ("length", np.int32),  # in words
        ("start", np.int32),  # in characters
        ("end", np.int32),
        ("topic", np.int16),
        ("opener", np.int16),  # the kind of break before it
        ("confidence", np.float32),  # the probability of the topic
        ("sentiment", np.float32),
    ]
)

_WORD_PRIOR, _WORD_FLOOR, _FIRST_NONE = 18.0, 0.15, 4.0
_RATE, _EPOCHS = 0.5, 4
_SURE_ALONE, _CONTEXT = 0.6, 0.35


class TopicClassifier(NamedTuple):
    """Row ``word_rows[word]`` and row ``bigram_rows[bigram]`` of ``table`` are a token's. Row 0 is zeros.

    Impossible classes before the last one pad the columns to a multiple of ``LANES``.
    """

    table: np.ndarray
    word_rows: np.ndarray
    bigram_rows: np.ndarray
    bias: np.ndarray

    @classmethod
    def learn(
        cls, corpus: Corpus, sample: Spans, labels: TopicLabels, rng: np.random.Generator
    ) -> TopicClassifier:
        """Start from how near each word is to each topic, and fit the sample's labels and the examples."""
        given, topics = corpus.spans_of(labels.example_texts), len(labels.names)
        classes = topics + 1 + -(topics + 1) % LANES
        features = np.vstack([sample.tokens()[0], given.features])
        lengths = np.r_[sample.ends - sample.starts, given.ends - given.starts]
        targets = np.vstack([labels.clauses, np.eye(topics + 1, dtype=np.float32)[labels.example_topics]])
        targets = np.insert(targets, [topics] * (classes - topics - 1), 0, axis=1)

        has_word = np.bincount(features[:, WORD], minlength=len(corpus.counts)) > 0
        has_word[: len(labels.words)] = True
        has_bigram = np.bincount(features[:, BIGRAM], minlength=len(corpus.ngrams.bigrams)) > 1
        has_word[0] = has_bigram[0] = False
        has_row = np.r_[has_word, has_bigram]
        rows = (np.cumsum(has_row) * has_row).astype(np.int32)
        table = np.zeros((has_row.sum() + 1, classes), dtype=np.float32)
        table[: len(labels.words), :topics] = _WORD_PRIOR * (labels.words[:, :-1] - _WORD_FLOOR).clip(min=0)
        bias = np.zeros(classes, dtype=np.float32)
        bias[topics:], bias[-1] = -np.inf, _FIRST_NONE
        model = cls(table, rows[: len(has_word)], rows[len(has_word) :], bias)
        order = np.concatenate([rng.permutation(len(lengths)) for _ in range(_EPOCHS)])
        _fit(features, np.cumsum(lengths) - lengths, lengths, targets, order, *model)
        return model._replace(table=table.astype(np.float16).astype(np.float32))  # as it is saved


@inlined_kernel
def _sum_rows(
    sums: np.ndarray,
    features: np.ndarray,
    start: int,
    end: int,
    table: np.ndarray,
    word_rows: np.ndarray,
    bigram_rows: np.ndarray,
) -> None:
    for block in range(0, len(sums), LANES):
        total = broadcast(0)
        for token in range(np.uint64(start), np.uint64(end)):
            word = word_rows[np.uint32(features[token, WORD])]
            bigram = bigram_rows[np.uint32(features[token, BIGRAM])]
            total = total + (load(table, word * len(sums) + block) + load(table, bigram * len(sums) + block))
        store(sums, block, total)


@inlined_kernel
def _best_topic(sums: np.ndarray, length: int, bias: np.ndarray, logits: np.ndarray) -> tuple[int, float]:
    """Fill in a span's ``logits``, and give its likeliest topic, if it has one, with the probability."""
    scale, ahead = _scale(length), 0
    for column in range(np.uint64(len(sums))):
        logits[column] = sums[column] * scale + bias[column]
    top = logits[len(logits) - 1]
    for column in range(np.uint64(len(sums))):
        ahead += logits[column] > top
    if not ahead:
        return NO_TOPIC, 0.0
    best, total = 0, 0.0
    for column in range(len(sums)):
        if logits[column] > top:
            best, top = column, logits[column]
    for column in range(len(sums)):
        if logits[column] > top - 5:  # most are far behind, and the exponential is slow
            total += np.exp(logits[column] - top)
    return best, 1 / total


@inlined_kernel
def _scale(length: int) -> np.float32:
    return np.float32(1 / np.sqrt(np.sqrt(max(length, 1))))


@kernel
def _fit(
    features: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    table: np.ndarray,
    word_rows: np.ndarray,
    bigram_rows: np.ndarray,
    bias: np.ndarray,
) -> None:
    """Minimise the cross-entropy by AdaGrad, with one step size for each row."""
    sums, errors = empty(bias.shape, bias.dtype), empty(bias.shape, bias.dtype)
    squares = full(len(table), 0.1, np.float32)
    for span in order:
        own = features[starts[span] : starts[span] + lengths[span]]
        _sum_rows(sums, own, 0, len(own), table, word_rows, bigram_rows)
        scale, top, total, square = _scale(lengths[span]), np.float32(-np.inf), 0.0, 0.0
        for column in range(len(bias)):
            errors[column] = sums[column] * scale + bias[column]
            top = max(top, errors[column])
        for column in range(len(bias)):
            errors[column] = np.exp(errors[column] - top)
            total += errors[column]
        for column in range(len(bias)):
            errors[column] /= total
            errors[column] -= targets[span, column]
            bias[column] -= 0.02 * errors[column]
            square += (scale * errors[column]) ** 2
        for token in range(len(own)):
            for row in (word_rows[own[token, WORD]], bigram_rows[own[token, BIGRAM]]):
                if row:
                    squares[row] += square
                    step = np.float32(_RATE * scale / np.sqrt(squares[row]))
                    for column in range(len(bias)):
                        table[row, column] -= step * errors[column]


@kernel
def find_opinions(
    features: np.ndarray,
    breaks: np.ndarray,
    spans: np.ndarray,
    skipped: np.ndarray,
    sentiment: np.ndarray,
    table: np.ndarray,
    word_rows: np.ndarray,
    bigram_rows: np.ndarray,
    bias: np.ndarray,
    opinions: np.ndarray,
) -> int:
    """Fill ``opinions``, which has room for one at each break, and say how many there are.

    A clause is one opinion, unless its parts between pauses are on different topics, as in "clean room and
    kind staff". Each such part also takes some of the others' sentiment, as in "no smell, rash or redness".
    """
    count, start = 0, 0
    part, whole = empty(bias.shape, bias.dtype), empty(bias.shape, bias.dtype)
    logits = empty(bias.shape, bias.dtype)
    first_of_clause, clause_score = 0, 0.0
    while start < len(breaks):
        end = start + 1
        while end < len(breaks) and not breaks[end]:
            end += 1
        if skipped[start]:
            start = end
            continue
        opens, closes = breaks[start] >= CLAUSE, end == len(breaks) or breaks[end] >= CLAUSE
        _sum_rows(part, features, start, end, table, word_rows, bigram_rows)
        score = 0.0
        for token in range(np.uint64(start), np.uint64(end)):
            score += sentiment[np.uint32(features[token, SIGNED_WORD])]
            score += sentiment[np.uint32(2 * len(word_rows) + features[token, BIGRAM])]
        topic, confidence = _best_topic(part, end - start, bias, logits)
        if confidence < _SURE_ALONE and not (opens and closes):
            topic = NO_TOPIC
        if opens:
            first_of_clause, clause_score, whole[:] = count, 0.0, 0
        before = NO_TOPIC if opens else opinions[count - 1].topic
        if opens or (topic != before and min(topic, before) != NO_TOPIC):
            new = opinions[count]
            new.first, new.start, new.opener = start, spans[start, 0], breaks[start]
            new.topic, new.confidence, new.sentiment = NO_TOPIC, 0, 0
            count += 1
        last = opinions[count - 1]
        last.length, last.end = end - last.first, spans[end - 1, 1]
        last.sentiment += score
        if topic != NO_TOPIC:
            last.topic, last.confidence = topic, max(last.confidence, confidence)
        clause_score += score
        for column in range(np.uint64(len(bias))):
            whole[column] += part[column]
        if closes:
            if last.topic == NO_TOPIC and not opens:  # the parts may say together what none says alone
                last.topic, last.confidence = _best_topic(whole, end - last.first, bias, logits)
            for place in range(first_of_clause, count):
                each = opinions[place]
                total = each.sentiment + _CONTEXT * (clause_score - each.sentiment)
                each.sentiment = np.tanh(total * (each.length + 2) ** -LENGTH_POWER)
        start = end
    return count
