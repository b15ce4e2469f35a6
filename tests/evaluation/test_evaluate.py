"""Comparisons: the right rows, the right figures, and nothing shown to a model that it must not see."""

import json
import runpy
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import reviewrec as rr
from reviewrec.evaluation.filters import filter_by_active_days, k_core
from reviewrec.evaluation.memory import PeakMemory
from reviewrec.evaluation.metrics import holm, paired_intervals, paired_p_values
from reviewrec.evaluation.protocol import PROTOCOLS
from reviewrec.models import PREDICTORS
from tests import shops

ROOT = Path(__file__).parents[2]
SAMPLE = rr.synthetic_sample(600, words=20).reviews


def spy(causal=True, answer=lambda pairs: np.full(len(pairs), 3.0)):
    """A model of one's own, and a record of what its copies were handed."""
    seen = {}

    class Spy:
        seed = 10

        def fit(self, train, validation):
            seen.update(train=train.frame, validation=validation.frame)
            seen.setdefault("seeds", []).append(self.seed)

        def knowing(self, reviews):
            seen["readable"] = reviews.frame
            return self

        def predict(self, pairs):
            seen["pairs"] = pairs
            return answer(pairs)

    Spy.causal = causal
    return Spy(), seen


def row(table, model):
    return table.row(by_predicate=pl.col("model") == model, named=True)


@pytest.mark.parametrize("split", ["time", "random"])
def test_metrics_agree_with_scikit_learn(split):
    comparison = rr.Experiment(SAMPLE, split=split, seeds=2).compare(["mean"])
    table, truth = comparison.table(), comparison.rows["rating"].to_numpy()
    for model in ("mean", "bias"):
        found, predicted = row(table, model), comparison.predictions(model)
        assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, predicted), rel=1e-12)
        assert found["mse"] == pytest.approx(metrics.mean_squared_error(truth, predicted), rel=1e-12)
        assert found["mae"] == pytest.approx(metrics.mean_absolute_error(truth, predicted), rel=1e-12)
        assert found["vs_bias"] == pytest.approx(found["mse"] - row(table, "bias")["mse"])
        few = comparison.rows["user_history"].is_between(1, 4).to_numpy()
        band = rr.by_history(table).filter(model=model, side="user", history="1-4")
        assert band["mse"].item() == pytest.approx(metrics.mean_squared_error(truth[few], predicted[few]))
    assert set(rr.by_history(table).group_by("model", "side").agg(pl.sum("rows"))["rows"]) == {len(truth)}
    assert (row(table, "bias")["mse_sd"] > 0) == (split == "random")


def test_the_figure_is_that_of_a_model_fitted_by_hand():
    rest, test = rr.split(SAMPLE, "time")
    predicted = rr.Bias().fit(*rr.split(rest, "time", 1 / 9)).predict(test)["prediction"]
    given = rr.Bias()
    table = rr.evaluate(SAMPLE, [given])
    assert table["mse"].item() == pytest.approx(metrics.mean_squared_error(test.ratings, predicted))
    assert not given.scores


def test_the_interval_agrees_with_scipy_and_repeats_do_not_narrow_it():
    gaps, users = np.random.default_rng(1).exponential(size=(1, 400)), np.arange(400)
    expected = stats.bootstrap(gaps, np.mean, method="percentile", rng=0).confidence_interval
    np.testing.assert_allclose(paired_intervals(gaps, users)[0], expected, atol=0.01)
    np.testing.assert_allclose(
        paired_intervals(np.tile(gaps, 5), np.tile(users, 5)), paired_intervals(gaps, users)
    )


def test_the_paired_test_is_scipys_on_users_means():
    rng = np.random.default_rng(2)
    first, second = rng.exponential(size=(2, 30, 4)) + rng.normal(size=(2, 30, 1))
    gaps, users = (first - second).reshape(1, -1), np.repeat(np.arange(30), 4)
    expected = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1)).pvalue
    assert paired_p_values(gaps, users) == pytest.approx([expected])
    assert paired_p_values(np.tile(gaps, 3), np.tile(users, 3)) == pytest.approx([expected])
    assert paired_p_values(np.array([[0.0, 0], [1, 1]]), np.arange(2)).tolist() == [1, 0]


