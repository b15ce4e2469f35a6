import logging

import huggingface_hub
import numpy as np
import polars as pl
import pytest

import reviewrec as rr
from reviewrec.features.opinions.boilerplate import discloses_gift
from reviewrec.features.opinions.costs import CostPrior, Mentions, RatedGroups
from reviewrec.features.opinions.examples import examples
from reviewrec.text import onnx_encoder
from reviewrec.text.clauses import CLAUSE, WordSplitter


def pieces(text, kind):
    words = WordSplitter([""]).split(pl.Series(["", text]))
    starts = np.flatnonzero(words.breaks >= kind)
    ends = np.append(starts[1:], len(words.ids)) - 1
    return [text[a:b] for a, b in zip(words.spans[starts, 0], words.spans[ends, 1], strict=True)]


@pytest.mark.parametrize(
    "clauses",
    [
        ["It is 3.5 cm, or 1,000 µm", ". ", "Wow!!!", " ", "Nice", ", ", "but slow"],
        ["The best ever", ".", "Prior to that", "\n", "nothing   more"],
        ["节奏很好", "，", "但是演技太差", "。", "Ok"],
    ],
)
def test_clauses_end_at_sentences_and_contrasts(clauses):
    assert pieces("".join(clauses), CLAUSE) == clauses[::2]


def test_chinese_is_cut_as_jieba_cuts_it():
    import rjieba

    texts, splitter = ["演员的演技非常自然", "好", "剧情拖沓结局仓促"], WordSplitter([""])
    words = splitter.split(pl.Series(texts))
    assert [splitter.words[word] for word in words.ids] == [
        word for text in texts for word in rjieba.cut(text)
    ]
    assert np.diff(words.offsets).tolist() == [len(rjieba.cut(text)) for text in texts]


def test_disclosures_are_told_from_presents():
    gifts = [
        "I received this product for free in exchange for my honest review.",
        "Acme gifted me this cream.",
        "Nice. #gifted",
        "[This review was collected as part of a promotion.]",
        "I got this complimentary from Acme",
    ]
    others = [
        "A gifted actor.",
        "My sister gifted me this.",
        "It was gifted to me by my aunt",
        "I gifted it to my mother.",
        "Complimentary breakfast and free wifi.",
        "I had to exchange it for a larger size.",
    ]
    assert discloses_gift(pl.Series(gifts + others)).tolist() == [True] * len(gifts) + [False] * len(others)


