"""This module assembles the synthetic sample."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from reviewrec.checks import check_number
from reviewrec.data.reviews import Reviews
from reviewrec.data.synthetic.arrivals import draw_arrivals
from reviewrec.data.synthetic.names import make_ids, name_items
from reviewrec.data.synthetic.opinions import SCALE, draw_opinions, draw_votes
from reviewrec.data.synthetic.shop import OPENING_DATE, make_shop
from reviewrec.data.synthetic.size import choose_size
from reviewrec.data.synthetic.text_generation import write_reviews
from reviewrec.data.synthetic.truth import Truth, gather_truth, review_truth

WORDS_PER_BATCH = 2_000_000  # bounds the memory that writing needs beyond the finished text


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample holds synthetic reviews in time order, and the ground truth that was planted in them."""

    reviews: Reviews
    truth: Truth


def synthetic_sample(
    reviews: int = 6000,
    *,
    seed: int = 0,
    users: int | None = None,
    items: int | None = None,
    words: float = 60,
    drift: float = 0.0,
    changed_item_reviews: int | None = None,
    top_user_reviews: int | None = None,
) -> Sample:
    """Make up four years of a shop's reviews. The same arguments give the same sample.

    Args:
        reviews: How many reviews, 10 or more.
        seed: Seeds every random choice.
        users: How many users. By default, one for every 4 reviews.
        items: How many items. By default, one for every 30 reviews.
        words: Roughly the mean number of words in a review's text, from 20 to 5,000.
        drift: How far tastes and quality move, from 0 to 10. At 1 they vary as much through time as
            between users and between items.
        changed_item_reviews: Reviews of the item whose complaints change. By default, 5% of them all.
        top_user_reviews: Gives the first user exactly this many reviews, to test a very long history.

    Raises:
        SettingsError: An argument is out of range, or the counts cannot all hold.
    """
    size = choose_size(reviews, users, items, changed_item_reviews, top_user_reviews)
    check_number("seed", seed, 0)
    check_number("words", words, 20, 5000, whole=False)
    check_number("drift", drift, 0, 10, whole=False)

    rng = np.random.default_rng(seed)
    shop = make_shop(rng, size.users, size.items, drift)
    user_ids, catalogue = make_ids("user", size.users), name_items(rng, size.items)
    arrivals = draw_arrivals(rng, shop, size)

    frames, truths = [], []
    step = int(WORDS_PER_BATCH / words)
    for start in range(0, reviews, step):
        batch = arrivals.part(slice(start, start + step))
        opinions = draw_opinions(rng, shop, batch)
        columns = {
            "user": user_ids.gather(batch.users),
            "item": catalogue["item"].gather(batch.items),
            "rating": opinions.stars,
            "time": _times(batch.days),
            **write_reviews(rng, opinions, catalogue["product"].gather(batch.items), words),
            **draw_votes(rng, opinions.useful, batch.days),
        }
        frames.append(pl.DataFrame(columns))
        truths.append(review_truth(opinions))

    item_names = catalogue.select("item", "name")
    table = replace(Reviews.from_clean(pl.concat(frames), SCALE), item_names=item_names)
    return Sample(table, gather_truth(shop, user_ids, item_names, pl.concat(truths)))


def _times(days: np.ndarray) -> np.ndarray:
    """Convert days since the opening to timestamps, in whole seconds."""
    return np.datetime64(OPENING_DATE, "us") + (days * 86_400).astype("timedelta64[s]")
