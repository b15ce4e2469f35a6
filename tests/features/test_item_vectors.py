"""The LSA and the item factors are checked against dense arithmetic."""

import numpy as np
import polars as pl
import pytest
from sklearn.preprocessing import normalize

from reviewrec.features import item_lsa
from reviewrec.features.item_documents import ItemDocuments
from reviewrec.features.item_factors import ItemSimilarity, item_factors
from reviewrec.features.item_lsa import ItemLSA
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.text.vocabulary import Vocabulary
from tests import shops

REVIEWS = shops.aisles(users=40)
SAMPLE = ItemDocuments.sample(REVIEWS)


@pytest.fixture(scope="module")
def lsa():
    return ItemLSA.learn(REVIEWS, SAMPLE, np.random.default_rng(0))


@pytest.mark.parametrize("tokens_at_once", [30, 10**6])
def test_item_vectors_keep_the_angles_of_centred_tf_idf(lsa, monkeypatch, tokens_at_once):
    monkeypatch.setattr(item_lsa, "_TOKENS_AT_ONCE", tokens_at_once)
    items, texts = REVIEWS.ids["item"].codes, [set(text.split()) for text in REVIEWS.frame["text"]]
    holds = np.array([[word in text for word in sorted(set().union(*texts))] for text in texts])
    counts = np.eye(items.max() + 1)[items].T @ holds
    frequency = (counts > 0).sum(axis=0)
    table = normalize(np.log1p(counts) * np.log((len(counts) + 1) / (frequency + 1)) * (frequency > 1))
    expected = normalize(table - table.mean(axis=0))
    vectors = lsa.item_vectors(SAMPLE, len(counts) + 1)
    assert np.allclose(vectors[:-1] @ vectors[:-1].T, expected @ expected.T, atol=1e-3)
    assert not vectors[-1].any()


def test_a_single_review_counts_each_known_word_once(lsa):
    vectors = lsa.transform(lsa.vocabulary.encode(pl.Series(["kettle guitar kettle unheard", "unheard", ""])))
    words = [lsa.vocabulary.numbers[word] for word in ("kettle", "guitar")]
    expected = normalize([lsa.idf[words]])[0] @ lsa.components[words] - lsa.mean
    np.testing.assert_allclose(vectors[0], expected, atol=1e-6)
    assert not vectors[1:].any()


def test_tokens_that_are_shared_give_the_same_sample_and_lexicon():
    reviews = shops.noise(rows=120, items=2, filler=350)
    vocabulary, documents = Vocabulary.learn(reviews.texts(), 1000)
    shared, own = (
        [
            each.documents.ids[a:b].tolist()
            for a, b in zip(each.documents.starts, each.documents.ends, strict=True)
        ]
        for each in (
            ItemDocuments.from_documents(reviews, vocabulary, documents),
            ItemDocuments.sample(reviews, vocabulary),
        )
    )
    assert shared == own
    assert len(own) < len(reviews)
    shared, own = (
        {word: each.polarity[each.vocabulary.numbers[word]] for word in [*shops.STARS, *shops.FILLER]}
        for each in (
            SentimentLexicon.from_documents(reviews, vocabulary, documents, 0),
            SentimentLexicon.learn(reviews, 0),
        )
    )
    assert shared == pytest.approx(own)
    assert own["one"] < 0 < own["five"]


def test_item_similarity_is_that_of_the_normalised_matrix_with_a_smaller_diagonal():
    holds = np.random.default_rng(0).random((30, 12)) < 0.2
    lengths = holds.sum(axis=1, keepdims=True)
    matrix = holds * (lengths > 1) / np.sqrt(lengths.clip(min=1) * (holds.sum(axis=0) + 3))
    expected = matrix.T @ matrix * (1 - 0.7 * np.eye(12))
    np.testing.assert_allclose(
        ItemSimilarity(*np.nonzero(holds), 12).multiply(np.eye(12)), expected, atol=1e-6
    )


def test_items_that_share_users_get_like_factors():
    reviews = shops.aisles()
    factors, aisles = item_factors(reviews), reviews.ids["item"].names.str.slice(1).cast(int).to_numpy() // 20
    nearest = (factors[:-1] @ factors[:-1].T - 2 * np.eye(80)).argmax(axis=1)
    assert (aisles[nearest] == aisles).all()
    assert not factors[-1].any()
