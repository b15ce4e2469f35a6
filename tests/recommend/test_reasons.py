"""The one-line reasons beside recommendations."""

import json
import re

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.data.history import History
from reviewrec.features.sentiment_lexicon import SentimentLexicon
from reviewrec.recommend.reasons import with_reasons
from tests import shops


def test_the_warmest_sentence_of_a_favourable_review_is_quoted_or_else_only_facts():
    lexicon = SentimentLexicon.learn(shops.noise(rows=600), seed=0)
    rows = [
        (
            0,
            5,
            "It came on a Tuesday, in a box.\nI give it five, and five again. One star to the courier, one.",
        ),
        (0, 1, "Five five five, they said, and it was nothing like five."),
        (1, 1, "Five five five"),
        (2, 5, ""),
        (2, 4, "?!"),
        (3, 4, "five " * 999),
        (4, np.nan, "five"),
    ]
    items, ratings, texts = zip(*rows, strict=True)
    history = History(shops.table(range(7), items, ratings, text=texts), "others")
    table = pl.DataFrame({"item": ["i0", "i1", "i2", "i3", "i4", "only ordered", "i1"]})
    assert with_reasons(table, history, lexicon)["reason"].to_list() == [
        "“I give it five, and five again” (rated 5; 2 ratings average 3.0)",
        "Its one rating is 1",
        "2 ratings average 4.5",
        f"“{'five ' * 28}…” (rated 4)",
        "Not rated yet",
        "Not rated yet",
        "Its one rating is 1",
    ]
    assert with_reasons(table.clear(), history, lexicon).shape == (0, 2)


def test_each_recommendation_quotes_a_real_review_of_its_item(cli):
    reviews = shops.noise(items=40)
    model = rr.Bias().fit(reviews)
    model.save("model")
    status, output, _ = cli("recommend", "model", "--user", "u1", "-k", 3, "--reasons", "--json")
    visitor = model.recommend_to_visitor([{"item": "i1", "rating": 5}], 3, reasons=True).to_dicts()
    assert (status, len(json.loads(output)), len(visitor)) == (0, 3, 3)
    for row in json.loads(output) + visitor:
        quote, rating = re.match(r"“(.+)” \(rated (\d)", row["reason"]).groups()
        assert reviews.frame.filter(item=row["item"], rating=int(rating))["text"].str.contains(quote).any()


def test_a_shop_without_text_still_gets_reasons():
    model = rr.Bias().fit(rr.Reviews.from_clean(shops.noise(items=40).frame.drop("text")))
    assert model.recommend("u1", 3, reasons=True)["reason"].str.contains("average").all()
