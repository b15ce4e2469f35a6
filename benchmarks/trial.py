"""Tune and run models under a paper's protocol, keeping each finished run on disk. claims.py uses this."""

import hashlib
import json
import time
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.api.models import model_class
from reviewrec.data.codes import Ids
from reviewrec.evaluation.metrics import paired_intervals
from reviewrec.features.word_vectors import encoder_vectors
from reviewrec.io.writing import atomic_write
from reviewrec.text.vocabulary import Vocabulary
from reviewrec.training.progress import kept_epoch

# What makes the published networks affordable on a small budget. --exact leaves all of it out.
_SAMPLED = {"softmax_samples": 128, "scored_share": 0.25}
REDUCTIONS: dict[str, dict[str, Any]] = {
    "dattn": {"max_reviews": 8, "filters": 16, "local_filters": 32, "hidden_size": 64},
    "drr-lm-c": _SAMPLED,
    "drr-lm-nc": _SAMPLED,
}
SMALL_VECTORS, PUBLISHED_VECTORS = 64, 300

# Each model gets the same number of candidates: the first --trials of its list.
_RATES = [{"learning_rate": rate} for rate in (1e-3, 3e-3, 2e-4, 1e-2, 5e-4)]  # 2e-4 is DRR's own
_FACTORS = [{"factors": factors} for factors in (60, 10, 20, 100, 40)]
_TOPICS = [{"factors": topics, "penalty": None} for topics in (10, 5, 20, 50, 100)]
CANDIDATES = {"pmf": _FACTORS, "nmf": _FACTORS, "mf": _FACTORS, "lda": _TOPICS, "ctr": _TOPICS}


class NotRun(Exception):
    """A result is not on disk, and the budget is spent."""


class Scores(NamedTuple):
    """One model's runs, a seed each. ``squares`` has the squared error of each seed's test rows."""

    runs: list[dict[str, Any]]
    squares: list[np.ndarray]

    @property
    def mse(self) -> float:
        return float(np.concatenate(self.squares).mean())

    def mean(self, key: str) -> float:
        return float(np.mean([run[key] for run in self.runs]))


class Gap(NamedTuple):
    """One model's test MSE over another's, less 1, with a 95% interval, and the seeds on which it won."""

    gap: float
    low: float
    high: float
    wins: int
    seeds: int

    def __str__(self) -> str:
        verdict = "better" if self.high < 0 else "worse" if self.low > 0 else "not shown"
        return (
            f"{self.gap:+.1%} [{self.low:+.1%}, {self.high:+.1%}] | {self.wins} of {self.seeds} | {verdict}"
        )


