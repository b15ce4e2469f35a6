"""Tune RecTools' SASRec on validation, refit it, and print its lists and its times as one JSON line.

``benchmarks/sasrec.py`` runs this with the Python of an environment that holds requirements-rectools.txt:

    python rectools_sasrec.py FOLDER TRIALS MOST_EPOCHS

FOLDER holds train.csv, known.csv (training and validation together), relevant.csv (what the validation users
went on to like) and users.csv (who needs a list). Nothing in it tells what a test user went on to like.
"""

import json
import logging
import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from pytorch_lightning import seed_everything
from rectools.dataset import Dataset
from rectools.metrics import NDCG
from rectools.models import SASRecModel

K = 10
PATIENCE = 5  # epochs without a better NDCG; on small sets it peaks within about ten, and then falls
# The median user has under ten interactions, so the library's 256 factors and 100 positions are too many.
START = {
    "n_factors": 64,
    "n_blocks": 1,
    "n_heads": 1,
    "session_max_len": 10,
    "dropout_rate": 0.5,
    "lr": 0.003,
}
# Each trial changes the best settings so far.
CHANGES = [
    {},
    {"lr": 0.01},
    {"dropout_rate": 0.2},
    {"n_blocks": 2, "n_heads": 2},
    {"n_factors": 32},
    {"session_max_len": 30},
    {"n_factors": 128},
    {"dropout_rate": 0.7},
    {"lr": 0.001},
    {"loss": "gBCE", "n_negatives": 64},
]


def dataset(path: Path) -> Dataset:
    table = pd.read_csv(path)
    return Dataset.construct(table.assign(datetime=pd.to_datetime(table.pop("day"), unit="D"), weight=1.0))


def new_model(settings: dict, **more: int) -> SASRecModel:
    seed_everything(0, verbose=False)
    return SASRecModel(**settings, **more, deterministic=True)


def lists(model: SASRecModel, data: Dataset, users: pd.Series) -> pd.DataFrame:
    return model.recommend(users.unique(), data, K, filter_viewed=True, on_unsupported_targets="ignore")


def trial(settings: dict, train: Dataset, relevant: pd.DataFrame, most_epochs: int) -> dict:
    """Train with early stopping, and return the best validation NDCG and its epoch."""
    model, best = new_model(settings), {"ndcg": -1.0, "epochs": 0}
    for epochs in range(1, most_epochs + 1):
        model.fit_partial(train, 1, 1)
        ndcg = NDCG(K, divide_by_achievable=True).calc(lists(model, train, relevant["user_id"]), relevant)
        if ndcg > best["ndcg"]:
            best = {"ndcg": ndcg, "epochs": epochs}
        if epochs - best["epochs"] >= PATIENCE:
            break
    print(settings, best, f"{time.process_time():.0f} s", file=sys.stderr, flush=True)
    return best | {"settings": settings}


def main(folder: Path, trials: int, most_epochs: int) -> None:
    started, relevant = time.process_time(), pd.read_csv(folder / "relevant.csv")
    train, best = dataset(folder / "train.csv"), {"ndcg": -1.0, "settings": START}
    for change in CHANGES[:trials]:
        tried = trial(best["settings"] | change, train, relevant, most_epochs)
        best = max(best, tried, key=lambda each: each["ndcg"])
    tuned, known = time.process_time(), dataset(folder / "known.csv")
    model = new_model(best["settings"], epochs=best["epochs"]).fit(known)
    made = lists(model, known, pd.read_csv(folder / "users.csv")["user_id"])
    times = {"tune_seconds": tuned - started, "fit_seconds": time.process_time() - tuned}
    print(json.dumps(best | times | {"lists": made[["user_id", "rank", "item_id"]].to_numpy().tolist()}))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
