"""A review has an identity: it is edited, voted on, withdrawn and exported again, and counts once."""

import json
import os
import re
import shutil
import time
from datetime import datetime

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.storage.additions import propose
from tests import shops

pytestmark = pytest.mark.usefixtures("without_rankers")
LONG = "It arrived a day early, and it has worked without any fault since then."
BASE = shops.noise().frame.select("user", "item", "rating", pl.col("time").dt.to_string("%F"), "text")


def review(user="ann", item="i1", rating=5, time="2021-03-04 10:11:12", text="Lasted well", **more):
    return {"user": user, "item": item, "rating": rating, "time": time, "text": text, **more}


def export(name, *reviews, age=0):
    """The usual shop and these reviews, in a file that was written so many seconds ago."""
    pl.concat([BASE, pl.DataFrame(reviews)], how="diagonal_relaxed").write_csv(name)
    os.utime(name, (time.time() - age,) * 2)
    return name


def post(*reviews):
    live = rr.LiveModel("model")
    return live.store(propose(reviews, live.model.history.reviews, posted=True)).account


def extra(*columns, folder="model"):
    """Some columns of the reviews that the usual shop lacks."""
    frame = rr.load(folder).history.reviews.frame.filter(~pl.col("user").str.contains(r"^u\d"))
    return sorted(frame.select(columns or "text").rows(), key=repr)


@pytest.fixture
def topics():
    """Only a test that searches the folder's files needs topics, which are most of a small training."""
    return False


with_topics = pytest.mark.parametrize("topics", [True])


@pytest.fixture
def run(cli, topics):
    def call(*arguments):
        if arguments[0] == "train":
            arguments += ("--model", "mean")  # the quickest to fit: these tests look only at the reviews
            arguments += () if topics else ("--no-topics",)
        status, out, err = cli(*arguments)
        assert status == 0, err
        return out

    return call


@pytest.fixture(scope="module")
def usual_model(tmp_path_factory):
    """A folder that knows only the usual shop, to be copied and not changed."""
    home = tmp_path_factory.mktemp("usual")
    rr.Mean().fit(export(home / "first.csv")).save(home / "model")
    return home / "model"


@pytest.fixture(params=["add", "train", "train from the folder", "fit and save"])
def take_in(request, run, topics):
    """Each way to bring an export into the folder."""
    return {
        "add": lambda file: run("add", "model", file),
        "train": lambda file: run("train", file, "-o", "model"),
        "train from the folder": lambda file: run("train", "model", file, "-o", "model"),
        "fit and save": lambda file: rr.Mean().fit(file).save("model", topics=topics),
    }[request.param]


@pytest.mark.parametrize(
    ("ids", "withdrawn"), [({}, {"status": "spam"}), ({"review_id": "r1"}, {"deleted": True})]
)
@with_topics
def test_a_withdrawn_review_leaves_every_file_until_a_later_export_publishes_it(run, take_in, ids, withdrawn):
    run("train", export("first.csv"), "-o", "model")
    run("add", "model", export("old.csv", review(text="Axolotl", **ids), age=30))
    take_in(export("spam.csv", review(text="Axolotl", **ids, **withdrawn), age=20))
    assert extra() == [] and b"Axolotl" not in shops.contents(rr.LiveModel("model").path)
    take_in("old.csv")
    assert extra() == []
    take_in(export("again.csv", review(text="Axolotl", **ids)))
    assert extra() == [("Axolotl",)]


@pytest.mark.parametrize("user", ["ann", "Guest"])
@pytest.mark.parametrize("ids", [{}, {"review_id": "r1"}])
def test_the_newer_version_replaces_the_older_and_an_old_export_does_not_undo_it(run, take_in, user, ids):
    run("train", export("old.csv", review(user, helpful=0, **ids), age=30), "-o", "model")
    run("add", "model", export("new.csv", review(user, rating=1, text="Broke", helpful=0, **ids), age=20))
    take_in("old.csv")
    assert extra("rating", "text", "helpful") == [(1, "Broke", 0)]
    take_in(export("votes.csv", review(user, rating=1, text="Broke", helpful=7, **ids)))
    assert extra("rating", "text", "helpful") == [(1, "Broke", 7)]