@dataclass
class Trial:
    """One set under one protocol. No run starts once the process has used ``cpu_seconds``."""

    source: Path
    protocol: str
    folder: Path
    most_reviews: int | None
    seeds: int
    trials: int
    exact: bool
    cpu_seconds: float

    @cached_property
    def experiment(self) -> rr.Experiment:
        """Filter as the protocol does, on as large a sample of whole users as leaves ``most_reviews``."""
        reviews = rr.read_reviews(self.source)
        users = reviews.ids["user"]
        draws = np.array([zlib.crc32(user.encode()) / 2**32 for user in users.names])[users.codes]
        for share in 0.9 ** np.arange(100):
            experiment = rr.Experiment(reviews.take(np.flatnonzero(draws < share)), protocol=self.protocol)
            if len(experiment.reviews) <= (self.most_reviews or len(reviews)):
                break
        return experiment

    @cached_property
    def folds(self) -> list[Any]:
        return [self.experiment.fold(seed, "test") for seed in range(self.seeds)]

    def kept(self, key: object, compute: Callable[[], Any]) -> Any:
        """Give a result from disk, or compute it and keep it there."""
        name = json.dumps([self.source.name, self.protocol, self.most_reviews, key], sort_keys=True)
        path = self.folder / f"{hashlib.sha256(name.encode()).hexdigest()[:20]}.json"
        if not path.exists():
            if time.process_time() > self.cpu_seconds:
                raise NotRun
            result = compute()
            with atomic_write(path) as draft:
                draft.write_text(json.dumps(result))
        return json.loads(path.read_text())

    def model(self, name: str, settings: dict[str, Any]) -> rr.Model:
        """Build a model: the published one, with any reductions, unless the settings name another preset."""
        kind = model_class(name)
        if "preset" in kind.Settings.model_fields and settings.get("preset", "paper") == "paper":
            settings = {"preset": "paper"} | ({} if self.exact else REDUCTIONS.get(name, {})) | settings
            if "word_vectors" in kind.Settings.model_fields:
                settings = {"word_vectors": self.word_vectors} | settings
        return kind(**settings)

    @cached_property
    def word_vectors(self) -> Path:
        """Write the vectors of ``word_vectors=encoder`` once, for all the set's words."""
        size = PUBLISHED_VECTORS if self.exact else SMALL_VECTORS
        path = self.folder / f"{self.source.name}.{size}.bin"
        if not path.exists():
            vocabulary, _ = Vocabulary.learn(rr.read_reviews(self.source).texts(), 30_000)
            rows = zip(vocabulary.words[1:], encoder_vectors(vocabulary, size)[1:].numpy(), strict=True)
            entries = [f"{word} ".encode() + vector.astype("<f4").tobytes() for word, vector in rows]
            with atomic_write(path) as draft:
                draft.write_bytes(f"{len(entries)} {size}\n".encode() + b"".join(entries))
        return path

    def run(self, name: str, settings: dict[str, Any], seed: int) -> dict[str, Any]:
        """Fit on a seed's training rows, stop on its validation rows, and predict its test rows."""
        fold = self.folds[seed]
        model = self.model(name, settings | {"seed": seed, "history": fold.rule})

        def compute() -> dict[str, Any]:
            started = time.process_time()
            model.fit(fold.train, fold.validation)
            seconds, epochs = time.process_time() - started, model.epochs
            served = model if fold.readable is None else model.knowing(fold.readable)
            pairs = fold.scored.select("user", "item", "time", *(() if model.causal else ("title", "text")))
            result = {
                "validation": model.scores["mse"],
                "seconds": seconds,
                "epoch": kept_epoch(epochs, model.settings.patience).number if epochs else None,
                "capped": bool(epochs) and epochs[-1].number == model.settings.epochs,
            }
            print(f"{self.source.name} {name} {settings} seed {seed}: {result}", flush=True)
            return result | {"predictions": served.predict(pairs)["prediction"].to_list()}

        every_setting = model.settings.model_dump(mode="json", exclude={"word_vectors"})
        return self.kept([name, self.exact, every_setting], compute)

    def tuned(self, name: str, **fixed: Any) -> dict[str, Any]:
        """Choose among the model's candidates, on the first seed's validation rows."""
        trains = "learning_rate" in model_class(name).Settings.model_fields
        candidates = CANDIDATES.get(name, _RATES if trains else [{}])[: self.trials]
        return min(
            (each | fixed for each in candidates), key=lambda each: self.run(name, each, 0)["validation"]
        )

    def scores(self, name: str, settings: dict[str, Any]) -> Scores:
        runs = [self.run(name, settings, seed) for seed in range(self.seeds)]
        ratings = (fold.scored["rating"].to_numpy() for fold in self.folds)
        return Scores(runs, [(run["predictions"] - own) ** 2 for run, own in zip(runs, ratings, strict=True)])

    def gap(self, ours: Scores, theirs: Scores, rows: pl.Expr | None = None) -> Gap:
        """Compare two models on all the test rows, or on some. The bootstrap resamples whole users."""
        scored = pl.concat(fold.scored.with_columns(seed=fold.seed) for fold in self.folds)
        chosen = scored.with_row_index().filter(True if rows is None else rows)
        first, second = (np.concatenate(each.squares)[chosen["index"]] for each in (ours, theirs))
        [(low, high)] = paired_intervals((first - second)[None], Ids(chosen["user"]).codes) / second.mean()
        wins = int((np.bincount(chosen["seed"], first - second) < 0).sum())
        return Gap(first.mean() / second.mean() - 1, low, high, wins, self.seeds)
