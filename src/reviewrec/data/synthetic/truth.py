"""The ground truth records what was planted in a synthetic sample, in the sample's own ids."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from reviewrec.data.synthetic import phrases
from reviewrec.data.synthetic.opinions import Opinions
from reviewrec.data.synthetic.sentences import NEUTRAL, SENTIMENT_LEVELS, adjectives
from reviewrec.data.synthetic.shop import CHANGE_DATE, CHANGED_ITEM, Shop, softmax


@dataclass(frozen=True)
class Change:
    """From ``date`` on, this well-reviewed item's complaints change and its rating drops."""

    item: str
    date: date
    words_before: tuple[str, ...]
    words_after: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Truth:
    """This is a sample's ground truth.

    Under drift, ``users`` and ``items`` hold the values about which the traits oscillate.

    Attributes:
        users: ``user``, ``generosity`` in stars, and a column per aspect: tastes, which add up to 1.
        items: ``item``, ``name``, ``quality`` in stars, and a column per aspect, whose mean it is.
        reviews: Row for row with the reviews: ``useful``; ``expected``, the rating before noise, rounding
            and clipping; the item's ``quality`` then; and ``focus``, the aspect that the user cared most
            about then.
        aspects: Each aspect's name, and the nouns that mark a sentence as being about it.
        positive_words: The sentiment words of praise, as ``negative_words`` are of blame.
    """

    users: pl.DataFrame
    items: pl.DataFrame
    reviews: pl.DataFrame
    aspects: dict[str, tuple[str, ...]]
    positive_words: tuple[str, ...]
    negative_words: tuple[str, ...]
    change: Change


def review_truth(opinions: Opinions) -> pl.DataFrame:
    """Build the rows of ``Truth.reviews`` for one batch."""
    names = list(phrases.ASPECTS)
    return pl.DataFrame(
        {
            "useful": opinions.useful,
            "expected": opinions.expected,
            "quality": opinions.quality.mean(axis=1),
            "focus": pl.Series(names, dtype=pl.Enum(names)).gather(opinions.tastes.argmax(axis=1)),
        }
    )


def gather_truth(shop: Shop, user_ids: pl.Series, item_names: pl.DataFrame, reviews: pl.DataFrame) -> Truth:
    """Assemble the ground truth from the shop's latent factors and the rows for each review."""
    tastes, quality = softmax(shop.interest.centre), shop.quality.centre
    return Truth(
        users=pl.DataFrame({"user": user_ids, "generosity": shop.generosity, **_by_aspect(tastes)}),
        items=item_names.with_columns(quality=quality.mean(axis=1), **_by_aspect(quality)),
        reviews=reviews,
        aspects={name: aspect.subjects for name, aspect in phrases.ASPECTS.items()},
        positive_words=_sentiment_words(SENTIMENT_LEVELS[NEUTRAL + 1 :]),
        negative_words=_sentiment_words(SENTIMENT_LEVELS[:NEUTRAL]),
        change=Change(
            item_names["item"][CHANGED_ITEM],
            CHANGE_DATE,
            phrases.OLD_COMPLAINT_WORDS,
            phrases.NEW_COMPLAINT_WORDS,
        ),
    )


def _by_aspect(values: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(phrases.ASPECTS, values.T, strict=True))


def _sentiment_words(sentiments: range) -> tuple[str, ...]:
    aspects = phrases.ASPECTS.values()
    return tuple(
        word for aspect in aspects for sentiment in sentiments for word in adjectives(aspect, sentiment)
    )