@pytest.mark.parametrize("first", ["add", "train"])
def test_an_edit_that_moves_the_date_replaces_the_review_that_a_whole_export_lacks(run, take_in, first):
    early, late = review(time=BASE["time"].sort()[100]), review(rating=1, text="Broke")
    run("train", export("base.csv", age=40), "-o", "model")
    run(
        *{"add": ["add", "model"], "train": ["train", "-o", "model"]}[first], export("old.csv", early, age=30)
    )
    take_in(export("new.csv", late, age=20))
    run("add", "model", "old.csv")
    assert extra("rating", "text") == [(1, "Broke")]
    take_in(export("both.csv", early, late))
    assert extra() == [("Broke",), ("Lasted well",)]


@pytest.mark.parametrize(
    ("later", "counts"),
    [
        ({"text": f"Update: it broke. {LONG}"}, (0, 1, 0)),
        ({"text": LONG, "rating": 2}, (0, 1, 0)),
        ({"text": "I bought a second one, and it has worked too."}, (1, 0, 0)),
        ({"text": f"Update: it broke. {LONG}", "review_id": "r2"}, (1, 0, 0)),
        ({"text": f"Update: it broke. {LONG}", "user": "Guest"}, (1, 0, 0)),
    ],
)
def test_in_a_post_or_a_recent_export_only_the_kept_words_tell_an_edit_from_a_repeat(cli, later, counts):
    early = review(time=BASE["time"].sort()[100], text=LONG, review_id="r1")
    model = rr.Mean().fit(export("old.csv", early))
    model.save("model", topics=False)
    recent = pl.concat([BASE.sort("time")[110:], pl.DataFrame([review(**later)])], how="diagonal_relaxed")
    for account in (model.add(recent), post(review(**later))):
        assert (account.added, account.updated, account.removed) == counts
    assert len(extra()) == 1 + counts[0] and (later["text"],) in extra()


def test_a_recent_export_of_one_item_leaves_its_first_review(cli):
    own = [review(f"buyer{day}", "new", time=f"2021-02-0{day}") for day in (2, 3, 4)]
    model = rr.Mean().fit(export("old.csv", review(item="new", time="2021-01-01"), *own))
    account = model.add([*own, review(item="new", text="Bought another")])
    assert (account.added, account.updated, len(model.reviews_by("ann"))) == (1, 0, 2)


def test_only_a_complete_export_replaces_a_review_from_before_its_start(cli):
    model = rr.Mean().fit(export("old.csv", review(time="2019-01-01"), age=30))
    for complete, texts in ((False, ["Lasted well", "Broke"]), (True, ["Broke"])):
        model.add(export("new.csv", review(text="Broke")), complete=complete)
        assert model.reviews_by("ann")["text"].to_list() == texts


MIDDLE = BASE["time"].sort()[150]
PARTS = {
    "all": pl.lit(True),
    "some ratings": pl.col("rating") > 1,
    "a column that was left out": pl.int_range(pl.len()) % 25 > 0,
    "an item's latest": (pl.col("item") != "i1") | (pl.col("time") > "2020-01-30"),
    "from that day on": pl.col("time") >= MIDDLE,
}


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("when", ["later", "the same day", "undated"])
def test_a_partial_export_with_a_second_review_loses_no_first_one(cli, part, when):
    rare = (pl.col("rating") == 1) & (pl.int_range(pl.len()) < 20)
    shop = BASE.with_columns(rating=pl.when(rare).then(1).otherwise(pl.col("rating").clip(2)))
    first = review(rating=1, time=f"{MIDDLE} 10:11:12", text="The red one broke")
    second = review(time=f"{MIDDLE} 15:16:18") if when == "the same day" else review()
    for name, table, own, age in (
        ("a.csv", shop, first, 900),
        ("b.csv", shop.filter(PARTS[part]), second, 0),
    ):
        table = pl.concat([table, pl.DataFrame([own])], how="diagonal_relaxed")
        table.drop(["time"] * (when == "undated")).write_csv(name)
        os.utime(name, (time.time() - age,) * 2)
    model = rr.Mean().fit("a.csv")
    model.add("b.csv")
    for reviews in (model.history.reviews, *map(rr.read_reviews, (["a.csv", "b.csv"], ["b.csv", "a.csv"]))):
        texts = set(reviews.frame.filter(user="ann")["text"])
        assert texts == {"Lasted well", *["The red one broke"] * (part != "all")}


