import json
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import reviewrec as rr
from tests import shops


@pytest.fixture(autouse=True)
def reviews_file(tmp_path):
    shops.noise().frame.write_csv(tmp_path / "reviews.csv")


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet"])
def test_from_the_sample_to_predictions(cli, extension):
    assert "synthetic" in cli("sample", "--reviews", 400, "-o", f"sample.{extension}")[2]
    status, out, err = cli("train", f"sample.{extension}", "-o", "model", "--json")
    assert (status, json.loads(out)["model"], json.loads(out)["history"]) == (0, "blend", "past")
    assert "Epoch" not in err

    user, item = rr.read_reviews(f"sample.{extension}").frame.row(0)[:2]
    Path("pairs.csv").write_text(f"user,item\n{user},{item}\n007,{item}\n")
    status, out, _ = cli("predict", "model", "pairs.csv", "--json")
    assert json.loads(out) == rr.Blend().fit(f"sample.{extension}").predict("pairs.csv").to_dicts()
    assert [(row["user"], row["basis"]) for row in json.loads(out)] == [(user, "both"), ("007", "item")]


@pytest.mark.parametrize("options", [["--model", "mahr"], ["--set", "attention=true"]], ids=["mahr", "blend"])
def test_a_networks_epochs_are_shown(cli, options):
    status, _, err = cli("train", "reviews.csv", "-o", "model", "--set", "epochs=2", *options)
    assert status == 0
    assert "train MSE" in err
    assert "validation MSE" in err


def test_options_reach_the_settings(cli):
    options = ["--history", "others", "--seed", 7, "--set", "patience=none", "--set", "attention=none"]
    cli("train", "reviews.csv", "-o", "model", "--model", "mahr", "--set", "epochs=1", *options)
    settings = rr.load("model").settings
    assert (settings.history, settings.seed, settings.patience, settings.attention) == (
        "others",
        7,
        None,
        "none",
    )


def test_settings_are_listed_with_both_presets(cli):
    rows = {row.pop("setting"): row for row in json.loads(cli("settings", "mahr", "--json")[1])}
    assert (rows["vector_size"]["default"], rows["vector_size"]["paper"]) == (64, 300)
    assert all(row["meaning"] for row in rows.values())
    assert "user_shrinkage" in cli("settings", "bias")[1]


def test_reviews_without_text_get_a_blend_too(cli):
    shops.noise().frame.drop("text").write_csv("bare.csv")
    assert json.loads(cli("train", "bare.csv", "-o", "model", "--json")[1])["model"] == "blend"


def test_an_address_is_never_saved_yet_finds_its_person(cli):
    shops.noise().frame.with_columns(pl.col("user") + "@example.com").write_csv("mail.csv")
    _, out, err = cli("train", "mail.csv", "-o", "model", "--model", "bias")
    assert "@" not in out + err + pl.read_parquet("model/reviews-*.parquet").write_csv()
    Path("pairs.csv").write_text("user,item\nU1@example.com,i1\n")
    (row,) = json.loads(cli("predict", "model", "pairs.csv", "--json")[1])
    assert (row["user"], row["basis"]) == ("U1@example.com", "both")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["empty.csv"], "empty"),
        (["few.csv"], "Too few reviews"),
        (["absent.csv"], "absent.csv"),
        (["reviews.csv", "--model", "mahr", "--set", "learning_rate=1e9"], "diverged"),
        (["reviews.csv", "--model", "mahr", "--set", "factor=3"], "Did you mean 'factors'"),
        (["reviews.csv", "--model", "mahr", "--set", "dropout=2"], "less than 1"),
        (["reviews.csv", "--set", "dropout"], "KEY=VALUE"),
        (["reviews.csv", "--model", "mahr", "--set", "word_vectors=absent.txt"], "absent.txt"),
        (["reviews.csv", "--history", "all"], "'past' or 'others'"),
        (["reviews.csv", "--model", "magic"], "no model 'magic'"),
        (["reviews.csv", "--model", "bias", "--device", "tpu"], "tpu"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_the_model_untouched(cli, trained, arguments, cause):
    Path("empty.csv").touch()
    shops.noise(rows=4).frame.write_csv("few.csv")
    shutil.copytree(trained, "model")
    before = {path: path.read_bytes() for path in Path("model").iterdir()}
    status, out, err = cli("train", *arguments, "-o", "model")
    assert (status, out, err.count("Error:")) == (2, "", 1)
    assert cause in err.partition("Error:")[2]
    assert {path: path.read_bytes() for path in Path("model").iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [(["--help"], {"polars", "numpy"}), (["inspect", "reviews.csv"], {"torch", "numba"})],
)
def test_light_commands_stay_light(tmp_path, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "reviewrec", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_a_trained_model_recommends_without_learning_anything(cli, monkeypatch):
    cli("sample", "--reviews", 200, "-o", "reviews.csv")
    cli("train", "reviews.csv", "-o", "model", "--model", "bias")
    monkeypatch.delattr("reviewrec.recommend.ranker.Ranker.learn")
    assert cli("recommend", "model", "--all", "-o", "lists.csv")[0] == 0
