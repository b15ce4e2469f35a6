"""How right topics and sentiment are on labelled sentences, how well stars lost are bounded, and how fast.

python benchmarks/topics.py ../shared/data [--only sentiment topics guests costs speed peers] [--encoder none]

Settings were chosen on the labelled hotel sentences, and on the even rows of the product segments.
``peers`` needs bertopic and sentence-transformers.
"""

import argparse
import resource
import time
from pathlib import Path

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.data.synthetic.faults import plant_faults

HOTEL_TOPICS = ["rooms", "service", "location", "price", "cleanliness", "food", "facilities"]
GUESTS_STARS = {
    "price": "Value",
    **{name: name.title() for name in HOTEL_TOPICS[:3]},
    "cleanliness": "Cleanliness",
}


def learn(reviews, topics=None):
    return rr.Mean().fit(reviews).learn_topics(topics, encoder=ARGS.encoder)


def hotels():
    """Only the text and the overall stars are read."""
    table = pl.read_parquet(ARGS.data / "hotels.parquet")
    return table.with_columns(user=pl.int_range(pl.len()), item="Hotel", rating="Overall", text="Content")


def as_reviews(table):
    return rr.read_reviews(table.select("user", "item", "rating", "text"))


def sentences(field):
    """Give the labelled sentences whose opinions all have one value of the field, as ``label``."""
    table = pl.read_parquet(ARGS.data / "labelled/hotel_sentences.parquet")
    labels = pl.col("opinions").list.eval(pl.element().struct.field(field)).list.unique()
    return table.filter(labels.list.len() == 1).select("text", label=labels.list.first())


def read(model, table):
    """Add each row's commonest ``topic``, or "none", and its mean ``sentiment``."""
    topic = pl.col("topic").drop_nulls().mode(maintain_order=True).first()
    found = model.opinions(table["text"]).group_by("row").agg(topic, pl.col("sentiment").mean())
    table = table.with_row_index("row").cast({"row": pl.Int64}).join(found, on="row", how="left")
    return table.with_columns(pl.col("topic").fill_null("none"), pl.col("sentiment").fill_null(0))


def report(name, table, score):
    print(f"{name}: {score(table):.3f} of {len(table):,}", flush=True)


def balanced_accuracy(table):
    right = (pl.col("sentiment") > 0) == (pl.col("label") == "positive")
    return table.group_by("label").agg(right=right.mean())["right"].mean()


def purity(table):
    return table.group_by("topic", "label").len().group_by("topic").agg(pl.col("len").max())[
        "len"
    ].sum() / len(table)


def sentiment():
    labelled = sentences("polarity").filter(pl.col("label").is_in(["positive", "negative"]))
    shops = {"hotels": as_reviews(hotels())}
    shops |= {f"500 hotel reviews, draw {n}": as_reviews(hotels().sample(500, seed=n)) for n in range(3)}
    shops |= {name: ARGS.data / name for name in ("skincare_reviews.csv.gz", "instruments.json.gz")}
    for name, reviews in shops.items():
        report(f"Sentiment, trained on {name}", read(learn(reviews), labelled), balanced_accuracy)


def topics():
    labelled, reviews = sentences("topic"), as_reviews(hotels())
    named = read(learn(reviews, HOTEL_TOPICS), labelled.filter(pl.col("label") != "general"))
    report("Hotel topics by name", named, lambda table: (table["topic"] == table["label"]).mean())
    model = learn(reviews)
    report(f"{len(model.opinion_reader.topics)} found topics, purity", read(model, labelled), purity)
    parts = []
    for table in pl.read_parquet(ARGS.data / "labelled/product_segments.parquet").partition_by("domain"):
        names = sorted(set(table["topics"].explode()) - {"none"})
        table = table.with_columns(odd=pl.int_range(pl.len()) % 2 == 1)
        parts.append(read(learn(table.select("text"), names), table))
    right = pl.col("topics").list.contains(pl.col("topic")).mean()
    for name, table in {"all": pl.concat(parts), "odd rows": pl.concat(parts).filter("odd")}.items():
        report(f"Product segments by name, {name}", table, lambda table: table.select(right).item())


def guests():
    """Correlate a hotel's sentiment on a topic with its guests' stars for it, given overall stars."""
    model, rated = learn(as_reviews(hotels()), HOTEL_TOPICS), hotels().filter(pl.col("Overall") > 0)
    for seed in range(4):
        some = rated.sample(fraction=1, shuffle=True, seed=seed).filter(pl.len().over("item") >= 50)
        some = some.group_by("item", maintain_order=True).head(50)
        said, scores = model.knowing(as_reviews(some)).topics(by="item"), {}
        for topic, column in GUESTS_STARS.items():
            stars = some.group_by("item").agg(
                pl.col("rating").mean(), stars=pl.col(column).filter(pl.col(column) > 0).mean()
            )
            both = stars.drop_nulls().join(said.filter(topic=topic), on="item", how="left").fill_null(0)
            overall, ours = (
                both["rating"].to_numpy(),
                (both["positive"] - both["negative"]) / (both["reviews"] + 3),
            )
            left = [
                v - np.polyval(np.polyfit(overall, v, 1), overall)
                for v in (ours.to_numpy(), both["stars"].to_numpy())
            ]
            scores[topic] = round(float(np.corrcoef(*left)[0, 1]), 2)
        print(f"Guests' own stars, sample {seed}: {np.mean(list(scores.values())):.3f} {scores}", flush=True)