def test_two_whole_exports_give_a_redated_review_once(cli):
    files = export("a.csv", review(time=BASE["time"].sort()[100])), export("b.csv", review(text="Broke"))
    for order in (files, files[::-1]):
        assert rr.read_reviews(list(order)).frame.filter(user="ann")["text"].to_list() == ["Broke"]


@pytest.mark.parametrize("spelling", ["2021-03-04", "2021-03-04 23:11", "2021-03-05", None])
def test_the_same_export_with_less_exact_times_adds_nothing(run, spelling):
    authors = [("ann", "Lasted well"), ("Guest", "Great"), ("Guest", LONG)]
    exact = [review(user, time="2021-03-04 23:11:12", text=text) for user, text in authors]
    run("train", export("exact.csv", *exact), "-o", "model")
    result = json.loads(
        run("add", "model", export("b.csv", *(r | {"time": spelling} for r in exact)), "--json")
    )
    assert (result["added"], result["updated"]) == (0, 0)
    assert extra("time") == [(datetime(2021, 3, 4, 23, 11, 12),)] * 3


def test_nightly_exports_of_short_undated_guests_give_each_once(run, take_in):
    guest = review("Guest", time=None, text="Great")
    run("train", export("1.csv", guest), "-o", "model")
    for night in (2, 3, 3):
        take_in(export(f"{night}.csv", *[guest] * night))
        assert len(extra()) == night


@pytest.mark.parametrize(
    ("user", "text"), [("ann", "Fine"), ("Guest", "Great"), ("Guest", LONG), ("ann", "<b>So</b>")]
)
@pytest.mark.parametrize("ids", [{}, {"review_id": "r1"}])
def test_a_post_with_no_time_is_the_review_that_is_exported_later(usual_model, take_in, user, text, ids):
    shutil.copytree(usual_model, "model")
    post(review(user, time=None, text=text))
    take_in(export("later.csv", review(user, text=text, **ids)))
    assert extra("text", "time") == [(text, datetime(2021, 3, 4, 10, 11, 12))]


@pytest.mark.parametrize("time", [None, "2021-03-04", "2021-03-04 10:11:12"])
def test_two_guests_who_post_the_same_are_two_people_also_after_training(run, take_in, time):
    guest = review("Guest", time=time, text="Great")
    run("train", export("first.csv", guest), "-o", "model")
    assert [post(guest).added for _ in range(2)] == [1, 1]
    take_in("first.csv")
    assert len(set(extra("user"))) == 3


@pytest.mark.parametrize("time", [None, "2021-03-04", "2021-03-04 10:11:12"])
def test_an_erased_guest_stays_out_and_their_twins_come_in(run, take_in, time):
    guest = review("Guest", time=time, text="Great")
    run("train", export("1.csv", guest, guest), "-o", "model")
    assert rr.forget("model", extra("user")[0][0]) == 1
    take_in(export("2.csv", guest, guest, guest))
    assert len(extra()) == 2


@with_topics
def test_a_removed_review_stays_out_of_exports_even_if_edited(run, take_in):
    run("train", export("1.csv", review(review_id="r1"), review("bob", text="Axolotl")), "-o", "model")
    (shown,) = rr.load("model").reviews_by("bob")["review_id"]
    for name in ("r1", shown):
        assert "Removed 1 review." in run("remove", "model", "--review", name)
    assert "Nothing was removed" in run("remove", "model", "--review", "r2")
    assert b"Axolotl" not in shops.contents(rr.LiveModel("model").path)
    take_in(
        export("2.csv", review(review_id="r1", time="2021-05-05", text="New"), review("bob", text="Other"))
    )
    assert extra() == []


