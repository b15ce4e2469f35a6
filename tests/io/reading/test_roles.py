"""Which column plays which role."""

import json
import random
import shlex
from datetime import datetime, timedelta

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.io.reading import inspect, read_reviews
from tests.report.reports import unpacked


@pytest.mark.parametrize(
    ("content", "users", "items", "ratings", "lacking"),
    [
        ("text\nBoils fast\nLeaks\n", 2, 1, [None, None], ["user", "item", "rating"]),
        ("item,rating,text\npot,5,Boils\npan,2,Leaks\n", 2, 2, [5, 2], ["user"]),
        ("user,rating\nann,5\nann,2\n", 1, 1, [5, 2], ["item"]),
        ("user,item,text\nann,pot,Boils\nann,pan,Leaks\n", 1, 2, [None, None], ["rating"]),
    ],
)
def test_missing_roles_are_ordinary(content, users, items, ratings, lacking, save):
    reviews = read_reviews(save(content))
    found = inspect(reviews)
    assert (found["users"], found["items"], reviews.scale) == (users, items, (1, 5))
    assert reviews.frame["rating"].to_list() == ratings
    assert [role for role in ("user", "item", "rating") if f"No {role} column" in found["missing"]] == lacking


def shop(rows=60):
    rng = random.Random(0)
    words = ["the", "lid", "is", "loose", "but", "it", "boils", "fast", "and", "looks", "good"]
    return {
        "user": [f"U{rng.randrange(rows // 2)}" for _ in range(rows)],
        "item": [f"P{rng.randrange(5)}" for _ in range(rows)],
        "rating": rng.choices([1, 2, 3, 4, 5], [1, 1, 2, 4, 8], k=rows),
        "time": [(datetime(2024, 1, 13) + timedelta(days=3 * n)).strftime("%d %B %Y") for n in range(rows)],
        "title": [" ".join(rng.sample(words, 3)) for _ in range(rows)],
        "text": [" ".join(rng.choices(words, k=20)) for _ in range(rows)],
        "helpful": rng.choices([0, 1, 2, 4, 9], [12, 4, 2, 1, 1], k=rows),
        "flag": rng.choices([0, 1], k=rows),
    }


def roles_of(table, **options):
    return read_reviews(table, **options).account.files[0].columns


@pytest.mark.parametrize("name", ["c{}", "{}", "qz{}x", None])
def test_content_finds_the_roles_of_shuffled_nameless_columns(name, save):
    table = pl.DataFrame(shop())
    order = random.Random(str(name)).sample(table.columns, table.width)
    nameless = table.select(pl.col(old).alias((name or "{}").format(at)) for at, old in enumerate(order))
    reviews = read_reviews(save(nameless.write_csv(include_header=bool(name))))
    roles = ["user", "item", "rating", "time", "text"]
    assert reviews.frame[roles].equals(read_reviews(table).frame[roles])
    assert "Chosen by content" in reviews.account.files[0].remarks[0]


def test_content_vetoes_a_name():
    table = shop()
    prose = [f"{text}." for text in table["text"]]
    found = roles_of(
        {"feedback": table["flag"], "product": prose, "stars": table["rating"], "x": table["text"]}
    )
    assert found == {"rating": "stars", "text": "x"}


def test_what_is_constant_within_items_is_no_rating_but_an_attribute():
    table = shop()
    means = [{"P0": 4.0, "P1": 3.5}.get(item, 4.5) for item in table["item"]]
    brands = [f"Brand {item}" for item in table["item"]]
    table |= {"rating": means, "review_rating": table["rating"], "brand": brands, "reviewer_town": brands}
    reviews = read_reviews(table)
    assert reviews.frame["rating"].to_list() == table["review_rating"]
    assert reviews.attributes.columns == ["item", "rating", "brand"]
    once_each = read_reviews({"item": list("abcdefgh"), "rating": [5] * 8, "ip": list("abcdefgh")})
    assert once_each.attributes.columns == ["item"]


def test_two_readings_print_a_command_for_each(cli, save):
    path = save("food_rating,service_rating,comment\n5,2,Fine soup\n4,1,Slow\n", "my export.csv")
    status, _, err = cli("inspect", path.name, "--json")
    commands = [shlex.split(line) for line in err.splitlines() if line.startswith("  reviewrec")]
    assert status == 2
    assert [json.loads(cli(*command[1:])[1])["rating_mean"] for command in commands] == [4.5, 1.5]


def test_texts_are_joined_and_pros_and_cons_keep_their_meaning(save):
    path = save("a,b,Pros,Cons\nBoils,Leaks,Quiet,Heavy\nN/A,Fine,No Positive,Dear\n")
    texts = read_reviews(path, columns={"text": ["a", "b"]}).frame["text"].to_list()
    assert texts == ["Boils\nLeaks\nPros: Quiet\nCons: Heavy", "Fine\nCons: Dear"]
    text = shop()["text"]
    assert roles_of({"review": text, "review_stripped": [each[:40] for each in text]}) == {"text": "review"}


def test_each_file_is_an_item_if_none_says_which(save):
    paths = [save(f"rating,text\n5,{name} is fine\n", f"{name}.csv") for name in ("Blue Fig", "Red Oven")]
    reviews = read_reviews(paths)
    assert reviews.frame["item"].to_list() == ["Blue Fig", "Red Oven"]
    assert "each sheet or file is an item" in reviews.account.missing
    assert read_reviews(paths[1], recipes=reviews.recipes).frame["item"].to_list() == ["Red Oven"]
    assert read_reviews(paths, columns={"item": None}).frame["item"].to_list() == ["all", "all"]


