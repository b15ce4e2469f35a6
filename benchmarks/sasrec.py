"""The default model's lists beside those of RecTools' SASRec, by time. The table is in docs/performance.md.

    python -m venv PEER && PEER/bin/pip install -r benchmarks/peers/requirements-rectools.txt
    OMP_NUM_THREADS=1 python benchmarks/sasrec.py ../shared/data --peer PEER/bin/python [--trials N]

Times are CPU seconds for fitting and making the lists, without imports.
"""

import argparse
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import polars as pl
from baselines import FILES

import reviewrec as rr
from reviewrec.data.codes import UNKNOWN
from reviewrec.evaluation import ranking_baselines
from reviewrec.evaluation.ranking_task import RankingTask

PEER = Path(__file__).parent / "peers" / "rectools_sasrec.py"
measured: dict[str, dict[str, Any]] = {}


class TimedBlend(rr.Blend):
    def fit(self, train, validation):
        started = time.process_time()
        super().fit(train, validation)
        measured["blend"] = {"fit_seconds": time.process_time() - started}
        return self

    def recommend(self, users, k):
        started = time.process_time()
        lists = super().recommend(users, k)
        measured["blend"]["fit_seconds"] += time.process_time() - started
        return lists


@dataclass
class SASRec:
    """The peer sees the interactions that the built-in baselines see, and also falls back on trending."""

    name: ClassVar[str] = "sasrec"
    python: Path
    trials: int
    epochs: int

    def fit(self, train, validation):
        self.known = train.extend(validation)
        self.tuning = RankingTask.of(train, validation.frame[validation.targets])

    def recommend(self, users, k):
        # The task gives the users' codes. Each is said to like an item that does not exist.
        asked = pl.DataFrame({"user": users, "item": "", "rating": self.known.scale.high})
        task, trending = RankingTask.of(self.known, asked), ranking_baselines.BASELINES["trending"]
        settings = ranking_baselines.tune(trending, self.tuning, k, 0)
        lists = ranking_baselines.recommend(trending, task, k, 0, settings)
        measured[self.name] = self.run_peer(task)
        places = {code: place for place, code in enumerate(task.codes.tolist())}
        for code, rank, item in measured[self.name].pop("lists"):
            lists[places[code], rank - 1] = item
        return pl.DataFrame(
            {
                "user": task.users.names.gather(np.repeat(np.arange(len(lists)), k)),
                "item": task.items.names.gather(lists.ravel()),
                "rank": np.tile(np.arange(1, k + 1), len(lists)),
            }
        )

    def run_peer(self, task):
        users, items = np.divmod(self.tuning.relevant, 2**32)
        relevant = pl.DataFrame({"user_id": self.tuning.codes[users], "item_id": items})
        tables = {
            "train": interactions(self.tuning),
            "known": interactions(task),
            "relevant": relevant.filter(pl.col("user_id") != UNKNOWN),
            "users": pl.DataFrame({"user_id": task.codes[task.codes != UNKNOWN]}),
        }
        with tempfile.TemporaryDirectory() as folder:
            for name, table in tables.items():
                table.write_csv(Path(folder, f"{name}.csv"))
            command = [self.python, PEER, folder, str(self.trials), str(self.epochs)]
            return json.loads(subprocess.check_output(command, text=True).splitlines()[-1])


def interactions(task: RankingTask) -> pl.DataFrame:
    events = task.interactions.events
    return pl.DataFrame({"user_id": events.users, "item_id": events.items, "day": events.days})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the files")
    parser.add_argument("--peer", type=Path, required=True, help="the Python that has RecTools")
    parser.add_argument("--files", nargs="+", default=FILES[:2])
    parser.add_argument("--trials", type=int, default=10, choices=range(1, 11), help="SASRec's tuning budget")
    parser.add_argument("--epochs", type=int, default=60, help="the most epochs in a trial")
    given = parser.parse_args()
    rr.Blend().fit(given.data / given.files[0]).recommend()  # which compiles or loads the kernels
    for file in given.files:
        models = {"blend": TimedBlend(), "sasrec": SASRec(given.peer, given.trials, given.epochs)}
        table = rr.evaluate_ranking(given.data / file, models, split="time", against="sasrec", progress=True)
        for row in table.to_dicts():
            if row["error"]:
                raise SystemExit(f"{row['model']} failed: {row['error']}")
            print(
                f"{file} {row['model']}: NDCG@10 {row['ndcg']:.4f}, less SASRec's {row['gap']:+.4f} "
                f"[{row['gap_low']:+.4f}, {row['gap_high']:+.4f}], Holm's p {row['p_holm']};",
                f"recall {row['recall']:.4f}; users with two or more picks {row['ndcg_more']:.4f}",
                measured.get(row["model"], ""),
                flush=True,
            )