@with_topics
def test_a_complete_export_removes_what_it_lacks_and_asks_if_that_is_much(run, cli, monkeypatch):
    run("train", export("1.csv", review(), review("bob", text="Axolotl"), review("cy")), "-o", "model")
    export("2.csv", review(), review("cy", rating="lots"), age=10)
    post(review("dee"))  # after the export was written
    assert json.loads(run("add", "model", "2.csv", "--complete", "--json"))["removed"] == 1
    assert extra("user") == [("ann",), ("cy",), ("dee",)]
    assert b"Axolotl" not in shops.contents(rr.LiveModel("model").path)

    BASE.head(200).write_csv("cut.csv")
    status, _, err = cli("add", "model", "cut.csv", "--complete")
    assert status == 2 and "lacks 103 of the 303" in err and "--yes" in err
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    for answer, status, left in ((False, 2, 303), (True, 0, 200)):
        monkeypatch.setattr("typer.confirm", lambda *_, answer=answer, **__: answer)
        assert cli("add", "model", "cut.csv", "--complete")[0] == status
        assert len(rr.load_reviews("model")) == left


def test_another_shops_export_needs_confirmation(run, cli):
    run("train", export("1.csv"), "-o", "model")
    foreign = (
        BASE.with_columns("other " + pl.col("item").alias("item")).rename({"literal": "sku"}).drop("item")
    )
    foreign.write_csv("foreign.csv")
    status, _, err = cli("add", "model", "foreign.csv")
    assert status == 2 and "knows none of the items" in err
    with pytest.raises(rr.ConfirmationNeeded):
        rr.load("model").add(foreign)
    assert len(rr.load_reviews("model")) == 300
    assert "Added 300 " in run("add", "model", "foreign.csv", "--yes")


def test_versions_in_one_file_or_in_several_give_the_newest(cli):
    first, second = review(review_id="r1"), review(review_id="r1", time="2021-06-01 10:00:00", text="Broke")
    siblings = [review("bob", time="2021-03-04", text=text) for text in ("The red one", "The blue one")]
    for source in (
        export("both.csv", second, first, *siblings),
        [export("a.csv", first, *siblings), export("b.csv", second, *siblings)],
        ["b.csv", "a.csv"],
    ):
        reviews = rr.read_reviews(source)
        texts = reviews.frame.filter(pl.col("user").is_in(["ann", "bob"]))["text"]
        assert sorted(texts) == ["Broke", "The blue one", "The red one"]
        assert reviews.account.kept == len(reviews) == 303


def test_a_name_that_many_share_is_no_person_but_a_spammer_is(run):
    def crowd(user, items):
        return [review(user, f"i{n % items}", time="2021-03-04", text=f"{n} {LONG}") for n in range(90)]

    assert rr.read_reviews(crowd("spammer", 2)).frame["user"].n_unique() == 1
    assert rr.read_reviews(crowd("lass=", 30)).frame["user"].n_unique() == 90
    run("train", export("few.csv", *crowd("lass=", 30)[:10]), "-o", "model")
    run("add", "model", export("all.csv", *crowd("lass=", 30)))
    assert len(extra()) == 90


def test_ids_that_only_number_the_rows_replace_nothing(run):
    run("train", export("1.csv", review(review_id=1, id=1)), "-o", "model")
    run("add", "model", export("2.csv", review("bob", "i2", time="2021-04-04", text="Other", review_id=1)))
    assert len(extra()) == 2
    assert "review_id" not in rr.inspect([review(id=1)])["columns"]
    assert rr.inspect([review(id=1, status="ok")])["columns"]["review_id"] == "id"


def test_an_export_with_no_text_column_keeps_the_texts(run):
    run("train", export("1.csv", review(review_id="r1")), "-o", "model")
    pl.read_csv("1.csv", infer_schema=False).drop("text").with_columns(helpful=2).write_csv("votes.csv")
    run("add", "model", "votes.csv")
    assert len(rr.load_reviews("model")) == 301
    assert extra("text", "helpful") == [("Lasted well", 2)]


def test_a_backup_keeps_its_changes_through_training(run):
    run("train", export("1.csv", review(), review("bob"), age=10), "-o", "model")
    post(review("cy"), review(text="Broke"))
    rr.forget("model", "bob")
    rr.load("model").save("copy")
    run("train", "1.csv", "-o", "copy")
    assert extra("user", "text", folder="copy") == [("ann", "Broke"), ("cy", "Lasted well")]


