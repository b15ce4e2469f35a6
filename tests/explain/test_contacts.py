"""Addresses, phone numbers and links reach nobody but their author, whole or in parts."""

import json
import re
from functools import cache

import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.data.reviews import SIDES
from reviewrec.text.masking import MASK
from tests import shops
from tests.report.reports import report_parts

CONTACTS = "zelda.quux@mailbox.example.org or 555-867-5309 or https://cheapo.example/dealz"
PARTS = re.compile(r"(?i)zelda|quux|mailbox|cheapo|dealz|(?<![\d.])(555|867|5309)\b")


@cache
def reviews():
    """From one day on, item i0's reviews say "leaks" and give the contacts. Half of i1's always have."""
    rng = np.random.default_rng(0)
    items, days = np.r_[np.zeros(120, int), rng.integers(1, 12, 600)], rng.integers(0, 200, 720)
    late = (items == 0) & (days >= 100)
    ratings = np.where(late, 1, np.where(items == 1, 5, rng.integers(3, 6, 720)))
    texts = [
        f"{shops.sentence(rng)} {CONTACTS} {'leaks' if bad else 'superb'} {shops.sentence(rng, filler=3)}"
        if bad or item == 1
        else shops.sentence(rng, shops.STARS[rating - 1])
        for bad, item, rating in zip(late, items, ratings, strict=True)
    ]
    frame = shops.table(np.arange(720) % 240, items, ratings, days, texts).frame
    return rr.Reviews.from_clean(
        frame.with_columns(title=frame["text"].str.extract(r"(\S+@\S+)").fill_null(""))
    )


@cache
def model():
    return rr.Blend().fit(reviews())


def leaks(shown):
    return [found[0] for found in PARTS.finditer(json.dumps(shown, default=str))]


def test_reasons_and_useful_reviews():
    (reason,) = model().recommend("stranger", allow="i1", reasons=True)["reason"]
    useful = model().useful("i1")
    assert not leaks([reason, useful.to_dicts()])
    assert f"{MASK} or {MASK} or {MASK} superb" in useful["text"][0]
    assert useful["title"][0] == MASK


@pytest.mark.parametrize("before", [19, 39, 70])  # reasons, drift and the report cut at 140, 280 and 500
def test_a_number_is_masked_before_the_text_is_cut(before):
    text = "Lovely " * before + "555 867 5309 is mine" + " fine" * 50
    shop = rr.Bias().fit(shops.noise().extend(shops.table([1], ["new"], [5], [3], [text])))
    assert not leaks([shop.recommend("stranger", allow="inew", reasons=True).to_dicts(), report_parts(shop)])


@pytest.mark.parametrize("kind", [model, lambda: rr.MAHR(epochs=2, patience=None).fit(reviews())])
def test_explanations_and_the_places_of_their_highlights(kind):
    fitted, after_a_mask = kind(), 0
    for user, item in [(f"u{user}", item) for user in range(6) for item in ("i0", "i1")]:
        why = fitted.explain(user, item)
        assert not leaks(why.to_dict())
        for review in (review for side in SIDES for review in getattr(why, f"{side}_reviews")):
            for text, marks in ((review.title, review.title_highlights), (review.text, review.highlights)):
                for mark in marks:
                    assert text[mark.start : mark.end] == mark.word
                    assert mark.word in {token.word for token in rr.tokenize(text)}
                    after_a_mask += MASK in text[: mark.start]
    assert after_a_mask


def test_drift_timelines_and_the_report():
    changes, page = model().drift(), model().timelines("i0")
    assert "leaks" in changes["word"]
    assert not leaks([changes.to_dicts(), page, report_parts(model())])
    quote = page["changes"][0]["after"][0]
    assert MASK in quote["text"]
    assert any("leaks" in quote["text"][start:end] for start, end in quote["marks"])
    assert not any(model().timelines("i0", ["zelda"])["words"][0]["share"])


