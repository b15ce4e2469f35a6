import json
import re
from importlib.metadata import version

import pytest
import typer
from typer.testing import CliRunner

from reviewrec.cli.inspect import inspect
from reviewrec.errors import SettingsError

REVIEWS = """buyer,item,rating,date,text
ann@example.com,pot,5,01/02/2024,Good
ann@example.com,pan,4,02/02/2024,Fine
bo@example.com,pot,55,03/02/2024,Slip
cy@example.com,pot,3,04/02/2024,So-so
cy@example.com,pot,3,04/02/2024,So-so
"""


@pytest.fixture
def run(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text(REVIEWS)
    app = typer.Typer()
    app.command()(inspect)
    return lambda *options: CliRunner().invoke(app, [str(path), "--day-first", *options])


def test_json_has_the_figures_and_accounts_for_every_row(run):
    found = json.loads(run("--column", "user=buyer", "--json").stdout)
    expected = {"reviews": 3, "users": 2, "items": 2, "rating_min": 3, "rating_max": 5, "rating_mean": 4}
    expected |= {"first_time": "2024-02-01T00:00:00Z", "last_time": "2024-02-04T00:00:00Z", "rows": 5}
    assert {key: found[key] for key in expected} == expected
    assert found["columns"]["user"] == "buyer"
    assert found["history"][0] == {"at_least": 2, "users": 1, "items": 1}
    assert [(aside["reason"], aside["examples"][0]["line"]) for aside in found["set_aside"]] == [
        ("rating outside the scale", 4),
        ("repeat of another row", 6),
    ]


def test_the_readable_form_shows_reasons_and_no_address(run):
    shown = run("--column", "user=buyer").stdout
    assert "5 rows: 3 kept, 2 set aside" in shown
    assert "line 4" in shown
    assert "example.com" not in shown


def test_unused_columns_are_shown_with_a_sample_and_no_address(run):
    shown = run("--column", "user=", "--column", "text=").stdout
    assert re.search(r"unused column +for example *\nbuyer +<address> *\ntext +Good", shown)
    assert "No user column: the authors are unknown." in shown


def test_a_column_option_needs_a_role(run):
    assert isinstance(run("--column", "buyer").exception, SettingsError)


def test_the_version(cli):
    assert cli("--version")[:2] == (0, f"reviewrec {version('reviewrec')}\n")


def test_a_tables_path_is_refused_before_the_model_is_opened(cli):
    status, _, said = cli("similar", "no-model", "--item", "a", "-o", "out.txt")
    assert (status, "Cannot tell the format" in said) == (2, True)
