"""Adding reviews and erasing people, in memory and in a folder."""

import gc
import sqlite3
import weakref
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.data.reviews import Reviews, Scale
from reviewrec.storage import journal
from tests import shops

SECRET = "zebrafish"


def review(user="ann", item="i1", rating=5, time="2021-03-04", text="Lasted well"):
    return {"user": user, "item": item, "rating": rating, "time": time, "text": text}


def texts_of(model, user):
    return model.history.reviews.frame.filter(user=user)["text"].to_list()


def reasons(account):
    return {aside.reason: aside.count for aside in account.set_aside}


@pytest.fixture(scope="module")
def prepared():
    model = rr.Bias().fit(shops.noise()).learn_topics()
    model.prepare()
    return model


@pytest.fixture
def model(prepared):
    return deepcopy(prepared)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def test_add_says_what_became_of_every_row(model):
    known = model.history.reviews.frame.row(0, named=True)
    rows = [review(), review(), review(rating=7), review(time="2150-01-01"), review(item=None)]
    rows += [review(known["user"], known["item"], known["rating"], None, known["text"])]
    account = model.add(rows)
    assert (account.kept, account.rows) == (1, 6)
    assert reasons(account) == {
        "repeat of another row": 1,
        "rating outside the scale": 1,
        "dated in the future": 1,
        "no item": 1,
        "already known": 1,
    }
    assert model.predict([("ann", "i2")])["basis"].item() == "both"
    assert reasons(model.add([review(), review(rating=None)])) == {
        "already known": 1,
        "repeat of another row": 1,
    }
    assert model.add([review(time="2021-03-05")]).kept == 1
    assert model.history.reviews.scale == (1, 5)


def test_input_with_no_sound_row_is_refused_and_an_empty_one_is_not(model):
    with pytest.raises(rr.DataError, match=r"Nothing was added: 1 × rating outside the scale.*1 to 5"):
        model.add([review(rating=9)])
    assert model.add(pl.DataFrame([review()]).clear()).kept == 0
    assert len(model.history.reviews) == 300


def test_ids_are_read_as_in_training():
    reviews = shops.noise()
    model = rr.Bias().fit(replace(reviews, frame=reviews.frame.with_columns(pl.col("user").str.slice(1))))
    for given, stored in ((0, "0"), (7.0, "7"), ("Ann@Example.com", rr.user_key("ann@example.com"))):
        model.add([review(given)])
        assert texts_of(model, stored)[-1] == "Lasted well"
    assert model.forget("ANN@example.com") == 1


def test_additions_outlast_a_reload_and_a_save_by_someone_who_has_not_seen_them(model, saved):
    live, other = rr.LiveModel(saved), rr.LiveModel(saved)
    assert live.add([review() | {"item": "new", "product_name": "A new thing"}]).kept == 1
    assert other.add([review(item="new"), review("bob")]).kept == 1
    for _ in range(2):
        model.save(saved)
        live.catch_up()
        for known in (live.model.history.reviews, rr.load(saved).history.reviews, rr.load_reviews(saved)):
            assert known.frame.equals(other.model.history.reviews.frame)
            assert known.item_names.rows() == [("new", "A new thing")]
    assert len(model.history.reviews) == 300


def test_a_model_on_another_scale_does_not_replace_one_with_additions(saved):
    rr.LiveModel(saved).add([review(rating=5)])
    other = rr.Bias().fit(shops.table(range(20), [0, 1] * 10, [0, 1] * 10))
    with pytest.raises(rr.StorageError, match="never discarded"):
        other.save(saved)
    assert texts_of(rr.load(saved), "ann") == ["Lasted well"]


