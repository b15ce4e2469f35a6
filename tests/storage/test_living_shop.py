"""A stateful property test: whatever happens to a shop, its folder agrees with a plain dictionary."""

import itertools
import random
import shutil
from collections import Counter
from datetime import datetime, timedelta

import polars as pl
import pytest

import reviewrec as rr
from reviewrec.storage.additions import propose
from tests import shops

pytestmark = pytest.mark.usefixtures("without_rankers")
START = datetime(2024, 1, 1)
SHOWN = ("item", "rating", "text", "helpful")


class Shop:
    """``truth`` is the shop's own database, and ``expected`` is what the folder has been told of it.

    ``ids`` says whether exports and posts carry review ids: always, never or sometimes.
    """

    def __init__(self, cli, home, seed, ids):
        self.cli, self.home, self.rng, self.ids = cli, home, random.Random(seed), ids
        self.truth, self.expected, self.banned, self.erased = {}, {}, set(), set()
        self.numbers, self.clock, self.secrets = itertools.count(), START, set()
        for _ in range(40):
            self.write()
        self.founders = set(self.truth)
        self.folder = home / "model"
        self.run("train", self.export(self.truth), "-o", self.folder, "--model", "bias")
        self.tell(self.truth)
        self.live = rr.LiveModel(self.folder)

    def run(self, *arguments):
        status, _, err = self.cli(*arguments)
        assert status == 0, err

    def words(self):
        return f"word{next(self.numbers)}x " + self.rng.choice(
            ["fine", "it does just what it says " * 3 + "ok"]
        )

    def with_ids(self):
        return self.ids == "always" or (self.ids == "sometimes" and self.rng.random() < 0.5)

    def export(self, chosen):
        rows = [self.truth[name] | {"review_id": name} for name in chosen]
        self.rng.shuffle(rows)
        spelling = self.rng.choice(["%F", "%F %T", "%F %R"])
        table = pl.DataFrame(rows).with_columns(pl.col("time").dt.to_string(spelling))
        path = self.home / f"export{next(self.numbers)}.csv"
        (table if self.with_ids() else table.drop("review_id")).write_csv(path)
        return path

    def tell(self, names):
        for name in names:
            if self.truth[name]["status"] == "published" and name not in self.banned:
                self.expected[name] = dict(self.truth[name])
            else:
                self.expected.pop(name, None)

    def pick(self, named=False):
        """Without ids, nothing tells that a guest's changed review is the old one."""
        names = [
            name
            for name, review in self.truth.items()
            if name not in self.banned and (review["user"] != "Guest" or self.ids == "always" or not named)
        ]
        return self.rng.choice(names)

    def send(self, name):
        review = self.truth[name] | ({"review_id": name} if self.with_ids() else {})
        self.live.store(propose([review], self.live.model.history.reviews, posted=True))
        self.tell([name])

    def write(self):
        rng, name = self.rng, f"r{next(self.numbers)}"
        self.clock += timedelta(hours=rng.choice([0, 0, 5, 30]), seconds=rng.randrange(61, 800))
        user, item = rng.choice(["Guest"] * 6 + [f"u{n}x" for n in range(14)]), f"i{rng.randrange(4)}"
        if user in self.erased or (user != "Guest" and self.has_one(user, item)):
            user = "Guest"
        short = user == "Guest" and rng.random() < 0.7
        self.truth[name] = {
            "user": user,
            "item": item,
            "rating": 5 if short else rng.randint(1, 5),
            "time": self.clock,
            "text": "Great" if short else self.words(),
            "helpful": 0,
            "status": "published",
        }
        return name

    def has_one(self, user, item):
        day = self.clock.date()
        return any((r["user"], r["item"], r["time"].date()) == (user, item, day) for r in self.truth.values())

    def post(self):
        self.send(self.write())

    def edit(self):
        name = self.pick(named=True)
        self.truth[name] |= self.rng.choice([{"text": self.words()}, {"rating": self.rng.randint(1, 5)}])
        if self.rng.random() < 0.5:
            self.send(name)

    def vote(self):
        self.truth[self.pick(named=True)]["helpful"] = self.rng.randrange(4)

    def moderate(self):
        spam = [name for name, review in self.truth.items() if review["status"] == "spam"]
        review = self.truth[self.rng.choice([self.pick(), *spam[:1]])]
        review["status"] = "published" if review["status"] == "spam" else "spam"

    def add(self):
        days = sorted({review["time"].date() for review in self.truth.values()})
        since = self.rng.choice(days[:-2])
        chosen = [name for name, review in self.truth.items() if review["time"].date() >= since]
        self.run("add", self.folder, self.export(chosen))
        self.tell(chosen)

    def delete_and_add_all(self):
        name = self.pick()
        del self.truth[name]
        self.expected.pop(name, None)
        self.run("add", self.folder, self.export(self.truth), "--complete", "--yes")
        self.tell(self.truth)

    def stored(self, name):
        """The folder's row for a review, under the id by which a user would remove it."""
        review, model = self.expected[name], rr.load(self.folder)
        rows = model.history.reviews.frame.filter(
            pl.col("time").dt.date() == review["time"].date(), **{key: review[key] for key in SHOWN}
        )
        if self.ids == "always":
            rows = rows.filter(review_id=name)
        elif len(rows) > 1:
            return None
        return model.reviews_by(rows["user"].item()).filter(time=rows["time"].item(), item=review["item"])

    def ban(self, names):
        self.banned.update(names)
        self.secrets.update(self.expected[name]["text"].split()[0] for name in names if name in self.expected)
        self.secrets.discard("Great")
        self.tell(names)

    def remove(self):
        name = self.rng.choice(sorted(self.expected))
        if (row := self.stored(name)) is not None:
            assert rr.remove(self.folder, row["review_id"].item()) == 1
            self.ban([name])

    def forget(self):
        name = self.rng.choice(sorted(self.expected))
        user = self.expected[name]["user"]
        if user != "Guest":
            theirs = [other for other, review in self.truth.items() if review["user"] == user]
            assert rr.forget(self.folder, user) == len(self.expected.keys() & theirs)
            self.erased.add(user)
            self.secrets.add(user)
            self.ban(theirs)
        elif (row := self.stored(name)) is not None:
            assert rr.forget(self.folder, row["user"].item()) == 1
            self.ban([name])

    def back_up(self):
        copy = self.home / f"copy{next(self.numbers)}"
        if self.rng.random() < 0.7:
            rr.load(self.folder).save(copy)
        else:
            shutil.copytree(self.folder, copy)
        self.folder = copy
        self.restart()

    def retrain(self):
        sources = self.rng.choice([["folder"], ["export"], ["folder", "export"], ["python"]])
        export = self.export(self.truth)
        if sources == ["python"]:
            rr.Bias().fit(export).save(self.folder)
        else:
            paths = [self.folder if source == "folder" else export for source in sources]
            self.run("train", *paths, "-o", self.folder, "--model", "bias")
        if sources != ["folder"]:
            self.tell(self.truth)
        self.restart()  # as a server does when it sees a new model

    def restart(self):
        self.live = rr.LiveModel(self.folder)

    def check(self):
        def summary(reviews):
            return Counter(
                (r["user"] if r["user"][0] == "u" else "Guest", r["time"].date(), *map(r.get, SHOWN))
                for r in reviews
            )

        self.live.catch_up()
        for model in (rr.load(self.folder), self.live.model):
            assert summary(model.history.reviews.frame.to_dicts()) == summary(self.expected.values())
        files = shops.contents(self.folder)
        assert not [secret for secret in self.secrets if secret.encode() in files]


STEPS = {
    Shop.write: 5, Shop.post: 5, Shop.edit: 4, Shop.vote: 2, Shop.moderate: 3, Shop.add: 4,
    Shop.delete_and_add_all: 1, Shop.remove: 1.5, Shop.forget: 1, Shop.back_up: 1, Shop.retrain: 2,
    Shop.restart: 1,
}  # fmt: skip


@pytest.mark.parametrize("ids", ["always", "never", "sometimes"])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 30))])
def test_the_folder_agrees_with_a_dictionary(cli, tmp_path, seed, ids):
    shop = Shop(cli, tmp_path, seed, ids)
    for step in shop.rng.choices(list(STEPS), list(STEPS.values()), k=70):
        step(shop)
        shop.check()