def test_the_paired_test_keeps_its_level_when_users_differ_in_size():
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(150), rng.geometric(0.3, 150))
    gaps = rng.normal(size=(2000, 150))[:, users] + rng.normal(size=(2000, len(users)))
    assert 0.035 < (paired_p_values(gaps, users) < 0.05).mean() < 0.07


def test_holms_rule_on_a_worked_case():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([0.7, 0.6])).tolist() == [1, 1]


def test_against_tests_the_others_and_falls_back_if_that_model_fails():
    table = rr.evaluate(SAMPLE, ["Flat=mean", spy()[0]], against="mean")
    assert table["gap"].to_list() == pytest.approx((table["mse"] - row(table, "Flat")["mse"]).to_list())
    low, high = table.drop_nulls("p").sort("p").select("p", "p_holm").rows()
    assert (low[1], high[1]) == pytest.approx((min(1, 2 * low[0]), min(1, max(2 * low[0], high[0]))))
    assert (row(table, "Flat")["p"], set(table["against"])) == (None, {"Flat"})
    failed = rr.evaluate(SAMPLE, [spy(answer=lambda pairs: 1 / 0)[0], "mean"], against="Spy")
    assert failed["against"][0] == "bias"
    assert failed["gap"].equals(failed["vs_bias"])


@pytest.mark.parametrize("split", ["time", "random"])
def test_every_test_row_is_scored_and_none_is_shown(split):
    model, seen = spy()
    table = rr.evaluate(SAMPLE, [model], split=split)
    assert seen["pairs"].columns == ["user", "item", "time"]
    assert "readable" not in seen
    parts = [seen[part].select("user", "item", "time") for part in ("train", "validation", "pairs")]
    assert pl.concat(parts).sort(pl.all()).equals(SAMPLE.frame.select(parts[0].columns).sort(pl.all()))
    np.testing.assert_allclose([len(part) for part in parts], [480, 60, 60], atol=4)
    strangers = (~parts[2]["user"].is_in(pl.concat(parts[:2])["user"].to_list())).sum()
    assert rr.by_history(table).filter(model="Spy", side="user", history="0")["rows"].item() == strangers > 0
    days = [part["time"].dt.date() for part in parts]
    assert (days[0].max() < days[1].min() and days[1].max() < days[2].min()) == (split == "time")


def test_a_replayed_prediction_reads_earlier_test_days_only():
    comparison = rr.Experiment(SAMPLE, replay=True).compare(["mean"])
    for user, time, count in comparison.rows.select("user", "time", "user_history").rows():
        assert count == len(SAMPLE.frame.filter(pl.col("time").dt.date() < time.date(), user=user))

    def predictions(reviews, replay):
        return rr.Experiment(reviews, replay=replay).compare(["bias"]).predictions("bias")

    days = comparison.rows["time"].dt.date()
    flipped = pl.when(pl.col("time").dt.date() >= days[30]).then(6 - pl.col("rating")).otherwise("rating")
    changed = rr.Reviews.from_clean(SAMPLE.frame.with_columns(rating=flipped))
    moved = predictions(changed, True) != predictions(SAMPLE, True)
    assert days.filter(moved).min() > days[30]
    np.testing.assert_array_equal(predictions(changed, False), predictions(SAMPLE, False))


def test_a_non_causal_model_gets_the_words_and_stands_last_however_good():
    def read_the_stars(pairs):
        return [1 + [star in text.split() for star in shops.STARS].index(True) for text in pairs["text"]]

    model, seen = spy(causal=False, answer=read_the_stars)
    table = rr.evaluate(shops.noise(), [model, "mean"])
    assert "rating" not in seen["pairs"]
    assert table.select("model", "causal", "mse").row(-1) == ("Spy", False, 0)


