import json
from datetime import datetime

import polars as pl

from reviewrec.cli.output import emit, note_read_summary, print_table
from reviewrec.io.reading import read_reviews

TABLE = pl.DataFrame({"user": ["[bold]a[/x] :smile:", "\x1b[2Jb"], "score": [1.23456, float("nan")]})


def test_users_text_is_shown_as_text(capsys):
    emit(TABLE, None, as_json=False)
    shown = capsys.readouterr().out
    assert "[bold]a[/x] :smile:" in shown
    assert "\x1b[2J" not in shown


def test_json_is_one_valid_document_beside_the_file(capsys, tmp_path):
    table = TABLE.with_columns(time=datetime(2024, 1, 31))
    emit(table, tmp_path / "out.parquet", as_json=True)
    assert json.loads(capsys.readouterr().out)[1] == {
        "user": "\x1b[2Jb",
        "score": None,
        "time": "2024-01-31T00:00:00",
    }
    assert pl.read_parquet(tmp_path / "out.parquet").equals(table)


def test_the_short_account_goes_to_standard_error(capsys):
    note_read_summary(read_reviews({"user": ["a", "b"], "item": ["pot", ""], "rating": [5, 4]}))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "Set aside: 1 × no item" in printed.err


def test_an_id_stays_on_one_line_beside_long_text(capsys):
    ids = ["synthetic-user-0001-and-more", "The Lord of the Rings: The Two Towers 2002"]
    print_table(["user", "item", "rating", "text"], [[*ids, 4.5, "word " * 100]])
    lines = capsys.readouterr().out.splitlines()
    assert all(name in lines[1] for name in ids)
    assert len(lines) > 5