@pytest.mark.parametrize("kind", [rr.DRRBoW, rr.DRRLMNC])
def test_forecasts_made_up_reviews_and_attention(kind):
    fitted = kind(epochs=6, patience=None).fit(reviews())
    assert {"zelda", "5309"} <= set(fitted.predictor.vocabulary.words)
    words = [fitted.forecast(item=f"i{item}", words=500)["words"] for item in range(12)]
    if kind is rr.DRRLMNC:
        words += [
            fitted.sample_text(item="i0", count=50),
            fitted.attention_timeline("i0", 500)["word"].to_list(),
        ]
    assert "leaks" in str(words)
    assert not leaks(words)


def test_the_commands_mask_and_the_author_gets_what_was_typed(cli):
    model().save("model")
    for command in (
        "explain model --item i1",
        "useful model --item i1",
        "drift model --item i0",
    ):
        status, out, _ = cli(*command.split())
        assert (status, MASK in out, leaks(out)) == (0, True, []), command
    assert not leaks(cli("recommend", "model", "--user", "stranger", "-k", 12, "--reasons"))
    user = reviews().frame.filter(item="i1")["user"][0]
    assert CONTACTS in rr.load("model").reviews_by(user).filter(item="i1")["text"][0]


def signed_review(text, **more):
    return {"customer_id": "c7", "product_id": "i0", "rating": 1, "date": "2024-01-05", "text": text} | more


@pytest.mark.parametrize("detail", ["Zelda Quux", "zelda@mailbox.example.org"])
def test_no_clause_runs_on_through_a_detail_to_its_exclamation_mark(tmp_path, detail):
    live = live_copy(tmp_path)
    live.add([signed_review(f"It caught fire says {detail} !! So bad", reviewer_name="Zelda Quux")])
    known = rr.load(tmp_path)
    assert "caught fire" in str(
        shown := [known.opinions()["text"].to_list(), known.alerts("2024-01-01").to_dicts()]
    )
    assert not leaks([shown, known.useful("i0", 500).to_dicts(), known.search("fire").to_dicts()])
    assert not leaks([report_parts(known), known.explain("c7", "i2").to_dict()])


def test_a_name_stays_masked_through_an_edit_that_lacks_it_and_goes_with_its_last_use(tmp_path):
    live = live_copy(tmp_path)
    live.add([signed_review("It broke says Zelda", reviewer_name="Zelda Quux")])
    for text, signed in (("It broke twice says Zelda", "Zelda"), ("It broke twice", None)):
        assert live.add([signed_review(text)]).updated == 1
        assert rr.load_reviews(tmp_path).frame.filter(user="c7")["signed"].item() == signed


@pytest.mark.parametrize("left", ["Zelda", "Quux"])
def test_of_a_name_only_the_words_that_an_edit_leaves_are_kept(tmp_path, left):
    live = live_copy(tmp_path)
    live.add([signed_review("It broke says Zelda Quux", reviewer_name="Zelda Quux")])
    live.add([signed_review(f"It broke says {left}")])
    assert rr.load_reviews(tmp_path).frame.filter(user="c7")["signed"].item() == left


def test_a_review_is_not_shown_with_the_key_of_its_author_s_address(cli):
    frame = reviews().frame.select("item", "rating", "time", "text", user=pl.col("user") + "@example.com")
    fitted = rr.Bias().fit(frame)
    fitted.save("model", topics=False)
    shown = [cli(command, "model", "--item", "i1")[1] for command in ("explain", "useful")]
    for text in (*shown, fitted.explain(None, "i1")._repr_html_()):
        assert "customer" in text
        assert "email-" not in text
    why = fitted.explain(frame["user"][0], "i1")
    assert why.item_reviews and "email-" not in repr(why) + str(why.to_dict())
    assert fitted.useful("i1")["user"].str.starts_with("email-").all()  # which programs join on


def test_an_edit_takes_the_old_text_out_of_the_files(tmp_path):
    live = live_copy(tmp_path)
    live.add([signed_review("Ring me on 555-010-4477")])
    live.save()
    live.add([signed_review("Sorted")])
    assert not pl.read_parquet(tmp_path / "reviews-*.parquet")["text"].str.contains("4477").any()
    assert b"010-4477" not in (tmp_path / "additions.sqlite").read_bytes()


def live_copy(folder):
    with_topics().save(folder)
    return rr.LiveModel(folder)


@cache
def with_topics():
    return rr.Bias().fit(reviews()).learn_topics(encoder="none")
