"""Tuning, ablations and sweeps, and the forms that results take."""

import json
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.evaluation import tuning
from reviewrec.evaluation.tables import to_text
from tests import shops

SAMPLE = rr.synthetic_sample(400, words=20).reviews
BRIEF = ["--set", "epochs=1", "--set", "patience=none", "--set", "filters=8", "--set", "vector_size=8"]


@pytest.fixture(autouse=True)
def reviews_file(tmp_path):
    SAMPLE.frame.write_csv(tmp_path / "reviews.csv")


@pytest.mark.parametrize("replay", [False, True])
def test_tuning_and_sweeps_never_read_the_test_rows(replay):
    late = pl.col("time") >= rr.split(SAMPLE, "time")[1].frame["time"].min()
    spoiled = rr.Reviews.from_clean(
        SAMPLE.frame.with_columns(rating=pl.when(late).then(1).otherwise("rating"))
    )
    for study in (
        lambda reviews: rr.tune(reviews, "bias", trials=4, replay=replay),
        lambda reviews: rr.sweep(reviews, "bias", {"item_shrinkage": [1, 9]}, replay=replay),
    ):
        assert study(SAMPLE).select("model", "mse").equals(study(spoiled).select("model", "mse"))


def test_tuning_starts_from_the_model_as_given_and_finds_better():
    start = rr.Bias(user_shrinkage=0.01)
    table = rr.tune(shops.noise(), start, {"user_shrinkage": rr.Range(0.01, 100)}, trials=6)
    start.fit(*rr.split(rr.split(shops.noise(), "time")[0], "time", 1 / 9))
    assert table.filter(trial=0)["mse"].item() == pytest.approx(start.scores["mse"])
    assert len(table) == 6
    assert table["mse"][0] < start.scores["mse"]


