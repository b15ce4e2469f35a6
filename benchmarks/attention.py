"""Does MAHR's attention explain? Count its highlights, find opinion words, and rank reviews by it.

python -m benchmarks.attention DATA [--reviews 5000] [--show highlights opinions useful] [--set KEY=VALUE]

DATA holds the files of SETS, and labelled/hotel_sentences.parquet from OATS (Chebolu et al., 2024).
"""

import argparse
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer

import reviewrec as rr
from benchmarks.explanations import new_pairs

SETS = {
    "instruments": "instruments.json.gz",
    "automotive": "automotive.json.gz",
    "regulars": "films_regulars.parquet",
    "longtail": "films_longtail.parquet",
    "skincare": "skincare_reviews.csv.gz",
    "hotels": "hotels.parquet",
}
PAIRS = 40


def some_items(reviews: rr.Reviews, count: int | None) -> rr.Reviews:
    """Sample whole items, to leave about ``count`` reviews."""
    items = reviews.ids["item"]
    draws = np.array([zlib.crc32(item.encode()) for item in items.names])[items.codes]
    return reviews.take(np.flatnonzero(draws <= np.sort(draws)[:count][-1]))


def highlighted_share(model: rr.Model) -> float:
    """The share of explanations that highlight a word."""
    pairs = new_pairs(model.history.reviews.frame, PAIRS, np.random.default_rng(0))
    explanations = (model.explain(user, item) for user, item in pairs)
    shown = (why.user_reviews + why.item_reviews for why in explanations)
    return float(np.mean([any(each.highlights or each.title_highlights for each in some) for some in shown]))


def opinion_hits(model: rr.Model, sentences: pl.DataFrame) -> dict[str, float]:
    """How often the top word of a sentence with an opinion lies in an opinion phrase, by each ranking."""
    texts, tokens, inside = [], [], []
    for text, opinions in sentences.select("text", "opinions").rows():
        starts = [(text.find(each["phrase"]), len(each["phrase"])) for each in opinions if each["phrase"]]
        if spans := [(start, start + length) for start, length in starts if start >= 0]:
            texts.append(text)
            tokens.append(rr.tokenize(text))
            inside.append([any(low <= each.start < high for low, high in spans) for each in tokens[-1]])
    known = model.history.reviews.documents().head(10_000)
    tfidf = TfidfVectorizer(analyzer=lambda text: [each.word for each in rr.tokenize(text)])
    weights = tfidf.fit([*known, *texts]).transform(texts).todok()
    scores = {
        "TF-IDF": [
            [weights[row, tfidf.vocabulary_[each.word]] for each in words] for row, words in enumerate(tokens)
        ]
    }
    for side in ("user", "item"):
        seen = model.attention_reader.read(side, pl.Series(texts))
        for name, values in (("attention", seen.gates), ("effect", np.abs(seen.contributions))):
            scores[f"{side} {name}"] = np.split(values, seen.documents.ends[:-1])
    hits = {name: [own[np.argmax(each)] for own, each in zip(inside, ranked, strict=True)]
            for name, ranked in scores.items()}  # fmt: skip
    hits["random"] = [np.mean(own) for own in inside]
    return {name: float(np.mean(values)) for name, values in hits.items()} | {"sentences": len(texts)}


def report_useful(reviews: rr.Reviews, settings: dict[str, Any], min_votes: int) -> None:
    table = rr.evaluate_useful(reviews, {"mahr": rr.MAHR(**settings)}, min_votes=min_votes)
    print(f"  {table['precision_1_items'][0]} items with a review of {min_votes} or more helpful votes")
    for row in table.iter_rows(named=True):
        figures = ("precision_1", "recall_1", "precision_10", "recall_10", "same_age")
        print(f"  {row['model']:<18}", *(f"{name} {row[name]:.3f}" for name in figures))


def main() -> None:
    shows = ["highlights", "opinions", "useful"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--reviews", type=int, help="sample whole items, to leave about this many reviews")
    parser.add_argument("--show", nargs="+", choices=shows, default=shows)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    settings = dict(each.split("=") for each in options.set)
    for name in options.sets:
        reviews = some_items(rr.read_reviews(options.data / SETS[name]), options.reviews)
        print(f"{name}, {len(reviews):,} reviews", flush=True)
        if {"highlights", "opinions"} & set(options.show):
            model = rr.MAHR(**settings).fit(reviews)
        if "highlights" in options.show:
            print(f"  highlights in {highlighted_share(model):.0%}, trust {model.predictor.trust:.2f}")
        if "opinions" in options.show and name == "hotels":
            sentences = pl.read_parquet(options.data / "labelled" / "hotel_sentences.parquet")
            hits = opinion_hits(model, sentences)
            print(
                "  top word in the opinion:", ", ".join(f"{key} {value:.4g}" for key, value in hits.items())
            )
        if "useful" in options.show and (reviews.frame["helpful"] > 0).any():
            report_useful(reviews, settings, min_votes=10 if name in ("regulars", "longtail") else 1)


if __name__ == "__main__":
    main()
