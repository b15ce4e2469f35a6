"""Evaluate a model of your own beside the built-in ones.

python examples/own_model.py
reviewrec evaluate reviews.csv --models examples/own_model.py:ItemMean,mean
"""

import polars as pl

import reviewrec as rr


class ItemMean:
    """An item's mean rating, shrunk towards the mean of all."""

    def __init__(self, shrinkage=5.0):
        self.shrinkage = shrinkage

    def fit(self, train, validation):
        known = train.extend(validation).frame  # user, item, rating, time, title, text
        self.mean = known["rating"].mean()
        lift = (pl.col("rating") - self.mean).sum() / (pl.col("rating").count() + self.shrinkage)
        self.items = known.group_by("item").agg(lift=lift)

    def predict(self, pairs):  # user, item, time
        found = pairs.join(self.items, on="item", how="left", maintain_order="left")
        return self.mean + found["lift"].fill_null(0)


if __name__ == "__main__":
    table = rr.evaluate(rr.synthetic_sample(3000).reviews, [ItemMean(), "mean"], split="random", seeds=3)
    print(table.select("model", "mse", "vs_bias_low", "vs_bias_high"))