def test_changes_during_training_outlast_its_save(run):
    run("train", export("1.csv", review(), review("bob")), "-o", "model")
    fresh = rr.Bias().fit(export("2.csv", review(), review("bob"), review("cy"), age=1))
    post(review(text="Broke"), review("bob", status="deleted"), review("dee"))
    fresh.save("model")
    assert extra("user", "text") == [("ann", "Broke"), ("cy", "Lasted well"), ("dee", "Lasted well")]


@pytest.mark.parametrize("lose", [os.remove, lambda path: os.truncate(path, 0)])
def test_a_lost_journal_is_an_error_and_a_borrowed_one_brings_nobody_back(run, cli, lose):
    for folder in ("model", "fresh"):
        run("train", export("1.csv", review()), "-o", folder)
    live = rr.LiveModel("model")
    live.forget("ann")
    lose("model/additions.sqlite")
    for action in (
        lambda: rr.load("model"),
        lambda: live.add([review("bob")]),
        lambda: live.model.save("model"),
    ):
        with pytest.raises(rr.StorageError, match="lost its journal"):
            action()
    assert cli("train", "1.csv", "-o", "model")[0] == 2
    shutil.copy("fresh/additions.sqlite", "model")
    run("train", "1.csv", "-o", "model")
    assert extra() == []


@pytest.mark.parametrize("columns", [("customer_id", "email"), ("user_id", "comment_author_email")])
@pytest.mark.parametrize("given", ["901", "Ann@example.com"])
@with_topics
def test_a_person_is_found_and_erased_by_id_or_by_address(run, take_in, columns, given):
    def written(name, *more):
        rows = BASE.with_columns(address=pl.col("user") + "@example.com").to_dicts()
        rows += [
            review("901", address="ann@example.com"),
            review("901", "i2", address="ann@example.com"),
            *more,
        ]
        pl.DataFrame(rows).rename(dict(zip(("user", "address"), columns, strict=True))).write_csv(name)
        return name

    run("train", written("1.csv"), "-o", "model")
    assert len(rr.load("model").reviews_by(given)) == 2
    assert run("forget", "model", "--user", given).startswith("Erased 2 reviews.")
    assert rr.user_key("ann@example.com").encode() not in shops.contents(rr.LiveModel("model").path)
    take_in(written("2.csv", review("902", "i3", address="ann@example.com")))
    assert len(rr.load_reviews("model")) == 300


def test_erasing_one_id_spares_the_others_under_a_shops_own_address():
    rows = BASE.with_columns(email=pl.when(pl.col("user") < "u2").then(pl.lit("shop@example.com")))
    model = rr.Bias().fit(rows)
    assert model.forget("u1") == len(BASE.filter(user="u1"))


@pytest.mark.parametrize("text", ["Fine", LONG])
def test_a_review_that_the_shop_makes_anonymous_is_the_same_one_and_stays_erased(run, take_in, text):
    run("train", export("1.csv", review(text=text), review("bob", "i2", text=text)), "-o", "model")
    rr.forget("model", "ann")
    take_in(export("2.csv", review(None, text=text), review(None, "i2", text=text)))
    assert extra("item") == [("i2",)]


def test_an_older_export_undoes_nothing_that_training_saw(run):
    old = export("old.csv", review(review_id=1), review("bob", review_id=2), age=9000)
    now = (
        review(review_id=1, text="Broke"),
        review("bob", review_id=2, status="spam"),
        review("cy", review_id=3),
    )
    run("train", export("new.csv", *now), "-o", "model")
    for step in (["add", "model", old, "--complete"], ["train", "model", old, "-o", "model"]):
        run(*step)
        assert extra("user", "text") == [("ann", "Broke"), ("cy", "Lasted well")]
    assert rr.read_reviews(["new.csv", old]).frame.filter(user="ann")["text"].to_list() == ["Broke"]


@pytest.mark.parametrize("command", [["add", "model"], ["train", "-o", "model"]])
def test_each_of_several_files_is_as_new_as_its_own_time(run, command):
    run("train", export("archive.csv", review(review_id=1), age=9000), "-o", "model")
    post(review(review_id=1, text="Broke"), review("bob", review_id=2))
    time.sleep(0.02)  # a file's time can lag the clock by a tick
    run(*command, "archive.csv", export("tonight.csv", review("bob", review_id=2, status="withdrawn")))
    assert extra() == [("Broke",)]


