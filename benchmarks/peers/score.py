"""Fit one of Surprise's or Cornac's models on given rows, and print its figures as one JSON line.

``benchmarks/baselines.py`` runs this with the Python of an environment that holds requirements.txt:

    python score.py FOLDER surprise.SVD '{"n_factors": 100}'
    python score.py FOLDER tuned.BaselineOnly,SVD '{}'

FOLDER holds train.jsonl, validation.jsonl and test.jsonl, with user, item, rating and text. A model is fitted
on the first two together, unless Cornac is told to pick its best epoch, and only `fit` is timed. `tuned`
first picks each Surprise model's settings from GRIDS, by fitting on train and scoring on validation.
"""

import json
import sys
import time
from collections import defaultdict
from itertools import product
from operator import itemgetter
from pathlib import Path
from statistics import fmean
from typing import Any

Rows = list[dict[str, Any]]

# Each grid holds Surprise's defaults. The largest penalty switches a side's biases off.
PENALTIES = (1, 2.5, 5, 10, 15, 40, 200, 1_000_000)
GRIDS: dict[str, list[dict[str, Any]]] = {
    "BaselineOnly": [
        {"verbose": False, "bsl_options": {"reg_u": user, "reg_i": item}}
        for user, item in product(PENALTIES, repeat=2)
    ],
    "SVD": [
        {"random_state": 0, "n_factors": factors, "n_epochs": epochs, "reg_all": penalty}
        for factors, epochs, penalty in [
            (100, 20, 0.02),
            *product([20], [20, 40], [0.05, 0.2, 0.5]),
            (20, 20, 2),
        ]
    ],
    "NMF": [
        {"random_state": 0, "n_factors": factors, "reg_pu": penalty, "reg_qi": penalty}
        for factors, penalty in [(15, 0.06), (15, 0.2), (30, 0.1), (30, 0.3)]
    ],
}


def triples(rows: Rows) -> list[tuple[str, str, float]]:
    return [(row["user"], row["item"], row["rating"]) for row in rows]


def surprise_set(rows: Rows) -> Any:
    import surprise

    ratings = [row["rating"] for row in rows]
    reader = surprise.Reader(rating_scale=(min(ratings), max(ratings)))
    return surprise.Dataset(reader).construct_trainset([(*triple, None) for triple in triples(rows)])


def run_surprise(name: str, settings: dict[str, Any], known: Any, test: Rows) -> dict[str, Any]:
    import surprise

    model = getattr(surprise, name)(**settings)
    start = time.perf_counter()
    model.fit(known)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "predictions": [model.predict(row["user"], row["item"]).est for row in test]}


def tune_surprise(names: list[str], train: Rows, validation: Rows, test: Rows) -> dict[str, Any]:
    first, both = surprise_set(train), surprise_set(train + validation)

    def error(name: str, settings: dict[str, Any]) -> float:
        predictions = run_surprise(name, settings, first, validation)["predictions"]
        return fmean((row["rating"] - each) ** 2 for row, each in zip(validation, predictions, strict=True))

    results = {}
    for name in names:
        lowest, settings = min(((error(name, each), each) for each in GRIDS[name]), key=itemgetter(0))
        chosen = {"validation_mse": lowest, "settings": settings}
        results[name] = run_surprise(name, settings, both, test) | chosen
    return results


def run_cornac(
    name: str, settings: dict[str, Any], train: Rows, validation: Rows, test: Rows
) -> dict[str, Any]:
    import cornac
    from cornac_narre import SEED, TEXT_SETTINGS, time_fit

    picks_epoch = settings.get("model_selection") == "best"
    train = train if picks_epoch else train + validation
    steps = settings.pop("steps", None)  # to time only part of each of NARRE's epochs
    if name == "NARRE":
        reviews = [(row["user"], row["item"], row["text"]) for row in train]
        text = {"review_text": cornac.data.ReviewModality(data=reviews, **TEXT_SETTINGS)}
    else:
        texts = defaultdict(list)
        for row in train:
            texts[row["item"]].append(row["text"])
        corpus = [" ".join(reviews) for reviews in texts.values()]
        text = {"item_text": cornac.data.TextModality(corpus=corpus, ids=list(texts), **TEXT_SETTINGS)}
    method = cornac.eval_methods.BaseMethod.from_splits(
        triples(train), triples(validation or train), exclude_unknowns=True, seed=SEED, **text
    )
    known, model = method.train_set, getattr(cornac.models, name)(seed=SEED, verbose=False, **settings)
    start, epochs = time.perf_counter(), None
    if steps:
        _, epochs = time_fit(model, known, steps)
    else:
        model.fit(known, method.test_set if picks_epoch else None)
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
    train, validation, test = (
        [json.loads(line) for line in (Path(folder) / f"{part}.jsonl").open(encoding="utf-8")]
        for part in ("train", "validation", "test")
    )
    if library == "tuned":
        result = tune_surprise(name.split(","), train, validation, test)
    elif library == "surprise":
        result = run_surprise(name, json.loads(settings), surprise_set(train + validation), test)
    else:
        result = run_cornac(name, json.loads(settings), train, validation, test)
    print(json.dumps(result))


if __name__ == "__main__":
    main()
