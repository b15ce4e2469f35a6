"""Files that list users or items."""

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.io.reading import read_items, read_users

NAMES = ["Oak Tray", "Salt, Pepper and Oil Set", "Book", '12" Pan; black | red']
REVIEWS = rr.Reviews.from_clean(pl.DataFrame({"user": "ann", "item": NAMES, "rating": 5}))


def items(path):
    return read_items(path, REVIEWS).to_list()


def users(path):
    return read_users(path)["user"].to_list()


@pytest.mark.parametrize(("read", "header"), [(items, "item"), (users, "User ID")])
@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        ["Salt, Pepper and Oil Set"],
        ["Lee, Ann", "Ray, Bob", "Fox, Cy"],
        ["Book, Pen and Ink", "Oak Tray", "Tin Mug"],
        ["Oak Tray", "Customer, Loyal", "Author", "Title", "Tin Mug"],
        ['"Best" Mug', "a::b", "007"],
    ],
)
def test_a_list_is_one_id_per_line(read, header, names, save):
    assert read(save("\n".join(names))) == names
    assert read(save("\r\n".join([header, *names, "", ""]))) == names
    assert read(save(pl.DataFrame({header: names}).write_csv())) == names
    assert read(save(pl.DataFrame({"id": names, "blank": None}).write_csv(include_header=False))) == names


@pytest.mark.parametrize(("read", "header"), [(items, "SKU"), (users, "email")])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("title", ["", "Out of stock\n\n"])
def test_a_table_with_a_header_keeps_its_columns(read, header, separator, title, save):
    table = pl.DataFrame({"stock": 0, header: NAMES})
    assert read(save(title + table.write_csv(separator=separator))) == NAMES


def test_a_first_line_that_names_a_known_item_is_no_header(save):
    assert items(save("Book\nOak Tray\n")) == ["Book", "Oak Tray"]
    assert items(save("Product\nOak Tray\n")) == ["Oak Tray"]


@pytest.mark.parametrize("above", ["sep=,\n", "# Exported today\n# From the shop\n"])
def test_what_a_program_writes_above_the_header(above, save):
    assert items(save(above + "item\nCaf&eacute;\nOak Tray\n")) == ["Caf&eacute;", "Oak Tray"]


def test_a_header_alone_lists_nothing(save):
    assert items(save("sku,title\n")) == items(save("sku\n")) == []


def test_a_column_can_be_named_by_position(save):
    assert read_users(save("7,ann\n8,bob\n"), columns={"user": "2"})["user"].to_list() == ["ann", "bob"]


def test_a_sheet_with_one_column(tmp_path):
    pl.DataFrame({"id": NAMES}).write_excel(tmp_path / "list.xlsx", include_header=False)
    assert items(tmp_path / "list.xlsx") == NAMES