def test_seeds_move_the_training_and_only_a_random_split():
    for split, fixed, distinct in (
        ("time", None, 1),
        ("last", None, 1),
        ("random", None, 3),
        ("random", 0, 1),
    ):
        model, seen = spy()
        rows = rr.Experiment(SAMPLE, split=split, split_seed=fixed, seeds=3, seed=5).compare([model]).rows
        assert seen["seeds"] == [15, 16, 17]
        assert rows.group_by("seed").agg("time")["time"].n_unique() == distinct


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda pairs: 1 / 0, "ZeroDivisionError"),
        (lambda pairs: [3.0], "one rating for each"),
        (lambda pairs: np.full(len(pairs), np.nan), "no number"),
    ],
)
def test_a_failure_is_reported_and_the_others_go_on(answer, reason):
    table = rr.evaluate(SAMPLE, [spy(answer=answer)[0], "mean"], seeds=2)
    assert reason in row(table, "Spy")["error"]
    assert dict(table.select("model", pl.col("mse").is_null()).rows()) == {
        "bias": False,
        "mean": False,
        "Spy": True,
    }


def test_an_interrupted_run_resumes_and_a_changed_one_does_not(tmp_path, monkeypatch):
    def interrupt(pairs):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rr.evaluate(SAMPLE, ["mean", spy(answer=interrupt)[0]], resume=tmp_path)
    expected = rr.evaluate(SAMPLE, ["mean"])["mse"]
    fits = []
    monkeypatch.setattr(rr.Mean, "_learn", lambda *_: fits.append(1))

    def fitted(reviews=SAMPLE, model="mean", **options):
        fits.clear()
        rr.evaluate(reviews, [model], resume=tmp_path, **options)
        return len(fits)

    assert rr.evaluate(SAMPLE, ["mean"], resume=tmp_path)["mse"].equals(expected)
    assert (fitted(), fitted(seeds=3), fitted(replay=True), fitted(model="mean:seed=4")) == (0, 2, 1, 1)
    assert fitted(SAMPLE.take(np.arange(599))) == 1
    for kept in tmp_path.iterdir():
        kept.write_bytes(b"cut off")
    assert fitted() == 1


def test_the_core_repeats_and_the_days_filter_does_not():
    # Users 0 and 1 fill a square. User 2 has two reviews only while item 2 stays.
    reviews = shops.table([0, 0, 1, 1, 2, 2], [0, 1, 0, 1, 1, 2], [3] * 6, day=range(6))
    assert k_core(reviews, 2).frame.equals(reviews.frame[:4])
    assert filter_by_active_days(reviews, 2).frame.equals(reviews.frame[:5])
    assert not len(
        filter_by_active_days(shops.table([0, 0, 1, 1], [0, 1, 0, 1], [3] * 4, day=[0, 0, 1, 1]), 2)
    )


def test_peak_memory_sees_what_was_freed_before_the_end():
    with PeakMemory() as idle:
        pass
    with PeakMemory() as busy:
        np.sin(np.ones(20_000_000)).sum()
    assert busy.megabytes > idle.megabytes + 150


