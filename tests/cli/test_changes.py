import json

import polars as pl
import pytest

import reviewrec as rr
from tests import shops

NEW = "user,item,rating,time,text\nann,i1,5,2021-03-04,Lasted well\nbob,i1,11,2021-03-04,Off the scale\n"


@pytest.fixture
def shop(cli, tmp_path):
    """A trained folder to which ann has been added, and from which u3 has been erased."""
    shops.noise().frame.write_csv(tmp_path / "export.csv")
    (tmp_path / "new.csv").write_text(NEW)
    assert cli("train", "export.csv", "-o", "model", "--model", "bias", "--set", "user_shrinkage=3")[0] == 0
    status, out, err = cli("add", "model", "new.csv")
    assert (status, out) == (0, "Added 1 of 2 rows. The model in model knows 301 reviews.\n")
    assert "Set aside: 1 × rating outside the scale" in err
    erased = json.loads(cli("forget", "model", "--user", "u3", "--json")[1])["erased"]
    assert erased == len(shops.noise().frame.filter(user="u3"))
    return rr.load("model").history.reviews.frame.sort(pl.all())


def known(folder):
    return rr.load(folder).history.reviews.frame.sort(pl.all())


def test_adding_again_adds_nothing_and_mistakes_change_nothing(cli, shop):
    result = json.loads(cli("add", "model", "new.csv", "export.csv", "--json")[1])
    assert (result["added"], result["reviews"]) == (0, len(shop))
    assert "Nothing was erased" in cli("forget", "model", "--user", "nobody")[1]
    for arguments in (
        ["add", "none", "new.csv"],
        ["add", "model", "none.csv"],
        ["forget", "none", "--user", "u1"],
    ):
        assert cli(*arguments)[0] == 2
    assert known("model").equals(shop)


def test_training_on_the_export_again_keeps_additions_and_erasures(cli, shop):
    status, _, err = cli("train", "export.csv", "-o", "model", "--model", "bias")
    assert status == 0
    assert "Taken in too: 1 × added to model" in err
    assert "by a person who was erased" in err
    assert known("model").equals(shop)
    assert None not in rr.load("model").history.reviews.ids["user"].names.to_list()


@pytest.mark.parametrize("data", [["model"], ["model", "export.csv"]])
@pytest.mark.parametrize("output", ["model", "second"])
def test_a_folder_is_data_and_gives_its_settings(cli, shop, data, output):
    assert cli("train", *data, "-o", output)[0] == 0
    assert known(output).equals(shop)
    assert rr.load(output).settings.user_shrinkage == 3
    assert cli("train", "export.csv", "-o", output, "--model", "mean")[0] == 0
    assert known(output).equals(shop)