def test_an_erased_person_leaves_every_file_and_does_not_come_back(model, saved):
    live, person = rr.LiveModel(saved), f"{SECRET}-id"
    for lot in range(4):  # enough to split pages and to overflow them
        users = [person, "ann"] * 40
        texts = [f"{lot} {at} " + f"{user} " * at * 9 for at, user in enumerate(users)]
        live.add(list(map(review, users, ["i1"] * 80, [5] * 80, [f"2021-03-0{lot + 1}"] * 80, texts)))
    stale = live.model
    stale.save(saved)
    assert SECRET.encode() in shops.contents(saved)
    assert rr.forget(saved, person) == 160
    assert SECRET.encode() not in shops.contents(saved)

    live.catch_up()
    stale.save(saved)
    assert SECRET.encode() not in shops.contents(saved)
    assert texts_of(live.model, person) == texts_of(rr.load(saved), person) == []
    assert len(texts_of(rr.load(saved), "ann")) == 160
    old = live.add([review(person), review(person, "i2", time=None)])
    assert reasons(old) == {"by a person who was erased": 2}
    assert live.add([review(person, time=datetime.now(UTC) + timedelta(seconds=5))]).kept == 1
    assert texts_of(rr.load(saved), person) == ["Lasted well"]


@pytest.mark.parametrize("learned_before", [False, True])
def test_lists_and_their_vocabulary_lose_an_erased_person_too(tmp_path, learned_before):
    reviews = shops.signed(shops.noise(items=60), "u3", SECRET)
    model = rr.Bias().fit(reviews.extend(rr.read_reviews([review(SECRET, "theirs only", time="2020-01-02")])))
    if learned_before:
        model.recommend(reasons=True)
    model.add([review(item="later")])
    model.forget(SECRET)
    model.save(tmp_path)
    assert SECRET.encode() not in shops.contents(tmp_path)
    lists, loaded = model.recommend(), rr.load(tmp_path)
    assert set(lists["user"]) == {"ann", *reviews.frame["user"]} - {SECRET}
    assert loaded.recommend().equals(lists)
    assert SECRET not in str(
        [loaded.useful(k=99).rows(), loaded.drift().rows(), loaded.similar("theirs only")]
    )
    assert loaded.recommend([SECRET])["fallback"].all()


def test_an_erasure_goes_with_the_model_to_another_folder(model, tmp_path):
    written = model.history.reviews.frame.filter(user="u3")
    assert model.forget("u3") == len(written) > 0
    model.save(tmp_path / "other")
    assert rr.load(tmp_path / "other").add(written).kept == 0


def test_the_only_author_cannot_be_erased():
    model = rr.Bias().fit(shops.noise(users=1))
    with pytest.raises(rr.DataError, match="Delete the model"):
        model.forget("u0")
    assert len(model.history.reviews) == 300


def test_an_erasure_that_is_cut_short_counts_and_can_be_finished(saved, monkeypatch):
    rr.LiveModel(saved).add([review(SECRET)])
    rr.load(saved).save(saved)
    with monkeypatch.context() as patch, pytest.raises(rr.StorageError, match="No space"):
        patch.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left on device")))
        rr.forget(saved, SECRET)
    assert texts_of(rr.load(saved), SECRET) == []
    assert SECRET.encode() in shops.contents(saved)
    rr.forget(saved, SECRET)
    assert SECRET.encode() not in shops.contents(saved)


def test_a_journal_that_is_damaged_or_newer_is_named_and_left_alone(saved):
    rr.LiveModel(saved).add([review()])
    path = saved / journal.FILE
    whole = path.read_bytes()
    for lost in (9, 4096):
        path.write_bytes(whole[:-lost])
        with pytest.raises(rr.StorageError, match=r"additions\.sqlite is damaged"):
            rr.load(saved)
        assert path.read_bytes() == whole[:-lost]
    path.write_bytes(whole)
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(rr.StorageError, match=r"version 99.*Upgrade"):
        rr.load(saved)


def guests(days):
    """Each day, two guests give one item the same stars and words, and a third writes at length."""
    texts = ["Good", "Good", "It arrived a day early, and it has worked without any fault since then."]
    return [review("Guest", time=f"2021-03-{day:02}", text=text) for day in days for text in texts]


def test_a_longer_export_adds_only_the_new_reviews_of_guests(saved):
    live = rr.LiveModel(saved)
    assert live.add(guests([1, 2])[1:]).kept == 5
    assert live.add(guests([3, 2, 1])).kept == 4
    assert len(rr.load(saved).history.reviews) == len(shops.noise()) + 9


