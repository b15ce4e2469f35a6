"""Subclass ``rr.Model``, and get the history rule, checked settings, tuning, lists and explanations.

python examples/own_subclass.py
reviewrec tune reviews.csv --model examples/own_subclass.py:ItemMean --space shrinkage=1..100
"""

import numpy as np
from pydantic import Field

import reviewrec as rr
from reviewrec.data.window_sums import window_sums


class ItemMeanSettings(rr.Settings):
    shrinkage: float = Field(5.0, gt=0, description="How many ratings the shop's mean counts as.")


class ItemMean(rr.Model):
    """The mean of those of an item's ratings that a pair may read, shrunk towards the shop's mean."""

    name = "item-mean"
    Settings = ItemMeanSettings

    def _learn(self, history, validation, progress):
        self.mean = np.nanmean(history.reviews.ratings)  # an unrated review has NaN

    def _predict(self, history, pairs):
        windows = history.windows("item", pairs).take()  # the reviews that each pair may read
        lifts = history.reviews.ratings[windows.rows] - self.mean
        total, count = window_sums(np.c_[np.nan_to_num(lifts), ~np.isnan(lifts)], windows).T
        return self.mean + total / (count + self.settings.shrinkage)

    def _inquiry(self, pair):  # lets explain find the reviews that weighed most
        return rr.Attributor(self.history, pair, self._predict)

    def _arrays(self):
        return {"mean": np.array([self.mean])}

    def _restore(self, arrays):
        self.mean = arrays["mean"].item()


if __name__ == "__main__":
    reviews = rr.synthetic_sample(3000, words=20).reviews
    table = rr.evaluate(reviews, [ItemMean(), "mean"], split="random")
    print(table.select("model", "mse"))
    model, user = ItemMean().fit(reviews), reviews.frame["user"][0]
    picks = model.recommend(user, k=3)
    print(picks, model.explain(user, picks["item"][0]).parts)