def test_tuning_keeps_to_its_budget(monkeypatch):
    ticks = count(step=10)
    monkeypatch.setattr(tuning, "time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    assert len(rr.tune(SAMPLE, "bias", seconds=45)) == 3


def test_the_tune_command_names_a_model_that_evaluate_takes(cli):
    space = ["--space", "user_shrinkage=1..50", "--space", "item-shrinkage=2,4"]
    status, out, _ = cli(
        "tune", "reviews.csv", "--model", "bias", *space, "--trials", 3, "--json", "--plot", "t.png"
    )
    tried = next(row for row in json.loads(out) if row["trial"] == 1)
    assert (status, tried["part"]) == (0, "validation")
    assert tried["settings"]["item_shrinkage"] in (2, 4)
    rows = json.loads(cli("evaluate", "reviews.csv", "--models", tried["model"], "--json")[1])
    assert tried["settings"] in [row["settings"] for row in rows]
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_a_small_space_is_used_up_once():
    assert len(rr.tune(SAMPLE, "bias", {"user_shrinkage": [1, 2]})) == 3


def test_ablate(cli):
    status, out, _ = cli("ablate", "reviews.csv", *BRIEF, "--json", "--plot", "a.svg", "-o", "a.md")
    *rows, bias = json.loads(out)
    assert (status, bias["model"], len({row["mse"] for row in rows})) == (0, "bias", 16)
    for row in rows:
        assert (row["attention"], row["head"]) == (row["settings"]["attention"], row["settings"]["head"])
        assert row["vs_full"] == pytest.approx(row["mse"] - rows[0]["mse"])
    assert f"{rows[-1]['rmse']:.4f}" in Path("a.svg").read_text()
    assert "| mahr | none | dot |" in Path("a.md").read_text()


def test_sweep_varies_each_setting_in_the_models_that_have_it(cli):
    vary = ["--vary", "dropout=0.1,0.5", "--vary", "hidden_layers=2", "--vary", "user_shrinkage=3"]
    status, out, err = cli(
        "sweep", "reviews.csv", "--models", "mahr,bias", *vary, *BRIEF, "--json", "--plot", "s.svg"
    )
    *rows, _ = json.loads(out)
    assert (status, [row["model"] for row in rows]) == (0, ["mahr"] * 3 + ["bias"])
    assert all(row["settings"][row["setting"]] == float(row["value"]) for row in rows)
    assert rows[0]["mse"] != rows[1]["mse"] == rows[2]["mse"]
    assert err.count("fitted in") == 4
    assert "hidden layers" in Path("s.svg").read_text()


def test_every_format_has_the_figures_the_settings_and_the_fingerprint(cli):
    names = [f"out.{extension}" for extension in ("csv", "json", "jsonl", "md", "tex")]
    outputs = [word for name in [*names, "out.parquet"] for word in ("-o", name)]
    arguments = ["evaluate", "reviews.csv", "--models", "bias:user_shrinkage=7", "--seed", 12]
    assert cli(*arguments, *outputs, "--plot", "out.pdf")[:2] == (0, "")
    best = pl.read_parquet("out.parquet").row(0, named=True)
    assert best["fingerprint"] == rr.Bias().fit("reviews.csv").fingerprint
    assert pl.read_csv("out.csv").select("mse", "seed").row(0) == (best["mse"], 12)
    assert json.loads(Path("out.json").read_text())[0]["mse"] == best["mse"]
    for name in names:
        assert best["fingerprint"] in Path(name).read_text()
        assert "validation_share" in Path(name).read_text()
    for text in (Path("out.md").read_text(), Path("out.tex").read_text(), cli(*arguments)[1]):
        assert f"{best['mse']:.4f}" in text
        assert "seed 12" in text
    assert "1-4" in cli(*arguments, "--by-history", "--plot", "bands.png")[1]


def test_labels_stay_text_and_non_causal_models_stand_apart(tmp_path):
    class Peek(rr.Mean):
        causal = False

    table = rr.evaluate(SAMPLE, {"=a|<b>\n[c](d) \\input{x} 5% $\\bad$": "mean", "peek": Peek()})
    for name in ("r.md", "r.tex", "r.csv"):
        rr.write_results(table, tmp_path / name)
    rr.plot_results(table, tmp_path / "r.svg")
    markdown, latex = ((tmp_path / name).read_text() for name in ("r.md", "r.tex"))
    assert r"| =a\|\<b\> [c]\(d) \\input{x} 5% " in markdown
    assert r"\textbackslash{}input\{x\} 5\% \$" in latex
    assert "'=a" in (tmp_path / "r.csv").read_text()
    for text in (markdown, latex):
        assert text.index("=a") < text.index("Non-causal") < text.index("peek")


def test_latex_has_minus_signs_and_keeps_hyphens(tmp_path):
    table = rr.evaluate(SAMPLE, {"mean-1.0": "mean"}).with_columns(
        vs_bias=-0.25, vs_bias_low=-1e-9, vs_bias_high=1.0
    )
    rr.write_results(table, tmp_path / "r.tex")
    for expected in ("MSE $-$ bias", "mean-1.0 &", "$-$0.2500 {[}+0.0000, +1.0000{]}"):
        assert expected in (tmp_path / "r.tex").read_text()


class Broken:
    def fit(self, reviews):
        raise ValueError("=1")

    predict = fit


def figures(mse, p_holm):
    """Results for a, b, bias and a non-causal model, which is the best by far."""
    names = ["a", "b", "bias", "peek"]
    columns = {"model": names, "causal": [True] * 3 + [False], "mse": mse, "p_holm": p_holm}
    return pl.DataFrame(columns).with_columns(mae=2 - pl.col("mse"), against=pl.lit("bias"))


def test_latex_puts_data_sets_side_by_side_with_bold_and_stars(tmp_path):
    tables = {
        "R&B": figures([0.5, 0.50001, 0.7, 0.1], [0.049, 0.05, None, 1e-5]),
        "Cars": figures([0.9, 0.8, 1.0, 0.2], [0.5, 0.009, None, 0.3]).filter(pl.col("model") != "a"),
    }
    rr.write_results(tables, tmp_path / "t.tex", metrics=["mse", "mae"])
    lines = (tmp_path / "t.tex").read_text().splitlines()
    for expected in (
        r"\multicolumn{1}{c}{} & \multicolumn{2}{c}{R\&B} & \multicolumn{2}{c}{Cars} \\",
        r"\cmidrule(lr){2-3}\cmidrule(lr){4-5}",
        r"a & \textbf{0.5000}$^{*}$ & 1.5000 & n/a & n/a \\",
        r"b & \textbf{0.5000} & 1.5000 & \textbf{0.8000}$^{**}$ & 1.2000 \\",
        r"bias & 0.7000 & \textbf{1.3000} & 1.0000 & \textbf{1.0000} \\",
        r"peek & 0.1000$^{***}$ & 1.9000 & 0.2000 & 1.8000 \\",
    ):
        assert expected in lines


def test_a_table_of_gaps_or_of_a_few_columns_can_be_written(tmp_path):
    comparison = rr.Experiment(SAMPLE).compare(["mean"])
    gaps, few = comparison.against("mean"), comparison.table().select("model", "mse", "against")
    for extension in ("tex", "md", "json", "csv"):
        for table, figure in ((gaps, gaps["gap_low"][0]), (few, few["mse"][0])):
            rr.write_results(table, path := tmp_path / f"t.{extension}")
            assert any(f"{abs(figure):{form}}" in path.read_text() for form in (".4f", ""))


def test_the_table_command_reads_back_every_format(cli):
    table = rr.evaluate(SAMPLE, {"-1": "mean", "lost": Broken}, seeds=2)
    names = [f"{extension}.{extension}" for extension in ("csv", "json", "jsonl", "parquet")]
    for name in names:
        rr.write_results(table, name)
    rr.write_results({name.partition(".")[0]: table for name in names}, "expected.md")
    assert cli("table", *names, "-o", "found.md")[0] == 0
    assert Path("found.md").read_text() == Path("expected.md").read_text()
    assert "Mine MSE" in cli("table", "Mine=csv.csv", "--metrics", "mse")[1]
    for arguments, message in [
        (["reviews.csv"], "holds no results"),
        (["absent.json"], "Cannot read"),
        (["csv.csv", "csv.csv"], "NAME=FILE"),
        (["csv.csv", "--metrics", "ndcg"], "Choose from: rmse"),
    ]:
        status, _, err = cli("table", *arguments)
        assert (status, message in err) == (2, True), err


def test_a_narrow_terminal_loses_columns_and_says_so():
    table = rr.evaluate(SAMPLE, "mean", seeds=2)
    wide, narrow = to_text(table), to_text(table, 60)
    assert "MAE" in wide and "widen" not in wide
    assert len(narrow.splitlines()[0]) <= 60 and "widen" in narrow


def test_a_network_that_learned_nothing_is_named():
    stuck = "mahr:learning_rate=1e-30:averaging=0:least_epochs=0"
    table = rr.evaluate(SAMPLE, [stuck, "mahr:epochs=2:patience=none"])
    assert table.sort("model")["epoch"].to_list() == [None, 2, 0]
    assert f"which was kept, in: {stuck}." in to_text(table)


def test_a_failed_model_ends_in_status_1_after_the_results(cli):
    SAMPLE.frame.drop("title", "text").write_csv("bare.csv")
    for extra in ([], ["--by-history"]):
        status, out, _ = cli("evaluate", "bare.csv", "--models", "mahr,mean", *extra)
        assert status == 1
        assert "mahr failed: The model mahr needs review text" in out
        assert "mean " in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["evaluate", "-o", "out.docx"], ".tex"),
        (["evaluate", "--plot", "out.gif"], ".svg"),
        (["evaluate", "--resume", "reviews.csv"], "Cannot keep runs"),
        (["tune", "--model", "mean"], "no setting to search"),
        (["tune", "--seconds", 0], "time budget"),
        (["tune", "--space", "dropout=0.5..2"], "Bad setting dropout"),
        (["tune", "--space", "dropout=0.5..0.1"], "lower number"),
        (["tune", "--space", "dropout=a..b"], "two numbers"),
        (["sweep", "--vary", "filters"], "Give the values"),
        (["sweep", "--vary", "factor=2"], "spelling"),
        (["sweep", "--models", "mean"], "Name a setting"),
    ],
)
def test_mistakes_are_refused_before_any_training(cli, arguments, message):
    status, _, err = cli(arguments[0], "reviews.csv", *arguments[1:])
    assert (status, "fitted in" in err) == (2, False)
    assert message in err


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "optuna", None)
    assert "pip install 'reviewrec[tune]'" in cli("tune", "reviews.csv")[2]


def test_attention_is_scored_with_its_items_votes_hidden():
    class Cheat(rr.Mean):
        """Its attention is the votes, wherever it can see them."""

        @property
        def attention_reader(self):
            votes = self.history.reviews.frame["helpful"].fill_null(0).to_numpy()
            return SimpleNamespace(read=lambda side, rows: SimpleNamespace(scores=votes[rows]))

    class Length(rr.Mean):
        @property
        def attention_reader(self):
            sizes = self.history.reviews.documents().str.len_chars().to_numpy()
            return SimpleNamespace(read=lambda side, rows: SimpleNamespace(scores=sizes[rows]))

    frame = shops.distinct(shops.noise(items=60)).frame.with_columns(helpful=pl.row_index() % 3 // 2)
    table = rr.evaluate_useful(rr.Reviews.from_clean(frame), {"cheat": Cheat(), "length": Length()})
    precision = dict(table["model", "precision_1"].rows())
    assert precision["attention of cheat"] == pytest.approx(precision["random"])
    assert precision["attention of length"] == pytest.approx(precision["length"])