def test_labels_and_settings():
    models = [rr.Bias(user_shrinkage=2), "mahr:head=dot", rr.MAHR(factors=8), rr.MAHR(preset="paper")]
    entrants = rr.Experiment(SAMPLE, settings={"head": "fm", "epochs": 2}).build_specs(models)
    labels = ["bias:user_shrinkage=2.0", "mahr:head=dot", "mahr:factors=8", "mahr:preset=paper"]
    assert [entrant.label for entrant in entrants] == labels
    assert (entrants[1].settings["head"], entrants[1].settings["epochs"]) == ("dot", 2)
    assert entrants[2].settings["head"] == "hybrid"


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        ("mhar", {}, "no model 'mhar'"),
        ("mean,mean", {}, "Two models"),
        ([3], {}, "not a model"),
        ("", {}, "No model"),
        ("absent.py:Mine", {}, "Cannot load"),
        ("mahr", {"settings": {"factor": 3}}, "Did you mean 'factors'"),
        ("mean,bias", {"settings": {"factors": 3}}, "None of the named"),
        ("mean:history=others", {"replay": True}, "needs the rule past"),
        ("mean", {"split": "random", "replay": True}, "replayed"),
        ("mean", {"split": "daily"}, "Unknown split"),
        ("mean", {"protocol": "narre"}, "Unknown protocol"),
        ("mean", {"seeds": 0}, "seeds must"),
        ("mean", {"against": "mf"}, "Choose from: mean, bias"),
        ("bias=mean", {}, "label bias"),
        ("mean", {"test": SAMPLE}, "one part only"),
        ("mean", {"test": SAMPLE, "core": 2}, "used as they are"),
        ("mean", {"core": 99}, "Lower core"),
        (f"{ROOT}/examples/own_model.py:ItemMean", {"replay": True}, "knowing"),
    ],
)
def test_mistakes_are_refused(models, options, message):
    with pytest.raises(rr.ReviewrecError, match=message):
        rr.evaluate(SAMPLE, models, **options)


def test_all_models_run_on_the_synthetic_sample(cli):
    SAMPLE.frame.write_parquet("sample.parquet")
    status, out, _ = cli("evaluate", "sample.parquet", "--models", "all", "--set", "epochs=1", "--json")
    rows = json.loads(out)
    assert [each["error"] for each in rows] == [None] * len(PREDICTORS)
    assert (status, {each["model"] for each in rows}) == (0, set(PREDICTORS))
    assert all(0 < each["mse"] < 16 and each["peak_mb"] > 0 < each["fit_seconds"] for each in rows)


def test_all_leaves_out_what_the_data_cannot_feed():
    bare = rr.Reviews.from_clean(SAMPLE.frame.select("user", "item", "rating"))
    experiment = rr.Experiment(bare)
    assert experiment.split == "random"
    assert {"mean", "bias"} <= {each.label for each in experiment.build_specs("all") if not each.model.needs}
    assert not any(each.model.needs for each in experiment.build_specs("all"))
    with pytest.raises(rr.DataError, match="Name the time column"):
        rr.evaluate(bare, "mean", split="time")


@pytest.mark.parametrize(
    ("protocol", "design"), [("mahr", ("random", False, 5, 0)), ("drr", ("time", True, 0, 5))]
)
def test_a_protocol_sets_the_design_and_the_presets(protocol, design):
    experiment = rr.Experiment(shops.noise(), protocol=protocol)
    assert tuple(experiment.record[key] for key in ("split", "replay", "core", "min_days")) == design
    assert experiment.build_specs("mahr")[0].settings["residual"] is False
    assert experiment.design.models == PROTOCOLS[protocol].models
    assert rr.Experiment(shops.noise(), protocol=protocol, core=0).record["core"] == 0


def test_the_documented_example(cli, capsys):
    example = ROOT / "examples/own_model.py"
    table = runpy.run_path(str(example), run_name="__main__")["table"]
    assert row(table, "ItemMean")["mse"] < row(table, "mean")["mse"]
    assert "ItemMean" in capsys.readouterr().out
    code = example.read_text()
    assert code[code.index("class ") : code.index("\n\n\nif __")] in (ROOT / "docs/evaluation.md").read_text()
    SAMPLE.frame.write_csv("reviews.csv")
    status, out, _ = cli("evaluate", "reviews.csv", "--models", f"{example}:ItemMean", "--json")
    assert (status, {each["model"] for each in json.loads(out)}) == (0, {"bias", "ItemMean"})


def test_a_fit_of_one_argument_gets_both_parts():
    class Count:
        def fit(self, reviews):
            self.share = len(reviews) / len(SAMPLE)

        def predict(self, pairs):
            return pairs.with_columns(prediction=1 + self.share)

    assert rr.Experiment(SAMPLE).compare([Count]).predictions("Count") == pytest.approx(1.9, abs=0.01)
