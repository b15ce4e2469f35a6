"""Default MAHR's test error beside the bias model's, on the same rows, by time and at random."""

import argparse
from pathlib import Path

import reviewrec as rr

MODELS = {
    "mahr": "mahr",
    # A net that does not move adds nothing, which leaves the baseline under it.
    "its baseline alone": "mahr:epochs=1:learning_rate=1e-30:max_words=1",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--splits", nargs="+", default=["time", "random"])
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    for path in arguments.files:
        reviews = rr.read_reviews(path)
        for split in arguments.splits:
            table = rr.evaluate(reviews, MODELS, split=split, seeds=arguments.seeds)
            rows = {row["model"]: row for row in table.to_dicts()}
            bias = rows["bias"]["mse"]
            for name in MODELS:
                row = rows[name]
                gap, low, high = (row[key] / bias for key in ("vs_bias", "vs_bias_low", "vs_bias_high"))
                print(
                    f"{path.name:<24}{split:<8}bias {bias:.4f}  {name:<19}{row['mse']:.4f}  "
                    f"{gap:+.2%} ({low:+.2%} to {high:+.2%})  epoch {row['epoch']:.1f}",
                    flush=True,
                )
