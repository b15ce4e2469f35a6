"""Save a small model of each kind that has none yet under the present format version, with its answers.

    python -m tests.saved.make

A folder that is here is never written again: it stands for what users have on their disks.
"""

from pathlib import Path

import polars as pl

import reviewrec as rr
from reviewrec.api.models import model_class
from reviewrec.models import PREDICTORS
from reviewrec.storage.manifest import FORMAT_VERSION

HERE = Path(__file__).parent
SMALL = {
    "epochs": 2, "patience": None, "factors": 4, "filters": 4, "vector_size": 4, "vocabulary_size": 40,
    "hidden_size": 4, "attention_size": 4, "id_size": 2, "embedding_size": 4, "state_size": 16,
    "text_size": 16, "joint_size": 4, "buckets": 8, "fm_rank": 2, "topics": 2,
}  # fmt: skip


def answers(model):
    """Predictions for known pairs at their own times and later, and from the blend all else that it gives."""
    known = model.history.reviews.frame.select("user", "item", "time", "text").tail(12)
    later = known.with_columns(pl.col("item").reverse(), time=pl.lit(None, pl.Datetime("us")))
    tables = [model.predict(pl.concat([known, later]))]
    if model.has_topics:
        tables += [model.topics().drop("words", "complaint_words"), model.search("price")]
    if model.name == "blend":
        user, item = known.row(0)[:2]
        tables += [
            model.recommend([user], 3, variety=0),
            model.similar(item, 3),
            model.useful(item),
        ]
        tables += [
            model.useful(item, by="attention"),
            pl.DataFrame({"part": list(model.explain(user, item).parts.values())}),
        ]
    return pl.concat([table.drop("rank", strict=False) for table in tables], how="diagonal_relaxed")


def save(name, folder):
    kind, reviews = model_class(name), rr.synthetic_sample(100, items=6, words=20).reviews
    firsts = reviews.frame.select(pl.struct("user", "item").is_first_distinct()).to_series().arg_true()
    daily = pl.datetime(2024, 1, 1) + pl.duration(days=pl.int_range(pl.len()))
    reviews = rr.Reviews.from_clean(reviews.frame[firsts.head(80)].with_columns(time=daily), reviews.scale)
    settings = {key: value for key, value in SMALL.items() if key in kind.Settings.model_fields}
    settings |= {"attention": True} if name == "blend" else {}
    model = kind(**settings).fit(reviews.take(range(len(reviews) - 4)))
    if name == "blend":  # topics are the same in every kind
        model.learn_topics(encoder="none")
    model.save(folder, topics=False)
    if name == "blend":  # one folder has a journal
        rr.forget(folder, reviews.frame["user"][0])
        rr.LiveModel(folder).add(reviews.frame.tail(4))
    (folder / ".lock").unlink()
    answers(rr.load(folder)).write_parquet(folder.with_suffix(".parquet"))


if __name__ == "__main__":
    for name in PREDICTORS:
        if not (folder := HERE / str(FORMAT_VERSION) / name).exists():
            save(name, folder)
