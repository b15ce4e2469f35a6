"""The same twelve reviews, in the shapes that programs and people give a file."""

import csv
import io
import json

import pytest

from reviewrec.errors import DataError
from reviewrec.io.reading import read_reviews
from reviewrec.io.reading.free_texts import read_texts

WORDS = ["It boils fast, and is quiet", 'The "steel" lid is plastic', "Late, dented, and still dear"]
TEXTS = [f"{WORDS[n % 3]} after {n + 2} weeks" for n in range(12)]
STARS = [5, 1, 4, 2, 5, 4] * 2
ITEMS = ["Pot 1"] * 6 + ["Pan 2"] * 6
HEADER = ["item", "rating", "text"]
ROWS = list(zip(ITEMS, STARS, TEXTS, strict=True))
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
BY_ITEM = {name: [{"stars": s, "comment": t} for i, s, t in ROWS if i == name] for name in ("Pot 1", "Pan 2")}
PRODUCTS = [
    {
        "title": name,
        "rating": 4.5,
        "description": "A fine one for any kitchen",
        "price": 9,
        "reviews": reviews,
    }
    for name, reviews in BY_ITEM.items()
]


def as_csv(rows, **dialect):
    content = io.StringIO()
    csv.writer(content, **dialect).writerows(rows)
    return content.getvalue()


