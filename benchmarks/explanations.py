"""Are explanations faithful? Remove what one shows, and as much at random, and ask the served model again.

python benchmarks/explanations.py MODEL_FOLDER [--pairs 100] [--read 20]
"""

import argparse
import time
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import polars as pl

import reviewrec as rr
from reviewrec.data.reviews import SIDES
from reviewrec.text.masking import masked_reviews

DRAWS = 2


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--read", type=int, default=0, help="Print the highlights of this many.")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    model, rng = rr.load(options.folder), np.random.default_rng(options.seed)
    moves, words, seconds, slight = defaultdict(list), Counter(), [], 0
    for number, (user, item) in enumerate(new_pairs(model.history.reviews.frame, options.pairs, rng)):
        started = time.process_time()
        why = model.explain(user, item)
        seconds.append(time.process_time() - started)
        slight += any("no part" in note for note in why.notes)
        for name, (shown, *others) in trials(model.history.reviews.frame, why, rng).items():
            moves[name].append(
                [move(model, why, shown), np.mean([move(model, why, each) for each in others])]
            )
        reviews = why.user_reviews + why.item_reviews
        marks = [mark for review in reviews for mark in review.title_highlights + review.highlights]
        words.update(mark.word.lower() for mark in marks)
        if number < options.read:
            marks.sort(key=lambda mark: -abs(mark.effect))
            print(f"{why.prediction:.2f}", *(f"{'+-'[mark.effect < 0]}{mark.word}" for mark in marks[:12]))
    for name, pairs in moves.items():
        shown, random = np.mean(pairs, axis=0)
        print(
            f"{name}: {shown:.4f} against {random:.4f} at random, {shown / random:.1f} times ({len(pairs)})"
        )
    print(f"Text played almost no part in {slight} of {len(seconds)}.")
    print("Highlighted most often:", *(word for word, _ in words.most_common(20)))
    print(f"Median CPU time of explain: {1000 * np.median(seconds):.1f} ms")


def new_pairs(frame, count, rng):
    """Users and items as often as they occur, in pairs that have no review."""
    drawn = pl.DataFrame({side: frame[side].gather(rng.integers(0, len(frame), 2 * count)) for side in SIDES})
    return drawn.join(frame, on=SIDES, how="anti", maintain_order="left").head(count).rows()


def trials(frame, why, rng):
    """For each test, the table without what is shown, and then some without as much at random."""
    own = {side: np.flatnonzero(frame[side] == getattr(why, side)) for side in SIDES}
    shown = {}
    for side, rows in own.items():
        keys = masked_reviews(frame[rows]).select("user", "item", "text").rows()
        reviews = getattr(why, f"{side}_reviews")
        shown[side] = {rows[keys.index((each.user, each.item, each.text))]: each for each in reviews}
    reviews, found = shown["user"] | shown["item"], {}
    if reviews:
        random = (
            np.concatenate([rng.choice(own[side], len(shown[side]), replace=False) for side in SIDES])
            for _ in range(DRAWS)
        )
        found["reviews"] = [frame.remove(pl.row_index().is_in(list(rows))) for rows in (reviews, *random)]
    if any(review.highlights or review.title_highlights for review in reviews.values()):
        found["words"] = [without_words(frame, reviews, each) for each in (None, *[rng] * DRAWS)]
    return found


def without_words(frame, reviews, rng):
    """Without the highlighted words of some reviews or, given a generator, as many of their others."""
    for column, name in (("title", "title_highlights"), ("text", "highlights")):
        texts = []
        for review in reviews.values():
            text, spans = getattr(review, column), getattr(review, name)
            if rng:
                tokens = rr.tokenize(text)
                spans = [tokens[at] for at in np.sort(rng.choice(len(tokens), len(spans), replace=False))]
            for span in reversed(spans):
                text = f"{text[: span.start]} {text[span.end :]}"
            texts.append(text)
        rows = sorted(zip(reviews, texts, strict=True))
        frame = frame.with_columns(frame[column].scatter(*map(list, zip(*rows, strict=True))))
    return frame


def move(model, why, frame):
    known = model.history.reviews
    changed = replace(known, frame=frame, roster={side: known.ids[side].names for side in SIDES})
    return abs(model.knowing(changed).predict([(why.user, why.item)])["prediction"].item() - why.prediction)


if __name__ == "__main__":
    main()
