"""This module learns the sentiment of clauses from the stars of whole reviews, and from an encoder.

A clause of ``n`` tokens scores ``tanh(Σ weights / (n + 2)^0.4)``, over its signed words and bigrams.

1. The weights start from the built-in examples, and from what the encoder makes of each word.
2. Multiple-instance learning fits them so that a review's clauses together predict its stars.
3. A ridge regression on the encoder's vectors learns from the examples and from those clause scores.
4. Both models label the sample of clauses, and the weights are fitted to their mean.
"""

from typing import NamedTuple

import numpy as np

from reviewrec.features.opinions.corpus import ClauseSample, Corpus, Spans
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.ngrams import BIGRAM, SIGNED_WORD
from reviewrec.kernels.allocation import empty
from reviewrec.kernels.jit import kernel

LENGTH_POWER = 0.4
_NEGATED = -0.6  # "not great" is less bad than "great" is good
_STARS, _POSITIVE = (0.25, 0.5, 0.75, 1.0), (0.0, 0.2, 0.85, 1.0)
_RATE, _FIRST_SQUARES = 0.07, 0.6
_CLAUSE_SHARPNESS, _EXAMPLE_SHARPNESS, _REVIEW_SHARPNESS = 3.0, 2.0, 1.0
_EXAMPLE_WEIGHT, _SAMPLE_WEIGHT = 4.0, 0.5
_NEUTRAL_WORD = 0.25


class Embeddings(NamedTuple):
    """These are an encoder's vectors for the built-in examples, a sample of clauses, and the first words."""

    examples: np.ndarray
    clauses: np.ndarray
    words: np.ndarray


def learn_sentiment(
    corpus: Corpus, sample: ClauseSample, vectors: Embeddings | None, rng: np.random.Generator
) -> np.ndarray:
    """Give a weight for each word, negated word and bigram. ``vectors`` are a pretrained encoder's."""
    known, size = examples(), len(corpus.ngrams.vocabulary)
    weights = np.zeros(2 * size + len(corpus.ngrams.bigrams), dtype=np.float32)
    squares, prior = np.full_like(weights, _FIRST_SQUARES), corpus.spans_of(known.texts)
    targets = np.interp(corpus.stars, _STARS, _POSITIVE)
    rated = np.flatnonzero(np.isfinite(targets))
    is_good = (targets > 0.5).astype(np.int64)
    balance = (
        len(rated) / 2 / np.bincount(is_good[rated], minlength=2).clip(min=0.05 * len(rated) + 1)[is_good]
    )
    of_review = np.nan_to_num(2 * targets - 1)[sample.reviews]
    is_rated = np.isfinite(targets)[sample.reviews]
    importance = np.sqrt(balance[sample.reviews])  # the sample already leans to low ratings

    def fit_clauses(spans: Spans, wanted: np.ndarray, sharpness: float) -> None:
        bags, order = np.arange(len(wanted) + 1), rng.permutation(len(wanted))
        _fit(*spans, bags, wanted, np.ones(len(wanted)), order, sharpness, weights, squares, size)

    def fit_examples() -> None:
        for _ in range(2):
            fit_clauses(prior, (known.sentiments + 1) / 2, _EXAMPLE_SHARPNESS)

    if vectors:
        of_word = _ridge(vectors, of_review, is_rated * importance, vectors.words)
        weights[1 : len(of_word)] = (of_word - of_word.clip(-_NEUTRAL_WORD, _NEUTRAL_WORD))[1:]
    for word, sentiment in known.polar_words.items():
        weights[corpus.numbers_of([word])] = sentiment
    weights[size : 2 * size] = _NEGATED * weights[:size]
    for _ in range(3):
        fit_examples()
    for _ in range(3):
        bags, order = corpus.clause_offsets, rng.permutation(rated)
        _fit(*corpus.clauses, bags, targets, balance, order, _REVIEW_SHARPNESS, weights, squares, size)
        fit_examples()
    if vectors:
        own = sentiments_of(sample.spans, weights, size)
        mixed = np.where(is_rated, (own + of_review) / 2, own)
        encoded = _ridge(vectors, mixed, np.where(is_rated, importance, 1), vectors.clauses)
        wanted = 1 / (1 + np.exp(-_CLAUSE_SHARPNESS * (own + (1.5 * encoded).clip(-1, 1)) / 2))
        squares[:] = 2 * _FIRST_SQUARES
        for _ in range(3):
            fit_clauses(sample.spans, wanted, _CLAUSE_SHARPNESS)
            fit_examples()
    return weights


def sentiments_of(spans: Spans, weights: np.ndarray, size: int) -> np.ndarray:
    """Score spans from -1 to 1. ``size`` is that of the vocabulary."""
    features, owners = spans.tokens()
    each = weights[features[:, SIGNED_WORD]] + weights[2 * size + features[:, BIGRAM]]
    lengths = spans.ends - spans.starts
    return np.tanh(np.bincount(owners, each, len(lengths)) / (lengths + 2) ** LENGTH_POWER)


def _ridge(vectors: Embeddings, targets: np.ndarray, weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Predict for ``inputs`` with a ridge regression on the examples and the sample's weighted targets."""
    rows = np.pad(np.vstack([vectors.examples, vectors.clauses]), ((0, 0), (0, 1)), constant_values=1)
    weights = np.r_[np.full(len(vectors.examples), _EXAMPLE_WEIGHT), _SAMPLE_WEIGHT * weights]
    weighted = rows.T * weights.astype(np.float32)
    moments = weighted @ np.r_[examples().sentiments, targets].astype(np.float32)
    slopes = np.linalg.solve(weighted @ rows + np.eye(len(moments)), moments)
    return inputs @ slopes[:-1] + slopes[-1]


@kernel
def _fit(
    features: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    bags: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray,
    order: np.ndarray,
    sharpness: float,
    weights: np.ndarray,
    squares: np.ndarray,
    size: int,
) -> None:
    """Take AdaGrad steps on the log loss of ``sigmoid(sharpness · Σ sentiments / √count)`` for each bag."""
    slopes = empty(len(starts), np.float64)
    for bag in order:
        total = 0.0
        for span in range(bags[bag], bags[bag + 1]):
            score, scale = 0.0, (ends[span] - starts[span] + 2) ** -LENGTH_POWER
            for token in range(starts[span], ends[span]):
                score += weights[features[token, SIGNED_WORD]] + weights[2 * size + features[token, BIGRAM]]
            sentiment = np.tanh(score * scale)
            total += sentiment
            slopes[span] = (1.05 - sentiment**2) * scale  # a little more, so that a sure mistake can mend
        gain = sharpness / np.sqrt(max(bags[bag + 1] - bags[bag], 1))
        error = (1 / (1 + np.exp(-gain * total)) - targets[bag]) * importance[bag] * gain
        for span in range(bags[bag], bags[bag + 1]):
            gradient = np.float32(error * slopes[span])
            for token in range(starts[span], ends[span]):
                for feature in (np.int64(features[token, SIGNED_WORD]), 2 * size + features[token, BIGRAM]):
                    if feature != 0 and feature != size and feature != 2 * size:  # unknown ones stay neutral
                        squares[feature] += gradient * gradient
                        weights[feature] -= _RATE * gradient / np.sqrt(squares[feature])
