import csv

import polars as pl
import pytest

from reviewrec.errors import StorageError
from reviewrec.io.reading import read_pairs
from reviewrec.io.writing import write_table

IDS = ["=1+1", "+1", "-abc", "@SUM(A1)", "\t=1", " =1", "'=1", "''-1", "'tis", "007", 'a,"b"', "plain"]
TABLE = pl.DataFrame({"user": IDS, "item": IDS[::-1], "prediction": -1.5})


@pytest.mark.parametrize("extension", ["csv", "CSV", "parquet", "jsonl"])
def test_ids_read_back_the_same(extension, tmp_path):
    path = tmp_path / f"out.{extension}"
    write_table(TABLE, path)
    assert read_pairs(path).select("given_user", "given_item").rows() == TABLE.select("user", "item").rows()


def test_no_text_in_csv_can_run(tmp_path):
    table = TABLE.with_columns(pl.col("item").cast(pl.Categorical), words=pl.concat_list("user", "user"))
    write_table(table, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        for user, item, prediction, words in list(csv.reader(file))[1:]:
            assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in (user, item, words))
            assert prediction == "-1.5"


def test_a_failure_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(StorageError):
        write_table(pl.DataFrame({"nested": [{"a": 1}]}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "cause"), [("out.xls", "End its name"), ("gone/out.csv", "does not exist")])
def test_a_bad_path_is_refused_at_once(name, cause, tmp_path):
    with pytest.raises(StorageError, match=cause):
        write_table(pl.DataFrame(), tmp_path / name)