def costs():
    tables = []
    for seed in range(3):
        reviews, truth = plant_faults(rr.synthetic_sample(6000, seed=seed).reviews, seed)
        found = learn(reviews).topics(by="item").filter(pl.col("negative") > 0)
        tables.append(truth.join(found, on=["item", "topic"], suffix="_found"))
    table = pl.concat(tables).with_columns(
        inside=pl.col("stars_lost").is_between("stars_lost_low", "stars_lost_high")
    )
    for name, part in {"all": table, "5 or more complaints": table.filter(pl.col("negative") >= 5)}.items():
        print(f"Planted costs inside the 90% interval, {name}: {part['inside'].mean():.3f} of {len(part)}")


def timed(name, call, repeats=1):
    seconds = []
    for _ in range(repeats):
        started, cpu = time.perf_counter(), time.process_time()
        result = call()
        seconds.append((time.perf_counter() - started, time.process_time() - cpu))
    print(f"{name}: %.4f s, %.4f s of CPU" % tuple(np.median(seconds, axis=0)), flush=True)
    return result


def speed():
    table = hotels()
    rr.Mean().fit(as_reviews(table.head(300))).learn_topics(encoder="none").search(
        "room"
    )  # loads the kernels
    for copies in (1, 10):
        parts = [table.with_columns(pl.col("user", "item").cast(pl.String) + f"-{n}") for n in range(copies)]
        model = rr.Mean().fit(as_reviews(pl.concat(parts)))
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        timed(
            f"\n{len(model.history.reviews):,} reviews: learning",
            lambda m=model: m.learn_topics(encoder=ARGS.encoder),
        )
        risen = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
        print(f"Peak memory rose by {risen * 1024 / 1e6:.0f} MB")
        items = iter(model.history.reviews.ids["item"].names.shuffle(0))
        timed("An item not read before", lambda m=model, items=items: m.topics(next(items)), 40)
        timed("The first search, which reads every review", lambda m=model: m.search("mould"))
        timed("An item", lambda m=model, items=items: m.topics(next(items)), 40)
        for query in ("musty smell", "bed bugs", "room"):
            timed(f"A search for {query!r}", lambda m=model, query=query: m.search(query), 5)
        timed("The shop", model.topics)
        timed("Every item", lambda m=model: m.topics(by="item"))


def peers():
    """Each peer gets our clauses and our number of topics. BERTopic gets only some clauses, to save time."""
    from bertopic import BERTopic
    from sklearn.decomposition import NMF
    from sklearn.feature_extraction.text import TfidfVectorizer

    labelled, model = sentences("topic"), rr.Mean().fit(as_reviews(hotels()))
    clauses = timed(
        "Ours, learning and reading", lambda: model.learn_topics(encoder=ARGS.encoder).opinions()
    )["text"]
    count, texts = len(model.opinion_reader.topics), labelled["text"].to_list()
    report(f"Ours, {count} topics, {len(clauses):,} clauses", read(model, labelled), purity)
    words, nmf = (
        TfidfVectorizer(stop_words="english", min_df=5),
        NMF(count, init="nndsvd", max_iter=60, random_state=0),
    )
    timed("NMF", lambda: nmf.fit(words.fit_transform(clauses)))
    report("NMF", labelled.with_columns(topic=nmf.transform(words.transform(texts)).argmax(axis=1)), purity)
    bertopic, some = (
        BERTopic(nr_topics=count + 1),
        clauses.sample(min(ARGS.clauses, len(clauses)), seed=0).to_list(),
    )
    timed(f"BERTopic on {len(some):,} clauses", lambda: bertopic.fit(some))
    found = bertopic.transform(texts)[0]
    report("BERTopic", labelled.with_columns(topic=np.array(found)), purity)
    vectors = bertopic.embedding_model.embed(texts)
    nearest = (
        vectors @ (bertopic.topic_embeddings_.T / np.linalg.norm(bertopic.topic_embeddings_, axis=1))
    ).argmax(axis=1)
    report("BERTopic, by the nearest topic", labelled.with_columns(topic=nearest), purity)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (sentiment, topics, guests, costs, speed, peers)}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=steps, default=list(steps)[:-1])
    parser.add_argument("--encoder")
    parser.add_argument("--clauses", type=int, default=60_000)
    ARGS = parser.parse_args()
    for step in ARGS.only:
        steps[step]()
