"""This module turns sampled opinions into review text."""

import numpy as np
import polars as pl

from reviewrec.data.synthetic.names import draw_brands
from reviewrec.data.synthetic.opinions import Opinions
from reviewrec.data.synthetic.sentences import all_sentences
from reviewrec.data.synthetic.shop import draw_aspects

USEFUL_LENGTH = 1.15  # only a little longer, so that length alone does not give a useful review away


def write_reviews(
    rng: np.random.Generator, opinions: Opinions, products: pl.Series, words: float
) -> dict[str, pl.Series]:
    """Generate the columns ``title`` and ``text``.

    ``products`` says what kind of thing each review is about.
    """
    sentences = all_sentences()
    counts = _count_sentences(rng, opinions, words / sentences.mean_words)
    review = np.repeat(np.arange(len(counts)), counts)
    position = np.arange(len(review)) - (counts.cumsum() - counts)[review]
    star_index = opinions.stars.astype(np.int64) - 1
    counters = rng.integers(2**31, size=len(counts))

    groups = _choose_groups(rng, opinions, review, position, counts[review], star_index[review])
    body = _fill(rng, sentences.pick(groups, counters[review] + position), products.gather(review))
    texts = pl.DataFrame({"review": review, "text": body}).group_by("review", maintain_order=True)
    titles = sentences.pick(sentences.title[star_index], rng.integers(2**31, size=len(counts)))
    return {"title": _fill(rng, titles, products), "text": texts.agg(pl.col("text").str.join(" "))["text"]}


def _count_sentences(rng: np.random.Generator, opinions: Opinions, mean: float) -> np.ndarray:
    """Draw each review's number of sentences: at least two, for a complaint and a finding."""
    length = rng.lognormal(0, 0.5, len(opinions.stars)) * np.where(opinions.useful, USEFUL_LENGTH, 1)
    return 2 + rng.poisson(max(mean - 2, 0) * length / length.mean())


def _choose_groups(
    rng: np.random.Generator,
    opinions: Opinions,
    review: np.ndarray,
    position: np.ndarray,
    count: np.ndarray,
    star_index: np.ndarray,
) -> np.ndarray:
    """Choose each sentence's group. Every array argument has one entry per sentence."""
    sentences = all_sentences()
    aspect = draw_aspects(rng, opinions.tastes[review])
    sentiment = opinions.sentiments[review, aspect]
    chance = rng.random(len(review))
    # A longer review may open with its story and close with a summary. The body lies between.
    margin = (count >= 4).astype(np.int64)
    first, last = position == margin, position == count - 1 - margin
    rules = [
        (first & opinions.old_complaint[review], sentences.old_complaint),
        (first & opinions.new_complaint[review], sentences.new_complaint),
        ((position < margin) & (chance < 0.7), sentences.opening),
        ((position == count - margin) & (chance < 0.7), sentences.closing[star_index]),
        (opinions.useful[review] & (last | (chance < 0.2)), sentences.finding[aspect, sentiment]),
        (~first & (chance > 0.68), sentences.remark),
    ]
    conditions, groups = zip(*rules, strict=True)
    return np.select(conditions, groups, default=sentences.opinion[aspect, sentiment])


def _fill(rng: np.random.Generator, texts: pl.Series, products: pl.Series) -> pl.Series:
    blanks = {
        "{product}": products,
        "{brand}": draw_brands(rng, len(texts)),
        "{number}": pl.Series(rng.integers(3, 16, size=len(texts))).cast(pl.String),
    }
    text = pl.lit(texts)
    for blank, values in blanks.items():
        text = text.str.replace(blank, pl.lit(values), literal=True)
    return pl.select(text).to_series()