@pytest.mark.parametrize(
    "document",
    [
        [{"name": item, "reviews": [{"stars": 5, "text": "Fine"}]} for item in ("pot 1", "pan 2")],
        {item: [{"stars": 5, "text": "Fine"}] for item in ("pot 1", "pan 2")},
        {f"r{n}": {"item": item, "stars": 5} for n, item in enumerate(("pot 1", "pan 2"))},
    ],
)
def test_records_under_their_products_or_ids(document, save):
    assert read_reviews(save(json.dumps(document))).frame["item"].to_list() == ["pot 1", "pan 2"]


@pytest.mark.parametrize("name", ["vine", "incentivized", "is_incentivized", "gifted", "free_product"])
def test_gifted(name):
    frame = read_reviews({"rating": [5, 4, 3, 2], name: ["Y", "false", "", "1"]}).frame
    assert frame["gifted"].to_list() == [True, False, None, True]


def test_a_shown_name_that_many_people_use_is_nobody():
    table = shop()
    names = ["Kupujący" if n % 3 == 0 else f"Person {n}" for n in range(60)]
    reviews = read_reviews({"author": names} | {role: table[role] for role in ("item", "rating", "text")})
    assert (reviews.frame["user"].n_unique(), reviews.frame["user"][1]) == (60, "Person 1")
    masked = [name if name == "Kupujący" else "a***n" for name in names]
    reviews = read_reviews({"author": masked} | {role: table[role] for role in ("item", "rating", "text")})
    assert reviews.frame["user"].n_unique() == 60
    # One person who posts again and again stays one.
    assert (
        read_reviews({"author": names, "rating": [1] * 60, "text": table["text"]}).frame["user"].n_unique()
        == 41
    )


def by_given_names():
    """One product's page, where 15 given names stand for 60 people."""
    given = [start + end for start in ("An", "Len", "Mar", "Nin", "Tin") for end in "aio"]
    return pl.DataFrame(shop()).select("rating", "time", "text", author=pl.Series(given * 4))


def test_namesakes_are_different_people_but_a_panel_of_regulars_is_not():
    table = by_given_names()
    reviews = read_reviews(table)
    assert reviews.frame["user"].n_unique() == len(reviews.targets) == 60
    panel = table.with_columns(item=pl.Series(["pot"] * 30 + ["pan"] * 30))
    assert read_reviews(panel).frame["user"].n_unique() == 15
    assert read_reviews(table.rename({"author": "author_id"})).frame["user"].n_unique() == 15


def test_no_review_doubles_once_a_longer_export_shows_the_namesakes():
    table = by_given_names()
    model = rr.Mean().fit(table.head(17))
    assert model.history.reviews.frame["user"].n_unique() == 15
    model.add(table)
    assert sorted(model.history.reviews.frame["text"]) == sorted(table["text"])


def test_a_folder_remembers_how_its_export_was_read(cli, save):
    table = pl.DataFrame(shop()).rename({"user": "who", "rating": "x"}).with_columns(rating=1)
    table = table.with_columns(pl.col("time").str.to_date("%d %B %Y").dt.strftime("%d/%m/%Y"))
    choices = ["--column", "user=who", "--column", "rating=x", "--column", "title=", "--scale", 0, 5]
    assert cli("train", save(table.write_csv()), "--model", "mean", "-o", "model", *choices)[0] == 0
    first, roles = rr.load_reviews("model"), ["user", "rating", "time", "title"]
    status, _, err = cli("train", "reviews.csv", "--model", "mean", "-o", "model")
    again = rr.load_reviews("model")
    assert (status, again.scale, "Read as before, with --column user=who" in err) == (0, (0, 5), True)
    assert again.frame[roles].equals(first.frame[roles])

    new = table.head(1).drop("helpful").with_columns(who=pl.lit("new"), x=2, time=pl.lit("01/02/2024"))
    assert cli("add", "model", save(new.write_csv(), "new.csv"))[0] == 0
    assert cli("train", "model", "new.csv", "-o", "other")[0] == 0
    for folder in ("model", "other"):
        added = rr.load_reviews(folder).frame.filter(user="new")
        assert added[roles].rows() == [("new", 2, datetime(2024, 2, 1), "")]
    assert cli("train", "reviews.csv", "--model", "mean", "-o", "model", "--column", "title=title")[0] == 0
    assert rr.load_reviews("model").frame["title"][0] == table["title"][0]


def test_an_addition_must_have_the_roles_that_the_model_has():
    model = rr.Mean().fit(shop())
    with pytest.raises(rr.DataError, match="no rating column"):
        model.add([{"user": "new", "item": "P1", "text": "Fine"}])
    assert model.add([{"user": "new", "item": "P1", "text": "Fine"}], columns={"rating": None}).added == 1


def test_one_command_goes_from_an_export_to_a_page(cli, save):
    catalogue = save("id,name\nP1,Copper kettle\n", "items.csv")
    path = save(pl.DataFrame(shop()).write_csv())
    status, _, err = cli("report", path, "--items", catalogue, "--items", 3, "-o", "page.html")
    assert (status, "Read 60 reviews" in err) == (0, True)
    assert "Copper kettle" in str(unpacked(path.with_name("page.html")))
