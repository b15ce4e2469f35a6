"""This module learns an ``OpinionReader`` from a bounded sample of a shop's reviews."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from reviewrec.data.ragged import ranges
from reviewrec.data.reviews import Reviews
from reviewrec.errors import DataError
from reviewrec.features.linalg import unit
from reviewrec.features.opinions import candidates
from reviewrec.features.opinions.classifier import TopicClassifier
from reviewrec.features.opinions.corpus import ClauseSample, Corpus
from reviewrec.features.opinions.costs import CostPrior, Mentions
from reviewrec.features.opinions.discovery import Candidate, TopicLabels, label_topics
from reviewrec.features.opinions.encoders import Encoder, choose_encoder
from reviewrec.features.opinions.examples import examples
from reviewrec.features.opinions.plan import TopicPlan
from reviewrec.features.opinions.reader import Names, OpinionReader, WordStatistics, read_opinions
from reviewrec.features.opinions.sentiment import Embeddings, learn_sentiment, sentiments_of
from reviewrec.features.opinions.similarity import TopicSimilarity
from reviewrec.text.onnx_encoder import OnnxEncoder
from reviewrec.training.progress import Progress

_VECTOR_SIZE = 160
_PRIOR_USES = 3
_EXAMPLES = 8
_one_blas_thread = partial(threadpool_limits, limits=1, user_api="blas")  # as the matrices are small


def learn_reader(
    reviews: Reviews,
    seed: int,
    plan: TopicPlan | None = None,
    encoder_name: str | None = None,
    earlier: OpinionReader | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> OpinionReader:
    """Learn the topics and the sentiment of clauses.

    ``earlier`` is the reader that this one replaces. Its topics are kept while the reviews bear them out at
    all, and so is its plan unless another is given. ``meanwhile`` is other work, which is done once, and
    while the encoder runs if that allows it.
    """
    if not reviews.has_text:
        raise DataError("Topics need review text, and these reviews have none. Name the text column.")
    plan, rng = plan or (earlier.plan if earlier else TopicPlan()), np.random.default_rng(seed)
    own_texts = [*plan.own, *(text for texts in plan.add.values() for text in texts)]
    with _one_blas_thread():
        corpus = Corpus.of(reviews, own_texts, rng)
        encoder = choose_encoder(encoder_name, corpus, rng, progress or Progress())
        sample = corpus.sample(encoder.clauses, rng)
    vectors = _embed(encoder, corpus, sample, meanwhile)
    with _one_blas_thread():
        return _learn(corpus, sample, encoder, vectors, plan, earlier, reviews.item_names["name"], rng)


def _learn(
    corpus: Corpus,
    sample: ClauseSample,
    encoder: Encoder,
    vectors: Embeddings,
    plan: TopicPlan,
    earlier: OpinionReader | None,
    item_names: pl.Series,
    rng: np.random.Generator,
) -> OpinionReader:
    sentiment = learn_sentiment(corpus, sample, vectors if encoder.is_pretrained else None, rng)

    similarity = TopicSimilarity(encoder.embedder, vectors, sample)
    kept = earlier.sources.spelled(earlier.ngrams.vocabulary.words) if earlier else []
    partners = candidates.collocations(corpus)
    product_types = candidates.product_types(corpus)
    product_words = [*product_types, *candidates.name_words(item_names)]
    found = _found_topics(corpus, sample, similarity, sentiment, partners, product_words, kept)
    labels = label_topics(similarity, found, product_types, plan, kept, encoder.margin)
    classifier = TopicClassifier.learn(corpus, sample.spans, labels, rng)

    opinions = read_opinions(corpus.words, corpus.ngrams, corpus.boilerplate, sentiment, classifier)
    terms = {source.name: (source.term.first, source.term.second) for source in labels.sources if source.term}
    return OpinionReader(
        corpus.ngrams,
        corpus.boilerplate,
        sentiment,
        classifier,
        Names.of(labels.names, terms),
        Names.of([source.name for source in labels.sources], terms),
        plan,
        _word_statistics(corpus, opinions, labels, partners, vectors if encoder.is_pretrained else None),
        _cost_prior(corpus, opinions, len(labels.names)),
    )


def _embed(
    encoder: Encoder, corpus: Corpus, sample: ClauseSample, meanwhile: Callable[[], object]
) -> Embeddings:
    known = examples().texts.to_list()
    words = corpus.ngrams.vocabulary.words[: min(encoder.words, int(np.count_nonzero(corpus.counts))) + 1]
    distinct = {text: at for at, text in enumerate(dict.fromkeys([*known, *sample.texts, *words]))}
    # Only this encoder can run beside a model's training, as it shares no threads or seeds with it.
    if isinstance(encoder.embedder, OnnxEncoder):
        vectors = encoder.embedder.embed(list(distinct), meanwhile)
    else:
        vectors = encoder.embedder.embed(list(distinct))
        meanwhile()
    return Embeddings(
        *(vectors[[distinct[text] for text in texts]] for texts in (known, sample.texts, words))
    )


def _found_topics(
    corpus: Corpus,
    sample: ClauseSample,
    similarity: TopicSimilarity,
    sentiment: np.ndarray,
    partners: np.ndarray,
    product_words: list[str],
    kept: list[str],
) -> list[Candidate]:
    words, size = corpus.ngrams.vocabulary.words, len(corpus.counts)
    sentiments = sentiments_of(sample.spans, sentiment, size)
    proposed = candidates.propose(
        corpus, sample, similarity.clauses, sentiment[:size], sentiments, partners, product_words, kept
    )
    found = []
    for term, places in proposed.items():
        name = candidates.name_of(words, term.first, term.second)
        texts = [sample.texts[place] for place in places[:_EXAMPLES]]
        similarity.remember(texts, places[:_EXAMPLES])
        found.append(Candidate(name, [name.lower(), *texts], term, places.tolist()))
    return found


def _word_statistics(
    corpus: Corpus,
    opinions: np.ndarray,
    labels: TopicLabels,
    partners: np.ndarray,
    vectors: Embeddings | None,
) -> WordStatistics:
    size, topics = len(labels.words), len(labels.names)
    topical = opinions[opinions["topic"] >= 0]
    ids = corpus.words.ids[ranges(topical["first"], topical["first"] + topical["length"])[0]]
    cells = (ids * topics + np.repeat(topical["topic"], topical["length"]))[ids < size]
    uses = np.bincount(cells, minlength=size * topics).reshape(size, topics)
    relevance = uses / (corpus.counts[:size, None] + _PRIOR_USES * (1 - labels.words[:, :-1]))
    relevance *= corpus.ngrams.is_content[:size, None]
    reduced = np.zeros((0, _VECTOR_SIZE))
    if vectors is not None:
        centred = vectors.words - 0.5 * vectors.examples[-len(examples().polar_words) :].mean(axis=0)
        reduced = unit(centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_VECTOR_SIZE:])
    return WordStatistics(
        corpus.counts.astype(np.int32),
        partners,
        np.round(255 * relevance).astype(np.uint8),
        np.round(127 * reduced).astype(np.int8),
    )


def _cost_prior(corpus: Corpus, opinions: np.ndarray, topics: int) -> CostPrior:
    order = np.argsort(corpus.items, kind="stable")
    reviews = np.argsort(order)[corpus.words.offsets.searchsorted(opinions["first"], "right") - 1]
    by_item = np.argsort(reviews, kind="stable")
    complaints = Mentions.of(opinions[by_item], reviews[by_item], topics).complaints
    return CostPrior.learn(corpus.items[order], corpus.ratings[order], complaints, topics)