TABLE = as_csv([HEADER, *ROWS])
SHAPES = {
    "columns": json.dumps({name: [record[name] for record in RECORDS] for name in HEADER}),
    "pandas' split": json.dumps({"columns": HEADER, "index": list(range(12)), "data": ROWS}),
    "rows": json.dumps([HEADER, *ROWS]),
    "pages": json.dumps([RECORDS[:5], RECORDS[5:]]),
    "rated products": json.dumps({"products": PRODUCTS, "total": 2}),
    "a product on each line": "\n".join(map(json.dumps, PRODUCTS)),
    "nested products": json.dumps([{"product": {"name": n}, "reviews": r} for n, r in BY_ITEM.items()]),
    "python dicts": "\n".join(map(repr, RECORDS)),
    "named fields": "".join(f"product/id: {i}\nreview/score: {s}\nreview/text: {t}\n\n" for i, s, t in ROWS),
    "backslashes": as_csv([HEADER, *ROWS], doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "unsplit by a spreadsheet": as_csv([[line] for line in TABLE.splitlines()], delimiter=";"),
    "padded by a spreadsheet": as_csv([[line, "", ""] for line in TABLE.splitlines()], delimiter=";"),
    "a python list": repr(RECORDS).replace("}, ", "},\n"),
    "a record on each line of a wrapper": '{"reviews": [\n' + ",\n".join(map(json.dumps, RECORDS)) + "\n]}",
    "reviews in a cell": as_csv(
        [list(PRODUCTS[0]), *([*list(p.values())[:-1], json.dumps(p["reviews"])] for p in PRODUCTS)]
    ),
    "python reviews in a cell": as_csv([["name", "reviews"], *BY_ITEM.items(), ["Lid 3", []]]),
    "single quotes": as_csv([HEADER, *ROWS], quotechar="'"),
    "no quotes": "".join(",".join(map(str, row)) + "\n" for row in [HEADER, *ROWS]),
    "aligned": "".join(f"{i:8} {s:<6} {t}\n" for i, s, t in [HEADER, ("-" * 8, "-" * 6, "-" * 50), *ROWS])
    + "\n(12 rows affected)\n",
    "tildes": "".join("~".join(map(str, row)) + "\n" for row in [HEADER, *ROWS]),
    "lists in cells": as_csv([HEADER, *((i, [f"{s} stars"], [t]) for i, s, t in ROWS)]),
}
TEXTS_ONLY = {
    "lines": "\n".join(TEXTS),
    "lines under a header": "\n".join(["review", *TEXTS]),
    "quoted lines": as_csv([["review"], *zip(TEXTS)]),
    "numbered by pandas": as_csv([["", "reviews"], *enumerate(TEXTS)]),
    "nameless in pandas": as_csv([["", "0"], *enumerate(TEXTS)]),
    "array": json.dumps(TEXTS),
    "under products": json.dumps(
        [{"name": "Pot", "reviews": TEXTS[:5]}, {"name": "Pan", "reviews": TEXTS[5:]}]
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shape(shape, save):
    assert read_reviews(save(SHAPES[shape])).frame.select(HEADER).rows() == ROWS


@pytest.mark.parametrize("shape", TEXTS_ONLY)
def test_texts_only(shape, save):
    assert read_reviews(save(TEXTS_ONLY[shape])).frame["text"].to_list() == TEXTS


def test_products_that_hold_their_reviews_are_also_a_catalogue(save):
    path = save(json.dumps([{"id": n} | product for n, product in enumerate(PRODUCTS)]))
    assert read_reviews(path, items=path).item_names.rows() == [("0", "Pot 1"), ("1", "Pan 2")]


def test_a_named_field_may_run_over_lines_with_colons(save):
    content = "Rating: 5\nReview: Fine\nUpdate: it leaks\n---\n" + "Rating: 2\nReview: Dear\n---\n" * 2
    assert read_reviews(save(content)).frame["text"].to_list() == ["Fine\nUpdate: it leaks", "Dear", "Dear"]


@pytest.mark.parametrize("content", ["id\nr1\nr2\n", "id\n17\n18\n", "review_id\nr1\nr2\n", "17\n18\n"])
def test_a_lone_column_of_ids_is_no_text(content, save):
    with pytest.raises(DataError, match=r"has no text column.*--column text=NAME"):
        read_texts(save(content))
    assert read_texts(save("Boils\nLeaks, sadly\nSlow, but quiet\nDear\n")).len() == 4


def test_a_surplus_field_is_rejoined_only_where_a_space_shows_the_text(save):
    content = (
        "item,text,rating\n" + "".join(f"pot,Fast, quiet {n},5\n" for n in range(20)) + "pot,Slow,dear,2\n"
    )
    reviews = read_reviews(save(content))
    assert reviews.frame["text"].to_list() == [f"Fast, quiet {n}" for n in range(20)]
    assert [(each.reason, each.count) for each in reviews.account.set_aside] == [("malformed line", 1)]


def test_a_text_in_braces_and_a_lone_remark_keep_their_places(save):
    content = as_csv([["rating", "text", "remarks"], [5, '{"a": 1}', "checked"], [4, "{sic} Fine", ""]])
    assert read_reviews(save(content)).frame.select("title", "text").rows() == [
        ("", '{"a": 1}'),
        ("", "{sic} Fine"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        '[ // Typed by hand.\n{"rating": 5, "text": "Fine, see a//b"},\n{"rating": 2, "text": "Leaks",},\n]',
        '{"pan": [{"rating": 5, "text": "Fine, see a//b"}], "pot": [{"rating": 2, "text": "Leaks"}]}',
        "Review 1:\nRating: 5, Text: Fine, see a//b\nReview 2:\nRating: 2, Text: Leaks\n",
        '```json\n[{"rating": 5, "text": "Fine, see a//b"},\n{"rating": 2, "text": "Leaks"}]\n```\n',
        "rating - text\n5 - Fine, see a//b\n2 - Leaks\n",
        'ratting,reveiw\n5,"Fine, see a//b"\n2,Leaks\n',
    ],
)
def test_files_typed_by_hand(content, save):
    frame = read_reviews(save(content)).frame
    assert frame.select("rating", "text").rows() == [(5, "Fine, see a//b"), (2, "Leaks")]
    assert frame["item"].n_unique() == 1 + ("pan" in content)


def test_quotation_marks_that_are_not_doubled(save):
    reviews = read_reviews(save('text,rating\n"A so-called "steel" pan, thin",2\n"Good, heavy",5\n'))
    assert reviews.frame["text"].to_list() == ['A so-called "steel" pan, thin', "Good, heavy"]
