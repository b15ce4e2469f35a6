"""Fit one of Surprise's or Cornac's models on given rows, and print its figures as one JSON line.

``benchmarks/baselines.py`` runs this with the Python of an environment that holds requirements.txt:

    python score.py FOLDER surprise.SVD '{"n_factors": 100}'

FOLDER holds train.jsonl and test.jsonl, with user, item, rating and text. Only `fit` is timed.
"""

import json
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

Rows = list[dict[str, Any]]


def triples(rows: Rows) -> list[tuple[str, str, float]]:
    return [(row["user"], row["item"], row["rating"]) for row in rows]


def run_surprise(name: str, settings: dict[str, Any], train: Rows, test: Rows) -> dict[str, Any]:
    import surprise

    ratings = [row["rating"] for row in train]
    reader = surprise.Reader(rating_scale=(min(ratings), max(ratings)))
    known = surprise.Dataset(reader).construct_trainset([(*triple, None) for triple in triples(train)])
    model = getattr(surprise, name)(**settings)
    start = time.perf_counter()
    model.fit(known)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "predictions": [model.predict(row["user"], row["item"]).est for row in test]}


def run_cornac(name: str, settings: dict[str, Any], train: Rows, test: Rows) -> dict[str, Any]:
    import cornac
    from cornac_narre import SEED, TEXT_SETTINGS, time_fit

    if name == "NARRE":
        reviews = [(row["user"], row["item"], row["text"]) for row in train]
        text = {"review_text": cornac.data.ReviewModality(data=reviews, **TEXT_SETTINGS)}
    else:
        texts = defaultdict(list)
        for row in train:
            texts[row["item"]].append(row["text"])
        corpus = [" ".join(reviews) for reviews in texts.values()]
        text = {"item_text": cornac.data.TextModality(corpus=corpus, ids=list(texts), **TEXT_SETTINGS)}
    method = cornac.eval_methods.BaseMethod.from_splits(triples(train), triples(train), seed=SEED, **text)
    known, model = method.train_set, getattr(cornac.models, name)(seed=SEED, verbose=False, **settings)
    start, epochs = time.perf_counter(), None
    if name == "NARRE":
        _, epochs = time_fit(model, known)
    else:
        model.fit(known)
    seconds = time.perf_counter() - start

    def rate(user: str, item: str) -> float:
        if user in known.uid_map and item in known.iid_map:
            return float(model.rate(known.uid_map[user], known.iid_map[item]).item())
        return float(known.global_mean)  # Cornac's own answer for a pair that it cannot score

    predictions = [rate(row["user"], row["item"]) for row in test]
    return {"seconds": seconds, "epoch_seconds": epochs, "predictions": predictions}


def main() -> None:
    folder, model, settings = sys.argv[1:]
    library, name = model.split(".")
    train, test = (
        [json.loads(line) for line in (Path(folder) / f"{part}.jsonl").open(encoding="utf-8")]
        for part in ("train", "test")
    )
    run = {"surprise": run_surprise, "cornac": run_cornac}[library]
    print(json.dumps(run(name, json.loads(settings), train, test)))


if __name__ == "__main__":
    main()
