"""This module recognises the terms that are no news: stop words, the item's own name, and boilerplate."""

import numpy as np
import polars as pl

from reviewrec.data.history import History
from reviewrec.data.reviews import Reviews
from reviewrec.features.opinions.boilerplate import discloses_gift, in_boilerplate, learn_boilerplate
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.ngrams import Ngrams, stems_of
from reviewrec.insights.drift.item_batches import ItemBatch, evenly_spaced, shop_sample
from reviewrec.insights.item_names import name_stems
from reviewrec.insights.stop_words import STOP_WORDS
from reviewrec.text.clauses import SENTENCE, Words, WordSplitter
from reviewrec.text.vocabulary import Vocabulary

_MOST_READ, _MOSTLY = 20, 0.5


def is_news(history: History, batch: ItemBatch, item: int, terms: np.ndarray) -> np.ndarray:
    """Flag those of an item's terms that say something. A phrase may open with a negation or with "too"."""
    if not len(terms):
        return np.zeros(0, dtype=bool)
    ngrams, boilerplate = history.cache.get(_boilerplate, lambda: _boilerplate(history.reviews))
    name = name_stems(history.reviews, batch.codes[item])
    phrases, news = [term.split() for term in batch.mentions.spell(terms)], np.zeros(len(terms), dtype=bool)
    for at, words in enumerate(phrases):
        is_qualified = len(words) == 2 and (words[0] == "too" or examples().is_negation(words[0]))
        said = words[1:] if is_qualified else words
        is_content = ngrams.content_words(said).all() and STOP_WORDS.isdisjoint(said)
        news[at] = is_content and not name.issuperset(stems_of(said))
    if news.any():
        places = [batch.places(item, term) for term in terms[news]]
        some = np.unique(np.concatenate([own[evenly_spaced(len(own), _MOST_READ)] for own in places]))
        stock = _stock_words(
            history.reviews.documents(batch.rows[batch.span(item)][some]), ngrams, boilerplate
        )
        news &= [stock.isdisjoint(words) for words in phrases]
    return news


def _stock_words(texts: pl.Series, ngrams: Ngrams, boilerplate: np.ndarray) -> set[str]:
    """Find the words that some texts use mostly in the shop's boilerplate, or to disclose a gift."""
    splitter = WordSplitter([""])
    words = splitter.split(texts)
    is_stock = in_boilerplate(_renumbered(words, splitter, ngrams), ngrams, boilerplate)
    starts = np.flatnonzero(words.breaks == SENTENCE)
    lengths = np.diff(starts, append=len(words.ids))
    owners, first = words.offsets.searchsorted(starts, "right") - 1, words.spans[starts, 0]
    sentences = texts.gather(owners).str.slice(
        pl.Series(first), pl.Series(words.spans[starts + lengths - 1, 1] - first + 1)
    )
    is_stock |= np.repeat(discloses_gift(sentences), lengths)
    share = np.bincount(words.ids, is_stock) / np.bincount(words.ids).clip(min=1)
    return {splitter.words[word] for word in np.flatnonzero(share >= _MOSTLY)}


def _boilerplate(reviews: Reviews) -> tuple[Ngrams, np.ndarray]:
    """Learn the boilerplate from a sample, so that drift needs no topics."""
    rows, splitter = shop_sample(reviews), WordSplitter([""])
    words = splitter.split(reviews.documents(rows))
    commonest = 1 + np.argsort(-np.bincount(words.ids, minlength=1)[1:], kind="stable")
    ngrams = Ngrams(Vocabulary([splitter.words[word] for word in commonest]), np.array([-1], dtype=np.int32))
    return ngrams, learn_boilerplate(_renumbered(words, splitter, ngrams), ngrams, reviews.ratings[rows])


def _renumbered(words: Words, splitter: WordSplitter, ngrams: Ngrams) -> Words:
    numbers = np.array([ngrams.vocabulary.numbers.get(word, 0) for word in splitter.words], dtype=np.int32)
    return words._replace(ids=numbers[words.ids])
