"""The TF-IDF ridge regression against scikit-learn's own pipeline."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

import reviewrec as rr
from tests import shops

TRAIN, VALIDATION, TEST = (
    shops.distinct(shops.noise(rows=600)).take(rows) for rows in np.split(np.arange(600), [500, 550])
)


def test_it_equals_a_ridge_on_scikit_learns_tfidf_and_the_base_rating():
    model = rr.Ridge(penalty=2, history="others").fit(TRAIN, VALIDATION).knowing(TRAIN)
    history, base_rating = model.history, model.predictor.base_rating
    tfidf = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True).fit(TRAIN.frame["text"])

    def inputs(texts, pairs):
        return sparse.hstack([tfidf.transform(texts), base_rating.predict(history, pairs)[:, None]])

    rows = np.arange(len(TRAIN))
    known = inputs(history.reviews.frame["text"], history.training_pairs(rows))
    oracle = Ridge(2).fit(known.toarray(), history.reviews.ratings)
    expected = oracle.predict(inputs(TEST.frame["text"], history.pairs(TEST.frame)).toarray())
    np.testing.assert_allclose(model.predict(TEST)["prediction"], expected.clip(1, 5), atol=0.02)


def test_it_is_non_causal_and_needs_the_reviews():
    model = rr.Ridge().fit(TRAIN)
    assert not model.causal
    assert shops.mse(model, TEST) < 0.2 * TEST.ratings.var()
    with pytest.raises(rr.DataError, match="no text"):
        model.predict([("u1", "i1")])