def test_costs_agree_with_a_dense_bayesian_regression_with_an_intercept_for_each_item():
    rng = np.random.default_rng(0)
    items, complains = np.sort(rng.integers(0, 4, 80)), rng.random((80, 3)) < 0.3
    ratings = 4 + items / 4 - complains @ [1.0, 0.2, 0.6] + rng.normal(0, 0.5, 80)
    ratings[::9] = np.nan
    prior = CostPrior(np.array([0.5, 0.4, 0.3]), np.array([0.3, 0.5, 0.2]), np.array([0.7]))
    reviews, topics = np.nonzero(complains)
    means, variances = prior.posterior(
        RatedGroups(items // 2, items, ratings, Mentions(reviews, topics, -np.ones(len(topics))))
    )
    for group in (0, 1):
        rows = (items // 2 == group) & np.isfinite(ratings)
        design = np.c_[-1.0 * complains, items % 2 == 0, items % 2 == 1][rows]
        precision = np.r_[prior.spreads**-2, 0, 0]
        covariance = np.linalg.inv(design.T @ design / 0.7**2 + np.diag(precision))
        mean = covariance @ (design.T @ ratings[rows] / 0.7**2 + precision * np.r_[prior.costs, 0, 0])
        np.testing.assert_allclose([means[group], variances[group]], [mean[:3], np.diag(covariance)[:3]])


def test_with_no_network_the_shops_own_vectors_are_used(monkeypatch, tmp_path, caplog):
    def unreachable(*_, **__):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", unreachable)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("it would wait"))
    model = rr.Mean().fit(rr.synthetic_sample(300).reviews)
    with caplog.at_level(logging.INFO, "reviewrec"):
        assert "Price" in model.learn_topics(encoder="auto").topics()["topic"]
    assert "own word vectors, as the pretrained encoder could not be downloaded" in caplog.text
    (tmp_path / "model.onnx").write_text("cut short")
    for folder in (tmp_path, tmp_path / "missing"):
        with pytest.raises(rr.SettingsError, match="encoder"):
            model.learn_topics(encoder=str(folder))


def test_the_pretrained_encoder_knows_synonyms_and_is_not_needed_once_saved(monkeypatch, tmp_path):
    if not (folder := onnx_encoder.fetch()):
        pytest.skip("needs the pretrained encoder")
    texts = [
        "The smell is foul",
        "A foul odor",
        "It cost a fortune",
        "It arrived late",
        "A lovely colour",
    ] * 4
    table = {"text": [f"{text}. That was day {day}." for day, text in enumerate(texts)]}
    rr.Mean().fit(table).learn_topics(["Odour", "Expense"], encoder=str(folder)).save(tmp_path)
    monkeypatch.delattr(onnx_encoder, "OnnxEncoder")
    model = rr.load(tmp_path)
    assert model.opinions(texts[:5])["topic"].to_list() == ["Odour", "Odour", "Expense", None, None]
    assert model.search("odor")["negative"].to_list() == [8]


def test_a_topic_that_is_not_built_in_is_found_and_its_name_can_be_erased():
    rng = np.random.default_rng(0)
    verdicts = {5: ["great", "excellent", "perfect"], 1: ["terrible", "awful", "useless"]}
    rows = [
        {"user": f"u{n}", "item": f"i{n % 12}", "rating": stars}
        | {"text": f"Nice loom. The {'price' if n % 4 else 'heddle'} is {rng.choice(verdicts[stars])}."}
        for n, stars in enumerate(rng.choice([1, 5], 120).tolist())
    ]
    model = rr.Mean().fit(rows)
    assert set(model.topics()["topic"]) == {"Price", "Heddle"}
    model.add([row for n, row in enumerate(rows) if n % 4], complete=True, confirm=True)
    assert not any(b"heddle" in array.tobytes().lower() for array in model.auxiliary.to_arrays().values())


@pytest.mark.parametrize(("words", "topic"), [(["seal", "leaks"], "Leaks"), (["spout", "sputters"], "Spout")])
def test_one_items_rare_fault_gets_a_topic_whether_or_not_it_is_built_in(words, topic):
    table = rr.synthetic_sample(2000, seed=1).reviews.frame
    faulty = table.filter(pl.col("text").str.contains("leaks"))
    model = rr.Mean().fit(table.with_columns(pl.col("text").str.replace_many(["seal", "leaks"], words)))
    costliest = model.topics(faulty["item"].unique().item()).sort("stars_lost").row(-1, named=True)
    assert (costliest["topic"], costliest["negative"]) == (topic, len(faulty))


def test_on_real_skincare_the_known_faults_lead(shared_file):
    model = rr.Mean().fit(shared_file("data/skincare_reviews.csv.gz"))
    expected = {"P501760": "Packaging", "P503634": "Packaging", "P470259": "Smell", "P447212": "Price"}
    leading = model.topics(list(expected)).sort("stars_lost").group_by("item").last()
    assert dict(leading.select("item", "topic").rows()) == expected


def test_a_fit_beside_the_encoder_gives_the_same_model_and_its_failure_stops_both(tmp_path, monkeypatch):
    if not (folder := onnx_encoder.fetch()):
        pytest.skip("needs the pretrained encoder")
    embed = onnx_encoder.OnnxEncoder._embed_batch
    monkeypatch.setattr(onnx_encoder, "_MOST_TOKENS", 3)  # for speed
    rr.write_table(rr.synthetic_sample(60, words=20).reviews.frame, export := tmp_path / "reviews.csv")
    together = rr.train(export, tmp_path / "model", topic_encoder=str(folder))
    assert together.has_topics and together.predict(export).equals(rr.Blend().fit(export).predict(export))

    batches = []
    monkeypatch.setattr(onnx_encoder, "_TOKENS_AT_ONCE", 3)
    monkeypatch.setattr(
        onnx_encoder.OnnxEncoder, "_embed_batch", lambda *given: batches.append(embed(*given))
    )
    monkeypatch.setattr(rr.Blend, "fit", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rr.train(export, tmp_path / "other", topic_encoder=str(folder))
    assert len(batches) < 1000 < len(examples().texts)
