"""One of ``evaluate``'s folds, on which our models and Surprise's or Cornac's predict the same test rows."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.api.models import model_class
from reviewrec.data.splits import SplitKind
from reviewrec.evaluation.folds import Fold, fold_of, split_parts
from reviewrec.evaluation.model_specs import ModelSpec
from reviewrec.evaluation.runs import run


@dataclass
class Contest:
    """``python`` belongs to an environment that holds peers/requirements.txt."""

    fold: Fold
    python: Path

    @classmethod
    def of(cls, reviews: rr.Reviews, split: SplitKind, python: Path, seed: int = 0) -> "Contest":
        return cls(fold_of(split_parts(reviews, split, seed), replay=False, seed=seed, part="test"), python)

    def ours(self, name: str, **settings: Any) -> dict[str, Any]:
        finished = run(ModelSpec(name, model_class(name)(**settings)), self.fold)
        return {"seconds": finished.fit_seconds, "mse": self.mse(finished.predictions)}

    def peer(self, name: str, settings: dict[str, Any], with_validation: bool = True) -> dict[str, Any]:
        """A peer at given settings. It trains on the validation rows too, except for timing equal work."""
        result = self._ask(name, settings, with_validation)
        return result | {"mse": self.mse(result["predictions"])}

    def tuned_surprise(self, names: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Each of these Surprise models, tuned on the validation rows and then refitted with them."""
        results = self._ask(f"tuned.{','.join(names)}", {}, with_validation=True)
        return {name: each | {"mse": self.mse(each["predictions"])} for name, each in results.items()}

    def mse(self, predictions: Any) -> float:
        return float(np.mean((np.asarray(predictions) - self.fold.scored["rating"].to_numpy()) ** 2))

    def _ask(self, name: str, settings: dict[str, Any], with_validation: bool) -> dict[str, Any]:
        def table(reviews: rr.Reviews) -> pl.DataFrame:
            text = {"text": reviews.documents()} if name.startswith("cornac.") else {}
            return reviews.frame.select("user", "item", "rating", **text)[reviews.targets]

        parts = {
            "train": table(self.fold.train),
            "validation": table(self.fold.validation).head(len(self.fold.validation) * with_validation),
            "test": self.fold.scored.select("user", "item"),
        }
        with tempfile.TemporaryDirectory() as folder:
            for part, rows in parts.items():
                rows.write_ndjson(Path(folder) / f"{part}.jsonl")
            script = Path(__file__).parent / "peers" / "score.py"
            command = [self.python, script, folder, name, json.dumps(settings)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return json.loads(output.splitlines()[-1])