def test_an_id_and_an_address_are_one_person(run, take_in):
    rows = BASE.with_columns(email=pl.col("user") + "@example.com")
    rows.drop("user").write_csv("addresses.csv")
    run("train", "addresses.csv", "-o", "model")
    post(review("u1@example.com", time=None))
    guest = [review(None, "i2", time=f"2021-04-0{day}", email="u2@example.com") for day in (1, 2)]
    more = pl.DataFrame([review("u1", email="u1@example.com"), *guest])
    pl.concat([rows, more], how="vertical_relaxed").write_csv("both.csv")
    take_in("both.csv")
    known = rr.load_reviews("model")
    assert (len(known), len(known.ids["user"])) == (303, 30)


def test_a_review_from_after_an_erasure_outlasts_an_export_that_has_only_its_date(run):
    run("train", export("1.csv", review()), "-o", "model")
    rr.forget("model", "ann")
    post(review(item="i2", time=None, text="Back again", review_id=9))
    today = str(rr.load("model").reviews_by("ann")["time"].item().date())
    time.sleep(0.02)
    run("add", "model", export("2.csv", review(item="i2", time=today, text="Back again", review_id=9)))
    assert extra() == [("Back again",)]


def test_times_in_another_zone_double_nothing(run):
    run("train", export("1.csv", review(), review("Guest", text="Great")), "-o", "model")
    shifted = {"time": "2021-03-04 19:11:12"}
    run("add", "model", export("2.csv", review(**shifted), review("Guest", text="Great", **shifted)))
    assert len(extra()) == 2


def test_a_removed_guest_stays_out_of_an_export_whose_dates_are_in_another_zone(run):
    run("train", export("1.csv", review("Guest", time="2021-03-04 23:30:12", text="Great")), "-o", "model")
    rr.forget("model", extra("user")[0][0])
    run("add", "model", export("2.csv", review("Guest", time="2021-03-05", text="Great")))
    assert extra() == []


def test_an_id_that_two_sources_use_is_not_removed_blindly(run, cli):
    other = review("bob", "i2", time="2021-04-04", text="Other", review_id=1)
    run("train", export("1.csv", review(review_id=1), other), "-o", "model")
    status, _, err = cli("remove", "model", "--review", 1)
    assert status == 2 and len(extra()) == 2
    run("remove", "model", "--review", re.search(r"key:-?\d+", err)[0])
    assert len(extra()) == 1


def test_zeros_that_a_folder_took_as_ratings_do_not_block_training(run):
    run("train", export("1.csv", review(rating=0)), "-o", "model", "--scale", 0, 5)
    post(review("bob", rating=0))
    run("train", "model", export("2.csv", review(rating=0)), "-o", "model", "--scale", 1, 5)
    assert (rr.load_reviews("model").scale, extra("rating")) == ((1, 5), [(None,), (None,)])


def test_a_shop_with_no_low_rating_yet_takes_its_first(run):
    BASE.filter(pl.col("rating") > 1).write_csv("kind.csv")
    run("train", "kind.csv", "-o", "model")
    run("add", "model", export("2.csv", review(rating=1), review("bob", rating=0)))
    assert extra("user", "rating") == [("ann", 1), ("bob", None)]
    with pytest.raises(rr.DataError, match="cannot be read as a rating"):
        rr.load("model").add([review(rating=True)])


def test_a_prediction_that_is_not_a_number_is_an_error(monkeypatch):
    model = rr.Bias().fit(shops.noise())
    model.prepare()
    for value in (float("nan"), float("inf")):
        monkeypatch.setattr(rr.Bias, "_predict", lambda _, __, pairs, value=value: pairs.days * 0 + value)
        for call in (
            lambda: model.predict([("u1", "i1")]),
            lambda: model.recommend(["new"]),
            lambda: model.explain("u1", "i1"),
        ):
            with pytest.raises(rr.TrainingError, match="not all finite"):
                call()