def test_a_guests_twin_in_a_later_batch_is_another_review(saved):
    live = rr.LiveModel(saved)
    live.add([review("Guest", item=f"i{number}", text="") for number in (1, 2, 3)])
    assert live.add([review("Guest", item=f"i{number}", text="") for number in (3, 4, 5)]).kept == 3
    assert len(rr.load(saved).history.reviews) == len(shops.noise()) + 6


def test_overlapping_exports_and_a_journal_give_each_guest_once(cli):
    named = shops.noise().frame.select("user", "item", "rating", pl.col("time").dt.to_string("%F"), "text")
    for name, days in (("short.csv", [1]), ("more.csv", [1, 2]), ("full.csv", [1, 2, 3])):
        pl.concat([named, pl.DataFrame(guests(days))], how="vertical_relaxed").write_csv(name)
    assert len(rr.read_reviews(["short.csv", "full.csv", "more.csv"])) == len(named) + 9
    cli("train", "short.csv", "-o", "model", "--model", "bias")
    cli("add", "model", "more.csv")
    for files in (["full.csv"], ["model", "more.csv"]):
        assert cli("train", *files, "-o", "model", "--model", "bias")[0] == 0
        assert len(rr.load("model").history.reviews) == len(named) + 9


def test_a_guest_stays_known_and_erased_when_another_polars_gives_other_ids(saved):
    export = rr.read_reviews(guests([1]))
    renamed = replace(export, frame=export.frame.with_columns(pl.col("user") + "0"))
    rr.LiveModel(saved).add(export)
    assert rr.forget(saved, export.frame["user"][2]) == 1
    assert reasons(rr.LiveModel(saved).add(renamed)) == {"already known": 2, "by a person who was erased": 1}
    assert b"arrived" not in shops.contents(saved)


def test_a_journal_with_another_page_size_is_not_taken_for_damaged(saved):
    rr.LiveModel(saved).add([review()])
    with closing(sqlite3.connect(saved / journal.FILE, isolation_level=None)) as database:
        database.executescript("PRAGMA page_size = 512; VACUUM")
    assert (saved / journal.FILE).stat().st_size % 4096
    assert texts_of(rr.load(saved), "ann") == ["Lasted well"]


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("我有糖尿病，我喜欢蛋糕", "糖尿病"),
        ("김철수chulsoo@example.com 蛋糕", "김철수"),
        ("蛋糕".ljust(4_994) + SECRET, SECRET[:6]),
    ],
    ids=["joined characters", "beside an address", "cut off"],
)
def test_erasure_finds_the_words_that_only_topics_have(tmp_path, without_rankers, text, word):
    own = pl.DataFrame({"user": ["ann", "bob"], "item": "i1", "rating": 5, "text": [text, "我喜欢蛋糕"]})
    rr.Bias().fit(shops.noise().extend(Reviews.from_clean(own, Scale(1, 5)))).save(tmp_path)
    assert word in rr.load(tmp_path).opinion_reader.ngrams.vocabulary.words
    rr.forget(tmp_path, "ann")
    assert word.encode() not in shops.contents(tmp_path)
    assert "蛋糕" in rr.load(tmp_path).opinion_reader.ngrams.vocabulary.words


def test_erasures_leave_no_replaced_weights_or_opinions_in_memory():
    model = rr.Blend().fit(shops.signed(shops.noise(), "u3", SECRET))
    model.topics()
    replaced = [weakref.ref(each) for each in (model.opinion_reader, model.predictor.text)]
    model.forget(SECRET)
    model.topics()
    gc.collect()
    assert [each() for each in replaced] == [None, None]


def test_the_first_text_in_a_shop_of_ratings_breaks_no_answer():
    model = rr.Bias().fit(shops.noise().frame.select("user", "item", "rating", "time"))
    before = model.alerts()
    model.add([review(time="2020-02-09", text="The pump broke")])
    assert model.alerts()["item"].equals(before["item"])
    assert len(model.recommend("ann", k=3, floor=1, reasons=True)) == 3
    assert model.timelines("i1")["item"] == "i1"
    assert model.search("pump")["item"].to_list() == ["i1"]
